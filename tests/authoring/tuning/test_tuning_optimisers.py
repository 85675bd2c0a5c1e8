"""Both optimisers, with simulated raters. tools/benchmark_tuning.py compares them over 20 seeds."""

from dataclasses import replace

import numpy as np
import pytest
from simulated_raters import SimulatedRater, simulate_picks, simulate_study

from sceneproof.authoring.swimmer.parameters import PARAMETERS
from sceneproof.authoring.tuning import genetic
from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.parameter_space import Parameter, Space
from sceneproof.authoring.tuning.study import OPTIMISERS, Study, TunedScene
from sceneproof.authoring.tuning.surrogate import Surrogate
from sceneproof.core.errors import SceneProofError

PLAIN = Space([Parameter(f"p{n}", 0, 1000, 0, 0) for n in range(33)])
SCENE = TunedScene("any.blend", "Scene")


def test_duplicates_are_merged_and_the_top_quarter_is_kept():
    rng = np.random.default_rng(0)
    dolphins = PLAIN.random(80, rng)
    # The first gets a 5 and a 0, so its mean is below all the others'.
    rated, ratings = np.vstack([dolphins[:1], dolphins]), np.array([5, 0, *np.linspace(3, 4.9, 79)])
    born = genetic.next_generation(PLAIN, rated, ratings, rng)
    assert born.shape == (100, 33)
    assert np.array_equal(born[:25], dolphins[:-26:-1])


def test_roulette_one_point_crossover_and_one_percent_mutation():
    parents = np.arange(1.0, 5)[:, None] + np.zeros(33)
    born = genetic.children(PLAIN, parents, np.array([4.0, 3, 1, 0]), 20_000, np.random.default_rng(1))
    is_inherited = np.isin(born, parents)
    assert 1 - is_inherited.mean() == pytest.approx(0.01, rel=0.05)
    assert born[~is_inherited].mean() == pytest.approx(500, rel=0.03)
    assert [np.mean(born == n) for n in (1, 2, 3, 4)] == pytest.approx([0.5, 0.375, 0.125, 0], abs=0.012)
    twins = born.reshape(-1, 2, 33)[is_inherited.reshape(-1, 66).all(axis=1)]
    cuts = np.diff(twins[:, 0]) != 0
    assert cuts.sum(axis=1).max() == 1 and cuts.any(axis=0).all()
    assert (np.ptp(twins.sum(axis=1), axis=1) == 0).all()


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_the_media_start_alike_and_part_ways_within_ranges_steps_and_locks(optimiser):
    parameters = (replace(PARAMETERS[0], is_locked=True), *PARAMETERS[1:])
    with Crowd(Study(parameters, optimiser, seed=4)) as crowd:
        served = [[crowd.serve(medium) for _ in range(3)] for medium in ("desktop", "vr")]
        members = crowd.database.members
        assert members["desktop"][0] == members["vr"][0]
        for done in range(100 if optimiser == "genetic" else 30):
            assert optimiser != "genetic" or list(members["desktop"]) == [0]
            crowd.rate("desktop", crowd.serve("desktop"), done % 6)
        assert crowd.serve("desktop") in members["desktop"][1]
        assert crowd.serve("vr") in members["vr"][0] and list(members["vr"]) == [0]
        crowd.rate("desktop", served[0][0], 3)
        for values in (*map(crowd.values, crowd.database.values), *crowd.contenders("desktop")):
            assert values["barrel_roll_chance"] == PARAMETERS[0].value
            assert values["near_player_speed"] <= values["default_speed"]
            pairs = [(n, n.replace("_min", "_max")) for n in values if "_min" in n and "distance" not in n]
            assert len(pairs) == 7 and all(values[low] <= values[high] for low, high in pairs)
            assert all(p.min <= values[p.name] <= p.max for p in PARAMETERS)
            assert all(round(values[p.name], 2) == values[p.name] for p in PARAMETERS)


@pytest.mark.parametrize("taste", ["separate", "trade-offs"])
def test_the_surrogate_does_with_200_simulated_ratings_what_algorithm_1_does_with_600(taste):
    learned = simulate_study("surrogate", taste, 0, (150, 200))
    bred = simulate_study("genetic", taste, 0, (600,))
    assert bred.newest_generation > bred.served[:100].mean() + 0.5
    assert learned.recommended[150] > bred.newest_generation + 0.3
    assert learned.served[150:].mean() > bred.newest_generation


