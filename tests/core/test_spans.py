"""The places that bound a waiver."""

import numpy as np
import pytest
from scipy.ndimage import label

from sceneproof.core.spans import patch_labels


@pytest.mark.parametrize("count", [2, 30, 300, 1000])
def test_patches_are_those_that_scipy_finds(count):
    cells = np.random.default_rng(count).integers(0, 21, (count, 3))
    cells[:2] = [[0, 0, 0], [20, 20, 20]]
    grid = np.zeros((21, 21, 21), bool)
    grid[tuple(cells.T)] = True
    assert (
        patch_labels(cells.astype(float), 1.0) == label(grid, np.ones((3, 3, 3)))[0][tuple(cells.T)]
    ).all()
