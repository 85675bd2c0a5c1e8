"""The verbs make-collider, compare-proxies, steer-bounce and calibrate."""

import argparse
import math
from pathlib import Path

from ...authoring.collider.collider_requests import PLAYER_M, TARGETS
from ...core.scene.engine_names import BLENDER
from ...pipeline.process.job import Source
from ..shared_options import AddVerb, add_overwrite, add_scene

MAX_COORDINATE = 1e12


def add_verbs(add: AddVerb) -> None:
    parser = _tool(
        add, "make-collider", "fit the cheapest collider whose collisions look right", is_many=True
    )
    parser.set_defaults(run=_make_collider)
    option = parser.add_argument
    option("--for", dest="target", choices=TARGETS, help="what is to read it (default: the profile's engine)")
    purpose = f"the size of what strikes it, if it is itself larger (default: {PLAYER_M:g})"
    option("--against", dest="against_m", type=float, metavar="METRES", help=purpose)
    option("--output", type=Path, metavar="PATH", help="save a copy of FILE with the colliders")

    parser = _tool(add, "compare-proxies", "list the shapes that make-collider tries for a rigid body")
    parser.set_defaults(run=_compare_proxies, target=BLENDER)
    option = parser.add_argument
    option("--collisions", type=int, default=100, metavar="N", help="random collisions to try (default: 100)")
    option("--seed", type=int, default=0, metavar="N", help="of those collisions (default: 0)")
    option(
        "--at-once", type=int, default=10, metavar="N", help="collisions in one frame to afford (default: 10)"
    )
    option("--svg", type=Path, metavar="PATH", help="write the plot of plausibility against cost")
    option("--output", type=Path, metavar="PATH", help="save a copy of FILE with the recommended shape")

    parser = _tool(add, "steer-bounce", "land a bouncing body on a target, with changes that viewers miss")
    parser.set_defaults(run=_steer_bounce)
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("--target", default="", metavar="NAME", help="the object on which it is to land")
    target.add_argument("--point", nargs=3, type=_coordinate, metavar=("X", "Y", "Z"), help="or the place")
    parser.add_argument("--output", type=Path, metavar="PATH", help="save a copy of FILE with the keys baked")

    parser = add(
        "calibrate", "measure which distortions of a collision you notice, and put them in a profile"
    )
    option = parser.add_argument
    option(
        "--profile", type=Path, metavar="PATH", help="the TOML file (default: the nearest sceneproof.toml)"
    )
    option("--only", metavar="KINDS", help="some of angle, speed, spin, gap and delay, separated by commas")
    option(
        "--rounds", type=int, default=1, metavar="N", help="repeat every staircase, and average (default: 1)"
    )
    option("--seed", type=int, metavar="N", help="of the order of the trials (default: a new one)")
    player = parser.add_mutually_exclusive_group()
    player.add_argument("--blender", metavar="PATH", help="the Blender whose window plays the trials")
    player.add_argument("--stdin", action="store_true", help="print each trial as JSON, and read the answers")
    parser.set_defaults(run=_calibrate)


def _tool(add: AddVerb, verb: str, purpose: str, is_many: bool = False) -> argparse.ArgumentParser:
    parser = add(verb, purpose)
    option = parser.add_argument
    add_scene(parser, "the scene")
    if is_many:
        purpose = "one that needs it; may be repeated (default: all that lack one)"
        option("--object", dest="bodies", action="append", metavar="NAME", help=purpose)
    else:
        option("--object", dest="body", required=True, metavar="NAME", help="the body")
    option("--profile", metavar="NAME", help="a built-in profile or a TOML file, for the thresholds")
    option("--json", type=Path, metavar="PATH", help="write the result as JSON")
    add_overwrite(parser)
    return parser


def _coordinate(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise argparse.ArgumentTypeError(f"'{text}' is not a number")
    if abs(value) > MAX_COORDINATE:
        raise argparse.ArgumentTypeError(f"{text} is farther than any scene reaches")
    return value


def _make_collider(options: argparse.Namespace, opened: Source | None) -> int:
    from ..tools.run_motion_tools import make_collider

    return make_collider(options, opened)


def _compare_proxies(options: argparse.Namespace, opened: Source | None) -> int:
    from ..tools.run_motion_tools import compare_proxies

    return compare_proxies(options, opened)


def _steer_bounce(options: argparse.Namespace, opened: Source | None) -> int:
    from ..tools.run_motion_tools import steer_bounce

    return steer_bounce(options, opened)


def _calibrate(options: argparse.Namespace, opened: Source | None) -> int:
    from ..tools.run_calibration import calibrate

    return calibrate(options, opened)
