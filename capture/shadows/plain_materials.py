"""Makes every material plain white for a while, but for its cut-outs.

A shadow needs no more, and EEVEE then compiles one shader instead of one for each material. Its own
material override would drop the cut-outs, and Blender 4 ignores it.
"""

from typing import Literal

import bpy

from .. import compat
from ..render.overrides import Overrides
from ..rna import Dynamic, dynamic
from ..scene.object_references import with_groups


class _Unreadable(Exception):
    """The transparency comes from inside a node group."""


def make_materials_plain(undo: Overrides, engine: Literal["EEVEE", "CYCLES"]) -> None:
    """`engine` is the one whose output counts."""
    for material in bpy.data.materials:
        if material.is_grease_pencil:
            continue
        undo.override(material.cycles, emission_sampling="NONE")
        if not compat.uses_nodes(material):
            undo.override(material, metallic=0.0, diffuse_color=(0.8, 0.8, 0.8, 1.0))
        elif output := material.node_tree.get_output_node(engine):
            _Editor(undo, material).make_plain(output)


class _Editor:
    def __init__(self, undo: Overrides, material: bpy.types.Material) -> None:
        self._undo, self._tree = undo, dynamic(material.node_tree)
        self._unused = ["Volume", *["Displacement"] * (material.displacement_method == "BUMP")]
        self._links = {link.to_socket: link for link in self._tree.links}

    def make_plain(self, output: bpy.types.Node) -> None:
        surface, volume = output.inputs["Surface"], output.inputs["Volume"]
        try:
            # What has only a volume casts nothing in EEVEE.
            opacity = self._opacity(surface) if self._link_into(surface) else float(not volume.is_linked)
        except _Unreadable:
            return
        shader = self._node("ShaderNodeBsdfDiffuse")
        if opacity != 1.0:
            clear = self._node("ShaderNodeBsdfTransparent")
            shader = self._node("ShaderNodeMixShader", opacity, clear, shader)
        for node in [node for node in self._tree.nodes if node.type == "OUTPUT_MATERIAL"]:
            for name in ("Surface", *self._unused):
                if link := self._links.get(node.inputs[name]):
                    self._undo.unlink(link)
            self._tree.links.new(shader, node.inputs["Surface"])

    def _opacity(self, shader: bpy.types.NodeSocket) -> Dynamic:
        """A number, or the socket that gives it."""
        if not (link := self._link_into(shader)):
            return 1.0
        node = dynamic(link.from_node)
        if node.mute or node.type == "REROUTE":
            return self._opacity(node.internal_links[0].from_socket) if node.internal_links else 1.0
        if node.type == "BSDF_PRINCIPLED":
            return self._value(node.inputs["Alpha"])
        if node.type == "GROUP" and any(
            _may_be_clear(n) for t in with_groups(node.node_tree) for n in t.nodes
        ):
            raise _Unreadable
        if node.type not in ("MIX_SHADER", "ADD_SHADER"):
            return float(node.type != "BSDF_TRANSPARENT")
        first, second = (self._opacity(socket) for socket in node.inputs[-2:])
        if first == second:
            return first
        if node.type == "ADD_SHADER":
            return self._node("ShaderNodeMath", first, second, operation="MINIMUM")
        factor = self._value(node.inputs[0])
        return self._node("ShaderNodeMapRange", factor, 0.0, 1.0, first, second, clamp=True)

    def _value(self, socket: Dynamic) -> Dynamic:
        link = self._link_into(socket)
        return link.from_socket if link else socket.default_value

    def _link_into(self, socket: bpy.types.NodeSocket) -> bpy.types.NodeLink | None:
        link: bpy.types.NodeLink | None = self._links.get(socket)
        return link if link and link.is_valid and not link.is_muted else None

    def _node(self, kind: str, *inputs: object, **settings: object) -> Dynamic:
        return self._undo.add_node(self._tree, kind, dict(enumerate(inputs)), **settings).outputs[0]


def _may_be_clear(node: Dynamic) -> bool:
    alpha = node.inputs["Alpha"] if node.type == "BSDF_PRINCIPLED" else None
    return node.type == "BSDF_TRANSPARENT" or bool(alpha and (alpha.is_linked or alpha.default_value < 1))
