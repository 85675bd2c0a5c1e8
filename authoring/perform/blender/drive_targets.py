"""The properties that a performer can drive: which can take keys, and in what range."""

import math
from collections.abc import Iterator

import bpy
from bpy.types import NlaStrip

from ....capture.compat import own_curves, played_curves
from ....capture.rna import Dynamic, dynamic
from ....core.errors import SceneProofError
from ...tuning.blender.followed_paths import FollowedPath
from ...tuning.blender.tunables import Tunable, collection_of, resolve_in
from ..take import Signal

_SWING_DEGREES = 30.0
_EULER = "rotation_euler"
_ROTATIONS = {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}


class FollowedTarget:
    """Finds a property again after renames and undo. It holds no reference into Blender's data."""

    def __init__(self, tunable: Tunable) -> None:
        self.label = tunable.label
        self._collection, self._uid = collection_of(tunable.block), tunable.block.session_uid
        self._path = FollowedPath(tunable.block, tunable.inner_path)

    def find(self) -> Tunable | None:
        """None if it was deleted."""
        blocks = getattr(bpy.data, self._collection)
        block = next((block for block in blocks if block.session_uid == self._uid), None)
        try:
            return (
                None if is_deleted(block) else resolve_in(dynamic(block), self._path.within(dynamic(block)))
            )
        except SceneProofError:
            return None


def is_deleted(block: Dynamic) -> bool:
    """The pointer of a drive keeps a deleted object in the file."""
    return block is None or (isinstance(block, bpy.types.Object) and not block.users_collection)


def is_quaternion(tunable: Tunable) -> bool:
    """Its X, Y and Z are driven as Euler angles, because no component means anything alone."""
    return bool(tunable.facts.get("subtype") == "QUATERNION")


def is_angle(tunable: Tunable) -> bool:
    if tunable.key == "rotation_axis_angle":
        return tunable.index == 0
    is_turn = not tunable.is_custom and tunable.owner.bl_rna.properties[tunable.key].unit == "ROTATION"
    return is_turn or tunable.facts.get("subtype") in ("ANGLE", "EULER", "QUATERNION")


def suggested_range(tunable: Tunable, signal: Signal) -> tuple[float, float]:
    """Where it can, the signal at rest leaves the property as it is."""
    rests_low = signal in (Signal.THRUST, Signal.LOUDNESS)
    if is_angle(tunable):
        turn = tunable.whole.normalized().to_euler() if is_quaternion(tunable) else None
        now = math.degrees(turn[dynamic(tunable.index) - 1] if turn else tunable.value)
        return now - _SWING_DEGREES * (not rests_low), now + _SWING_DEGREES
    if tunable.is_color:
        return 0.0, tunable.value if any(tunable.whole[:3]) else 1.0
    span = tunable.as_parameter()
    return span.value if rests_low and span.value < span.max else span.min, span.max


def check_keyable(tunable: Tunable) -> None:
    """Refuses what would not play back as it was performed."""
    tunable.check_writable()
    if fault := next(_faults(tunable), ""):
        raise SceneProofError(f"'{tunable.label}' {fault}")


def curves_of(tunable: Tunable, curves: Dynamic) -> list[Dynamic]:
    """Those that set it."""
    path, indices = tunable.curve_path, range(4) if is_quaternion(tunable) else (tunable.index or 0,)
    return [curve for curve in curves if curve.data_path == path and curve.array_index in indices]


def strips_playing(tunable: Tunable) -> list[NlaStrip]:
    animation = tunable.owner.id_data.animation_data
    strips = (strip for track in animation.nla_tracks if not track.mute for strip in track.strips)
    return [s for s in strips if s.action and not s.mute and curves_of(tunable, played_curves(s))]


def _faults(tunable: Tunable) -> Iterator[str]:
    owner, holder = tunable.owner, tunable.owner.id_data
    can_move = tunable.is_custom or owner.bl_rna.properties[tunable.key].is_animatable
    if not can_move or not hasattr(holder, "animation_data"):
        yield "cannot be animated"
    if is_quaternion(tunable) and not tunable.index:
        yield "is no axis; choose X, Y or Z"
    if isinstance(owner, bpy.types.Object | bpy.types.PoseBone):
        used = _ROTATIONS.get(owner.rotation_mode, _EULER)
        if tunable.key != used and tunable.key in (_EULER, *_ROTATIONS.values()):
            yield f"is not used, because the rotation mode reads {used}"
    if tunable.key == "location" and isinstance(owner, bpy.types.PoseBone) and owner.bone.use_connect:
        yield "has no effect, because the bone is connected to its parent"
    if not (animation := getattr(holder, "animation_data", None)):
        return
    if any(not driver.mute for driver in curves_of(tunable, animation.drivers)):
        yield "has a driver, which would overrule the take; drive what that driver reads"
    if animation.use_tweak_mode or any(track.is_solo for track in animation.nla_tracks):
        yield "is in an NLA strip's tweak mode or under a solo track; leave that first"
    if animation.action_blend_type != "REPLACE" or animation.action_influence < 1:
        yield "has a blended action, which would change the take; set it to Replace at full influence"
    for curve in curves_of(tunable, own_curves(holder)):
        if curve.lock or (curve.group and curve.group.lock) or len(curve.sampled_points):
            yield "is locked or sampled, so it takes no keyframes"
        if curve.mute or (curve.group and curve.group.mute):
            yield "has a muted channel, so the take would not play"
        if any(modifier.type == "CYCLES" and not modifier.mute for modifier in curve.modifiers):
            yield "has a Cycles modifier, whose loop the take would change"
