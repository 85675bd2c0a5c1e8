"""What a study asks of a child Blender, and what it hears back."""

from collections.abc import Iterator
from pathlib import Path

from ...core.lazy_dataclass import dataclass
from ...pipeline.process.job import CheckJob, Event, Job, Source
from .parameter_space import Parameter
from .study import Display, Study

ORDER_FILE = "order.json"
BEST = 0
"""In place of a candidate's id, which is never 0."""


@dataclass(frozen=True)
class Range:
    path: str
    numbers: tuple[float, ...]
    """The minimum, the maximum and perhaps the step. None of them leaves it to the property."""


@dataclass(frozen=True, kw_only=True)
class ReadStudyJob(Job):
    ranges: tuple[Range, ...]
    locks: tuple[str, ...]
    copy_folder: Path

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .blender.tuning_jobs import read_scene

        return read_scene(self, source, scratch)


@dataclass(frozen=True)
class SceneRead:
    scene: str
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True, kw_only=True)
class CandidatesJob(CheckJob):
    previews: Path
    for_page: bool = False
    """Whether raters use the page, and not Blender's viewport."""
    pose: tuple[float, ...] = ()
    """The viewport's."""
    needs_pictures: bool = False
    """Even of what the live preview shows: a viewport cannot show several candidates at once."""
    display: Display | None = None
    """None has it measured."""
    parameters: tuple[Parameter, ...] = ()
    inbox: Path = Path()
    """The CandidateWorker fills in these two."""

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .blender.tuning_jobs import make_candidates

        return make_candidates(self, source, scratch)


@dataclass(frozen=True)
class ReadyForOrders:
    display: Display


@dataclass(frozen=True)
class CandidateOrder:
    candidate: int
    values: dict[str, float]


@dataclass(frozen=True)
class CandidateVerdict:
    candidate: int
    fault: str = ""


@dataclass(frozen=True, kw_only=True)
class ApplyJob(CheckJob):
    study: Study
    contenders: tuple[dict[str, float], ...]
    output: Path
    has_scene: bool
    """False for a swimmer that gets a new file."""
    scene_copy: Path

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .blender.tuning_jobs import apply_best

        return apply_best(self, source, scratch)


@dataclass(frozen=True)
class Applied:
    place: int
    """Among the contenders."""
    values: dict[str, float]
    """Those that were written."""
    fault: str = ""
    """Why these are not the recommendation."""
