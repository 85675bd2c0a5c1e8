"""Reads a scene into evidence: every object that a render shows, with all that it instances."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats, dot, inverse, is_invertible, lengths, translation
from ..core.digest import digest
from ..core.evidence import AGAINST_BASELINE, IN_PLACE, NOT_LOADED, Mesh, Need, Part, Scene, Subject
from ..core.levels import SWITCH_PROPERTY, level_of
from ..core.lighting import Lamp, Lighting
from ..core.shading import Material
from ..core.wording import Units
from .controls import controls_of, modifiers_of, shader_controls
from .inventory import take_inventory
from .lighting import read_lamp, read_sky
from .materials import MaterialReader
from .meshes import extent_only, read_mesh, read_particle_hair, read_points
from .references import objects_read_by
from .render_state import visit_rendered
from .rna import matrix_of

_UNMESHED = {"CURVES": "hair", "POINTCLOUD": "points", "VOLUME": "volume"}
_SCRIPT_NODES = ("ShaderNodeScript", "ShaderNodeParticleInfo", "ShaderNodeTexPointDensity")


@dataclass
class _Sighting:
    """A part while its placements are still being counted."""

    part: Part
    controls: dict[str, str]
    matrices: list[Any] = field(default_factory=list)


def survey(
    blender_scene: Any, needs: Need, path: Path | None = None, only: Container[str] | None = None
) -> Scene:
    """`path` is the file as the user knows it, where a copy or an import of it is open.

    With `only`, no other object is read.
    """
    bpy.context.window.scene = blender_scene
    reader = _Reader(needs, only)
    visit_rendered(blender_scene, reader.visit)
    settings = blender_scene.unit_settings
    in_scene = set(blender_scene.objects)
    objects = {name: obj for name, obj in objects_by_name().items() if obj in in_scene}
    scene = Scene(
        name=blender_scene.name,
        units=Units(settings.system, settings.scale_length if settings.system != "NONE" else 1.0),
        frame=blender_scene.frame_current,
        subjects=tuple(subject for _, subject in sorted(reader.subjects.items())),
        unseen={
            name: _why_unseen(obj, name in reader.visited)
            for name, obj in objects.items()
            if name not in reader.subjects
        },
        missing_libraries=tuple(sorted(lib.filepath for lib in bpy.data.libraries if lib.is_missing)),
        camera_positions=_positions(obj for obj in objects.values() if obj.type == "CAMERA"),
        lamp_positions=_positions(o for o in objects.values() if o.type == "LIGHT" and o.data.type != "SUN"),
        is_imported=not bpy.data.filepath,
        lighting=reader.lighting(blender_scene),
    )
    if needs & Need.LEVELS:
        scene = _with_levels(scene, {name: obj for name, obj in objects.items() if level_of(name)})
    return replace(scene, inventory=take_inventory(blender_scene, objects_by_name(), scene, needs, path))


def survey_frames(
    blender_scene: Any, frames: Mapping[str, Sequence[int]], take: Callable[[int, Subject], None]
) -> None:
    """Hands over each named object at each of its frames, in order of time."""
    reader, done = _Reader(Need.SCENE, None), set()

    def visit(depsgraph: Any) -> None:
        frame = depsgraph.scene_eval.frame_current
        reader.start_over(
            {name for name, wanted in frames.items() if frame in wanted and (name, frame) not in done}
        )
        reader.visit(depsgraph)
        for name, subject in reader.subjects.items():
            done.add((name, frame))
            take(frame, subject)

    if every := sorted({frame for wanted in frames.values() for frame in wanted}):
        visit_rendered(blender_scene, visit, every)


def _with_levels(scene: Scene, levels: dict[str, Any]) -> Scene:
    """Coarser levels are usually hidden, so they are shown for a moment in a scene of their own."""
    stated = {name: obj.get(SWITCH_PROPERTY) for name, obj in levels.items()}
    distances = {name: float(d) for name, d in stated.items() if isinstance(d, int | float) and d > 0}
    hidden = {obj: obj.hide_render for name, obj in levels.items() if name in scene.unseen}
    reader = _Reader(Need.SCENE, None)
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
    return replace(scene, hidden_levels=tuple(reader.subjects.values()), switch_distances=distances)


def objects_by_name() -> dict[str, Any]:
    """A linked object goes by its full name where another object has the same short one."""
    uses = Counter(obj.name for obj in bpy.data.objects)
    return {obj.name if uses[obj.name] == 1 else obj.name_full: obj for obj in bpy.data.objects}


class _Reader:
    def __init__(self, needs: Need, only: Container[str] | None) -> None:
        self._only = only
        self.subjects: dict[str, Subject] = {}
        self.visited: set[str] = set()
        self._needs, self._with_fingerprints = needs, bool(needs & AGAINST_BASELINE)
        self._materials = MaterialReader(with_content=self._with_fingerprints)
        self._names = {obj.as_pointer(): name for name, obj in objects_by_name().items()}
        self._meshes: dict[int, Mesh] = {}
        self._digests: dict[Mesh, str] = {}
        self._lamps: dict[str, Lamp] = {}
        self._references: dict[Any, dict[str, str]] = {}

    def start_over(self, only: Container[str]) -> None:
        self._only, self.subjects = only, {}

    def lighting(self, scene: Any) -> Lighting | None:
        if not self._with_fingerprints or self._only is not None:
            return None
        return Lighting(dict(sorted(self._lamps.items())), read_sky(scene.world, self._materials))

    def visit(self, depsgraph: Any) -> None:
        # Each view layer evaluates anew, and may reuse an address.
        self._meshes.clear()
        sightings: dict[Any, dict[tuple[int, int, bool], _Sighting | None]] = defaultdict(dict)
        for instance in depsgraph.object_instances:
            obj, instanced = instance.object, instance.is_instance
            owner = (instance.parent if instanced else obj).original
            if self._only is not None and self._name(owner) not in self._only:
                continue
            seen = sightings[owner]
            key = (obj.original.as_pointer(), obj.data.as_pointer() if obj.data else 0, instanced)
            if key not in seen:
                if (
                    obj.type == "LIGHT"
                    and self._with_fingerprints
                    and not (instanced and self._name(obj) in self._lamps)
                ):
                    self._lamps[self._name(obj)] = read_lamp(obj, instanced, self._materials)
                seen[key] = self._sight(obj, owner, instanced) if instance.show_self else None
                if obj.type == "MESH" and instance.show_particles and (hair := read_particle_hair(obj)):
                    part = replace(self._part(obj, hair, instanced), unmeshed="hair")
                    seen[key[0], -1, instanced] = _Sighting(part, {}, [instance.matrix_world.copy()])
            if sighting := seen[key]:
                sighting.matrices.append(instance.matrix_world.copy())
        for owner, seen in sightings.items():
            name = self._name(owner)
            self.visited.add(name)
            found = [sighting for sighting in seen.values() if sighting]
            if not found or not _faces_camera(owner) or name in self.subjects:
                continue
            if subject := self._subject(owner.evaluated_get(depsgraph), found):
                self.subjects[name] = subject

    def _name(self, obj: Any) -> str:
        return self._names.get(obj.original.as_pointer()) or obj.name

    def _sight(self, obj: Any, owner: Any, instanced: bool) -> _Sighting | None:
        # Curves, text and metaballs come a second time, as meshes.
        if (obj.type != "MESH" and obj.type not in _UNMESHED) or not _faces_camera(obj):
            return None
        key = obj.data.as_pointer()
        if key not in self._meshes:
            if obj.type == "MESH":
                self._meshes[key] = read_mesh(obj.data, self._needs)
            else:
                self._meshes[key] = (
                    extent_only(np.array(obj.bound_box)) if obj.type == "VOLUME" else read_points(obj.data)
                )
        mesh = self._meshes[key]
        if mesh.box is None or (obj.type == "MESH" and not len(mesh.face_starts)):
            return None
        part = self._part(obj, mesh, instanced)
        if instanced:
            part = replace(part, origin=self._origin(obj, owner))
        return _Sighting(part, shader_controls(obj, part.used_materials) if instanced else {})

    def _origin(self, obj: Any, owner: Any) -> str:
        if obj.original != owner:
            return self._name(obj)
        # Geometry that nodes took from an object keeps only the name of its data.
        if owner not in self._references:
            others = objects_read_by(owner)
            self._references[owner] = {other.data.name: self._name(other) for other in others if other.data}
        return self._references[owner].get(obj.data.name, "")

    def _part(self, obj: Any, mesh: Mesh, instanced: bool) -> Part:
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

    def _subject(self, obj: Any, sightings: list[_Sighting]) -> Subject | None:
        world = matrix_of(obj.matrix_world)
        is_sound = is_invertible(world)
        matrix = world if is_sound else translation(np.nan_to_num(world[:3, 3], posinf=0, neginf=0))
        parts = []
        for sighting in sightings:
            if is_sound and not sighting.part.is_instanced:
                parts.append(sighting.part)
                continue
            matrices = matrix_of(sighting.matrices)
            # What is scaled to a line or a point shows nothing.
            matrices = matrices[np.isfinite(matrices).all(axis=(1, 2))]
            axes = matrices[:, :3, :3].transpose(2, 0, 1)
            faces = lengths(np.cross(axes, np.roll(axes, 1, axis=0))).max(axis=0, initial=0)
            matrices = matrices[faces > 1e-15 * dot(axes, axes).max(axis=0, initial=0)]
            if len(matrices):
                parts.append(replace(sighting.part, placements=_relative(matrices, matrix)))
        if not parts:
            return None
        materials = dict.fromkeys(material for part in parts for material in part.used_materials)
        original, ancestors = obj.original, _ancestors(obj.original)
        subject = Subject(
            name=self._name(obj),
            matrix=matrix,
            parts=tuple(parts),
            parents=tuple(self._name(parent) for parent in ancestors),
            data_name=original.data.name if original.data else "",
            modifiers=modifiers_of(obj),
            is_moving=any(map(_is_moving, (original, *ancestors))),
            controls=controls_of(obj, materials),
        )
        if self._with_fingerprints and _is_knowable(subject):
            borrowed = [sighting.controls for sighting in sightings]
            subject = replace(subject, fingerprint=self._fingerprint(subject, borrowed))
        return subject

    def _fingerprint(self, subject: Subject, borrowed: list[dict[str, str]]) -> str:
        parts = [
            (
                self._mesh_digest(part.mesh),
                [material and material.digest for material in part.materials],
                subject.placement_digest(part),
            )
            for part in subject.parts
        ]
        modifiers = [(modifier.kind, modifier.settings) for modifier in subject.modifiers]
        animated = any(t.source in ("SEQUENCE", "MOVIE") for m in subject.materials for t in m.textures)
        frame = bpy.context.scene.frame_current if animated else None
        return digest(parts, modifiers, subject.controls, borrowed, frame)

    def _mesh_digest(self, mesh: Mesh) -> str:
        if mesh not in self._digests:
            self._digests[mesh] = digest(mesh.positions, mesh.corner_vertices, mesh.face_starts, mesh.layers)
        return self._digests[mesh]


def _relative(matrices: Floats, owner: Floats) -> Floats:
    placements: Floats = inverse(owner) @ matrices
    placements[(matrices == owner).all(axis=(1, 2))] = np.eye(4)
    return placements


def _is_knowable(subject: Subject) -> bool:
    """Whether all that decides its look can be read. Other objects are rendered every time."""

    # Volumes and particle hair have no layers to hash.
    return all(
        part.mesh.layers
        and all(_is_readable(material, part.is_instanced) for material in part.used_materials)
        for part in subject.parts
    )


@lru_cache(maxsize=1024)
def _is_readable(material: Material, is_instanced: bool) -> bool:
    attributes = material.nodes_of("ShaderNodeAttribute")
    return (
        not material.nodes_of(*_SCRIPT_NODES)
        and all(texture.content for texture in material.textures)
        and not (is_instanced and any(node.settings["attribute_type"] == "INSTANCER" for node in attributes))
    )


def _faces_camera(obj: Any) -> bool:
    return bool(obj.visible_camera and not obj.is_holdout and not obj.is_shadow_catcher)


def _is_moving(obj: Any) -> bool:
    keys, body = obj.animation_data, obj.rigid_body
    is_keyed = keys and (keys.action or keys.drivers or keys.nla_tracks)
    is_simulated = any(modifier.type in ("CLOTH", "SOFT_BODY") for modifier in obj.modifiers)
    return bool(is_keyed or is_simulated or obj.constraints or (body and body.type == "ACTIVE"))


def _positions(objects: Iterable[Any]) -> Floats:
    points = np.array([obj.matrix_world.translation for obj in objects]).reshape(-1, 3)
    finite: Floats = points[np.isfinite(points).all(axis=1)]
    return finite


def _ancestors(obj: Any) -> list[Any]:
    ancestors = []
    while obj := obj.parent:
        ancestors.append(obj)
    return ancestors


def _why_unseen(obj: Any, visited: bool) -> str:
    for block in (obj, obj.data, obj.instance_collection):
        if block and block.is_missing:
            library = bpy.path.basename(block.library.filepath) if block.library else "its library"
            return f"'{block.name}'{NOT_LOADED}{library}"
    if obj.hide_render:
        return "it is disabled in renders"
    if not obj.visible_camera:
        return "its ray visibility for the camera is off"
    if not _faces_camera(obj):
        return "it is a holdout or a shadow catcher"
    if not visited:
        return "its collection is excluded or disabled in renders"
    return "its scale is zero" if min(map(abs, obj.matrix_world.to_scale())) == 0 else "it has no faces"
