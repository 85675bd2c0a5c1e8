"""In the worker: hears of every path that Python opens, lists or looks for, whichever code does so."""

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

Listener = Callable[[str | bytes, str], None]
"""Takes a path and what is done with it. It is not told of what it does itself."""
READ, LISTED, MADE = "read", "listed", "made"

_EVENTS = {"open": READ, "os.listdir": LISTED, "os.scandir": LISTED}
_EVENTS |= dict.fromkeys(("tempfile.mkdtemp", "tempfile.mkstemp"), MADE)
_WRITING = os.O_WRONLY | os.O_CREAT
# Python announces none of these. On Windows, those of os.path do without os.stat.
_PROBES = [(os, "stat"), (os, "access"), *((os.path, n) for n in ("exists", "lexists", "isfile", "isdir"))]
_listeners: list[Listener] = []
_thread = threading.local()


@contextlib.contextmanager
def watching(listener: Listener) -> Iterator[None]:
    _install()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    before, _thread.is_deaf = getattr(_thread, "is_deaf", False), True
    try:
        yield
    finally:
        _thread.is_deaf = before


def callers() -> Iterator[tuple[str, str]]:
    """In a listener: the modules and functions that led to the path, the innermost first."""
    frame: Any = sys._getframe()
    while frame.f_code is not _tell.__code__:
        frame = frame.f_back
    while frame := frame.f_back:
        yield frame.f_globals.get("__name__") or "", frame.f_code.co_name


@functools.cache
def _install() -> None:
    sys.addaudithook(_on_event)
    for module, name in _PROBES:
        announced = _announcing(original := getattr(module, name))
        setattr(module, name, announced)
        # shutil looks a function up in these before it passes it a flag.
        for able in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            able.update([announced] * (original in able))


def _announcing(probe: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(probe)
    def announced(*arguments: Any, **options: Any) -> object:
        if options.get("dir_fd") is None:
            _tell(arguments[0] if arguments else options.get("path"), READ)
        return probe(*arguments, **options)

    return announced


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and not (event == "open" and arguments[2] & _WRITING):
        _tell("." if arguments[0] is None else arguments[0], _EVENTS[event])


def _tell(path: object, action: str) -> None:
    if _listeners and isinstance(path, str | bytes | os.PathLike) and not getattr(_thread, "is_deaf", False):
        _thread.is_deaf = True
        try:
            _listeners[-1](os.fspath(path), action)
        finally:
            _thread.is_deaf = False
