"""Saves each prop of the open kit as a small file, in which it stands alone at the world's origin.

In the worker: the open file is spoiled.
"""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.errors import SceneProofError
from ...core.exchange.conversion import level_shift
from ...core.geometry.arrays import diagonal
from ...core.scene.lod_names import level_of
from .. import compat
from ..files.remapping import remapping_to
from ..render.overrides import Overrides
from ..rna import dynamic
from ..scene.object_references import lineage, reachable
from .find_props import Prop, Shelf, world_box

_PLACING = ("location", "rotation_", "scale", "delta_")


def settled_shelf() -> Shelf:
    """At the first frame and without physics, so that where the playhead was left changes no export."""
    scene = bpy.context.scene
    if any(obj.library for obj in scene.objects):
        # A linked object would forget that it was moved.
        bpy.ops.object.make_local(type="ALL")
    if scene.rigidbody_world:
        bpy.ops.rigidbody.world_remove()
    scene.frame_set(scene.frame_start)
    return Shelf()


def clear_shelf() -> None:
    """What a prop depends on, such as a cutter, stays in the file, and out of the scene."""
    scene = bpy.context.scene
    for child in list(scene.collection.children):
        scene.collection.children.unlink(child)
    for obj in list(scene.collection.objects):
        scene.collection.objects.unlink(obj)
    dynamic(scene).camera = dynamic(scene).background_set = None
    for marker in scene.timeline_markers:
        dynamic(marker).camera = None


def save_prop(shelf: Shelf, prop: Prop, path: Path) -> None:
    """On a shelf that was cleared."""
    members = [shelf.objects[name] for name in prop.members]
    path.parent.mkdir(parents=True, exist_ok=True)
    with Overrides() as changes:
        changes.callback(bpy.data.collections.remove, collection := bpy.data.collections.new(prop.name))
        bpy.context.scene.collection.children.link(collection)
        for name, obj in zip(prop.members, members, strict=True):
            collection.objects.link(obj)
            # One that is disabled in viewports is not evaluated, and exporters would take it as it once was.
            changes.override(obj, hide_viewport=False, hide_select=False, hide_render=name in shelf.hidden)
        bpy.context.view_layer.update()
        _stack_levels(shelf, prop, changes)
        places = [obj.matrix_world.translation.copy() for obj in members]
        for obj in members:
            if obj.parent and obj.parent not in members:
                _set_free(obj, collection, changes)
        origin = Vector(prop.origin.tolist())
        _move_everything(-origin, members, changes)
        bpy.context.view_layer.update()
        slack = 1e-4 * (diagonal(prop.box) + float(np.abs(prop.origin).max()))
        _hold_in_place({o: place - origin for o, place in zip(members, places, strict=True)}, slack, changes)
        scripts = (text for text in bpy.data.texts if text.use_module)
        blocks: set[bpy.types.ID] = {bpy.context.scene, *scripts, *_kept_clips(members)}
        with remapping_to(path.parent):
            bpy.data.libraries.write(str(path), blocks, path_remap="RELATIVE")


def _hold_in_place(places: Mapping[bpy.types.Object, Vector], slack: float, changes: Overrides) -> None:
    """A constraint that adds its target's place to the object's own has moved it twice."""

    def astray() -> Iterator[bpy.types.Object]:
        return (obj for obj, place in places.items() if (obj.matrix_world.translation - place).length > slack)

    for obj in sorted(astray(), key=lambda obj: len(lineage(obj))):
        gap = places[obj] - obj.matrix_world.translation
        space = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix()
        _move(obj, space.inverted_safe().to_3x3() @ gap, changes)
        bpy.context.view_layer.update()
    if held := next(astray(), None):
        holders = [f"its constraint '{c.name}'" for c in held.constraints if c.enabled and c.influence]
        what = " or ".join(holders) or "a driver or a key"
        raise SceneProofError(f"'{held.name}' cannot be moved to the origin: {what} holds it")


