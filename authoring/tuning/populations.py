"""The candidates of one medium, under either optimiser: which to show next, and which are best."""

import abc

import numpy as np

from ...core.geometry.arrays import Floats
from . import genetic
from .parameter_space import Space
from .ratings_db import RatingsDatabase
from .study import MEDIA, Study
from .surrogate import Surrogate

MAX_TRIES = 1000
"""To fill one generation, when candidates keep turning out broken."""


class Population(abc.ABC):
    ratings_a_generation: int

    def __init__(self, study: Study, database: RatingsDatabase, medium: str) -> None:
        self.space, self._database, self._medium = Space(study.parameters), database, medium
        self._seed = (study.seed, 1 + MEDIA.index(medium))
        self._is_screened = study.scene is not None
        self.ratings, self._members = database.ratings[medium], database.members[medium]
        self._rng = np.random.default_rng([*self._seed, len(database.values), len(self.ratings)])
        self._start = self.space.random(MAX_TRIES, np.random.default_rng(study.seed))

    @property
    def generation(self) -> int:
        """From 0."""
        return len(self.ratings) // self.ratings_a_generation

    @abc.abstractmethod
    def upcoming(self) -> list[int]:
        """Those that raters may get soon, checked or not. It makes new ones as needed."""

    @abc.abstractmethod
    def serve(self) -> int | None:
        """A sound candidate; None while there is none."""

    @abc.abstractmethod
    def contenders(self) -> Floats:
        """The best first. Only that one can be a candidate that was never checked."""

    @abc.abstractmethod
    def generations(self) -> list[Floats]:
        """The values of each one's candidates."""

    def rated(self, part: slice = slice(None)) -> tuple[Floats, Floats]:
        chosen = self.ratings[part]
        return self._database.rows(r.candidate for r in chosen), np.array([r.rating for r in chosen], float)

    def of_generation(self, generation: int) -> slice:
        """A rating that comes late, for a candidate of the generation before, counts in the current one."""
        return slice(generation * self.ratings_a_generation, (generation + 1) * self.ratings_a_generation)

    def _add(self, rows: Floats) -> list[int]:
        return self._database.add(self._medium, self.generation, rows, is_sound=not self._is_screened)

    def _unbroken(self, candidates: list[int]) -> list[int]:
        return [candidate for candidate in candidates if not self._database.faults.get(candidate)]

    def _sound(self, candidates: list[int]) -> list[int]:
        return [candidate for candidate in candidates if self._database.faults.get(candidate) == ""]

    def _any_of(self, candidates: list[int]) -> int | None:
        return candidates[self._rng.integers(len(candidates))] if candidates else None


class Breeding(Population):
    ratings_a_generation = genetic.RATINGS_A_GENERATION

    def upcoming(self) -> list[int]:
        """A generation follows from the ratings alone, so one that a crash lost is simply bred again."""
        members = self._members[self.generation]
        lacking = min(genetic.POPULATION - len(self._unbroken(members)), MAX_TRIES - len(members))
        if lacking > 0:
            self._add(self._born(len(members), lacking))
        return self._unbroken(members)

    def serve(self) -> int | None:
        return self._any_of(self._sound(self.upcoming()))

    def contenders(self) -> Floats:
        return genetic.ranked(*self.rated(slice(-self.ratings_a_generation, None)))[0]

    def generations(self) -> list[Floats]:
        return [self._database.rows(self._unbroken(members)) for _, members in sorted(self._members.items())]

    def _born(self, so_far: int, count: int) -> Floats:
        if not self.generation:
            return self._start[so_far : so_far + count]
        rng = np.random.default_rng([*self._seed, self.generation, so_far])
        rated = self.rated(self.of_generation(self.generation - 1))
        if not so_far:
            return genetic.next_generation(self.space, *rated, rng)
        return genetic.children(self.space, *genetic.ranked(*rated), count, rng)


class Learning(Population):
    ratings_a_generation = 25
    """It has no generations of its own; reports group its ratings by these."""
    _BLIND_RATINGS, _AHEAD, _RECENT = 8, 4, 12

    def __init__(self, study: Study, database: RatingsDatabase, medium: str) -> None:
        super().__init__(study, database, medium)
        self._surrogate = Surrogate(self.space)
        self._history = [candidate for _, members in sorted(self._members.items()) for candidate in members]
        self._drawn = len(self._history)
        rated = {rating.candidate for rating in self.ratings}
        self._queue = [c for c in self._unbroken(self._history)[-self._AHEAD :] if c not in rated]

    @property
    def model(self) -> Surrogate:
        if self._surrogate.ratings_seen != len(self.ratings):
            self._surrogate.learn(*self.rated())
        return self._surrogate

    def upcoming(self) -> list[int]:
        self._queue = self._unbroken(self._queue)
        for _ in range(self._AHEAD - len(self._queue) if self._is_screened else 0):
            self._queue += self._fresh()
        return self._queue

    def serve(self) -> int | None:
        if not self._is_screened:
            return self._fresh()[0]
        if ready := self._sound(self._queue):
            self._queue.remove(ready[0])
            return ready[0]
        # Raters are ahead of Blender. A second opinion teaches more than a wait.
        return self._any_of(self._sound(self._history)[-self._RECENT :])

    def contenders(self) -> Floats:
        rated = np.unique(self.rated()[0], axis=0)
        return np.vstack([self.model.best(), rated[np.argsort(-self.model.predict(rated))]])

    def generations(self) -> list[Floats]:
        count = -(-len(self.ratings) // self.ratings_a_generation)
        return [self.rated(self.of_generation(generation))[0] for generation in range(count)]

    def _fresh(self) -> list[int]:
        """One candidate, or none if it came up with one that is known to be broken."""
        is_blind = len(self.ratings) < self._BLIND_RATINGS
        row = self._start[self._drawn % len(self._start)] if is_blind else self._suggestion()
        self._drawn += 1
        if self._database.faults.get(self._database.find(row) or 0):
            return []
        self._history += self._add(row[None])
        return self._history[-1:]

    def _suggestion(self) -> Floats:
        from sklearn.tree import DecisionTreeClassifier

        faults = self._database.faults
        if not self._is_screened or not any(faults.values()):
            return self.model.suggest(self._rng)
        # Nobody rates the broken ones, so the model alone would keep steering into them.
        rows = np.array([self.model.suggest(self._rng, variety) for variety in np.geomspace(1, 60, 12)])
        checked = self.space.shares(self._database.rows(faults))
        breakage = DecisionTreeClassifier(random_state=0).fit(checked, list(map(bool, faults.values())))
        row: Floats = rows[np.argmin(breakage.predict(self.space.shares(rows)))]
        return row
