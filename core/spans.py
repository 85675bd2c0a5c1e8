"""How far a finding reaches, as named ranges: of distance, colour, place or frames.

One finding is no more than another if each of its ranges lies within the other's.
"""

import math

from .findings import Finding

Spans = dict[str, tuple[float, float]]
_WOBBLE = 0.02


def from_zero(margin: float = 0.0, /, **changes: float) -> Spans:
    """Each change, and any smaller one in the same direction. `margin` absorbs noise around zero."""
    return {name: (min(float(v), 0) - margin, max(float(v), 0) + margin) for name, v in changes.items()}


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
