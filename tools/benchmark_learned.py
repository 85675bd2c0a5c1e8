"""Times the detectors for new views against the renders that they work on.

    python tools/benchmark_learned.py [FILE] [--object NAME]... [--repeats 3]

It exits with 1 if judging a 640 x 480 frame takes over twice as long as its one-sample Cycles render,
or if training an object takes longer than capturing it. Both sides are timed in CPU seconds of all threads.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

import bpy
import numpy as np

from sceneproof.capture.render.plain_lamp import plain_lamp
from sceneproof.capture.render.renderer import Renderer
from sceneproof.capture.render.scene_sweep import scene_sweep
from sceneproof.core.geometry.arrays import normalized
from sceneproof.core.profiles.learning_settings import LearningSettings
from sceneproof.core.scene.rendered_scene import Detail
from sceneproof.core.views.orbit import viewpoint_towards
from sceneproof.detectors.learned.model_building import model_of_appearance
from sceneproof.detectors.learned.model_storage import decode
from sceneproof.detectors.views.shot_scoring import Placed, score_shot
from sceneproof.pipeline.approval.learn import practice_views, trained
from sceneproof.pipeline.process.job import Job, Source
from sceneproof.pipeline.process.opened_file import OpenedFile

SAMPLE = Path(__file__).resolve().parents[1] / "sample_scenes/roadside.blend"
MAX_JUDGING, MAX_TRAINING = 2.0, 1.0
SETTINGS = LearningSettings()

T = TypeVar("T")


def timed(work: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def ratios(
    path: Path, names: list[str], repeats: int, scratch: Path
) -> Iterator[tuple[str, float, float, float]]:
    """What was timed, its time, the yardstick's time, and the most that their ratio may be."""
    # Loading the libraries is paid once a run, and not for each object.
    import sklearn.cluster
    import sklearn.neural_network  # noqa: F401

    opened = OpenedFile(Job(), Source(path), scratch)
    scene = opened.read(Detail.LOOKS)
    chosen = [rendered for rendered in scene.objects if rendered.name in names] or list(scene.objects[:1])
    placed = []
    for rendered in scene.objects:
        look, sweeping = timed(partial(opened.renderer.capture, rendered))
        content = None
        if rendered in chosen:
            views, capturing = timed(partial(practice_views, opened, rendered, look, SETTINGS))
            content, training = timed(partial(trained, look, views, SETTINGS))
            yield f"training {rendered.name}", training, sweeping + capturing, MAX_TRAINING
        if model := model_of_appearance(look, SETTINGS, decode(content) if content else None):
            placed.append(Placed(rendered.name, model, rendered.matrix))
    bpy.context.window.scene = opened.blender_scene
    back = normalized(np.array([0.5, -0.8, 0.4]))
    viewpoint = viewpoint_towards(chosen[0].world_box, back, 0.5, (640, 480), np.random.default_rng(0))
    with Renderer(opened.blender_scene, scratch) as renderer:
        renderer.aim(viewpoint)
        rendering = timed(renderer.render, repeats)[1]
    with scene_sweep(opened.blender_scene, scene.objects, scratch) as sweep:
        shot = sweep.shoot(viewpoint)
    with plain_lamp(opened.blender_scene, scratch) as plain:
        eye_lit = plain.shoot(viewpoint).lit
    judging = timed(lambda: score_shot(shot, placed, SETTINGS, eye_lit).consistency, repeats)[1]
    yield f"judging a frame of {len(placed)} objects", judging, rendering, MAX_JUDGING


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=SAMPLE)
    parser.add_argument("--object", action="append", help="learn this one (default: Car, Palm and Windmill)")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    # Blender prints a line for each step of a render.
    report = os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    passed = True
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(report):
        names = options.object or ["Car", "Palm", "Windmill"]
        for what, own, yardstick, most in ratios(options.file, names, options.repeats, Path(scratch)):
            print(
                f"{what}: {own:.2f} s / {yardstick:.2f} s = {own / yardstick:.2f} (at most {most:g})",
                file=report,
            )
            passed &= own <= most * yardstick
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
