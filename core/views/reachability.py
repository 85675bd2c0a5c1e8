"""Which points of an object's surface a viewer can get to see: from outside, or from within a room."""

from dataclasses import field

import numpy as np

from ..geometry.arrays import Bools, Floats, bounds, dot, lengths, normalized
from ..geometry.bvh import TriangleTree, area_vectors
from ..lazy_dataclass import dataclass

ELBOW_ROOM_M = 1.0
MIN_ROOMY_SHARE = 0.15
"""Of all directions, half of which lead into the wall."""


@dataclass(frozen=True, eq=False)
class Access:
    """What decides whether a hollow of an object is a room. Lengths are in sweep space."""

    elbow_room: float = ELBOW_ROOM_M
    viewers: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Where cameras stand. Whatever they see is reachable, however small or inside out."""


@dataclass(frozen=True, eq=False)
class Sightlines:
    """For each point and direction."""

    free: Floats
    """How far a viewer can step back: inf for all the way, and 0 behind the surface."""
    is_reachable: Bools
    """For each point alone."""


def sightlines(
    tree: TriangleTree, points: Floats, normals: Floats | None, directions: Floats, gap: float, access: Access
) -> Sightlines:
    """With `normals`, only the side that they point to is tried, or the side that a camera sees."""
    towards_viewer = _towards_viewers(tree, points, gap, access.viewers)
    is_watched = towards_viewer.any(axis=1)
    is_tried = np.ones((len(points), len(directions)), bool)
    if normals is not None:
        is_tried = np.where(dot(normals, towards_viewer)[:, None] < 0, -normals, normals) @ directions.T > 0.1
    origins, ways = np.nonzero(is_tried)
    distances, triangles = tree.cast(points[origins], directions[ways], gap)
    free, is_front = np.zeros(is_tried.shape), np.zeros(is_tried.shape, bool)
    free[is_tried] = distances
    if len(tree.corners):
        is_front[is_tried] = dot(area_vectors(tree.corners[triangles]), directions[ways]) < 0
    # A ray that meets a face from behind has gone through the inside of a solid.
    is_roomy = (is_front & (free > access.elbow_room)).mean(axis=1) >= MIN_ROOMY_SHARE
    return Sightlines(free, np.isinf(free).any(axis=1) | is_roomy | is_watched)


def escapes(tree: TriangleTree, points: Floats, directions: Floats, gap: float) -> Bools:
    """Which points have a free line out in one of these directions, from `gap` onwards."""
    free = np.zeros(len(points), bool)
    for direction in directions:
        free[~free] = np.isinf(tree.cast(points[~free], direction, gap)[0])
    return free


def within_box(viewers: Floats, vertices: Floats) -> Floats:
    low, high = bounds(vertices)
    return np.asarray(viewers[((viewers > low) & (viewers < high)).all(axis=1)])


def _towards_viewers(tree: TriangleTree, points: Floats, gap: float, viewers: Floats) -> Floats:
    """For each point, the way to a viewer that sees it, or zero."""
    ways = np.zeros((len(points), 3))
    for viewer in viewers:
        waiting = np.flatnonzero(~ways.any(axis=1))
        offsets = viewer - points[waiting]
        is_clear = tree.cast(points[waiting], normalized(offsets), gap, lengths(offsets))[1] < 0
        ways[waiting[is_clear]] = offsets[is_clear]
    return ways
