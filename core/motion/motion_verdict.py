"""What the motion checks found, which stands while the shot is as it was approved."""

from dataclasses import field

from ..findings import CheckResult, Finding
from ..lazy_dataclass import dataclass


@dataclass(frozen=True)
class MotionVerdict:
    rules: str
    """A digest of the checks and their settings; empty if the verdict cannot be kept."""
    findings: tuple[Finding, ...] = ()
    results: tuple[CheckResult, ...] = ()
    notes: tuple[str, ...] = ()
    measures: dict[str, float] = field(default_factory=dict)
    has_figures: bool = False
