"""The command line: turns arguments into a job, and its report into text, files and an exit code."""

import argparse
import contextlib
import io
import os
import sys
import tempfile
import traceback
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import SceneProofError
from ..core.findings import Report, Severity
from ..detectors.registry import all_checks, select
from ..detectors.studio_checks import load_studio_checks
from ..reports import catalogue, terminal
from .arguments import build_parser
from .job import Export, Job, Source, Verb, export_format
from .progress_bar import ProgressBar
from .report_files import ReportFiles, write_report
from .run import run_to_end
from .wheels import provide_libraries


def main(arguments: Sequence[str] | None = None, opened: Source | None = None) -> int:
    """`opened` is the file that Blender has open, which stands in when no FILE is named."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        options = build_parser().parse_args(arguments)
        if "run" in options:
            return int(options.run(options, opened))
        return _list_checks(options) if options.verb == "checks" else _run(options, opened)
    except Exception as error:
        return _give_up(error)
    except SystemExit as done:
        # --help and --version; inside Blender an exit must stay a return value.
        return int(done.code or 0)
    except KeyboardInterrupt:
        return 130


def main_in_blender(arguments: Sequence[str]) -> int:
    """Judges the open file as it is in memory, with whatever earlier scripts did to it."""
    import bpy

    from ..capture.snapshot import take_snapshot

    if not bpy.data.filepath:
        return main(arguments)
    with tempfile.TemporaryDirectory(prefix="sceneproof-") as folder:
        try:
            # Blender would print that it saved a file, which reads as if it were the user's.
            with contextlib.redirect_stdout(io.StringIO()):
                snapshot = take_snapshot(Path(folder))
        except Exception as error:
            return _give_up(error)
        return main(arguments, Source(Path(bpy.data.filepath), snapshot))


def _give_up(error: Exception) -> int:
    """Left to Python or Blender, a crash would exit with 1 or 0, and pass for a verdict."""
    if isinstance(error, SceneProofError):
        print(f"sceneproof: {terminal.printable(str(error))}", file=sys.stderr)
    else:
        traceback.print_exception(error)
    return 2


def _list_checks(options: argparse.Namespace) -> int:
    built_in = all_checks()
    studio = load_studio_checks(options.check_folders, {check.id for check in built_in})
    for failure in studio.failures:
        raise SceneProofError(f"{failure.id} did not load: {failure.reason}")
    chosen = select([options.id] if options.id else [], checks=[*built_in, *studio.checks])
    entries = [check.described() for check in chosen]
    print(catalogue.explained(entries) if options.id else catalogue.listing(entries))
    if options.json:
        write_report(options.json, catalogue.as_json(entries))
    return 0


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    job = _job(options, opened)
    report_files = ReportFiles(options.json, options.junit, options.html)
    report_files.check(job)
    provide_libraries()
    bar = ProgressBar(sys.stderr, len(job.sources))
    try:
        report = run_to_end(job, bar)
    finally:
        bar.clear()
    _show(report, job.verb)
    report_files.write(report, job.fail_on)
    return report.exit_code


def _job(options: argparse.Namespace, opened: Source | None) -> Job:
    files = filter(None, [options.other]) if options.verb == Verb.COMPARE else options.files
    sources = tuple(map(Source, files)) or ((opened,) if opened else ())
    job = Job(
        Verb(options.verb),
        sources,
        baseline=getattr(options, "baseline", None),
        require_baseline=getattr(options, "require_baseline", False),
        scene=options.scene,
        objects=options.objects and tuple(options.objects),
        only=tuple(options.only),
        skip=tuple(options.skip),
        profile=options.profile,
        check_folders=tuple(options.check_folders),
        fail_on=Severity(getattr(options, "fail_on", Severity.ERROR)),
        use_cache=not options.no_cache,
        allow_scripts=options.allow_scripts,
        engine=options.engine,
        walkthroughs=tuple(options.walkthroughs),
        learn=getattr(options, "learn", False),
        illustrate=options.html is not None,
        reference=getattr(options, "reference", None),
        export=_export(options) if options.verb == Verb.EXPORT_CHECK else None,
    )
    job.check()
    return job


def _export(options: argparse.Namespace) -> Export:
    chosen = export_format(options.format, options.output)
    return Export(chosen, dict(options.settings), options.preset, options.collection, options.output)


def _show(report: Report, verb: Verb) -> None:
    for file in report.files:
        if file.error:
            print(f"sceneproof: {terminal.printable(f'{file.path}: {file.error}')}", file=sys.stderr)
    if text := terminal.render(
        report, with_verdict=verb is not Verb.APPROVE, color=terminal.wants_color(sys.stdout)
    ):
        try:
            print(text, flush=True)
        except BrokenPipeError:
            # A reader such as `head` has left. The reports and the exit code still count.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
