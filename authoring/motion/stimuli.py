"""What the viewer of a calibration sees: the paper's collision, distorted in one way (section 3.2).

Lengths are in diameters of a ball, on a screen that is 10 of them wide.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.geometry.arrays import Floats, normalized
from .staircase import Trial

SCREEN = (10.0, 7.5)
SECONDS, _CONTACT_SECONDS = 2.8, 1.3
ANSWERABLE_SECONDS = _CONTACT_SECONDS + 0.3
"""An answer that comes earlier cannot be about this collision."""
_SPEED, _HIT_DEGREES, _TURNED_AWAY_DEGREES = 3.0, 25.0, 80.0
_BAR_HALF, _BAR_MASS, _ARM = np.array([0.2, 1.5]), 3.5, 1.1
"""The mass is in balls."""


class Stimulus(NamedTuple):
    points: Floats
    """(n, 2), three to a triangle, the farthest first."""
    greys: Floats


def picture(trial: Trial, seconds: float) -> Stimulus:
    shapes = _ball_and_bar(trial, seconds) if "spin" in trial.threshold else _two_balls(trial, seconds)
    return Stimulus(*map(np.concatenate, zip(*shapes, strict=True)))


def has_grid(trial: Trial) -> bool:
    """It helps with angles and speeds, but the paper's viewers found that it hid gaps."""
    return not trial.threshold.endswith("diameters")


def ball_places(trial: Trial, seconds: float) -> Floats:
    """Of the striker and the struck ball."""

    def amount(threshold: str) -> float:
        return trial.level if trial.threshold == threshold else 0.0

    gap = amount("visible_gap_diameters") + amount("hidden_gap_diameters") - amount("overlap_diameters")
    turn = amount("expansion_degrees") - amount("contraction_degrees")
    hit = np.radians(_HIT_DEGREES)
    ways = _heading(np.array([_HIT_DEGREES - 90 - amount("unwatched_degrees"), _HIT_DEGREES + turn]))
    speed = _SPEED * (1 + amount("faster") - amount("slower"))
    after = ways * np.array([[np.sin(hit)], [np.cos(hit)]]) * speed
    places = after * max(seconds - _CONTACT_SECONDS - amount("delay_seconds"), 0)
    places[0] -= _heading(np.array(_HIT_DEGREES)) * (1 + gap)
    places[0, 0] += _SPEED * min(seconds - _CONTACT_SECONDS, 0)
    mirrored: Floats = places * (-1, -1 if trial.is_mirrored else 1)
    return mirrored


def _two_balls(trial: Trial, seconds: float) -> list[Stimulus]:
    places = ball_places(trial, seconds)
    if trial.threshold != "hidden_gap_diameters":
        return [_ball(place) for place in places]
    # The table is turned until the camera looks almost along the line between the two.
    normal = _heading(np.array(_HIT_DEGREES)) * (-1, -1 if trial.is_mirrored else 1)
    depths, across = places @ normal, places @ (-normal[1], normal[0])
    seen = np.column_stack([across, depths * np.cos(np.radians(_TURNED_AWAY_DEGREES))])
    return [_ball(seen[index], 1 / (1 + depths[index] / 20)) for index in np.argsort(-depths)]


def _ball_and_bar(trial: Trial, seconds: float) -> list[Stimulus]:
    inertia = _BAR_MASS * float(_BAR_HALF @ _BAR_HALF) / 3
    push = 2 * _SPEED / (1 + 1 / _BAR_MASS + _ARM**2 / inertia)
    since, side = max(seconds - _CONTACT_SECONDS, 0), -1 if trial.is_mirrored else 1
    gain = trial.level if trial.threshold.endswith("faster") else -trial.level
    angle = side * push * _ARM / inertia * (1 + gain) * since
    ball = np.array([_BAR_HALF[0] + 0.5 - _SPEED * (seconds - _CONTACT_SECONDS) + push * since, side * _ARM])
    slabs = [(np.zeros(2), _BAR_HALF)]
    if trial.threshold.startswith("complex"):
        slabs += [(np.array([-0.4, height]), np.array([0.25, 0.08])) for height in np.linspace(-1.4, 1.4, 7)]
        slabs += [(np.array([0.4, height]), np.array([0.25, 0.08])) for height in (-0.45, 0, 0.45)]
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, -1], [1, 1], [-1, 1]])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    points = np.concatenate([middle + square * half for middle, half in slabs]) @ turn
    return [Stimulus(points - (push / _BAR_MASS * since, 0), np.full(len(points), 0.62)), _ball(ball)]


def _heading(degrees: Floats) -> Floats:
    return np.stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], axis=-1)


def _ball(place: Floats, size: float = 1.0) -> Stimulus:
    points, greys = _shaded_disc()
    return Stimulus(place + points * size, greys)


@cache
def _shaded_disc() -> Stimulus:
    rings, spokes = np.sin(np.linspace(0, np.pi / 2, 7)), _heading(np.linspace(0, 360, 49))
    grid = rings[:, None, None] * spokes
    quads = (grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:])
    flat = np.stack([quads[corner] for corner in (0, 1, 2, 0, 2, 3)], axis=2).reshape(-1, 2)
    normals = np.column_stack([flat, np.sqrt(np.maximum(1 - (flat**2).sum(axis=1), 0))])
    return Stimulus(flat / 2, 0.3 + 0.6 * np.maximum(normals @ normalized(np.array([-0.3, 0.4, 0.85])), 0))
