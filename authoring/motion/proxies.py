"""Compare Proxies: what each collision shape costs, and how plausible its collisions are (section 4.1)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.findings import Figure
from ...core.geometry.arrays import Floats, normalized
from ...core.motion.distortion import ObservedResponse, Plausibility
from ...core.motion.response import BodyState, Response, respond
from ...core.motion.rotation_vectors import cross, rotation
from ...core.motion.separation import RigidPose, separation
from ...core.motion.solid import Solid
from ...core.motion.thresholds import NOTICED, Thresholds
from ...reports.motion_plots import PASS_MARK, PLAUSIBILITY
from ...reports.plots import Axis, Series, plot
from .proxy_shapes import EXACT, Meeting, Proxy

AT_ONCE = (10, 50, 100)
_ANY_VIEW = 2 / 3
"""How open a gap is to a camera that may stand anywhere."""
_SAME_COST = 1.6
"""Timings that are closer than this ratio change places from run to run."""


@dataclass(frozen=True)
class ProxyScore:
    name: str
    shape: str
    cost_seconds: float
    """Of one collision for one frame, in Blender's simulation."""
    plausibility: float
    """The mean over the collisions, without delay."""
    factors: dict[str, float]
    """The means for angle, speed, spin and gap."""
    with_delay: dict[str, float]
    """The plausibility for each number of collisions at once."""
    passes: bool
    spheres: tuple[tuple[float, float, float, float], ...] = ()
    """Of a sphere tree: centres and radii in the object's own space."""


@dataclass(frozen=True)
class ProxyComparison:
    object: str
    at_once: int
    scores: tuple[ProxyScore, ...]

    @property
    def recommended(self) -> ProxyScore | None:
        """The cheapest that passes; of those that cost the same, the most plausible."""
        passing = [score for score in self.scores if score.passes]
        min_cost = min((score.cost_seconds for score in passing), default=0.0)
        cheapest = (score for score in passing if score.cost_seconds <= _SAME_COST * min_cost)
        return max(cheapest, key=lambda score: round(score.plausibility, 1), default=None)

    @property
    def verdict(self) -> str:
        if best := self.recommended:
            return f"The cheapest shape that passes for '{self.object}' is the {best.name}."
        return f"No shape passes for '{self.object}' with {self.at_once} collisions at once."

    def figure(self) -> Figure:
        costs = [score.cost_seconds * 1e3 for score in self.scores]
        names = [score.name for score in self.scores]
        prompt = np.array([score.plausibility for score in self.scores])
        series = [Series("No delay", costs, prompt, False, labels=names)]
        for count in self.scores[0].with_delay:
            delayed = np.array([score.with_delay[count] for score in self.scores])
            # Where the delay costs nothing, a mark would only hide the first.
            delayed[delayed >= prompt - 0.02] = np.nan
            series.append(Series(f"{count} at once", costs, delayed, False))
        title = f"Collision shapes for {self.object}"
        cost = Axis("Cost of one collision in a frame (ms)", log=True)
        return Figure(title, self.verdict, plot(title, series, cost, PLAUSIBILITY, PASS_MARK))


@dataclass(frozen=True, eq=False)
class ProxyTrial:
    """One body flies at another of its kind, without gravity or friction."""

    moving: RigidPose
    waiting: RigidPose
    way: Floats
    spin: Floats
    """Of the moving one, for a speed of 1."""

    def at(self, meeting: Meeting) -> RigidPose:
        return RigidPose(self.moving.place + self.way * meeting.travel, self.moving.turn)


def random_trials(solid: Solid, count: int, seed: int) -> Iterator[ProxyTrial]:
    rng, centre = np.random.default_rng(seed), solid.mass.centre
    for _ in range(count):
        # A unit quaternion from four normal numbers is an evenly random rotation.
        quaternions = normalized(rng.normal(size=(2, 4)))
        turns = rotation(normalized(quaternions[:, 1:]) * 2 * np.arccos(quaternions[:, :1]))
        way, aside, spin = normalized(rng.normal(size=(3, 3)))
        start = normalized(cross(way, aside)) * rng.uniform(0, 0.5) * solid.diameter
        poses = RigidPose(start - turns[0] @ centre, turns[0]), RigidPose(-turns[1] @ centre, turns[1])
        yield ProxyTrial(*poses, way, spin * rng.uniform(0, 0.5) / solid.diameter)


def plausibility_of(
    proxy: Proxy, solid: Solid, trial: ProxyTrial, thresholds: Thresholds
) -> Plausibility | None:
    """Against the exact response once the gap is closed along the shortest separation. None for a miss."""
    if proxy.name == EXACT:
        return Plausibility()
    meeting = proxy.meeting(trial.moving, trial.waiting, trial.way)
    contact = meeting and separation(solid, trial.at(meeting), solid, trial.waiting, np.inf)
    if not meeting or not contact:
        return None

    inertias = [pose.turn @ solid.mass.inertia @ pose.turn.T for pose in (trial.moving, trial.waiting)]

    def response(point: Floats, normal: Floats, gap: float) -> list[Response]:
        at, waiting, centre = trial.at(meeting), trial.waiting, solid.mass.centre
        first = BodyState(at.to_world(centre), trial.way, trial.spin, 1, inertias[0])
        place, still = waiting.to_world(centre) - gap * normal, np.zeros(3)
        second = BodyState(place, still, still, 1, inertias[1])
        after = respond(first, second, point, normal, np.ones(1), np.zeros(1))
        return [Response(each.velocity[0], each.spin[0]) for each in after]

    shown = response(meeting.point, meeting.normal, 0)
    exact = response(contact.point, contact.normal, contact.gap)
    complexity = None if solid.radius else solid.complexity
    scores = [
        ObservedResponse(
            seen, trial.way, watched, solid.diameter / 2, complexity, 0, inertias[watched]
        ).plausibilities(expected, thresholds)
        for watched, (seen, expected) in enumerate(zip(shown, exact, strict=True))
    ]
    angle, speed, spin = np.min(scores, axis=0).tolist()
    return Plausibility(angle, speed, spin, float(thresholds.of_gap(contact.gap / solid.diameter, _ANY_VIEW)))


def score_of(
    proxy: Proxy,
    results: list[Plausibility],
    cost: float,
    at_once: int,
    thresholds: Thresholds,
    scale: Floats,
) -> ProxyScore:
    """A shape that misses every time scores nothing."""
    results = results or [Plausibility(0, 0, 0, 0)]
    mean = float(np.mean([result.overall for result in results]))
    factors = dict(zip(Plausibility._fields[:4], np.mean(results, axis=0).tolist(), strict=False))
    delayed = {str(n): mean * float(thresholds.of_delay(n * cost)) for n in sorted({*AT_ONCE, at_once})}
    passes = delayed[str(at_once)] >= NOTICED
    return ProxyScore(proxy.name, proxy.shape, cost, mean, factors, delayed, passes, spheres_of(proxy, scale))


def spheres_of(proxy: Proxy, scale: Floats) -> tuple[tuple[float, float, float, float], ...]:
    if proxy.shape != "COMPOUND" or proxy.spheres is None:
        return ()
    return tuple((x, y, z, radius) for x, y, z, radius in (proxy.spheres / scale[[0, 1, 2, 0]]).tolist())
