"""A whole swim, as rotations that fit any chain of bones. The creature faces -Y, with its back to +Z."""

import math

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from . import rotations
from .behaviour import TICK, HeadPath, Point, swim
from .parameters import TICKS_A_SECOND, SwimSettings

LENGTH = 2.6
"""Metres from snout to flukes. Other creatures swim as this one does, scaled."""
NECK = 0.2
"""The share of the length that is rigid head. Its end is the point that steers."""
LINKS = 6
MAX_BEND = math.radians(17)

_LINK = LENGTH * (1 - NECK) / LINKS
_STIFFNESS, _DAMPING, _WATER = 420.0, 30.0, 42.0
_STRETCH = 0.04
_BACKWARDS = np.array([0.0, 1.0, 0.0])
_STATIONS = np.concatenate([[NECK / 2], NECK + (1 - NECK) * (np.arange(LINKS) + 0.5) / LINKS])
"""The middle of the head and of each link, as shares of the length."""
MAX_TWIST = math.radians(7)
_TWIST_LAG_TICKS = 2
MAX_JAW = math.radians(19)


@dataclass(frozen=True, eq=False)
class SwimMotion:
    """One row for each moment asked for. A turn is an axis in the creature's frame, as long as its angle."""

    necks: Floats
    headings: Floats
    """Quaternions."""
    jaw: Floats
    """Turns."""
    flippers: Floats
    """(moments, 2, 3) turns, the left one first."""
    _trail: Floats
    _beat: Floats
    _sweep: Floats

    def bends(self, middles: Floats) -> Floats:
        """(moments, bones, 3) turns against the bone before. `middles` are shares of the length."""
        weights = np.array([np.interp(middles, _STATIONS, row) for row in np.eye(len(_STATIONS))])
        bent = np.einsum("tsk,sb->tbk", self._trail, weights)
        # The stroke travels down the body and grows, so that the flukes lag behind the tail stock.
        reach = np.clip((middles - NECK) / (0.94 - NECK), 0, 1) ** 1.9
        bent[..., 0] += self._sweep[:, None] / 2 * reach * np.sin(self._beat[:, None] - 3.6 * middles)
        bent[..., 0] += 0.045 * (self._sweep * np.sin(self._beat + 0.6))[:, None] * (1 - reach) ** 4
        return np.diff(bent, axis=1, prepend=0)


def simulate(
    params: SwimSettings,
    seed: int,
    seconds: Floats,
    viewer: Point,
    start: Point = (0, (NECK - 0.5) * LENGTH, 0),
    yaw: float = 0.0,
) -> SwimMotion:
    """It roams around the origin. Time runs in fixed ticks, so the moments asked for change nothing."""
    ticks = np.maximum(seconds, 0) * TICKS_A_SECOND
    before = np.floor(ticks).astype(int)
    path = swim(params, seed, int(before.max()) + 2, viewer, start, yaw)

    def sampled(values: Floats) -> Floats:
        share = (ticks - before).reshape(-1, *[1] * (values.ndim - 1))
        mixed: Floats = values[before] * (1 - share) + values[before + 1] * share
        return mixed

    headings = rotations.times(
        rotations.times(rotations.about(2, path.yaw), rotations.about(0, -path.pitch)),
        rotations.about(1, path.roll),
    )
    beat = np.cumsum(math.tau * (0.45 + 0.3 * path.speed) * TICK) + seed
    facing = sampled(headings)
    return SwimMotion(
        necks=sampled(path.positions),
        headings=facing / np.linalg.norm(facing, axis=1, keepdims=True),
        jaw=sampled(path.jaw)[:, None] * np.array([MAX_JAW, 0, 0]),
        flippers=sampled(_flippers(path, beat)),
        _trail=sampled(_trailing_turns(path, headings)),
        _beat=sampled(beat),
        _sweep=sampled(path.tail_sweep),
    )


