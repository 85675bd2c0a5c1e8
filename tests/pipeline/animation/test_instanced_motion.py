"""What moves inside a collection instance is a pose, and outside it a path."""

import bpy
import pytest
from animation_workshop import IN_TIME, key, new_object, verdict
from export_bench import character
from workshop import add, named, raised, run_here, validate

from sceneproof.pipeline.verb_jobs import AcceptJob

pytestmark = pytest.mark.usefixtures("empty_file")
ONLY = (*IN_TIME, "contract")


def gather():
    scene, asset = bpy.context.scene, bpy.data.collections.new("Asset")
    for obj in list(scene.objects):
        scene.collection.objects.unlink(obj)
        asset.objects.link(obj)
    scene.collection.children.link(asset)
    scene.frame_end = 6


def instance():
    bpy.context.scene.collection.children.unlink(asset := bpy.data.collections["Asset"])
    holder = new_object("Holder")
    holder.instance_type, holder.instance_collection = "COLLECTION", asset


def unpack():
    bpy.data.objects.remove(named("Holder"))
    bpy.context.scene.collection.children.link(bpy.data.collections["Asset"])


def turn(angle):
    key(named(), "rotation_euler", {1: 0, 6: angle}, 2)


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize(("swap", "has_plinth"), [(unpack, False), (unpack, True), (instance, False)])
def test_it_is_followed_into_and_out_of_an_instance(tmp_path, swap, has_plinth, is_edited):
    add("cube", location=(1, 0, 2))
    turn(1)
    if has_plinth:
        add("cone", "Plinth", location=(0, 0, -1))
    gather()
    if swap is unpack:
        instance()
    report = verdict(tmp_path, lambda: (swap(), is_edited and turn(0.5)), ONLY)
    assert len(raised(report)) == is_edited and (report.status == "failed") == is_edited
    if is_edited and not has_plinth:
        assert not run_here(AcceptJob, tmp_path / "scene.blend", shown=report.findings, only=ONLY).error
        assert not raised(validate(tmp_path / "scene.blend", only=ONLY))


@pytest.mark.capture
@pytest.mark.parametrize("loses_uvs", [False, True])
def test_a_character_keeps_its_names_inside_an_instance(tmp_path, loses_uvs):
    character((1, 6))
    named().data.uv_layers.new(name="Lightmap")
    gather()

    def edit():
        instance()
        if loses_uvs:
            named().data.uv_layers.remove(named().data.uv_layers["Lightmap"])

    assert raised(verdict(tmp_path, edit, ONLY)) == [("contract.uv_maps", "Prop")] * loses_uvs
