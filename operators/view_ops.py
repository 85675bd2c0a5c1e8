"""The buttons about what a view shows, and what no view does."""

from bpy.types import Context

from ..ui_state import choices, view_jobs, walkthroughs
from ..ui_state.store import redraw
from .base import Button, JobButton


class ValidateView(JobButton):
    """Judge what the viewport shows against the baseline, although no camera was ever approved here"""

    bl_idname, bl_label = "sceneproof.validate_view", "Validate This View"
    requires = {
        "Approve a baseline first": lambda context: choices.has_baseline(context.scene),
        "It needs a 3D view": walkthroughs.viewport_of,
    }

    def act(self, context: Context) -> None:
        view_jobs.validate_view(context)


class ShowUnseen(JobButton):
    """Sweep the objects, and mark the surface that could be seen but that no sweep sees. It is not checked"""

    bl_idname, bl_label = "sceneproof.show_unseen", "Show Unseen Surface"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return super().why_disabled(context) or choices.why_scope_is_empty(context)

    def act(self, context: Context) -> None:
        view_jobs.show_unseen(context)


class HideUnseen(Button):
    """Remove the marks of unseen surface from the viewport"""

    bl_idname, bl_label = "sceneproof.hide_unseen", "Hide Unseen Surface"
    requires = {"No unseen surface is on show": lambda _: view_jobs.unseen}

    def act(self, context: Context) -> None:
        view_jobs.hide_unseen()
        redraw(viewport=True)
