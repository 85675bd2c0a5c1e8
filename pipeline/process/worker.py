"""The child process: works through the files of each job, and writes each event as a line of JSON."""

import errno
import gc
import json
import os
import queue
import shutil
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, NoReturn

import bpy

from ...capture.files.caveats import caveats
from ...capture.files.loading import close_file
from ...core.errors import SceneProofError, describe
from ...core.findings import FileReport, FileStatus, Finding
from ...core.io.records import from_plain, to_plain
from ...core.io.safe_writes import disk_fault
from ...core.verdict import unless_unchecked
from ...detectors.registry import all_checks
from ..checking.withholding import withholding_pictures
from .child import EVENTS_FILE, JOB_FILE, WARM_UP, take_standard_input
from .job import Event, Job, Progress, Source, Verb

_VERBS = {
    Verb.APPROVE: ("approve", "approve"),
    Verb.VALIDATE: ("validate", "validate"),
    Verb.COMPARE: ("compare", "compare"),
    Verb.EXPORT_CHECK: ("export_check", "export_check"),
    Verb.SWEEP: ("inspect_objects", "render_sweeps"),
    Verb.CLOUD: ("inspect_objects", "build_clouds"),
}
"""The module and the function. Only that of the job in hand is imported."""
_SLOW_IMPORTS = ("cv2", "scipy.ndimage", "scipy.sparse.csgraph", "scipy.spatial")
_DISK_FAULTS = (errno.ENOSPC, errno.EROFS, errno.EDQUOT, errno.EFBIG)


def main(folder: Path) -> NoReturn:
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(take_standard_input(), orders, folder), daemon=True).start()
    # Blender's own temporary files then go when the job's folder goes, even after a kill.
    bpy.context.preferences.filepaths.temporary_directory = str(folder)
    # A survey makes many objects that last, and searching them for garbage again and again is wasted.
    gc.set_threshold(100_000, 20, 100)
    is_fresh = True
    while True:
        if orders.get() == WARM_UP:
            _warm_up(orders)
            continue
        job = from_plain(Job, json.loads((folder / JOB_FILE).read_bytes()))
        with (folder / EVENTS_FILE).open("a", encoding="ascii", newline="\n") as events:
            for source in job.sources:
                if not is_fresh:
                    close_file()
                    gc.collect()
                is_fresh = False
                for event in work(job, source, folder):
                    if isinstance(event, Finding) and not job.illustrate:
                        event = replace(event, illustration=None, elements=None)
                    events.write(json.dumps([type(event).__name__, to_plain(event)]) + "\n")
                    events.flush()


def work(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    try:
        events = withholding_pictures(_function(job)(job, source, scratch), job, source)
        if job.task:
            # A file's time runs from its first event.
            yield Progress(f"Opening {source.path.name}")
        if job.lists_inputs:
            from ..batch.input_files import with_inputs

            events = with_inputs(events, job, source, scratch)
        for event in events:
            if isinstance(event, FileReport) and not event.error:
                # Checks crash on a render that was cut short.
                if event.status is FileStatus.ERROR and (fault := disk_fault(scratch)):
                    raise SceneProofError(fault)
                event = replace(event, notes=(*event.notes, *caveats(job.allow_scripts)))
                if job.verb in (Verb.VALIDATE, Verb.COMPARE) and not job.task:
                    event = unless_unchecked(event)
            yield event
    except Exception as error:
        yield FileReport(str(source.path), FileStatus.ERROR, error=_cause(error, scratch))


def _function(job: Job) -> Callable[[Job, Source, Path], Iterator[Event]]:
    return job.task.run if job.task else _verb(job.verb)


def _verb(verb: Verb) -> Callable[[Job, Source, Path], Iterator[Event]]:
    module, name = _VERBS[verb]
    function: Callable[..., Iterator[Event]] = getattr(import_module(f"..verbs.{module}", __package__), name)
    return function


def _cause(error: Exception, scratch: Path) -> str:
    if isinstance(error, SceneProofError):
        return str(error)
    if isinstance(error, UnicodeDecodeError) and len(error.object) < 256:
        return (
            f"the name '{error.object.decode(errors='replace')}' in it is not UTF-8. Rename that in Blender."
        )
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    if isinstance(error, OSError) and error.errno in _DISK_FAULTS:
        return f"{error.filename or scratch} cannot be written: {error.strerror}"
    # A render that cannot be written says only that it left no image.
    if fault := disk_fault(scratch):
        return fault
    traceback.print_exception(error)
    return f"SceneProof failed with {describe(error)}"


def _warm_up(orders: "queue.SimpleQueue[bytes]") -> None:
    _verb(Verb.VALIDATE)
    all_checks()
    for name in _SLOW_IMPORTS:
        if orders.empty():
            import_module(name)
    gc.freeze()


def _listen(pipe: BinaryIO, orders: "queue.SimpleQueue[bytes]", folder: Path) -> None:
    while order := os.read(pipe.fileno(), 1):
        orders.put(order)
    shutil.rmtree(folder, ignore_errors=True)
    # bpy can hang in its own clean-up, and there is nothing to save.
    os._exit(1)
