"""A leaning palm whose fronds are cut-out cards."""

from itertools import pairwise
from math import cos, radians, sin
from random import Random

from mathutils import Matrix, Vector

from ..materials import Paint
from ..model import Model
from ..shapes import at, circle, moved
from .textures import frond_half_width

LEAF = Paint("Palm Leaf", "#43a043", roughness=0.6, texture="leaf.png", cut_out=True)
BARKS = (Paint("Palm Bark", "#a87c50"), Paint("Palm Bark Dark", "#8a603c"))
COCONUT = Paint("Coconut", "#5e3d26")

HEIGHT_M = 4.7
LEAN_M = 0.9
TRUNK_JOINTS = 10
FROND_LENGTH_M = 2.6
FROND_SEGMENTS = 8
FROND_FOLD = radians(16)


def add_palm(place: Matrix) -> None:
    palm = Model("Palm", uv_tile_m=FROND_LENGTH_M)
    rings = [circle(0.36, 0, 8)]
    for joint in range(1, TRUNK_JOINTS + 1):
        radius = 0.27 - 0.011 * joint
        rings.append(moved(circle(radius, 0, 8), _along_trunk((joint - 0.8) / TRUNK_JOINTS)))
        rings.append(moved(circle(radius + 0.05, 0, 8), _along_trunk(joint / TRUNK_JOINTS)))
    palm.loft(rings, lambda band, _: BARKS[band // 2 % 2])

    crown = _along_trunk(1)
    for spot in circle(0.29, -0.24, 4):
        palm.ball(0.17, COCONUT, crown @ at(*spot), smooth=True)
    chance = Random(3)
    for count, rise_deg, z in ((7, 28, -0.05), (5, 64, -0.02)):
        for index in range(count):
            heading = 360 * index / count + rise_deg + chance.uniform(-8, 8)
            stalk = crown @ at(turn_deg=(0, 0, heading)) @ at(0.08, 0, z)
            _add_frond(palm, stalk, rise_deg + chance.uniform(-7, 7))
    palm.add_to_scene(place)


def _along_trunk(share: float) -> Matrix:
    return at(-LEAN_M * share**2, 0, HEIGHT_M * share, (0, -16 * share, 0))


def _add_frond(palm: Model, stalk: Matrix, rise_deg: float) -> None:
    """The card follows the leaf's outline, so it reads as a frond where alpha is not drawn."""
    rows = []
    spine = Vector()
    for segment in range(FROND_SEGMENTS + 1):
        along = segment / FROND_SEGMENTS
        pitch = radians(rise_deg - 88 * along)
        down = Vector((sin(pitch), 0, -cos(pitch)))
        row = []
        for across in (frond_half_width(along), 0, -frond_half_width(along)):
            wing = Vector((0, across * cos(FROND_FOLD), 0)) + down * abs(across) * sin(FROND_FOLD)
            row.append((stalk @ (spine + wing * FROND_LENGTH_M), Vector((0.5 - across, along))))
        rows.append(row)
        pitch -= radians(44 / FROND_SEGMENTS)
        spine += Vector((cos(pitch), 0, sin(pitch))) * FROND_LENGTH_M / FROND_SEGMENTS

    palm.start_part()
    for near, far in pairwise(rows):
        for side in (0, 1):
            corners, uvs = zip(near[side], near[side + 1], far[side + 1], far[side], strict=True)
            palm.face(corners, LEAF, smooth=True, uvs=uvs)
