"""An armature that swims. Its settings are custom properties, so the file plays without the add-on."""

import itertools
from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Action, Bone, Context, Object, Scene
from mathutils import Matrix, Quaternion, Vector

from ...capture.rna import Dynamic, dynamic
from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats, Ints
from ...core.io.digest import digest
from ..fcurves import replace_keys
from . import rotations
from .parameters import FACTS, PARAMETERS, SwimSettings
from .swim import LENGTH, NECK, simulate

SEED, VIEWER, IN_PLACE = "swimmer_seed", "swimmer_viewer", "swimmer_in_place"
_BONES, _FOLLOWS = "swimmer_bones", "swimmer_follows"
_FORMAT = 1
_USUAL_VIEWER = (0.0, -6.0, 0.5)
_CHANNELS = ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle")
_WRITTEN = "swimmer_curves"


def is_swimmer(obj: object) -> bool:
    return isinstance(obj, Object) and obj.type == "ARMATURE" and _BONES in dynamic(obj)


def active_rig(context: Context) -> Object | None:
    """The active armature, or the one that the active object hangs from."""
    active = context.object
    return next((obj for obj in (active, active and active.parent) if obj and obj.type == "ARMATURE"), None)


def swimmers_in(scene: Scene) -> list[Object]:
    return [obj for obj in scene.objects if is_swimmer(obj) and not obj.library]


def make_swimmer(
    rig: Object,
    scene: Scene,
    chain: Sequence[str],
    jaw: str = "",
    flippers: Sequence[str] = (),
    seed: int = 0,
) -> None:
    """`chain` runs from the head to the tail. Settings that the rig already has are kept."""
    _check_backbone([rig.data.bones[name] for name in chain])
    for parameter in PARAMETERS:
        limits = {"min": parameter.min, "max": parameter.max, "step": 100 * max(parameter.step, 0.05)}
        limits["precision"] = 0 if parameter.step >= 1 else 2
        _declare(rig, parameter.name, parameter.value, FACTS[parameter.name]["meaning"], **limits)
    _declare(rig, SEED, seed, "Another seed is another swim in the same manner", min=0)
    _declare(rig, IN_PLACE, False, "Bend the body but do not travel, as a game or a path constraint needs")
    viewer = camera_place(rig, scene) or _USUAL_VIEWER
    _declare(rig, VIEWER, viewer, "Whom it visits, in the armature's own space", subtype="TRANSLATION")
    left, right = (*flippers, "", "")[:2]
    # Only the ends: bones between them may be added or renamed.
    ends = {"head": chain[0], "tail": chain[-1]}
    rig[_BONES] = {"format": _FORMAT, **ends, "jaw": jaw, "left": left, "right": right}
    swim_live(rig, scene)


def camera_place(rig: Object, scene: Scene) -> tuple[float, ...] | None:
    if not scene.camera:
        return None
    return (rig.matrix_world.inverted_safe() @ scene.camera.matrix_world.translation)[:]


def is_live(rig: Object) -> bool:
    """Whether its action follows its settings. A baked one is the artist's, and is never written again."""
    action = rig.animation_data and rig.animation_data.action
    return bool(action and _FOLLOWS in dynamic(action))


def swim_live(rig: Object, scene: Scene) -> None:
    animation = rig.animation_data or rig.animation_data_create()
    if animation.use_tweak_mode:
        raise SceneProofError(f"leave the NLA's tweak mode on '{rig.name}' first")
    bones, signature = _backbone(rig), _signature(rig, scene)
    action: Dynamic = animation.action
    if not is_live(rig):
        if action:
            action.use_fake_user = True
        action = bpy.data.actions.new(f"{rig.name} Live")
    elif action.users - action.use_fake_user > 1:
        # A duplicate shares its original's action.
        action = action.copy()
    _write_swim(rig, action, scene, bones)
    action[_FOLLOWS] = signature


def bake(rig: Object, scene: Scene) -> Action:
    """A plain action over the scene's frames."""
    swim_live(rig, scene)
    action: Action = dynamic(rig).animation_data.action
    del action[_FOLLOWS]
    action.name, action.use_fake_user = f"{rig.name} Swim", True
    return action


def is_behind(rig: Object, scene: Scene) -> bool:
    return is_live(rig) and dynamic(rig).animation_data.action[_FOLLOWS] != _signature(rig, scene)


def catch_up(scene: Scene) -> None:
    """Every live swimmer swims as its settings now say."""
    for rig in swimmers_in(scene):
        if rig.mode != "EDIT" and is_behind(rig, scene):
            swim_live(rig, scene)


def _declare(rig: Object, name: str, value: object, meaning: str, **options: object) -> None:
    if name not in dynamic(rig):
        rig[name] = value
        dynamic(rig).id_properties_ui(name).update(description=meaning, default=value, **options)


def _number(rig: Object, name: str, default: float) -> float:
    value = rig.get(name)
    return float(value) if isinstance(value, int | float) else default


def _backbone(rig: Object) -> list[Bone]:
    names = rig[_BONES]
    if names["format"] > _FORMAT:
        raise SceneProofError(f"the swimmer '{rig.name}' was made by a newer SceneProof; update this one")
    tail = rig.data.bones.get(names["tail"])
    lineage = [bone.name for bone in (tail, *tail.parent_recursive)] if tail else []
    if names["head"] not in lineage:
        raise SceneProofError(
            f"'{rig.name}' has no chain from '{names['head']}' to '{names['tail']}' any more. "
            "Select its backbone and click Swim with Selected Bones"
        )
    bones = [rig.data.bones[name] for name in lineage[lineage.index(names["head"]) :: -1]]
    _check_backbone(bones)
    return bones


