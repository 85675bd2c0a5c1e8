"""Cuts a mesh into as few convex cells as a gap allows.

A few cuts along its own faces part a doorway or a trough exactly. Where they do not, V-HACD cuts it finely.
That goes by volume, so cells that still leave a gap are cut again. Then neighbours are joined, the least
visible join first. A cell is the hull of the mesh's own points, not of voxels.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice

import numpy as np

from ...core.geometry.arrays import Floats, Ints, bounds, lengths, spread_over
from ...core.geometry.bvh import area_vectors
from ...core.geometry.nearest import kd_tree
from ...core.lazy_dataclass import dataclass
from ...core.motion.colliders import hull_of
from ...core.motion.solid import scattered
from .clearance import Clearance
from .pieces import heights_over, outermost

MAX_PIECES = 32
# The work is bounded by counts and not by the clock, so every machine makes the same collider.
MAX_CELLS, MAX_LOOSE_PARTS, MAX_CUTS, MAX_TRIANGLES = 48, 32, 32, 20_000
_PLAIN_CUTS, _CHECK_POINTS = 12, 900
_VOXELS, _DEPTH, _NEIGHBOURS = 100_000, 6, 5


@dataclass(frozen=True, eq=False)
class Cell:
    points: Floats
    corners: Floats
    """The outermost of them."""
    gap: float
    """The widest between its hull and the mesh."""
    widest: Floats
    """Where that is."""
    is_checked: bool = False
    """Whether many places were measured. A few are enough to compare cuts and joins."""


def decompositions(clearance: Clearance, max_gap: float) -> list[list[Floats]]:
    """The corners of each cell: of the fewest that keep to the gap, and of those that keep to half of it."""
    cutter = _Cutter(clearance, max_gap)
    whole, points, corners = cutter.loose_parts()
    cells = cutter.recut([*whole, cutter.cell(points)], _PLAIN_CUTS) if len(points) else whole
    tries = [cutter.joined(cells)] if _widest(cells) <= max_gap else []
    is_done = tries and (len(tries[0][-1]) <= 2 or _widest(tries[0][-1]) < max_gap / 3)
    if len(points) and not is_done:
        fine = map(cutter.cell, cutter.shared_out(points, corners))
        tries.append(cutter.joined(cutter.recut([*whole, *fine], MAX_CUTS)))
    best = min(tries, key=lambda stages: (max(_widest(stages[-1]), max_gap), len(stages[-1])))
    stages = [cells for cells in best if len(cells) <= MAX_PIECES]
    closer = [cells for cells in stages[:-1] if _widest(cells) <= max_gap / 2]
    return [[cell.corners for cell in cells] for cells in (stages[-1], *closer[-1:])]


def _widest(cells: list[Cell]) -> float:
    return max(cell.gap for cell in cells)


def vhacd(corners: Floats, **options: float) -> list[Floats]:
    """The corners of each hull that the library makes of these triangles."""
    from vhacdx import compute_vhacd

    vertices, faces = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    cells = np.column_stack([np.full(len(corners), 3), faces.reshape(-1, 3)])
    return [points for points, _ in compute_vhacd(vertices, cells.ravel(), **options) if len(points)]


class _Cutter:
    def __init__(self, clearance: Clearance, max_gap: float) -> None:
        self.clearance, self.max_gap = clearance, max_gap

    def cell(self, points: Floats, is_checked: bool = False) -> Cell:
        faces = hull_of(points)[0]
        wanted = (
            np.clip(lengths(area_vectors(faces)).sum() / self.max_gap**2, 60, 600)
            + _CHECK_POINTS * is_checked
        )
        middles = (faces[:, 0] + faces[:, 1]) / 2
        samples = np.concatenate([scattered(faces, int(wanted))[1], middles[spread_over(len(middles), 40)]])
        return Cell(points, outermost(faces), *self.clearance.widest(samples, self.max_gap / 10), is_checked)

    def checked(self, cell: Cell) -> Cell:
        if cell.is_checked or cell.gap < self.max_gap / 3:
            return replace(cell, is_checked=True)
        closer = replace(self.cell(cell.corners, is_checked=True), points=cell.points)
        return closer if closer.gap > cell.gap else replace(cell, is_checked=True)

    def loose_parts(self) -> tuple[list[Cell], Floats, Floats]:
        """Those that are convex enough, such as a table's legs, and the points and triangles of the rest."""
        clearance, labels = self.clearance, self.clearance.solid.loose_parts
        owners, cells, is_left = labels[clearance.triangles], [], np.ones(len(labels), bool)
        sizes = np.bincount(owners)
        for label in np.argsort(-sizes)[: min(MAX_LOOSE_PARTS, np.count_nonzero(sizes))]:
            if (cell := self.cell(clearance.points[owners == label])).gap <= self.max_gap / 2:
                cells.append(cell)
                is_left[labels == label] = False
        return cells, clearance.points[is_left[clearance.triangles]], clearance.solid.corners[is_left]

    def shared_out(self, points: Floats, corners: Floats) -> list[Floats]:
        """Among V-HACD's hulls. Neighbours share the points along their seam, so that no crack opens."""
        if len(corners) > MAX_TRIANGLES:
            corners = _coarsened(corners)
        options = {"resolution": _VOXELS, "maxRecursionDepth": _DEPTH, "shrinkWrap": False, "asyncACD": False}
        hulls = vhacd(corners, maxConvexHulls=MAX_CELLS, **options) if len(corners) else []
        slack, members, fillings = self.clearance.spacing, [], []
        for hull in hulls:
            low, high = bounds(hull)
            near = np.flatnonzero(((points >= low - slack) & (points <= high + slack)).all(axis=1))
            if len(inside := near[heights_over(hull_of(hull)[1], points[near]) <= slack]):
                members.append(inside)
                fillings.append(hull[self.clearance.is_inside(hull)])
        if not members:
            return [points]
        return [
            np.concatenate([points[own], filling])
            for own, filling in zip(_with_strays(members, points), fillings, strict=True)
        ]

    def recut(self, cells: list[Cell], max_cuts: int) -> list[Cell]:
        cells = list(map(self.checked, cells))
        for _ in range(max_cuts):
            worst = max(cells, key=lambda cell: cell.gap)
            if worst.gap <= self.max_gap or not (cuts := list(self._cuts(worst))):
                break
            cells.remove(worst)
            # Cubed, or shaving off a sliver would beat halving the gap.
            cells += map(self.checked, min(cuts, key=lambda halves: sum(half.gap**3 for half in halves)))
        return cells

    def _cuts(self, cell: Cell) -> Iterator[list[Cell]]:
        """Along a face of its own that borders its widest gap, and three ways through that gap."""
        seen = zip(
            *self.clearance.seen_from(0.9 * cell.widest + 0.1 * cell.corners.mean(axis=0)), strict=True
        )
        own = (face for face in seen if lengths(cell.points - face[0]).min() < 2 * self.clearance.spacing)
        for point, way in (*islice(own, 1), *((cell.widest, axis) for axis in np.eye(3))):
            heights = (cell.points - point) @ way
            # The face itself goes with what lies behind it.
            is_beyond = heights > self.max_gap / 20
            if min(is_beyond.sum(), (~is_beyond).sum()) < 4:
                continue
            # Each half reaches up to the plane, so that no crack opens.
            seam, is_near = cell.points - heights[:, None] * way, np.abs(heights) < 2 * self.clearance.spacing
            yield [
                self.cell(np.concatenate([cell.points[half], seam[half & is_near]]))
                for half in (is_beyond, ~is_beyond)
            ]

    def joined(self, cells: list[Cell]) -> list[list[Cell]]:
        """The cells after each join. Too many for a collider are joined whatever gap that leaves."""
        boxes, stages = {cell: bounds(cell.corners) for cell in cells}, [cells]
        joins: list[tuple[float, int, Cell, Cell, Cell]] = []
        tried, order = set(), count()

        def offer(cell: Cell) -> None:
            others, own = [other for other in boxes if other is not cell], boxes[cell]
            theirs = np.array([boxes[other] for other in others]).reshape(-1, 2, 3)
            apart = lengths(np.maximum(np.maximum(theirs[:, 0] - own[1], own[0] - theirs[:, 1]), 0))
            apart += 0.1 * lengths(theirs.mean(axis=1) - own.mean(axis=0))
            for other in (others[index] for index in np.argsort(apart)[:_NEIGHBOURS]):
                if (other, cell) not in tried and (cell, other) not in tried:
                    tried.add((cell, other))
                    both = self.cell(np.concatenate([cell.corners, other.corners]))
                    heapq.heappush(joins, (both.gap, next(order), cell, other, both))

        for cell in cells:
            offer(cell)
        while joins:
            gap, _, first, second, both = heapq.heappop(joins)
            if first not in boxes or second not in boxes:
                continue
            if gap > self.max_gap and len(boxes) <= MAX_PIECES:
                break
            if not both.is_checked:
                both = self.checked(both)
                heapq.heappush(joins, (both.gap, next(order), first, second, both))
                continue
            del boxes[first], boxes[second]
            boxes[both] = bounds(both.corners)
            stages.append(list(boxes))
            offer(both)
        return stages


def _with_strays(members: Sequence[Ints], points: Floats) -> list[Ints]:
    """What the voxels missed goes with the nearest point that they did not."""
    taken = np.concatenate(members)
    owners = np.repeat(np.arange(len(members)), [len(own) for own in members])
    strays = np.setdiff1d(np.arange(len(points)), taken)
    homes = owners[kd_tree(points[taken]).query(points[strays])[1]]
    return [np.concatenate([own, strays[homes == index]]) for index, own in enumerate(members)]


def _coarsened(corners: Floats) -> Floats:
    """Snapped to a grid that is about as fine as the voxels, without the triangles that collapse."""
    pitch = np.ptp(bounds(corners.reshape(-1, 3)), axis=0).max() / 64
    snapped = np.round(corners / pitch)
    return np.asarray(snapped[area_vectors(snapped).any(axis=1)] * pitch)
