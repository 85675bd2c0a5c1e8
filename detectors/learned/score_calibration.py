"""Turns a detector's value into the chance that a sound view scores as high."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.geometry.arrays import Floats

MIN_VIEWS = 3
MIN_SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class Calibration:
    """A few dozen views cannot show a chance of one in a thousand, so a log-normal tail is fitted to them.

    Student's t then widens it by as much as so few views leave unknown.
    """

    values: Floats
    """Of approved views that were held out. All are positive."""

    @cached_property
    def _fit(self) -> tuple[float, float]:
        logs = np.log(self.values)
        middle = float(np.median(logs))
        # The upper tail is the one that matters, and it is often the longer one.
        upper = np.sqrt(2 * (np.maximum(logs - middle, 0) ** 2).sum() / (len(logs) - 1))
        return middle, float(np.hypot(max(upper, logs.std(ddof=1)), MIN_SPREAD) * np.sqrt(1 + 1 / len(logs)))

    def chance(self, value: float) -> float:
        from scipy.special import stdtr

        middle, spread = self._fit
        tail = stdtr(len(self.values) - 1, (middle - np.log(value)) / spread)
        return float(max(tail, np.count_nonzero(self.values >= value) / (len(self.values) + 1), 1e-300))

    def threshold(self, rate: float) -> float:
        from scipy.special import stdtrit

        middle, spread = self._fit
        fitted = np.exp(middle - spread * stdtrit(len(self.values) - 1, rate))
        allowed = int(rate * (len(self.values) + 1))
        return float(max(fitted, np.sort(self.values)[-1 - min(allowed, len(self.values) - 1)]))
