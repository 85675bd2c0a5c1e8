"""HSV histograms of an object's segments, and the distances between them (Nantes 2011, section 4.6.2)."""

import itertools
from collections.abc import Callable

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints, dot

BINS = (10, 4, 4)
"""Hue, saturation and value: the thesis's descriptor 17."""
_VIVID_CHROMA = 0.15


def histograms(colors: Bytes, labels: Ints, segment_count: int) -> Floats:
    """One row for each segment, summing to 1, or to 0 where no pixel shows the segment.

    A colour is shared between its neighbouring bins. With hard edges, a flat colour that moves by one
    level can jump to another bin and look entirely new.
    """
    totals = np.zeros(segment_count * int(np.prod(BINS)))
    if len(colors):
        hue, saturation, value, vivid = to_hsv(colors)
        hues = [(bins % BINS[0], share * vivid) for bins, share in _shared(hue / 360 * BINS[0])]
        hues.append((np.zeros(len(hue), np.intp), 1 - vivid))
        others = (
            _shared(channel * (size - 1) * 0.9999)
            for channel, size in zip((saturation, value), BINS[1:], strict=True)
        )
        for (h, h_share), (s, s_share), (v, v_share) in itertools.product(hues, *others):
            cells = np.ravel_multi_index((labels, h, s, v), (segment_count, *BINS))
            totals += np.bincount(cells, h_share * s_share * v_share, len(totals))
    rows = totals.reshape(segment_count, -1)
    return np.asarray(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-12))


def to_hsv(colors: Bytes) -> tuple[Floats, Floats, Floats, Floats]:
    """With how far the hue counts. It means nothing in greys, and saturation nothing in the dark."""
    import cv2

    hue, saturation, value = cv2.cvtColor(colors[None].astype(np.float32) / 255, cv2.COLOR_RGB2HSV)[0].T
    vivid = np.minimum(saturation * value / _VIVID_CHROMA, 1)
    return hue, saturation * np.minimum(value / _VIVID_CHROMA, 1), value, vivid


def _shared(positions: Floats) -> list[tuple[Ints, Floats]]:
    lower = np.floor(positions)
    return [(lower.astype(np.intp), 1 - (positions - lower)), (lower.astype(np.intp) + 1, positions - lower)]


def bhattacharyya(first: Floats, second: Floats) -> Floats:
    """Eq. 4.14."""
    distances: Floats = np.sqrt(np.clip(1 - np.sqrt(first * second).sum(axis=-1), 0, 1))
    return distances


def chi_square(first: Floats, second: Floats) -> Floats:
    """Eq. 4.12, halved."""
    distances: Floats = ((first - second) ** 2 / np.maximum(first + second, 1e-12)).sum(axis=-1) / 2
    return distances


def intersection(first: Floats, second: Floats) -> Floats:
    """One minus eq. 4.13, which is a similarity."""
    distances: Floats = np.clip(1 - np.minimum(first, second).sum(axis=-1), 0, 1)
    return distances


def correlation(first: Floats, second: Floats) -> Floats:
    """One minus eq. 4.11, which is a similarity."""
    first, second = (rows - rows.mean(axis=-1, keepdims=True) for rows in (first, second))
    distances: Floats = np.clip(
        1 - dot(first, second) / np.sqrt(np.maximum(dot(first, first) * dot(second, second), 1e-24)), 0, 1
    )
    return distances


DISTANCES: dict[str, Callable[[Floats, Floats], Floats]] = {
    distance.__name__: distance for distance in (bhattacharyya, chi_square, intersection, correlation)
}
"""Each is 0 for equal histograms and 1 for those that share nothing."""
