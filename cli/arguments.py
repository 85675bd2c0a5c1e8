"""The command line's grammar: one parser for `sceneproof`, `blender -c sceneproof` and batch.py."""

import argparse
import math
import re
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..core.discovery import modules_of
from ..core.engines.engine_choice import GAME_ENGINES
from ..core.errors import SceneProofError
from ..core.exchange.kit_paths import EACH, NAME
from ..core.io.suffixes import EXPORT_SUFFIXES
from ..core.profiles import BUILT_IN
from ..pipeline.process.job import ENGINES
from ..pipeline.verb_jobs import ApproveJob, CompareJob, ExportCheckJob, ValidateJob
from . import commands
from .shared_options import add_allowed_folders, add_fail_on, add_list, add_reports, add_scene, whole_number

_FILE_TYPES = ".blend, glTF, FBX, OBJ, USD, STL or PLY"
_EXIT_CODES = "exit codes: 0 passed, 1 a finding at or above --fail-on, 2 a file or a check could not be run"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SceneProofError(f"{message} (see '{self.prog} --help')")


def build_parser(with_tools: bool = True) -> argparse.ArgumentParser:
    """Without the tools' verbs, their modules need not be loaded."""
    parser = _Parser(
        prog="sceneproof",
        description="Tells which object of a Blender scene looks wrong, where and why.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"SceneProof {__version__}")
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)

    def verb(name: str, purpose: str) -> argparse.ArgumentParser:
        return verbs.add_parser(
            name, help=purpose, description=purpose, epilog=_EXIT_CODES, allow_abbrev=False
        )

    approve = verb("approve", "store today's look as the baseline")
    approve.set_defaults(kind=ApproveJob)
    _add_files(approve)
    _add_frames(approve)
    _add_shared(approve, "approve only this object, or accept that it is gone")
    approve.add_argument("--learn", action="store_true", help="also train the detectors that judge new views")
    purpose = "accept only the changes with these ids, which a report gives"
    approve.add_argument("--change", dest="changes", action="extend", nargs="+", metavar="ID", help=purpose)
    approve.add_argument("--message", metavar="TEXT", help="record why, for 'sceneproof diff' to show")
    purpose = "take back the last approval of FILE, or the last one under the working folder"
    approve.add_argument("--undo", action="store_true", help=purpose)

    validate = verb("validate", "run every check; those against the baseline when there is one")
    validate.set_defaults(kind=ValidateJob)
    _add_files(validate)
    _add_frames(validate)
    _add_checking(validate, "judge only this object")
    validate.add_argument("--require-baseline", action="store_true", help="make a missing baseline an error")
    add = validate.add_mutually_exclusive_group().add_argument
    purpose = (
        "only the files that the changes since this git revision can reach, also through links and textures"
    )
    add("--changed-since", metavar="REV", help=purpose)
    add("--staged", action="store_true", help="only the files that git's staged changes can reach")

    compare = verb("compare", "judge OTHER with REFERENCE as its baseline, and store nothing")
    compare.set_defaults(kind=CompareJob)
    compare.add_argument("reference", type=Path, metavar="REFERENCE", help=_FILE_TYPES)
    compare.add_argument("other", nargs="?", type=Path, metavar="OTHER", help="any of those types")
    _add_checking(compare, "judge only this object")

    export = verb("export-check", "validate, export, import again and compare")
    export.set_defaults(kind=ExportCheckJob)
    _add_files(export)
    _add_export(export)
    _add_checking(export, "export and judge only this object")

    checks = verb("checks", "list the checks, or explain one")
    checks.add_argument("id", nargs="?", metavar="ID", help="a check or a family")
    checks.add_argument("--json", type=Path, metavar="PATH", help="write the list as JSON")
    _add_checks_folder(checks)
    for module in modules_of(commands) if with_tools else ():
        module.add_verbs(verb)
    return parser


