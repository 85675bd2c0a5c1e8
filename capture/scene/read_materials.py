"""Reads a material's node tree into a plain graph."""

import re
from collections.abc import Iterable
from pathlib import Path

import bpy

from ...core.io.digest import digest, digest_file
from ...core.scene.material_graph import MATERIAL_SETTINGS, PRINCIPLED, Link, Material, Node, Texture
from .. import compat
from ..files.blender_paths import files_of, is_file, sequence_files
from ..rna import Dynamic, dynamic, plain, settings_of

_SETTINGS = ("displacement_method", "surface_render_method", "use_backface_culling")
"""Always in a digest. The others are there only when they are set, as stored digests lack them."""
_Groups = tuple[bpy.types.Node, ...]
"""The group nodes that lead into a node's tree, outermost first."""


class MaterialReader:
    """Reads each material and each image once."""

    def __init__(self, with_content: bool) -> None:
        self._with_content = with_content
        self._materials: dict[str, Material] = {}
        self._textures: dict[str, Texture] = {}

    def material(self, material: bpy.types.Material | None) -> Material | None:
        if material is None:
            return None
        key = material.original.name_full
        if key not in self._materials:
            settings = {name: getattr(material, name) for name in _SETTINGS}
            for name, (_, default, _) in MATERIAL_SETTINGS.items():
                settings |= {name: value} if (value := getattr(material, name, default)) != default else {}
            engine = "EEVEE" if placeholder_output(material) else "CYCLES"
            nodes = self.graph(material, engine) if compat.uses_nodes(material) else _plain(material)
            has_own = engine == "CYCLES" and _has_eevee_output(material)
            for_eevee = self.graph(material, "EEVEE") if has_own else ()
            self._materials[key] = Material(material.name, nodes, settings, bool(for_eevee), for_eevee, key)
        return self._materials[key]

    def graph(self, owner: compat.NodeOwner, engine: str = "CYCLES") -> tuple[Node, ...]:
        return _Graph(self).walk(owner.node_tree, engine)

    def texture(self, image: bpy.types.Image) -> Texture:
        image = dynamic(image.original)
        if image.name_full not in self._textures:
            self._textures[image.name_full] = _read_texture(image, self._with_content)
        return self._textures[image.name_full]


def viewport_inputs(material: bpy.types.Material) -> dict[str, object]:
    """The Principled inputs that draw a material which has no nodes."""
    return {
        "Base Color": (*material.diffuse_color[:3], 1.0),
        "Metallic": material.metallic,
        "Roughness": material.roughness,
        "Specular IOR Level": material.specular_intensity,
    }


def placeholder_output(material: bpy.types.Material) -> Dynamic:
    """The output for Cycles, if it is still the one that Blender 5 gives a material that had no nodes.

    It has the colour alone. The one for EEVEE is the material as `viewport_inputs` draws it in Blender 4.
    """
    if not _has_eevee_output(material):
        return None
    output, twin = map(dynamic(material.node_tree).get_output_node, ("CYCLES", "EEVEE"))
    if not (output and output.parent and output.parent == twin.parent and output.inputs["Surface"].is_linked):
        return None
    shader = output.inputs["Surface"].links[0].from_node
    if shader.type != "BSDF_DIFFUSE" or any(s.is_linked for s in (*shader.inputs, *output.inputs[1:])):
        return None
    # It was born with the colour of both. A new colour in the viewport alone changes no render.
    twins = (node for node in dynamic(material.node_tree).nodes if node.parent == twin.parent)
    colors = [node.inputs["Base Color"].default_value[:3] for node in twins if node.type == "BSDF_PRINCIPLED"]
    is_untouched = shader.inputs["Color"].default_value[:3] in (material.diffuse_color[:3], *colors)
    return output if is_untouched else None


def _has_eevee_output(material: bpy.types.Material) -> bool:
    output = dynamic(material).node_tree.get_output_node("EEVEE") if compat.uses_nodes(material) else None
    return bool(output and output.target == "EEVEE" and output.inputs["Surface"].is_linked)


def _plain(material: bpy.types.Material) -> tuple[Node, ...]:
    return (
        Node("ShaderNodeOutputMaterial", "Material Output", "", {}, {"Surface": Link(1, "BSDF")}),
        Node(PRINCIPLED, "Principled BSDF", "", {}, viewport_inputs(material)),
    )


