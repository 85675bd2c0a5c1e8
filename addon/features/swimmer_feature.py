"""Add > Swimmer, and keeping each live swimmer in step with its settings."""

from contextlib import ExitStack
from typing import Any

import bpy

from ...authoring.swimmer.swimmer_rig import catch_up
from ...core.errors import SceneProofError
from ...operators import swimmer_ops
from ...panels.swimmer_panel import Swimmer, draw_add_entry
from ...ui_state import staleness
from ...ui_state.store import say
from ..classes import register_classes

_QUIET_SECONDS = 0.2


def register(undo: ExitStack) -> None:
    register_classes((*swimmer_ops.CLASSES, Swimmer), undo)
    handlers = bpy.app.handlers
    for hook, function in (
        (bpy.types.VIEW3D_MT_add, draw_add_entry),
        *((h, _on_edit) for h in (handlers.depsgraph_update_post, handlers.undo_post, handlers.redo_post)),
    ):
        hook.append(function)
        undo.callback(hook.remove, function)
    undo.callback(_stop)


@bpy.app.handlers.persistent
def _on_edit(scene: Any, depsgraph: Any = None) -> None:
    """Waits for a pause, so that dragging a slider does not swim for every pixel."""
    # A render fires this too, from another thread.
    if bpy.data.armatures and (depsgraph is None or depsgraph.mode == "VIEWPORT"):
        _stop()
        bpy.app.timers.register(_tick, first_interval=_QUIET_SECONDS)


def _tick() -> float | None:
    if staleness.is_mid_gesture() or bpy.app.is_job_running("RENDER"):
        return _QUIET_SECONDS
    try:
        for window in bpy.data.window_managers[0].windows:
            catch_up(window.scene)
    except SceneProofError as error:
        say(str(error), is_problem=True)
    return None


def _stop() -> None:
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
