"""An open file that knows where the baseline of each of its scenes is."""

import os
from dataclasses import replace
from pathlib import Path

from ... import __version__
from ...capture.files import loading
from ...core.baseline.baseline_folder import Baseline, default_folder
from ...core.baseline.manifest import ApprovedScene, Manifest
from ...core.baseline.search_cache import SearchCache
from ...core.baseline.versions import baseline_for
from ...core.io.project import is_inside, project_folder
from ...core.scene.rendered_scene import Detail, Scene
from ..process.job import BaselineJob
from ..process.opened_file import OpenedFile
from .scope import scope_of


class FileWithBaseline(OpenedFile):
    job: BaselineJob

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

    def approved_names(self, manifest: Manifest) -> dict[str, str]:
        return self.counterparts({name: scene.names for name, scene in manifest.scenes.items()})

    def approved_scene(self, manifest: Manifest, scene: str | None = None) -> ApprovedScene | None:
        name = self.approved_names(manifest).get(scene or self.scene_name)
        return None if name is None else manifest.scenes[name]

    def read_against(self, approved: ApprovedScene, details: Detail, with_sky: bool = True) -> Scene:
        """With the job's scope, and with what the approval found out and need not be found out again."""
        self.settle()
        self.shadow_verdict, scene, uses_cache = approved.shadows, self.read(details), self.job.use_cache
        return replace(
            self.with_sky(scene, approved.lighting if uses_cache else None) if with_sky else scene,
            scope=scope_of(self.job.objects, scene, approved.names, self.job.may_be_gone),
            search_cache=SearchCache(approved.clean_searches if uses_cache else None, __version__),
        )
