"""Viewpoints all around something, from where people would look at it."""

import numpy as np

from ..geometry.arrays import Floats, diagonal
from .shots import Viewpoint, perspective
from .walkthrough import picture_size, rigid

_FIELD_OF_VIEW, _ASPECT = np.radians(50), 4 / 3
_LOWEST, _HIGHEST = np.sin(np.radians((5, 65)))


def orbit(box: Floats, amount: int, size: int) -> list[Viewpoint]:
    """A spiral above the horizon, in steps that keep each view near the one before it."""
    distance = max(diagonal(box), 1e-6) / 2 / np.sin(_FIELD_OF_VIEW / 2)
    width, height = picture_size(_ASPECT, size)
    lens = perspective(_FIELD_OF_VIEW, width / height, distance / 100, distance * 100)
    viewpoints, turns = [], max(np.sqrt(amount / 8), 1)
    for share in (np.arange(amount) + 0.5) / max(amount, 1):
        up, turn = _LOWEST + share * (_HIGHEST - _LOWEST), 2 * np.pi * turns * share - 1.4
        back = np.array([*np.sqrt(1 - up**2) * np.array([np.cos(turn), np.sin(turn)]), up])
        pose = np.eye(4)
        pose[:3, 1:] = np.column_stack([(0, 0, 1), back, box.mean(axis=0) + distance * back])
        viewpoints.append(Viewpoint(rigid(pose), lens, width, height, "Orbit"))
    return viewpoints
