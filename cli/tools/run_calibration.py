"""Calibrate on the command line, and the writing of its result."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from ... import play_calibration
from ...authoring.motion.staircase import GLARING, ThresholdCalibration
from ...core.errors import SceneProofError
from ...core.io.launcher import launch, running_blender
from ...core.io.toml_file import CONFIG_NAME, absolute, find_config
from ...core.profiles.profile_writer import write_settings
from ...core.wording import count, listed
from ...detectors.motion.collision import find_implausible_collisions
from ...detectors.registry import id_of
from ...pipeline.process.job import Source

_CHECK = id_of(find_implausible_collisions)
_ANSWERS = {"natural": False, "n": False, "distorted": True, "d": True}


def profile_for(scene_file: Path, chosen: Path | None = None) -> Path:
    """Where the result will go. It fails now if it would then, before anyone has sat through the trials."""
    path = chosen or find_config(scene_file) or absolute(scene_file).with_name(CONFIG_NAME)
    if path.suffix.lower() != ".toml":
        raise SceneProofError(f"the profile to write is a .toml file, not '{path}'")
    write_settings(path, _CHECK, {"delay_seconds": 1.0}, is_dry_run=True)
    return path


def keep(calibration: ThresholdCalibration, profile: Path) -> str:
    """Writes the thresholds that were found, and says so."""
    found, failures = calibration.thresholds(), calibration.failures()
    values = ", ".join(f"{name} = {value}" for name, value in found.items())
    unsettled = f"The answers never settled for {listed(failures, 13)}."
    if not found:
        raise SceneProofError(f"{unsettled} Nothing was written.")
    try:
        write_settings(profile, _CHECK, found)
    except SceneProofError as error:
        raise SceneProofError(f"{error}. The result was {values}") from None
    written = f"Wrote {count(len(found), 'threshold')} to {profile}: {values}."
    return f"{written} {unsettled}" if failures else written


def calibrate(options: argparse.Namespace, opened: Source | None) -> int:
    kinds = [kind.strip().lower() for kind in (options.only or ",".join(GLARING)).split(",") if kind.strip()]
    calibration = ThresholdCalibration(kinds, options.rounds, options.seed)
    profile = profile_for(opened.path if opened else Path("scene"), options.profile)
    if options.stdin:
        _ask_on_stdin(calibration)
    else:
        _ask_in_window(calibration, kinds, options)
    if calibration.trial:
        raise SceneProofError(
            f"it was stopped after {count(len(calibration.answers), 'trial')}. Nothing was written."
        )
    print(keep(calibration, profile), file=sys.stderr if options.stdin else sys.stdout)
    return int(bool(calibration.failures()))


def _ask_on_stdin(calibration: ThresholdCalibration) -> None:
    while trial := calibration.trial:
        print(json.dumps({"threshold": trial.threshold, "level": trial.level}), flush=True)
        if not (line := sys.stdin.readline()):
            return
        if (word := line.strip().lower()) not in _ANSWERS:
            raise SceneProofError(f"an answer is 'natural' or 'distorted', not {line.strip()[:40]!r}")
        calibration.answer(_ANSWERS[word])


def _ask_in_window(calibration: ThresholdCalibration, kinds: list[str], options: argparse.Namespace) -> None:
    """The window runs the same staircases from the same seed, and hands back its answers."""
    blender = shutil.which(options.blender or running_blender() or "blender")
    if not blender:
        raise SceneProofError(
            f"there is no Blender '{options.blender or 'blender'}' for the trials; name one with --blender"
        )
    with tempfile.TemporaryDirectory(prefix="sceneproof-") as folder:
        answers = Path(folder) / "answers.json"
        request = json.dumps([kinds, options.rounds, calibration.seed, str(answers)])
        window = launch(play_calibration, request, program=(blender, "--factory-startup", "--python"))
        try:
            log = window.communicate()[0].decode(errors="replace")
        finally:
            window.kill()
        if not answers.exists() and window.returncode:
            last_words = log.strip().rpartition("\n")[2]
            raise SceneProofError(f"Blender ended before the trials did: {last_words}")
        for is_noticed in json.loads(answers.read_bytes()) if answers.exists() else ():
            calibration.answer(is_noticed)
