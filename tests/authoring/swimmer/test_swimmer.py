"""The swimmer: its behaviour as numbers, and its rig in Blender."""

import functools
from collections import Counter
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Vector
from workshop import raised, save, validate

import sceneproof
from sceneproof.authoring.swimmer import swimmer_rig
from sceneproof.authoring.swimmer.behaviour import swim
from sceneproof.authoring.swimmer.dolphin import CHAIN, MIDDLES, dolphin
from sceneproof.authoring.swimmer.parameters import PARAMETERS, SwimSettings
from sceneproof.authoring.swimmer.swim import MAX_BEND, simulate
from sceneproof.capture.compat import curves_of

VIEWER = (0.0, -6.0, 0.0)
ops = bpy.ops.sceneproof


@functools.cache
def course(**changes):
    return swim(SwimSettings(**changes), 3, 90 * 30, VIEWER, (0, 0, 0), 0)


def gaps(swum):
    return np.linalg.norm(swum.positions - VIEWER, axis=1)


def change(values):
    return np.abs(np.diff(values, axis=0)).sum()


def reversals(values):
    return np.count_nonzero(np.diff(np.sign(np.diff(values))))


# What each parameter must raise (1) or lower (-1), and the other settings that bring it out.
VISITING = {"friendliness": 0, "faithfulness": 1000}
ROLLING = {"barrel_roll_chance": 100}
UNSTEERED = {"default_turn_speed": 0, "default_speed": 0, "fastest_speed": 0}
EFFECTS = {
    "barrel_roll_chance": (-1, lambda c: change(c.roll), {}),
    **{f"barrel_roll_speed_range_{e}": (1, lambda c: change(c.roll), ROLLING) for e in ("min", "max")},
    **{f"chattering_speed_{e}": (1, lambda c: reversals(c.jaw), {}) for e in ("min", "max")},
    "change_time": (-1, lambda c: reversals(c.pitch), {"swim_amplitude_min_x": 0, "swim_amplitude_max_x": 0}),
    "default_rotate_to_target_speed": (1, lambda c: np.abs(c.turn_rate).mean(), {}),
    "default_speed": (1, lambda c: c.speed.mean(), {}),
    "default_turn_speed": (1, lambda c: np.abs(c.turn_rate).max(), {}),
    "fastest_speed": (1, lambda c: c.speed.max(), {}),
    "acceleration": (1, lambda c: np.diff(c.speed).max(), {"near_player_distance": 0}),
    "speed_decay": (-1, lambda c: c.speed.mean(), {"near_player_distance": 0}),
    "speed_change_chance": (-1, lambda c: c.tail_sweep.mean(), {}),
    "faithfulness": (-1, lambda c: gaps(c).mean(), {"friendliness": 200}),
    "friendliness": (1, lambda c: gaps(c).mean(), {"faithfulness": 200}),
    "near_player_distance": (-1, lambda c: c.speed.mean(), VISITING),
    "near_player_min_distance": (1, lambda c: gaps(c).min(), VISITING),
    "near_player_speed": (1, lambda c: c.speed.mean(), VISITING),
    "near_player_repulse_force": (1, lambda c: gaps(c).min(), VISITING | {"default_turn_speed": 0.1}),
    "mouth_open_chance": (-1, lambda c: c.jaw.mean(), {}),
    **{f"mouth_open_time_range_{e}": (1, lambda c: c.jaw.mean(), {}) for e in ("min", "max")},
    **{f"swim_amplitude_{e}_x": (1, lambda c: c.pitch.std(), UNSTEERED) for e in ("min", "max")},
    **{f"swim_amplitude_{e}_y": (1, lambda c: c.yaw.std(), UNSTEERED) for e in ("min", "max")},
    **{f"swim_frequency_{e}_x": (1, lambda c: reversals(c.pitch), UNSTEERED) for e in ("min", "max")},
    **{f"swim_frequency_{e}_y": (1, lambda c: reversals(c.yaw), UNSTEERED) for e in ("min", "max")},
    "tail_max_amplitude": (1, lambda c: c.tail_sweep.max(), {}),
    "tail_rest_amplitude": (1, lambda c: c.tail_sweep.min(), {}),
    "tail_amplitude_decay": (-1, lambda c: c.tail_sweep.mean(), {}),
}


