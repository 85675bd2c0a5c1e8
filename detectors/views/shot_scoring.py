"""Judges one shot: a calibrated score from each detector for each object, and two maps of the frame."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ...core.geometry.arrays import Bytes, Floats, inverse, transform
from ...core.lazy_dataclass import dataclass
from ...core.profiles.learning_settings import LearningSettings
from ...core.views.shots import Shot
from ..learned.measures import LIGHT, PATCH, Examination, Measure
from ..learned.model import Model
from ..learned.object_views import LIT, SURFACE, ObjectView, mask_of
from ..learned.observation import Marks, Observation, marks_of, painted
from ..learned.scores import Score
from .base_colors import BaseColors
from .tolerances import Tolerances

RELIT = "the light differs from that of the approved frames"
RESHADED = "it is lighter or darker than it was, and a lit picture cannot tell light from paint"
NO_PICTURE = "the frame has no picture of the kind that was approved"
OTHER_SIDE = "no approved frame looked at it from this side"
_ODD_LIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Placed:
    name: str
    """As the shot's ID pass names it."""
    model: Model
    matrix: Floats
    """From the approved object space to the world, now."""
    judges_color: bool = True
    base_colors: BaseColors | None = None
    """Compared with the frame's colour pass, whatever `judges_color` says."""
    deforms: bool = False
    """Then `base_colors` is all that can be compared."""


@dataclass(frozen=True, eq=False)
class ShotScores:
    scores: tuple[Score, ...]
    withheld: dict[str, str]
    """By object, why its colour got no verdict, or none from the lit picture."""
    relit: bool
    """Whether the light is unlike the approved frames' on most objects."""
    shot: Shot
    marks: tuple[Marks, ...]

    @property
    def consistency(self) -> Floats:
        """From 0 to 1, where 0.5 is the threshold and more is consistent. NaN where no model shows."""
        return self._maps[0]

    @property
    def confidence(self) -> Floats:
        """From 0, far from any point of the model frame, to 1 where it is dense."""
        return self._maps[1]

    @cached_property
    def _maps(self) -> tuple[Floats, Floats]:
        return painted(self.shot, self.marks)


def score_shot(
    shot: Shot,
    placed: Sequence[Placed],
    settings: LearningSettings,
    eye_lit: Bytes | None = None,
    tolerances: Tolerances | None = None,
) -> ShotScores:
    """`eye_lit` is the same view under the eye lamp, for the models that were learned under it."""
    ranges: dict[str, dict[int, Bytes]] = {}
    observations = []
    for each in placed:
        reference = each.model.reference
        own = replace(shot, lit=eye_lit) if reference.is_eye_lit else shot
        own = own if each.judges_color else replace(own, lit=None, color=None)
        view = ObjectView(own, each.matrix @ inverse(reference.to_model), mask_of(shot, each.name))
        observations.append(Observation(reference, view, ranges))
    return score_observations(shot, placed, observations, settings.false_alarm_rate, tolerances)


def score_observations(
    shot: Shot,
    placed: Sequence[Placed],
    observations: Sequence[Observation],
    rate: float,
    tolerances: Tolerances | None = None,
) -> ShotScores:
    observed = list(zip(placed, observations, strict=True))
    cases = [_ObjectInShot(each, observation) for each, observation in observed if not each.deforms]
    cases = [case for case in cases if case.measures]
    lit = [case for case in cases if case.light_is_odd is not None]
    relit = len(lit) > 1 and 2 * sum(case.may_be_relit for case in lit) > len(lit)
    scores, marks, withheld = [], [], {}
    for case in cases:
        blames_light = case in lit and (relit or case.is_relit(rate))
        if blames_light and case.needs_the_light(rate):
            withheld[case.placed.name] = RELIT if relit or len(lit) == 1 else RESHADED
        elif case.placed.judges_color and not case.channel:
            withheld[case.placed.name] = OTHER_SIDE if case.is_from_elsewhere else NO_PICTURE
        measures = [m for m in case.measures if m.method != LIGHT and not (blames_light and m.channel == LIT)]
        scores += [case.score(measure, rate, tolerances) for measure in measures]
        patch = next((m for m in measures if m.method == PATCH), None)
        calibrations = case.placed.model.calibrations
        threshold = patch and calibrations[patch.name].threshold(rate) - (patch.value - patch.raw)
        marks += marks_of(case.observation, patch.channel if patch else "", threshold or 0.0)
    for each, observation in observed:
        if each.base_colors and shot.color is not None:
            settings = (tolerances or Tolerances(())).color
            if found := each.base_colors.judge(each.name, observation, shot.color, settings, each.deforms):
                scores.append(found[0])
                marks.append(found[1])
    return ShotScores(
        tuple(scores), withheld, relit or (len(lit) == 1 and RELIT in withheld.values()), shot, tuple(marks)
    )


class _ObjectInShot:
    """One object in the frame."""

    def __init__(self, placed: Placed, observation: Observation) -> None:
        self.placed, self.observation, model = placed, observation, placed.model
        view, reference = observation.view, model.reference
        # Against the light a surface shines in ways that frames from the other side cannot tell.
        is_unlike = not reference.is_eye_lit and not reference.free_space.looked_like(view.to_screen)
        self.is_from_elsewhere = is_unlike and LIT in view.pictures
        pictures = set(view.pictures) - ({LIT} if is_unlike else set())
        self.channel = next((channel for channel in model.channels if channel in pictures), "")
        measures = Examination(model, observation).measures([self.channel] if self.channel else [])
        self.measures = [
            measure
            for measure in measures
            if measure.name in model.calibrations and measure.channel in {"", *pictures}
        ]
        light = next((measure for measure in self.measures if measure.method == LIGHT), None)
        self.light_is_odd = light and self._chance(light) < _ODD_LIGHT
        sampled = observation.sampled
        match = sampled.matches[LIT] if sampled and self.light_is_odd else None
        self.may_be_relit = bool(match and (match.is_shaded or match.is_tinted))
        self._is_surely_shaded = bool(match and match.is_surely_shaded)

    def is_relit(self, rate: float) -> bool:
        """Whether this object alone shows that its light changed."""
        return self._is_surely_shaded or (self.may_be_relit and self._keeps_its_paint(rate))

    def needs_the_light(self, rate: float) -> bool:
        """Whether a verdict is lost with the lit picture. Other paint explains another picture by itself."""
        judges_lit = any(measure.channel == LIT and measure.method != LIGHT for measure in self.measures)
        return self.channel == LIT or (judges_lit and self._keeps_its_paint(rate))

    def _keeps_its_paint(self, rate: float) -> bool:
        return min((self._chance(m) for m in self.measures if m.channel == SURFACE), default=0) > rate

    def score(self, measure: Measure, rate: float, tolerances: Tolerances | None) -> Score:
        view, chance = self.observation.view, self._chance(measure)
        return Score(
            self.placed.name,
            measure.detector,
            measure.kind,
            measure.value,
            chance,
            self.placed.model.calibrations[measure.name].threshold(rate),
            view.shot.viewpoint,
            transform(view.to_world, measure.points),
            measure.distance * view.scale,
            measure.share,
            bool(tolerances and chance <= rate and tolerances.allow(measure, self.observation)),
        )

    def _chance(self, measure: Measure) -> float:
        return self.placed.model.calibrations[measure.name].chance(measure.value)
