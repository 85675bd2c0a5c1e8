"""Finds the few Bézier keys that follow a value which is given on every frame."""

import numpy as np

from ...core.geometry.arrays import Floats, Ints

TOLERANCE = 0.02
"""How far the keys may be from the take, as a share of the range."""


def fit_keys(values: Floats, tolerance: float) -> tuple[Ints, Floats]:
    """The rows that become keys, and the slopes there. The columns of `values` share their keys.

    With handles a third of the way to the next key, no row is missed by more than `tolerance`.
    """
    if len(values) < 2:
        return np.arange(len(values)), np.zeros_like(values)
    slopes = _slopes(values)

    def fits(start: int, end: int) -> bool:
        t = np.linspace(0, 1, end - start + 1)[:, None]
        leaving, arriving = slopes[[start, end]] * (end - start)
        curve = values[start] + (values[end] - values[start]) * t * t * (3 - 2 * t)
        curve += t * (1 - t) * (leaving * (1 - t) - arriving * t)
        return bool(np.linalg.norm(curve - values[start : end + 1], axis=1).max() <= tolerance)

    keys, ends = [0], [len(values) - 1]
    while ends:
        start, end = keys[-1], ends[-1]
        if end - start > 1 and not fits(start, end):
            # Furthest from the chord is a peak or a corner, which is where an animator would set a key.
            chord = np.linspace(values[start], values[end], end - start + 1)
            ends.append(
                start + 1 + int(np.linalg.norm(values[start : end + 1] - chord, axis=1)[1:-1].argmax())
            )
            continue
        while len(keys) > 1 and fits(keys[-2], end):
            keys.pop()
        keys.append(ends.pop())
    return np.array(keys), slopes[keys]


def _slopes(values: Floats) -> Floats:
    """Level at the ends, at peaks and beside a hold, so that the curve does not overshoot there."""
    steps = np.diff(values, axis=0)
    before, after = steps[:-1], steps[1:]
    slopes = np.zeros_like(values)
    # The harmonic mean, of Fritsch and Butland's monotone cubic.
    np.divide(2 * before * after, before + after, out=slopes[1:-1], where=before * after > 0)
    return slopes
