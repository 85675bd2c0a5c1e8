"""Tells whether a file or a folder is still as it was."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from .digest import digest, digest_file
from .file_search import entries_of
from .project import real_path
from .safe_writes import of_any_length

MAX_SET_BYTES, MAX_SET_FILES = 2**32, 100_000


FileStates = list[tuple[str, str, os.stat_result]]
"""For each plain file: its name within the folder that was asked about, its path and its state."""


def files_at(path: str) -> FileStates:
    """The file itself, or all below a folder. Links are followed, but into each folder only once.

    Raises OSError for too many: a path that lacks its file's name may stand for a whole disk.
    """
    found: FileStates = []
    waiting, linked = [("", str(of_any_length(Path(path))))], set[object]()
    while waiting:
        if len(found) + len(linked) > MAX_SET_FILES:
            raise OSError(f"{path} holds too many files")
        name, place = waiting.pop()
        try:
            state = os.stat(place)  # noqa: PTH116  A library has thousands, and Path takes longer than the disk.
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(state.st_mode):
            found.append((name, place, state))
        elif stat.S_ISDIR(state.st_mode) and (real := _identity(place, state)) not in linked:
            linked.add(real)
            waiting += ((f"{name}/{e.name}", e.path) for e in entries_of(place) if e.name != "__pycache__")
    return sorted(found)


def _identity(folder: str, state: os.stat_result) -> object:
    # Some network drives number no files.
    return (state.st_dev, state.st_ino) if state.st_ino else real_path(Path(folder))


def portable_stamp(main: Path, others: Iterable[Path]) -> str:
    """Equal for a copy of the files on any machine. Empty where they cannot all be read, or only slowly."""
    try:
        named = list(islice((file for path in others for file in _contents(path)), MAX_SET_FILES))
        files = [(label, file) for label, file in _labelled(named) if file.exists()]
        if len(named) == MAX_SET_FILES or not all(file.is_file() for _, file in files):
            return ""
        if sum(file.stat().st_size for _, file in files) > MAX_SET_BYTES:
            return ""
        return digest(digest_file(main), sorted({(label, digest_file(file)) for label, file in files}))
    except (OSError, ValueError):
        return ""


def _contents(path: Path) -> Iterable[Path]:
    return (p for p in path.rglob("*") if p.is_symlink() or not p.is_dir()) if path.is_dir() else (path,)


def _labelled(files: Iterable[Path]) -> Iterator[tuple[str, Path]]:
    """By name, and by as much of their folders as tells namesakes apart: swapping those is an edit."""
    namesakes = defaultdict(list)
    for file in files:
        namesakes[file.name].append(file)
    for group in namesakes.values():
        shared = os.path.commonpath([os.path.normpath(file.parent) for file in group])
        yield from ((Path(os.path.relpath(file, shared)).as_posix(), file) for file in group)


def dates_of(path: Path | str) -> str:
    """Quicker than reading the files, and good for as long as nothing copies or checks them out."""
    try:
        return dates_in(files_at(os.fspath(path)))
    except OSError:
        return os.urandom(8).hex()


def dates_in(files: FileStates) -> str:
    return digest([(name, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for name, _, state in files])
