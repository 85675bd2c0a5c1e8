"""In the worker: finds all on the disk that a report follows from, so that a later run can trust it."""

import contextlib
import functools
import os
import sys
import sysconfig
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import bpy

from ...capture.files.blender_paths import blender_path, files_of, is_file
from ...capture.files.dependencies import dependencies
from ...capture.files.loading import after_opening
from ...capture.render.graphics import why_no_eevee
from ...core.baseline.folder_names import default_folder
from ...core.baseline.versions import baseline_for
from ...core.findings import FileReport, FileStatus
from ...core.io.safe_writes import cache_folder
from ...core.io.sidecar_files import has_lost_texture
from ...core.io.stamps import files_at
from ...core.io.toml_file import CONFIG_NAME, absolute
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.rules import rules_for
from ..process.job import BaselineJob, Event, Inputs, LibraryJob, Source
from ..verb_jobs import ApproveJob
from .color_config import color_files
from .disk_watcher import LISTED, MADE, callers, unwatched, watching
from .input_facts import ABSENT, FILE, OWN_CODE, Disk, Question, is_plain, kind_of
from .moving_inputs import Facts, StoredNames, placed
from .studio_code import studio_code

_ASKED_APART = (
    *("core.baseline.versions", "core.io.project", "core.io.file_search"),
    # Which device renders makes no difference to a verdict.
    "capture.render.graphics",
)
"""Modules that look at whole folders, or at all above the scene. A Question stands for what they learn."""
_CLIMBERS = {("toml_file", "find_config"), ("pathlib", "resolve"), ("_local", "resolve")}
_PLUMBING = ("os", "pathlib", "genericpath", "tokenize")
_IMPORTERS = ("importlib", "zipimport", "_frozen", "linecache")
_STUDIO_MODULE = "sceneproof_check_"
_LOADED_NS = time.time_ns()
_of_studios: dict[tuple[Path, ...], Facts] = defaultdict(dict)
"""A check's helper may read a file once, and judge every later scene by it."""


def with_inputs(events: Iterator[Event], job: LibraryJob, source: Source, scratch: Path) -> Iterator[Event]:
    """Adds an `Inputs` before the report, unless they are not all known or one changed during the work."""
    if not os.path.isfile(source.path):
        yield from events
        return
    finder = _InputFinder(job, source, scratch)
    with finder.watching():
        for event in events:
            if isinstance(event, FileReport) and event.status is not FileStatus.ERROR:
                inputs = None
                with unwatched(), finder.doing_no_harm():
                    inputs = finder.inputs()
                yield from filter(None, [inputs])
            yield event


def inputs_before_judging(job: BaselineJob, source: Source, scratch: Path) -> set[Path] | None:
    """What judging the file would read, its baselines included. None where that cannot be known."""
    finder = _InputFinder(job, source, scratch)
    with finder.watching():
        opened = FileWithBaseline(job, source, scratch)
        rules_for(job, source.path)
    # What a missing library would have read is unknown.
    if not finder.is_complete or any(library.is_missing for library in bpy.data.libraries):
        return None
    folders = (job.baseline or opened.saved_baseline(name) for name in opened.scene_names)
    configs = (folder / CONFIG_NAME for folder in absolute(source.path).parents)
    return {*finder.files(), *filter(None, folders), *configs}