def _stack_levels(shelf: Shelf, prop: Prop, changes: Overrides) -> None:
    """Artists line levels of detail up to compare them. An engine needs them in one place."""
    for name in prop.members:
        if level_of(name) and (owner := shelf.owner_of.get(name)) in prop.members:
            pair = shelf.objects[str(owner)], shelf.objects[name]
            if all(obj.type == "MESH" for obj in pair):
                origins = [np.array(obj.matrix_world.translation) for obj in pair]
                shift = -Vector(
                    level_shift(origins[1] - origins[0], *(world_box([o]) for o in pair)).tolist()
                )
                _move(pair[1], _parent_space(pair[1]).inverted_safe().to_3x3() @ shift, changes)
                bpy.context.view_layer.update()


def _parent_space(obj: bpy.types.Object) -> Matrix:
    return obj.matrix_world @ obj.matrix_basis.inverted_safe() if obj.parent else Matrix()


def _set_free(obj: bpy.types.Object, collection: bpy.types.Collection, changes: Overrides) -> None:
    """From a parent that does not ship with it."""
    parent, inverse, basis = obj.parent, obj.matrix_parent_inverse.copy(), obj.matrix_basis.copy()
    space, kind = _parent_space(obj), obj.parent_type
    changes.keep(obj, "location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
    for name, value in (("matrix_parent_inverse", inverse), ("parent_type", kind), ("parent", parent)):
        changes.callback(setattr, obj, name, value)
    dynamic(obj).parent = None
    if not any(path.startswith(_PLACING) for path in compat.animated_paths(obj)):
        obj.matrix_basis = space @ basis
        return
    # Its keys are in the parent's space, which an empty now holds.
    changes.callback(bpy.data.objects.remove, holder := bpy.data.objects.new(f"{obj.name}_Root", None))
    collection.objects.link(holder)
    holder.matrix_basis, obj.parent = space, holder


def _move_everything(shift: Vector, members: Collection[bpy.types.Object], changes: Overrides) -> None:
    """A mirror's pivot, a cutter and the source of an instance must keep their places around the prop."""
    own = _instanced_shifts(members)
    for obj in bpy.data.objects:
        holds = (c for c in obj.constraints if c.type == "CHILD_OF" and c.enabled and c.influence)
        if not (obj.parent or obj.library or any(dynamic(constraint).target for constraint in holds)):
            _move(obj, own.get(obj, shift), changes)
    for collection in bpy.data.collections:
        if (objects := list(collection.all_objects)) and not any(obj.library for obj in objects):
            offset = collection.instance_offset + own.get(objects[0], shift)
            changes.override(collection, instance_offset=offset)


def _instanced_shifts(members: Collection[bpy.types.Object]) -> dict[bpy.types.Object, Vector]:
    """What the prop only instances goes to the origin by itself, or the export would tell where it stood."""
    reached = reachable(
        members, lambda obj: obj.instance_collection.all_objects if obj.instance_collection else ()
    )
    sources = {obj.instance_collection for obj in reached if obj.instance_collection}
    shifts = {obj: -source.instance_offset for source in sources for obj in source.all_objects}
    is_apart = len(shifts) == sum(len(source.all_objects) for source in sources) and all(
        obj not in members and (not obj.parent or obj.parent in shifts) for obj in shifts
    )
    return shifts if is_apart else {}


def _move(obj: bpy.types.Object, shift: Vector, changes: Overrides) -> None:
    name = "delta_location" if "location" in compat.animated_paths(obj) else "location"
    changes.override(obj, **{name: getattr(obj, name) + shift})


def _kept_clips(members: Collection[bpy.types.Object]) -> Iterator[bpy.types.Action]:
    """Those that nothing plays or has stashed belong to the rigs that have their bones."""
    rigs = [obj for obj in members if obj.type == "ARMATURE"]
    for action in bpy.data.actions if rigs else ():
        if action.users == action.use_fake_user:
            paths = {curve.data_path for curve in compat.curves_of(action)}
            bones = [path for path in paths if path.startswith("pose.bones[")]
            if any(2 * sum(_has_path(rig, path) for path in bones) > len(bones) for rig in rigs):
                yield action


def _has_path(obj: bpy.types.Object, path: str) -> bool:
    try:
        obj.path_resolve(path)
    except ValueError:
        return False
    return True
