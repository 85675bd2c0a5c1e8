"""A file that the worker has open, with the evidence captured from it so far."""

from collections.abc import Container, Iterable
from functools import cached_property
from pathlib import Path

from .. import __version__
from ..capture import loading
from ..capture.disk_caches import diverting_caches
from ..capture.lighting import with_sky_rendered
from ..capture.simulations import simulate
from ..capture.snapshot import lend_bakes, restore_paint
from ..capture.studio import Studio
from ..capture.survey import survey
from ..core.clearances import Clearances
from ..core.evidence import Need, Scene
from ..core.known import ShadowVerdict
from ..core.lighting import Lighting
from ..core.manifest import ApprovedScene, Manifest
from .job import Job, Source


class OpenedFile:
    def __init__(self, job: Job, source: Source, scratch: Path) -> None:
        self.job, self.path, self.scratch, self._source = job, source.path, scratch, source
        self.shadow_verdict, self._is_settled = ShadowVerdict(), False
        self._open()
        self._scene_names = loading.scene_names()
        self._is_chosen = job.scene is not None
        self.blender_scene = loading.show_scene(job.scene or loading.active_scene_name())

    @property
    def scene_name(self) -> str:
        return str(self.blender_scene.name)

    @property
    def other_scenes(self) -> list[str]:
        return [name for name in self._scene_names if name != self.blender_scene.name]

    @property
    def is_snapshot(self) -> bool:
        return self._source.snapshot is not None

    def prefer_approved_scene(self, manifest: Manifest) -> None:
        """Saving the file with another scene on screen must not change what is validated."""
        self.prefer_scenes(manifest.scenes)

    def prefer_scenes(self, names: Iterable[str]) -> None:
        present = [name for name in names if name in self._scene_names]
        if present and not self._is_chosen and self.scene_name not in present:
            self.blender_scene = loading.show_scene(present[0])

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
        name, frame = self.scene_name, self.blender_scene.frame_current
        vars(self).pop("studio", None)
        self._open()
        self.blender_scene = loading.show_scene(name)
        self.go_to_frame(frame)
        if self._is_settled:
            self.settle()

    def approved_name(self, manifest: Manifest) -> str | None:
        """The name under which this scene was approved, even if it has been renamed since."""
        if self.blender_scene.name in manifest.scenes:
            return str(self.blender_scene.name)
        orphans = [name for name in manifest.scenes if name not in self._scene_names]
        return orphans[0] if len(orphans) == 1 else None

    def approved_scene(self, manifest: Manifest) -> ApprovedScene | None:
        name = self.approved_name(manifest)
        return None if name is None else manifest.scenes[name]

    def survey(self, needs: Need, only: Container[str] | None = None) -> Scene:
        return survey(self.blender_scene, needs, self.path, only)

    def clearances(self, approved: ApprovedScene) -> Clearances:
        return Clearances(approved.cleared if self.job.use_cache else None, __version__)

    def with_sky(self, scene: Scene, approved: Lighting | None) -> Scene:
        return with_sky_rendered(scene, self.blender_scene, self.scratch, approved)

    @cached_property
    def studio(self) -> Studio:
        """Built on first use, because an unchanged scene needs no render."""
        return Studio(self.blender_scene, self.scratch, self.job.engine)

    def _open(self) -> None:
        if self._source.snapshot:
            lend_bakes(self._source.snapshot, self.path)
        with diverting_caches(self.scratch):
            loading.open_file((self._source.snapshot or self.path).absolute(), self.job.allow_scripts)
        if self._source.snapshot:
            restore_paint(self._source.snapshot)
