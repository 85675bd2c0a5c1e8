"""Everything in an open scene that may run through time, and what it depends on. Nothing is played here."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

import bpy
import numpy as np

from ...core.animation.key_lists import key_list
from ...core.animation.track_storage import BAKED, CLOCK, KEYS, PHYSICS, PLACE, UNBAKED, VALUES, Subject
from ...core.animation.tracks import SCENE, SubjectRole
from ...core.io.digest import digest
from ...core.scene.rendered_scene import Scene
from ..rna import Dynamic, dynamic, read
from ..scene.naming import objects_by_name
from ..scene.object_references import reachable
from ..scene.read_objects import faces_camera, is_holdout
from .channels import DRAWN, Binding, ChannelFinder, label_of
from .drawings_in_time import Exposures, exposures_of
from .motion_inputs import InputKey, MotionInputs, Trait

GEOMETRY = ("MESH", "CURVE", "SURFACE", "META", "FONT", "CURVES", "POINTCLOUD", "VOLUME")
_LIGHTS = {"POINT": SubjectRole.POINT_LIGHT, "SPOT": SubjectRole.SPOT_LIGHT, "SUN": SubjectRole.SUN}


class Timeline:
    """It lasts until the file is opened again."""

    def __init__(self, blender_scene: bpy.types.Scene, scene: Scene) -> None:
        self.scene = blender_scene
        self.rendered = {obj.name: obj for obj in scene.over_time.objects if not obj.is_hidden}
        self.objects: dict[str, Dynamic] = objects_by_name()
        self.inputs = MotionInputs(blender_scene)
        self.finder = ChannelFinder(self.inputs.curves)
        self._names = {obj: name for name, obj in self.objects.items()} | {blender_scene: SCENE}
        self._bindings: dict[str, list[Binding]] = {}
        self._exposures: dict[str, Exposures] = {}

    def block(self, name: str) -> Dynamic:
        return self.scene if name == SCENE else self.objects[name]

    def is_member(self, name: str) -> bool:
        return self.objects.get(name) in self._members

    def subjects(self, frames: range, also: Iterable[str] = ()) -> dict[str, Subject]:
        """What may change with time, what that follows, and what shows and has no place in the layout."""
        members = (name for name, obj in self.objects.items() if obj in self._members)
        wanted = [SCENE, *(name for name in members if self._is_followed(name))]
        wanted += [name for name in also if name in self.objects]
        sources = {source for name in wanted for closure in self.closures(name) for source in closure}
        sources.update(self.inputs.simulated)
        leaders = {self._names[source.block] for source in sources if source.block in self._names}
        parts = defaultdict(set)
        for name in (names := sorted(leaders.union(wanted))):
            sources.update(source for closure in self.closures(name) for source in closure)
        for source in sources:
            parts[source.block].add(source.part)
        return {name: self._subject(name, frames, sorted(parts[self.block(name)])) for name in names}

    def closures(self, name: str) -> tuple[list[InputKey], list[InputKey]]:
        """What its place depends on, and what its values do."""
        self.bindings(name)
        block = self.block(name)
        places = [InputKey(block, PLACE)] if name != SCENE else []
        return self.inputs.closure(places), self.inputs.closure([InputKey(block, VALUES)])

    def traits(self, name: str) -> Trait:
        place, values = self.closures(name)
        is_redrawn = any(
            len(keys) > 1 or k > self.scene.frame_start for keys in self.exposures(name) for k, _ in keys
        )
        return self.inputs.summary([*place, *values])[1] | (Trait.TIMED if is_redrawn else Trait.NONE)

    def bindings(self, name: str) -> list[Binding]:
        if name not in self._bindings:
            block = self.block(name)
            found = self._bindings[name] = self.finder.bindings(
                self.finder.blocks(block, self.rendered.get(name))
            )
            held = [(binding.block.data, [binding.path]) for binding in found]
            facts: list[object] = [
                (binding.channel.holder.value, binding.channel.effect.value) for binding in found
            ]
            if name != SCENE:
                curves = self.inputs.curves(block)
                held += [(block, ["hide_render"])] * ("hide_render" in curves.paths)
                facts += [curves.unanimated(block, "hide_render"), self.may_show(name), self.exposures(name)]
            self.inputs.declare_values(block, held, facts)
        return self._bindings[name]

    def exposures(self, name: str) -> Exposures:
        if name not in self._exposures:
            is_drawn = name != SCENE and self.objects[name].type in DRAWN
            self._exposures[name] = exposures_of(self.objects[name].data) if is_drawn else []
        return self._exposures[name]

    def role(self, name: str) -> SubjectRole:
        if name == SCENE:
            return SubjectRole.SCENE
        obj = self.objects[name]
        if obj.type in ("CAMERA", "LIGHT"):
            return (
                SubjectRole.CAMERA if obj.type == "CAMERA" else _LIGHTS.get(obj.data.type, SubjectRole.LIGHT)
            )
        if (
            name in self.rendered
            or obj.type in DRAWN
            or (obj.instance_type == "COLLECTION" and obj.instance_collection)
        ):
            return SubjectRole.SURFACE
        # It shows no faces now. That says nothing if it is hidden.
        is_hidden = obj.hide_render or not faces_camera(obj) or 0 in obj.matrix_world.to_scale()[:]
        is_hidden = is_hidden or is_holdout(obj, self.scene) or "hide_render" in self.inputs.curves(obj).paths
        return SubjectRole.SURFACE if is_hidden and _has_faces(obj) else SubjectRole.HELPER

    def may_show(self, name: str) -> bool:
        """Whether a view layer renders it. An instanced surface is judged as part of its instancer."""
        role, obj = self.role(name), self.objects.get(name)
        if role in (SubjectRole.SCENE, SubjectRole.CAMERA, SubjectRole.HELPER):
            return role is not SubjectRole.HELPER
        return obj in self._in_layers or (role.is_light and obj in self._instanced)

    @cached_property
    def cuts(self) -> tuple[tuple[int, str], ...]:
        """The first camera also holds before its frame."""
        markers = (m for m in self.scene.timeline_markers if m.camera and not m.camera.hide_render)
        cameras = dict(reversed([(marker.frame, marker.camera) for marker in markers]))
        cuts: list[tuple[int, str]] = []
        for frame, camera in sorted(cameras.items()) or [(0, self.scene.camera)]:
            if camera and not (cuts and cuts[-1][1] == self._names[camera]):
                cuts.append((frame if cuts else 0, self._names[camera]))
        return tuple(cuts)

    def _is_followed(self, name: str) -> bool:
        obj, rendered = self.objects[name], self.rendered.get(name)
        if not rendered and (
            self.role(name) is SubjectRole.CAMERA or (self.may_show(name) and not obj.hide_render)
        ):
            return True
        may_move = obj.animation_data or obj.constraints or obj.parent or obj.rigid_body or obj.type in DRAWN
        return bool(may_move or self.finder.blocks(obj, rendered)) and Trait.TIMED in self.traits(name)

    def _subject(self, name: str, frames: range, parts: Collection[str]) -> Subject:
        block, (place, values), traits = self.block(name), self.closures(name), self.traits(name)
        inputs = {part: self.inputs[InputKey(block, part)] for part in parts}
        own = {part: found.digest[:8] for part, found in inputs.items()}
        own |= {part + KEYS: found.keys[:8] for part, found in inputs.items()}
        clock = self.scene.render.frame_map_old / self.scene.render.frame_map_new
        cuts = self.cuts if name == SCENE else ()
        whole = digest(self.inputs.summary([*place, *values])[0], self.role(name).value, clock, cuts)

        def leaders(of_values: bool) -> tuple[str, ...]:
            needs = [
                need
                for part, found in inputs.items()
                if (part == VALUES) == of_values
                for need in found.needs
            ]
            # A driver may lead through a material or a mesh to an object.
            needs = reachable(
                needs, lambda need: () if need.block in self._names else self.inputs[need].needs
            )
            return tuple(sorted({self._names.get(need.block, name) for need in needs} - {name}))

        return Subject(
            self.role(name),
            "" if Trait.UNKNOWABLE in traits else whole,
            own | ({CLOCK: f"{clock:g}"} if name == SCENE else {}),
            self._key_lists(
                pair for part, found in inputs.items() if part != PHYSICS for pair in found.animated
            ),
            leaders(of_values=False),
            leaders(of_values=True),
            (frames.start, frames.stop - 1) if Trait.TIMED in traits else None,
            simulation=UNBAKED if Trait.UNBAKED in traits else BAKED if Trait.BAKED in traits else "",
            is_frozen=Trait.FROZEN in traits,
            cuts=cuts,
        )

    def _key_lists(self, animated: Iterable[tuple[Dynamic, str]]) -> dict[str, str]:
        by_label = defaultdict(list)
        for holder, path in dict.fromkeys(animated):
            # A rig has too many to list, and its clips are judged elsewhere.
            if not path.startswith("pose."):
                by_label[label_of(holder, path)].append((self.inputs.curves(holder), path))
        lists = {}
        for label, members in by_label.items():
            keyed = [curve for curves, path in members for _, curve in curves.keyed.get(path, ())]
            drivers = [curves.digest([path]) for curves, path in members if path in curves.driven]
            points = [read(curve.keyframe_points, "co", np.float32, 2) for curve in keyed]
            lists[label] = key_list(
                points, digest(drivers) if drivers else "", any(curve.mute for curve in keyed)
            )
        return lists

    @cached_property
    def _sets(self) -> list[bpy.types.Scene]:
        return reachable([self.scene.background_set], lambda scene: [scene.background_set])

    @cached_property
    def _in_layers(self) -> set[bpy.types.Object]:
        def is_on(layer: bpy.types.LayerCollection) -> bool:
            return not layer.collection.hide_render

        roots = [layer.layer_collection for layer in self.scene.view_layers if layer.use]
        roots += [scene.view_layers[0].layer_collection for scene in self._sets]
        layers = reachable(roots, lambda layer: filter(is_on, layer.children))
        return {obj for layer in layers if not layer.exclude for obj in layer.collection.objects}

    @cached_property
    def _instanced(self) -> set[bpy.types.Object]:
        def inside(obj: Dynamic) -> Iterable[bpy.types.Object]:
            is_instancer = (
                obj.instance_type == "COLLECTION" and obj.instance_collection and not obj.hide_render
            )
            return dynamic(obj.instance_collection.all_objects) if is_instancer else ()

        return set(reachable({inner for obj in self._in_layers for inner in inside(obj)}, inside))

    @cached_property
    def _members(self) -> set[bpy.types.Object]:
        cameras = (self.objects[name] for _, name in self.cuts)
        own = (obj for scene in (self.scene, *self._sets) for obj in scene.objects)
        return {*own, *cameras, *(obj for obj in self._instanced if obj.type == "LIGHT")}


def _has_faces(obj: Dynamic) -> bool:
    if obj.type == "MESH":
        return bool(len(obj.data.polygons) or obj.modifiers)
    if obj.type == "CURVE":
        data = obj.data
        return bool(
            data.bevel_depth or data.bevel_object or data.extrude or data.dimensions == "2D" or obj.modifiers
        )
    return obj.type in GEOMETRY
