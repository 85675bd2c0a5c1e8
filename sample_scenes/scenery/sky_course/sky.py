"""The clouds with their rain, the sun, and the timer."""

import random
from math import cos, radians, sin

import bpy
from mathutils import Matrix

from ..materials import Paint
from ..model import Model
from ..shapes import at
from .rigging import FACING, INK, WHITE, attach, blend, blob, cast, drive, drive_color, drive_size, drop, face

_FULL, _EMPTY, _WATER = "#6f9fe8", "#ffffff", "#2f8dff"
RAIN = Paint("Rain", _WATER, roughness=0.2, glow=0.3)
SUN = Paint("Sun Face", "#ffd63d", glow=0.45)
RAY = Paint("Sun Ray", "#ffa62b", glow=0.45)
ARROW = Paint("Sun Arrow", "#ff5e3a", glow=0.4)
BRASS = Paint("Timer Brass", "#f0a63a", roughness=0.4)

RAINED = {"rained": '["rained"]'}


def add_cloud(name: str, x: float, z: float) -> bpy.types.Object:
    chance, paint, model = random.Random(name), Paint(f"{name} Vapour", _FULL), Model(name)
    blob(model, (1.35, 0.75, 0.72), paint, at(z=-0.05), 10)
    flip = chance.choice((-1, 1))
    for across, up, size in (
        (-1.15, -0.18, 0.55),
        (1.2, -0.15, 0.58),
        (-0.45, 0.42, 0.72),
        (0.55, 0.36, 0.58),
    ):
        radius = size * chance.uniform(0.92, 1.1)
        blob(model, (radius, 0.8 * radius, radius), paint, at(across * flip, 0.05, up))
    face(model, 0.85, at(0, -0.72, -0.02))
    cloud = cast(model.add_to_scene(at(x, 1.4, z)), "cloud", rained=0)
    drive_color(paint, blend(_FULL, _EMPTY, "1.5 * rained"), cloud, **RAINED)
    for shower in range(3):
        drops = Model(f"{name} Rain {shower + 1}")
        for column in range(5):
            drop(
                drops,
                0.12,
                RAIN,
                at(0.55 * (column - 2) + chance.uniform(-0.15, 0.15), 0, chance.uniform(-0.7, 0.7)),
            )
        rain, fallen = attach(drops, cloud), f"clamp(1.5 * rained - {0.22 * shower:.2f})"
        drive(rain, "location", 2, f"-{z} * {fallen} * (0.4 + 0.6 * {fallen})", cloud, **RAINED)
        drive_size(rain, f"0 < {fallen} < 1", cloud, **RAINED)
    return cloud


def add_sun(x: float, z: float) -> None:
    model = Model("Sunny")
    blob(model, (1.2, 0.45, 1.2), SUN, at(), 12)
    face(model, 1.15, at(0, -0.42, 0))
    sun = cast(model.add_to_scene(at(x, 3, z)), "sun", angle=radians(-55), finished=0)
    rays = Model("Sunny Rays")
    for ray in range(1, 12):
        drop(
            rays, 0.24, RAY, at(turn_deg=(0, 90 + 30 * ray, 0)) @ at(z=1.42) @ Matrix.Diagonal((1, 0.4, 1, 1))
        )
    arrow = Model("Sunny Pointer")
    outline = [(0.15, 1.1), (0.15, 2.25), (0.46, 2.2), (0, 3.1)]
    arrow.lathe(outline, ARROW, at(turn_deg=(0, 90, 0)) @ Matrix.Diagonal((1, 0.4, 1, 1)), 12, smooth=True)
    crown = attach(rays, sun, at(y=0.1))
    drive(crown, "rotation_euler", 1, "-angle", sun, angle='["angle"]')
    drive_size(attach(arrow, crown), "1 - 0.4 * finished", sun, finished='["finished"]')


def add_timer(x: float, z: float, clouds: int) -> None:
    """A stopwatch whose hand goes round once a minute, and a drop for each cloud."""
    watch = Model("Timer")
    rim = ((1.0, -0.12), (1.0, 0.12), (0.92, 0.2), (0.82, 0.12))
    watch.lathe(rim, BRASS, FACING, sides=32, smooth=True)
    watch.lathe([(0.84, 0.1), (0.84, 0.14)], WHITE, FACING, sides=32)
    watch.lathe([(0.1, 0.95), (0.1, 1.15), (0.22, 1.15), (0.22, 1.3)], BRASS, at(), sides=12)
    for mark in range(12):
        size = 0.04 if mark % 3 else 0.07
        blob(
            watch,
            (size, 0.03, size),
            INK,
            at(0.68 * sin(radians(30 * mark)), -0.14, 0.68 * cos(radians(30 * mark))),
            3,
        )
    timer = cast(watch.add_to_scene(at(x, 3, z)), "timer", seconds=0, clouds=0)
    hand = Model("Timer Hand")
    drop(hand, 0.1, ARROW, Matrix.Diagonal((1, 0.4, 1, 1)))
    hand.box((0.06, 0.04, 0.6), ARROW, at(z=0.32))
    drive(
        attach(hand, timer, at(y=-0.19)),
        "rotation_euler",
        1,
        "seconds * pi / 30",
        timer,
        seconds='["seconds"]',
    )
    score = Model("Timer Drops")
    for number in range(clouds):
        paint = Paint(f"Timer Drop {number + 1}", _EMPTY, roughness=0.3)
        drop(score, 0.24, paint, at(-1.6 - 0.66 * (clouds - 1 - number), 0, 0.2))
        drive_color(paint, blend(_EMPTY, _WATER, f"clouds - {number}"), timer, clouds='["clouds"]')
    attach(score, timer)
