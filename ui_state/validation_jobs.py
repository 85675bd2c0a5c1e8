"""Starts the jobs that judge, and files what they say."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from bpy.types import Context

from ..capture.files.snapshot import paint_left_out
from ..capture.rna import dynamic
from ..core.findings import CheckResult, CheckStatus, FileReport, Finding
from ..core.wording import count, listed
from ..pipeline.process.job import BaselineJob, Event
from ..pipeline.verb_jobs import ExportCheckJob, ValidateJob
from . import choices, runner, staleness
from .results import Results
from .review.kept_run import KeptRun
from .review.review_state import WHOLE_SCENE
from .store import relist, say, state
from .watcher import Watcher

EXPORT_TITLE = "The export check"

Then = Callable[[FileReport], None]

on_validating: list[Callable[[], None]] = []
"""Called whenever a job that yields findings has started."""


def chosen_job(context: Context, only: tuple[str, ...] = ()) -> ValidateJob:
    """Of the sidebar's scope, and without the families that are switched off unless `only` names them."""
    return ValidateJob(
        objects=choices.scope_names(context), only=only, skip=() if only else choices.switched_off()
    )


def validate(
    context: Context,
    job: BaselineJob,
    title: str = "Validation",
    *,
    merge: bool = False,
    then: Then = lambda report: None,
    on_end: Callable[[], None] | None = None,
    covered: tuple[str, ...] | None = None,
    is_on_disk: bool = False,
    is_quiet: bool = False,
) -> None:
    """Run any job that yields findings. They replace those on show, or with `merge` bring them up to date.

    `then` hears the report of a job that ran to its end. `covered` names the
    objects that are judged, where something other than the job's `objects` limits them.
    """
    kept = replace(job, only=())
    if isinstance(kept, ExportCheckJob):
        # Checking again must never write a file.
        kept = replace(kept, export=replace(kept.export, output=None))
    covered = job.objects if covered is None else covered
    names = None if covered is None else frozenset(covered)
    notes = [f"Only {count(len(names), 'object')} of the scene: {listed(sorted(names))}."] if names else []
    if images := paint_left_out():
        notes.append(f"Unsaved paint was judged on the first tile only of {listed(images)}. Save the image.")

    def hear(events: list[Event]) -> None:
        findings, report = [event for event in events if isinstance(event, Finding)], events[-1]
        results.add(findings, stamp, run)
        if isinstance(report, FileReport) and not report.error:
            run.conclude()
            results.conclude(report, stamp, names)
            state.passing_options = report.export_options
            if stamp is results.stamp:
                results.notes = (*notes, *results.notes)
            elif not job.only and names is None:
                results.stamp, results.restamped, results.notes = stamp, {}, report.notes
            elif not job.only:
                results.restamped |= dict.fromkeys(names or (), stamp)
            state.changed = results.changed(watcher.edited, watcher.now)
        if findings or isinstance(report, FileReport):
            relist()
        if isinstance(report, FileReport):
            _show_first_finding()
            has_changes = any(entry.run for entry in results.entries)
            state.review.latest = (run, stamp) if has_changes and run.validation else None
            runner.expect_job(has_changes or not report.error)
            if not report.error:
                then(report)

    wanted = replace(job, illustrate=True, may_be_gone=True)
    lender = _unedited_run() if is_quiet else None
    snapshot = lender.source.snapshot if lender else None
    started = runner.start(context, title, wanted, hear, on_end, is_on_disk, True, is_quiet, snapshot)
    assert started.folder
    run = KeptRun(started.job.sources[0], started.folder, lender)
    for hook in on_validating:
        hook()
    state.export_outcome, state.passing_options = "", {}
    is_same_scene = state.is_about(dynamic(context.scene))
    watcher = state.watcher = (
        state.watcher if state.watcher and is_same_scene else Watcher(dynamic(context.scene))
    )
    context.view_layer.update()
    stamp = watcher.stamp(context)
    if not (merge and is_same_scene and state.results and state.results.can_merge(type(job))):
        path = str(choices.saved_path() or "Untitled")
        state.results = Results(path, stamp, names, kept, checks=_left_out(job.only, job.skip))
        state.changed, state.active_index = set(), -1
        state.review.unconfirmed, state.review.once_confirmed = set(), []
        state.retouched |= watcher.now.keys()
    results = state.results
    relist()
    staleness.settle_soon()


