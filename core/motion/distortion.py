"""How far a response is from its referent, and how plausible that leaves it."""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from ..geometry.arrays import Floats, dot, lengths, normalized
from ..lazy_dataclass import dataclass
from .response import Response
from .rotation_vectors import cross
from .thresholds import Thresholds

_FAINT = 0.3
"""Beside the impact's own speed, a slower motion than this share of it is hard to judge."""
FACTORS = ("angle", "speed", "spin", "gap", "delay")


class Plausibility(NamedTuple):
    """The chance that a viewer accepts each aspect of a collision."""

    angle: float = 1.0
    speed: float = 1.0
    spin: float = 1.0
    gap: float = 1.0
    delay: float = 1.0

    @property
    def angular(self) -> float:
        """Equation 4."""
        return self.angle

    @property
    def momentum(self) -> float:
        """Equation 5."""
        return self.speed * self.spin

    @property
    def spatiotemporal(self) -> float:
        """Equation 6."""
        return self.gap * self.delay

    @property
    def overall(self) -> float:
        """Equation 2. The paper leaves open how they combine; we take them to be noticed independently."""
        return self.angular * self.momentum * self.spatiotemporal


@dataclass(frozen=True, eq=False)
class ObservedResponse:
    """What the viewer sees of one body after an impact."""

    outcome: Response
    course: Floats
    """The striker's approach, from which angles widen or narrow."""
    watched: float
    """The chance that the viewer looks at this body."""
    radius: float
    complexity: float | None
    """None where its spin does not show."""
    slack: float = 0.0
    """How far the sampled frames leave its velocity in doubt."""
    inertia: Floats = field(default_factory=lambda: np.eye(3))
    """In world space. Only its proportions count."""

    def angle_degrees(self, expected: Floats) -> Floats:
        """An expansion is positive."""
        seen = self.outcome.velocity
        degrees = np.degrees(np.arctan2(lengths(cross(expected, seen)), dot(expected, seen)))
        return np.where(self._widening(expected) < -0.01, -degrees, degrees)

    def _widening(self, expected: Floats) -> Floats:
        """1 for a turn straight away from the striker's course, and -1 for one towards it."""
        axis = cross(normalized(self.course), normalized(expected))
        axis = normalized(axis) * (lengths(axis) > 0.01)[..., None]
        return dot(normalized(cross(expected, self.outcome.velocity)), axis)

    def speed_ratio(self, expected: Floats) -> float:
        return _ratio(self.outcome.velocity, expected, 0.01 * float(lengths(self.course)))

    def spin_ratio(self, expected: Floats) -> float:
        return _ratio(self.outcome.spin, expected, 0.01 * float(lengths(self.course)) / self.radius)

    def plausibilities(self, expected: Response, thresholds: Thresholds) -> Floats:
        """Of angle, speed and spin, on a last axis."""
        seen, faint = self.outcome, max(_FAINT * float(lengths(self.course)), 1e-300)
        velocity = _towards(expected.velocity, seen.velocity, self.slack)
        speed, wanted = lengths(seen.velocity), lengths(velocity)
        # What hardly moves has hardly any direction.
        clarity = np.clip(2 * np.minimum(speed, wanted) / faint, 0, 1)
        angle = thresholds.of_angle(
            self.angle_degrees(velocity) * clarity, self.watched, self._widening(velocity)
        )
        pace = thresholds.of_speed((speed - wanted) / np.maximum(wanted, faint))
        if self.complexity is None:
            return np.stack([angle, pace, np.ones_like(pace)], axis=-1)
        # A pencil's roll about its own axis moves its surface little, however fast it is.
        weights = np.linalg.cholesky(self.inertia * 3 / np.trace(self.inertia))
        shown = seen.spin @ weights
        spin = _towards(expected.spin @ weights, shown, 2 * self.slack / self.radius)
        # Spinning the wrong way counts as having lost more than all of it.
        turning = lengths(shown) * np.where(dot(normalized(spin), normalized(shown)) < -0.5, -1, 1)
        gain = (turning - lengths(spin)) / np.maximum(lengths(spin), faint / self.radius)
        return np.stack([angle, pace, thresholds.of_spin(gain, self.complexity)], axis=-1)


def _towards(start: Floats, goal: Floats, limit: float) -> Floats:
    return np.asarray(start + normalized(goal - start) * np.minimum(lengths(goal - start), limit)[..., None])


def _ratio(seen: Floats, expected: Floats, floor: float) -> float:
    """1 where both are next to nothing."""
    floor = max(floor, 1e-300)
    size, wanted = float(lengths(seen)), float(lengths(expected))
    return size / wanted if wanted > floor else max(size, floor) / floor
