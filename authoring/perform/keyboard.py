"""Keys in place of a body."""

import math

from .flight_controls import Controls, eased

FLAP, LEFT, RIGHT, SHOUT = "flap", "left", "right", "shout"

_THRUST, _LEAN_DEGREES, _FLAPS_PER_SECOND = 0.6, 28.0, 2.5
# Tapping a key then gives anything between nothing and all.
_EASE_SECONDS = 0.15


def from_keys(last: Controls, held: set[str], time: float) -> Controls:
    rate = (time - last.time) / _EASE_SECONDS
    # Steering needs wings, so it flaps just enough to glide.
    wanted = _THRUST if FLAP in held else 0.2 * bool(held & {LEFT, RIGHT})
    thrust = eased(last.thrust, wanted, rate)
    if not wanted and thrust < 0.02:
        return Controls(time, shouting=SHOUT in held)
    lean = eased(last.lean_degrees, _LEAN_DEGREES * ((RIGHT in held) - (LEFT in held)), rate)
    hands = math.sin(math.tau * _FLAPS_PER_SECOND * time) * thrust / _THRUST
    return Controls(time, True, thrust, lean, SHOUT in held, hands)
