"""What decides how each object runs through time, as a graph of digests. Equal digests need no playing."""

import enum
from collections.abc import Iterable, Sequence
from dataclasses import field
from functools import cache, cached_property
from typing import NamedTuple

import bpy
import numpy as np

from ...core.animation.track_storage import BONES, PHYSICS, PLACE, SHAPE, VALUES
from ...core.io.digest import digest
from ...core.lazy_dataclass import dataclass
from ..motion.deformers import Deformers, follows_simulation
from ..motion.stepping import simulation_of
from ..rna import Dynamic, dynamic, plain, read, read_indices
from ..scene.object_references import objects_read_by, reachable
from .played_curves import PlayedCurves, action_digest

_BASIS = (
    "location", "rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale",
    "delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale",
)  # fmt: skip
_PARENTING = ("parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse")
PLACING = (*_BASIS, *_PARENTING, "constraints[", "rigid_body", "field.")
"""How the data paths begin that do nothing but move objects."""
_BONE = ("inherit_scale", "use_inherit_rotation", "use_local_location", "use_relative_parent", "use_connect")
_ALONG_GEOMETRY = {"FOLLOW_PATH", "CLAMP_TO", "SHRINKWRAP", "SPLINE_IK", "GEOMETRY_ATTRIBUTE"}
_FROM_FILES = {"TRANSFORM_CACHE", "CAMERA_SOLVER", "OBJECT_SOLVER", "FOLLOW_TRACK"}
_PATH = (
    "use_path",
    "use_path_follow",
    "use_path_clamp",
    "path_duration",
    "eval_time",
    "twist_mode",
    "use_radius",
)


class Trait(enum.Flag):
    """What holds for an input holds for all that depends on it."""

    NONE = 0
    TIMED = enum.auto()
    UNKNOWABLE = enum.auto()
    """No digest covers it: a bake, a script, another file or a deforming mesh."""
    SCENE_BOUND = enum.auto()
    """It plays right only in its own scene."""
    BAKED = enum.auto()
    UNBAKED = enum.auto()
    FROZEN = enum.auto()
    UNKEYED = enum.auto()
    """It runs by a clock that no object's action holds: physics, a driver's frame, a path's own time."""


class InputKey(NamedTuple):
    block: Dynamic
    part: str
    """PLACE, BONES, SHAPE, PHYSICS, VALUES, or the data path that a driver reads."""


@dataclass
class Input:
    settings: list[object] = field(default_factory=list)
    keys: str = ""
    animated: list[tuple[Dynamic, str]] = field(default_factory=list)
    """The data-blocks and paths that `keys` covers."""
    needs: list[InputKey] = field(default_factory=list)
    traits: Trait = Trait.NONE

    @cached_property
    def digest(self) -> str:
        return digest(self.settings)


