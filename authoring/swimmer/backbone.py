"""The mass-spring backbone that trails behind the head."""

import math

import numpy as np

from ...core.geometry.arrays import Floats
from .behaviour import TICK

LENGTH = 2.6
"""Metres from snout to flukes. Other creatures swim as this one does, scaled."""
NECK = 0.2
"""The share of the length that is rigid head. Its end is the point that steers."""
LINKS = 6
MAX_BEND = math.radians(17)

_LINK = LENGTH * (1 - NECK) / LINKS
_STIFFNESS, _DAMPING, _WATER = 420.0, 30.0, 42.0
_STRETCH = 0.04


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
