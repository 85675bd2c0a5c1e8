"""What came of a study, as tables. Generations count from 1."""

import math
from collections.abc import Iterator
from dataclasses import astuple

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from .crowd import Crowd
from .statistics import Sample, distances, two_way_anova, welch
from .study import MEDIA

Cell = str | int | float
Row = tuple[Cell, ...]
ENOUGH = 10
"""A generation with fewer candidates is not compared."""
_PICKS_A_GENERATION = 10


@dataclass(frozen=True)
class Table:
    title: str
    header: tuple[str, ...]
    rows: list[Row]

    def column(self, name: str, **where: str) -> list[float]:
        place = self.header.index
        return [float(r[place(name)]) for r in self.rows if all(r[place(k)] == v for k, v in where.items())]


def tables_of(crowd: Crowd) -> dict[str, Table]:
    space, names = crowd.space, crowd.space.names
    history = {medium: population.generations() for medium, population in crowd.populations.items()}
    # A population that nobody has rated is only the random start, which is the same in both media.
    history = {medium: rows if crowd.database.ratings[medium] else [] for medium, rows in history.items()}
    pairs = [
        (number, desktop, vr)
        for number, (desktop, vr) in enumerate(zip(*(history[medium] for medium in MEDIA), strict=False), 1)
        if len(desktop) and len(vr)
    ]
    gaps: list[Row] = [(n, *distances(space.shares(desktop), space.shares(vr))) for n, desktop, vr in pairs]
    tests: list[Row] = []
    anova: list[Row] = []
    first_shaped = 2 if crowd.study.optimiser == "genetic" else 1
    comparable = [pair for pair in pairs if pair[0] >= first_shaped and min(map(len, pair[1:])) >= ENOUGH]
    for number, desktop, vr in comparable[-1:]:
        for column, name in enumerate(names):
            samples = Sample.of(vr[:, column]), Sample.of(desktop[:, column])
            tests.append((name, number, *astuple(samples[0]), *astuple(samples[1]), *welch(*samples)))
        anova += [("raw", number, *row) for row in two_way_anova(desktop, vr)]
        anova += [("normalised", number, *row) for row in two_way_anova(*map(space.shares, (desktop, vr)))]
    for medium, picks in crowd.database.picks.items():
        winners = crowd.database.rows(pick.candidate for pick in picks)
        starts = range(0, len(winners), _PICKS_A_GENERATION)
        history[f"{medium} picks"] = [winners[start : start + _PICKS_A_GENERATION] for start in starts]
    rated = [medium for medium in MEDIA if crowd.answers(medium)]
    best = [crowd.contenders(medium, top_rated)[0] for top_rated in (False, True) for medium in rated]
    best_rows: list[Row] = [(name, *(values[name] for values in best)) for name in names if best]

    def table(title: str, header: str, rows: list[Row], *more: str) -> Table:
        return Table(title, (*header.split(), *more), rows)

    return {
        "ratings": table(
            "Every rating", "medium generation time candidate rating", list(_ratings(crowd)), *names
        ),
        "picks": table("Every pick", "medium pick time candidate is_picked", list(_picks(crowd)), *names),
        "mean_ratings": table("Mean ratings", "medium generation count mean deviation", list(_means(crowd))),
        "parameters": table(
            "Each parameter over the generations",
            "medium generation parameter count mean deviation min lower_quartile median upper_quartile max",
            [
                (medium, number, name, *_spread(values), *np.percentile(values, range(0, 101, 25)).tolist())
                for medium, generations in history.items()
                for number, rows in enumerate(generations, 1)
                for name, values in zip(names, rows.T, strict=False)
            ],
        ),
        "t_tests": table(
            "Welch's t-tests, VR against desktop",
            "parameter generation vr_mean vr_variance vr_count desktop_mean desktop_variance desktop_count "
            "t df p t_critical",
            tests,
        ),
        "anova": table(
            "Two-way ANOVA: medium by parameter",
            "scale generation source sum_of_squares df mean_square f p f_critical",
            anova,
        ),
        "distances": table("Distances between the media", "generation euclidean manhattan", gaps),
        "best": table("The best so far", "parameter", best_rows, *rated, *(f"{m}_top_rated" for m in rated)),
        "broken": table(
            "Candidates that were left out",
            "candidate fault",
            [(c, fault, *crowd.database.values[c]) for c, fault in crowd.database.faults.items() if fault],
            *names,
        ),
    }


def _ratings(crowd: Crowd) -> Iterator[Row]:
    for medium, population in crowd.populations.items():
        for place, r in enumerate(population.ratings):
            generation = place // population.ratings_a_generation + 1
            yield medium, generation, r.time, r.candidate, r.rating, *crowd.database.values[r.candidate]


def _picks(crowd: Crowd) -> Iterator[Row]:
    for medium in MEDIA:
        for number, pick in enumerate(crowd.database.picks[medium], 1):
            for each in pick.shown:
                yield (
                    medium,
                    number,
                    pick.time,
                    each,
                    int(each == pick.candidate),
                    *crowd.database.values[each],
                )


def _means(crowd: Crowd) -> Iterator[Row]:
    for medium, population in crowd.populations.items():
        for generation in range(population.generation + 1):
            if len(ratings := population.rated(population.of_generation(generation))[1]):
                yield medium, generation + 1, *_spread(ratings)


def _spread(values: Floats) -> Row:
    return len(values), float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else math.nan
