"""The engine's part in an export check. It comes last, so it can overrule what was judged without it."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...capture.engines.export_files import export_files
from ...capture.engines.game_engine import EngineCrash, GameEngine, warm_engine
from ...core.baseline.revision import Revision
from ...core.engines.engine_choice import GAME_ENGINES, EngineChoice
from ...core.engines.engine_trip import EngineTrip
from ...core.engines.mismatch import DrawnAspect
from ...core.errors import SceneProofError
from ...core.exchange.portability import format_of
from ...core.findings import CheckStatus, FileReport, Finding, Severity, excused
from ...core.io.project import real_path
from ...core.scene.rendered_scene import Scene
from ...core.verdict import merged
from ...core.wording import Units, listed
from ...detectors.engines import second_opinions as opinions
from ...detectors.engines.engine_causes import causes_of
from ...detectors.engines.engine_import import find_import_complaints
from ...detectors.export.drawn_companions import find_drawn_companions
from ...detectors.registry import id_of
from ..checking.check_runner import CheckRunner
from ..checking.rules import rules_for
from ..delivery.kit_report import status_of
from ..process.job import Event, Progress, Source
from ..process.opened_file import OpenedFile
from ..verb_jobs import ExportCheckJob
from ..verbs.export_attempt import ExportAttempts, JudgedExport, WrittenDraft
from .blender_side import BlenderSide
from .engine_comparison import EngineComparison


def for_engine(job: ExportCheckJob, source: Source) -> ExportCheckJob:
    """Starts the engine, which then loads while Blender works. Its profile stands in for the default one."""
    if not (choice := job.export.engine):
        return job
    if job.profile is None and rules_for(job, source.path).profile.name == "default":
        job = replace(job, profile=GAME_ENGINES[choice.name].profile)
    if not rules_for(job, source.path, EngineTrip).checks:
        return replace(job, export=replace(job.export, engine=None))
    warm_engine(choice)
    return job


def holding_predictions(
    job: ExportCheckJob, events: Generator[Event, None, FileReport]
) -> Generator[Event, None, FileReport]:
    """Of a validation. What an engine is about to test stays behind in the report, and does not count yet."""
    held, passed = list[Finding](), list[Finding]()
    while True:
        try:
            event = next(events)
        except StopIteration as end:
            report: FileReport = end.value
            return replace(report, status=status_of(report, passed, job.fail_on), findings=tuple(held))
        if isinstance(event, Finding) and job.export.engine and opinions.is_prediction(event):
            held.append(event)
        else:
            passed += [event] if isinstance(event, Finding) else []
            yield event


class EngineCheck:
    def __init__(self, job: ExportCheckJob, choice: EngineChoice, source: Source, scratch: Path) -> None:
        self._job, self._choice, self._source, self._scratch = job, choice, source, scratch
        self._runner = CheckRunner(job, rules_for(job, source.path, EngineTrip))

    @classmethod
    def of(cls, attempts: ExportAttempts) -> "EngineCheck | None":
        """None if the job names no engine. It begins with the first draft, which is the likeliest to stay."""
        if not (choice := attempts.job.export.engine):
            return None
        check = cls(attempts.job, choice, attempts.source, attempts.scratch)
        check.begin(attempts.first)
        return check

    def begin(self, written: WrittenDraft) -> GameEngine:
        """The engine imports while Blender does."""
        engine, draft, project = warm_engine(self._choice), written.draft, self._choice.project
        files = export_files(draft.path, draft.output.name, [*written.sources, *draft.folder.rglob("*")])
        settings = draft.output.with_name(f"{draft.output.name}.import")
        is_own = project and settings.is_relative_to(real_path(project)) and settings.is_file()
        engine.begin_loading(draft.path, files, settings if is_own else None)
        return engine

    def judge(
        self, attempt: JudgedExport, predictions: Sequence[Finding]
    ) -> Generator[Progress, None, JudgedExport]:
        """The attempt with the engine's findings, and with the `predictions` as they then stand."""
        runner, earlier = self._runner, [*predictions, *attempt.findings]
        try:
            try:
                trip, earlier = yield from self._compare(attempt, predictions)
            except EngineCrash:
                trip, earlier = yield from self._compare(attempt, predictions)
        except (SceneProofError, RuntimeError) as error:
            runner.fail(runner.checks(EngineTrip), str(error))
            own = []
        else:
            seen = (replace(f, is_export_loss=True, seen_in=trip.title) for f in runner.findings(trip))
            own = list(runner.exit.admit(seen))
        report = replace(attempt.report, status=status_of(attempt.report, earlier, self._job.fail_on))
        report = merged([report, runner.report(self._source.path)])
        return replace(attempt, findings=(*earlier, *own), report=report)

    def _compare(
        self, attempt: JudgedExport, predictions: Sequence[Finding]
    ) -> Generator[Progress, None, tuple[EngineTrip, list[Finding]]]:
        job, runner, written, losses = self._job, self._runner, attempt.written, attempt.findings
        yield Progress(f"Loading the export in {self._choice.title}")
        loaded = (engine := self.begin(written)).loaded()
        trip = EngineTrip(
            self._choice, format_of(job.export.suffix), written.options, loaded, Scene("", Units(), 0, ())
        )
        if loaded.unborrowed:
            runner.notes.append(
                f"The game's import setting {listed(loaded.unborrowed)} names its files, and was left out."
            )
        if loaded.is_refused:
            blind = [
                check for check in runner.checks(EngineTrip) if check.detector is not find_import_complaints
            ]
            runner.skip(blind, f"{trip.title} refuses the export")
            return trip, [*predictions, *losses]

        def side(file: OpenedFile) -> BlenderSide:
            return BlenderSide(file, loaded, trip.format, written.options)

        source = side(OpenedFile(job, self._source, self._scratch))
        comparison = EngineComparison(replace(trip, scene=source.scene), source, engine, runner.illustrates)
        yield from comparison.look(job.objects)
        trip = comparison.trip
        right = comparison.drawn - {difference.object for difference in trip.differences}
        disputed = [f for f in losses if opinions.is_disputable(f) and opinions.names_in(f) <= right]
        trusts_import = comparison.has_doubts and self._has_judged_looks(attempt.report)
        cleared: dict[str, DrawnAspect] = {}
        is_unexplained = not all(any(causes_of(trip, difference)) for difference in trip.differences)
        if disputed or trusts_import or is_unexplained:
            imported = side(
                _ImportedExport(replace(job, scene=None), Source(written.draft.path), self._scratch)
            )
            names = set().union(*map(opinions.names_in, disputed))
            cleared = yield from comparison.second_look(imported, names, trusts_import)
        runner.notes += comparison.notes
        trip = _without_repeats(comparison.trip, losses)
        return trip, list(_overruled(predictions, losses, trip, comparison, cleared))

    def _has_judged_looks(self, round_trip: FileReport) -> bool:
        has_run = {result.id for result in round_trip.checks if result.status is CheckStatus.RAN}
        needed = rules_for(replace(self._job, only=(), skip=()), self._source.path, Revision).checks
        return all(check.id in has_run for check in needed)


