"""One line on a terminal that shows how far a job is."""

import shutil
import time
from typing import TextIO

from ..core.findings import FileReport
from ..pipeline.process.job import Event, Progress
from ..reports.terminal import printable

_WIDTH = 20
_SILENT_SECONDS = 300
"""CI servers end a job that has printed nothing for ten minutes."""


class ProgressBar:
    """A log gets only a sign of life now and then."""

    def __init__(self, stream: TextIO, file_count: int) -> None:
        self._stream, self._file_count = stream, file_count
        self._files_done = self._length = 0
        self._last_line = time.monotonic()

    def __call__(self, event: Event) -> None:
        if isinstance(event, FileReport):
            self._files_done += 1
            self._show(0, f"Finished {event.path}")
        elif isinstance(event, Progress):
            self._show(event.done / max(event.total, 1), event.step)

    def clear(self) -> None:
        self._draw("")

    def _show(self, share_of_file: float, step: str) -> None:
        share = min(1, (self._files_done + share_of_file) / self._file_count)
        if self._stream.isatty():
            self._draw(f"[{'#' * round(share * _WIDTH):-<{_WIDTH}}] {share:4.0%} {printable(step)}")
        elif time.monotonic() - self._last_line >= _SILENT_SECONDS:
            print(f"{share:.0%} {printable(step)}", file=self._stream, flush=True)
            self._last_line = time.monotonic()

    def _draw(self, line: str) -> None:
        if self._stream.isatty():
            line = line[: shutil.get_terminal_size().columns - 1]
            self._stream.write(f"\r{line:<{self._length}}\r")
            self._stream.flush()
            self._length = len(line)
