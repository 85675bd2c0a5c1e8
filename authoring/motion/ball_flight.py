"""A ball among still obstacles, flown for many sets of nudges at once."""

import math
from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Floats, Ints, dot, lengths, normalized
from ...core.motion.bodies import Body, Motion
from ...core.motion.impacts import Impact, Party
from ...core.motion.rotation_vectors import cross
from ...core.motion.solid import Solid
from ...core.motion.thresholds import Thresholds
from ...core.motion.velocity_changes import Trajectory
from .nudges import MAX_BOUNCES, Flights, nudged

_INERTIA = 0.4
MAX_SUBSTEPS = 32
MAX_RECORDED = 40


@dataclass(frozen=True, eq=False)
class Ball:
    """How it behaves in the shot as it is, so that the steered one keeps its character."""

    radius: float
    restitution: float
    friction: float
    gravity: Floats
    air: float
    """The share of its speed that it keeps over a frame in the air."""
    rolling: float
    """The speed that it loses in a frame on the ground."""

    @classmethod
    def fitted(cls, motion: Motion, path: Trajectory, impacts: list[Impact]) -> "Ball":
        body, down = path.body, motion.down
        walls = [impact for impact in impacts if not impact.parties[1].body.moves] or impacts
        restitution = float(np.clip(np.median([max(i.parting, 0) / i.closing for i in walls[:4]]), 0, 1))
        smooth, falls = ~path.unsteady[1:-1], np.diff(body.steps, axis=0) @ down
        falling = falls[smooth & (falls > path.noise)]
        gravity = down * (np.median(falling) if len(falling) > 2 else 0)
        level = (
            smooth & (np.abs(body.steps[1:] @ down) < 0.01 * path.speeds[1:]) & (path.speeds[1:] > path.noise)
        )
        rolling = max(float(np.median(-np.diff(path.speeds)[level])), 0) if level.any() else 0.0
        air, friction = 1.0, float(np.median([_grip(impact, body) for impact in walls[:4]]))
        other = walls[0].parties[1].body.physics
        if body.simulated.any() and body.physics:
            gravity, air = motion.gravity, (1 - body.physics.damping) ** (1 / motion.fps)
            friction = body.physics.friction * other.friction if other else friction
        return cls(body.solid.radius, restitution, friction, gravity, air, rolling)


def _grip(impact: Impact, body: Body) -> float:
    party = next(party for party in impact.parties if party.body is body)
    change = party.after.velocity(party.leaves) - party.before.velocity(impact.time)
    along = abs(float(change @ impact.contact.normal))
    return min(float(lengths(cross(change, impact.contact.normal))) / max(along, 1e-30), 1.0)


@dataclass(frozen=True, eq=False)
class BallFlight:
    ball: Ball
    obstacles: Solid | None
    """In world space."""
    party: Party
    """At the first bounce."""
    normal: Floats
    """Towards the ball, then."""
    down: Floats
    frame_count: int
    thresholds: Thresholds

    def __call__(self, nudges: Floats) -> Flights:
        """`nudges` is (flights, MOST_BOUNCES, 3)."""
        swarm, time = _Swarm(self, nudges), self.party.leaves
        places, spins = [], []
        for frame in range(int(time) + 1, self.frame_count):
            speed = float(lengths(swarm.velocities).max() + lengths(self.ball.gravity))
            is_clear = (swarm.clearances > speed).all()
            count = 1 if is_clear else min(math.ceil(speed / (0.7 * self.ball.radius) + 1e-9), MAX_SUBSTEPS)
            turned = np.zeros_like(swarm.spins)
            for index in range(count):
                step = (frame - time) / count
                swarm.advance(step, time + (index + 1) * step)
                turned += swarm.spins * step
            places.append(swarm.places.copy())
            spins.append(turned)
            time = frame
        return Flights(np.stack(places, axis=1), np.stack(spins, axis=1), swarm.times, *swarm.bounces)


