"""Where a body goes when its bounces are nudged: a ball among still obstacles, other shapes on level ground.

Nudges are in units of what half of all viewers notice. Many sets of them are flown at once.
"""

import math

import numpy as np

from ...core.geometry.arrays import Floats, Ints, dot, lengths, normalized
from ...core.lazy_dataclass import dataclass
from ...core.motion.bodies import Body, Motion
from ...core.motion.impacts import Impact, Party
from ...core.motion.rotation_vectors import cross, perpendiculars
from ...core.motion.solid import Solid
from ...core.motion.thresholds import Thresholds
from ...core.motion.velocity_changes import Trajectory

MAX_BOUNCES = 8
MIN_REBOUND = 0.3
"""Of the natural one. A nudge must not send a body into the surface."""
_INERTIA = 0.4
MAX_SUBSTEPS = 32
MAX_RECORDED = 40


@dataclass(frozen=True, eq=False)
class Flights:
    """A row for each set of nudges. Bounces that did not happen have a time of NaN."""

    places: Floats
    """(flights, frames, 3), from the first frame after the first bounce."""
    spins: Floats | None
    """How it turns on the way to each of those frames; None if it turns as it did."""
    times: Floats
    spots: Floats
    incoming: Floats
    natural: Floats
    """The velocity with which physics would send it off."""
    outgoing: Floats


def nudged(
    natural: Floats, incoming: Floats, normals: Floats, down: Floats, nudges: Floats, thresholds: Thresholds
) -> Floats:
    """Each nudge widens the angle, turns it sideways and changes the speed. All arrays are (n, 3)."""
    way, speeds = normalized(natural), lengths(natural)[:, None]
    sideways = cross(normalized(incoming), way)
    sideways = np.where(lengths(sideways)[:, None] > 1e-6, normalized(sideways), perpendiculars(way)[0])
    wider, aside, faster = nudges.T[..., None]
    wider = wider * np.where(wider < 0, thresholds.contraction_degrees, thresholds.expansion_degrees)
    turn = np.radians(wider * cross(sideways, way) + aside * thresholds.expansion_degrees * sideways)
    angles = lengths(turn)[:, None]
    gain = np.maximum(1 + faster * np.where(faster < 0, thresholds.slower, thresholds.faster), 0.05)
    outgoing = (way * np.cos(angles) + normalized(turn) * np.sin(angles)) * speeds * gain
    # What rolls along a table stays on it.
    is_level = (np.abs(natural @ down) < 0.1 * speeds[:, 0])[:, None]
    outgoing -= is_level * ((outgoing - natural) @ down)[:, None] * down
    # A bounce that rises higher than it fell is noticed sooner than its speed would be.
    highest = np.maximum(np.maximum(incoming @ down, -natural @ down), 0)
    outgoing += ((normals @ down < -0.99) * np.maximum(-outgoing @ down - highest, 0))[:, None] * down
    shortfall = np.maximum(MIN_REBOUND * dot(natural, normals) - dot(outgoing, normals), 0)
    lifted: Floats = outgoing + shortfall[:, None] * normals
    return lifted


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
        speeds = path.speeds[1:]
        level = smooth & (np.abs(body.steps[1:] @ down) < 0.01 * speeds) & (speeds > path.noise)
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
        """`nudges` is (flights, MAX_BOUNCES, 3)."""
        swarm, time = _Swarm(self, nudges), self.party.leaves
        places, spins = [], []
        for frame in range(int(time) + 1, self.frame_count):
            speed = float(lengths(swarm.velocities).max() + lengths(self.ball.gravity))
            is_clear = (swarm.gaps > speed).all()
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
        self.gaps = np.zeros(count)
        self.times = np.full((count, MAX_RECORDED), np.nan)
        self.bounces = np.zeros((4, count, MAX_RECORDED, 3))
        self._counts = np.zeros(count, np.intp)
        incoming = np.tile(party.before.velocity(party.leaves), (count, 1))
        normals = np.tile(flight.normal, (count, 1))
        self._nudge(np.arange(count), np.full(count, party.leaves), incoming, normals)

    def advance(self, step: float, time: float) -> None:
        ball, obstacles = self._ball, self._flight.obstacles
        moves = self.velocities * step + ball.gravity * step**2 / 2
        self.places += moves
        self.velocities = (self.velocities + ball.gravity * step) * ball.air**step
        self.gaps -= lengths(moves)
        if not ball.gravity.any():
            self._brake(np.arange(len(moves)), step)
        rows = np.flatnonzero(self.gaps <= 0)
        if obstacles is None or not len(rows):
            return
        found = obstacles.nearest(self.places[rows])
        self.gaps[rows] = found.distances - ball.radius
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
        self.gaps[rows] = 0
        if ball.gravity.any():
            self.velocities[rows[~is_bounce]] /= ball.air**step
            self._brake(rows[~is_bounce], step)

    def _brake(self, rows: Ints, step: float) -> None:
        speeds = np.maximum(lengths(self.velocities[rows]), 1e-30)
        kept = np.maximum(1 - self._ball.rolling * step / speeds, 0)
        self.velocities[rows] *= kept[:, None]
        self.spins[rows] *= kept[:, None]

    def _nudge(self, rows: Ints, times: Floats, incoming: Floats, normals: Floats) -> None:
        flight, counts, natural = self._flight, self._counts[rows], self.velocities[rows]
        nudges = self._nudges[rows, np.minimum(counts, MAX_BOUNCES - 1)] * (counts < MAX_BOUNCES)[:, None]
        self.velocities[rows] = nudged(natural, incoming, normals, flight.down, nudges, flight.thresholds)
        # A rolling ball's spin follows its new course, or friction would undo the nudge in plain sight.
        if not self._ball.gravity.any():
            rolling = rows[(np.abs(normals @ flight.down) < 0.1) & self.spins[rows].any(axis=1)]
            self.spins[rolling] = cross(self.velocities[rolling], flight.down) / self._ball.radius
        slots = np.minimum(counts, MAX_RECORDED - 1)
        self.times[rows, slots] = times
        self.bounces[:, rows, slots] = self.places[rows], incoming, natural, self.velocities[rows]
        self._counts[rows] += 1


