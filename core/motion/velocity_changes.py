"""Sudden changes in a body's velocity, and the free flight on either side of them."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..geometry.arrays import FLOAT32_STEP, Bools, Floats, Ints, dot, lengths, normalized
from ..lazy_dataclass import dataclass
from .bodies import Body
from .rotation_vectors import rotation
from .separation import RigidPose

_WINDOW = 9
"""Frames over which the steady acceleration is the median. A stop and a start may take four of them."""
MIN_DIAMETERS, MIN_SHARE = 5e-4, 0.06
_JUMP_DIAMETERS, _JUMP_RATIO = 1.0, 3.0


@dataclass(frozen=True, eq=False)
class FreeFlight:
    """The state at one frame, from which the path is continued either way."""

    frame: int
    start: RigidPose
    speed: Floats
    pull: Floats
    spin: Floats

    def velocity(self, time: float) -> Floats:
        return self.speed + self.pull * (time - self.frame)

    def places(self, times: Floats) -> Floats:
        since = (times - self.frame)[..., None]
        return np.asarray(self.start.place + self.speed * since + self.pull * since**2 / 2)

    def pose(self, time: float) -> RigidPose:
        turn = rotation(self.spin * (time - self.frame)) @ self.start.turn
        return RigidPose(self.places(np.array(time)), turn)


@dataclass(frozen=True, eq=False)
class VelocityChange:
    body: Body
    first: int
    """The last frame of the flight before."""
    last: int
    """The first frame of the flight after."""
    before: FreeFlight
    after: FreeFlight

    @property
    def is_crisp(self) -> bool:
        return self.last - self.first == 1

    @cached_property
    def time(self) -> float:
        """Where the two flights meet."""
        times = np.linspace(self.first, self.last, 101)
        return float(times[lengths(self.before.places(times) - self.after.places(times)).argmin()])

    @cached_property
    def delta(self) -> Floats:
        return self.after.velocity(self.time) - self.before.velocity(self.time)

    @cached_property
    def stay(self) -> tuple[float, float]:
        """When it arrives and when it leaves. They differ if it holds still within the velocity change."""
        if self.is_crisp or self.body.simulated[self.first]:
            return self.time, self.time
        steps = self.body.steps[self.first : self.last]
        speeds = np.array([self.before.velocity(self.first + 0.25), self.after.velocity(self.last - 0.25)])
        way = normalized(self.delta)[:, None]
        # It may stop altogether, or only stick to a surface along which it goes on.
        for moves, ends in ((steps, speeds), (steps @ way, speeds @ way)):
            sizes = lengths(ends)
            # Along one axis, any two steps would fit.
            is_open = ends.shape[1] == 1 and (ends.prod() > 0 or len(moves) < 3 or sizes[1] < 0.2 * sizes[0])
            if is_open or sizes.min() < 0.05 * sizes.max():
                continue
            shares = np.clip(dot(moves[[0, -1]], ends) / sizes**2, 0, 1)
            rest = np.concatenate([moves[1:-1], moves[[0, -1]] - shares[:, None] * ends])
            if lengths(rest).max() < 0.06 * sizes[0]:
                return self.first + float(shares[0]), self.last - float(shares[1])
        return self.time, self.time


class Trajectory:
    """One body's motion, taken apart into flights, velocity changes and jumps."""

    def __init__(self, body: Body) -> None:
        self.body, self.speeds = body, lengths(body.steps)
        self._pulls = np.pad(np.diff(body.steps, axis=0), ((1, 1), (0, 0)), "edge")
        self._steady = running_median(self._pulls)

    @cached_property
    def jumps(self) -> Ints:
        """The frames from which it is moved at a stroke, with nothing like that speed before or after."""
        steps, present = np.pad(self.body.steps, ((1, 1), (0, 0)), "reflect"), self.body.present
        beside = np.maximum(lengths(steps[:-2]), lengths(steps[2:]))
        leap = lengths(self.body.steps - (steps[:-2] + steps[2:]) / 2)
        is_far = leap > np.maximum(_JUMP_DIAMETERS * self.body.solid.diameter, _JUMP_RATIO * beside)
        return np.flatnonzero(is_far & present[:-1] & present[1:])

    @cached_property
    def is_stepped(self) -> bool:
        """Whether it is posed on twos, or blocked out with constant keys, and so has no velocity."""
        moving = np.pad(self.speeds > self.noise, 1)
        alone = (moving[1:-1] & ~moving[:-2] & ~moving[2:]).sum()
        return bool(alone >= 3 and alone > 0.7 * moving.sum())

    @cached_property
    def noise(self) -> float:
        rounding = 8 * FLOAT32_STEP * float(np.abs(self.body.places).max())
        return max(MIN_DIAMETERS * self.body.solid.diameter, rounding)

    @cached_property
    def unsteady(self) -> Bools:
        """The frames at which the velocity changes suddenly."""
        excess = self._pulls - self._steady
        sizes = lengths(excess)
        sizes[[0, -1]] = 0
        padded, speeds = np.pad(sizes, 1), np.pad(self.speeds, 1, "edge")
        floors = (
            MIN_SHARE * np.maximum(speeds[:-1], speeds[1:]),
            0.2 * np.maximum(padded[:-2], padded[2:]),
            0.7 * lengths(self._steady),
            3 * running_median(sizes[:, None])[:, 0],
        )
        marked: Bools = sizes > np.maximum(np.max(floors, axis=0), self.noise)
        marked &= ~self._snaps
        # An impact between two frames is shared by both, however unevenly.
        for first, last in runs_of(marked.copy()):
            if first == last:
                shares = dot(excess[[first - 1, first + 1]], excess[first])
                is_early = shares[0] > max(shares[1], 0 if self._is_posed else -np.inf)
                is_early = first > 1 and (is_early or first == len(marked) - 2)
                marked[first - 1 if is_early else first + 1] = True
        return marked

    @cached_property
    def _is_posed(self) -> bool:
        return not (self.body.is_baked or self.body.simulated.any())

    @cached_property
    def _snaps(self) -> Bools:
        """Steep handles make a body fall ever harder into a contact key. That is still its flight."""
        lifts = self._pulls[:, 2]
        nearby = sliding_window_view(np.pad(lifts, _WINDOW // 2), _WINDOW).max(axis=1)
        is_falling = (-lifts > 0.9 * lengths(self._pulls)) & (self._steady[:, 2] < -self.noise / 10)
        return np.asarray(is_falling & (nearby > -1.5 * lifts) & self._is_posed)

    @cached_property
    def changes(self) -> list[VelocityChange]:
        """Without those where it jumps, appears, or enters or leaves a simulation."""
        body = self.body
        broken = ~body.present[:-1] | ~body.present[1:] | (body.simulated[:-1] != body.simulated[1:])
        broken[self.jumps] = True
        return [
            VelocityChange(body, first, last, self.before(first), self.after(last))
            for first, last in runs_of(self.unsteady)
            if last < len(body.steps) and not broken[first - 1 : last + 1].any()
        ]

    def before(self, frame: int) -> FreeFlight:
        """The flight that leads up to a frame."""
        step = max(frame - 1, 0)
        return self._flight(frame, step, step, 0.5)

    def after(self, frame: int) -> FreeFlight:
        step = min(frame, len(self.speeds) - 1)
        return self._flight(frame, step, step + 1, -0.5)

    def _flight(self, frame: int, step: int, far_end: int, lead: float) -> FreeFlight:
        body = self.body
        is_known = 0 < far_end < len(self.speeds) and not self.unsteady[far_end]
        pull = (self._pulls if is_known else self._steady)[far_end]
        start = RigidPose(body.places[frame], body.turns[frame])
        return FreeFlight(frame, start, body.steps[step] + lead * pull, pull, body.spins[step])


def standing(body: Body) -> FreeFlight:
    return FreeFlight(0, body.pose(0), np.zeros(3), np.zeros(3), np.zeros(3))


def running_median(values: Floats) -> Floats:
    padded = np.pad(values, ((_WINDOW // 2,) * 2, (0, 0)), "reflect")
    return np.sort(sliding_window_view(padded, _WINDOW, axis=0), axis=-1)[..., _WINDOW // 2]


def runs_of(marked: Bools) -> list[tuple[int, int]]:
    """The first and last index of each unbroken run."""
    changes = np.flatnonzero(np.diff(np.pad(marked, 1)))
    return [(int(first), int(end) - 1) for first, end in changes.reshape(-1, 2)]
