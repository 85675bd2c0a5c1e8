"""Where a value lies along a plot's axis, and which round values to label."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_TICKS = 6


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    """Without them, the axis spans the data."""
    whole: bool = False
    """Whether only whole numbers are labelled, as for frames or generations."""

    def shows(self, value: float) -> bool:
        return math.isfinite(value) and (value > 0 or not self.log)


@dataclass(frozen=True)
class Scale:
    """An axis that is fitted to data and laid between two pixels."""

    axis: Axis
    low: float
    high: float
    start_px: float
    end_px: float

    @classmethod
    def fitted(cls, axis: Axis, values: Iterable[float], start_px: float, end_px: float) -> "Scale":
        shown = [_warped(axis, value) for value in axis.limits or values if axis.shows(value)]
        low, high = min(shown, default=0.0), max(shown, default=1.0)
        if high - low <= 1e-12 * abs(high):
            reach = max(abs(high) / 10, 1.0 if axis.whole or axis.log or not high else 0.0)
            low, high = low - reach, high + reach
        # The margin keeps a mark at the very limit whole.
        margin = (high - low) * 0.04
        return cls(axis, low - margin, high + margin, start_px, end_px)

    def pixel(self, value: float) -> float:
        share = (_warped(self.axis, value) - self.low) / (self.high - self.low)
        return round(self.start_px + min(max(share, 0.0), 1.0) * (self.end_px - self.start_px), 1)

    def ticks(self) -> list[float]:
        if not self.axis.log:
            return _round_values(self.low, self.high, self.axis.whole)
        span = self.high - self.low
        if span < 1:
            return _round_values(10**self.low, 10**self.high, self.axis.whole)
        powers = range(math.floor(self.low), math.ceil(self.high) + 1, math.ceil(span / 8))
        values = (digit * 10.0**power for power in powers for digit in ((1, 2, 5) if span < 2.5 else (1,)))
        return [value for value in values if self.low <= math.log10(value) <= self.high]


def _warped(axis: Axis, value: float) -> float:
    return math.log10(value) if axis.log else float(value)


def _round_values(low: float, high: float, whole: bool) -> list[float]:
    rough = (high - low) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)
    step = max(step, 1.0) if whole else step
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
