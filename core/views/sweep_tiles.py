"""Lays the views of a sweep out in one render."""

import numpy as np

from ..geometry.arrays import Floats, Ints, bounds_after
from ..lazy_dataclass import dataclass
from .sweep_cameras import Cameras

MIN_SIDE = 4
"""Of a render in Blender, in pixels."""


@dataclass(frozen=True, eq=False)
class Tiles:
    cameras: Cameras
    windows: Ints
    """(views, 2, 2): the first column and row of each view that is rendered, and those after the last."""
    corners: Ints
    """The column and the row of the render at which each window starts."""

    @property
    def size(self) -> tuple[int, int]:
        columns, rows = (self.corners + self.windows[:, 1] - self.windows[:, 0]).max(axis=0).tolist()
        return max(columns, MIN_SIDE), max(rows, MIN_SIDE)

    @property
    def offsets(self) -> Floats:
        """From the middle of the render to that of each view, in the camera's space."""
        middles = self.corners - self.windows[:, 0] + (self.cameras.resolution - np.array(self.size)) / 2
        return np.column_stack([middles * (1, -1) * self.cameras.pixel_size, np.zeros(len(middles))])

    @property
    def pixels(self) -> Ints:
        """(views, rows, columns): the index of each pixel in the render; -1 outside its window."""
        side, columns = self.cameras.resolution, self.size[0]
        pixels = np.full((len(self.windows), side, side), -1)
        for view, ((left, top), (right, bottom)), (x, y) in zip(
            pixels, self.windows, self.corners, strict=True
        ):
            view[top:bottom, left:right] = np.add.outer(
                (y + np.arange(bottom - top)) * columns, x + np.arange(right - left)
            )
        return pixels


def windows_around(cameras: Cameras, points: Floats, margin: float) -> Ints:
    """The pixels that these object-space points span in each view, and `margin` more."""
    low, high = np.array([bounds_after(matrix, points)[:, :2] for matrix in cameras.to_screen]).swapaxes(0, 1)
    windows = np.stack([np.ceil(low - margin), np.floor(high + margin) + 1], axis=1)
    return np.asarray(windows.clip(0, cameras.resolution), np.intp)


def tiles_for(cameras: Cameras, points: Floats) -> Tiles:
    """The same layout for as long as the points fit it, since a pixel's place seeds its noise."""
    views, side = len(cameras.poses), cameras.resolution
    if (windows := cameras.windows) is None:
        whole = np.tile([[0, 0], [side, side]], (views, 1, 1))
        return Tiles(cameras, whole, np.outer(np.arange(views), (side, 0)))
    needed = windows_around(cameras, points, 0.1)
    if (needed[:, 0] < windows[:, 0]).any() or (needed[:, 1] > windows[:, 1]).any():
        windows = windows_around(cameras, points, 0.5)
    sizes = windows[:, 1] - windows[:, 0]
    tallest_first = np.argsort(-sizes[:, 1], kind="stable")
    shelves = (_shelved(sizes, tallest_first, width) for width in np.cumsum(sizes[tallest_first, 0]))
    return Tiles(
        cameras, windows, min(shelves, key=lambda corners: int((corners + sizes).max(axis=0).prod()))
    )


def _shelved(sizes: Ints, order: Ints, width: int) -> Ints:
    corners, x, y, next_y = np.zeros_like(sizes), 0, 0, 0
    for view, (columns, rows) in zip(order.tolist(), sizes[order].tolist(), strict=True):
        x, y = (x, y) if x + columns <= width else (0, next_y)
        corners[view], x, next_y = (x, y), x + columns, max(next_y, y + rows)
    return corners
