"""Viewpoints around an object: an orbit as people would look at it, and seeded ones to learn it from."""

import numpy as np

from ..geometry.arrays import Floats, affine, diagonal, normalized
from .shots import Viewpoint, perspective
from .walkthrough import picture_size, rigid

_FIELDS_OF_VIEW = np.radians((30, 70))
MAX_ROLL = np.radians(10)
_ORBIT_FIELD, _ASPECT = np.radians(50), 4 / 3
_LOWEST, _HIGHEST = np.sin(np.radians((5, 65)))


def orbit(box: Floats, amount: int, size: int) -> list[Viewpoint]:
    """A spiral above the horizon, in steps that keep each view near the one before it."""
    distance = max(diagonal(box), 1e-6) / 2 / np.sin(_ORBIT_FIELD / 2)
    width, height = picture_size(_ASPECT, size)
    lens = perspective(_ORBIT_FIELD, width / height, distance / 100, distance * 100)
    viewpoints, turns = [], max(np.sqrt(amount / 8), 1)
    for share in (np.arange(amount) + 0.5) / max(amount, 1):
        up, turn = _LOWEST + share * (_HIGHEST - _LOWEST), 2 * np.pi * turns * share - 1.4
        back = np.array([*np.sqrt(1 - up**2) * np.array([np.cos(turn), np.sin(turn)]), up])
        pose = np.eye(4)
        pose[:3, 1:] = np.column_stack([(0, 0, 1), back, box.mean(axis=0) + distance * back])
        viewpoints.append(Viewpoint(rigid(pose), lens, width, height, "Orbit"))
    return viewpoints


def viewpoint_towards(
    box: Floats, back: Floats, fill: float, size: tuple[int, int], random: np.random.Generator
) -> Viewpoint:
    """From the unit direction `back`, with the box's diagonal `fill` times the picture's height."""
    reach, aspect = diagonal(box), size[0] / size[1]
    field_of_view, roll = random.uniform(*_FIELDS_OF_VIEW), random.uniform(-MAX_ROLL, MAX_ROLL)
    distance = max(aspect / (2 * fill * np.tan(field_of_view / 2)), 0.55) * reach
    target = box.mean(axis=0) + random.uniform(-0.2, 0.2, 3) * (box[1] - box[0])
    level = normalized(np.cross((1e-6, 0.0, 1.0), back))
    right = np.cos(roll) * level + np.sin(roll) * np.cross(back, level)
    pose = affine(np.column_stack([right, np.cross(back, right), back]), target + distance * back)
    return Viewpoint(pose, perspective(field_of_view, aspect, reach / 100, distance + 100 * reach), *size)
