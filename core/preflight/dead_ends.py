"""Drivers, constraints and animation channels that point at nothing."""

import enum

from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import Scene

NO_SLOT = "slot chosen for it"


class Wire(enum.Enum):
    DRIVER = enum.auto()
    CONSTRAINT = enum.auto()
    CHANNEL = enum.auto()


@dataclass(frozen=True)
class DeadEnd:
    wire: Wire
    objects: tuple[str, ...]
    """Empty for the scene's own."""
    holder: str
    """Such as "the constraint 'Track To' of the bone 'Head'"."""
    lacks: tuple[str, ...]
    """Each thing that is not there, in words."""
    is_leftover: bool = False
    """Whether there is nothing left for it to do, so that no motion is lost."""


@dataclass(frozen=True)
class DeadEnds:
    scene: Scene
    found: tuple[DeadEnd, ...]
