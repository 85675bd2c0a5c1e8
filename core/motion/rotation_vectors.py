"""Rotations as matrices and as vectors whose length is the angle. SciPy's take too long to import."""

import numpy as np

from ..geometry.arrays import Floats, lengths, normalized


def cross(first: Floats, second: Floats) -> Floats:
    """As `np.cross`, which takes several times as long for a few vectors."""
    ahead, behind = [1, 2, 0], [2, 0, 1]
    crossed: Floats = first.take(ahead, -1) * second.take(behind, -1)
    return crossed - first.take(behind, -1) * second.take(ahead, -1)


def cross_matrix(vector: Floats) -> Floats:
    """The matrix that takes the cross product of `vector` with whatever it multiplies."""
    return cross(np.eye(3), vector[..., None, :])


def rotation(vector: Floats) -> Floats:
    angle, skew = lengths(vector)[..., None, None], cross_matrix(normalized(vector))
    return np.asarray(np.eye(3) + np.sin(angle) * skew + (1 - np.cos(angle)) * skew @ skew)


def rotation_vector(matrix: Floats) -> Floats:
    twist = (matrix - np.swapaxes(matrix, -1, -2))[..., [2, 0, 1], [1, 2, 0]] / 2
    angle = np.arctan2(lengths(twist), (np.trace(matrix, axis1=-2, axis2=-1) - 1) / 2)
    return np.asarray(normalized(twist) * angle[..., None])


def perpendiculars(direction: Floats) -> tuple[Floats, Floats]:
    """Two unit vectors at right angles to a unit vector and to each other."""
    first = normalized(cross(direction, np.eye(3)[np.abs(direction).argmin(axis=-1)]))
    return first, cross(direction, first)
