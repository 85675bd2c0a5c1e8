"""What the senses hand to the flight."""

import enum
import math
from dataclasses import dataclass


class Activity(enum.StrEnum):
    STILL = "still"
    WALKING = "walking"
    """Or any other motion that is not flapping."""
    FLYING = "flying"
    DISTURBED = "disturbed"


@dataclass(frozen=True)
class Controls:
    """What a performer asks of the flyer at one moment."""

    time: float = 0.0
    flying: bool = False
    thrust: float = 0.0
    """From 0 to 1."""
    lean_degrees: float = 0.0
    """Positive when the head tilts to the picture's right."""
    shouting: bool = False
    hands: float = 0.0
    """From -1, at the bottom of a flap, to 1."""


def eased(value: float, target: float, time_constants: float) -> float:
    return target + (value - target) * math.exp(-time_constants)
