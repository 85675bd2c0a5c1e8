"""An edit that shows over time is told once, as what it was."""

import bpy
import pytest
from animation_workshop import CHANGED, IN_TIME, WITHOUT_RENDERS, camera, key, verdict
from workshop import add, named, raised, run_here, validate

from sceneproof.pipeline.verb_jobs import AcceptJob

pytestmark = pytest.mark.usefixtures("empty_file")


def is_settled_by_its_id(folder, finding, only):
    assert not run_here(AcceptJob, folder / "scene.blend", changes=(finding.change_id,), only=only).error
    return not raised(validate(folder / "scene.blend", only=only))


def test_a_key_in_a_background_set_with_another_frame_range(tmp_path):
    add("cone", location=(4, 0, 0))
    key(statue := add("cube", "Statue"), "location", {1: 0, 60: 5}, 1)
    stage = bpy.context.scene.background_set = bpy.data.scenes.new("Set")
    statue.users_collection[0].objects.unlink(statue)
    stage.collection.objects.link(statue)
    stage.frame_end = 60
    (finding,) = verdict(tmp_path, lambda: key(named("Statue"), "location", {60: 9}, 1)).findings
    assert (finding.check, finding.object) == (CHANGED, "Statue")
    assert is_settled_by_its_id(tmp_path, finding, WITHOUT_RENDERS)


def test_what_shifts_a_surface_more_with_each_frame(tmp_path):
    drift = add("cube").modifiers.new("Drift", "DISPLACE")
    drift.direction, drift.mid_level, bpy.context.scene.frame_end = "X", 0, 4
    key(drift, "strength", {1: 0.2, 4: 2})

    def edit():
        named().modifiers["Drift"].mid_level = 0.5

    (finding,) = verdict(tmp_path, edit, IN_TIME).findings
    assert finding.check == "shape.changed" and "Midlevel" in finding.cause
    assert is_settled_by_its_id(tmp_path, finding, IN_TIME)


@pytest.mark.capture
@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have no slots")
def test_an_unassigned_slot_is_no_edit_of_a_key(tmp_path):
    key(add("cube"), "location", {1: 0, 9: 5}, 0)
    (finding,) = verdict(tmp_path, lambda: setattr(named().animation_data, "action_slot", None)).findings
    assert finding.cause == "'Prop' plays no slot of its action"


def test_a_cut_that_went_with_its_camera(tmp_path):
    add("cube")
    for frame, name in ((1, "Wide"), (9, "Close")):
        bpy.context.scene.timeline_markers.new(name, frame=frame).camera = camera(name, (frame, -9, 1))
    (finding,) = verdict(tmp_path, lambda: bpy.data.objects.remove(named("Close"))).findings
    assert finding.cause.startswith("the camera 'Close' was deleted")
