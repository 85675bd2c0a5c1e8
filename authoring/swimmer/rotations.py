"""Arrays of quaternions, W first as in Blender. SciPy's would take longer to import than a swim takes."""

import numpy as np

from ...core.geometry.arrays import Floats


def from_turns(turns: Floats) -> Floats:
    """A turn is an axis whose length is the angle."""
    angles = np.linalg.norm(turns, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angles / 2), turns * np.sinc(angles / (2 * np.pi)) / 2], axis=-1)


def about(axis: int, angles: Floats) -> Floats:
    return from_turns(angles[..., None] * np.eye(3)[axis])


def times(first: Floats, second: Floats) -> Floats:
    a, u, b, v = first[..., :1], first[..., 1:], second[..., :1], second[..., 1:]
    scalar = a * b - np.sum(u * v, axis=-1, keepdims=True)
    return np.concatenate([scalar, a * v + b * u + np.cross(u, v)], axis=-1)


def inverted(rotations: Floats) -> Floats:
    return np.concatenate([rotations[..., :1], -rotations[..., 1:]], axis=-1)


def turned(rotations: Floats, vectors: Floats) -> Floats:
    twice = 2 * np.cross(rotations[..., 1:], vectors)
    result: Floats = vectors + rotations[..., :1] * twice + np.cross(rotations[..., 1:], twice)
    return result
