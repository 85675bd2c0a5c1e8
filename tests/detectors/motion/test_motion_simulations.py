"""Rigid-body simulations: playing them, their bakes, and their collision shapes."""

import bpy
import numpy as np
import pytest
from motion_workshop import (
    ball,
    block,
    floor,
    judged,
    new_shot,
    pose,
    rigid,
    warnings,
)
from workshop import add, named, open_file, raised, save, validate


def simulate_spheres_and_boxes(seed, count=6):
    chance = np.random.default_rng(seed)
    new_shot(fps=int(chance.choice([24, 30, 60])))
    size = float(chance.choice([0.2, 0.5, 2]))
    surfaces = {"restitution": chance.uniform(0, 1), "friction": chance.uniform(0.1, 1)}
    rigid(block("Floor", (200, 200, 2), (0, 0, -1)), "BOX", "PASSIVE", **surfaces)
    for index in range(count):
        at = size * np.array([*chance.uniform(-1, 1, 2), 1.5 + 2.2 * index])
        is_ball = index % 2
        turn = chance.uniform(0, 3, 3)
        obj = (
            ball(f"Ball {index}", size / 2, at)
            if is_ball
            else block(f"Box {index}", size * chance.uniform(0.5, 1.2, 3), at, turn)
        )
        surfaces = {"restitution": chance.uniform(0, 0.9), "friction": chance.uniform(0.1, 1)}
        rigid(obj, "SPHERE" if is_ball else "BOX", mass=chance.uniform(0.5, 3), **surfaces)


@pytest.mark.capture
@pytest.mark.parametrize("seed", range(4))
def test_blenders_own_simulation_with_exact_shapes_raises_nothing(tmp_path, seed):
    simulate_spheres_and_boxes(seed)
    report = judged(tmp_path)
    assert not report.findings
    assert report.measures["motion.collisions"] >= 6


def bake_to_keys():
    scene = bpy.context.scene
    bodies = [obj for obj in scene.objects if obj.rigid_body.type == "ACTIVE"]
    frames, paths = range(1, scene.frame_end + 1), []
    for frame in frames:
        scene.frame_set(frame)
        paths.append([obj.matrix_world.decompose()[:2] for obj in bodies])
    for index, obj in enumerate(bodies):
        bpy.context.view_layer.objects.active, obj.rotation_mode = obj, "QUATERNION"
        bpy.ops.rigidbody.object_remove()
        for part, path in enumerate(("location", "rotation_quaternion")):
            pose(obj, {frame: paths[frame - 1][index][part] for frame in frames}, "LINEAR", path)


@pytest.mark.capture
@pytest.mark.parametrize("seed", [706, 720])
def test_a_simulation_of_scaled_boxes_raises_nothing_once_baked_to_keys(tmp_path, seed):
    simulate_spheres_and_boxes(seed)
    bake_to_keys()
    report = judged(tmp_path)
    assert not report.findings
    assert report.measures["motion.collisions"] >= 6


@pytest.mark.capture
def test_the_gaps_of_a_simulation_are_one_finding(tmp_path):
    new_shot()
    rigid(floor(), "BOX", "PASSIVE", restitution=1)
    for x in range(3):
        loose = ball(f"Ball{x}", at=(3 * x, 0, 3))
        rigid(loose, "CONVEX_HULL", use_margin=True, collision_margin=0.25, restitution=0.5)
    (found,) = (each for each in warnings(tmp_path) if each.check == "motion.collision")
    assert {"Ball0", "Ball1", "Ball2"} <= set(found.names)


def test_a_loose_shape_still_shows_once_baked_to_keys(tmp_path):
    new_shot()
    rigid(floor(), "BOX", "PASSIVE", restitution=1)
    rigid(ball(at=(0, 0, 3)), "CONVEX_HULL", use_margin=True, collision_margin=0.25, restitution=0.6)
    bake_to_keys()
    assert warnings(tmp_path)[0].measures["gap_diameters"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.capture
@pytest.mark.parametrize("how", ["margin", "hidden parent"])
def test_an_oversized_proxy_is_caught(tmp_path, how):
    new_shot()
    rigid(floor(), "BOX", "PASSIVE", restitution=1)
    shown = ball(at=(0, 0, 3))
    if how == "margin":
        rigid(shown, "CONVEX_HULL", use_margin=True, collision_margin=0.25, restitution=0.5)
    else:
        shown.location, shown.parent = (
            (0, 0, 0),
            rigid(ball("Proxy", 0.5, (0, 0, 3)), "SPHERE", restitution=0.5),
        )
        shown.parent.hide_render = True
    found = {each.check: each for each in warnings(tmp_path)}
    assert sorted(found) == ["motion.collision", "motion.proxy"]
    assert [each.measures["gap_diameters"] for each in found.values()] == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_hull_over_a_hollow_counts_only_where_things_come(tmp_path):
    for x, expected in ((0, [("motion.proxy", "Ring")]), (2, [])):
        new_shot(seconds=1)
        rigid(add("torus", "Ring", major_radius=2, minor_radius=0.5), "CONVEX_HULL", "PASSIVE")
        rigid(ball(at=(x, 0, 1.5)), "SPHERE")
        assert [pair for pair in raised(judged(tmp_path)) if pair[0] == "motion.proxy"] == expected


@pytest.mark.parametrize(("size", "words"), [(1.02, None), (1.6, "short of"), (0.4, "sink")])
def test_an_unreal_collision_mesh(tmp_path, size, words):
    new_shot()
    block("Crate", (2, 1, 1), (4, 0, 0))
    for index, x in enumerate((-0.5, 0.5)):
        block(f"UCX_Crate_0{index}", (size, size, size), (4 + x * size, 0, 0)).hide_render = bool(index)
    found = warnings(tmp_path)
    assert [(each.object, words in each.message) for each in found] == [("Crate", True)] * bool(words)


def test_a_still_scene_is_not_played(tmp_path):
    new_shot()
    floor()
    report = judged(tmp_path)
    assert {check.status for check in report.checks} == {"skipped"}
    assert not report.measures


@pytest.mark.capture
def test_playing_leaves_the_file_and_its_folder_as_they_were(tmp_path):
    scene = new_shot(seconds=1)
    rigid(floor(), "BOX", "PASSIVE")
    rigid(ball(at=(0, 0, 2)), "SPHERE")
    cloth = add("grid", "Flag", location=(5, 0, 2)).modifiers.new("Cloth", "CLOTH")
    save(tmp_path / "shot.blend")
    cloth.point_cache.use_disk_cache = True
    for frame in range(1, 6):
        scene.frame_set(frame)
    open_file(save(tmp_path / "shot.blend"))
    height = named("Ball").matrix_world.translation.z
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert validate(tmp_path / "shot.blend", only=("motion",)).measures["motion.collisions"] == 1
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == files
    assert (bpy.context.scene.frame_current, named("Flag").modifiers[0].show_viewport) == (5, True)
    assert named("Ball").matrix_world.translation.z == pytest.approx(height)


def test_a_baked_simulation_is_read_from_its_cache(tmp_path):
    scene = new_shot(seconds=1.5)
    rigid(floor(), "BOX", "PASSIVE")
    rigid(ball(at=(0, 0, 2)), "SPHERE")
    scene.rigidbody_world.point_cache.frame_end = scene.frame_end
    bpy.ops.ptcache.bake_all()
    # Simulated anew, it would stay in the air.
    scene.use_gravity = False
    assert judged(tmp_path).measures["motion.collisions"] == 1
