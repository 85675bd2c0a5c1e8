"""Tries the remedies of an export's losses on the worker's copy, and keeps only those that cure.

Each trial builds on the cures before it. One that brings a new loss is no cure.
"""

from collections.abc import Generator, Iterator
from dataclasses import field, replace

from ...core.baseline.layout import Layout
from ...core.errors import SceneProofError
from ...core.exchange.export_options import NEEDING_A_READER, as_flags
from ...core.exchange.portability import SELECTION_OPTIONS
from ...core.exchange.remedies import Treatment, advice, can_be_tried, in_sentence, untried
from ...core.exchange.written_file import WrittenExport
from ...core.findings import FileStatus, Finding, Remedy, Severity
from ...core.lazy_dataclass import dataclass
from ...core.wording import listed
from ...detectors.baseline.color import find_color_changes
from ...detectors.baseline.scene_changes import find_added, find_missing
from ...detectors.baseline.shape import find_shape_changes
from ...detectors.contract.clip_changes import find_clip_changes
from ...detectors.export.losses import find_dropped_features
from ...detectors.registry import id_of
from ..process.job import Event, Progress
from .export_attempt import ExportAttempts, JudgedExport

MIN_TRIALS, MAX_TRIALS = 3, 8
MAX_TRIED_OBJECTS = 200
"""Over all trials, each of which compares every object again."""

_Loss = tuple[str, str, str | None]
"""A check, a topic and an object."""


@dataclass(frozen=True)
class _Candidate:
    remedy: Remedy
    """With only the options that it changes."""
    treatment: Treatment
    is_single: bool = True


@dataclass
class _Outcomes:
    cures: dict[_Loss, _Candidate] = field(default_factory=dict)
    harms: dict[_Loss, tuple[_Candidate, Finding]] = field(default_factory=dict)
    """What would cure it, at the price of another loss."""
    tried: set[str] = field(default_factory=set)


def proved_attempt(attempts: ExportAttempts) -> Generator[Event, None, JudgedExport]:
    """The attempt to report and deliver. For an output, it has the unset options that cure a loss."""
    first = yield from attempts.judge(attempts.first)
    return (yield from _Trials(attempts, first).run())


