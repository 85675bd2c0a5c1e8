"""How far a finding reaches, as named ranges: of distance, colour, place or frames.

One finding is no more than another if each of its ranges lies within the other's.
"""

import math

import numpy as np

from .findings import Finding
from .geometry.arrays import Floats, Ints, bounds

Spans = dict[str, tuple[float, float]]
_WOBBLE = 0.02
_PATCH_CELLS, _REGION_MARGIN = 20, 0.05


def from_zero(margin: float = 0.0, /, **changes: float) -> Spans:
    """Each change, and any smaller one in the same direction. `margin` absorbs noise around zero."""
    return {name: (min(float(v), 0) - margin, max(float(v), 0) + margin) for name, v in changes.items()}


def patch_labels(points: Floats, size: float) -> Ints:
    """From 1 up, the same for points that hang together on an object of this size."""
    points = np.nan_to_num(points, posinf=0, neginf=0)
    low, high = bounds(points)
    cells = tuple(((points - low) * _PATCH_CELLS / max(size, *(high - low), 1e-30)).astype(int).T)
    # Waive asks for this in the artist's Blender, which must not wait for SciPy to load.
    shape = (_PATCH_CELLS + 2,) * 3
    own = np.full(shape, math.prod(shape))
    own[cells] = np.ravel_multi_index(cells, shape)
    is_filled, labels = own < own.size, own
    while True:
        lowest = labels
        for axis in range(3):
            lowest = np.minimum(lowest, np.minimum(np.roll(lowest, 1, axis), np.roll(lowest, -1, axis)))
        if np.array_equal(lowest := np.where(is_filled, lowest, own), labels):
            return np.asarray(np.unique(labels[cells], return_inverse=True)[1] + 1)
        labels = lowest


def region_of(points: Floats, size: float) -> Spans:
    """The box around these points on an object of this size, and in how many patches they lie."""
    low, high = bounds(np.nan_to_num(points, posinf=0, neginf=0)).tolist()
    margin, patches = _REGION_MARGIN * size, patch_labels(points, size).max()
    box = {axis: (a - margin, b + margin) for axis, a, b in zip("xyz", low, high, strict=True)}
    return box | from_zero(patches=patches)


def spans_of(finding: Finding) -> Spans:
    spans = dict(finding.spans) or from_zero(amount=finding.amount)
    if {"first_frame", "last_frame"} <= finding.measures.keys():
        spans["frames"] = finding.measures["first_frame"], finding.measures["last_frame"]
    return spans


def widened(spans: Spans, share: float) -> Spans:
    """By a share of each range's length, and rounded for people to read."""

    def wider(low: float, high: float) -> tuple[float, float]:
        margin = share * (high - low)
        if not 0 < margin < math.inf:
            return float(low), float(high)
        digits = 1 - math.floor(math.log10(margin))
        return float(low and round(low - margin, digits)), float(high and round(high + margin, digits))

    return {name: wider(*span) for name, span in spans.items()}


def lies_within(spans: Spans, limits: Spans) -> bool:
    return all(
        name in limits and not (low < limits[name][0] or high > limits[name][1])
        for name, (low, high) in spans.items()
    )


def are_same(first: Spans, second: Spans) -> bool:
    """Whether they are two measurements of one change."""
    return lies_within(first, widened(second, _WOBBLE)) and lies_within(second, widened(first, _WOBBLE))
