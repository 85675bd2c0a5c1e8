"""The evaluate verb, and the statistics of its sweep."""

import tomllib

import numpy as np
import pytest
from workshop import add, add_texture, new_file, read_json, run_here, save, sceneproof

from sceneproof.core.evaluation_results import COMBINED, DETECTORS, SettingsTrial
from sceneproof.core.profiles.learning_settings import LearningSettings
from sceneproof.detectors.evaluation import settings_sweep
from sceneproof.detectors.evaluation.bench import roc_of
from sceneproof.pipeline.verb_jobs import EvaluateJob


@pytest.mark.capture
def test_the_command_measures_every_detector_and_prints_a_usable_profile(tmp_path):
    new_file()
    add_texture(add("monkey", "<Head>"), tmp_path / "paint.png")
    path = save(tmp_path / "head.blend")
    before = path.read_bytes()
    (tmp_path / "sceneproof.toml").write_text("[learning]\nviews = 32\nradius = 0.5\n")
    reports = ("--json", tmp_path / "auc.json", "--html", tmp_path / "auc.html")
    done = sceneproof("evaluate", path, "--views", 4, "--style", "toon", "--sweep", 2, *reports)
    assert done.returncode == 0, done.stderr
    figures = read_json(tmp_path / "auc.json")
    assert list(figures["auc"]) == [*DETECTORS, COMBINED]
    assert figures["auc"]["hausdorff"] == 1 and figures["auc"][COMBINED] > 0.8
    assert figures["results"][0]["frames"]["displacement"] == 4
    LearningSettings(**tomllib.loads(done.stdout[done.stdout.index("# The best") :])["learning"])
    page = (tmp_path / "auc.html").read_text()
    assert page.count("<img") == 1 + 5 * 3 and "<Head>" not in page
    assert path.read_bytes() == before and not list(tmp_path.glob("*.sceneproof"))


@pytest.mark.parametrize(
    ("objects", "settings", "cause"),
    [
        (None, "", "has no object to measure on"),
        (("Lamp",), "", "no object named 'Lamp'"),
        (None, "[learning]\ncolor_descriptor = 18", "from 1 to 17"),
    ],
)
def test_what_cannot_be_measured_is_refused_with_its_cause(tmp_path, objects, settings, cause):
    new_file()
    (tmp_path / "sceneproof.toml").write_text(settings)
    assert cause in run_here(EvaluateJob, save(tmp_path / "empty.blend"), objects=objects).error


def test_the_area_is_the_chance_that_a_faulty_frame_outscores_a_sound_one():
    assert roc_of(np.array([0.0, 1, 2, 3]), np.array([2.0, 5]))[1] == (2.5 + 4) / 8


def test_the_sweep_finds_the_setting_that_matters_and_keeps_the_others():
    random, base = np.random.default_rng(0), LearningSettings()

    def auc(settings):
        return 0.8 + 0.1 * (settings.radius == 0.5) + random.normal(0, 0.001)

    planned = settings_sweep.plan(base, 102, seed=0)
    trials = [
        SettingsTrial("Prop", settings_sweep.levels_of(s), {name: auc(s) for name in DETECTORS})
        for s in planned
    ]
    analysis = next(settings_sweep.analyses(trials))
    assert [effect.setting for effect in analysis.effects if effect.p < 1e-4] == ["radius"]
    assert analysis.tree.splitlines()[1].startswith("  radius 0.5: AUC 0.900")
    best = tomllib.loads(settings_sweep.best_profile(trials, base))["learning"]
    assert LearningSettings(**best) == LearningSettings(radius=0.5)
