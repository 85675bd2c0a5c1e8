"""What the motion tools found last, until another file is opened."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import bpy

from ..capture.rna import Dynamic, dynamic

if TYPE_CHECKING:
    from ..authoring.motion.proxies import ProxyComparison
    from ..authoring.motion.steering import Steering


@dataclass
class MotionState:
    comparison: "ProxyComparison | None" = None
    steering: "Steering | None" = None


found = MotionState()


def chosen() -> Dynamic:
    return dynamic(bpy.data.window_managers[0]).sceneproof_motion


def forget() -> None:
    found.comparison = found.steering = None
