"""The shapes that stand in for a mesh in a simulation, and how far they are from it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..geometry.arrays import Floats, bounds, lengths, sphere_directions
from ..lazy_dataclass import dataclass
from .solid import Solid, scattered

_DIRECTIONS = np.concatenate([sphere_directions(300), np.eye(3), -np.eye(3)])
_SURFACE_POINTS = 400


@dataclass(frozen=True, eq=False)
class Collider:
    kind: str
    """In an artist's words, such as "convex hull"."""
    shapes: tuple[Floats, ...]
    """Each is the hull of its points. None for the mesh itself."""
    margin: float = 0.0
    """What is added all round."""

    def moved(self, move: Callable[[Floats], Floats]) -> "Collider":
        return Collider(self.kind, tuple(map(move, self.shapes)), self.margin)

    def against_walls(self, solid: Solid) -> Floats:
        """The gap that is left to a flat surface on every side; an overlap is negative."""
        if not self.shapes:
            return np.full(len(_DIRECTIONS), self.margin)
        return _extents(np.concatenate(self.shapes)) + self.margin - _extents(solid.samples)

    def over_surface(self, solid: Solid) -> tuple[Floats, Floats]:
        """Points all over it, and the gap that a small thing leaves which stops there."""
        if not self.shapes:
            return scattered(solid.corners, _SURFACE_POINTS)[1], np.full(_SURFACE_POINTS, self.margin)
        points = scattered(np.concatenate([corners for corners, _ in self._hulls]), _SURFACE_POINTS)[1]
        slack = 1e-4 * solid.diameter
        depths = [(points @ planes[:, :3].T + planes[:, 3]).max(axis=1) for _, planes in self._hulls]
        exposed = np.min(depths, axis=0) > -slack
        points = points[exposed] if exposed.any() else points
        return points, solid.nearest(points, solid.outside * solid.is_closed).distances + self.margin

    def nearest_points(self, solid: Solid, points: Floats) -> Floats:
        """On it, without the margin."""
        surface = Solid(np.concatenate([corners for corners, _ in self._hulls])) if self.shapes else solid
        return surface.nearest(points).points

    @cached_property
    def _hulls(self) -> list[tuple[Floats, Floats]]:
        return [hull_of(shape) for shape in self.shapes]


def hull_of(points: Floats) -> tuple[Floats, Floats]:
    """Its triangles, and their planes as an outward normal and an offset."""
    from scipy.spatial import ConvexHull

    # A flat shape has no hull until it is given some thickness.
    hair = 1e-6 * float(lengths(np.ptp(bounds(points), axis=0))) + 1e-12
    if len(points) < 4 or np.linalg.svd(points - points.mean(axis=0), compute_uv=False)[2] < 100 * hair:
        points = (points[:, None] + hair * np.concatenate([np.eye(3), -np.eye(3)])).reshape(-1, 3)
    hull = ConvexHull(points, qhull_options="QJ")
    return points[hull.simplices], hull.equations


def primitive(kind: str, half: Floats) -> Floats:
    """The points of a shape as Blender fits it: about the origin, to half the size of the bounding box."""
    radius, height = float(half[:2].max()), float(half[2])
    ball = np.concatenate([sphere_directions(600), np.eye(3), -np.eye(3)])
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    ring, up = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), np.array([0.0, 0.0, 1.0])
    shapes: dict[str, Floats] = {
        "box": (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * half,
        "sphere": ball * half.max(),
        "capsule": ball * radius + np.sign(ball[:, 2:]) * up * max(height - radius, 0),
        "cylinder": np.concatenate([ring * radius + side * height * up for side in (-1, 1)]),
        "cone": np.concatenate([ring * radius - height * up, height * up[None]]),
    }
    return shapes[kind]


def _extents(points: Floats) -> Floats:
    blocks = np.split(points, range(10_000, len(points), 10_000))
    return np.asarray(np.max([(_DIRECTIONS @ block.T).max(axis=1) for block in blocks], axis=0))
