"""Where the swimmer goes and what it does, one tick at a time.

Plain floats, because each tick follows from the last and numpy is slow on three numbers.
"""

import math
import random

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from .parameters import TICKS_A_SECOND, SwimSettings

Point = tuple[float, float, float]
TICK = 1 / TICKS_A_SECOND

_ROAM, _ROAM_HEIGHT = 7.0, 2.0
_LEASH = 11.0
"""Beyond this many metres from home it turns back, however little it cares to steer."""
MAX_CLIMB = math.radians(45)
_KICK_SECONDS = 1.2
_WAVE_RETURN = 1.2
"""Per second. Without it a slow wave would wind the heading up for ever."""


@dataclass(frozen=True, eq=False)
class HeadPath:
    """The head at each tick. Angles are in radians, and a heading of 0 faces -Y."""

    positions: Floats
    yaw: Floats
    pitch: Floats
    roll: Floats
    speed: Floats
    turn_rate: Floats
    tail_sweep: Floats
    jaw: Floats
    """From 0, shut, to 1."""


class _Random:
    """Each behaviour has its own, so that changing one does not reshuffle the others."""

    def __init__(self, seed: int, behaviour: str) -> None:
        self._when = random.Random(f"{seed} when {behaviour}").random
        self.between = random.Random(f"{seed} how {behaviour}").uniform

    def one_in(self, odds: float) -> bool:
        return self._when() * odds < 1


class _Wave:
    def __init__(
        self, rng: _Random, amplitudes: tuple[float, float], frequencies: tuple[float, float]
    ) -> None:
        self._rng, self._amplitudes, self._frequencies = rng, sorted(amplitudes), sorted(frequencies)
        self.change()
        self._amplitude, self._frequency = self._wanted
        self._phase, self.angle = rng.between(0, math.tau), 0.0

    def change(self) -> None:
        between = self._rng.between
        self._wanted = math.radians(between(*self._amplitudes)), between(*self._frequencies)

    def advance(self) -> float:
        """The rate at which it turns the head."""
        self._amplitude += (self._wanted[0] - self._amplitude) * 2 * TICK
        self._frequency += (self._wanted[1] - self._frequency) * 2 * TICK
        self._phase += self._frequency * TICK
        rate = self._amplitude * math.cos(self._phase) - _WAVE_RETURN * self.angle
        self.angle += rate * TICK
        return rate


