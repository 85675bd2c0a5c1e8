"""Builds shader and geometry nodes."""

from collections.abc import Mapping

import bpy

from ..rna import Dynamic


def add_node(
    tree: bpy.types.NodeTree, kind: str, inputs: Mapping[Dynamic, object] | None = None, **settings: object
) -> Dynamic:
    """`inputs` go by name or index. Each is a value, a socket, or a node that stands for its first output."""
    node: Dynamic = tree.nodes.new(kind)
    for name, value in settings.items():
        setattr(node, name, value)
    for key, value in (inputs or {}).items():
        source = value.outputs[0] if isinstance(value, bpy.types.Node) else value
        if isinstance(source, bpy.types.NodeSocket):
            tree.links.new(source, node.inputs[key])
        else:
            node.inputs[key].default_value = value
    return node


def add_nodes_modifier(obj: bpy.types.Object, name: str) -> Dynamic:
    """After all others, with a tree that has no nodes yet."""
    modifier: Dynamic = obj.modifiers.new(name, "NODES")
    modifier.node_group = bpy.data.node_groups.new(name, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        modifier.node_group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    return modifier