def _read_texture(image: bpy.types.Image, with_content: bool) -> Texture:
    packed = [entry.packed_file for entry in image.packed_files]
    files = [] if packed or image.source in ("GENERATED", "VIEWER") else files_of(image)
    present = [path for path in files if is_file(path)]
    content = ""
    if with_content:
        content = digest([digest(entry.data) for entry in packed]) if packed else _content(image, present)
    return Texture(
        name=re.split(r"[\\/]", image.filepath)[-1] or image.name,
        image=image.name,
        path=image.filepath,
        source=image.source,
        colorspace=image.colorspace_settings.name,
        alpha_mode=image.alpha_mode,
        packed=bool(packed),
        missing=len(present) < len(files),
        content=content,
        library=image.library.filepath if image.library else "",
    )


def _content(image: bpy.types.Image, files: list[Path]) -> str:
    """Always from the bytes: an edit can keep a file's size and date."""
    if image.source == "GENERATED":
        names = ("generated_type", "generated_color", "generated_width", "generated_height")
        return digest([plain(getattr(image, name)) for name in names])
    if image.source == "SEQUENCE" and files:
        files = sequence_files(files[0])
    try:
        return digest([digest_file(path) for path in files])
    except OSError:
        return ""


class _Graph:
    def __init__(self, reader: MaterialReader) -> None:
        self._reader = reader
        self._reached: list[tuple[bpy.types.Node, _Groups]] = []
        self._indices: dict[tuple[int, ...], int] = {}
        self._links: dict[int, dict[int, bpy.types.NodeLink]] = {}

    def walk(self, tree: Dynamic, engine: str) -> tuple[Node, ...]:
        output = tree.get_output_node(engine)
        if output is None:
            return ()
        self._reached.append((output, ()))
        # Reading a node appends the nodes that feed it.
        return tuple(self._read(node, groups) for node, groups in self._reached)

    def _read(self, node: Dynamic, groups: _Groups) -> Node:
        settings = settings_of(node, bpy.types.ShaderNode)
        settings = {name: value for name, value in settings.items() if name != "image" and value is not None}
        if not node.inputs:
            # Value, RGB and their like keep their value on the output.
            settings["outputs"] = tuple(plain(getattr(out, "default_value", None)) for out in node.outputs)
        elif node.bl_idname == "ShaderNodeNormal":
            settings["outputs"] = plain(node.outputs[0].default_value)
        inputs = {socket.identifier: self._source(socket, groups) for socket in node.inputs if socket.enabled}
        image = getattr(node, "image", None)
        texture = image and self._reader.texture(image)
        group = dynamic(groups[0]).node_tree.name if groups else ""
        return Node(node.bl_idname, node.bl_label, node.name, settings, inputs, texture, group)

    def _source(self, socket: Dynamic, groups: _Groups) -> Dynamic:
        """What reaches an input, past reroutes, muted nodes and the walls of groups."""
        default = plain(getattr(socket, "default_value", None))
        while link := self._link_into(socket):
            node, output = dynamic(link.from_node), link.from_socket
            if node.mute or node.type == "REROUTE":
                through = [inner.from_socket for inner in node.internal_links if inner.to_socket == output]
                socket = node.inputs[0] if node.type == "REROUTE" else next(iter(through), None)
                if socket is None:
                    break
                continue
            if node.type == "GROUP_INPUT" and groups:
                socket, groups = _named(groups[-1].inputs, output.identifier), groups[:-1]
            elif hasattr(node, "node_tree"):
                exits = [
                    inner for inner in getattr(node.node_tree, "nodes", ()) if inner.type == "GROUP_OUTPUT"
                ]
                active = next((inner for inner in exits if inner.is_active_output), None)
                socket, groups = active and _named(active.inputs, output.identifier), (*groups, node)
            else:
                return Link(self._index(node, groups), output.identifier)
            if socket is None:
                break
            default = plain(getattr(socket, "default_value", None))
        return default

    def _link_into(self, socket: bpy.types.NodeSocket) -> bpy.types.NodeLink | None:
        # A socket's own `links` searches the whole tree on each call.
        tree = dynamic(socket.id_data)
        if tree.as_pointer() not in self._links:
            live = (
                link
                for link in tree.links
                if link.is_valid and not link.is_muted and link.from_socket.enabled
            )
            self._links[tree.as_pointer()] = {link.to_socket.as_pointer(): link for link in live}
        return self._links[tree.as_pointer()].get(socket.as_pointer())

    def _index(self, node: bpy.types.Node, groups: _Groups) -> int:
        key = tuple(item.as_pointer() for item in (*groups, node))
        if key not in self._indices:
            self._indices[key] = len(self._reached)
            self._reached.append((node, groups))
        return self._indices[key]


def _named(sockets: Iterable[bpy.types.NodeSocket], identifier: str) -> Dynamic:
    return next((socket for socket in sockets if socket.identifier == identifier), None)
