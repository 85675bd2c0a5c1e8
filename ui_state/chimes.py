"""The note that each cloud sounds."""

from typing import Any

import bpy
import numpy as np

_RATE = 22_050
_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)

_speaker: Any = None


def note(number: int) -> Any:
    """A bell. Each is a step further up the scale, so that eight make an octave."""
    import aud

    octave, step = divmod(number % 15, len(_MAJOR_SCALE))
    hertz, times = 523.25 * 2 ** (octave + _MAJOR_SCALE[step] / 12), np.arange(_RATE) / _RATE
    partials = (np.sin(2 * np.pi * n * hertz * times) * np.exp(-5 * n * times) / n**2 for n in (1, 2, 3))
    samples = 0.25 * sum(partials) * np.minimum(times / 0.005, 1)
    return aud.Sound.buffer(samples.astype(np.float32)[:, None], _RATE)


def play(number: int) -> None:
    """Silent where Blender has no sound."""
    global _speaker
    if bpy.app.background or bpy.context.preferences.system.audio_device == "None":
        return
    try:
        import aud
    except ImportError:
        return
    try:
        _speaker = _speaker or aud.Device()
        _speaker.play(note(number))
    except aud.error:
        _speaker = None


def release() -> None:
    global _speaker
    _speaker = None
