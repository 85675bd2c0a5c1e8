"""What every job has, the groups of fields that several share, and what a worker says while it works."""

import json
from collections.abc import Iterator
from dataclasses import KW_ONLY, Field, fields
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Protocol, TypeVar

from ...core.errors import SceneProofError
from ...core.findings import Severity
from ...core.io.launcher import address_of, at_address
from ...core.io.records import from_plain, to_plain
from ...core.lazy_dataclass import dataclass

ENGINES = ("cycles", "eevee")
NO_MEMORY = "there is not enough memory for it"
J = TypeVar("J", bound="Job")


class Event(Protocol):
    """Any dataclass: Progress, a Finding, or a tool's own result. A FileReport ends each source's events."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]


def as_line(message: Event) -> bytes:
    """A job or an event, for another process."""
    return json.dumps([address_of(type(message)), to_plain(message)]).encode() + b"\n"


def from_line(line: bytes) -> Any:
    address, content = json.loads(line)
    return from_plain(at_address(address), content)


@dataclass(frozen=True)
class Progress:
    step: str
    done: int = 0
    total: int = 0
    """0 while the amount of work is unknown."""
    if_fatal: str = ""
    """The likely cause, should Blender die during this step."""


@dataclass(frozen=True)
class Inputs:
    """All on the disk that a report follows from."""

    facts: tuple[tuple[str, str, str], ...]
    """A Question, a path from the scene's folder, and the answer."""
    place: str
    """How the scene's path must end for the facts to be about the same files. Absolute if it may not move."""
    is_lasting: bool
    """Whether nothing else has a part. If something does, the report only serves a run that resumes."""


@dataclass(frozen=True)
class Source:
    path: Path
    """The file as the user knows it."""
    snapshot: Path | None = None
    """A copy to read instead, with the changes that were not saved."""
    is_gone: bool = False
    """Whether only its baseline is left."""


@dataclass(frozen=True)
class Job:
    """A request to a worker. Each verb and each tool has its own subclass."""

    sources: tuple[Source, ...] = ()
    _: KW_ONLY
    scene: str | None = None
    allow_scripts: bool = False
    timeout_s: float | None = None
    """How long one file may take."""
    max_memory_bytes: int | None = None

    gives_verdict: ClassVar[bool] = False
    """Whether its report says that a file passed or failed."""

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        """In the worker. Import what needs bpy in here, so that the parent does not load it."""
        raise NotImplementedError

    def check(self) -> None:
        """Refuse a job that cannot succeed, before any Blender starts."""
        if self.max_memory_bytes and not find_spec("psutil"):
            raise SceneProofError("a memory cap needs the Python package psutil")

    def clean_up(self, scratch: Path) -> None:
        """In the parent, however the worker ended."""

    @property
    def other_files(self) -> tuple[Path, ...]:
        """The scenes or pictures that its sources are compared with."""
        return ()

    def to(self, kind: type[J], **changes: object) -> J:
        """Another kind of job, with the fields that both have."""
        return kind.of(vars(self) | changes)

    @classmethod
    def of(cls: type[J], values: dict[str, Any]) -> J:
        """From those of `values` that it has a field for."""
        return cls(**{field.name: values[field.name] for field in fields(cls) if field.name in values})


@dataclass(frozen=True, kw_only=True)
class RenderJob(Job):
    objects: tuple[str, ...] | None = None
    """None for all."""
    engine: str | None = None
    """One of ENGINES. None leaves it to the baseline and the materials."""
    walkthroughs: tuple[Path, ...] = ()
    """Files to replay, besides the walkthroughs that the scene holds."""


@dataclass(frozen=True, kw_only=True)
class ProfileJob(Job):
    profile: str | None = None
    """A built-in name or a path. It takes the place of what the sceneproof.toml extends."""
    check_folders: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CheckJob(RenderJob, ProfileJob):
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    fail_on: Severity = Severity.ERROR
    use_cache: bool = True
    illustrate: bool = False
    """Whether findings bring their pictures and points along."""
    allowed_folders: tuple[Path, ...] = ()
    """Folders outside the project whose files a report may picture."""

    checks_an_export: ClassVar[bool] = False

    def check(self) -> None:
        # A studio's checks are only loaded in the worker, so only it knows their names.
        if (self.only or self.skip) and not self.check_folders:
            from ...detectors.registry import select

            if not select(self.only, self.skip):
                raise SceneProofError("no check is left to run: all that were chosen are also skipped")
        super().check()


@dataclass(frozen=True, kw_only=True)
class BaselineJob(CheckJob):
    baseline: Path | None = None
    may_be_gone: bool = False
    """Whether it passes over `objects` that are neither in the scene nor approved."""
    step: str = ""
    """What is approved with one value is undone together. Empty makes each file a step of its own."""
    message: str = ""
    """Why it is approved."""


@dataclass(frozen=True, kw_only=True)
class LibraryJob(BaselineJob):
    """One whose reports can be kept, and that can share a scene among a cluster's workers."""

    lists_inputs: bool = False
    """Whether the worker says which files each result depends on."""
    max_objects: int | None = None
    """A file with more is left undone, for a cluster to share out."""
    sweeps_only: bool = False
    """For one part of a shared scene: sweep `objects`, and do nothing else."""
