"""The Perform panel, and its entry in the menu of every button."""

import bpy
from bpy.types import Context, Menu, UILayout

from ..authoring.perform.blender.course_objects import course_flyer
from ..authoring.perform.blender.drive_rows import ENDS, rows_of, senses_used, target_of
from ..authoring.perform.blender.drive_targets import is_angle
from ..authoring.tuning.blender.tunables import clicked
from ..capture.rna import Dynamic
from ..core.errors import SceneProofError
from ..ui_state import performing
from ..ui_state.store import as_sentence
from .main_panel import SubPanel
from .text import message_box, paragraph

_READINGS = {
    "perform_thrust": "Thrust",
    "perform_lean": "Lean",
    "perform_shout": "Shout",
    "perform_hands": "Hands",
}


class DriveList(bpy.types.UIList):
    bl_idname = "SCENEPROOF_UL_drives"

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
        row.prop(item, "is_used", text="")
        # The axis at its end must fit.
        row.label(text=item.name.replace("Quaternion ", "").replace("Euler ", ""), translate=False)


class Perform(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_perform", "Perform"
    bl_order = 90

    def draw(self, context: Context) -> None:
        layout, options, live = self.layout, performing.options(), performing.running
        is_flown = bool(live.scene) if live else performing.is_flown(context)
        name = live.scene.flyer_name if live and live.scene else performing.flyer_name(context)
        flyer: Dynamic = context.scene.objects.get(name) if is_flown else None
        row = layout.row(align=True)
        row.scale_y = 1.5
        if live:
            row.operator("sceneproof.perform_stop", icon="SNAP_FACE", depress=True)
        else:
            row.operator("sceneproof.perform_start", icon="PLAY")
        record = row.row(align=True)
        record.alert = options.record
        record.prop(options, "record", toggle=True, icon="REC")
        if live:
            row.operator("sceneproof.perform_cancel", text="", icon="X")
        if is_flown:
            layout.row().prop(options, "keep", expand=True)
        if live:
            for warning in live.warnings:
                paragraph(layout.box(), context, warning, "ERROR")
            hint = "Up flaps, Left and Right lean, Space shouts, Esc stops."
            paragraph(layout, context, hint, is_dim=True)
        else:
            if performing.status.message:
                message_box(layout, context, performing.status.message, performing.status.is_problem)
            _draw_drives(layout, context, options)
            column = layout.column()
            column.use_property_split, column.use_property_decorate = True, False
            if any(drive.is_used for drive in rows_of(context.scene)):
                column.prop(options, "fly")
            if is_flown:
                _draw_flight(column, context, options, flyer)
            _draw_inputs(column, options, *senses_used(context.scene, is_flown))
        if flyer and all(key in flyer for key in _READINGS):
            column = layout.column(align=True)
            column.label(text="For Drivers", icon="DRIVER")
            for key, label in _READINGS.items():
                column.prop(flyer, f'["{key}"]', text=label)


def draw_context_entry(menu: Menu, context: Context) -> None:
    """Appended after a study's entry, which brings the separator."""
    if tunable := clicked(context):
        column = menu.layout.column()
        # The path of a linked block would find a local one of the same name.
        column.operator_context, column.enabled = "INVOKE_DEFAULT", not tunable.block.library
        column.operator("sceneproof.add_drive", icon="REC").path = tunable.full_path


def _draw_drives(layout: UILayout, context: Context, options: Dynamic) -> None:
    if not (rows := rows_of(context.scene)):
        paragraph(
            layout,
            context,
            "To perform any property, right-click it and choose Drive by Performing",
            is_dim=True,
        )
        return
    layout.template_list(DriveList.bl_idname, "", context.scene, "sceneproof_drives", options, "row", rows=2)
    if options.row >= len(rows):
        return
    drive, column = rows[options.row], layout.column(align=True)
    header = column.row(align=True)
    header.prop(drive, "signal", text="")
    header.operator("sceneproof.remove_drive", text="", icon="REMOVE")
    try:
        unit = " (°)" * is_angle(target_of(drive))
    except SceneProofError as error:
        paragraph(layout.box(), context, as_sentence(str(error)), "ERROR")
        return
    for name, end in zip(("low", "high"), ENDS[drive.signal], strict=True):
        column.prop(drive, name, text=end + unit)
    column.prop(drive, "smoothing")


def _draw_flight(column: UILayout, context: Context, options: Dynamic, flyer: Dynamic) -> None:
    column.prop_search(options, "flyer", context.scene, "objects")
    if flyer and not options.flyer:
        column.label(text=f"Flies {flyer.name}", translate=False, icon="BLANK1")
    if not flyer or flyer != course_flyer(context.scene):
        column.row().prop(options, "mode", expand=True)
        column.prop(options, "clearance")
    column.prop(options, "speed")
    column.separator()


def _draw_inputs(column: UILayout, options: Dynamic, uses_body: bool, uses_voice: bool) -> None:
    if uses_body:
        column.prop(options, "body")
        if options.body == "CAMERA":
            column.prop(options, "camera")
        elif options.body == "VIDEO":
            column.prop(options, "video")
            column.prop(options, "mirror")
    if uses_voice:
        column.prop(options, "voice")
        if options.voice == "MICROPHONE":
            column.prop(options, "microphone", placeholder="Default")
        elif options.voice == "FILE":
            column.prop(options, "audio")
