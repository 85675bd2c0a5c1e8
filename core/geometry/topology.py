"""How the faces of a mesh hang together, and how large they are.

Exchange formats split vertices along seams, so open edges are first welded by position. Closed parts are
left alone: two boxes that touch stay two boxes.
"""

from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from ..scene.rendered_scene import Mesh
from .arrays import Bools, Floats, Ints, batches, dot, gather, in_batches, lengths, normalized

_WELD_STEPS = 2**21 - 1
_known: "WeakKeyDictionary[Mesh, Topology]" = WeakKeyDictionary()


def topology_of(mesh: Mesh) -> "Topology":
    """Worked out once for all checks. The mesh must have been captured with its edges."""
    if mesh not in _known:
        _known[mesh] = Topology(mesh)
    return _known[mesh]


def forget_topologies() -> None:
    """They take several times the memory of their meshes."""
    _known.clear()


class Topology:
    """Each face corner also stands for the edge that leads from it to the face's next corner."""

    def __init__(self, mesh: Mesh) -> None:
        self.face_starts, self.face_sizes = mesh.face_starts, mesh.face_sizes
        self.corner_faces = np.repeat(np.arange(len(self.face_starts), dtype=np.int32), self.face_sizes)
        self.next_corners = np.arange(1, len(self.corner_faces) + 1, dtype=np.int32)
        self.next_corners[self.face_starts + self.face_sizes - 1] = self.face_starts
        self.positions = mesh.positions
        """With vertices that are not finite put inside the box."""
        self.is_sound = np.ones(len(self.face_starts), bool)
        """For each face, whether all its vertices are finite."""
        if not mesh.is_finite:
            is_lost = ~np.isfinite(mesh.positions).all(axis=1)
            self.positions = np.where(is_lost[:, None], mesh.positions[is_lost.argmin()], mesh.positions)
            self.is_sound[self.corner_faces[is_lost[mesh.corner_vertices]]] = False
        self.starts, self.edges = mesh.corner_vertices, mesh.corner_edges
        """The welded vertex and the welded edge of each corner."""
        self.uses = _repeats(self.edges)
        """For each corner, how many faces share its edge, up to 3; 0 if welding left the edge no length."""
        if mesh.box is not None and (self.uses == 1).any():
            self._weld(mesh.box)
        self.ends = gather(self.starts, self.next_corners)
        self._measure(mesh)

    def _weld(self, box: Floats) -> None:
        is_rim = self.uses == 1
        # A slice is free, and flat-shaded imports have nothing but open edges.
        corners = slice(None) if is_rim.all() else np.flatnonzero(is_rim)
        first, second = self.starts[corners], gather(self.starts, self.next_corners[corners])
        is_open = np.zeros(len(self.positions), bool)
        is_open[first] = is_open[second] = True
        vertices = np.flatnonzero(is_open).astype(np.int32)
        merged = gather(
            vertices,
            first_alike(in_batches(lambda v: spots_of(self.positions.take(v, axis=0), box), vertices)),
        )
        if np.array_equal(merged, vertices):
            return
        welded = np.arange(len(self.positions), dtype=np.int32)
        welded[vertices] = merged
        self.starts, first, second = (gather(welded, some) for some in (self.starts, first, second))
        keys = np.minimum(first, second, dtype=np.int64)
        keys <<= 32
        keys |= np.maximum(first, second)
        edges = first_alike(keys)
        self.edges = self.edges.copy()
        self.edges[corners] = gather(self.edges[corners], edges)
        self.uses[corners] = _repeats(edges) * (first != second)

    def _measure(self, mesh: Mesh) -> None:
        # One contiguous row an axis is about three times as fast as (n, 3) arrays.
        axes = np.ascontiguousarray(self.positions.T)
        vectors = in_batches(partial(_crossed_sides, axes), mesh.triangles).T
        if len(mesh.triangles) > len(self.face_starts):
            vectors = np.array([np.bincount(mesh.triangle_faces, row) for row in vectors])
        vectors *= 0.5
        vectors[:, ~self.is_sound] = 0
        self.area_vectors: Floats = vectors.T
        """Each face's normal, as long as its area is large."""
        self.areas = in_batches(lengths, self.area_vectors)

    @cached_property
    def centres(self) -> Floats:
        return self.centres_of(np.arange(len(self.face_starts), dtype=np.int32))

    def centres_of(self, faces: Ints) -> Floats:
        def centres(some: Ints) -> Floats:
            sizes = self.face_sizes[some]
            firsts = np.cumsum(sizes) - sizes
            corners = np.repeat(self.face_starts[some] - firsts, sizes) + np.arange(sizes.sum())
            points = self.positions.take(self.starts.take(corners), axis=0).astype(np.float64)
            return np.asarray(np.add.reduceat(points, firsts) / sizes[:, None])

        return in_batches(centres, faces) if len(faces) else np.empty((0, 3))

    @cached_property
    def twins(self) -> Ints:
        """For each corner, the corner of the one other face on its edge, or -1."""
        # The two corners of an edge add up to its sum. That may wrap around, and wraps back.
        sums, twins = np.zeros(self.edges.max() + 1, np.int32), np.arange(len(self.edges), dtype=np.int32)
        for batch in batches(len(twins)):
            np.add.at(sums, self.edges[batch], twins[batch])
        for batch in batches(len(twins)):
            twins[batch] = np.where(self.uses[batch] == 2, sums.take(self.edges[batch]) - twins[batch], -1)
        # A face that lies on its own copy also shares its edges with just one other.
        odd = np.flatnonzero(self._run_alike(twins))
        if len(odd):
            own, other = (normalized(self.area_vectors[self.corner_faces[c]]) for c in (odd, twins[odd]))
            twins[odd[dot(own, other) > 0.999]] = -1
        return twins

    @cached_property
    def disagrees(self) -> Bools:
        """For each corner, whether the face across its edge has its front on the other side."""
        return self._run_alike(self.twins)

    def _run_alike(self, twins: Ints) -> Bools:
        return np.asarray((gather(self.starts, twins) == self.starts) & (twins >= 0))

    @cached_property
    def shells(self) -> Ints:
        """For each face, the number of the connected surface that it is in."""
        return self.regions(self.twins >= 0)

    @cached_property
    def shell_areas(self) -> Floats:
        return np.bincount(self.shells, self.areas).astype(np.float64)

    @cached_property
    def shell_vectors(self) -> Floats:
        """The sum of each shell's area vectors, which is zero for a closed one."""
        return sums_by(self.shells, self.area_vectors)

    @cached_property
    def is_solid(self) -> Bools:
        """For each shell, whether it wraps most of the way around something. The others are sheets."""
        return lengths(self.shell_vectors) < 0.3 * self.shell_areas

    def regions(self, joins: Bools) -> Ints:
        """Numbers the faces by what stays connected across the edges of these corners, which have twins."""
        joins = joins & (self.twins > np.arange(len(joins), dtype=np.int32))
        here, there = self.corner_faces[joins], gather(self.corner_faces, self.twins[joins])
        return components(len(self.face_starts), here, there)

    def volumes(self, signs: Floats | float = 1.0) -> Floats:
        """What each shell holds, with its faces turned over where `signs` is -1. Negative if inside out."""
        # Cones from each shell's first face, which is near enough to be exact, and then from its middle.
        shells, count = self.shells, len(self.shell_areas)
        firsts = np.empty(count, np.int32)
        firsts[shells[::-1]] = np.arange(len(shells), dtype=np.int32)[::-1]
        apexes, sums = self.centres_of(firsts), np.zeros((count, 7))
        signs = np.broadcast_to(signs, shells.shape)
        for batch in batches(len(shells), max(count, 2**15)):
            offsets = self.centres_of(np.arange(*batch.indices(len(shells)))) - apexes[shells[batch]]
            vectors = self.area_vectors[batch] * signs[batch, None]
            sums += sums_by(shells[batch], np.column_stack([offsets, vectors, dot(vectors, offsets)]), count)
        middles = sums[:, :3] / np.bincount(shells)[:, None]
        return np.asarray((sums[:, 6] - dot(sums[:, 3:6], middles)) / 3)


