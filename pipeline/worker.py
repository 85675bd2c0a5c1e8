"""The child process: works through a job's files and writes each event as a line of JSON."""

import json
import os
import shutil
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

import bpy

from ..capture.loading import close_file
from ..core.errors import SceneProofError, describe
from ..core.findings import FileReport, FileStatus, Finding
from ..core.records import from_plain, to_plain
from .approve import approve
from .compare import compare
from .export_check import export_check
from .inspection import build_clouds, render_sweeps
from .job import Event, Job, Source, Verb
from .run import EVENTS_FILE, JOB_FILE
from .validate import validate

_VERBS: dict[Verb, Callable[[Job, Source, Path], Iterator[Event]]] = {
    Verb.APPROVE: approve,
    Verb.VALIDATE: validate,
    Verb.COMPARE: compare,
    Verb.EXPORT_CHECK: export_check,
    Verb.SWEEP: render_sweeps,
    Verb.CLOUD: build_clouds,
}


def main(folder: Path) -> NoReturn:
    threading.Thread(target=_end_with_parent, args=(folder,), daemon=True).start()
    # Blender's own temporary files then go when the job's folder goes, even after a kill.
    bpy.context.preferences.filepaths.temporary_directory = str(folder)
    job = from_plain(Job, json.loads((folder / JOB_FILE).read_bytes()))
    with (folder / EVENTS_FILE).open("a", encoding="ascii", newline="\n") as events:
        for index, source in enumerate(job.sources):
            if index:
                close_file()
            for event in work(job, source, folder):
                if isinstance(event, Finding) and not job.illustrate:
                    event = replace(event, illustration=None, elements=None)
                print(json.dumps([type(event).__name__, to_plain(event)]), file=events, flush=True)
    # bpy can hang in its own clean-up, and there is nothing to save.
    os._exit(0)


def work(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    try:
        yield from (job.task.run if job.task else _VERBS[job.verb])(job, source, scratch)
    except SceneProofError as error:
        yield FileReport(str(source.path), FileStatus.ERROR, error=str(error))
    except Exception as error:
        traceback.print_exc()
        yield FileReport(
            str(source.path), FileStatus.ERROR, error=f"SceneProof failed with {describe(error)}"
        )


def _end_with_parent(folder: Path) -> None:
    while os.read(sys.stdin.fileno(), 1024):
        pass
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
