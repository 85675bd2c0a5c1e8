"""A gently bending road. Its markings are faces of the surface, so they cannot flicker."""

from math import atan, cos, degrees, pi, sin

from mathutils import Matrix, Vector

from ..materials import Paint
from ..model import CONTACT_DEPTH_M, Model
from ..shapes import at

ASPHALT = Paint("Asphalt", "#4d515e")
CENTRE_LINE = Paint("Centre Line", "#f5c242")
KERB = Paint("Kerb", "#ddd3be")

HALF_LENGTH_M = 9.04
HALF_WIDTH_M = 2.2
SURFACE_M = 0.06
BEND_M = 0.85
SEGMENTS = 34

# Offset from the centre line, height, and the paint from there to the next point.
CROSS_SECTION = (
    (HALF_WIDTH_M, -CONTACT_DEPTH_M, KERB),
    (2.17, 0.13, KERB),
    (1.99, 0.13, KERB),
    (1.96, SURFACE_M, ASPHALT),
    (0.07, SURFACE_M, CENTRE_LINE),
    (-0.07, SURFACE_M, ASPHALT),
    (-1.96, SURFACE_M, KERB),
    (-1.99, 0.13, KERB),
    (-2.17, 0.13, KERB),
    (-HALF_WIDTH_M, -CONTACT_DEPTH_M, KERB),
    (-1.96, -CONTACT_DEPTH_M, ASPHALT),
    (1.96, -CONTACT_DEPTH_M, KERB),
)
# The section is concave, so a fan from its centre would fold over itself.
END_FACES = ((0, 1, 2, 3), (0, 3, 11), (3, 4, 11), (4, 5, 10, 11), (5, 6, 10), (6, 9, 10), (6, 7, 8, 9))


def centre_y(x: float) -> float:
    return -1.9 + BEND_M * sin(pi / 2 * x / HALF_LENGTH_M)


def on_road(x: float, offset_m: float) -> Matrix:
    """A place on the asphalt, facing along the road."""
    slope = BEND_M * pi / 2 / HALF_LENGTH_M * cos(pi / 2 * x / HALF_LENGTH_M)
    return at(x, centre_y(x) + offset_m, SURFACE_M - CONTACT_DEPTH_M, (0, 0, degrees(atan(slope))))


def add_road() -> None:
    stations = (HALF_LENGTH_M * (2 * segment / SEGMENTS - 1) for segment in range(SEGMENTS + 1))
    rings = [[Vector((x, centre_y(x) + offset, z)) for offset, z, _ in CROSS_SECTION] for x in stations]
    road = Model("Road")
    road.skin(rings, _paint)
    for corners in END_FACES:
        paint = ASPHALT if {4, 5} & set(corners) else KERB
        road.face([rings[0][corner] for corner in reversed(corners)], paint)
        road.face([rings[-1][corner] for corner in corners], paint)
    road.add_to_scene()


def _paint(segment: int, side: int) -> Paint:
    paint = CROSS_SECTION[side][2]
    is_gap = paint is CENTRE_LINE and segment % 4 in (1, 2)
    return ASPHALT if is_gap else paint
