"""A study under way. The server, the sidebar and the benchmark all rate through this."""

import threading
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Self

from ...core.errors import SceneProofError
from ...core.wording import count
from .parameter_space import Space
from .populations import Breeding, Learning, NoCandidate, Population
from .ratings_db import RatingsDatabase
from .study import MEDIA, Study

_HOPELESS = 40
"""When this many candidates are broken and none is sound, the ranges are wrong."""
_CONTENDERS = 10


class Crowd:
    """Any thread may call it."""

    def __init__(self, study: Study, path: Path | None = None, media: Sequence[str] = MEDIA) -> None:
        self.study, self.space = study, Space(study.parameters)
        self.database = RatingsDatabase(path, self.space.names)
        kind = Breeding if study.optimiser == "genetic" else Learning
        self.populations: dict[str, Population] = {name: kind(study, self.database, name) for name in media}
        self._lock, self._had_sound = threading.Lock(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.database.close()

    def warm_up(self) -> None:
        """So that no rater waits for an import, or for the model to catch up with old ratings."""
        for population in self.populations.values():
            population.upcoming()
            if isinstance(population, Learning):
                import sklearn.gaussian_process
                import sklearn.tree  # noqa: F401

                _ = population.model

    def serve(self, medium: str, unlike: Collection[int] = (), may_repeat: bool = True) -> int | None:
        with self._lock:
            return self.populations[medium].serve(unlike, may_repeat)

    def lineup(self, medium: str, unlike: Collection[int] = (), may_repeat: bool = True) -> list[int] | None:
        with self._lock:
            return self._learning(medium).lineup(unlike, may_repeat)

    def pick(self, medium: str, shown: Sequence[int], candidate: int, key: str | None = None) -> None:
        with self._lock:
            self._learning(medium)
            self._check_members(medium, shown)
            self.database.pick(medium, list(shown), candidate, key)

    def take_back(self, medium: str, key: str) -> bool:
        """Whether a rating or a pick had this key."""
        with self._lock:
            return self.populations[medium].take_back(key)

    def rate(self, medium: str, candidate: int, rating: int, key: str | None = None) -> None:
        with self._lock:
            population = self.populations[medium]
            self._check_members(medium, [candidate])
            # Raters who all hold a candidate can fill a generation without asking for one of its own.
            if isinstance(population, Breeding):
                population.upcoming()
            self.database.rate(medium, candidate, rating, key)

    def values(self, candidate: int) -> dict[str, float]:
        """With the locked parameters."""
        return self.space.named(self.database.values[candidate])

    def is_sound(self, candidate: int) -> bool:
        return self.database.faults.get(candidate) == ""

    def unchecked(self) -> int | None:
        """The candidate to make next, for the medium that has the fewest ready."""
        with self._lock:
            faults = self.database.faults
            if (
                not self._had_sound
                and len(faults) >= min(_HOPELESS, self.space.size)
                and all(faults.values())
            ):
                first = next(iter(faults.values()))
                raise SceneProofError(
                    f"the {len(faults)} candidates so far are all broken; narrow the ranges. {first}"
                )
            queues = [population.upcoming() for population in self.populations.values()]
            queues.sort(key=lambda queue: sum(candidate in faults for candidate in queue))
            return next((each for queue in queues for each in queue if each not in faults), None)

    def ready(self) -> int:
        """How many sound candidates wait, in the medium that has the fewest."""
        with self._lock:
            return min(sum(map(self.is_sound, each.upcoming())) for each in self.populations.values())

    def set_fault(self, candidate: int, fault: str) -> None:
        with self._lock:
            self.database.set_fault(candidate, fault)

    def make_again(self, candidate: int) -> None:
        """A sound one that lacks its preview."""
        with self._lock:
            del self.database.faults[candidate]
            self._had_sound = True

    def answers(self, medium: str) -> int:
        return len(self.database.ratings[medium]) + len(self.database.picks[medium])

    def tally(self, medium: str) -> str:
        """Such as "3 ratings and 1 pick"."""
        ratings, picks = len(self.database.ratings[medium]), len(self.database.picks[medium])
        counts = [count(number, noun) for number, noun in ((ratings, "rating"), (picks, "pick")) if number]
        return " and ".join(counts) or count(0, "rating")

    def contenders(self, medium: str, top_rated: bool = False) -> list[dict[str, float]]:
        """The recommendation or the top-rated candidate, and what to fall back on if it is broken."""
        with self._lock:
            population = self.populations[medium]
            if not self.answers(medium):
                raise SceneProofError(f"nothing has been rated on {medium} yet")
            rows = population.top_rated() if top_rated else population.contenders()
            return [self.space.named(row) for row in rows[:_CONTENDERS].tolist()]

    def is_estimate(self, medium: str, values: Mapping[str, float]) -> bool:
        """Whether nobody has judged these values."""
        return [values[name] for name in self.space.names] not in self.populations[medium].seen().tolist()

    def describe(self, medium: str, values: Mapping[str, float]) -> str:
        """What one of the contenders is."""
        if self.is_estimate(medium, values):
            return f"an estimate from {self.tally(medium)}, which nobody has seen"
        if values == self.contenders(medium, top_rated=True)[0]:
            return f"the top-rated candidate of {self.tally(medium)}"
        return f"a candidate that was seen, chosen from {self.tally(medium)}"

    def _learning(self, medium: str) -> Learning:
        if not isinstance(population := self.populations[medium], Learning):
            raise NoCandidate("a genetic study takes ratings, not picks")
        return population

    def _check_members(self, medium: str, candidates: Sequence[int]) -> None:
        for candidate in candidates:
            if candidate not in self.database.belonging[medium] or self.database.faults.get(candidate):
                raise NoCandidate(f"the {medium} population has no candidate {candidate}")
