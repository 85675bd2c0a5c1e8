"""Prepares the worker's copy of the file for the studio: what a sweep must read, and what it must not."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...core.scene.material_graph import PRINCIPLED
from ...core.scene.rendered_scene import RenderedObject
from ...core.views.sweep_passes import PROBE
from .. import compat
from ..scene.naming import objects_by_name
from ..scene.read_materials import placeholder_output, viewport_inputs
from .node_building import add_node, add_nodes_modifier


def add_probes() -> None:
    """An AOV in each material keeps the alpha cut-outs that a material override would drop."""
    if PROBE in bpy.data.materials:
        return
    _fill_empty_slots()
    for material in bpy.data.materials:
        if material.is_grease_pencil:
            continue
        if not compat.uses_nodes(material):
            _rebuild_with_nodes(material)
        elif placeholder := placeholder_output(material):
            material.node_tree.nodes.remove(placeholder)
            material.node_tree.get_output_node("EEVEE").target = "ALL"
        # A glowing object would otherwise light itself with noise.
        material.cycles.emission_sampling = "NONE"
        _straighten_cut_outs(material.node_tree)
        _add_probe(material.node_tree)
    for tree in shader_trees():
        _pin_random_outputs(tree)


def switch_off_lights() -> None:
    """Lamps inside an instanced collection would come along into the studio."""
    for light in bpy.data.lights:
        light.animation_data_clear()
        light.energy = 0


def use_corner_normals(rendered_objects: Iterable[RenderedObject]) -> None:
    """As exporters write them. With no sharp edge, Cycles lets flat faces bend their smooth neighbours."""
    objects, parts = objects_by_name(), (part for rendered in rendered_objects for part in rendered.parts)
    mixed = {part.source for part in parts if part.mesh.flat_faces.any() and not part.mesh.flat_faces.all()}
    for obj in filter(None, map(objects.get, mixed)):
        # A curve's own faces share no vertices with its caps.
        if obj.type == "MESH" or any(modifier.type == "NODES" for modifier in obj.modifiers):
            tree = add_nodes_modifier(obj, PROBE).node_group
            # An edge reads as flat if any of its faces is.
            flat = add_node(
                tree, "GeometryNodeInputNamedAttribute", {"Name": "sharp_face"}, data_type="BOOLEAN"
            )
            inputs = {0: add_node(tree, "NodeGroupInput"), "Selection": flat, "Shade Smooth": False}
            sharpened = add_node(tree, "GeometryNodeSetShadeSmooth", inputs, domain="EDGE")
            add_node(tree, "NodeGroupOutput", {0: sharpened})


def detach_projectors() -> list[tuple[Any, Any]]:
    """Give each object that projects a texture a stand-in, which can follow the subject into the studio."""
    stand_ins: dict[Any, Any] = {}
    for tree in shader_trees():
        for node in tree.nodes:
            if node.type == "TEX_COORD" and node.object:
                if node.object not in stand_ins:
                    stand_ins[node.object] = bpy.data.objects.new(PROBE, None)
                    # A parent's inverse is the only matrix of an object that keeps shear.
                    stand_ins[node.object].parent = bpy.data.objects.new(PROBE, None)
                node.object = stand_ins[node.object]
    return [(stand_in, projector.matrix_world.copy()) for projector, stand_in in stand_ins.items()]


def shader_trees() -> list[Any]:
    groups = [group for group in bpy.data.node_groups if group.type == "SHADER"]
    return groups + [material.node_tree for material in bpy.data.materials if material.node_tree]


def _fill_empty_slots() -> None:
    plain = bpy.data.materials.new(PROBE)
    compat.enable_nodes(plain)
    for data in (*bpy.data.meshes, *bpy.data.curves):
        if not data.materials:
            data.materials.append(plain)
        for index, material in enumerate(data.materials):
            if material is None:
                data.materials[index] = plain


def _rebuild_with_nodes(material: Any) -> None:
    inputs = viewport_inputs(material)
    tree = compat.enable_nodes(material)
    tree.nodes.clear()
    shader = tree.nodes.new(PRINCIPLED)
    for name, value in inputs.items():
        shader.inputs[name].default_value = value
    tree.links.new(shader.outputs[0], tree.nodes.new("ShaderNodeOutputMaterial").inputs["Surface"])


def _straighten_cut_outs(tree: Any) -> None:
    """The glTF importer calls all alpha channel-packed, which only tints the rim of a cut-out."""
    if any(link.to_socket.name == "Alpha" for link in tree.links):
        for link in tree.links:
            image = getattr(link.from_node, "image", None)
            if image and link.from_socket.name == "Alpha" and image.alpha_mode == "CHANNEL_PACKED":
                image.alpha_mode = "STRAIGHT"


def _add_probe(tree: Any) -> None:
    new, link = tree.nodes.new, tree.links.new
    object_id, both, output = (
        new("ShaderNodeAttribute"),
        new("ShaderNodeCombineXYZ"),
        new("ShaderNodeOutputAOV"),
    )
    object_id.attribute_type, object_id.attribute_name, output.aov_name = "OBJECT", PROBE, PROBE
    link(new("ShaderNodeNewGeometry").outputs["Backfacing"], both.inputs[0])
    link(object_id.outputs[2], both.inputs[1])
    link(both.outputs[0], output.inputs["Color"])


def _pin_random_outputs(tree: Any) -> None:
    """Object Info's Random is a hash of the object's name, so a rename would repaint the object."""
    for link in list(tree.links):
        if link.from_node.type == "OBJECT_INFO" and link.from_socket.identifier == "Random":
            value = tree.nodes.new("ShaderNodeValue").outputs[0]
            value.default_value = 0.5
            tree.links.new(value, link.to_socket)
