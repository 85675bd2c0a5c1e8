"""The Perform panel."""

from bpy.types import Context, UILayout

from ..authoring.perform.blender.course_objects import course_flyer
from ..capture.rna import Dynamic
from ..ui_state import performing
from .main_panel import SubPanel
from .text import message_box, paragraph

_READINGS = {
    "perform_thrust": "Thrust",
    "perform_lean": "Lean",
    "perform_shout": "Shout",
    "perform_hands": "Hands",
}


class Perform(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_perform", "Perform"
    bl_order = 90

    def draw(self, context: Context) -> None:
        layout, options, live = self.layout, performing.options(), performing.running
        name = live.scene.flyer_name if live else performing.flyer_name(context)
        flyer: Dynamic = context.scene.objects.get(name)
        row = layout.row(align=True)
        row.scale_y = 1.5
        if live:
            row.operator("sceneproof.perform_stop", icon="SNAP_FACE", depress=True)
        else:
            row.operator("sceneproof.perform_start", icon="PLAY")
        row = row.row(align=True)
        row.alert = options.record
        row.prop(options, "record", toggle=True, icon="REC")
        layout.row().prop(options, "keep", expand=True)
        if live:
            for warning in live.warnings:
                paragraph(layout.box(), context, warning, "ERROR")
            hint = "Up flaps, Left and Right lean, Space shouts, Esc stops."
            paragraph(layout, context, hint, is_dim=True)
        else:
            if performing.status.message:
                message_box(layout, context, performing.status.message, performing.status.is_problem)
            _draw_setup(layout, context, options, name, bool(flyer) and flyer == course_flyer(context.scene))
        if flyer and all(key in flyer for key in _READINGS):
            column = layout.column(align=True)
            column.label(text="For Drivers", icon="DRIVER")
            for key, label in _READINGS.items():
                column.prop(flyer, f'["{key}"]', text=label)


def _draw_setup(
    layout: UILayout, context: Context, options: Dynamic, flyer_name: str, is_course: bool
) -> None:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    column.prop_search(options, "flyer", context.scene, "objects")
    if flyer_name and not options.flyer:
        column.label(text=f"Flies {flyer_name}", translate=False, icon="BLANK1")
    if not is_course:
        column.row().prop(options, "mode", expand=True)
        column.prop(options, "clearance")
    column.prop(options, "speed")
    column.separator()
    column.prop(options, "body")
    if options.body == "CAMERA":
        column.prop(options, "camera")
    elif options.body == "VIDEO":
        column.prop(options, "video")
        column.prop(options, "mirror")
    column.prop(options, "voice")
    if options.voice == "MICROPHONE":
        column.prop(options, "microphone", placeholder="Default")
    elif options.voice == "FILE":
        column.prop(options, "audio")
