"""What Make Collider asks of a worker, and what it gets back."""

import math
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import SceneProofError
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import BLENDER, GODOT, UNREAL
from ...pipeline.process.job import Event, ProfileJob, Source

BY_PROFILE, BY_NAME = "auto", "named"
"""Besides the targets: whichever suits the profile; and the same, but never a rigid body."""
TARGETS = (UNREAL, GODOT, BLENDER)
MADE_HERE = "sceneproof_proxy"
"""The custom property that marks a piece. It holds a digest of the piece as it was made."""
PLAYER_M = 1.0
"""The mean of a person's height, width and depth."""


@dataclass(frozen=True, kw_only=True)
class ColliderJob(ProfileJob):
    bodies: tuple[str, ...] = ()
    """With none, those that lack a collider."""
    target: str = BY_PROFILE
    pattern: str = ""
    """A studio's own name for a collider, in place of the profile's."""
    against_m: float = PLAYER_M
    """The size of what strikes it, if that is smaller than itself."""
    collisions: int = 40
    seed: int = 0
    at_once: int = 10
    """How many collisions the shot must afford in one frame."""
    is_comparison: bool = False
    """Then it scores every plain shape, saves only one that passes, and else needs no right to edit."""
    output: Path | None = None
    """Where to save a copy of the file with the result."""
    overwrite: bool = False

    def check(self) -> None:
        ranges = ("collisions", self.collisions, 1), ("at-once", self.at_once, 1), ("seed", self.seed, 0)
        for name, value, minimum in ranges:
            if not minimum <= value <= 100_000:
                raise SceneProofError(f"{name} must be from {minimum} to 100,000, not {value}")
        if not 0 < self.against_m < math.inf:
            raise SceneProofError(f"against must be a size in metres above 0, not {self.against_m}")

    def run(self, source: Source, scratch: Path) -> Iterator[Event]:
        from .collider_jobs import make_colliders

        return make_colliders(self, source, scratch)
