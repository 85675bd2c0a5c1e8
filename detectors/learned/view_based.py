"""A network and a map for each segment, which know how it looks from where (Nantes 2011, chapter 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Bools, Floats, spread_over
from ...core.profiles.learning_settings import LearningSettings
from .descriptors import Description
from .kohonen import offsets_from_best, train_map
from .networks import predict, train_network

MIN_EXAMPLES, MAX_DIRECTIONS = 10, 64
_WIDEST_GAP = np.cos(np.radians(35))
_VIEW_WEIGHT, _LEEWAY = 4.0, 0.05


@dataclass(frozen=True, eq=False)
class Learners:
    """Each array has a row for each segment."""

    directions: Floats
    """From which it was learned, padded with zeros. All zero for a segment that was too seldom seen."""
    highest: Floats
    """Of each input."""
    cells: Floats
    """How many it usually covers."""
    mean: Floats
    scale: Floats
    hidden: Floats
    output: Floats
    units: Floats

    def errors(self, description: Description) -> tuple[Bools, Floats, Floats]:
        """Which segments can be judged, and how far each is from its network's answer and from its map."""
        views, values = description.views, (description.values - self.mean) / self.scale
        is_familiar = np.einsum("sdi,si->sd", self.directions, views[:, :3]).max(axis=1) > _WIDEST_GAP
        # A flat face flashes when it turns to the lamp, and no approved view may have caught that.
        is_familiar &= (views < self.highest + _LEEWAY)[:, views.shape[1] - description.bounded :].all(axis=1)
        from_network = values - predict((self.hidden, self.output), views)
        # The view helps to find the unit, but a view between two units is no fault.
        from_map = offsets_from_best(self.units, _joined(views, values))[:, views.shape[1] :]
        # Over fewer cells, a descriptor wavers more.
        trust = np.minimum(description.cells / self.cells, 1)
        network, nearest = (np.sqrt(trust * (error**2).mean(axis=1)) for error in (from_network, from_map))
        return is_familiar & (description.cells > 0), network, nearest


def train(examples: Sequence[Description], least_scale: float, settings: LearningSettings) -> Learners:
    """`least_scale` is the smallest change of a descriptor that means anything."""
    views, values, cells = (
        np.stack([getattr(e, name) for e in examples], 1) for name in ("views", "values", "cells")
    )
    count, inputs, outputs = len(views), views.shape[2], values.shape[2]
    learners = Learners(
        directions=np.zeros((count, MAX_DIRECTIONS, 3), np.float32),
        highest=np.zeros((count, inputs), np.float32),
        cells=np.ones(count, np.float32),
        mean=np.zeros((count, outputs), np.float32),
        scale=np.ones((count, outputs), np.float32),
        hidden=np.zeros((count, inputs + 1, settings.hidden_units), np.float32),
        output=np.zeros((count, settings.hidden_units + 1, outputs), np.float32),
        units=np.zeros((count, settings.map_side**2, inputs + outputs), np.float32),
    )
    for segment in np.flatnonzero((cells > 0).sum(axis=1) >= MIN_EXAMPLES):
        seen, described = (array[segment, cells[segment] > 0] for array in (views, values))
        learners.cells[segment] = np.median(cells[segment, cells[segment] > 0])
        learners.highest[segment] = seen.max(axis=0)
        learners.mean[segment] = described.mean(axis=0)
        learners.scale[segment] = np.hypot(described.std(axis=0), least_scale)
        targets = (described - learners.mean[segment]) / learners.scale[segment]
        weights = train_network(seen, targets, settings.hidden_units, settings.seed)
        learners.hidden[segment], learners.output[segment] = weights
        learners.units[segment] = train_map(_joined(seen, targets), settings.map_side)
        directions = seen[spread_over(len(seen), MAX_DIRECTIONS), :3]
        learners.directions[segment, : len(directions)] = directions
    return learners


def _joined(views: Floats, values: Floats) -> Floats:
    return np.hstack([_VIEW_WEIGHT * views, values])
