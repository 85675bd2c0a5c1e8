"""Runs a flight on the scene's own frames, whatever the rate of the camera, and records it."""

import math

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from .course import Channels, Course
from .flight import Flight
from .flight_controls import Controls

_STEPS_PER_SECOND = 100


@dataclass(frozen=True, eq=False)
class FlightFrame:
    motion: Floats
    """The 4 x 4 matrix that carries the flyer from where it started, in world space."""
    controls: Controls
    channels: Channels
    """What the course sets."""

    @property
    def driver_values(self) -> dict[str, float]:
        now = self.controls
        values = {"thrust": now.thrust, "lean": now.lean_degrees, "shout": now.shouting, "hands": now.hands}
        return {f"perform_{name}": float(value) for name, value in values.items()}


class Performance:
    def __init__(self, flight: Flight, fps: float, course: Course | None = None) -> None:
        self.flight, self.fps, self.course = flight, fps, course
        self.controls = Controls()
        self.frames: list[FlightFrame] = []
        """One for each frame of the scene."""
        self.is_recording = False
        self._start, self._start_axes = flight.position.copy(), flight.axes
        self._steps, self._steps_per_frame = 0, math.ceil(_STEPS_PER_SECOND / fps)

    def advance(self, until: float, controls: Controls) -> None:
        """`controls` were seen in the time that led up to `until`, so they act on that time."""
        self.controls, seconds = controls, 1 / (self.fps * self._steps_per_frame)
        while self._steps * seconds <= until + 1e-9:
            if self.is_recording and self._steps % self._steps_per_frame == 0:
                self.frames.append(self.frame())
            self.flight.step(controls, seconds)
            if self.course:
                self.course.step(self.flight, controls, seconds)
            self._steps += 1

    def frame(self) -> FlightFrame:
        motion = np.eye(4)
        motion[:3, :3] = self.flight.orientation @ self._start_axes.T
        motion[:3, 3] = self.flight.position - motion[:3, :3] @ self._start
        return FlightFrame(motion, self.controls, self.course.channels() if self.course else {})
