"""Edits to a mesh that Fix makes. The object must be in Object Mode."""

import bpy  # noqa: F401  (bmesh and mathutils exist only once it is loaded)
import bmesh
import numpy as np
from bpy.types import Mesh, Object, VertexGroup
from mathutils import Matrix

from ..capture.rna import dynamic, read, read_indices
from ..core.geometry.arrays import Floats, Ints, dot, normalized


def flip_faces(mesh: Mesh, faces: Ints) -> None:
    custom = _custom_normals(mesh)
    editable = bmesh.new()
    try:
        editable.from_mesh(mesh)
        editable.faces.ensure_lookup_table()
        bmesh.ops.reverse_faces(
            editable, faces=[editable.faces[i] for i in faces.tolist()], flip_multires=True
        )
        editable.to_mesh(mesh)
    finally:
        editable.free()
    if custom:
        _restore_normals(mesh, *custom, flipped=faces)
    mesh.update()


def apply_scale(obj: Object) -> None:
    """Bakes the scale into the data. Nothing moves, children included, and faces keep pointing outward."""
    scale = np.array(obj.scale) * np.array(obj.delta_scale)
    baked = Matrix.Diagonal((*scale, 1))
    if obj.data.users - obj.data.use_fake_user > 1:
        obj.data = obj.data.copy()
    mesh: Mesh = dynamic(obj.data)
    custom = _custom_normals(mesh)
    mesh.transform(baked, shape_keys=True)
    if scale.prod() < 0:
        mesh.flip_normals()
    if custom:
        _restore_normals(mesh, custom[0], normalized(custom[1] / scale))
    obj.scale = obj.delta_scale = (1, 1, 1)
    for child in obj.children:
        # Through the inverse, which keeps shear and leaves the child's own animation as it is.
        if child.parent_type == "OBJECT":
            child.matrix_parent_inverse = baked @ child.matrix_parent_inverse
    mesh.update()


def deforming_groups(obj: Object) -> list[VertexGroup]:
    rigs = [dynamic(modifier).object for modifier in obj.modifiers if modifier.type == "ARMATURE"]
    rigs += [obj.parent] if obj.parent_type == "ARMATURE" else []
    bones = {b.name for rig in rigs if rig and rig.type == "ARMATURE" for b in rig.data.bones if b.use_deform}
    return [group for group in obj.vertex_groups if group.name in bones]


def normalize_weights(obj: Object, limit: int | None = None) -> None:
    """Keeps each vertex's `limit` strongest bones, and makes them sum to one. Other groups are left."""
    groups = {group.index: group for group in deforming_groups(obj)}
    dropped: dict[int, list[int]] = {index: [] for index in groups}
    for vertex in obj.data.vertices:
        weights = sorted((g for g in vertex.groups if g.group in groups), key=lambda g: -g.weight)
        kept = weights[:limit]
        for weak in weights[len(kept) :]:
            dropped[weak.group].append(vertex.index)
        if (total := sum(g.weight for g in kept)) > 0:
            for strong in kept:
                strong.weight /= total
    for index, vertices in dropped.items():
        groups[index].remove(vertices)
    obj.data.update()


def _corner_keys(mesh: Mesh) -> tuple[Ints, Ints]:
    """The face of each corner, and a number for the corner that stays the same when its face is flipped."""
    faces = np.repeat(np.arange(len(mesh.polygons)), read_indices(mesh.polygons, "loop_total"))
    return faces, faces.astype(np.int64) * len(mesh.vertices) + read_indices(mesh.loops, "vertex_index")


def _custom_normals(mesh: Mesh) -> tuple[Ints, Floats] | None:
    if not mesh.has_custom_normals:
        return None
    return _corner_keys(mesh)[1], read(mesh.corner_normals, "vector", np.float32, 3)


def _restore_normals(mesh: Mesh, keys: Ints, normals: Floats, flipped: Ints | None = None) -> None:
    """Custom normals are stored relative to their faces, so changing the faces scrambles them."""
    faces, now = _corner_keys(mesh)
    order = np.argsort(keys)
    normals = normals[order[np.searchsorted(keys, now, sorter=order)]]
    if flipped is not None:
        inward = dot(normals, read(mesh.polygons, "normal", np.float32, 3)[faces]) < 0
        normals[inward & np.isin(faces, flipped)] *= -1
    mesh.normals_split_custom_set(normals.tolist())
