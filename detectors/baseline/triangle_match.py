"""Finds the triangles that two surfaces share, whatever their order. Only the rest need measuring."""

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, bounds, gather, in_batches, lengths
from ...core.geometry.nearest import nearest_points
from ...core.geometry.surface import Surface

_PRIMES = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93], np.uint64
)


class TriangleMatch:
    def __init__(self, approved: Surface, now: Surface, snap: float) -> None:
        """Vertices within `snap` of each other count as one."""
        self._ids = _welded_ids(approved.vertices, now.vertices, snap)
        self._sides = list(zip(self._ids, (approved.triangles, now.triangles), strict=True))
        old, new = (_triangle_keys(*side) for side in self._sides)
        self.changed: tuple[Bools, Bools] = (_absent(old, new), _absent(new, old))
        """For each triangle of the approved and the present surface."""
        self.new_vertices: Bools = self._ids[1] >= len(approved.vertices)
        """Which of today's vertices stand where none stood."""

    def counterparts(self) -> tuple[Ints, Ints]:
        """The approved and the present index of each triangle that both have just once."""
        singles = []
        for keys in (_triangle_keys(*side) for side in self._sides):
            unique, first, counts = np.unique(keys, return_index=True, return_counts=True)
            singles.append((unique[counts == 1], first[counts == 1]))
        (old_keys, old), (new_keys, new) = singles
        _, in_old, in_new = np.intersect1d(old_keys, new_keys, assume_unique=True, return_indices=True)
        return old[in_old], new[in_new]

    def resplit(self) -> tuple[Bools, Bools]:
        """The changed triangles that only split the same quad along its other diagonal."""
        # Where faces are doubled, one half of such a quad can match another triangle and seem unchanged.
        touched = np.zeros(sum(map(len, self._ids)), bool)
        for (ids, triangles), changed in zip(self._sides, self.changed, strict=True):
            touched[ids[triangles[changed]]] = True
        quads = (_quads(ids, triangles, touched) for ids, triangles in self._sides)
        (old_keys, old_pairs), (new_keys, new_pairs) = quads
        old, new = (np.zeros(len(changed), bool) for changed in self.changed)
        old[old_pairs[~_absent(old_keys ^ np.uint64(1), new_keys)]] = True
        new[new_pairs[~_absent(new_keys ^ np.uint64(1), old_keys)]] = True
        return old & self.changed[0], new & self.changed[1]


def _welded_ids(approved: Floats, now: Floats, snap: float) -> tuple[Ints, Ints]:
    # Importers split vertices along seams, and reordering shuffles the copies.
    keys = in_batches(lambda some: _keys((some + 0.0).view(np.uint64)), approved)
    _, first, old_ids = np.unique(keys, return_index=True, return_inverse=True)
    new_ids = len(approved) + np.arange(len(now))
    unplaced = np.ones(len(now), bool)
    if len(approved) == len(now):
        unplaced = lengths(approved - now) > snap
        new_ids[~unplaced] = old_ids[~unplaced]
    if unplaced.any() and len(first):
        low, high = bounds(now[unplaced]) + 2 * snap * np.array([[-1], [1]])
        near = np.flatnonzero(
            in_batches(lambda some: ((some >= low) & (some <= high)).all(axis=1), approved)[first]
        )
        if len(near):
            distances, nearest = nearest_points(approved[first[near]], now[unplaced], limit=snap)
            new_ids[unplaced] = np.where(
                distances <= snap, near.take(nearest, mode="clip"), new_ids[unplaced]
            )
    return old_ids.astype(np.int32), new_ids.astype(np.int32)


def _absent(keys: Ints, others: Ints) -> Bools:
    """Which keys are not among the others. Most edits leave most triangles at their index."""
    absent: Bools = keys != others if len(keys) == len(others) else np.ones(len(keys), bool)
    if len(others) and absent.any():
        sought, ranked = keys[absent], np.sort(others)
        # Searching in order stays in the cache.
        order, is_lacking = np.argsort(sought), np.empty(len(sought), bool)
        sought = sought[order]
        is_lacking[order] = ranked.take(np.searchsorted(ranked, sought), mode="clip") != sought
        absent[absent] = is_lacking
    return absent


def _from_lowest(loops: Ints) -> Ints:
    """Each loop started at its lowest vertex, in the same winding."""
    width = loops.shape[1]
    return np.take_along_axis(loops, (loops.argmin(axis=1)[:, None] + np.arange(width)) % width, axis=1)


def _keys(rows: Ints) -> Ints:
    keys = np.zeros(len(rows), np.uint64)
    for column, prime in zip(rows.T, _PRIMES, strict=False):
        keys = (keys ^ column.astype(np.uint64)) * prime
        keys ^= keys >> np.uint64(32)
    return keys


def _triangle_keys(ids: Ints, triangles: Ints) -> Ints:
    return in_batches(lambda some: _keys(_from_lowest(ids.take(some))), triangles)


def _quads(ids: Ints, triangles: Ints, touched: Bools) -> tuple[Ints, Ints]:
    """For each two touched triangles on one edge, a key and the two. The key's last bit is the diagonal."""
    indices = np.flatnonzero(gather(touched[ids], triangles).all(axis=1))
    start, end, apex = (np.roll(ids[triangles[indices]], -shift, axis=1).ravel() for shift in range(3))
    edges = _keys(np.column_stack([np.minimum(start, end), np.maximum(start, end)]))
    order = np.argsort(edges)
    # An edge may have more than two triangles.
    pairs = np.concatenate([np.column_stack([order[:-gap], order[gap:]]) for gap in (1, 2, 3)])
    pairs = pairs[edges[pairs[:, 0]] == edges[pairs[:, 1]]]
    left, right = np.concatenate([pairs, pairs[:, ::-1]]).T
    outlines = np.column_stack([start[left], apex[right], end[left], apex[left]])
    diagonals = (outlines.argmin(axis=1) % 2).astype(np.uint64)
    keys = _keys(_from_lowest(outlines)) << np.uint64(1) | diagonals
    return keys, indices[np.column_stack([left, right]) // 3]
