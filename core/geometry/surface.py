"""An object's whole surface as one list of triangles."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import IN_PLACE, STROKES, Mesh, Part, RenderedObject
from .arrays import (
    Bools,
    Floats,
    Ints,
    box_corners,
    dot,
    gather,
    in_batches,
    is_mirror,
    lengths,
    normalized,
    spread_over,
    transform,
)
from .bvh import Corners, TriangleTree, area_vectors

INSTANCES = "instances"
NO_MATERIAL = -1
MAX_INSTANCED_TRIANGLES = 250_000
MAX_LANDMARK_BOXES = 2500


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Floats
    triangles: Ints
    materials: Ints
    """For each triangle, an index into the object's materials, or NO_MATERIAL."""
    creased: Bools
    """The triangles of flat-shaded faces that are not flat. Renderers disagree on how to light those."""
    omitted: tuple[str, ...] = ()
    """What shows in renders but is not among the triangles. Loose vertices mark its extent."""

    def transformed(self, matrix: Floats) -> "Surface":
        # Renderers keep the outside of a mirrored object outside.
        triangles = self.triangles[:, ::-1] if is_mirror(matrix) else self.triangles
        return replace(self, vertices=transform(matrix, self.vertices), triangles=triangles)

    @cached_property
    def corners(self) -> Corners:
        return Corners(np.ascontiguousarray(self.vertices), self.triangles)

    @cached_property
    def areas(self) -> Floats:
        return in_batches(lambda corners: lengths(area_vectors(corners)), self.corners)

    @cached_property
    def tree(self) -> TriangleTree:
        return TriangleTree(self.corners)

    @property
    def landmark_boxes(self) -> Floats:
        """(n, 8, 3): the corners that stand for parts without triangles."""
        is_landmark = np.ones(len(self.vertices), bool)
        is_landmark[self.triangles] = False
        return np.asarray(self.vertices[is_landmark].reshape(-1, 8, 3))

    def normals(self, triangles: Ints | int) -> Floats:
        return normalized(area_vectors(self.corners[triangles]))


def is_vast_scatter(obj: RenderedObject) -> bool:
    """Whether its instances are too many to be made into triangles."""
    repeated = (part for part in obj.parts if len(part.placements) > 1)
    return sum(len(part.placements) * len(part.mesh.triangles) for part in repeated) > MAX_INSTANCED_TRIANGLES


def surface_of(obj: RenderedObject) -> Surface:
    """In object space, without the vertices that no face uses or that are not finite."""
    is_vast = is_vast_scatter(obj)
    omitted = {"displacement" for material in obj.materials if material.displaces}
    vertices: list[Floats] = [np.empty((0, 3))]
    triangles: list[Ints] = [np.empty((0, 3), np.int32)]
    materials: list[Ints] = [np.empty(0, np.int32)]
    creased: list[Bools] = [np.empty(0, bool)]
    start = 0
    for part in obj.parts:
        if part.mesh.box is None:
            continue
        if part.unmeshed not in ("", STROKES) or (is_vast and len(part.placements) > 1):
            omitted.add(part.unmeshed or INSTANCES)
            points = _landmarks(part, part.mesh.box)
        else:
            points, faces, slots, bent = _realized(part)
            creased.append(bent)
            triangles.append(faces + start if start else faces)
            indices = [obj.materials.index(m) if m in obj.materials else NO_MATERIAL for m in part.materials]
            table = np.array(indices or [NO_MATERIAL], np.int32)
            materials.append(gather(table, slots.clip(0, len(table) - 1)))
        vertices.append(points)
        start += len(points)
    return Surface(
        np.concatenate(vertices, dtype=np.float32),
        # Those of a lone mesh are shared with it.
        triangles[1].astype(np.int32, copy=False)
        if len(triangles) == 2
        else np.concatenate(triangles, dtype=np.int32),
        np.concatenate(materials, dtype=np.int32),
        np.concatenate(creased),
        tuple(sorted(omitted)),
    )


def vertices_of(obj: RenderedObject) -> Floats:
    """Those of its surface, without the work of finding its triangles."""
    part, *others = obj.parts
    if others or part.placements is not IN_PLACE or part.unmeshed or not part.mesh.is_finite:
        return surface_of(obj).vertices
    used = np.zeros(len(part.mesh.positions), bool)
    used[part.mesh.corner_vertices] = True
    return part.mesh.positions if used.all() else part.mesh.positions[used]


def _realized(part: Part) -> tuple[Floats, Ints, Ints, Bools]:
    mesh, copies = part.mesh, len(part.placements)
    sound: Bools | slice = slice(None)
    if not mesh.is_finite:
        sound = np.isfinite(mesh.positions).all(axis=1)[mesh.triangles].all(axis=1)
    used = np.zeros(len(mesh.positions), bool)
    used[mesh.triangles[sound]] = True
    slots = gather(mesh.face_materials, mesh.triangle_faces[sound])
    if part.placements is IN_PLACE and used.all():
        return mesh.positions + 0.0, mesh.triangles[sound], slots, _creased(mesh)[sound]
    faces = gather(np.cumsum(used, dtype=np.int32) - 1, mesh.triangles[sound])
    mirrored = np.linalg.det(part.placements[:, :3, :3]) < 0
    faces = np.where(mirrored[:, None, None], faces[:, ::-1], faces)
    faces += np.arange(copies, dtype=np.int32)[:, None, None] * int(used.sum())
    slots = np.tile(slots, copies)
    points = part.placed(mesh.positions[used]).reshape(-1, 3)
    return points, faces.reshape(-1, 3), slots, np.tile(_creased(mesh)[sound], copies)


def _creased(mesh: Mesh) -> Bools:
    owners = mesh.triangle_faces
    if not mesh.flat_faces.any() or len(owners) == len(mesh.face_starts):
        return np.zeros(len(owners), bool)
    corners = Corners(np.nan_to_num(mesh.positions.astype(np.float64)), mesh.triangles)
    normals = in_batches(lambda some: normalized(area_vectors(some)), corners)
    kinks = (owners[1:] == owners[:-1]) & (dot(normals[1:], normals[:-1]) < np.cos(np.radians(0.5)))
    bent = np.bincount(owners[1:], kinks, len(mesh.face_starts)) > 0
    return (bent & mesh.flat_faces)[owners]


def _landmarks(part: Part, box: Floats) -> Floats:
    """The corners of some of its boxes, among them the outermost."""
    lows, highs = part.placed_boxes(box)
    some = [*spread_over(len(lows), MAX_LANDMARK_BOXES), *lows.argmin(axis=0), *highs.argmax(axis=0)]
    return replace(part, placements=part.placements[some]).placed(box_corners(box)).reshape(-1, 3)
