"""Writes the report's page and opens it. Many pictures are packed in slices, so that Blender stays awake."""

import time
from collections.abc import Iterator
from pathlib import Path

import bpy

from ..core.findings import Report
from ..core.io.safe_writes import write_atomically
from .main_loop import stop_timer
from .store import ADDON, redraw, say, scratch_folder

_SLICE_SECONDS, _BETWEEN_SLICES_SECONDS = 0.04, 0.01

progress = 0.0
_steps: Iterator[float] | None = None


def start(report: Report) -> None:
    global _steps
    _steps = _write(report)
    if tick():
        bpy.app.timers.register(tick)


def is_busy() -> bool:
    return _steps is not None


def stop() -> None:
    global _steps
    _steps = None
    stop_timer(tick)


def tick() -> float | None:
    global _steps, progress
    steps, _steps = _steps, None
    deadline = time.monotonic() + _SLICE_SECONDS
    redraw()
    for share in steps or ():
        if time.monotonic() > deadline:
            _steps, progress = steps, share
            return _BETWEEN_SLICES_SECONDS
    return None


def _write(report: Report) -> Iterator[float]:
    from ..reports import html_findings, html_report

    pictures = html_findings.Pictures(report.findings)
    yield from pictures.pack()
    page = html_report.render(report, pictures)
    try:
        path = _folder() / f"{bpy.path.clean_name(Path(report.files[0].path).stem)}.html"
        write_atomically(path, page.encode(errors="backslashreplace"))
    except OSError as error:
        say(f"The report cannot be written: {error}", is_problem=True)
        return
    bpy.ops.wm.url_open(url=path.as_uri())
    say(f"The report is {path}")


def _folder() -> Path:
    # Not the temporary folder, which a browser in a sandbox cannot read.
    if ADDON.startswith("bl_ext."):
        return Path(bpy.utils.extension_path_user(ADDON, path="reports", create=True))
    return scratch_folder()
