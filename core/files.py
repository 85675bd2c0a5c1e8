"""Writing that a crash cannot leave half done."""

import contextlib
import hashlib
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

_RENDER_MEGABYTES = 32


def write_atomically(path: Path, content: bytes) -> None:
    # Not named after the file, whose own name may be as long as names can be.
    draft = path.with_name(f".sceneproof-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        _remove(draft)


def disk_fault(scratch: Path) -> str:
    """Why a render would not fit into this temporary folder, if so. Free space tells nothing of quotas."""
    try:
        with tempfile.TemporaryFile(dir=scratch) as probe:
            probe.write(os.urandom(2**20) * _RENDER_MEGABYTES)
            probe.flush()
    except OSError as error:
        return f"the temporary folder {scratch.parent} cannot be written: {error.strerror}"
    return ""


@contextlib.contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Wait until no other process holds `path`. A killed holder lets go by itself."""
    real = path.resolve()
    name = f"sceneproof-{hashlib.sha256(os.fsencode(real)).hexdigest()[:16]}.lock"
    with contextlib.ExitStack() as held:
        held.enter_context(_holding(Path(tempfile.gettempdir()) / name))
        # Other machines only see this one, but the folder may be read-only, or its disk may know no locks.
        with contextlib.suppress(OSError):
            real.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(_holding(real.parent / f".{real.name[:200]}.lock"))
        yield


@contextlib.contextmanager
def _holding(lock: Path) -> Iterator[None]:
    """The lock's file is removed afterwards, or it would end up in version control."""
    while True:
        with contextlib.ExitStack() as undo:
            descriptor = _open_lock(lock)
            if sys.platform == "win32":
                undo.callback(_remove, lock)
            undo.callback(os.close, descriptor)
            _lock(descriptor)
            # Whoever held it before has removed it, and a third may have made a new one.
            if _is_at(descriptor, lock):
                if sys.platform != "win32":
                    undo.callback(_remove, lock)
                yield
                return


def _open_lock(lock: Path) -> int:
    no_links = getattr(os, "O_NOFOLLOW", 0)
    try:
        return os.open(lock, os.O_RDWR | os.O_CREAT | no_links, 0o666)
    except PermissionError:
        # Another user's.
        return os.open(lock, os.O_RDONLY | no_links)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import errno
        import msvcrt

        while True:
            try:
                msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
                break
            except OSError as error:
                # Windows gives up after ten seconds.
                if error.errno != errno.EDEADLOCK:
                    raise
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX)
