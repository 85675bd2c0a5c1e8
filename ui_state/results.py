"""The findings on show. A run that covers part of the scene, or some of the checks, is merged into them."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import field, replace

from ..core.findings import (
    CheckResult,
    CheckStatus,
    Figure,
    FileReport,
    FileStatus,
    Finding,
    Report,
    Severity,
)
from ..core.lazy_dataclass import dataclass
from ..core.same_fault import echo_pairs, joined
from ..pipeline.process.job import BaselineJob
from ..pipeline.verb_jobs import ValidateJob
from .review.kept_run import KeptRun

_numbers = itertools.count()


@dataclass(eq=False)
class Stamp:
    """A signature of each object as it was when a run began."""

    signatures: dict[str, str] = field(default_factory=dict)
    waiting: set[str] = field(default_factory=set)
    """Not read yet, and not touched since."""

    def differs(self, name: str, now: Mapping[str, str]) -> bool:
        return name not in self.waiting and self.signatures.get(name) != now.get(name)


@dataclass(frozen=True, eq=False)
class ListedFinding:
    finding: Finding
    stamp: Stamp
    number: int = field(default_factory=lambda: next(_numbers))
    joins: tuple["ListedFinding", ...] = ()
    """The two that it stands for, where two checks saw one fault."""
    run: KeptRun | None = None
    """For a change from the baseline, the validation that found it."""

    @property
    def parts(self) -> tuple["ListedFinding", ...]:
        """As the checks reported them."""
        return self.joins or (self,)

    @property
    def names(self) -> tuple[str, ...]:
        return self.finding.names

    @property
    def identity(self) -> tuple[str, str | None, str, tuple[str, ...]]:
        """The same for one fault from run to run."""
        return self.finding.check, self.finding.object, self.finding.topic, self.finding.related


@dataclass
class Results:
    path: str
    stamp: Stamp
    scope: frozenset[str] | None = None
    """The objects that were judged; None for the whole scene."""
    job: BaselineJob = field(default_factory=ValidateJob)
    """What a run must keep to bring these results up to date."""
    found: list[ListedFinding] = field(default_factory=list)
    """As the checks reported them. Later runs are merged into these."""
    entries: list[ListedFinding] = field(default_factory=list)
    """One for each fault: what people see."""
    checks: dict[str, CheckResult] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    coverage: dict[str, float] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    figures: tuple[Figure, ...] = ()
    is_complete: bool = False
    """False while the first run lasts, and for good if it was cancelled or failed."""
    restamped: dict[str, Stamp] = field(default_factory=dict)
    """The objects that were validated again since."""

    def count(self, severity: Severity) -> int:
        return sum(entry.finding.severity is severity for entry in self.entries)

    @property
    def not_checked(self) -> list[CheckResult]:
        """Crashes first."""
        others = [check for check in self.checks.values() if check.status is not CheckStatus.RAN]
        return sorted(others, key=lambda check: check.status is not CheckStatus.ERROR)

    @property
    def has_crash(self) -> bool:
        return any(check.status is CheckStatus.ERROR for check in self.checks.values())

    def can_merge(self, kind: type[BaselineJob]) -> bool:
        """Whether a run of this kind can be merged in."""
        return self.is_complete and isinstance(self.job, kind)

    def add(self, findings: Iterable[Finding], stamp: Stamp, run: KeptRun | None = None) -> None:
        """A fault that an earlier run found too takes the place of its old entry."""
        new = [ListedFinding(finding, stamp, run=run if finding.change_id else None) for finding in findings]
        if again := {entry.identity for entry in new}:
            self._keep([e for e in self.found if e.stamp is stamp or e.identity not in again] + new)

    def remove(self, entries: Iterable[ListedFinding]) -> None:
        parts = {part for entry in entries for part in entry.parts}
        self._keep([entry for entry in self.found if entry not in parts])

    def restore(self, entries: Iterable[ListedFinding]) -> None:
        """Those that were removed, in place of whatever was said of their faults since."""
        parts = [part for entry in entries for part in entry.parts]
        again = {part.identity for part in parts}
        self._keep([entry for entry in self.found if entry.identity not in again] + parts)

    def restamp(self, entries: Iterable[ListedFinding], stamp: Stamp) -> None:
        """For those that an edit of their objects has left as they are."""
        chosen = set(entries)
        self._keep([replace(entry, stamp=stamp) if entry in chosen else entry for entry in self.found])

    def conclude(self, report: FileReport, stamp: Stamp, names: frozenset[str] | None) -> None:
        """Drop what the finished run looked for and did not find again. `names` is its scope."""
        judged = {check.id for check in report.checks if check.status is not CheckStatus.ERROR}

        is_whole = stamp is self.stamp or names == self.scope

        def is_refuted(entry: ListedFinding) -> bool:
            covered = names is None or is_whole or not names.isdisjoint(entry.names)
            return entry.stamp is not stamp and covered and entry.finding.check in judged

        self._keep([entry for entry in self.found if not is_refuted(entry)])
        for check in report.checks:
            # A check that has nothing to judge on one object still ran on the others.
            if is_whole or check.status is CheckStatus.ERROR:
                self.checks[check.id] = check
        self.coverage |= report.coverage
        if is_whole:
            self.measures |= report.measures
            self.figures = tuple(
                {figure.title: figure for figure in (*self.figures, *report.figures)}.values()
            )
        if stamp is self.stamp:
            self.notes, self.is_complete = report.notes, True

    def changed(self, candidates: Iterable[str], now: Mapping[str, str]) -> set[str]:
        """The judged objects that are no longer as they were validated."""
        return {
            name
            for name in candidates
            if (self.scope is None or name in self.scope)
            and self.restamped.get(name, self.stamp).differs(name, now)
        }

    def as_report(self, more_notes: Iterable[str] = ()) -> Report:
        findings = sorted((e.finding for e in self.found), key=lambda f: (f.severity.rank, f.object or ""))
        status = FileStatus.FAILED if self.count(Severity.ERROR) else FileStatus.PASSED
        file = FileReport(
            self.path,
            status,
            tuple(self.checks.values()),
            tuple(findings),
            notes=(*self.notes, *more_notes),
            coverage=self.coverage,
            measures=self.measures,
            figures=self.figures,
        )
        if not self.is_complete:
            file = replace(file, error="The validation did not finish.")
        return Report((replace(file, status=FileStatus.ERROR) if file.error or self.has_crash else file,))

    def _keep(self, found: list[ListedFinding]) -> None:
        pairs = echo_pairs([entry.finding for entry in found])
        pairs = {change: echo for change, echo in pairs.items() if _saw_the_same(found[change], found[echo])}
        echoes = set(pairs.values())
        self.found = found
        self.entries = [
            _joined(entry, found[pairs[index]]) if index in pairs else entry
            for index, entry in enumerate(found)
            if index not in echoes
        ]


def _saw_the_same(change: ListedFinding, echo: ListedFinding) -> bool:
    """Not if the object was edited between their runs: one is then out of date, and the other is not."""
    old, new = change.stamp.signatures, echo.stamp.signatures
    return all(old[name] == new[name] for name in change.names if name in old and name in new)


def _joined(change: ListedFinding, echo: ListedFinding) -> ListedFinding:
    return replace(change, finding=joined(change.finding, echo.finding), joins=(change, echo))
