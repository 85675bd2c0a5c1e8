"""Vertices pulled far away from their surface."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...core.findings import Echo, Finding, Same, Severity
from ...core.geometry.arrays import (
    Bools,
    Floats,
    Ints,
    batches,
    diagonal,
    dot,
    in_batches,
    lengths,
    normalized,
)
from ...core.geometry.bvh import distance_to_triangles
from ...core.geometry.topology import Topology, components, grouped, sums_by, topology_of
from ...core.io.digest import hashed_as
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail, Mesh, Scene
from ...core.scene.unique_meshes import UniqueMesh, unique_meshes
from ...core.settings import setting
from ...core.spans import from_zero, region_of
from ...core.wording import count, listed
from ..baseline.shape import find_shape_changes
from ..baseline.shape_edits import SPIKE
from ..registry import check, id_of
from .marking import Marked, has_shape_keys, is_rigged, place_in_words

_MAX_TIPS = 200
_MAX_TIP_VERTICES = 4
_MIN_PATTERN = 12
_MIN_THORNS = 4
_SPECK, _SLIVER, _EVEN = 0.02, 0.05, 0.85
_GRAZING = 0.2
"""The sine of the angle under which a tip lies in the surface."""
_ON_SMOOTH = 0.8
"""The share of the reach that is enough where the surface around is nearly flat."""


@hashed_as("SpikeSettings")
@dataclass(frozen=True)
class SpikeSettings:
    min_reach: float = setting(3.5, "How many neighbouring edge lengths a tip must stick out")


@dataclass(frozen=True, eq=False)
class _Spike:
    vertices: Ints
    tip: Floats
    foot: Floats
    is_dent: bool
    is_sculpted: bool = False


@check(
    "mesh.spike",
    reads=Detail.EDGES,
    severity=Severity.ERROR,
    echoes=Echo(id_of(find_shape_changes), Same.TOPIC_AND_PLACE),
)
def find_spikes(scene: Scene, settings: SpikeSettings) -> Iterator[Finding]:
    """Vertices are pulled far away from an otherwise smooth surface.

    A cone, a sharpened antenna or a blade of grass is no spike: the faces around its point lead up to it.
    Nor are thorns that cover a surface, many of one length, a horn that was drawn out of one triangle or
    quad, a tapered leg, and a sliver that lies flat in the surface. On an uneven surface, a point of less
    than twice `min_reach` is mostly sculpted, and is an info. So is a short one that runs along the surface.
    """
    for unique in unique_meshes(scene):
        search = partial(_spikes_of, unique, settings)
        if spikes := scene.search_cache.search(unique.key, (settings,), search):
            yield _finding(scene, unique, spikes)


def _spikes_of(unique: UniqueMesh, settings: SpikeSettings) -> list[_Spike]:
    topology = topology_of(unique.part.mesh)
    tips, heights = _pointed_tips(topology, _ON_SMOOTH * settings.min_reach)
    if not tips:
        return []
    chosen = tips[:_MAX_TIPS]
    around = _Surroundings(unique.part.mesh, np.concatenate(chosen))
    spikes = [spike for tip in chosen if (spike := around.spike_at(tip, settings.min_reach))]
    if not spikes or _is_pattern(spikes, len(tips) / len(chosen), len(topology.areas)):
        return []
    is_thorn = ~np.isin(firsts := [tip[0] for tip in tips], [spike.vertices[0] for spike in spikes])
    thorns = topology.positions[firsts][is_thorn], heights[is_thorn]
    return [spike for spike in spikes if not _is_among_thorns(spike, *thorns)]


def _pointed_tips(topology: Topology, min_reach: float) -> tuple[list[Ints], Floats]:
    """Vertices, alone or in a small bunch, whose edges nearly all run the same way, and how long those are.

    The sharpest come first.
    """
    starts, ends, total = topology.starts, topology.ends, len(topology.positions)
    if len(rim := np.flatnonzero(topology.uses == 1)):
        starts, ends = np.append(starts, ends[rim]), np.append(ends, starts[rim])
    is_sharp = _sharpness(topology.positions, starts, ends) > 0.95 * min_reach / np.hypot(min_reach, 1)
    if not is_sharp.any():
        return [], np.empty(0)
    edges = np.flatnonzero(is_sharp[starts])
    starts, ends = starts[edges], ends[edges]
    spans = lengths(_steps(topology.positions, starts, ends))
    longest = np.zeros(total)
    np.maximum.at(longest, starts, spans)
    is_short = spans < 0.4 * longest[starts]
    bunches = components(total, starts[is_short], ends[is_short])
    # The rim of a long cylinder is sharp too, but it is a large bunch or hangs on blunt vertices.
    is_tip = (np.bincount(bunches) <= _MAX_TIP_VERTICES) & (np.bincount(bunches, ~is_sharp) == 0)
    legs = np.flatnonzero(~is_short & is_tip[bunches[starts]])
    owners, feet = bunches[starts[legs]], topology.positions[ends[legs]].astype(np.float64)
    counts = np.bincount(owners, minlength=len(is_tip))
    middles = sums_by(owners, feet, len(is_tip)) / np.maximum(counts, 1)[:, None]
    widths = np.bincount(owners, lengths(feet - middles[owners]), len(is_tip))
    reach = np.bincount(owners, spans[legs], len(is_tip)) / np.maximum(widths, 1e-300)
    is_tip &= (reach > min_reach) & (counts > 1)
    vertices = np.flatnonzero(is_tip[bunches])
    members = grouped(bunches[vertices])
    tips: list[Ints] = [vertices[members[each]] for each in sorted(members, key=lambda each: -reach[each])]
    return tips, longest[[tip[0] for tip in tips]]


def _sharpness(positions: Floats, starts: Ints, ends: Ints) -> Floats:
    """For each vertex, how nearly its edges run the same way, from 0 to 1."""
    sums = np.zeros((4, len(positions)))
    for batch in batches(len(starts)):
        steps, own = _steps(positions, starts[batch], ends[batch]), starts[batch].astype(np.intp)
        for row, values in zip(sums, (*steps.T, lengths(steps)), strict=True):
            np.add.at(row, own, values)
    return in_batches(lambda some: lengths(some[:, :3]) / np.maximum(some[:, 3], 1e-300), sums.T)


def _steps(positions: Floats, starts: Ints, ends: Ints) -> Floats:
    steps: Floats = positions.take(ends, axis=0).astype(np.float64)
    steps -= positions.take(starts, axis=0)
    return steps


class _Surroundings:
    """The two rings of faces around some vertices, cut out once so that each tip need not search the mesh."""

    def __init__(self, mesh: Mesh, vertices: Ints) -> None:
        self._mesh, self._topology = mesh, (topology := topology_of(mesh))
        is_near = np.zeros(len(topology.positions), bool)
        is_near[vertices] = True
        self._is_tip = is_near.copy()
        for _ in range(2):
            is_touched = np.zeros(len(topology.areas), bool)
            is_touched[topology.corner_faces[is_near[topology.starts]]] = True
            corners = np.flatnonzero((is_touched & topology.is_sound)[topology.corner_faces])
            is_near[topology.starts[corners]] = True
        self._faces, self._starts = topology.corner_faces[corners], topology.starts[corners]
        self._ends, self._is_rim = topology.ends[corners], topology.uses[corners] == 1
        self._bodies: dict[int | None, tuple[int, float]] = {}

    def spike_at(self, tip: Ints, min_reach: float) -> _Spike | None:
        topology, at_tip = self._topology, np.isin(self._starts, tip)
        fan = np.unique(self._faces[at_tip])
        in_fan = np.isin(self._faces, fan)
        ring = np.setdiff1d(self._starts[in_fan], tip)
        skirt = np.setdiff1d(self._faces[np.isin(self._starts, ring)], fan)
        feet = np.setdiff1d(np.append(self._ends[at_tip], self._starts[np.isin(self._ends, tip)]), tip)
        if len(skirt) < 2 or len(feet) < 2:
            return None
        # An extruded rod has a cap as wide as its foot or, if it tapers, with as many corners.
        is_wide = diagonal(topology.positions[tip]) > 0.5 * diagonal(topology.positions[feet])
        if len(tip) > 2 and (is_wide or len(ring) == len(tip)):
            return None
        point, foot = (topology.positions[some].mean(axis=0, dtype=np.float64) for some in (tip, feet))
        way, width = point - foot, lengths(topology.positions[feet] - foot).mean()
        normals = normalized(topology.area_vectors[skirt])
        normal, is_on_rim = normals.mean(axis=0), bool((self._is_rim & at_tip).any())
        # The outline of a closed fan decides its sum, wherever its tip is.
        facing = normalized(topology.area_vectors[fan].sum(axis=0))
        agreement = 1.0 if is_on_rim else facing @ normal
        needed = min_reach * _reach_factor(normals, way, agreement, is_on_rim)
        is_pole = not is_on_rim and (self._mesh.face_sizes[fan] == 3).all()
        needed = np.inf if is_pole and _caps_a_tube(normals, facing) else needed
        body_vertices, body_size = self._body(int(topology.shells[fan[0]]))
        # A coarse mesh has no smooth surface, but a vertex can still leave it altogether.
        far = body_size / 2 if self._is_twisted(in_fan, width) else 2 * body_size
        is_grazing = abs(normalized(way) @ normalized(normal)) < _GRAZING
        is_small_part = body_vertices >= 4 * (len(ring) + len(tip)) + 10 * is_on_rim
        # A point in the outline of a coarse sheet is how a dart or a leaf is drawn.
        is_outline = is_on_rim and is_grazing and not is_small_part
        if np.isfinite(needed) and body_vertices >= 1.5 * len(ring) and not is_outline:
            far = min(far, max(0.2 * body_size, 0.07 * self._body(None)[1]))
        if body_vertices > len(ring) and agreement > -0.9 and lengths(way) > min_reach * far:
            # Such as the stem of a letter that lies on a sign.
            is_flush = is_grazing and self._is_on_surface(point, fan, _SPECK * float(lengths(way)))
            return None if is_flush else _Spike(tip, point, foot, is_dent=False)
        # Otherwise it must be a small part of its shell, and long beside the faces around it.
        height = float(abs(way @ normalized(normal)) if is_on_rim else lengths(way))
        if not is_small_part or (reach := height / max(width, self._grain(skirt), 1e-300)) <= needed:
            return None
        if is_grazing and (height < _SPECK * body_size or self._is_on_surface(point, fan, _GRAZING * height)):
            return None
        if not is_on_rim and self._is_horn(fan, ring, skirt):
            return None
        is_sculpted = bool(
            (reach < 2 * min_reach and agreement < _EVEN) or (is_grazing and height < _SLIVER * body_size)
        )
        return _Spike(tip, point, foot, bool(not is_on_rim and way @ normal < 0), is_sculpted)

    def _is_horn(self, fan: Ints, ring: Ints, skirt: Ints) -> bool:
        """Whether one face was poked, or extruded and merged. No other vertex has so few triangles."""
        sizes = self._mesh.face_sizes
        is_among_quads = len(ring) == 4 and (sizes[skirt] > 3).mean() > 0.5
        return bool((sizes[fan] == 3).all() and (len(ring) == 3 or is_among_quads))

    def _is_on_surface(self, point: Floats, fan: Ints, reach: float) -> bool:
        """Whether a face that is not its own passes that near."""
        positions, triangles = self._topology.positions, self._mesh.triangles
        sides = ((positions < point - reach) * 1 + (positions > point + reach) * 2) @ (1, 4, 16)
        near = np.flatnonzero(np.bitwise_and.reduce(sides.astype(np.uint8)[triangles], axis=1) == 0)
        faces = self._mesh.triangle_faces[near]
        corners = positions[triangles[near[self._topology.is_sound[faces] & ~np.isin(faces, fan)]]]
        points = np.broadcast_to(point, (len(corners), 3))
        return bool((distance_to_triangles(points, corners.astype(np.float64)) < reach).any())

    def _is_twisted(self, corners: Bools, width: float) -> bool:
        """Whether these corners' faces are far from flat. A point that was modelled has flat sides."""
        topology, faces = self._topology, self._faces[corners]
        offsets = topology.positions[self._starts[corners]] - topology.centres_of(faces)
        return bool(np.abs(dot(offsets, normalized(topology.area_vectors[faces]))).max() > 0.15 * width)

    def _grain(self, faces: Ints) -> float:
        """The usual length of the edges of these faces."""
        own, positions = np.isin(self._faces, faces), self._topology.positions
        return float(np.median(lengths(positions[self._ends[own]] - positions[self._starts[own]])))

    def _body(self, shell: int | None) -> tuple[int, float]:
        """How many vertices a shell, or the whole mesh, has without its tips, and how large it then is."""
        if shell not in self._bodies:
            topology = self._topology
            corners = slice(None) if shell is None else (topology.shells == shell)[topology.corner_faces]
            is_own = np.zeros(len(topology.positions), bool)
            is_own[topology.starts[corners]] = True
            points = topology.positions[is_own & ~self._is_tip]
            self._bodies[shell] = len(points), diagonal(points) if len(points) else np.inf
        return self._bodies[shell]


