"""`sceneproof capture`: writes a capture folder from Blender, as the reference for other renderers."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path

from ...pipeline.process.job import ENGINES, CaptureRequest, Job, Source, Verb
from ...pipeline.process.tasks import Task
from ..number_types import whole_number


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
        action="append",
        default=[],
        metavar="NAME",
        help="only this camera, walkthrough or path; may be repeated",
    )
    argument(
        "--walkthrough",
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
        action="append",
        metavar="NAME",
        help="what --orbit circles (default: everything); may be repeated",
    )
    argument("--engine", type=str.lower, choices=ENGINES, help="default: cycles")
    argument(
        "--size",
        type=whole_number(16, 6144),
        default=CaptureRequest.size,
        metavar="PIXELS",
        help="of the longer side (default: %(default)s)",
    )
    argument(
        "--samples",
        type=whole_number(1, 4096),
        default=CaptureRequest.samples,
        metavar="N",
        help="for the lit picture (default: %(default)s)",
    )
    argument(
        "--allow-scripts", action="store_true", help="let the file run its own Python scripts and drivers"
    )
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    from ...core.errors import SceneProofError
    from ...pipeline.process.run import run_to_end
    from ...pipeline.process.wheels import provide_libraries
    from ...reports.terminal import printable
    from ..progress_bar import ProgressBar

    if not (source := Source(options.file) if options.file else opened):
        raise SceneProofError("name the FILE to capture")
    request = CaptureRequest(
        options.output.absolute(), tuple(options.camera), options.orbit, options.size, options.samples
    )
    job = Job(
        Verb.TASK,
        (source,),
        scene=options.scene,
        objects=options.object and tuple(options.object),
        allow_scripts=options.allow_scripts,
        engine=options.engine,
        walkthroughs=tuple(options.walkthrough),
        task=Task.of("pipeline.verbs.sweep_scene:write_capture", request),
    )
    provide_libraries()
    bar = ProgressBar(sys.stderr, 1)
    try:
        (report,) = run_to_end(job, bar).files
    finally:
        bar.clear()
    if report.error:
        raise SceneProofError(f"{report.path}: {report.error}")
    print(printable(" ".join(report.notes)))
    return 0
