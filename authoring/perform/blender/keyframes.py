"""Keeps a take: as keyframes, or as a walkthrough."""

import math
from typing import Any

import numpy as np

from ....capture.compat import own_curves
from ....capture.rna import read
from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats
from ....core.views import walkthrough
from ..course import Channels
from .flight_scene import FlightScene

_LINEAR = 1


def bake(stage: FlightScene, scene: Any, first_frame: int) -> str:
    """Replaces the keys within the take's frames, and leaves all others. Says what it did."""
    stage.restore()
    moments = [stage.channels(moment) for moment in stage.performance.frames]
    _check_keyable(stage, moments[0])
    frames = first_frame + np.arange(len(moments))
    for name, path in moments[0]:
        if (obj := stage.object(name)) is None:
            continue
        _unshare_action(obj)
        if not obj.keyframe_insert(path, frame=first_frame, group="Perform"):
            raise SceneProofError(f"Blender refuses keyframes on {path} of '{obj.name}'. Unlock its channels")
        values = np.array([moment[name, path] for moment in moments])
        for curve in own_curves(obj):
            if curve.data_path == path:
                _replace_keys(curve, frames, values[:, curve.array_index])
    scene.frame_end = max(scene.frame_end, int(frames[-1]))
    scene.frame_set(scene.frame_current)
    flyer = stage.object(stage.flyer_name)
    return f"The flight of '{flyer.name}' is on frames {frames[0]} to {frames[-1]}{_overruled(flyer)}"


def keep_walkthrough(stage: FlightScene, scene: Any) -> str:
    flyer, render = stage.object(stage.flyer_name), scene.render
    aspect = render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
    eye, view, lens = stage.eye, (60.0, 0.0), {"aspect": aspect}
    if flyer and flyer.type == "CAMERA":
        camera, corner = flyer.data, flyer.data.view_frame(scene=scene)
        width = max(point.x for point in corner) - min(point.x for point in corner)
        is_flat = camera.type == "ORTHO"
        view = (60.0, width) if is_flat else (math.degrees(2 * math.atan(width / 2 / -corner[0].z)), 0.0)
        eye, lens = stage.start_pose, lens | {"near": camera.clip_start, "far": camera.clip_end}
    take, fps = stage.performance.frames, stage.performance.fps
    poses = [
        walkthrough.CameraPose.of(index / fps, moment.motion @ eye, *view)
        for index, moment in enumerate(take)
    ]
    kept = walkthrough.store(scene, "Flight", poses, **lens)
    return f"The walkthrough '{kept.name}' lasts {kept.seconds:.1f} s. Validation replays it"


def _check_keyable(stage: FlightScene, channels: Channels) -> None:
    """Before the first key is written, so that a refusal leaves no half of a flight."""
    if stage.object(stage.flyer_name) is None:
        raise SceneProofError("there is no flyer to take the keyframes")
    for name, path in channels:
        obj = stage.object(name)
        for curve in own_curves(obj) if obj and obj.animation_data else ():
            is_locked = curve.lock or (curve.group and curve.group.lock) or len(curve.sampled_points)
            if curve.data_path == path and is_locked:
                raise SceneProofError(
                    f"{path} of '{obj.name}' is locked or sampled, so it takes no keyframes"
                )


def _unshare_action(obj: Any) -> None:
    """Else the flight would reach other objects, an NLA strip or a library."""
    animation = obj.animation_data
    action = animation and animation.action
    if action and (action.library or action.users - action.use_fake_user > 1):
        slot = getattr(animation, "action_slot", None)
        animation.action = action.copy()
        if slot:
            animation.action_slot = animation.action.slots[slot.identifier]


def _replace_keys(curve: Any, frames: Floats, values: Floats) -> None:
    keys = curve.keyframe_points
    old = read(keys, "co", np.float32, 2)[:, 0]
    for index in np.flatnonzero((old >= frames[0]) & (old <= frames[-1]))[::-1].tolist():
        keys.remove(keys[index], fast=True)
    # A value that stays needs keys only where it starts and ends.
    is_needed = np.ones(len(values), bool)
    is_needed[1:-1] = (values[1:-1] != values[:-2]) | (values[1:-1] != values[2:])
    new, kept = np.column_stack([frames, values])[is_needed], len(keys)
    keys.add(len(new))
    for name, kind, width, added in (("co", np.float32, 2, new), ("interpolation", np.int32, 1, _LINEAR)):
        merged = read(keys, name, kind, width)
        merged[kept:] = added
        keys.foreach_set(name, merged.ravel())
    curve.update()


def _overruled(flyer: Any) -> str:
    drivers = flyer.animation_data.drivers
    causes = {
        "a muted channel": any(
            curve.mute or (curve.group and curve.group.mute)
            for curve in own_curves(flyer)
            if curve.data_path.startswith(("location", "rotation"))
        ),
        "a constraint": any(constraint.enabled and constraint.influence for constraint in flyer.constraints),
        "a driver": any(curve.data_path.startswith(("location", "rotation")) for curve in drivers),
        "its rigid body": flyer.rigid_body
        and flyer.rigid_body.type == "ACTIVE"
        and not flyer.rigid_body.kinematic,
    }
    return next((f", but {cause} may overrule it" for cause, applies in causes.items() if applies), "")
