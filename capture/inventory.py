"""Reads the facts about objects and data that only the checks without a baseline need."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ..core.evidence import Need, Scene
from ..core.inventory import Inventory
from .images import image_facts, other_textures
from .libraries import broken_links
from .neighbourhood import Neighbourhood
from .objects import object_facts
from .skins import read_skins


def take_inventory(
    blender_scene: Any, objects: Mapping[str, Any], scene: Scene, needs: Need, path: Path | None
) -> Inventory:
    """`objects` holds every object of the file. `path` is the user's file, of which a copy may be open."""
    path = path or (Path(bpy.data.filepath) if bpy.data.filepath else None)
    if not needs & (Need.OBJECTS | Need.SKIN | Need.IMAGES):
        return Inventory(path)
    nearby = Neighbourhood(path)
    shown = {part.source: objects.get(part.source) for subject in scene.subjects for part in subject.parts}
    shown = {name: obj for name, obj in shown.items() if obj}
    with_objects, with_images = needs & Need.OBJECTS, needs & Need.IMAGES
    others = other_textures(blender_scene, objects, shown) if with_images else ()
    materials = {m for subject in scene.subjects for m in subject.materials} if with_images else set()
    textures = {t for material in materials for t in material.textures} | {t for t, _ in others}
    return Inventory(
        path=path,
        objects=object_facts(blender_scene, objects, shown) if with_objects else {},
        broken_links=broken_links(blender_scene, objects, nearby) if with_objects else (),
        skins=read_skins(shown) if needs & Need.SKIN else {},
        images={texture: facts for texture in textures if (facts := image_facts(texture, nearby))},
        other_textures=others,
    )
