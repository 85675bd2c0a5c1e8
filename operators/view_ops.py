"""The buttons about what a view shows, and what no view does."""

from typing import Any

import bpy

from ..ui_state import choices, view_jobs, walkthroughs
from ..ui_state.store import redraw
from .base import Button, JobButton


class ValidateView(JobButton, bpy.types.Operator):
    """Judge what the viewport shows against the baseline, although no camera was ever approved here"""

    bl_idname, bl_label = "sceneproof.validate_view", "Validate This View"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if not choices.has_baseline(context.scene):
            return "Approve a baseline first"
        return super().why_disabled(context) or (
            "" if walkthroughs.viewport_of(context) else "It needs a 3D view"
        )

    def act(self, context: Any) -> None:
        view_jobs.validate_view(context)


class ShowUnseen(JobButton, bpy.types.Operator):
    """Sweep the objects, and mark the surface that could be seen but that no sweep sees. It is not checked"""

    bl_idname, bl_label = "sceneproof.show_unseen", "Show Unseen Surface"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return super().why_disabled(context) or choices.why_scope_is_empty(context)

    def act(self, context: Any) -> None:
        view_jobs.show_unseen(context)


class HideUnseen(Button, bpy.types.Operator):
    """Remove the marks of unseen surface from the viewport"""

    bl_idname, bl_label = "sceneproof.hide_unseen", "Hide Unseen Surface"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if view_jobs.unseen else "No unseen surface is on show"

    def act(self, context: Any) -> None:
        view_jobs.hide_unseen()
        redraw(viewport=True)


CLASSES = (ValidateView, ShowUnseen, HideUnseen)