@dataclass(frozen=True, eq=False)
class Tumble:
    """It keeps its bounces and its tumbling, and drifts where it is nudged."""

    path: Trajectory
    landings: list[Impact]
    """On the ground, from the first that is steered."""
    down: Floats
    thresholds: Thresholds

    def __call__(self, nudges: Floats) -> Flights:
        body, count, down = self.path.body, len(nudges), self.down
        start = int(self.landings[0].parties[0].leaves) + 1
        frames = np.arange(start, len(body.places))
        # Friction takes the drift away at the rate at which it takes all other speed.
        vigour = np.maximum.accumulate(np.append(self.path.speeds, self.path.speeds[-1])[::-1])[::-1]
        offsets, drift = np.zeros((count, len(frames), 3)), np.zeros((count, 3))
        offset, bounces, kept = drift.copy(), [], 1.0
        for index, impact in enumerate(self.landings):
            party, is_last = impact.parties[0], index + 1 == len(self.landings)
            time, level = party.leaves, max(float(vigour[int(party.leaves)]), 1e-30)
            incoming = party.before.velocity(impact.time) + drift
            own = party.after.velocity(time)
            natural = own + drift * min(level / kept, 1)
            chosen = nudges[:, index] if index < MAX_BOUNCES else 0 * drift
            outgoing = nudged(natural, incoming, np.tile(-down, (count, 1)), down, chosen, self.thresholds)
            outgoing -= ((outgoing - natural) @ down)[:, None] * down
            bounces.append([party.before.pose(impact.time).place + offset, incoming, natural, outgoing])
            drift, kept = outgoing - own, level
            end = np.inf if is_last else self.landings[index + 1].parties[0].leaves
            spans = np.clip(np.minimum(frames, end) - np.maximum(frames - 1, time), 0, 1)
            spans = np.cumsum(spans * (np.minimum(vigour[frames - 1] / level, 1) if is_last else 1))
            offsets += drift[:, None] * spans[:, None]
            offset = offset + drift * spans[-1]
        times = np.tile([impact.parties[0].leaves for impact in self.landings], (count, 1))
        return Flights(body.places[start:] + offsets, None, times, *np.array(bounces).transpose(1, 2, 0, 3))
