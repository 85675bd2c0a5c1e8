"""The motion checks on keyed shots, each fault beside its innocent look-alike."""

import bpy
import numpy as np
import pytest
from motion_workshop import (
    ball,
    block,
    bouncing,
    floor,
    judged,
    key,
    look_from,
    new_shot,
    pose,
    rigid,
    two_balls,
    warnings,
)
from workshop import add, approve, named, raised, validate


def only(found, check):
    assert [each.check for each in found] == [check], [each.message for each in found]
    return found[0]


@pytest.mark.parametrize(
    ("distortion", "measure", "value", "words"),
    [
        ({"angle": 55}, "angle_degrees", 55, "55° too wide"),
        ({"angle": -40}, "angle_degrees", -40, "40° too narrow"),
        ({"speed": 2.2}, "speed_ratio", 2.2, "2.2 times as fast"),
        ({"speed": 0.25}, "speed_ratio", 0.25, "0.25 times as fast"),
        ({"gap": 0.5}, "gap_diameters", 0.5, "25 cm apart"),
        ({"delay": 0.3}, "delay_seconds", 0.3, "s late"),
        ({"delay": 0.1}, "delay_seconds", 0.1, "s late"),
    ],
)
def test_each_distortion_is_measured(tmp_path, distortion, measure, value, words):
    new_shot(gravity=False)
    two_balls(**distortion)
    found = only(warnings(tmp_path), "motion.collision")
    assert (found.object, found.related) == ("Struck", ("Striker",))
    assert found.frame == pytest.approx(1 + 1.23 * 24, abs=0.6)
    assert found.measures[measure] == pytest.approx(value, rel=0.06)
    assert words in found.message
    assert found.measures["probability"] < 0.5


@pytest.mark.parametrize("innocent", [{}, {"angle": 8}, {"restitution": 0.3}, {"delay": 0.02}, {"gap": 0.03}])
def test_what_physics_or_the_eye_allows_is_scored_but_not_raised(tmp_path, innocent):
    new_shot()
    floor()
    two_balls(height=0.25, **innocent)
    report = judged(tmp_path)
    assert not report.findings
    assert report.measures["motion.collisions"] == 1
    assert report.measures["motion.plausibility_minimum"] > 0.75
    assert any("elastic and frictionless" in note for note in report.notes)


@pytest.mark.parametrize(("restitution", "is_raised"), [(0.95, False), (0.05, True)])
def test_rigid_body_settings_are_the_referent_where_they_exist(tmp_path, restitution, is_raised):
    new_shot()
    rigid(floor(), "BOX", "PASSIVE", restitution=1)
    rigid(key(ball(), bouncing((restitution,) * 2)), "SPHERE", kinematic=True, restitution=0.95)
    bpy.context.scene.frame_end = 36
    found = warnings(tmp_path)
    assert ["rigid-body settings" in each.cause for each in found] == [True] * is_raised


def test_a_gap_counts_as_the_camera_sees_it(tmp_path):
    severities = []
    for place, at in (((0, 0, 12), (0, 0, 0)), ((10, 5.8, 1), (0, 0, 0)), ((0, 0, 12), (30, 0, 12))):
        new_shot(gravity=False)
        two_balls(gap=0.3)
        look_from(place, at)
        severities.append([found.severity for found in judged(tmp_path).findings])
    assert severities[:2] == [["warning"], []]
    assert "warning" not in severities[2]


def test_other_moving_things_draw_the_eye_away(tmp_path):
    scores = []
    for others in (0, 5):
        new_shot(gravity=False)
        two_balls(angle=-25)
        for index in range(others):
            pose(ball(f"Other {index}"), {1: (0, 6 + index, 0), 72: (5, 6 + index, 0)}, "LINEAR")
        scores.append(judged(tmp_path).measures["motion.angular_minimum"])
    assert scores[0] < 0.5 < scores[1]


@pytest.mark.parametrize(("gain", "is_raised"), [(1, False), (3.5, True), (0, True)])
def test_spin_is_judged_on_real_meshes(tmp_path, gain, is_raised):
    """A ball strikes a bar's side, off centre."""
    new_shot(seconds=2, gravity=False)
    bar_mass, ball_mass, arm = 2 * 0.4 * 0.4, 4 / 3 * np.pi * 0.25**3, 0.7
    inertia = bar_mass * (2**2 + 0.4**2) / 12
    push = 2 * 2.0 / (1 / ball_mass + 1 / bar_mass + arm**2 / inertia)
    key(ball(), lambda t: (arm, -0.45 + 2 * (t - 0.9) - push / ball_mass * max(t - 0.9, 0), 0))
    bar = key(block("Bar", (2, 0.4, 0.4)), lambda t: (0, push / bar_mass * max(t - 0.9, 0), 0))
    key(bar, lambda t: (0, 0, gain * push * arm / inertia * max(t - 0.9, 0)), "rotation_euler")
    found = [each for each in warnings(tmp_path) if each.check == "motion.collision"]
    assert [each.measures["spin_ratio"] for each in found] == pytest.approx([gain] * is_raised, abs=0.2)


