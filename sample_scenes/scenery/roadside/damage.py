"""Six changes a validator should report, and a rename that it should not."""

import bpy

from ..materials import linear_rgba
from .palm import LEAF
from .props import add_cone
from .road import on_road

SPIKE_M = 0.5
SIGNPOST_SHIFT_M = 1.5
AUTUMN_BROWN = "#c46a24"


def damage() -> None:
    objects = bpy.data.objects
    roof_peak = max(objects["Car"].data.vertices, key=lambda vertex: vertex.co.z)
    roof_peak.co.z += SPIKE_M
    bpy.data.images["wood.png"].filepath = "//textures/old/wood.png"
    _tint_leaves()
    # Unused materials would be leftovers of their own.
    crate = objects["Crate"]
    bpy.data.batch_remove([crate, crate.data, *crate.data.materials])
    objects["Signpost"].location.x += SIGNPOST_SHIFT_M
    add_cone(on_road(4.7, 0.9))
    objects["Barrel"].name = "OilDrum"


def _tint_leaves() -> None:
    material = LEAF.material()
    material.diffuse_color = linear_rgba(AUTUMN_BROWN)
    tree = material.node_tree
    tint = tree.nodes.new("ShaderNodeMix")
    tint.label = "Autumn Tint"
    tint.location = (-240, 420)
    tint.data_type = "RGBA"
    tint.blend_type = "COLOR"
    # The node has sockets of the same name for each data type.
    inputs = {socket.identifier: socket for socket in tint.inputs}
    result = next(socket for socket in tint.outputs if socket.type == "RGBA")
    inputs["Factor_Float"].default_value = 1.0
    inputs["B_Color"].default_value = linear_rgba(AUTUMN_BROWN)
    tree.links.new(tree.nodes["Image Texture"].outputs["Color"], inputs["A_Color"])
    tree.links.new(result, tree.nodes["Principled BSDF"].inputs["Base Color"])
