"""Builds a fitted collider: as children that are named for an engine, or as a rigid body's shape."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import count, product

import bpy
import bmesh
import numpy as np
from bpy.types import Mesh, Object, Scene
from mathutils import Matrix

from ...capture.motion.collision_shapes import is_compound_part
from ...capture.rna import dynamic
from ...capture.scene.companions import owners_among
from ...capture.scene.naming import objects_by_name
from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats
from ...core.io.digest import digest
from ...core.scene.engine_names import BLENDER, GODOT, UNREAL, Purpose, companion_of
from ...core.scene.lod_names import level_of
from .collider_plan import FittedCollider
from .collider_requests import MADE_HERE
from .pieces import BOX, CAPSULE, HULL, MESH, SPHERE, ConvexPiece

Children = Mapping[Object, list[Object]]

_UNREAL_MARKS = {BOX: "UBX", CAPSULE: "UCP", SPHERE: "USP", HULL: "UCX"}
_MARGIN = 0.002
"""Of its size. Blender's default of 4 cm would be a gap of its own."""
MAX_MARGIN_M = 0.002


def check_editable(obj: Object, target: str) -> None:
    if (companion := companion_of(obj.name)) and companion.purpose is not Purpose.LEVEL:
        raise SceneProofError(f"'{obj.name}' is itself named as a {companion.purpose}")
    if target == BLENDER and (obj.library or obj.override_library):
        raise SceneProofError(f"'{obj.name}' is linked from another file; change its rigid body there")
    if target == BLENDER and obj.type != "MESH":
        raise SceneProofError(f"'{obj.name}' is not a mesh, so it cannot be a rigid body")
    if target == BLENDER and obj.matrix_world.is_negative:
        raise SceneProofError(f"'{obj.name}' is mirrored, which Blender cannot simulate. Apply its scale")


def children_among(objects: Iterable[Object]) -> Children:
    """Blender searches the whole file each time that it is asked for an object's children."""
    children = defaultdict(list)
    for obj in objects:
        children[obj.parent].append(obj)
    return children


def drawn_by_hand(objects: Sequence[Object], targets: Iterable[str]) -> list[str]:
    """The colliders that new ones would replace, and that an artist made or adjusted."""
    owned, children = _companions(bpy.context.scene), children_among(bpy.data.objects)
    names = set()
    for target, obj in product(targets, objects):
        stale = _replaced(target, children[obj], owned[obj])
        # A sphere tree's mark is no digest.
        names |= {old.name for old in stale if old.get(MADE_HERE) not in (True, _stamp(old))}
        parts = filter(is_compound_part, children[obj] if target == BLENDER else ())
        names |= {f"the shape of {part.name}" for part in parts if part not in stale}
    return sorted(names)


def replaced_by(colliders: Sequence[FittedCollider], objects: Mapping[str, Object]) -> list[str]:
    """The same, once each object's target is known."""
    by_target: dict[str, list[Object]] = defaultdict(list)
    for each in colliders:
        by_target[each.target] += [objects[name] for name in each.objects]
    return sorted(name for target, owners in by_target.items() for name in drawn_by_hand(owners, [target]))


def vertex_digest(obj: Object) -> str:
    if not isinstance(obj.data, Mesh):
        return ""
    positions = np.empty(3 * len(obj.data.vertices), np.float32)
    obj.data.vertices.foreach_get("co", positions)
    return digest(positions)


def _stamp(piece: Object) -> str:
    return digest(vertex_digest(piece), np.array(piece.matrix_basis).round(4) + 0.0, len(piece.modifiers))


