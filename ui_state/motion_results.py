"""What the motion tools found last, until another file is opened."""

from typing import TYPE_CHECKING

import bpy

from ..capture.rna import Dynamic, dynamic
from ..core.lazy_dataclass import dataclass

if TYPE_CHECKING:
    from ..authoring.motion.steering import Steering


@dataclass
class MotionState:
    colliders: str = ""
    """What Make Collider made, in words."""
    steering: "Steering | None" = None
    """Until it is baked or discarded."""
    scene_id: int = 0
    """Of the scene that was steered."""


found = MotionState()


def chosen() -> Dynamic:
    return dynamic(bpy.data.window_managers[0]).sceneproof_motion


def forget() -> None:
    found.colliders, found.steering = "", None
