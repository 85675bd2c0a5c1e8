"""`sceneproof evaluate`: injects defects, and measures the detectors for new views on them."""

import argparse
from pathlib import Path

from ...core.evaluation_results import MAX_OBJECTS, STYLES, Evaluation, EvaluationRequest
from ...pipeline.process.job import Source
from ...pipeline.verb_jobs import EvaluateJob
from ..run_job import result_of, tool_job
from ..shared_options import AddVerb, add_count, add_list, add_scene, whole_number

_TRIALS = 51


def add_verbs(add: AddVerb) -> None:
    parser = add("evaluate", "inject defects, and measure each detector for new views")
    parser.epilog = "exit codes: 0 measured, 2 it could not be"
    argument = parser.add_argument
    add_scene(parser, "the scene; it is not changed")
    add_list(parser, "--object", "NAME", f"measure on this object (default: the {MAX_OBJECTS} most detailed)")
    argument(
        "--style",
        action="append",
        type=str.lower,
        choices=STYLES,
        help="how frames are rendered; bloom has motion blur too; may be repeated (default: plain)",
    )
    add_count(parser, "--views", (2, 2000), EvaluationRequest.views, "test views of each object")
    add_count(parser, "--seed", (0, 2**32 - 1), EvaluationRequest.seed, "of the views and the defects")
    argument(
        "--sweep",
        nargs="?",
        type=whole_number(2, 10_000),
        const=_TRIALS,
        default=0,
        metavar="N",
        help=f"also try N combinations of settings (default: {_TRIALS}), and print the best as a profile",
    )
    argument(
        "--profile", metavar="NAME", help="a built-in profile or a TOML file, for its [learning] settings"
    )
    argument("--json", type=Path, metavar="PATH", help="write the figures as JSON")
    argument("--html", type=Path, metavar="PATH", help="write them as a web page, with the plots")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    from ...reports import evaluation_report
    from ..report_files import ReportFiles, write_report

    styles = tuple(dict.fromkeys(options.style or EvaluationRequest.styles))
    request = EvaluationRequest(styles, options.views, options.seed, options.sweep)
    job = tool_job(EvaluateJob, options, opened, request=request)
    ReportFiles(json=options.json, html=options.html and str(options.html)).check(job)
    evaluation = result_of(job, Evaluation)
    try:
        print(evaluation_report.as_text(evaluation), flush=True)
    finally:
        # Minutes of work must outlast a reader that has left.
        if options.json:
            write_report(options.json, evaluation_report.as_json(evaluation))
        if options.html:
            write_report(options.html, evaluation_report.as_html(evaluation, job.sources[0].path.name))
    return 0
