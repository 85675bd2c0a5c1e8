"""The modifiers, shape keys and other dials of an object, in the words of Blender's interface."""

from collections.abc import Iterable

import bpy
import numpy as np

from ...core.io.digest import digest
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import COLLECTION, FONT, POSE, SHAPE_KEY, TEXT, Modifier
from ...core.wording import number
from .. import compat
from ..files.blender_paths import blender_path, is_file
from ..rna import dynamic, matrix_of, plain, read

_NOT_IN_RENDERS = {"levels", "sculpt_levels", "viewport_resolution", "bake_directory"}


def modifiers_of(obj: bpy.types.Object) -> tuple[Modifier, ...]:
    if not obj.modifiers:
        return ()
    kinds = dynamic(bpy.types.Modifier.bl_rna).properties["type"].enum_items
    return tuple(
        Modifier(modifier.name, kinds[modifier.type].name, _modifier_settings(modifier))
        for modifier in obj.modifiers
        if modifier.show_render
    )


def controls_of(obj: bpy.types.Object, materials: Iterable[Material]) -> dict[str, str]:
    controls = {}
    keys = getattr(obj.original.data, "shape_keys", None)
    for key in keys.key_blocks[1:] if keys else ():
        controls[f"{SHAPE_KEY} '{key.name}'"] = "muted" if key.mute else number(key.value)
    for modifier in dynamic(obj).modifiers:
        if modifier.type == "ARMATURE" and modifier.object and modifier.object.pose:
            pose = read(modifier.object.pose.bones, "matrix_basis", np.float32, 16)
            controls[POSE] = opaque(np.round(pose, 4) + 0.0, modifier.object.data.pose_position)
    if obj.type == "FONT":
        controls[TEXT] = repr(obj.data.body) if len(obj.data.body) < 40 else opaque(obj.data.body)
        controls[FONT] = obj.data.font.name + " (missing)" * has_lost_font(obj) if obj.data.font else "none"
    if obj.instance_type == "COLLECTION" and obj.instance_collection:
        controls[COLLECTION] = obj.instance_collection.name
    return controls | shader_controls(obj, materials)


def shader_controls(obj: bpy.types.Object, materials: Iterable[Material]) -> dict[str, str]:
    """The values on an object that its materials read."""
    controls = {}
    for material in materials:
        for link in material.object_links:
            node = material.nodes[link.node]
            if node.kind == "ShaderNodeObjectInfo" and link.output in ("Color", "Alpha"):
                controls["object colour"] = _in_words(plain(obj.color))
            elif node.kind == "ShaderNodeObjectInfo" and link.output == "Object Index":
                controls["pass index"] = str(obj.pass_index)
            elif node.kind == "ShaderNodeAttribute" and node.settings["attribute_type"] != "GEOMETRY":
                name = node.settings["attribute_name"]
                controls[f"property '{name}'"] = _in_words(plain(_looked_up(obj, name)))
            elif node.kind == "ShaderNodeTexCoord" and (
                projector := dynamic(bpy.data.objects).get(node.settings.get("object", ""))
            ):
                place = matrix_of(projector.matrix_world)
                relative = np.linalg.pinv(matrix_of(obj.matrix_world)) @ place
                for name, matrix in (("projector's place", place), ("texture projector", relative)):
                    controls[name] = opaque(controls.get(name), np.round(matrix, 4) + 0.0)
    return controls


def has_lost_font(obj: bpy.types.Object) -> bool:
    font = getattr(obj.data, "font", None) if obj.type == "FONT" else None
    if not font or font.filepath == "<builtin>" or font.packed_file:
        return False
    return not is_file(blender_path(font.filepath, font.library))


def opaque(*values: object) -> str:
    """A value that can be compared but not shown."""
    return f"#{digest(*values)}"


def _looked_up(obj: bpy.types.Object, name: str) -> object:
    """As the Attribute node searches: custom properties first, then built-in ones."""
    for owner in filter(None, (obj, obj.data, bpy.context.view_layer, bpy.context.scene)):
        if name in dynamic(owner):
            return owner[name]
        try:
            return owner.path_resolve(name)
        except ValueError:
            continue
    return None


def _modifier_settings(modifier: bpy.types.Modifier) -> dict[str, str]:
    shared = bpy.types.Modifier.bl_rna.properties
    values = {
        prop.name: getattr(modifier, prop.identifier)
        for prop in modifier.bl_rna.properties
        if not prop.is_readonly and prop.identifier not in shared and prop.identifier not in _NOT_IN_RENDERS
        if prop.type != "COLLECTION" and not prop.identifier.startswith(("show_", "open_", "is_"))
    }
    if modifier.type == "NODES":
        values |= compat.node_modifier_inputs(modifier)
    # The name of a target would make a rename look like an edit.
    return {
        name: "set" if isinstance(value, bpy.types.bpy_struct) else _in_words(plain(value))
        for name, value in values.items()
    }


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.5g}"
    if isinstance(value, tuple):
        return f"({', '.join(map(_in_words, value))})"
    return "none" if value is None else str(value)
