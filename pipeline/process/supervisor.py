"""Runs a job of one file in a child Blender and follows it without blocking, so that a timer can poll it."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Self

from ...core.findings import FileReport, FileStatus, Finding, Report
from .child import Child
from .job import Event, Job, Progress, as_line, from_line

POLL_SECONDS = 0.01
_CHECKING_SECONDS = 0.05
_START_SECONDS = 120
"""What Blender may take to start, on top of a file's own time."""


class Run:
    """Poll until `is_done`, then read `report`. Always close it: that also cancels."""

    def __init__(self, job: Job, child: Child | None = None) -> None:
        """`child` is an idle one to use. It is this run's to close, unless `release` takes it back."""
        self.job = job
        self.has_timed_out = self.has_crashed = False
        self._report: FileReport | None = None
        self._findings: list[Finding] = []
        self._step, self._has_begun = Progress("Starting"), False
        self._child: Child | None = child or Child()
        self._checked_at = time.monotonic()
        self._began_at = self._checked_at + _START_SECONDS
        try:
            self._child.give(as_line(job))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_done(self) -> bool:
        return self._report is not None

    @property
    def report(self) -> Report:
        return Report((self._report,) if self._report else ())

    def poll(self, limit: int | None = None) -> list[Event]:
        """The events since the last call. With `limit`, the rest wait for the next."""
        if not (child := self._child):
            return []
        # Asked first, so that nothing which the worker wrote before it ended is missed.
        has_ended = child.exit_code is not None
        events = [self._record(from_line(line)) for line in child.new_lines(limit)]
        if self.is_done or len(events) == limit:
            return events
        if reason := child.why_it_stopped(self._step.if_fatal) if has_ended else self._limit_passed(child):
            self.has_crashed, path = has_ended, str(self.job.sources[0].path)
            events.append(self._record(FileReport(path, FileStatus.ERROR, error=reason)))
            self.close()
        return events

    def finish(self, on_event: Callable[[Event], None]) -> Report:
        """Blocks until it is done."""
        while not self.is_done:
            time.sleep(POLL_SECONDS)
            for event in self.poll():
                on_event(event)
        return self.report

    def memory_bytes(self) -> int:
        return self._child.memory_bytes() if self._child else 0

    def release(self) -> Child | None:
        """Once done: the child, unless it died."""
        child, self._child = self._child, None
        if child:
            self.job.clean_up(child.folder)
        return child

    def close(self) -> None:
        if self._child:
            self._child.close()
        self.release()

    def _limit_passed(self, child: Child) -> str:
        now = time.monotonic()
        if now - self._checked_at < _CHECKING_SECONDS:
            return ""
        self._checked_at, seconds = now, now - self._began_at
        self.has_timed_out |= seconds > (self.job.timeout_s or math.inf)
        return limit_passed(self.job, self._step, seconds, child.memory_bytes)

    def _record(self, event: Event) -> Event:
        if not self._has_begun:
            self._has_begun, self._began_at = True, time.monotonic()
        if isinstance(event, Finding):
            self._findings.append(event)
        elif isinstance(event, Progress):
            self._step = event
        elif isinstance(event, FileReport):
            event = self._report = replace(event, findings=in_report_order(self._findings))
        return event


def limit_passed(job: Job, step: Progress, seconds: float, memory_bytes: Callable[[], int]) -> str:
    """Why work that has taken `seconds` must stop. Empty if it may go on."""
    stopped = f"it was stopped at the step '{step.step}'"
    if job.timeout_s and seconds > job.timeout_s:
        return f"{stopped}: it took longer than the timeout of {job.timeout_s:g} s"
    if (cap := job.max_memory_bytes) and memory_bytes() > cap:
        return f"{stopped}: it needed more than the memory cap of {cap / 2**20:,.0f} MB"
    return ""


def in_report_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda found: (found.severity.rank, found.object or "", found.check)))


def run_to_end(
    job: Job, on_event: Callable[[Event], None] = lambda event: None, child: Child | None = None
) -> Report:
    with Run(job, child) as run:
        return run.finish(on_event)
