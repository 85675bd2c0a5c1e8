"""Baselines as git revisions hold them."""

import re
from pathlib import Path

from ..errors import SceneProofError
from ..io.git import LFS_POINTER, changed_paths, git, listed_paths, untracked_paths
from ..io.project import real_path
from .baseline_folder import SUFFIX, Baseline
from .folder_files import TEXT_NAME, FolderFiles, as_written
from .manifest_files import Texts
from .pages import MANIFEST

_IN_A_BASELINE = re.compile(rf"(?:(.*)/)?(?:{TEXT_NAME.pattern})", re.DOTALL)


class CommittedFiles(FolderFiles):
    def __init__(self, top: Path, folder: Path, commit: str) -> None:
        super().__init__(folder)
        self._top, self._commit = top, commit
        own = real_path(folder).relative_to(real_path(top)).as_posix()
        self._prefix = "" if own == "." else f"{own}/"
        paths = listed_paths(top, "ls-tree", "-r", "--name-only", "-z", commit, "--", self._prefix or ".")
        self._names = {path.removeprefix(self._prefix) for path in paths}

    @property
    def has_manifest(self) -> bool:
        return MANIFEST in self._names

    def texts(self) -> Texts:
        return {
            name: as_written(self.content(name) or b"") for name in filter(TEXT_NAME.fullmatch, self._names)
        }

    def content(self, name: str) -> bytes | None:
        if name not in self._names:
            return None
        content = git(self._top, "cat-file", "--filters", f"{self._commit}:{self._prefix}{name}")
        if content.startswith(LFS_POINTER):
            raise SceneProofError(
                f"{self._prefix}{name} is a Git LFS pointer, not the data. "
                f"Run 'git lfs fetch origin {self._commit[:12]}'."
            )
        return content


def baseline_at(top: Path, folder: Path, commit: str | None) -> Baseline:
    """None stands for the work tree."""
    baseline = Baseline(folder)
    if commit:
        baseline.files = CommittedFiles(top, folder, commit)
    return baseline


def changed_baselines(top: Path, old: str, new: str | None) -> list[tuple[Baseline, Baseline]]:
    paths = changed_paths(top, old, new) if new else changed_paths(top, old) + untracked_paths(top)
    folders = sorted({top / (found[1] or "") for path in paths if (found := _IN_A_BASELINE.fullmatch(path))})
    pairs = ((baseline_at(top, folder, old), baseline_at(top, folder, new)) for folder in folders)
    return [pair for pair in pairs if any(map(_is_ours, pair))]


def _is_ours(baseline: Baseline) -> bool:
    """Other programs have a manifest.json too."""
    if baseline.folder.suffix == SUFFIX or not baseline.has_manifest:
        return baseline.has_manifest
    text = baseline.files.content(MANIFEST) or b""
    return all(key in text for key in (b'"format"', b'"scenes"', b'"metres_per_unit"'))
