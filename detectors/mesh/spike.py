"""Vertices pulled far away from their surface."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.findings import Echo, Finding, Same, Severity
from ...core.geometry.arrays import diagonal, lengths, normalized
from ...core.geometry.topology import topology_of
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
from .tips import Tip, is_on_surface, tips_of

_SHORTEST, _IN_COMPANY, _ON_UNEVEN = 0.8, 1.25, 2
"""Times `min_reach`."""
_FAR, _PLAIN = 3, 0.2
"""Times the size of the mesh."""
_TWISTED, _FLUSH, _EVEN = 0.15, 0.05, 0.85
_MIN_THORNS, _MIN_PATTERN = 4, 12


@hashed_as("SpikeSettings")
@dataclass(frozen=True)
class SpikeSettings:
    min_reach: float = setting(3.5, "How many neighbouring edge lengths a tip must stick out")


@dataclass(frozen=True, eq=False)
class _Spike:
    tip: Tip
    is_certain: bool
    is_mirrored: bool


@check(
    "mesh.spike",
    reads=Detail.EDGES,
    severity=Severity.ERROR,
    echoes=Echo(id_of(find_shape_changes), Same.TOPIC_AND_PLACE),
)
def find_spikes(scene: Scene, settings: SpikeSettings) -> Iterator[Finding]:
    """Vertices are pulled far away from an otherwise smooth surface.

    An accident moves a vertex and leaves its faces, which twists them. A point that was modelled has faces
    of its own, and is fine: an extruded leg, a horn that was drawn out of a face, or flat sides on a shaft or
    a coarse mesh. So are a point among such thorns, many of one length, and a sliver that lies on a surface.

    A short one may be sculpted, and is an info: under twice `min_reach` if it is small and the surface is
    uneven, and under 1.25 times if the mesh has other points. So is one that the object's scale flattens, a
    short crease with no volume, and a pair of exact mirror images that no Mirror modifier made.
    """
    for unique in unique_meshes(scene):
        search = partial(_spikes_of, unique.part.mesh, settings)
        if spikes := scene.search_cache.search(unique.key, (settings,), search):
            # The modifier mirrors an accident too.
            has_mirror = any(modifier.kind == "Mirror" for modifier in unique.owner.modifiers)
            strays = (s for s in spikes if s.is_certain and (has_mirror or not s.is_mirrored))
            is_error = any(not _is_flattened(unique, spike.tip, settings) for spike in strays)
            finding = _finding(scene, unique, [spike.tip for spike in spikes])
            yield replace(finding, severity=Severity.ERROR if is_error else Severity.INFO)


def _spikes_of(mesh: Mesh, settings: SpikeSettings) -> list[_Spike]:
    tips, total = tips_of(mesh, shortest := _SHORTEST * settings.min_reach)
    strays = [tip for tip in tips if tip.reach > shortest and not _is_modelled(mesh, tip)]
    if _is_pattern(strays, total / max(len(tips), 1), len(mesh.face_starts)):
        return []
    thorns = [tip for tip in tips if tip not in strays]
    return [
        _Spike(tip, tip.reach >= _certain_from(tip, total) * settings.min_reach, _is_mirrored(tip, tips))
        for tip in strays
        if sum(_is_beside(thorn, tip) for thorn in thorns) < _MIN_THORNS and not _is_flush(mesh, tip)
    ]


def _is_modelled(mesh: Mesh, tip: Tip) -> bool:
    corners, feet, sizes = len(tip.points), len(tip.feet), mesh.face_sizes
    if feet <= corners or (corners > 2 and diagonal(tip.points) > diagonal(tip.feet) / 2):
        return True  # Extruded: its cap has as many corners as its foot, or is as wide.
    if tip.length > _FAR * tip.body and tip.share < 0.8:
        return False  # Only a cone, which is nearly all sides, is meant to dwarf its own foot.
    is_fan = not tip.is_on_rim and (sizes[tip.sides] == 3).all()
    if is_fan and (feet == 3 or (feet <= 8 and (sizes[tip.skirt] > 3).mean() > 0.5)):
        return True  # Poked: only that leaves three triangles, or a few among quads.
    if tip.warp > _TWISTED * tip.width:
        return False
    # Its sides are flat. The surface leads up to them as a shaft or an outline, or tucks under them.
    is_in_line, is_flat = np.abs(tip.normals @ tip.direction).mean() < 0.3, lengths(tip.normal) > 0.5
    facing = normalized(topology_of(mesh).area_vectors[tip.sides].sum(axis=0))
    is_undercut = not tip.is_on_rim and facing @ tip.normal < -0.5
    is_coarse = tip.share > (1 / 8 if is_in_line else 1 / 2)
    return bool((is_in_line and not is_flat) or is_undercut or is_coarse)


def _certain_from(tip: Tip, tips: int) -> float:
    """Times `min_reach`."""
    # With two neighbours it has no volume, and is seen only as a line.
    if len(tip.feet) == 2 and not tip.is_on_rim and tip.length < _PLAIN * tip.body:
        return np.inf
    stands_out = lengths(tip.normal) > _EVEN or tip.length > _PLAIN * tip.body
    return _ON_UNEVEN if not stands_out else _IN_COMPANY if tips > 1 else _SHORTEST


def _is_mirrored(tip: Tip, tips: list[Tip]) -> bool:
    """Whether another is its exact image across a plane of the mesh's axes."""

    def is_image(other: Tip) -> bool:
        slack = 1e-3 * tip.length
        sides = np.abs(tip.point - other.point) > slack
        image = (tip.point - tip.foot) * np.where(sides, -1, 1)
        # Scaling two vertices by accident sends them straight apart.
        is_aslant = abs(tip.direction @ sides) < 0.99
        return bool(sides.sum() == 1 and is_aslant and lengths(image - (other.point - other.foot)) < slack)

    return any(map(is_image, tips))


def _is_flush(mesh: Mesh, tip: Tip) -> bool:
    along = (tip.point, (tip.point + tip.foot) / 2)
    return all(is_on_surface(mesh, point, _FLUSH * tip.length, tip.sides) for point in along)


def _is_flattened(unique: UniqueMesh, tip: Tip, settings: SpikeSettings) -> bool:
    """As on a plane that was stretched into a landscape. A copy may have another scale."""
    placed = replace(tip, points=unique.to_world(tip.points), feet=unique.to_world(tip.feet))
    return not unique.others and placed.length < _SHORTEST * settings.min_reach * placed.width


def _is_pattern(strays: list[Tip], tips_a_sample: float, faces: int) -> bool:
    """Whether there are many, and they are of one length or cover the surface."""
    if len(strays) < _MIN_PATTERN:
        return False
    low, high = np.percentile([tip.length for tip in strays], [10, 90])
    return bool(high < 1.3 * low or len(strays) * tips_a_sample > 0.02 * faces)


def _is_beside(thorn: Tip, tip: Tip) -> bool:
    return bool(0.5 < thorn.length / tip.length < 2 and lengths(thorn.point - tip.point) < 3 * tip.length)


def _finding(scene: Scene, unique: UniqueMesh, spikes: list[Tip]) -> Finding:
    tips = unique.to_world(np.array([spike.point for spike in spikes]))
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
        is_dent = not spikes[0].is_on_rim and spikes[0].direction @ spikes[0].normal < 0
        message = f"A spike {'digs in' if is_dent else 'sticks out'} {length} {where}."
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
        amount=amount,
        spans=from_zero(amount=amount, spikes=len(spikes)) | place,
        involves=(SPIKE,),
    )
