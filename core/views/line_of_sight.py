"""Whether anyone could see a point of a surface."""

import numpy as np

from ..geometry.arrays import Bools, Floats, Ints, dot, lengths, normalized, rounding_gap, sphere_directions
from ..geometry.bvh import Corners
from ..geometry.topology import grouped, topology_of
from ..scene.scene_bvh import Hits, SceneBVH
from .reachability import ELBOW_ROOM_M

_RAYS = 8
_SLICES = 13
MAX_CAMERAS = 8
_WHOLE_IN_SIGHT_M, _MAX_PARTS = 10.0, 6


def size_in_sight(size: float, metres_per_unit: float = 1.0) -> float:
    """A large object is seen a part at a time, so its tolerance stops growing, down to one part in six."""
    return min(size, max(_WHOLE_IN_SIGHT_M / metres_per_unit, size / _MAX_PARTS))


def exposure(
    world: SceneBVH, points: Floats, normals: Floats, gaps: Floats, backs_of: Ints | None = None
) -> Floats:
    """For each point, the share of directions on its normal's side from which it can be seen.

    A viewer is outdoors, in a room with space to stand, or at a camera. Surfaces within `gaps` of a point
    count as touching it. Every material counts as opaque. For the back sides of faces, `backs_of` gives the
    object of each.
    """
    if not len(points):
        return np.empty(0)
    gaps = gaps + rounding_gap(points)
    directions = _fanned(normals)
    lifted = points + normals * gaps[:, None]
    hits = world.cast(np.repeat(lifted, _RAYS, axis=0), directions)
    is_inside = _leaves_solid(world, hits, directions).reshape(-1, _RAYS)
    distances = hits.distances.reshape(-1, _RAYS)
    is_roomy = (distances * world.scene.units.metres_per_unit > ELBOW_ROOM_M) & ~is_inside
    shares = np.where(is_roomy.mean(axis=1) >= 0.5, is_roomy.mean(axis=1), np.isinf(distances).mean(axis=1))
    shares[is_inside.mean(axis=1) > 0.25] = 0
    unseen = np.flatnonzero(shares == 0)
    shares[unseen[faces_a_camera(world, lifted[unseen], normals[unseen])]] = 1 / _RAYS
    # A face that rests on another is hidden by it, and a back is also hidden by a front in the same place.
    sunk = points - normals * gaps[:, None]
    shares[world.cast(sunk, normals, 2 * gaps, skip=backs_of, fronts_only=True).items >= 0] = 0
    if backs_of is not None:
        shares[world.cast(lifted, -normals, 2 * gaps, fronts_only=True).items >= 0] = 0
    return shares


def openness(world: SceneBVH, points: Floats, normals: Floats, gaps: Floats, objects: Ints) -> Floats:
    """For each point, the share of directions on its normal's side that its own object leaves free."""
    lifted = np.repeat(points + normals * (gaps + rounding_gap(points))[:, None], _RAYS, axis=0)
    hits = world.cast(lifted, _fanned(normals), only=np.repeat(objects, _RAYS))
    return np.asarray((hits.items < 0).reshape(-1, _RAYS).mean(axis=1))


def points_on(corners: Floats | Corners, weights: Floats, count: int) -> tuple[Floats, Ints]:
    """Points spread over triangles in proportion to their weights, and the triangle of each."""
    steps = np.arange(count) + 0.5
    running = np.cumsum(weights)
    triangles = np.searchsorted(running, steps / count * running[-1])
    # Irrational strides fill a triangle evenly. The margin keeps points off its edges.
    u, v = (steps * 0.7548776662 % 1)[:, None], (steps * 0.5698402910 % 1)[:, None]
    u, v = (0.05 + 0.85 * np.where(u + v > 1, 1 - share, share) for share in (u, v))
    first, second, third = corners[triangles].transpose(1, 0, 2)
    return first + u * (second - first) + v * (third - first), triangles


def _fanned(normals: Floats) -> Floats:
    """Rays around each normal, from changing slices of one lattice, so that together they look everywhere."""
    picks = np.arange(_RAYS) * _SLICES + np.arange(len(normals))[:, None] % _SLICES
    return normalized(normals[:, None] + 0.95 * sphere_directions(_RAYS * _SLICES)[picks]).reshape(-1, 3)


def _leaves_solid(world: SceneBVH, hits: Hits, directions: Floats) -> Bools:
    """Whether each ray ends on the inside of a solid. A dome or a room around a camera is none."""
    leaves = np.zeros(len(directions), bool)
    backs = np.flatnonzero(dot(hits.normals, directions) > 0)
    cameras = world.scene.camera_positions
    for item, rays in grouped(hits.items[backs]).items():
        topology = topology_of(world.mesh(item))
        is_solid = topology.is_solid[topology.shells[hits.faces[backs[rays]]]]
        if ((cameras > world.item_lows[item]) & (cameras < world.item_highs[item])).all(axis=1).any():
            is_solid &= hits.distances[backs[rays]] * world.scene.units.metres_per_unit < ELBOW_ROOM_M
        leaves[backs[rays]] = is_solid
    return leaves


def faces_a_camera(world: SceneBVH, points: Floats, normals: Floats) -> Bools:
    is_seen = np.zeros(len(points), bool)
    for camera in world.scene.camera_positions[:MAX_CAMERAS]:
        ahead = np.flatnonzero(~is_seen & (dot(camera - points, normals) > 0))
        ways = camera - points[ahead]
        is_seen[ahead] = world.cast(points[ahead], normalized(ways), lengths(ways)).items < 0
    return is_seen
