"""Finds the colliders, sockets and levels of detail of objects in the open file."""

from collections.abc import Collection, Mapping

import bpy

from ...core.scene.engine_names import owners, with_companions
from ...core.scene.lod_names import level_of
from .. import compat
from .naming import objects_by_name


def owners_among(objects: Mapping[str, bpy.types.Object]) -> dict[str, str]:
    names = {obj: name for name, obj in objects.items()}
    parents = {name: names.get(obj.parent) if obj.parent else None for name, obj in objects.items()}
    return owners(parents, {name for name, obj in objects.items() if obj.type == "EMPTY"})


def companions_of(chosen: Collection[bpy.types.Object]) -> dict[str, bpy.types.Object]:
    """In the scene on show, whether they are hidden or not."""
    objects = objects_by_name(bpy.context.scene)
    names = {name for name, obj in objects.items() if obj in chosen}
    return {name: objects[name] for name in sorted(with_companions(names, owners_among(objects)) - names)}


def make_selectable(obj: bpy.types.Object) -> None:
    """Whatever hid it in the viewport. It is no more in renders than it was."""
    if not obj.visible_get() or any(collection.hide_select for collection in obj.users_collection):
        obj.hide_render |= obj not in renderable(bpy.context.view_layer.layer_collection)
        _link_to_scene(obj)
        obj.hide_viewport = False
        bpy.context.view_layer.update()
        obj.hide_set(False)
    obj.hide_select = False


def make_renderable(obj: bpy.types.Object) -> None:
    _link_to_scene(obj)
    obj.hide_render = False


def show_hidden_levels() -> tuple[str, ...]:
    """Makes the levels of detail render that never do, and names them."""
    shown, hidden = renderable(bpy.context.view_layer.layer_collection), []
    for name, obj in objects_by_name(bpy.context.scene).items():
        is_level = obj.type == "MESH" and level_of(name)
        if is_level and obj not in shown and "hide_render" not in compat.animated_paths(obj):
            make_renderable(obj)
            hidden.append(name)
    return tuple(hidden)


def _link_to_scene(obj: bpy.types.Object) -> None:
    """There no collection's switch reaches it."""
    if obj not in set((master := bpy.context.scene.collection).objects):
        master.objects.link(obj)


def renderable(branch: bpy.types.LayerCollection) -> set[bpy.types.Object]:
    """The objects that neither their own switch nor a collection keeps out of renders."""
    if branch.exclude or branch.collection.hide_render:
        return set()
    return {obj for obj in branch.collection.objects if not obj.hide_render}.union(
        *map(renderable, branch.children)
    )
