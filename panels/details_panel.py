"""The active finding in full: its words, its pictures and what can be done about it."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.types import Context, Event, UILayout

from ..capture.rna import Dynamic
from ..core.findings import Finding, Severity, picture_caption
from ..core.wording import count, listed
from ..reports.details import rule_of, shown_sides
from ..ui_state import choices
from ..ui_state.results import ListedFinding
from ..ui_state.rows import Kind, Row
from ..ui_state.store import state
from .clip_loop import loop
from .icons import picture_icon, png_icon, severity_icon
from .text import paragraph, width_in_units

_PICTURE_TIPS = {
    "approved": "As it was approved, or before the export",
    "now": "As it is now, or after the export",
    "difference": "Where the two differ: the brighter, the more",
    "fault": "Where the fault is",
    "plot": "The approved curve beside the present one. The frames that differ are shaded",
    "consistency": "How well each place agrees with the approved look: the brighter, the worse",
    "confidence": "How much approved evidence there is for each place: the brighter, the more",
}
MAX_COLUMNS, MAX_DIFFERENCES = 3, 5
_LARGE_UNITS = 16


class EnlargePictures(bpy.types.Operator):
    """Show the pictures large"""

    bl_idname, bl_label = "sceneproof.enlarge_pictures", "Enlarge Pictures"
    bl_options = {"INTERNAL"}

    picture: bpy.props.StringProperty(name="Picture", description="The one that was clicked")

    @classmethod
    def description(cls, context: Context, properties: Dynamic) -> str:
        return f"{_PICTURE_TIPS.get(properties.picture, 'A picture')}.\nClick to enlarge"

    def invoke(self, context: Context, event: Event) -> object:
        width = (_LARGE_UNITS * 20 + 16) * _columns(_pictures(state.entry))
        return context.window_manager.invoke_popup(self, width=width)

    def execute(self, context: Context) -> set[str]:
        return {"FINISHED"}

    def draw(self, context: Context) -> None:
        if entry := state.entry:
            self.layout.label(
                text=f"{entry.finding.object or 'Scene'}: {entry.finding.message}", translate=False
            )
            row = self.layout.grid_flow(row_major=True, columns=_columns(_pictures(entry)), even_columns=True)
            for name in _pictures(entry):
                column = row.column()
                column.template_icon(picture_icon(entry, name), scale=_LARGE_UNITS)
                caption = column.row()
                caption.alignment = "CENTER"
                caption.label(text=picture_caption(entry.finding, name))


class PlayClips(bpy.types.Operator):
    """Play the changed clip beside the approved one, or stop both at the worst frame"""

    bl_idname, bl_label = "sceneproof.play_clips", "Play Both"
    bl_options = {"INTERNAL"}

    def execute(self, context: Context) -> set[str]:
        loop.is_paused = not loop.is_paused
        return {"FINISHED"}


def draw(layout: UILayout, context: Context, row: Row) -> None:
    if row.kind is Kind.FOLD:
        _draw_fold(layout, context, row)
        return
    entry = row.entries[0]
    found, is_stale = entry.finding, state.is_stale(entry)
    header = layout.row()
    name = found.object or "The whole scene"
    header.label(text=name, translate=False, icon_value=severity_icon(found.severity))
    check = header.row()
    check.alignment, check.active = "RIGHT", False
    check.label(text=found.check, translate=False)
    if is_stale:
        paragraph(layout, context, "Out of date: the object changed after it was validated", "TIME")
    # Above the words and pictures, whose height varies, so that the buttons stay under the pointer.
    if found.change_id:
        _draw_decision(layout, "Accept This Change")
    paragraph(layout, context, found.message, is_dim=is_stale)
    if names := _pictures(entry):
        _draw_pictures(layout, context, entry, names)
    if found.differences:
        _draw_differences(layout, context, found)
    if found.cause:
        paragraph(layout, context, f"Likely cause: {found.cause}", "QUESTION", is_stale)
    if found.fix:
        paragraph(layout, context, found.fix, "TOOL_SETTINGS", is_stale)
    if rule := rule_of(found):
        paragraph(
            layout, context, f"Rule: {rule}", "LOCKED" if not found.is_approvable else "FILTER", is_stale
        )
    if found.related:
        paragraph(layout, context, f"With {listed(found.related, 5)}", "LINKED", is_stale)
    for echo in entry.joins[1:]:
        paragraph(layout, context, f"Also {echo.finding.check}: {echo.finding.message}", "DUPLICATE", True)
    _draw_actions(layout, entry)


def _pictures(entry: ListedFinding | None) -> list[str]:
    illustration = entry and entry.finding.illustration
    return list(illustration.pictures) if illustration else []


def _columns(names: list[str]) -> int:
    return 2 if len(names) == 4 else min(max(len(names), 1), MAX_COLUMNS)


def _draw_pictures(layout: UILayout, context: Context, entry: ListedFinding, names: list[str]) -> None:
    grid = layout.grid_flow(row_major=True, columns=_columns(names), even_columns=True, align=True)
    playback = entry.finding.illustration and entry.finding.illustration.playback
    due = loop.picture_of(playback) if playback and not loop.is_paused else None
    for name in names:
        cell, film = grid.column(align=True), playback and playback.films.get(name)
        icon = png_icon(film[due]) if film and due is not None else picture_icon(entry, name)
        cell.template_icon(icon, scale=min(width_in_units(context) / _columns(names) + 0.1, 7))
        caption = picture_caption(entry.finding, name)
        cell.operator(EnlargePictures.bl_idname, text=caption, emboss=False).picture = name
    if playback:
        text = "Play Both" if due is None else f"Frame {playback.frames[due]:.0f}"
        layout.operator(PlayClips.bl_idname, text=text, icon="PLAY" if due is None else "PAUSE")


def _draw_differences(layout: UILayout, context: Context, found: Finding) -> None:
    box = layout.box()
    for each in found.differences[:MAX_DIFFERENCES]:
        change = f"{each.label}: {' → '.join(shown_sides(each)) or 'changed'}"
        paragraph(box, context, change, "RNA", as_is=True)
    if (rest := len(found.differences) - MAX_DIFFERENCES) > 0:
        paragraph(box, context, f"and {rest:,} more, in the report", is_dim=True, as_is=True)


def _draw_decision(layout: UILayout, text: str) -> None:
    row = layout.split(factor=0.64, align=True)
    row.operator("sceneproof.accept", text=text, icon="CHECKMARK")
    row.operator("sceneproof.revert", icon="LOOP_BACK")


def _draw_actions(layout: UILayout, entry: ListedFinding) -> None:
    found, column = entry.finding, layout.column()
    if found.repair:
        column.operator("sceneproof.fix", text=f"Fix: {found.repair.label}", translate=False, icon="MODIFIER")
    can_waive = found.severity is not Severity.INFO
    row = column.split(factor=0.68) if can_waive and found.elements else column.row()
    if found.elements:
        row.operator("sceneproof.select_elements", icon="EDITMODE_HLT")
    if can_waive:
        row.operator("sceneproof.waive", text="Waive…")


def _draw_fold(layout: UILayout, context: Context, row: Row) -> None:
    check_id = row.entries[0].finding.check
    objects = list(dict.fromkeys(entry.finding.object for entry in row.entries if entry.finding.object))
    layout.label(text=row.label, translate=False, icon_value=severity_icon(row.severity))
    if row.entries[0].finding.change_id:
        _draw_decision(layout, f"Accept These {len(row.entries):,}")
    if row.objects:
        for word, entry in (("Most", row.entries[0]), ("Least", row.entries[-1])):
            found = entry.finding
            lead = f"{word}, {found.object}" if found.kind_of_edit and found.spans else found.object
            paragraph(layout, context, f"{lead}: {found.message}")
    for check in () if row.objects else choices.checks():
        if check.id == check_id:
            paragraph(layout, context, check.described().summary)
    where = f", on {listed(objects)}" if objects else ""
    paragraph(layout, context, f"{count(len(row.entries), 'finding')}{where}", is_dim=True)
