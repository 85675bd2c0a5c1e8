"""The 17 colour descriptors: histograms of hue, saturation and value (Nantes 2011, Figure 5.11)."""

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints
from ...core.lazy_dataclass import dataclass
from ..baseline.histograms import to_hsv
from .color_matching import Match
from .pixel_samples import MIN_CELLS

COLOR_DESCRIPTORS = dict(
    enumerate(
        [
            *((hues, 0, 0) for hues in range(10, 21, 2)),
            *((hues, hues - 6, 0) for hues in range(8, 14)),
            *((6, 2, 2), (7, 3, 3), (8, 4, 4), (9, 5, 5), (10, 5, 5)),
        ],
        start=1,
    )
)
"""Bins of hue, saturation and value."""
_PRIOR = 0.1
"""Pixels that every bin starts with, so that a single one in an empty bin counts for little."""


@dataclass(frozen=True, eq=False)
class Histograms:
    """Of a match's colours. Each has a row for each segment, which sums to 1."""

    seen: Floats
    closest: Floats
    usual: Floats
    cells: Floats
    """0 where too little of the segment shows."""


def histograms_of(match: Match, labels: Ints, count: int, descriptor: int) -> Histograms:
    """`labels` are the segments of all the samples."""
    labels = labels[match.samples]
    colors = np.concatenate([match.seen, match.closest, match.usual])
    rows = np.concatenate([labels, labels + count, labels + 2 * count])
    totals = _counts(colors, rows, 3 * count, COLOR_DESCRIPTORS[descriptor]) + _PRIOR
    seen, closest, usual = np.split(totals / totals.sum(axis=1, keepdims=True), 3)
    cells = np.bincount(labels, minlength=count).astype(float)
    return Histograms(seen, closest, usual, cells * (cells >= MIN_CELLS))


def _counts(colors: Bytes, rows: Ints, count: int, bins: tuple[int, int, int]) -> Floats:
    """The three side by side, after one bin for what has no hue. Neighbouring bins share a colour."""
    if not len(colors):
        return np.zeros((count, 1 + sum(bins)))
    hue, saturation, value, vivid = to_hsv(colors)
    positions = (hue / 360 * bins[0], saturation * (bins[1] - 1), value * (bins[2] - 1))
    parts = [np.bincount(rows, 1 - vivid, count)[:, None]]
    for position, weight, size in zip(positions, (vivid, 1, 1), bins, strict=True):
        if size:
            lower = position.astype(np.intp)
            upper_share = weight * (position - lower)
            totals = np.bincount(rows * size + lower % size, weight - upper_share, count * size)
            totals += np.bincount(rows * size + (lower + 1) % size, upper_share, count * size)
            parts.append(totals.reshape(count, size))
    return np.hstack(parts).astype(float)
