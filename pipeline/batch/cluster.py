"""Sends a job's files to Dask distributed, and shares the sweeps of a large scene among its workers."""

import logging
import os
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ..process.job import Event, Job, LibraryJob, Progress, Source
from ..verb_jobs import ApproveJob
from . import cluster_tasks as tasks
from .result_cache import FileOutcome

_LOST = "the scheduler was lost. Run the command again to resume."
_CONNECT_SECONDS = 10
_POLL_SECONDS, _ROLL_CALL_SECONDS = 0.03, 2
_PATIENCE_SECONDS = 600
"""With no worker at all. A farm may need minutes to start one."""
MIN_SWEEPS = 8
"""Of a part. Each part opens the file again, which must be worth it."""
_PARTS_A_THREAD = 2
"""More than one, so that a slow or a lost part holds up less."""


def run_on_cluster(
    job: Job, address: str, on_event: Callable[[Event], None], tools: str
) -> Generator[tuple[Source, FileOutcome], None, None]:
    if any(source.snapshot for source in job.sources):
        raise SceneProofError("other machines cannot see the file that Blender has open; name the FILE")
    with _connect(address) as client:
        threads = _wait_for_threads(client, job, on_event)
        run = os.urandom(8).hex()
        orders = {
            source: tasks.ClusterJob(replace(job, sources=(source,)), Path.cwd(), run, tools)
            for source in job.sources
        }
        pending = {
            source: _submit(client, tasks.plan_or_whole, order, threads * _PARTS_A_THREAD, MIN_SWEEPS)
            if threads > 1 and isinstance(job, LibraryJob)
            else _submit(client, tasks.whole, order)
            for source, order in orders.items()
        }
        asked_at = time.monotonic()
        while pending:
            time.sleep(_POLL_SECONDS)
            for source in [source for source, future in pending.items() if future.done()]:
                outcome = _outcome(pending.pop(source), source)
                if isinstance(outcome, tasks.Plan):
                    pending[source] = _submit_parts(client, orders[source], outcome)
                else:
                    yield source, outcome
            if pending and time.monotonic() - asked_at > _ROLL_CALL_SECONDS:
                _wait_for_threads(client, job, on_event)
                asked_at = time.monotonic()


@contextmanager
def _connect(address: str) -> Iterator[Any]:
    try:
        distributed: Any = import_module("distributed")
    except ImportError:
        raise SceneProofError("--scheduler needs Dask: pip install 'sceneproof[cluster]'") from None
    with ExitStack() as undo:
        # It would log each fault with a traceback, which is reported here in one line.
        for handler in logging.getLogger("distributed").handlers:
            undo.callback(handler.setLevel, handler.level)
            handler.setLevel(logging.CRITICAL + 1)
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SceneProofError(f"the scheduler {address} cannot be reached: {error}") from error
        yield undo.enter_context(client)


def _wait_for_threads(client: Any, job: Job, on_event: Callable[[Event], None]) -> int:
    began, patience = time.monotonic(), job.timeout_s or _PATIENCE_SECONDS
    while not (threads := _threads(client)):
        if time.monotonic() - began > patience:
            raise SceneProofError(f"the scheduler has had no worker for {patience:g} s")
        on_event(Progress("Waiting for a worker"))
        time.sleep(_POLL_SECONDS)
    return threads


def _threads(client: Any) -> int:
    try:
        if client.status == "running":
            return int(sum(client.nthreads().values()))
    except (OSError, AttributeError, RuntimeError, CancelledError):
        # Which of these it is depends on how far the client has got with closing itself.
        pass
    raise SceneProofError(_LOST)


def _submit(client: Any, function: Callable[..., FileOutcome], *arguments: Any) -> Any:
    # Not pure: the same order gives another result once the file has changed.
    return client.submit(function, *arguments, pure=False)


def _submit_parts(client: Any, order: tasks.ClusterJob, plan: tasks.Plan) -> Any:
    if isinstance(order.job, ApproveJob):
        swept = [_submit(client, tasks.approve_part, order, part) for part in plan.parts]
        return _submit(client, tasks.approve_rest, order, *swept)
    rest = _submit(client, tasks.validate_rest, order, plan.parts)
    judged = [_submit(client, tasks.validate_part, order, part) for part in plan.parts]
    return _submit(client, tasks.merge, rest, *judged)


def _outcome(future: Any, source: Source) -> FileOutcome:
    from distributed import KilledWorker

    try:
        outcome: FileOutcome = future.result()
        return outcome
    except CancelledError:
        raise SceneProofError(_LOST) from None
    except KilledWorker:
        reason = "each worker that took it died"
    except SceneProofError as error:
        reason = str(error)
    except Exception as error:
        reason = f"a worker failed with {type(error).__name__}: {' '.join(str(error).split())}"
    return FileOutcome(FileReport(str(source.path), FileStatus.ERROR, error=reason))
