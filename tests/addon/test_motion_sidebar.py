"""The sidebar's motion buttons, with a real second Blender behind them."""

import shutil
import time
import tomllib
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from workshop import SAMPLES, named, open_file

import sceneproof
from sceneproof.authoring.motion.proxies import ProxyComparison, ProxyScore
from sceneproof.authoring.motion.staircase import ThresholdCalibration
from sceneproof.cli.tools.run_calibration import keep
from sceneproof.operators.calibration_ops import Player
from sceneproof.ui_state import playhead, runner
from sceneproof.ui_state.motion_results import chosen, found


@pytest.fixture(autouse=True)
def addon(empty_file, tmp_path):
    sceneproof.register()
    open_file(shutil.copy(SAMPLES / "bouncing_ball.blend", tmp_path))
    bpy.context.view_layer.objects.active = named("Ball")
    yield
    sceneproof.unregister()


def test_an_unbaked_simulation_is_run_up_to_a_findings_frame():
    scene = bpy.context.scene
    scene.frame_set(15)
    playhead.simulate_to(scene, 15)
    assert (scene.frame_current, named("Ball").matrix_world.translation.z) == (15, pytest.approx(1, abs=0.15))


def test_steer_and_bake():
    chosen().target = "Target"
    bpy.ops.sceneproof.steer_bounce()
    runner.wait()
    assert named("Ball").rotation_mode == "XYZ"
    bpy.ops.sceneproof.bake_steering()
    bpy.context.scene.frame_set(110)
    assert np.linalg.norm(np.subtract(named("Ball").matrix_world.translation[:2], (2.4, 1.3))) < 0.2


def test_apply_takes_the_cheapest_that_passes_and_can_be_undone():
    rows = [("box", 1e-6, 0.2), ("capsule", 3e-6, 0.6), ("mesh", 1e-3, 1.0)]
    scores = tuple(ProxyScore(name, name.upper(), cost, p, {}, {"10": p}, p > 0.5) for name, cost, p in rows)
    found.comparison = ProxyComparison("Ball", 10, scores)
    bpy.ops.ed.undo_push()
    bpy.ops.sceneproof.apply_proxy()
    assert named("Ball").rigid_body.collision_shape == "CAPSULE"
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert named("Ball").rigid_body.collision_shape == "SPHERE"


def test_the_player_takes_an_answer_only_after_the_collision(tmp_path):
    calibration = ThresholdCalibration(["delay"], seed=0)
    player = Player(calibration, lambda: None)

    def press(key):
        return player.handle(SimpleNamespace(type=key, value="PRESS", is_repeat=False))

    player.started = time.monotonic() + 1000
    assert press("D") and not calibration.answers
    while calibration.trial:
        player.started = time.monotonic() - 5
        goes_on = press("RIGHTMOUSE" if calibration.trial.level > 0.1 else "LEFTMOUSE")
    assert not goes_on
    keep(calibration, tmp_path / "sceneproof.toml")
    written = tomllib.loads((tmp_path / "sceneproof.toml").read_text())
    assert written["checks"]["motion"]["collision"]["delay_seconds"] == pytest.approx(0.1, rel=0.1)
