"""Recognises a simulation that was baked to keys, which has lost its masses but kept the solver's ways."""

import numpy as np

from ..geometry.arrays import Floats, dot, lengths
from .bodies import Body

MIN_DAMPING, MAX_DAMPING = 0.01, 1.0
"""A second's. Blender's default is 0.04."""
MIN_FRAMES = 3


def is_baked(body: Body, gravity: Floats, fps: float) -> bool:
    """Whether its keys fall by exactly the scene's gravity, less a drag in proportion to its speed."""
    if not (body.moves and gravity.any()) or body.simulated.any():
        return False
    drags, speeds = gravity - np.diff(body.steps, axis=0), (body.steps[1:] + body.steps[:-1]) / 2
    rates = dot(drags, speeds) / np.maximum(dot(speeds, speeds), 1e-300)
    is_damped = (rates * fps > MIN_DAMPING) & (rates * fps < MAX_DAMPING)
    is_damped &= lengths(drags - rates[:, None] * speeds) < 0.2 * lengths(drags)
    is_even = is_damped[1:] & is_damped[:-1] & (np.abs(np.diff(rates)) < 0.1 * rates[1:])
    return bool(is_even.sum() >= MIN_FRAMES)
