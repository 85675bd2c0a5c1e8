"""Validate on Save: judges the file that was just written, and keeps one line for the status bar."""

import bpy
from bpy.types import Context

from ..capture.rna import dynamic
from ..core.errors import SceneProofError
from ..core.findings import FileReport, FileStatus, Severity
from ..core.lazy_dataclass import dataclass
from ..core.wording import listed
from ..pipeline.verb_jobs import ValidateJob
from ..reports.details import tally_findings
from . import choices, runner, validation_jobs
from .store import as_sentence, state

MAX_LETTERS = 90


@dataclass(frozen=True)
class SaveStatus:
    text: str
    icon: str
    is_problem: bool = False


status: SaveStatus | None = None
_is_waiting = is_validating = False


def is_on() -> bool:
    """Never without a window: a farm's script that saves has no status bar, and no timers."""
    return not bpy.app.background and bool(getattr(choices.preferences(), "validate_on_save", False))


def follow_preference() -> None:
    runner.keep_warm(is_on())
    if not is_on():
        _cancel()
        withdraw()


def before_save(path: str, *_: object) -> None:
    # Windows cannot replace a file that the worker is reading, and the user's save would fail.
    if path == bpy.data.filepath:
        _cancel()


def after_save(path: str, *_: object) -> None:
    global _is_waiting
    # Copies are saved too, and our own snapshots are among them.
    if not is_on() or path != bpy.data.filepath or (_is_waiting and not runner.is_idle()):
        return
    _cancel()
    withdraw()
    is_next, _is_waiting = runner.is_idle(), True
    runner.afterwards(bpy.context.scene.session_uid, lambda context: _validate(context, is_next))


def forget(*_: object) -> None:
    global status, _is_waiting
    status, _is_waiting = None, False


def withdraw() -> None:
    """The line no longer tells of the latest save, or the sidebar is about to know better."""
    _show(None)


def _cancel() -> None:
    if is_validating:
        runner.cancel()


def _validate(context: Context, is_just_saved: bool) -> None:
    global _is_waiting, is_validating
    _is_waiting = False
    if not is_on():
        return
    # The saved file spares Blender the wait for a second copy.
    is_on_disk = is_just_saved and not (bpy.data.is_dirty or any(image.is_dirty for image in bpy.data.images))
    job = ValidateJob(skip=choices.switched_off())
    try:
        validation_jobs.validate(
            context, job, "Validate on Save", then=_conclude, on_end=_end, is_on_disk=is_on_disk
        )
    except SceneProofError as error:
        _show(_problem(str(error)))
        raise
    is_validating = True
    _show(SaveStatus("validating…", "TIME"))


def _end() -> None:
    """Before the report is heard, which replaces this if there is one."""
    global is_validating
    is_validating = False
    _show(_problem(runner.last_error) if runner.last_error else None)


def _conclude(report: FileReport) -> None:
    findings = [entry.finding for entry in state.results.entries] if state.results else []
    raised = sorted((f for f in findings if f.severity is not Severity.INFO), key=lambda f: f.severity.rank)
    names = listed(list(dict.fromkeys(finding.object for finding in raised if finding.object)), 2)
    text = tally_findings(raised) + f" in {names}" * bool(names)
    if report.status is FileStatus.ERROR:
        _show(SaveStatus(f"a check crashed; {text}", "CANCEL", is_problem=True))
    elif report.status is FileStatus.FAILED:
        _show(SaveStatus(text, "CANCEL", is_problem=True))
    else:
        _show(SaveStatus(text, "ERROR") if raised else SaveStatus("passed", "CHECKMARK"))


def _problem(cause: str) -> SaveStatus:
    text = f"not validated. {as_sentence(cause)}"
    return SaveStatus(text if len(text) <= MAX_LETTERS else f"{text[:MAX_LETTERS]}…", "CANCEL", True)


def _show(new: SaveStatus | None) -> None:
    global status
    if new != status:
        status = new
        # The status bar is not among a screen's areas. Setting a property is what redraws it.
        dynamic(bpy.data.window_managers[0]).sceneproof_redraw = True
