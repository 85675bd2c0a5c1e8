"""Rating alone, in the add-on."""

import time

import bpy
import numpy as np
import pytest
from crowd_server import lit_prop, small_cycles
from rna_state import differences
from workshop import add, named, open_file, save, shader

import sceneproof
from sceneproof.ui_state import rating_session
from sceneproof.ui_state.store import state

pytestmark = pytest.mark.capture
ops = bpy.ops.sceneproof
COLOR = 'materials["Prop paint"].node_tree.nodes["Principled BSDF"].inputs[0].default_value'


@pytest.fixture(autouse=True)
def addon(empty_file):
    small_cycles()
    sceneproof.register()
    yield
    sceneproof.unregister()


def values():
    prop = bpy.context.scene.objects[0]
    return (prop.location.z, prop.modifiers[0].segments, *shader(prop).inputs[0].default_value)


def next_turn():
    """Timers do not fire in the bpy module."""
    while rating_session.current.is_waiting:
        time.sleep(0.02)
        assert rating_session.tick(), state.message


def next_candidate():
    next_turn()
    return values()


def test_a_study_is_built_from_properties_and_follows_a_rename():
    add("cube").modifiers.new("Bevel", "BEVEL")
    rows = bpy.context.scene.sceneproof_study
    assert not ops.start_rating.poll()
    ops.add_to_study(path=COLOR)
    ops.add_to_study(path='objects["Prop"].modifiers["Bevel"].segments', min=-4, max=5.5)
    assert [(row.min, row.max, row.step) for row in rows] == [(0, 1, 0)] * 3 + [(1, 5, 1)]
    with pytest.raises(RuntimeError, match="must be below its maximum"):
        ops.add_to_study(path='objects["Prop"].location[2]', min=2, max=1)
    named().name = "Crate"
    ops.add_to_study(path='objects["Crate"].modifiers["Bevel"].segments', min=2, max=3)
    assert len(rows) == 4 and rows[3].max == 3
    bpy.ops.object.delete()
    with pytest.raises(RuntimeError, match="is gone"):
        ops.start_rating()
    ops.remove_from_study()
    assert len(rows) == 3


def test_cancel_restores_saving_is_safe_and_apply_best_is_one_undo_step(tmp_path, monkeypatch):
    monkeypatch.setattr(rating_session.secrets, "randbelow", lambda limit: 1)
    add("cube", location=(0, 0, 0.123456789)).modifiers.new("Bevel", "BEVEL")
    ops.add_to_study(path='objects["Prop"].location[2]', min=0, max=5, step=0.25)
    ops.add_to_study(path='objects["Prop"].modifiers["Bevel"].segments', min=2, max=4)
    ops.add_to_study(path=COLOR)
    bpy.context.scene.sceneproof_study[2].is_locked = True
    bpy.context.scene.frame_current, own = 7, values()
    bpy.ops.ed.undo_push(message="Start")

    ops.start_rating()
    for _ in range(12):
        height, _, red, *_ = next_candidate()
        assert height % 0.25 == 0 and red == own[2]
        ops.rate(rating=round(height))
    shown = next_candidate()
    save(tmp_path / "meanwhile.blend")
    assert values() == shown != own
    named().name = "Renamed"
    ops.cancel_rating()
    assert values() == own and bpy.context.scene.frame_current == 7 and not rating_session.current
    with bpy.data.libraries.load(str(save(tmp_path / "after.blend").with_name("meanwhile.blend"))) as (
        _,
        loaded,
    ):
        loaded.objects = ["Prop"]
    assert loaded.objects[0].location.z == own[0]
    named("Renamed").name = "Other"
    bpy.data.objects.remove(loaded.objects[0])

    ops.start_rating()
    assert rating_session.answers() == 12
    next_candidate()
    bpy.ops.ed.undo_push(message="A click while rating")
    ops.apply_best("EXEC_DEFAULT", True)
    assert values()[0] > 3 and not rating_session.current
    bpy.ops.ed.undo()
    assert values() == own