@pytest.mark.parametrize(
    ("fps", "path", "factor"),
    [
        (24, {}, None),
        (60, {"restitutions": (0.4,) * 9}, None),
        (12, {}, None),
        (24, {"restitutions": (0.7, 2.2, 0.5, 0.5)}, "speed"),
        (30, {"restitutions": (0.7, 0.7), "rest": 0.55}, "gap"),
        (24, {"hold": 0.2}, "delay"),
        (24, {"hold": 0.11}, "delay"),
    ],
)
def test_a_keyed_bounce_under_gravity(tmp_path, fps, path, factor):
    new_shot(seconds=2.5, fps=fps)
    add("plane", "Floor", size=30)
    key(ball(), bouncing(**path))
    report = judged(tmp_path)
    assert report.measures["motion.collisions"] >= 2
    assert bool(report.findings) == bool(factor)
    assert all(found.measures[f"probability_{factor}"] < 0.5 for found in report.findings)


def animators_bounce(heights, contact=0.25, is_snappy=False):
    """Keys only at tops and contacts, with broken handles at the contacts."""
    from sceneproof.capture.compat import curves_of

    keys, frame = {}, 1
    for height, next_height in zip(heights, (*heights[1:], 0), strict=True):
        keys[frame] = (0, 0, contact + height)
        frame += round(24 * (2 * height / 9.81) ** 0.5)
        keys[frame] = (0, 0, contact)
        frame += round(24 * (2 * next_height / 9.81) ** 0.5)
    obj = pose(ball(), keys)
    for curve in curves_of(obj.animation_data.action):
        points = list(curve.keyframe_points)
        for before, point, after in zip(points[::2], points[1::2], [*points[2::2], points[-1]], strict=True):
            point.handle_left_type = point.handle_right_type = "FREE" if is_snappy else "VECTOR"
            point.handle_left, point.handle_right = (
                np.add(point.co, np.multiply(top.co - point.co, (0.15, 0.8))) for top in (before, after)
            )
        curve.update()
    pose(obj, {1: (0, 0, 0), frame + 20: (5, 0, 0)}, path="delta_location")
    return [frame for frame, place in keys.items() if place[2] == contact]


def test_bezier_keys_with_squash_and_stretch_pass(tmp_path):
    new_shot()
    floor()
    contacts = animators_bounce((3, 1.6, 0.8, 0.4), contact=0.16)
    for frame in contacts:
        pose(
            named("Ball"),
            {frame - 1: (0.9, 0.9, 1.2), frame: (1.25, 1.25, 0.64), frame + 2: (1, 1, 1)},
            path="scale",
        )
    pose(named("Ball"), {1: (1, 1, 1), contacts[-1] + 2: (1.25, 1.25, 0.64)}, path="scale")
    assert not warnings(tmp_path)


@pytest.mark.parametrize(("contact", "count"), [(0.25, 0), (0.55, 3)])
def test_bezier_keys_that_never_reach_the_floor(tmp_path, contact, count):
    new_shot()
    floor()
    contacts = animators_bounce((3, 1.6, 0.8), contact)
    assert sorted(found.frame for found in warnings(tmp_path)) == contacts[:count]


@pytest.mark.parametrize("is_snappy", [False, True])
@pytest.mark.parametrize(("heights", "count"), [((3, 1.6, 0.8, 0.4), 0), ((1, 1, 1), 0), ((1, 1.6, 0.8), 1)])
def test_a_bezier_bounce_may_be_snappy_but_not_gain_height(tmp_path, heights, count, is_snappy):
    new_shot(seconds=4)
    floor()
    animators_bounce(heights, is_snappy=is_snappy)
    assert ["1.6 times as high" in found.message for found in warnings(tmp_path)] == [True] * count


