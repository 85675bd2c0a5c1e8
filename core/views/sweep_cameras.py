"""The cameras of a sweep: orthographic views around one object in sweep space."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import (
    Bools,
    Floats,
    Ints,
    bounds_after,
    lengths,
    normalized,
    sphere_directions,
    transform,
)
from ..lazy_dataclass import dataclass

# (azimuth, elevation) in degrees: near the six sides and the eight corners of a cube, but turned a
# little, because a view straight along an axis sees walls edge-on and is at the mercy of rounding.
_ANGLES = (
    *((azimuth + 7, 6) for azimuth in (-90, 0, 90, 180)),
    *((azimuth - 4, elevation) for elevation in (33, -37) for azimuth in (-45, 45, 135, 225)),
    (-83, 81),
    (-97, -81),
)
_MARGIN_PIXELS = 3
_MAX_COARSENING, _MAX_WIDENING = 1.15, 1.6
DEEPEST_PIXELS = 2000
"""How far a view that cuts sees."""


@dataclass(frozen=True, eq=False)
class Cameras:
    to_sweep: Floats
    """Object space to sweep space, where the object has the size and attitude it was approved with."""
    poses: Floats
    """(views, 4, 4) camera to sweep space. Each looks along -Z; a turntable's are in the object's middle."""
    pixel_size: float
    resolution: int
    cuts: bool = False
    """Whether each sees only what lies in front of its pose, so that it can stand in a room."""
    shares_lamps: bool = False
    """Whether only the highest and the lowest carry a lamp, each for its half of the views."""
    windows: Ints | None = None
    """The part of each view that held the object: see `Tiles`. None where whole views are rendered."""

    @property
    def half_width(self) -> float:
        return self.pixel_size * self.resolution / 2

    @property
    def towards_viewer(self) -> Floats:
        return self.poses[:, :3, 2]

    @property
    def lit_views(self) -> dict[int, list[int]]:
        """For each view that carries a lamp, the views that are taken by its light."""
        heights, lit = self.towards_viewer[:, 2], defaultdict(list)
        for view, height in enumerate(heights):
            shared = heights.argmax() if height >= 0 else heights.argmin()
            lit[int(shared) if self.shares_lamps else view].append(view)
        return lit

    @cached_property
    def views(self) -> Floats:
        """Sweep space to camera."""
        return np.linalg.inv(self.poses)

    @cached_property
    def to_screen(self) -> Floats:
        """Object space to (column, row, depth): the world-view-projection and the viewport together."""
        middle, scale = (self.resolution - 1) / 2, 1 / self.pixel_size
        viewport = np.array([[scale, 0, 0, middle], [0, -scale, 0, middle], [0, 0, -1, 0], [0, 0, 0, 1]])
        return np.asarray(viewport @ self.views @ self.to_sweep)

    def unproject(self, depth: Floats, pixels: Bools) -> Floats:
        """The object-space points of the chosen pixels of a (views, rows, columns) depth stack."""
        clouds = []
        for view, matrix in enumerate(self.to_screen):
            rows, columns = np.nonzero(pixels[view])
            clouds.append(unproject(np.column_stack([columns, rows, depth[view, rows, columns]]), matrix))
        return np.concatenate(clouds)

    def reach(self, points: Floats) -> tuple[float, float]:
        """How far sweep-space points extend from the middle of any view: across it, and in depth."""
        extents = np.abs([bounds_after(view, points) for view in self.views]).max(axis=1)
        return float(extents[:, :2].max()), float(extents[:, 2].max())

    def widened_for(self, points: Floats) -> "Cameras":
        """The same pixels with a border added, up to twice the width, so that grown points still show."""
        lacking = (self.reach(points)[0] - self.half_width) / self.pixel_size + 1
        border = min(max(math.ceil(lacking), 0), self.resolution // 2)
        windows = None if self.windows is None else self.windows + border
        return replace(self, resolution=self.resolution + 2 * border, windows=windows)

    def serve_for(self, wanted: "Cameras", points: Floats, may_stand_elsewhere: bool) -> bool:
        """Whether they show all these object-space points, and about as finely and as cheaply."""
        spaces = [cameras.to_sweep for cameras in (self, wanted)]
        if may_stand_elsewhere:
            spaces = [space[:3, :3].T @ space[:3, :3] for space in spaces]
        return bool(
            np.allclose(spaces[0], spaces[1], atol=1e-4 * np.abs(spaces[1]).max())
            and self.shares_lamps == wanted.shares_lamps
            and self.pixel_size <= _MAX_COARSENING * wanted.pixel_size
            and self.resolution <= _MAX_WIDENING * wanted.resolution
            and self.reach(transform(self.to_sweep, points))[0] <= self.half_width
        )


def bearings(angles: Sequence[tuple[float, float]]) -> Floats:
    """Unit vectors, from pairs of azimuth and elevation in degrees."""
    azimuth, elevation = np.radians(angles).T
    return np.column_stack(
        [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    )


def upright_axes(backs: Floats) -> Floats:
    """For each direction, the columns right, up and back of an upright camera that stands that way."""
    right = normalized(np.cross((0.0, 0.0, 1.0), backs))
    return np.stack([right, np.cross(backs, right), backs], axis=-1)


def sight_directions(turntable: Cameras) -> Floats:
    """The ways in which a viewer may be sought."""
    return np.concatenate([turntable.towards_viewer, sphere_directions(12)])


def unproject(screen: Floats, to_screen: Floats) -> Floats:
    """Screen points back to object space, for any projection (Nantes 2011, eqs. 4.2 and 4.3)."""
    homogeneous = np.column_stack([screen, np.ones(len(screen))]) @ np.linalg.inv(to_screen).T
    return np.asarray(homogeneous[:, :3] / homogeneous[:, 3:])


def frame(points: Floats, to_sweep: Floats, resolution: int, slack: float = 0.0) -> Cameras:
    """Cameras that just hold object-space points, with `slack` as a share of their width to spare."""
    placed = transform(to_sweep, points)
    poses, width = np.tile(np.eye(4), (len(_ANGLES), 1, 1)), 0.0
    for pose, axes in zip(poses, upright_axes(bearings(_ANGLES)), strict=True):
        pose[:3, :3] = axes
        low, high = bounds_after(pose.T, placed)
        pose[:3, 3] = pose[:3, :3] @ (low + high) / 2
        width = max(width, float((high - low)[:2].max()))
    # A mesh collapsed to a point still needs cameras.
    width = max(width, 1e-6 * float(lengths(placed[0])), 1e-9)
    return Cameras(to_sweep, poses, width * (1 + slack) / (resolution - 2 * _MARGIN_PIXELS), resolution)
