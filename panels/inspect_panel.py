"""The Inspect sub-panel: the evidence itself, and each family of checks on its own."""

from collections import Counter

from bpy.types import Context, Header, UILayout

from ..capture.rna import dynamic
from ..core.wording import count
from ..ui_state import choices, inspect_jobs
from ..ui_state.rows import family_label
from ..ui_state.store import options, state
from .main_panel import SubPanel
from .text import paragraph


class Inspect(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_inspect", "Inspect"
    bl_order = 40

    def draw(self, context: Context) -> None:
        _draw_sweep(self.layout.box())
        _draw_cloud(self.layout.box(), context)
        _draw_families(self.layout.box())


def draw_pass_switch(header: Header, context: Context) -> None:
    """Appended to the image editor's header, whose window may cover the sidebar."""
    if state.sweeps and inspect_jobs.is_sweep(dynamic(context.space_data).image):
        if len(state.sweeps) > 1:
            _draw_choice(header.layout)
        _draw_passes(header.layout.row(align=True))


def _draw_choice(layout: UILayout) -> None:
    is_scene = any("shadow" in sweep.sheets for sweep in state.sweeps.values())
    layout.prop(options(), "swept_object", text="", icon="CAMERA_DATA" if is_scene else "OBJECT_DATA")


def _draw_passes(layout: UILayout) -> None:
    sweep = inspect_jobs.chosen_sweep()
    for name, (label, _) in sweep.labels.items() if sweep else ():
        layout.operator("sceneproof.open_pass", text=label, depress=name == state.open_pass).name = name


def _draw_sweep(layout: UILayout) -> None:
    row = layout.split(factor=0.62, align=True)
    row.operator("sceneproof.render_sweep", icon="RENDER_STILL")
    row.prop(options(), "engine", text="")
    layout.row().prop(options(), "swept", expand=True)
    if options().swept == "SCENE":
        layout.prop(options(), "automatic_views")
    if not state.sweeps:
        return
    _draw_choice(layout)
    _draw_passes(layout.grid_flow(row_major=True, columns=2, even_columns=True, align=True))
    layout.operator("sceneproof.save_passes", text="Save Passes…", icon="FILE_IMAGE")


def _draw_cloud(layout: UILayout, context: Context) -> None:
    row = layout.row(align=True)
    row.operator("sceneproof.build_cloud", icon="OUTLINER_DATA_POINTCLOUD")
    if not (cloud := state.cloud):
        return
    row.operator("sceneproof.clear_cloud", text="", icon="X")
    layout.row().prop(options(), "cloud_colors", expand=True)
    segments = count(int(cloud.segments.max(initial=-1)) + 1, "segment")
    paragraph(
        layout, context, f"{cloud.object}: {count(len(cloud.points), 'point')} in {segments}", is_dim=True
    )
    layout.operator("sceneproof.export_cloud", text="Export PLY…", icon="EXPORT")


def _draw_families(layout: UILayout) -> None:
    entries = state.results.found if state.results else ()
    found = Counter(entry.finding.check.partition(".")[0] for entry in entries)
    built_in, preferences = {check.family for check in choices.validating_checks()}, choices.preferences()
    column = layout.column(align=True)
    for family in choices.families():
        # Only the worker knows which families a studio's checks are in.
        if family in built_in or (preferences and preferences.checks_folder):
            row = column.split(factor=0.72)
            amount = f"  ({found[family]:,})" if found[family] else ""
            row.prop(options(), f"use_{family}", text=family_label(family) + amount)
            row.operator("sceneproof.run_family").family = family
