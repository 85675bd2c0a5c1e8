"""Reads the objects of the open scene that would ship. Arrays are read, and clips played, only on demand."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import bpy
import numpy as np

from ...core.contract.contract_arrays import ClipFrame, ClipMotion, Deformation, PlainMesh, Stored
from ...core.contract.contract_evidence import ClipRequest
from ...core.contract.shipped_objects import (
    ABSOLUTE_KEYS,
    PINNED_KEY,
    REST_POSITION,
    ClipEntry,
    ObjectRole,
    Placement,
    RestBone,
    ShippedObject,
    SkinEntry,
    as_rows,
)
from ...core.exchange.animation_setup import plain_name
from ...core.geometry.arrays import Floats, translation
from ...core.geometry.surface import surface_of
from ...core.io.digest import digest
from ...core.scene.engine_names import Purpose, companion_of
from ...core.scene.lod_names import level_of
from ...core.scene.rendered_scene import Scene
from ...core.scene.visible_art import is_named_as_collider
from .. import compat
from ..render.overrides import Overrides
from ..rna import dynamic, matrices_in, matrix_of, read, read_indices
from ..scene.naming import objects_by_name
from ..scene.object_references import lineage, objects_read_by
from ..scene.read_controls import modifiers_of
from ..scene.read_skins import read_skins
from .clip_digests import MechanismReader, curves_digest, steering_of
from .clip_playing import sample_clips
from .custom_properties import CustomPropertyReader
from .deformations import deformation_of, stack_digest, telling_frames
from .find_clips import BlenderClip, find_clips, members_of
from .mesh_contract import ArraySources, MeshContract, layers_written_by

_MARKER = PlainMesh(
    np.array([(1, 0, 0), (0, 1.5, 0), (0, 0, 2), (-1, -1, -1)]) * 0.1,
    np.array([(0, 1, 2), (0, 3, 1), (1, 3, 2), (2, 3, 0)]),
)


class Instanced(NamedTuple):
    """An object of the reference that is in the scene through a collection instance now."""

    obj: bpy.types.Object
    role: ObjectRole
    holder: str
    placing: Floats


def find_instanced(
    scene: bpy.types.Scene, before: Mapping[str, ShippedObject], partners: Mapping[str, str]
) -> dict[str, Instanced]:
    """Inside each instance that has taken the place of one of its own objects. It still ships them."""
    found, own = {}, objects_by_name(scene)
    names = cache(lambda: {obj: name for name, obj in objects_by_name().items()})
    for old, new in partners.items():
        holder = own.get(new)
        if old not in own and holder and holder.instance_type == "COLLECTION" and holder.instance_collection:
            source = holder.instance_collection
            placing = matrix_of(holder.matrix_world) @ translation(-np.array(source.instance_offset))
            inside = {names()[obj]: obj for obj in source.all_objects}
            for name in sorted(inside.keys() & before.keys() - own.keys()) if old in inside else ():
                found[name] = Instanced(inside[name], before[name].role, new, placing)
    return found


class ContractReader:
    def __init__(
        self,
        blender_scene: bpy.types.Scene,
        scene: Scene,
        unseen_before: Collection[str] = (),
        instanced: Mapping[str, Instanced] | None = None,
    ) -> None:
        """`unseen_before` names the reference's empties and companions. They count, whatever they are now."""
        self._blender_scene, self._all = blender_scene, objects_by_name(blender_scene)
        self._names = {obj: name for name, obj in objects_by_name().items()}
        self._rendered = {obj.name: obj for obj in scene.objects}
        self._wanted = set(map(plain_name, unseen_before))
        self._sources: ArraySources = {}
        self._mesh = cache(partial(MeshContract, sources=self._sources))
        self._matrices, self._properties = cache(self._rest_matrices), CustomPropertyReader()
        self._bases = dict(zip(bpy.data.objects, matrices_in(bpy.data.objects, "matrix_basis"), strict=True))
        roles = self._roles()
        for name, (obj, role, _, placing) in (instanced or {}).items():
            self._all[name], roles[name] = obj, role
            self._bases[obj] = self._bases[obj] if obj.parent else placing @ self._bases[obj]
        self._shipped = {name: self._all[name] for name in roles}
        self._skins = scene.inventory.skins | read_skins(
            {name: obj for name, obj in self._shipped.items() if name not in scene.inventory.skins}
        )
        self._holding = {(o.parent, o.parent_bone) for o in self._shipped.values() if o.parent_type == "BONE"}
        self._parents = {obj.parent for obj in self._shipped.values()}
        self.clips = find_clips(self._shipped, scene.is_imported)
        self._entries = entries = self._clip_entries()
        self._stances = cache(self._telling_frames)
        self.objects = {name: self._read(name, role, entries[name]) for name, role in roles.items()}

    def read(self, digest: str, kind: type[Stored]) -> Stored:
        value = self._sources[digest]()
        assert isinstance(value, kind)
        return value

    def play(self, requests: Iterable[ClipRequest]) -> Iterator[tuple[ClipRequest, ClipMotion]]:
        """Props that play their clips already are played all at once."""
        batches: dict[str | None, list[ClipRequest]] = defaultdict(list)
        for request in requests:
            is_running = all(p.is_active and not p.obj.pose for p in self.clips[request.clip].players)
            batches[None if is_running else request.clip].append(request)
        for name, batch in batches.items():
            frames = np.unique(np.concatenate([request.frames for request in batch]))
            objects = list(dict.fromkeys(self._all[request.object] for request in batch))
            clips = [self.clips[name]] if name else []
            motions = sample_clips(self._blender_scene, clips, objects, frames.tolist(), self._holding)
            by_object = dict(zip(objects, motions, strict=True))
            for request in batch:
                obj, clip = self._all[request.object], self.clips[request.clip]
                motion = by_object[obj].at(np.searchsorted(frames, request.frames))
                keyed = sorted(m for player in clip.players if player.owner == obj for m in player.members)
                moved = _moved_keys(obj, clip) if motion.keys else set()
                keys = {key: column for column, key in enumerate(motion.keys) if key in moved}
                motion = replace(
                    motion, keys=tuple(keys), key_values=motion.key_values[:, list(keys.values())]
                )
                if not self._is_placed(obj, clip):
                    motion = replace(motion, own_turns=np.empty((0, 3, 3)), own_shifts=np.empty((0, 3)))
                yield request, replace(motion, keyed_bones=tuple(keyed))

    def deformation(
        self, rig: str, meshes: Sequence[str], stances: Sequence[ClipFrame] | None = None
    ) -> Deformation:
        stances = self._stances(rig) if stances is None else stances
        objects = [self._all[name] for name in meshes]
        return deformation_of(self._blender_scene, self._all[rig], objects, stances, self.clips)

    def _telling_frames(self, rig: str) -> list[ClipFrame]:
        clips = [self.clips[name] for name in self._entries[rig]]
        return telling_frames(self._blender_scene, self._all[rig], clips)

    def rest_mesh(self, name: str) -> PlainMesh:
        obj, shipped = self._all[name], self.objects[name]
        if obj.type == "MESH" and (shipped.skin or shipped.shape_keys or name not in self._rendered):
            return self._mesh(obj.data).rest_mesh()
        if name not in self._rendered:
            return _MARKER
        surface = surface_of(self._rendered[name])
        return PlainMesh(surface.vertices, surface.triangles)

    def mesh_name(self, name: str) -> str:
        data = self._all[name].data
        return str(data.name_full) if data else name

    def keys_in_use(self, name: str) -> set[str]:
        keys = self._all[name].data.shape_keys
        return {key.name for key in keys.key_blocks if key.value} | members_of(compat.animated_paths(keys))

    def _roles(self) -> dict[str, ObjectRole]:
        """Cutters, reference images, force fields and mere targets would never ship, and have none."""
        roles, empties = {}, {}
        for name, obj in self._all.items():
            if name in self._rendered:
                roles[name] = ObjectRole.SURFACE
            elif obj.type == "ARMATURE" and not obj.data.is_missing:
                roles[name] = ObjectRole.RIG
            elif obj.type == "MESH" and (self._is_wanted(name) or _is_companion(name)):
                roles[name] = ObjectRole.COMPANION
            elif obj.type == "EMPTY":
                empties[name] = obj
        if empties:
            everything = self._all.values()
            aids = {aid for obj in everything for aid in (*steering_of(obj), *_modifier_inputs(obj))}
            aids |= {obj.data.dof.focus_object for obj in everything if obj.type == "CAMERA"}
            holders = {parent for name in roles for parent in lineage(self._all[name])[1:]}
            crews = {
                parent for obj in everything if obj.type in ("CAMERA", "LIGHT") for parent in lineage(obj)
            }
            for name, obj in empties.items():
                is_named = self._is_wanted(name) or _is_companion(name)
                if is_named or obj in holders or not (obj in aids or obj in crews or _is_aid(name, obj)):
                    roles[name] = ObjectRole.EMPTY
        return dict(sorted(roles.items()))

    def _is_wanted(self, name: str) -> bool:
        return bool(self._wanted) and plain_name(name) in self._wanted

    def _read(self, name: str, role: ObjectRole, clips: dict[str, ClipEntry]) -> ShippedObject:
        obj, rendered = self._all[name], self._rendered.get(name)
        drawn = [key.partition("'")[2][:-1] for key in rendered.controls] if rendered else []
        placement = self._placement(obj)
        if rendered and (clips or placement.bone or obj in self._parents):
            placement = replace(placement, box=tuple(rendered.world_box.round(6).ravel().tolist()))
        shipped = partial(
            ShippedObject, role, placement, clips=clips, properties=self._properties.of(obj, drawn)
        )
        if role is ObjectRole.RIG:
            return shipped(bones=_bones(obj), frozen_by=REST_POSITION * (obj.data.pose_position == "REST"))
        slots = [slot.material for slot in obj.material_slots]
        if obj.type != "MESH":
            return shipped(materials={m.name: slots.index(m) for m in slots if m})
        mesh, rig = self._mesh(obj.data), obj.find_armature() if name in self._skins else None
        layers = mesh.layers(rendered, not obj.modifiers)
        used = [slots[min(max(index, 0), len(slots) - 1)] for index in mesh.used_slots if slots]
        is_modified = any(modifier.type != "ARMATURE" for modifier in obj.modifiers)
        if rendered and is_modified and all(part.mesh.layers for part in rendered.parts):
            # Nodes may make a mesh of their own, and then nothing of the stored one ships.
            kept = {key.partition("'")[2][:-1] for part in rendered.parts for key in part.mesh.layers}
            layers = [{n: e for n, e in found.items() if n in kept} for found in layers]
            used = [m for m in used if m and any(m.name == shown.name for shown in rendered.materials)]
        if written := is_modified and layers_written_by(obj):
            layers = [
                {name: replace(entry, is_rewritten=name in written) for name, entry in found.items()}
                for found in layers
            ]
        uv_maps, colors, attributes = layers
        has_surface = role is ObjectRole.COMPANION or self._is_wanted(name)
        return shipped(
            surface=self._surface(obj, is_modified) if has_surface else "",
            is_modified=is_modified,
            frozen_by=_freezing_keys(obj),
            skin=self._skin(name, rig) if rig else None,
            shape_keys=mesh.shape_keys(obj),
            uv_maps=uv_maps,
            colors=colors,
            attributes=attributes,
            materials={material.name: slots.index(material) for material in used if material},
        )

    def _skin(self, name: str, rig: bpy.types.Object) -> SkinEntry | None:
        obj = self._all[name]
        skin = self._mesh(obj.data).skin(obj, self._skins[name], self._names[rig], rig)
        if not (skin and skin.rig in self._shipped and (stack := stack_digest(obj, rig))):
            return skin
        clips = {clip: entry.digest for clip, entry in self._entries[skin.rig].items()}
        rests = matrices_in(rig.data.bones, "matrix_local").round(5) + 0.0
        place = as_rows((np.linalg.pinv(self._matrices(rig)[0]) @ self._matrices(obj)[0]).round(5))
        poses = digest(skin.digest, skin.points, stack, clips, rests, place)
        self._sources[poses] = partial(self.deformation, skin.rig, [name])
        return replace(skin, stack=stack, poses=poses)

    def _placement(self, obj: bpy.types.Object) -> Placement:
        world, local = self._matrices(obj)
        is_steered = bool(obj.constraints) or (
            obj.parent is not None and obj.parent_type.startswith("VERTEX")
        )
        is_steered |= bool(obj.animation_data and obj.animation_data.drivers and not obj.pose)
        parents = tuple(self._names[parent] for parent in lineage(obj)[1:])
        bone = obj.parent_bone if parents and obj.parent_type == "BONE" else ""
        return Placement(as_rows(world), as_rows(local) if parents else (), parents, bone, is_steered)

    def _rest_matrices(self, obj: bpy.types.Object) -> tuple[Floats, Floats]:
        """In the world, and in its parent's space. Blender does not evaluate an object that is disabled."""
        if not (parent := obj.parent):
            return self._bases[obj], self._bases[obj]
        local = matrix_of(obj.matrix_parent_inverse @ obj.matrix_basis)
        bone = parent.data.bones.get(obj.parent_bone) if obj.parent_type == "BONE" and parent.pose else None
        if bone and not bone.use_relative_parent:
            local = matrix_of(bone.matrix_local) @ translation(np.array([0, bone.length, 0])) @ local
        return self._matrices(parent)[0] @ local, local

    def _surface(self, obj: bpy.types.Object, is_modified: bool) -> str:
        mesh = self._mesh(obj.data)
        key = digest(mesh.points, "surface", [(m.kind, m.settings) for m in modifiers_of(obj)])
        self._sources[key] = partial(self._evaluated_mesh, obj) if is_modified else mesh.rest_mesh
        return key

    def _evaluated_mesh(self, obj: bpy.types.Object) -> PlainMesh:
        with Overrides() as changes:
            changes.override(obj, hide_viewport=False)
            for modifier in obj.modifiers:
                changes.override(modifier, show_viewport=modifier.show_render and modifier.type != "ARMATURE")
            stage = changes.add_scene(self._blender_scene, [obj])
            stage.frame_set(stage.frame_current)
            mesh = obj.evaluated_get(stage.view_layers[0].depsgraph).data
            triangles = read_indices(mesh.loop_triangles, "vertices", 3)
            return PlainMesh(read(mesh.vertices, "co", np.float32, 3), triangles)

    def _clip_entries(self) -> dict[str, dict[str, ClipEntry]]:
        entries: dict[str, dict[str, ClipEntry]] = defaultdict(dict)
        mechanisms, steered = MechanismReader(), defaultdict(list)
        for obj in self._shipped.values() if self.clips else ():
            for other in mechanisms.inputs_of(obj):
                steered[other].append(obj)
        for clip in self.clips.values():
            curves = digest(sorted({curves_digest(player.curves) for player in clip.players}))
            parts = {obj: (player, False) for player in clip.players for obj in steered[player.obj]}
            parts |= {player.obj: (player, True) for player in clip.players}
            for obj, (player, is_own) in parts.items():
                own = [curves_digest(p.curves) for p in clip.players if p.obj == obj and len(parts) > 1]
                place = as_rows(self._matrices(obj)[1]) if self._is_placed(obj, clip) else None
                held = sorted(bone for rig, bone in self._holding if rig == obj)
                key = digest(curves, own, clip.span, mechanisms.digest_of(obj), place, held)
                aliases = tuple(sorted(player.aliases))
                entries[self._names[obj]][clip.name] = ClipEntry(
                    key, curves, *clip.span, player.use, is_own, aliases, place is not None
                )
        return entries

    def _is_placed(self, obj: bpy.types.Object, clip: BlenderClip) -> bool:
        is_keyed = any(player.obj == obj and player.places_object for player in clip.players)
        return is_keyed or self._placement(obj).is_steered


