"""Searches for the least noticeable nudges that land a body on a target."""

from collections.abc import Callable, Iterator

import numpy as np

from ...core.geometry.arrays import Floats, lengths
from ...core.lazy_dataclass import dataclass
from ...core.motion.distortion import ObservedResponse, Plausibility
from ...core.motion.response import Response
from ...core.motion.thresholds import NOTICED, Thresholds
from .flights import MAX_BOUNCES, Flights

Flier = Callable[[Floats], Flights]

ROUNDS = 16
_PROBE, MAX_STEP, _STARTS = 0.01, 0.7, 3
_ON_TARGET = 0.5
"""In radii."""


@dataclass(frozen=True, eq=False)
class Target:
    place: Floats
    half_height: float
    """Anywhere up or down a bucket will do."""
    down: Floats
    radius: float
    """Of the body."""
    reach: float
    """How high above the target its centre may be when it touches it."""

    def misses(self, places: Floats) -> Floats:
        offsets = places - self.place
        depths = offsets @ self.down
        allowed = np.clip(depths, -self.half_height - self.reach, self.half_height)
        misses: Floats = offsets - allowed[..., None] * self.down
        return misses


@dataclass(frozen=True, eq=False)
class Attempt:
    flights: Flights
    row: int
    bounce: int | None
    """The one that is on the target; None where the body ends the shot there."""
    miss: float
    scores: list[Plausibility]
    observed: list[ObservedResponse]
    lands: bool

    @property
    def is_plausible(self) -> bool:
        return self.lands and min(score.overall for score in self.scores) >= NOTICED

    @property
    def merit(self) -> tuple[bool, bool, bool, float]:
        product = float(np.prod([score.overall for score in self.scores]))
        ends_there = self.is_plausible and self.bounce is None
        return self.is_plausible, ends_there, self.lands, product if self.lands else -self.miss


def aim(fly: Flier, target: Target, thresholds: Thresholds) -> Iterator[Attempt]:
    """The best so far, after each round of Gauss and Newton's method from a few starts.

    A nudge's squared length is the log of its implausibility, so the shortest has the best product.
    """
    natural = fly(np.zeros((1, MAX_BOUNCES, 3)))
    goals = _goals(natural, target)
    size = 3 * min(int(np.isfinite(natural.times).sum()) + 1, MAX_BOUNCES)
    spread = np.random.default_rng(0).normal(0, 0.4, (_STARTS, size)) * (np.arange(_STARTS) > 0)[:, None]
    nudges, bounces = np.tile(spread, (len(goals), 1)), [goal for goal in goals for _ in range(_STARTS)]
    weights, stalls = np.ones_like(nudges), 0
    best: Attempt | None = None
    for done in range(ROUNDS):
        probes = nudges[:, None] + _PROBE * np.eye(size + 1, size, -1)
        padded = np.pad(probes.reshape(-1, size), ((0, 0), (0, 3 * MAX_BOUNCES - size)))
        flights, before = fly(padded.reshape(-1, MAX_BOUNCES, 3)), best
        for index, bounce in enumerate(bounces):
            rows = slice(index * (size + 1), (index + 1) * (size + 1))
            misses = target.misses(_landings(flights, bounce)[rows]) / target.radius
            attempt = _attempt(flights, rows.start, bounce, float(lengths(misses[0])), target, thresholds)
            best = attempt if best is None or attempt.merit > best.merit else best
            if attempt.miss < 3 * target.radius:
                # The best product may rest on one glaring nudge, which is then shared out.
                overall = np.pad([score.overall for score in attempt.scores], (0, size), constant_values=1)
                weights[index] *= np.where(overall[: size // 3] < NOTICED + 0.03, 1.6, 1).repeat(3)
            nudges[index] += _step(nudges[index], weights[index], misses, MAX_STEP * 0.9**done)
        assert best
        yield best
        is_stalled = before and before.merit[:3] == best.merit[:3] and best.merit[3] < before.merit[3] + 0.005
        stalls = stalls + 1 if is_stalled else 0
        if stalls >= (2 if best.is_plausible and best.bounce == goals[0] else 6):
            return


def _goals(natural: Flights, target: Target) -> list[int | None]:
    """To end the shot there, unless it is still in the air then; or else to come down there on the way."""
    count = int(np.isfinite(natural.times[0]).sum())
    heights = natural.places[0, -3:] @ target.down
    is_flying = len(heights) == 3 and abs(np.diff(heights, 2)[0]) > 1e-3 * target.radius
    later = (1 + np.flatnonzero(natural.outgoing[0, 1:count] @ target.down < -1e-3 * target.radius)).tolist()
    nearest = sorted(later, key=lambda index: float(lengths(target.misses(natural.spots[0, index]))))
    goals: list[int | None] = [*([] if is_flying and later else [None]), *nearest[:1], *later[-1:]]
    return list(dict.fromkeys(goals))


def _landings(flights: Flights, bounce: int | None) -> Floats:
    if bounce is None:
        return flights.places[:, -1]
    has_bounced = np.isfinite(flights.times[:, bounce, None])
    return np.where(has_bounced, flights.spots[:, bounce], flights.places[:, -1])


def _step(nudges: Floats, weights: Floats, misses: Floats, max_step: float) -> Floats:
    slopes = (misses[1:] - misses[0]).T / _PROBE
    # A probe that tips it over an edge says nothing of the slope here.
    sizes = lengths(slopes.T)
    slopes *= sizes < 30 * np.percentile(sizes, 75) + 10
    gram = (slopes / weights) @ slopes.T
    wanted = (slopes / weights).T @ np.linalg.solve(
        gram + (1e-4 * np.trace(gram) + 1e-6) * np.eye(3), slopes @ nudges - misses[0]
    )
    step: Floats = (wanted - nudges) * min(max_step / max(float(lengths(wanted - nudges)), 1e-30), 1)
    return step


def _attempt(
    flights: Flights, row: int, bounce: int | None, radii: float, target: Target, thresholds: Thresholds
) -> Attempt:
    scores, observed, still = [], [], np.zeros(3)
    for index in np.flatnonzero(np.isfinite(flights.times[row, :MAX_BOUNCES])):
        shown, natural = (Response(each[row, index], still) for each in (flights.outgoing, flights.natural))
        observed.append(ObservedResponse(shown, flights.incoming[row, index], 1, target.radius, None))
        scores.append(Plausibility(*observed[-1].plausibilities(natural, thresholds)[:2].tolist()))
    if bounce is not None and np.isnan(flights.times[row, bounce]):
        bounce = None
    return Attempt(flights, row, bounce, radii * target.radius, scores, observed, radii < _ON_TARGET)
