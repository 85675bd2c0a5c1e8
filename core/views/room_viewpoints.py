"""Places viewpoints in the rooms of a scene, where its cameras leave reachable surface unseen."""

import math
from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import (
    Bools,
    Floats,
    affine,
    diagonal,
    dot,
    farthest_apart,
    lengths,
    normalized,
    rounding_gap,
    sphere_directions,
    spread_over,
)
from ..geometry.bvh import area_vectors
from ..geometry.topology import grouped, topology_of
from ..scene.rendered_scene import Scene
from ..scene.scene_bvh import SceneBVH, world_of
from .line_of_sight import points_on
from .reachability import ELBOW_ROOM_M
from .shots import Viewpoint, perspective
from .sweep_cameras import bearings, upright_axes

_SAMPLES, MAX_SPOTS, MAX_TRIED_SPOTS = 600, 16, 120
MIN_GAIN = 0.03
"""Of all that can be seen from indoors."""
_FIELD_OF_VIEW = math.radians(95)
_STEP_BACK_M = 2.5
_LOOKS = (*((azimuth, -15) for azimuth in range(10, 360, 60)), (10, 55), (190, 55))
"""All around and a little down, as a visitor looks, and twice at the ceiling."""


def automatic_viewpoints(
    scene: Scene, already: Sequence[Viewpoint] = (), *, max_views: int = 12, size: int = 640
) -> list[Viewpoint]:
    """The most useful first. What stands in the open needs none: each object's turntable sees it."""
    world, room = world_of(scene), ELBOW_ROOM_M / scene.units.metres_per_unit
    extents = np.sort(world.item_highs - world.item_lows, axis=1)
    if not (extents[:, 1] > room).any():
        return []
    points, normals = _samples(world, extents)
    spots = _indoor_spots(world, points, normals, room)
    if not len(spots):
        return []
    reach = diagonal(np.concatenate([world.item_lows, world.item_highs]))
    lens = perspective(_FIELD_OF_VIEW, 4 / 3, room / 50, reach)
    candidates, sights = [], []
    for spot in spots:
        is_clear = _is_clear(world, points, normals, spot)
        for axes in upright_axes(-bearings(_LOOKS)):
            candidates.append(viewpoint := Viewpoint(affine(axes, spot), lens, size, size * 3 // 4))
            sights.append(is_clear & viewpoint.holds(viewpoint.project(points)))
    seen = np.array(sights)
    wanted = seen.any(axis=0)
    min_gain = max(MIN_GAIN * wanted.sum(), 2)
    for viewpoint in already:
        tried = np.flatnonzero(wanted & viewpoint.holds(viewpoint.project(points)))
        wanted[tried] = ~_is_clear(world, points[tried], normals[tried], viewpoint.position)
    chosen: list[Viewpoint] = []
    while len(chosen) < max_views and (gains := (seen & wanted).sum(axis=1)).max() >= min_gain:
        chosen.append(candidates[best := int(gains.argmax())])
        wanted &= ~seen[best]
    return chosen


def _samples(world: SceneBVH, extents: Floats) -> tuple[Floats, Floats]:
    """Points a little off the surface, and their normals. Each item gets its share by the size of its box."""
    running = np.cumsum(extents[:, 1] * extents[:, 2])
    items = np.searchsorted(running, (np.arange(_SAMPLES) + 0.5) / _SAMPLES * running[-1])
    points, normals = [], []
    for item, among in grouped(items).items():
        mesh = world.mesh(item)
        corners = world.vertices(item)[mesh.triangles[topology_of(mesh).is_sound[mesh.triangle_faces]]]
        if len(corners):
            vectors = area_vectors(corners) * np.sign(np.linalg.det(world.item_matrices[item]))
            on_item, triangles = points_on(corners, lengths(vectors), len(among))
            normals.append(normalized(vectors[triangles]))
            points.append(on_item + normals[-1] * (1e-4 * extents[item, 2] + rounding_gap(on_item))[:, None])
    return np.concatenate([np.empty((0, 3)), *points]), np.concatenate([np.empty((0, 3)), *normals])


def _indoor_spots(world: SceneBVH, points: Floats, normals: Floats, room: float) -> Floats:
    """Places in front of the surface with a roof over them and space around them, far from each other."""
    some = spread_over(len(points), MAX_TRIED_SPOTS)
    ahead = world.cast(points[some], normals[some]).distances
    steps = np.minimum(ahead / 2, _STEP_BACK_M * room / ELBOW_ROOM_M)
    spots = (points[some] + normals[some] * steps[:, None])[ahead > room]
    spots = spots[world.cast(spots, np.array([0.03, 0.02, 1.0])).items >= 0]
    ways = sphere_directions(24)
    directions = np.tile(ways, (len(spots), 1))
    hits = world.cast(np.repeat(spots, len(ways), axis=0), directions)
    distances = hits.distances.reshape(-1, len(ways))
    is_in_solid = (dot(hits.normals, directions) > 0).reshape(-1, len(ways)).mean(axis=1) > 0.4
    is_covered = np.isfinite(distances).mean(axis=1) > 0.7
    spots = spots[
        is_covered & ~is_in_solid & (np.median(distances, axis=1) > room) & (distances.min(axis=1) > room / 5)
    ]
    return np.asarray(spots[farthest_apart(spots, MAX_SPOTS, room) if len(spots) else []])


def _is_clear(world: SceneBVH, points: Floats, normals: Floats, eye: Floats) -> Bools:
    ways = eye - points
    is_clear: Bools = dot(normalized(ways), normals) > 0.1
    is_clear[is_clear] = (
        world.cast(points[is_clear], normalized(ways[is_clear]), lengths(ways[is_clear])).items < 0
    )
    return is_clear
