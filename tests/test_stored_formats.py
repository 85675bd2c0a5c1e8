"""Files in each stored format. They are never regenerated: a new format adds a folder beside them."""

import bpy
import pytest
from workshop import (
    AGAINST_BASELINE,
    ROOT,
    SAMPLES,
    add,
    add_texture,
    named,
    new_file,
    open_file,
    plug,
    raised,
    save,
    validate,
)

from sceneproof.capture.compat import enable_nodes

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]
FORMAT_1 = ROOT / "tests" / "stored" / "baseline-1"


def build(folder):
    """The scene that the stored baselines approved."""
    crate = add("cube", location=(1, 2, 3), rotation=(0, 0, 0.5))
    add_texture(crate, folder / "wood.png")
    crate.data.polygons[0].flip()
    return save(folder / "scene.blend")


def test_baseline_of_format_1_still_judges(tmp_path):
    scene = build(tmp_path)
    report = validate(scene, baseline=FORMAT_1, use_cache=False)
    assert [(f.check, f.severity) for f in report.findings] == [("mesh.flipped_faces", "info")]
    assert "in 1 sweep" in report.notes[0]
    open_file(scene)
    named().data.vertices[7].co.z += 0.2
    assert raised(validate(save(scene), baseline=FORMAT_1, only=("shape", "color"))) == [
        ("shape.changed", "Prop")
    ]


def build_stage(folder):
    """The scene of baseline-1-stage, which has close-ups, poses and lighting. Blender 4.5 approved it."""
    new_file()
    lining = add("cube", "Lining", color=(0.7, 0.7, 0.6), size=3.6)
    lining.data.flip_normals()
    add("cube", "Room", size=4)
    lining.select_set(True)
    bpy.ops.object.join()
    flag = add("plane", "Flag", location=(5, 0, 0))
    flag.shape_key_add()
    flutter = flag.shape_key_add(name="Flutter")
    flutter.data[0].co.z = 0.5
    for frame, flutter.value in ((1, 0), (5, 1)):
        flutter.keyframe_insert("value", frame=frame)
    bpy.context.scene.frame_end = 5
    bpy.ops.object.light_add(type="SPOT", location=(0, 0, 9))
    bpy.context.scene.world = bpy.data.worlds.new("World")
    plug(enable_nodes(bpy.context.scene.world).nodes["Background"], "Color", "ShaderNodeTexGradient")
    return save(folder / "scene.blend")


def test_close_ups_poses_and_lighting_of_format_1_still_judge(tmp_path):
    options = {
        "baseline": FORMAT_1.with_name("baseline-1-stage"),
        "only": (*AGAINST_BASELINE, "scene.lighting"),
    }
    scene = build_stage(tmp_path)
    assert raised(validate(scene, use_cache=False, **options)) == []
    open_file(scene)
    bpy.data.materials["Lining paint"].node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    named("Flag").data.shape_keys.key_blocks["Flutter"].data[0].co.z = 0.9
    named("Spot").data.energy *= 2
    found = raised(validate(save(scene), **options))
    assert found == [("color.changed", "Room"), ("scene.lighting", "Spot"), ("shape.changed", "Flag")]


def test_sharp_edges_that_another_blender_shades_differently_raise_nothing():
    baseline = FORMAT_1.with_name("baseline-1-car")
    report = validate(
        SAMPLES / "roadside.blend",
        baseline=baseline,
        objects=("Car",),
        only=("shape", "color"),
        use_cache=False,
    )
    assert not report.findings
    assert "in 1 sweep" in report.notes[0]
