"""Calibrate: finds the distortion that a viewer notices half of the time, with staircases (section 3.1)."""

import random
from collections.abc import Sequence
from dataclasses import field
from statistics import fmean

from ...core.errors import SceneProofError
from ...core.lazy_dataclass import dataclass
from ...core.motion.thresholds import Thresholds
from ...core.wording import did_you_mean, listed

REVERSALS, AVERAGED = 8, 4
GLARING = {
    "angle": {"expansion_degrees": 85.0, "contraction_degrees": 70.0, "unwatched_degrees": 100.0},
    "speed": {"faster": 3.0, "slower": 0.95},
    "spin": {
        "simple_spin_faster": 4.0,
        "simple_spin_slower": 1.0,
        "complex_spin_faster": 4.0,
        "complex_spin_slower": 1.0,
    },
    "gap": {"visible_gap_diameters": 1.0, "hidden_gap_diameters": 2.5, "overlap_diameters": 0.8},
    "delay": {"delay_seconds": 0.5},
}
"""For each kind of distortion, its thresholds, and the level at which their descending staircases start."""
_STEPS = (0.5, 0.3, 0.18, 0.11, 0.07)
"""As shares of the level, after each number of reversals."""
MAX_AT_AN_END, MAX_ROUNDS = 4, 50


@dataclass
class Staircase:
    threshold: str
    ceiling: float
    level: float
    reversals: list[float] = field(default_factory=list)
    _was_noticed: bool | None = None
    _at_an_end: int = 0

    @property
    def is_stuck(self) -> bool:
        """The viewer accepts the most that can be shown, or rejects what is right, time after time."""
        return self._at_an_end >= MAX_AT_AN_END

    @property
    def is_done(self) -> bool:
        return len(self.reversals) >= REVERSALS or self.is_stuck

    @property
    def estimate(self) -> float:
        """0 if it found no threshold."""
        return fmean(self.reversals[-AVERAGED:]) if len(self.reversals) >= REVERSALS else 0.0

    def answer(self, is_noticed: bool) -> None:
        if self._was_noticed not in (None, is_noticed):
            self.reversals.append(self.level)
        self._was_noticed, floor = is_noticed, self.ceiling / 200
        is_beyond = self.level <= floor if is_noticed else self.level >= self.ceiling
        self._at_an_end = self._at_an_end + 1 if is_beyond else 0
        step = 1 + _STEPS[min(len(self.reversals), len(_STEPS) - 1)]
        if is_noticed:
            self.level /= step
        else:
            # From nothing, no share of the level would get anywhere.
            self.level = min(self.level * step or getattr(Thresholds, self.threshold) / 3, self.ceiling)


@dataclass(frozen=True)
class Trial:
    threshold: str
    level: float
    is_mirrored: bool


class ThresholdCalibration:
    """An ascending and a descending staircase for each threshold and round, randomly interleaved."""

    def __init__(
        self, kinds: Sequence[str] = tuple(GLARING), rounds: int = 1, seed: int | None = None
    ) -> None:
        for kind in kinds:
            if kind not in GLARING:
                hint = did_you_mean(kind, GLARING) or f" There are {listed(list(GLARING), 9)}."
                raise SceneProofError(f"'{kind}' is not a kind of distortion.{hint}")
        if not kinds or not 1 <= rounds <= MAX_ROUNDS:
            raise SceneProofError(f"choose a kind of distortion, and from 1 to {MAX_ROUNDS} rounds")
        ceilings = {name: level for kind in kinds for name, level in GLARING[kind].items()}
        self.staircases = [
            Staircase(name, top, start) for name, top in ceilings.items() for start in (0.0, top) * rounds
        ]
        self.seed = random.randrange(2**31) if seed is None else seed
        self.answers: list[bool] = []
        self._rng = random.Random(self.seed)
        self.trial = self._next()

    @property
    def progress(self) -> float:
        return fmean(1 if each.is_done else len(each.reversals) / REVERSALS for each in self.staircases)

    def answer(self, is_noticed: bool) -> None:
        """`trial` is then the next one, or None after the last."""
        self._current.answer(is_noticed)
        self.answers.append(is_noticed)
        self.trial = self._next()

    def thresholds(self) -> dict[str, float]:
        """Those that all of their staircases found."""
        found: dict[str, list[float]] = {}
        for each in self.staircases:
            if each.threshold not in self.failures():
                found.setdefault(each.threshold, []).append(each.estimate)
        return {name: float(f"{fmean(levels):.3g}") for name, levels in found.items()}

    def failures(self) -> list[str]:
        return list(dict.fromkeys(each.threshold for each in self.staircases if not each.estimate))

    def _next(self) -> Trial | None:
        open_ones = [each for each in self.staircases if not each.is_done]
        if not open_ones:
            return None
        self._current: Staircase = self._rng.choice(open_ones)
        return Trial(self._current.threshold, self._current.level, self._rng.random() < 0.5)
