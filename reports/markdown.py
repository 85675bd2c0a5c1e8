"""A short summary for a pull request or a job's page, in the Markdown of GitHub and GitLab."""

import re
from collections.abc import Iterator
from itertools import groupby

from ..core.findings import CheckStatus, FileReport, FileStatus, Finding, Report, Severity
from ..core.same_fault import one_for_each_fault
from ..core.wording import count
from .details import (
    SEVERITY_NOUNS,
    gaps,
    leading_findings,
    outcome_of,
    summary_of,
    tally_files,
    tally_findings,
    verdicts_of,
    worst_first,
)
from .terminal import printable

MARKER = "<!-- sceneproof -->"
"""By which a bot can find its own comment again."""
MAX_CHARACTERS = 60_000
"""GitHub refuses a comment of more than 65,536."""
MAX_FILES, MAX_FINDINGS, MAX_GAPS, MAX_TEXT = 20, 10, 3, 240
# Nothing in such a word is markup, a link, a mention, a reference, an emoji or a formula.
_PLAIN_WORD = re.compile(r"""[("']*(?!www\.)-?(?:[^\W_]+(?:[-.,'][^\W_]+)*[%°]?)?[)"']*[.,:;?]?""", re.I)


def render(report: Report) -> str:
    report = one_for_each_fault(report)
    verdict = ", ".join(verdicts_of(report).values()).capitalize()
    tally = f"{count(len(report.files), 'file')}: {tally_files(report.files)}."
    if report.findings:
        tally += f" {tally_findings(report.findings)}."
    summary = f"{MARKER}\n### SceneProof: {verdict}\n\n{tally}\n"
    blocks = [block for file in worst_first(report.files) if (block := "\n".join(_file_lines(file)))]
    for shown, block in enumerate(blocks):
        if shown == MAX_FILES or len(summary) + len(block) > MAX_CHARACTERS - 100:
            return f"{summary}\nThe full report has {count(len(blocks) - shown, 'more file')}.\n"
        summary += f"\n{block}\n"
    return summary


def _file_lines(file: FileReport) -> Iterator[str]:
    """None for a file that gives nothing to read."""
    faults = [finding for finding in file.findings if finding.severity is not Severity.INFO]
    left_out = gaps(file)
    if file.status is FileStatus.PASSED and not (faults or left_out):
        return
    reason = text(summary_of(file))
    yield f"**{outcome_of(file).capitalize()}** {code(file.path)}: {reason}\n"
    yield from map(_finding_line, shown := leading_findings(faults, MAX_FINDINGS))
    if rest := len(faults) - len(shown):
        yield f"- and {rest:,} more"
    for (status, reason), ids in list(left_out.items())[:MAX_GAPS]:
        which = code(ids[0]) if len(ids) == 1 else count(len(ids), "check")
        yield f"- {'Crashed' if status is CheckStatus.ERROR else 'Did not run'}, {which}: {text(reason)}"
    if rest := sum(map(len, list(left_out.values())[MAX_GAPS:])):
        yield f"- {count(rest, 'more check')} did not run"


def _finding_line(finding: Finding) -> str:
    who = code(finding.object) if finding.object else "the scene"
    who += f" and {len(finding.related):,} more" * bool(finding.related)
    cause = f" Cause: {text(finding.cause)}" * bool(finding.cause)
    noun = SEVERITY_NOUNS[finding.severity].capitalize()
    return f"- **{noun}** in {who} ({code(finding.check)}): {text(finding.message)}{cause}"


def text(words: str) -> str:
    """For the middle of a line. Backslashes would not do: hosts link `@name` and `#12` in spite of them."""
    runs = groupby(_clipped(words).split(), key=lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(run) if is_plain else _span(" ".join(run)) for is_plain, run in runs)


def code(name: str) -> str:
    return _span(_clipped(name))


def _span(content: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", content)), default=0))
    padding = " " * (content.strip("` ") != content or not content)
    return f"{fence}{padding}{content}{padding}{fence}"


def _clipped(words: str) -> str:
    words = printable(words)
    return words if len(words) <= MAX_TEXT else f"{words[: MAX_TEXT - 1]}…"
