"""The summary that a person reads in a terminal or a build log."""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import TextIO

from ..core.findings import CheckStatus, FileReport, FileStatus, Finding, Report, Severity
from ..core.wording import count, listed, number

_MOST_OF_A_KIND = 10
_COLORS = {"error": "1;31", "warning": "1;33", "info": "36", "failed": "1;31", "passed": "1;32"}


def wants_color(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"


def printable(text: str) -> str:
    """Names come from strangers' files, and must not move the cursor or start a line."""
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cf", "Cs", "Zl", "Zp") else letter
        for letter in text
    )


def render(report: Report, with_verdict: bool = True, color: bool = False) -> str:
    """Files that could not be read are left to the caller, who has a stream for errors."""
    readable = [file for file in report.files if not file.error]
    blocks = ["\n".join(_file_lines(file, with_verdict, color)) for file in readable]
    if with_verdict and len(report.files) > 1:
        tally = Counter(file.status for file in report.files)
        outcome = {FileStatus.PASSED: "passed", FileStatus.FAILED: "failed", FileStatus.ERROR: "not checked"}
        counts = ", ".join(f"{tally[status]} {word}" for status, word in outcome.items() if tally[status])
        blocks.append(f"{count(len(report.files), 'file')}: {counts}")
    return "\n\n".join(blocks)


def _file_lines(file: FileReport, with_verdict: bool, color: bool) -> Iterator[str]:
    yield printable(file.path)
    shown: Counter[tuple[str, Severity]] = Counter()
    for finding in file.findings:
        shown[finding.check, finding.severity] += 1
        if shown[finding.check, finding.severity] <= _MOST_OF_A_KIND:
            yield from _finding_lines(finding, color)
    for (check, severity), total in shown.items():
        if total > _MOST_OF_A_KIND:
            rest = total - _MOST_OF_A_KIND
            yield f"  {_label(severity, color)} {rest:,} more of {check}; --json lists them all"
    unchecked = defaultdict(list)
    for result in file.checks:
        if result.status is not CheckStatus.RAN:
            unchecked[result.status, result.reason].append(result.id)
    for (status, reason), ids in unchecked.items():
        yield f"  {_label(status, color)} {listed(ids, 6)}: {printable(reason)}"
    yield from (f"  {printable(note)}" for note in file.notes)
    if with_verdict:
        tally = Counter(finding.severity for finding in file.findings)
        counts = [
            count(tally[level], "note" if level is Severity.INFO else level)
            for level in Severity
            if tally[level]
        ]
        yield f"  {_painted(file.status.upper(), file.status, color)}: {', '.join(counts) or 'no findings'}"


def _finding_lines(finding: Finding, color: bool) -> Iterator[str]:
    who = printable(finding.object or "Scene")
    yield f"  {_label(finding.severity, color)} {who}: {printable(finding.message)}  [{finding.check}]"
    details = {
        "also": listed(finding.related),
        "cause": finding.cause,
        "fix": finding.fix,
        "at": ", ".join(number(round(value, 4) + 0.0) for value in finding.location or ()),
    }
    if finding.severity is not Severity.INFO:
        yield from (f"{name:>15}: {printable(text)}" for name, text in details.items() if text)


def _label(word: str, color: bool) -> str:
    return _painted(f"{word:<7}", word, color)


def _painted(text: str, kind: str, color: bool) -> str:
    return f"\x1b[{_COLORS[kind]}m{text}\x1b[0m" if color and kind in _COLORS else text
