"""The viewpoints that a scene's cameras and walkthroughs stand for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.shots import Viewpoint


def viewpoints_of(scene: Any, walkthroughs: Sequence[Path] = ()) -> dict[str, list[Viewpoint]]:
    """For each camera and walkthrough, by name. Leaves the scene at the frame at which it was."""
    return {}
