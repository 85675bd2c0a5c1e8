"""Builds an object's model: segments, approved histograms, what is learned, and the calibration of it all."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...core.baseline.appearance import Appearance
from ...core.geometry.arrays import spread_over
from ...core.geometry.point_cloud import adaptive_centres
from ...core.profiles.learning_settings import LearningSettings
from .measures import Examination
from .model import ApprovedHistograms, Model
from .observation import Observation
from .scores import COLOR, MIN_VIEWS, SHAPE, Calibration
from .training_data import FOLDS, Seen, TrainingData, training_data_of_appearance, training_data_of_shots
from .view_based import Learners, train

MIN_VIEWS_TO_LEARN = 24
MAX_CALIBRATED, _POINTS_TO_CLUSTER, _HELD_OUT = 32, 1500, 4
_SWEEP_VIEWS_CALIBRATED = 6
MIN_SCALES = {SHAPE: 3e-4, COLOR: 0.005}

T = TypeVar("T")


def model_of_appearance(
    appearance: Appearance, settings: LearningSettings, learned: Model | None = None
) -> Model | None:
    """None if nothing of the object showed when it was approved."""
    if learned is not None:
        return replace(learned, reference=replace(learned.reference, surface=appearance.surface))
    training_data = training_data_of_appearance(appearance, (), settings.seed)
    return fit(training_data, settings, learn=False) if training_data else None


def model_of_shots(seen: Seen, settings: LearningSettings, learn: bool) -> Model | None:
    """None if too little of the object shows."""
    training_data = training_data_of_shots(seen, settings.seed)
    return fit(training_data, settings, learn) if training_data else None


def fit(training_data: TrainingData, settings: LearningSettings, learn: bool) -> Model:
    from threadpoolctl import threadpool_limits

    reference, observations = training_data.reference, training_data.observations
    points = reference.cloud.points[:_POINTS_TO_CLUSTER].astype(np.float64)
    model = Model(reference, settings, adaptive_centres([points], settings.radius))
    shots = [observation for observation in observations if observation.view.fold < FOLDS]
    held_out: Sequence[Observation] = observations
    # On arrays this small, threads only wait for one another.
    with threadpool_limits(1):
        if learn and len(shots) >= MIN_VIEWS_TO_LEARN:
            held_out = [shot for shot in shots if shot.view.fold % _HELD_OUT == 1]
            examples = [Examination(model, shot) for shot in shots if shot not in held_out]
            held_out = [*held_out, *_some(observations[len(shots) :], _SWEEP_VIEWS_CALIBRATED)]
            model = replace(model, learners=_learners(examples, settings))
        else:
            held_out = _some(observations, MAX_CALIBRATED)
            examples = [Examination(model, observation) for observation in held_out]
        histograms = {
            channel: _approved_histograms(_some(examples, MAX_CALIBRATED), channel)
            for channel in model.channels
        }
        model = replace(model, histograms=histograms)
        return replace(model, calibrations=_calibrations(model, held_out))


def _some(items: Sequence[T], max_count: int) -> list[T]:
    return [items[index] for index in spread_over(len(items), max_count)]


def _learners(examples: Sequence[Examination], settings: LearningSettings) -> dict[str, Learners]:
    learners = {}
    for kind, min_scale in MIN_SCALES.items():
        described = (example.description(kind, may_be_gone=False) for example in examples)
        if descriptions := [description for description in described if description]:
            learners[kind] = train(descriptions, min_scale, settings)
    return {kind: trained for kind, trained in learners.items() if trained.directions.any()}


def _approved_histograms(examples: Sequence[Examination], channel: str) -> ApprovedHistograms:
    shown = [(found, e.observation.view.fold) for e in examples if (found := e.histograms(channel))]
    histograms = np.array([found.seen * (found.cells > 0)[:, None] for found, _ in shown], np.float32)
    return ApprovedHistograms(histograms, np.array([fold for _, fold in shown], np.uint8))


def _calibrations(model: Model, held_out: Sequence[Observation]) -> dict[str, Calibration]:
    values = defaultdict(list)
    for observation in held_out:
        channels = [channel for channel in model.channels if channel in observation.view.pictures]
        for measure in Examination(model, observation).measures(channels):
            values[measure.name].append(measure.value)
    return {name: Calibration(np.array(own)) for name, own in sorted(values.items()) if len(own) >= MIN_VIEWS}
