"""The statistics, `tune report`, and what the command refuses."""

import contextlib
import csv
import json
import os
import shutil
import sqlite3
from xml.etree import ElementTree

import numpy as np
import pytest
from crowd_server import new_study, tune
from workshop import ROOT

from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.parameter_space import Parameter
from sceneproof.authoring.tuning.statistics import Sample, distances, two_way_anova, welch
from sceneproof.authoring.tuning.study import Study, StudyFolder


def table(folder, name):
    with (folder / "report" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize(
    ("vr", "desktop", "rounding", "df", "t", "p", "critical"),
    [
        pytest.param((2.723, 2.085), (1.899, 0.773), 0.0005, 172, 4.998, 1.41861e-06, 1.974, id="table 2"),
        pytest.param((654, 67742), (467, 67779), 0.5, 208, 5.192, 4.92914e-07, 1.971, id="table 3"),
        pytest.param((551, 68206), (558, 47218), 0.5, 201, -0.221, 0.825, 1.972, id="table 4"),
        pytest.param((493, 63831), (256, 59420), 0.5, 208, 6.923, 5.39388e-11, 1.971, id="table 6"),
    ],
)
def test_the_papers_t_tests(vr, desktop, rounding, df, t, p, critical):
    """Its means are printed rounded, so its t and p must lie between those of their extremes."""
    low, result, high = (
        welch(Sample(vr[0] + error, vr[1], 105), Sample(*desktop, 105))
        for error in (-2 * rounding, 0, 2 * rounding)
    )
    assert low.t <= t <= high.t and min(low.p, high.p) <= p <= max(low.p, high.p)
    assert (round(result.df), round(result.t_critical, 3)) == (df, critical)


def test_the_anova_agrees_with_least_squares_and_has_the_shape_of_table_7():
    rng = np.random.default_rng(0)
    first, second = rng.normal(np.arange(4), 1, (9, 4)), rng.normal(np.arange(4) * 1.5, 1, (6, 4))
    values = np.vstack([first, second]).ravel()
    medium, column = np.repeat([0, 1], [36, 24]), np.tile(np.arange(4), 15)

    def unexplained(*factors):
        design = np.hstack([np.ones((60, 1)), *(np.eye(8)[factor] for factor in factors)])
        return np.sum((values - design @ np.linalg.lstsq(design, values, rcond=None)[0]) ** 2)

    fits = [unexplained(), unexplained(medium), unexplained(medium, column), unexplained(4 * medium + column)]
    rows = two_way_anova(first, second)
    assert [row.sum_of_squares for row in rows] == pytest.approx([*-np.diff(fits), fits[3], fits[0]])
    assert rows[0].f == pytest.approx((fits[0] - fits[1]) / (fits[3] / 52))
    rows = two_way_anova(*rng.random((2, 105, 33)))
    assert [row.df for row in rows] == [1, 32, 32, 6864, 6929]
    assert [round(row.f_critical, 2) for row in rows[:3]] == [3.84, 1.45, 1.45]
    assert distances(np.array([[0, 0], [0.6, 0.8]]), np.zeros((3, 2))) == pytest.approx((0.5, 0.7))


def test_the_report_shows_where_the_media_differ_and_keeps_text_as_text(tmp_path):
    names = ("=1+1", '<script>alert("é")</script>, too')
    study = Study(tuple(Parameter(name, -10, 10, 0, 0) for name in names), "genetic", question="<b>Good?</b>")
    folder = StudyFolder(tmp_path)
    folder.write(study)
    with Crowd(study, folder.database) as crowd:
        for medium, sign in (("desktop", 1), ("vr", -1)):
            for _ in range(230):
                candidate = crowd.serve(medium)
                crowd.rate(medium, candidate, round(2.5 + sign * crowd.values(candidate)[names[0]] / 4))
    assert tune("report", tmp_path) == 0
    tests = table(tmp_path, "t_tests")
    assert [row["parameter"] for row in tests] == ["'=1+1", names[1]]
    assert float(tests[0]["t"]) < -10 and float(tests[0]["vr_mean"]) < 0 and tests[0]["generation"] == "3"
    gaps = [float(row["euclidean"]) for row in table(tmp_path, "distances")]
    assert gaps[0] == 0 and gaps[2] > gaps[1] > 0.2
    assert [row["count"] for row in table(tmp_path, "mean_ratings")] == ["100", "100", "30"] * 2
    assert len(table(tmp_path, "parameters")) == 2 * 3 * 2 and len(table(tmp_path, "ratings")) == 460
    assert "'=1+1" in table(tmp_path, "ratings")[0]
    assert float(table(tmp_path, "anova")[2]["p"]) < 1e-6
    page = (tmp_path / "report" / "index.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<b>" not in page and "&lt;script" in page
    plots = list((tmp_path / "report").glob("*.svg"))
    assert len(plots) == 5 and all(ElementTree.parse(plot) and plot.name in page for plot in plots)


@pytest.mark.parametrize("optimiser", ["surrogate", "genetic"])
def test_a_study_without_ratings_has_a_report_but_no_best(tmp_path, capsys, optimiser):
    study = new_study(tmp_path / "study", "--swimmer", "--optimiser", optimiser)
    assert tune("report", study) == 0 and "Nobody has rated" in capsys.readouterr().out
    assert not [row for path in study.glob("report/*.csv") for row in table(study, path.stem)]
    assert not list(study.glob("report/*.svg"))
    assert tune("apply", study) == 2
    assert "nothing has been rated" in capsys.readouterr().err


@pytest.mark.parametrize("optimiser", ["surrogate", "genetic"])
def test_a_report_of_few_ratings_has_no_trends_and_calls_an_estimate_so(tmp_path, capsys, optimiser):
    folder = StudyFolder(study := new_study(tmp_path / "study", "--swimmer", "--optimiser", optimiser))
    with Crowd(folder.read(), folder.database) as crowd:
        for rating in (1, 5, 2):
            for medium in ("desktop", "vr"):
                crowd.rate(medium, crowd.serve(medium), rating)
        liked = crowd.values(crowd.database.ratings["desktop"][1].candidate)
    (study / "report").mkdir()
    for name in ("mean_ratings.csv", "parameter_01_barrel_roll_chance.svg", "mine.svg"):
        (study / "report" / name).touch()
    assert tune("report", study) == 0 and table(study, "t_tests") == table(study, "anova") == []
    assert {plot.name for plot in study.glob("report/*.svg")} == {"ratings.svg", "mine.svg"}
    assert ("\nThe best on vr is an estimate from 3 ratings" in capsys.readouterr().out) == (
        optimiser == "surrogate"
    )
    assert {row["parameter"]: float(row["desktop_top_rated"]) for row in table(study, "best")} == liked


def test_a_report_of_picks_lists_them_and_follows_the_winners(tmp_path):
    folder = StudyFolder(tmp_path)
    folder.write(study := Study((Parameter("a", 0, 1, 0, 0),)))
    with Crowd(study, folder.database) as crowd:
        for _ in range(12):
            shown = crowd.lineup("desktop")
            crowd.pick("desktop", shown, shown[crowd.database.rows(shown).argmax()])
    assert tune("report", tmp_path) == 0
    assert [row["is_picked"] for row in table(tmp_path, "picks")].count("1") == 12
    first, second = (float(row["mean"]) for row in table(tmp_path, "parameters"))
    assert first < second and [plot.name for plot in tmp_path.glob("report/*.svg")] == ["parameter_01_a.svg"]


def test_a_stored_study_is_read_where_nothing_can_be_written(tmp_path, monkeypatch):
    folder = StudyFolder(shutil.copytree(ROOT / "tests" / "stored" / "0.1.0" / "study", tmp_path / "a #1"))
    stored = {path: path.read_bytes() for path in folder.path.iterdir()}
    # Permissions do not hold for root.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    with Crowd(folder.read(), folder.database) as crowd:
        assert crowd.tally("vr") == "6 ratings"
        assert {path: path.read_bytes() for path in folder.path.iterdir()} == stored


def test_a_stored_study_takes_picks_and_keeps_its_ratings(tmp_path):
    folder = StudyFolder(shutil.copytree(ROOT / "tests" / "stored" / "study-1", tmp_path / "study"))
    with Crowd(folder.read(), folder.database) as crowd:
        ratings, shown = list(crowd.database.ratings["desktop"]), crowd.lineup("desktop")
        for key in ("slip", "meant"):
            crowd.pick("desktop", shown, shown[0], key)
        assert crowd.take_back("desktop", "slip")
    with Crowd(folder.read(), folder.database) as crowd:
        assert crowd.database.ratings["desktop"] == ratings and len(ratings) == 12
        assert [pick.key for pick in crowd.database.picks["desktop"]] == ["meant"]


def test_a_stored_study_of_format_1_goes_on(tmp_path, capsys):
    study = shutil.copytree(ROOT / "tests" / "stored" / "study-1", tmp_path / "study")
    folder = StudyFolder(study)
    with Crowd(folder.read(), folder.database) as crowd:
        crowd.rate("vr", crowd.serve("vr"), 2)
        assert crowd.contenders("desktop")[0]["default_speed"] > 3.5
    assert tune("report", study) == 0
    assert "12 ratings on desktop and 1 rating on vr" in capsys.readouterr().out
    text = (study / "study.json").read_text()
    for edited, cause in (
        (json.dumps(json.loads(text) | {"format": 2}), "has format 2"),
        (text.replace('"is_locked": true', '"is_locked": false'), "other parameters"),
        (text[:90], "cannot be read"),
    ):
        (study / "study.json").write_text(edited)
        assert tune("report", study) == 2 and cause in capsys.readouterr().err
    (study / "study.json").write_text(text, encoding="utf-16")
    folder.database.write_bytes(b"not a database" * 100)
    assert tune("report", study) == 2 and "ratings.sqlite cannot be used" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("gone", "missing or empty"),
        ("emptied", "missing or empty"),
        ("UPDATE candidates SET numbers = '[1,' WHERE id = 1", "are damaged"),
        ("UPDATE candidates SET numbers = '[]' WHERE id = 1", "a number for each parameter"),
        ("DELETE FROM candidates WHERE id = 2", "candidate 2 is missing"),
        ("UPDATE members SET candidate = 999", "candidate 999 is missing"),
        ("UPDATE ratings SET rating = 'good'", "the rating 'good'"),
    ],
)
def test_damaged_ratings_are_refused_before_a_report_is_overwritten(tmp_path, capsys, damage, cause):
    study = shutil.copytree(ROOT / "tests" / "stored" / "study-1", tmp_path / "study")
    database = StudyFolder(study).database
    if damage == "gone":
        database.unlink()
    elif damage == "emptied":
        database.write_bytes(b"")
    else:
        with contextlib.closing(sqlite3.connect(database)) as connection, connection:
            connection.execute(damage)
    assert tune("report", study) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (study / "report").exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("new NEW", "--swimmer --scene is required"),
        ("new NEW --swimmer --lock frendliness", "Did you mean 'friendliness'?"),
        ("new NEW --swimmer --lock default_speed=9", "runs from 0 to 5"),
        ("new NEW --swimmer --lock default_speed=1,5", "not a number"),
        ("new NEW --swimmer --seed -1", "not a whole number"),
        ("new NEW --scene a.blend --parameter x=1..2", "not MIN:MAX"),
        ("new OLD --swimmer", "exists already"),
        ("serve NEW", "there is no study"),
        ("serve OLD --port 70000", "port 70000"),
        ("serve OLD --port 0 --tls no.pem no.key", "certificate"),
    ],
)
def test_bad_input_is_one_line_and_leaves_nothing(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    new_study("OLD")
    assert tune(*words.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "NEW").exists() and StudyFolder(tmp_path / "OLD").read()
