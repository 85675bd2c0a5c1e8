"""Walkthroughs, Validate This View and coverage."""

from contextlib import ExitStack
from typing import Any

import bpy

from ...operators import view_ops as view_buttons
from ...operators import walkthrough_ops as walkthrough_buttons
from ...panels import views_panel as panels
from ...ui_state import view_jobs, walkthroughs
from ..classes import register_classes


def register(undo: ExitStack) -> None:
    register_classes((*walkthrough_buttons.CLASSES, *view_buttons.CLASSES, *panels.CLASSES), undo)
    bpy.app.handlers.load_pre.append(_forget)
    undo.callback(bpy.app.handlers.load_pre.remove, _forget)
    undo.callback(_forget)


@bpy.app.handlers.persistent
def _forget(*_: Any) -> None:
    walkthroughs.forget()
    view_jobs.hide_unseen()
