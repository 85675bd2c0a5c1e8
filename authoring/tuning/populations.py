"""The candidates of one medium, under either optimiser: which to show next, and which are best."""

import abc
import itertools
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats
from . import genetic
from .parameter_space import Space
from .ratings_db import RatingsDatabase
from .study import MEDIA, Study
from .surrogate import Surrogate

MAX_TRIES = 1000
"""To fill one generation, when candidates keep turning out broken."""


class NoCandidate(SceneProofError):
    pass


class Population(abc.ABC):
    ratings_a_generation: int

    def __init__(self, study: Study, database: RatingsDatabase, medium: str) -> None:
        self.space, self._database, self._medium = Space(study.parameters), database, medium
        self._seed = (study.seed, 1 + MEDIA.index(medium))
        self._is_screened = study.scene is not None
        self.ratings, self._members = database.ratings[medium], database.members[medium]
        self.picks = database.picks[medium]
        self._last_served: list[int] = []
        self._rng = np.random.default_rng([*self._seed, len(database.values), len(self.ratings)])
        self._start = self.space.random(MAX_TRIES, np.random.default_rng(study.seed))

    @property
    def generation(self) -> int:
        """From 0."""
        return len(self.ratings) // self.ratings_a_generation

    @abc.abstractmethod
    def upcoming(self) -> list[int]:
        """Those that raters may get soon, checked or not. It makes new ones as needed."""

    def serve(self, unlike: Collection[int] = (), may_repeat: bool = True) -> int | None:
        """A sound candidate, other than the last or those in `unlike`. None while one is being made."""
        candidate = self._next(unlike or self._last_served, may_repeat)
        is_all_checked = not candidate and all(each in self._database.faults for each in self.upcoming())
        if candidate := candidate or (self._next((), True) if is_all_checked else None):
            self._last_served = [candidate]
        return candidate

    @abc.abstractmethod
    def _next(self, unlike: Collection[int], may_repeat: bool) -> int | None: ...

    @abc.abstractmethod
    def top_rated(self) -> Floats:
        """Candidates that were seen, the best first."""

    def contenders(self) -> Floats:
        """The best first. Only that one can be a candidate that was never checked."""
        return self.top_rated()

    def seen(self) -> Floats:
        shown = (candidate for pick in self.picks for candidate in pick.shown)
        return self.space.capped(np.vstack([self.rated()[0], self._database.rows(shown)]))

    def take_back(self, key: str) -> bool:
        return self._database.take_back(self._medium, key)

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

    def _any_of(self, candidates: list[int], unlike: Collection[int]) -> int | None:
        candidates = [candidate for candidate in candidates if candidate not in unlike]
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

    def serve(self, unlike: Collection[int] = (), may_repeat: bool = True) -> int | None:
        """The paper draws independently, which repeats too often only among few candidates."""
        if not self._is_screened and self.space.size > MAX_TRIES:
            self._last_served = []
        return super().serve(unlike, may_repeat)

    def _next(self, unlike: Collection[int], may_repeat: bool) -> int | None:
        return self._any_of(self._sound(self.upcoming()), unlike)

    def top_rated(self) -> Floats:
        return self.space.capped(genetic.ranked(*self.rated(slice(-self.ratings_a_generation, None)))[0])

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
    _BLIND_ANSWERS, _AHEAD, _RECENT, _TRIES = 8, 4, 12, 8

    def __init__(self, study: Study, database: RatingsDatabase, medium: str) -> None:
        super().__init__(study, database, medium)
        self._surrogate = Surrogate(self.space)
        self._start = self._start[np.sort(np.unique(self._start, axis=0, return_index=True)[1])]
        self._history = [candidate for _, members in sorted(self._members.items()) for candidate in members]
        self._drawn = len(self._history)
        seen = {r.candidate for r in self.ratings}.union(*(pick.shown for pick in self.picks))
        self._queue = [c for c in self._unbroken(self._history)[-self._AHEAD :] if c not in seen]
        self._lineup: list[int] = []
        self.is_rating, self.is_picking = True, False
        """What candidates are made ahead for."""
        # A pick among more says more, which only many parameters need.
        self.lineup_size = min(4 if len(self.space) <= 8 else 6, len(self._start))

    @property
    def model(self) -> Surrogate:
        if self._surrogate.answers_seen != len(self.ratings) + len(self.picks):
            (rated, ratings), rows = self.rated(), self._database.rows
            picks = [rows(sorted(pick.shown, key=pick.candidate.__ne__)) for pick in self.picks]
            self._surrogate.learn(self.space.capped(rated), ratings, [*map(self.space.capped, picks)])
        return self._surrogate

    def upcoming(self) -> list[int]:
        self._queue = self._unbroken(self._queue)
        while self._is_screened and self.is_rating and len(self._queue) < self._AHEAD:
            if not (fresh := self._fresh(self._queue[-1:] or self._last_served)):
                break
            self._queue += fresh
        if self._is_screened and self.is_picking:
            self._complete_lineup()
        return self._queue * self.is_rating + self._lineup * self.is_picking

    def lineup(self, unlike: Collection[int] = (), may_repeat: bool = True) -> list[int] | None:
        """Different sound candidates to pick from. None while they are being made."""
        self.is_picking = True
        self._complete_lineup()
        if self._sound(self._lineup) == self._lineup:
            lineup, self._lineup = self._lineup, []
            if len(lineup) < 2:
                raise NoCandidate("there are no two sound candidates to pick from; change the ranges")
            return lineup
        recent = [
            c for c in dict.fromkeys(self._sound(self._history)[-2 * self._RECENT :]) if c not in unlike
        ]
        if may_repeat and len(recent) >= self.lineup_size:
            return [int(candidate) for candidate in self._rng.permutation(recent)[: self.lineup_size]]
        return None

    def top_rated(self) -> Floats:
        """The model decides among equal ratings, and among the winners of picks."""
        rows, scores = genetic.ranked(*self.rated()) if self.ratings else self.rated()
        winners = self._database.rows({pick.candidate for pick in self.picks})
        rows = self.space.capped(np.vstack([rows, winners]))
        scores = np.pad(scores, (0, len(rows) - len(scores)), constant_values=scores.max(initial=0))
        ranked: Floats = rows[np.lexsort((-self.model.predict(rows), -scores))]
        return ranked

    def contenders(self) -> Floats:
        return np.vstack([self.model.best(), self.top_rated()])

    def take_back(self, key: str) -> bool:
        if is_found := super().take_back(key):
            self._surrogate = Surrogate(self.space)
        return is_found

    def generations(self) -> list[Floats]:
        count = -(-len(self.ratings) // self.ratings_a_generation)
        return [self.rated(self.of_generation(generation))[0] for generation in range(count)]

    def _next(self, unlike: Collection[int], may_repeat: bool) -> int | None:
        if not self._is_screened:
            return next(iter(self._fresh(unlike) or self._history[-1:]))
        if ready := [candidate for candidate in self._sound(self._queue) if candidate not in unlike]:
            self._queue.remove(ready[0])
            return ready[0]
        # Raters are ahead of Blender. A second opinion teaches more than a wait.
        return self._any_of(self._sound(self._history)[-self._RECENT :], unlike) if may_repeat else None

    def _complete_lineup(self) -> None:
        """Others take the place of those that are broken."""
        kept = self._unbroken(self._lineup)
        if not self._lineup or kept != self._lineup:
            designed = () if self._lineup else self.model.lineup(self.lineup_size, self._rng)
            proposals = itertools.chain(designed, self._proposals())
            self._lineup = kept + self._fresh(kept, self.lineup_size - len(kept), proposals)

    def _fresh(
        self, unlike: Collection[int], count: int = 1, proposals: Iterable[Floats] | None = None
    ) -> list[int]:
        """Fewer, if it keeps coming up with ones that are unwanted or known to be broken."""
        rows: dict[tuple[float, ...], None] = {}
        for row in itertools.islice(proposals or self._proposals(), count * self._TRIES):
            known = self._database.find(row) or 0
            if known not in unlike and not self._database.faults.get(known):
                rows[tuple(row)] = None
            if len(rows) == count:
                break
        fresh = self._add(np.array(list(rows))) if rows else []
        self._history += fresh
        return fresh

    def _proposals(self) -> Iterator[Floats]:
        """Ever further from what the model likes."""
        if len(self.ratings) + len(self.picks) >= self._BLIND_ANSWERS:
            yield from map(self._suggestion, (1, 4, 16))
        while True:
            self._drawn += 1
            yield self._start[(self._drawn - 1) % len(self._start)]

    def _suggestion(self, variety: float) -> Floats:
        from sklearn.tree import DecisionTreeClassifier

        faults = self._database.faults
        if not self._is_screened or not any(faults.values()):
            return self.model.suggest(self._rng, variety)
        # Nobody rates the broken ones, so the model alone would keep steering into them.
        rows = np.array([self.model.suggest(self._rng, each) for each in np.geomspace(variety, 60, 12)])
        checked = self.space.shares(self._database.rows(faults))
        breakage = DecisionTreeClassifier(random_state=0).fit(checked, list(map(bool, faults.values())))
        row: Floats = rows[np.argmin(breakage.predict(self.space.shares(rows)))]
        return row