class _Swarm:
    def __init__(self, flight: BallFlight, nudges: Floats) -> None:
        self._flight, self._ball, self._nudges = flight, flight.ball, nudges
        party, count = flight.party, len(nudges)
        self.places = np.tile(party.after.pose(party.leaves).place, (count, 1))
        self.velocities = np.tile(party.after.velocity(party.leaves), (count, 1))
        self.spins = np.tile(party.after.spin, (count, 1))
        self.clearances = np.zeros(count)
        self.times = np.full((count, MAX_RECORDED), np.nan)
        self.bounces = np.zeros((4, count, MAX_RECORDED, 3))
        self._counts = np.zeros(count, np.intp)
        incoming, normals = (
            np.tile(v, (count, 1)) for v in (party.before.velocity(party.leaves), flight.normal)
        )
        self._nudge(np.arange(count), np.full(count, party.leaves), incoming, normals)

    def advance(self, step: float, time: float) -> None:
        ball, obstacles = self._ball, self._flight.obstacles
        moves = self.velocities * step + ball.gravity * step**2 / 2
        self.places += moves
        self.velocities = (self.velocities + ball.gravity * step) * ball.air**step
        self.clearances -= lengths(moves)
        if not ball.gravity.any():
            self._brake(np.arange(len(moves)), step)
        rows = np.flatnonzero(self.clearances <= 0)
        if obstacles is None or not len(rows):
            return
        found = obstacles.nearest(self.places[rows])
        self.clearances[rows] = found.distances - ball.radius
        hit = (found.distances < ball.radius) & (dot(self.velocities[rows], found.normals) < 0)
        if hit.any():
            self._collide(rows[hit], found.normals[hit], ball.radius - found.distances[hit], step, time)

    def _collide(self, rows: Ints, normals: Floats, depths: Floats, step: float, time: float) -> None:
        ball = self._ball
        closing = -dot(self.velocities[rows], normals)
        is_bounce = closing > 1.2 * np.abs(normals @ ball.gravity) + 1e-3 * ball.radius
        # Back to the instant of contact, so that the path does not depend on where the steps fall.
        since = (np.minimum(depths / closing, step) * is_bounce)[:, None]
        incoming = self.velocities[rows] - ball.gravity * since
        back = incoming * since + ball.gravity * since**2 / 2
        self.places[rows] += normals * (depths + dot(back, normals))[:, None] - back
        push = (1 + ball.restitution * is_bounce) * -dot(incoming, normals)
        slip = incoming - cross(self.spins[rows], normals) * ball.radius
        slip -= dot(slip, normals)[:, None] * normals
        grip = np.minimum(lengths(slip) * _INERTIA / (1 + _INERTIA), ball.friction * push)
        drag = -normalized(slip) * grip[:, None]
        self.velocities[rows] = incoming + push[:, None] * normals + drag
        self.spins[rows] -= cross(normals, drag) / (_INERTIA * ball.radius)
        if is_bounce.any():
            self._nudge(rows[is_bounce], time - since[is_bounce, 0], incoming[is_bounce], normals[is_bounce])
        self.places[rows] += self.velocities[rows] * since + ball.gravity * since**2 / 2
        self.velocities[rows] += ball.gravity * since
        self.clearances[rows] = 0
        if ball.gravity.any():
            self.velocities[rows[~is_bounce]] /= ball.air**step
            self._brake(rows[~is_bounce], step)

    def _brake(self, rows: Ints, step: float) -> None:
        kept = np.maximum(
            1 - self._ball.rolling * step / np.maximum(lengths(self.velocities[rows]), 1e-30), 0
        )
        self.velocities[rows] *= kept[:, None]
        self.spins[rows] *= kept[:, None]

    def _nudge(self, rows: Ints, times: Floats, incoming: Floats, normals: Floats) -> None:
        flight, counts, natural = self._flight, self._counts[rows], self.velocities[rows]
        nudges = self._nudges[rows, np.minimum(counts, MAX_BOUNCES - 1)] * (counts < MAX_BOUNCES)[:, None]
        self.velocities[rows] = nudged(natural, incoming, normals, flight.down, nudges, flight.thresholds)
        # A rolling ball's spin follows its new course, or friction would undo the nudge in plain sight.
        is_rolling = (np.abs(normals @ flight.down) < 0.1)[:, None] & self.spins[rows].any(
            axis=1, keepdims=True
        )
        rolled = cross(self.velocities[rows], flight.down) / self._ball.radius
        self.spins[rows] = np.where(is_rolling & (not self._ball.gravity.any()), rolled, self.spins[rows])
        slots = np.minimum(counts, MAX_RECORDED - 1)
        self.times[rows, slots] = times
        self.bounces[:, rows, slots] = self.places[rows], incoming, natural, self.velocities[rows]
        self._counts[rows] += 1
