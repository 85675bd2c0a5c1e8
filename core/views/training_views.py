"""Seeded viewpoints around an object, for learning it and for testing what was learned."""

import numpy as np

from ..geometry.arrays import Floats, diagonal, normalized
from .shots import Viewpoint, perspective

_FIELDS_OF_VIEW = np.radians((30, 70))
MAX_ROLL = np.radians(10)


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
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(back, right), back, target + distance * back])
    return Viewpoint(pose, perspective(field_of_view, aspect, reach / 100, distance + 100 * reach), *size)
