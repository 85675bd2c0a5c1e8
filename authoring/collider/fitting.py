"""Tries ever dearer colliders for a mesh, until one passes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.geometry.arrays import Floats, bounds
from ...core.lazy_dataclass import dataclass
from ...core.motion.colliders import hull_of
from .clearance import Clearance
from .decomposition import decompositions
from .pieces import BOX, CAPSULE, HULL, MESH, ConvexPiece, distinct, hull_around, outermost, primitives_around
from .scoring import Demands, ProxyScore, score_of, widest_gap

_SPARE = 0.85
"""Of the gap that is allowed. The search looks at fewer places than the score does."""
_THINNEST = 0.05
"""Of the same. An engine needs a sheet to have some thickness."""
_SNUG = 0.06
"""Of a piece's thickness. A primitive that is no closer would roll where the mesh stands, or the reverse."""


@dataclass(frozen=True)
class Repertoire:
    """What a collider may be made of."""

    shapes: frozenset[str]
    may_turn: bool = True
    """Uneven scale would skew a box that is turned."""


def candidates(clearance: Clearance, demands: Demands, repertoire: Repertoire) -> list[ProxyScore]:
    faces = hull_of(clearance.points)[0]
    fitter, corners, every_corner = (
        _Fitter(clearance, demands, repertoire),
        outermost(faces),
        faces.reshape(-1, 3),
    )
    singles = (*fitter.primitives(corners), fitter.hull(every_corner[distinct(every_corner)]))
    scores = [
        score_of([piece], clearance, demands)
        for piece in singles
        # One that only its manner of resting rules out would be listed as passing.
        if piece.shape == HULL or not fitter.fits(piece, corners) or fitter.rests_right(piece, corners)
    ]
    if not any(score.passes for score in scores):
        for cells in decompositions(clearance, _SPARE * demands.max_gap):
            scores.append(score_of([fitter.cheapest(cell) for cell in cells], clearance, demands))
            if scores[-1].passes:
                return scores
        scores += [score_of([], clearance, demands)] if MESH in repertoire.shapes else []
    return scores


def passed_over(
    scores: Sequence[ProxyScore], clearance: Clearance, demands: Demands, repertoire: Repertoire
) -> list[ProxyScore]:
    """The plain shapes that the search had no use for. A primitive among them was ruled out."""
    tried, corners = {score.shape for score in scores}, outermost(hull_of(clearance.points)[0])
    primitives = primitives_around(corners, _THINNEST * demands.max_gap, repertoire.may_turn)
    others = [
        replace(score_of([piece], clearance, demands), passes=False)
        for piece in primitives
        if piece.shape not in tried
    ]
    return others if MESH in tried else [*others, score_of([], clearance, demands)]


def best_of(scores: Sequence[ProxyScore]) -> ProxyScore:
    """The cheapest that passes, and of those the closest. If none does, the closest of all."""
    if passing := [score for score in scores if score.passes]:
        return min(passing, key=lambda score: (score.cost_seconds, score.gap + score.overlap))
    return min(scores, key=lambda score: (score.shape == MESH, score.gap + score.overlap))


class _Fitter:
    def __init__(self, clearance: Clearance, demands: Demands, repertoire: Repertoire) -> None:
        self.clearance, self.demands, self.repertoire = clearance, demands, repertoire
        self.thinnest = _THINNEST * demands.max_gap

    def primitives(self, corners: Floats) -> list[ConvexPiece]:
        fitted = primitives_around(corners, self.thinnest, self.repertoire.may_turn)
        width, _, length = np.ptp(fitted[-1].vertices, axis=0)
        shapes = self.repertoire.shapes - (set() if length > 1.05 * width else {CAPSULE})
        return [piece for piece in fitted if piece.shape in shapes]

    def hull(self, corners: Floats) -> ConvexPiece:
        return hull_around(corners, self.thinnest, 0.6 * self.demands.max_overlap)

    def cheapest(self, corners: Floats) -> ConvexPiece:
        # Where a box will do, it is the plainest.
        for piece in sorted(self.primitives(corners), key=lambda piece: piece.shape != BOX):
            if self.rests_right(piece, corners) and self.fits(piece, corners, _SPARE):
                return piece
        return self.hull(corners)

    def fits(self, piece: ConvexPiece, corners: Floats, share: float = 1.0) -> bool:
        limit = self.demands.max_gap
        covers = piece.heights(corners).max() <= share * self.demands.max_overlap
        return bool(covers and widest_gap([piece], self.clearance, limit, samples=1000) <= share * limit)

    def rests_right(self, piece: ConvexPiece, corners: Floats) -> bool:
        """A piece that sticks out below the mesh holds it in the air for as long as anyone cares to look."""
        beyond = (bounds(piece.points) - self.clearance.solid.box) * [[-1], [1]]
        if beyond.max() > 2 * self.thinnest:
            return False
        if not self.demands.tumbles:
            return True
        error = max(piece.heights(corners).max(), ConvexPiece(HULL, corners).heights(piece.points).max())
        return bool(error <= max(_SNUG * np.ptp(piece.vertices, axis=0).min(), self.thinnest))
