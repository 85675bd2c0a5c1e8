"""Lays a swim on a chain of bones, whatever its size, direction and rolls, as the keys of an action."""

import itertools
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion, Vector

from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats
from . import rotations
from .backbone import LENGTH, NECK
from .parameters import Temperament
from .swim import simulate

_LINEAR = 1
_CHANNELS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle")
_WRITTEN = "swimmer_curves"


@dataclass(frozen=True)
class Rigging:
    chain: tuple[str, ...]
    jaw: str
    flippers: tuple[str, ...]

    def check(self, rig: Any) -> None:
        bones = [rig.data.bones[name] for name in self.chain]
        if len(bones) < 2 or any(child.parent != parent for parent, child in itertools.pairwise(bones)):
            raise SceneProofError("a backbone is two or more bones, each the parent of the next")
        if (bones[-1].tail_local - bones[0].head_local).length < 1e-6:
            raise SceneProofError("the backbone ends where it starts, so it has no direction")


def write_swim(
    rig: Any,
    action: Any,
    scene: Any,
    rigging: Rigging,
    temperament: Temperament,
    seed: int,
    viewer: Any,
    in_place: bool,
) -> None:
    """One key for each of the scene's frames. The swim starts from the rest pose's place, at the first."""
    rigging.check(rig)
    bones = [rig.data.bones[name] for name in rigging.chain]
    joints = np.array([*(bone.head_local for bone in bones), bones[-1].tail_local])
    along = np.cumsum([0, *np.linalg.norm(np.diff(joints, axis=0), axis=1)])
    scale, frame = along[-1] / LENGTH, _creature_frame(joints)
    neck = np.array([np.interp(NECK * along[-1], along, axis) for axis in joints.T])
    home = neck + rotations.turned(frame, np.array([0, (0.5 - NECK) * along[-1], 0]))
    x, y, z = rotations.turned(rotations.inverted(frame), np.array(viewer) - home) / scale

    frames = np.arange(scene.frame_start, scene.frame_end + 1, dtype=float)
    seconds = (frames - frames[0]) * scene.render.fps_base / scene.render.fps
    motion = simulate(temperament, seed, seconds, (float(x), float(y), float(z)))
    turns = dict(
        zip(rigging.chain, motion.bends((along[:-1] + along[1:]) / 2 / along[-1]).swapaxes(0, 1), strict=True)
    )
    limbs = zip((rigging.jaw, *rigging.flippers), (motion.jaw, *motion.flippers.swapaxes(0, 1)), strict=False)
    turns |= {name: turn for name, turn in limbs if name in rig.data.bones and name not in turns}
    # In the armature's space for now.
    poses = {name: rotations.from_turns(rotations.turned(frame, turn)) for name, turn in turns.items()}

    keys = {}
    if not in_place:
        # The topmost bone travels, so that whatever else hangs from it comes along.
        root = [bones[0], *bones[0].parent_recursive][-1]
        heading = rotations.times(rotations.times(frame, motion.headings), rotations.inverted(frame))
        poses[root.name] = rotations.times(heading, poses[root.name]) if root.name in poses else heading
        rest = np.array(root.head_local)
        place = home + scale * rotations.turned(frame, motion.necks)
        shift = place + rotations.turned(poses[root.name], rest - neck) - rest
        if root.use_local_location:
            shift = rotations.turned(rotations.inverted(_rest_rotation(root)), shift)
        keys[root.name, "location"] = shift
    for name, pose in poses.items():
        rest = _rest_rotation(rig.data.bones[name])
        local = rotations.times(rotations.times(rotations.inverted(rest), pose), rest)
        channel, values = _in_mode(rig.pose.bones[name].rotation_mode, local)
        keys[name, channel] = values
    paths = [rig.pose.bones[name].path_from_id(channel) for name, channel in keys]
    _clear(rig, action, {*paths, *action.get(_WRITTEN, "").splitlines()})
    rig.animation_data.action, action[_WRITTEN] = action, "\n".join(paths)
    for (name, channel), values in keys.items():
        _key(rig, action, name, channel, frames, values)
    action.update_tag()
    rig.update_tag(refresh={"OBJECT", "DATA", "TIME"})


def _creature_frame(joints: Floats) -> Floats:
    """Turns the creature's own axes into the armature's. Its back is up, unless the chain itself is."""
    back = Vector(joints[-1] - joints[0]).normalized()
    side = back.cross(Vector((0, 0, 1) if abs(back.z) < 0.9 else (0, 1, 0))).normalized()
    return np.array(Matrix((side, back, side.cross(back))).transposed().to_quaternion())


def _rest_rotation(bone: Any) -> Floats:
    return np.array(bone.matrix_local.to_quaternion())


def _in_mode(mode: str, quaternions: Floats) -> tuple[str, Floats]:
    if mode == "QUATERNION":
        return "rotation_quaternion", quaternions
    turns = [Quaternion(row) for row in quaternions]
    if mode == "AXIS_ANGLE":
        return "rotation_axis_angle", np.array([(turn.angle, *turn.axis) for turn in turns])
    eulers = itertools.accumulate(
        turns[1:], lambda last, turn: turn.to_euler(mode, last), initial=turns[0].to_euler(mode)
    )
    return "rotation_euler", np.array(list(eulers))


def _clear(rig: Any, action: Any, paths: set[str]) -> None:
    """Keys that the artist added for anything else stay. What these had posed goes back to rest."""
    if bpy.app.version < (4, 4):
        holders = [action.fcurves]
    else:
        holders = [
            bag.fcurves for layer in action.layers for strip in layer.strips for bag in strip.channelbags
        ]
    for curves in holders:
        for curve in [curve for curve in curves if curve.data_path in paths]:
            curves.remove(curve)
    for bone in rig.pose.bones:
        if any(bone.path_from_id(channel) in paths for channel in _CHANNELS):
            bone.matrix_basis = Matrix()


def _key(rig: Any, action: Any, bone: str, channel: str, frames: Floats, values: Floats) -> None:
    path = rig.pose.bones[bone].path_from_id(channel)
    for index, column in enumerate(values.T):
        if bpy.app.version < (4, 4):
            curve = action.fcurves.new(path, index=index, action_group=bone)
        else:
            grouped = {"group_name": bone} if bpy.app.version >= (5, 0) else {}
            curve = action.fcurve_ensure_for_datablock(rig, path, index=index, **grouped)
        curve.keyframe_points.add(len(frames))
        curve.keyframe_points.foreach_set("co", np.column_stack([frames, column]).astype(np.float32).ravel())
        curve.keyframe_points.foreach_set("interpolation", np.full(len(frames), _LINEAR, np.int32))
        curve.update()
