"""Runs checks on evidence, and keeps track of how each one fared."""

import traceback
from collections.abc import Iterator, Sequence
from typing import Any

from ..core.errors import SceneProofError, describe
from ..core.evidence import Need
from ..core.findings import CheckResult, CheckStatus, FileStatus, Finding, Severity
from ..detectors.registry import Check, NotApplicable


class Judge:
    def __init__(self, checks: Sequence[Check], fail_on: Severity) -> None:
        self._checks, self._fail_on = [check for check in checks if check.is_on], fail_on
        self._results = {check.id: CheckResult(check.id, CheckStatus.RAN) for check in self._checks}
        self._has_failed = False

    @property
    def needs(self) -> Need:
        """The union of what the checks that are not skipped need."""
        needs = Need(0)
        for check in self._checks:
            needs |= check.needs
        return needs

    @property
    def results(self) -> tuple[CheckResult, ...]:
        return tuple(self._results.values())

    @property
    def status(self) -> FileStatus:
        if any(result.status is CheckStatus.ERROR for result in self.results):
            return FileStatus.ERROR
        return FileStatus.FAILED if self._has_failed else FileStatus.PASSED

    def skip(self, needs: Need, reason: str) -> None:
        self._mark(needs, CheckStatus.SKIPPED, reason)
        self._checks = [check for check in self._checks if not check.needs & needs]

    def fail(self, needs: Need, reason: str) -> None:
        """The evidence could not be captured."""
        self._mark(needs, CheckStatus.ERROR, reason)

    def run(self, needs: Need, evidence: Any) -> Iterator[Finding]:
        """A check that crashes is recorded as an error, and the others still run."""
        for check in self._checks:
            if not check.needs & needs:
                continue
            try:
                for finding in check.run(evidence):
                    self._has_failed |= finding.severity.rank <= self._fail_on.rank
                    yield finding
            except NotApplicable as reason:
                self._results[check.id] = CheckResult(check.id, CheckStatus.SKIPPED, str(reason))
            except SceneProofError:
                raise
            except Exception as error:
                traceback.print_exc()
                self._results[check.id] = CheckResult(check.id, CheckStatus.ERROR, describe(error))

    def _mark(self, needs: Need, status: CheckStatus, reason: str) -> None:
        for check in self._checks:
            if check.needs & needs:
                self._results[check.id] = CheckResult(check.id, status, reason)
