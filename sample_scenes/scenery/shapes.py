"""Rings of points, and the transforms that place them."""

from collections.abc import Sequence
from math import cos, hypot, radians, sin, tau

from mathutils import Euler, Matrix, Vector

Triple = tuple[float, float, float]
Ring = Sequence[Vector]


def at(x: float = 0, y: float = 0, z: float = 0, turn_deg: Triple = (0, 0, 0)) -> Matrix:
    return Matrix.LocRotScale((x, y, z), Euler([radians(angle) for angle in turn_deg]), None)


def moved(ring: Ring, place: Matrix) -> list[Vector]:
    return [place @ point for point in ring]


def circle(radius: float, z: float, sides: int) -> list[Vector]:
    """Starts half a step round, so that a flat side faces +X."""
    angles = (tau * (side + 0.5) / sides for side in range(sides))
    return [Vector((radius * cos(angle), radius * sin(angle), z)) for angle in angles]


def rectangle(width: float, depth: float, z: float) -> list[Vector]:
    return [Vector((x * width / 2, y * depth / 2, z)) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def grid_border(columns: int, rows: int) -> list[tuple[int, int]]:
    """The indices round a grid with that many cells, anticlockwise."""
    return [
        *((column, 0) for column in range(columns)),
        *((columns, row) for row in range(rows)),
        *((column, rows) for column in range(columns, 0, -1)),
        *((0, row) for row in range(rows, 0, -1)),
    ]


def round_corners(u: float, v: float, roundness: float) -> tuple[float, float]:
    """Pull a point of the square from -1 to 1 towards the disc inside it."""
    reach = max(abs(u), abs(v))
    shrink = 1 - roundness * (1 - reach / hypot(u, v)) * reach if reach else 1.0
    return u * shrink, v * shrink
