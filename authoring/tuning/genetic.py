"""Algorithm 1 of Henshall, Teahan and ap Cenydd (2018)."""

import numpy as np

from ...core.geometry.arrays import Floats
from .parameter_space import Space

POPULATION = 100
RATINGS_A_GENERATION = 100
KEPT = POPULATION // 4
MUTATION_CHANCE = 0.01


def ranked(rated: Floats, ratings: Floats) -> tuple[Floats, Floats]:
    """Duplicates merged and their mean ratings, best first. Of two equals, the one rated more often leads."""
    distinct, first, which, times = np.unique(
        rated, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    means = np.bincount(which.ravel(), ratings) / times
    # Left in np.unique's order, ties would favour low values of the first parameter.
    order = np.lexsort((first, -times, -means))
    return distinct[order], means[order]


def next_generation(space: Space, rated: Floats, ratings: Floats, rng: np.random.Generator) -> Floats:
    """`rated` has a row for each rating of the generation that ends."""
    parents, scores = ranked(rated, ratings)
    kept = parents[:KEPT]
    return np.concatenate([kept, children(space, parents, scores, POPULATION - len(kept), rng)])


def children(space: Space, parents: Floats, scores: Floats, count: int, rng: np.random.Generator) -> Floats:
    pairs = (count + 1) // 2
    wheel = scores / scores.sum() if scores.any() else None
    first, second = parents[rng.choice(len(parents), (2, pairs), p=wheel)]
    is_before_cut = np.arange(len(space)) < rng.integers(1, max(len(space), 2), (pairs, 1))
    twins = np.stack([np.where(is_before_cut, first, second), np.where(is_before_cut, second, first)], axis=1)
    born = twins.reshape(-1, len(space))[:count]
    mutates = rng.random(born.shape) < MUTATION_CHANCE
    return space.capped(np.where(mutates, space.random(count, rng, beside=born), born))
