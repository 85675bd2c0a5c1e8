"""Plans the views that an object needs beyond its turntable: inside its rooms, and closer to its detail."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import (
    Bools,
    Floats,
    box_corners,
    diagonal,
    inverse,
    lengths,
    normalized,
    spread_over,
    transform,
)
from ..geometry.surface import Surface
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import RenderedObject
from .line_of_sight import points_on
from .reachability import ELBOW_ROOM_M, Access, sightlines, within_box
from .shots import Viewpoint
from .sweep import Sweep
from .sweep_cameras import Cameras, sight_directions
from .view_cover import Targets, covering_poses

RESOLUTION = 192
MIN_SAMPLES, MAX_SAMPLES, MAX_CLOSE_SAMPLES = 1000, 5000, 1500
MAX_INNER_VIEWS, MAX_CLOSE_VIEWS, MAX_WATCHED_VIEWS = 40, 20, 10
MAX_WATCHERS = 8
MIN_GAIN_SHARE, MIN_GAIN_M2 = 0.02, 2.0
"""A view must show this share of the surface, or this area, for the first time."""
_WALKING_PIXEL_M = 0.08
"""With no camera to go by, detail is judged as someone sees it who walks past."""
MIN_ZOOM = 2.0
_SCREEN_WIDTH = 960


@dataclass(frozen=True, eq=False)
class Viewers:
    """Who looks at an object, or at its copies."""

    metres_per_unit: float = 1.0
    watchers: tuple[tuple[Viewpoint, Floats], ...] = ()
    """Viewpoints that stand in it or near it, each with the matrix from the world to object space."""


def viewers_of(
    copies: Iterable[RenderedObject], viewpoints: list[Viewpoint], metres_per_unit: float
) -> Viewers:
    """The viewpoints that stand inside one of the copies, or see it much larger than a turntable does."""
    found = []
    for obj in copies if viewpoints else ():
        box = obj.world_box
        turntable_pixel = diagonal(box) / RESOLUTION
        for viewpoint in viewpoints:
            gap = lengths(viewpoint.position - np.clip(viewpoint.position, *box))
            pixel = float(_screen_pixels(viewpoint, gap)) / max(turntable_pixel, 1e-30)
            if gap == 0 or (pixel * MIN_ZOOM < 1 and _may_show(viewpoint, box)):
                found.append((pixel, viewpoint, obj))
    found.sort(key=lambda item: item[0])
    # The nearest all tend to stand in one place, so some others are kept too.
    kept = (found[index] for index in spread_over(min(len(found), 4 * MAX_WATCHERS), MAX_WATCHERS))
    return Viewers(metres_per_unit, tuple((view, inverse(obj.matrix)) for _, view, obj in kept))


@dataclass(frozen=True, eq=False)
class Coverage:
    """Samples of the reachable surface, in sweep space."""

    total: int
    unseen: Floats
    normals: Floats
    is_cut_out: Bools

    @property
    def share(self) -> float:
        return round(1 - len(self.unseen) / max(self.total, 1), 3)

    def after(self, sweeps: Iterable[Sweep]) -> "Coverage":
        left = np.ones(len(self.unseen), bool)
        for sweep in sweeps:
            left &= ~_seen_in(sweep, self.unseen, self.normals)
        return Coverage(self.total, self.unseen[left], self.normals[left], self.is_cut_out[left])


class CloseupPlanner:
    def __init__(self, surface: Surface, cut_outs: Bools, turntable: Sweep, viewers: Viewers) -> None:
        """`surface` is in object space, and `cut_outs` tells its materials that have alpha."""
        self._cameras, self._viewers = turntable.cameras, viewers
        self._surface = surface = surface.transformed(self._cameras.to_sweep)
        self._area = float(surface.areas.sum())
        self._gap = 1e-4 * diagonal(surface.vertices)
        self._directions = sight_directions(self._cameras)
        self._watchers = [(view, self._cameras.to_sweep @ matrix) for view, matrix in viewers.watchers]
        eyes = np.array([transform(matrix, view.position) for view, matrix in self._watchers])
        eyes = within_box(eyes.reshape(-1, 3), surface.vertices)
        self.access = Access(ELBOW_ROOM_M / viewers.metres_per_unit, eyes)
        count = int(np.clip(self._area / (5 * self._cameras.pixel_size) ** 2, MIN_SAMPLES, MAX_SAMPLES))
        self._points, triangles = points_on(surface.corners, surface.areas, count)
        self._normals = surface.normals(triangles)
        is_cut_out = np.append(cut_outs, False)[surface.materials[triangles]]
        self._outside = Coverage(count, self._points, self._normals, is_cut_out).after([turntable])
        self._min_gain = min(MIN_GAIN_SHARE * self._area, MIN_GAIN_M2 / viewers.metres_per_unit**2)

    @property
    def coverage(self) -> Coverage:
        """By the turntable alone."""
        return self._unseen[0]

    def closeups(self, detail: float, cost: int = 1) -> Iterator[Cameras]:
        """`detail` is how many separate colours its materials can show. `cost` divides the budgets."""
        finest = math.sqrt(self._area / (4 * detail)) if detail else math.inf
        plans = (
            self._inner(MAX_INNER_VIEWS // cost),
            self._closer(finest, MAX_CLOSE_VIEWS // cost),
            self._as_watched(finest, MAX_WATCHED_VIEWS // cost),
        )
        return (cameras for cameras in plans if cameras and len(cameras.poses))

    @cached_property
    def _unseen(self) -> tuple[Coverage, Targets | None]:
        outside = self._outside
        if len(outside.unseen) * self._area / outside.total < self._min_gain:
            return outside, None
        targets = self._targets(outside.unseen, outside.normals, self._area / outside.total)
        # The gaps between the leaves of a tree are no rooms.
        kept = (targets.weights > 0) & (~outside.is_cut_out | np.isinf(targets.free).any(axis=1))
        total = outside.total - int((~kept).sum())
        coverage = Coverage(total, outside.unseen[kept], outside.normals[kept], outside.is_cut_out[kept])
        return coverage, replace(targets, weights=targets.weights * kept)

    def _inner(self, max_views: int) -> Cameras | None:
        targets = self._unseen[1]
        if targets is None:
            return None
        min_gain = max(self._min_gain, 1.5 * self._area / self._outside.total)
        return self._cover(targets, self._cameras.pixel_size, self._cameras.resolution, max_views, min_gain)

    def _closer(self, finest: float, max_views: int) -> Cameras | None:
        area = self._area * self.coverage.total / self._outside.total
        pixel = max(_WALKING_PIXEL_M / self._viewers.metres_per_unit, finest, _affordable(area, max_views))
        if pixel * MIN_ZOOM > self._cameras.pixel_size:
            return None
        some = spread_over(len(self._points), MAX_CLOSE_SAMPLES)
        targets = self._targets(self._points[some], self._normals[some], 1.0)
        return self._cover(targets, pixel, RESOLUTION, max_views, 1.5)

    def _as_watched(self, finest: float, max_views: int) -> Cameras | None:
        """What the cameras show, weighted by its share of their pictures."""
        coarsest = self._cameras.pixel_size / MIN_ZOOM
        if not self._watchers or finest > coarsest:
            return None
        hits = [self._hits(*watcher) for watcher in self._watchers]
        points, normals, pixels = (np.concatenate(column) for column in zip(*hits, strict=True))
        near = pixels < coarsest
        if near.sum() < 20:
            return None
        cell = _SCREEN_WIDTH / 24
        area = float(((pixels[near] * cell) ** 2).sum())
        # The nearer half is worth the finer pixel, even if the budget then leaves out some of the rest.
        pixel = max(float(np.median(pixels[near])), finest, _affordable(min(area / 4, self._area), max_views))
        if pixel > coarsest:
            return None
        return self._cover(self._targets(points[near], normals[near], 1.0), pixel, RESOLUTION, max_views, 4.0)

    def _hits(self, viewpoint: Viewpoint, to_sweep: Floats) -> tuple[Floats, Floats, Floats]:
        """Where a grid of its rays lands, the normals that face it there, and the width of its pixels."""
        columns, rows = (np.indices((24, 16)).reshape(2, -1).T + 0.5).T
        screen = np.column_stack([columns * viewpoint.width / 24, rows * viewpoint.height / 16, 0 * rows])
        origins, ahead = (transform(to_sweep, viewpoint.unproject(np.add(screen, (0, 0, z)))) for z in (0, 1))
        depths, triangles = self._surface.tree.cast(origins, ahead - origins)
        hit = triangles >= 0
        ways, normals = (ahead - origins)[hit], self._surface.normals(triangles[hit])
        normals = normals * -np.sign((normals * normalized(ways)).sum(axis=1, keepdims=True))
        scale = abs(np.linalg.det(to_sweep[:3, :3])) ** (1 / 3)
        points = origins[hit] + ways * depths[hit, None]
        return points, normals, scale * _screen_pixels(viewpoint, depths[hit])

    def _targets(self, points: Floats, normals: Floats, weight: float) -> Targets:
        lines = sightlines(self._surface.tree, points, normals, self._directions, self._gap, self.access)
        return Targets(points, normals, weight * lines.is_reachable, self._directions, lines.free)

    def _cover(
        self, targets: Targets, pixel: float, resolution: int, max_views: int, min_gain: float
    ) -> Cameras:
        poses = covering_poses(targets, pixel, resolution, max_views, min_gain)
        return Cameras(self._cameras.to_sweep, poses, pixel, resolution, cuts=True)


def _affordable(area: float, views: int) -> float:
    """The pixel at which that many views hold an area. Slant and overlap waste about half of them."""
    return math.sqrt(2 * area / views) / RESOLUTION


def _screen_pixels(viewpoint: Viewpoint, depth: Floats) -> Floats:
    return viewpoint.pixel_size(depth) * max(viewpoint.width, viewpoint.height) / _SCREEN_WIDTH


def _may_show(viewpoint: Viewpoint, box: Floats) -> bool:
    """False only if the whole box lies beyond one side of the picture."""
    clip = np.column_stack([box_corners(box), np.ones(8)]) @ (viewpoint.projection @ viewpoint.view).T
    return not any((sign * clip[:, :2] > clip[:, 3:]).all(axis=0).any() for sign in (-1, 1))


def _seen_in(sweep: Sweep, points: Floats, normals: Floats) -> Bools:
    """Which sweep-space points no other surface hides in some view."""
    cameras, seen = sweep.cameras, np.zeros(len(points), bool)
    in_object = transform(inverse(cameras.to_sweep), points)
    for view, (matrix, pose) in enumerate(zip(cameras.to_screen, cameras.poses, strict=True)):
        screen, (right, up, facing) = transform(matrix, in_object), (normals @ pose[:3, :3]).T
        column, row = np.round(screen[:, :2]).astype(np.intp).T
        tried = ~seen & (np.abs(facing) > 0.2) & (np.minimum(column, row) >= 0)
        tried &= (np.maximum(column, row) < cameras.resolution) & ((screen[:, 2] > 0) | (not cameras.cuts))
        column, row, (x, y, depth) = column[tried], row[tried], screen[tried].T
        # The pixel's centre is a little to the side, where a slanted surface has another depth.
        slant = ((column - x) * right[tried] - (row - y) * up[tried]) / facing[tried]
        behind = (depth - sweep.depth[view, row, column]) / cameras.pixel_size + slant
        # A thin wall's lining is as near as its outside, but faces the other way.
        is_lining = (behind > -0.1) & (facing[tried] < 0) & ~sweep.backfacing[view, row, column]
        seen[tried] = ~(behind > 1) & ~is_lining
    return seen