def _crossed_sides(axes: Floats, triangles: Ints) -> Floats:
    first, second, third = (axes.take(column, axis=1).astype(np.float64) for column in triangles.T)
    second -= first
    third -= first
    vectors: Floats = np.empty_like(first)
    for axis, (u, v) in enumerate(((1, 2), (2, 0), (0, 1))):
        np.subtract(second[u] * third[v], second[v] * third[u], out=vectors[axis])
    return vectors.T


def _repeats(keys: Ints) -> Ints:
    """For each key, how often it occurs, up to 3."""
    counts = np.zeros(keys.max(initial=-1) + 1, np.int32)
    for batch in batches(len(keys)):
        np.add.at(counts, keys[batch], np.int32(1))
    return gather(np.minimum(counts, 3, out=counts).astype(np.int8), keys)


def numbered(keys: Ints) -> Ints:
    """Equal keys get equal numbers, from 0 up."""
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def sums_by(groups: Ints, vectors: Floats, count: int = 0) -> Floats:
    return np.array([np.bincount(groups, column, count) for column in vectors.T], np.float64).T


def components(count: int, first: Ints, second: Ints) -> Ints:
    """Numbers `count` items, from 0 up, by the groups that these pairs join them into.

    SciPy has this too, but importing it takes longer than a million faces do here.
    """
    roots = np.arange(count, dtype=np.int32)
    first, second = first.astype(np.int32, copy=False), second.astype(np.int32, copy=False)
    while len(first):
        for batch in batches(len(first)):
            np.minimum.at(
                roots, np.maximum(first[batch], second[batch]), np.minimum(first[batch], second[batch])
            )
        while not np.array_equal(roots, higher := gather(roots, roots)):
            roots = higher
        pairs = ((roots.take(first[batch]), roots.take(second[batch])) for batch in batches(len(first)))
        first, second = np.hstack([(a[a != b], b[a != b]) for a, b in pairs])
    return gather(np.cumsum(roots == np.arange(count, dtype=np.int32)) - 1, roots)


