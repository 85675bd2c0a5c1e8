"""Simulated raters: a hidden taste over 8 parameters, and ratings and picks that scatter around it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sceneproof.authoring.swimmer.parameters import PARAMETERS
from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.parameter_space import Space
from sceneproof.authoring.tuning.study import Study
from sceneproof.core.geometry.arrays import Floats

CARED_ABOUT, NOISE = 8, 0.7
# These tastes know nothing of minima and maxima. Keeping those in order would narrow the search for free.
UNPAIRED = tuple(replace(parameter, name=parameter.name.replace("_min", "_low")) for parameter in PARAMETERS)
_IN_HAND = 5
"""A team of three, each of whom has the next turn loading during one, as on the page."""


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

    def pick(self, lineup: Floats) -> int:
        """Each is misjudged as much as for a rating: seeing them side by side does not help."""
        return int(np.argmax(self.liking(lineup) + self._rng.normal(0, NOISE, len(lineup))))


@dataclass(frozen=True)
class Outcome:
    """True likings, without the noise."""

    recommended: dict[int, float]
    """After each of these numbers of ratings."""
    served: Floats
    """Of each candidate that was rated, in order."""
    newest_generation: float


def simulate_picks(taste: str, seed: int, picks: int) -> float:
    """The true liking of the recommendation."""
    with Crowd(Study(UNPAIRED, seed=seed), media=["desktop"]) as crowd:
        rater = SimulatedRater(crowd.space, taste, seed)
        in_hand = [crowd.lineup("desktop") for _ in range(_IN_HAND)]
        for _ in range(picks):
            in_hand.append(crowd.lineup("desktop"))
            shown = in_hand.pop(0) or []
            crowd.pick("desktop", shown, shown[rater.pick(crowd.database.rows(shown))])
        return float(rater.liking(crowd.populations["desktop"].contenders()[0]))


def simulate_study(optimiser: str, taste: str, seed: int, stops: tuple[int, ...]) -> Outcome:
    """It asks for the recommendation after each number of ratings in `stops`, and ends at the last."""
    recommended = {}
    with Crowd(Study(UNPAIRED, optimiser, seed), media=["desktop"]) as crowd:
        rater, population = SimulatedRater(crowd.space, taste, seed), crowd.populations["desktop"]
        # The paper's raters came one at a time, so Algorithm 1 gets no stale candidates.
        in_hand = [crowd.serve("desktop") for _ in range(0 if optimiser == "genetic" else _IN_HAND)]
        for done in range(1, stops[-1] + 1):
            in_hand.append(crowd.serve("desktop"))
            candidate = in_hand.pop(0) or 0
            crowd.rate("desktop", candidate, rater.rate(crowd.database.rows([candidate])[0]))
            if done in stops:
                recommended[done] = float(rater.liking(population.contenders()[0]))
        population.upcoming()
        newest = float(rater.liking(population.generations()[-1]).mean())
        return Outcome(recommended, rater.liking(population.rated()[0]), newest)
