"""Wording that the terminal, the page and JUnit share."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

from ..core.findings import CheckStatus, FileReport, FileStatus, Finding, Severity
from ..core.wording import count, listed, number

SEVERITY_NOUNS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
OUTCOMES = {FileStatus.PASSED: "passed", FileStatus.FAILED: "failed", FileStatus.ERROR: "not checked"}


def tally_findings(findings: Iterable[Finding]) -> str:
    """ "2 errors, 1 note"."""
    tally = Counter(finding.severity for finding in findings)
    counts = [count(tally[level], noun) for level, noun in SEVERITY_NOUNS.items() if tally[level]]
    return ", ".join(counts) or "no findings"


def tally_files(files: Iterable[FileReport]) -> str:
    """ "2 passed, 1 failed"."""
    tally = Counter(file.status for file in files)
    return ", ".join(f"{tally[status]} {word}" for status, word in OUTCOMES.items() if tally[status])


def place(finding: Finding) -> tuple[float, ...]:
    """The location, or nothing if it has none that can be written down."""
    location = finding.location or ()
    return location if all(map(math.isfinite, location)) else ()


def details(finding: Finding, most_related: int = 3) -> dict[str, str]:
    """What is known besides the message, under the label that a reader sees."""
    known = {
        "also": listed(finding.related, most_related),
        "cause": finding.cause,
        "fix": finding.fix,
        "at": ", ".join(number(round(value, 4) + 0.0) for value in place(finding)),
        "note": finding.also_found_by and f"{finding.also_found_by} finds it too",
        "frame": "" if finding.frame is None else str(finding.frame),
    }
    return {label: text for label, text in known.items() if text}


def unchecked(file: FileReport) -> dict[tuple[CheckStatus, str], list[str]]:
    """The ids of the checks that did not run to their end, by status and reason."""
    groups: dict[tuple[CheckStatus, str], list[str]] = defaultdict(list)
    for result in file.checks:
        if result.status is not CheckStatus.RAN:
            groups[result.status, result.reason].append(result.id)
    return groups
