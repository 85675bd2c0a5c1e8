"""A slab of meadow with a knoll, a pond, and the plants and fence that belong to it."""

from collections.abc import Sequence
from itertools import pairwise, product
from math import cos, hypot, sin, tau
from random import Random

from mathutils import Matrix, Vector
from mathutils.geometry import delaunay_2d_cdt

from ..materials import Paint
from ..model import CONTACT_DEPTH_M, Model
from ..shapes import Ring, at, circle, grid_border, moved
from .road import HALF_WIDTH_M, centre_y

GRASSES = (Paint("Grass", "#7fb84a"), Paint("Grass Light", "#86bd4d"), Paint("Grass Dark", "#78b247"))
TURF = Paint("Turf", "#5f9e3f")
SOIL = Paint("Soil", "#b07a4c")
BEDROCK = Paint("Bedrock", "#85583e")
SAND = Paint("Sand", "#e8cf96")
SHALLOWS = Paint("Shallows", "#62cfcb", roughness=0.15)
WATER = Paint("Water", "#2aaec4", roughness=0.15)
BUSH = Paint("Bush", "#3f8f47")
FENCE = Paint("Fence", "#f2ead8")
PETALS = (Paint("Petal White", "#fff6e5"), Paint("Petal Yellow", "#ffd045"), Paint("Petal Pink", "#f2788c"))

HALF_SIZE = Vector((9.0, 7.0))
CORNER_RADIUS_M = 1.8
KNOLL = Vector((-5.0, 3.6, 0.55))
KNOLL_TOP_RADIUS_M = 1.9
KNOLL_FOOT_RADIUS_M = 3.2
POND = Vector((3.2, 4.2))
POND_HALF_SIZE = Vector((2.5, 1.95))
BUSHES = ((-8.0, 0.7, 0.6), (-1.6, 6.0, 0.65), (7.6, 5.7, 0.65), (7.7, -5.7, 0.55), (-7.4, -5.95, 0.45))
FLOWER_BEDS = ((-5.0, 0.5), (-2.6, 0.9), (3.0, -5.3), (4.3, -6.1), (5.4, 1.9), (-0.9, -6.2), (-0.8, 3.6))


def on_ground(x: float, y: float, turn_deg: float = 0) -> Matrix:
    return at(x, y, _height(x, y) - CONTACT_DEPTH_M, (0, 0, turn_deg))


def add_ground() -> None:
    chance = Random(7)
    ground = Model("Ground")
    outline, shore = _outline(), _pond_ring(1.0, 0.0)
    _add_meadow(ground, outline, shore, chance)
    _add_pond(ground, shore)
    _add_cliff(ground, outline, chance)
    _add_fence(ground)
    for x, y, radius in BUSHES:
        _add_bush(ground, x, y, radius, chance)
    for x, y in FLOWER_BEDS:
        _add_flower_bed(ground, x, y, chance)
    ground.add_to_scene()


def _height(x: float, y: float) -> float:
    distance = hypot(x - KNOLL.x, y - KNOLL.y)
    rise = (KNOLL_FOOT_RADIUS_M - distance) / (KNOLL_FOOT_RADIUS_M - KNOLL_TOP_RADIUS_M)
    return float(KNOLL.z * min(max(rise, 0), 1))


def _outline() -> list[Vector]:
    outline = []
    for column, row in grid_border(24, 18):
        point = Vector(((column / 12 - 1) * HALF_SIZE.x, (row / 9 - 1) * HALF_SIZE.y))
        limits = (half - CORNER_RADIUS_M for half in HALF_SIZE)
        core = Vector([min(max(value, -limit), limit) for value, limit in zip(point, limits, strict=True)])
        outline.append((core + (point - core).normalized() * CORNER_RADIUS_M).to_3d())
    return outline


def _pond_ring(scale: float, z: float) -> list[Vector]:
    ring = []
    for angle in (tau * step / 24 for step in range(24)):
        reach = scale * (1 + 0.07 * sin(3 * angle) + 0.04 * cos(2 * angle))
        x, y = POND + Vector((cos(angle), sin(angle))) * POND_HALF_SIZE * reach
        ring.append(Vector((x, y, z)))
    return ring


def _is_in_pond(point: Vector, margin: float) -> bool:
    x, y = point.xy - POND
    return hypot(x / POND_HALF_SIZE.x, y / POND_HALF_SIZE.y) < 1 + margin


