"""Where kept reports lie. This module is light, so that a command can ask it whether to start Blender."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ...core.io.digest import digest
from ...core.io.file_search import entries_of
from ...core.io.safe_writes import cache_folder, of_any_length, trim_folder
from ...core.io.stamps import FileStates, files_at
from ...core.io.suffixes import SUFFIXES
from .input_facts import Disk
from .known_digests import KnownDigests

MAX_BYTES, MAX_FILES = 2**30, 2**16
MAX_READ_BYTES = 2**31
"""Of one scene's files. Reading a simulation's cache again could take longer than judging the scene."""
_SHELVES = 16
"""Each is listed and trimmed on its own, which keeps a run on one file quick."""


class CacheFiles:
    """A record's name begins with the name and size of its scene, and goes on with the scene's content."""

    def __init__(self) -> None:
        self._folder = of_any_length(Path(os.environ.get("SCENEPROOF_CACHE") or cache_folder(), "reports"))
        self.disk = Disk(KnownDigests(self._folder / "digests"))
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def of_scene(self, scene: Path) -> list[str]:
        """The records that may be about it. It is only read if some record has its name and size."""
        if not (files := _plain_file(scene)):
            return []
        start = self._start(scene, files)
        if start.parent not in self._listings:
            listing = self._listings[start.parent] = {}
            for entry in entries_of(start.parent):
                listing.setdefault(entry.name.partition("-")[0], []).append(entry.path)
        if not (similar := self._listings[start.parent].get(start.name)):
            return []
        stem = f"{start}-{self._content(files)}"
        return [path for path in similar if path.startswith(stem)]

    def stem(self, scene: Path) -> str:
        """What the path of a new record of it begins with."""
        return f"{self._start(scene, files)}-{self._content(files)}" if (files := _plain_file(scene)) else ""

    @staticmethod
    def trim(written: Iterable[Path]) -> None:
        for shelf in {path.parent for path in written}:
            with contextlib.suppress(OSError):
                trim_folder(shelf, MAX_BYTES // _SHELVES, MAX_FILES // _SHELVES)

    def _start(self, scene: Path, files: FileStates) -> Path:
        name = digest(scene.name, size_of(files))[:8]
        return self._folder / f"{int(name, 16) % _SHELVES:x}" / name

    def _content(self, files: FileStates) -> str:
        return self.disk.content(files)[:8] if size_of(files) <= MAX_READ_BYTES else ""


def is_new_scene(path: Path) -> bool:
    """Whether it is a scene's file, and no report was kept of any with its content."""
    return path.suffix.lower() in SUFFIXES and os.path.isfile(path) and not CacheFiles().of_scene(path)


def size_of(files: FileStates) -> int:
    return sum(state.st_size for *_, state in files)


def _plain_file(scene: Path) -> FileStates:
    return files_at(os.path.abspath(scene)) if os.path.isfile(scene) else []
