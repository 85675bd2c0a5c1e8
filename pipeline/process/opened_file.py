"""A file that the worker has open, with the evidence captured from it so far."""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Self

from ...capture.animation.latecomers import read_latecomers
from ...capture.files import loading
from ...capture.files.disk_caches import diverting_caches
from ...capture.files.snapshot import lend_bakes, restore_snapshot
from ...capture.motion.simulations import simulate
from ...capture.motion.stepping import frames_of
from ...capture.picture.camera_renderer import has_camera
from ...capture.picture.shown_scenes import edits_or_composites
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...capture.render.overrides import Overrides
from ...capture.scene.read_lighting import with_sky_rendered
from ...capture.scene.read_scene import read_scene
from ...capture.scene.render_depsgraph import saved_switches
from ...capture.scene.viewpoints import viewpoints_of
from ...core.baseline.known_findings import ShadowVerdict
from ...core.baseline.layout import counterparts
from ...core.exchange.animation_setup import Moment
from ...core.lazy_dataclass import dataclass
from ...core.motion.motion_verdict import MotionVerdict
from ...core.scene.lighting import Lighting
from ...core.scene.rendered_scene import Detail, Scene
from ...core.views.shots import Viewpoint
from .job import Job, RenderJob, Source


class OpenedFile:
    def __init__(self, job: Job, source: Source, scratch: Path) -> None:
        self.job, self.path, self.scratch, self.source = job, source.path, scratch, source
        self.shadow_verdict, self._is_settled = ShadowVerdict(), False
        self.motion_verdict = MotionVerdict("")
        self.engine, self.walkthroughs = (
            (job.engine, job.walkthroughs) if isinstance(job, RenderJob) else (None, ())
        )
        self._open()
        self.scene_names = loading.scene_names()
        self.blender_scene = loading.show_scene(job.scene or loading.active_scene_name())

    def for_job(self, job: Job, is_fresh: bool) -> Self:
        """The same file, for a job on one of its scenes. Only one that is fresh need not be opened again."""
        if not is_fresh:
            return type(self)(job, self.source, self.scratch)
        self.job, self.blender_scene = job, loading.show_scene(str(job.scene))
        return self

    @property
    def scene_name(self) -> str:
        return str(self.blender_scene.name)

    @property
    def is_edit(self) -> bool:
        with self.as_saved():
            return edits_or_composites(self.blender_scene)

    @property
    def has_picture(self) -> bool:
        return has_camera(self.blender_scene) or self.is_edit

    @property
    def frames(self) -> range:
        """Those that its animation is followed through."""
        return frames_of(self.blender_scene, is_imported=self.path.suffix.lower() != ".blend")

    def go_to_frame(self, frame: int) -> bool:
        """Whether the file was saved at another frame."""
        is_elsewhere = bool(self.blender_scene.frame_current != frame)
        if is_elsewhere:
            self.blender_scene.frame_set(frame)
        return is_elsewhere

    def settle(self) -> None:
        """Brings simulations to this frame from their start, whatever the file had cached."""
        self._is_settled = True
        simulate(self.blender_scene, self.blender_scene.frame_current)

    def reopen(self) -> None:
        """Undo what cannot be undone in place, such as stepping a simulation. It stays at its frame."""
        with self.set_aside():
            pass

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Inside, Blender may open other files."""
        name, frame = self.scene_name, self.blender_scene.frame_current
        vars(self).pop("renderer", None)
        yield
        self._open()
        self._resume(name)
        self.go_to_frame(frame)
        if self._is_settled:
            self.settle()

    @contextmanager
    def as_saved(self) -> Iterator[None]:
        """Inside, what reading a scene has switched off is on again. Nothing may be rendered."""
        with Overrides() as changes:
            for struct, values in self._switches:
                changes.override(struct, **values)
            yield

    def counterparts(self, before: Mapping[str, set[str]]) -> dict[str, str]:
        return counterparts(
            before, {n: set() if n in before else loading.object_names(n) for n in self.scene_names}
        )

    def read(self, details: Detail = Detail.NONE, only: Container[str] | None = None) -> Scene:
        return read_scene(self.blender_scene, details, self.path, only)

    def with_latecomers(
        self, scene: Scene, details: Detail, approved_at: Mapping[str, float], left_out: Container[str]
    ) -> Scene:
        """Each is read at its frame of `approved_at` if it shows there."""
        found, is_spoilt = read_latecomers(
            self.blender_scene, scene, details, self.frames, approved_at, left_out
        )
        if is_spoilt:
            self.reopen()
        elif found and self._is_settled:
            self.settle()
        return replace(scene, latecomers=found) if found else scene

    def viewpoints(self) -> list[Viewpoint]:
        """Of every camera, walkthrough and path."""
        return [
            view for views in viewpoints_of(self.blender_scene, self.walkthroughs).values() for view in views
        ]

    def with_sky(self, scene: Scene, approved: Lighting | None) -> Scene:
        return with_sky_rendered(scene, self.blender_scene, self.scratch, approved)

    @cached_property
    def renderer(self) -> IsolatedRenderer:
        """Built on first use, because an unchanged scene needs no render."""
        return IsolatedRenderer(self.blender_scene, self.scratch, self.engine)

    def renderer_at(self, moment: Moment | None) -> IsolatedRenderer:
        return self.renderer

    def _resume(self, scene: str) -> None:
        self.blender_scene = loading.show_scene(scene)

    def _check_content(self) -> None:
        loading.check_content(self.path)

    def _open(self) -> None:
        if self.source.snapshot:
            lend_bakes(self.source.snapshot, self.path)
        with diverting_caches(self.scratch):
            loading.open_file((self.source.snapshot or self.path).absolute(), self.job.allow_scripts)
        self._check_content()
        self._switches = saved_switches()
        restore_snapshot(self.source.snapshot)


@dataclass(frozen=True)
class OpenScene:
    """The side that Blender has open."""

    file: OpenedFile
    scene: Scene
