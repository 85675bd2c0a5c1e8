"""Turns the instances of a dependency graph into objects with all that they instance."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import field, replace

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.geometry.arrays import Floats, dot, finite, inverse, is_invertible, lengths, translation
from ...core.lazy_dataclass import dataclass
from ...core.scene.drawings import drawn_mesh
from ...core.scene.lighting import Lamp, Lighting
from ...core.scene.rendered_scene import IN_PLACE, STROKES, Detail, Mesh, Part, RenderedObject
from ..rna import Dynamic, dynamic, matrix_of
from .fingerprints import fingerprint_of
from .naming import objects_by_name
from .object_references import lineage, objects_read_by
from .read_controls import controls_of, has_lost_font, modifiers_of, shader_controls
from .read_drawings import GREASE_PENCIL, read_drawings
from .read_lighting import read_lamp, read_sky
from .read_materials import MaterialReader
from .read_meshes import ArrayPool, extent_only, read_mesh, read_particle_hair, read_points

_UNMESHED = {"CURVES": "hair", "POINTCLOUD": "points", "VOLUME": "volume"}


@dataclass
class _PlacedPart:
    """A part while its placements are still being counted."""

    part: Part
    controls: dict[str, str]
    matrices: list[Matrix] = field(default_factory=list)


class _Uninstanced:
    """An object, as the dependency graph would list it among its instances."""

    is_instance, show_self, show_particles = False, True, False

    def __init__(self, obj: bpy.types.Object) -> None:
        self.object, self.matrix_world = obj, obj.matrix_world


class ObjectReader:
    def __init__(self, details: Detail, only: Container[str] | None) -> None:
        self._only = only
        self.objects: dict[str, RenderedObject] = {}
        self.visited: set[str] = set()
        self._details, self._with_fingerprints = details, bool(details & Detail.LOOKS)
        self._materials = MaterialReader(with_content=self._with_fingerprints)
        self._names = {obj.as_pointer(): name for name, obj in objects_by_name().items()}
        self._meshes: dict[int, Mesh] = {}
        self._pool = ArrayPool()
        self._lamps: dict[str, Lamp] = {}
        self._references: dict[bpy.types.Object, dict[str, str]] = {}

    def start_over(self, only: Container[str]) -> None:
        self._only, self.objects = only, {}

    def lighting(self, scene: bpy.types.Scene) -> Lighting | None:
        if not self._with_fingerprints or self._only is not None:
            return None
        return Lighting(dict(sorted(self._lamps.items())), read_sky(scene.world, self._materials))

    def visit(self, depsgraph: bpy.types.Depsgraph, meshes: Iterable[bpy.types.Object] | None = None) -> None:
        """With `meshes`, only those evaluated objects are read. They must instance nothing."""
        # Each view layer evaluates anew, and may reuse an address.
        self._meshes.clear()
        placed_parts: dict[bpy.types.Object, dict[tuple[int, int, bool], _PlacedPart | None]] = defaultdict(
            dict
        )
        lamp_places: dict[tuple[str, bpy.types.Object], list[Vector]] = defaultdict(list)
        instances: Dynamic = depsgraph.object_instances if meshes is None else map(_Uninstanced, meshes)
        for instance in instances:
            obj, instanced = instance.object, instance.is_instance
            owner = (instance.parent if instanced else obj).original
            if self._only is not None and self._name(owner) not in self._only:
                continue
            # Taken first: the last instance's is freed already, and reading a mesh writes over it.
            matrix, seen = instance.matrix_world.copy(), placed_parts[owner]
            is_lamp = self._with_fingerprints and obj.type == "LIGHT"
            if is_lamp and instanced:
                lamp_places[self._name(obj), owner].append(matrix.translation.copy())
            key = (obj.original.as_pointer(), obj.data.as_pointer() if obj.data else 0, instanced)
            if key not in seen:
                if is_lamp and not (instanced and self._name(obj) in self._lamps):
                    self._lamps[self._name(obj)] = read_lamp(obj, instanced, self._materials)
                seen[key] = self._read_part(obj, owner, instanced) if instance.show_self else None
                if obj.type == "MESH" and instance.show_particles and (hair := read_particle_hair(obj)):
                    part = replace(self._part(obj, hair, instanced), unmeshed="hair")
                    seen[key[0], -1, instanced] = _PlacedPart(part, {}, [matrix])
            if placed := seen[key]:
                placed.matrices.append(matrix)
        for owner, seen in placed_parts.items():
            name = self._name(owner)
            self.visited.add(name)
            found = [placed for placed in seen.values() if placed]
            if not found or not faces_camera(owner) or name in self.objects:
                continue
            if owner.holdout_get(view_layer=depsgraph.view_layer):
                continue
            if rendered := self._rendered_object(owner.evaluated_get(depsgraph), found):
                self.objects[name] = rendered
        for (name, owner), places in lamp_places.items():
            # An instancer that shows a surface is judged itself.
            if self._name(owner) not in self.objects:
                lamp = self._lamps[name]
                copies = {(x, y, z) for x, y, z in (np.nan_to_num(np.array(places)).round(3) + 0.0).tolist()}
                self._lamps[name] = replace(lamp, copies=tuple(sorted(copies.union(lamp.copies))))

    def _name(self, obj: bpy.types.Object) -> str:
        return self._names.get(obj.original.as_pointer()) or obj.name

    def _read_part(
        self, obj: bpy.types.Object, owner: bpy.types.Object, instanced: bool
    ) -> _PlacedPart | None:
        if obj.type in GREASE_PENCIL and self._details & Detail.DRAWINGS and faces_camera(obj):
            return self._read_strokes(obj, owner, instanced)
        # Curves, text and metaballs come a second time, as meshes.
        if (obj.type != "MESH" and obj.type not in _UNMESHED) or not faces_camera(obj):
            return None
        key = obj.data.as_pointer()
        if key not in self._meshes:
            if obj.type == "MESH":
                # Blender duplicates each array that is read. Those of a passing copy go with it.
                self._meshes[key] = read_mesh(obj.to_mesh(), self._details, self._pool)
                obj.to_mesh_clear()
            elif obj.type == "VOLUME":
                self._meshes[key] = extent_only(np.array(obj.bound_box))
            else:
                self._meshes[key] = read_points(obj.data)
        mesh = self._meshes[key]
        if mesh.box is None or (obj.type == "MESH" and not len(mesh.face_starts)):
            return None
        part = self._part(obj, mesh, instanced)
        if instanced:
            part = replace(part, origin=self._origin(obj, owner))
        return _PlacedPart(part, shader_controls(obj, part.used_materials) if instanced else {})

    def _read_strokes(
        self, obj: bpy.types.Object, owner: bpy.types.Object, instanced: bool
    ) -> _PlacedPart | None:
        if not (drawn := drawn_mesh(list(read_drawings(obj)))):
            return None
        origin = self._origin(obj, owner) if instanced else ""
        return _PlacedPart(
            Part(self._name(obj), *drawn, IN_PLACE, instanced, obj.data.name, STROKES, origin), {}
        )

    def _origin(self, obj: bpy.types.Object, owner: bpy.types.Object) -> str:
        if obj.original != owner:
            return self._name(obj)
        # Geometry that nodes took from an object keeps only the name of its data.
        if owner not in self._references:
            others = objects_read_by(owner)
            self._references[owner] = {other.data.name: self._name(other) for other in others if other.data}
        return self._references[owner].get(obj.data.name, "")

    def _part(self, obj: bpy.types.Object, mesh: Mesh, instanced: bool) -> Part:
        materials = tuple(self._materials.material(slot.material) for slot in obj.material_slots)
        return Part(
            source=self._name(obj),
            mesh=mesh,
            materials=materials,
            placements=IN_PLACE,
            is_instanced=instanced,
            data_name=obj.original.data.name_full if obj.original.data else "",
            unmeshed=_UNMESHED.get(obj.type, ""),
        )

    def _rendered_object(
        self, obj: bpy.types.Object, placed_parts: list[_PlacedPart]
    ) -> RenderedObject | None:
        world = matrix_of(obj.matrix_world)
        is_sound = is_invertible(world)
        matrix = world if is_sound else translation(np.nan_to_num(world[:3, 3], posinf=0, neginf=0))
        parts = []
        for placed in placed_parts:
            if is_sound and not placed.part.is_instanced:
                parts.append(placed.part)
                continue
            matrices = finite(matrix_of(placed.matrices))
            # What is scaled to a line or a point shows nothing.
            axes = matrices[:, :3, :3].transpose(2, 0, 1)
            faces = lengths(np.cross(axes, np.roll(axes, 1, axis=0))).max(axis=0, initial=0)
            matrices = matrices[faces > 1e-15 * dot(axes, axes).max(axis=0, initial=0)]
            if len(matrices):
                parts.append(replace(placed.part, placements=_relative(matrices, matrix)))
        if not parts:
            return None
        materials = dict.fromkeys(material for part in parts for material in part.used_materials)
        original, *ancestors = lineage(dynamic(obj.original))
        rendered = RenderedObject(
            name=self._name(obj),
            matrix=matrix,
            parts=tuple(parts),
            parents=tuple(self._name(parent) for parent in ancestors),
            data_name=original.data.name if original.data else "",
            modifiers=modifiers_of(obj),
            is_moving=any(map(_is_moving, (original, *ancestors))),
            controls=controls_of(obj, materials),
            has_lost_font=has_lost_font(obj),
        )
        if self._with_fingerprints:
            borrowed = [placed.controls for placed in placed_parts]
            rendered = replace(rendered, fingerprint=fingerprint_of(rendered, borrowed))
        return rendered


def _relative(matrices: Floats, owner: Floats) -> Floats:
    placements: Floats = inverse(owner) @ matrices
    placements[(matrices == owner).all(axis=(1, 2))] = np.eye(4)
    return placements


def faces_camera(obj: bpy.types.Object) -> bool:
    return bool(obj.visible_camera and not obj.is_holdout and not obj.is_shadow_catcher)


def is_holdout(obj: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    """By its own switch, or by that of its collection in a view layer."""
    layers = (layer for layer in scene.view_layers if layer.use)
    return obj.is_holdout or any(obj.holdout_get(view_layer=layer) for layer in layers)


def _is_moving(obj: bpy.types.Object) -> bool:
    keys, body = obj.animation_data, obj.rigid_body
    is_keyed = keys and (keys.action or keys.drivers or keys.nla_tracks)
    is_simulated = any(modifier.type in ("CLOTH", "SOFT_BODY") for modifier in obj.modifiers)
    return bool(is_keyed or is_simulated or obj.constraints or (body and body.type == "ACTIVE"))
