"""Reads a file at each moment at which it is compared."""

from collections.abc import Generator, Sequence
from pathlib import Path

import bpy
import numpy as np

from ...capture.motion.deformers import Deformers
from ...capture.motion.playback import frames_to_play, play
from ...capture.motion.posing import Poser, frame_rate, play_clips, read_setup
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...capture.scene.naming import objects_by_name
from ...core.errors import SceneProofError
from ...core.exchange.animation_setup import Moment, Setup, moments_of, plain_name
from ...core.exchange.portability import format_of
from ...core.exchange.round_trip import SampledFile
from ...core.scene.rendered_scene import Need, RenderedObject, Scene
from ..process.job import Job, Progress, Source
from ..process.opened_file import OpenedFile


class StagedFile:
    """An open file that can be put into any moment of the reference's animation."""

    def __init__(
        self, job: Job, source: Source, scratch: Path, role: str, reference: SampledFile | None = None
    ) -> None:
        """`role` names the file in an error, where it is not the one that the report is about."""
        try:
            self.opened = OpenedFile(job, source, scratch)
        except SceneProofError as error:
            raise SceneProofError(f"{role}: {error}" if role else str(error)) from error
        self._path, self._reference = source.path, reference.setup if reference else None
        if reference:
            self.opened.prefer_scenes([reference.scene.name])
        scene, scale, kind = bpy.context.scene, 1.0, format_of(source.path.suffix)
        if reference and kind != "blend":
            if kind == "usd":
                # Its importer turns time codes into frames one for one, and leaves the frame rate alone.
                scene.render.fps, scene.render.fps_base = 100, 100 / reference.setup.frames_a_second
            play_clips(scene, reference.setup.clips, starts_at_zero=kind == "fbx")
            scale = frame_rate(scene) / reference.setup.frames_a_second
        self._stage, self._frame_scale = Poser(scale), scale
        self._frames = reference.frames if reference else None

    def studio_at(self, moment: Moment) -> IsolatedRenderer:
        self._stage.enter(moment)
        self.opened.settle()
        return self.opened.studio

    def take(self, needs: Need) -> Generator[Progress, None, SampledFile]:
        """`needs` is what the checks want, besides what matching and its causes do."""
        setup = read_setup(bpy.context.scene, self.opened.job.allow_scripts)
        present, *moments = moments_of(self._reference or setup)
        yield Progress(f"Reading {self._path.name}")
        self._stage.enter(present)
        self.opened.settle()
        scene = self.opened.survey(needs | Need.LAYOUT | Need.SKIN)
        if format_of(self._path.suffix) == "blend":
            scene = self.opened.with_sky(scene, None)
        rendered_objects, changes = {rendered.name: rendered for rendered in scene.objects}, {}
        for done, moment in enumerate(moments):
            yield Progress(f"Posing {self._path.name}", done, len(moments))
            if names := _may_change(scene, setup, moment):
                self._stage.enter(moment)
                posed = self.opened.survey(Need.LAYOUT, only=names).objects
                changes[moment] = {s.name: s for s in posed if _differs(s, rendered_objects[s.name])}

        def keep(frame: int, posed: RenderedObject) -> None:
            if _differs(posed, rendered_objects[posed.name]) and frame != present.frame:
                changes.setdefault(Moment(frame), {})[posed.name] = posed

        yield Progress(f"Playing {self._path.name}")
        self._stage.enter(present)
        objects, deformers = objects_by_name(), Deformers()
        moving = [rendered for rendered in scene.objects if deformers.may_change(objects[rendered.name])]
        frames = frames_to_play(self.opened.blender_scene, moving, self._frames)
        play(self.opened.blender_scene, moving, frames, keep, self._frame_scale)
        return SampledFile(self._path, setup, scene, changes, frames)


def _may_change(scene: Scene, setup: Setup, moment: Moment) -> set[str]:
    def keys(rendered: RenderedObject) -> Sequence[str]:
        return setup.objects[rendered.name].shape_keys if rendered.name in setup.objects else ()

    if moment.shape_key:
        return {s.name for s in scene.objects if plain_name(moment.shape_key) in map(plain_name, keys(s))}
    return {
        s.name
        for s in scene.objects
        if s.is_moving or s.modifiers or s.parents or keys(s) or any(part.is_instanced for part in s.parts)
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
