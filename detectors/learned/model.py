"""All that the detectors for new views know about one approved object."""

from dataclasses import field

from ...core.geometry.arrays import Bytes, Floats
from ...core.lazy_dataclass import dataclass
from ...core.profiles.learning_settings import LearningSettings
from .object_views import LIT, SURFACE
from .scores import COLOR, Calibration
from .surfels import ApprovedCloud
from .view_based import Learners


@dataclass(frozen=True, eq=False)
class ApprovedHistograms:
    """The histograms of approved views."""

    histograms: Floats
    """(views, segments, bins); all 0 where a view did not show a segment."""
    folds: Bytes


@dataclass(frozen=True, eq=False)
class Model:
    reference: ApprovedCloud
    settings: LearningSettings
    """Those it was built with."""
    centres: Floats
    """Of its segments, in model space."""
    histograms: dict[str, ApprovedHistograms] = field(default_factory=dict)
    """By channel."""
    learners: dict[str, Learners] = field(default_factory=dict)
    """By kind; empty without learning."""
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    """By the name of the measure. One that has none gives no verdict."""

    @property
    def is_learned(self) -> bool:
        return bool(self.learners)

    @property
    def is_eye_lit(self) -> bool:
        """Whether it wants to see the picture under the eye lamp."""
        return self.reference.is_eye_lit and COLOR in self.learners

    @property
    def learned_channel(self) -> str:
        return LIT if LIT in self.reference.cloud.colors else SURFACE

    @property
    def channels(self) -> list[str]:
        """In which the model-based and screen-space detectors can judge colour, the best first."""
        colors = self.reference.cloud.colors
        return [c for c in (SURFACE, LIT) if c in colors and (c == SURFACE or not self.reference.is_eye_lit)]
