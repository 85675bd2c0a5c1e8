"""An open file that knows where the baseline of each of its scenes is."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ... import __version__
from ...capture.files import loading
from ...core.animation.track_storage import KIND
from ...core.baseline.baseline_folder import Baseline, Update, default_folder
from ...core.baseline.history import Approval
from ...core.baseline.known_findings import KnownFinding
from ...core.baseline.manifest import ApprovedScene, Manifest
from ...core.baseline.search_cache import SearchCache
from ...core.baseline.versions import baseline_for, is_version_of
from ...core.contract.contract_records import CONTRACT
from ...core.errors import SceneProofError
from ...core.io.project import is_inside, project_folder, real_path
from ...core.scene.rendered_scene import Detail, Scene
from ..process.job import BaselineJob
from ..process.opened_file import OpenedFile
from .scope import scope_of


class FileWithBaseline(OpenedFile):
    job: BaselineJob

    def saved_baseline(self, scene: str) -> Path | None:
        """The Baseline Folder that was chosen for this scene in the sidebar."""
        text = loading.saved_baseline_folder(scene).replace("\\", "/")
        folder = self.path.parent / os.path.expanduser(text.removeprefix("//"))  # noqa: PTH111
        return Path(os.path.normpath(folder)) if text else None

    def baseline_of(self, scene: str) -> Baseline:
        beside = Baseline(self.job.baseline or baseline_for(self.path), self.path)
        if (folder := self._trusted_folder(scene)) and not self._other_owner(folder):
            return saved if (saved := Baseline(folder, self.path)).exists or not beside.exists else beside
        return beside

    def baseline_notes(self, scene: str) -> list[str]:
        if (folder := self._trusted_folder(scene)) and (owner := self._other_owner(folder)):
            return [f"Its Baseline Folder {folder} is that of {owner.name}, so its own lies beside it."]
        return []

    def _trusted_folder(self, scene: str) -> Path | None:
        """A stranger may have chosen the saved folder, so it serves only within the project."""
        folder = None if self.job.baseline else self.saved_baseline(scene)
        return folder if folder and is_inside(folder, project_folder(self.path)) else None

    def _other_owner(self, folder: Path) -> Path | None:
        """The saved folder travels with Save As, so it may be that of another file."""
        if folder not in self._owners:
            if (saved := Baseline(folder)).has_manifest:
                saved.read(despite_conflict=True)
            self._owners[folder] = real_path(real_path(folder) / saved.owner)
        owner = self._owners[folder]
        return owner if os.path.isfile(owner) and not is_version_of(real_path(self.path), owner) else None  # noqa: PTH113

    @cached_property
    def _owners(self) -> dict[Path, Path]:
        """A large manifest takes long to read."""
        return {}

    @contextmanager
    def updating_baseline(self) -> Iterator[tuple[Baseline, Update]]:
        """An earlier version keeps its baseline. This one starts from a copy, so a part can be approved."""
        baseline, saved = self.baseline_of(self.scene_name), self.saved_baseline(self.scene_name)
        approval = Approval(self.job.step or str(self.scratch), real_path(self.path), self.job.message)
        if saved and real_path(saved) == real_path(baseline.folder):
            with baseline.updating(approval) as update:
                # Another file may have taken it while this one waited for the lock.
                self._owners.clear()
                if self.baseline_of(self.scene_name).folder == baseline.folder:
                    self._take_ownership(baseline, update)
                    yield baseline, update
                    return
            baseline = self.baseline_of(self.scene_name)
        own = Baseline(self.job.baseline or default_folder(self.path), self.path)
        if own.folder != baseline.folder:
            own.start_from(baseline, replace(approval, message=""))
        with own.updating(approval) as update:
            yield own, update

    def _take_ownership(self, saved: Baseline, update: Update) -> None:
        scenes = saved.read(despite_conflict=True).scenes.values() if saved.has_manifest else ()
        folder, file, owner = real_path(saved.folder), real_path(self.path), self._other_owner(saved.folder)
        had = {name for scene in scenes for name in scene.objects}
        is_own = saved.owner and is_version_of(file, real_path(folder / saved.owner))
        is_foreign = (
            had and not is_own and all(had.isdisjoint(loading.object_names(n)) for n in self.scene_names)
        )
        # The sidebar always names the saved folder. On the command line, --baseline is a decision.
        if (owner or is_foreign) and (self.source.snapshot or not self.job.baseline):
            whose = owner.name if owner else "another file, with none of these objects"
            raise SceneProofError(
                f"its Baseline Folder {saved.folder} holds the baseline of {whose}. "
                "Choose another folder, or replace that baseline by naming it as --baseline"
            )
        # Windows has no path from one drive to another.
        with suppress(ValueError):
            update.new_owner = "" if owner else Path(os.path.relpath(file, folder)).as_posix()

    def known_elsewhere(self, manifest: Manifest, approved: ApprovedScene | None) -> tuple[KnownFinding, ...]:
        """What the file's other scenes know of objects that were not approved in this one."""
        folders = {self.baseline_of(name).folder for name in self.scene_names}
        others = map(Baseline, folders - {self.baseline_of(self.scene_name).folder})
        manifests = [manifest, *(other.read() for other in others if other.has_manifest)]
        known = (item for each in manifests for scene in each.scenes.values() for item in scene.known)
        names = approved.names if approved else set()
        return tuple(item for item in known if not names.issuperset(item.objects))

    def approved_names(self, manifest: Manifest) -> dict[str, str]:
        return self.counterparts({name: scene.names for name, scene in manifest.scenes.items()})

    def approved_scene(self, manifest: Manifest, scene: str | None = None) -> ApprovedScene | None:
        name = self.approved_names(manifest).get(scene or self.scene_name)
        return None if name is None else manifest.scenes[name]

    def read_against(
        self, approved: ApprovedScene, details: Detail, with_sky: bool = True, approves: bool = False
    ) -> Scene:
        """With the job's scope, and with what the approval found out and need not be found out again."""
        self.settle()
        details |= Detail.DRAWINGS if approved.has_drawings or not approved.objects else Detail.NONE
        self.shadow_verdict, uses_cache = approved.shadows, self.job.use_cache
        scene = self.read(details | Detail.LEVELS)
        frames = {name: entry.frame for name, entry in approved.objects.items() if entry.frame is not None}
        # What showed at the approved frame is missed there, and an older baseline knows of no other frame.
        shown = {name for name, entry in approved.objects.items() if not entry.is_hidden}
        missed = shown if KIND in approved.records else shown | scene.unseen.keys() - approved.objects.keys()
        missed -= set(self.job.objects or missed) if approves else set()
        scene = self.with_latecomers(scene, details, frames, missed - frames.keys())
        taken = missed | {obj.name for obj in scene.latecomers}
        if levels := tuple(obj for obj in scene.hidden_levels if obj.name not in taken):
            scene = replace(scene, latecomers=scene.latecomers + levels)
        return replace(
            self.with_sky(scene, approved.lighting if uses_cache else None) if with_sky else scene,
            scope=scope_of(
                self.job.objects,
                scene,
                approved.names,
                self.job.may_be_gone,
                approved.records.get(CONTRACT, ()),
            ),
            search_cache=SearchCache(approved.clean_searches if uses_cache else None, __version__),
        )
