"""A look as a textured model for a viewport. Its texture is what its sweep saw."""

import numpy as np

from ..baseline.appearance import Appearance
from ..geometry.arrays import Bytes, Floats, Ints, transform
from ..lazy_dataclass import dataclass
from ..views.sweep import Sweep, to_display

_BARE = (0.8, 0.8, 0.8)
_DEPTH_SLACK_PIXELS = 4


@dataclass(frozen=True, eq=False)
class LookModel:
    corners: Floats
    """(3n, 3) in object space."""
    texels: Floats
    """(3n, 2) as shares of the atlas, from its first column and row."""
    atlas: Bytes
    """The views side by side, and below them a row of the plain paints."""


def model_of(look: Appearance) -> LookModel:
    surface, sweep = look.surface, look.sweep
    paints = [_BARE, *(material.paint for material in look.facts.materials)]
    views = np.concatenate(list(_spread(sweep)), axis=1)
    atlas = np.concatenate([views, np.zeros_like(views[:1])])
    slots = np.minimum(surface.materials + 1, atlas.shape[1] - 1)
    atlas[-1, : len(paints)] = to_display(np.array([paint or _BARE for paint in paints]))[: atlas.shape[1]]
    texels = np.empty((len(slots), 3, 2))
    texels[..., 0], texels[..., 1] = slots[:, None], len(views)
    if (is_painted := np.array([paint is None for paint in paints])[slots]).any():
        texels[is_painted] = _in_best_view(sweep, surface.vertices, surface.triangles[is_painted])
    corners = surface.vertices[surface.triangles].reshape(-1, 3)
    return LookModel(corners, (texels.reshape(-1, 2) + 0.5) / atlas.shape[1::-1], atlas)


def _spread(sweep: Sweep) -> Bytes:
    """The colours, grown over their outline, so that no edge takes on the background."""
    colors, covered = sweep.color.copy(), sweep.covered.copy()
    for axis, step in ((1, 1), (1, -1), (2, 1), (2, -1)) * 2:
        new = np.roll(covered, step, axis) & ~covered
        colors[new] = np.roll(colors, step, axis)[new]
        covered |= new
    return colors


def _in_best_view(sweep: Sweep, vertices: Floats, triangles: Ints) -> Floats:
    """Where each triangle is largest, among the views in which nothing hides its middle."""
    size, best = sweep.cameras.resolution, np.full(len(triangles), -1.0)
    texels = np.zeros((len(triangles), 3, 2))
    for view, matrix in enumerate(sweep.cameras.to_screen):
        corners = transform(matrix, vertices)[triangles]
        middle, (first, second) = corners.mean(axis=1), (corners[:, 1:] - corners[:, :1]).transpose(1, 2, 0)
        column, row = np.clip(middle[:, :2].round().astype(int), 0, size - 1).T
        is_hidden = (
            middle[:, 2] - sweep.depth[view, row, column] > _DEPTH_SLACK_PIXELS * sweep.cameras.pixel_size
        )
        score = np.abs(first[0] * second[1] - first[1] * second[0]) * np.where(is_hidden, 1e-3, 1)
        is_better = score > best
        best[is_better] = score[is_better]
        texels[is_better] = np.clip(corners[is_better, :, :2], 0, size - 1) + np.array([view * size, 0])
    return texels