def _reach_factor(normals: Floats, way: Floats, agreement: float, is_on_rim: bool) -> float:
    """The less the faces around a tip look like one flat surface, the farther it must stick out."""
    flatness = lengths(normals.mean(axis=0))
    if flatness > 0.5 and agreement > 0.4:
        return _ON_SMOOTH if agreement > 0.8 and not is_on_rim else 1
    # Around a point that was modelled, the surface runs up to it as a shaft, or tucks under it.
    is_shaft = np.abs(normals @ normalized(way)).mean() < 0.3 and flatness < 0.3
    return np.inf if is_shaft or is_on_rim or agreement < -0.3 else 2


def _caps_a_tube(normals: Floats, facing: Floats) -> bool:
    """Whether the faces around a fan enclose the way that it faces. The end of a twig may bend anywhere."""
    spread = np.linalg.svd(normals, compute_uv=False)
    is_round = lengths(normals.mean(axis=0)) < 0.2 and spread[1] > 0.4 * spread[0]
    return bool(is_round and np.abs(normals @ facing).mean() < 0.3)


def _is_pattern(spikes: list[_Spike], tips_a_sample: float, faces: int) -> bool:
    """Whether there are many, and they are of one length or cover the surface."""
    if len(spikes) < _MIN_PATTERN:
        return False
    low, high = np.percentile([lengths(spike.tip - spike.foot) for spike in spikes], [10, 90])
    return bool(high < 1.3 * low or len(spikes) * tips_a_sample > 0.02 * faces)


