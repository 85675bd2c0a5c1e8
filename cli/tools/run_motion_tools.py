"""The command line's side of Compare Proxies and Steer Bounce."""

import argparse
import json
import sys
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any, TypeVar

from ...authoring.motion.proxies import ProxyComparison, ProxyRequest
from ...authoring.motion.steering import Steering, SteeringRequest
from ...core.errors import SceneProofError
from ...pipeline.process.job import Event, Job, Source, Verb
from ...pipeline.process.run import run_to_end
from ...pipeline.process.tasks import Answer, Task
from ...pipeline.process.wheels import provide_libraries
from ...reports.terminal import printable
from ..progress_bar import ProgressBar
from ..report_files import ReportFiles, write_report

T = TypeVar("T")

FORMAT = 1


def compare_proxies(options: argparse.Namespace, opened: Source | None) -> int:
    request = ProxyRequest(
        options.object, options.collisions, options.seed, options.at_once, _output(options)
    )
    request.check()
    comparison = _answer(
        options, opened, Task.of("authoring.motion.motion_jobs:compare_proxies", request), ProxyComparison
    )
    best, first = comparison.recommended, comparison.scores[0]
    headings = [*first.factors, "overall", *(f"{count} at once" for count in first.with_delay)]
    print(f"{'shape':14} {'cost ms':>8}", *(f"{heading:>7}" for heading in headings), sep="  ")
    for score in comparison.scores:
        values = [*score.factors.values(), score.plausibility, *score.with_delay.values()]
        cells = (
            f"{value:{max(len(heading), 7)}.2f}" for value, heading in zip(values, headings, strict=True)
        )
        mark = "recommended" if score is best else "passes" if score.passes else ""
        print("  ".join([f"{score.name:14} {score.cost_seconds * 1e3:8.3f}", *cells, mark]).rstrip())
    _conclude(comparison.verdict, request.output if best else None)
    _write(options.json, asdict(comparison) | {"recommended": best and best.name})
    if options.svg:
        write_report(options.svg, comparison.figure().svg)
    return int(best is None)


def steer_bounce(options: argparse.Namespace, opened: Source | None) -> int:
    point = options.point and (options.point[0], options.point[1], options.point[2])
    request = SteeringRequest(options.object, options.target, point, _output(options))
    steering = _answer(
        options, opened, Task.of("authoring.motion.motion_jobs:steer_bounce", request), Steering
    )
    if steering.is_plausible:
        print("frame    angle   speed  plausibility")
        for nudge in steering.nudges:
            print("{:5} {:+7.1f}° {:6.2f}x {:13.2f}".format(*astuple(nudge)))
        print(", ".join(f"{name} {value:.2f}" for name, value in steering.scores.items()))
    _conclude(steering.verdict, request.output if steering.is_plausible else None)
    kept = ("object", "is_plausible", "verdict", "miss_m", "landing_frame", "nudges", "scores")
    _write(options.json, {name: value for name, value in asdict(steering).items() if name in kept})
    return int(not steering.is_plausible)


def _output(options: argparse.Namespace) -> Path | None:
    path: Path | None = options.output
    if path and (path.suffix.lower() != ".blend" or path.is_dir()):
        raise SceneProofError(f"the output {path} should be a file that ends in .blend")
    if path and not path.absolute().parent.is_dir():
        raise SceneProofError(f"the output {path} cannot be written: there is no such folder")
    return path and path.absolute()


def _answer(options: argparse.Namespace, opened: Source | None, task: Task, kind: type[T]) -> T:
    source = Source(options.file) if options.file else opened
    if source is None:
        raise SceneProofError(f"name the FILE for {options.verb}")
    if (
        options.output
        and options.output.exists()
        and source.path.exists()
        and options.output.samefile(source.path)
    ):
        raise SceneProofError(f"the output {options.output} would overwrite the source")
    job = Job(
        Verb.TASK,
        (source,),
        scene=options.scene,
        profile=options.profile,
        allow_scripts=options.allow_scripts,
        task=task,
    )
    ReportFiles(options.json, html=getattr(options, "svg", None)).check(job)
    provide_libraries()
    bar, answers = ProgressBar(sys.stderr, 1), []

    def hear(event: Event) -> None:
        bar(event)
        answers.extend([event.read(kind)] if isinstance(event, Answer) else [])

    try:
        (report,) = run_to_end(job, hear).files
    finally:
        bar.clear()
    if report.error or (answer := answers[0]) is None:
        raise SceneProofError(f"{source.path}: {report.error}")
    return answer


def _conclude(verdict: str, saved: Path | None) -> None:
    print(printable(f"{verdict} Saved {saved}." if saved else verdict))


def _write(path: Path | None, content: dict[str, Any]) -> None:
    if path:
        write_report(path, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")