def first_alike(keys: Ints) -> Ints:
    """For each 64-bit key, the index of the first that equals it. A hash table is faster than sorting."""
    found, waiting = np.empty(len(keys), np.int32), np.arange(len(keys), dtype=np.int32)
    unsigned, factor = keys.view(np.uint64), np.uint64(0x9E3779B97F4A7C15)
    while len(waiting):
        bits = len(waiting).bit_length()
        table, clashes = np.empty(1 << bits, np.int32), []
        parts = [waiting[batch] for batch in batches(len(waiting))]
        for some in reversed(parts):
            table[_slots(unsigned.take(some), factor, bits)[::-1]] = some[::-1]
        for some in parts:
            own = unsigned.take(some)
            found[some] = holders = table.take(_slots(own, factor, bits))
            clashes.append(some[unsigned.take(holders) != own])
        waiting = np.concatenate(clashes)
        factor = np.uint64(int(factor) * 0xBF58476D1CE4E5B9 % 2**64)
    return found


def _slots(keys: Ints, factor: np.uint64, bits: int) -> Ints:
    return np.asarray((keys * factor >> np.uint64(64 - bits)).view(np.int64))


def spots_of(points: Floats, box: Floats) -> Ints:
    """A key for each point, the same for those that share a cell of a very fine grid over the box."""
    scale, keys = _WELD_STEPS / max(np.ptp(box, axis=0).max(), 1e-30), np.zeros(len(points), np.int64)
    for column, low in zip(points.T, box[0], strict=True):
        cells = column.astype(np.float64)
        cells *= scale
        # The odd offset keeps round coordinates, such as a mirror's plane, off the borders between cells.
        cells += 0.3 - low * scale
        keys <<= 21
        keys |= cells.astype(np.int64)
    return keys


def grouped(labels: Ints) -> dict[int, Ints]:
    """The indices at which each label occurs."""
    order = np.argsort(labels, kind="stable")
    values, starts = np.unique(labels[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts[1:]), strict=False))
