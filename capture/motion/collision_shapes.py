"""The meshes and the collision shapes of objects, each in its object's space."""

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, bounds, finite, inverse, is_invertible, transform
from ...core.motion.colliders import Collider, primitive
from ...core.scene.engine_names import UNREAL, Purpose, companion_of
from ...core.scene.rendered_scene import Detail, Mesh
from ..rna import matrix_of
from ..scene.read_meshes import read_mesh

_KEEPS_VERTICES = frozenset({"COLLISION", "PARTICLE_SYSTEM", "WEIGHTED_NORMAL", "TRIANGULATE", "EDGE_SPLIT"})


def stands_in_for(name: str) -> tuple[str, ...]:
    """The names that the mesh may have which an Unreal collision mesh, such as UCX_Crate_01, belongs to."""
    found = companion_of(name)
    return found.owner_names if found and (found.engine, found.purpose) == (UNREAL, Purpose.COLLIDER) else ()


def mesh_of(obj: bpy.types.Object) -> Mesh:
    """After modifiers, if the viewport shows it."""
    return read_mesh(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data, Detail.NONE)


def corners_of(obj: bpy.types.Object) -> Floats:
    mesh = mesh_of(obj)
    return finite(mesh.positions[mesh.triangles].astype(np.float64))


def is_compound_part(obj: bpy.types.Object) -> bool:
    body = obj.parent and obj.parent.rigid_body
    return bool(obj.rigid_body and body and body.collision_shape == "COMPOUND")


def collider_of(obj: bpy.types.Object) -> Collider | None:
    """As Blender builds it for the simulation."""
    collider = _unmirrored(obj)
    # Blender takes a mirror for a turn and a scale of -1 all round, and then drops the sign.
    is_inverted = obj.matrix_world.is_negative and obj.rigid_body and obj.rigid_body.type == "PASSIVE"
    return collider.moved(np.negative) if collider and is_inverted else collider


def _unmirrored(obj: bpy.types.Object) -> Collider | None:
    body = obj.rigid_body
    if not body or obj.type != "MESH":
        return None
    kind = body.collision_shape.lower().replace("_", " ")
    if kind == "compound":
        return _compound(obj)
    points = finite(mesh_of(obj).positions.astype(np.float64))
    if not len(points):
        return None
    if kind in ("mesh", "convex hull"):
        # A hull's margin is sunk into it, unless the artist asks for one.
        margin = body.collision_margin if kind == "mesh" or body.use_margin else 0.0
        is_remeshed = any(m.show_viewport and m.type not in _KEEPS_VERTICES for m in obj.modifiers)
        if is_remeshed and body.mesh_source != "FINAL" and obj.data.vertices:
            points = np.nan_to_num(read_mesh(obj.data, Detail.NONE).positions.astype(np.float64))
        return Collider(kind, () if kind == "mesh" else (points,), margin)
    half, scale = np.ptp(bounds(points), axis=0) / 2, np.abs(obj.matrix_world.to_scale()[:])
    shape = primitive(kind, half)
    if kind == "sphere" and scale.all():
        # Bullet's spheres take the X scale all round.
        shape = shape * scale[0] / scale
    return Collider(kind, (shape,), body.collision_margin if kind == "cone" else 0.0)


def placed_in(obj: bpy.types.Object, owner: bpy.types.Object) -> Floats:
    """From one object's space into another's."""
    matrix = matrix_of(owner.matrix_world)
    return inverse(matrix) @ _world_matrix(obj) if is_invertible(matrix) else np.eye(4)


def _world_matrix(obj: bpy.types.Object) -> Floats:
    """Blender does not evaluate one that is disabled or excluded, as colliders often are."""
    if obj.visible_get() or obj.constraints or obj.rigid_body or obj.parent_type != "OBJECT":
        return matrix_of(obj.matrix_world)
    above = _world_matrix(obj.parent) @ matrix_of(obj.matrix_parent_inverse) if obj.parent else np.eye(4)
    return above @ matrix_of(obj.matrix_basis)


def _compound(obj: bpy.types.Object) -> Collider | None:
    placed = []
    for child in filter(is_compound_part, obj.children):
        if part := _unmirrored(child):
            shapes = part.shapes or (mesh_of(child).positions,)
            placed += [transform(placed_in(child, obj), points) for points in shapes]
    return Collider("compound", tuple(placed)) if placed else None
