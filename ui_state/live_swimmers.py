"""Keeps each live swimmer in step with its settings."""

import bpy
from bpy.types import Depsgraph, Scene

from ..authoring.swimmer.swimmer_rig import catch_up
from ..core.errors import SceneProofError
from . import staleness
from .main_loop import is_rendering, start_timer, stop_timer, windows
from .store import say

_QUIET_SECONDS = 0.2


def on_edit(scene: Scene, depsgraph: Depsgraph | None = None) -> None:
    """Waits for a pause, so that dragging a slider does not swim for every pixel."""
    # A render fires this too, from another thread.
    if bpy.data.armatures and (depsgraph is None or depsgraph.mode == "VIEWPORT"):
        stop_timer(tick)
        start_timer(tick, _QUIET_SECONDS)


def tick() -> float | None:
    if staleness.is_mid_gesture() or is_rendering():
        return _QUIET_SECONDS
    try:
        for window in windows():
            catch_up(window.scene)
    except SceneProofError as error:
        say(str(error), is_problem=True)
    return None