def test_the_surrogate_finds_what_matters_among_many_ratings_and_a_pure_interaction():
    rng = np.random.default_rng(2)
    rater, rated, model = SimulatedRater(PLAIN, "separate", 2), PLAIN.random(1200, rng), Surrogate(PLAIN)
    model.learn(rated, np.array([rater.rate(row) for row in rated], float))
    assert set(np.flatnonzero(model.relevance > 0.5)) == set(rater.columns)
    few = Space(PLAIN.free[:6])
    rated, model = few.random(80, rng), Surrogate(few)
    model.learn(
        rated,
        np.round(2.5 + 2.4 * (rated[:, 1] / 500 - 1) * (rated[:, 4] / 500 - 1) + rng.normal(0, 0.4, 80)),
    )
    best = model.best() / 500 - 1
    assert best[1] * best[4] > 0.6


def check_all(crowd, is_broken):
    while candidate := crowd.unchecked():
        crowd.set_fault(candidate, "It is torn." * is_broken(crowd.values(candidate)))


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_broken_candidates_are_replaced_even_where_taste_leads_into_them(optimiser):
    study = Study((Parameter("a", 0, 1, 0, 0), Parameter("b", 0, 3, 1, 0)), optimiser, scene=SCENE)
    with Crowd(study, media=["desktop"]) as crowd:
        assert crowd.serve("desktop") is None
        for _ in range(110 if optimiser == "genetic" else 40):
            check_all(crowd, lambda values: values["a"] > 0.6)
            values = crowd.values(candidate := crowd.serve("desktop"))
            assert values["a"] <= 0.6
            crowd.rate("desktop", candidate, round(8 * values["a"]))
        assert values["a"] > 0.2 and crowd.contenders("desktop")[1]["a"] > 0.5
        if optimiser == "genetic":
            assert [len(rows) for rows in crowd.populations["desktop"].generations()] == [100, 100]
        else:
            assert len(crowd.database.faults) < 100


@pytest.mark.parametrize("step", [0, 0.5])
def test_a_study_of_nothing_but_broken_candidates_says_so(step):
    with Crowd(Study((Parameter("a", 0, 1, step, 0),), scene=SCENE)) as crowd:  # noqa: SIM117
        with pytest.raises(SceneProofError, match=r"all broken.*torn"):
            for _ in range(50):
                check_all(crowd, lambda values: True)


def test_a_study_whose_previews_are_made_again_is_not_all_broken():
    with Crowd(Study((Parameter("a", 0, 1, 0, 0),), "genetic", scene=SCENE), media=["desktop"]) as crowd:
        check_all(crowd, lambda values: values["a"] > 0.4)
        sound = list(filter(crowd.is_sound, crowd.database.faults))
        for candidate in sound:
            crowd.make_again(candidate)
        assert len(crowd.database.faults) > 40 and crowd.unchecked() in sound


@pytest.mark.parametrize("taste", ["separate", "trade-offs"])
def test_60_simulated_picks_find_a_taste_among_33_parameters(taste):
    assert simulate_picks(taste, 0, 60) > 4.4


def test_picks_and_ratings_teach_one_model_and_can_be_taken_back(tmp_path):
    study, path = Study((Parameter("a", 0, 1, 0, 0), Parameter("b", 0, 1, 0, 0))), tmp_path / "ratings.sqlite"
    with Crowd(study, path) as crowd:
        for turn in range(10):
            rows = crowd.database.rows(shown := crowd.lineup("desktop"))
            assert len(set(shown)) == 4
            crowd.pick("desktop", shown, shown[np.argmin(abs(rows - (1, 0.3)).sum(axis=1))], f"pick {turn}")
        best, seen = (crowd.contenders("desktop", top_rated)[0] for top_rated in (False, True))
        assert best["a"] > 0.85 and 0.2 < best["b"] < 0.4
        assert crowd.describe("desktop", best) == "an estimate from 10 picks, which nobody has seen"
        assert seen in [crowd.values(pick.candidate) for pick in crowd.database.picks["desktop"]]
        assert crowd.describe("desktop", seen) == "the top-rated candidate of 10 picks"
    with Crowd(study, path) as crowd:
        before, worst = crowd.contenders("desktop"), crowd.serve("desktop")
        crowd.rate("desktop", worst, 0, "slip")
        assert crowd.contenders("desktop") != before and crowd.tally("desktop") == "1 rating and 10 picks"
        assert [crowd.take_back(medium, "slip") for medium in ("vr", "desktop", "desktop")] == [0, 1, 0]
        crowd.rate("desktop", worst, 0, "slip")
        assert crowd.contenders("desktop") == before and crowd.take_back("desktop", "pick 9")
    with Crowd(study, path) as crowd:
        assert crowd.tally("desktop") == "9 picks"


