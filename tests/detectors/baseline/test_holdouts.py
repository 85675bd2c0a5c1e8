"""Holdouts and shadow catchers, which have no look of their own."""

import json

import bpy
import pytest
from workshop import AGAINST_BASELINE, add, approve, named, raised, save, validate, verdict_after


@pytest.fixture(autouse=True)
def _matte(empty_file):
    add("cone", location=(4, 0, 0))
    matte, collection = add("cube", "Matte"), bpy.data.collections.new("Mattes")
    bpy.context.scene.collection.children.link(collection)
    matte.users_collection[0].objects.unlink(matte)
    collection.objects.link(matte)


def switch(on):
    matte = named("Matte")
    matte.is_holdout, matte.is_shadow_catcher = on == "object", on == "catcher"
    bpy.context.view_layer.layer_collection.children["Mattes"].holdout = on == "collection"


@pytest.mark.capture
@pytest.mark.parametrize(
    ("before", "now", "check"),
    [
        ("collection", "object", None),
        ("object", "collection", None),
        (None, "collection", "scene.missing"),
        ("collection", None, "scene.added"),
        ("catcher", None, "scene.added"),
    ],
)
def test_only_whether_it_is_a_matte_counts(tmp_path, before, now, check):
    switch(before)
    report = verdict_after(tmp_path, lambda: switch(now))
    assert raised(report) == [(check, "Matte")] * bool(check)
    assert report.status == ("failed" if check else "passed")


def test_a_baseline_without_properties_may_hold_a_look_of_a_holdout(tmp_path):
    approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    manifest = tmp_path / "scene.blend.sceneproof" / "manifest.json"
    content = json.loads(manifest.read_text())
    content["scenes"]["Scene"]["records"] = {}
    manifest.write_text(json.dumps(content))
    bpy.ops.wm.open_mainfile(filepath=str(path))
    switch("collection")
    assert not raised(validate(save(path), only=AGAINST_BASELINE))
