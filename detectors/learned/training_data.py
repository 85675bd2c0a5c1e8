"""An object's reference, and its approved views as that reference sees them when they are left out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.baseline.appearance import Appearance
from ...core.geometry.arrays import (
    Bools,
    Floats,
    bounds,
    diagonal,
    inverse,
    spread_over,
    transform,
    translation,
)
from ...core.geometry.surface import Surface
from ...core.lazy_dataclass import dataclass
from ...core.views.shots import Shot
from .free_space import free_space_of
from .object_views import ObjectView, mask_of, views_of_sweep
from .observation import Observation
from .surfels import ApprovedCloud, surfels_of

Seen = Sequence[tuple[Shot, str, Floats]]
"""Shots with an ID pass, each with the object's name in it and its matrix then, in the order of capture."""

FOLDS = 24
"""Of shots. A sweep's views have the numbers from here on."""
MAX_POINTS, _POINTS_A_CLOSEUP, MAX_WITH_CLOSEUPS = 40_000, 10_000, 150_000
MAX_SHOTS, MIN_PIXELS = 400, 50


@dataclass(frozen=True, eq=False)
class TrainingData:
    reference: ApprovedCloud
    observations: tuple[Observation, ...]


def training_data_of_appearance(
    appearance: Appearance, eye_lit: Sequence[tuple[Shot, Bools | None]], seed: int
) -> TrainingData | None:
    """`eye_lit` has shots of it alone, each with its opaque pixels. None if nothing shows."""
    from_object, closeups = appearance.sweep.cameras.to_sweep, appearance.closeups
    to_model = _to_model(from_object, appearance.surface.vertices)
    to_sweep = from_object @ inverse(to_model)
    views = [ObjectView(shot, to_sweep, shot.covered, steady=is_opaque) for shot, is_opaque in eye_lit]
    views = _in_folds(views) + views_of_sweep(appearance.sweep, to_model, FOLDS, False)
    for closeup in closeups:
        views += views_of_sweep(closeup, to_model, FOLDS + len(views) % 200, True)
    max_count = min(
        MAX_POINTS + _POINTS_A_CLOSEUP * sum(len(sweep.depth) for sweep in closeups), MAX_WITH_CLOSEUPS
    )
    return _training_data(views, to_model, max_count, seed, appearance.surface)


def training_data_of_shots(seen: Seen, seed: int) -> TrainingData | None:
    """None if too little of it shows."""
    views = _in_folds([ObjectView(shot, matrix, mask_of(shot, name)) for shot, name, matrix in seen])
    if not views:
        return None
    samples = []
    for view in views:
        assert view.mask is not None
        pixels = np.flatnonzero(view.mask)
        samples.append(view.points(*np.divmod(pixels[spread_over(len(pixels), 200)], view.mask.shape[1])))
    to_model = _to_model(views[0].to_world, np.concatenate(samples))
    views = [replace(view, to_world=view.to_world @ inverse(to_model)) for view in views]
    return _training_data(views, to_model, MAX_POINTS, seed, None)


def _to_model(to_proportions: Floats, points: Floats) -> Floats:
    placed = transform(to_proportions, points)
    shrink = np.diag([*[1 / max(diagonal(placed), 1e-12)] * 3, 1])
    return np.asarray(shrink @ translation(-bounds(placed).mean(axis=0)) @ to_proportions)


def _in_folds(views: list[ObjectView]) -> list[ObjectView]:
    views = [view for view in views if _shows(view)]
    views = [views[index] for index in spread_over(len(views), MAX_SHOTS)]
    # Frames that follow one another are nearly the same, so they are left out together.
    return [
        replace(view, fold=index * min(FOLDS, len(views)) // len(views)) for index, view in enumerate(views)
    ]


def _shows(view: ObjectView) -> bool:
    return view.mask is not None and np.count_nonzero(view.mask) >= MIN_PIXELS


def _training_data(
    views: list[ObjectView], to_model: Floats, max_count: int, seed: int, surface: Surface | None
) -> TrainingData | None:
    views = [view for view in views if _shows(view)]
    if all(view.is_cut_away for view in views):
        return None
    cloud = surfels_of(views, max_count, seed, is_eye_lit=surface is not None)
    reference = ApprovedCloud(to_model, cloud, free_space_of(views, cloud.box), surface is not None, surface)
    return TrainingData(reference, tuple(Observation(reference, view) for view in views))
