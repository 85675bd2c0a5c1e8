"""Reads how a scene is set up to move, and puts it into the state of a given moment."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import bpy
import numpy as np

from ...core.exchange.animation_setup import Clip, Light, Moment, ObjectSetup, Setup, Strip, plain_name
from ...core.io.digest import digest
from ...core.scene.rendered_scene import RenderedObject
from .. import compat
from ..files.caveats import frozen_by_drivers
from ..files.export_pitfalls import hangs_askew, viewport_gaps, zero_scale_keys
from ..files.import_fixes import whole_name
from ..render.overrides import Overrides
from ..rna import Dynamic, dynamic, matrix_of, read, read_indices
from ..scene.naming import objects_by_name
from ..scene.object_references import lineage
from .deformers import follows_simulation

_TRANSFORM = ("location", "rotation_quaternion", "rotation_euler", "scale")


def read_setup(scene: bpy.types.Scene, allow_scripts: bool) -> Setup:
    objects, rate = objects_by_name(scene), frame_rate(scene)
    enabled = set(_in_enabled_collections(scene.collection))
    in_layer = set(bpy.context.view_layer.objects)
    instanced = {obj.instance_collection for obj in bpy.data.objects}
    return Setup(
        frame=scene.frame_current,
        frame_range=(scene.frame_start, scene.frame_end),
        frames_a_second=rate,
        objects={name: _object_setup(obj) for name, obj in objects.items() if obj.type == "MESH"},
        lights={
            name: _light(obj.data)
            for name, obj in objects.items()
            if obj.type == "LIGHT" and not obj.hide_render
        },
        clips={name: _clip(action, rate) for name, _, action in _players(objects) if action},
        has_armatures=any(obj.type == "ARMATURE" for obj in objects.values()),
        has_actions=bool(bpy.data.actions),
        frozen={} if allow_scripts else frozen_by_drivers(objects),
        cameras=tuple(name for name, obj in objects.items() if obj.type == "CAMERA"),
        hidden=frozenset(name for name, obj in objects.items() if not obj.visible_get()),
        disabled=frozenset(name for name, obj in objects.items() if obj.hide_viewport or obj not in enabled),
        excluded=frozenset(name for name, obj in objects.items() if obj not in in_layer),
        viewport_gaps={name: gaps for name, obj in objects.items() if (gaps := viewport_gaps(obj))},
        sheared=frozenset(name for name, obj in objects.items() if hangs_askew(obj)),
        resting_rigs=frozenset(
            n for n, obj in objects.items() if obj.pose and obj.data.pose_position == "REST"
        ),
        vanishing_rigs=tuple(name for name, obj in objects.items() if obj.pose and zero_scale_keys(obj)),
        unrendered_inside=frozenset(
            obj.name for source in instanced if source for obj in source.all_objects if obj.hide_render
        ),
    )


def _in_enabled_collections(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    if not collection.hide_viewport:
        yield from collection.objects
        for child in collection.children:
            yield from _in_enabled_collections(child)


def follows_strips(obj: bpy.types.Object) -> bool:
    """Whether the NLA may move it. Its strips arrive from an export as actions that do not play."""
    return any(map(_playing_strips, lineage(obj)))


def lone_strips(scene: bpy.types.Scene) -> dict[str, Strip]:
    """By object, for an import to play alike. Empty if the NLA blends or chains actions anywhere."""
    objects, rate = objects_by_name(scene), frame_rate(scene)
    found = {name: _lone_strip(obj, rate) for name, obj in objects.items() if _playing_strips(obj)}
    return {name: strip for name, strip in found.items() if strip} if all(found.values()) else {}


def _lone_strip(obj: bpy.types.Object, rate: float) -> Strip | None:
    if len(strips := _playing_strips(obj)) != 1 or obj.animation_data.action:
        return None
    (strip,) = strips
    is_mixed = (
        strip.blend_in or strip.blend_out or strip.use_animated_influence or strip.blend_type != "REPLACE"
    )
    if not strip.action or is_mixed or strip.use_animated_time or strip.modifiers:
        return None
    part = strip.action_frame_start / rate, strip.action_frame_end / rate
    timing = strip.frame_start / rate, strip.scale, strip.repeat, strip.use_reverse, strip.extrapolation
    return Strip(_clip(strip.action, rate), part, *timing)


def _playing_strips(obj: bpy.types.Object) -> list[Dynamic]:
    tracks = obj.animation_data.nla_tracks if obj.animation_data and obj.animation_data.use_nla else ()
    return [strip for track in tracks if not track.mute for strip in track.strips if not strip.mute]


def _play_strip(data: Dynamic, action: bpy.types.Action, slot: Dynamic, like: Strip, rate: float) -> None:
    """Objects may share the action and start at different times, so its keys stay where they are."""
    data.action, data.use_nla = None, True
    for track in data.nla_tracks:
        track.mute = True
    strip = data.nla_tracks.new().strips.new(action.name, 0, action)
    if slot:
        strip.action_slot = slot
    offset = action.frame_range[0] - like.clip.start_seconds * rate
    first, last = (seconds * rate + offset for seconds in like.part_seconds)
    # Each end is clamped to the other.
    strip.action_frame_end, strip.action_frame_start, strip.action_frame_end = (
        max(last, action.frame_range[1]),
        first,
        last,
    )
    strip.scale, strip.repeat, strip.use_reverse = like.scale, like.repeat, like.is_reversed
    strip.frame_start_ui, strip.extrapolation = like.start_seconds * rate, like.extrapolation


def frame_rate(scene: bpy.types.Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


@contextmanager
def keeping_written_values(written: Overrides) -> Iterator[None]:
    """Around an import. Closing `written` puts back what its first animation overwrites as it plays."""
    # Those of the file that is open now will be gone.
    seen = {owner.session_uid for owner in (*bpy.data.objects, *bpy.data.shape_keys)}

    def keep(*_handler_arguments: object) -> None:
        for owner in (*bpy.data.objects, *bpy.data.shape_keys):
            if owner.session_uid in seen or not (owner.animation_data and owner.animation_data.action):
                continue
            seen.add(owner.session_uid)
            if isinstance(owner, bpy.types.Key):
                for key in owner.key_blocks:
                    written.keep(key, "value")
            else:
                for part in (owner, *(owner.pose.bones if owner.pose else ())):
                    written.keep(part, *_TRANSFORM)

    handlers = dynamic(bpy.app.handlers)
    handlers.depsgraph_update_pre.append(handlers.persistent(keep))
    try:
        yield
    finally:
        handlers.depsgraph_update_pre.remove(keep)


def play_clips(scene: bpy.types.Scene, setup: Setup, starts_at_zero: bool) -> None:
    """Make an imported file play the reference's actions, at the same time.

    Importers activate whichever animation comes first, and FBX starts each one at zero. Other
    formats keep the time, though they may round the first key to a whole frame.
    """
    rate, shifted, clips = frame_rate(scene), set[bpy.types.Action](), setup.clips
    moved = set(map(plain_name, (*clips, *setup.unkeyed, *setup.strips)))
    for name, owner, active in _players(objects_by_name()):
        data = owner.animation_data
        offered = {strip.action: strip for track in data.nla_tracks for strip in track.strips if strip.action}
        offered |= {action: None for action in bpy.data.actions if action.name.startswith(f"{owner.name}|")}
        offered |= {active: offered.get(active)} if active else {}
        like = setup.strips.get(name)
        wanted = [like.clip] if like else [clips[name]] if name in clips else clips.values()
        # "Walk_Left" would pass for the clip Walk of an object named Left.
        shortest = sorted(offered, key=lambda action: len(whole_name(action)))
        found = next(((a, clip) for clip in wanted for a in shortest if _is_named(a, clip.name)), None)
        if found is None:
            # An animation that the exporter has baked has a name of its own.
            if len(offered) == 1 and plain_name(name) in moved:
                compat.play_action(data, *offered.popitem())
            elif len(offered) > 1 or not clips:
                data.action = None
            continue
        action, clip = found
        compat.play_action(data, action, offered[action])
        if like:
            _play_strip(data, action, compat.slot_of(data), like, rate)
            continue
        start, end = (frame / rate for frame in action.frame_range[:])
        same_length = abs((end - start) - (clip.end_seconds - clip.start_seconds)) < 1.5 / rate
        offset = (clip.start_seconds - start) * rate
        if same_length and action not in shifted and (starts_at_zero or abs(offset) > 0.999):
            # An importer may make an action for each object that takes part in one animation.
            take = whole_name(action).removeprefix(f"{owner.name}|")
            parts = {
                action,
                *(a for a in bpy.data.actions if whole_name(a).partition("|")[2] == take),
            } - shifted
            shifted |= parts
            for part in parts:
                _shift(part, offset)


class Poser:
    """Remembers what a moment overrides, so that the next one starts from the file's own state."""

    def __init__(self, frame_scale: float = 1.0) -> None:
        self._frame_scale, self._moment = frame_scale, Moment(math.nan)
        self._positions = {rig: rig.pose_position for rig in bpy.data.armatures}
        keyed = (obj for obj in bpy.data.objects if getattr(obj.data, "shape_keys", None))
        self._pins = {obj: (obj.show_only_shape_key, obj.active_shape_key_index) for obj in keyed}

    def enter(self, moment: Moment) -> None:
        if moment == self._moment:
            return
        self._moment = moment
        for rig, position in self._positions.items():
            rig.pose_position = "REST" if moment.at_rest else position
        for obj, pin in self._pins.items():
            names = [plain_name(key.name) for key in obj.data.shape_keys.key_blocks]
            # A pinned key shows at full strength, whatever animates or drives its value.
            if moment.at_rest:
                wanted = plain_name(moment.shape_key)
                pin = (True, names.index(wanted) if wanted in names else 0)
            obj.show_only_shape_key, obj.active_shape_key_index = pin
        frame, subframe = divmod(round(moment.frame * self._frame_scale, 4), 1)
        bpy.context.scene.frame_set(int(frame), subframe=subframe)


