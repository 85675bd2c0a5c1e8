"""What Compare Proxies and Steer Bounce ask of a worker."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import SceneProofError
from ...core.findings import Vector
from ...pipeline.process.job import Event, ProfileJob, Source


@dataclass(frozen=True, kw_only=True)
class MotionJob(ProfileJob):
    body: str
    output: Path | None = None
    """Where to save a copy of the file with the result."""
    overwrite: bool = False


@dataclass(frozen=True, kw_only=True)
class ProxyJob(MotionJob):
    collisions: int = 100
    seed: int = 0
    at_once: int = 10
    """How many collisions the shot must afford in one frame."""

    def check(self) -> None:
        ranges = ("collisions", self.collisions, 1), ("at-once", self.at_once, 1), ("seed", self.seed, 0)
        for name, value, minimum in ranges:
            if not minimum <= value <= 100_000:
                raise SceneProofError(f"{name} must be from {minimum} to 100,000, not {value}")

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .motion_jobs import compare_proxies

        return compare_proxies(self, source, scratch)


@dataclass(frozen=True, kw_only=True)
class SteeringJob(MotionJob):
    target: str = ""
    """An object, if there is no `point`."""
    point: Vector | None = None

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .motion_jobs import steer_bounce

        return steer_bounce(self, source, scratch)
