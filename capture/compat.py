"""Everything that differs between versions of Blender."""

import ctypes
import itertools
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import TypeAlias, cast

import bpy

from .rna import Dynamic

VERSION = "{}.{}".format(*bpy.app.version)

NodeOwner: TypeAlias = bpy.types.Material | bpy.types.Light | bpy.types.World

# Blender 5 spells its passes out.
_PASS_NAMES = {
    "Diffuse Color": "DiffCol",
    "Diffuse Direct": "DiffDir",
    "Glossy Color": "GlossCol",
    "Glossy Direct": "GlossDir",
    "Transmission Color": "TransCol",
    "Emission": "Emit",
    "Object Index": "IndexOB",
    "Material Index": "IndexMA",
}


def engine_id(engine: str) -> str:
    """Blender's id for "cycles" or "eevee"."""
    if engine == "cycles":
        return "CYCLES"
    return "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"


def is_from_before_2_80(file: bpy.types.BlendData | bpy.types.Library) -> bool:
    """That version replaced layers by collections, and Blender Internal by EEVEE."""
    return bool(file.filepath) and (0, 0) < tuple(file.version[:2]) < (2, 80)


def saved_engine(scene: bpy.types.Scene) -> str:
    """The engine's id as the file has it. To Python, one that this Blender lacks reads as EEVEE."""
    return ctypes.string_at(scene.render.as_pointer() + _engine_offset()).decode("latin-1")


def restore_saved_engine(scene: bpy.types.Scene, engine: str) -> None:
    """For what `saved_engine` gave. Python can only choose an engine that this Blender has."""
    text = engine.encode("latin-1") + b"\0"
    with suppress(ReferenceError):
        ctypes.memmove(scene.render.as_pointer() + _engine_offset(), text, len(text))


@cache
def _engine_offset() -> int:
    scene: Dynamic = bpy.data.scenes.new("")
    scene.render.engine, start, known = "BLENDER_WORKBENCH", scene.render.as_pointer(), b"BLENDER_WORKBENCH"
    offset = next(step for step in itertools.count() if ctypes.string_at(start + step, len(known)) == known)
    bpy.data.scenes.remove(scene)
    return offset


def use_multilayer_exr(image_settings: bpy.types.ImageFormatSettings) -> None:
    if hasattr(image_settings, "media_type"):
        image_settings.media_type = "MULTI_LAYER_IMAGE"
    image_settings.file_format = "OPEN_EXR_MULTILAYER"


def use_png(image_settings: bpy.types.ImageFormatSettings) -> None:
    if hasattr(image_settings, "media_type"):
        image_settings.media_type = "IMAGE"
    image_settings.file_format = "PNG"


def compositor_trees() -> list[bpy.types.NodeTree]:
    """Of all scenes, with every group. Blender 5 makes a scene's own tree a group too."""
    own = (getattr(scene, "node_tree", None) for scene in bpy.data.scenes if bpy.app.version < (5, 0))
    return [tree for tree in (*own, *bpy.data.node_groups) if tree and tree.type == "COMPOSITING"]


def compositor_of(scene: Dynamic) -> bpy.types.NodeTree | None:
    """The tree that its render goes through."""
    if not scene.render.use_compositing:
        return None
    if bpy.app.version >= (5, 0):
        return cast(bpy.types.NodeTree | None, scene.compositing_node_group)
    return cast(bpy.types.NodeTree, scene.node_tree) if scene.use_nodes else None


def rendered_frames(scene: bpy.types.Scene) -> range:
    """Some files store a step of 0, which Python cannot set."""
    return range(scene.frame_start, scene.frame_end + 1, max(scene.frame_step, 1))


def sequencer_strips(scene: Dynamic) -> list[Dynamic]:
    """Also those inside meta strips. Blender 4.4 renamed them."""
    editor = scene.sequence_editor
    return list(getattr(editor, "strips_all" if bpy.app.version >= (4, 4) else "sequences_all", ()))


def without_texture_cache(render: bpy.types.RenderSettings) -> dict[str, bool]:
    """Render settings. Newer Cycles writes .tx files beside textures, and filters differently with them."""
    names = ("use_texture_cache", "use_auto_generate_texture_cache")
    return {name: False for name in names if hasattr(render, name)}


def strokes_choose_fills() -> bool:
    """Since 5.1 each Grease Pencil stroke says whether it has a line and a fill, and not its material."""
    return bpy.app.version >= (5, 1)


def pass_name(name: str) -> str:
    """The name that Blender 4 gives a render pass."""
    return _PASS_NAMES.get(name, name)


def image_io() -> Dynamic:
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    import OpenImageIO

    return OpenImageIO


def uses_nodes(owner: NodeOwner) -> bool:
    """Whether a material, light or world is drawn from its node tree. In Blender 5 it always is."""
    return owner.node_tree is not None and (bpy.app.version >= (5, 0) or owner.use_nodes)


