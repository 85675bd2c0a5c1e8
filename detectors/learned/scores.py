"""What a detector says about one object in one view, and how many such scores make a verdict."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.geometry.arrays import Floats, lengths
from ...core.lazy_dataclass import dataclass
from ...core.views.shots import Viewpoint

SHAPE, COLOR = "shape", "color"
VIEW_BASED = {"ann_color", "som_color"}
_WIDESPREAD = 0.1
LABELS = {
    "hausdorff": "Hausdorff distance",
    "histogram": "colour histograms",
    "screen": "screen space",
    "ann_shape": "shape network",
    "ann_color": "colour network",
    "som_shape": "shape map",
    "som_color": "colour map",
}
MIN_VIEWS = 3
MIN_SPREAD = 0.15


@dataclass(frozen=True, eq=False)
class Calibration:
    """A few dozen views cannot show a chance of one in a thousand, so a log-normal tail is fitted to them.

    Student's t then widens it by as much as so few views leave unknown.
    """

    values: Floats
    """Of approved views that were held out. All are positive."""

    @cached_property
    def _fit(self) -> tuple[float, float]:
        logs = np.log(self.values)
        middle = float(np.median(logs))
        # The upper tail is the one that matters, and it is often the longer one.
        upper = np.sqrt(2 * (np.maximum(logs - middle, 0) ** 2).sum() / (len(logs) - 1))
        return middle, float(np.hypot(max(upper, logs.std(ddof=1)), MIN_SPREAD) * np.sqrt(1 + 1 / len(logs)))

    def chance(self, value: float) -> float:
        from scipy.special import stdtr

        middle, spread = self._fit
        tail = stdtr(len(self.values) - 1, (middle - np.log(value)) / spread)
        return float(max(tail, np.count_nonzero(self.values >= value) / (len(self.values) + 1), 1e-300))

    def threshold(self, rate: float) -> float:
        from scipy.special import stdtrit

        middle, spread = self._fit
        fitted = np.exp(middle - spread * stdtrit(len(self.values) - 1, rate))
        allowed = int(rate * (len(self.values) + 1))
        return float(max(fitted, np.sort(self.values)[-1 - min(allowed, len(self.values) - 1)]))


@dataclass(frozen=True, eq=False)
class Score:
    name: str
    """Of the object."""
    detector: str
    kind: str
    value: float
    chance: float
    """That a sound view scores as high."""
    threshold: float
    """The value whose chance is the false-alarm rate."""
    viewpoint: Viewpoint
    points: Floats
    """In the world, the worst first."""
    distance: float = 0.0
    """How far the surface is off, in world units, where the detector measures that."""
    share: float = 0.0
    """How much of the surface in view is off, likewise."""
    is_tolerated: bool = False
    """Whether the change is within the settings of its check."""

    @property
    def location(self) -> Floats:
        return np.asarray(self.points[0])


@dataclass(frozen=True, eq=False)
class Verdict:
    name: str
    kind: str
    detectors: tuple[str, ...]
    """Those that agreed."""
    chance: float
    strongest: Score
    views: int
    """How many showed the fault."""


def joint_chance(chances: Sequence[float]) -> float:
    """Simes' rule. It holds for views that resemble one another, and charges nothing if all agree."""
    ranked = np.sort(chances)
    return float((ranked * len(ranked) / np.arange(1, len(ranked) + 1)).min(initial=1.0))


def verdicts(scores: Iterable[Score], false_alarm_rate: float) -> list[Verdict]:
    """The rate holds for all the scores together, however many views, detectors and objects gave them."""
    groups: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        groups[score.name, score.kind].append(score)

    def judged(group: list[Score]) -> Verdict | None:
        chance = joint_chance([score.chance for score in group]) * len(groups)
        return _verdict(group, chance, false_alarm_rate) if chance <= false_alarm_rate else None

    found = []
    for (name, kind), group in groups.items():
        verdict = judged([replace(score, chance=1.0) if score.is_tolerated else score for score in group])
        # A change of shape that is tolerated still explains the colours that it moved.
        moves = groups.get((name, SHAPE), []) if kind == COLOR else []
        shape = judged(moves)
        if verdict and not (shape and _explains(shape, moves, verdict, false_alarm_rate)):
            found.append(verdict)
    return found


def _explains(shape: Verdict, scores: list[Score], color: Verdict, rate: float) -> bool:
    """A surface that moved shows other colours too, but only where it moved."""
    if shape.chance > max(color.chance, rate / 100):
        return False
    alarms = [score for score in scores if score.chance <= rate]
    return any(
        score.share > _WIDESPREAD or lengths(score.points - color.strongest.location).min() <= score.distance
        for score in alarms
    )


def _verdict(group: list[Score], chance: float, rate: float) -> Verdict:
    agreed = tuple(
        detector
        for detector in LABELS
        if joint_chance([score.chance for score in group if score.detector == detector]) <= rate
    )
    alarms = [score for score in group if score.detector in agreed and score.chance <= rate]
    # These two point at pixels; the others only at segments.
    precise = [score for score in alarms if score.detector in ("hausdorff", "screen")]
    strongest = min(precise or alarms, key=lambda score: (score.chance, -score.value))
    views = len({id(score.viewpoint) for score in alarms})
    return Verdict(strongest.name, strongest.kind, agreed, chance, strongest, views)
