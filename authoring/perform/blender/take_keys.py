"""Keeps a take as a few Bézier keys. Whatever plays before and after it stays as it was."""

import contextlib
import itertools
import math
from collections.abc import Iterator

import bpy
import numpy as np
from bpy.types import Scene

from ....capture.compat import own_curves, slot_of
from ....capture.rna import Dynamic
from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats, Ints
from ....core.wording import count, listed
from ...tuning.blender.tunables import Tunable
from ..key_fitting import TOLERANCE, fit_keys
from .drive_targets import check_keyable, curves_of, strips_playing
from .keyframes import unshare_action
from .take_scene import DrivenChannel, TakeScene

_DIVISIBLE = ("CONSTANT", "LINEAR", "BEZIER")


def key_take(shown: TakeScene, scene: Scene, first_frame: int) -> tuple[str, list[str]]:
    """Says what it did, or "" if nothing, and why it left any property out."""
    shown.restore()
    keyed, faults, total = [], [], 0
    for channel in shown.channels:
        try:
            total += _key_channel(shown, channel, scene, first_frame)
            keyed.append(f"'{channel.target.label}'")
        except SceneProofError as error:
            faults.append(str(error))
    if not keyed:
        return "", faults
    last_frame = first_frame + len(shown.take.frames) - 1
    scene.frame_end = max(scene.frame_end, last_frame)
    keys = f"{count(total, 'key')}, within {TOLERANCE:.0%} of each range"
    return f"The take of {listed(keyed, 3)} is on frames {first_frame} to {last_frame}: {keys}", faults


def _key_channel(shown: TakeScene, channel: DrivenChannel, scene: Scene, first_frame: int) -> int:
    if (tunable := channel.target.find()) is None:
        raise SceneProofError(f"'{channel.target.label}' was deleted")
    check_keyable(tunable)
    values = channel.values({number: shown.take.recorded(number) for number in channel.drives})
    if np.linalg.norm(values - values[0], axis=1).max() <= channel.tolerance:
        raise SceneProofError(f"'{tunable.label}' never moved, so it got no keys")
    # Blender keeps keys in single precision.
    rows, slopes = fit_keys(values, 0.99 * channel.tolerance)
    with _action_for(tunable, first_frame):
        for column, part in enumerate(channel.parts(tunable)):
            curve = _curve(part, first_frame)
            _clear(curve, first_frame, first_frame + len(values) - 1, scene.frame_start)
            _add_keys(curve, first_frame + rows, values[rows, column], slopes[:, column])
    return len(rows)


@contextlib.contextmanager
def _action_for(tunable: Tunable, first_frame: int) -> Iterator[None]:
    """The active action, unless keys there would hide an NLA strip on every frame. Then a strip on top."""
    holder = tunable.owner.id_data
    animation = holder.animation_data
    if not animation or curves_of(tunable, own_curves(holder)) or not strips_playing(tunable):
        unshare_action(holder)
        yield
        return
    active, slot = animation.action, slot_of(animation)
    animation.action = own = bpy.data.actions.new("Take")
    try:
        yield
    finally:
        animation.action = active
        if slot:
            animation.action_slot = slot
    track = animation.nla_tracks.new()
    track.name = "Take"
    track.strips.new("Take", first_frame, own).extrapolation = "NOTHING"


def _curve(part: Tunable, frame: int) -> Dynamic:
    holder, path, index = part.owner.id_data, part.curve_path, part.index

    def find() -> Dynamic:
        curves = own_curves(holder) if holder.animation_data else ()
        return next((c for c in curves if (c.data_path, c.array_index) == (path, index or 0)), None)

    if find() is None:
        group = part.owner.name if isinstance(part.owner, bpy.types.PoseBone) else "Perform"
        if not holder.keyframe_insert(path, index=-1 if index is None else index, frame=frame, group=group):
            raise SceneProofError(f"Blender refuses keyframes on '{part.label}'")
        find().keyframe_points.clear()
    return find()


def _clear(curve: Dynamic, first: int, last: int, scene_start: int) -> None:
    """Takes out the keys within these frames. A key on either side holds the old curve up to them."""
    keys = curve.keyframe_points
    if not keys:
        return
    edges = [first - 1] * (first > scene_start or keys[0].co.x < first) + [last + 1] * (keys[-1].co.x > last)
    eased = _eased_frames(curve, first, last)
    modifiers = [modifier for modifier in curve.modifiers if not modifier.mute]
    for modifier in modifiers:
        modifier.mute = True
    held = {frame: curve.evaluate(frame) for frame in sorted({*edges, *eased})}
    for modifier in modifiers:
        modifier.mute = False
    _pin_handles(curve, first - 1, last + 1)
    for key in keys:
        if key.interpolation not in _DIVISIBLE and math.floor(key.co.x) + 1 in eased:
            key.interpolation = "LINEAR"
    for frame, value in held.items():
        if all(abs(key.co.x - frame) > 0.01 for key in keys):
            is_beyond = not keys[0].co.x < frame < keys[-1].co.x
            # Between pinned handles, Blender splits the curve without changing its shape.
            key = keys.insert(frame, value)
            key.handle_left_type = key.handle_right_type = "FREE"
            if is_beyond:
                (key if frame < keys[-1].co.x else keys[-2]).interpolation = "LINEAR"
    for key in [key for key in keys if first - 0.99 < key.co.x < last + 0.99][::-1]:
        keys.remove(key, fast=True)


def _eased_frames(curve: Dynamic, first: int, last: int) -> set[int]:
    """Of an easing that the take cuts short, such as Bounce. Without keys they would ease anew."""
    return {
        frame
        for key, following in itertools.pairwise(curve.keyframe_points)
        if key.interpolation not in _DIVISIBLE and key.co.x < last + 1 and following.co.x > first - 1
        for frame in range(math.floor(key.co.x) + 1, math.ceil(following.co.x))
    }


def _pin_handles(curve: Dynamic, first: int, last: int) -> None:
    """Automatic handles follow their neighbours, so those next to the take would move."""
    keys = curve.keyframe_points
    frames = [key.co.x for key in keys]
    start, end = np.searchsorted(frames, first, "right") - 1, np.searchsorted(frames, last)
    for key in keys[max(int(start), 0) : int(end) + 1]:
        key.handle_left_type = key.handle_right_type = "FREE"


def _add_keys(curve: Dynamic, frames: Ints, values: Floats, slopes: Floats) -> None:
    keys, kept = curve.keyframe_points, len(curve.keyframe_points)
    thirds = np.diff(frames, prepend=frames[0] - 1, append=frames[-1] + 1) / 3
    keys.add(len(frames))
    for key, frame, value, slope, left, right in zip(
        keys[kept:], frames, values, slopes, thirds[:-1], thirds[1:], strict=True
    ):
        key.co, key.interpolation = (frame, value), "BEZIER"
        key.handle_left_type = key.handle_right_type = "ALIGNED"
        key.handle_left, key.handle_right = (
            (frame - left, value - slope * left),
            (frame + right, value + slope * right),
        )
    curve.update()
    curve.id_data.update_tag()
