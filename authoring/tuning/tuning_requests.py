"""What a study asks of a child Blender, and what it hears back."""

from dataclasses import dataclass
from pathlib import Path

from .parameter_space import Parameter
from .study import Study

ORDER_FILE = "order.json"


@dataclass(frozen=True)
class Range:
    path: str
    numbers: tuple[float, ...]
    """The minimum, the maximum and perhaps the step. None of them leaves it to the property."""


@dataclass(frozen=True)
class ReadStudyScene:
    ranges: tuple[Range, ...]
    locks: tuple[str, ...]
    copy_folder: Path


@dataclass(frozen=True)
class SceneRead:
    scene: str
    parameters: tuple[Parameter, ...]
    unseen: tuple[str, ...]
    """The parameters that make no difference to a preview."""


@dataclass(frozen=True)
class MakeCandidates:
    parameters: tuple[Parameter, ...]
    inbox: Path
    previews: Path | None


@dataclass(frozen=True)
class CandidateOrder:
    candidate: int
    values: dict[str, float]


@dataclass(frozen=True)
class CandidateVerdict:
    candidate: int | None
    """None says that the file is open and orders can come."""
    fault: str = ""


@dataclass(frozen=True)
class ApplyValues:
    study: Study
    contenders: tuple[dict[str, float], ...]
    output: Path
    has_scene: bool
    """False for a swimmer that gets a new file."""
    scene_copy: Path


@dataclass(frozen=True)
class Applied:
    values: dict[str, float]
    fault: str = ""
    """Why these are not the recommendation."""
