"""Measures the shadow checks.

    python tools/benchmark_shadows.py speed            the detector beside a one-sample Cycles render
    python tools/benchmark_shadows.py pictures         generated staircases, edges, circles and text
    python tools/benchmark_shadows.py scenes [NAME]... faulty and sound scenes, rendered with EEVEE

It exits with 1 if the detector takes over twice as long as the render, or if a verdict is wrong.
"""

import argparse
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import cv2
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

import shadow_scenes as scenes  # type: ignore[import-not-found]
import staircases  # type: ignore[import-not-found]
import workshop  # type: ignore[import-not-found]

from sceneproof.detectors.shadow.stair_steps import find_staircases

MAX_RATIO = 2.0


def lit(build: Callable[[], Any], kind: str, scale: float = 1.0, **settings: Any) -> None:
    build()
    scenes.add_light(kind, **settings)
    bpy.context.scene.eevee.shadow_resolution_scale = scale


def far_away() -> None:
    scenes.props()
    for obj in bpy.context.scene.objects:
        obj.location.xy = obj.location.x + 6e4, obj.location.y + 6e4


def coarse(limit: float, radius: float) -> dict[str, Any]:
    return {"shadow_maximum_resolution": limit, "shadow_filter_radius": radius}


SCENES: dict[str, tuple[str, Callable[[], None]]] = {
    "sun-steps": ("shadow.aliasing", partial(lit, scenes.props, "SUN", **coarse(0.04, 0))),
    "spot-steps": ("shadow.aliasing", partial(lit, scenes.props, "SPOT", spot_size=1.6, **coarse(0.1, 0))),
    "area-steps": ("shadow.aliasing", partial(lit, scenes.props, "AREA", size=0.25, **coarse(0.2, 0))),
    "saw-steps": ("shadow.aliasing", partial(lit, scenes.saw, "SUN", **coarse(0.1, 0))),
    "point-blur": (
        "shadow.blur",
        partial(lit, scenes.props, "POINT", shadow_soft_size=0.1, **coarse(0.2, 1)),
    ),
    "scale-blur": ("shadow.blur", partial(lit, scenes.props, "SUN", scale=0.05)),
    "far-acne": ("shadow.acne", partial(lit, far_away, "SUN")),
    "wall-gap": ("shadow.detached", partial(lit, scenes.wall, "SUN", shadow_filter_radius=40)),
    "room-coarse": ("shadow.leak", partial(lit, scenes.room, "SUN", **coarse(0.1, 1))),
    "room-soft": ("shadow.leak", partial(lit, scenes.room, "SUN", angle=0.5)),
    "room": ("", partial(lit, scenes.room, "SUN")),
    "soft-sun": ("", partial(lit, scenes.props, "SUN", angle=0.2)),
    "point": ("", partial(lit, scenes.props, "POINT", shadow_soft_size=0.2)),
    "spot": ("", partial(lit, scenes.props, "SPOT")),
    "area-unfiltered": ("", partial(lit, scenes.props, "AREA", size=1.0, shadow_filter_radius=0)),
    "wide-filter": ("", partial(lit, scenes.props, "SUN", shadow_filter_radius=8)),
}


def speed() -> bool:
    workshop.new_file()
    lit(scenes.yard, "SUN")
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_x, scene.render.resolution_y = size = 640, 480
    pictures = {"staircase": staircases.staircase(6, 20, size=size), "page of text": staircases.text(0, 1, 2)}
    work = {name: partial(find_staircases, image) for name, image in pictures.items()}
    best = {name: np.full(2, np.inf) for name in ("render", *work)}
    for _, (name, function) in itertools.product(range(5), {"render": bpy.ops.render.render, **work}.items()):
        start = np.array([time.perf_counter(), time.process_time()])
        function()
        best[name] = np.minimum(best[name], [time.perf_counter(), time.process_time()] - start)
    for name in work:
        wall, cpu = best[name] / best["render"]
        print(f"{name}: {wall:.2f}x the render's time, {cpu:.2f}x its CPU time ({best[name][1]:.2f} s)")
    return all(best[name][0] <= MAX_RATIO * best["render"][0] for name in work)


def pictures() -> bool:
    angles, both = np.random.default_rng(0).uniform(0, 360, 24), (False, True)
    fonts = itertools.product(
        range(cv2.FONT_HERSHEY_SCRIPT_COMPLEX + 1), ((0.4, 1), (0.6, 1), (1, 2), (1.6, 3)), both
    )
    groups = {
        "staircases": (
            staircases.staircase(step, angle + step, size=(100 + 5 * step,) * 2, smooth=smooth)
            for step, angle, smooth in itertools.product((3, 4, 5, 7, 10, 14, 20), angles, both)
        ),
        "blocky discs": (
            staircases.blocky_disc(s, 100, a) for s, a in zip(range(3, 21), angles, strict=False)
        ),
        "straight edges": (staircases.straight_edge(a, smooth=s) for a, s in itertools.product(angles, both)),
        "circles": (staircases.circle(r, smooth=s) for r, s in itertools.product(range(3, 120, 5), both)),
        "pages of text": (staircases.text(font, *pen, smooth) for font, pen, smooth in fonts),
    }
    wrong = 0
    for name, images in groups.items():
        found = [bool(find_staircases(image).edges.any()) for image in images]
        wrong += found.count(name not in ("staircases", "blocky discs"))
        print(f"{name}: steps found in {sum(found)} of {len(found)}")
    return not wrong


def judged(name: str, folder: Path) -> bool:
    """The sound scenes are rendered too, which shows that leaving them out hides nothing."""
    expected, build = SCENES[name]
    workshop.new_file()
    build()
    (folder / "sceneproof.toml").write_text(
        f"[checks.shadow.aliasing]\nalways_render = {str(not expected).lower()}"
    )
    findings = workshop.validate(workshop.save(folder / "scene.blend"), only=("shadow",)).findings
    is_right = [finding.check for finding in findings] == [expected] * bool(expected)
    said = (f"{f.check}: {f.message} {f.repair.label if f.repair else 'No Fix'}" for f in findings)
    print(f"{name}: {'right' if is_right else 'WRONG'}", *said, sep="; ", flush=True)
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=("speed", "pictures", "scenes"))
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCENES))
    options = parser.parse_args()
    if unknown := set(options.names) - set(SCENES):
        parser.error(f"there is no scene named {', '.join(unknown)}")
    if options.what != "scenes":
        return int(not (speed() if options.what == "speed" else pictures()))
    with tempfile.TemporaryDirectory() as folder:
        return int(False in [judged(name, Path(folder)) for name in options.names or SCENES])


if __name__ == "__main__":
    code = main()
    sys.stdout.flush()
    # bpy can hang in its own clean-up.
    os._exit(code)