def validate_again(context: Context, names: Iterable[str] | None) -> None:
    """Validate these objects, with the others of the same faults, as soon as no other job runs.

    An export is checked again as a whole, with the options that it had.
    """
    wanted = None if names is None else set(names)

    def start(context: Context) -> None:
        results = state.results
        if not results or not state.is_about(dynamic(context.scene)):
            return
        objects = results.scope
        if results.job.checks_an_export:
            covered = None if objects is None else tuple(objects)
            validate(context, results.job, EXPORT_TITLE, then=repeat, covered=covered)
            return
        validate(context, _job_again(results, wanted), merge=True, then=repeat)

    def repeat(report: FileReport) -> None:
        is_export = state.results and state.results.job.checks_an_export
        say(f"{message} The export was checked again, and no file was written" if is_export else message)

    message = "" if state.is_problem else state.message
    runner.afterwards(context.scene.session_uid, start)


def confirm(scene_id: int, names: Iterable[str], then: runner.Sequel | None = None) -> None:
    """Validate these objects again in the background, whenever nothing else wants the worker."""

    def start(context: Context) -> None:
        results, review = state.results, state.review
        wanted = None if WHOLE_SCENE in review.unconfirmed else set(review.unconfirmed)
        if not review.unconfirmed:
            return
        if not (results and state.is_about(dynamic(context.scene)) and results.can_merge(ValidateJob)):
            review.unconfirmed, review.once_confirmed = set(), []
            validate_again(context, wanted)
        else:
            validate(context, _job_again(results, wanted), merge=True, then=conclude, is_quiet=True)

    def conclude(report: FileReport) -> None:
        for sequel in state.review.once_confirmed:
            runner.afterwards(scene_id, sequel)
        state.review.unconfirmed, state.review.once_confirmed = set(), []

    state.review.unconfirmed.update(names)
    state.review.once_confirmed += filter(None, [then])
    runner.when_idle(scene_id, start)


def _unedited_run() -> KeptRun | None:
    """One whose snapshot is still good. Writing another would hold Blender up for as long as a save."""
    if (
        not (state.review.latest and (watcher := state.watcher))
        or watcher.unsure
        or state.review.once_confirmed
    ):
        return None
    run, stamp = state.review.latest
    is_edited = any(stamp.differs(name, watcher.now) for name in watcher.edited)
    return None if is_edited or run.source.path != choices.saved_path() else run


def _job_again(results: Results, wanted: set[str] | None) -> BaselineJob:
    objects = results.scope
    if wanted is not None and results.can_merge(ValidateJob):
        others = (entry.names for entry in results.entries if not wanted.isdisjoint(entry.names))
        objects = frozenset(wanted.union(*others))
    # A family that is switched off can still have been run by hand.
    on_show = {entry.finding.check.partition(".")[0] for entry in results.found}
    skip = tuple(family for family in choices.switched_off() if family not in on_show)
    return replace(results.job, objects=None if objects is None else tuple(sorted(objects)), skip=skip)


def _left_out(only: tuple[str, ...], skip: tuple[str, ...]) -> dict[str, CheckResult]:
    """Unchecked is not passed, also when the user chose to leave it out."""
    reasons = {
        check.id: "not run yet" if only else "switched off under Inspect"
        for check in choices.validating_checks()
        if check.family in skip or (only and check.family not in only and check.id not in only)
    }
    return {name: CheckResult(name, CheckStatus.SKIPPED, reason) for name, reason in reasons.items()}


def _show_first_finding() -> None:
    if state.active is None and state.rows:
        state.active_index = int(state.rows[0].is_open)
        relist()