@pytest.mark.parametrize("edit", ["rename", "replace", "undo the rename", "undo something else"])
def test_cancel_restores_what_was_renamed_meanwhile(edit):
    add("cube").modifiers.new("Bevel", "BEVEL")
    ops.add_to_study(path='objects["Prop"].modifiers["Bevel"].segments', min=2, max=4)
    ops.add_to_study(path=COLOR)
    rows, own = bpy.context.scene.sceneproof_study, values()
    ops.start_rating()
    rating_session.current.set({row.name: row.max for row in rows})
    bpy.ops.ed.undo_push(message="A click while rating")
    named().modifiers[0].name, shader(named()).name = 'A "soft" edge', "Paint"
    bpy.ops.ed.undo_push(message="Rename")
    if edit == "replace":
        named().modifiers.new("Bevel", "BEVEL").segments = 9
    if edit == "undo something else":
        named().modifiers.new("Weld", "WELD")
        bpy.ops.ed.undo_push(message="Weld")
    if edit.startswith("undo"):
        bpy.ops.ed.undo()
    ops.cancel_rating()
    if edit != "undo the rename":
        named().active_material.node_tree.nodes["Paint"].name = "Principled BSDF"
    assert values() == own
    assert edit != "replace" or named().modifiers["Bevel"].segments == 9
    assert named().path_resolve(bpy.context.scene.sceneproof_study[0].path) == own[1]


def test_ratings_outlast_another_range_and_the_file_and_undo_never_lands_on_a_candidate(tmp_path):
    def ratings_at_start():
        ops.start_rating()
        ops.cancel_rating()
        return rating_session.answers()

    add("cube").modifiers.new("Bevel", "BEVEL")
    ops.add_to_study(path='objects["Prop"].location[2]', min=1, max=5)
    own, before = values(), save(tmp_path / "before.blend")
    bpy.ops.ed.undo_push(message="Start")
    ops.start_rating()
    assert next_candidate() != own and not rating_session.current.wall, "the viewport shows a move"
    bpy.ops.ed.undo_push(message="A click while rating")
    ops.rate(rating=3)
    ops.cancel_rating("EXEC_DEFAULT", True)
    bpy.ops.ed.undo()
    assert values() == own
    bpy.context.scene.sceneproof_study[0].max = 6
    assert ratings_at_start() == 0
    bpy.context.scene.sceneproof_study[0].max = 5
    assert ratings_at_start() == 1
    open_file(save(tmp_path / "after.blend"))
    assert ratings_at_start() == 1
    ops.forget_ratings()
    assert ratings_at_start() == 0
    assert differences(before, tmp_path / "after.blend") == set()


def test_lenses_are_picked_from_renders_with_a_step_back(monkeypatch):
    lit_prop()
    ops.add_to_study(path='cameras["Lens"].lens', min=20, max=100)
    lens = bpy.data.cameras["Lens"]
    ops.start_picking()
    now = rating_session.current
    next_turn()
    assert not ops.take_back.poll() and not ops.rate.poll()
    first = now.shown
    lenses = now.crowd.database.rows(first).ravel()
    reds = [(picture[..., 0] > 60).sum() for picture in now.wall.pictures]
    assert len(set(reds)) == 4 and (np.argsort(reds) == lenses.argsort()).all() and lens.lens == 50
    x, y, *_ = now.wall.boxes(room := (10, 0, 800, 600))[2]
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now.wall.began + 0.2)
        assert now.wall.place_at((x + 1, y + 1), room) is None, "the second half of a double click"
    now.wall.began -= 1
    assert [now.wall.place_at(point, room) for point in ((x + 1, y + 1), (5, 300))] == [2, None]
    ops.look_at_candidate(place=1)
    assert lens.lens == pytest.approx(lenses[1]) and not now.covering_wall
    ops.pick(place=int(lenses.argmin()))
    next_turn()
    second = now.shown
    ops.take_back()
    assert (now.shown, rating_session.answers(), lens.lens) == (first, 0, 50)
    ops.pick(place=int(lenses.argmax()))
    assert now.shown == second
    ops.apply_best(top_rated=True)
    assert lens.lens == pytest.approx(lenses.max()) and "top-rated candidate of 1 pick" in state.message
    ops.start_rating()
    ops.apply_best()
    assert lens.lens > 60 and "an estimate from 1 pick, which nobody has seen" in state.message

    ops.add_to_study(path='objects["Prop"].pass_index', min=0, max=9)
    ops.start_rating()
    while rating_session.tick():
        time.sleep(0.02)
    assert "changes with 'Prop: Pass Index'" in state.message and state.is_problem
