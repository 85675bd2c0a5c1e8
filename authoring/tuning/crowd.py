"""A study under way. The server, the sidebar and the benchmark all rate through this."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from ...core.errors import SceneProofError
from .parameter_space import Space
from .populations import Breeding, Learning, Population
from .ratings_db import RatingsDatabase
from .study import MEDIA, Study

_HOPELESS = 40
"""When this many candidates are broken and none is sound, the ranges are wrong."""


class UnknownCandidate(SceneProofError):
    pass


class Crowd:
    """Any thread may call it."""

    def __init__(self, study: Study, path: Path | None = None, media: Sequence[str] = MEDIA) -> None:
        self.study, self.space = study, Space(study.parameters)
        self.database = RatingsDatabase(path, self.space.names)
        kind = Breeding if study.optimiser == "genetic" else Learning
        self.populations: dict[str, Population] = {name: kind(study, self.database, name) for name in media}
        self._lock = threading.Lock()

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

    def serve(self, medium: str) -> int | None:
        with self._lock:
            return self.populations[medium].serve()

    def rate(self, medium: str, candidate: int, rating: int, key: str | None = None) -> None:
        with self._lock:
            population = self.populations[medium]
            if candidate not in self.database.belonging[medium] or self.database.faults.get(candidate):
                raise UnknownCandidate(f"the {medium} population has no candidate {candidate}")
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
            if len(faults) >= min(_HOPELESS, self.space.size) and all(faults.values()):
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

    def contenders(self, medium: str, limit: int = 10) -> list[dict[str, float]]:
        """The recommendation, and then what to fall back on should it be broken."""
        with self._lock:
            population = self.populations[medium]
            if not population.ratings:
                raise SceneProofError(f"nothing has been rated on {medium} yet")
            return [self.space.named(row) for row in population.contenders()[:limit].tolist()]
