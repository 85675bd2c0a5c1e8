"""Validate on Save."""

from contextlib import ExitStack

import bpy

from ...panels.status_bar import draw_status
from ...ui_state import on_save, runner, validation_jobs


def register(undo: ExitStack) -> None:
    bpy.types.WindowManager.sceneproof_redraw = bpy.props.BoolProperty(
        name="Redraw",
        description="Set to redraw the status bar",
        options={"HIDDEN"},
        update=lambda self, context: None,
    )
    undo.callback(delattr, bpy.types.WindowManager, "sceneproof_redraw")
    for hook, function in (
        (bpy.app.handlers.save_pre, on_save.before_save),
        (bpy.app.handlers.save_post, on_save.after_save),
        (bpy.app.handlers.load_post, on_save.forget),
        (bpy.types.STATUSBAR_HT_header, draw_status),
    ):
        hook.append(function)
        undo.callback(hook.remove, function)
    validation_jobs.on_judging.append(on_save.withdraw)
    undo.callback(validation_jobs.on_judging.remove, on_save.withdraw)
    undo.callback(_stop)
    if not bpy.app.background:
        # Later, so that Blender's own start comes first.
        bpy.app.timers.register(on_save.follow_preference, first_interval=2, persistent=True)


def _stop() -> None:
    if bpy.app.timers.is_registered(on_save.follow_preference):
        bpy.app.timers.unregister(on_save.follow_preference)
    runner.keep_warm(False)
    on_save.forget()
    for manager in getattr(bpy.data, "window_managers", ()):
        manager.property_unset("sceneproof_redraw")
