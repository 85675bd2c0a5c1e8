"""Where triangles cross, and how much coplanar ones share. Each function takes its triangles in pairs."""

import numpy as np

from .arrays import Bools, Floats, Ints, dot, normalized
from .bvh import area_vectors, triangle_boxes


def crossings(first: Floats, second: Floats, slack: float) -> tuple[Ints, Floats]:
    """The pairs that pass through each other by more than `slack`, and a point on each crossing."""
    first, second = first.astype(np.float64), second.astype(np.float64)
    pairs = np.flatnonzero(_straddles(_heights(first, second), slack))
    pairs = pairs[_straddles(_heights(second[pairs], first[pairs]), slack)]
    first, second = first[pairs], second[pairs]
    # Each cuts a stretch out of the line that their planes share.
    line = normalized(np.cross(normalized(area_vectors(first)), normalized(area_vectors(second))))
    cuts = [_cut(first, _heights(first, second)), _cut(second, _heights(second, first))]
    ours, theirs = (dot(cut, line[:, None]) for cut in cuts)
    start = np.maximum(np.nanmin(ours, axis=1), np.nanmin(theirs, axis=1))
    end = np.minimum(np.nanmax(ours, axis=1), np.nanmax(theirs, axis=1))
    anchors = np.nanmean(cuts[0], axis=1)
    points = anchors + line * ((start + end) / 2 - dot(anchors, line))[:, None]
    crossed = end - start > slack
    return pairs[crossed], points[crossed]


def shared_areas(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The area that each pair of counter-clockwise (3, 2) triangles shares, and its centre."""
    origins = first.mean(axis=1, keepdims=True)
    # Shrinking one a little decides who owns an edge that both have.
    centres = second.mean(axis=1, keepdims=True)
    first, second = first - origins, (second - centres) * (1 - 1e-7) + centres - origins
    areas, moments = np.zeros(len(first)), np.zeros((len(first), 2))
    # Green's theorem around the overlap, whose outline is each triangle's edges inside the other.
    for outline, window in ((first, second), (second, first)):
        starts, ends = _clipped_edges(outline, window)
        wedges = _cross(starts, ends) / 2
        areas += wedges.sum(axis=1)
        moments += (wedges[..., None] * (starts + ends) / 3).sum(axis=1)
    return areas, origins[:, 0] + moments / np.where(areas > 0, areas, np.inf)[:, None]


def _heights(corners: Floats, over: Floats) -> Floats:
    return dot(corners - over[:, :1], normalized(area_vectors(over))[:, None])


def _straddles(heights: Floats, slack: float) -> Bools:
    lowest, highest = triangle_boxes(heights[..., None])
    return ((lowest < -slack) & (highest > slack))[:, 0]


def _cut(corners: Floats, heights: Floats) -> Floats:
    """Where each edge meets height zero, or NaN."""
    following = np.roll(heights, -1, axis=1)
    meets = (heights > 0) != (following > 0)
    shares = heights / np.where(meets, heights - following, np.nan)
    return np.asarray(corners + shares[..., None] * (np.roll(corners, -1, axis=1) - corners))


def _clipped_edges(outline: Floats, window: Floats) -> tuple[Floats, Floats]:
    steps, sides = np.roll(outline, -1, axis=1) - outline, np.roll(window, -1, axis=1) - window
    enters, leaves = np.zeros(outline.shape[:2]), np.ones(outline.shape[:2])
    for index in range(3):
        side = sides[:, index, None]
        depth, gain = _cross(side, outline - window[:, index, None]), _cross(side, steps)
        share = -depth / np.where(gain == 0, 1, gain)
        enters = np.where(gain > 0, np.maximum(enters, share), enters)
        leaves = np.where(
            gain < 0, np.minimum(leaves, share), np.where((gain == 0) & (depth < 0), -1, leaves)
        )
    is_inside = (enters < leaves)[..., None]
    starts, ends = (np.where(is_inside, outline + at[..., None] * steps, 0) for at in (enters, leaves))
    return starts, ends


def _cross(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