class _Swimmer:
    def __init__(self, params: SwimSettings, seed: int, viewer: Point, start: Point, yaw: float) -> None:
        self.params = params
        self.viewer, self.position = viewer, start
        self.yaw, self.pitch, self.yaw_rate, self.pitch_rate = yaw, 0.0, 0.0, 0.0
        self.goals, self.kicks, self.comings, self.goings, self.rolls, self.chats = (
            _Random(seed, name) for name in ("goal", "kick", "come", "go", "roll", "chat")
        )
        self.nod = _Wave(
            _Random(seed, "pitch"),
            (params.swim_amplitude_min_x, params.swim_amplitude_max_x),
            (params.swim_frequency_min_x, params.swim_frequency_max_x),
        )
        self.weave = _Wave(
            _Random(seed, "yaw"),
            (params.swim_amplitude_min_y, params.swim_amplitude_max_y),
            (params.swim_frequency_min_y, params.swim_frequency_max_y),
        )
        self.goal, self.goal_left, self.is_visiting = start, 0.0, False
        self.pace = self.speed = self.kick_speed = params.default_speed
        self.sweep, self.kick_left = params.tail_rest_amplitude, 0.0
        self.bank = self.whole_rolls = self.rolled = self.roll_speed = 0.0
        self.chat_left = self.chat_speed = self.chat_phase = self.jaw = 0.0

    def tick(self) -> tuple[float, ...]:
        self._decide()
        gap = math.dist(self.position, self.viewer)
        self._steer(gap)
        self._kick()
        self._arrive(gap)
        self.nod.advance()
        turn_rate = self.yaw_rate + self.weave.advance()
        yaw, pitch = self.yaw + self.weave.angle, _within(self.pitch + self.nod.angle, 1.4)
        self._move(yaw, pitch, gap)
        # It leans into each turn, which also lays the wave of yaw on its roll.
        self.bank += (_within(0.55 * turn_rate, 0.9) - self.bank) * 2.5 * TICK
        roll = self.bank + self._barrel_roll()
        return *self.position, yaw, pitch, roll, self.speed, turn_rate, self.sweep, self._chatter()

    def _decide(self) -> None:
        params, between = self.params, self.goals.between
        comes, goes = self.comings.one_in(params.friendliness), self.goings.one_in(params.faithfulness)
        self.is_visiting = not goes if self.is_visiting else comes
        self.goal_left -= TICK
        if self.goal_left <= 0:
            self.goal = between(-_ROAM, _ROAM), between(-_ROAM, _ROAM), between(-_ROAM_HEIGHT, _ROAM_HEIGHT)
            self.goal_left = params.change_time
            self._change_waves()

    def _change_waves(self) -> None:
        self.nod.change()
        self.weave.change()

    def _steer(self, gap: float) -> None:
        """Reynolds's seek. A goal that it cannot turn tightly enough to reach, it orbits."""
        params, (x, y, z) = self.params, self.position
        goal = self.viewer if self.is_visiting else self.goal
        keenness, max_turn = params.default_rotate_to_target_speed, params.default_turn_speed
        beyond = max(math.hypot(x, y) - max(_LEASH, math.hypot(*goal[:2]) + 3), abs(z - goal[2]) - 6)
        if beyond > 0:
            keenness, max_turn = max(keenness, min(beyond, 1.5)), max(max_turn, min(beyond / 3, 1.5))
        dx, dy, dz = goal[0] - x, goal[1] - y, goal[2] - z
        off_course = math.remainder(math.atan2(dx, -dy) - self.yaw, math.tau)
        if self.is_visiting:
            # Along the tangent to the gap that it keeps, so that it circles the viewer and does not ram them.
            aside = math.asin(min(params.near_player_min_distance / max(gap, 1e-6), 1))
            off_course -= math.copysign(aside, off_course)
        climb = _within(math.atan2(dz, math.hypot(dx, dy) + 1), MAX_CLIMB) - self.pitch
        self.yaw_rate += (_within(keenness * off_course, max_turn) - self.yaw_rate) * 5 * TICK
        self.pitch_rate += (_within(keenness * climb, max_turn / 2) - self.pitch_rate) * 5 * TICK
        self.yaw += self.yaw_rate * TICK
        self.pitch += self.pitch_rate * TICK

    def _kick(self) -> None:
        params = self.params
        if self.kicks.one_in(params.speed_change_chance) and self.kick_left <= 0:
            gain = max(params.fastest_speed - params.default_speed, 0)
            self.kick_speed = params.default_speed + gain * self.kicks.between(0.5, 1)
            self.kick_left = _KICK_SECONDS
            self._change_waves()
        rest, widest = sorted((params.tail_rest_amplitude, params.tail_max_amplitude))
        if self.kick_left > 0:
            self.kick_left -= TICK
            self.pace += min(params.acceleration * TICK, max(self.kick_speed - self.pace, 0))
            self.sweep += (widest - self.sweep) * 5 * TICK
        else:
            self.pace += (params.default_speed - self.pace) * params.speed_decay * TICK
            self.sweep = max(self.sweep - params.tail_amplitude_decay * TICK, rest)

    def _arrive(self, gap: float) -> None:
        """Reynolds's arrival: it slows as it closes in on the viewer."""
        params, wanted = self.params, self.pace
        if self.is_visiting and gap < params.near_player_distance:
            room = max(params.near_player_distance - params.near_player_min_distance, 0.3)
            nearness = min((params.near_player_distance - gap) / room, 1)
            wanted += (min(params.near_player_speed, params.default_speed) - wanted) * nearness
        self.speed += (wanted - self.speed) * 4 * TICK

    def _move(self, yaw: float, pitch: float, gap: float) -> None:
        params, (x, y, z), (vx, vy, vz) = self.params, self.position, self.viewer
        step, level = self.speed * TICK, math.cos(pitch)
        intrusion = max(params.near_player_min_distance - gap, 0)
        push = 4 * params.near_player_repulse_force * intrusion * TICK / max(gap, 1e-6)
        self.position = (
            x + step * level * math.sin(yaw) + push * (x - vx),
            y - step * level * math.cos(yaw) + push * (y - vy),
            z + step * math.sin(pitch) + push * (z - vz),
        )

    def _barrel_roll(self) -> float:
        params = self.params
        if self.rolls.one_in(params.barrel_roll_chance) and not self.roll_speed:
            speeds = sorted((params.barrel_roll_speed_range_min, params.barrel_roll_speed_range_max))
            self.roll_speed = math.copysign(self.rolls.between(*speeds) / 360, self.rolls.between(-1, 1))
        self.rolled += self.roll_speed * TICK
        if abs(self.rolled) >= 1:
            self.whole_rolls, self.rolled, self.roll_speed = self.whole_rolls + round(self.rolled), 0.0, 0.0
        # It eases in and out.
        return math.tau * (self.whole_rolls + self.rolled) - math.sin(math.tau * self.rolled)

    def _chatter(self) -> float:
        params, between = self.params, self.chats.between
        if self.chats.one_in(params.mouth_open_chance) and self.chat_left <= 0:
            seconds = sorted((params.mouth_open_time_range_min, params.mouth_open_time_range_max))
            self.chat_left = between(*seconds)
            self.chat_speed = between(*sorted((params.chattering_speed_min, params.chattering_speed_max)))
            self.chat_phase = 0.0
        self.chat_left -= TICK
        self.chat_phase += self.chat_speed * TICK
        wanted = 0.65 + 0.35 * math.cos(self.chat_phase) if self.chat_left > 0 else 0
        self.jaw += (wanted - self.jaw) * 0.4
        return self.jaw


def swim(params: SwimSettings, seed: int, ticks: int, viewer: Point, start: Point, yaw: float) -> HeadPath:
    swimmer = _Swimmer(params, seed, viewer, start, yaw)
    rows = np.array([swimmer.tick() for _ in range(ticks)])
    yaws, pitches, rolls, speeds, turn_rates, sweeps, jaws = rows[:, 3:].T
    return HeadPath(rows[:, :3], yaws, pitches, rolls, speeds, turn_rates, np.radians(sweeps), jaws)


def _within(value: float, limit: float) -> float:
    return -limit if value < -limit else limit if value > limit else value