class _ImportedExport(OpenedFile):
    def _check_content(self) -> None:
        """That it holds nothing has been told."""


def _without_repeats(trip: EngineTrip, losses: Sequence[Finding]) -> EngineTrip:
    told = (f for f in losses if f.severity is not Severity.INFO or f.check == id_of(find_drawn_companions))
    named = set().union(*map(opinions.names_in, told))
    # What is scaled to nothing shows on neither side.
    boxes = {name: [trip.loaded.meshes[i].box for i in nodes] for name, nodes in trip.owners.hidden.items()}
    sized = (name for name, own in boxes.items() if any(low != high for low, high in own))
    return replace(
        trip,
        differences=tuple(replace(d, is_reported=opinions.is_reported(d, losses)) for d in trip.differences),
        drawn_hidden=tuple(name for name in sized if name not in named),
    )


def _overruled(
    predictions: Iterable[Finding],
    losses: Iterable[Finding],
    trip: EngineTrip,
    comparison: EngineComparison,
    cleared: dict[str, DrawnAspect],
) -> Iterator[Finding]:
    for finding in predictions:
        is_tested = opinions.is_tested(finding, trip, comparison.drawn, comparison.posed)
        yield excused(finding, f"Judged in {trip.title} instead.") if is_tested else finding
    for finding in losses:
        names = opinions.names_in(finding)
        if names and all(name in cleared and opinions.is_about(finding, cleared[name]) for name in names):
            finding = excused(finding, f"Only Blender's own import does that: it is right in {trip.title}.")
        yield finding
