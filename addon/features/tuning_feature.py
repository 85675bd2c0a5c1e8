"""Studies in the sidebar."""

from contextlib import ExitStack

import bpy
from bpy.props import EnumProperty, IntProperty

from ...authoring.tuning.blender import study_rows
from ...operators import tuning_ops
from ...panels.tuning_panel import StudyList, Tune, draw_context_entry
from ...ui_state import rating_session
from ..classes import register_classes

_OPTIMISERS = (
    ("surrogate", "Learning", "Learns from every rating, and needs the fewest"),
    (
        "genetic",
        "Genetic",
        "Breeds a new generation from each 100 ratings, as Henshall and others (2018) did",
    ),
)


def register(undo: ExitStack) -> None:
    undo.callback(study_rows.attach())
    for name, definition in (
        ("sceneproof_study_row", IntProperty(name="Parameter", description="Double-click to rename", min=0)),
        (
            "sceneproof_optimiser",
            EnumProperty(items=_OPTIMISERS, name="Optimiser", description="What picks candidates"),
        ),
    ):
        setattr(bpy.types.WindowManager, name, definition)
        undo.callback(delattr, bpy.types.WindowManager, name)
    register_classes((*tuning_ops.CLASSES, StudyList, Tune), undo)
    handlers = bpy.app.handlers
    for hook, function in (
        (handlers.load_pre, rating_session.leave_file),
        (handlers.save_pre, rating_session.before_save),
        *((h, rating_session.show_again) for h in (handlers.save_post, handlers.save_post_fail)),
        *((h, rating_session.note_renames) for h in (handlers.undo_pre, handlers.redo_pre)),
        *((h, rating_session.show_again) for h in (handlers.undo_post, handlers.redo_post)),
        (bpy.types.UI_MT_button_context_menu, draw_context_entry),
    ):
        hook.append(function)
        undo.callback(hook.remove, function)
    undo.callback(rating_session.leave_file)
