"""Tells whether a file or a folder is still as it was."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from .digest import digest, digest_file

_MOST_READ_BYTES = 2**28
_MOST_SET_BYTES = 2**32


def stamp(path: Path) -> str:
    """From the content, because an edit can keep a file's size and date. What is absent has a stamp too."""
    return digest([(os.path.relpath(file, path), _stamp_of_file(file)) for file in _files(path)])


def portable_stamp(main: Path, others: Iterable[Path]) -> str:
    """Equal for a copy of the files on any machine. Empty where they cannot all be read, or only slowly."""
    try:
        present = [path for path in others if path.exists()]
        files = [file for path in present for file in (path.iterdir() if path.is_dir() else (path,))]
        if not all(map(Path.is_file, files)) or sum(file.stat().st_size for file in files) > _MOST_SET_BYTES:
            return ""
        return digest(digest_file(main), sorted({(file.name, digest_file(file)) for file in files}))
    except (OSError, ValueError):
        return ""


def was_touched(path: Path, after_ns: int, before_ns: int) -> bool:
    for file in _files(path):
        try:
            facts = file.stat()
        except (OSError, ValueError):
            continue
        if any(after_ns <= moment <= before_ns for moment in (facts.st_mtime_ns, facts.st_ctime_ns)):
            return True
    return False


def _files(path: Path) -> Iterator[Path]:
    yield path
    for folder, _, names in sorted(os.walk(path)):
        if Path(folder).name != "__pycache__":
            yield from (Path(folder, name) for name in sorted(names))


def _stamp_of_file(path: Path) -> str:
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode):
            return "no plain file"
        if facts.st_size > _MOST_READ_BYTES:
            # Reading a simulation's cache again could take longer than judging the scene.
            return f"{facts.st_size} {facts.st_mtime_ns} {facts.st_ctime_ns}"
        return digest_file(path)
    except (OSError, ValueError) as error:
        return type(error).__name__
