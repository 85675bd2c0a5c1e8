"""One edit that makes a shot play otherwise: the evidence for the check on animation."""

from ..baseline.layout import Comparison
from ..findings import Difference
from ..lazy_dataclass import dataclass
from ..wording import Units
from .track_comparison import TrackDeviation


@dataclass(frozen=True, eq=False)
class AnimationChange(Comparison):
    edited: str
    """The object to blame; SCENE for the scene."""
    topic: str
    deviations: tuple[TrackDeviation, ...]
    """Of all that it reaches, the most telling first."""
    also_edited: tuple[str, ...]
    """Objects that share what was edited."""
    causes: tuple[str, ...]
    differences: tuple[Difference, ...]
    units: Units
    approved_frame: int

    @property
    def names(self) -> list[str]:
        """Of all objects that it concerns."""
        names = (self.edited, *self.also_edited, *(deviation.name for deviation in self.deviations))
        return list(filter(None, dict.fromkeys(names)))
