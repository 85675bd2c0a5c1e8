"""Runs checks on evidence, and keeps track of how each one fared."""

import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...core.baseline.known_findings import KnownFindings
from ...core.errors import SceneProofError, describe
from ...core.findings import (
    CheckResult,
    CheckStatus,
    Figure,
    FileReport,
    FileStatus,
    Finding,
    Severity,
    excused,
)
from ...core.scene.rendered_scene import Need, Scene
from ...detectors.clay_pictures import Sketcher
from ...detectors.registry import Check, NotApplicable
from ..process.job import Progress
from .rules import Rules


class CheckRunner:
    def __init__(self, rules: Rules, fail_on: Severity = Severity.ERROR, illustrate: bool = False) -> None:
        self._sketcher = Sketcher() if illustrate else None
        self._checks, self._waivers, self._fail_on = list(rules.checks), rules.profile.waivers, fail_on
        ran = (CheckResult(check.id, CheckStatus.RAN) for check in rules.checks)
        self._results = {result.id: result for result in (*ran, *rules.not_run)}
        self._declared = {check.id: check for check in rules.checks}
        self._has_failed = False
        self._excuses: list[tuple[str, Callable[[Finding], Finding]]] = []
        self.illustrates, self.profile = illustrate, rules.profile
        self.notes: list[str] = []
        self.coverage: dict[str, float] = {}
        self.measures: dict[str, float] = {}
        self.figures: list[Figure] = []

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

    def report(self, path: Path) -> FileReport:
        return FileReport(
            str(path),
            self.status,
            self.results,
            notes=tuple(self.notes),
            coverage=self.coverage,
            measures=self.measures,
            figures=tuple(self.figures),
        )

    def checks(self, needs: Need) -> list[Check]:
        """Those that will run on this evidence, with the profile's settings."""
        return self._needing(needs)

    def skip_check(self, check: Check, reason: str, is_moot: bool = False) -> None:
        self._results[check.id] = CheckResult(check.id, CheckStatus.SKIPPED, reason, is_moot)
        self._checks.remove(check)

    def skip(self, needs: Need, reason: str, family: str = "", is_moot: bool = False) -> None:
        for check in self._needing(needs, family):
            self.skip_check(check, reason, is_moot)

    def fail(self, needs: Need, reason: str, family: str = "") -> None:
        """The evidence could not be captured."""
        for check in self._needing(needs, family):
            self._results[check.id] = CheckResult(check.id, CheckStatus.ERROR, reason)

    def drop(self, needs: Need) -> None:
        """These checks get no evidence, and keep the result that they have."""
        self._checks = [check for check in self._checks if not check.needs & needs]

    def excuse(self, needs: Need, excuse: Callable[[Finding], Finding]) -> None:
        """Whatever is found in this evidence goes through `excuse` before it counts."""
        self._excuses += [(check.id, excuse) for check in self._needing(needs)]

    def run(self, needs: Need, evidence: Any) -> Iterator[Finding]:
        return map(self.weigh, self.findings(needs, evidence))

    def findings(self, needs: Need, evidence: Any, family: str = "") -> Iterator[Finding]:
        """Not yet weighed."""
        for check in self._needing(needs, family):
            yield from (self._sketched(finding, evidence) for finding in self._findings(check, evidence))

    def inspect(
        self, scene: Scene, known: KnownFindings | None = None, needs: Need = Need.SCENE, evidence: Any = None
    ) -> Iterator[Finding | Progress]:
        """Run checks that need no baseline, on the scene or on other evidence from it."""
        checks = self._needing(needs)
        for done, check in enumerate(checks):
            yield Progress(f"Checking {check.id}", done, len(checks))
            for finding in self._findings(check, scene if evidence is None else evidence):
                if admitted := self.admit(finding, scene, known):
                    yield admitted

    def admit(self, finding: Finding, scene: Scene, known: KnownFindings | None) -> Finding | None:
        """A finding that needs no baseline, as it is reported. None if it is out of scope."""
        if (
            scene.scope is not None
            and finding.object
            and not scene.scope & {finding.object, *finding.related}
        ):
            return None
        if known and known.covers(finding):
            finding = excused(finding, known.excuse)
        return self._sketched(self.weigh(finding), scene)

    def weigh(self, finding: Finding) -> Finding:
        """Apply the waivers, and count the finding towards the verdict."""
        if check := self._declared.get(finding.check):
            finding = check.graded(finding)
        for excuse in [excuse for check_id, excuse in self._excuses if check_id == finding.check]:
            finding = excuse(finding)
        if waiver := next((waiver for waiver in self._waivers if waiver.covers(finding)), None):
            finding = excused(finding, f"Waived: {waiver.reason}")
        self._has_failed |= finding.severity.rank <= self._fail_on.rank
        return finding

    def _findings(self, check: Check, evidence: Any) -> Iterator[Finding]:
        """A check that crashes is recorded as an error, and the others still run."""
        try:
            yield from check.run(evidence)
        except NotApplicable as reason:
            self._results[check.id] = CheckResult(check.id, CheckStatus.SKIPPED, str(reason), is_moot=True)
        except SceneProofError as error:
            self._results[check.id] = CheckResult(check.id, CheckStatus.ERROR, str(error))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            self._results[check.id] = CheckResult(check.id, CheckStatus.ERROR, describe(error))

    def _sketched(self, finding: Finding, evidence: object) -> Finding:
        return self._sketcher.sketched(finding, evidence) if self._sketcher else finding

    def _needing(self, needs: Need, family: str = "") -> list[Check]:
        return [check for check in self._checks if check.needs & needs and family in ("", check.family)]