class MotionInputs:
    def __init__(self, scene: bpy.types.Scene) -> None:
        self._scene, self._deformers, self._world = scene, Deformers(), dynamic(simulation_of(scene))
        self._bodies = dict.fromkeys(self._world.collection.all_objects if self._world else ())
        self._inputs: dict[InputKey, Input] = {}
        self.curves = cache(PlayedCurves)

    def __getitem__(self, source: InputKey) -> Input:
        if source not in self._inputs:
            found = self._inputs[source] = Input()
            readers = {PLACE: self._place, BONES: self._bones, SHAPE: self._shape, PHYSICS: self._physics}
            if source.part in readers:
                readers[source.part](source.block, found)
            else:
                self._property(source, found)
        return self._inputs[source]

    def declare_values(
        self, block: Dynamic, held: Sequence[tuple[Dynamic, list[str]]], facts: object
    ) -> None:
        """`held` has the paths of its animated values, under the data-block that each lies in."""
        found = self._inputs[InputKey(block, VALUES)] = Input([facts])
        for holder, paths in held:
            self._animate(holder, paths, found)

    def closure(self, sources: Iterable[InputKey]) -> list[InputKey]:
        """It stops at the rigid-body world, which would make each body depend on all others."""
        return reachable(sources, lambda source: () if source.part == PHYSICS else self[source].needs)

    def summary(self, sources: Sequence[InputKey]) -> tuple[str, Trait]:
        """Of a closure. Names tell which of two targets is which."""
        parts, traits = [], Trait.NONE
        for source in sources:
            found = self[source]
            if source.part == PHYSICS:
                parts.append(self._simulation[0])
                traits |= self._simulation[1]
            else:
                parts.append(repr((found.digest, found.keys, [need.block.name for need in found.needs])))
            traits |= found.traits
        return digest(parts), traits

    @cached_property
    def simulated(self) -> list[InputKey]:
        """All that has a part in the rigid-body world."""
        return self.closure(self[InputKey(self._scene, PHYSICS)].needs) if self._world else []

    @cached_property
    def _simulation(self) -> tuple[str, Trait]:
        own = self[InputKey(self._scene, PHYSICS)]
        members, traits = self.summary([source for source in self.simulated if source.part != PHYSICS])
        return digest(own.digest, own.keys, members), traits

    def _place(self, obj: Dynamic, found: Input) -> None:
        curves, parent = self.curves(obj), obj.parent
        found.settings += [
            curves.unanimated(obj, name) for name in (*_BASIS, *(_PARENTING if parent else ()))
        ]
        self._animate(obj, [path for path in curves.paths if path.startswith(PLACING)], found)
        if parent:
            found.needs.append(InputKey(parent, PLACE))
            if obj.parent_type == "BONE" and parent.pose:
                found.needs.append(InputKey(parent, BONES))
            elif obj.parent_type.startswith("VERTEX") or getattr(parent.data, "use_path", False):
                found.needs.append(InputKey(parent, SHAPE))
        self._constrain(obj, obj, "", found)
        for name in ("rigid_body", "rigid_body_constraint", "field") if self._world else ():
            if (struct := getattr(obj, name)) and getattr(struct, "type", "") != "NONE":
                found.settings.append(curves.settings(struct, f"{name}.")[0])
        if obj in self._bodies and obj.rigid_body and obj.rigid_body.type == "ACTIVE":
            found.needs.append(InputKey(self._scene, PHYSICS))

    def _bones(self, rig: Dynamic, found: Input) -> None:
        bones, rest = rig.pose.bones, rig.data.bones
        # The pose follows the playhead, and so is rounded.
        arrays = read(bones, "matrix_basis", np.float32, 16), read(rest, "matrix_local", np.float32, 16)
        found.settings += [digest(*(np.round(array, 4) + 0.0 for array in arrays)), rig.data.pose_position]
        found.settings += [
            (b.name, b.parent and b.parent.name, b.length, *(getattr(b, n) for n in _BONE)) for b in rest
        ]
        found.settings += [bone.rotation_mode for bone in bones]
        found.needs.append(InputKey(rig, PLACE))
        self._animate(rig, [path for path in self.curves(rig).paths if path.startswith("pose.")], found)
        self._animate(rig.data, self.curves(rig.data).paths, found)
        for bone in (bone for bone in bones if bone.constraints):
            self._constrain(rig, bone, f"{bone.path_from_id()}.", found)

    def _shape(self, obj: Dynamic, found: Input) -> None:
        data, arrays = obj.data, []
        if obj.type == "MESH":
            arrays = [read(data.vertices, "co", np.float32, 3), read_indices(data.loops, "vertex_index")]
        elif obj.type == "LATTICE":
            arrays = [read(data.points, "co_deform", np.float32, 3)]
        elif obj.type == "CURVE":
            found.settings += [self.curves(data).unanimated(data, name) for name in _PATH]
            found.settings += [PlayedCurves(None).settings(spline, "")[0] for spline in data.splines]
        found.settings.append(digest(*arrays))
        self._animate(data, self.curves(data).paths, found)
        if obj.modifiers or getattr(data, "shape_keys", None) or obj.parent_type in ("ARMATURE", "LATTICE"):
            found.settings += [self.curves(obj).settings(m, f"{m.path_from_id()}.")[0] for m in obj.modifiers]
            found.needs += [
                InputKey(other, part) for other in objects_read_by(obj) for part in (PLACE, SHAPE)
            ]
            if self._deformers.may_deform(obj):
                found.traits |= Trait.TIMED | Trait.UNKNOWABLE
            if follows_simulation(obj):
                found.traits |= Trait.UNBAKED | Trait.SCENE_BOUND

    def _physics(self, scene: Dynamic, found: Input) -> None:
        curves, world, cache = self.curves(scene), self._world, self._world.point_cache
        found.settings += [curves.settings(world, "rigidbody_world.")[0], cache.frame_start, cache.frame_end]
        found.settings += [curves.unanimated(scene, "gravity"), scene.use_gravity, cache.is_baked]
        found.settings += [scene.render.fps, scene.render.fps_base]
        self._animate(
            scene, [path for path in curves.paths if "gravity" in path or "rigidbody" in path], found
        )
        joints = world.constraints.all_objects if world.constraints else ()
        fields = (obj for obj in scene.objects if obj.field and obj.field.type != "NONE")
        found.needs += [InputKey(obj, PLACE) for obj in (*self._bodies, *joints, *fields)]
        found.needs += [InputKey(obj, SHAPE) for obj in self._bodies]
        found.traits |= Trait.TIMED | Trait.UNKEYED | Trait.SCENE_BOUND
        found.traits |= Trait.BAKED | Trait.UNKNOWABLE if cache.is_baked else Trait.UNBAKED

    def _property(self, source: InputKey, found: Input) -> None:
        block, path = source.block, source.part
        try:
            value, holder = (
                block.path_resolve(path),
                getattr(block.path_resolve(path, False), "id_data", block),
            )
        except ValueError:
            return
        for owner in dict.fromkeys((block, holder or block, getattr(block, "node_tree", None))):
            self._animate(
                owner, [animated for animated in self.curves(owner).paths if animated in path], found
            )
        if isinstance(block, bpy.types.Scene):
            found.traits |= Trait.SCENE_BOUND | (
                Trait.TIMED | Trait.UNKEYED if "frame_" in path else Trait.NONE
            )
        if isinstance(block, bpy.types.Object) and any(
            word in path for word in ("matrix", "dimensions", "head", "tail")
        ):
            found.needs += [InputKey(block, part) for part in (PLACE, *([BONES] if block.pose else []))]
        elif not path.startswith(("frame_current", "frame_float")):
            found.settings.append(np.round(value, 4).tolist() if isinstance(value, float) else plain(value))

    def _constrain(self, obj: Dynamic, owner: Dynamic, prefix: str, found: Input) -> None:
        for constraint in owner.constraints:
            path = f'{prefix}constraints["{bpy.utils.escape_identifier(constraint.name)}"].'
            settings, blocks = self.curves(obj).settings(constraint, path)
            found.settings.append(settings)
            if constraint.type in _FROM_FILES:
                found.traits |= Trait.TIMED | Trait.UNKEYED | Trait.UNKNOWABLE | Trait.SCENE_BOUND
            has_subtarget = constraint.type == "ARMATURE" or any(
                getattr(constraint, name, "") for name in ("subtarget", "pole_subtarget", "space_subtarget")
            )
            for block in map(dynamic, blocks):
                if isinstance(block, bpy.types.Action):
                    found.settings.append(action_digest(block))
                elif isinstance(block, bpy.types.Object):
                    found.needs.append(InputKey(block, PLACE))
                    if has_subtarget or constraint.type in _ALONG_GEOMETRY:
                        found.needs.append(InputKey(block, BONES if block.pose else SHAPE))

    def _animate(self, holder: Dynamic, paths: Sequence[str], found: Input) -> None:
        if not paths:
            return
        curves = self.curves(holder)
        found.animated += [(holder, path) for path in paths]
        found.keys = digest(found.keys, curves.digest(paths))
        if any(path in curves.keyed for path in paths):
            is_clip = isinstance(holder, bpy.types.Object | bpy.types.Key)
            found.traits |= Trait.TIMED if is_clip else Trait.TIMED | Trait.UNKEYED
        for driver in (curve.driver for path in paths for curve in curves.driven.get(path, ())):
            if driver.type == "SCRIPTED" and not driver.is_simple_expression:
                scripted = Trait.UNKNOWABLE | Trait.SCENE_BOUND if driver.is_valid else Trait.FROZEN
                found.traits |= Trait.TIMED | scripted
            if driver.type == "SCRIPTED" and "frame" in driver.expression:
                found.traits |= Trait.TIMED | Trait.UNKEYED
            for variable in driver.variables:
                for target in variable.targets:
                    found.needs += self._read_by(variable.type, target)

    def _read_by(self, kind: str, target: Dynamic) -> list[InputKey]:
        if kind == "CONTEXT_PROP":
            is_layer = target.context_property == "ACTIVE_VIEW_LAYER"
            layer = f"{self._scene.view_layers[0].path_from_id()}{'' if target.data_path[:1] == '[' else '.'}"
            return [InputKey(self._scene, layer * is_layer + target.data_path)]
        if not target.id:
            return []
        if kind == "SINGLE_PROP":
            return [InputKey(target.id, target.data_path)]
        return [InputKey(target.id, BONES if target.bone_target and target.id.pose else PLACE)]
