"""The space that approved views saw to be empty. It tells a wrong surface from one that was never seen."""

from collections.abc import Sequence

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats, normalized, spread_over
from ...core.lazy_dataclass import dataclass
from .object_views import ObjectView

_CELLS = 96
MAX_CLOSE, MAX_WIDE = 28, 6
_SURROUNDINGS = 0.1
MIN_VIEW_COSINE = np.cos(np.radians(55))


@dataclass(frozen=True, eq=False)
class FreeSpace:
    to_cells: Floats
    """(views, 4, 4) from model space to (column * w, row * w, depth, w)."""
    free_until: Floats
    """(views, rows, columns): the depth of the nearest surface in or beside each cell."""
    folds: Bytes

    def looked_like(self, to_screen: Floats) -> bool:
        """Whether one of them looked roughly the same way."""
        return bool(
            (normalized(self.to_cells[:, 2, :3]) @ normalized(to_screen[2, :3])).max() > MIN_VIEW_COSINE
        )

    def saw_empty(self, points: Floats, fold: int) -> Bools:
        """Two must agree, because one can miss a wire between its pixels."""
        others = np.flatnonzero(self.folds != fold)
        x, y, depth, w = (self.to_cells[others] @ np.vstack([points.T, np.ones(len(points))])).swapaxes(0, 1)
        columns, rows = (np.clip(along / np.maximum(w, 1e-12), -1, _CELLS) + 0.5 for along in (x, y))
        inside = (w > 0) & (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < _CELLS)
        cells = (along.astype(np.intp).clip(0, _CELLS - 1) for along in (rows, columns))
        free = inside & (depth < self.free_until[others[:, None], *cells])
        return np.asarray(free.sum(axis=0) >= 2)


def free_space_of(views: Sequence[ObjectView], box: Floats) -> FreeSpace:
    whole = [view for view in views if not view.is_cut_away]
    near = box + np.array([[-_SURROUNDINGS], [_SURROUNDINGS]])
    chosen = [(whole[index], near) for index in spread_over(len(whole), MAX_CLOSE)]
    # A spike may reach far beyond the object.
    chosen += [(whole[index], near * 20) for index in spread_over(len(whole), MAX_WIDE)]
    matrices, depths = zip(*(_depth_cells(view, around) for view, around in chosen), strict=True)
    return FreeSpace(np.array(matrices), np.array(depths), np.array([s.fold for s, _ in chosen], np.uint8))


def _depth_cells(view: ObjectView, box: Floats) -> tuple[Floats, Floats]:
    import cv2

    (left, top), (right, bottom) = np.round(view.frame_of(box)).astype(int)
    stride = max(-(-max(right - left, bottom - top) // _CELLS), 1)
    far = view.shot.viewpoint.clip_range[1]
    depth = np.nan_to_num(view.shot.depth[top:bottom, left:right] / view.scale, nan=far / view.scale)
    free = np.full((_CELLS, _CELLS), -np.inf, np.float16)
    # Depths count from the object's middle, where half precision is fine enough.
    middle = view.to_screen[2, 3]
    if depth.size:
        kernel = np.ones((stride // 2 * 2 + 3,) * 2, np.uint8)
        nearest = cv2.erode(depth.astype(np.float32), kernel)[::stride, ::stride]
        nearest = nearest - 0.25 * view.pixel_size(nearest) - view.rounding - middle
        free[: nearest.shape[0], : nearest.shape[1]] = np.clip(nearest - 1e-3 * np.abs(nearest), -6e4, 6e4)
    x, y, along, w = view.to_screen
    return np.array([(x - left * w) / stride, (y - top * w) / stride, along - (0, 0, 0, middle), w]), free
