"""Which vertex of today's mesh is which of the reference's, through any order, split or applied transform."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.arrays import Floats, Ints, diagonal, lengths, spread_over, transform
from ..geometry.nearest import kd_tree, nearest_points
from .contract_arrays import PRECISION

MAX_COINCIDENT = 96
_REACH = 2e-4
"""Of the diagonal."""
_TRIED = 64


class VertexPairing:
    """Vertices that an edit has moved or removed have no partner, unless the order is kept."""

    def __init__(self, old: Floats, new: Floats, spaces: Sequence[Floats], keeps_order: bool = False) -> None:
        """`spaces` are the ways in which today's object space may map to the old one, the likeliest first."""
        old, new = np.nan_to_num(old, posinf=0, neginf=0), np.nan_to_num(new, posinf=0, neginf=0)
        self._old, self._keeps_order = old, keeps_order and len(old) == len(new)
        self.size = diagonal(old) if len(old) else 0.0
        self._reach = _REACH * self.size + 4 * PRECISION * float(np.abs(old).max(initial=0))
        self.to_old = spaces[0]
        self.old: Ints = np.arange(len(old) * bool(len(new)))
        self.new: Ints = self.old
        if len(self.old):
            is_one = all(np.allclose(space, spaces[0], atol=1e-6) for space in spaces)
            self.to_old = spaces[0] if is_one else min(spaces, key=lambda space: self._misfit(space, new))
        self._new = transform(self.to_old, new)
        if len(self.old) and not self._keeps_order:
            distances, nearest = self._tree.query(old, distance_upper_bound=self._reach)
            self.old = np.flatnonzero(np.isfinite(distances))
            self.new = nearest[self.old]

    def rivals(self, new: Floats, spaces: Sequence[Floats]) -> Iterator["VertexPairing"]:
        """In the other spaces that fit as well. A crate fits itself turned, so only its values can tell."""
        for space in (space for space in spaces if not np.allclose(space, self.to_old, atol=1e-6)):
            rival = VertexPairing(self._old, new, [space])
            if not self._keeps_order and rival.share >= self.share:
                yield rival

    @property
    def share(self) -> float:
        """Of the old vertices that have a partner."""
        return len(self.old) / max(len(self._old), 1)

    def gaps(self, measure: Callable[[Ints, Ints], Floats], tolerance: float) -> tuple[Floats, Ints]:
        """For each of `old`, how far its values are from those of its partner, and that partner.

        Where several vertices share a place, as along a seam or between closed lips, the most alike counts.
        """
        gaps, partners = np.array(measure(self.old, self.new)), self.new.copy()
        far = np.flatnonzero(gaps > tolerance)
        if self._keeps_order or not len(far):
            return gaps, partners
        for count in (8, MAX_COINCIDENT):
            distances, rivals = self._tree.query(
                self._old[self.old[far]], k=count, distance_upper_bound=self._reach
            )
            for column in range(count):
                rows = np.flatnonzero(np.isfinite(distances[:, column]) & (gaps[far] > tolerance))
                if not len(rows):
                    break
                found = measure(self.old[far[rows]], rivals[rows, column])
                better = rows[found < gaps[far[rows]]]
                partners[far[better]] = rivals[better, column]
                gaps[far[rows]] = np.minimum(found, gaps[far[rows]])
            far = far[np.isfinite(distances[:, -1]) & (gaps[far] > tolerance)]
        return gaps, partners

    @cached_property
    def _tree(self) -> Any:
        return kd_tree(self._new)

    def _misfit(self, space: Floats, new: Floats) -> float:
        some, placed = spread_over(len(self._old), _TRIED), transform(space, new)
        if self._keeps_order:
            return max(float(np.median(lengths(placed[some] - self._old[some]))), self._reach)
        return max(float(np.median(nearest_points(placed, self._old[some])[0])), self._reach)