def _add_files(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", type=Path, metavar="FILE", help=f"{_FILE_TYPES}; a folder; or a pattern")
    add("--baseline", type=Path, metavar="DIR", help="the baseline folder (default: FILE.sceneproof)")


def _add_frames(parser: argparse.ArgumentParser) -> None:
    purpose = "take a capture folder from any renderer in place of a scene; needs no Blender"
    parser.add_argument("--frames", type=Path, metavar="DIR", help=purpose)


def _add_export(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", type=str.lower, choices=list(EXPORT_SUFFIXES), help="default: that of --output")
    add("--output", type=Path, metavar="PATH", help="write the export here, but only if the check passes")
    purpose = f"export and gate each prop alone, at its own origin; --output then holds {NAME}"
    add("--each", type=str.lower, choices=EACH, help=purpose)
    purpose = "also load and draw the export in this game engine, under its profile"
    add("--in", dest="game_engine", type=str.lower, choices=list(GAME_ENGINES), help=purpose)
    purpose = "a game whose import and render settings, or three.js, to use; it is only read"
    add("--project", type=Path, metavar="DIR", help=purpose)
    add("--no-addons", action="store_true", help="export without the glTF add-ons of your preferences")
    add("--preset", metavar="NAME", help="an operator preset of the exporter, by its name or its path")
    add("--collection", metavar="NAME", help="export only this collection, with its exporter's settings")
    purpose = "an option of Blender's exporter, such as export_apply=true"
    add_list(parser, "--set", "KEY=VALUE", purpose, _assignment)


def _add_checking(parser: argparse.ArgumentParser, object_help: str) -> None:
    _add_shared(parser, object_help)
    add_fail_on(parser, "the mildest severity that fails")


def _add_shared(parser: argparse.ArgumentParser, object_help: str) -> None:
    add = parser.add_argument
    add_scene(parser)
    add_list(parser, "--object", "NAME", object_help)
    for flag, verb in (("--only", "run only"), ("--skip", "leave out")):
        add(flag, action="extend", type=_names, metavar="IDS", help=f"{verb} these checks or families")
    add("--engine", type=str.lower, choices=ENGINES, help="what renders the sweeps")
    add_list(parser, "--walkthrough", "PATH", "also replay this recorded walkthrough", Path)
    add("--profile", metavar="NAME", help=f"{', '.join(BUILT_IN)}, or the path of a TOML file")
    _add_checks_folder(parser)
    add_reports(parser, "or into FOLDER/ with an index")
    add_allowed_folders(parser)
    purpose = "reuse no report, and render every object, also those that seem unchanged"
    add("--no-cache", action="store_false", dest="use_cache", help=purpose)
    _add_farm(parser)


def _add_farm(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("libraries and farms").add_argument
    purpose = "work on this many files at once (default: as many as the cores and the memory allow)"
    add("--jobs", type=whole_number(1), metavar="N", help=purpose)
    purpose = "give up on a file that takes longer"
    add("--timeout", dest="timeout_s", type=_seconds, metavar="SECONDS", help=purpose)
    purpose = "give up on a file that needs more, such as 8GB"
    add("--max-memory", dest="max_memory_bytes", type=_size, metavar="SIZE", help=purpose)
    add("--scheduler", metavar="ADDRESS", help="send the work to this Dask scheduler")


def _add_checks_folder(parser: argparse.ArgumentParser) -> None:
    purpose = "also use the checks in this folder's Python files"
    add_list(parser, "--checks-folder", "DIR", purpose, Path, "check_folders")


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not KEY=VALUE")
    return key.strip(), value.strip()


def _seconds(text: str) -> float:
    return _quantity(text, {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}, "a time such as 90, 10m or 2h")


def _size(text: str) -> int:
    powers = {"m": 20, "g": 30, "t": 40}
    units = {f"{letter}{end}": 2**power for letter, power in powers.items() for end in ("", "b", "ib")}
    return math.ceil(_quantity(text, {"": 2**20} | units, "a size such as 500MB or 8GB"))


def _quantity(text: str, units: dict[str, int], example: str) -> float:
    found = re.fullmatch(r"(\d{0,15}\.?\d{1,15}) *([a-z]*)", text.strip().lower())
    if not found or found[2] not in units or not float(found[1]):
        raise argparse.ArgumentTypeError(f"'{text}' is not {example}")
    return float(found[1]) * units[found[2]]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
