"""Any other shape on level ground: it keeps its bounces and its tumbling, and drifts where it is nudged."""

from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.motion.impacts import Impact
from ...core.motion.thresholds import Thresholds
from ...core.motion.velocity_changes import Trajectory
from .nudges import MAX_BOUNCES, Flights, nudged


@dataclass(frozen=True, eq=False)
class Tumble:
    path: Trajectory
    landings: list[Impact]
    """On the ground, from the first that is steered."""
    down: Floats
    thresholds: Thresholds

    def __call__(self, nudges: Floats) -> Flights:
        body, count, down = self.path.body, len(nudges), self.down
        start = int(self.landings[0].parties[0].leaves) + 1
        frames = np.arange(start, len(body.places))
        # Friction takes the drift away at the rate at which it takes all other speed.
        vigour = np.maximum.accumulate(np.append(self.path.speeds, self.path.speeds[-1])[::-1])[::-1]
        offsets, drift = np.zeros((count, len(frames), 3)), np.zeros((count, 3))
        offset, bounces, kept = drift.copy(), [], 1.0
        for index, impact in enumerate(self.landings):
            party, is_last = impact.parties[0], index + 1 == len(self.landings)
            time, level = party.leaves, max(float(vigour[int(party.leaves)]), 1e-30)
            incoming = party.before.velocity(impact.time) + drift
            own = party.after.velocity(time)
            natural = own + drift * min(level / kept, 1)
            chosen = nudges[:, index] if index < MAX_BOUNCES else 0 * drift
            outgoing = nudged(natural, incoming, np.tile(-down, (count, 1)), down, chosen, self.thresholds)
            outgoing -= ((outgoing - natural) @ down)[:, None] * down
            bounces.append([party.before.pose(impact.time).place + offset, incoming, natural, outgoing])
            drift, kept = outgoing - own, level
            end = np.inf if is_last else self.landings[index + 1].parties[0].leaves
            spans = np.clip(np.minimum(frames, end) - np.maximum(frames - 1, time), 0, 1)
            spans = np.cumsum(spans * (np.minimum(vigour[frames - 1] / level, 1) if is_last else 1))
            offsets += drift[:, None] * spans[:, None]
            offset = offset + drift * spans[-1]
        times = np.tile([impact.parties[0].leaves for impact in self.landings], (count, 1))
        return Flights(body.places[start:] + offsets, None, times, *np.array(bounces).transpose(1, 2, 0, 3))
