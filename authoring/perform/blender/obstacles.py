"""Keeps a ball out of the scene's surfaces, and lets it slide along them."""

import math
from collections.abc import Container
from functools import cached_property

import numpy as np
from bpy.types import ID, Depsgraph
from mathutils.bvhtree import BVHTree

from ....capture.rna import Dynamic, dynamic, matrix_of
from ....capture.scene.read_meshes import read_mesh
from ....core.geometry.arrays import Floats, Ints, bounds, transform
from ....core.geometry.bvh import triangle_boxes
from ....core.lazy_dataclass import dataclass
from ....core.scene.rendered_scene import Detail

_CELL_RADII = 6
"""How far the ball gets before its surroundings are gathered again. A tree of everything would be slow."""


@dataclass(frozen=True, eq=False)
class _Shape:
    positions: Floats
    triangles: Ints

    @cached_property
    def box(self) -> Floats:
        return bounds(self.positions) if len(self.positions) else np.zeros((2, 3))

    @cached_property
    def boxes(self) -> tuple[Floats, Floats]:
        return triangle_boxes(self.positions[self.triangles])


class Obstacles:
    """The surfaces that the viewport shows, as they are when this is made."""

    def __init__(self, depsgraph: Depsgraph, ignored: Container[ID], start: Floats, radius: float) -> None:
        self._shapes: list[_Shape] = []
        shapes: dict[int, _Shape] = {}
        matrices = []
        for instance in depsgraph.object_instances:
            obj, owner = instance.object, instance.parent if instance.is_instance else instance.object
            # Curves and text come a second time, as instances of their meshes.
            is_shown = obj.type == "MESH" and instance.show_self
            # Wire is for helpers, such as a Boolean's cutter or a box of fog.
            if not is_shown or owner.original in ignored or owner.original.display_type == "WIRE":
                continue
            if (key := obj.data.as_pointer()) not in shapes:
                mesh = read_mesh(obj.data, Detail.NONE)
                triangles = mesh.corner_vertices[mesh.triangle_corners]
                shapes[key] = _Shape(np.nan_to_num(mesh.positions), triangles)
            self._shapes.append(shapes[key])
            matrices.append(matrix_of(instance.matrix_world))
        self._matrices = np.array(matrices).reshape(-1, 4, 4)
        local = np.array([shape.box for shape in self._shapes]).reshape(-1, 2, 3)
        turns = self._matrices[:, :3, :3]
        self._middles = np.einsum("nij,nj->ni", turns, local.mean(axis=1)) + self._matrices[:, :3, 3]
        self._halves = np.einsum("nij,nj->ni", np.abs(turns), (local[:, 1] - local[:, 0]) / 2)
        # Where there is nothing to land on, it would fall for ever.
        self._floor = min(start[2], np.nanmin((self._middles - self._halves)[:, 2], initial=np.inf) + radius)
        self._full_radius = self._radius = radius
        self._gather(start)
        # A flyer that starts in touch with something is smaller until it has got clear.
        self._radius = max(self._free_radius(start), radius / 50)

    def slide(self, place: Floats, step: Floats, locked: Floats | None) -> Floats:
        # Parts shorter than the radius cannot jump over a surface, however thin.
        parts = math.ceil(math.sqrt(step @ step) / (0.4 * self._radius))
        for _ in range(parts):
            place = self._pushed_out(place, place + step / parts, locked)
        if self._radius < self._full_radius:
            self._radius = max(self._radius, self._free_radius(place))
        return place

    def _pushed_out(self, before: Floats, place: Floats, locked: Floats | None) -> Floats:
        place[2] = max(place[2], self._floor)
        if np.abs(place - self._cell).max() > (_CELL_RADII - 2) * self._full_radius:
            self._gather(place)
        for _ in range(4):
            nearest, _, _, distance = self._tree.find_nearest(place - self._cell, 0.999 * self._radius)
            if nearest is None:
                return place
            push = (place - self._cell - nearest) * (self._radius / max(distance, 1e-12) - 1)
            place = place + (push if locked is None else push - locked * (push @ locked))
        # It is wedged, and further pushes could squeeze it through.
        return place if self._free_radius(place) > 0.95 * self._radius else before

    def _free_radius(self, place: Floats) -> float:
        distance = self._tree.find_nearest(place - self._cell, self._full_radius)[3]
        return self._full_radius if distance is None else float(distance)

    def _gather(self, place: Floats) -> None:
        self._cell, reach = place.copy(), _CELL_RADII * self._full_radius
        corners = [np.empty((0, 3))]
        for index in np.flatnonzero((np.abs(self._middles - place) < self._halves + reach).all(axis=1)):
            shape, matrix = self._shapes[index], self._matrices[index]
            triangles = shape.triangles
            if abs(np.linalg.det(matrix)) > 1e-18:
                inward, (low, high) = np.linalg.inv(matrix), shape.boxes
                middle, half = transform(inward, place), np.abs(inward[:3, :3]).sum(axis=1) * reach
                triangles = triangles[((low <= middle + half) & (high >= middle - half)).all(axis=1)]
            # The tree is in single precision, so it is built around the ball, not around a far origin.
            corners.append(transform(matrix, shape.positions[triangles.ravel()]) - place)
        points = np.concatenate(corners)
        faces = np.arange(len(points)).reshape(-1, 3)
        self._tree: Dynamic = dynamic(BVHTree).FromPolygons(
            points.tolist(), faces.tolist(), all_triangles=True
        )
