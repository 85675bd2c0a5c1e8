"""Trains the detectors on an object's approved footage, and measures them on the rest."""

from collections import Counter

import numpy as np

from ...core.evaluation_results import COMBINED, DETECTORS, Curve, Result
from ...core.geometry.arrays import Floats, inverse
from ...core.profiles.learning_settings import LearningSettings
from ..learned.model_building import fit
from ..learned.object_views import ObjectView, mask_of
from ..learned.observation import Observation
from ..learned.scores import COLOR, SHAPE, Score, joint_chance, verdicts
from ..learned.training_data import TrainingData, training_data_of_shots
from ..views.shot_scoring import Placed, score_observations
from .footage import DEFECTS, DISPLACED, SOUND, Footage

_SHAPE_DETECTORS = ("hausdorff", "ann_shape", "som_shape")


class Bench:
    """Keeps what no setting changes, so that a sweep pays for it once."""

    def __init__(self, footage: Footage, style: str, seed: int) -> None:
        self._name, self._matrix, self._style = footage.name, footage.matrix, style
        seen = [(shot, footage.name, footage.matrix) for shot in footage.approved_shots(style)]
        training_data = training_data_of_shots(seen, seed)
        assert training_data is not None, "footage holds only views that show the object"
        self._training_data: TrainingData = training_data
        reference = training_data.reference
        to_world = footage.matrix @ inverse(reference.to_model)
        self._tests = [
            (defect, Observation(reference, ObjectView(shot, to_world, mask_of(shot, footage.name))))
            for defect, shot in footage.test_shots(style)
            if shot is not None
        ]

    def run(self, settings: LearningSettings) -> Result:
        placed = [Placed(self._name, fit(self._training_data, settings, learn=True), self._matrix)]
        rate, defects = settings.false_alarm_rate, np.array([defect for defect, _ in self._tests])
        frames = [score_observations(seen.view.shot, placed, [seen], rate).scores for _, seen in self._tests]
        auc, by_defect, roc = {}, {}, {}
        for detector in (*DETECTORS, COMBINED):
            alarms = np.array([_alarm(scores, detector) for scores in frames])
            own = [defect for defect in _defects_for(detector) if defect in defects]
            sound = alarms[defects == SOUND]
            roc[detector], auc[detector] = roc_of(sound, alarms[np.isin(defects, own)])
            by_defect[detector] = {defect: roc_of(sound, alarms[defects == defect])[1] for defect in own}
        reported = Counter(d for d, scores in zip(defects, frames, strict=True) if verdicts(scores, rate))
        counts = {defect: int((defects == defect).sum()) for defect in (SOUND, *DEFECTS)}
        return Result(self._name, self._style, auc, by_defect, roc, counts, {d: reported[d] for d in counts})


def roc_of(sound: Floats, faulty: Floats) -> tuple[Curve, float]:
    """The curve and the area under it."""
    from sklearn.metrics import auc, roc_curve

    truth = np.repeat([False, True], [len(sound), len(faulty)])
    false_positives, true_positives, _ = roc_curve(truth, np.concatenate([sound, faulty]))
    curve = Curve(tuple(false_positives.round(5).tolist()), tuple(true_positives.round(5).tolist()))
    return curve, round(float(auc(false_positives, true_positives)), 6)


def _defects_for(detector: str) -> list[str]:
    """As in the thesis, a detector of shape is measured on displacement, and one of colour on the rest."""
    return [d for d in DEFECTS if detector == COMBINED or (d == DISPLACED) == (detector in _SHAPE_DETECTORS)]


def _alarm(scores: tuple[Score, ...], detector: str) -> float:
    """A frame that gets no verdict counts as the soundest of all."""
    kind = SHAPE if detector in _SHAPE_DETECTORS else COLOR
    own = [s.chance for s in scores if detector == COMBINED or (s.detector, s.kind) == (detector, kind)]
    return float(-np.log(joint_chance(own)))
