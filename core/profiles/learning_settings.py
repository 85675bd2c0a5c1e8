"""The settings of the detectors for new views: the [learning] table of a profile."""

from ..lazy_dataclass import dataclass
from ..settings import setting

_RANGES = {
    "false_alarm_rate": (1e-9, 0.5),
    "radius": (0.05, 1),
    "shape_descriptor": (1, 15),
    "color_descriptor": (1, 17),
    "hidden_units": (1, 256),
    "map_side": (2, 32),
    "views": (24, 2000),
    "seed": (0, 2**32 - 1),
}


@dataclass(frozen=True)
class LearningSettings:
    false_alarm_rate: float = setting(0.01, "The chance that a run over sound views reports anything")
    radius: float = setting(0.25, "Of a segment, as a share of the object's diagonal")
    distance: str = setting(
        "bhattacharyya",
        "How histograms are compared",
        ("bhattacharyya", "chi_square", "intersection", "correlation"),
    )
    shape_descriptor: int = setting(15, "Which of the 15 sets of area, centroid, depth and ellipse")
    color_descriptor: int = setting(17, "Which of the 17 sets of hue, saturation and value bins")
    hidden_units: int = setting(12, "Of each segment's neural network")
    map_side: int = setting(8, "Units along each side of a segment's self-organising map")
    views: int = setting(96, "How many views of each object are captured to learn from")
    seed: int = setting(0, "Of those views and of the training")

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _RANGES.items():
            if not lowest <= getattr(self, name) <= highest:
                raise ValueError(f"'{name}' is from {lowest} to {highest}, not {getattr(self, name)}")