def enable_nodes(owner: NodeOwner) -> Dynamic:
    """The node tree of a material, light or world, made if need be."""
    if not uses_nodes(owner):
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            owner.use_nodes = True
    return owner.node_tree


def node_modifier_inputs(modifier: Dynamic) -> dict[str, object]:
    """The values on a Geometry Nodes modifier, by the names that it shows."""
    return {name: value for name, value, _ in node_modifier_sockets(modifier) if value is not None}


def node_modifier_sockets(modifier: Dynamic) -> Iterator[tuple[str, object, Callable[[object], None]]]:
    """The name, the value and the setter of each input."""
    for item in modifier.node_group.interface.items_tree if modifier.node_group else ():
        if item.item_type != "SOCKET" or item.in_out != "INPUT":
            continue
        if hasattr(modifier, "properties"):
            socket = getattr(modifier.properties.inputs, item.identifier, None)
            yield item.name, getattr(socket, "value", None), partial(setattr, socket, "value")
        else:
            yield item.name, modifier.get(item.identifier), partial(modifier.__setitem__, item.identifier)


def animated_paths(owner: Dynamic) -> set[str]:
    """The data paths that keyframes, NLA strips or drivers set."""
    animation = owner.animation_data
    if animation is None:
        return set()
    curves = list(animation.drivers)
    for user in (animation, *(strip for track in animation.nla_tracks for strip in track.strips)):
        curves += played_curves(user) if user.action else ()
    return {curve.data_path for curve in curves}


def own_curves(owner: Dynamic) -> list[bpy.types.FCurve]:
    """The F-curves of an animated owner's action."""
    return played_curves(owner.animation_data)


def played_curves(user: Dynamic) -> list[bpy.types.FCurve]:
    """Since 4.4 an action also holds the curves of other slots, and with no slot assigned none plays."""
    is_idle = hasattr(user, "action_slot") and not user.action_slot
    return [] if is_idle else slot_curves(user.action, slot_of(user))


def slot_of(user: Dynamic) -> Dynamic:
    """Of animation data or an NLA strip. None before 4.4."""
    return getattr(user, "action_slot", None)


def slots_of(action: Dynamic) -> list[Dynamic]:
    """Before 4.4 an action is one slot, which None stands for."""
    return list(getattr(action, "slots", [None]))


def slot_curves(action: Dynamic, slot: Dynamic) -> list[bpy.types.FCurve]:
    if not slot:
        return list(getattr(action, "fcurves", ()))
    bags = (strip.channelbag(slot) for layer in action.layers for strip in layer.strips)
    return [curve for bag in bags if bag for curve in bag.fcurves]


def assign_action(animation_data: Dynamic, action: bpy.types.Action | None, slot: Dynamic) -> None:
    animation_data.action = action
    if action and hasattr(animation_data, "action_slot"):
        animation_data.action_slot = slot


def curves_of(action: Dynamic) -> list[bpy.types.FCurve]:
    """Blender 4.4 moved an action's F-curves into layers."""
    if not hasattr(action, "layers"):
        return list(action.fcurves)
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


def play_action(animation_data: Dynamic, action: bpy.types.Action, strip: bpy.types.NlaStrip | None) -> None:
    """Since 4.4 an action animates nothing until one of its slots is chosen: the strip's, if there is one."""
    animation_data.action = action
    if hasattr(animation_data, "action_slot"):
        slots = (
            strip and strip.action_slot,
            animation_data.action_slot,
            *animation_data.action_suitable_slots,
        )
        animation_data.action_slot = next(filter(None, slots), None)


def playing_curves(owner: Dynamic) -> Iterator[tuple[bpy.types.Action, list[bpy.types.FCurve]]]:
    """The owner's action and those of its unmuted strips, each with the curves that it plays."""
    animation = owner.animation_data
    tracks = (track for track in animation.nla_tracks if animation.use_nla and not track.mute)
    users = (animation, *(strip for track in tracks for strip in track.strips if not strip.mute))
    return ((user.action, played_curves(user)) for user in users if user.action)


def output_folder(node: Dynamic) -> str:
    """Of a File Output node."""
    return str(node.base_path if hasattr(node, "base_path") else node.directory)


def is_packed_bake(bake: Dynamic) -> bool:
    return bpy.app.version >= (4, 3) and bool(_bake_words(bake)[6])


def was_baked(bake: Dynamic) -> bool:
    """At some time. Blender 4.2 keeps no trace but the folder."""
    return bpy.app.version < (4, 3) or bool(_bake_words(bake)[8])


def _bake_words(bake: Dynamic) -> list[int]:
    """RNA hides the `packed` pointer and the `bake_size` of a Geometry Nodes bake."""
    return list((ctypes.c_int64 * 9).from_address(bake.as_pointer()))
