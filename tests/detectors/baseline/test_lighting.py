"""Changed lights and worlds."""

import bpy
import pytest
from workshop import (
    AGAINST_BASELINE,
    add,
    approve,
    named,
    open_file,
    plug,
    raised,
    run_here,
    save,
    validate,
)

from sceneproof.capture.compat import enable_nodes
from sceneproof.pipeline.verb_jobs import CompareJob

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]
ONLY = ("scene.lighting",)


def stage():
    bpy.ops.object.light_add(type="SUN", rotation=(0.5, 0, 0))
    bpy.ops.object.light_add(type="SPOT", location=(1, 2, 3))
    bpy.context.scene.world = bpy.data.worlds.new("Day")
    enable_nodes(bpy.context.scene.world)


def background():
    return bpy.context.scene.world.node_tree.nodes["Background"]


def after(folder, edit, only=ONLY):
    approve(path := save(folder / "scene.blend"), only=only)
    open_file(path)
    edit()
    return validate(save(path), only=only)


def assign(owner, **values):
    for name, value in values.items():
        setattr(owner, name, value)


@pytest.mark.parametrize(
    ("edit", "blamed", "words"),
    [
        (lambda: assign(named("Sun").data, energy=named("Sun").data.energy * 1.5), "Sun", "50% brighter"),
        (lambda: assign(named("Sun").data, color=(1, 0.1, 0.1)), "Sun", "white to red"),
        (lambda: assign(named("Sun"), rotation_euler=(0, 0, 0), name="Key"), "Key", "turned 28.6°"),
        (lambda: assign(named("Spot"), location=(1, 2, 5)), "Spot", "moved 2 m"),
        (lambda: assign(named("Spot").data, spot_size=0.2), "Spot", "Spot Size"),
        (lambda: assign(named("Spot"), visible_diffuse=False), "Spot", "Diffuse Visibility"),
        (lambda: assign(named("Spot"), hide_render=True), "Spot", "is gone"),
        (lambda: bpy.ops.object.light_add(type="AREA"), "Area", "is new"),
        (lambda: assign(background().inputs["Strength"], default_value=3), None, "world 'Day' is 3 times"),
        (lambda: assign(bpy.context.scene, world=None), None, "world 'Day' is gone"),
        (lambda: plug(background(), "Color", "ShaderNodeTexChecker"), None, "world 'Day'"),
    ],
)
def test_one_finding_names_the_change(tmp_path, edit, blamed, words):
    stage()
    report = after(tmp_path, edit)
    assert raised(report) == [("scene.lighting", blamed)]
    assert words in report.findings[0].message


def test_what_changes_no_light(tmp_path):
    stage()

    def harmless():
        assign(named("Sun"), location=(9, 9, 9), name="Key")
        color = background().inputs["Color"].default_value[:]
        plug(background(), "Color", "ShaderNodeRGB").outputs[0].default_value = color
        bpy.context.scene.world.name = "Noon"

    assert raised(after(tmp_path, harmless)) == []


def test_turned_sky(tmp_path):
    stage()
    mapping = plug(plug(background(), "Color", "ShaderNodeTexGradient"), "Vector", "ShaderNodeMapping")
    plug(mapping, "Vector", "ShaderNodeTexCoord")

    def turn():
        background().id_data.nodes["Mapping"].inputs["Rotation"].default_value[2] = 3.14159 / 2

    assert "was turned" in after(tmp_path, turn).findings[0].message


def test_relit_object_is_not_blamed_and_a_carried_lamp_is_not_told_twice(tmp_path):
    stage()
    named("Spot").parent = add("cube")

    def edit():
        named().location.x, named("Sun").data.energy = 4, 50

    assert raised(after(tmp_path, edit, AGAINST_BASELINE + ONLY)) == [
        ("scene.lighting", "Sun"),
        ("scene.moved", "Prop"),
    ]


def test_approving_one_light_leaves_the_other(tmp_path):
    stage()

    def dim():
        named("Sun").data.energy, named("Spot").data.energy = 0.1, 0.2

    assert len(after(tmp_path, dim).findings) == 2
    approve(tmp_path / "scene.blend", only=ONLY, objects=("Sun",))
    assert raised(validate(tmp_path / "scene.blend", only=ONLY)) == [("scene.lighting", "Spot")]


def test_compare_sees_it_too(tmp_path):
    stage()
    add("cube")
    first = save(tmp_path / "first.blend")
    named("Sun").data.energy = 9
    report = run_here(CompareJob, save(tmp_path / "second.blend"), reference=first, only=ONLY)
    assert raised(report) == [("scene.lighting", "Sun")]


def test_world_behind_fog(tmp_path):
    stage()
    plug(background().id_data.nodes["World Output"], "Volume", "ShaderNodeVolumeScatter")
    report = after(tmp_path, lambda: assign(background().inputs["Color"], default_value=(1, 0, 0, 1)))
    assert "to red" in report.findings[0].message


def test_instanced_light_that_moved(tmp_path):
    bpy.data.collections.new("Kit").objects.link(
        bpy.data.objects.new("Bulb", bpy.data.lights.new("Bulb", "POINT"))
    )
    bpy.ops.object.collection_instance_add(collection="Kit")
    assert raised(after(tmp_path, lambda: assign(named("Kit"), location=(0, 0, 4)))) == [
        ("scene.lighting", "Bulb")
    ]


def test_rolled_strip_light(tmp_path):
    bpy.ops.object.light_add(type="AREA")
    assign(named("Area").data, shape="RECTANGLE", size=4, size_y=0.1)
    assert (
        "rolled"
        in after(tmp_path, lambda: assign(named("Area"), rotation_euler=(0, 0, 1))).findings[0].message
    )


def test_without_a_camera_an_edit_of_a_lamp_that_is_lit_later_is_listed_as_unchecked(tmp_path):
    stage()
    for frame, energy in ((1, 0), (9, 500)):
        named("Spot").data.energy = energy
        named("Spot").data.keyframe_insert("energy", frame=frame)
    report = after(tmp_path, lambda: assign(named("Spot").data, color=(1, 0, 0)), (*ONLY, "picture"))
    (picture,) = (check for check in report.checks if check.id == "picture.changed")
    assert picture.status == "skipped" and not picture.is_moot and '["Spot"].color' in picture.reason
