"""The objects of a shot: what may move, what stands in its way, and what drives itself."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, bounds
from ...core.geometry.surface import surface_of
from ...core.lazy_dataclass import dataclass
from ...core.motion.bodies import CHARACTER, Physics
from ...core.motion.colliders import Collider
from ...core.scene.lod_names import finest_levels
from ...core.scene.rendered_scene import RenderedObject, Scene
from ..compat import animated_paths
from ..rna import matrix_of
from ..scene.naming import objects_by_name
from ..scene.object_references import lineage
from ..scene.read_objects import is_holdout
from ..scene.switches import is_always_hidden
from .collision_shapes import collider_of, corners_of, is_compound_part, mesh_of, placed_in, stands_in_for

_SIMULATING = {"CLOTH", "SOFT_BODY", "FLUID", "EXPLODE"}
_DEFORMING = _SIMULATING | {"ARMATURE", "OCEAN", "WAVE", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
_FOLLOWING = {"FOLLOW_PATH", "CLAMP_TO", "CHILD_OF", "ARMATURE"}
_PLACING = _FOLLOWING | {"COPY_LOCATION", "COPY_TRANSFORMS", "ACTION", "TRANSFORM"}
_TRANSFORMS = ("location", "rotation_", "scale", "delta_", "constraints", "hide_render")
_PATTERNS = "ShaderNodeTex"


@dataclass(frozen=True, eq=False)
class CollidingObject:
    """One object, as it is at the frame at which the scene was read."""

    name: str
    obj: bpy.types.Object
    matrix: Floats
    box: Floats
    corners: Callable[[], Floats]
    """Its triangles in its own space, made when they are first needed."""
    is_shown: bool
    may_move: bool
    driven: str
    physics: Physics | None
    collider: Collider | None
    is_patterned: bool = False


class CollidingObjects:
    def __init__(self, blender_scene: bpy.types.Scene, scene: Scene) -> None:
        self._scene, self._blender_scene = scene, blender_scene
        self.objects = objects_by_name()
        self.names = {obj: name for name, obj in self.objects.items()}

    @cached_property
    def members(self) -> list[CollidingObject]:
        rendered_objects = [
            s for s in finest_levels(self._scene).objects if s.name in self.objects and s.triangle_count
        ]
        members = [self._shown(rendered) for rendered in rendered_objects if not stands_in_for(rendered.name)]
        members += filter(None, map(self._unseen, self._scene.unseen))
        # A title or a visor on the camera goes wherever the camera flies.
        return [member for member in members if all(link.type != "CAMERA" for link in lineage(member.obj))]

    @cached_property
    def hulls(self) -> dict[str, tuple[list[str], Collider]]:
        """For each mesh that has Unreal collision meshes, their names and their shape in its space."""
        shown = {rendered.name for rendered in self._scene.objects if rendered.triangle_count}
        groups = defaultdict(list)
        for name in sorted((*shown, *self._scene.unseen)):
            owners = (f"{stem}{level}" for stem in stands_in_for(name) for level in ("", "_LOD0"))
            if (owner := next((owner for owner in owners if owner in shown), None)) and self._has_faces(name):
                groups[owner].append(name)
        return {owner: (names, self._hull(owner, names)) for owner, names in groups.items()}

    def _hull(self, owner: str, names: list[str]) -> Collider:
        hulls = []
        for obj in map(self.objects.__getitem__, names):
            matrix = placed_in(obj, self.objects[owner])
            hulls.append(np.nan_to_num(mesh_of(obj).positions) @ matrix[:3, :3].T + matrix[:3, 3])
        return Collider("collision mesh", tuple(hulls))

    def _has_faces(self, name: str) -> bool:
        obj = self.objects.get(name)
        return bool(obj and obj.type == "MESH" and obj.data.polygons)

    def _shown(self, rendered: RenderedObject) -> CollidingObject:
        obj = self.objects[rendered.name]
        nodes = (node.kind for material in rendered.materials for node in material.nodes)
        is_patterned = len(rendered.materials) > 1 or any(kind.startswith(_PATTERNS) for kind in nodes)
        sources = filter(None, {self.objects.get(part.source) for part in rendered.parts} - {obj})
        has_moving_instances = any(may_move(source) or _deforms(source) for source in sources)
        member = self._member(obj, rendered.matrix, rendered.box, partial(_corners, rendered), True)
        driven = CHARACTER if has_moving_instances else member.driven
        return replace(member, is_patterned=is_patterned, driven=driven)

    def _unseen(self, name: str) -> CollidingObject | None:
        """Hidden colliders and shadow catchers stop things, and some objects only appear later."""
        if not self._has_faces(name) or stands_in_for(name) or is_compound_part(obj := self.objects[name]):
            return None
        appears = obj.animation_data and any(
            p.startswith(("hide_render", "scale")) for p in animated_paths(obj)
        )
        appears = appears and not is_always_hidden(obj)
        appears = appears and any(not collection.hide_render for collection in obj.users_collection)
        is_matte = not obj.hide_render and (obj.is_shadow_catcher or is_holdout(obj, self._blender_scene))
        if not (appears or is_matte or obj.rigid_body) or not len(corners := corners_of(obj)):
            return None
        box = bounds(corners.reshape(-1, 3))
        return self._member(obj, matrix_of(obj.matrix_world), box, lambda: corners, bool(appears))

    def _member(
        self,
        obj: bpy.types.Object,
        matrix: Floats,
        box: Floats,
        corners: Callable[[], Floats],
        is_shown: bool,
    ) -> CollidingObject:
        body = None if is_compound_part(obj) else obj.rigid_body
        physics = None
        if body:
            is_in_world = obj in self._in_world
            physics = Physics(body.mass, body.restitution, body.friction, body.linear_damping, is_in_world)
        driven = CHARACTER if _deforms(obj) else self._why_driven(obj)
        collider = collider_of(obj) if body else None
        return CollidingObject(
            self.names[obj], obj, matrix, box, corners, is_shown, may_move(obj), driven, physics, collider
        )

    @cached_property
    def _in_world(self) -> set[bpy.types.Object]:
        world = self._blender_scene.rigidbody_world
        return set(world.collection.all_objects) if world and world.collection else set()

    def _why_driven(self, obj: bpy.types.Object) -> str:
        if obj in self._jointed:
            return "a rigid-body constraint holds it"
        for link in lineage(obj):
            if link.parent and link.parent_type == "BONE":
                return CHARACTER
            if link.parent and (link.parent_type != "OBJECT" or link.parent.type == "CURVE"):
                return "a path or a vertex carries it"
            if any(constraint.type in _PLACING and constraint.enabled for constraint in link.constraints):
                return "a constraint places it"
        return ""

    @cached_property
    def _jointed(self) -> set[bpy.types.Object | None]:
        world = self._blender_scene.rigidbody_world
        holders = world.constraints.all_objects if world and world.constraints else ()
        joints = [joint for holder in holders if (joint := holder.rigid_body_constraint) and joint.enabled]
        return {obj for joint in joints for obj in (joint.object1, joint.object2)}


def _corners(rendered: RenderedObject) -> Floats:
    surface = surface_of(rendered)
    # Of a vast scatter only the extent is known, and a triangle of no size stops nothing.
    return surface.corners[:].astype(np.float64) if len(surface.triangles) else np.zeros((1, 3, 3))


def may_move(obj: bpy.types.Object) -> bool:
    return any(
        link.constraints
        or (link.rigid_body and link.rigid_body.type == "ACTIVE")
        or (link.parent and link.parent_type != "OBJECT")
        or (link.type == "CURVE" and link.data.animation_data)
        or any(path.startswith(_TRANSFORMS) for path in animated_paths(link))
        for link in lineage(obj)
    )


def _deforms(obj: bpy.types.Object) -> bool:
    keys = getattr(obj.data, "shape_keys", None)
    is_keyed = any(path.startswith("modifiers") for path in animated_paths(obj))
    return bool(
        is_keyed or (keys and keys.animation_data) or any(m.type in _DEFORMING for m in obj.modifiers)
    )
