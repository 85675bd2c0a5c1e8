"""A small two-tone car, facing +X."""

from collections.abc import Sequence
from itertools import product
from math import pi, sin
from typing import NamedTuple

from mathutils import Matrix, Vector

from ..materials import Paint
from ..model import Model, Painter
from ..shapes import at, circle, grid_border, moved, round_corners

BODY_PAINT = Paint("Car Paint", "#e03a2f", roughness=0.22)
ROOF_PAINT = Paint("Car Roof", "#f5ecd9", roughness=0.25)
GLASS = Paint("Car Glass", "#24485e", roughness=0.06)
CHROME = Paint("Chrome", "#e6e8ea", roughness=0.3, metallic=1.0)
TYRE = Paint("Tyre", "#25262b")
HEADLIGHT = Paint("Headlight", "#fff0bd", roughness=0.2, glow=0.8)
TAIL_LIGHT = Paint("Tail Light", "#ff8a1f", roughness=0.2, glow=0.5)

COLUMNS, ROWS = 16, 12
BORDER = grid_border(COLUMNS, ROWS)
WHEEL_RADIUS_M = 0.36


class Level(NamedTuple):
    """A level slice through the bodywork, in metres."""

    back: float
    front: float
    half_width: float
    z: float

    def point(self, column: int, row: int, bulge_m: float = 0) -> Vector:
        u, v = 2 * column / COLUMNS - 1, 2 * row / ROWS - 1
        x, y = round_corners(u, v, roundness=0.38)
        along = self.back + (self.front - self.back) * (x + 1) / 2
        return Vector((along, y * self.half_width, self.z + bulge_m * (1 - u**2) * (1 - v**2)))


BODY = (
    Level(-1.5, 1.5, 0.64, 0.26),
    Level(-1.63, 1.63, 0.74, 0.38),
    Level(-1.66, 1.66, 0.76, 0.62),
    Level(-1.63, 1.62, 0.75, 0.84),
    Level(-1.55, 1.52, 0.7, 0.96),
    Level(-1.44, 1.38, 0.62, 1.0),
)
CABIN = (
    Level(-1.34, 0.72, 0.67, 0.95),
    Level(-1.31, 0.66, 0.66, 1.08),
    Level(-1.13, 0.38, 0.59, 1.5),
    Level(-1.16, 0.43, 0.62, 1.53),
    Level(-1.13, 0.39, 0.6, 1.59),
    Level(-1.04, 0.29, 0.52, 1.64),
)


def add_car(place: Matrix) -> None:
    car = Model("Car")
    _add_shell(car, BODY, BODY_PAINT, top=BODY_PAINT)
    _add_shell(car, CABIN, _cabin_paint, top=ROOF_PAINT)
    for side in (-1, 1):
        for x in (-0.98, 1.0):
            _add_wheel(car, at(x, side * 0.6, WHEEL_RADIUS_M, (-90 * side, 0, 0)))
            _add_fender(car, at(x, side * 0.69, WHEEL_RADIUS_M))
        _add_lamp(car, 0.16, HEADLIGHT, at(1.5, side * 0.46, 0.76, (0, 90, 0)))
        _add_lamp(car, 0.1, TAIL_LIGHT, at(-1.5, side * 0.48, 0.74, (0, -90, 0)))
        car.ball(0.075, CHROME, at(0.5, side * 0.7, 1.09), smooth=True)
        car.box((0.17, 0.06, 0.04), CHROME, at(-0.18, side * 0.755, 0.84))
        bumper = ((0.04, -0.72), (0.075, -0.65), (0.075, 0.65), (0.04, 0.72))
        car.lathe(bumper, CHROME, at(side * 1.68, 0, 0.39, (90, 0, 0)), sides=10, smooth=True)
    for height, width in ((0.56, 0.56), (0.64, 0.52), (0.72, 0.44)):
        car.box((0.1, width, 0.04), CHROME, at(1.63, 0, height))
    car.add_to_scene(place)


def _add_shell(car: Model, levels: Sequence[Level], painter: Painter, top: Paint) -> None:
    rings = [[level.point(*index) for index in BORDER] for level in levels]
    car.start_part()
    car.skin(rings, painter, smooth=True)
    car.cap(rings[0][::-1], TYRE)
    for column, row in product(range(COLUMNS), range(ROWS)):
        cell = ((column, row), (column + 1, row), (column + 1, row + 1), (column, row + 1))
        car.face([levels[-1].point(*index, bulge_m=0.05) for index in cell], top, smooth=True)


def _cabin_paint(band: int, side: int) -> Paint:
    if band != 1:
        return BODY_PAINT if band == 0 else ROOF_PAINT
    column, row = min(BORDER[side], BORDER[(side + 1) % len(BORDER)])
    is_corner = column in (0, COLUMNS - 1, COLUMNS) and row in (0, ROWS - 1, ROWS)
    return ROOF_PAINT if is_corner or column == 7 else GLASS


def _add_wheel(car: Model, axle: Matrix) -> None:
    profile = ((0.3, 0), (0.36, 0.05), (0.36, 0.22), (0.32, 0.27), (0.24, 0.28), (0.15, 0.26), (0.08, 0.31))
    paints = (TYRE, TYRE, TYRE, TYRE, ROOF_PAINT, CHROME)
    # Half a step round puts a vertex at the bottom, where the tyre meets the road.
    car.lathe(profile, lambda band, _: paints[band], axle @ at(turn_deg=(0, 0, 9)), sides=20, smooth=True)


def _add_fender(car: Model, hub: Matrix) -> None:
    rings = []
    for step in range(11):
        section = Matrix.Diagonal((0.055 + 0.02 * sin(pi * step / 10), 0.2, 1, 1))
        swept = at(turn_deg=(0, 184 + 17.2 * step, 0)) @ at(0.44) @ at(turn_deg=(180, 0, 0))
        rings.append(moved(circle(1, 0, 10), hub @ swept @ section))
    car.loft(rings, BODY_PAINT, smooth=True)


def _add_lamp(car: Model, radius: float, lens: Paint, place: Matrix) -> None:
    profile = ((0.8 * radius, -0.05), (radius, 0.16), (0.8 * radius, 0.18), (0.45 * radius, 0.22))
    car.lathe(profile, lambda band, _: lens if band == 2 else CHROME, place, sides=12, smooth=True)
