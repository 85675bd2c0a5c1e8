"""How far apart two moving shapes are at each frame. It picks the frames that are measured in full."""

import numpy as np

from .arrays import Floats, Ints, lengths
from .nearest import nearest_points

_FIRST_QUERIES = 500


class GapMeter:
    """From vertex to nearest vertex, both ways, which is about the most that the surfaces can be apart.

    It remembers each vertex's partner from frame to frame, so shapes that agree need no search.
    """

    def __init__(self) -> None:
        self._partners: dict[bool, Ints] = {}

    def gap(self, old: Floats, new: Floats, floor: float) -> float:
        """0 up to `floor`, and infinite if only the old one shows."""
        if not len(old) or not len(new):
            return np.inf if len(old) else 0.0
        gap = self._farthest(new, old, False, self._farthest(old, new, True, floor))
        return gap if gap > floor else 0.0

    def _farthest(self, points: Floats, others: Floats, side: bool, gap: float) -> float:
        if len(self._partners.get(side, ())) != len(points):
            self._partners[side] = np.arange(len(points))
        partners = self._partners[side]
        bounds = lengths(points - others.take(partners, axis=0, mode="clip"))
        # The farthest few usually rule out the rest.
        for limit in (_FIRST_QUERIES, len(points)):
            far = np.flatnonzero(bounds > gap)
            if len(far := far[np.argsort(-bounds[far])[:limit]]):
                bounds[far], partners[far] = nearest_points(others, points[far], slack=0.1)
                gap = max(gap, float(bounds[far].max()))
        return gap