class _InputFinder:
    """Each fact is taken when its path first comes up, which is before the file is read."""

    def __init__(self, job: BaselineJob, source: Source, scratch: Path) -> None:
        self._job, self._began_ns = job, time.time_ns()
        self._scene, self._disk = os.path.abspath(source.path), Disk()
        self._folder, self._approves = os.path.dirname(self._scene), isinstance(job, ApproveJob)
        self._facts: Facts = {}
        self._of_studio = _of_studios[tuple(map(absolute, job.check_folders))]
        self._to_be_written: set[tuple[Question, str]] = set()
        self._names: StoredNames | None = None
        self._reads_unheard, self.is_complete = False, True
        baselines = {job.baseline or default_folder(source.path), job.baseline or baseline_for(source.path)}
        parts = job.swept_into if isinstance(job, ApproveJob) else ()
        self._own_folders = _prefixes([scratch, *parts])
        self._passed_over = (*self._own_folders, *_prefixes([*baselines, *OWN_CODE]))
        # Not while it listens: that may be in the middle of an import which this needs.
        self._installed = _installed()
        with self.doing_no_harm():
            self._note_given(baselines)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with watching(self._hear), after_opening(self._on_opening):
            yield

    @contextlib.contextmanager
    def doing_no_harm(self) -> Iterator[None]:
        """The report matters more than keeping it."""
        try:
            yield
        except Exception:
            self.is_complete = False

    def files(self) -> set[Path]:
        facts = {**self._facts, **self._of_studio}
        return {Path(path) for question, path in facts if question in (Question.DATES, Question.KIND)}

    def inputs(self) -> Inputs | None:
        job, code = self._job, studio_code(self._job.check_folders)
        if job.check_folders:
            # A check may have had Blender load more.
            self._note_dependencies()
        for helper in map(os.path.abspath, code.helpers):
            self._note(Question.DATES, helper, self._of_studio)
            self.is_complete &= not _was_written(helper, _LOADED_NS)
        facts, now = {**self._facts, **self._of_studio}, Disk()
        asked = ((key, then) for key, then in facts.items() if key[0] is not Question.DATES)
        if (
            not (self.is_complete and self._names)
            or any(now.ask(*key, self._folder) != then for key, then in asked)
            or (why_no_eevee.cache_info().currsize and why_no_eevee())
        ):
            return None
        facts |= {key: now.ask(*key, self._folder) for key in self._to_be_written}
        is_lasting = job.use_cache and code.reads_only_files and not (job.allow_scripts or self._approves)
        is_lasting &= not (self._reads_unheard or self._names.reads_working_folder)
        named, place = placed(facts, self._scene, self._names, is_lasting and not code.knows_its_place)
        return Inputs(named, place, is_lasting)

    def _note_given(self, baselines: set[Path]) -> None:
        job = self._job
        folders = [each for each in job.check_folders if not Path(self._scene).is_relative_to(absolute(each))]
        colors = color_files()
        self._reads_unheard |= colors is None
        for path in (Path(self._scene), *folders, *job.walkthroughs, *(colors or ())):
            self._note(Question.DATES, os.path.abspath(path))
        for folder in baselines:
            self._note(Question.DATES, os.path.abspath(folder), is_of_baseline=True)
        self._note(Question.PROJECT, self._scene)
        if not job.baseline:
            self._note(Question.BASELINES, self._scene, is_of_baseline=True)
        if job.illustrate:
            self._note(Question.ASSET_FOLDERS, self._scene)

    def _on_opening(self, path: Path) -> None:
        if self._names is None:
            with self.doing_no_harm():
                self._names = StoredNames.of_open_file()
                self._note_dependencies()

    def _note_dependencies(self) -> None:
        """What Blender reads by itself. The search for a sequence's frames is heard, as a listing."""
        named = dependencies(Path(self._scene))
        self.is_complete &= named is not None
        with unwatched():
            for path in map(str, named or ()):
                if not (path + os.sep).startswith(self._own_folders):
                    self._note_dependency(path)
            self.is_complete &= not any(map(_has_gone, bpy.data.libraries))
            for image in bpy.data.images:
                # Blender works out the name of each view's file, and an importer looks for tiles.
                self._reads_unheard |= image.use_multiview
                if image.source == "TILED" and not bpy.data.filepath:
                    self._note(Question.LISTING, str(files_of(image)[0].parent))

    def _note_dependency(self, path: str) -> None:
        if kind_of(path) == ABSENT:
            self._note(Question.KIND, path)
        else:
            self._reads_unheard |= path.lower().endswith(".mtl") and has_lost_texture(Path(path))
            self._note(Question.DATES, path)
            self._note(Question.SPELLING, path)
            # Blender has read a library by now.
            self.is_complete &= not _was_written(path, self._began_ns)

    def _hear(self, named: str | bytes, action: str) -> None:
        with self.doing_no_harm():
            # Windows is given long paths with a prefix.
            self._note_path(os.fsdecode(named).replace("\\\\?\\UNC", "\\").removeprefix("\\\\?\\"), action)

    def _note_path(self, text: str, action: str) -> None:
        path = os.path.abspath(text)
        if action == MADE:
            self._own_folders += _prefixes([path])
            self._passed_over += _prefixes([path])
        if (path + os.sep).startswith(self._passed_over) or text == os.devnull:
            return
        # A profile may lie anywhere.
        if (path + os.sep).startswith(self._installed) and not path.endswith(".toml"):
            return
        stack = list(callers())
        asker = next(
            (
                module
                for module, _ in stack
                if module.partition(".")[0] not in _PLUMBING and module != watching.__module__
            ),
            "",
        )
        is_apart = any(
            module.endswith(_ASKED_APART) or (module.rpartition(".")[2], function) in _CLIMBERS
            for module, function in stack
        )
        if is_apart or asker.startswith(_IMPORTERS) or (self._approves and path.endswith(".lock")):
            return
        self.is_complete &= is_plain(text)
        is_studios = any(module.startswith(_STUDIO_MODULE) for module, _ in stack)
        is_of_baseline = any(".core.baseline." in module for module, _ in stack)
        if action == LISTED:
            questions = [Question.LISTING]
        elif (kind := kind_of(path)) == FILE:
            # Once Python has found it, Blender may read it.
            questions = [Question.DATES]
        elif Path(self._scene).is_relative_to(path):
            questions = []
        else:
            is_lost = kind == ABSENT and not (is_studios or is_of_baseline)
            questions = [Question.KIND, *[Question.SPELLING, Question.NAMESAKES] * is_lost]
        for question in questions:
            self._note(question, path, self._of_studio if is_studios else None, is_of_baseline)

    def _note(
        self, question: Question, path: str, to: Facts | None = None, is_of_baseline: bool = False
    ) -> None:
        if is_of_baseline and self._approves:
            self._to_be_written.add((question, path))
        elif (question, path) not in (facts := self._facts if to is None else to):
            facts[question, path] = self._disk.ask(question, path, self._folder)


def _has_gone(library: bpy.types.Library) -> bool:
    """Since Blender read it. From Blender 5, single data-blocks can be packed, and need no file."""
    if library.is_missing or library.packed_file or is_file(blender_path(library.filepath)):
        return False
    return not all(getattr(block, "is_linked_packed", False) for block in library.users_id)


def _was_written(path: str, since_ns: int) -> bool:
    """A date in the future is that of a file server with another clock."""
    now = time.time_ns()
    states = (state for *_, state in files_at(path))
    return any(
        since_ns <= moment <= now for state in states for moment in (state.st_mtime_ns, state.st_ctime_ns)
    )


def _prefixes(folders: Iterable[str | Path]) -> tuple[str, ...]:
    return tuple(os.path.join(os.path.abspath(folder), "") for folder in folders)


@functools.cache
def _installed() -> tuple[str, ...]:
    """Versions stand for these. Not all of Python's prefix, which may be /usr or the project's own folder."""
    python = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    python += [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    blender = filter(None, map(bpy.utils.resource_path, ("LOCAL", "SYSTEM")))
    return _prefixes([*python, *blender, cache_folder(), "/proc", "/sys"])
