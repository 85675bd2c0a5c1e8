"""Sees through joins, separations and realised instances, against a baseline.

The approved looks cannot be merged, so today's objects are cut and put together as they were approved.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

import numpy as np

from ..baseline.layout import Layout, Pair, Regrouping
from ..baseline.manifest import ApprovedObject
from ..geometry.arrays import Bools, Floats, Ints, diagonal, dot, inverse, rounding_error
from ..geometry.bvh import TriangleTree, distance_to_triangles
from ..geometry.nearest import nearest_points
from ..geometry.surface import Surface, surface_of
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import IN_PLACE, Mesh, RenderedObject
from .grouping import linked_groups, merged

_SAME_PLACE = 1e-4
"""Of the diagonal of a group."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Piece(Pair):
    """An approved object, with what makes it up today."""

    is_regrouped = True
    sources: tuple[tuple[RenderedObject, Bools | None], ...]
    """Each with the faces that belong to this piece, or None for all."""

    def posed(self, objects: Mapping[str, RenderedObject]) -> RenderedObject:
        """From its sources at another frame."""
        return _assembled([(objects[source.name], faces) for source, faces in self.sources])


def regrouped(layout: Layout) -> Layout:
    """It costs nothing unless an object is gone or new."""
    edited = [pair for pair in layout.pairs if not (pair.is_untouched or pair.obj.is_hidden)]
    entries = {
        n: e for n, e in (layout.missing | {p.approved_name: p.approved for p in edited}).items() if e.look
    }
    objects = {obj.name: obj for obj in (*layout.added, *(pair.obj for pair in edited if pair.approved.look))}
    if not (layout.missing or layout.added) or not entries or not objects:
        return layout

    @cache
    def surface(name: str, side: int) -> Surface:
        item = objects[name] if side else entries[name]
        own = surface_of(item) if isinstance(item, RenderedObject) else layout.approved_surface(item)
        assert own
        return own.transformed(item.matrix)

    links = [(pair.approved_name, pair.obj.name) for pair in edited if pair.approved.look]
    found, lost = [], {}
    for group in linked_groups((entries, objects), surface, links, {}, ()):
        members = [objects[name] for name in group.others]
        is_one = len(group.references) == 1
        if (is_one and len(members) == 1) or not (is_one or all(map(_can_be_cut, members))):
            continue
        approved = [surface(name, 0) for name in group.references]
        shares = {
            obj: [None] if is_one else _faces_of_each(approved, obj, surface(obj.name, 1)) for obj in members
        }
        pieces = []
        for index, name in enumerate(group.references):
            own = ((obj, faces[index]) for obj, faces in shares.items())
            sources = [(obj, faces) for obj, faces in own if faces is None or faces.any()]
            if sources:
                pieces.append(_piece(name, entries[name], sources))
            else:
                lost[name] = entries[name]
        found.append(Regrouping(tuple(piece.approved_name for piece in pieces), group.others, tuple(pieces)))
    taken = (
        {name for group in found for name in group.references},
        {n for group in found for n in group.others},
    )
    return replace(
        layout,
        pairs=tuple(pair for pair in layout.pairs if pair.obj.name not in taken[1]),
        missing={name: entry for name, entry in (layout.missing | lost).items() if name not in taken[0]},
        added=tuple(obj for obj in layout.added if obj.name not in taken[1]),
        regrouped=tuple(found),
    )


def _piece(name: str, entry: ApprovedObject, sources: list[tuple[RenderedObject, Bools | None]]) -> Piece:
    """It goes by the object that has kept its name, if there is one."""
    sources = sorted(sources, key=lambda source: source[0].name != name)
    obj = _assembled(sources)
    return Piece(name, entry, obj, inverse(entry.matrix) @ obj.matrix, sources=tuple(sources))


def _can_be_cut(obj: RenderedObject) -> bool:
    part, *others = obj.parts
    return not (others or part.unmeshed) and part.placements is IN_PLACE and part.mesh.is_finite


def _faces_of_each(approved: list[Surface], obj: RenderedObject, surface: Surface) -> list[Bools | None]:
    """For each approved surface, the object's faces that lie on it, or nearer to it than to any other."""
    corners = np.concatenate([each.corners[:] for each in approved])
    normals = np.concatenate([each.normals(np.arange(len(each.triangles))) for each in approved])
    owners = np.repeat(np.arange(len(approved)), [len(each.triangles) for each in approved])
    reach = _SAME_PLACE * diagonal(surface.vertices) + rounding_error(surface.vertices)
    centres, facing = surface.corners[:].mean(axis=1), surface.normals(np.arange(len(surface.triangles)))
    # With the normal, the faces with which two blocks touch are told apart.
    old, new = np.hstack([corners.mean(axis=1), normals * reach]), np.hstack([centres, facing * reach])
    gaps, hosts = nearest_points(old, new)
    if len(strays := np.flatnonzero(gaps > reach)):
        hosts[strays] = _nearest_triangles(corners, normals, centres[strays], facing[strays], reach)
    mesh = obj.parts[0].mesh
    face_owners = np.empty(len(mesh.face_starts), np.intp)
    # The best fit of a face's triangles is written last.
    order = np.argsort(-gaps)
    face_owners[mesh.triangle_faces[order]] = owners[hosts[order]]
    masks = face_owners == np.arange(len(approved))[:, None]
    # A face that two objects had alike belongs to both.
    gaps, twins = nearest_points(new, old)
    is_same = gaps < reach / 10
    masks[owners[is_same], mesh.triangle_faces[twins[is_same]]] = True
    return [None if mask.all() else mask for mask in masks]


def _nearest_triangles(
    corners: Floats, normals: Floats, points: Floats, facing: Floats, reach: float
) -> Ints:
    """One that faces the same way, if a point lies on any such."""
    tree = TriangleTree(corners)
    nearest, (queries, triangles) = tree.nearest(points)[1], tree.within(points, reach)
    is_alike = dot(facing[queries], normals[triangles]) > 0.7
    queries, triangles = queries[is_alike], triangles[is_alike]
    order = np.argsort(-distance_to_triangles(points[queries], corners[triangles]))
    nearest[queries[order]] = triangles[order]
    return nearest


def _assembled(sources: list[tuple[RenderedObject, Bools | None]]) -> RenderedObject:
    objects, cuts = [], {}
    for obj, faces in sources:
        part = obj.parts[0]
        # At another frame its faces may be other ones.
        if faces is not None and len(faces) == len(part.mesh.face_starts):
            cuts[obj.name], part = faces, replace(part, mesh=_cut(part.mesh, faces))
        objects.append(replace(obj, parts=(part, *obj.parts[1:]), fingerprint=""))
    return replace(merged(objects, np.eye(4)), kept_faces=cuts)


def _cut(mesh: Mesh, faces: Bools) -> Mesh:
    corners, sizes = np.repeat(faces, mesh.face_sizes), mesh.face_sizes[faces]
    used, corner_vertices = np.unique(mesh.corner_vertices[corners], return_inverse=True)
    return Mesh(
        mesh.positions[used],
        corner_vertices.astype(np.int32),
        (np.cumsum(sizes) - sizes).astype(np.int32),
        mesh.face_materials[faces],
        (np.cumsum(corners, dtype=np.int32) - 1)[mesh.triangle_corners[faces[mesh.triangle_faces]]],
        mesh.layers,
        uvs={name: uvs[corners] for name, uvs in mesh.uvs.items()},
        render_uv=mesh.render_uv,
        flat_faces=mesh.flat_faces[faces] if len(mesh.flat_faces) else mesh.flat_faces,
    )
