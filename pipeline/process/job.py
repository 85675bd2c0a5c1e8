"""What a worker is asked to do, and what it says while it works."""

import enum
import typing
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...core.errors import SceneProofError
from ...core.exchange.portability import EXPORT_SUFFIXES
from ...core.findings import FileReport, Finding, Severity
from ...core.views.inspection_data import SegmentedCloud, SweepSheets
from .tasks import Answer, Task

ENGINES = ("cycles", "eevee")


class Verb(enum.StrEnum):
    APPROVE = "approve"
    VALIDATE = "validate"
    COMPARE = "compare"
    EXPORT_CHECK = "export-check"
    SWEEP = "sweep"
    CLOUD = "cloud"
    TASK = "task"


@dataclass(frozen=True)
class Source:
    path: Path
    """The file as the user knows it."""
    snapshot: Path | None = None
    """A copy to read instead, with the changes that were not saved."""
    is_gone: bool = False
    """Whether only its baseline is left."""


@dataclass(frozen=True)
class Export:
    format: str
    """A key of EXPORT_SUFFIXES."""
    options: dict[str, Any] = field(default_factory=dict)
    preset: str | None = None
    collection: str | None = None
    output: Path | None = None
    """Written only if the check passes."""

    @property
    def suffix(self) -> str:
        return EXPORT_SUFFIXES[self.format][0]

    def check(self, sources: tuple[Source, ...]) -> None:
        if self.format not in EXPORT_SUFFIXES:
            raise SceneProofError(f"the format is one of {', '.join(EXPORT_SUFFIXES)}, not '{self.format}'")
        if self.output is None:
            return
        if len(sources) > 1:
            raise SceneProofError("one output holds one file's export; name one FILE with --output")
        if self.output.suffix.lower() not in EXPORT_SUFFIXES[self.format] or self.output.is_dir():
            raise SceneProofError(f"the output {self.output} should be a file that ends in {self.suffix}")
        if self.output.exists() and sources[0].path.exists() and self.output.samefile(sources[0].path):
            raise SceneProofError(f"the output {self.output} would overwrite the source")


def export_format(named: str | None, output: Path | None) -> str:
    implied = (name for name, ends in EXPORT_SUFFIXES.items() if output and output.suffix.lower() in ends)
    if chosen := named or next(implied, None):
        return chosen
    raise SceneProofError(f"choose the export's --format: {', '.join(EXPORT_SUFFIXES)}")


@dataclass(frozen=True)
class Job:
    verb: Verb
    sources: tuple[Source, ...]
    baseline: Path | None = None
    require_baseline: bool = False
    scene: str | None = None
    objects: tuple[str, ...] | None = None
    """Only these are approved or judged."""
    may_be_gone: bool = False
    """Whether validation passes over `objects` that are neither in the scene nor approved."""
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    profile: str | None = None
    """A built-in name or a path. It takes the place of what the sceneproof.toml extends."""
    check_folders: tuple[Path, ...] = ()
    fail_on: Severity = Severity.ERROR
    excuse_known: bool = True
    """Whether a finding that was already there at approval drops to an info."""
    use_cache: bool = True
    allow_scripts: bool = False
    allowed_folders: tuple[Path, ...] = ()
    """Folders outside the project whose files a report may picture."""
    illustrate: bool = False
    """Whether findings bring their pictures and points along."""
    engine: str | None = None
    """What renders the sweeps: "cycles" or "eevee". None leaves it to the baseline and the materials."""
    walkthroughs: tuple[Path, ...] = ()
    """Files to replay, besides the walkthroughs that the scene holds."""
    walkthroughs_only: bool = False
    """Whether the only new views to judge are those of `walkthroughs`."""
    learn: bool = False
    """Whether an approval also trains the detectors for views that it does not hold."""
    shown: tuple[Finding, ...] = ()
    """A change, then what other checks said of the same fault. An approval takes in only these."""
    reference: Path | None = None
    """What compare judges its source against."""
    export: Export | None = None
    task: Task | None = None
    timeout_s: float | None = None
    """How long one file may take."""
    max_memory_bytes: int | None = None
    lists_inputs: bool = False
    """Whether the worker says which files each result depends on."""
    sweeps_only: bool = False
    """For one part of a scene that several workers share: sweep `objects`, and do nothing else."""
    swept_elsewhere: tuple[str, ...] = ()
    """The objects that other parts of this validation sweep."""
    swept_into: tuple[Path, ...] = ()
    """Baselines with only the entries that the parts of this approval made."""

    def check(self) -> None:
        """Refuse a job that cannot succeed, before any Blender starts."""
        if not self.sources:
            raise SceneProofError(f"name the FILE to {self.verb}")
        # A studio's checks are only loaded in the worker, so only it knows their names.
        if (self.only or self.skip) and not self.check_folders:
            from ...detectors.registry import select

            if not select(self.only, self.skip):
                raise SceneProofError("no check is left to run: all that were chosen are also skipped")
        if self.max_memory_bytes and not find_spec("psutil"):
            raise SceneProofError("a memory cap needs the Python package psutil")
        if self.export:
            self.export.check(self.sources)
        if self.verb is Verb.APPROVE and self.baseline and len(self.sources) > 1:
            raise SceneProofError(
                "one baseline folder holds one file's approval; name one FILE with --baseline"
            )


@dataclass(frozen=True)
class Split:
    most_parts: int
    fewest_sweeps: int
    """Of a part."""


@dataclass(frozen=True)
class ScenePart:
    """Some of a scene's objects, for one worker to sweep."""

    scene: str
    baseline: Path
    frame: int
    objects: tuple[str, ...]
    looks: tuple[str, ...]
    """The addresses of their approved looks."""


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
    stamps: dict[str, str]
    """For each file or folder that a result depends on, what core.stamps made of it."""


Event = Progress | Finding | SweepSheets | SegmentedCloud | Answer | Inputs | FileReport
"""A FileReport ends each source's events."""

EVENT_TYPES: dict[str, type[Event]] = {kind.__name__: kind for kind in typing.get_args(Event)}


@dataclass(frozen=True)
class CaptureRequest:
    output: Path
    cameras: tuple[str, ...] = ()
    orbit: int = 0
    size: int = 640
    samples: int = 16
