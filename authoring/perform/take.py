"""A take: the signals that drive properties, smoothed and sampled on the scene's frames."""

import enum
import math
from collections.abc import Sequence

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from .flight_controls import Controls

FULL_LEAN_DEGREES, FULL_THRUST = 25.0, 0.6


class Signal(enum.StrEnum):
    LEAN = "lean"
    FLAP = "flap"
    THRUST = "thrust"
    LOUDNESS = "loudness"

    def level(self, controls: Controls) -> float:
        """From 0 to 1."""
        levels = {
            Signal.LEAN: (1 + controls.any_lean_degrees / FULL_LEAN_DEGREES) / 2,
            Signal.FLAP: (1 + controls.hands) / 2,
            Signal.THRUST: controls.thrust / FULL_THRUST,
            Signal.LOUDNESS: controls.loudness,
        }
        return min(max(levels[self], 0.0), 1.0)

    @property
    def smoothing(self) -> float:
        """Seconds. A wing and a mouth must keep their beat, and a camera must not show it."""
        return 0.06 if self in (Signal.FLAP, Signal.LOUDNESS) else 0.4


@dataclass(frozen=True)
class Drive:
    signal: Signal
    path: str
    """The full data path of one number."""
    low: float
    high: float
    """The values at the signal's two ends, in either order. Angles are in degrees."""
    smoothing: float


class Take:
    def __init__(self, drives: Sequence[Drive], fps: float) -> None:
        self.drives, self.fps = drives, fps
        self.frames: list[Floats] = []
        """The level of each drive, on each frame of the scene."""
        self.is_recording = False
        self.levels: Floats = self._wanted(Controls())
        self._halfway = self.levels
        self._seconds = np.array([max(drive.smoothing, 1e-6) for drive in drives])
        self._time, self._frame = 0.0, 0

    def advance(self, until: float, controls: Controls) -> None:
        """`controls` were seen in the time that led up to `until`, so they act on that time."""
        wanted = self._wanted(controls)
        while (time := self._frame / self.fps) <= until + 1e-9:
            self._ease(wanted, time)
            if self.is_recording:
                self.frames.append(self.levels)
            self._frame += 1
        self._ease(wanted, until)

    def recorded(self, number: int) -> Floats:
        """The levels of one drive, without the delay that its smoothing adds, so that lips stay in sync."""
        frames = np.arange(len(self.frames))
        levels = np.array(self.frames)[:, number]
        early: Floats = np.interp(frames + math.floor(self._seconds[number] * self.fps), frames, levels)
        return early

    def _wanted(self, controls: Controls) -> Floats:
        return np.array([drive.signal.level(controls) for drive in self.drives])

    def _ease(self, wanted: Floats, time: float) -> None:
        """A critically damped spring, solved exactly, so that no rate of ticks gives another curve."""
        passed, self._time = 2 * max(time - self._time, 0) / self._seconds, time
        halfway, decay = self._halfway - wanted, np.exp(-passed)
        self.levels = wanted + (self.levels - wanted + halfway * passed) * decay
        self._halfway = wanted + halfway * decay
