"""Runs one job at a time on a snapshot of the open file, and follows it from a timer.

The user waits for one job at most. Behind the scenes, accepted changes are written before any job that has
not begun, and a quiet job runs only while nothing else wants the worker.
"""

import contextlib
import time
from collections.abc import Callable
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path

import bpy
from bpy.types import Context

from ..capture.files.snapshot import take_snapshot
from ..core.errors import SceneProofError
from ..core.findings import FileReport, FileStatus
from ..core.lazy_dataclass import dataclass
from ..pipeline.process.child import Child
from ..pipeline.process.job import Event, Job, Progress, Source
from ..pipeline.process.supervisor import Run
from ..pipeline.process.wheels import provide_libraries
from ..pipeline.verb_jobs import ReviewJob
from . import choices, staleness
from .main_loop import start_timer, stop_timer
from .store import discard, explain, redraw, say, scratch_folder

_POLL_SECONDS, _AWAITED_POLL_SECONDS = 0.1, 0.02
MAX_EVENTS = 200
"""In one poll. Reading a thousand findings at once would be felt."""

Listener = Callable[[list[Event]], None]
"""Hears a job's events in batches, or all at once if nobody waits for it. The last is its FileReport."""
Sequel = Callable[[Context], None]
"""Called with a context once no job runs."""


@dataclass(eq=False)
class Running:
    title: str
    job: Job
    listener: Listener
    folder: Path | None = None
    """With its snapshot."""
    on_end: Callable[[], None] | None = None
    """Called once the worker is gone, however the job ended."""
    is_kept: bool = False
    """Whether the folder is the caller's, once the job has run to its end."""
    progress: Progress = field(default_factory=lambda: Progress("Starting"))
    unheard: list[Event] = field(default_factory=list)

    @cached_property
    def run(self) -> Run:
        """Asking for it begins the job."""
        try:
            return Run(self.job, _pop_spare())
        except OSError as error:
            raise SceneProofError(f"a second Blender cannot be started: {error}") from error

    @property
    def has_begun(self) -> bool:
        return "run" in vars(self)


running: Running | None = None
"""The job that the user waits for."""
last_error = ""
"""Why the file of the job that ended last could not be read."""
_writes: list[Running | Callable[[], None]] = []
_quiet: Running | None = None
_idle_sequel: tuple[int, Sequel] | None = None
_sequels: list[tuple[int, Sequel]] = []
_spare: Child | None = None
_last_baseline: Path | None = None
_keeps_warm = _expects_job = False


def start(
    context: Context,
    title: str,
    job: Job,
    listener: Listener,
    on_end: Callable[[], None] | None = None,
    is_on_disk: bool = False,
    is_kept: bool = False,
    is_quiet: bool = False,
    snapshot: Path | None = None,
) -> Running:
    """The saved file or an earlier `snapshot` may spare a new one. Only `when_idle` starts quiet jobs."""
    global running, _quiet, last_error, _last_baseline
    if running:
        raise SceneProofError(why_busy())
    provide_libraries()
    _close(_quiet)
    folder = scratch_folder()
    try:
        # A file that was never saved has no neighbours, and in this folder it finds none.
        path = choices.saved_path() or folder / "Untitled.blend"
        source = Source(path, None if is_on_disk else snapshot or take_snapshot(folder))
        job = choices.with_settings(context, job, source)
        job = replace(job, keep_in=folder) if is_kept and isinstance(job, ReviewJob) else job
        job.check()
        _last_baseline = choices.baseline_folder(context.scene)
        started = Running(title, job, listener, folder, on_end, is_kept)
        _ = _writes or started.run
    except BaseException:
        discard(folder)
        raise
    if is_quiet:
        _quiet = started
    else:
        running, last_error = started, ""
        say("")
    _start_ticking()
    return started


def write(step: Running | Callable[[], None]) -> None:
    """Changes the baseline, in turn with earlier steps. Nothing cancels it."""
    _close(_quiet)
    _writes.append(step)
    _start_ticking()


def when_idle(scene_id: int, sequel: Sequel) -> None:
    """It may start a quiet job, and is called again whenever that had to give way."""
    global _idle_sequel
    _close(_quiet)
    _idle_sequel = scene_id, sequel
    _start_ticking()


def afterwards(scene_id: int, sequel: Sequel) -> None:
    _sequels.append((scene_id, sequel))
    _start_ticking()


def keep_warm(is_wanted: bool) -> None:
    """Keep a worker ready, with its libraries loaded. Each does one job, so no job meets another's traces."""
    global _keeps_warm
    _keeps_warm = is_wanted
    _tend_spare()


