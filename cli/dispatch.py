"""Turns arguments into a job, and its report into text, files and an exit code."""

import argparse
import contextlib
import errno
import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from ..core.engines.engine_choice import engine_choice
from ..core.errors import SceneProofError
from ..core.findings import Report, Severity
from ..core.wording import count
from ..pipeline.batch.batch_run import run_batch
from ..pipeline.batch.find_files import find_sources
from ..pipeline.process.child import Child
from ..pipeline.process.job import CheckJob, Source
from ..pipeline.process.wheels import provide_libraries
from ..pipeline.verb_jobs import AcceptJob, ApproveJob, Export, ValidateJob, export_format
from ..reports import terminal
from .arguments import build_parser
from .entry import VERBS_WITH_A_WORKER
from .progress_bar import ProgressBar
from .report_files import ReportFiles, write_report
from .run_job import job_from


def run(arguments: Sequence[str], opened: Source | None, child: Child | None) -> int:
    """`child` is a worker that was started ahead."""
    options = build_parser(with_tools=not arguments or arguments[0] not in VERBS_WITH_A_WORKER).parse_args(
        arguments
    )
    if "run" in options:
        return int(options.run(options, opened))
    if getattr(options, "undo", False):
        from .approval_history import undo

        return undo(options, opened)
    return _run(options, opened, child) if "kind" in options else _list_checks(options)


def _list_checks(options: argparse.Namespace) -> int:
    from ..detectors.registry import all_checks, select
    from ..detectors.studio_checks import load_studio_checks
    from ..reports import catalogue

    built_in = all_checks()
    studio = load_studio_checks(options.check_folders or (), {check.id for check in built_in})
    for failure in studio.failures:
        raise SceneProofError(f"{failure.id} did not load: {failure.reason}")
    chosen = select([options.id] if options.id else [], checks=[*built_in, *studio.checks])
    entries = [check.described() for check in chosen]
    print(catalogue.explained(entries) if options.id else catalogue.listing(entries))
    if options.json:
        write_report(options.json, catalogue.as_json(entries))
    return 0


def _run(options: argparse.Namespace, opened: Source | None, child: Child | None) -> int:
    job = _job(options, opened)
    report_files = ReportFiles.of(options)
    report_files.check(job)
    frames = getattr(options, "frames", None)
    if not options.scheduler:
        provide_libraries()
    if getattr(options, "changed_since", None) is not None or getattr(options, "staged", False):
        job, child = _within_reach(job, options, child), None
    bar = ProgressBar(sys.stderr, len(job.sources) or 1)
    with contextlib.ExitStack() as undo:
        try:
            if frames and isinstance(job, ApproveJob | ValidateJob):
                from ..pipeline.verbs.captured_frames import run_frames

                report = run_frames(job, frames, bar)
            else:
                report = run_batch(job, undo, options.jobs, options.scheduler, bar, _say, child)
        except KeyboardInterrupt:
            if len(job.sources) > 1:
                bar.clear()
                _say("interrupted. Run the same command again to resume.")
            raise
        finally:
            bar.clear()
        try:
            show(report, job.gives_verdict)
        finally:
            report_files.write(report, job.fail_on)
    return report.exit_code


def _within_reach(job: CheckJob, options: argparse.Namespace, child: Child | None) -> CheckJob:
    from ..pipeline.batch.reach import changed_files, reached_sources

    if options.frames or any(source.snapshot for source in job.sources):
        raise SceneProofError(
            "--changed-since and --staged take saved files, such as '.' for all in this folder"
        )
    since, bar = options.changed_since, ProgressBar(sys.stderr, len(job.sources))
    changed = changed_files(job.sources, since)
    try:
        reached = reached_sources(job, changed, options.jobs, options.scheduler, bar, child)
    finally:
        bar.clear()
    what = "staged changes" if options.staged else f"changes since {terminal.printable(since)}"
    print_summary(f"The {what} can reach {len(reached):,} of {count(len(job.sources), 'file')}.")
    return replace(job, sources=reached)


def _job(options: argparse.Namespace, opened: Source | None) -> CheckJob:
    has_frames = bool(getattr(options, "frames", None))
    if "other" in options:
        named: tuple[Source, ...] = (Source(options.other),) if options.other else ()
    elif has_frames:
        if len(options.files) > 1 or options.scheduler:
            raise SceneProofError("--frames runs on this machine, against the baseline of at most one FILE")
        named = tuple(map(Source, options.files))
    else:
        named = find_sources(options.files, options.baseline)
    sources = named or ((opened,) if opened and not has_frames else ())
    changes = tuple(" ".join(getattr(options, "changes", None) or ()).replace(",", " ").lower().split())
    if getattr(options, "changes", None) and (has_frames or not changes):
        raise SceneProofError("--change takes the ids of changes in a FILE, and no --frames")
    job: CheckJob = job_from(
        AcceptJob if changes else options.kind,
        options,
        changes=changes,
        is_shared_out=len(sources) > 1,
        sources=sources,
        fail_on=Severity(getattr(options, "fail_on", Severity.ERROR)),
        illustrate=options.html is not None,
        export=_export(options) if "format" in options else None,
    )
    if not has_frames:
        if not sources:
            raise SceneProofError(f"name the FILE to {options.verb}")
        job.check()
    return job


def _export(options: argparse.Namespace) -> Export:
    chosen = export_format(options.format, options.output)
    values = dict(options.sets or ())
    export = Export(chosen, values, options.preset, options.collection, options.output, options.each)
    export = replace(export, engine=engine_choice(options.game_engine, options.project))
    return replace(export, addons=()) if options.no_addons else export


def _say(message: str) -> None:
    print(f"sceneproof: {terminal.printable(message)}", file=sys.stderr)


def show(report: Report, with_verdict: bool = True) -> None:
    for file in report.files:
        if file.error:
            _say(f"{file.path}: {file.error}")
    print_summary(terminal.render(report, with_verdict=with_verdict, color=terminal.wants_color(sys.stdout)))


def print_summary(text: str) -> None:
    if text:
        try:
            print(text, flush=True)
        except OSError as error:
            # The second is what Windows calls a broken pipe.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            # A reader such as `head` has left. The reports and the exit code still count.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