def test_the_ranges_are_those_of_table_1():
    highest = [1500, 600, 600, 50, 50, 10, 10, 5, 5, 5, 10, 1, 500, 1000, 1000, 8, 3, 5, 1, 1000, 2, 2]
    assert [p.max for p in PARAMETERS] == [*highest, 100, 100, 150, 150, 10, 10, 10, 10, 120, 120, 50]
    assert [p.min for p in PARAMETERS] == [100, 100, 100, 1, 1, 1] + [0] * 27


@pytest.mark.parametrize("parameter", PARAMETERS, ids=lambda parameter: parameter.name)
def test_each_parameter_does_what_its_name_says(parameter):
    direction, measure, others = EFFECTS[parameter.name]
    low, high = (measure(course(**others, **{parameter.name: end})) for end in (parameter.min, parameter.max))
    assert direction * (high - low) > 0.08 * max(high, low)


def test_a_chance_is_the_papers_mean_wait():
    rolls = swim(SwimSettings(barrel_roll_chance=300, **dict.fromkeys(
        ("barrel_roll_speed_range_min", "barrel_roll_speed_range_max"), 600
    )), 1, 90 * 400, VIEWER, (0, 0, 0), 0).roll  # fmt: skip
    count = np.count_nonzero(np.diff(np.round(rolls / (2 * np.pi))))
    assert 400 / count == pytest.approx(3.33 + 0.6, rel=0.2)


def test_it_is_seeded_and_the_same_at_any_frame_rate():
    slow, fast = (
        simulate(SwimSettings(), 5, np.arange(n * fps) / fps, VIEWER) for n, fps in ((3, 24), (4, 120))
    )
    assert np.allclose(slow.necks, fast.necks[:360:5]) and np.allclose(slow.headings, fast.headings[:360:5])
    assert np.allclose(slow.bends(MIDDLES), fast.bends(MIDDLES)[:360:5])
    assert not np.allclose(
        slow.necks, simulate(SwimSettings(), 6, np.arange(72) / 24, VIEWER).necks, atol=0.1
    )


def test_the_backbone_trails_a_turn_and_no_extreme_tears_it():
    calm = replace(SwimSettings(), tail_max_amplitude=0, tail_rest_amplitude=0, barrel_roll_chance=1e9)
    seconds = np.arange(600) / 90
    sideways = simulate(calm, 3, seconds, VIEWER, (0, 0, 0)).bends(MIDDLES)[:, :, 2].sum(axis=1)
    turning = swim(calm, 3, 600, VIEWER, (0, 0, 0), 0).turn_rate
    assert np.corrcoef(sideways[20:], turning[:-20])[0, 1] < -0.8
    rng = np.random.default_rng(0)
    for seed in range(8):
        extreme = SwimSettings(**{p.name: float(rng.choice([p.min, p.max])) for p in PARAMETERS})
        motion = simulate(extreme, seed, seconds * 2, VIEWER)
        assert np.abs(motion.bends(MIDDLES)[:, :, 2]).max() < 1.1 * MAX_BEND
        assert np.linalg.norm(motion.bends(MIDDLES), axis=2).max() < 1
        assert np.linalg.norm(motion.necks, axis=1).max() < 25


def test_the_dolphin_is_closed_and_fully_weighted():
    skin = dolphin()
    edges = Counter((face[n - 1], face[n]) for face in skin.faces for n in range(len(face)))
    assert set(edges.values()) == {1} and all((b, a) in edges for a, b in edges)
    assert np.linalg.det(skin.positions[skin.triangles]).sum() / 6 == pytest.approx(0.22, abs=0.04)
    assert np.allclose(skin.weights.sum(axis=1), 1) and np.count_nonzero(skin.weights, axis=1).max() <= 4


@pytest.fixture
def scene(empty_file):
    sceneproof.register()
    bpy.context.scene.frame_end = 72
    yield bpy.context.scene
    sceneproof.unregister()


def joints(rig, frame, names):
    bpy.context.scene.frame_set(frame)
    return np.array([*(rig.pose.bones[name].head for name in names), rig.pose.bones[names[-1]].tail])


