"""Narrows a job to the files that a change in git reaches, through what they link, read or are judged by."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ...core.baseline.folder_names import default_folder
from ...core.baseline.versions import baseline_for
from ...core.findings import FileReport, FileStatus
from ...core.io import git
from ...core.io.project import real_path
from ...core.io.toml_file import absolute
from ...core.lazy_dataclass import dataclass
from ..process.child import Child
from ..process.job import BaselineJob, CheckJob, Event, Source
from .batch_run import run_batch

_THIS_FILE = Path(*Path(__file__).parts[-3:])


@dataclass(frozen=True, kw_only=True)
class ReachJob(BaselineJob):
    """Only opens each file. It passes those that read nothing which changed."""

    changed: tuple[Path, ...]

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .input_files import inputs_before_judging

        inputs = inputs_before_judging(self, source, scratch)
        is_reached = inputs is None or ChangedFiles(self.changed).reach(inputs)
        yield FileReport(str(source.path), FileStatus.FAILED if is_reached else FileStatus.PASSED)


class ChangedFiles:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._own = {key for path in paths for key in _keys(path)}
        self._folders = {folder for key in self._own for folder in key.parents}
        # A tile or a frame that was deleted is no longer among the files of its image.
        self._series = {_series(key) for path in paths if not os.path.lexists(path) for key in _keys(path)}

    def reach(self, inputs: Iterable[Path]) -> bool:
        """An input may be a folder, and a change may be a submodule or a link to a folder."""
        return any(
            key in self._folders
            or not self._own.isdisjoint((key, *key.parents))
            or (key.suffix != ".blend" and _series(key) in self._series)
            for path in inputs
            for key in _keys(path)
        )


def changed_files(sources: Sequence[Source], since: str | None) -> tuple[Path, ...]:
    """Since the branch left that revision, with what is not committed yet. None for what is staged."""
    folders = {next(filter(Path.is_dir, (absolute(s.path), *absolute(s.path).parents))) for s in sources}
    tops: list[Path] = []
    # The outermost first, for the revision is not one of a submodule.
    for folder in sorted(map(real_path, folders)):
        tops += [] if any(map(folder.is_relative_to, tops)) else [git.top_of(folder)]
    changed: list[Path] = []
    for top in tops:
        if since is None:
            names = git.changed_paths(top, "--cached")
        else:
            names = git.changed_paths(top, git.merge_base(top, since, "HEAD")) + git.untracked_paths(top)
        changed += (top / name for name in names)
    return tuple(changed)


def reached_sources(
    job: CheckJob,
    changed: tuple[Path, ...],
    jobs: int | None,
    scheduler: str | None,
    on_event: Callable[[Event], None],
    child: Child | None,
) -> tuple[Source, ...]:
    """Also those that cannot be opened to tell."""
    if any(_is_judging_code(path, job) for path in changed):
        return job.sources
    files = ChangedFiles(changed)
    reached = {s for s in job.sources if files.reach({s.path, default_folder(s.path), baseline_for(s.path)})}
    if unsure := [s for s in job.sources if changed and s not in reached and not s.is_gone]:
        with ExitStack() as undo:
            asking = replace(job.to(ReachJob, changed=changed), sources=tuple(unsure), illustrate=False)
            report = run_batch(asking, undo, jobs, scheduler, on_event, child=child)
        reached |= {
            s for s, file in zip(unsure, report.files, strict=True) if file.status is not FileStatus.PASSED
        }
    return tuple(source for source in job.sources if source in reached)


def _is_judging_code(path: Path, job: CheckJob) -> bool:
    """SceneProof in the project, as a submodule or a copy, or what a studio's check may import as it runs."""
    if path.suffix == ".py" and job.check_folders:
        return True
    is_code = path.suffix in (".py", ".toml") or path.is_dir()
    return is_code and any(os.path.isfile(folder / _THIS_FILE) for folder in (path, *path.parents))  # noqa: PTH113


def _keys(path: Path) -> set[Path]:
    """As it is named, and where that leads. Letter case may not count on the artist's disk."""
    named = absolute(path)
    return {
        Path(str(each).casefold()) for each in (named, real_path(named.parent) / named.name, real_path(named))
    }


def _series(path: Path) -> Path:
    return path.parent / re.sub(r"\d+", "#", path.name)
