"""The note that each cloud sounds. Some builds of Blender have no `aud`, so miniaudio plays it."""

from collections import deque
from collections.abc import Generator
from typing import TYPE_CHECKING

import bpy
import numpy as np

from ..core.geometry.arrays import Floats

if TYPE_CHECKING:
    from miniaudio import PlaybackDevice

_RATE = 22_050
_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)

_speaker: "PlaybackDevice | None" = None
_struck: deque[Floats] = deque()


def note(number: int) -> Floats:
    """One second of a bell. Each is a step further up the scale, so that eight make an octave."""
    octave, step = divmod(number % 15, len(_MAJOR_SCALE))
    hertz, times = 523.25 * 2 ** (octave + _MAJOR_SCALE[step] / 12), np.arange(_RATE) / _RATE
    partials = [np.sin(2 * np.pi * n * hertz * times) * np.exp(-5 * n * times) / n**2 for n in (1, 2, 3)]
    samples: Floats = 0.25 * np.sum(partials, axis=0) * np.minimum(times / 0.005, 1)
    return samples


def play(number: int) -> None:
    """Silent where there is no speaker, or Blender's sound is switched off."""
    global _speaker
    if bpy.app.background or bpy.context.preferences.system.audio_device == "None":
        return
    try:
        import miniaudio
    except ImportError:
        return
    _struck.append(note(number))
    if _speaker is None:
        try:
            _speaker = miniaudio.PlaybackDevice(miniaudio.SampleFormat.FLOAT32, 1, _RATE, buffersize_msec=50)
            next(ringing := _ring())
            _speaker.start(ringing)
        except miniaudio.MiniaudioError:
            release()


def release() -> None:
    global _speaker
    if _speaker is not None:
        _speaker.close()
    _speaker = None
    _struck.clear()


def _ring() -> Generator[bytes, int, None]:
    """Runs on the speaker's thread, so it must not touch Blender."""
    ahead = np.zeros(_RATE, np.float32)
    count = yield b""
    while True:
        while _struck:
            ahead += _struck.popleft()
        block, ahead = ahead[:count], np.pad(ahead, (0, count))[count:]
        count = yield block.tobytes()
