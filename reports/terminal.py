"""The summary that a person reads in a terminal or a build log."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TextIO

from ..core.findings import FileReport, FileStatus, Finding, Report, Severity
from ..core.same_fault import one_for_each_fault
from ..core.wording import count, listed
from .details import (
    coverage_summary,
    file_measures,
    outcome_of,
    summary_of,
    tally_files,
    tally_findings,
    text_details,
    unchecked,
)

MAX_OF_A_KIND = 10
_COLORS = {"error": "1;31", "warning": "1;33", "info": "36", "failed": "1;31", "passed": "1;32"}


def wants_color(stream: TextIO) -> bool:
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        from colorama.winterm import enable_vt_processing

        # A console has no TERM, and reads escape codes only once it is told to.
        return enable_vt_processing(stream.fileno())
    return "TERM" in os.environ


def printable(text: str) -> str:
    """Names come from strangers' files, and must not move the cursor, start a line or break XML."""
    if text.isprintable():
        return text
    return "".join(ascii(letter)[1:-1] if _is_unsafe(letter) else letter for letter in text)


def _is_unsafe(letter: str) -> bool:
    # The two joiners are part of ordinary spelling in Persian, in India's scripts and in emoji.
    if letter in "\u200c\u200d":
        return False
    return unicodedata.category(letter) in ("Cc", "Cf", "Cs", "Zl", "Zp") or letter in "\ufffe\uffff"


def render(report: Report, with_verdict: bool = True, color: bool = False) -> str:
    """Files that could not be read are left to the caller, who has a stream for errors."""
    files = one_for_each_fault(report).files
    blocks = ["\n".join(_file_lines(file, with_verdict, color)) for file in files if not file.error]
    if with_verdict and len(report.files) > 1:
        blocks.append("\n".join(_closing_lines(files, color)))
    return "\n\n".join(blocks)


def _closing_lines(files: Sequence[FileReport], color: bool) -> Iterator[str]:
    """The end of a long log is what gets read, so it names the files that need attention."""
    for file in files:
        if file.status is not FileStatus.PASSED:
            outcome = tally_findings(file.findings) if file.status is FileStatus.FAILED else outcome_of(file)
            yield f"{_label(file.status, color)} {printable(file.path)}: {outcome}"
    yield f"{count(len(files), 'file')}: {tally_files(files)}"


def _file_lines(file: FileReport, with_verdict: bool, color: bool) -> Iterator[str]:
    yield printable(file.path)
    shown: Counter[tuple[str, Severity]] = Counter()
    for finding in file.findings:
        shown[finding.check, finding.severity] += 1
        if shown[finding.check, finding.severity] <= MAX_OF_A_KIND:
            yield from _finding_lines(finding, color)
    for (check, severity), total in shown.items():
        if total > MAX_OF_A_KIND:
            rest = total - MAX_OF_A_KIND
            yield f"  {_label(severity, color)} {rest:,} more of {printable(check)}; --json lists them all"
    for (status, reason), ids in unchecked(file).items():
        yield f"  {_label(status, color)} {printable(f'{listed(ids, 6)}: {reason}')}"
    measured = "; ".join(file_measures(file.measures))
    notes = (*file.notes, coverage_summary(file), measured and f"Measured {measured}.")
    yield from (f"  {printable(note)}" for note in notes if note)
    if with_verdict:
        yield f"  {_painted(file.status.upper(), file.status, color)}: {printable(summary_of(file))}"


def _finding_lines(finding: Finding, color: bool) -> Iterator[str]:
    headline = f"{finding.object or 'Scene'}: {finding.message}  [{finding.check}]"
    yield f"  {_label(finding.severity, color)} {printable(headline)}"
    if finding.severity is not Severity.INFO:
        yield from (f"{label:>15}: {printable(text)}" for label, text in text_details(finding))


def _label(word: str, color: bool) -> str:
    return _painted(f"{word:<7}", word, color)


def _painted(text: str, kind: str, color: bool) -> str:
    return f"\x1b[{_COLORS[kind]}m{text}\x1b[0m" if color and kind in _COLORS else text


def say(text: str) -> None:
    print(printable(text), flush=True)
