"""Turns the faulty elements of a mesh into a finding that points at them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.findings import Elements, Finding, as_vector
from ...core.geometry.arrays import Bools, Floats, Ints, diagonal, lengths, spread_over
from ...core.geometry.bvh import area_vectors
from ...core.geometry.topology import topology_of
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import SHAPE_KEY, Mesh, Part, RenderedObject, kind_of
from ...core.scene.unique_meshes import UniqueMesh
from ...core.views.line_of_sight import points_on
from ...core.wording import side_of
from ..pictures import MAX_MARKS, marks, middle_of


class Marked:
    """Some vertices, edges or faces of a mesh."""

    points: Floats
    location: Floats

    def __init__(self, unique: UniqueMesh, domain: str, indices: Ints) -> None:
        self.unique, topology = unique, topology_of(unique.part.mesh)
        self.elements = elements_of(unique.owner, unique.part, domain, indices)
        self.point_at(unique.to_world(self.elements.centres[spread_over(len(indices), MAX_MARKS)]))
        if domain == "FACE" and topology.areas[indices].any():
            self.points = points_on_faces(unique, indices, min(MAX_MARKS, 100 + 20 * len(indices)))[0]

    def point_at(self, points: Floats) -> None:
        """Mark these places in the world, and take the one nearest their middle as the location."""
        self.points = points[spread_over(len(points), MAX_MARKS)]
        self.location = middle_of(self.points)

    @property
    def where(self) -> str:
        """ "on the top", "in the middle" or "all over"."""
        box = self.unique.owner.world_box
        if (np.ptp(self.points, axis=0) >= 0.7 * np.ptp(box, axis=0)).all():
            return "all over"
        return place_in_words(self.location, box)

    def finding(
        self,
        message: str,
        cause: str,
        fix: str,
        measures: dict[str, float],
        amount: float | None = None,
        **fields: Any,
    ) -> Finding:
        owner, part = self.unique.owner, self.unique.part
        is_borrowed = part.source != owner.name
        return Finding(
            owner.name,
            message + (f" The mesh is that of '{part.source}', which it instances." if is_borrowed else ""),
            cause,
            fix,
            related=self.unique.others,
            location=as_vector(self.location),
            measures=measures,
            topic=part.source if is_borrowed else "",
            amount=len(self.elements.indices) if amount is None else amount,
            illustration=marks(self.points),
            elements=self.elements,
            **fields,
        )


def elements_of(obj: RenderedObject, part: Part, domain: str, indices: Ints) -> Elements:
    mesh, topology = part.mesh, topology_of(part.mesh)
    if domain == "FACE":
        total, centres = len(mesh.face_starts), topology.centres_of(indices)
    elif domain == "EDGE":
        total, centres = len(mesh.edges), topology.positions[mesh.edges[indices]].mean(axis=1)
    else:
        total, centres = len(mesh.positions), topology.positions[indices]
    return Elements(part.source, domain, indices, total, centres.astype(np.float32), rigid_size(obj, mesh))


def rigid_size(obj: RenderedObject, mesh: Mesh) -> float:
    """The mesh's diagonal, or 0 if a rig or shape keys may deform it."""
    return 0.0 if is_rigged(obj) or has_shape_keys(obj) or mesh.box is None else diagonal(mesh.box)


def is_rigged(obj: RenderedObject) -> bool:
    return any(modifier.kind == "Armature" for modifier in obj.modifiers)


def has_shape_keys(obj: RenderedObject) -> bool:
    return SHAPE_KEY in map(kind_of, obj.controls)


def triangles_of(unique: UniqueMesh, faces: Ints) -> Ints:
    mesh = unique.part.mesh
    counts = mesh.face_sizes[faces] - 2
    firsts = mesh.face_starts[faces] - 2 * faces
    return np.asarray(np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum()))


def points_on_faces(unique: UniqueMesh, faces: Ints, count: int) -> tuple[Floats, Floats]:
    """Points in the world, evenly over these faces, and the mesh's own area vector under each."""
    mesh = unique.part.mesh
    faces = faces[spread_over(len(faces), 20 * MAX_MARKS)]
    corners = topology_of(mesh).positions[mesh.triangles[triangles_of(unique, faces)]].astype(np.float64)
    vectors = area_vectors(corners)
    points, triangles = points_on(corners, lengths(vectors), count)
    return unique.to_world(points), vectors[triangles]


def world_area_vectors(matrix: Floats, vectors: Floats) -> Floats:
    x, y, z = matrix[:3, :3].T
    cofactors = np.array([np.cross(y, z), np.cross(z, x), np.cross(x, y)])
    return np.asarray(vectors @ cofactors * (-1 if x @ cofactors[0] < 0 else 1))


def slot_mask(part: Part, materials: Sequence[Material | None]) -> Bools:
    """For each face, whether it wears one of these materials."""
    # Blender draws a face whose slot does not exist with the last one.
    slots = np.array([material in materials for material in part.materials] or [None in materials])
    return slots.take(part.mesh.face_materials, mode="clip")


def agreeing(amount: int, singular: str, plural: str) -> str:
    return singular if amount == 1 else plural


def place_in_words(point: Floats, box: Floats) -> str:
    side = side_of(point, box)
    return f"{'in' if side == 'middle' else 'on'} the {side}"