def build_colliders(scene: Scene, colliders: Sequence[FittedCollider], objects: Mapping[str, Object]) -> None:
    """All of them, or none: whatever could refuse comes before the first edit."""
    owned, children = _companions(scene), children_among(bpy.data.objects)
    tasks = [(each, objects[name]) for each in colliders for name in each.objects]
    stale = {old for each, obj in tasks for old in _replaced(each.target, children[obj], owned[obj])}
    for old in stale:
        if old.library or old.override_library or children[old]:
            why = "has children" if children[old] else "is linked from another file"
            raise SceneProofError(f"the collider '{old.name}' cannot be replaced: it {why}")
    taken, names = {obj.name for obj in bpy.data.objects if obj not in stale}, {}
    shown_parts: list[Object] = []
    for each, obj in tasks:
        check_editable(obj, each.target)
        names[obj] = _names(obj, each, taken)
        bodies = [child for child in children[obj] if child.rigid_body and child not in stale]
        shown_parts += filter(is_compound_part, bodies if each.target == BLENDER else ())
        if each.target == BLENDER and names[obj] and bodies and not is_compound_part(bodies[0]):
            raise SceneProofError(
                f"'{bodies[0].name}' is a rigid body, and would become a part of '{obj.name}'"
            )
        taken |= set(names[obj])
    meshes = {old.data for old in stale if old.type == "MESH"}
    # The new pieces cover these.
    for part in shown_parts:
        with bpy.context.temp_override(scene=scene, object=part):
            bpy.ops.rigidbody.object_remove()
    bpy.data.batch_remove(stale)
    bpy.data.batch_remove([mesh for mesh in meshes if not (mesh.users or mesh.library)])
    for each in colliders:
        copies = [objects[name] for name in each.objects]
        shapes = _meshes(copies[0], each, names[copies[0]])
        for obj in copies:
            parts = [_child(scene, obj, *part) for part in zip(names[obj], shapes, strict=True)]
            if each.target == BLENDER:
                _make_rigid(scene, obj, each, parts)
            for part in parts:
                part[MADE_HERE] = _stamp(part)
                # An export takes along only those hidden objects that are named for an engine.
                part.hide_render = each.target in (BLENDER, UNREAL, GODOT)


def _companions(scene: Scene) -> Children:
    objects, owned = objects_by_name(scene), defaultdict(list)
    for name, owner in owners_among(objects).items():
        owned[objects[owner]].append(objects[name])
    return owned


def _replaced(target: str, children: list[Object], companions: list[Object]) -> set[Object]:
    """A rigid body's shape and an engine's collider leave each other alone."""
    ours = {c for c in children if c.get(MADE_HERE) and bool(c.rigid_body) == (target == BLENDER)}
    if target == BLENDER:
        return ours | {child for child in children if is_compound_part(child) and child.hide_render}
    named = ((other, companion_of(other.name)) for other in companions)
    return ours | {
        other
        for other, found in named
        if found
        and (found.purpose, found.engine) == (Purpose.COLLIDER, target)
        and not found.is_drawn_by(target)
    }


def _is_built_in(collider: FittedCollider) -> bool:
    """Whether Blender's own shape of that kind, fitted about the origin, is this collider."""
    best = collider.best
    if collider.target != BLENDER or not collider.is_own_mesh or len(best.pieces) > 1:
        return False
    if best.shape in (HULL, MESH):
        return True
    (piece,) = best.pieces
    is_centred = np.abs(piece.frame[:3, 3]).max() < 0.005 * np.ptp(piece.vertices, axis=0).min()
    return bool(is_centred and np.allclose(piece.frame[:3, :3], np.eye(3)))


def _names(obj: Object, collider: FittedCollider, taken: Container[str]) -> list[str]:
    """One for each child."""
    if _is_built_in(collider):
        return []
    pieces, target = collider.best.pieces, collider.target
    numbers = _free_numbers(obj.name, taken)
    if target == UNREAL:
        names = [f"{_UNREAL_MARKS[piece.shape]}_{obj.name}_{next(numbers)}" for piece in pieces]
    elif target == GODOT:
        names = [f"{obj.name}_{next(numbers)}-convcolonly" for _ in pieces] or [f"{obj.name}-colonly"]
    elif target == BLENDER:
        names = [f"{obj.name}_proxy_{next(numbers)}" for _ in pieces]
    else:
        # Without a wildcard there is one name, and so one object for all the pieces.
        stem = level.family if (level := level_of(obj.name)) else obj.name
        filled = dict.fromkeys(_filled(target, next(numbers)) for _ in pieces or [obj])
        names = [each.replace("{name}", stem) for each in filled]
    # Blender would cut the name short or number it, and the engine would not know it.
    for name in names if target != BLENDER else ():
        if len(name.encode()) >= dynamic(Object.bl_rna).properties["name"].length_max:
            raise SceneProofError(f"the name '{name}' is too long for Blender. Shorten '{obj.name}'")
        if name in taken:
            raise SceneProofError(f"another object is already named '{name}'")
    return names


