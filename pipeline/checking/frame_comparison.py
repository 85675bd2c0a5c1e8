"""Compares captured frames with a baseline, which may be of frames or of a scene."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.baseline.revision import Revision
from ...core.findings import Finding
from ...core.frames.capture_reader import Frame
from ...core.geometry.arrays import Floats, bounds, box_corners, transform
from ...core.profiles.learning_settings import LearningSettings
from ...core.views.shots import Shot
from ...core.wording import count, listed
from ...detectors.views.shot_scoring import Placed, score_shot
from ...detectors.views.tolerances import Tolerances
from ...detectors.views.view_maps import ViewMaps
from ...detectors.views.view_scores import ViewScores
from .check_runner import CheckRunner
from .reference import BaselineReference
from .view_models import WITHOUT_LEARNING, Models

WHOLE = "The whole scene"
"""The one object of frames that were approved without ID maps."""


def as_one_object(shot: Shot) -> Shot:
    return replace(shot, ids=shot.covered.astype(np.int32), names=(WHOLE,))


class FrameComparison:
    def __init__(self, reference: BaselineReference, runner: CheckRunner) -> None:
        approved, only = reference.approved, runner.job.objects
        self._entries = {
            name: e
            for name, e in approved.objects.items()
            if (e.look or e.learned) and (only is None or name in only)
        }
        self._approved, self._runner = approved, runner
        self._models = models = Models(reference.baseline, LearningSettings(**runner.profile.learning))
        self._to_metres: Floats = np.diag([*[approved.metres_per_unit] * 3, 1])
        self._scores = ViewScores(runner.checks(Revision), models.settings.false_alarm_rate)
        self._tolerances = Tolerances(runner.checks(Revision))
        self._frames = self._without_ids = 0
        self._shown: set[str] = set()
        self._unlearned = False
        self._withheld: dict[str, set[str]] = {}

    def add(self, frame: Frame) -> None:
        if frame.shot is None:
            return
        shot = as_one_object(frame.shot) if WHOLE in self._entries else frame.shot
        self._frames += 1
        self._without_ids += shot.ids is None
        self._shown.update(shown := shot.shown)
        placed = []
        # What the folder lists may be in view and not drawn, which is a fault too.
        for name in (name for name in shot.names or self._entries if name in self._entries):
            entry, matrix = self._entries[name], self._matrix(frame, name)
            is_in_view = name in shown or shot.viewpoint.may_see(
                bounds(transform(matrix, box_corners(entry.box)))
            )
            if is_in_view and (model := self._models.of(entry)):
                placed.append(Placed(name, model, matrix))
                self._unlearned |= not model.is_learned
        if not placed:
            return
        result = score_shot(shot, placed, self._models.settings, tolerances=self._tolerances)
        for name, reason in result.withheld.items():
            self._withheld.setdefault(reason, set()).add(name)
        picture = shot.color if shot.lit is None else shot.lit
        self._scores.add(result.scores, ViewMaps.of(result, picture) if self._runner.illustrates else None)

    def conclude(self) -> Iterator[Finding]:
        """Also says what was left unjudged."""
        judged, notes = self._scores.judged, self._runner.notes
        for check in self._scores.idle_checks:
            what = f"the {check.family} of an approved object" if judged else "an approved object"
            self._runner.skip([check], f"no frame shows enough of {what}")
        notes.append(
            f"Compared {count(len(judged), 'object')} with the baseline, in {count(self._frames, 'frame')}."
        )
        if unapproved := sorted(self._shown - self._approved.objects.keys()):
            notes.append(f"No shape or colour was ever approved for {listed(unapproved)}.")
        if unjudged := sorted(self._entries.keys() - judged):
            notes.append(f"No frame shows enough of {listed(unjudged)} to judge.")
        for reason, names in sorted(self._withheld.items()):
            notes.append(f"The colour of {listed(sorted(names))} was not judged in full: {reason}.")
        if self._without_ids:
            notes.append(
                f"Only screen space was judged in {count(self._without_ids, 'frame')} with no ID map."
            )
        if self._unlearned:
            notes.append(WITHOUT_LEARNING)
        self._runner.figures += self._scores.figures()
        return self._scores.findings()

    def _matrix(self, frame: Frame, name: str) -> Floats:
        """A frame is in metres, and an approved scene in its own units."""
        stated = frame.matrices.get(name)
        return self._to_metres @ self._entries[name].matrix if stated is None else stated @ self._to_metres
