"""The other objects and the node trees that an object's shape is built from."""

from typing import Any

import bpy

from .. import compat


def node_trees_of(obj: Any) -> list[Any]:
    """Its Geometry Nodes trees, with the groups inside them."""
    trees = list(dict.fromkeys(m.node_group for m in obj.modifiers if m.type == "NODES" and m.node_group))
    for tree in trees:
        inner = (getattr(node, "node_tree", None) for node in tree.nodes)
        trees += [group for group in dict.fromkeys(inner) if group and group not in trees]
    return trees


def objects_read_by(obj: Any) -> list[Any]:
    """Through modifiers, nodes, particles, instancing, or a parent that deforms it."""
    values = [obj.instance_collection] if obj.instance_type == "COLLECTION" else []
    values += obj.children if obj.instance_type in ("VERTS", "FACES") else []
    values += [obj.parent] if obj.parent_type in ("ARMATURE", "LATTICE") else []
    for owner in (*obj.modifiers, *(system.settings for system in obj.particle_systems)):
        values += [getattr(owner, p.identifier) for p in owner.bl_rna.properties if p.type == "POINTER"]
    for modifier in obj.modifiers:
        values += compat.node_modifier_inputs(modifier).values() if modifier.type == "NODES" else []
    for node in (node for tree in node_trees_of(obj) for node in tree.nodes):
        values += [socket.default_value for socket in node.inputs if socket.type in ("OBJECT", "COLLECTION")]
    found = [value for value in values if isinstance(value, bpy.types.Object)]
    found += [o for value in values if isinstance(value, bpy.types.Collection) for o in value.all_objects]
    return [other for other in dict.fromkeys(found) if other != obj]
