"""Reads the facts about objects and data that only the checks without a baseline need."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ...core.scene.inventory import Inventory
from ...core.scene.rendered_scene import Detail, Scene
from ..files.linked_libraries import broken_links
from ..files.nearby_files import NearbyFiles
from .read_images import image_facts, other_textures
from .read_object_facts import object_facts
from .read_skins import read_skins


def read_inventory(
    blender_scene: Any, objects: Mapping[str, Any], scene: Scene, details: Detail, path: Path | None
) -> Inventory:
    """`objects` holds every object of the file. `path` is the user's file, of which a copy may be open."""
    path = path or (Path(bpy.data.filepath) if bpy.data.filepath else None)
    if not details & (Detail.OBJECTS | Detail.SKIN | Detail.IMAGES):
        return Inventory(path)
    nearby = NearbyFiles(path)
    shown = {part.source: objects.get(part.source) for rendered in scene.objects for part in rendered.parts}
    shown = {name: obj for name, obj in shown.items() if obj}
    with_objects, with_images = details & Detail.OBJECTS, details & Detail.IMAGES
    others = other_textures(blender_scene, objects, shown) if with_images else ()
    materials = {m for rendered in scene.objects for m in rendered.materials} if with_images else set()
    textures = {t for material in materials for t in material.textures} | {t for t, _ in others}
    return Inventory(
        path=path,
        objects=object_facts(blender_scene, objects, shown) if with_objects else {},
        broken_links=broken_links(blender_scene, objects, nearby) if with_objects else (),
        skins=read_skins(shown) if details & Detail.SKIN else {},
        images={texture: facts for texture in textures if (facts := image_facts(texture, nearby))},
        other_textures=others,
    )
