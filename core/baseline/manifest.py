"""What a baseline records of each approved scene and object."""

import re
from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SceneProofError
from ..findings import Finding, Vector, as_vector
from ..geometry.arrays import Floats, lengths
from ..io.digest import LENGTH
from ..io.records import stored_as
from ..lazy_dataclass import dataclass
from ..scene.lighting import Lighting
from ..scene.rendered_scene import RenderedObject
from ..spans import Spans, are_same, spans_of
from .known_findings import KnownFinding, ShadowVerdict

Row = tuple[float, float, float, float]
ADDRESS = re.compile(f"[0-9a-f]{{{LENGTH}}}")
PROPERTIES = "properties"
PICTURE = "picture"
"""The one kind of record that follows from the whole scene, and decides verdicts."""
PLAYED, MOTION = CACHED_KINDS = ("played", "motion")
"""The kinds that only save time, and so are not committed."""


def damaged(cause: str, folder: Path | None = None) -> SceneProofError:
    baseline = f"the baseline {folder}" if folder else "the baseline"
    return SceneProofError(f"{baseline} is damaged: {cause}. Restore it from version control or a backup.")


def rows_of(matrix: Floats) -> tuple[Row, Row, Row]:
    first, second, third = ((x, y, z, w) for x, y, z, w in matrix[:3].tolist())
    return first, second, third


@dataclass(frozen=True)
class ApprovedObject:
    fingerprint: str
    look: str | None
    """The address of its look; None where it was approved with the shape and colour checks skipped."""
    rows: tuple[Row, Row, Row]
    """Of its world matrix."""
    bounds: tuple[Vector, Vector]
    """In object space."""
    world_bounds: tuple[Vector, Vector]
    triangle_count: int
    parents: tuple[str, ...] = ()
    data_name: str = ""
    learned: str | None = None
    """The address of what the detectors for new views learned about it."""
    poses: str | None = None
    """The address of the shapes that it takes over time."""
    view_digest: str = field(default="", metadata=stored_as("staging"))
    """A digest of the engine and the cameras that its look was made for; empty for Cycles and none."""
    own_views: str | None = None
    """The same digest for this copy alone. While that stands, moving its siblings leaves it its look."""
    coverage: float | None = None
    accepted: dict[str, tuple[Spans, ...]] = field(default_factory=dict)
    """By check, changes from its look that were accepted while another change in that look was not."""
    frame: int | None = None
    """Where it was approved, if it did not show at the scene's frame."""
    shading: dict[str, str] | None = None
    """The addresses of its look's materials and images, by a digest of each. Format 1 has None."""
    is_hidden: bool = False
    """Whether it is a level of detail that ships, but is hidden from renders."""

    @classmethod
    def of(cls, obj: RenderedObject, look: str | None = None) -> "ApprovedObject":
        return cls(
            fingerprint=obj.fingerprint,
            look=look,
            rows=rows_of(obj.matrix),
            bounds=(as_vector(obj.box[0]), as_vector(obj.box[1])),
            world_bounds=(as_vector(obj.world_box[0]), as_vector(obj.world_box[1])),
            triangle_count=obj.triangle_count,
            parents=obj.parents,
            data_name=obj.data_name,
            frame=obj.frame,
            is_hidden=obj.is_hidden,
        )

    def accepts(self, finding: Finding) -> bool:
        return any(are_same(spans_of(finding), spans) for spans in self.accepted.get(finding.check, ()))

    def with_look_of(self, other: "ApprovedObject") -> "ApprovedObject":
        return replace(
            self,
            look=other.look,
            learned=other.learned,
            view_digest=other.view_digest,
            own_views=other.own_views,
            coverage=other.coverage,
            shading=other.shading,
        )

    @cached_property
    def matrix(self) -> Floats:
        return np.array([*self.rows, (0, 0, 0, 1)])

    @property
    def box(self) -> Floats:
        return np.array(self.bounds)

    @property
    def world_box(self) -> Floats:
        return np.array(self.world_bounds)


@dataclass(frozen=True)
class Provenance:
    """What a whole scene was approved with and from."""

    blender: str = ""
    files: str = ""
    """A digest of the file and all that it reads; empty where that is not known."""
    outside: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The files from outside the project that it shows, relative to the scene, and on which objects."""
    seal: str = ""
    """A digest of `files` and of all that was recorded from them, where one approval recorded it all."""
    name: str = ""
    """The file's."""

    @classmethod
    def mixed(cls, parts: Sequence["Provenance"]) -> "Provenance":
        """Parts that were approved from different files are no one file's look."""
        files = sorted({file for part in parts for file in part.outside})
        outside = {f: tuple(sorted({n for part in parts for n in part.outside.get(f, ())})) for f in files}
        blender = next(filter(None, (part.blender for part in parts)), "")
        return cls(blender, outside=outside, name=parts[0].name)


@dataclass(frozen=True)
class Record:
    """What one kind of evidence keeps of one object or data-block."""

    facts: dict[str, Any] = field(default_factory=dict)
    """Plain JSON."""
    files: dict[str, str] = field(default_factory=dict)
    """The addresses of its arrays."""


Records = dict[str, Record]
"""One for each subject, so that git can merge two approvals of different ones."""


@dataclass(frozen=True)
class ApprovedScene:
    objects: dict[str, ApprovedObject]
    frame: int = 1
    known: tuple[KnownFinding, ...] = ()
    views: dict[str, str] = field(default_factory=dict)
    """A digest of the viewpoints of each camera and walkthrough that the approval served."""
    lighting: Lighting | None = None
    shadows: ShadowVerdict = field(default_factory=ShadowVerdict)
    clean_searches: dict[str, str] = field(default_factory=dict, metadata=stored_as("cleared"))
    metres_per_unit: float = 1.0
    provenance: Provenance = Provenance()
    records: dict[str, Records] = field(default_factory=dict)
    """By kind. Format 1 has none."""
    has_drawings: bool = False
    """Whether Grease Pencil counts among its objects, which in format 1 it does not."""

    @property
    def names(self) -> set[str]:
        return {*self.objects, *(self.lighting.lamps if self.lighting else ())}

    def without_caches(self) -> "ApprovedScene":
        """As a fresh clone has it."""
        records = {kind: each for kind, each in self.records.items() if kind not in CACHED_KINDS}
        return replace(self, clean_searches={}, records=records)


@dataclass(frozen=True)
class Manifest:
    scenes: dict[str, ApprovedScene] = field(default_factory=dict)

    @property
    def entries(self) -> list[ApprovedObject]:
        return [entry for scene in self.scenes.values() for entry in scene.objects.values()]

    @property
    def addresses(self) -> set[str]:
        kinds = (records for scene in self.scenes.values() for records in scene.records.values())
        recorded = {
            address for kind in kinds for record in kind.values() for address in record.files.values()
        }
        recorded.update(address for e in self.entries if e.shading for address in e.shading.values())
        return recorded | {
            address for e in self.entries for address in (e.look, e.learned, e.poses) if address
        }


def likeness(item: RenderedObject | ApprovedObject) -> tuple[str, tuple[int, ...]]:
    """Copies share a look unless one is stretched to twice the other's proportions."""
    scales = lengths(item.matrix[:3, :3].T)
    return item.fingerprint, tuple(int(step) for step in np.round(np.log2(scales / scales.max())))
