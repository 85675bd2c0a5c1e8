"""What a validation says: findings, the fate of each check, and the report that holds them."""

import enum
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from . import lazy_dataclass
from .io.records import StoredArray
from .wording import Units

if TYPE_CHECKING:
    from .geometry.arrays import Floats, Ints
else:
    Floats = Ints = StoredArray

Vector = tuple[float, float, float]


class Severity(enum.StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"

    @property
    def rank(self) -> int:
        """0 for the most severe."""
        return list(Severity).index(self)


class CheckStatus(enum.StrEnum):
    RAN = "ran"
    SKIPPED = "skipped"
    ERROR = "error"


class FileStatus(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"


@lazy_dataclass.dataclass(frozen=True, eq=False)
class Playback:
    """A clip as it was and as it is, to be played side by side."""

    films: dict[str, tuple[bytes, ...]]
    """Under "approved" and "now", a PNG file for each of `frames`. They show only clay."""
    frames: tuple[float, ...]
    frames_a_second: float

    @property
    def seconds(self) -> list[float]:
        """When each picture comes up, and then when the loop starts again."""
        return [
            (frame - self.frames[0]) / self.frames_a_second for frame in (*self.frames, self.frames[-1] + 1)
        ]


@lazy_dataclass.dataclass(frozen=True, eq=False)
class Illustration:
    """What shows a fault to the eye. Positions are in world space."""

    pictures: dict[str, bytes] = field(default_factory=dict)
    """PNG files under "approved", "now" and "difference"; with no reference, "now" and "fault"."""
    points: Floats | None = None
    heat: Floats | None = None
    """From 0 to 1 for each point: its share of the worst deviation."""
    heat_label: str = ""
    """What a heat of 1 stands for, such as "42 cm"."""
    legend: dict[str, float] = field(default_factory=dict)
    """Where a picture's colours tell things apart and measure nothing, the heat that stands for each."""
    ghost: Floats | None = None
    """The approved shape, or the expected path, as (n, 2, 3) line ends."""
    lines: Floats | None = None
    """The fault itself as (n, 2, 3) line ends, such as a shadow's edge or the path that a body took."""
    shows_paths: bool = False
    """Whether `lines` and `ghost` are paths, and not shapes."""
    playback: Playback | None = None


@lazy_dataclass.dataclass(frozen=True, eq=False)
class Elements:
    """The vertices, edges or faces at fault, on the mesh as it is after modifiers."""

    source: str
    """The object whose mesh it is."""
    domain: str
    """ "VERT", "EDGE" or "FACE"."""
    indices: Ints
    total: int
    """How many of that kind the mesh has. The indices fit the editable mesh only if it has as many."""
    centres: Floats
    """In the mesh's own space, to find the nearest elements in that case."""
    mesh_size: float = 0.0
    """The mesh's diagonal. 0 if it deforms, and so only the indices tell their place."""


@lazy_dataclass.dataclass(frozen=True)
class Repair:
    """An edit that cures the fault beyond doubt. The sidebar offers it as Fix."""

    kind: str
    label: str
    arguments: dict[str, Any] = field(default_factory=dict)


@lazy_dataclass.dataclass(frozen=True)
class Remedy:
    """What may cure a loss in an export. A trial on the worker's copy decides whether it is offered."""

    fix: str
    options: dict[str, str] = field(default_factory=dict)
    """The exporter's, as --set takes them."""
    edit: Repair | None = None
    """What `fix` asks the artist to do to the scene."""
    cause: str = ""
    """What a cure proves. It takes the place of the finding's cause."""
    involves: tuple[str, ...] = ()


@dataclass(frozen=True)
class Difference:
    """A property whose value is not the reference's. The values are plain JSON; None stands for absent."""

    path: str
    """From `bpy.data`, such as `cameras["Camera"].lens`."""
    label: str
    """In the words of Blender's interface."""
    approved: Any
    now: Any


class Same(enum.StrEnum):
    """What two findings on one object must share to be about one fault."""

    OBJECT = "object"
    TOPIC = "topic"
    """Or one of the things that they involve."""
    TOPIC_AND_PLACE = "topic and place"


@lazy_dataclass.dataclass(frozen=True)
class Echo:
    """Another check that may see the same fault. People are then shown one finding."""

    check: str
    same: Same = Same.OBJECT
    others: tuple[str, ...] = ()
    """Further checks that may."""


@dataclass(frozen=True)
class Finding:
    """One fault. A detector may leave `check` and `severity` to its declaration."""

    object: str | None
    message: str
    cause: str = ""
    fix: str = ""
    related: tuple[str, ...] = ()
    location: Vector | None = None
    frame: int | None = None
    """A fault that spans frames gives the worst here, and "first_frame" and "last_frame" as measures."""
    measures: dict[str, float] = field(default_factory=dict)
    check: str = ""
    severity: Severity = Severity.ERROR
    """A detector can grade a fault milder than it declared, unless a profile states the severity."""
    differences: tuple[Difference, ...] = field(default=(), repr=False)
    """What was edited to cause a change from a reference."""
    scene: str | None = field(default=None, repr=False)
    """Where several scenes of the file were judged."""
    topic: str = field(default="", repr=False)
    """Tells this check's findings on one object apart, such as the name of a texture."""
    amount: float = field(default=1.0, repr=False)
    """How bad it is, in any unit that grows as it gets worse, such as a count of faces."""
    kinds: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """What is wrong, where one topic can be wrong in several ways. A known finding excuses no other kind."""
    involves: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """What else has a part in the fault, such as the textures that its cause names."""
    echoes: Echo | None = field(default=None, compare=False, repr=False)
    """The check's declaration says."""
    if_meant: str = field(default="", compare=False, repr=False)
    """How to approve the change. A reference that can be approved adds it to the fix."""
    also_found_by: str = field(default="", repr=False)
    spans: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False, repr=False)
    """The ranges that a change from a reference spans, in place of `amount`: see core.spans."""
    is_export_loss: bool = field(default=False, compare=False, repr=False)
    """Whether it compares an export with its source, and not a scene with its baseline."""
    seen_in: str = field(default="", compare=False, repr=False)
    """The game engine whose pictures show it."""
    illustration: Illustration | None = field(default=None, compare=False, repr=False)
    elements: Elements | None = field(default=None, compare=False, repr=False)
    repair: Repair | None = field(default=None, compare=False, repr=False)
    remedies: tuple[Remedy, ...] = field(default=(), compare=False, repr=False)
    """Of a loss in an export, the likeliest first. `cause` and `fix` stand if none of them cures it."""
    is_remark: bool = field(default=False, compare=False, repr=False)
    """It reports no fault, or one that is excused, and so is an info under any profile."""
    is_grave: bool = field(default=False, compare=False, repr=False)
    """It is an error though its check only warns, unless a profile states that check's severity."""
    is_approvable: bool = field(default=True, compare=False, repr=False)
    """Whether having been there at approval excuses it. The check's declaration and the profile say."""
    rule: str = field(default="", repr=False)
    """The name of the profile's rule that it breaks."""
    units: Units | None = field(default=None, compare=False, repr=False)
    """Those of `location`."""
    change_id: str = field(default="", compare=False, repr=False)
    """Of a change from a baseline: what `approve --change` accepts it by."""
    kind_of_edit: str = field(default="", compare=False, repr=False)
    """Such as "moved", where many are reviewed as one however they differ."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.object, *self.related)))


@dataclass(frozen=True)
class CheckResult:
    id: str
    status: CheckStatus
    reason: str = ""
    is_moot: bool = field(default=False, compare=False, repr=False)
    """Whether it was skipped because the scene holds nothing for it, and not because it could not run."""
    is_off: bool = field(default=False, compare=False, repr=False)


@dataclass(frozen=True)
class Figure:
    """A plot or a map that belongs to a file, and not to one finding."""

    title: str
    caption: str
    svg: str = ""
    png: bytes = b""
    view: str = ""
    """For a map, the camera or walkthrough that it was seen from."""


class ShipmentStatus(enum.StrEnum):
    WRITTEN = "written"
    UNCHANGED = "unchanged"
    PASSED = "passed"
    """No output was asked for."""
    FAILED = "failed"


@dataclass(frozen=True)
class Shipment:
    """What became of one export at the gate."""

    status: ShipmentStatus
    path: str
    name: str = ""
    """Of the prop, in a kit."""
    objects: tuple[str, ...] = ()


@dataclass(frozen=True)
class FileReport:
    path: str
    status: FileStatus
    checks: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    error: str = ""
    """Why the file could not be read."""
    notes: tuple[str, ...] = ()
    """What was done or left undone, in sentences."""
    coverage: dict[str, float] = field(default_factory=dict)
    """For each object, the share of its reachable surface that the sweeps saw, from 0 to 1."""
    measures: dict[str, float] = field(default_factory=dict)
    """Figures about the whole file, under names such as "motion.plausibility_mean"."""
    figures: tuple[Figure, ...] = field(default=(), compare=False, repr=False)
    exports: tuple[Shipment, ...] = field(default=(), repr=False)
    export_options: dict[str, str] = field(default_factory=dict, repr=False)
    """More options for the exporter, as --set takes them, with which a trial passed."""
    baseline: str = field(default="", compare=False, repr=False)
    """The folder of the baseline that it was held against."""


@dataclass(frozen=True)
class Report:
    files: tuple[FileReport, ...]

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for file in self.files for finding in file.findings)

    @property
    def exit_code(self) -> int:
        statuses = {file.status for file in self.files}
        return 2 if FileStatus.ERROR in statuses else int(FileStatus.FAILED in statuses)

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


def picture_caption(finding: Finding, name: str) -> str:
    captions = {"approved": "Source", "now": "Export"} if finding.is_export_loss else {}
    captions |= {"approved": "Blender", "now": finding.seen_in} if finding.seen_in else {}
    return captions.get(name, name.capitalize())


def excused(finding: Finding, excuse: str) -> Finding:
    """The finding as an info that says why it is no more than that."""
    message = finding.message if finding.severity is Severity.INFO else f"{finding.message} ({excuse})"
    return replace(finding, severity=Severity.INFO, message=message, is_remark=True)


def as_vector(point: Floats | Vector) -> Vector:
    x, y, z = (float(value) for value in point)
    return x, y, z