@pytest.mark.parametrize("optimiser", OPTIMISERS)
@pytest.mark.parametrize("scene", [None, SCENE])
def test_no_candidate_comes_twice_in_a_row_even_among_three(optimiser, scene):
    with Crowd(Study((Parameter("a", 0, 2, 1, 0),), optimiser, scene=scene), media=["desktop"]) as crowd:
        served = []
        for _ in range(20):
            check_all(crowd, lambda values: False)
            served.append(crowd.serve("desktop"))
            crowd.rate("desktop", served[-1], round(2.5 * crowd.values(served[-1])["a"]))
        assert np.diff(served).all() and crowd.contenders("desktop", top_rated=True)[0] == {"a": 2}


def test_a_lineup_holds_only_sound_candidates():
    with Crowd(Study((Parameter("a", 0, 1, 0, 0),), scene=SCENE), media=["desktop"]) as crowd:
        assert crowd.lineup("desktop") is None
        for _ in range(6):
            check_all(crowd, lambda values: values["a"] > 0.6)
            shown = crowd.lineup("desktop", may_repeat=False)
            assert len(set(shown)) == 4 and crowd.database.rows(shown).max() <= 0.6
            crowd.pick("desktop", shown, shown[crowd.database.rows(shown).argmax()])
        assert crowd.lineup("desktop", may_repeat=False) is None
        assert not set(crowd.lineup("desktop", unlike=shown)) & set(shown)


@pytest.mark.parametrize(
    ("low", "high", "is_ordered"),
    [
        ({}, {}, True),
        ({"min": 0.5, "step": 0.25}, {"max": 0.8, "step": 0.2}, True),
        ({"is_locked": True, "value": 0.9}, {}, True),
        ({}, {"is_locked": True, "value": 0.1}, True),
        pytest.param({"value": 0.9}, {}, False, id="inverted on purpose"),
        pytest.param({"path": 'materials["M"].node_tree.nodes["B"].inputs[1]'}, {}, False, id="another node"),
    ],
)
def test_a_minimum_stays_below_its_maximum(low, high, is_ordered):
    path = 'materials["M"].node_tree.nodes["A"].inputs'
    low = replace(Parameter("M: From Min", 0, 1, 0, 0.2, path=f"{path}[1]"), **low)
    high = replace(Parameter("M: From Max", 0, 1, 0, 0.7, path=f"{path}[2]"), **high)
    with Crowd(Study((low, high)), media=["desktop"]) as crowd:
        for _ in range(14):
            values = crowd.values(candidate := crowd.serve("desktop"))
            crowd.rate("desktop", candidate, round(2.5 + 2.5 * (values[low.name] - values[high.name])))
        everything = *map(crowd.values, crowd.database.values), *crowd.contenders("desktop")
    assert all(values[low.name] <= values[high.name] for values in everything) == is_ordered
    assert all(p.min <= values[p.name] <= p.max for values in everything for p in (low, high))


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_old_ratings_of_a_minimum_above_its_locked_maximum_give_a_result_in_order(optimiser):
    parameters = (
        Parameter("x_min", 0, 1, 0, 0),
        Parameter("x_max", 0, 1, 0, 0.1, True),
        Parameter("y", 0, 1, 0, 0),
    )
    with Crowd(Study(parameters, optimiser), media=["desktop"]) as crowd:
        rows = np.random.default_rng(0).random((30, 2))
        for candidate, (_, y) in zip(crowd.database.add("desktop", 0, rows, True), rows, strict=True):
            crowd.rate("desktop", candidate, round(5 * y))
        for top_rated in (False, True):
            best = crowd.contenders("desktop", top_rated)[0]
            assert best["x_min"] <= 0.1 and best["y"] > 0.8
