"""`sceneproof capture`: writes a capture folder from Blender, as the reference for other renderers."""

import argparse
from pathlib import Path

from ...core.findings import FileReport
from ...pipeline.process.job import ENGINES, Source
from ...pipeline.verb_jobs import CaptureJob
from ...reports.terminal import printable
from ..run_job import result_of, tool_job
from ..shared_options import AddVerb, add_count, add_list, add_scene, whole_number


def add_verbs(add: AddVerb) -> None:
    parser = add("capture", "write a scene's views as a capture folder, which --frames takes")
    argument = parser.add_argument
    add_scene(parser, "the scene")
    argument(
        "--output", type=Path, required=True, metavar="DIR", help="a new or empty folder, or an old capture"
    )
    add_list(parser, "--camera", "NAME", "only this camera, walkthrough or path")
    add_list(parser, "--walkthrough", "PATH", "also replay this file", Path)
    argument("--orbit", type=whole_number(0, 2000), metavar="N", help="add N views from all around")
    add_list(parser, "--object", "NAME", "what --orbit circles (default: everything)")
    argument("--engine", type=str.lower, choices=ENGINES, help="default: cycles")
    add_count(parser, "--size", (16, 6144), CaptureJob.size, "of the longer side", "PIXELS")
    add_count(parser, "--samples", (1, 4096), CaptureJob.samples, "for the lit picture")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    report = result_of(tool_job(CaptureJob, options, opened, output=options.output.absolute()), FileReport)
    print(printable(" ".join(report.notes)))
    return 0
