"""In a Dask worker: the Blenders that wait for the next task of their run. Starting one takes a second."""

import threading

from ..process.child import Child

IDLE_SECONDS = 5.0
_idle: dict[Child, tuple[str, threading.Timer]] = {}
_lock = threading.Lock()


def take(run: str) -> Child | None:
    """If the run has none, one of another run goes, so that no more are alive than the worker has threads."""
    with _lock:
        if not _idle:
            return None
        child = max(_idle, key=lambda child: _idle[child][0] == run)
        owner, timer = _idle.pop(child)
    timer.cancel()
    if owner == run and child.can_work:
        return child
    child.close()
    return None


def leave(run: str, child: Child) -> None:
    def close() -> None:
        with _lock:
            if _idle.get(child) != (run, timer):
                return
            del _idle[child]
        child.close()

    timer = threading.Timer(IDLE_SECONDS, close)
    timer.daemon = True
    with _lock:
        _idle[child] = run, timer
    timer.start()
