"""Makes every material plain white for a while, but for its cut-outs.

A shadow needs no more, and EEVEE then compiles one shader instead of one for each material. Its own
material override would drop the cut-outs, and Blender 4 ignores it.
"""

from typing import Any

import bpy

from .. import compat
from ..render.overrides import Overrides


class _Unreadable(Exception):
    """The transparency comes from inside a node group."""


def make_materials_plain(undo: Overrides, engine: str) -> None:
    """`engine` is "EEVEE" or "CYCLES": the one whose output counts."""
    for material in bpy.data.materials:
        if material.is_grease_pencil:
            continue
        undo.override(material.cycles, emission_sampling="NONE")
        if not compat.uses_nodes(material):
            undo.override(material, metallic=0.0, diffuse_color=(0.8, 0.8, 0.8, 1.0))
        elif output := material.node_tree.get_output_node(engine):
            _Editor(undo, material).make_plain(output)


class _Editor:
    def __init__(self, undo: Overrides, material: Any) -> None:
        self._undo, self._tree = undo, material.node_tree
        self._unused = ["Volume", *["Displacement"] * (material.displacement_method == "BUMP")]
        self._links = {link.to_socket: link for link in self._tree.links}

    def make_plain(self, output: Any) -> None:
        surface = output.inputs["Surface"]
        try:
            # What has only a volume casts nothing in EEVEE.
            opacity = (
                self._opacity(surface)
                if self._link_into(surface)
                else float(not output.inputs["Volume"].is_linked)
            )
        except _Unreadable:
            return
        shader = self._node("ShaderNodeBsdfDiffuse")
        if opacity != 1.0:
            shader = self._node(
                "ShaderNodeMixShader", opacity, self._node("ShaderNodeBsdfTransparent"), shader
            )
        for node in [node for node in self._tree.nodes if node.type == "OUTPUT_MATERIAL"]:
            for name in ("Surface", *self._unused):
                if link := self._links.get(node.inputs[name]):
                    self._undo.callback(self._relink, link.from_socket, link.to_socket, link.is_muted)
                    self._tree.links.remove(link)
            self._tree.links.new(shader, node.inputs["Surface"])

    def _opacity(self, shader: Any) -> Any:
        """A number, or the socket that gives it."""
        if not (link := self._link_into(shader)):
            return 1.0
        node = link.from_node
        if node.mute or node.type == "REROUTE":
            return self._opacity(node.internal_links[0].from_socket) if node.internal_links else 1.0
        if node.type == "BSDF_PRINCIPLED":
            return self._value(node.inputs["Alpha"])
        if node.type == "GROUP" and _may_be_clear(node.node_tree):
            raise _Unreadable
        if node.type not in ("MIX_SHADER", "ADD_SHADER"):
            return float(node.type != "BSDF_TRANSPARENT")
        first, second = (self._opacity(socket) for socket in node.inputs[-2:])
        if first == second:
            return first
        if node.type == "ADD_SHADER":
            return self._node("ShaderNodeMath", first, second, operation="MINIMUM")
        return self._node(
            "ShaderNodeMapRange", self._value(node.inputs[0]), 0.0, 1.0, first, second, clamp=True
        )

    def _value(self, socket: Any) -> Any:
        link = self._link_into(socket)
        return link.from_socket if link else socket.default_value

    def _link_into(self, socket: Any) -> Any:
        link = self._links.get(socket)
        return link if link and link.is_valid and not link.is_muted else None

    def _node(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        node = self._tree.nodes.new(kind)
        self._undo.callback(self._tree.nodes.remove, node)
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, value in zip(node.inputs, inputs, strict=False):
            if isinstance(value, float):
                socket.default_value = value
            else:
                self._tree.links.new(value, socket)
        return node.outputs[0]

    def _relink(self, source: Any, target: Any, is_muted: bool) -> None:
        self._tree.links.new(source, target).is_muted = is_muted


def _may_be_clear(tree: Any) -> bool:
    for node in tree.nodes if tree else ():
        alpha = node.inputs["Alpha"] if node.type == "BSDF_PRINCIPLED" else None
        if node.type == "BSDF_TRANSPARENT" or (alpha and (alpha.is_linked or alpha.default_value < 1)):
            return True
        if node.type == "GROUP" and _may_be_clear(node.node_tree):
            return True
    return False
