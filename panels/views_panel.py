"""The Views sub-panel: the view on screen, walkthroughs, and how much of each object was seen."""

import time

import bpy
from bpy.types import Context, Event, UILayout

from ..capture.rna import Dynamic
from ..core.errors import SceneProofError
from ..core.views import walkthrough
from ..core.wording import count, percent
from ..ui_state import view_jobs, walkthroughs
from ..ui_state.store import options
from .icons import png_icon
from .main_panel import SubPanel
from .text import paragraph, width_in_units

MAX_BARS, _IN_FULL = 8, 0.995
_LARGE_UNITS = 24


class Views(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_views", "Views"
    bl_order = 55

    def draw(self, context: Context) -> None:
        _draw_this_view(self.layout.box(), context)
        _draw_walkthroughs(self.layout.box(), context)
        _draw_coverage(self.layout.box(), context)


class EnlargeMaps(bpy.types.Operator):
    """Where the view differs from the approved look, and how sure that is. Click to enlarge"""

    bl_idname, bl_label = "sceneproof.enlarge_maps", "Enlarge Maps"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, event: Event) -> object:
        return context.window_manager.invoke_popup(self, width=2 * (_LARGE_UNITS * 20 + 16))

    def execute(self, context: Context) -> set[str]:
        return {"FINISHED"}

    def draw(self, context: Context) -> None:
        row = self.layout.row()
        for figure in view_jobs.maps_in(context.scene):
            column = row.column()
            column.label(text=figure.title)
            column.template_icon(png_icon(figure.png), scale=_LARGE_UNITS)
            column.label(text=figure.caption)


def _draw_this_view(layout: UILayout, context: Context) -> None:
    layout.operator("sceneproof.validate_view", icon="HIDE_OFF")
    row = layout.row(align=True)
    for figure in view_jobs.maps_in(context.scene):
        cell = row.column(align=True)
        cell.template_icon(png_icon(figure.png), scale=min(width_in_units(context) / 2, 7))
        cell.operator(EnlargeMaps.bl_idname, text=figure.title.removesuffix(f": {figure.view}"), emboss=False)
    layout.prop(options(), "learn")


def _draw_walkthroughs(layout: UILayout, context: Context) -> None:
    if made := walkthroughs.recording:
        row = layout.row()
        row.alert = True
        seconds = _clock(time.monotonic() - made.began)
        row.operator("sceneproof.stop_recording", text=f"Stop Recording  {seconds}", icon="SNAP_FACE")
        hint = "Move the object" if made.object_id else "Orbit, walk or fly as usual"
        paragraph(layout, context, hint, is_dim=True)
    else:
        layout.operator("sceneproof.record_walkthrough", icon="RADIOBUT_ON")
        layout.row().prop(options(), "recorded", expand=True)
    column = layout.column()
    try:
        for walk in walkthrough.stored_in(context.scene):
            row = _draw_row(column, walk.name, f"{walk.name}  {_clock(walk.seconds)}")
            row.operator("sceneproof.rename_walkthrough", text="", icon="GREASEPENCIL").name = walk.name
            row.operator("sceneproof.save_walkthrough", text="", icon="EXPORT").name = walk.name
            row.operator("sceneproof.delete_walkthrough", text="", icon="X").name = walk.name
    except SceneProofError as error:
        paragraph(column, context, str(error), "ERROR")
    for curve in context.scene.objects:
        if curve.type == "CURVE" and curve.get(walkthrough.PATH_PROPERTY):
            row = _draw_row(column, curve.name, curve.name, "CURVE_DATA")
            row.operator("sceneproof.drop_curve", text="", icon="X").name = curve.name
    row = layout.row(align=True)
    row.operator("sceneproof.use_curve", icon="CURVE_DATA")
    row.operator("sceneproof.load_walkthrough", text="Load…", icon="IMPORT")


def _draw_coverage(layout: UILayout, context: Context) -> None:
    row = layout.row(align=True)
    row.operator("sceneproof.show_unseen", icon="HIDE_ON")
    if view_jobs.unseen_in(context.scene):
        row.operator("sceneproof.hide_unseen", text="", icon="X")
    if not (coverage := view_jobs.coverage_in(context.scene)):
        return
    partial = sorted((share, name) for name, share in coverage.items() if share < _IN_FULL)
    column = layout.column(align=True)
    for share, name in partial[:MAX_BARS]:
        column.progress(text=f"{name}  {percent(share)} seen", translate=False, factor=share)
    more = f"{len(partial) - MAX_BARS:,} more seen in part, " if len(partial) > MAX_BARS else ""
    paragraph(
        layout, context, f"{more}{count(len(coverage) - len(partial), 'object')} seen in full", is_dim=True
    )


def _draw_row(layout: UILayout, name: str, text: str, icon: Dynamic = "NONE") -> UILayout:
    row = layout.row(align=True)
    is_playing = bool(walkthroughs.replay and walkthroughs.replay.walk.name == name)
    play = row.operator(
        "sceneproof.replay_walkthrough", text="", icon="PAUSE" if is_playing else "PLAY", depress=is_playing
    )
    play.name = name
    row.separator()
    row.label(text=text, translate=False, icon=icon)
    return row


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(round(seconds), 60))
