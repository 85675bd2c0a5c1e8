"""The flyer as two masses on a rod, with the heavier one below (Hämäläinen, 3.4.2)."""

import cmath
import enum
import math
from collections.abc import Callable

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from .flight_controls import Controls

HOVER_THRUST = 0.25

# The thesis gives these two. The rest are this project's, in metres and seconds.
_MOMENT_CLIP, _VELOCITY_TURN = 0.2, 0.175
_GRAVITY = 4.0
_UPPER_ARM, _LOWER_ARM, _THRUST_ARM = 0.25, 0.75, 0.3
"""How far the two masses and the shoulders are from the point that the rod turns about."""
_MOMENT_FACTOR = 10.0
_DRAG, _SPIN_DRAG = 1.8, 5.0
_TURN_RATE = 3.0
"""In 3D: how fast the heading turns, per second and per unit of lean."""
_FORWARD_SHARE = 0.6


class Mode(enum.StrEnum):
    SIDE_VIEW = "2d"
    FREE = "3d"


Slide = Callable[[Floats, Floats, Floats | None], Floats]
"""From a place, a step and an axis that must not be moved along, to where the flyer really gets."""


@dataclass
class Flight:
    position: Floats
    heading: float = 0.0
    """The angle from +X to the flyer's right-hand side, anticlockwise from above."""
    mode: Mode = Mode.SIDE_VIEW
    speed: float = 1.0
    """World units for each metre of the model."""
    slide: Slide = lambda place, step, locked: place + step
    tilt: float = 0.0
    """From upright towards the right."""
    spin: float = 0.0
    is_airborne: bool = False
    """Until the first flap it waits where it is, so that the performer has time to step back."""

    def __post_init__(self) -> None:
        self.velocity: Floats = np.zeros(3)
        """In the flyer's own axes: right, forward and up."""

    @property
    def axes(self) -> Floats:
        """Right, forward and up as columns, without the tilt."""
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])

    @property
    def orientation(self) -> Floats:
        cos, sin = math.cos(self.tilt), math.sin(self.tilt)
        turned: Floats = self.axes @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
        return turned

    def step(self, controls: Controls, seconds: float) -> None:
        self.is_airborne |= controls.thrust > 0
        if not self.is_airborne:
            return
        force, lean = _GRAVITY * controls.thrust / HOVER_THRUST, math.radians(controls.lean_degrees)
        if self.mode is Mode.FREE:
            # The velocity is kept in the flyer's axes, so it turns with the heading.
            self.heading -= _TURN_RATE * lean * seconds
            self._swing(force, lean / 2, seconds)
            push = (0.0, _FORWARD_SHARE * force, force - _GRAVITY)
        else:
            turn = self._swing(force, lean, seconds)
            turned = complex(*self.velocity[::2]) * cmath.exp(-1j * _VELOCITY_TURN * turn)
            self.velocity[::2] = turned.real, turned.imag
            push = (force * math.sin(self.tilt + lean), 0, force * math.cos(self.tilt + lean) - _GRAVITY)
        self.velocity = (self.velocity + np.multiply(push, seconds)) * math.exp(-_DRAG * seconds)
        self._move(seconds)

    def _swing(self, force: float, lean: float, seconds: float) -> float:
        # Clipped, so that a hard lean overcomes it and flies a loop.
        lever = min(max(math.sin(self.tilt), -_MOMENT_CLIP), _MOMENT_CLIP)
        righting = _GRAVITY / 2 * _MOMENT_FACTOR * (_LOWER_ARM - _UPPER_ARM) * lever
        inertia = (_UPPER_ARM**2 + _LOWER_ARM**2) / 2
        self.spin += (force * _THRUST_ARM * math.sin(lean) - righting) / inertia * seconds
        self.spin *= math.exp(-_SPIN_DRAG * seconds)
        self.tilt += self.spin * seconds
        return self.spin * seconds

    def _move(self, seconds: float) -> None:
        axes = self.axes
        step = axes @ self.velocity * (self.speed * seconds)
        arrived = self.slide(self.position, step, axes[:, 1] if self.mode is Mode.SIDE_VIEW else None)
        held_back = (self.position + step - arrived) @ axes
        if (depth := held_back @ held_back) > 1e-18:
            self.velocity -= held_back * max(float(self.velocity @ held_back), 0) / depth
        self.position = arrived
