"""A file that the worker has open, with the evidence captured from it so far."""

from collections.abc import Container, Iterable
from functools import cached_property
from pathlib import Path

from ..capture import loading
from ..capture.snapshot import restore_paint
from ..capture.studio import Studio
from ..capture.survey import survey
from ..core.baseline import ApprovedScene, Manifest
from ..core.evidence import Need, Scene
from .job import Job, Source, Verb


class OpenedFile:
    def __init__(self, job: Job, source: Source, scratch: Path) -> None:
        loading.open_file((source.snapshot or source.path).absolute(), job.allow_scripts)
        if source.snapshot:
            restore_paint(source.snapshot)
        self.job, self.path, self.scratch = job, source.path, scratch
        # Baselines are rendered with Cycles, and only its pixels can be compared with them.
        self._engine = (job.verb is Verb.SWEEP and job.engine) or "cycles"
        self._scene_names = loading.scene_names()
        self._is_chosen = job.scene is not None
        self.blender_scene = loading.show_scene(job.scene or loading.active_scene_name())

    @property
    def scene_name(self) -> str:
        return str(self.blender_scene.name)

    @property
    def other_scenes(self) -> list[str]:
        return [name for name in self._scene_names if name != self.blender_scene.name]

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

    @cached_property
    def studio(self) -> Studio:
        """Built on first use, because an unchanged scene needs no render."""
        return Studio(self.blender_scene, self.scratch, self._engine)
