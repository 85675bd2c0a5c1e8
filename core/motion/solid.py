"""A rigid shape in its own space, with what collisions need to know of it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..geometry.arrays import (
    Floats,
    Ints,
    bounds,
    dot,
    farthest_apart,
    lengths,
    normalized,
    sphere_directions,
    spread_over,
)
from ..geometry.bvh import TriangleTree, area_vectors
from ..geometry.topology import components
from .rotation_vectors import cross

MAX_SAMPLES, MAX_EDGES, MAX_PROBES = 400, 150, 20
_BATCH, _DENSE = 256, 5_000
_PLAIN_CORNERS, _INTRICATE_CORNERS = 8, 32


class Nearest(NamedTuple):
    distances: Floats
    """Negative behind the surface."""
    points: Floats
    normals: Floats
    """The way in which the distance grows."""


class Mass(NamedTuple):
    volume: float
    centre: Floats
    inertia: Floats
    """About the centre, for a mass of 1."""


class Solid:
    def __init__(self, corners: Floats) -> None:
        """`corners` is (n, 3, 3), with at least one triangle."""
        self.corners = corners.astype(np.float64, copy=False)
        self.box = bounds(self.corners.reshape(-1, 3))

    @cached_property
    def vertices(self) -> Floats:
        points = self.corners.reshape(-1, 3)
        return points if len(self.corners) > 4 * _DENSE else points[self._welded[0]]

    @cached_property
    def diameter(self) -> float:
        """A ball's own, and a cube's side."""
        return 2 * self.radius or max(float(np.ptp(self.box, axis=0).mean()), 1e-12)

    @cached_property
    def radius(self) -> float:
        """0 unless it is a ball. A ball is taken as perfect, since viewers do not see its facets."""
        if len(self.corners) < 60 or not self.is_closed:
            return 0.0
        reach = lengths(self.vertices - self.mass.centre)
        radius = float(np.percentile(reach, 90))
        is_full = self.mass.volume > 0.8 * 4 / 3 * np.pi * radius**3
        return radius if is_full and reach.max() < 1.04 * radius else 0.0

    @cached_property
    def is_closed(self) -> bool:
        """Whether it holds a volume. Small holes do not matter."""
        area = lengths(self._areas).sum()
        return bool(
            lengths(self._areas.sum(axis=0)) < 0.05 * area and abs(self._cones.sum()) > 1e-4 * area**1.5
        )

    @cached_property
    def is_plainly_convex(self) -> bool:
        """False also where it has too many faces to tell quickly."""
        if self.radius or len(self.corners) > 100:
            return bool(self.radius)
        heights = self.vertices @ self.normals.T - dot(self.corners[:, 0], self.normals)
        return bool((heights * self.outside).max() < 1e-3 * self.diameter)

    @cached_property
    def mass(self) -> Mass:
        """Of even density; an open surface is a thin shell."""
        middle = self.box.mean(axis=0)
        corners = self.corners - middle
        sums = corners.sum(axis=1)
        weights, points = (self._cones, 4) if self.is_closed else (lengths(self._areas) + 1e-300, 3)
        volume = abs(weights.sum()) * (1 if self.is_closed else 0.02 * np.ptp(self.box, axis=0).max())
        weights = weights / weights.sum()
        centre = weights @ sums / points
        second = np.einsum("n,nki,nkj->ij", weights, corners, corners) + (sums.T * weights) @ sums
        spread = second / (points * (points + 1)) - np.outer(centre, centre)
        inertia = np.eye(3) * (np.trace(spread) * 1.000001 + 1e-24) - spread
        return Mass(max(float(volume), 1e-30), centre + middle, inertia)

    @cached_property
    def samples(self) -> Floats:
        """Its vertices, or the outermost of them and a spread of the rest."""
        if len(self.vertices) <= MAX_SAMPLES:
            return self.vertices
        points = self.vertices[spread_over(len(self.vertices), 20_000)]
        outermost = (sphere_directions(MAX_SAMPLES // 2) @ points.T).argmax(axis=1)
        chosen: Ints = np.union1d(outermost, spread_over(len(points), MAX_SAMPLES // 2))
        return points[chosen]

    @cached_property
    def edges(self) -> tuple[Floats, Floats]:
        """The ends of the long ridges, which can meet away from any vertex, and the way that each faces."""
        if len(self.corners) > _DENSE:
            return np.empty((0, 2, 3)), np.empty((0, 3))
        first, ids = self._welded
        pairs = np.sort(np.stack([ids, np.roll(ids, -1, axis=1)], axis=-1).reshape(-1, 2), axis=1)
        _, index, edge = np.unique(pairs @ [len(first), 1], return_index=True, return_inverse=True)
        # Across an edge and away from its face. Two such cancel where the surface is flat.
        away = normalized(cross(np.roll(self.corners, -1, axis=1) - self.corners, self.normals[:, None]))
        outward = np.zeros((len(index), 3))
        np.add.at(outward, edge, away.reshape(-1, 3))
        ends = self.vertices[pairs[index]]
        sizes = lengths(ends[:, 1] - ends[:, 0]) * (lengths(outward) > 0.1)
        longest = np.argsort(-sizes)[:MAX_EDGES]
        longest = longest[sizes[longest] > self.diameter / 10]
        return ends[longest], normalized(outward[longest])

    @cached_property
    def probes(self) -> tuple[Floats, Floats]:
        """The centres and radii of balls that fit inside, the largest first. A sheet has one of no size."""
        centre = self.mass.centre[None]
        if self.radius:
            return centre, np.array([self.radius])
        if self.is_closed:
            inset = np.ptp(self.box, axis=0).min() / 4
            steps = np.linspace(self.box[0] + inset, self.box[1] - inset, 5)
            points = np.concatenate([centre, steps[np.indices((5, 5, 5)).reshape(3, -1).T, range(3)]])
            depths = -self.nearest(points, self.outside).distances
            depths[0] *= 1.001
            if depths.max() > 0:
                kept = np.argsort(-depths)[: (depths > 0.45 * depths.max()).sum()]
                kept = kept[farthest_apart(points[kept], MAX_PROBES)]
                return points[kept], depths[kept]
        return self.nearest(centre).points, np.zeros(1)

    @cached_property
    def complexity(self) -> float:
        """From 0 to 1, by how many corners of its outline pass the eye as it spins."""
        tips = self.samples[np.unique((sphere_directions(64) @ self.samples.T).argmax(axis=1))]
        apart = lengths(tips[:, None] - tips) > self.diameter / 8
        corners = 0 if self.radius else float((1 / (~apart).sum(axis=1)).sum())
        return float(np.interp(corners, (_PLAIN_CORNERS, _INTRICATE_CORNERS), (0, 1)))

    @cached_property
    def outside(self) -> float:
        """1, or -1 where its faces point inwards."""
        return -1.0 if self.is_closed and self._cones.sum() < 0 else 1.0

    @cached_property
    def normals(self) -> Floats:
        return normalized(self._areas)

    @cached_property
    def tree(self) -> TriangleTree:
        return TriangleTree(self.corners)

    @cached_property
    def loose_parts(self) -> Ints:
        """For each triangle, a number that it shares with all that are connected to it."""
        first, ids = self._welded
        return np.asarray(components(len(first), ids[:, :2].ravel(), ids[:, 1:].ravel())[ids[:, 0]])

    def within(self, box: Floats) -> "Solid | None":
        """The part of a large surface that reaches into a box."""
        if len(self.corners) <= 200:
            return self
        kept = self.tree.overlapping(box[:1], box[1:])[1]
        return Solid(self.corners[kept]) if len(kept) else None

    def facing(self, way: Floats, front: float) -> "Solid | None":
        """The faces that look more or less that way. With a `front` of 0, either side of them may."""
        slants = self.normals @ way
        kept = (slants * front if front else np.abs(slants)) > 0.35
        return Solid(self.corners[kept]) if kept.any() else None

    def nearest(self, points: Floats, front: float = 0.0) -> Nearest:
        """`front` is 1 or -1 for the side of its faces that is free space, and 0 where both are."""
        if len(points) > _BATCH:
            parts = [
                self.nearest(some, front) for some in np.split(points, range(_BATCH, len(points), _BATCH))
            ]
            return Nearest(*map(np.concatenate, zip(*parts, strict=True)))
        rows, candidates = self._candidates(points)
        offsets = self.offsets(points[rows], candidates)
        order = np.lexsort((dot(offsets, offsets), rows))
        best = order[np.searchsorted(rows, np.arange(len(points)))]
        offsets, faces = offsets[best], self.normals[candidates[best]]
        distances = lengths(offsets)
        is_clear = distances[:, None] > 1e-9 * np.abs(self.box).max()
        normals = np.where(is_clear, normalized(offsets), faces * (front or 1))
        # Beside an edge, the side of a face's plane says nothing.
        signs = np.where(front * dot(normals, faces) < -0.99, -1.0, 1.0)
        return Nearest(distances * signs, points - offsets, normals * signs[:, None])

    def side_of(self, point: Floats) -> float:
        """The `front` for something that stands at this point."""
        if self.is_closed and ((point < self.box[0]) | (point > self.box[1])).any():
            return self.outside
        return -self.outside if self.nearest(point[None], self.outside).distances[0] < 0 else self.outside

    def _candidates(self, points: Floats) -> tuple[Ints, Ints]:
        """Pairs of a point and a triangle that may be its nearest, in the order of the points."""
        centres, radii = self._balls
        if len(self.corners) > _DENSE:
            # So many triangles are small, but for a few that span what is flat.
            large = np.argsort(-radii)[:24] if radii.max() > 4 * radii.mean() else np.empty(0, np.intp)
            near = np.column_stack([self._index.query(points, k=12)[1], np.tile(large, (len(points), 1))])
            return np.arange(len(points)).repeat(near.shape[1]), near.ravel()
        points, centres = points - self.box[0], centres - self.box[0]
        squared = dot(points, points)[:, None] - 2 * points @ centres.T + dot(centres, centres)
        distances = np.sqrt(np.maximum(squared, 0))
        rows, candidates = np.nonzero(distances - radii <= distances.min(axis=1, keepdims=True))
        return rows, candidates

    def offsets(self, points: Floats, triangles: Ints) -> Floats:
        """To each point from the nearest point of its own triangle."""
        edges, steps, inward = (values[triangles] for values in self._sides)
        offsets, normals = points[:, None] - self.corners[triangles], self.normals[triangles]
        misses = offsets - np.clip(dot(offsets, steps), 0, 1)[..., None] * edges
        from_edge = misses[np.arange(len(points)), dot(misses, misses).argmin(axis=1)]
        is_above = (dot(offsets, inward) > 0).all(axis=1, keepdims=True)
        return np.where(is_above, dot(offsets[:, 0], normals)[:, None] * normals, from_edge)

    @cached_property
    def _balls(self) -> tuple[Floats, Floats]:
        centres = self.corners.mean(axis=1)
        return centres, lengths(self.corners - centres[:, None]).max(axis=1)

    @cached_property
    def _sides(self) -> tuple[Floats, Floats, Floats]:
        edges = np.roll(self.corners, -1, axis=1) - self.corners
        steps = edges / np.maximum(dot(edges, edges), 1e-300)[..., None]
        return edges, steps, cross(self.normals[:, None], edges)

    @cached_property
    def _index(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self._balls[0], balanced_tree=False)

    @cached_property
    def _areas(self) -> Floats:
        return area_vectors(self.corners)

    @cached_property
    def _cones(self) -> Floats:
        """The signed volume between each triangle and the middle."""
        return dot(self.corners[:, 0] - self.box.mean(axis=0), self._areas) / 3

    @cached_property
    def _welded(self) -> tuple[Ints, Ints]:
        """The first corner at each place, and each corner's place."""
        scale = 2**20 / max(np.ptp(self.box, axis=0).max(), 1e-30)
        cells = np.round((self.corners.reshape(-1, 3) - self.box[0]) * scale).astype(np.int64)
        _, first, ids = np.unique(cells @ [2**42, 2**21, 1], return_index=True, return_inverse=True)
        return first, ids.reshape(-1, 3)


def distance_to_box(points: Floats, box: Floats) -> Floats:
    """Negative inside."""
    beyond = np.maximum(box[0] - points, points - box[1])
    deepest = np.maximum(np.maximum(beyond[..., 0], beyond[..., 1]), beyond[..., 2])
    distances: Floats = lengths(np.maximum(beyond, 0)) + np.minimum(deepest, 0)
    return distances


def scattered(corners: Floats, count: int, seed: int = 0) -> tuple[Ints, Floats]:
    """Points spread over triangles by their area, the same each time: the triangle of each, and its place."""
    chosen = by_weight(lengths(area_vectors(corners)), count)
    weights = np.random.default_rng(seed).dirichlet((1, 1, 1), count)
    return chosen, np.einsum("nk,nki->ni", weights, corners[chosen])


def by_weight(weights: Floats, count: int) -> Ints:
    """`count` indices, each as often as its weight says."""
    totals = np.cumsum(weights)
    return np.asarray(np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1]))