def with_shape_key(at_rest: Sequence[RenderedObject], key: str) -> list[RenderedObject] | None:
    """The objects with this key alone at full strength. None unless the key's own points are all it takes."""
    objects, posed = objects_by_name(), []
    for rendered in at_rest if key else ():
        obj, (part, *others) = dynamic(objects[rendered.name]), rendered.parts
        blocks = obj.data.shape_keys.key_blocks
        block = next(block for block in blocks if plain_name(block.name) == plain_name(key))
        is_plain = (
            all(modifier.type == "ARMATURE" for modifier in obj.modifiers) and obj.parent_type != "LATTICE"
        )
        if (
            others
            or not is_plain
            or block.mute
            or block.vertex_group
            or len(block.points) != len(part.mesh.positions)
        ):
            return None
        points = read(block.points, "co", np.float32, 3)
        fingerprint = rendered.fingerprint and digest(rendered.fingerprint, points)
        shaped = replace(part, mesh=replace(part.mesh, positions=points))
        posed.append(replace(rendered, parts=(shaped,), fingerprint=fingerprint))
    return posed or None


def _players(
    objects: Mapping[str, bpy.types.Object],
) -> Iterator[tuple[str, bpy.types.Object | bpy.types.Key, bpy.types.Action | None]]:
    """Each object or set of shape keys that can play an action, and the action that it plays."""
    for name, obj in objects.items():
        for label, owner in ((name, obj), (f"{name}/keys", getattr(obj.data, "shape_keys", None))):
            if owner and owner.animation_data:
                yield label, owner, owner.animation_data.action


