"""Plays some objects of a scene, and only what they depend on, into tracks."""

import zlib
from collections.abc import Collection, Mapping
from dataclasses import field

import bpy
import numpy as np

from ...core.animation.track_storage import PHYSICS, SHAPE
from ...core.animation.tracks import DRAWING, SCENE, UNIT_BOX, Certainty, Track, ValueChannel
from ...core.geometry.arrays import Floats, bounds
from ...core.lazy_dataclass import dataclass
from ..motion.deformers import MAX_SIMULATED_FRAMES, Deformers, is_simulated
from ..motion.stepping import simulation_of
from ..render.overrides import NAME, Overrides
from ..rna import Dynamic, dynamic, read
from .channels import Binding
from .drawings_in_time import drawing_numbers
from .motion_inputs import Trait
from .timeline import Timeline

_Value = tuple[Dynamic, str]
"""A data-block, and a path from it."""


@dataclass
class _Take:
    """What is read at each frame."""

    objects: list[Dynamic]
    values: dict[_Value, list[list[float]]]
    matrices: list[Floats] = field(default_factory=list)
    _rows: tuple[int, list[int]] = (-1, [])

    def read(self, graph: Dynamic) -> None:
        evaluated = graph.view_layer_eval.objects
        if self._rows[0] != len(evaluated):
            places = {obj.original: index for index, obj in enumerate(evaluated)}
            self._rows = len(evaluated), [places[obj] for obj in self.objects]
        self.matrices.append(read(evaluated, "matrix_world", np.float32, 16)[self._rows[1]])
        for (block, path), rows in self.values.items():
            rows.append(_numbers(block.evaluated_get(graph).path_resolve(path)))


