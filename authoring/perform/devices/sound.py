"""Samples from a microphone or a sound file."""

import contextlib
import importlib
import sys
import time
import warnings
from collections import deque
from collections.abc import Generator
from pathlib import Path

import numpy as np

from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats
from ....core.wording import listed
from .video import check_readable

_RATE = 16_000
MIN_RATE = 2_000
MAX_LEAD_SECONDS, _MISSING_SECONDS = 0.15, 1.0
_WARM_UP_SECONDS, _PATIENCE_SECONDS = 0.3, 3.0
# Named, because miniaudio's last resort is a device that hears nothing.
_BACKENDS = {"win32": ("WASAPI", "DSOUND"), "darwin": ("COREAUDIO",)}.get(
    sys.platform, ("PULSEAUDIO", "ALSA")
)


class SoundFile:
    def __init__(self, path: Path) -> None:
        check_readable(path, "sound")
        for decode in (_decode_wav, _decode_with_miniaudio, _decode_with_blender):
            # Each has errors of its own for a format that it does not know.
            with contextlib.suppress(Exception):
                self.rate, samples = decode(path)
                break
        else:
            raise SceneProofError(f"the sound {path} is damaged, or holds no sound that can be read. Use WAV")
        if not samples.size or self.rate < MIN_RATE:
            raise SceneProofError(f"the sound {path} holds no samples, or too few a second for a voice")
        channels = np.nan_to_num(samples.reshape(len(samples), -1), posinf=0, neginf=0)
        # A mix would halve a voice that is on one side, and cancel one that is wired the wrong way round.
        self._samples: Floats = channels[:, channels.std(axis=0).argmax()]
        self._path, self._heard, self.seconds = path, 0, len(self._samples) / self.rate
        # Recorders and codecs start with brief silence, after which the room's noise would be a shout.
        lead = int((np.abs(self._samples[: round(MAX_LEAD_SECONDS * self.rate)]) > 1e-4).argmax())
        self._samples[:lead] = np.resize(self._samples[lead : 2 * lead], lead)

    def until(self, seconds: float) -> Floats:
        """The samples since the last call. After its end there is a moment of silence, then an error."""
        start, self._heard = self._heard, max(self._heard, round(seconds * self.rate))
        if seconds > self.seconds + _MISSING_SECONDS:
            raise SceneProofError(
                f"the sound {self._path} ends after {self.seconds:.1f} s, so no more is heard"
            )
        samples = self._samples[start : self._heard]
        return np.pad(samples, (0, self._heard - start - len(samples)))

    def close(self) -> None:
        self._samples = self._samples[:0]


class Microphone:
    rate = _RATE

    def __init__(self, name: str = "") -> None:
        """`name` is any part of the device's. Empty is the system's choice."""
        try:
            import miniaudio
        except ImportError:
            raise SceneProofError(
                "the microphone needs miniaudio. Use the extension's zip, or pip's 'sceneproof[perform]'"
            ) from None
        backends = [miniaudio.Backend[backend] for backend in _BACKENDS]
        self._blocks: deque[Floats] = deque()
        try:
            devices = miniaudio.Devices(backends).get_captures()
        except miniaudio.MiniaudioError:
            devices = []
        if not devices:
            raise SceneProofError("there is no microphone")
        named = [device for device in devices if name.casefold() in device["name"].casefold()]
        if not named:
            names = listed([f"'{device['name']}'" for device in devices], 5)
            raise SceneProofError(f"no microphone is named '{name}'. There is {names}")
        try:
            self._device = miniaudio.CaptureDevice(
                miniaudio.SampleFormat.FLOAT32,
                nchannels=1,
                sample_rate=_RATE,
                buffersize_msec=20,
                device_id=named[0]["id"] if name else None,
                backends=backends,
                app_name="SceneProof",
            )
            self._opened_at = self._heard_at = time.monotonic()
            next(collector := self._collect())
            self._device.start(collector)
        except miniaudio.MiniaudioError:
            raise SceneProofError(
                "the microphone cannot be opened: it is missing, busy, or barred by the privacy settings"
            ) from None

    def until(self, seconds: float) -> Floats:
        """A device keeps its own time, so this is all that has arrived."""
        if time.monotonic() - self._heard_at > _PATIENCE_SECONDS:
            raise SceneProofError("the microphone has stopped. Was it unplugged?")
        return np.concatenate([np.empty(0), *(self._blocks.popleft() for _ in range(len(self._blocks)))])

    def close(self) -> None:
        self._device.close()

    def _collect(self) -> Generator[None, bytes, None]:
        while True:
            block = yield
            self._heard_at = time.monotonic()
            # A device starts with silence, after which the room's noise would be a shout.
            if self._heard_at - self._opened_at > _WARM_UP_SECONDS:
                self._blocks.append(np.frombuffer(block, np.float32))


def _decode_wav(path: Path) -> tuple[int, Floats]:
    from scipy.io import wavfile

    with warnings.catch_warnings(action="ignore"):
        rate, samples = wavfile.read(path)
    if samples.dtype.kind == "f":
        return rate, samples.astype(np.float32)
    if not samples.size:
        raise ValueError("a recorder that was cut off leaves the length at 0")
    half = 2.0 ** (8 * samples.itemsize - 1)
    return rate, samples.astype(np.float32) / half - (samples.dtype.kind == "u")


def _decode_with_miniaudio(path: Path) -> tuple[int, Floats]:
    """FLAC, MP3, Ogg and compressed WAV."""
    import miniaudio

    decoded = miniaudio.decode(path.read_bytes(), miniaudio.SampleFormat.FLOAT32, 2, _RATE)
    return _RATE, np.frombuffer(decoded.samples, np.float32).reshape(-1, 2)


def _decode_with_blender(path: Path) -> tuple[int, Floats]:
    """Whatever else Blender plays, such as the sound of a video."""
    importlib.import_module("bpy")
    import aud

    sound = aud.Sound(str(path.absolute()))
    return round(sound.specs[0]), np.array(sound.data())
