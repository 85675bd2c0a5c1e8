"""The Tune sub-panel: the study's parameters, or the buttons that rate a candidate."""

import bpy
from bpy.types import Context, Menu, UILayout

from ..authoring.swimmer.swimmer_rig import active_rig, is_swimmer
from ..authoring.tuning.blender import study_rows
from ..authoring.tuning.blender.tunables import clicked
from ..authoring.tuning.study import BEST_RATING, QUESTION
from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError
from ..core.wording import count
from ..ui_state import rating_session
from .main_panel import SubPanel
from .text import paragraph


class StudyList(bpy.types.UIList):
    bl_idname = "SCENEPROOF_UL_study"

    def draw_item(
        self,
        context: Context,
        layout: UILayout,
        data: object,
        item: Dynamic,
        icon: int,
        owner: object,
        active: str,
    ) -> None:
        row = layout.row(align=True)
        name = row.row()
        name.active = not item.is_locked
        name.prop(item, "name", text="", emboss=False)
        row.prop(item, "is_locked", text="", emboss=False, icon="LOCKED" if item.is_locked else "UNLOCKED")


class Tune(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_tune", "Tune by Taste"
    bl_order = 60

    def draw(self, context: Context) -> None:
        if rating_session.current:
            _draw_rating(self.layout, context, rating_session.current)
        else:
            _draw_study(self.layout, context)


def draw_context_entry(menu: Menu, context: Context) -> None:
    """Appended to the menu of every button in Blender."""
    if tunable := clicked(context):
        menu.layout.separator()
        column = menu.layout.column()
        column.operator_context = "INVOKE_DEFAULT"
        column.operator("sceneproof.add_to_study", icon="SOLO_ON").path = tunable.full_path


def _draw_study(layout: UILayout, context: Context) -> None:
    manager, rows = dynamic(context.window_manager), dynamic(context.scene).sceneproof_study
    if rows:
        layout.template_list(
            StudyList.bl_idname,
            "",
            context.scene,
            "sceneproof_study",
            manager,
            "sceneproof_study_row",
            rows=4,
        )
    else:
        paragraph(layout, context, "Right-click any number or colour, and choose Add to Study", "INFO")
    if manager.sceneproof_study_row < len(rows):
        _draw_range(layout, context, rows[manager.sceneproof_study_row])
    rig = active_rig(context)
    if is_swimmer(rig) and not any(row.block == rig for row in rows):
        layout.operator("sceneproof.add_swimmer_to_study", icon="MOD_OCEAN")
    if rows:
        layout.row().prop(manager, "sceneproof_optimiser", expand=True)
        row = layout.row(align=True)
        row.scale_y = 1.3
        so_far = rating_session.ratings()
        text = f"Go On from {count(so_far, 'Rating')}" if so_far else "Start Rating"
        row.operator("sceneproof.start_rating", text=text, icon="PLAY")
        if so_far:
            row.operator("sceneproof.forget_ratings", text="", icon="TRASH")


def _draw_range(layout: UILayout, context: Context, chosen: Dynamic) -> None:
    row = layout.row()
    column = row.column(align=True)
    column.active = not chosen.is_locked
    for name in ("min", "max", "step"):
        column.prop(chosen, name)
    row.operator("sceneproof.remove_from_study", text="", icon="X")
    try:
        study_rows.tunable_of(chosen)
    except SceneProofError as error:
        paragraph(layout, context, str(error), "ERROR")


def _draw_rating(layout: UILayout, context: Context, now: rating_session.RatingSession) -> None:
    waiting = "Checking the best…" if now.is_ending else "Checking a candidate…"
    layout.label(text=waiting if now.is_waiting else QUESTION)
    row = layout.row(align=True)
    row.scale_y = 1.8
    for rating in range(BEST_RATING + 1):
        row.operator("sceneproof.rate", text=str(rating)).rating = rating
    progress = f"{count(rating_session.ratings(), 'rating')} so far"
    if now.left_out:
        progress += f"; {count(now.left_out, 'broken candidate')} left out"
    paragraph(layout, context, progress, is_dim=True)
    row = layout.row(align=True)
    row.operator("sceneproof.apply_best", icon="CHECKMARK")
    row.operator("sceneproof.cancel_rating", icon="X")
