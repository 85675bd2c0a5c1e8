"""A network and a map for each segment, which know how it looks from where (Nantes 2011, chapter 5)."""

import warnings
from collections.abc import Sequence

import numpy as np

from ...core.geometry.arrays import Bools, Floats, spread_over
from ...core.lazy_dataclass import dataclass
from ...core.profiles.learning_settings import LearningSettings
from .descriptors import Description

MIN_EXAMPLES, MAX_DIRECTIONS = 10, 64
MIN_VIEW_COSINE = np.cos(np.radians(35))
_VIEW_WEIGHT, _LEEWAY = 4.0, 0.05
_EPOCHS = 12
_FIRST_REACH, _LAST_REACH = 3.0, 1.0
_PENALTY = 1.0
_STEPS_A_ROUND, MAX_ROUNDS, MAX_FAILURES = 8, 8, 1

Weights = tuple[Floats, Floats]
"""Of the hidden and of the output layer, each with its biases as a last row."""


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
        is_familiar = np.einsum("sdi,si->sd", self.directions, views[:, :3]).max(axis=1) > MIN_VIEW_COSINE
        # A flat face flashes when it turns to the lamp, and no approved view may have caught that.
        is_familiar &= (views < self.highest + _LEEWAY)[:, views.shape[1] - description.bounded :].all(axis=1)
        from_network = values - predict((self.hidden, self.output), views)
        # The view helps to find the unit, but a view between two units is no fault.
        from_map = offsets_from_best(self.units, _joined(views, values))[:, views.shape[1] :]
        # Over fewer cells, a descriptor wavers more.
        trust = np.minimum(description.cells / self.cells, 1)
        network, nearest = (np.sqrt(trust * (error**2).mean(axis=1)) for error in (from_network, from_map))
        return is_familiar & (description.cells > 0), network, nearest


def train(examples: Sequence[Description], min_scale: float, settings: LearningSettings) -> Learners:
    """`min_scale` is the smallest change of a descriptor that means anything."""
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
        learners.scale[segment] = np.hypot(described.std(axis=0), min_scale)
        targets = (described - learners.mean[segment]) / learners.scale[segment]
        weights = train_network(seen, targets, settings.hidden_units, settings.seed)
        learners.hidden[segment], learners.output[segment] = weights
        learners.units[segment] = train_map(_joined(seen, targets), settings.map_side)
        directions = seen[spread_over(len(seen), MAX_DIRECTIONS), :3]
        learners.directions[segment, : len(directions)] = directions
    return learners


def _joined(views: Floats, values: Floats) -> Floats:
    return np.hstack([_VIEW_WEIGHT * views, values])


def hexagonal_grid(side: int) -> Floats:
    """Every inner unit has six neighbours at a distance of 1."""
    rows, columns = np.divmod(np.arange(side * side), side)
    return np.column_stack([columns + rows % 2 / 2, rows * np.sqrt(3) / 2])


def train_map(examples: Floats, side: int) -> Floats:
    """A self-organising map (section 5.3.3). It starts on the two main components, so nothing is random."""
    grid, mean = hexagonal_grid(side), examples.mean(axis=0)
    _, spreads, axes = np.linalg.svd(examples - mean, full_matrices=False)
    plane = axes[:2] * spreads[:2, None] / np.sqrt(len(examples))
    units: Floats = mean + (grid - grid.mean(axis=0)) / grid.std(axis=0) @ plane
    gaps = ((grid[:, None] - grid) ** 2).sum(axis=-1)
    for reach in np.geomspace(_FIRST_REACH, _LAST_REACH, _EPOCHS):
        winners = ((units**2).sum(axis=1) - 2 * examples @ units.T).argmin(axis=1)
        pull = np.exp(-gaps[:, winners] / (2 * reach**2)) + 1e-12
        units = pull @ examples / pull.sum(axis=1, keepdims=True)
    return units


def offsets_from_best(units: Floats, examples: Floats) -> Floats:
    """From the best matching unit: of one map for many examples, or of a stack of maps with one for each."""
    offsets = examples[:, None] - units
    return np.asarray(offsets[np.arange(len(examples)), (offsets**2).sum(axis=-1).argmin(axis=1)])


def train_network(views: Floats, targets: Floats, hidden_units: int, seed: int) -> Weights:
    """From the view to a descriptor (sections 5.3.2 and 5.4.1). Every fifth example tells when to stop."""
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    stops = np.arange(len(views)) % 5 == 2
    network = MLPRegressor(
        hidden_layer_sizes=(hidden_units,),
        activation="tanh",
        solver="lbfgs",
        alpha=_PENALTY,
        max_iter=_STEPS_A_ROUND,
        warm_start=True,
        random_state=seed,
    )
    # Where the view explains nothing, the best network is the one that always answers with the mean.
    best: Weights = (
        np.zeros((views.shape[1] + 1, hidden_units)),
        np.zeros((hidden_units + 1, targets.shape[1])),
    )
    min_error, failures = float((targets[stops] ** 2).sum()), 0
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        for _ in range(MAX_ROUNDS):
            network.fit(views[~stops], targets[~stops] if targets.shape[1] > 1 else targets[~stops, 0])
            hidden, output = map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))
            error = float(((predict((hidden, output), views[stops]) - targets[stops]) ** 2).sum())
            failures += error > 0.98 * min_error
            if error < min_error:
                best, min_error = (hidden, output), error
            if failures >= MAX_FAILURES:
                break
    return best


def predict(weights: Weights, views: Floats) -> Floats:
    """One network for many views, or a stack of networks with one view for each."""

    def layer(matrix: Floats, inputs: Floats) -> Floats:
        return np.asarray((inputs[..., None, :] @ matrix[..., :-1, :])[..., 0, :] + matrix[..., -1, :])

    return layer(weights[1], np.tanh(layer(weights[0], views)))
