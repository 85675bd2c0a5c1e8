"""What the frames of a capture folder tell about each object, and what a baseline keeps of that."""

from dataclasses import field

import numpy as np

from ..baseline.layout import Layout
from ..baseline.manifest import ApprovedScene, Record, Records
from ..errors import SceneProofError
from ..geometry.arrays import Floats, bounds, inverse, lengths, rounding_error, spread_over, transform
from ..io.records import from_plain, to_plain
from ..lazy_dataclass import dataclass
from .capture_manifest import Capture
from .capture_reader import Frame
from .conventions import BLENDER_COLOR

KIND = "captured"
MAX_POINTS = 300


@dataclass(frozen=True, eq=False)
class CapturedLayout(Layout):
    """Each of its objects is only a box."""


@dataclass(frozen=True)
class Conduct:
    """What an object did while it was captured."""

    travels: bool = False
    """Then where it stands says nothing."""
    turns: bool = False
    """Or swells, around an origin that stays."""
    deforms: bool = False
    is_passing: bool = False
    """Whether it travels, and came or went, as a bullet does."""
    is_unseen: bool = False
    unrest: tuple[float, float] = (0.0, 0.0)
    """How far its colour differed from frame to frame."""


@dataclass(frozen=True)
class CaptureFacts:
    color: str
    is_complete: bool


@dataclass(eq=False)
class Trace:
    """One object. It is in metres, with Blender's axes."""

    name: str
    conduct: Conduct = field(default_factory=Conduct)
    matrix: Floats | None = None
    """As first stated."""
    box: Floats | None = None
    """Around all that shows of it, in object space."""
    pixels: int = 0
    best_frame: int = 0
    points: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Some of what that frame shows, where `matrix` puts them."""
    pixel_size: float = 0.0

    @property
    def placement(self) -> Floats:
        return np.eye(4) if self.matrix is None else self.matrix

    @property
    def parents(self) -> tuple[str, ...]:
        """A name may be a path. Nearest first."""
        steps = self.name.split("/")
        return tuple("/".join(steps[:end]) for end in range(len(steps) - 1, 0, -1))


class Tracer:
    def __init__(self, capture: Capture) -> None:
        self._listed = capture.objects
        self._traces = {obj.name: Trace(obj.name) for obj in capture.objects}
        self._travelled: set[str] = set()
        self._turned: set[str] = set()
        self._hidden: set[str] = set()
        self._present: set[str] = set()

    def add(self, index: int, frame: Frame) -> None:
        if (shot := frame.shot) is None:
            return
        self._hidden |= frame.hidden
        self._present |= self._traces.keys() - frame.hidden
        for name, matrix in frame.matrices.items():
            if name not in frame.hidden:
                self._follow(self._traces[name], matrix)
        if shot.ids is None:
            return
        order, counts = np.argsort(shot.ids, axis=None, kind="stable"), np.bincount(shot.ids.ravel())
        starts = np.cumsum(counts) - counts
        for number in np.flatnonzero(counts[1:]) + 1:
            trace = self._traces[shot.names[number - 1]]
            some = order[starts[number] + spread_over(counts[number], MAX_POINTS)]
            rows, columns = np.divmod(some, shot.ids.shape[1])
            world = shot.viewpoint.unproject(
                np.column_stack([columns, rows, depth := shot.depth[rows, columns]])
            )
            local = transform(inverse(frame.matrices.get(trace.name, np.eye(4))), world)
            trace.box = bounds(local if trace.box is None else np.concatenate([local, trace.box]))
            if counts[number] > trace.pixels:
                trace.pixels, trace.best_frame = int(counts[number]), index
                trace.points = transform(trace.placement, local)
                trace.pixel_size = float(shot.viewpoint.pixel_size(depth).mean())

    def traces(self) -> dict[str, Trace]:
        """Without the objects that every frame hides."""
        for obj in self._listed:
            travels, trace = obj.moves or obj.name in self._travelled, self._traces[obj.name]
            is_passing = travels and obj.name in self._hidden
            trace.conduct = Conduct(
                travels, obj.name in self._turned, obj.deforms, is_passing, not trace.pixels
            )
        return {name: trace for name, trace in self._traces.items() if name in self._present}

    def _follow(self, trace: Trace, matrix: Floats) -> None:
        first = trace.matrix = matrix if trace.matrix is None else trace.matrix
        if matrix is first:
            return
        if lengths(matrix[:3, 3] - first[:3, 3]) > 1e-6 + rounding_error(first[:3, 3]):
            self._travelled.add(trace.name)
        elif not np.allclose(matrix[:3, :3], first[:3, :3], rtol=1e-5, atol=1e-6):
            self._turned.add(trace.name)


def records_of(facts: CaptureFacts | None, conducts: dict[str, Conduct]) -> Records:
    """Most objects do nothing, and have none."""
    told = {name: conduct for name, conduct in conducts.items() if conduct != Conduct()}
    return {name: Record(to_plain(value)) for name, value in {"": facts, **told}.items() if value}


def recorded_in(approved: ApprovedScene) -> tuple[CaptureFacts | None, dict[str, Conduct]]:
    """Format 1 kept nothing on frames."""
    if any(entry.triangle_count or entry.look or entry.fingerprint for entry in approved.objects.values()):
        return CaptureFacts(BLENDER_COLOR, is_complete=True), {}
    records = approved.records.get(KIND, {})
    try:
        conducts = {name: from_plain(Conduct, record.facts) for name, record in records.items() if name}
        return from_plain(CaptureFacts, records[""].facts) if "" in records else None, conducts
    except ValueError as error:
        raise SceneProofError(f"the baseline's record of its frames is damaged: {error}") from error