def _add_meadow(ground: Model, outline: Ring, shore: Ring, chance: Random) -> None:
    knoll_rings = [
        moved(circle(radius, 0, 16), at(KNOLL.x, KNOLL.y, turn_deg=(0, 0, turn)))
        for radius, turn in ((KNOLL_TOP_RADIUS_M, 0), (KNOLL_FOOT_RADIUS_M, 11))
    ]
    points: list[Vector] = []
    edges: list[tuple[int, int]] = []
    for ring in (shore, outline, *knoll_rings):
        edges += pairwise([*range(len(points), len(points) + len(ring)), len(points)])
        points += [point.xy for point in ring]
    points.append(KNOLL.xy)
    for column, row in product(range(-7, 8), range(-5, 6)):
        point = Vector([1.13 * index + chance.uniform(-0.3, 0.3) for index in (column, row)])
        if not _is_in_pond(point, margin=0.25) and (point - KNOLL.xy).length > KNOLL_FOOT_RADIUS_M + 0.3:
            points.append(point)

    flat_points, _, triangles, sources, *_ = delaunay_2d_cdt(points, edges, [], 0, 1e-4)
    for triangle in triangles:
        spans_pond = all(sources[corner][0] < len(shore) for corner in triangle)
        corners = [Vector((*flat_points[corner], _height(*flat_points[corner]))) for corner in triangle]
        if not (spans_pond and _encloses(shore, sum(corners, Vector()) / 3)):
            # Seeded by place, since the order of the triangles is Blender's choice.
            shade = Random(round(100 * sum(corner.x + 7 * corner.y for corner in corners))).choice(GRASSES)
            ground.face(corners, shade)


def _encloses(ring: Ring, point: Vector) -> bool:
    crossings = sum(
        point.x < a.x + (b.x - a.x) * (point.y - a.y) / (b.y - a.y)
        for a, b in pairwise([*ring, ring[0]])
        if (a.y > point.y) != (b.y > point.y)
    )
    return bool(crossings % 2)


def _add_pond(ground: Model, shore: Ring) -> None:
    rings = [shore, _pond_ring(0.88, -0.04), _pond_ring(0.76, -0.18), _pond_ring(0.6, -0.18)]
    ground.skin(rings, lambda band, _: (SAND, SAND, SHALLOWS)[band])
    ground.cap(rings[-1], WATER)


def _add_cliff(ground: Model, outline: Ring, chance: Random) -> None:
    def stratum(scale: float, z: float, jitter: float) -> Sequence[Vector]:
        return [
            point * (scale + 0.06 * chance.uniform(-jitter, jitter))
            + Vector((0, 0, z + chance.uniform(-jitter, jitter)))
            for point in outline
        ]

    rings = [
        stratum(0.93, -1.6, 0),
        stratum(0.972, -1.0, 0.13),
        stratum(0.985, -0.42, 0.04),
        stratum(1.003, -0.28, 0.04),
        outline,
    ]
    ground.skin(rings, lambda band, _: (BEDROCK, SOIL, TURF, TURF)[band])
    ground.cap(rings[0][::-1], BEDROCK)


def _add_fence(ground: Model) -> None:
    posts = [Vector((x, centre_y(x) - HALF_WIDTH_M - 0.55, 0)) for x in (-6.2, -5.0, -3.8, -2.6, -1.4)]
    for post in posts:
        ground.lathe(((0.1, -0.01), (0.1, 0.82), (0, 0.94)), FENCE, at(*post), sides=4)
    for (start, end), height in product(pairwise(posts), (0.32, 0.64)):
        along = (end - start).to_track_quat("X", "Z").to_matrix().to_4x4()
        middle = (start + end) / 2
        ground.box(((end - start).length - 0.08, 0.05, 0.12), FENCE, at(middle.x, middle.y, height) @ along)


def _add_bush(ground: Model, x: float, y: float, radius: float, chance: Random) -> None:
    for shift_x, shift_y, scale in ((0, 0, 1.0), (0.85, 0.2, 0.68), (-0.65, -0.45, 0.6)):
        size = radius * scale
        place = at(x + shift_x * radius, y + shift_y * radius, 0.65 * size, (12, 8, chance.uniform(0, 360)))
        ground.ball(size, BUSH, place, sides=7)


def _add_flower_bed(ground: Model, x: float, y: float, chance: Random) -> None:
    petal = chance.choice(PETALS)
    for index, spot in enumerate(circle(0.36, 0, 5)):
        root = on_ground(x + spot.x + chance.uniform(-0.1, 0.1), y + spot.y, chance.uniform(0, 360))
        height = chance.uniform(0.22, 0.36)
        if index % 2:
            for turn in (0, 120, 240):
                blade = root @ at(turn_deg=(0, 0, turn)) @ at(0.04, 0, -0.03, (0, 22, 0))
                ground.lathe(((0.05, 0), (0, height + 0.06)), TURF, blade, sides=3)
        else:
            ground.lathe(((0.022, -0.03), (0.016, height)), TURF, root, sides=3)
            ground.lathe(((0, -0.05), (0.11, 0.02), (0, 0.06)), petal, root @ at(z=height), sides=5)
