"""Sweeps the settings, and tells which matter: ANOVA and regression trees (Nantes 2011, section 5.4.3)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ...core.evaluation_results import Analysis, Effect, SettingsTrial
from ...core.geometry.arrays import Floats
from ...core.profiles.learning_settings import LearningSettings
from ..baseline.histograms import DISTANCES
from ..learned.color_histograms import COLOR_DESCRIPTORS
from ..learned.descriptors import SHAPE_DESCRIPTORS

LEVELS: dict[str, tuple[Any, ...]] = {
    "radius": (0.15, 0.25, 0.35, 0.5),
    "distance": tuple(DISTANCES),
    "shape_descriptor": tuple(SHAPE_DESCRIPTORS),
    "color_descriptor": tuple(COLOR_DESCRIPTORS),
    "hidden_units": (8, 12, 16, 20, 24),
    "map_side": (6, 8, 10, 12, 14),
}
_SETTINGS_OF = {
    "histogram": ("radius", "color_descriptor", "distance"),
    "ann_shape": ("radius", "shape_descriptor", "hidden_units"),
    "ann_color": ("radius", "color_descriptor", "hidden_units"),
    "som_shape": ("radius", "shape_descriptor", "map_side"),
    "som_color": ("radius", "color_descriptor", "map_side"),
}
"""The Hausdorff distance and screen space depend on none."""
MIN_GAIN = 0.002


def plan(base: LearningSettings, count: int, seed: int) -> list[LearningSettings]:
    """Each level comes about equally often, in a random order of its own: the whole grid is far too large."""
    random = np.random.default_rng(seed)
    orders = {
        name: random.permutation(len(levels))[random.permutation(count) % len(levels)]
        for name, levels in LEVELS.items()
    }
    return [
        replace(base, **{name: LEVELS[name][order[trial]] for name, order in orders.items()})
        for trial in range(count)
    ]


def levels_of(settings: LearningSettings) -> dict[str, str]:
    return {name: str(getattr(settings, name)) for name in LEVELS}


def analyses(trials: Sequence[SettingsTrial]) -> Iterator[Analysis]:
    for detector, names in _SETTINGS_OF.items():
        auc = np.array([trial.auc[detector] for trial in trials])
        effects = tuple(_effect(trials, auc, name, names) for name in names)
        yield Analysis(detector, effects, _tree(trials, auc, names))


def best_profile(trials: Sequence[SettingsTrial], base: LearningSettings) -> str:
    """For each setting the level that adds most AUC, all else being equal. Without a clear gain it stays."""
    gains: dict[str, list[Floats]] = {name: [] for name in LEVELS}
    for detector, names in _SETTINGS_OF.items():
        auc = np.array([trial.auc[detector] for trial in trials])
        for name, gain in zip(names, _fitted(trials, auc, names)[2], strict=True):
            gains[name].append(gain)
    lines = ["[learning]"]
    for name, levels in LEVELS.items():
        tried = _columns(trials, name).any(axis=0)
        gain, best = np.where(tried, np.mean(gains[name], axis=0), -np.inf), getattr(base, name)
        # A short sweep may never have tried the present level, and then knows nothing against it.
        if best not in levels or -np.inf < gain[levels.index(best)] < gain.max() - MIN_GAIN:
            best = levels[int(gain.argmax())]
        lines.append(f'{name} = "{best}"' if isinstance(best, str) else f"{name} = {best}")
    return "\n".join(lines)


def _columns(trials: Sequence[SettingsTrial], name: str) -> Floats:
    return np.array([[trial.levels[name] == str(level) for level in LEVELS[name]] for trial in trials], float)


def _fitted(
    trials: Sequence[SettingsTrial], auc: Floats, names: Sequence[str]
) -> tuple[float, int, list[Floats]]:
    """A sum of effects, with one for each object and style: its squared error, its rank, and the effects."""
    blocks = np.unique([trial.block for trial in trials], return_inverse=True)[1]
    parts = [*(_columns(trials, name) for name in names), np.eye(blocks.max() + 1)[blocks]]
    design = np.hstack(parts)
    weights, _, rank, _ = np.linalg.lstsq(design, auc - auc.mean(), rcond=None)
    effects = np.split(weights, np.cumsum([part.shape[1] for part in parts]))[: len(names)]
    return float(((design @ weights - auc + auc.mean()) ** 2).sum()), int(rank), effects


def _effect(trials: Sequence[SettingsTrial], auc: Floats, name: str, names: Sequence[str]) -> Effect:
    """What the setting explains after all the others (type II sums of squares)."""
    from scipy.special import fdtrc

    error, rank, _ = _fitted(trials, auc, names)
    without, rank_without, _ = _fitted(trials, auc, [other for other in names if other != name])
    degrees, left = rank - rank_without, len(auc) - rank
    if not degrees or not left or without - error < 1e-12:
        return Effect(name, degrees, 0.0, 1.0)
    f = (without - error) / degrees / max(error / left, 1e-14)
    return Effect(name, degrees, f, float(fdtrc(degrees, left, f)))


def _tree(trials: Sequence[SettingsTrial], auc: Floats, names: Sequence[str]) -> str:
    from sklearn.tree import DecisionTreeRegressor

    # With the levels ranked by their mean, a threshold finds the best split into two sets of levels.
    columns = [_columns(trials, name) for name in names]
    means = [column.T @ auc / np.maximum(column.sum(axis=0), 1) for column in columns]
    features = np.column_stack([c @ m.argsort().argsort() for c, m in zip(columns, means, strict=True)])
    fitted = DecisionTreeRegressor(
        max_depth=3, min_samples_leaf=3, min_impurity_decrease=1e-7, random_state=0
    )
    tree = fitted.fit(features, auc).tree_
    reaches = fitted.decision_path(features).toarray().astype(bool)

    def lines(node: int, label: str, depth: int) -> Iterator[str]:
        yield f"{'  ' * depth}{label}: AUC {tree.value[node, 0, 0]:.3f} (n = {tree.n_node_samples[node]})"
        for child in (tree.children_right[node], tree.children_left[node]):
            if child > 0:
                name = names[tree.feature[node]]
                tried = compress(LEVELS[name], columns[tree.feature[node]][reaches[:, child]].any(axis=0))
                yield from lines(child, f"{name} {', '.join(map(str, tried))}", depth + 1)

    return "\n".join(lines(0, "all", 0))