class _Trials:
    def __init__(self, attempts: ExportAttempts, first: JudgedExport) -> None:
        self._attempts, self._outcomes = attempts, _Outcomes()
        self._chosen = self._best = first
        """The one to report, and the one with all cures so far."""
        self._treatment = Treatment({})
        self._passing: dict[str, str] = {}
        self._notes: list[str] = []

    def run(self) -> Generator[Event, None, JudgedExport]:
        budget = min(max(MAX_TRIED_OBJECTS // max(self._attempts.object_count, 1), MIN_TRIALS), MAX_TRIALS)
        for done in range(budget if self._best.report.status is not FileStatus.ERROR else 0):
            if not (candidate := self._next_candidate()):
                break
            step = f"Trying: {in_sentence(candidate.remedy.fix)}"
            yield Progress(step, done, budget, if_fatal="the exporter crashed in a trial of other options")
            self._outcomes.tried.add(candidate.treatment.identity)
            treatment = self._treatment.plus(candidate.treatment)
            try:
                trial = yield from self._attempts.attempt(treatment)
            except (SceneProofError, RuntimeError):
                continue
            if trial.report.status is not FileStatus.ERROR:
                self._weigh(candidate, treatment, trial)
        report = self._chosen.report
        report = replace(report, notes=(*report.notes, *self._notes), export_options=self._passing)
        return replace(self._chosen, findings=tuple(map(self._explained, self._distinct())), report=report)

    def _candidates(self, finding: Finding) -> list[_Candidate]:
        """Its remedies that would change anything, and last those for its two likeliest causes at once."""
        found = []
        for remedy in filter(can_be_tried, finding.remedies):
            options = self._attempts.changes(remedy.options, self._chosen.written)
            # The job's objects are exported by selecting them.
            if options is None or (self._attempts.selects and options.keys() & SELECTION_OPTIONS):
                continue
            if options or remedy.edit:
                edits = (remedy.edit,) if remedy.edit else ()
                found.append(_Candidate(replace(remedy, options=options), Treatment(options, edits)))
        # A finding on several objects has the same remedy for each.
        alike: dict[str, list[_Candidate]] = {}
        for candidate in found:
            alike.setdefault(candidate.treatment.identity, []).append(candidate)
        found = [
            replace(same[0], treatment=same[0].treatment.widened([c.treatment for c in same]))
            for same in alike.values()
        ]
        if second := next((c for c in found if c.remedy.cause != found[0].remedy.cause), None):
            first, together = found[0].remedy, found[0].treatment.plus(second.treatment)
            fix = f"{first.fix.removesuffix('.')}. Also {in_sentence(second.remedy.fix)}"
            cause = "; and ".join(filter(None, (first.cause, second.remedy.cause)))
            if together.identity not in alike:
                found.append(_Candidate(Remedy(fix, dict(together.options), cause=cause), together, False))
        return found

    def _next_candidate(self) -> _Candidate | None:
        """Options that the gate may set come first, then other options, then edits."""
        waiting = [
            (not self._is_ours_to_set(c.treatment), bool(c.treatment.edits), rank, finding.severity.rank, c)
            for finding in _faults(self._best)
            for rank, c in enumerate(self._candidates(finding))
            if c.treatment.identity not in self._outcomes.tried
        ]
        if not waiting:
            return None
        chosen = min(waiting, key=lambda entry: entry[:-1])[-1]
        alike = [c.treatment for *_, c in waiting if c.treatment.identity == chosen.treatment.identity]
        return replace(chosen, treatment=chosen.treatment.widened(alike))

    def _is_ours_to_set(self, treatment: Treatment) -> bool:
        is_unset = not treatment.options.keys() & {*self._attempts.first.options, *NEEDING_A_READER}
        return bool(self._attempts.job.export.output) and is_unset and not treatment.edits

    def _weigh(self, candidate: _Candidate, treatment: Treatment, trial: JudgedExport) -> None:
        before, after = _losses(self._best), _losses(trial)
        # An object that is gone has no other fault.
        gone = {name for check, _, name in after.keys() - before.keys() if check == id_of(find_missing)}
        if not (cured := {loss for loss in before.keys() - after.keys() if loss[2] not in gone}):
            return
        worse = (
            finding
            for loss, finding in after.items()
            if (loss not in before or finding.severity.rank < before[loss].severity.rank)
            and not self._was_masked(loss, cured)
        )
        if harm := next(worse, None):
            self._outcomes.harms = dict.fromkeys(cured, (candidate, harm)) | self._outcomes.harms
            return
        self._outcomes.cures |= dict.fromkeys(cured, candidate)
        self._best, self._treatment = trial, treatment
        if self._is_ours_to_set(treatment):
            self._chosen, self._outcomes.harms = trial, {}
            names = listed(sorted({name for *_, name in cured if name}))
            example = next(finding for loss, finding in before.items() if loss in cured)
            self._notes.append(
                f"The gate chose {as_flags(candidate.treatment.options)}, which was left unset, "
                f"to cure {example.check}{f' on {names}' if names else ''}."
            )
        elif not treatment.edits and trial.report.status is FileStatus.PASSED:
            self._passing = dict(treatment.options)

    def _was_masked(self, loss: _Loss, cured: set[_Loss]) -> bool:
        """What was missing, still or misshapen could not show its other faults."""
        checks, (check, _, name) = self._attempts.rules.checks, loss
        mended = {old for old, _, obj in cured if obj == name}
        if mended & {id_of(find_missing), id_of(find_dropped_features)}:
            return True
        of_place = {id_of(find_shape_changes), *(c.id for c in checks if c.takes(Layout))}
        of_surface = {id_of(find_color_changes), *(c.id for c in checks if c.takes(WrittenExport))}
        return check in of_surface and bool(mended & of_place)

    def _distinct(self) -> Iterator[Finding]:
        """A finding that another's remedy cures too, on the same objects, was a symptom of that fault."""
        cured: list[tuple[Finding, _Candidate, set[str | None]]] = []
        for finding in _faults(self._chosen):
            cures = [self._outcomes.cures.get(loss) for loss in _losses_in(finding)]
            if cures[0] and all(cure is cures[0] for cure in cures):
                cured.append((finding, cures[0], {name for *_, name in _losses_in(finding)}))

        def is_lead(finding: Finding, cure: _Candidate) -> bool:
            own = (candidate.treatment.identity for candidate in self._candidates(finding))
            return finding.check != id_of(find_color_changes) and cure.treatment.identity in own

        leads = [entry for entry in cured if is_lead(*entry[:2])]
        symptoms = {
            id(finding)
            for finding, cure, names in cured
            if not is_lead(finding, cure)
            for lead, same, covered in leads
            if same is cure and lead.severity.rank <= finding.severity.rank
            # What arrives in the wrong place may be known by no name of the source's.
            if names <= covered or finding.check == id_of(find_added)
        }
        of_clips = [(lead, cure) for lead, cure, _ in leads if lead.check == id_of(find_clip_changes)]
        symptoms |= {
            id(finding)
            for finding, cure, _ in cured
            if finding.frame is not None or finding.check == id_of(find_dropped_features)
            for lead, same in of_clips
            if same is cure and lead.severity.rank <= finding.severity.rank
        }
        return (finding for finding in self._chosen.findings if id(finding) not in symptoms)

    def _explained(self, finding: Finding) -> Finding:
        own, outcomes = self._candidates(finding), self._outcomes
        plain = [remedy for remedy in finding.remedies if not can_be_tried(remedy)]
        if finding.severity is Severity.INFO:
            return untried(finding, [*(c.remedy for c in own), *plain])

        def worded(candidate: _Candidate) -> Remedy:
            """As this finding has it, where the trial was first asked for by another."""
            same = (c.remedy for c in own if c.treatment.identity == candidate.treatment.identity)
            return next(same, candidate.remedy)

        losses = _losses_in(finding)
        if cured := {loss: worded(outcomes.cures[loss]) for loss in losses if loss in outcomes.cures}:
            fix = " ".join(dict.fromkeys(f"{advice(remedy)}." for remedy in cured.values()))
            if rest := [name for loss in losses if loss not in cured and (name := loss[2])]:
                fix += f" That does not cure {listed(rest)}."
            remedy = next(iter(cured.values()))
            return replace(finding, cause=remedy.cause or finding.cause, fix=fix)
        if harmful := next((outcomes.harms[loss] for loss in losses if loss in outcomes.harms), None):
            remedy, harm = worded(harmful[0]), harmful[1]
            price = f"{harm.object}: {in_sentence(harm.message)}" if harm.object else harm.message
            fix = f"A trial cured it but brought another loss: {in_sentence(advice(remedy))}. {price}"
            return replace(
                finding, cause=remedy.cause or finding.cause, fix=f"{untried(finding, plain).fix} {fix}"
            )
        if waiting := [c.remedy for c in own if c.treatment.identity not in outcomes.tried]:
            return untried(finding, waiting)
        finding = untried(finding, plain)
        in_vain = "; ".join(in_sentence(advice(c.remedy)) for c in own if c.is_single)
        return replace(finding, fix=f"{finding.fix} Tried in vain: {in_vain}.") if in_vain else finding


def _faults(attempt: JudgedExport) -> list[Finding]:
    return [finding for finding in attempt.findings if finding.severity is not Severity.INFO]


def _losses_in(finding: Finding) -> list[_Loss]:
    names: list[str | None] = [name for name in (finding.object, *finding.related) if name] or [None]
    return [(finding.check, finding.topic, name) for name in names]


def _losses(attempt: JudgedExport) -> dict[_Loss, Finding]:
    return {loss: finding for finding in reversed(_faults(attempt)) for loss in _losses_in(finding)}
