"""What a performer asks of the flyer, by body or by keyboard."""

import enum
import math

from ...core.lazy_dataclass import dataclass

FLAP, LEFT, RIGHT, SHOUT = "flap", "left", "right", "shout"

_THRUST, _LEAN_DEGREES, _FLAPS_PER_SECOND = 0.6, 28.0, 2.5
# Tapping a key then gives anything between nothing and all.
_EASE_SECONDS = 0.15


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
    loudness: float = 0.0
    """From 0, in a quiet room, to 1."""
    sway_degrees: float = 0.0
    """The lean of someone who is not flying. It steers no flyer."""

    @property
    def any_lean_degrees(self) -> float:
        return self.lean_degrees if self.flying else self.sway_degrees


def eased(value: float, target: float, time_constants: float) -> float:
    return target + (value - target) * math.exp(-time_constants)


def from_keys(last: Controls, held: set[str], time: float) -> Controls:
    rate = (time - last.time) / _EASE_SECONDS
    # Steering needs wings, so it flaps just enough to glide.
    wanted = _THRUST if FLAP in held else 0.2 * bool(held & {LEFT, RIGHT})
    thrust = eased(last.thrust, wanted, rate)
    is_shouting = SHOUT in held
    if not wanted and thrust < 0.02:
        return Controls(time, shouting=is_shouting, loudness=float(is_shouting))
    lean = eased(last.lean_degrees, _LEAN_DEGREES * ((RIGHT in held) - (LEFT in held)), rate)
    hands = math.sin(math.tau * _FLAPS_PER_SECOND * time) * thrust / _THRUST
    return Controls(time, True, thrust, lean, is_shouting, hands, float(is_shouting))
