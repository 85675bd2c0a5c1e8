"""Reads a scene's lights and shadow settings, and finds the data that a change to one of them edits."""

from collections.abc import Iterator

import bpy
import numpy as np

from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats, bounds, box_corners, transform, translation
from ...core.shadows.lamps import PlacedLamp, ShadowSetup
from ...core.shadows.setting_changes import SETTINGS, Change
from .. import compat
from ..rna import Dynamic, dynamic, matrix_of
from ..scene.naming import objects_by_name
from ..scene.read_objects import is_holdout

MAX_INSTANCE_DEPTH = 8
_SKY = 0.3
"""The brightness that is assumed of a world with a texture."""


def read_shadow_setup(scene: bpy.types.Scene) -> ShadowSetup:
    objects = objects_by_name()
    names = {obj: name for name, obj in objects.items()}
    layers = [layer for layer in scene.view_layers if layer.use] or scene.view_layers[:1]
    shown = sorted(
        {obj for layer in layers for obj in _rendered(layer.layer_collection)}, key=names.__getitem__
    )
    # Blender falls back on EEVEE for an engine that it lacks, but nobody set the lights up for it.
    is_eevee = "EEVEE" in compat.saved_engine(scene) and not compat.is_from_before_2_80(bpy.data)
    render, world = scene.render, scene.world
    # Before 4.3 EEVEE ignores linking.
    linkable = shown if not is_eevee or bpy.app.version >= (4, 3) else []
    lamps = [
        _lamp(names[obj], light, matrix, names, linkable, scene.eevee.light_threshold if is_eevee else None)
        for obj in shown
        if obj.type == "LIGHT" or obj.instance_type == "COLLECTION"
        for light, matrix in _lights_in(obj, _world_matrix(obj))
    ]
    return ShadowSetup(
        lamps=tuple(lamp for lamp in lamps if lamp.strength > 0 and np.isfinite(lamp.matrix).all()),
        ambient=_ambient(world),
        is_eevee=is_eevee,
        has_shadows=scene.eevee.use_shadows or not is_eevee,
        resolution_scale=scene.eevee.shadow_resolution_scale,
        step_count=scene.eevee.shadow_step_count,
        picture_size=max(render.resolution_x, render.resolution_y) * render.resolution_percentage // 100,
        shadowless=frozenset(name for name, obj in objects.items() if not obj.visible_shadow),
        culled=frozenset(m.name for m in bpy.data.materials if m.use_backface_culling_shadow and is_eevee),
        always_opaque=frozenset(m.name for m in bpy.data.materials if not m.use_transparent_shadow),
        has_coarse_sky=bool(world and world.use_sun_shadow and world.sun_shadow_maximum_resolution > 0.002),
        hidden_casters={
            names[obj]: bounds(transform(_world_matrix(obj), box_corners(bounds(np.array(obj.bound_box)))))
            for obj in shown
            if obj.visible_shadow
            and obj.type == "MESH"
            and (is_holdout(obj, scene) or not obj.visible_camera)
        },
    )


def block_of(change: Change, scene: bpy.types.Scene) -> tuple[bpy.types.ID, object]:
    """The data-block that a change edits, and the struct in it that holds the setting."""
    if (change.kind, change.setting) not in SETTINGS:
        raise SceneProofError(f"'{change.setting}' is not a shadow setting")
    if change.kind == "scene":
        return scene, scene.eevee
    block: Dynamic = (bpy.data.materials if change.kind == "material" else objects_by_name()).get(change.name)
    if block and change.kind == "light":
        block = block.data if block.type == "LIGHT" else None
    if block is None:
        raise SceneProofError(f"there is no {change.kind} named '{change.name}' any more")
    return block, block


def _rendered(branch: bpy.types.LayerCollection) -> Iterator[bpy.types.Object]:
    if not branch.exclude and not branch.collection.hide_render:
        yield from (obj for obj in branch.collection.objects if not obj.hide_render)
        for child in branch.children:
            yield from _rendered(child)


