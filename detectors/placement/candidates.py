"""The triangles that could z-fight, within each mesh and between neighbours."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, is_mirror, lengths, rounding_gap
from ...core.geometry.bvh import BoxTree
from ...core.geometry.topology import topology_of
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Mesh
from ...core.scene.scene_bvh import SceneBVH
from ...core.scene.unique_meshes import unique_meshes
from ..data.locations import in_scope
from .coplanar import Overlaps, find_overlaps

MAX_TRIANGLES = 600_000
_BATCH = 100_000
_LARGE_FACE = 1 / 200
_GAP_SHARE = 3e-5


@dataclass(frozen=True, eq=False)
class Candidates:
    """A row for each triangle. Only triangles of one scope and of different groups are compared."""

    items: Ints
    triangles: Ints
    """In the item's mesh."""
    scopes: Ints
    groups: Ints
    corners: Floats
    gaps: Floats

    @cached_property
    def overlaps(self) -> Overlaps:
        return find_overlaps(self.corners, self.groups, self.gaps, self.scopes)


class _LayeredMesh(NamedTuple):
    key: str
    question: tuple[object, ...]
    """All that decides, beside the mesh, whether it lies on itself."""
    item: int
    triangles: Ints
    groups: Ints


def within_meshes(world: SceneBVH, max_gap: float) -> Iterator[Candidates]:
    """Each distinct mesh once, where its owner first shows it. Small meshes are searched together."""
    gaps, batch, total = _gaps(world, max_gap), [], 0
    for mesh in chain(_layered_meshes(world, gaps), [None]):
        if mesh:
            batch.append(mesh)
            total += len(mesh.triangles)
        if total > (_BATCH if mesh else 0):
            items = np.repeat([each.item for each in batch], [len(each.triangles) for each in batch])
            columns = ((m.triangles, m.groups, _corners(world, m.item, m.triangles)) for m in batch)
            triangles, groups, corners = map(np.concatenate, zip(*columns, strict=True))
            yield (candidates := Candidates(items, triangles, items, groups, corners, gaps[items]))
            overlapping = set(items[candidates.overlaps.first].tolist())
            for each in (each for each in batch if each.item not in overlapping):
                world.scene.search_cache.note_clean(each.key, each.question)
            batch, total = [], 0


def _layered_meshes(world: SceneBVH, gaps: Floats) -> Iterator[_LayeredMesh]:
    first_items = dict(zip(world.parts, np.unique(world.item_parts, return_index=True)[1], strict=True))
    cache = world.scene.search_cache
    for unique in unique_meshes(world.scene):
        mesh, item = unique.part.mesh, int(first_items[unique.part])
        question = ("layers", world.item_matrices[item, :3, :3].tobytes(), float(gaps[item]))
        if cache.was_clean(unique.key, question):
            continue
        for groups in cache.search(unique.key, ("layers",), partial(_layers_of, mesh)):
            triangles = np.flatnonzero(topology_of(mesh).areas[mesh.triangle_faces] > 0)
            yield _LayeredMesh(unique.key, question, item, triangles, groups[mesh.triangle_faces[triangles]])


def _layers_of(mesh: Mesh) -> list[Ints]:
    """A group for each face, or nothing if all are in one."""
    topology = topology_of(mesh)
    # A connected surface hardly lies on itself, unless large faces were pushed flush with each other.
    is_large = topology.areas > _LARGE_FACE * topology.areas.sum()
    if len(topology.shell_areas) == 1 and not is_large.any():
        return []
    return [np.where(is_large, len(topology.shell_areas) + np.cumsum(is_large), topology.shells)]


def between_items(world: SceneBVH, max_gap: float) -> Iterator[Candidates]:
    """Only what lies in the box of a neighbour. In a very large scene, only each item's larger triangles."""
    items = np.flatnonzero(~_is_scatter(world)[world.item_parts])
    gaps = _gaps(world, max_gap)
    low, high = world.item_lows - gaps[:, None], world.item_highs + gaps[:, None]
    is_judged = np.array([in_scope(world.scene, obj.name) for obj in world.scene.objects])
    first, second = BoxTree(low[items], high[items]).overlapping(low[items], high[items])
    first, second = items[first], items[second]
    wanted = (first != second) & (
        is_judged[world.item_objects[first]] | is_judged[world.item_objects[second]]
    )
    first, second = first[wanted], second[wanted]
    if not len(first):
        return
    reach_low, reach_high = np.full(low.shape, np.inf), np.full(low.shape, -np.inf)
    np.minimum.at(reach_low, first, np.maximum(low[first], low[second]))
    np.maximum.at(reach_high, first, np.minimum(high[first], high[second]))
    items = np.unique(first)
    near = [_triangles_in(world, item, reach_low[item], reach_high[item]) for item in items]
    limit = _fair_share(np.array([len(triangles) for triangles in near]))
    near = [_largest(world, item, triangles, limit) for item, triangles in zip(items, near, strict=True)]
    corners = [_corners(world, i, some) for i, some in zip(items, near, strict=True) if len(some)]
    if corners:
        items = np.repeat(items, [len(triangles) for triangles in near])
        yield Candidates(
            items, np.concatenate(near), np.zeros_like(items), items, np.concatenate(corners), gaps[items]
        )


def _is_scatter(world: SceneBVH) -> Bools:
    """For each part, whether it is strewn about like grass or gravel, where overlaps are left to chance."""
    copies = np.array([len(part.placements) for part in world.parts])
    triangles = np.array([part.mesh.triangle_count for part in world.parts])
    return np.asarray((copies > 2000) | ((copies > 50) & (copies * triangles > 100_000)))


def _gaps(world: SceneBVH, max_gap: float) -> Floats:
    low, high = world.item_lows, world.item_highs
    rounding = rounding_gap(np.maximum(-low, high))
    return np.asarray(np.minimum(max_gap, _GAP_SHARE * lengths(high - low)) + rounding)


def _triangles_in(world: SceneBVH, item: int, low: Floats, high: Floats) -> Ints:
    mesh, vertices = world.mesh(item), world.vertices(item)
    # A bit for each side of the box: a triangle is outside if all its vertices are beyond one side.
    sides = np.packbits(np.hstack([vertices < low, vertices > high]), axis=1)[:, 0].take(mesh.triangles)
    near = np.flatnonzero((sides[:, 0] & sides[:, 1] & sides[:, 2]) == 0)
    return np.asarray(near[topology_of(mesh).areas[mesh.triangle_faces[near]] > 0])


def _fair_share(counts: Ints) -> int:
    """The most triangles that each may keep for all to fit the budget."""
    ordered = np.sort(counts)
    totals = np.cumsum(ordered) - ordered
    shares = (MAX_TRIANGLES - totals) // np.arange(len(ordered), 0, -1)
    over = np.flatnonzero(ordered > shares)
    return max(100, int(shares[over[0]] if len(over) else ordered[-1]))


def _largest(world: SceneBVH, item: int, triangles: Ints, limit: int) -> Ints:
    if len(triangles) <= limit:
        return triangles
    mesh = world.mesh(item)
    areas = topology_of(mesh).areas[mesh.triangle_faces[triangles]]
    return np.asarray(triangles[np.argsort(-areas, kind="stable")[:limit]])


def _corners(world: SceneBVH, item: int, triangles: Ints) -> Floats:
    order = -1 if is_mirror(world.item_matrices[item]) else 1
    return world.vertices(item).take(world.mesh(item).triangles[triangles][:, ::order], axis=0)
