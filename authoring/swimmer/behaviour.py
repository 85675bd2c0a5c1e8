"""Where the swimmer goes and what it does, one tick at a time.

Plain floats, because each tick follows from the last and numpy is slow on three numbers.
"""

import math
import random
from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Floats
from .parameters import TICKS_A_SECOND, SwimSettings

Point = tuple[float, float, float]
TICK = 1 / TICKS_A_SECOND

_ROAM, _ROAM_HEIGHT = 7.0, 2.0
_LEASH = 11.0
"""Beyond this many metres from home it turns back, however little it cares to steer."""
_STEEPEST = math.radians(45)
_LONGEST_KICK = 1.2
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


class _Dice:
    """Each behaviour has its own, so that changing one does not reshuffle the others."""

    def __init__(self, seed: int, behaviour: str) -> None:
        self._when = random.Random(f"{seed} when {behaviour}").random
        self.between = random.Random(f"{seed} how {behaviour}").uniform

    def one_in(self, odds: float) -> bool:
        return self._when() * odds < 1


class _Wave:
    def __init__(
        self, dice: _Dice, amplitudes: tuple[float, float], frequencies: tuple[float, float]
    ) -> None:
        self._dice, self._amplitudes, self._frequencies = dice, sorted(amplitudes), sorted(frequencies)
        self.change()
        self._amplitude, self._frequency = self._wanted
        self._phase, self.angle = dice.between(0, math.tau), 0.0

    def change(self) -> None:
        between = self._dice.between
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
    def __init__(self, temperament: SwimSettings, seed: int, viewer: Point, start: Point, yaw: float) -> None:
        self.mind = mind = temperament
        self.viewer, self.position = viewer, start
        self.yaw, self.pitch, self.yaw_rate, self.pitch_rate = yaw, 0.0, 0.0, 0.0
        self.goals, self.kicks, self.comings, self.goings, self.rolls, self.chats = (
            _Dice(seed, name) for name in ("goal", "kick", "come", "go", "roll", "chat")
        )
        self.nod = _Wave(
            _Dice(seed, "pitch"),
            (mind.swim_amplitude_min_x, mind.swim_amplitude_max_x),
            (mind.swim_frequency_min_x, mind.swim_frequency_max_x),
        )
        self.weave = _Wave(
            _Dice(seed, "yaw"),
            (mind.swim_amplitude_min_y, mind.swim_amplitude_max_y),
            (mind.swim_frequency_min_y, mind.swim_frequency_max_y),
        )
        self.goal, self.goal_left, self.is_visiting = start, 0.0, False
        self.pace = self.speed = self.kick_speed = mind.default_speed
        self.sweep, self.kick_left = mind.tail_rest_amplitude, 0.0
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
        mind, between = self.mind, self.goals.between
        comes, goes = self.comings.one_in(mind.friendliness), self.goings.one_in(mind.faithfulness)
        self.is_visiting = not goes if self.is_visiting else comes
        self.goal_left -= TICK
        if self.goal_left <= 0:
            self.goal = between(-_ROAM, _ROAM), between(-_ROAM, _ROAM), between(-_ROAM_HEIGHT, _ROAM_HEIGHT)
            self.goal_left = mind.change_time
            self._change_waves()

    def _change_waves(self) -> None:
        self.nod.change()
        self.weave.change()

    def _steer(self, gap: float) -> None:
        """Reynolds's seek. A goal that it cannot turn tightly enough to reach, it orbits."""
        mind, (x, y, z) = self.mind, self.position
        goal = self.viewer if self.is_visiting else self.goal
        keenness, fastest = mind.default_rotate_to_target_speed, mind.default_turn_speed
        strayed = max(math.hypot(x, y) - max(_LEASH, math.hypot(*goal[:2]) + 3), abs(z - goal[2]) - 6)
        if strayed > 0:
            keenness, fastest = max(keenness, min(strayed, 1.5)), max(fastest, min(strayed / 3, 1.5))
        dx, dy, dz = goal[0] - x, goal[1] - y, goal[2] - z
        off_course = _turn_between(self.yaw, math.atan2(dx, -dy))
        if self.is_visiting:
            # Along the tangent to the gap that it keeps, so that it circles the viewer and does not ram them.
            aside = math.asin(min(mind.near_player_min_distance / max(gap, 1e-6), 1))
            off_course -= math.copysign(aside, off_course)
        climb = _within(math.atan2(dz, math.hypot(dx, dy) + 1), _STEEPEST) - self.pitch
        self.yaw_rate += (_within(keenness * off_course, fastest) - self.yaw_rate) * 5 * TICK
        self.pitch_rate += (_within(keenness * climb, fastest / 2) - self.pitch_rate) * 5 * TICK
        self.yaw += self.yaw_rate * TICK
        self.pitch += self.pitch_rate * TICK

    def _kick(self) -> None:
        mind = self.mind
        if self.kicks.one_in(mind.speed_change_chance) and self.kick_left <= 0:
            gain = max(mind.fastest_speed - mind.default_speed, 0)
            self.kick_speed = mind.default_speed + gain * self.kicks.between(0.5, 1)
            self.kick_left = _LONGEST_KICK
            self._change_waves()
        rest, most = sorted((mind.tail_rest_amplitude, mind.tail_max_amplitude))
        if self.kick_left > 0:
            self.kick_left -= TICK
            self.pace += min(mind.acceleration * TICK, max(self.kick_speed - self.pace, 0))
            self.sweep += (most - self.sweep) * 5 * TICK
        else:
            self.pace += (mind.default_speed - self.pace) * mind.speed_decay * TICK
            self.sweep = max(self.sweep - mind.tail_amplitude_decay * TICK, rest)

    def _arrive(self, gap: float) -> None:
        """Reynolds's arrival: it slows as it closes in on the viewer."""
        mind, wanted = self.mind, self.pace
        if self.is_visiting and gap < mind.near_player_distance:
            room = max(mind.near_player_distance - mind.near_player_min_distance, 0.3)
            nearness = min((mind.near_player_distance - gap) / room, 1)
            wanted += (min(mind.near_player_speed, mind.default_speed) - wanted) * nearness
        self.speed += (wanted - self.speed) * 4 * TICK

    def _move(self, yaw: float, pitch: float, gap: float) -> None:
        mind, (x, y, z), (vx, vy, vz) = self.mind, self.position, self.viewer
        step, level = self.speed * TICK, math.cos(pitch)
        intrusion = max(mind.near_player_min_distance - gap, 0)
        push = 4 * mind.near_player_repulse_force * intrusion * TICK / max(gap, 1e-6)
        self.position = (
            x + step * level * math.sin(yaw) + push * (x - vx),
            y - step * level * math.cos(yaw) + push * (y - vy),
            z + step * math.sin(pitch) + push * (z - vz),
        )

    def _barrel_roll(self) -> float:
        mind = self.mind
        if self.rolls.one_in(mind.barrel_roll_chance) and not self.roll_speed:
            speeds = sorted((mind.barrel_roll_speed_range_min, mind.barrel_roll_speed_range_max))
            self.roll_speed = math.copysign(self.rolls.between(*speeds) / 360, self.rolls.between(-1, 1))
        self.rolled += self.roll_speed * TICK
        if abs(self.rolled) >= 1:
            self.whole_rolls, self.rolled, self.roll_speed = self.whole_rolls + round(self.rolled), 0.0, 0.0
        # It eases in and out.
        return math.tau * (self.whole_rolls + self.rolled) - math.sin(math.tau * self.rolled)

    def _chatter(self) -> float:
        mind, between = self.mind, self.chats.between
        if self.chats.one_in(mind.mouth_open_chance) and self.chat_left <= 0:
            self.chat_left = between(
                *sorted((mind.mouth_open_time_range_min, mind.mouth_open_time_range_max))
            )
            self.chat_speed = between(*sorted((mind.chattering_speed_min, mind.chattering_speed_max)))
            self.chat_phase = 0.0
        self.chat_left -= TICK
        self.chat_phase += self.chat_speed * TICK
        wanted = 0.65 + 0.35 * math.cos(self.chat_phase) if self.chat_left > 0 else 0
        self.jaw += (wanted - self.jaw) * 0.4
        return self.jaw


def swim(
    temperament: SwimSettings, seed: int, ticks: int, viewer: Point, start: Point, yaw: float
) -> HeadPath:
    swimmer = _Swimmer(temperament, seed, viewer, start, yaw)
    rows = np.array([swimmer.tick() for _ in range(ticks)])
    yaws, pitches, rolls, speeds, turn_rates, sweeps, jaws = rows[:, 3:].T
    return HeadPath(rows[:, :3], yaws, pitches, rolls, speeds, turn_rates, np.radians(sweeps), jaws)


def _within(value: float, limit: float) -> float:
    return -limit if value < -limit else limit if value > limit else value


def _turn_between(start: float, end: float) -> float:
    return (end - start + math.pi) % math.tau - math.pi
