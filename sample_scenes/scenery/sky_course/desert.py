"""The dry valley, the flowers that rain wakes in it, and the windmill."""

import random
from math import sin

import bpy
from mathutils import Matrix, Vector

from ..materials import Paint
from ..model import Model
from ..shapes import at
from .creatures import LEAF
from .rigging import FACING, WHITE, attach, blob, cast, drive, drive_size
from .sky import RAINED

SAND = Paint("Sand", "#f7cf8a")
CACTUS = Paint("Cactus", "#4fae7c")
PEBBLE = Paint("Pebble", "#c98a6b")
POLLEN = Paint("Pollen", "#ffd63d")
PETALS = [
    Paint(f"Petal {n + 1}", color) for n, color in enumerate(("#ff6f9c", "#ffffff", "#a77bff", "#ff8a3d"))
]
MILL, ROOF = Paint("Mill Wall", "#fff1d8"), Paint("Mill Roof", "#e2543f")
BEAM = Paint("Mill Beam", "#7a4a34")

_SKY_BANDS = ("#ffd9ae", "#f7e2c2", "#d8e6d8", "#b9e2e6", "#9fd8ec", "#8bcdee", "#7ac1ee")


def ground_height(x: float) -> float:
    return 0.22 * sin(0.42 * x + 2.2) + 0.1 * sin(0.9 * x)


def add_desert() -> None:
    ground = _add_ridge("Ground", SAND, (-9, 3), [ground_height(x / 2) for x in range(-56, 57)])
    for name, color, depths, heights in (
        ("Near Dunes", "#f2b277", (4, 7), _dunes(1.1, 0.7, 0.3, 0.5)),
        ("Far Dunes", "#eba285", (9, 11), _dunes(2.0, 0.9, 0.21, 3.0)[2:-2]),
    ):
        _add_ridge(name, Paint(name, color), depths, heights).parent = ground
    mesas = Model("Mesas")
    rock = (Paint("Mesa", "#e3a9a4"), Paint("Mesa Stripe", "#eebfb2"))
    for x, width, height in (
        (-16, 2.8, 5.4),
        (-11.4, 0.9, 4.2),
        (-1.5, 2.2, 4.3),
        (2.4, 0.7, 5.6),
        (8.5, 1.8, 4.4),
    ):
        steps = (
            (2.2, -1),
            (0.5, 0.55 * height),
            (0.35, 0.7 * height),
            (0.3, 0.8 * height),
            (0.2, height),
            (0, height + 0.2),
        )
        place = at(x, 15, 0) @ Matrix.Diagonal((1, 0.4, 1, 1))
        mesas.lathe([(width + r, z) for r, z in steps], lambda band, _: rock[band == 2], place, sides=10)
    mesas.add_to_scene()
    sky = Model("Sky Bands")
    for band, color in enumerate(_SKY_BANDS):
        low, high = 2.2 + 2.4 * band - 6 * (band == 0), 4.6 + 2.4 * band + 8 * (band == len(_SKY_BANDS) - 1)
        corners = [Vector((x, 30, z)) for x, z in ((-32, low), (32, low), (32, high), (-32, high))]
        sky.face(corners, Paint(f"Sky {band + 1}", color))
    backdrop = sky.add_to_scene()
    backdrop.visible_shadow = backdrop.visible_diffuse = False
    plants = Model("Cacti")
    for x, height in ((-15.2, 2.6), (-7.4, 1.7), (3.9, 2.2), (9.0, 1.4)):
        base = at(x, 2.4, ground_height(x))
        blob(plants, (0.34, 0.34, 0.62 * height), CACTUS, base @ at(z=0.4 * height))
        for side, level in ((-1, 0.42), (1, 0.56)):
            blob(plants, (0.4, 0.17, 0.17), CACTUS, base @ at(0.36 * side, 0, level * height), 5)
            blob(plants, (0.19, 0.19, 0.42), CACTUS, base @ at(0.66 * side, 0, level * height + 0.27), 5)
        blob(plants, (0.15, 0.15, 0.12), PETALS[0], base @ at(z=1.03 * height), 4)
    chance = random.Random(4)
    for x in (chance.uniform(-16, 16) for _ in range(16)):
        size = chance.uniform(0.12, 0.32)
        blob(plants, (1.5 * size, size, size), PEBBLE, at(x, chance.uniform(-8, -2), ground_height(x)), 4)
    plants.add_to_scene()


