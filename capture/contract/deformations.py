"""Evaluates skinned meshes in a few poses, for what their stored weights do not tell."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from mathutils import Matrix

from ...core.contract.contract_arrays import ClipFrame, ClipMotion, Deformation
from ...core.contract.skinning import BEND
from ...core.geometry.arrays import Floats, spread_over, transform
from ...core.io.digest import digest
from ..render.overrides import Overrides
from ..rna import Dynamic, dynamic, matrix_of, read
from ..scene.read_controls import modifiers_of
from .clip_playing import clear_pose, current_pose, playing, sample_clips
from .find_clips import BlenderClip, shape_keys_of
from .mesh_contract import group_weights

MAX_POSES = 12
_TRIED_FRAMES = 24
_LEFT_OUT = (
    # They move no vertex.
    *("TRIANGULATE", "WEIGHTED_NORMAL", "NORMAL_EDIT", "UV_PROJECT", "UV_WARP", "COLLISION", "EDGE_SPLIT"),
    # They follow the time, not the pose.
    *("CLOTH", "SOFT_BODY", "WAVE", "OCEAN", "EXPLODE", "BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE"),
    *("DYNAMIC_PAINT", "FLUID", "PARTICLE_SYSTEM"),
    # They make other vertices in each pose.
    *("DECIMATE", "REMESH", "BOOLEAN", "WELD", "BEVEL"),
)
_PLACE = ("location", "rotation_", "scale", "delta_")


def stack_digest(obj: Dynamic, rig: Dynamic) -> str:
    """Of what bends it beside its weights. Empty where those say it all."""
    stack = [modifier for modifier in obj.modifiers if _counts(modifier)]
    deformers = [modifier for modifier in stack if modifier.type == "ARMATURE"]
    has_envelopes = any(m.use_bone_envelopes for m in deformers)
    is_weighted = not has_envelopes and all(m.use_vertex_groups and not m.vertex_group for m in deformers)
    if is_weighted and len(stack) == len(deformers) <= 1:
        return ""
    sizes = ("head_radius", "tail_radius", "envelope_distance", "envelope_weight") * has_envelopes
    return digest(
        [(modifier.kind, modifier.settings) for modifier in modifiers_of(obj)],
        [bone.name for bone in rig.data.bones if bone.use_deform],
        *(read(rig.data.bones, name, np.float32, 1) for name in sizes),
        *group_weights(obj, {m.vertex_group for m in deformers}).values(),
    )


def _counts(modifier: bpy.types.Modifier) -> bool:
    return bool(modifier.show_render and modifier.type not in _LEFT_OUT)


def telling_frames(
    scene: bpy.types.Scene, rig: bpy.types.Object, clips: Sequence[BlenderClip]
) -> list[ClipFrame]:
    """The poses of its clips that are least like the rest pose and one another."""
    if not clips:
        return [ClipFrame("", 0), ClipFrame("", 2)]
    stances, poses = [], []
    for clip in clips:
        # An export holds whole frames.
        frames = np.unique(np.round(clip.frames))
        frames = frames[spread_over(len(frames), _TRIED_FRAMES)].tolist()
        [motion] = sample_clips(scene, [clip], [rig], frames, ())
        stances += [ClipFrame(clip.name, frame) for frame in frames]
        shifts = motion.shifts[..., None] / max(float(motion.lengths.sum()), 1e-30)
        poses.append(np.concatenate([motion.turns - np.eye(3), shifts], axis=-1).reshape(len(frames), -1))
    changes, chosen = np.concatenate(poses), set[int]()
    gaps = np.linalg.norm(changes, axis=1)
    for _ in range(MAX_POSES):
        chosen.add(index := int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(changes - changes[index], axis=1))
    return [stances[index] for index in sorted(chosen)]


def deformation_of(
    scene: bpy.types.Scene,
    rig: bpy.types.Object,
    meshes: Sequence[bpy.types.Object],
    stances: Sequence[ClipFrame],
    clips: Mapping[str, BlenderClip],
) -> Deformation:
    """Without shape keys and the motion of whole objects, which are judged by themselves."""
    with Overrides() as changes:
        changes.override(rig, hide_viewport=False)
        for obj in meshes:
            changes.override(obj, hide_viewport=False)
            if shape_keys_of(obj):
                changes.override(obj, show_only_shape_key=True, active_shape_key_index=0)
            for modifier in dynamic(obj).modifiers:
                changes.override(modifier, show_viewport=_counts(modifier))
                if modifier.type in ("SUBSURF", "MULTIRES"):
                    # The vertices of the first level are among those of any other.
                    changes.override(modifier, levels=min(modifier.render_levels, 1))
        stage = changes.add_scene(scene, [rig, *meshes])
        stage.render.frame_map_old = stage.render.frame_map_new = 100

        def evaluated(frame: float, position: str) -> tuple[list[Floats], ClipMotion]:
            with Overrides() as held:
                held.override(rig.data, pose_position=position)
                for obj in (rig, *meshes):
                    held.mute(obj, *_PLACE)
                rig.update_tag()
                stage.frame_set(int(frame // 1), subframe=frame % 1)
                depsgraph = stage.view_layers[0].depsgraph
                to_rig = np.linalg.pinv(matrix_of(rig.evaluated_get(depsgraph).matrix_world))
                points = [_points(obj.evaluated_get(depsgraph), to_rig) for obj in meshes]
                return points, current_pose(rig, depsgraph)

        rests, motion = evaluated(stage.frame_current, "REST")
        kept, offsets, poses = [], [], []
        for stance in stances:
            with playing(clips[stance.clip]) if stance.clip else _bent(rig, int(stance.frame)):
                points, pose = evaluated(stance.frame, "POSE")
            if list(map(len, points)) == list(map(len, rests)):
                kept.append(stance)
                offsets.append(np.concatenate(points) - np.concatenate(rests))
                poses.append(pose)
    rest, count, joints = np.concatenate(rests), len(kept), motion.turns.shape[1]
    return Deformation(
        motion.bones,
        motion.rests,
        np.array([stance.frame for stance in kept], np.float64),
        motion.lengths,
        motion.segments,
        np.array([pose.turns for pose in poses]).reshape(count, joints, 3, 3),
        np.array([pose.shifts for pose in poses]).reshape(count, joints, 3),
        np.empty((0, 3, 3)),
        np.empty((0, 3)),
        (),
        np.empty((count, 0)),
        clips=tuple(stance.clip for stance in kept),
        points=rest,
        offsets=np.array(offsets).reshape(count, len(rest), 3),
        owners=np.repeat(np.arange(len(rests)), list(map(len, rests))),
    )


def _points(obj: Dynamic, to_rig: Floats) -> Floats:
    if obj.type != "MESH":
        return np.empty((0, 3))
    points = transform(to_rig @ matrix_of(obj.matrix_world), read(obj.data.vertices, "co", np.float32, 3))
    return np.nan_to_num(points, posinf=0, neginf=0)


@contextmanager
def _bent(rig: bpy.types.Object, axis: int) -> Iterator[None]:
    with Overrides() as changes:
        clear_pose(rig, changes)
        for bone in dynamic(rig.pose.bones):
            bone.matrix_basis = Matrix.Rotation(BEND, 4, dynamic("XYZ"[axis]))
        yield
