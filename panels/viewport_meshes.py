"""Objects as the viewport shows them, read once as world-space triangles for the tint."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from bpy.types import Depsgraph, Mesh, Object
from mathutils import Matrix

from ..capture.rna import dynamic, matrix_of, read, read_indices
from ..core.geometry.arrays import Floats, Ints, bounds, box_corners
from ..core.lazy_dataclass import dataclass

MAX_TRIANGLES = 2_000_000
"""For one object with its instances. Beyond that, boxes stand in."""
_BOX_FACES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_BOX_TRIANGLES = _BOX_FACES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


@dataclass(frozen=True, eq=False)
class Shape:
    vertices: Floats
    triangles: Ints


def read_shapes(depsgraph: Depsgraph, objects: Mapping[str, Object]) -> dict[str, Shape]:
    """One pass over the scene, which also finds instances and the meshes of curves and text."""
    names = {obj: name for name, obj in objects.items()}
    meshes: dict[int, Shape] = {}
    placements: dict[str, dict[int, list[Matrix]]] = {name: defaultdict(list) for name in objects}
    for instance in depsgraph.object_instances:
        obj = instance.object
        name = names.get((instance.parent if instance.is_instance else obj).original)
        if name is None or obj.type != "MESH" or not instance.show_self or obj.data.is_editmode:
            continue
        key = obj.data.as_pointer()
        if key not in meshes:
            meshes[key] = _triangles(dynamic(obj.data))
        placements[name][key].append(instance.matrix_world.copy())
    return {
        name: _placed([(meshes[key], matrix_of(matrices)) for key, matrices in parts.items()])
        for name, parts in placements.items()
    }


def joined(shapes: list[Shape]) -> Shape:
    starts = np.cumsum([0, *(len(shape.vertices) for shape in shapes)])
    shifted = (shape.triangles + start for shape, start in zip(shapes, starts, strict=False))
    return Shape(
        np.concatenate([np.empty((0, 3)), *(shape.vertices for shape in shapes)], dtype=np.float32),
        np.concatenate([np.empty((0, 3), np.int32), *shifted], dtype=np.int32),
    )


def _triangles(mesh: Mesh) -> Shape:
    if not len(mesh.polygons):
        return joined([])
    corners = read(dynamic(mesh.attributes[".corner_vert"]).data, "value", np.int32)
    vertices = read(dynamic(mesh.attributes["position"]).data, "vector", np.float32, 3)
    return Shape(vertices, corners[read_indices(mesh.loop_triangles, "loops", 3)])


def _placed(parts: list[tuple[Shape, Floats]]) -> Shape:
    parts = [(shape, matrices) for shape, matrices in parts if len(shape.triangles)]
    if sum(len(shape.triangles) * len(matrices) for shape, matrices in parts) > MAX_TRIANGLES:
        max_copies = MAX_TRIANGLES // len(_BOX_TRIANGLES) // len(parts)
        boxes = [Shape(box_corners(bounds(shape.vertices)), _BOX_TRIANGLES) for shape, _ in parts]
        parts = [(box, matrices[:max_copies]) for box, (_, matrices) in zip(boxes, parts, strict=True)]
    copies = []
    for shape, matrices in parts:
        placed = shape.vertices @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
        shifted = shape.triangles + len(shape.vertices) * np.arange(len(matrices))[:, None, None]
        copies.append(Shape(placed.reshape(-1, 3), shifted.reshape(-1, 3)))
    return joined(copies)