def expect_job(is_expected: bool) -> None:
    """The same, for as long as results are on show: an edit, Accept or Revert is likely to follow."""
    global _expects_job
    _expects_job = is_expected and not bpy.app.background
    _tend_spare()


def why_busy() -> str:
    return f"{running.title} is still running. Wait, or cancel it" if running else ""


def is_running(kind: type[Job]) -> bool:
    return bool(running and isinstance(running.job, kind))


def is_writing() -> bool:
    return bool(_writes)


def is_idle() -> bool:
    return not (running or _writes or _sequels or _idle_sequel)


def wait() -> None:
    """Blocks Blender until the running job has ended, and the baseline is written."""
    try:
        while running or _writes:
            time.sleep(_AWAITED_POLL_SECONDS)
            _advance()
    finally:
        _close(running)


def cancel() -> None:
    """Leaves no process, no temporary file and no timer of the job that the user waits for."""
    _sequels.clear()
    _close(running)
    if is_idle():
        stop_timer(tick)


def leave_file() -> None:
    """What was accepted is written first."""
    global _idle_sequel
    _close(running)
    try:
        wait()
    finally:
        _idle_sequel = None
        _close(_quiet)
        expect_job(False)
        cancel()


def tick() -> float | None:
    global _idle_sequel
    try:
        _advance()
        if not (running or _writes or staleness.is_mid_gesture()):
            if _sequels:
                _call(*_sequels.pop(0))
            elif (waiting := _idle_sequel) and not _quiet:
                _call(*waiting)
                _idle_sequel = waiting if _quiet else None
    except Exception as error:
        # An exception would end the timer and leave the progress bar standing for ever.
        _sequels.clear()
        _idle_sequel = None
        _close(running)
        _close(_quiet)
        _close(next((s for s in _writes[:1] if isinstance(s, Running) and s.has_begun), None))
        say(explain(error), is_problem=True)
    return None if is_idle() else _AWAITED_POLL_SECONDS if running else _POLL_SECONDS


def _start_ticking() -> None:
    start_timer(tick, _AWAITED_POLL_SECONDS)


def _call(scene_id: int, sequel: Sequel) -> None:
    if window := staleness.window_showing(scene_id):
        with bpy.context.temp_override(window=window):
            sequel(bpy.context)


def _advance() -> None:
    if not _writes or (running and running.has_begun):
        if job := running or _quiet:
            _follow(job, job.run.poll(MAX_EVENTS))
        return
    if isinstance(step := _writes[0], Running):
        try:
            events = step.run.poll()
        except SceneProofError as error:
            events = [FileReport("", FileStatus.ERROR, error=str(error))]
        _follow(step, events)
        return
    try:
        _writes.remove(step)
        step()
    except SceneProofError as error:
        say(str(error), is_problem=True)
    redraw()


def _tend_spare() -> None:
    global _spare
    is_wanted = _keeps_warm or _expects_job
    if not (is_wanted or _writes or _idle_sequel) and (child := _pop_spare()):
        child.close()
    if is_wanted and not (_spare or running or _quiet or _writes):
        # The next job will say what is wrong.
        with contextlib.suppress(SceneProofError):
            provide_libraries()
            _spare = Child()
            _spare.warm_up(_last_baseline)


def _pop_spare() -> Child | None:
    global _spare
    child, _spare = _spare, None
    if child and not child.can_work:
        child.close()
        return None
    return child


def _follow(job: Running, events: list[Event]) -> None:
    global last_error, _idle_sequel
    if not events:
        return
    job.progress = next((e for e in reversed(events) if isinstance(e, Progress)), job.progress)
    job.unheard += events
    is_awaited, report = job is running, events[-1]
    if isinstance(report, FileReport):
        _idle_sequel = None if job is _quiet else _idle_sequel
        last_error = report.error if is_awaited else last_error
        _close(job, is_done=not report.error)
        if is_awaited or report.error:
            say(report.error, is_problem=True)
    if is_awaited or isinstance(report, FileReport):
        events, job.unheard = job.unheard, []
        job.listener(events)
        redraw()


def _close(job: Running | None, is_done: bool = False) -> None:
    global running, _quiet
    if not job:
        return
    running, _quiet = (None if other is job else other for other in (running, _quiet))
    _writes[:] = [step for step in _writes if step is not job]
    if job.has_begun:
        job.run.close()
    if job.folder and not (is_done and job.is_kept):
        discard(job.folder)
    if job.on_end:
        job.on_end()
    _tend_spare()
