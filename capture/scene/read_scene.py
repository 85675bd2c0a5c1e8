"""Reads a scene into evidence: every object that a render shows, with all that it instances."""

from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.geometry.arrays import Floats
from ...core.scene.lod_names import SWITCH_PROPERTY, level_of
from ...core.scene.rendered_scene import Detail, Scene
from ...core.wording import Units
from .naming import objects_by_name
from .read_inventory import read_inventory
from .read_objects import ObjectReader, faces_camera
from .render_depsgraph import visit_rendered


def read_scene(
    blender_scene: Any, details: Detail, path: Path | None = None, only: Container[str] | None = None
) -> Scene:
    """`path` is the file as the user knows it, where a copy or an import of it is open.

    With `only`, no other object is read.
    """
    bpy.context.window.scene = blender_scene
    reader = ObjectReader(details, only)
    visit_rendered(blender_scene, reader.visit)
    settings = blender_scene.unit_settings
    in_scene = set(blender_scene.objects)
    objects = {name: obj for name, obj in objects_by_name().items() if obj in in_scene}
    unseen = {name: obj for name, obj in objects.items() if name not in reader.objects}
    scene = Scene(
        name=blender_scene.name,
        units=Units(settings.system, settings.scale_length if settings.system != "NONE" else 1.0),
        frame=blender_scene.frame_current,
        objects=tuple(rendered for _, rendered in sorted(reader.objects.items())),
        unseen={name: _why_unseen(obj, name in reader.visited) for name, obj in unseen.items()},
        unloaded={name: lost[1] for name, obj in unseen.items() if (lost := _lost_block(obj))},
        missing_libraries=tuple(sorted(lib.filepath for lib in bpy.data.libraries if lib.is_missing)),
        camera_positions=_positions(obj for obj in objects.values() if obj.type == "CAMERA"),
        lamp_positions=_positions(o for o in objects.values() if o.type == "LIGHT" and o.data.type != "SUN"),
        is_imported=not bpy.data.filepath,
        lighting=reader.lighting(blender_scene),
    )
    if details & Detail.LEVELS:
        scene = _with_levels(scene, {name: obj for name, obj in objects.items() if level_of(name)})
    return replace(scene, inventory=read_inventory(blender_scene, objects_by_name(), scene, details, path))


def _with_levels(scene: Scene, levels: dict[str, Any]) -> Scene:
    """Coarser levels are usually hidden, so they are shown for a moment in a scene of their own."""
    stated = {name: obj.get(SWITCH_PROPERTY) for name, obj in levels.items()}
    distances = {name: float(d) for name, d in stated.items() if isinstance(d, int | float) and d > 0}
    hidden = {obj: obj.hide_render for name, obj in levels.items() if name in scene.unseen}
    reader = ObjectReader(Detail.NONE, None)
    if hidden:
        aside = bpy.data.scenes.new("SceneProof levels")
        aside.frame_current = scene.frame
        for obj in hidden:
            aside.collection.objects.link(obj)
            obj.hide_render = False
        visit_rendered(aside, reader.visit)
        for obj, was_hidden in hidden.items():
            obj.hide_render = was_hidden
        bpy.data.scenes.remove(aside)
    return replace(scene, hidden_levels=tuple(reader.objects.values()), switch_distances=distances)


def _positions(objects: Iterable[Any]) -> Floats:
    points = np.array([obj.matrix_world.translation for obj in objects]).reshape(-1, 3)
    finite: Floats = points[np.isfinite(points).all(axis=1)]
    return finite


def _lost_block(obj: bpy.types.Object) -> tuple[str, str] | None:
    """The name of what it links to in vain, and that of the library."""
    for block in (obj, obj.data, obj.instance_collection):
        if block and block.is_missing:
            return block.name, bpy.path.basename(block.library.filepath) if block.library else "its library"
    return None


def _why_unseen(obj: Any, visited: bool) -> str:
    if lost := _lost_block(obj):
        return f"'{lost[0]}' cannot be loaded from {lost[1]}"
    if obj.hide_render:
        return "it is disabled in renders"
    if not obj.visible_camera:
        return "its ray visibility for the camera is off"
    if not faces_camera(obj):
        return "it is a holdout or a shadow catcher"
    if not visited:
        return "its collection is excluded or disabled in renders"
    return "its scale is zero" if min(map(abs, obj.matrix_world.to_scale())) == 0 else "it has no faces"
