"""The command line's side of Make Collider and Steer Bounce."""

import argparse
import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TypeVar

from ...authoring.collider.collider_plan import ColliderPlan, FittedCollider
from ...authoring.collider.collider_requests import ColliderJob
from ...authoring.motion.motion_requests import SteeringJob
from ...authoring.motion.steering import Steering
from ...core.errors import SceneProofError
from ...core.wording import listed
from ...pipeline.process.job import Source
from ...pipeline.verb_jobs import check_output
from ...reports.terminal import printable
from ..report_files import ReportFiles, write_report
from ..run_job import result_of, tool_job

M = TypeVar("M", ColliderJob, SteeringJob)

FORMAT = 1
_SCORE_KEYS = ("name", "shape", "cost_seconds", "plausibility", "factors", "with_delay", "passes")


def make_collider(options: argparse.Namespace, opened: Source | None) -> int:
    job = _job(ColliderJob, options, opened)
    plan = result_of(job, ColliderPlan)
    lines = [*(each.verdict for each in plan.colliders), *(f"Left out: {why}." for why in plan.refusals)]
    for line in lines or ["No object lacks a collider."]:
        print(printable(line))
    print(printable(f"Saved {job.output}." if job.output else "Nothing was saved: name an --output."))
    _name_replaced(plan)
    _write(options.json, {"colliders": list(map(_described, plan.colliders)), "left_out": plan.refusals})
    return int(not plan.passes)


def _name_replaced(plan: ColliderPlan) -> None:
    if plan.replaced:
        print(printable(f"In the copy, this replaces {listed(plan.replaced)}."))


def _described(collider: FittedCollider) -> dict[str, object]:
    best = collider.best
    return {
        "objects": collider.objects,
        "for": collider.target,
        "pieces": [piece.shape for piece in best.pieces],
        "gap_m": collider.units.metres(best.gap),
        "plausibility": best.plausibility,
        "passes": best.passes,
    }


def compare_proxies(options: argparse.Namespace, opened: Source | None) -> int:
    job = _job(ColliderJob, options, opened, bodies=(options.body,), is_comparison=True)
    plan = result_of(job, ColliderPlan)
    (comparison,) = plan.colliders
    best, first = comparison.best, comparison.scores[0]
    headings = [*first.factors, "overall", *(f"{count} at once" for count in first.with_delay)]
    print(f"{'shape':14} {'cost ms':>8}", *(f"{heading:>7}" for heading in headings), sep="  ")
    for score in comparison.compared:
        values = [*score.factors.values(), score.plausibility, *score.with_delay.values()]
        cells = (
            f"{value:{max(len(heading), 7)}.2f}" for value, heading in zip(values, headings, strict=True)
        )
        mark = "" if not score.passes else "recommended" if score is best else "passes"
        print("  ".join([f"{score.name:14} {score.cost_seconds * 1e3:8.3f}", *cells, mark]).rstrip())
    _conclude(comparison.verdict, job.output if best.passes else None)
    _name_replaced(plan)
    scores = [{key: getattr(score, key) for key in _SCORE_KEYS} for score in comparison.compared]
    result = {"object": options.body, "at_once": job.at_once, "scores": scores}
    _write(options.json, result | {"recommended": best.name if best.passes else None})
    if options.svg:
        write_report(options.svg, comparison.figure().svg)
    return int(not best.passes)


def steer_bounce(options: argparse.Namespace, opened: Source | None) -> int:
    job = _job(SteeringJob, options, opened)
    steering = result_of(job, Steering)
    if steering.is_plausible:
        print("frame    angle   speed  plausibility")
        for nudge in steering.nudges:
            print("{:5} {:+7.1f}° {:6.2f}x {:13.2f}".format(*astuple(nudge)))
        print(", ".join(f"{name} {value:.2f}" for name, value in steering.scores.items()))
    _conclude(steering.verdict, job.output if steering.is_plausible else None)
    kept = ("object", "is_plausible", "verdict", "miss_m", "landing_frame", "nudges", "scores")
    _write(options.json, {name: value for name, value in asdict(steering).items() if name in kept})
    return int(not steering.is_plausible)


def _job(kind: type[M], options: argparse.Namespace, opened: Source | None, **values: object) -> M:
    job = tool_job(kind, options, opened, output=options.output and options.output.absolute(), **values)
    if output := options.output:
        check_output(output, (".blend",), job.sources[0].path)
        if not output.absolute().parent.is_dir():
            raise SceneProofError(f"the output {output} cannot be written: there is no such folder")
    ReportFiles(options.json, html=getattr(options, "svg", None)).check(job)
    return job


def _conclude(verdict: str, saved: Path | None) -> None:
    print(printable(f"{verdict} Saved {saved}." if saved else verdict))


def _write(path: Path | None, content: dict[str, object]) -> None:
    if path:
        write_report(path, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")