def _check_backbone(bones: list[Bone]) -> None:
    if len(bones) < 2 or any(child.parent != parent for parent, child in itertools.pairwise(bones)):
        raise SceneProofError("a backbone is two or more bones, each the parent of the next")
    if (bones[-1].tail_local - bones[0].head_local).length < 1e-6:
        raise SceneProofError("the backbone ends where it starts, so it has no direction")


def _signature(rig: Object, scene: Scene) -> str:
    settings = [_number(rig, name, 0) for name in (*FACTS, SEED, IN_PLACE)]
    bones = [(bone.name, *bone.head_local[:], *bone.tail_local[:]) for bone in rig.data.bones]
    timing = scene.frame_start, scene.frame_end, scene.render.fps, scene.render.fps_base
    return digest(repr((settings, tuple(rig.get(VIEWER, ())), bones, timing)))


def _write_swim(rig: Object, action: Action, scene: Scene, bones: list[Bone]) -> None:
    """On a chain of any size, direction and rolls. It starts from the rest pose's place."""
    settings = {p.name: min(max(_number(rig, p.name, p.value), p.min), p.max) for p in PARAMETERS}
    viewer = Vector(rig.get(VIEWER, _USUAL_VIEWER))
    joints = np.array([*(bone.head_local for bone in bones), bones[-1].tail_local])
    along = np.cumsum([0, *np.linalg.norm(np.diff(joints, axis=0), axis=1)])
    scale, frame = along[-1] / LENGTH, _creature_frame(joints)
    neck = np.array([np.interp(NECK * along[-1], along, axis) for axis in joints.T])
    home = neck + rotations.turned(frame, np.array([0, (0.5 - NECK) * along[-1], 0]))
    x, y, z = (rotations.turned(rotations.inverted(frame), np.array(viewer) - home) / scale).tolist()

    frames = np.arange(scene.frame_start, scene.frame_end + 1)
    seconds = (frames - frames[0]) * scene.render.fps_base / scene.render.fps
    motion = simulate(SwimSettings(**settings), int(_number(rig, SEED, 0)), seconds, (x, y, z))
    bends = motion.bends((along[:-1] + along[1:]) / 2 / along[-1])
    turns = {bone.name: bends[:, index] for index, bone in enumerate(bones)}
    names = [rig[_BONES][limb] for limb in ("jaw", "left", "right")]
    limbs = zip(names, (motion.jaw, *motion.flippers.swapaxes(0, 1)), strict=True)
    turns |= {name: turn for name, turn in limbs if name in rig.data.bones and name not in turns}
    # In the armature's space for now.
    poses = {name: rotations.from_turns(rotations.turned(frame, turn)) for name, turn in turns.items()}

    keys = {}
    if not rig.get(IN_PLACE):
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
    back = dynamic(Vector(joints[-1] - joints[0]).normalized())
    side = back.cross(Vector((0, 0, 1) if abs(back.z) < 0.9 else (0, 1, 0))).normalized()
    return np.array(Matrix((side, back, side.cross(back))).transposed().to_quaternion())


def _rest_rotation(bone: Bone) -> Floats:
    return np.array(bone.matrix_local.to_quaternion())


def _in_mode(mode: str, quaternions: Floats) -> tuple[str, Floats]:
    if mode == "QUATERNION":
        return "rotation_quaternion", quaternions
    turns = [Quaternion(row) for row in quaternions]
    if mode == "AXIS_ANGLE":
        return "rotation_axis_angle", np.array([(turn.angle, *turn.axis[:]) for turn in turns])
    eulers = itertools.accumulate(
        turns[1:], lambda last, turn: turn.to_euler(mode, last), initial=turns[0].to_euler(mode)
    )
    return "rotation_euler", np.array(list(eulers))


def _clear(rig: Object, action: Dynamic, paths: set[str]) -> None:
    """Keys that the artist added for anything else stay. What these had posed goes back to rest."""
    if bpy.app.version < (4, 4):
        holders = [action.fcurves]
    else:
        strips = (strip for layer in action.layers for strip in layer.strips)
        holders = [bag.fcurves for strip in strips for bag in strip.channelbags]
    for curves in holders:
        for curve in [curve for curve in curves if curve.data_path in paths]:
            curves.remove(curve)
    for bone in rig.pose.bones:
        if any(bone.path_from_id(channel) in paths for channel in _CHANNELS):
            bone.matrix_basis = Matrix()


def _key(rig: Object, action: Dynamic, bone: str, channel: str, frames: Ints, values: Floats) -> None:
    path = rig.pose.bones[bone].path_from_id(channel)
    for index, column in enumerate(values.T):
        if bpy.app.version < (4, 4):
            curve = action.fcurves.new(path, index=index, action_group=bone)
        else:
            grouped = {"group_name": bone} if bpy.app.version >= (5, 0) else {}
            curve = action.fcurve_ensure_for_datablock(rig, path, index=index, **grouped)
        replace_keys(curve, frames, column)
