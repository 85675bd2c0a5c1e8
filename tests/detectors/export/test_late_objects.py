"""Exports of what does not show at the present frame."""

import bpy
import pytest
from export_bench import COLOR, EACH_FORMAT, ROUND_TRIP, WITH_ANIMATION, cause_of, character, key
from workshop import add, new_file, plug, raised, run_here, save, shader

from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob

pytestmark = pytest.mark.usefixtures("empty_file")


def popping_in():
    add("plane", "Floor", size=5)
    prop = add("monkey", location=(0, 0, 1))
    for frame, size in ((1, 0), (8, 1)):
        prop.scale = (size,) * 3
        prop.keyframe_insert("scale", frame=frame)
    bpy.context.scene.frame_end, bpy.context.scene.render.fps = 12, 30
    bpy.context.scene.frame_set(1)
    return prop


@pytest.mark.capture
@EACH_FORMAT
def test_what_only_shows_at_a_later_frame_is_compared_there(export, kind):
    popping_in()
    report = export(kind, **WITH_ANIMATION[kind])
    assert raised(report) == [] and "Compared 2 objects" in report.notes[0]
    new_file()
    plug(shader(popping_in()), "Base Color", "ShaderNodeTexChecker")
    assert "Checker" in cause_of(export(kind, **WITH_ANIMATION[kind]), COLOR)


def test_what_shows_later_is_converted_like_the_rest(export):
    popping_in()
    assert raised(export("fbx", global_scale=100)) == [("export.matching", None)]


def popping_in_turn():
    first = popping_in()
    action, props = first.animation_data.action, [first, add("cone", "Second", location=(3, 0, 1))]
    for prop, start, scale in zip(props, (1, 6), (1, 0.5), strict=True):
        data = prop.animation_data_create()
        data.action = action
        slot = (
            getattr(first.animation_data.nla_tracks[0].strips[0], "action_slot", None) if start > 1 else None
        )
        strip = data.nla_tracks.new().strips.new("Pop", start, action)
        strip.scale, data.action = scale, None
        if slot:
            strip.action_slot = slot
    bpy.context.scene.frame_set(1)
    return props[1]


@pytest.mark.capture
@pytest.mark.parametrize("kind", ["glb", "usd"])
def test_what_a_strip_grows_is_compared_at_its_own_time(export, kind):
    popping_in_turn()
    report = export(kind, **WITH_ANIMATION[kind])
    assert raised(report) == [] and "Compared 3 objects" in report.notes[0]
    new_file()
    plug(shader(popping_in_turn()), "Base Color", "ShaderNodeTexChecker")
    assert "Checker" in cause_of(export(kind, **WITH_ANIMATION[kind]), [("color.changed", "Second")])


@pytest.mark.parametrize(("kind", "fade"), [("glb", 1), ("fbx", 0)])
def test_what_no_import_can_play_alike_is_named_as_not_compared(export, kind, fade):
    popping_in_turn().animation_data.nla_tracks[0].strips[0].blend_out = fade
    report = export(kind)
    assert raised(report) == [] and any("brings it in: Prop and Second" in note for note in report.notes)


def test_a_strip_that_the_export_leaves_out(export):
    popping_in_turn()
    assert raised(export(export_animations=False)) == [("scene.missing", "Prop")]


def test_what_never_grows_in_the_export(export):
    popping_in().data.name = "Head"
    assert "Switch on Animation" in cause_of(export("usd"), [("scene.missing", "Prop")])
    new_file()
    add("cone", "Hat", location=(0, 0, 2)).parent = popping_in()
    assert ". Key a scale of 0.001" in cause_of(export(), [("scene.missing", "Hat")])


def test_a_rig_that_grows_from_nothing_is_named_if_its_export_cannot_be_read(tmp_path):
    def checked(size):
        new_file()
        key(character(), "scale", {1: (size,) * 3, 8: (1, 1, 1)})
        bpy.context.scene.frame_set(10)
        return run_here(ExportCheckJob, save(tmp_path / "a.blend"), export=Export("glb"), only=ROUND_TRIP)

    assert "'Rig' is keyed to a scale of 0, where 0.001" in checked(0).error
    assert checked(0.001).status == "passed"


@pytest.mark.parametrize(("in_viewport", "check"), [(True, "scene.missing"), (False, "scene.added")])
def test_what_a_modifier_builds_up_from_nothing(export, in_viewport, check):
    add("plane", "Floor", size=5)
    build = add("monkey", location=(0, 0, 1)).modifiers.new("Build", "BUILD")
    build.frame_duration, build.show_viewport, bpy.context.scene.frame_end = 8, in_viewport, 12
    assert raised(export(export_apply=True)) == [(check, "Prop")]
