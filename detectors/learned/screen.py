"""Colour in screen space: a quadtree, and a Gaussian for each node (Nantes 2011, Algorithm 4.6)."""

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints, dot
from ...core.lazy_dataclass import dataclass
from .color_matching import without_sheen
from .model_frame import ModelFrame
from .object_views import ObjectView
from .surfels import KNOWN, ApprovedCloud

_TOP_LEVEL, _PLAIN_LEVEL, _LOWEST_LEVEL = 7, 5, 2
"""A node of level n is 2 ** n pixels wide."""
MAX_RANGE = 48
MIN_POINTS, _POINTS_TO_SPLIT = 10, 64
_COLOR_STEP, _SHADE = 1.5, 0.3


@dataclass(frozen=True, eq=False)
class Nodes:
    points: Ints
    """Of the cloud."""
    pixels: Ints
    labels: Ints
    """The node of each point."""
    surprise: Floats
    """For each node, how unlikely the frame's colours are under the model frame's Gaussian."""
    approved: Bytes
    seen: Bytes
    """The colours of the points, then and now."""


def color_ranges(picture: Bytes) -> dict[int, Bytes]:
    """For each level of the quadtree, the widest range of a channel within each node."""
    low = high = np.pad(
        picture, [*((0, -size % 2**_TOP_LEVEL) for size in picture.shape[:2]), (0, 0)], "edge"
    )
    ranges = {}
    for level in range(1, _TOP_LEVEL + 1):
        low, high = np.minimum(low[::2], low[1::2]), np.maximum(high[::2], high[1::2])
        low, high = np.minimum(low[:, ::2], low[:, 1::2]), np.maximum(high[:, ::2], high[:, 1::2])
        if level > _LOWEST_LEVEL:
            ranges[level] = (high - low).max(axis=-1)
    return ranges


def nodes_of(
    reference: ApprovedCloud,
    view: ObjectView,
    frame: ModelFrame,
    channel: str,
    ranges: dict[int, Bytes],
) -> Nodes | None:
    """The thesis compares a node's whole area, so that background at an edge or between leaves looks wrong.

    Here only the pixels count on which a point passed the depth test.
    """
    colors = reference.cloud.colors[channel][frame.shown]
    known = colors[:, 3] == KNOWN
    pixels = frame.pixels[known]
    labels = _quadtree(pixels, ranges)
    dense = np.bincount(labels)[labels] >= MIN_POINTS
    if not dense.any():
        return None
    points, pixels, approved = frame.shown[known][dense], pixels[dense], colors[known][dense, :3]
    _, labels, sizes = np.unique(labels[dense], return_inverse=True, return_counts=True)

    def means(values: Floats) -> Floats:
        return np.column_stack([np.bincount(labels, column) / sizes for column in values.T])

    mean, seen = means(approved.astype(np.float64)), view.pictures[channel][*pixels.T]
    centred = approved - mean[labels]
    covariance = means((centred[:, :, None] * centred[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    covariance += _COLOR_STEP**2 * np.eye(3)
    if reference.light_varies(channel):
        covariance += _SHADE**2 * mean[:, :, None] * mean[:, None]
    else:
        seen = without_sheen(seen, approved, frame.facing[known][dense])
    offsets = seen - mean[labels]
    squares = dot(offsets, np.einsum("nij,nj->ni", np.linalg.inv(covariance)[labels], offsets))
    # The logarithm keeps a few pixels of a neighbouring colour from deciding for the node.
    surprise = np.expm1(np.bincount(labels, np.log1p(squares)) / sizes)
    return Nodes(points, pixels, labels, surprise, approved, np.round(seen).astype(np.uint8))


def _quadtree(pixels: Ints, ranges: dict[int, Bytes]) -> Ints:
    """A node is split while its colours differ, and the model frame is dense enough there to go on."""
    labels, is_open, first = np.zeros(len(pixels), np.intp), np.ones(len(pixels), bool), 0
    for level in range(_TOP_LEVEL, _LOWEST_LEVEL - 1, -1):
        rows, columns = (pixels[is_open] >> level).T
        cells = rows * (ranges[_TOP_LEVEL].shape[1] << (_TOP_LEVEL - level)) + columns
        labels[is_open] = first + cells
        if level == _LOWEST_LEVEL or not len(cells):
            break
        first += int(cells.max()) + 1
        is_mixed = (ranges[level][rows, columns] > MAX_RANGE) | (level > _PLAIN_LEVEL)
        is_open[is_open] = is_mixed & (np.bincount(cells)[cells] >= _POINTS_TO_SPLIT)
    return labels
