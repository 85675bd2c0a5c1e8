"""One line on a terminal that shows how far a job is."""

import shutil
from typing import TextIO

from ..core.findings import FileReport
from ..reports.terminal import printable
from .job import Event, Progress

_WIDTH = 20


class ProgressBar:
    """Silent unless the stream is a terminal, so that logs stay clean."""

    def __init__(self, stream: TextIO, file_count: int) -> None:
        self._stream, self._file_count = stream, file_count
        self._files_done = self._length = 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, FileReport):
            self._files_done += 1
        elif isinstance(event, Progress):
            share = (self._files_done + event.done / max(event.total, 1)) / self._file_count
            self._draw(f"[{'#' * round(share * _WIDTH):-<{_WIDTH}}] {share:4.0%} {printable(event.step)}")

    def clear(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if self._stream.isatty():
            line = line[: shutil.get_terminal_size().columns - 1]
            self._stream.write(f"\r{line:<{self._length}}\r")
            self._stream.flush()
            self._length = len(line)