def _clip(action: bpy.types.Action, rate: float) -> Clip:
    return Clip(action.name, action.frame_range[0] / rate, action.frame_range[1] / rate)


def _is_named(action: bpy.types.Action, name: str) -> bool:
    """Importers put the object's name before or after the action's."""
    return f"|{name}|" in f"|{whole_name(action)}|" or whole_name(action).startswith(f"{name}_")


def _shift(action: bpy.types.Action, frames: float) -> None:
    for curve in compat.curves_of(action) if abs(frames) > 1e-3 else ():
        for point in curve.keyframe_points:
            for position in (point.co, point.handle_left, point.handle_right):
                position.x += frames


def _object_setup(obj: bpy.types.Object) -> ObjectSetup:
    keys, starts = obj.data.shape_keys, read_indices(obj.data.polygons, "loop_start")
    return ObjectSetup(
        plain_triangles=len(obj.data.loops) - 2 * len(obj.data.polygons),
        shape_keys=tuple(key.name for key in keys.key_blocks[1:] if not key.mute) if keys else (),
        has_unkeyed_pose=any(map(_is_posed_by_hand, filter(None, (obj.find_armature(), obj.parent)))),
        is_simulated=follows_simulation(obj),
        has_ngons=bool(np.diff(starts, append=len(obj.data.loops)).max(initial=0) > 4),
        special_skinning=tuple(dict.fromkeys(_special_skinning(obj))),
    )


def _special_skinning(obj: Dynamic) -> Iterator[str]:
    for modifier in (m for m in obj.modifiers if m.type == "ARMATURE" and m.object and m.show_render):
        if any(bone.use_deform and bone.bbone_segments > 1 for bone in modifier.object.data.bones):
            yield "bendy bones"
        if modifier.use_deform_preserve_volume:
            yield "Preserve Volume"


def _is_posed_by_hand(rig: bpy.types.Object) -> bool:
    if rig.type != "ARMATURE" or (rig.animation_data and rig.animation_data.action):
        return False
    return any(
        abs(matrix_of(bone.matrix) - matrix_of(bone.bone.matrix_local)).max() > 1e-4
        for bone in rig.pose.bones
    )


def _light(light: Dynamic) -> Light:
    return Light(light.type, light.energy * max(light.color) * 2 ** getattr(light, "exposure", 0))
