"""`sceneproof capture`: writes a capture folder from Blender, as the reference for other renderers."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ...core.findings import FileReport
from ...pipeline.jobs import CaptureJob
from ...pipeline.process.job import ENGINES, Source
from ...reports.terminal import printable
from ..number_types import whole_number
from ..run_job import result_of, tool_job


def add_verbs(add: Callable[[str, str], argparse.ArgumentParser]) -> None:
    parser = add("capture", "write a scene's views as a capture folder, which --frames takes")
    argument = parser.add_argument
    argument("file", nargs="?", type=Path, metavar="FILE", help="the scene")
    argument(
        "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder, or an old capture"
    )
    argument("--scene", metavar="NAME", help="the scene to use (default: the one that the file opens on)")
    argument(
        "--camera",
        dest="cameras",
        action="append",
        default=[],
        metavar="NAME",
        help="only this camera, walkthrough or path; may be repeated",
    )
    argument(
        "--walkthrough",
        dest="walkthroughs",
        action="append",
        default=[],
        type=Path,
        metavar="PATH",
        help="also replay this file; may be repeated",
    )
    argument(
        "--orbit", type=whole_number(0, 2000), default=0, metavar="N", help="add N views from all around"
    )
    argument(
        "--object",
        dest="objects",
        action="append",
        metavar="NAME",
        help="what --orbit circles (default: everything); may be repeated",
    )
    argument("--engine", type=str.lower, choices=ENGINES, help="default: cycles")
    argument(
        "--size",
        type=whole_number(16, 6144),
        default=CaptureJob.size,
        metavar="PIXELS",
        help="of the longer side (default: %(default)s)",
    )
    argument(
        "--samples",
        type=whole_number(1, 4096),
        default=CaptureJob.samples,
        metavar="N",
        help="for the lit picture (default: %(default)s)",
    )
    argument(
        "--allow-scripts", action="store_true", help="let the file run its own Python scripts and drivers"
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    report = result_of(tool_job(CaptureJob, options, opened, output=options.output.absolute()), FileReport)
    print(printable(" ".join(report.notes)))
    return 0
