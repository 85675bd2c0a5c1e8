"""Reads a scene into evidence: every object that a render shows, with all that it instances."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, finite
from ...core.scene.inventory import Inventory
from ...core.scene.lod_names import SWITCH_PROPERTY, level_of
from ...core.scene.rendered_scene import IN_HOLDOUT, Detail, RenderedObject, Scene
from ...core.views.prominence import RAYS_ACROSS
from ...core.views.shots import Viewpoint
from ...core.wording import Units
from ..files.linked_libraries import broken_links
from ..files.nearby_files import NearbyFiles
from ..render.overrides import Overrides
from .naming import objects_by_name
from .read_images import image_facts, other_textures
from .read_object_facts import object_facts
from .read_objects import ObjectReader, faces_camera, is_holdout
from .read_outliner import read_outliner, read_rigging
from .read_skins import read_skins
from .render_depsgraph import visit_rendered
from .viewpoints import active_viewpoint

_INVENTORY = Detail.OBJECTS | Detail.SKIN | Detail.IMAGES


def read_scene(
    blender_scene: bpy.types.Scene,
    details: Detail,
    path: Path | None = None,
    only: Container[str] | None = None,
) -> Scene:
    """`path` is the file as the user knows it, where a copy or an import of it is open.

    With `only`, no other object is read.
    """
    bpy.context.window.scene = blender_scene
    reader = ObjectReader(details, only)
    # First, because after a render Blender evaluates the whole viewport again.
    camera = active_viewpoint(blender_scene, RAYS_ACROSS) if details & _INVENTORY else None
    visit_rendered(blender_scene, reader.visit)
    settings = blender_scene.unit_settings
    objects = objects_by_name(blender_scene)
    unseen = {name: obj for name, obj in objects.items() if name not in reader.objects}
    scene = Scene(
        name=blender_scene.name,
        units=Units(settings.system, settings.scale_length if settings.system != "NONE" else 1.0),
        frame=blender_scene.frame_current,
        objects=tuple(rendered for _, rendered in sorted(reader.objects.items())),
        unseen={
            name: _why_unseen(obj, blender_scene, name in reader.visited) for name, obj in unseen.items()
        },
        unloaded={name: lost[1] for name, obj in unseen.items() if (lost := _lost_block(obj))},
        missing_libraries=tuple(sorted(lib.filepath for lib in bpy.data.libraries if lib.is_missing)),
        camera_positions=_positions(obj for obj in objects.values() if obj.type == "CAMERA"),
        lamp_positions=_positions(o for o in objects.values() if o.type == "LIGHT" and o.data.type != "SUN"),
        is_imported=not bpy.data.filepath,
        lighting=reader.lighting(blender_scene),
    )
    if details & Detail.LEVELS:
        levels = {n: obj for n, obj in objects.items() if level_of(n) and (only is None or n in only)}
        scene = _with_levels(scene, blender_scene, levels, details & (Detail.LOOKS | Detail.UVS))
    if details & Detail.HIDDEN:
        scene = replace(scene, hidden=_as_if_shown(blender_scene, list(unseen.values())))
    inventory = _read_inventory(blender_scene, scene.without_drawings, details, path, camera)
    outliner = read_outliner(blender_scene) if details & Detail.OUTLINER else {}
    rigging = read_rigging(blender_scene, scene.is_imported) if details & Detail.RIGGING else {}
    return replace(scene, inventory=replace(inventory, outliner=outliner, rigging=rigging))


def _read_inventory(
    blender_scene: bpy.types.Scene,
    scene: Scene,
    details: Detail,
    path: Path | None,
    camera: Viewpoint | None,
) -> Inventory:
    """`path` is the user's file, of which a copy may be open."""
    path = path or (Path(bpy.data.filepath) if bpy.data.filepath else None)
    if not details & _INVENTORY:
        return Inventory(path)
    objects, nearby = objects_by_name(), NearbyFiles(path)
    sources = (part.source for rendered in scene.objects for part in rendered.parts)
    shown = {name: objects[name] for name in sources if name in objects}
    with_objects, with_images = details & Detail.OBJECTS, details & Detail.IMAGES
    others = other_textures(blender_scene, objects, shown) if with_images else ()
    materials = {m for rendered in scene.objects for m in rendered.materials} if with_images else set()
    textures = {t for material in materials for t in material.textures} | {t for t, _ in others}
    is_shot = _is_shot(blender_scene, shown)
    return Inventory(
        path=path,
        objects=object_facts(blender_scene, objects, shown) if with_objects else {},
        broken_links=broken_links(blender_scene, objects, nearby) if with_objects else (),
        skins=read_skins(shown) if details & Detail.SKIN else {},
        images={texture: facts for texture in textures if (facts := image_facts(texture, nearby))},
        other_textures=others,
        shot_engine=blender_scene.render.engine if is_shot else "",
        shot_camera=camera if is_shot else None,
        predates_eevee=tuple(bpy.data.version) < (2, 80),
    )


def _is_shot(blender_scene: bpy.types.Scene, shown: Mapping[str, bpy.types.Object]) -> bool:
    """A shot that was built from appended assets still has something of its own, if only a floor."""

    def is_asset(obj: bpy.types.Object) -> bool:
        blocks = (obj, *obj.users_collection, obj.active_material)
        return any(block and block.asset_data and not block.library for block in blocks)

    return bool(blender_scene.camera) and not (shown and all(map(is_asset, shown.values())))


def _with_levels(
    scene: Scene, blender_scene: bpy.types.Scene, levels: dict[str, bpy.types.Object], details: Detail
) -> Scene:
    stated = {name: obj.get(SWITCH_PROPERTY) for name, obj in levels.items()}
    distances = {name: float(d) for name, d in stated.items() if isinstance(d, int | float) and d > 0}
    hidden = [obj for name, obj in levels.items() if name in scene.unseen]
    return replace(
        scene, hidden_levels=_as_if_shown(blender_scene, hidden, details), switch_distances=distances
    )


def _as_if_shown(
    blender_scene: bpy.types.Scene, hidden: list[bpy.types.Object], details: Detail = Detail.NONE
) -> tuple[RenderedObject, ...]:
    """They are shown for a moment in a scene of their own."""
    reader = ObjectReader(details, None)
    if hidden:
        with Overrides() as changes:
            for obj in hidden:
                changes.mute(obj, "hide_render")
                changes.override(
                    obj, hide_render=False, visible_camera=True, is_holdout=False, is_shadow_catcher=False
                )
            visit_rendered(changes.add_scene(blender_scene, hidden), reader.visit)
    return tuple(replace(obj, is_hidden=True) for obj in reader.objects.values())


def _positions(objects: Iterable[bpy.types.Object]) -> Floats:
    return finite(np.array([obj.matrix_world.translation for obj in objects]).reshape(-1, 3))


def _lost_block(obj: bpy.types.Object) -> tuple[str, str] | None:
    """The name of what it links to in vain, and that of the library."""
    for block in (obj, obj.data, obj.instance_collection):
        if block and block.is_missing:
            return block.name, bpy.path.basename(block.library.filepath) if block.library else "its library"
    return None


def _why_unseen(obj: bpy.types.Object, blender_scene: bpy.types.Scene, visited: bool) -> str:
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
    if is_holdout(obj, blender_scene):
        return IN_HOLDOUT
    return "its scale is zero" if 0 in obj.matrix_world.to_scale()[:] else "it has no faces"
