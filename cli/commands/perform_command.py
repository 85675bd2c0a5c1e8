"""The grammar of `sceneproof perform`."""

import argparse
from pathlib import Path

from ...pipeline.process.job import Source
from ..shared_options import AddVerb, add_overwrite, add_scene


def add_verbs(add_verb: AddVerb) -> None:
    parser = add_verb(
        "perform", "read flapping, leaning and voice from a recording, and fly or animate by them"
    )
    parser.epilog = "exit codes: 0 done, 2 a file could not be read or written"
    add = parser.add_argument
    add_scene(parser, "a scene to fly through or animate; it is never changed")
    add("--video", type=Path, metavar="PATH", help="the performer, facing the camera")
    add("--audio", type=Path, metavar="PATH", help="their voice, starting with the video; may be the video")
    add("--mirror", action="store_true", help="swap left and right, as is done for a camera")
    add("--json", type=Path, metavar="PATH", help="write what was seen and heard in each frame")
    add("--object", metavar="NAME", help="the object or camera to fly (default: the course's flyer)")
    add(
        "--drive",
        nargs=4,
        action="append",
        dest="named_drives",
        metavar=("SIGNAL", "PATH", "LOW", "HIGH"),
        help="key the property at a full data path by lean, flap, thrust or loudness; angles are in degrees; "
        "may be repeated (default: the scene's own list)",
    )
    add("--output", type=Path, metavar="PATH", help="the copy to write (default: FILE_flight.blend)")
    add_overwrite(parser)
    add("--keep", type=str.lower, choices=("keyframes", "walkthrough"), help="default: keyframes")
    add(
        "--mode",
        type=str.lower,
        choices=("2d", "3d"),
        default="3d",
        help="side view or free flight (default)",
    )
    add("--speed", type=_positive, default=1.0, metavar="FACTOR", help="scales the flight (default: 1)")
    add("--clearance", type=_positive, metavar="LENGTH", help="kept from surfaces (default: by size)")
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    from ..tools.run_performance import perform

    return perform(options, opened)


def _positive(text: str) -> float:
    try:
        if 0.001 <= (value := float(text)) <= 1000:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"'{text}' is not a number from 0.001 to 1000")
