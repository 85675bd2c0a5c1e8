"""Runs a job in a child Blender and follows it without blocking, so that a timer can poll it."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from ..core.findings import FileReport, FileStatus, Finding, Report
from ..core.records import from_plain, to_plain
from .delivery import discard_drafts
from .job import EVENT_TYPES, Event, Job, Progress

JOB_FILE, EVENTS_FILE, LOG_FILE = "job.json", "events.jsonl", "blender.log"
_ENTRY = Path(__file__).with_name("worker_entry.py")
_POLL_SECONDS = 0.02


class Run:
    """Poll until `is_done`, then read `report`. Always close it: that also cancels."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._folder = Path(tempfile.mkdtemp(prefix="sceneproof-"))
        self._files: list[FileReport] = []
        self._findings: list[Finding] = []
        self._offset = 0
        self._process = self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.close()

    @property
    def is_done(self) -> bool:
        return len(self._files) == len(self.job.sources)

    @property
    def report(self) -> Report:
        return Report(tuple(self._files))

    def poll(self, most: int | None = None) -> list[Event]:
        """The events since the last call. With `most`, the rest wait for the next."""
        # Asked first, so that nothing which the worker wrote before it ended is missed.
        exit_code = self._process.poll()
        events = [self._record(event) for event in self._read_events(most)]
        if exit_code is not None and not self.is_done and len(events) != most:
            path = str(self.job.sources[len(self._files)].path)
            events.append(self._record(FileReport(path, FileStatus.ERROR, error=self._obituary(exit_code))))
            if not self.is_done:
                self._stop()
                self._process = self._start()
        return events

    def close(self) -> None:
        self._stop()
        if self.job.export and self.job.export.output:
            discard_drafts(self.job.export.output, self._folder)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self) -> "subprocess.Popen[bytes]":
        remaining = replace(self.job, sources=self.job.sources[len(self._files) :])
        (self._folder / JOB_FILE).write_text(json.dumps(to_plain(remaining)), encoding="ascii")
        (self._folder / EVENTS_FILE).write_bytes(b"")
        self._offset, self._if_fatal = 0, ""
        with (self._folder / LOG_FILE).open("wb") as log:
            # The worker ends itself when its standard input closes, so it cannot outlive this process.
            return subprocess.Popen(
                [*_launcher(), str(self._folder)],
                # Our matrices are 4 x 4, and idle BLAS threads spin on the cores that Cycles needs.
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def _stop(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _read_events(self, most: int | None) -> list[Event]:
        with (self._folder / EVENTS_FILE).open("rb") as stream:
            stream.seek(self._offset)
            # The worker may be halfway through a line, and finish it while this reads.
            lines = list(
                itertools.takewhile(lambda line: line.endswith(b"\n"), itertools.islice(stream, most))
            )
        self._offset += sum(map(len, lines))
        return [from_plain(EVENT_TYPES[kind], content) for kind, content in map(json.loads, lines)]

    def _record(self, event: Event) -> Event:
        if isinstance(event, Finding):
            self._findings.append(event)
        elif isinstance(event, Progress):
            self._if_fatal = event.if_fatal
        elif isinstance(event, FileReport):
            self._findings.sort(key=lambda found: (found.severity.rank, found.object or "", found.check))
            event = replace(event, findings=tuple(self._findings))
            self._files.append(event)
            self._findings = []
        return event

    def _obituary(self, exit_code: int) -> str:
        lines = (self._folder / LOG_FILE).read_text(encoding="utf-8", errors="replace").strip().splitlines()
        lines = [line for line in lines if line.strip() not in ("", "Blender quit")]
        how = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        if self._if_fatal:
            return f"{self._if_fatal} (Blender stopped with {how})"
        return f"Blender stopped with {how}" + (
            f"; its last words were: {lines[-1].strip()}" if lines else ""
        )


def run_to_end(job: Job, on_event: Callable[[Event], None] = lambda event: None) -> Report:
    with Run(job) as run:
        while not run.is_done:
            time.sleep(_POLL_SECONDS)
            for event in run.poll():
                on_event(event)
        return run.report


def _launcher() -> list[str]:
    """Inside Blender the worker is another Blender; elsewhere it is Python with the bpy module."""
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    if not blender or Path(blender) == Path(sys.executable):
        return [sys.executable, "-P", str(_ENTRY)]
    options = ("--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "2")
    return [blender, *options, "--python", str(_ENTRY), "--"]
