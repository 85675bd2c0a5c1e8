"""Chooses few orthographic views that together see many points, from outside or from within."""

import numpy as np

from ..geometry.arrays import Floats, Ints, affine
from ..lazy_dataclass import dataclass
from .sweep_cameras import DEEPEST_PIXELS, upright_axes

MIN_FACING = 0.3
_OVERLAP_PIXELS = 3


@dataclass(frozen=True, eq=False)
class Targets:
    """Sweep-space points that want to be seen."""

    points: Floats
    normals: Floats
    weights: Floats
    directions: Floats
    free: Floats
    """(points, directions): how far a viewer can step back from each point."""


def covering_poses(
    targets: Targets, pixel_size: float, resolution: int, max_views: int, min_gain: float
) -> Floats:
    """(views, 4, 4), the most useful first. Each view sees nothing behind its own plane.

    A view sees a point if its plane cuts the free stretch in front of that point. So for each direction
    and window, the best plane is the one that cuts the most stretches.
    """
    facing = np.abs(targets.normals @ targets.directions.T)
    point, way = np.nonzero((facing > MIN_FACING) & (targets.free > pixel_size / 4))
    if not len(point):
        return np.empty((0, 4, 4))
    axes = upright_axes(targets.directions)
    local = np.einsum("pi,dij->pdj", targets.points, axes)
    width = pixel_size * (resolution - 2 * _OVERLAP_PIXELS)
    low, high = local.min(axis=0), local.max(axis=0)
    across = np.floor((high - low)[:, :2] / width) + 1
    corner = (low + high)[:, :2] / 2 - across * width / 2
    cells = np.floor((local[point, way, :2] - corner[way]) / width).astype(np.int64)
    windows: Ints = np.unique(np.column_stack([way, cells]), axis=0, return_inverse=True)[1].ravel()

    starts = local[point, way, 2]
    # Beyond the object there is nothing to gain, and stored depth has its limit.
    longest = np.minimum(high[way, 2] - starts + 8 * pixel_size, 0.95 * DEEPEST_PIXELS * pixel_size)
    stretches = np.minimum(targets.free[point, way], longest)
    margins = np.minimum(stretches / 4, pixel_size)
    starts, ends = starts + margins, starts + stretches - margins
    heights = np.concatenate([starts, ends])
    order = np.lexsort((heights, np.tile(windows, 2)))

    wanted, poses = targets.weights.copy(), []
    for _ in range(max_views):
        worth = wanted[point] * np.minimum(facing[point, way] + 0.3, 1)
        cut = np.cumsum(np.concatenate([worth, -worth])[order])
        best = int(cut[:-1].argmax())
        pair, height = order[best] % len(point), heights[order[best : best + 2]].mean()
        seen = point[(windows == windows[pair]) & (starts <= height) & (height <= ends)]
        if wanted[seen].sum() < min_gain:
            break
        wanted[seen] = 0
        middle = (*(corner[way[pair]] + (cells[pair] + 0.5) * width), height)
        poses.append(affine(axes[way[pair]], axes[way[pair]] @ middle))
    return np.array(poses).reshape(-1, 4, 4)
