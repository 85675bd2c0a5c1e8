"""A neural network from the view to a segment's descriptor (Nantes 2011, sections 5.3.2 and 5.4.1)."""

import warnings

import numpy as np

from ...core.geometry.arrays import Floats

_PENALTY = 1.0
_STEPS_A_ROUND, MAX_ROUNDS, MAX_FAILURES = 8, 8, 1

Weights = tuple[Floats, Floats]
"""Of the hidden and of the output layer, each with its biases as a last row."""


def train_network(views: Floats, targets: Floats, hidden_units: int, seed: int) -> Weights:
    """Every fifth example is kept to tell when to stop."""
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
    least, failures = float((targets[stops] ** 2).sum()), 0
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        for _ in range(MAX_ROUNDS):
            network.fit(views[~stops], targets[~stops] if targets.shape[1] > 1 else targets[~stops, 0])
            hidden, output = map(np.vstack, zip(network.coefs_, network.intercepts_, strict=True))
            error = float(((predict((hidden, output), views[stops]) - targets[stops]) ** 2).sum())
            failures += error > 0.98 * least
            if error < least:
                best, least = (hidden, output), error
            if failures >= MAX_FAILURES:
                break
    return best


def predict(weights: Weights, views: Floats) -> Floats:
    """One network for many views, or a stack of networks with one view for each."""

    def layer(matrix: Floats, inputs: Floats) -> Floats:
        outputs: Floats = (inputs[..., None, :] @ matrix[..., :-1, :])[..., 0, :] + matrix[..., -1, :]
        return outputs

    return layer(weights[1], np.tanh(layer(weights[0], views)))