def _moved_keys(obj: bpy.types.Object, clip: BlenderClip) -> set[str]:
    """Any other shape key only keeps the value that it was left at."""
    keys = obj.data.shape_keys
    driven = (
        members_of(curve.data_path for curve in keys.animation_data.drivers) if keys.animation_data else set()
    )
    return driven.union(*(player.members for player in clip.players if player.owner == keys))


def _freezing_keys(obj: bpy.types.Object) -> str:
    if not (keys := obj.data.shape_keys):
        return ""
    return PINNED_KEY * obj.show_only_shape_key if keys.use_relative else ABSOLUTE_KEYS


def _bones(rig: bpy.types.Object) -> dict[str, RestBone]:
    bones = rig.data.bones
    found = {
        bone.name: RestBone(
            bone.parent.name if bone.parent else "", as_rows(rest), round(bone.length, 7), bone.use_deform
        )
        for bone, rest in zip(bones, matrices_in(bones, "matrix_local"), strict=True)
    }
    return dict(sorted(found.items()))


def _is_companion(name: str) -> bool:
    if companion := companion_of(name):
        return companion.purpose is not Purpose.NOT_IMPORTED
    return bool(level_of(name) or is_named_as_collider(name))


def _is_aid(name: str, obj: bpy.types.Object) -> bool:
    is_field = obj.field and obj.field.type != "NONE"
    is_instancer = obj.instance_type == "COLLECTION"
    is_joint = obj.rigid_body_constraint is not None
    return bool(
        obj.empty_display_type == "IMAGE" or is_field or is_instancer or is_joint or companion_of(name)
    )


def _modifier_inputs(obj: bpy.types.Object) -> list[bpy.types.Object]:
    return objects_read_by(obj) if dynamic(obj).modifiers else []
