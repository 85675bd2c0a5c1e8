"""Builds the dolphin in a scene: a mesh on an armature."""

import bpy
import numpy as np
from bpy.types import Context, Material, Mesh, Object

from ...capture.compat import enable_nodes
from ...capture.rna import dynamic
from .dolphin import BONES, CHAIN, FLIPPERS, JAW, dolphin
from .swim import LENGTH
from .swimmer_rig import make_swimmer

_MIDDLE = np.array([0, LENGTH / 2, 0])
_COLORS = "Markings"


def add_dolphin(context: Context, seed: int = 0) -> Object:
    """Returns the armature, which is left as the only selected object. It needs Object Mode."""
    rig = bpy.data.objects.new("Swimmer", bpy.data.armatures.new("Swimmer"))
    body = bpy.data.objects.new("Dolphin", _mesh())
    for obj in list(context.view_layer.objects.selected):
        obj.select_set(False)
    for obj in (rig, body):
        context.collection.objects.link(obj)
    rig.location = context.scene.cursor.location
    rig.scale = [1 / context.scene.unit_settings.scale_length] * 3
    rig.data.display_type = "STICK"
    rig.select_set(True)
    context.view_layer.objects.active = rig
    _add_bones(rig)
    body.parent = rig
    dynamic(body.modifiers.new("Armature", "ARMATURE")).object = rig
    for bone, weights in zip(BONES, dolphin().weights.T, strict=True):
        group = body.vertex_groups.new(name=bone.name)
        for weight in np.unique(weights[weights > 0]):
            group.add(np.flatnonzero(weights == weight).tolist(), weight, "REPLACE")
    smoothing = dynamic(body.modifiers.new("Subdivision", "SUBSURF"))
    smoothing.levels, smoothing.render_levels = 1, 1
    context.view_layer.update()
    make_swimmer(rig, dynamic(context.scene), CHAIN, JAW, FLIPPERS, seed)
    return rig


def _add_bones(rig: Object) -> None:
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for bone in BONES:
        made = bones.new(bone.name)
        made.head, made.tail = bone.head - _MIDDLE, bone.tail - _MIDDLE
        made.parent = bones.get(bone.parent)
        made.use_connect = bone.name in CHAIN[1:]
    bpy.ops.object.mode_set(mode="OBJECT")


def _mesh() -> Mesh:
    skin, mesh = dolphin(), bpy.data.meshes.new("Dolphin")
    mesh.from_pydata((skin.positions - _MIDDLE).tolist(), [], skin.faces)
    mesh.shade_smooth()
    colors = dynamic(mesh.color_attributes.new(_COLORS, "FLOAT_COLOR", "POINT"))
    colors.data.foreach_set("color", np.pad(skin.colors, ((0, 0), (0, 1)), constant_values=1).ravel())
    mesh.color_attributes.active_color, mesh.color_attributes.render_color_index = colors, 0
    mesh.materials.append(_material())
    return mesh


def _material() -> Material:
    material = bpy.data.materials.new("Dolphin Skin")
    material.diffuse_color, material.roughness = (0.2, 0.26, 0.33, 1), 0.3
    tree = enable_nodes(material)
    shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
    shader.inputs["Roughness"].default_value = 0.33
    markings = tree.nodes.new("ShaderNodeVertexColor")
    markings.layer_name, markings.location = _COLORS, (shader.location.x - 240, shader.location.y)
    tree.links.new(markings.outputs["Color"], shader.inputs["Base Color"])
    return material
