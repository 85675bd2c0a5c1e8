"""Steer Bounce, from the worker's code to the saved file."""

import bpy
import numpy as np
import pytest
from motion_workshop import ball, bouncing, floor, key, new_shot, rigid
from workshop import SAMPLES, add, named, open_file, raised, read_json, save, sceneproof, validate

from sceneproof.authoring.motion.motion_requests import SteeringJob
from sceneproof.authoring.motion.steering import Steering
from sceneproof.cli.entry import main
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source


def run_tool(job, path, scratch, kind):
    *events, report = worker.work(job, Source(path), scratch)
    return next((event for event in events if isinstance(event, kind)), report.error)


def steered(folder, name, path=None, **aim):
    request = SteeringJob(body=name, output=folder / "steered.blend", **aim)
    return run_tool(request, path or save(folder / "shot.blend"), folder, Steering)


def place_at(name, frame):
    for played in range(1, frame + 1):
        bpy.context.scene.frame_set(played)
    return np.array(named(name).matrix_world.translation)


def assert_lands(folder, steering, target, radius):
    assert steering.is_plausible, steering.verdict
    assert 0.5 <= steering.scores["minimum"] <= steering.scores["mean"] < 1
    open_file(folder / "steered.blend")
    assert np.linalg.norm(place_at(steering.object, steering.landing_frame)[:2] - target) < radius
    assert not raised(validate(folder / "steered.blend", only=("motion",)))


def test_a_keyed_ball_is_steered_and_a_farther_target_costs_more(tmp_path):
    products = []
    for aside in (0.5, 1.5):
        new_shot(seconds=4)
        floor()
        key(ball(), bouncing((0.65,) * 9))
        steering = steered(tmp_path, "Ball", point=(3.5, aside, 0))
        products.append(steering.scores["product"])
    assert_lands(tmp_path, steering, (3.5, 1.5), 0.25)
    assert products[0] > products[1]


def test_a_billiard_ball_is_steered_off_the_cushions(tmp_path):
    open_file(SAMPLES / "billiards.blend")
    target = place_at("Red", 120)[:2] + np.array([0.06, -0.06])
    steering = steered(tmp_path, "Red", SAMPLES / "billiards.blend", point=(*target, 0.78))
    assert_lands(tmp_path, steering, target, 0.031)


@pytest.mark.capture
def test_a_crate_is_steered_on_level_ground(tmp_path):
    new_shot()
    rigid(floor(), "BOX", "PASSIVE", restitution=1)
    rigid(add("cube", "Crate", size=0.5, location=(0, 0, 3), rotation=(0.3, 0.5, 0)), "BOX", restitution=0.7)
    target = place_at("Crate", 72)[:2] + np.array([0.1, 0.26])
    bpy.context.scene.frame_set(1)
    assert_lands(tmp_path, steered(tmp_path, "Crate", point=(*target, 0)), target, 0.25)


def test_it_says_when_no_plausible_path_exists(tmp_path):
    new_shot(seconds=2)
    floor()
    key(ball(), bouncing((0.5,) * 9))
    steering = steered(tmp_path, "Ball", point=(-12, 9, 0))
    assert steering.verdict.startswith("No plausible path exists")
    assert not steering.is_plausible and not (tmp_path / "steered.blend").exists()
    assert "Did you mean 'Ball'" in steered(tmp_path, "Bal", point=(0, 0, 0))
    assert "not a mesh that moves" in steered(tmp_path, "Floor", point=(0, 0, 0))


def test_steer_bounce_on_the_command_line(tmp_path):
    arguments = ("--object", "Ball", "--point", 3, -0.5, 0, "--json", tmp_path / "result.json")
    done = sceneproof(
        "steer-bounce", SAMPLES / "bouncing_ball.blend", *arguments, "--output", tmp_path / "a.blend"
    )
    assert done.returncode == 0, done.stderr
    result = read_json(tmp_path / "result.json")
    assert result["miss_m"] < 0.2 and result["verdict"] in done.stdout and (tmp_path / "a.blend").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("compare-proxies {file} --object Ball --collisions 0", "collisions must be from 1"),
        ("compare-proxies {file} --object Ball --output {file}", "would overwrite the source"),
        ("compare-proxies {file} --object Ball --svg {file}", "would overwrite the scene"),
        ("compare-proxies --object Ball", "name the FILE"),
        ("make-collider {file} --against nan", "against must be a size"),
        ("make-collider {file} --output {file}", "would overwrite the source"),
        ("steer-bounce {file} --object Ball", "--target --point is required"),
        ("steer-bounce {file} --object Ball --point 1 nan 0", "'nan' is not a number"),
        ("steer-bounce {file} --object Ball --point 1e300 0 0", "farther than any scene"),
        ("steer-bounce {file} --object Ball --target Target --output a.glb", "ends in .blend"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, words, capsys):
    assert main([word.format(file=SAMPLES / "bouncing_ball.blend") for word in arguments.split()]) == 2
    assert words in capsys.readouterr().err


@pytest.mark.parametrize(
    ("sample", "expected"),
    [
        ("billiards", []),
        ("billiards_damaged", [("motion.collision", "Red"), ("motion.collision", "Yellow")]),
        ("bouncing_ball", []),
        ("bouncing_ball_damaged", [("motion.collision", "Ball"), ("motion.proxy", "Ball")]),
    ],
)
def test_the_sample_shots(sample, expected):
    assert raised(validate(SAMPLES / f"{sample}.blend", skip=("shadow",))) == expected
