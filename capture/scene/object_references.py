"""Follows references between data-blocks: parents, node groups, and what a shape is built from."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import bpy

from .. import compat
from ..rna import dynamic

T = TypeVar("T")


def reachable(start: Iterable[T | None], neighbours: Callable[[T], Iterable[T | None]]) -> list[T]:
    """`start` and all that it leads to, nearest first, each once."""
    found = list(seen := dict.fromkeys(filter(None, start)))
    for item in found:
        new = dict.fromkeys(other for other in neighbours(item) if other and other not in seen)
        seen |= new
        found += new
    return found


def lineage(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """The object and its ancestors, nearest first."""
    line = [obj]
    while parent := line[-1].parent:
        line.append(parent)
    return line


def with_groups(*trees: bpy.types.NodeTree | None) -> list[bpy.types.NodeTree]:
    return reachable(trees, lambda tree: (getattr(node, "node_tree", None) for node in tree.nodes))


def with_sets(*scenes: bpy.types.Scene) -> list[bpy.types.Scene]:
    return reachable(scenes, lambda scene: [scene.background_set])


def node_trees_of(obj: bpy.types.Object) -> list[bpy.types.NodeTree]:
    """Its Geometry Nodes trees, with the groups inside them."""
    return with_groups(*(dynamic(m).node_group for m in obj.modifiers if m.type == "NODES"))


def objects_read_by(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """Through modifiers, nodes, particles, instancing, or a parent that deforms it."""
    values: list[object] = [obj.instance_collection] if obj.instance_type == "COLLECTION" else []
    values += obj.children if obj.instance_type in ("VERTS", "FACES") else []
    values += [obj.parent] if obj.parent_type in ("ARMATURE", "LATTICE") else []
    for owner in (*obj.modifiers, *(system.settings for system in obj.particle_systems)):
        values += [getattr(owner, p.identifier) for p in owner.bl_rna.properties if p.type == "POINTER"]
    for modifier in obj.modifiers:
        values += compat.node_modifier_inputs(modifier).values() if modifier.type == "NODES" else []
    for node in (node for tree in node_trees_of(obj) for node in dynamic(tree).nodes):
        values += [socket.default_value for socket in node.inputs if socket.type in ("OBJECT", "COLLECTION")]
    found = [value for value in values if isinstance(value, bpy.types.Object)]
    found += [o for value in values if isinstance(value, bpy.types.Collection) for o in value.all_objects]
    return [other for other in dict.fromkeys(found) if other != obj]
