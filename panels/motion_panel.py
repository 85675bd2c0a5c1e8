"""The Motion sub-panel: Compare Proxies, Steer Bounce and Calibrate."""

from bpy.types import Context

from ..authoring.motion.motion_requests import ProxyJob, SteeringJob
from ..capture.rna import Dynamic
from ..pipeline.process.job import Job
from ..ui_state import runner
from ..ui_state.motion_results import chosen, found
from .main_panel import InTab, SubPanel, draw_progress
from .text import paragraph


class MotionPanel(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_motion", "Motion"
    bl_order = 50

    def draw(self, context: Context) -> None:
        pass


class _Tool(InTab):
    bl_parent_id = MotionPanel.bl_idname

    def start_button(self, kind: type[Job], operator: str, icon: Dynamic) -> None:
        """The top of the sidebar may be scrolled out of sight, so the progress shows here too."""
        if runner.running and runner.is_running(kind):
            draw_progress(self.layout, runner.running)
        else:
            self.layout.operator(operator, icon=icon)


class Proxies(_Tool):
    bl_idname, bl_label = "SCENEPROOF_PT_proxies", "Compare Proxies"

    def draw(self, context: Context) -> None:
        layout, comparison = self.layout, found.comparison
        row = layout.split(factor=0.36)
        row.label(text="At Once")
        row.row().prop(chosen(), "at_once", expand=True)
        self.start_button(ProxyJob, "sceneproof.compare_proxies", "MESH_ICOSPHERE")
        if not comparison:
            return
        column, best = layout.column(align=True), comparison.recommended
        for score in comparison.scores:
            plausibility = score.with_delay[str(comparison.at_once)]
            row = column.row(align=True)
            cells = row.split(factor=0.64, align=True)
            cells.active = score.passes
            cells.progress(text=f"{score.name.capitalize()}: {plausibility:.0%}", factor=plausibility)
            cost = score.cost_seconds * 1e3
            cells.label(text=f" {cost:.0f} ms" if cost >= 10 else f" {cost:.2g} ms")
            icon: Dynamic = "SOLO_ON" if score is best else "CHECKMARK"
            row.operator("sceneproof.apply_proxy", text="", icon=icon).proxy = score.name
        paragraph(layout, context, comparison.verdict, "INFO" if best else "ERROR")
        row = layout.row(align=True)
        if best:
            row.operator("sceneproof.apply_proxy", text="Apply", icon="SOLO_ON")
        row.operator("sceneproof.open_proxy_plot", icon="GRAPH")


class Steer(_Tool):
    bl_idname, bl_label = "SCENEPROOF_PT_steer", "Steer Bounce"

    def draw(self, context: Context) -> None:
        layout, steering = self.layout, found.steering
        layout.prop_search(chosen(), "target", context.scene, "objects")
        if not chosen().target:
            paragraph(layout, context, "With no target, it aims at the 3D cursor", is_dim=True)
        self.start_button(SteeringJob, "sceneproof.steer_bounce", "IPO_BOUNCE")
        if not steering:
            return
        paragraph(layout, context, steering.verdict, "CHECKMARK" if steering.is_plausible else "ERROR")
        if steering.is_plausible:
            scores = ", ".join(f"{name} {value:.2f}" for name, value in steering.scores.items())
            paragraph(layout, context, f"Plausibility: {scores}", is_dim=True)
            layout.operator("sceneproof.bake_steering", icon="KEYFRAME_HLT")


class CalibrationPanel(_Tool):
    bl_idname, bl_label = "SCENEPROOF_PT_calibration", "Calibrate"

    def draw(self, context: Context) -> None:
        self.layout.grid_flow(columns=3, row_major=True, align=True).prop(chosen(), "kinds")
        self.layout.prop(chosen(), "rounds")
        self.layout.operator("sceneproof.calibrate", icon="HIDE_OFF")
