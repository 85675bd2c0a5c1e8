"""Undoes the slips of Blender's OBJ and FBX importers, so that they are not blamed on the file."""

from pathlib import Path

import bpy

from ..rna import Dynamic

_DATA_INPUTS = ("Roughness", "Metallic", "Specular IOR Level")


def mend_import(path: Path) -> None:
    if path.suffix.lower() == ".fbx":
        _mend_absolute_paths(path.parent)
    trees = (material.node_tree for material in bpy.data.materials if material.node_tree)
    for shader in [node for tree in trees for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
        color = _texture_on(shader.inputs["Base Color"])
        _mend_cut_out(shader, color)
        sockets = [node.inputs["Color"] for node in shader.id_data.nodes if node.type == "NORMAL_MAP"]
        sockets += [shader.inputs[name] for name in _DATA_INPUTS]
        # Neither format stores colour spaces, and every reader takes these inputs as data.
        for texture in filter(None, map(_texture_on, sockets)):
            if not color or texture.image != color.image:
                texture.image.colorspace_settings.is_data = True


def _mend_absolute_paths(folder: Path) -> None:
    """The importer takes a path from the root for one inside the file's folder."""
    for image in bpy.data.images:
        found = Path(image.filepath)
        if not image.packed_file and found.is_relative_to(folder) and not found.exists():
            meant = Path(folder.anchor) / found.relative_to(folder)
            if meant.is_file():
                image.source, image.filepath = "FILE", str(meant)


def _mend_cut_out(shader: bpy.types.Node, color: Dynamic) -> None:
    """One file for both colour and transparency means its alpha channel, not its brightness."""
    alpha = _texture_on(shader.inputs["Alpha"])
    if color and alpha and alpha.image.filepath == color.image.filepath:
        shader.id_data.links.new(color.outputs["Alpha"], shader.inputs["Alpha"])


def _texture_on(socket: bpy.types.NodeSocket) -> Dynamic:
    nodes = (link.from_node for link in socket.links)
    return next((node for node in nodes if node.type == "TEX_IMAGE" and node.image), None)
