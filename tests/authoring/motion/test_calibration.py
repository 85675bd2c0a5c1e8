"""Staircases with simulated viewers, and the profile that they write."""

import io
import json
import random
import subprocess
import sys
import tomllib
from dataclasses import fields
from statistics import NormalDist

import numpy as np
import pytest

from sceneproof.authoring.motion import stimuli
from sceneproof.authoring.motion.staircase import GLARING, ThresholdCalibration, Trial
from sceneproof.cli.entry import main
from sceneproof.core.errors import SceneProofError
from sceneproof.core.motion.thresholds import Thresholds, split_gaussian
from sceneproof.core.profiles.profile_writer import write_settings
from sceneproof.pipeline.stages.motion_stage import motion_settings
from sceneproof.pipeline.verb_jobs import ValidateJob

CEILINGS = {name: level for levels in GLARING.values() for name, level in levels.items()}


def ogive(level, threshold):
    return NormalDist(threshold, 0.08 * threshold).cdf(level)


def equation_1(level, threshold):
    return 1 - float(split_gaussian(level, threshold))


def sit_through(calibration, truth, notices, chance):
    while trial := calibration.trial:
        calibration.answer(chance.random() < notices(trial.level, truth[trial.threshold]))
    return calibration


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("notices", "rounds"), [(ogive, 1), (equation_1, 40)])
def test_a_simulated_viewers_thresholds_are_recovered_within_a_tenth(seed, notices, rounds):
    chance = random.Random(seed)
    truth = {name: chance.uniform(0.1, 0.45) * top for name, top in CEILINGS.items()}
    kinds = list(GLARING) if rounds == 1 else ["speed", "delay"]
    found = sit_through(ThresholdCalibration(kinds, rounds, seed), truth, notices, chance).thresholds()
    assert found == pytest.approx({name: truth[name] for kind in kinds for name in GLARING[kind]}, rel=0.1)


def test_the_procedure_is_the_papers():
    assert list(CEILINGS) == [field.name for field in fields(Thresholds)]
    calibration, order = ThresholdCalibration(["speed"], seed=0), []
    assert [each.level for each in calibration.staircases] == [0, 3, 0, 0.95]
    while trial := calibration.trial:
        order.append(trial.threshold)
        calibration.answer(trial.level > 0.3)
    assert len(set(order[:8])) == 2
    assert [len(each.reversals) for each in calibration.staircases] == [8] * 4
    last_fours = [each.reversals[4:] for each in calibration.staircases[:2]]
    assert calibration.thresholds()["faster"] == pytest.approx(np.mean(last_fours), rel=0.002)


@pytest.mark.parametrize("answer", [True, False])
def test_a_viewer_who_always_says_the_same_gives_no_threshold(answer):
    calibration = sit_through(ThresholdCalibration(["delay"]), CEILINGS, lambda *_: answer, random.Random(0))
    assert (calibration.thresholds(), calibration.failures()) == ({}, ["delay_seconds"])


def test_each_trial_shows_its_distortion():
    for name, top in CEILINGS.items():
        right, wrong = (stimuli.picture(Trial(name, level, False), 2.0).points for level in (0, top / 2))
        assert np.abs(right - wrong).max() > 0.05, name
    struck = stimuli.ball_places(Trial("expansion_degrees", 20, False), 2.0)[1]
    assert np.degrees(np.arctan2(struck[1], -struck[0])) == pytest.approx(45)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Ours\nextends = 'unity' # why\n\n[[waivers]]\ncheck = 'uv'\nreason = 'faster = 9'",
        "[checks.motion.collision]\n# faster = 2\nfaster = 0.9 # measured\n"
        "simple_spin_faster = 2\n\n# Next\n[checks.uv]\n",
        "[checks]\r\nmotion.collision.faster = 1\r\nuv = 'info'\r\n",
        "[checks.motion]\ncollision = 'error' # strict\n",
        "[checks.motion]\ncollision = { severity = 'error', slower = 0.2 }\n",
        "checks = { uv = 'off' }\n",
        '\ufeff[checks."motion.collision"]\n"faster" = 3\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_writing_keeps_all_else_in_a_profile(tmp_path, text, encoding):
    path = tmp_path / "sceneproof.toml"
    path.write_bytes((text.removeprefix("\ufeff") if encoding == "utf-16" else text).encode(encoding))
    for _ in range(2):
        write_settings(path, "motion.collision", {"faster": 0.75, "slower": 0.35, "delay_seconds": 0.09})
    settings = motion_settings(ValidateJob(()), tmp_path / "shot.blend")
    assert (settings.faster, settings.slower, settings.delay_seconds) == (0.75, 0.35, 0.09)
    written = path.read_bytes().decode(encoding)
    assert written.count("0.75") == 1
    assert ("\r\n" in written) == ("\r\n" in text) and "\n" not in written.replace("\r\n", "") * (
        "\r" in text
    )
    for kept in (
        "# Ours",
        "# why",
        "'faster = 9'",
        "# faster = 2",
        "# measured",
        "# strict",
        "spin_faster = 2",
        "uv",
    ):
        assert (kept in written) == (kept in text)


def test_a_broken_or_newer_profile_is_left_alone(tmp_path):
    for text in ("[checks", "format = 2"):
        (tmp_path / "a.toml").write_text(text)
        with pytest.raises(SceneProofError, match=r"a\.toml"):
            write_settings(tmp_path / "a.toml", "motion.collision", {"faster": 1.0})
        assert (tmp_path / "a.toml").read_text() == text


def test_calibrate_on_the_command_line(tmp_path):
    command = [sys.executable, "-m", "sceneproof", "calibrate", "--only", "delay", "--stdin"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:
        for line in process.stdout:
            print(
                "distorted" if json.loads(line)["level"] > 0.11 else "natural", file=process.stdin, flush=True
            )
    assert process.returncode == 0
    written = tomllib.loads((tmp_path / "sceneproof.toml").read_text())
    assert written["checks"]["motion"]["collision"] == {"delay_seconds": pytest.approx(0.11, rel=0.1)}


@pytest.mark.parametrize(
    ("arguments", "answers", "words"),
    [
        ("--stdin", "n\nd\n", "stopped after 2 trials"),
        ("--stdin", "maybe\n", "not 'maybe'"),
        ("--only angel", "", "Did you mean 'angle'"),
        ("--profile unity", "", "a .toml file"),
        ("--blender absent-blender", "", "no Blender 'absent-blender'"),
    ],
)
def test_what_cannot_finish_writes_nothing(tmp_path, monkeypatch, capsys, arguments, answers, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.StringIO(answers))
    assert main(["calibrate", *arguments.split()]) == 2
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
