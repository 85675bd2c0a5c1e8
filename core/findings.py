"""What a validation says: findings, the fate of each check, and the report that holds them."""

import enum
from dataclasses import dataclass, field

from .arrays import Floats

Vector = tuple[float, float, float]


class Severity(enum.StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"

    @property
    def rank(self) -> int:
        """0 for the most severe."""
        return list(Severity).index(self)


class CheckStatus(enum.StrEnum):
    RAN = "ran"
    SKIPPED = "skipped"
    ERROR = "error"


class FileStatus(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"


@dataclass(frozen=True, eq=False)
class Illustration:
    """What shows a fault to the eye. Positions are in world space."""

    pictures: dict[str, bytes] = field(default_factory=dict)
    """PNG files of one size, under "approved", "now" and "difference"."""
    points: Floats | None = None
    heat: Floats | None = None
    """From 0 to 1 for each point: its share of the worst deviation."""
    heat_label: str = ""
    """What a heat of 1 stands for, such as "42 cm"."""
    ghost: Floats | None = None
    """The approved shape as (n, 2, 3) line ends."""


@dataclass(frozen=True)
class Finding:
    """One fault. A detector may leave `check` and `severity` to its declaration."""

    object: str | None
    message: str
    cause: str = ""
    fix: str = ""
    related: tuple[str, ...] = ()
    location: Vector | None = None
    frame: int | None = None
    measures: dict[str, float] = field(default_factory=dict)
    check: str = ""
    severity: Severity = Severity.ERROR
    """A detector can only lower the declared severity with this."""
    illustration: Illustration | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class CheckResult:
    id: str
    status: CheckStatus
    reason: str = ""


@dataclass(frozen=True)
class FileReport:
    path: str
    status: FileStatus
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    error: str = ""
    """Why the file could not be read."""
    notes: tuple[str, ...] = ()
    """What was done or left undone, in sentences."""


@dataclass(frozen=True)
class Report:
    files: tuple[FileReport, ...]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for file in self.files for finding in file.findings)

    @property
    def exit_code(self) -> int:
        statuses = {file.status for file in self.files}
        return 2 if FileStatus.ERROR in statuses else int(FileStatus.FAILED in statuses)

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


def as_vector(point: Floats) -> Vector:
    x, y, z = (float(value) for value in point)
    return x, y, z
