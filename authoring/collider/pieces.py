"""The convex shapes that a collider is made of, each fitted around points."""

from dataclasses import field
from functools import cached_property

import numpy as np

from ...core.geometry.arrays import (
    Floats,
    Ints,
    affine,
    bounds,
    box_corners,
    lengths,
    normalized,
    sphere_directions,
    transform,
)
from ...core.geometry.bvh import area_vectors
from ...core.lazy_dataclass import dataclass
from ...core.motion.colliders import hull_of
from ...core.motion.rotation_vectors import cross

SPHERE, BOX, CAPSULE, HULL, MESH = "SPHERE", "BOX", "CAPSULE", "CONVEX_HULL", "MESH"
"""As Blender's rigid bodies name them."""
USUAL_CORNERS, MAX_CORNERS = 32, 128
_SEGMENTS = 16
_DIRECTIONS = sphere_directions(200)
_WORTH_TURNING = 0.85
"""A box stays square to its object, unless a turned one has less than this share of its volume."""


@dataclass(frozen=True, eq=False)
class ConvexPiece:
    shape: str
    vertices: Floats
    """In its own frame. A primitive is centred there, with a capsule along Z."""
    frame: Floats = field(default_factory=lambda: np.eye(4))

    @cached_property
    def points(self) -> Floats:
        return transform(self.frame, self.vertices)

    @cached_property
    def hull(self) -> tuple[Floats, Floats]:
        return hull_of(self.points)

    def heights(self, points: Floats) -> Floats:
        """Above its nearest face; negative inside."""
        return heights_over(self.hull[1], points)


def heights_over(planes: Floats, points: Floats) -> Floats:
    return np.asarray((planes[:, :3] @ points.T + planes[:, 3:]).max(axis=0))


def outermost(faces: Floats) -> Floats:
    """The corners of a hull's faces. Of the thousands that a smooth one has, those that reach farthest."""
    points = faces.reshape(-1, 3)
    points = points[distinct(points)]
    if len(points) <= 2 * len(_DIRECTIONS):
        return np.asarray(points)
    # Also stretched to a ball, so that the broad side of a slab gets its share of the directions.
    spreads, axes = np.linalg.eigh(np.cov(points.T))
    rounded = points @ axes / np.sqrt(np.maximum(spreads, 1e-12 * spreads.max()))
    tips = [(_DIRECTIONS @ each.T).argmax(axis=1) for each in (points, rounded)]
    return np.asarray(
        points[np.unique(np.concatenate([*tips, points.argmin(axis=0), points.argmax(axis=0)]))]
    )


def distinct(points: Floats) -> Ints:
    """The first at each place. It is many times as fast as sorting the rows."""
    return np.asarray(np.unique(points @ [1, np.pi, np.e], return_index=True)[1])


def hull_around(points: Floats, slack: float, max_overlap: float) -> ConvexPiece:
    """With few corners, unless it would miss a point by `max_overlap`. A flat one is `slack` thick."""
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    for axis in axes[np.ptp(points @ axes.T, axis=0) < slack]:
        points = np.concatenate([points - axis * slack / 2, points + axis * slack / 2])
    kept = np.unique((sphere_directions(8) @ points.T).argmax(axis=1)).tolist()
    while len(kept) < MAX_CORNERS:
        heights = heights_over(hull_of(points[kept])[1], points)
        if heights.max() < (slack / 4 if len(kept) < USUAL_CORNERS else max_overlap):
            break
        kept.append(int(heights.argmax()))
    return ConvexPiece(HULL, outermost(hull_of(points[kept])[0]))


def primitives_around(points: Floats, min_side: float, may_turn: bool) -> list[ConvexPiece]:
    """A sphere, a box and a capsule. The round ones may cut corners."""
    turn = _tightest_turn(points, min_side) if may_turn else np.eye(3)
    box = bounds(points @ turn)
    centre, half = turn @ box.mean(axis=0), np.maximum(np.ptp(box, axis=0), min_side) / 2
    ball = ConvexPiece(SPHERE, _rounded(half.max(), 0), affine(np.eye(3), centre))
    cuboid = ConvexPiece(BOX, box_corners(np.array([-half, half])), affine(turn, centre))
    order = np.roll(np.arange(3), 2 - int(half.argmax()))
    radius = half[order[:2]].max()
    capsule = ConvexPiece(CAPSULE, _rounded(radius, half.max() - radius), affine(turn[:, order], centre))
    return [ball, cuboid, capsule]


def _tightest_turn(points: Floats, min_side: float) -> Floats:
    """Of the frames that lie along an edge of one of the hull's larger faces. Its columns are the axes."""
    corners, planes = hull_of(points)
    largest = np.argsort(-lengths(area_vectors(corners)))[:40]
    ups = planes[largest, :3].repeat(3, axis=0)
    sides = normalized(cross(ups, (np.roll(corners[largest], 1, axis=1) - corners[largest]).reshape(-1, 3)))
    turns = np.concatenate([np.eye(3)[None], np.stack([cross(sides, ups), sides, ups], axis=2)])
    turns = turns[np.linalg.det(turns) > 0.999]
    volumes = np.maximum(np.ptp(points @ turns, axis=1), min_side).prod(axis=1)
    volumes[0] *= _WORTH_TURNING
    return np.asarray(turns[volumes.argmin()])


def _rounded(radius: float, reach: float) -> Floats:
    """Rings and two poles, from which engines read the radius and the axis. `reach` parts the halves."""
    angles = np.arange(_SEGMENTS) * 2 * np.pi / _SEGMENTS
    around, rising = np.meshgrid(angles, angles[: _SEGMENTS // 4])
    dome = np.stack(
        [np.cos(around) * np.cos(rising), np.sin(around) * np.cos(rising), np.sin(rising)], axis=-1
    )
    top = np.concatenate([dome.reshape(-1, 3), [[0, 0, 1]]]) * radius + [0, 0, reach]
    # Without a reach, both halves have one equator.
    return np.concatenate([top, top[_SEGMENTS * (not reach) :] * [1, 1, -1]])
