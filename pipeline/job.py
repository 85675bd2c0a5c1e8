"""What a worker is asked to do, and what it says while it works."""

import enum
import typing
from dataclasses import dataclass
from pathlib import Path

from ..core.baseline import default_folder
from ..core.errors import SceneProofError
from ..core.exhibits import SegmentedCloud, SweepSheets
from ..core.findings import FileReport, Finding, Severity
from ..detectors.registry import select


class Verb(enum.StrEnum):
    APPROVE = "approve"
    VALIDATE = "validate"
    SWEEP = "sweep"
    CLOUD = "cloud"


@dataclass(frozen=True)
class Source:
    path: Path
    """The file as the user knows it."""
    snapshot: Path | None = None
    """A copy to read instead, with the changes that were not saved."""


@dataclass(frozen=True)
class Job:
    verb: Verb
    sources: tuple[Source, ...]
    baseline: Path | None = None
    require_baseline: bool = False
    scene: str | None = None
    objects: tuple[str, ...] | None = None
    """Only these are approved or judged."""
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    profile: str | None = None
    """A built-in name or a path. It takes the place of what the sceneproof.toml extends."""
    check_folders: tuple[Path, ...] = ()
    fail_on: Severity = Severity.ERROR
    use_cache: bool = True
    allow_scripts: bool = False
    illustrate: bool = False
    """Whether findings bring their pictures and points along."""
    engine: str = "cycles"
    """What renders a sweep that is only looked at: "cycles" or "eevee"."""

    def check(self) -> None:
        """Refuse a job that cannot succeed, before any Blender starts."""
        if not self.sources:
            raise SceneProofError(f"name the FILE to {self.verb}")
        # A studio's checks are only loaded in the worker, so only it knows their names.
        if not self.check_folders:
            select(self.only, self.skip)
        if self.verb is Verb.APPROVE and self.baseline and len(self.sources) > 1:
            raise SceneProofError(
                "one baseline folder holds one file's approval; name one FILE with --baseline"
            )

    def baseline_folder(self, source: Source) -> Path:
        return self.baseline or default_folder(source.path)


@dataclass(frozen=True)
class Progress:
    step: str
    done: int = 0
    total: int = 0
    """0 while the amount of work is unknown."""
    if_fatal: str = ""
    """The likely cause, should Blender die during this step."""


Event = Progress | Finding | SweepSheets | SegmentedCloud | FileReport
"""A FileReport ends each source's events."""

EVENT_TYPES: dict[str, type[Event]] = {kind.__name__: kind for kind in typing.get_args(Event)}
