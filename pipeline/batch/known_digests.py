"""Spares reading a large file again, where the system can tell that nothing has written to it."""

import contextlib
import itertools
import os
import sys
import time
from functools import cached_property
from pathlib import Path

from ...core.io.digest import digest, digest_file
from ...core.io.safe_writes import write_atomically

MIN_BYTES, MAX_ENTRIES = 2**15, 30_000
SETTLED_NS = 3 * 10**9
"""Some disks keep dates in steps of two seconds, within which a second write would not show."""


class KnownDigests:
    """Goes by the date of the last change, which no program can set. Windows does not give that one."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = None if sys.platform == "win32" else path
        self._has_learned = False

    def of(self, path: str, size: int) -> str:
        if not self._path or size < MIN_BYTES:
            return digest_file(path)
        key, changed_ns = _state(path)
        is_settled = changed_ns < time.time_ns() - SETTLED_NS
        if not (content := self._known.pop(key, "")):
            content = digest_file(path)
            if not (is_settled and _state(path)[0] == key):
                return content
            self._has_learned = True
        self._known[key] = content
        return content

    def save(self) -> None:
        """Those that were used last."""
        if self._path and self._has_learned:
            words = itertools.chain.from_iterable(list(self._known.items())[-MAX_ENTRIES:])
            with contextlib.suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                write_atomically(self._path, " ".join(words).encode())

    @cached_property
    def _known(self) -> dict[str, str]:
        with contextlib.suppress(OSError, ValueError):
            words = self._path.read_text(encoding="ascii").split() if self._path else []
            return dict(zip(words[::2], words[1::2], strict=True))
        return {}


def _state(path: str) -> tuple[str, int]:
    # Only opening a file makes a network drive ask its server.
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        state = os.fstat(file.fileno())
    dates = state.st_mtime_ns, state.st_ctime_ns
    return digest((path, state.st_dev, state.st_ino, state.st_size, dates)), max(dates)
