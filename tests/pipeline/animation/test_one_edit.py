"""Edits that several checks see are one finding, which Accept takes in whole."""

import shutil

import bpy
import pytest
from animation_workshop import CHANGED, IN_TIME, camera, key, lamp
from export_bench import character
from workshop import add, approve, named, new_file, open_file, raised, run_here, save, validate

from sceneproof.pipeline.verb_jobs import AcceptJob

ONLY = (*IN_TIME, "picture")


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    new_file()
    rig, scene = character((1, 6)), bpy.context.scene
    rig.pose.bones[0].rotation_mode = "XYZ"
    key(rig.pose.bones[0], "rotation_euler", {1: 0, 6: 1}, 0)
    add("cube", "Crate", location=(4, 0, 0))
    lamp(kind="SUN")
    camera()
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 48, 27
    scene.frame_set(1)
    approve(save((folder := tmp_path_factory.mktemp("shot")) / "shot.blend"), only=ONLY)
    return folder


def keyed_modifier():
    key(named("Crate").modifiers.new("Twist", "SIMPLE_DEFORM"), "angle", {1: 0, 6: 1.5})


def background_set():
    scene = bpy.context.scene
    scene.background_set = bpy.data.scenes.new("Set")
    for obj in (add("cube", "Spire", location=(-3, 3, 0)), add("cone", "Tower"), lamp("Set lamp")):
        scene.collection.objects.unlink(obj)
        scene.background_set.collection.objects.link(obj)


def off_its_rig():
    named().location.z = 2


def carried_by_its_clip():
    key(named("Rig").pose.bones[0], "location", {1: 1, 6: 2}, 0)


def another_first_key():
    key(named("Rig").pose.bones[0], "location", {1: -1}, 0)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (keyed_modifier, ("shape.changed", "Crate")),
        (background_set, ("scene.added", "Spire")),
        (off_its_rig, (CHANGED, "Prop")),
        (carried_by_its_clip, (CHANGED, "Rig")),
        (another_first_key, (CHANGED, "Rig")),
    ],
)
def test_one_edit_is_one_finding_and_one_accept(approved, tmp_path, edit, expected):
    open_file(path := shutil.copytree(approved, tmp_path / "shot") / "shot.blend")
    edit()
    report = validate(save(path), only=ONLY)
    assert raised(report) == [expected]
    assert not run_here(AcceptJob, path, shown=report.findings, only=ONLY).error
    assert raised(validate(path, only=ONLY)) == []
