"""What physics or a driver moves must arrive too, also where no clip plays."""

import bpy
import pytest
from export_bench import check, faults, key, only_fault
from workshop import add, raised, run_here, save

from sceneproof.capture.compat import own_curves
from sceneproof.pipeline.verb_jobs import CompareJob

pytestmark = pytest.mark.usefixtures("empty_file")
ONLY = ("scene.moved", "export")


def thrown():
    """Keys carry it for three frames, and then it falls."""
    bpy.context.scene.frame_end = 12
    box = add("cube")
    bpy.ops.rigidbody.object_add()
    key(box, "location", {1: 0, 3: 1}, 0)
    key(box.rigid_body, "kinematic", {1: True, 4: False})


def driven():
    bpy.context.scene.frame_end = 12
    key(box := add("cube"), "location", {1: 0, 3: 1}, 0)
    box.driver_add("location", 2).driver.expression = "max(frame - 5, 0)"
    return box


@pytest.mark.parametrize("build", [thrown, driven])
def test_motion_after_the_last_key_is_lost_until_the_scene_is_baked(tmp_path, build):
    build()
    finding = only_fault(check(tmp_path, only=ONLY), "scene.moved")
    assert finding.frame == 12 and "export_animation_mode=SCENE" in finding.fix


@pytest.mark.parametrize(("gravity", "expected"), [(-9.81, []), (-3, [("scene.moved", "Prop")])])
def test_a_baked_simulation_is_compared_by_its_path(tmp_path, gravity, expected):
    bpy.context.scene.frame_end = 12
    add("cube")
    bpy.ops.rigidbody.object_add()
    source, bpy.context.scene.gravity.z = save(tmp_path / "scene.blend"), gravity
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "fall.glb"), export_animation_mode="SCENE")
    assert raised(run_here(CompareJob, tmp_path / "fall.glb", reference=source, only=ONLY)) == expected


def test_a_wave_that_starts_after_the_last_clip_is_lost(tmp_path):
    bpy.context.scene.frame_end = 12
    add("grid").modifiers.new("Wave", "WAVE").time_offset = 6
    key(add("cube", "Lift", location=(5, 0, 0)), "location", {1: 0, 3: 1}, 2)
    (finding,) = faults(check(tmp_path, only=("shape", *ONLY)))
    assert finding.object == "Prop" and "Wave modifier changes it over time" in finding.cause


def test_a_loop_need_only_arrive_once(tmp_path):
    own_curves(driven())[0].modifiers.new("CYCLES")
    assert not faults(check(tmp_path, only=ONLY))


def test_a_body_that_never_moves_in_the_export_is_one_finding(tmp_path):
    bpy.context.scene.frame_end = 12
    add("cube")
    bpy.ops.rigidbody.object_add()
    key(add("cube", "Lift", location=(5, 0, 0)), "location", {1: 0, 9: 1}, 2)
    assert only_fault(check(tmp_path, only=ONLY), "export.dropped").related == ("Prop",)
