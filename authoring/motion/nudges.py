"""Changes to a bounce, in units of what half of all viewers notice, and the flights that they lead to."""

from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Floats, dot, lengths, normalized
from ...core.motion.rotation_vectors import cross, perpendiculars
from ...core.motion.thresholds import Thresholds

MAX_BOUNCES = 8
MIN_REBOUND = 0.3
"""Of the natural one. A nudge must not send a body into the surface."""


@dataclass(frozen=True, eq=False)
class Flights:
    """A row for each set of nudges. Bounces that did not happen have a time of NaN."""

    places: Floats
    """(flights, frames, 3), from the first frame after the first bounce."""
    spins: Floats | None
    """How it turns on the way to each of those frames; None if it turns as it did."""
    times: Floats
    spots: Floats
    incoming: Floats
    natural: Floats
    """The velocity with which physics would send it off."""
    outgoing: Floats


def nudged(
    natural: Floats, incoming: Floats, normals: Floats, down: Floats, nudges: Floats, thresholds: Thresholds
) -> Floats:
    """Each nudge widens the angle, turns it sideways and changes the speed. All arrays are (n, 3)."""
    way, speeds = normalized(natural), lengths(natural)[:, None]
    sideways = cross(normalized(incoming), way)
    sideways = np.where(lengths(sideways)[:, None] > 1e-6, normalized(sideways), perpendiculars(way)[0])
    wider, aside, faster = nudges.T[..., None]
    wider = wider * np.where(wider < 0, thresholds.contraction_degrees, thresholds.expansion_degrees)
    turn = np.radians(wider * cross(sideways, way) + aside * thresholds.expansion_degrees * sideways)
    angles = lengths(turn)[:, None]
    gain = faster * np.where(faster < 0, thresholds.slower, thresholds.faster)
    outgoing = (
        (way * np.cos(angles) + normalized(turn) * np.sin(angles)) * speeds * np.maximum(1 + gain, 0.05)
    )
    # What rolls along a table stays on it.
    is_level = (np.abs(natural @ down) < 0.1 * speeds[:, 0])[:, None]
    outgoing -= is_level * ((outgoing - natural) @ down)[:, None] * down
    # A bounce that rises higher than it fell is noticed sooner than its speed would be.
    highest = np.maximum(np.maximum(incoming @ down, -natural @ down), 0)
    outgoing += ((normals @ down < -0.99) * np.maximum(-outgoing @ down - highest, 0))[:, None] * down
    shortfall = np.maximum(MIN_REBOUND * dot(natural, normals) - dot(outgoing, normals), 0)
    lifted: Floats = outgoing + shortfall[:, None] * normals
    return lifted
