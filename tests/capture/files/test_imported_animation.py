"""An import is played to the end of its animation, which its importer leaves at frame 250."""

import re

import bpy
import pytest
from workshop import add, approve, raised, run_here, validate

from sceneproof.capture.files.loading import open_file
from sceneproof.core.baseline.baseline_folder import default_folder
from sceneproof.pipeline.verb_jobs import CompareJob

pytestmark = pytest.mark.usefixtures("empty_file")
WHOLE_SCENE = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False}


def export(path):
    {
        ".glb": lambda: bpy.ops.export_scene.gltf(filepath=str(path)),
        ".fbx": lambda: bpy.ops.export_scene.fbx(filepath=str(path), **WHOLE_SCENE),
        ".usda": lambda: bpy.ops.wm.usd_export(filepath=str(path), export_animation=True),
    }[path.suffix]()
    return path


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".usda"])
def test_a_late_wrong_pose_is_found(tmp_path, suffix):
    prop, bpy.context.scene.frame_end = add("cube"), 300
    prop.shape_key_add()
    (key := prop.shape_key_add()).data[7].co.z += 1
    paths = []
    for name, peak in (("a", 0), ("b", 1)):
        for frame, key.value in ((1, 0), (280, 0), (282, peak), (284, 0), (300, 0.1)):
            key.keyframe_insert("value", frame=frame)
        bpy.context.scene.frame_set(1)
        paths.append(export(tmp_path / f"{name}{suffix}"))
    good, bad = paths
    approve(good, only=("shape",))
    for report in (
        validate(bad, baseline=default_folder(good), only=("shape",)),
        run_here(CompareJob, bad, reference=good, only=("shape",)),
    ):
        assert raised(report) == [("shape.changed", "Prop")] and 280 < report.findings[0].frame < 284


def test_a_usd_that_states_no_range_has_that_of_its_samples(tmp_path):
    prop, bpy.context.scene.frame_end = add("cube"), 300
    for prop.location.z in (1, 300):
        prop.keyframe_insert("location", frame=prop.location.z)
    path = export(tmp_path / "a.usda")
    path.write_text(re.sub(r"(start|end)TimeCode = .*", "", path.read_text()))
    open_file(path)
    assert bpy.context.scene.frame_end == 300
