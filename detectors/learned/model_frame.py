"""The approved cloud projected into a frame and depth-tested against it (Nantes 2011, Algorithm 4.5)."""

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, dot
from ...core.lazy_dataclass import dataclass
from .object_views import ObjectView
from .surfels import GLANCING, ApprovedCloud

_POINTS_A_PIXEL = 1.0
MIN_TESTED, _NEIGHBOURS, MIN_AGREEING = 2000, 6, 5


@dataclass(frozen=True, eq=False)
class ModelFrame:
    shown: Ints
    """The points of the cloud that lie on what the frame shows."""
    pixels: Ints
    """Theirs, as (row, column)."""
    facing: Floats
    gone: Ints
    """The points through which the frame sees."""
    gone_pixels: Ints
    solid: Ints
    """The shown points of which it would have been noticed, were they gone."""
    tested: int
    seen_through: Ints
    """The gone points, and those too thin or too few to count as such."""


def model_frame(reference: ApprovedCloud, view: ObjectView) -> ModelFrame | None:
    """None if the object is out of the picture."""
    cloud, viewpoint = reference.cloud, view.shot.viewpoint
    area = float(np.prod(np.diff(view.frame_of(cloud.box), axis=0)))
    if area < 16:
        return None
    # A box that the picture's border cuts is larger than it looks.
    pixel_at_middle = float(view.pixel_size(np.maximum(view.to_screen[2, 3:], 1e-6))[0])
    wanted = _POINTS_A_PIXEL * max(area, 0.5 / pixel_at_middle**2)
    tested = int(min(max(wanted, MIN_TESTED), len(cloud.points)))
    screen = view.project(cloud.points[:tested])
    near, far = np.array(viewpoint.clip_range) / view.scale
    inside = viewpoint.holds(screen) & (screen[:, 2] > 1.01 * near) & (screen[:, 2] < 0.99 * far)
    points = np.flatnonzero(inside & (cloud.folds[:tested] != view.fold))
    facing = dot(cloud.normals[points], view.towards_eye(cloud.points[points]))
    points, facing = points[facing > 0.15], facing[facing > 0.15]
    pixels, depth = np.round(screen[points, 1::-1]).astype(np.intp), screen[points, 2]
    pixel = view.pixel_size(depth)
    behind = np.nan_to_num(view.shot.depth[*pixels.T] / view.scale - depth, nan=np.inf)
    # The pixel's centre is beside the point, and so deeper or nearer on a slope.
    tolerance = pixel * (0.2 + 0.75 * np.sqrt(np.maximum(1 - facing**2, 0)) / facing) + view.rounding
    is_shown = np.abs(behind) < tolerance + 0.15 * cloud.reach[points]
    if view.mask is not None:
        is_shown &= view.mask[*pixels.T]
    # Edges and alpha leaves fall between pixels. Only a surface wider than that can be missed.
    # A curved one also bends away at its outline, by the square of the cosine.
    is_wide = (cloud.girth[points] * facing**2 > pixel) & (facing > GLANCING) & (not view.is_cut_away)
    is_seen_through = behind > 2 * tolerance + 0.5 * cloud.reach[points]
    is_gone = is_wide & is_seen_through
    is_gone[is_gone] = _in_patches(cloud.points[points[is_gone]], cloud.points[points[is_shown]])
    return ModelFrame(
        points[is_shown],
        pixels[is_shown],
        facing[is_shown],
        points[is_gone],
        pixels[is_gone],
        points[is_shown & is_wide],
        tested,
        points[is_seen_through],
    )


def _in_patches(gone: Floats, shown: Floats) -> Bools:
    """A slit that approved views were too coarse to show leaves single points among many that are there."""
    from scipy.spatial import cKDTree

    if len(gone) < _NEIGHBOURS:
        return np.zeros(len(gone), bool)
    near = cKDTree(np.concatenate([gone, shown]), balanced_tree=False).query(gone, _NEIGHBOURS)[1]
    agreed = np.asarray((near < len(gone)).sum(axis=1) >= MIN_AGREEING)
    return np.asarray(agreed & (agreed.sum() >= MIN_AGREEING))
