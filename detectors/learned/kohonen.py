"""A self-organising map on a hexagonal grid, trained in batches (Nantes 2011, section 5.3.3)."""

import numpy as np

from ...core.geometry.arrays import Floats

_EPOCHS = 12
_FIRST_REACH, _LAST_REACH = 3.0, 1.0


def hexagonal_grid(side: int) -> Floats:
    """Every inner unit has six neighbours at a distance of 1."""
    rows, columns = np.divmod(np.arange(side * side), side)
    return np.column_stack([columns + rows % 2 / 2, rows * np.sqrt(3) / 2])


def train_map(examples: Floats, side: int) -> Floats:
    """The weights of each unit. They start on the plane of the two main components, so nothing is random."""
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
    best: Floats = offsets[np.arange(len(examples)), (offsets**2).sum(axis=-1).argmin(axis=1)]
    return best
