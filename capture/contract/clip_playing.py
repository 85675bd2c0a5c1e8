"""Plays one clip by itself, in a scene where no mesh is evaluated, and takes every change back."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np

from ...core.contract.contract_arrays import ClipMotion
from ...core.geometry.arrays import Floats
from .. import compat
from ..render.overrides import NAME, Overrides
from ..rna import Dynamic, dynamic, matrix_of, read
from .find_clips import BlenderClip, shape_keys_of

AT_REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}


@contextmanager
def playing(*clips: BlenderClip) -> Iterator[None]:
    """As a game plays them: alone on their players, with the bones that they do not key at rest."""
    with Overrides() as changes:
        for player in (player for clip in clips for player in clip.players):
            if not player.owner.animation_data:
                changes.callback(player.owner.animation_data_clear)
            data = player.owner.animation_data_create()
            changes.override(data, use_tweak_mode=False)
            changes.override(data, use_nla=False, action_influence=1.0, action_blend_type="REPLACE")
            if (data.action, compat.slot_of(data)) != (player.action, player.slot):
                changes.callback(compat.assign_action, data, data.action, compat.slot_of(data))
                compat.assign_action(data, player.action, player.slot)
            if player.owner == player.obj and player.obj.pose:
                clear_pose(player.obj, changes)
        yield


def clear_pose(rig: bpy.types.Object, changes: Overrides) -> None:
    bones = dynamic(rig.pose.bones)
    changes.override(rig.data, pose_position="POSE")
    changes.callback(rig.update_tag)
    for name, value in AT_REST.items():
        changes.callback(bones.foreach_set, name, read(bones, name, np.float32, len(value)).ravel())
        bones.foreach_set(name, np.tile(np.array(value, np.float32), len(bones)))


def sample_clips(
    scene: bpy.types.Scene,
    clips: Sequence[BlenderClip],
    objects: Sequence[bpy.types.Object],
    frames: Sequence[float],
    holding: Collection[tuple[bpy.types.Object, str]],
) -> list[ClipMotion]:
    """`holding` names the bones that count although they deform nothing, since something hangs from them."""
    with playing(*clips), Overrides() as changes:
        rigs = {rig for obj in objects for rig in (obj, obj.parent) if rig and rig.type == "ARMATURE"}
        for rig in rigs:
            changes.override(rig, hide_viewport=False)
        stage = changes.add_scene(scene, rigs)
        stage.render.frame_map_old = stage.render.frame_map_new = 100
        changes.callback(bpy.data.objects.remove, watcher := bpy.data.objects.new(NAME, None))
        stage.collection.objects.link(watcher)
        _watch(watcher, objects)
        stage.frame_set(0)
        depsgraph = stage.view_layers[0].depsgraph
        tracks = [_Track(obj, depsgraph, len(frames), holding) for obj in objects]
        for index, frame in enumerate(frames):
            whole, subframe = divmod(round(frame, 4), 1)
            stage.frame_set(int(whole), subframe=subframe)
            for track in tracks:
                track.read(index)
        return [track.motion(np.array(frames, np.float64)) for track in tracks]


def current_pose(rig: bpy.types.Object, depsgraph: Dynamic) -> ClipMotion:
    (track := _Track(rig, depsgraph, 1, ())).read(0)
    return track.motion(np.zeros(1))


def _watch(watcher: bpy.types.Object, objects: Sequence[bpy.types.Object]) -> None:
    """Blender evaluates what a driver reads and no more: an object's place and key values, not its mesh."""
    driver = dynamic(watcher.driver_add("location", 0)).driver
    driver.type = "SUM"
    for obj in objects:
        variable = driver.variables.new()
        variable.type, variable.targets[0].id = "TRANSFORMS", obj
        keys = shape_keys_of(obj)
        for key in keys.key_blocks[1:] if keys and keys.animation_data else ():
            target = driver.variables.new().targets[0]
            target.id_type, target.id, target.data_path = "KEY", keys, key.path_from_id("value")


class _Track:
    def __init__(
        self,
        obj: bpy.types.Object,
        depsgraph: Dynamic,
        count: int,
        holding: Collection[tuple[bpy.types.Object, str]],
    ) -> None:
        self._obj: Dynamic = obj.evaluated_get(depsgraph)
        keys = shape_keys_of(obj)
        self._keys: Dynamic = keys.evaluated_get(depsgraph).key_blocks if keys and keys.animation_data else ()
        self._all_bones: Dynamic = self._obj.pose.bones if obj.pose else ()
        self._bones = {
            i: b for i, b in enumerate(self._all_bones) if b.bone.use_deform or (obj, b.name) in holding
        }
        self._bendy = [b for b in self._bones.values() if _segments(b) > 1]
        parent = self._obj.parent
        is_on_bone = parent and parent.pose and obj.parent_type == "BONE"
        self._parent, self._holder = parent, parent.pose.bones.get(obj.parent_bone) if is_on_bone else None
        self._poses = np.empty((count, len(self._all_bones) * 16), np.float32)
        self._values = np.empty((count, len(self._keys)), np.float32)
        self._places: list[Dynamic] = []
        self._curves: list[list[Dynamic]] = []

    def read(self, index: int) -> None:
        place = self._obj.matrix_world.copy()
        if self._parent:
            space = self._parent.matrix_world
            if self._holder:
                space = space @ self._holder.matrix @ self._holder.bone.matrix_local.inverted_safe()
            place = space.inverted_safe() @ place
        self._places.append(place)
        if self._all_bones:
            self._all_bones.foreach_get("matrix", self._poses[index])
        if self._keys:
            self._keys.foreach_get("value", self._values[index])
        self._curves.append(
            [
                bone.bbone_segment_matrix(end) @ bone.bbone_segment_matrix(end, rest=True).inverted_safe()
                for bone in self._bendy
                for end in range(_segments(bone) + 1)
            ]
        )

    def motion(self, frames: Floats) -> ClipMotion:
        bones, count = list(self._bones.values()), len(frames)
        rests = matrix_of([bone.bone.matrix_local for bone in bones])
        segments = np.array([_segments(bone) for bone in bones], np.int32)
        owners = np.repeat(np.arange(len(bones)), np.where(segments > 1, segments + 1, 1))
        poses = self._poses.reshape(count, len(self._all_bones), 4, 4).transpose(0, 1, 3, 2)
        joints = poses[:, list(self._bones)][:, owners].astype(np.float64)
        if self._bendy:
            curves = matrix_of([matrix for row in self._curves for matrix in row]).reshape(count, -1, 4, 4)
            is_bendy = segments[owners] > 1
            joints[:, is_bendy] = joints[:, is_bendy] @ curves
        joints = np.nan_to_num(joints @ np.linalg.inv(rests)[owners])
        places = np.nan_to_num(matrix_of(self._places))
        return ClipMotion(
            bones=tuple(bone.name for bone in bones),
            rests=rests,
            frames=frames,
            lengths=np.array([bone.bone.length for bone in bones], np.float64),
            segments=segments,
            turns=joints[..., :3, :3],
            shifts=joints[..., :3, 3],
            own_turns=places[:, :3, :3],
            own_shifts=places[:, :3, 3],
            keys=tuple(key.name for key in self._keys)[1:],
            key_values=self._values[:, 1:].astype(np.float64),
        )


def _segments(bone: bpy.types.PoseBone) -> int:
    return int(bone.bone.bbone_segments) if bone.bone.use_deform else 1
