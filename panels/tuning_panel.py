"""The Tune sub-panel: the study's parameters, or the buttons and pictures that judge its candidates."""

import bpy
import blf
import gpu
import numpy as np
from bpy.types import Context, Menu, UILayout

from ..authoring.swimmer.swimmer_rig import active_rig, is_swimmer
from ..authoring.tuning.blender import study_rows
from ..authoring.tuning.blender.tunables import clicked
from ..authoring.tuning.study import BEST_RATING, PICK_QUESTION, QUESTION
from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError
from ..core.wording import count
from ..ui_state import rating_session
from . import brushes
from .main_panel import SubPanel
from .text import clipped, paragraph

_BACKDROP, _LABEL, _VEIL = (0.11, 0.11, 0.11, 1), (0, 0, 0, 0.7), (0.11, 0.11, 0.11, 0.6)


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
        row.operator("sceneproof.start_picking", text="Pick", icon="IMGDISPLAY")
        row.operator("sceneproof.start_rating", text="Rate", icon="PLAY")
        if rating_session.answers():
            row.operator("sceneproof.forget_ratings", text="", icon="TRASH")
            paragraph(layout, context, f"Goes on from {rating_session.tally()}", is_dim=True)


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
    question = PICK_QUESTION if now.is_picking else QUESTION
    layout.label(text=clipped(context, f"{now.status}…" if now.is_waiting else question, 0), translate=False)
    column = layout.column(align=True)
    row = column.row(align=True)
    row.scale_y = 1.8
    if now.is_picking:
        for place in range(len(now.shown)):
            row.operator("sceneproof.pick", text=str(place + 1)).place = place
    else:
        for rating in range(BEST_RATING + 1):
            row.operator("sceneproof.rate", text=str(rating)).rating = rating
    row = column.row(align=True)
    for place in range(len(now.shown) if now.wall else 0):
        text, is_on = " " if now.is_picking else "Show in Viewport", place == now.looked_at
        row.operator("sceneproof.look_at_candidate", text=text, icon="HIDE_OFF", depress=is_on).place = place
    progress = f"{rating_session.tally()} so far" if rating_session.answers() else "No answers so far"
    if now.left_out:
        progress += f"; {count(now.left_out, 'broken candidate')} left out"
    paragraph(layout, context, progress, is_dim=True)
    column = layout.column(align=True)
    if now.crowd.study.takes_picks:
        column.operator("sceneproof.apply_best", text="Apply Estimate", icon="CHECKMARK")
    column.operator("sceneproof.apply_best", text="Apply Top-Rated", icon="SOLO_ON").top_rated = True
    row = column.row(align=True)
    row.operator("sceneproof.take_back", icon="LOOP_BACK")
    row.operator("sceneproof.cancel_rating", icon="X")


def draw_pictures() -> None:
    """Over the viewport."""
    if not (wall := rating_session.wall_in(bpy.context)):
        return
    now, scale, box = rating_session.running(), brushes.pixel_scale(), rating_session.free_box(bpy.context)
    try:
        brushes.rectangle(0, 0, bpy.context.region.width, bpy.context.region.height, _BACKDROP)
        blf.size(0, 15 * scale)
        for place, (x, y, width, height) in enumerate(wall.boxes(box)):
            if (key := (place, wall.frame)) not in wall.textures:
                colors = np.pad(
                    wall.pictures[place][key[1]] / 255, ((0, 0), (0, 0), (0, 1)), constant_values=1
                )
                wall.textures[key] = brushes.texture(colors)
            brushes.image(wall.textures[key], x, y + height, width, -height)
            if now.is_waiting:
                brushes.rectangle(x, y, width, height, _VEIL)
            elif now.is_picking:
                brushes.rectangle(x, y, 26 * scale, 26 * scale, _LABEL)
                brushes.text(str(place + 1), x + 8 * scale, y + 7 * scale)
    finally:
        gpu.state.blend_set("NONE")
