"""Makes a job of the command line's options, and runs a tool's job to its end."""

import argparse
import sys
from typing import TypeVar

from ..core.errors import SceneProofError
from ..pipeline.process.job import Event, J, Job, Source
from ..pipeline.process.supervisor import run_to_end
from ..pipeline.process.wheels import provide_libraries
from .progress_bar import ProgressBar

E = TypeVar("E", bound=Event)


def job_from(kind: type[J], options: argparse.Namespace, **values: object) -> J:
    """An option fills the field that is named as its `dest`. One that was left out keeps the default."""
    given = {
        name: tuple(value) if isinstance(value, list) else value
        for name, value in vars(options).items()
        if value is not None
    }
    return kind.of(given | values)


def tool_job(kind: type[J], options: argparse.Namespace, opened: Source | None, **values: object) -> J:
    """On FILE, or else on the file that Blender has open."""
    if not (source := Source(options.file) if options.file else opened):
        raise SceneProofError(f"name the FILE for {options.verb}")
    job = job_from(kind, options, sources=(source,), **values)
    job.check()
    return job


def result_of(job: Job, kind: type[E]) -> E:
    """Its first event of this kind."""
    provide_libraries()
    bar, results = ProgressBar(sys.stderr, 1), []

    def on_event(event: Event) -> None:
        bar(event)
        if isinstance(event, kind):
            results.append(event)

    try:
        (report,) = run_to_end(job, on_event).files
    finally:
        bar.clear()
    if report.error:
        raise SceneProofError(f"{report.path}: {report.error}")
    return results[0]