def _lights_in(
    obj: bpy.types.Object, matrix: Floats, depth: int = 0
) -> Iterator[tuple[bpy.types.Object, Floats]]:
    if obj.type == "LIGHT":
        yield obj, matrix
    collection = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    if collection and depth < MAX_INSTANCE_DEPTH:
        origin = matrix @ translation(-np.array(collection.instance_offset))
        for member in collection.all_objects:
            if member.type in ("LIGHT", "EMPTY") and not member.hide_render:
                yield from _lights_in(member, origin @ _world_matrix(member), depth + 1)


def _world_matrix(obj: bpy.types.Object) -> Floats:
    """Blender leaves the matrix of an object that no viewport shows at the identity."""
    matrix = matrix_of(obj.matrix_world)
    if (matrix != np.eye(4)).any():
        return matrix
    parent = _world_matrix(obj.parent) @ matrix_of(obj.matrix_parent_inverse) if obj.parent else matrix
    return parent @ matrix_of(obj.matrix_basis)


def _lamp(
    name: str,
    obj: bpy.types.Object,
    matrix: Floats,
    names: dict[bpy.types.Object, str],
    linkable: list[bpy.types.Object],
    threshold: float | None,
) -> PlacedLamp:
    light, linking = dynamic(obj.data), obj.light_linking
    size = light.angle if light.type == "SUN" else 2 * light.shadow_soft_size
    if light.type == "AREA":
        size = light.size * float(np.linalg.norm(matrix[:3, 0]))
    blockers, receivers = (
        _linked(c, linkable) for c in (linking.blocker_collection, linking.receiver_collection)
    )
    return PlacedLamp(
        name=name,
        source=names[obj],
        kind=light.type,
        matrix=matrix,
        strength=light.energy * sum(light.color) / 3 * 2 ** getattr(light, "exposure", 0),
        size=size,
        casts=light.use_shadow,
        texel_limit=light.shadow_maximum_resolution,
        filter_radius=light.shadow_filter_radius,
        cone=light.spot_size if light.type == "SPOT" else 2 * np.pi,
        reach=_reach(light, threshold),
        is_limit_absolute=getattr(light, "use_absolute_resolution", False),
        is_jittered=light.use_shadow_jitter,
        unblocked_by=() if blockers is None else tuple(names[o] for o in linkable if o not in blockers),
        linked_to=None if receivers is None else tuple(sorted(names[o] for o in receivers)),
    )


def _reach(light: Dynamic, threshold: float | None) -> float:
    """Where EEVEE cuts a lamp off, given the scene's Light Threshold. Cycles has none."""
    if threshold is None or light.type == "SUN":
        return np.inf
    if light.use_custom_distance:
        return float(light.cutoff_distance)
    power = abs(light.energy) * max(light.color) * 2 ** getattr(light, "exposure", 0) / 100
    return float(np.sqrt(power * max(light.diffuse_factor, light.specular_factor) / max(threshold, 1e-16)))


def _linked(
    collection: bpy.types.Collection | None, objects: list[bpy.types.Object]
) -> set[bpy.types.Object] | None:
    """The objects that a linking collection lets through; None where there is none."""
    if collection is None or not objects:
        return None
    states: dict[str, set[bpy.types.Object]] = {"INCLUDE": set(), "EXCLUDE": set()}
    for child, entry in zip(collection.children, collection.collection_children, strict=True):
        states[entry.light_linking.link_state].update(child.all_objects)
    for obj, member in zip(collection.objects, collection.collection_objects, strict=True):
        states[member.light_linking.link_state].add(obj)
    return (states["INCLUDE"] or set(objects)) - states["EXCLUDE"]


def _ambient(world: Dynamic) -> float:
    if world is None or not compat.uses_nodes(world):
        return float(np.pi * np.mean(world.color)) if world else 0.0
    colors = ((node.inputs[0], node.inputs[1]) for node in world.node_tree.nodes if node.type == "BACKGROUND")
    levels = [(_SKY if c.is_linked else np.mean(c.default_value[:3])) * s.default_value for c, s in colors]
    return float(np.pi * max(min(levels, default=0.0), 0.0))
