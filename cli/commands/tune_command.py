"""`sceneproof tune new|serve|report|apply`."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ...core.errors import SceneProofError
from ..shared_options import AddVerb, add_fail_on, add_list, whole_number


def add_verbs(add: AddVerb) -> None:
    tune = add("tune", "let people rate candidates, and evolve parameters towards what they like")
    tune.epilog = None
    tune.set_defaults(run=_run)
    steps = tune.add_subparsers(metavar="STEP", required=True)

    def step(name: str, run: Callable[[argparse.Namespace], None], purpose: str) -> argparse.ArgumentParser:
        parser = steps.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)
        parser.set_defaults(step=run)
        parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")
        if name != "report":
            parser.add_argument(
                "--allow-scripts", action="store_true", help="let the scene run its own Python"
            )
        return parser

    _add_new(step("new", _new, "make a study of the swimmer, or of a scene's properties"))

    option = step("serve", _serve, "serve the page on which people rate or pick").add_argument
    option("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    option(
        "--share",
        nargs="?",
        const="0.0.0.0",
        metavar="ADDRESS",
        help="listen on the network, or on this address of it; the link then carries a token",
    )
    option("--tls", nargs=2, metavar=("CERTIFICATE", "KEY"), help="serve HTTPS, which a headset needs for VR")
    option(
        "--rate-limit",
        type=whole_number(0),
        metavar="N",
        help="requests a minute from one address (default: 600 with --share, otherwise 0 for any number)",
    )

    option = step("report", _report, "write plots and statistics").add_argument
    option("--output", type=Path, metavar="DIR", help="default: STUDY/report")

    option = step("apply", _apply, "write the best candidate into a copy of the scene").add_argument
    option("--output", type=Path, metavar="FILE", help="default: STUDY/best.blend")
    option("--overwrite", action="store_true", help="replace an output that holds other work")
    option("--top-rated", action="store_true", help="take the best that raters saw, not the estimate")
    option("--medium", type=str.lower, choices=("desktop", "vr"), help="default: the one with more answers")
    option("--scene", type=Path, metavar="FILE", help="default: the study's scene, as it is saved now")


def _add_new(parser: argparse.ArgumentParser) -> None:
    subject = parser.add_mutually_exclusive_group(required=True).add_argument
    subject("--swimmer", action="store_true", help="tune the swimmer's 33 parameters")
    subject("--scene", type=Path, metavar="FILE", help="tune the properties in this file's study")
    option = parser.add_argument
    add_list(
        parser, "--parameter", "PATH[=MIN:MAX[:STEP]]", "also tune this property, named by its full data path"
    )
    add_list(parser, "--lock", "NAME[=VALUE]", "keep this parameter as it is, or at a value")
    parser.set_defaults(parameters=[], locks=[])
    option(
        "--optimiser",
        type=str.lower,
        choices=("surrogate", "genetic"),
        default="surrogate",
        help="surrogate learns from every rating (default); genetic is the paper's Algorithm 1",
    )
    option("--question", metavar="TEXT", help="what the page asks the raters")
    option("--seed", type=whole_number(0), metavar="N", help="makes the candidates repeatable")
    add_fail_on(parser, "the mildest new finding that keeps a candidate from the raters")


def _run(options: argparse.Namespace, opened: object) -> int:
    try:
        options.step(options)
    except OSError as error:
        raise SceneProofError(f"{error.filename or options.study}: {error.strerror or error}") from error
    return 0


def _new(options: argparse.Namespace) -> None:
    from ..tools.manage_study import new

    new(options)


def _serve(options: argparse.Namespace) -> None:
    from ..tools.serve_study import serve

    serve(options)


def _report(options: argparse.Namespace) -> None:
    from ...authoring.tuning.study_report import report

    report(options)


def _apply(options: argparse.Namespace) -> None:
    from ..tools.manage_study import apply

    apply(options)
