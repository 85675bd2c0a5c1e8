"""Which objects may change shape over time, and at which frames that is worth a look."""

from collections.abc import Iterator

import bpy

from ...core.geometry.arrays import spread_over
from .. import compat
from ..scene.object_references import node_trees_of, objects_read_by, reachable

_SIMULATED = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "EXPLODE"}
_TIMED = {"WAVE", "BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
_SIMULATION_NODE, _TIME_NODE = "GeometryNodeSimulationOutput", "GeometryNodeInputSceneTime"
MAX_SIMULATED_FRAMES = 500


class Deformers:
    """Errs towards yes: playing an object that stands still only costs time."""

    def __init__(self) -> None:
        self._answers: dict[bpy.types.Object, bool] = {}

    def may_deform(self, obj: bpy.types.Object) -> bool:
        if obj not in self._answers:
            # Objects may read each other in a ring.
            self._answers[obj] = False
            self._answers[obj] = self._may_deform(obj)
        return self._answers[obj]

    def _may_deform(self, obj: bpy.types.Object) -> bool:
        if _is_animated(obj.data) or _is_animated(getattr(obj.data, "shape_keys", None)):
            return True
        if obj.type == "ARMATURE":
            targets = (getattr(c, "target", None) for bone in obj.pose.bones for c in bone.constraints)
            return _is_animated(obj) or any(self.may_change(target) for target in targets if target)
        is_bent_by_parent = obj.parent_type in ("ARMATURE", "LATTICE")
        if not (obj.modifiers or is_bent_by_parent) and obj.instance_type == "NONE":
            return False
        if is_simulated(obj) or any(modifier.type in _TIMED for modifier in obj.modifiers):
            return True
        if any(path.startswith("modifiers[") for path in compat.animated_paths(obj)):
            return True
        trees = node_trees_of(obj)
        if any(_is_animated(tree) or any(n.bl_idname == _TIME_NODE for n in tree.nodes) for tree in trees):
            return True
        others = objects_read_by(obj)
        # A mesh that moves along with its armature keeps its shape.
        is_moved = _is_animated(obj) or bool(obj.constraints)
        return any(is_moved or self.may_deform(o) or (o != obj.parent and _moves(o)) for o in others)

    def may_change(self, obj: bpy.types.Object) -> bool:
        """In shape or in place."""
        return _moves(obj) or self.may_deform(obj)


def is_simulated(obj: bpy.types.Object) -> bool:
    return (
        any(modifier.type in _SIMULATED and modifier.show_render for modifier in obj.modifiers)
        or any(system.settings.type == "EMITTER" for system in obj.particle_systems)
        or any(map(has_simulation_zone, node_trees_of(obj)))
    )


def has_simulation_zone(tree: bpy.types.NodeTree) -> bool:
    return any(node.bl_idname == _SIMULATION_NODE for node in tree.nodes)


def follows_simulation(obj: bpy.types.Object) -> bool:
    """Itself, or through what it reads or instances."""
    return any(map(is_simulated, reachable([obj], objects_read_by)))


def keyframes(scene: bpy.types.Scene) -> Iterator[int]:
    owners = [owner for obj in scene.objects for owner in (obj, getattr(obj.data, "shape_keys", None))]
    playing = (getattr(owner, "animation_data", None) for owner in (*owners, *bpy.data.node_groups))
    for action in {data.action for data in playing if data and data.action}:
        curves = compat.curves_of(action)
        for index in spread_over(len(curves), 60):
            yield from (round(point.co.x) for point in curves[index].keyframe_points)


def _is_animated(owner: object) -> bool:
    data = getattr(owner, "animation_data", None)
    return bool(data and (data.action or data.drivers or any(not track.mute for track in data.nla_tracks)))


def _moves(obj: bpy.types.Object) -> bool:
    return _is_animated(obj) or bool(obj.constraints) or bool(obj.parent and _moves(obj.parent))