@pytest.mark.capture
def test_add_swimmer_follows_its_settings_until_it_is_baked(scene, tmp_path):
    ops.add_swimmer()
    rig = bpy.context.object
    first, before = joints(rig, 1, CHAIN), joints(rig, 48, CHAIN)
    assert np.linalg.norm(before[0] - first[0]) > 2
    # Head first.
    assert np.dot(joints(rig, 49, CHAIN)[1] - before[1], before[0] - before[1]) > 0
    rig.keyframe_insert("scale", frame=1)
    scene.render.fps, scene.frame_end = 48, 144
    swimmer_rig.catch_up(scene)
    assert np.allclose(joints(rig, 95, CHAIN), before, atol=1e-4)
    assert "scale" in {curve.data_path for curve in curves_of(rig.animation_data.action)}
    rig["default_speed"] = 0.5
    swimmer_rig.catch_up(scene)
    slow = joints(rig, 95, CHAIN)
    assert np.linalg.norm(slow[0] - before[0]) > 1
    ops.bake_swim()
    rig["default_speed"] = 3.0
    swimmer_rig.catch_up(scene)
    assert np.allclose(joints(rig, 95, CHAIN), slow, atol=1e-5)
    ops.swim_live()
    assert not np.allclose(joints(rig, 95, CHAIN), slow, atol=0.5)
    assert bpy.data.actions["Swimmer Swim"].use_fake_user
    assert raised(validate(save(tmp_path / "pool.blend"), only=("mesh", "rig", "material", "uv"))) == []


def chain_of(count, step, mode, has_root):
    rig = bpy.data.objects.new("Eel", bpy.data.armatures.new("Eel"))
    bpy.context.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    parent = None
    for number in range(count):
        bone = rig.data.edit_bones.new(f"B{number}")
        bone.head, bone.tail = (Vector((1, 2, 3)) + Vector(step) * n for n in (number, number + 1))
        bone.roll, bone.parent, bone.use_connect, parent = number * 1.1, parent, bool(number), bone
    if has_root:
        root = rig.data.edit_bones["B0"].parent = rig.data.edit_bones.new("Root")
        root.tail = (0, 1, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    return rig, [f"B{number}" for number in range(count)]


@pytest.mark.capture
@pytest.mark.parametrize(
    ("count", "step", "mode", "has_root"),
    [
        (2, (0.1, 0, 0), "XYZ", False),
        (30, (0, 0, 1), "QUATERNION", True),
        (5, (-1, 1, 0.3), "AXIS_ANGLE", True),
    ],
)
def test_it_drives_any_chain(scene, count, step, mode, has_root):
    rig, names = chain_of(count, step, mode, has_root)
    swimmer_rig.make_swimmer(rig, scene, names)
    length, now, later = count * Vector(step).length, joints(rig, 40, names), joints(rig, 41, names)
    forwards, moved = now[0] - now[-1], (later - now)[: max(count // 3, 2)].mean(axis=0)
    assert np.dot(forwards, moved) > 0.7 * np.linalg.norm(forwards) * np.linalg.norm(moved)
    assert 0.5 < np.linalg.norm(moved) * 24 / length * 2.6 < 4.5
    assert 0.75 < np.linalg.norm(forwards) / length < 0.9999
    rig[swimmer_rig.IN_PLACE] = True
    swimmer_rig.catch_up(scene)
    assert np.allclose(joints(rig, 40, names)[0], (1, 2, 3), atol=1e-4)
    assert not np.allclose(joints(rig, 40, names)[-1], joints(rig, 50, names)[-1], atol=0.01 * length)


@pytest.mark.capture
def test_the_button_takes_the_longest_chain_and_refuses_a_single_bone(scene):
    chain_of(1, (0, 1, 0), "XYZ", has_root=False)
    with pytest.raises(RuntimeError, match="two or more bones"):
        ops.swim_with_bones()
    rig, names = chain_of(4, (0, 1, 0), "XYZ", has_root=False)
    ops.swim_with_bones()
    assert np.linalg.norm(joints(rig, 60, names)[0] - (1, 2, 3)) > 1
