"""Keeps a flight's or a candidate's values from coming back with an undo step or an autosave."""

from contextlib import ExitStack

import bpy

from ...authoring.own_values import put_back


def register(undo: ExitStack) -> None:
    for hook in (bpy.app.handlers.undo_post, bpy.app.handlers.redo_post, bpy.app.handlers.load_post):
        # First: a tool that is still running shows its values again.
        hook.insert(0, put_back)
        undo.callback(hook.remove, put_back)