def _is_among_thorns(spike: _Spike, points: Floats, heights: Floats) -> bool:
    """Whether several points that were modelled on purpose stand beside it, as in a pit of stakes."""
    way = spike.tip - spike.foot
    offsets, height = points - spike.tip, lengths(way)
    is_beside = (lengths(offsets) < 3 * height) & (heights > height / 2) & (heights < 2 * height)
    return bool(is_beside.sum() >= _MIN_THORNS)


def _finding(scene: Scene, unique: UniqueMesh, spikes: list[_Spike]) -> Finding:
    tips = unique.to_world(np.array([spike.tip for spike in spikes]))
    feet = unique.to_world(np.array([spike.foot for spike in spikes]))
    heights = lengths(tips - feet)
    worst = int(heights.argmax())
    topology = topology_of(unique.part.mesh)
    # With the copies that a seam has split off.
    is_tip = np.isin(topology.starts, np.concatenate([spike.vertices for spike in spikes]))
    marked = Marked(unique, "VERT", np.unique(unique.part.mesh.corner_vertices[is_tip]))
    marked.location = tips[worst]
    where, length = marked.where, scene.units.length(heights[worst])
    marked.points = (feet + np.linspace(0, 1, 12)[:, None, None] * (tips - feet)).reshape(-1, 3)
    if len(spikes) > 1:
        sides = dict.fromkeys(
            place_in_words(tip, unique.owner.world_box) for tip in tips[np.argsort(-heights)]
        )
        where = "all over" if len(sides) > 3 else listed(list(sides))
        message = f"{count(len(spikes), 'spike')} leave the surface {where}, by up to {length}."
    else:
        message = f"A spike {'digs in' if spikes[0].is_dent else 'sticks out'} {length} {where}."
    if is_rigged(unique.owner) or has_shape_keys(unique.owner):
        source = "its weights" if is_rigged(unique.owner) else "a shape key"
        cause, fix = f"a vertex was left behind by {source}, or moved by accident", f"Check {source}, or move"
    else:
        cause, fix = "a vertex was moved by accident", "Move"
    # A shorter spike has its tip elsewhere, but the same foot.
    amount, size = scene.units.metres(heights.sum()), marked.elements.mesh_size
    body = diagonal(np.delete(topology.positions, marked.elements.indices, axis=0))
    place = region_of(np.array([spike.foot for spike in spikes]), body) if size else {}
    return marked.finding(
        message,
        cause,
        f"{fix} the vertex back with Vertex > Smooth Vertices.",
        {"distance_m": scene.units.metres(heights[worst]), "spikes": len(spikes)},
        severity=Severity.INFO if all(spike.is_sculpted for spike in spikes) else Severity.ERROR,
        amount=amount,
        spans=from_zero(amount=amount, spikes=len(spikes)) | place,
        involves=(SPIKE,),
    )
