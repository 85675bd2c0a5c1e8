"""Collects painted parts into one mesh."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import radians

import bpy
import bmesh
from mathutils import Matrix, Vector

from .materials import Paint
from .shapes import Ring, Triple, at, circle, moved, rectangle

CONTACT_DEPTH_M = 0.004
"""How far things sink into what they stand on, so that they neither float nor share its plane."""

SHARP_ANGLE = radians(40)

Painter = Paint | Callable[[int, int], Paint]
"""One paint, or a choice of paint for each band and side of a loft."""


class Model:
    def __init__(self, name: str, uv_tile_m: float | None = None) -> None:
        """With `uv_tile_m`, faces get undistorted UVs that repeat at that distance."""
        self._name = name
        self._uv_tile_m = uv_tile_m
        self._mesh = bmesh.new()
        self._uv_layer = self._mesh.loops.layers.uv.new("UVMap") if uv_tile_m else None
        self._paints: list[Paint] = []
        self._vertex_at: dict[Triple, bmesh.types.BMVert] = {}

    def start_part(self) -> None:
        """Within a part, corners in the same place share a vertex."""
        self._vertex_at.clear()

    def face(
        self, corners: Ring, paint: Paint, smooth: bool = False, uvs: Sequence[Vector] | None = None
    ) -> None:
        """The corners run anticlockwise, seen from outside. Repeated ones are dropped."""
        vertices = list(dict.fromkeys(self._vertex(corner) for corner in corners))
        face = self._mesh.faces.new(vertices)
        if paint not in self._paints:
            self._paints.append(paint)
        face.material_index = self._paints.index(paint)
        face.smooth = smooth
        if self._uv_tile_m:
            for loop, uv in zip(face.loops, uvs or _flattened(face, self._uv_tile_m), strict=True):
                loop[self._uv_layer].uv = uv

    def skin(self, rings: Sequence[Ring], painter: Painter, smooth: bool = False) -> None:
        """Join each ring to the next. Seen from the last, the rings run anticlockwise."""
        for band, (lower, upper) in enumerate(pairwise(rings)):
            for side in range(len(lower)):
                after = (side + 1) % len(lower)
                corners = (lower[side], lower[after], upper[after], upper[side])
                self.face(corners, _choose(painter, band, side), smooth)

    def cap(self, ring: Ring, paint: Paint, smooth: bool = False) -> None:
        if len(ring) <= 4:
            self.face(ring, paint, smooth)
        else:
            centre = sum(ring, Vector()) / len(ring)
            self.skin([ring, [centre] * len(ring)], paint, smooth)

    def loft(self, rings: Sequence[Ring], painter: Painter, smooth: bool = False) -> None:
        """A closed part. An end ring that has shrunk to a point makes a tip."""
        self.start_part()
        self.skin(rings, painter, smooth)
        for ring, band in ((rings[0][::-1], 0), (rings[-1], len(rings) - 2)):
            if ring[0] != ring[1]:
                self.cap(ring, _choose(painter, band, 0), smooth)

    def lathe(
        self,
        profile: Sequence[tuple[float, float]],
        painter: Painter,
        place: Matrix,
        sides: int = 16,
        smooth: bool = False,
    ) -> None:
        """Spin (radius, height) pairs, listed from the bottom up, about Z."""
        self.loft([moved(circle(radius, z, sides), place) for radius, z in profile], painter, smooth)

    def box(self, size: Triple, paint: Paint, place: Matrix) -> None:
        width, depth, height = size
        self.loft([moved(rectangle(width, depth, z), place) for z in (-height / 2, height / 2)], paint)

    def ball(self, radius: float, paint: Paint, place: Matrix, sides: int = 8, smooth: bool = False) -> None:
        profile = ((0, -1), (0.6, -0.8), (0.96, -0.28), (0.96, 0.28), (0.6, 0.8), (0, 1))
        self.lathe([(r * radius, z * radius) for r, z in profile], paint, place, sides, smooth)

    def add_to_scene(self, place: Matrix | None = None) -> bpy.types.Object:
        for edge in self._mesh.edges:
            edge.smooth = edge.calc_face_angle(0) < SHARP_ANGLE
        mesh = bpy.data.meshes.new(self._name)
        self._mesh.to_mesh(mesh)
        self._mesh.free()
        for paint in self._paints:
            mesh.materials.append(paint.material())
        return add_object(self._name, mesh, place or at())

    def _vertex(self, point: Vector) -> bmesh.types.BMVert:
        key = (round(point.x, 5), round(point.y, 5), round(point.z, 5))
        if key not in self._vertex_at:
            self._vertex_at[key] = self._mesh.verts.new(point)
        return self._vertex_at[key]


def add_object(name: str, data: bpy.types.ID, place: Matrix) -> bpy.types.Object:
    added = bpy.data.objects.new(name, data)
    # Assigning the matrix would leave rounding errors in the scale.
    added.location = place.to_translation()
    added.rotation_euler = place.to_euler()
    bpy.context.scene.collection.objects.link(added)
    return added


def _choose(painter: Painter, band: int, side: int) -> Paint:
    return painter if isinstance(painter, Paint) else painter(band, side)


def _flattened(face: bmesh.types.BMFace, tile_m: float) -> list[Vector]:
    """The face's corners in its own plane, with V pointing uphill."""
    face.normal_update()
    up = Vector((0, 0, 1) if abs(face.normal.z) < 0.99 else (0, 1, 0))
    across = up.cross(face.normal).normalized()
    uphill = face.normal.cross(across)
    uvs = [Vector((vertex.co.dot(across), vertex.co.dot(uphill))) / tile_m for vertex in face.verts]
    whole_tiles = Vector((min(uv.x for uv in uvs) // 1, min(uv.y for uv in uvs) // 1))
    return [uv - whole_tiles for uv in uvs]
