"""From a button in Blender's interface to the number that it shows."""

from dataclasses import replace
from typing import Any

import bpy

from ....core.errors import SceneProofError
from .tunables import Tunable, resolve_in


def resolve_button(shown: Any, key: str, index: int) -> Tunable:
    """A property of any struct. The nodes of a material, a light or a world are reached through it."""
    holder = shown.id_data
    try:
        path = "" if shown == holder else shown.path_from_id()
    except ValueError:
        raise SceneProofError("this property cannot be tuned") from None
    is_custom = key not in shown.bl_rna.properties
    path += f'["{bpy.utils.escape_identifier(key)}"]' if is_custom else f".{key}" if path else key
    if holder.is_embedded_data:
        owners = (
            b
            for name in ("materials", "lights", "worlds", "textures", "scenes")
            for b in getattr(bpy.data, name)
        )
        if not (owner := next((b for b in owners if getattr(b, "node_tree", None) == holder), None)):
            raise SceneProofError("this property cannot be tuned")
        holder, path = owner, f"node_tree.{path}"
    tunable = resolve_in(holder, path)
    is_one_of_several = index >= 0 and tunable.channels() != [tunable] and not tunable.is_color
    return replace(tunable, index=index) if is_one_of_several else tunable


def clicked(context: Any) -> Tunable | None:
    """The property under the mouse, if it is a number or a colour."""
    # Only the index is taken from `property`: in Blender 4 its path lacks the way to the struct.
    shown, rna, place = (
        getattr(context, name, None) for name in ("button_pointer", "button_prop", "property")
    )
    if shown is None or rna is None or not place or shown.id_data is None:
        return None
    of_interface = bpy.types.Screen, bpy.types.WindowManager, bpy.types.WorkSpace, bpy.types.Brush
    if isinstance(shown.id_data, of_interface) or shown.bl_rna.identifier == "StudyRow":
        return None
    try:
        return resolve_button(shown, rna.identifier, place[2])
    except SceneProofError:
        return None