class TrackPlayer:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.has_spoilt = False
        """Whether it disturbed a simulation, which only opening the file again undoes."""

    def tracks(
        self,
        names: Collection[str],
        frames: range,
        approved: Mapping[str, Collection[ValueChannel]] | None = None,
    ) -> dict[str, Track]:
        """A channel of `approved` that the subject still has is read under that name, animated or not."""
        if not (names and frames):
            return {}
        timeline, approved = self._timeline, approved or {}
        bindings = {name: self._bindings(name, approved.get(name, ())) for name in names}
        traits = {name: timeline.traits(name) for name in names}
        objects = [timeline.objects[name] for name in names if name != SCENE]
        read_out = [(b.block.data, b.path) for found in bindings.values() for b in found.values()]
        read_out += [(obj, "hide_render") for obj in objects]
        take = _Take(
            objects, {(b, path): [] for b, path in read_out if path in timeline.inputs.curves(b).paths}
        )
        is_timed = any(Trait.TIMED in found for found in traits.values())
        self._play(take, bindings, traits, frames if is_timed else frames[:1])
        matrices = np.nan_to_num(np.array(take.matrices), posinf=0, neginf=0)
        columns = dict(
            zip(objects, matrices.reshape(len(matrices), -1, 4, 4).transpose(1, 0, 3, 2), strict=True)
        )

        def rows(block: Dynamic, path: str) -> Floats:
            found = take.values.get((block, path)) or [_numbers(block.path_resolve(path))]
            return np.nan_to_num(np.array(found, float), posinf=0, neginf=0)

        tracks = {}
        for name in names:
            obj, rendered = timeline.objects.get(name), timeline.rendered.get(name)
            values = {channel: rows(b.block.data, b.path) for channel, b in bindings[name].items()}
            if exposures := timeline.exposures(name):
                values[DRAWING] = drawing_numbers(exposures, frames)
            is_hidden = (
                rows(obj, "hide_render")[:, 0] > 0 if obj and obj.type != "CAMERA" else np.zeros(1, bool)
            )
            tracks[name] = Track(
                frames,
                columns[obj].astype(np.float64) if obj else np.eye(4)[None],
                ~is_hidden & timeline.may_show(name),
                rendered.box if rendered else _box_of(obj),
                values,
            ).over(frames)
        return tracks

    def _bindings(self, name: str, approved: Collection[ValueChannel]) -> dict[ValueChannel, Binding]:
        timeline, located = self._timeline, {}
        if approved:
            blocks = timeline.finder.blocks(timeline.block(name), timeline.rendered.get(name), still_too=True)
            taken = {channel.block for channel in approved}
            located = {
                c: b for c in approved if c != DRAWING and (b := timeline.finder.locate(c, blocks, taken))
            }
        known = {binding.channel for binding in located.values()}
        return {b.channel: b for b in timeline.bindings(name) if b.channel not in known} | located

    def _play(
        self,
        take: _Take,
        bindings: Mapping[str, dict[ValueChannel, Binding]],
        traits: Mapping[str, Trait],
        frames: range,
    ) -> None:
        timeline, scene = self._timeline, dynamic(self._timeline.scene)
        blocks = [
            b.block
            for found in bindings.values()
            for b in found.values()
            if (b.block.data, b.path) in take.values
        ]
        sources = [source for name in bindings for closure in timeline.closures(name) for source in closure]
        sources += timeline.inputs.simulated if any(source.part == PHYSICS for source in sources) else []
        is_bound = any(Trait.SCENE_BOUND in found for found in traits.values()) or any(
            b.owner == scene for b in blocks
        )
        is_bound = is_bound or bool(bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post)
        # Geometry is the dear part of a frame, and most of it moves nothing.
        shaping = {source.block for source in sources if source.part == SHAPE}
        shaping |= {
            b.block.owner
            for f in bindings.values()
            for b in f.values()
            if b.channel.effect is Certainty.POSSIBLE
        }
        leaders = {source.block for source in sources if isinstance(source.block, bpy.types.Object)}
        with Overrides() as changes:
            played = self._own_scene(changes) if is_bound else changes.add_scene(scene)
            played.world = scene.world
            changes.callback(bpy.data.collections.remove, cast := bpy.data.collections.new(NAME))
            for obj in take.objects:
                cast.objects.link(obj)
            played.collection.children.link(cast)
            if materials := {block.owner for block in blocks if isinstance(block.owner, bpy.types.Material)}:
                carrier = dynamic(changes.add_object(played, bpy.data.meshes.new(NAME)))
                for material in materials:
                    carrier.data.materials.append(material)
            # What the viewport does not show, Blender does not move.
            for obj in leaders:
                if "hide_viewport" in timeline.inputs.curves(obj).paths:
                    changes.mute(obj, "hide_viewport")
                changes.override(obj, hide_viewport=False)
            deformers, present = Deformers(), set(scene.objects) if is_bound else leaders
            for obj in (obj for obj in present - shaping if obj.modifiers and deformers.may_deform(obj)):
                self.has_spoilt |= is_simulated(obj)
                for modifier in obj.modifiers if len(frames) > 1 or is_simulated(obj) else ():
                    changes.override(modifier, show_viewport=False)
            # A simulation only goes on from the frame before, however early it starts.
            if any(Trait.UNBAKED in found for found in traits.values()):
                world = dynamic(simulation_of(scene))
                first = world.point_cache.frame_start if world else scene.frame_start
                for frame in range(max(first, frames.start - 10 * MAX_SIMULATED_FRAMES), frames.start):
                    played.frame_set(frame)
            for frame in frames:
                played.frame_set(frame)
                take.read(
                    played.view_layers[0].depsgraph if played != scene else bpy.context.view_layer.depsgraph
                )

    def _own_scene(self, changes: Overrides) -> bpy.types.Scene:
        scene = bpy.context.window.scene = self._timeline.scene
        self.has_spoilt |= bool(scene.rigidbody_world) or any(map(is_simulated, scene.objects))
        changes.callback(scene.frame_set, scene.frame_current)
        changes.keep(scene, "camera")
        return scene


def _numbers(value: Dynamic) -> list[float]:
    if isinstance(value, str):
        return [zlib.crc32(value.encode()) & 0xFFFFF]
    return [float(value)] if isinstance(value, int | float) else [x for item in value for x in _numbers(item)]


def _box_of(obj: Dynamic) -> Floats:
    box = bounds(np.array(obj.bound_box)) if obj else UNIT_BOX
    return box if np.isfinite(box).all() and (box[1] > box[0]).any() else UNIT_BOX
