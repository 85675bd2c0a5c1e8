"""Runs one job at a time on a snapshot of the open file, and follows it from a timer."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import bpy
from bpy.types import Context

from ..capture.files.snapshot import take_snapshot
from ..core.errors import SceneProofError
from ..core.findings import FileReport
from ..pipeline.process.child import Child
from ..pipeline.process.job import Event, Job, Progress, Source
from ..pipeline.process.supervisor import Run
from ..pipeline.process.wheels import provide_libraries
from . import choices, staleness
from .main_loop import start_timer, stop_timer
from .store import discard, explain, redraw, say, scratch_folder

_POLL_SECONDS = 0.1
MAX_EVENTS = 200
"""In one poll. Reading a thousand findings at once would be felt."""

Listener = Callable[[list[Event]], None]
"""Hears a job's events in batches. Unless the job is cancelled, the last is its FileReport."""
Sequel = Callable[[Context], None]
"""Called with a context once no job runs."""


@dataclass
class Running:
    title: str
    run: Run
    folder: Path
    listener: Listener
    scene_id: int
    on_end: Callable[[], None] | None
    """Called once the worker is gone, however the job ended."""
    progress: Progress = field(default_factory=lambda: Progress("Starting"))


running: Running | None = None
last_error = ""
"""Why the file of the job that ended last could not be read."""
_sequels: list[tuple[int, Sequel]] = []
_spare: Child | None = None
_keeps_warm = False


def start(
    context: Context,
    title: str,
    job: Job,
    listener: Listener,
    on_end: Callable[[], None] | None = None,
    is_on_disk: bool = False,
) -> None:
    """With `is_on_disk`, the saved file is read in place of a snapshot."""
    global running, last_error
    if running:
        raise SceneProofError(why_busy())
    provide_libraries()
    folder = scratch_folder()
    try:
        # A file that was never saved has no neighbours, and in this folder it finds none.
        path = choices.saved_path() or folder / "Untitled.blend"
        source = Source(path, None if is_on_disk else take_snapshot(folder))
        job = choices.with_settings(context, job, source)
        job.check()
        last_error = ""
        running = Running(title, Run(job, _pop_spare()), folder, listener, context.scene.session_uid, on_end)
    except OSError as error:
        raise SceneProofError(f"a second Blender cannot be started: {error}") from error
    finally:
        if not running:
            discard(folder)
    say("")
    start_timer(tick, _POLL_SECONDS)


def keep_warm(is_wanted: bool) -> None:
    """Keep a worker ready, with its libraries loaded. Each does one job, so no job meets another's traces."""
    global _keeps_warm, _spare
    _keeps_warm = is_wanted
    if not is_wanted and (child := _pop_spare()):
        child.close()
    if is_wanted and not (_spare or running):
        # The next job will say what is wrong.
        with contextlib.suppress(SceneProofError):
            provide_libraries()
            _spare = Child()
            _spare.warm_up()


def afterwards(scene_id: int, sequel: Sequel) -> None:
    _sequels.append((scene_id, sequel))
    start_timer(tick, _POLL_SECONDS)


def why_busy() -> str:
    return f"{running.title} is still running. Wait, or cancel it" if running else ""


def is_running(kind: type[Job]) -> bool:
    return bool(running and isinstance(running.run.job, kind))


def is_idle() -> bool:
    return not running and not _sequels


def wait() -> None:
    """Blocks Blender until the running job has ended."""
    try:
        while running:
            time.sleep(_POLL_SECONDS / 5)
            _follow(running)
    finally:
        _close()


def cancel() -> None:
    """Leaves no process, no temporary file and no timer."""
    _sequels.clear()
    _close()
    stop_timer(tick)


def tick() -> float | None:
    try:
        if running:
            _follow(running)
        if not running and _sequels and not staleness.is_mid_gesture():
            scene_id, sequel = _sequels.pop(0)
            if window := staleness.window_showing(scene_id):
                with bpy.context.temp_override(window=window):
                    sequel(bpy.context)
    except Exception as error:
        # An exception would end the timer and leave the progress bar standing for ever.
        _sequels.clear()
        _close()
        say(explain(error), is_problem=True)
    return None if is_idle() else _POLL_SECONDS


def _pop_spare() -> Child | None:
    global _spare
    child, _spare = _spare, None
    if child and not child.can_work:
        child.close()
        return None
    return child


def _follow(job: Running) -> None:
    global last_error
    events = job.run.poll(MAX_EVENTS)
    if not events:
        return
    job.progress = next((e for e in reversed(events) if isinstance(e, Progress)), job.progress)
    if isinstance(report := events[-1], FileReport):
        last_error = report.error
        _close()
        say(report.error, is_problem=True)
    job.listener(events)
    redraw()


def _close() -> None:
    global running
    job, running = running, None
    if job:
        job.run.close()
        discard(job.folder)
        if job.on_end:
            job.on_end()
        keep_warm(_keeps_warm)
