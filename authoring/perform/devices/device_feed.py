"""Starts the child that reads the devices, and hears from it without ever waiting."""

import contextlib
import json
import os
import subprocess
import sys
import time

from ....core.geometry.arrays import Bytes
from ....core.io.launcher import launch
from ....core.io.records import from_plain, to_plain
from ....core.lazy_dataclass import dataclass
from ....pipeline.process.wheels import provide_libraries
from ..flight_controls import Activity, Controls
from .senses import Devices

MARK = b"perform:"
MOVING_BIT = 128

_PIPE_BYTES = 2**20
# The system may first ask the user for permission.
_OPENING_SECONDS, _SILENT_SECONDS = 60.0, 5.0


@dataclass(frozen=True, eq=False)
class MirrorPicture:
    """What the mirror shows."""

    pixels: Bytes
    """Grey from 0 to 127, plus MOVING_BIT."""
    aspect: float
    activity: Activity
    centres: tuple[tuple[float, float], ...] = ()
    """The left and right mass centres, across and down, in heights of the picture."""


@dataclass(frozen=True)
class DeviceUpdate:
    controls: Controls | None = None
    picture: MirrorPicture | None = None
    warnings: tuple[str, ...] = ()
    error: str = ""
    is_over: bool = False


class DeviceFeed:
    """Always close it."""

    def __init__(self, inputs: Devices) -> None:
        self._what = "the reader of the devices" if inputs.camera is None else f"camera {inputs.camera}"
        self._pipe, childs_end = _pipe()
        self._unfinished = self._last_words = b""
        self._deadline = time.monotonic() + _OPENING_SECONDS
        try:
            self.process = launch(_read_devices, json.dumps(to_plain(inputs)), stdout=childs_end)
        except OSError:
            os.close(self._pipe)
            raise
        finally:
            os.close(childs_end)

    def poll(self) -> list[DeviceUpdate]:
        exit_code = self.process.poll()
        *lines, self._unfinished = (self._unfinished + _waiting(self._pipe)).split(b"\n")
        news = [
            from_plain(DeviceUpdate, json.loads(line[len(MARK) :])) for line in lines if line.startswith(MARK)
        ]
        self._last_words = next(
            (x for x in lines[::-1] if x.strip() and not x.startswith(MARK)), self._last_words
        )
        if news:
            self._deadline, self._last_words = time.monotonic() + _SILENT_SECONDS, b""
        elif exit_code is not None:
            words = self._last_words.decode(errors="replace").strip() or f"exit code {exit_code}"
            news = [DeviceUpdate(error=f"{self._what} stopped working ({words})", is_over=True)]
        elif time.monotonic() > self._deadline:
            news = [
                DeviceUpdate(error=f"{self._what} does not answer. Was a device unplugged?", is_over=True)
            ]
        return news

    def close(self) -> None:
        self.process.kill()
        # A process can be stuck in a driver, and Blender must not be stuck with it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout=2)
        if self.process.stdin:
            self.process.stdin.close()
        os.close(self._pipe)


def _read_devices(inputs: str) -> None:
    """In the child."""
    provide_libraries()
    from .device_reader import serve

    serve(from_plain(Devices, json.loads(inputs)))


def _pipe() -> tuple[int, int]:
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        # The usual 4 kB would not hold one picture.
        reading, writing = _winapi.CreatePipe(None, _PIPE_BYTES)
        return msvcrt.open_osfhandle(reading, os.O_RDONLY), msvcrt.open_osfhandle(writing, 0)
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    return reading, writing


def _waiting(pipe: int) -> bytes:
    try:
        if sys.platform == "win32":
            import _winapi
            import msvcrt

            if not _winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe), 0)[0]:
                return b""
        return os.read(pipe, _PIPE_BYTES)
    except (BlockingIOError, BrokenPipeError):
        return b""