def _trailing_turns(path: HeadPath, headings: Floats) -> Floats:
    """Each link points at its mass, as a ball joint does. Summed from the head backwards."""
    directions = trail(path.positions, rotations.turned(headings, _BACKWARDS))
    ticks = np.arange(len(headings))
    frame, turns = headings, [np.zeros((len(headings), 3))]
    for link in range(LINKS):
        aim = rotations.turned(rotations.inverted(frame), directions[:, link])
        swing = np.cross(_BACKWARDS, aim)
        swing /= np.sinc(np.arccos(np.clip(aim[:, 1:2], -1, 1)) / np.pi)
        # A roll passes down the body, but no joint may wring it.
        earlier, later = (path.roll[np.maximum(ticks - _TWIST_LAG_TICKS * n, 0)] for n in (link + 1, link))
        swing[:, 1] = np.clip(earlier - later, -MAX_TWIST, MAX_TWIST)
        frame = rotations.times(frame, rotations.from_turns(swing))
        turns.append(turns[-1] + swing)
    return np.stack(turns, axis=1)


def _flippers(path: HeadPath, beat: Floats) -> Floats:
    """They steer against each other, scull a little, and fold back at speed."""
    steer, scull = 0.3 * np.tanh(path.turn_rate), 0.09 * np.sin(beat - 1)
    fold = 0.07 * (path.speed - 1.5)
    sides = [np.stack([side * steer, side * scull - steer / 2, side * fold], axis=1) for side in (1, -1)]
    return np.stack(sides, axis=1)


def trail(necks: Floats, backs: Floats) -> Floats:
    """(ticks, LINKS, 3): the way that each link points, given the neck's place and backward direction.

    A spring pulls each mass into line behind the one before it, and the water resists its slipping sideways.
    """
    masses = [[*(necks[0] + backs[0] * _LINK * (link + 1)).tolist(), 0.0, 0.0, 0.0] for link in range(LINKS)]
    velocities = np.diff(necks, axis=0, prepend=necks[:1]) / TICK
    pull, drag = _STIFFNESS * TICK, _WATER * TICK / (1 + _WATER * TICK)
    damping, straightest = _DAMPING * TICK / (1 + _DAMPING * TICK), math.cos(MAX_BEND)
    shortest, longest, widest = _LINK * (1 - _STRETCH), _LINK * (1 + _STRETCH), math.sin(MAX_BEND)
    directions: list[float] = []
    for px, py, pz, ux, uy, uz, bx, by, bz in np.hstack([necks, velocities, backs]).tolist():
        for mass in masses:
            x, y, z, vx, vy, vz = mass
            vx += pull * (px + _LINK * bx - x - ux * TICK) + damping * (ux - vx)
            vy += pull * (py + _LINK * by - y - uy * TICK) + damping * (uy - vy)
            vz += pull * (pz + _LINK * bz - z - uz * TICK) + damping * (uz - vz)
            along = vx * bx + vy * by + vz * bz
            dx = x + (vx - drag * (vx - along * bx)) * TICK - px
            dy = y + (vy - drag * (vy - along * by)) * TICK - py
            dz = z + (vz - drag * (vz - along * bz)) * TICK - pz
            length = math.sqrt(dx * dx + dy * dy + dz * dz)
            dx, dy, dz = dx / length, dy / length, dz / length
            if (cosine := dx * bx + dy * by + dz * bz) < straightest:
                scale = widest / math.sqrt(max(1 - cosine * cosine, 1e-12))
                keep = straightest - cosine * scale
                dx, dy, dz = dx * scale + bx * keep, dy * scale + by * keep, dz * scale + bz * keep
            length = shortest if length < shortest else longest if length > longest else length
            px, py, pz, bx, by, bz = px + dx * length, py + dy * length, pz + dz * length, dx, dy, dz
            ux, uy, uz = (px - x) / TICK, (py - y) / TICK, (pz - z) / TICK
            mass[:] = px, py, pz, ux, uy, uz
            directions += dx, dy, dz
    return np.array(directions).reshape(len(necks), LINKS, 3)
