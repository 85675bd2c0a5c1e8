"""Array types, and the matrix arithmetic that every layer shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]

FLOAT32_STEP = float(np.finfo(np.float32).eps)


def transform(matrix: Floats, points: Floats) -> Floats:
    """Apply an affine 4 x 4 matrix to (..., 3) points, in double precision."""
    moved: Floats = points.astype(np.float64, copy=False) @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def translation(offset: Floats) -> Floats:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


def inverse(matrix: Floats) -> Floats:
    inverted: Floats = np.linalg.inv(matrix)
    return inverted


def is_mirror(matrix: Floats) -> bool:
    return bool(np.linalg.det(matrix[:3, :3]) < 0)


def distorts(matrix: Floats) -> bool:
    """Whether it stretches or skews, rather than only moving, turning and scaling evenly."""
    scales = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    return bool(scales[0] > 1.002 * scales[-1])


def is_invertible(matrix: Floats) -> bool:
    return bool(np.isfinite(matrix).all() and np.linalg.cond(matrix[:3, :3]) < 1e7)


def dot(first: Floats, second: Floats) -> Floats:
    """Dot products along the last axis."""
    products: Floats = np.einsum("...i,...i->...", first, second)
    return products


def lengths(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def normalized(vectors: Floats) -> Floats:
    """Unit vectors; zero stays zero."""
    length = lengths(vectors)[..., None]
    unit: Floats = vectors / np.where(length > 0, length, 1)
    return unit


def bounds(points: Floats) -> Floats:
    """The lowest and highest corner of the box around (n, 3) points."""
    # Column by column is several times faster than a reduction over the long axis.
    return np.array([(column.min(), column.max()) for column in points.T], dtype=np.float64).T


def box_corners(box: Floats) -> Floats:
    choices = np.indices((2, 2, 2)).reshape(3, -1).T
    corners: Floats = box[choices, np.arange(3)]
    return corners


def diagonal(points: Floats) -> float:
    low, high = bounds(points)
    return float(np.linalg.norm(high - low))


def spread_over(count: int, most: int) -> Ints:
    """At most `most` indices, evenly spread over `count` items."""
    indices: Ints = np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)
    return indices


def sphere_directions(count: int) -> Floats:
    """Unit vectors spread evenly, none along an axis (a Fibonacci lattice)."""
    steps = np.arange(count) + 0.5
    height, turn = 1 - 2 * steps / count, np.pi * (1 + 5**0.5) * steps
    ring = np.sqrt(1 - height**2)
    return np.column_stack([ring * np.cos(turn), ring * np.sin(turn), height])
