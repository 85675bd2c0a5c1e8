"""How a kind of evidence is taken from a reference: stored by an approval, or read from the other file."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Protocol

from ...core.baseline.manifest import Records
from ...core.discovery import modules_of
from ...core.findings import Finding
from ...core.io.digest import digest
from ...core.lazy_dataclass import dataclass
from ...detectors.registry import Kind
from .. import stages
from ..process.job import Progress
from ..process.opened_file import OpenScene
from .check_runner import CheckRunner
from .reference import PairedReference


class Store(Protocol):
    """Files, by the address of their content."""

    def store(self, content: bytes) -> str: ...
    def holds(self, address: str) -> bool: ...
    def content(self, address: str) -> bytes: ...


@dataclass(frozen=True)
class ScratchStore:
    folder: Path

    def store(self, content: bytes) -> str:
        (self.folder / (address := digest(content))).write_bytes(content)
        return address

    def holds(self, address: str) -> bool:
        return (self.folder / address).exists()

    def content(self, address: str) -> bytes:
        return (self.folder / address).read_bytes()


@dataclass(frozen=True)
class Recording:
    """What a recorder works with. It approves only what lies in the scope of the side's scene."""

    store: Store
    runner: CheckRunner
    before: Mapping[str, Records] = field(default_factory=dict)
    """By kind, what the baseline held."""
    new_names: Mapping[str, str] = field(default_factory=dict)
    """Today's name of each approved object."""
    accepted: tuple[Finding, ...] = ()
    """If any, the only changes to take in. All else stays as it was approved."""
    made: Mapping[str, Records] = field(default_factory=dict)
    """By kind, what stands after the earlier recorders."""
    reference: PairedReference | None = None
    """The baseline that is being revised."""


RecorderFunction = Callable[[OpenScene, Recording], Generator[Progress, None, Records | None]]
"""It gives all records of its kind, kept ones included. None leaves the kind as it was."""


@dataclass(frozen=True)
class Recorder:
    run: RecorderFunction
    kind: str
    """Its key in the manifest."""
    evidence: Kind
    """It runs only if some check takes that."""
    is_late: bool
    """An early one finds the file as it was opened, and leaves it so. A late one opens it again if it must,
    and reads another file only when it is asked for."""


def recorder(kind: str, evidence: Kind, *, late: bool = False) -> Callable[[RecorderFunction], Recorder]:
    return lambda run: Recorder(run, kind, evidence, late)


def recorders(late: bool) -> list[Recorder]:
    found = (value for module in modules_of(stages) for value in vars(module).values())
    return list(dict.fromkeys(r for r in found if isinstance(r, Recorder) and r.is_late == late))


def record(
    chosen: list[Recorder], side: OpenScene, recording: Recording
) -> Generator[Progress, None, dict[str, Records]]:
    """`recording.made`, with the kinds of these recorders brought up to date."""
    made = dict(recording.made)
    for each in chosen:
        if recording.runner.checks(each.evidence):
            records = yield from each.run(side, replace(recording, made=made))
            made = made if records is None else made | {each.kind: records}
    return made
