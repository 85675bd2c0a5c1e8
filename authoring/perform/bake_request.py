"""What `sceneproof perform` asks of the worker."""

from collections.abc import Iterator
from pathlib import Path

from ...core.lazy_dataclass import dataclass
from ...pipeline.process.job import Event, Job, Source
from .flight import Mode
from .flight_controls import Controls
from .take import Drive


@dataclass(frozen=True, kw_only=True)
class BakeJob(Job):
    frames: tuple[Controls, ...]
    output: Path
    overwrite: bool = False
    flyer: str | None = None
    mode: Mode = Mode.FREE
    speed: float = 1.0
    clearance: float = 0.0
    as_walkthrough: bool = False
    drives: tuple[Drive, ...] = ()
    """In place of the scene's own."""
    must_fly: bool = False
    """Even if there are drives."""
    has_video: bool = True
    has_audio: bool = True

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .blender.bake_job import bake_copy

        return bake_copy(self, source, scratch)