def test_lifts_hovering_things_vehicles_and_what_rides_on_the_camera_raise_nothing(tmp_path):
    new_shot()
    floor()
    block("Wall", (0.3, 9, 3), (3.5, 0, 1.5))
    lows = {1: 3, 24: 0.1, 34: 0.1, 58: 3}
    pose(block("Slab", (2, 2, 0.2)), {frame: (0, 9, z) for frame, z in lows.items()}, "LINEAR")
    pose(ball("Orb"), {frame: (0, -9, 0.6 + frame // 12 % 2 / 5) for frame in range(1, 80, 12)}, "LINEAR")
    car = block("PoliceCar.001", (4, 2, 1.4))
    pose(car, {1: (-15, 0, 0.7), 30: (0, 0, 0.7), 70: (-15, 0, 0.7)}, "LINEAR")
    camera = pose(look_from((-5, 3, 2), (0, 3, 2)), {1: (-5, 3, 2), 72: (9, 3, 2)})
    block("Title", (0.1, 0.1, 0.1), (0, 0, -1)).parent = camera
    assert not judged(tmp_path).findings


def test_a_large_still_set_changes_no_finding(tmp_path):
    results = []
    for props in (0, 220):
        scene = new_shot()
        two_balls(angle=60, gap=0.2)
        key(key(ball("Hidden"), lambda t: (t + 3 * (t > 0.8), 3, 0)), lambda t: 0.7 < t < 0.9, "hide_render")
        pose(look_from((0, 0, 12)), {1: (60, 0, 12), 25: (0, 0, 12)})
        prop = block("Prop", (1, 1, 1), (0, 50, 0))
        for _ in range(props):
            scene.collection.objects.link(prop.copy())
        results.append([(f.object, f.severity, f.frame, f.measures) for f in judged(tmp_path).findings])
    assert results[0] == results[1] and [found[:2] for found in results[1]] == [("Struck", "warning")]
    assert len(bpy.data.scenes) == 1


def test_resting_rolling_sliding_and_parented_contact_are_no_collisions(tmp_path):
    new_shot()
    floor()
    key(key(ball("Roller"), lambda t: (t, 0, 0.25)), lambda t: (0, 4 * t, 0), "rotation_euler")
    tray = pose(block("Tray", (1, 1, 0.2)), {1: (0, 3, 0.1), 30: (3, 3, 0.1), 50: (1, 3, 0.1)}, "LINEAR")
    ball("Cup", 0.2, (0, 0, 1)).parent = tray
    report = judged(tmp_path)
    assert (report.findings, report.measures["motion.collisions"]) == ((), 0)


def give_wheels(car):
    wheel = key(add("cylinder", "Wheel", radius=0.2, depth=0.1), lambda t: (0, 9 * t, 0), "rotation_euler")
    wheel.parent = car


def give_skeleton(car):
    bpy.ops.object.armature_add()
    car.modifiers.new("Skin", "ARMATURE").object = bpy.context.object


def swerve(car):
    pose(car, {1: (-6, -3, 0.5), 10: (-3, -3, 0.5), 20: (-3, 0, 0.5)}, "LINEAR")


@pytest.mark.parametrize("drive", [None, give_wheels, give_skeleton, swerve])
def test_self_driven_things_are_not_held_to_physics(tmp_path, drive):
    new_shot()
    block("Wall", (1, 9, 3), (1, 0, 1.5))
    car = pose(block("Crate", (1, 1, 1)), {1: (-3, 0, 0.5), 40: (0, 0, 0.5), 50: (-6, 0, 0.5)}, "LINEAR")
    if drive:
        drive(car)
    assert raised(judged(tmp_path)) == ([] if drive else [("motion.collision", "Crate")])


@pytest.mark.parametrize(("frames", "sheet"), [(6, False), (60, False), (6, True)])
def test_tunnelling(tmp_path, frames, sheet):
    new_shot()
    add("plane", "Wall", size=4, rotation=(0, np.pi / 2, 0)) if sheet else block("Wall", (0.2, 4, 4))
    pose(ball(), {1: (-5, 0, 0), frames: (5, 0, 0)}, "LINEAR")
    pose(ball("Passer"), {1: (-5, 2.3, 0), frames: (5, 2.3, 0)}, "LINEAR")
    found = only(warnings(tmp_path), "motion.tunnelling")
    assert (found.object, found.related) == ("Ball", ("Wall",))
    assert found.frame == pytest.approx(frames / 2 + 1, abs=1)


def test_all_that_falls_through_a_floor_is_one_finding(tmp_path):
    new_shot(seconds=2)
    for x in range(3):
        rigid(ball(f"Ball{x}", at=(x - 1, 0, 1)), "SPHERE")
    rigid(ground := block("Floor", (4, 4, 0.2)), "BOX", "PASSIVE")
    ground.rigid_body.collision_collections = [layer == 1 for layer in range(20)]
    assert sorted(only(warnings(tmp_path), "motion.tunnelling").names) == ["Ball0", "Ball1", "Ball2", "Floor"]


def test_a_floor_that_is_solid_only_in_a_game_warns_only_before_a_render(tmp_path):
    new_shot(seconds=2)
    rigid(ball(at=(0, 0, 1)), "SPHERE")
    rigid(ground := block("Floor", (4, 4, 0.2)), "BOX", "PASSIVE")
    bpy.context.scene.rigidbody_world.collection.objects.unlink(ground)
    for profile, severity in (("default", "info"), ("render", "warning")):
        found = only(judged(tmp_path, profile=profile).findings, "motion.tunnelling")
        assert found.severity == severity and "does not simulate" in found.cause


@pytest.mark.parametrize(("lowest", "count"), [(0.2, 0), (0.05, 1), (-0.4, 1)])
def test_deep_penetration(tmp_path, lowest, count):
    new_shot()
    floor()
    pose(ball(), {1: (0, 0, 2), 30: (0, 0, lowest), 60: (0, 0, 2)})
    pose(block("Piston", (0.3, 0.3, 1)), {1: (3, 0, 0.3), 30: (3, 0, -0.4), 60: (3, 0, 0.3)})
    assert raised(judged(tmp_path)) == [("motion.penetration", "Ball")] * count


def test_keys_that_imitate_no_physics_warn_only_before_a_render_and_a_sheet_cannot_sink(tmp_path):
    new_shot()
    block("Wall", (2, 9, 4))
    pose(block("Ghost", (0.4, 0.4, 0.4)), {1: (-5, 0, 0), 60: (5, 0, 0)}, "LINEAR")
    pose(block("Lid", (0.4, 0.4, 0.4)), {1: (-5, 2, 0), 30: (0, 2, 0)}, "LINEAR")
    pose(add("plane", "Sheet", size=0.5), {1: (-5, -2, 0), 30: (0, -2, 0)}, "LINEAR")
    for profile, severity in (("default", "info"), ("render", "warning")):
        found = sorted((f.object, f.severity) for f in judged(tmp_path, profile=profile).findings)
        assert found == [("Ghost", severity), ("Lid", severity)]


def test_jitter_at_rest_but_not_a_sway_or_a_rattle_that_dies(tmp_path):
    new_shot()
    floor()
    noise = np.random.default_rng(0)
    key(block("Crate", (1, 1, 1)), lambda t: noise.normal((0, 0, 0.5), 0.012))
    key(block("Buoy", (1, 1, 1)), lambda t: (3, 0.05 * np.sin(6 * t), 0.5))
    key(block("Lid", (1, 1, 1)), lambda t: (6, 0.05 * np.sin(60 * t) * np.exp(-3 * t), 0.5))
    assert only(warnings(tmp_path), "motion.jitter").object == "Crate"


def test_a_teleport_but_not_on_a_cut_or_while_hidden_or_in_steps(tmp_path):
    scene = new_shot()
    for frame, place in ((1, (0, -40, 5)), (40, (5, -40, 9))):
        scene.timeline_markers.new("Cut", frame=frame).camera = look_from(place)
    key(ball("Jumper"), lambda t: (t + 3 * (t > 0.8), 0, 0))
    key(ball("Cheat"), lambda t: (t + 3 * (t > 38.5 / 24), 0, 1))
    key(key(ball("Hidden"), lambda t: (t + 3 * (t > 0.8), 0, 2)), lambda t: 0.7 < t < 0.9, "hide_render")
    pose(ball("Blocked"), {frame: (frame / 8, 0, 3) for frame in range(1, 60, 12)}, "CONSTANT")
    found = only(warnings(tmp_path), "motion.teleport")
    assert (found.object, found.frame) == ("Jumper", 21)


def test_leaving_the_picture_for_good_is_no_teleport(tmp_path):
    scene = new_shot()
    scene.camera = look_from((0, -40, 5))
    key(ball("Exit"), lambda t: (t + 300 * (t > 0.8), 0, 0))
    key(ball("Stray"), lambda t: (t + 300 * (0.8 < t < 0.9), 0, 1))
    assert only(warnings(tmp_path), "motion.teleport").object == "Stray"


def test_what_the_viewport_hides_still_moves(tmp_path):
    new_shot(gravity=False)
    two_balls(angle=60)
    named("Struck").hide_viewport = True
    assert only(warnings(tmp_path), "motion.collision").object == "Struck"
    assert named("Struck").hide_viewport


def test_the_report_shows_paths_and_a_plot_and_approval_excuses_it(tmp_path):
    new_shot(gravity=False)
    two_balls(angle=60)
    report = judged(tmp_path, illustrate=True)
    shown = report.findings[0].illustration
    expected = shown.ghost[0]
    assert np.degrees(np.arctan2(*np.diff(expected, axis=0)[0, 1::-1])) == pytest.approx(30, abs=1)
    assert shown.lines[:, :, 1].max() > 0.5 and shown.pictures
    assert "Plausibility over time" in report.figures[0].svg
    approve(tmp_path / "shot.blend", only=("motion",))
    assert not raised(validate(tmp_path / "shot.blend", only=("motion",)))


def test_a_profile_moves_the_thresholds(tmp_path):
    new_shot(gravity=False)
    two_balls(angle=40)
    (tmp_path / "sceneproof.toml").write_text("[checks.motion.collision]\nexpansion_degrees = 70\n")
    assert not warnings(tmp_path)