def _filled(pattern: str, number: str) -> str:
    """A studio's pattern with a piece's number in place of its ?? or its first *."""
    pattern, digits = re.subn(
        r"\?+", lambda run: number.lstrip("0").zfill(len(run[0])), pattern.replace("[0-9]", "?")
    )
    first, star, rest = pattern.partition("*")
    separator = "" if not first or first.endswith(("_", "-", ".", " ")) else "_"
    return first + (separator + number if star and not digits else "") + rest.replace("*", "")


def _free_numbers(name: str, taken: Container[str]) -> Iterator[str]:
    """Where there is a mesh Rock_01, an engine gives it UCX_Rock_01."""
    forms = ("{}", "{}-convcolonly", *(f"{mark}_{{}}" for mark in _UNREAL_MARKS.values()))
    numbers = (f"{number:02}" for number in count(1))
    return (
        number for number in numbers if not any(form.format(f"{name}_{number}") in taken for form in forms)
    )


def _meshes(obj: Object, collider: FittedCollider, names: list[str]) -> list[Mesh]:
    pieces, scale = collider.best.pieces, collider.scale
    if not names:
        return []
    if not pieces:
        return [_bare_copy(obj, names[0])]
    # Blender fits a primitive to the bounds of its part. Engines read its place from the vertices.
    shapes = [(p.vertices if collider.target == BLENDER else p.points) / scale for p in pieces]
    groups = [[shape] for shape in shapes] if len(names) == len(shapes) else [shapes]
    return [_hulls(*each) for each in zip(names, groups, strict=True)]


def _hulls(name: str, shapes: list[Floats]) -> Mesh:
    mesh, draft = bpy.data.meshes.new(name), bmesh.new()
    for points in shapes:
        bmesh.ops.convex_hull(draft, input=[draft.verts.new(point) for point in points.tolist()])
    bmesh.ops.delete(draft, geom=[vertex for vertex in draft.verts if not vertex.link_faces])
    draft.to_mesh(mesh)
    draft.free()
    return mesh


def _bare_copy(obj: Object, name: str) -> Mesh:
    mesh: Mesh = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    mesh.name = name
    mesh.materials.clear()
    return mesh


def _child(scene: Scene, obj: Object, name: str, mesh: Mesh) -> Object:
    child, world = bpy.data.objects.new(name, mesh), scene.rigidbody_world
    child.parent, child.display_type = obj, "WIRE"
    homes = [c for c in obj.users_collection if not (c.library or c.override_library)]
    for collection in [c for c in homes if not (world and c == world.collection)] or [scene.collection]:
        collection.objects.link(child)
    return child


def _make_rigid(scene: Scene, obj: Object, collider: FittedCollider, parts: list[Object]) -> None:
    if not scene.rigidbody_world:
        with bpy.context.temp_override(scene=scene):
            bpy.ops.rigidbody.world_add()
    world = scene.rigidbody_world
    if not world.collection:
        world.collection = bpy.data.collections.new("RigidBodyWorld")
    margin = min(_MARGIN * max(obj.dimensions[:]), MAX_MARGIN_M / collider.units.metres_per_unit)
    pieces: Sequence[ConvexPiece] = collider.best.pieces if parts else ()
    for part, piece in zip(parts, pieces, strict=True):
        place = (piece.frame[:3, 3] / collider.scale).tolist()
        part.matrix_basis = Matrix.LocRotScale(place, Matrix(piece.frame[:3, :3].tolist()), None)
    shapes = ["COMPOUND" if parts else collider.best.shape, *(piece.shape for piece in pieces)]
    for each, shape in zip([obj, *parts], shapes, strict=True):
        if each.name not in world.collection.all_objects:
            world.collection.objects.link(each)
        body = dynamic(each.rigid_body)
        body.collision_shape, body.mesh_source = shape, "FINAL"
        body.use_margin, body.collision_margin = True, margin
