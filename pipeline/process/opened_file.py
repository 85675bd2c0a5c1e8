"""A file that the worker has open, with the evidence captured from it so far."""

import os
from collections.abc import Container, Iterable
from functools import cached_property
from pathlib import Path

from ... import __version__
from ...capture.files import loading
from ...capture.files.disk_caches import diverting_caches
from ...capture.files.snapshot import lend_bakes, restore_paint
from ...capture.motion.simulations import simulate
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...capture.scene.read_lighting import with_sky_rendered
from ...capture.scene.read_scene import read_scene
from ...core.baseline.baseline_folder import Baseline, default_folder
from ...core.baseline.known_findings import ShadowVerdict
from ...core.baseline.layout import one_to_one
from ...core.baseline.manifest import ApprovedScene, Manifest
from ...core.baseline.search_cache import SearchCache
from ...core.baseline.versions import baseline_for
from ...core.io.project import is_inside, project_folder
from ...core.scene.lighting import Lighting
from ...core.scene.rendered_scene import Need, Scene
from .job import Job, Source


class OpenedFile:
    def __init__(self, job: Job, source: Source, scratch: Path) -> None:
        self.job, self.path, self.scratch, self._source = job, source.path, scratch, source
        self.shadow_verdict, self._is_settled = ShadowVerdict(), False
        self._open()
        self.scene_names = loading.scene_names()
        self._is_chosen = job.scene is not None
        self.blender_scene = loading.show_scene(job.scene or loading.active_scene_name())

    def for_job(self, job: Job, is_fresh: bool) -> "OpenedFile":
        """The same file, for a job on one of its scenes. Only one that is fresh need not be opened again."""
        if not is_fresh:
            return OpenedFile(job, self._source, self.scratch)
        self.job, self.blender_scene = job, loading.show_scene(str(job.scene))
        return self

    @property
    def scene_name(self) -> str:
        return str(self.blender_scene.name)

    @property
    def is_snapshot(self) -> bool:
        return self._source.snapshot is not None

    def saved_baseline(self, scene: str) -> Path | None:
        """The Baseline Folder that was chosen for this scene in the sidebar."""
        text = "" if self.job.baseline else loading.saved_baseline_folder(scene).replace("\\", "/")
        folder = self.path.parent / os.path.expanduser(text.removeprefix("//"))  # noqa: PTH111
        return Path(os.path.normpath(folder)) if text else None

    def baseline_of(self, scene: str) -> Baseline:
        """A stranger may have chosen the saved folder, so it serves only within the project."""
        beside = Baseline(self.job.baseline or baseline_for(self.path))
        if (folder := self.saved_baseline(scene)) and is_inside(folder, project_folder(self.path)):
            return saved if (saved := Baseline(folder)).exists or not beside.exists else beside
        return beside

    def baseline_to_write(self) -> Baseline:
        """An earlier version keeps its baseline. This one starts from a copy, so a part can be approved."""
        baseline = self.baseline_of(self.scene_name)
        if baseline.folder in (self.job.baseline, self.saved_baseline(self.scene_name)):
            return baseline
        own = Baseline(default_folder(self.path))
        if own.folder != baseline.folder:
            own.start_from(baseline)
        return own

    def prefer_scenes(self, names: Iterable[str]) -> None:
        present = [name for name in names if name in self.scene_names]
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

    def approved_names(self, manifest: Manifest) -> dict[str, str]:
        """The name that each scene was approved under. A renamed one is known by its objects."""
        new = {name: loading.object_names(name) for name in self.scene_names if name not in manifest.scenes}
        renames = sorted(
            (-len(objects & approved.names), -len(objects), name, old)
            for old, approved in manifest.scenes.items()
            if old not in self.scene_names
            for name, objects in new.items()
            if objects & approved.names or len(self.scene_names) == 1
        )
        kept = {name: name for name in self.scene_names if name in manifest.scenes}
        return kept | dict(one_to_one((name, old) for *_, name, old in renames))

    def approved_scene(self, manifest: Manifest, scene: str | None = None) -> ApprovedScene | None:
        name = self.approved_names(manifest).get(scene or self.scene_name)
        return None if name is None else manifest.scenes[name]

    def deleted_scenes(self, manifest: Manifest) -> list[str]:
        return sorted(manifest.scenes.keys() - self.approved_names(manifest).values())

    def survey(self, needs: Need, only: Container[str] | None = None) -> Scene:
        return read_scene(self.blender_scene, needs, self.path, only)

    def clearances(self, approved: ApprovedScene) -> SearchCache:
        return SearchCache(approved.cleared if self.job.use_cache else None, __version__)

    def with_sky(self, scene: Scene, approved: Lighting | None) -> Scene:
        return with_sky_rendered(scene, self.blender_scene, self.scratch, approved)

    @cached_property
    def studio(self) -> IsolatedRenderer:
        """Built on first use, because an unchanged scene needs no render."""
        return IsolatedRenderer(self.blender_scene, self.scratch, self.job.engine)

    def _open(self) -> None:
        if self._source.snapshot:
            lend_bakes(self._source.snapshot, self.path)
        with diverting_caches(self.scratch):
            loading.open_file((self._source.snapshot or self.path).absolute(), self.job.allow_scripts)
        if self.path == self.job.reference or (not self.job.reference and self._source in self.job.sources):
            loading.check_content(self.path)
        if self._source.snapshot:
            restore_paint(self._source.snapshot)
