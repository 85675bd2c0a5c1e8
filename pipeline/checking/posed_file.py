"""Reads a file at each moment at which it is compared."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...capture.files.import_fixes import keeping_node_names, widen_sliders
from ...capture.motion.animated_properties import animated_properties
from ...capture.motion.deformers import Deformers
from ...capture.motion.helper_motion import helper_motion, still_objects, unkeyed_objects
from ...capture.motion.playback import frames_to_play, play
from ...capture.motion.posing import (
    Poser,
    follows_strips,
    frame_rate,
    keeping_written_values,
    lone_strips,
    play_clips,
    read_setup,
    with_shape_key,
)
from ...capture.motion.stepping import MAX_FRAMES, frames_of
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...capture.render.overrides import Overrides
from ...capture.scene.companions import show_hidden_levels
from ...capture.scene.naming import objects_by_name
from ...capture.scene.object_references import lineage
from ...core.errors import SceneProofError
from ...core.exchange.animation_setup import VISIBILITY, Moment, Setup, moments_of, plain_name
from ...core.exchange.portability import format_of
from ...core.exchange.round_trip import SampledFile
from ...core.geometry.arrays import spread_over
from ...core.scene.rendered_scene import Detail, RenderedObject, Scene
from ..process.job import CheckJob, Progress, Source
from ..process.opened_file import OpenedFile
from ..verb_jobs import ExportCheckJob

_OTHER_FRAMES = 12


class PosedFile(OpenedFile):
    """An open file that can be put into any moment of the reference's animation."""

    job: CheckJob

    def __init__(
        self,
        job: CheckJob,
        source: Source,
        scratch: Path,
        role: str = "",
        reference: SampledFile | None = None,
        scenes: Mapping[str, set[str]] | None = None,
        may_be_empty: bool = False,
    ) -> None:
        """`role` names the file in an error. `scenes` are the reference's, to know renamed ones by."""
        self._role, self._reference, self._format = role, reference, format_of(source.path.suffix)
        self._may_be_empty, self._other_ranges = may_be_empty, list[range]()
        self._shown_levels: tuple[str, ...] = ()
        self.is_tracked = bool(reference and reference.format == self._format == "blend")
        """Whether both files are .blend, and so are compared through time as a baseline is."""
        try:
            # The scene may be meant for the other file alone.
            super().__init__(job if self._format == "blend" else replace(job, scene=None), source, scratch)
        except SceneProofError as error:
            raise SceneProofError(f"{role}: {error}" if role else str(error)) from error
        names = {old: new for new, old in self.counterparts(scenes or {}).items()}
        wanted = (
            job.scene if job.scene in self.scene_names or not reference else names.get(reference.scene.name)
        )
        self._resume(wanted if wanted and wanted in self.scene_names else self.scene_name)

    def again(self, job: CheckJob) -> "PosedFile":
        file = PosedFile(job, self.source, self.scratch, self._role)
        file._shown_levels = self._shown_levels and show_hidden_levels()
        return file

    def ranges(self) -> dict[str, range]:
        """The frames of each scene."""
        return {name: frames_of(bpy.data.scenes[name], self._format != "blend") for name in self.scene_names}

    def compare_with(self, other: Source, ranges: Iterable[range]) -> None:
        """Makes it a reference that is also played at the frames which only the other file has."""
        self.is_tracked = format_of(other.path.suffix) == self._format == "blend"
        self._other_ranges = list(ranges) if format_of(other.path.suffix) == self._format else []

    @property
    def frames(self) -> range:
        ranges = [super().frames, *self._other_ranges]
        first = min(each.start for each in ranges)
        return range(first, min(max(each.stop for each in ranges), first + MAX_FRAMES))

    def renderer_at(self, moment: Moment | None) -> IsolatedRenderer:
        if moment:
            self._poser.enter(moment)
            self.settle()
        return self.renderer

    def _open(self) -> None:
        self._written = Overrides()
        is_replayed = self._reference and self._format != "blend"
        # Only here: a baseline holds the names as the importer gives them.
        has_source = self._reference and self._reference.format == "blend" and self._format == "gltf"
        with (
            keeping_written_values(self._written) if is_replayed else nullcontext(),
            keeping_node_names() if has_source else nullcontext(),
        ):
            super()._open()
        if is_replayed and self._reference and self._reference.format == "blend":
            widen_sliders()

    def _resume(self, scene: str) -> None:
        super()._resume(scene)
        if self._shown_levels:
            show_hidden_levels()
        shown, self._frame_scale = self.blender_scene, 1.0
        if self._reference and self._format != "blend":
            setup = self._reference.setup
            if self._format == "usd":
                # Its importer turns time codes into frames one for one, and leaves the frame rate alone.
                shown.render.fps, shown.render.fps_base = 100, 100 / setup.frames_a_second
            play_clips(shown, setup, starts_at_zero=self._format == "fbx")
            # What only a driver, physics or the NLA moves stays where its baked animation has put it.
            if setup.clips or setup.strips or setup.unplayed or not self._reference.moving:
                self._written.close()
            self._frame_scale = frame_rate(shown) / setup.frames_a_second
        self._poser = Poser(self._frame_scale)

    def _check_content(self) -> None:
        """That the other file holds nothing is a finding."""
        if not self._may_be_empty:
            super()._check_content()

    def sample(self, details: Detail) -> Generator[Progress, None, SampledFile]:
        """`details` are what the checks want, besides what matching and its causes do."""
        setup = read_setup(self.blender_scene, self.job.allow_scripts)
        if self._format == "blend" and not (self._reference or self.is_tracked):
            # No format carries that they are hidden, and a game draws them.
            self._shown_levels = show_hidden_levels()
            setup = replace(setup, hidden_levels=self._shown_levels)
        present, *moments = moments_of(self._reference.setup if self._reference else setup)
        yield Progress(f"Reading {self.path.name}")
        self._poser.enter(present)
        self.settle()
        # No other format carries Grease Pencil.
        files = (*(source.path for source in self.job.sources), *self.job.other_files)
        is_native = not self.job.checks_an_export and all(
            format_of(f.suffix) == "blend" for f in files if f.suffix
        )
        looks = Detail.LOOKS | (Detail.DRAWINGS if is_native else Detail.NONE)
        details |= looks | Detail.SKIN
        scene = self.read(details)
        if self._format == "blend":
            scene = self.with_sky(scene, None)
        formats = {format_of(source.path.suffix) for source in self.job.sources} - {"blend", self._format}
        is_exported = not self._reference and (self.job.checks_an_export or formats)
        if is_exported:
            shown = self.blender_scene
            setup = replace(setup, animated=animated_properties(shown), unkeyed=unkeyed_objects(shown))
        if is_exported and not self.is_tracked:
            scene, setup = self._with_latecomers_to_export(scene, details, setup, formats)
        else:
            scene = self._with_latecomers_of_reference(scene, details)
        rendered_objects = {rendered.name: rendered for rendered in scene.over_time.objects}
        changes: dict[Moment, dict[str, RenderedObject]] = {}
        for done, moment in enumerate(moments):
            yield Progress(f"Posing {self.path.name}", done, len(moments))
            if names := _may_change(scene, setup, moment):
                at_rest = rendered_objects | changes.get(Moment(moment.frame, at_rest=True), {})
                posed = with_shape_key([at_rest[name] for name in sorted(names)], moment.shape_key)
                if posed is None:
                    self._poser.enter(moment)
                    posed = list(self.read(looks, only=names).objects)
                changes[moment] = {s.name: s for s in posed if _differs(s, rendered_objects[s.name])}

        def keep(frame: int, posed: RenderedObject) -> None:
            if _differs(posed, rendered_objects[posed.name]) and frame != present.frame:
                changes.setdefault(Moment(frame), {})[posed.name] = posed

        yield Progress(f"Playing {self.path.name}")
        self._poser.enter(present)
        objects, deformers = objects_by_name(), Deformers()
        helpers = helper_motion(self.blender_scene) if is_exported else {}
        # Tracks follow what only moves.
        may_change = deformers.may_deform if self.is_tracked else deformers.may_change
        moving = [
            obj
            for obj in scene.over_time.objects
            if may_change(objects[obj.name]) or any(map(helpers.get, (obj.name, *obj.parents)))
        ]
        own: Sequence[int] | None = self.frames if self._other_ranges else None
        if self.job.checks_an_export and setup.unkeyed.isdisjoint(obj.name for obj in moving):
            # An export holds only its clips. A few other frames tell what else moves.
            whole = range(setup.frame_range[0], setup.frame_range[1] + 1)
            own = sorted(
                {*setup.frames_in_clips, *(whole[i] for i in spread_over(len(whole), _OTHER_FRAMES))}
            )
        frames = frames_to_play(
            self.blender_scene, moving, self._reference.frames if self._reference else own
        )
        play(self.blender_scene, moving, frames, keep, self._frame_scale)
        still = still_objects(self.blender_scene) if self._reference else {}
        return SampledFile(self.path, setup, scene, changes, frames, helpers=helpers, still=still)

    def _with_latecomers_to_export(
        self, scene: Scene, details: Detail, setup: Setup, formats: set[str]
    ) -> tuple[Scene, Setup]:
        """The setup says how an import plays them, or names those that are left out because none would."""
        # What is only switched on later is in an export from the start.
        switched = {item.owner for item in setup.animated if VISIBILITY in item.aspects}
        scene, objects = self.with_latecomers(scene, details, {}, switched), objects_by_name()
        if not (late := tuple(obj.name for obj in scene.latecomers if follows_strips(objects[obj.name]))):
            return scene, setup
        formats = {format_of(self.job.export.format)} if isinstance(self.job, ExportCheckJob) else formats
        # FBX's exporter bakes the strips into every take, at times of its own.
        if "fbx" not in formats and (strips := lone_strips(self.blender_scene)):
            return scene, replace(setup, strips=strips)
        played = tuple(obj for obj in scene.latecomers if obj.name not in late)
        return replace(scene, latecomers=played), replace(setup, unplayed=late)

    def _with_latecomers_of_reference(self, scene: Scene, details: Detail) -> Scene:
        before = self._reference.objects if self._reference else {}
        late = {name: obj.frame for name, obj in before.items() if obj.frame is not None}
        if self.is_tracked:
            return self.with_latecomers(scene, details, late, before.keys() - late.keys())
        if not late:
            return scene
        # An exporter respells names, and hangs the pieces of instances under their instancer.
        frames = {plain_name(name): frame * self._frame_scale for name, frame in late.items()}
        objects, wanted = objects_by_name(), {}
        for name in scene.unseen:
            holders = (plain_name(holder.name) for holder in lineage(objects[name]))
            if (frame := next((frames[n] for n in holders if n in frames), None)) is not None:
                wanted[name] = frame
        return self.with_latecomers(scene, details, wanted, ())


def _may_change(scene: Scene, setup: Setup, moment: Moment) -> set[str]:
    def keys(rendered: RenderedObject) -> Sequence[str]:
        return setup.objects[rendered.name].shape_keys if rendered.name in setup.objects else ()

    if moment.shape_key:
        return {s.name for s in scene.objects if plain_name(moment.shape_key) in map(plain_name, keys(s))}
    return {
        s.name for s in scene.objects if s.is_moving or s.modifiers or s.parents or keys(s) or s.is_instancer
    }


def _differs(posed: RenderedObject, present: RenderedObject) -> bool:
    if len(posed.parts) != len(present.parts) or not np.array_equal(posed.matrix, present.matrix):
        return True
    return posed.parts is not present.parts and any(
        a.mesh.triangle_count != b.mesh.triangle_count
        or not np.array_equal(a.mesh.positions, b.mesh.positions)
        or not np.array_equal(a.placements, b.placements)
        for a, b in zip(posed.parts, present.parts, strict=True)
    )
