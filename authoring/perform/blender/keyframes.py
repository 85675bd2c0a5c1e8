"""Keeps a recorded flight: as keyframes, or as a walkthrough."""

import math

import numpy as np
from bpy.types import Object, Scene

from ....capture.compat import own_curves, slot_of
from ....capture.rna import Dynamic
from ....core.errors import SceneProofError
from ....core.views import walkthrough
from ...fcurves import write_keys
from ..course import Channels
from .flight_scene import FlightScene


def bake(flight: FlightScene, scene: Scene, first_frame: int) -> str:
    """Replaces the keys within the flight's frames, and leaves all others. Says what it did."""
    flight.restore()
    rows = [flight.channels(frame) for frame in flight.performance.frames]
    flyer = _keyable_flyer(flight, rows[0])
    frames = first_frame + np.arange(len(rows))
    for name, path in rows[0]:
        if (obj := flight.object(name)) is None:
            continue
        unshare_action(obj)
        write_keys(obj, path, frames, np.array([row[name, path] for row in rows]), "Perform")
    scene.frame_end = max(scene.frame_end, int(frames[-1]))
    scene.frame_set(scene.frame_current)
    return f"The flight of '{flyer.name}' is on frames {frames[0]} to {frames[-1]}{_overruled(flyer)}"


def keep_walkthrough(flight: FlightScene, scene: Scene) -> str:
    flyer, render = flight.object(flight.flyer_name), scene.render
    aspect = render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
    eye, view, lens = flight.eye, (60.0, 0.0), {"aspect": aspect}
    if flyer and flyer.type == "CAMERA":
        camera, corner = flyer.data, flyer.data.view_frame(scene=scene)
        width = max(point.x for point in corner) - min(point.x for point in corner)
        is_flat = camera.type == "ORTHO"
        view = (60.0, width) if is_flat else (math.degrees(2 * math.atan(width / 2 / -corner[0].z)), 0.0)
        eye, lens = flight.start_pose, lens | {"near": camera.clip_start, "far": camera.clip_end}
    frames, fps = flight.performance.frames, flight.performance.fps
    poses = [walkthrough.CameraPose.of(n / fps, frame.motion @ eye, *view) for n, frame in enumerate(frames)]
    kept = walkthrough.store(scene, "Flight", poses, **lens)
    return f"The walkthrough '{kept.name}' lasts {kept.seconds:.1f} s. Validation replays it"


def _keyable_flyer(flight: FlightScene, channels: Channels) -> Object:
    """Before the first key is written, so that a refusal leaves no half of a flight."""
    if (flyer := flight.object(flight.flyer_name)) is None:
        raise SceneProofError("there is no flyer to take the keyframes")
    for name, path in channels:
        if (obj := flight.object(name)) is None or not obj.animation_data:
            continue
        for curve in own_curves(obj):
            is_locked = curve.lock or (curve.group and curve.group.lock) or len(curve.sampled_points)
            if curve.data_path == path and is_locked:
                raise SceneProofError(
                    f"{path} of '{obj.name}' is locked or sampled, so it takes no keyframes"
                )
    return flyer


def unshare_action(holder: Dynamic) -> None:
    """Else new keys would reach other objects, an NLA strip or a library."""
    animation = holder.animation_data
    if not (action := animation and animation.action):
        return
    is_shared = action.users - action.use_fake_user > 1
    if slot := slot_of(animation):
        # An object and its data share an action, but not a slot.
        strips = (strip for track in animation.nla_tracks for strip in track.strips)
        is_shared = len(slot.users()) > 1 or any(strip.action == action for strip in strips)
    if action.library or is_shared:
        animation.action = action.copy()
        if slot:
            animation.action_slot = animation.action.slots[slot.identifier]


def _overruled(flyer: Object) -> str:
    placing, body = ("location", "rotation"), flyer.rigid_body
    curves = [curve for curve in own_curves(flyer) if curve.data_path.startswith(placing)]
    causes = {
        "a muted channel": any(curve.mute or (curve.group and curve.group.mute) for curve in curves),
        "a constraint": any(constraint.enabled and constraint.influence for constraint in flyer.constraints),
        "a driver": any(curve.data_path.startswith(placing) for curve in flyer.animation_data.drivers),
        "its rigid body": body and body.type == "ACTIVE" and not body.kinematic,
    }
    return next((f", but {cause} may overrule it" for cause, applies in causes.items() if applies), "")
