"""What Steer Bounce asks of a worker."""

from collections.abc import Iterator
from pathlib import Path

from ...core.findings import Vector
from ...core.lazy_dataclass import dataclass
from ...pipeline.process.job import Event, ProfileJob, Source


@dataclass(frozen=True, kw_only=True)
class SteeringJob(ProfileJob):
    body: str
    output: Path | None = None
    """Where to save a copy of the file with the result."""
    overwrite: bool = False
    target: str = ""
    """An object, if there is no `point`."""
    point: Vector | None = None

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .motion_jobs import steer_bounce

        return steer_bounce(self, source, scratch)
