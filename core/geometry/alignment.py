"""Finds the frame in which an object still matches its approved shape."""

import numpy as np

from .arrays import (
    Floats,
    affine,
    bounds,
    diagonal,
    inverse,
    lengths,
    nearest_rotation,
    rounding_error,
    spread_over,
    transform,
    translation,
)
from .nearest import kd_tree

_SAMPLES = 2000
_FIT = 2e-4
"""Of the diagonal: the misfit that is still the same shape."""


def align(
    approved: Floats, approved_matrix: Floats, now: Floats, now_matrix: Floats, stays: bool = False
) -> Floats:
    """The matrix from today's object space to the approved one, given both sets of vertices.

    Object space still matches after a move, and world space after Apply Transform or Set Origin.
    After both, neither does, and a rigid fit is tried. `stays` says that a move is the less likely,
    so that world space is taken when nothing fits.
    """
    if not len(approved) or not len(now):
        return np.eye(4)
    target, in_order = transform(approved_matrix, approved), len(approved) == len(now)
    fit = _FIT * diagonal(target) + rounding_error(target, transform(now_matrix, now))
    if in_order and np.mean(lengths(transform(approved_matrix, now) - target) <= fit) > 0.9:
        return np.eye(4)
    target_tree = kd_tree(target)

    def misfit(matrix: Floats) -> tuple[float, float]:
        placed = transform(matrix, now)
        there = target_tree.query(placed[spread_over(len(placed), _SAMPLES)], eps=0.2)[0]
        back = kd_tree(placed).query(target[spread_over(len(target), _SAMPLES)], eps=0.2)[0]
        # The smaller direction forgives a subdivision. The order of the vertices decides between the
        # turns of a symmetric shape, which differ in where their texture ends up.
        gap = min(there.mean(), back.mean()) + 0.01 * max(there.mean(), back.mean())
        return max(float(gap), fit), float(lengths(placed - target).mean()) if in_order else 0.0

    best = min((approved_matrix, now_matrix), key=misfit)
    if misfit(best)[0] > fit:
        world = transform(now_matrix, now)
        motions = [translation(bounds(target).mean(axis=0) - bounds(world).mean(axis=0))]
        if in_order:
            motions.append(_rigid_fit(world, target))
        fitting = [motion @ now_matrix for motion in motions if misfit(motion @ now_matrix)[0] <= fit]
        best = min(fitting, key=misfit, default=now_matrix if stays else best)
    return np.eye(4) if best is approved_matrix else inverse(approved_matrix) @ best


def _rigid_fit(points: Floats, target: Floats) -> Floats:
    """Kabsch's rotation and shift, refitted to the better half so that one fault does not skew it."""
    kept = np.ones(len(points), bool)
    for _ in range(4):
        start, end = points[kept].mean(axis=0), target[kept].mean(axis=0)
        turn = nearest_rotation((target[kept] - end).T @ (points[kept] - start))
        motion = affine(turn, end - turn @ start)
        gaps = lengths(transform(motion, points) - target)
        kept = gaps <= 2 * np.median(gaps)
    return motion
