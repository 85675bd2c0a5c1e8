"""The least separation of two solids: how far apart they are, which way, and where they would touch."""

from typing import NamedTuple

import numpy as np

from ..geometry.arrays import Floats, Ints, bounds, dot, farthest_apart, lengths, normalized
from ..lazy_dataclass import dataclass
from .rotation_vectors import cross
from .solid import Nearest, Solid, distance_to_box

_SHRUNK = 0.94
"""Surfaces that touch have no direction between them, so it is taken with one of them a little smaller."""
_LEVEL, _NEARLY_LEVEL = 0.004, 0.12
"""In diameters beyond the least gap: what touches at the same instant, and what may within the frame."""
MAX_POINTS = 10


class RigidPose(NamedTuple):
    place: Floats
    turn: Floats

    def to_world(self, points: Floats) -> Floats:
        return points @ self.turn.T + self.place

    def to_local(self, points: Floats) -> Floats:
        return (points - self.place) @ self.turn


@dataclass(frozen=True, eq=False)
class Contact:
    """In world space. Points lie on the first solid, and normals lead from it to the second."""

    gap: float
    """Negative for an overlap."""
    point: Floats
    normal: Floats
    points: Floats
    """All the places that touch, or nearly do."""
    normals: Floats

    def reversed(self) -> "Contact":
        shift = self.gap * self.normal
        return Contact(self.gap, self.point + shift, -self.normal, self.points + shift, -self.normals)


def separation(
    first: Solid, at: RigidPose, second: Solid, other_at: RigidPose, reach: float, push: Floats | None = None
) -> Contact | None:
    """None if they are more than `reach` apart.

    With `push`, only faces that could push the first that way count.
    """
    if (not second.radius, second.diameter) < (not first.radius, first.diameter):
        contact = separation(second, other_at, first, at, reach, None if push is None else -push)
        return contact and contact.reversed()
    # The work is done in the space of the second, which may be a whole level.
    inner = RigidPose(other_at.to_local(at.place), other_at.turn.T @ at.turn)
    if second.radius:
        between = second.mass.centre - inner.to_world(first.mass.centre)
        way = normalized(between)[None]
        gaps = lengths(between)[None] - first.radius - second.radius
        found = Nearest(gaps, inner.to_world(first.mass.centre) + first.radius * way, way)
    else:
        extent = bounds(inner.to_world(first.samples)) + np.array([[-reach], [reach]])
        near = second.within(extent) if second.diameter > 2 * first.diameter else second
        if near and push is not None:
            near = near.facing(push @ other_at.turn, second.outside * second.is_closed)
        if near is None:
            return None
        found = _from_ball(first, inner, near) if first.radius else _between_meshes(first, inner, near)
    gaps, points, normals = found.distances, other_at.to_world(found.points), found.normals @ other_at.turn.T
    order = np.argsort(gaps)
    min_gap = float(gaps[order[0]])
    if min_gap > reach:
        return None
    level = (gaps <= min_gap + _LEVEL * first.diameter) & (normals @ normals[order[0]] > 0.95)
    close = order[: (gaps <= min_gap + _NEARLY_LEVEL * first.diameter).sum()]
    if len(close) > MAX_POINTS:
        close = close[farthest_apart(points[close], MAX_POINTS)]
    normal = normalized(normals[level].sum(axis=0))
    return Contact(min_gap, points[level].mean(axis=0), normal, points[close], normals[close])


def _from_ball(ball: Solid, at: RigidPose, other: Solid) -> Nearest:
    centre = at.to_world(ball.mass.centre[None])
    found = other.nearest(centre)
    return Nearest(found.distances - ball.radius, centre - ball.radius * found.normals, -found.normals)


def _between_meshes(small: Solid, at: RigidPose, large: Solid) -> Nearest:
    """Vertices against faces both ways, and edges against edges."""
    core = small.probes[0][0]
    whole = at.to_world(small.samples)
    shrunk = at.to_world(core + _SHRUNK * (small.samples - core))
    slack = _NEARLY_LEVEL * small.diameter
    to_box = distance_to_box(shrunk, large.box)
    kept = _may_be_nearest(shrunk, to_box, large, slack)
    found = large.nearest(shrunk[kept], large.side_of(at.to_world(core)))
    parts = [(found.distances, whole[kept], found.points, -found.normals)]

    limit = found.distances.min() + slack
    theirs = core + (at.to_local(large.samples) - core) / _SHRUNK
    kept = np.flatnonzero(distance_to_box(theirs, small.box) * _SHRUNK < limit)
    if len(kept):
        found = small.nearest(theirs[kept], small.outside * small.is_closed)
        normals = found.normals @ at.turn.T
        parts.append((found.distances * _SHRUNK, at.to_world(found.points), large.samples[kept], normals))
    parts.append(_crossing_edges(small, at, large))

    distances, ours, others, normals = (np.concatenate(column) for column in zip(*parts, strict=True))
    gaps = dot(others - ours, normals)
    kept = np.flatnonzero(distances <= distances.min() + slack)
    return Nearest(gaps[kept], ours[kept], normals[kept])


def _may_be_nearest(points: Floats, to_box: Floats, solid: Solid, slack: float) -> Ints:
    if len(points) <= 16:
        return np.arange(len(points))
    way = normalized(points.mean(axis=0) - solid.box.mean(axis=0))
    at_least = np.maximum(to_box, points @ way - (solid.samples @ way).max())
    at_most = solid.nearest(points[np.argsort(at_least)[:2]]).distances.min()
    return np.union1d(np.flatnonzero(at_least <= at_most + slack), [at_least.argmin()])


def _crossing_edges(small: Solid, at: RigidPose, large: Solid) -> tuple[Floats, Floats, Floats, Floats]:
    """The distances once shrunk, the points on both, and the normals, of ridges that face and cross."""
    core, (ends, facing), (other_ends, other_facing) = small.probes[0][0], small.edges, large.edges
    facing = facing @ at.turn.T
    own, other = np.nonzero(facing @ other_facing.T < 0.1)
    shrunk, whole = at.to_world(core + _SHRUNK * (ends - core))[own], at.to_world(ends)[own]
    start, other_start = shrunk[:, 0], other_ends[other, 0]
    along, other_along = shrunk[:, 1] - start, other_ends[other, 1] - other_start
    across, between = cross(along, other_along), other_start - start
    squared = np.maximum(dot(across, across), 1e-300)
    share, other_share = (dot(cross(between, way), across) / squared for way in (other_along, along))
    normals = normalized(across) * np.sign(dot(across, facing[own]))[:, None]
    distances = dot(between, normals)
    kept = (
        (np.maximum(np.abs(share - 0.5), np.abs(other_share - 0.5)) < 0.5)
        & (squared > 1e-4 * dot(along, along) * dot(other_along, other_along))
        & (dot(normals, facing[own]) > 0.3)
        & (dot(normals, other_facing[other]) < -0.3)
        & (distances > -0.2 * small.probes[1][0])
    )
    normals, theirs = normals[kept], other_start[kept] + other_share[kept, None] * other_along[kept]
    return distances[kept], theirs - normals * dot(theirs - whole[kept, 0], normals)[:, None], theirs, normals
