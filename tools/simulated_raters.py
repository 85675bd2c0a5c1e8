"""Simulated raters: a hidden taste over 8 parameters, and ratings that scatter around it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneproof.authoring.swimmer.parameters import PARAMETERS
from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.parameter_space import Space
from sceneproof.authoring.tuning.study import Study
from sceneproof.core.geometry.arrays import Floats

CARED_ABOUT, NOISE = 8, 0.7


def _mean_square(misses: Floats) -> Floats:
    squares: Floats = np.mean(misses**2, axis=-1)
    return squares


def _ridges(misses: Floats) -> Floats:
    """Within each pair, too much of one is made up for by as much of the other."""
    first, second = misses[..., ::2], misses[..., 1::2]
    liking: Floats = 5 * np.exp(-4.5 * _mean_square(first - second) - 0.8 * _mean_square(first + second))
    return liking


# Each turns the misses from the ideal, as shares of the range, into a liking from 0 to 5.
TASTES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "separate": lambda misses, turn: 5 * np.mean(np.exp(-((misses / 0.3) ** 2)), axis=-1),
    "distance": lambda misses, turn: 5 * np.maximum(1 - np.sqrt(_mean_square(misses)) / 0.65, 0),
    "picky": lambda misses, turn: 5 * np.exp(-22 * _mean_square(misses)),
    "trade-offs": lambda misses, turn: _ridges(misses),
    "entangled": lambda misses, turn: 5 * np.exp(-6 * _mean_square(misses @ turn * np.geomspace(0.3, 2, 8))),
}


class SimulatedRater:
    def __init__(self, space: Space, taste: str, seed: int) -> None:
        self._space, self._taste = space, TASTES[taste]
        self._rng = np.random.default_rng([seed, list(TASTES).index(taste), 2018])
        self.columns = self._rng.choice(len(space), CARED_ABOUT, replace=False)
        self._ideal = space.shares(space.at(self._rng.uniform(0.1, 0.9, len(space))))[self.columns]
        self._turn = np.linalg.qr(self._rng.standard_normal((CARED_ABOUT, CARED_ABOUT)))[0]

    def liking(self, candidates: Floats) -> Floats:
        return self._taste(self._space.shares(candidates)[..., self.columns] - self._ideal, self._turn)

    def rate(self, candidate: Floats) -> int:
        return int(np.clip(np.round(self.liking(candidate) + self._rng.normal(0, NOISE)), 0, 5))


@dataclass(frozen=True)
class Outcome:
    """True likings, without the noise."""

    recommended: float
    served: Floats
    """Of each candidate that was rated, in order."""
    newest_generation: float


def simulate_study(optimiser: str, taste: str, seed: int, ratings: int, recommend_after: int) -> Outcome:
    """A team of three, each of whom has the next candidate loading while rating one, as on the page."""
    with Crowd(Study(PARAMETERS, optimiser, seed), media=["desktop"]) as crowd:
        rater, population = SimulatedRater(crowd.space, taste, seed), crowd.populations["desktop"]
        # The paper's raters came one at a time, so Algorithm 1 gets no stale candidates.
        in_hand = [crowd.serve("desktop") for _ in range(0 if optimiser == "genetic" else 5)]
        for done in range(1, ratings + 1):
            in_hand.append(crowd.serve("desktop"))
            candidate = in_hand.pop(0) or 0
            crowd.rate("desktop", candidate, rater.rate(crowd.database.rows([candidate])[0]))
            if done == recommend_after:
                recommended = float(rater.liking(population.contenders()[0]))
        population.upcoming()
        newest = float(rater.liking(population.generations()[-1]).mean())
        return Outcome(recommended, rater.liking(population.rated()[0]), newest)
