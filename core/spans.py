"""How far a finding reaches, as named ranges: of distance, colour, place or frames.

One finding is no more than another if each of its ranges lies within the other's.
"""

import math
from collections.abc import Mapping

from .findings import Finding

Spans = dict[str, tuple[float, float]]


def from_zero(margin: float = 0.0, /, **changes: float) -> Spans:
    """Each change, and any smaller one in the same direction. `margin` absorbs noise around zero."""
    return {name: (min(float(v), 0) - margin, max(float(v), 0) + margin) for name, v in changes.items()}


def spans_of(finding: Finding) -> Spans:
    # A change names all objects that changed alike, so one more of them is one more change.
    spans = finding.spans | from_zero(objects=1 + len(finding.related)) if finding.spans else {}
    if {"first_frame", "last_frame"} <= finding.measures.keys():
        spans["frames"] = finding.measures["first_frame"], finding.measures["last_frame"]
    return spans if finding.spans else spans | from_zero(amount=finding.amount)


def widened(spans: Spans, share: float) -> Spans:
    """By a share of each range's length, and rounded for people to read."""

    def wider(low: float, high: float) -> tuple[float, float]:
        margin = share * (high - low)
        if not 0 < margin < math.inf:
            return float(low), float(high)
        digits = 1 - math.floor(math.log10(margin))
        return float(low and round(low - margin, digits)), float(high and round(high + margin, digits))

    return {name: wider(*span) for name, span in spans.items()}


def lies_within(finding: Finding, limits: Mapping[str, tuple[float, float]]) -> bool:
    return all(
        name in limits and not (low < limits[name][0] or high > limits[name][1])
        for name, (low, high) in spans_of(finding).items()
    )
