"""What both shots are made of."""

from math import cos, pi, sin

import bpy

from ..materials import Paint
from ..model import Model
from ..shapes import Triple, at

_BANDS, _SIDES = 16, 32


def add_ball(name: str, radius: float, paint: Paint, stripe: Paint, place: Triple) -> bpy.types.Object:
    angles = (pi * band / _BANDS for band in range(_BANDS + 1))
    profile = [(round(radius * sin(angle), 9), -radius * cos(angle)) for angle in angles]
    ball = Model(name)
    ball.lathe(profile, lambda band, side: stripe if 6 <= band <= 9 else paint, at(), _SIDES, smooth=True)
    return ball.add_to_scene(at(*place))


def add_block(name: str, size: Triple, paint: Paint, place: Triple) -> bpy.types.Object:
    block = Model(name)
    block.box(size, paint, at())
    return block.add_to_scene(at(*place))