def add_flowers(cloud: bpy.types.Object) -> None:
    """They grow when the cloud's rain lands."""
    chance, bed, x = random.Random(cloud.name), Model(f"{cloud.name} Flowers"), cloud.location.x
    for across in (-0.8, 0, 0.8):
        height, petals = chance.uniform(0.8, 1.6), chance.choice(PETALS)
        stem = at(across, chance.uniform(-0.4, 0.4), -0.15, (0, 12 * across, 0))
        bed.lathe([(0.05, 0), (0.04, height)], LEAF, stem, sides=6)
        for side in (-1, 1):
            blob(bed, (0.24, 0.04, 0.1), LEAF, stem @ at(0.2 * side, 0, 0.42, (0, -35 * side, 0)), 4)
        for petal in range(6):
            blob(
                bed,
                (0.12, 0.04, 0.17),
                petals,
                stem @ at(0, -0.05, height, (0, 60 * petal, 0)) @ at(z=0.22),
                4,
            )
        blob(bed, (0.12, 0.08, 0.12), POLLEN, stem @ at(0, -0.09, height), 4)
    flowers = bed.add_to_scene(at(x, -2.2, ground_height(x) - 0.05))
    drive_size(flowers, "smoothstep(0.6, 1, rained)", cloud, **RAINED)


def add_windmill(x: float, hub_height: float) -> None:
    """Its origin is the hub, which the wind blows from."""
    tower, foot = Model("Windmill"), -hub_height - 0.4
    profile = (
        (1.35, foot),
        (1.12, foot / 2),
        (1.1, foot / 2 + 0.3),
        (0.85, -0.2),
        (1.15, -0.2),
        (0.75, 0.7),
        (0, 1.4),
    )
    tower.lathe(profile, lambda band, _: MILL if band in (0, 2) else ROOF, at(y=1.3), smooth=True)
    blob(tower, (0.42, 0.2, 0.85), BEAM, at(0, 0.12, foot + 0.6))
    tower.lathe([(0.12, -0.6), (0.12, 0.1)], BEAM, FACING, sides=8)
    mill = cast(tower.add_to_scene(at(x, 1.4, hub_height)), "windmill", angle=0.5, wind=0)
    sails = Model("Windmill Sails")
    blob(sails, (0.3, 0.22, 0.3), POLLEN, at(y=-0.1), 5)
    for sail in range(4):
        arm = at(turn_deg=(0, 90 * sail, 0))
        sails.box((0.12, 0.1, 2.5), BEAM, arm @ at(z=1.45))
        for panel in range(4):
            sails.box((0.72, 0.04, 0.46), (WHITE, ROOF)[panel % 2], arm @ at(0.4, 0, 0.98 + 0.48 * panel))
    drive(attach(sails, mill, at(y=-0.15)), "rotation_euler", 1, "angle", mill, angle='["angle"]')
    streaks = Model("Windmill Gusts")
    for turn, reach in ((-28, 4.1), (-6, 4.7), (17, 4.2), (40, 4.8), (64, 4.1)):
        blob(streaks, (0.9, 0.04, 0.06), WHITE, at(turn_deg=(0, turn, 0)) @ at(-reach), 4)
    paths = {"wind": '["wind"]', "angle": '["angle"]'}
    drive_size(attach(streaks, mill), "(wind > 0.2) * (0.75 + 0.5 * fmod(angle / 4, 1))", mill, **paths)


def _dunes(level: float, swell: float, pace: float, shift: float) -> list[float]:
    return [level + swell * sin(pace * x / 2 + shift) + 0.2 * sin(0.33 * x + shift) for x in range(-52, 53)]


def _add_ridge(
    name: str, paint: Paint, depths: tuple[float, float], heights: list[float]
) -> bpy.types.Object:
    """The heights are half a metre apart."""
    ridge, (front, back) = Model(name), depths
    rings, bottom = [], back / 20 - 4.5
    for step, z in enumerate(heights):
        section = (
            (front - 3, bottom),
            (back, bottom),
            (back, z),
            (front + 1, z),
            (front - 0.5, z - 0.4),
            (front - 2, z - 1.6),
        )
        rings.append([Vector(((step - len(heights) // 2) / 2, y, height)) for y, height in section])
    ridge.loft(rings, paint, smooth=True)
    return ridge.add_to_scene()
