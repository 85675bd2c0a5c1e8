"""An object's reference, and its approved views as that reference sees them when they are left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from ...core.views.shots import Shot
from .approved_cloud import ApprovedCloud
from .free_space import witnesses_of
from .object_views import ObjectView, mask_of, sights_of_sweep
from .observation import Observation
from .surfels import surfels_of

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


def groundwork_of_look(
    look: Appearance, eye_lit: Sequence[tuple[Shot, Bools | None]], seed: int
) -> TrainingData | None:
    """`eye_lit` has shots of it alone in the studio, each with its opaque pixels. None if nothing shows."""
    studio, closeups = look.sweep.cameras.to_sweep, look.closeups
    to_model = _to_model(studio, look.surface.vertices)
    to_studio = studio @ inverse(to_model)
    sights = [ObjectView(shot, to_studio, shot.covered, steady=is_opaque) for shot, is_opaque in eye_lit]
    sights = _in_folds(sights) + sights_of_sweep(look.sweep, to_model, FOLDS, False)
    for closeup in closeups:
        sights += sights_of_sweep(closeup, to_model, FOLDS + len(sights) % 200, True)
    most = min(
        MAX_POINTS + _POINTS_A_CLOSEUP * sum(len(sweep.depth) for sweep in closeups), MAX_WITH_CLOSEUPS
    )
    return _groundwork(sights, to_model, most, seed, look.surface)


def groundwork_of_shots(seen: Seen, seed: int) -> TrainingData | None:
    """None if too little of it shows."""
    sights = _in_folds([ObjectView(shot, matrix, mask_of(shot, name)) for shot, name, matrix in seen])
    if not sights:
        return None
    samples = []
    for sight in sights:
        assert sight.mask is not None
        pixels = np.flatnonzero(sight.mask)
        samples.append(sight.points(*np.divmod(pixels[spread_over(len(pixels), 200)], sight.mask.shape[1])))
    to_model = _to_model(sights[0].to_world, np.concatenate(samples))
    sights = [replace(sight, to_world=sight.to_world @ inverse(to_model)) for sight in sights]
    return _groundwork(sights, to_model, MAX_POINTS, seed, None)


def _to_model(to_proportions: Floats, points: Floats) -> Floats:
    staged = transform(to_proportions, points)
    shrink = np.diag([*[1 / max(diagonal(staged), 1e-12)] * 3, 1])
    matrix: Floats = shrink @ translation(-bounds(staged).mean(axis=0)) @ to_proportions
    return matrix


def _in_folds(sights: list[ObjectView]) -> list[ObjectView]:
    sights = [sight for sight in sights if _shows(sight)]
    sights = [sights[index] for index in spread_over(len(sights), MAX_SHOTS)]
    # Frames that follow one another are nearly the same, so they are left out together.
    return [
        replace(sight, fold=index * min(FOLDS, len(sights)) // len(sights))
        for index, sight in enumerate(sights)
    ]


def _shows(sight: ObjectView) -> bool:
    return sight.mask is not None and np.count_nonzero(sight.mask) >= MIN_PIXELS


def _groundwork(
    sights: list[ObjectView], to_model: Floats, most: int, seed: int, surface: Surface | None
) -> TrainingData | None:
    sights = [sight for sight in sights if _shows(sight)]
    if all(sight.is_cut_away for sight in sights):
        return None
    cloud = surfels_of(sights, most, seed, is_eye_lit=surface is not None)
    reference = ApprovedCloud(to_model, cloud, witnesses_of(sights, cloud.box), surface is not None, surface)
    return TrainingData(reference, tuple(Observation(reference, sight) for sight in sights))
