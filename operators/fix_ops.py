"""Select Elements and Fix: the only buttons that edit the user's file."""

# mypy: disable-error-code="valid-type"

import bpy
import bmesh
import numpy as np
from bpy.types import Context, Event
from mathutils import Vector, kdtree

from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError
from ..core.findings import Elements
from ..core.wording import listed
from ..ui_state import focus, validation_jobs
from ..ui_state.store import say, state
from .base import Button, Outcome, active_entry, current_entry, why_no_finding, why_not_current
from .repairs import RepairPlan, editable_mesh_object, plan_for, users_of


class SelectElements(Button):
    """Enter Edit Mode with the faces, edges or vertices at fault selected"""

    bl_idname, bl_label = "sceneproof.select_elements", "Select Elements"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        if reason := why_no_finding(context):
            return reason
        if (elements := active_entry().finding.elements) is None:
            return "This finding is about no particular faces, edges or vertices"
        obj = editable_mesh_object(elements.source)
        return "" if focus.selectable(context, obj) else f"'{obj.name}' is hidden, or cannot be selected"

    def act(self, context: Context) -> None:
        entry = active_entry()
        elements = entry.finding.elements
        assert elements
        obj = editable_mesh_object(elements.source)
        focus.leave_mode(context)
        focus.select(context, [obj])
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_mode(type=dynamic(elements.domain))
        bpy.ops.mesh.select_all(action="DESELECT")
        mesh = bmesh.from_edit_mesh(dynamic(obj.data))
        items: Dynamic = {"VERT": mesh.verts, "EDGE": mesh.edges, "FACE": mesh.faces}[elements.domain]
        items.ensure_lookup_table()
        is_same_mesh = len(items) == elements.total
        for index in elements.indices.tolist() if is_same_mesh else _nearest(items, elements):
            items[index].hide_set(False)
            items[index].select_set(True)
        mesh.select_flush_mode()
        bmesh.update_edit_mesh(dynamic(obj.data))
        if not is_same_mesh:
            self.report({"INFO"}, "The fault is in the mesh after modifiers. These are the nearest elements")


class Fix(Button):
    """Repair this in one step that can be undone, and validate the object again"""

    bl_idname, bl_label = "sceneproof.fix", "Fix"
    bl_options = {"UNDO"}

    is_confirmed: bpy.props.BoolProperty(
        name="Confirmed",
        description="Go ahead although the repair reaches other objects or has a side effect",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Dynamic) -> str:
        repair = state.entry and state.entry.finding.repair
        return f"{repair.label}.\n{cls.__doc__}" if repair else str(cls.__doc__)

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        if not (reason := why_not_current(context)):
            plan_for(active_entry().finding)
        return reason

    def invoke(self, context: Context, event: Event) -> Outcome:
        entry = active_entry()
        caution = _caution(plan_for(entry.finding), entry.finding.object)
        if not caution or not entry.finding.repair:
            return self.execute(context)
        self._entry, self.is_confirmed = entry, True
        return context.window_manager.invoke_confirm(
            self,
            event,
            title=f"{entry.finding.repair.label}?",
            message=caution,
            confirm_text="Fix",
            icon="WARNING",
        )

    def execute(self, context: Context) -> Outcome:
        outcome = super().execute(context)
        # Finishing a click would push an undo step that holds nothing. A script's call pushes none.
        return {"CANCELLED"} if self.options.is_invoke and getattr(self, "_is_deferred", False) else outcome

    def act(self, context: Context) -> None:
        entry = current_entry(context)
        if getattr(self, "_entry", entry).identity != entry.identity:
            raise SceneProofError("the findings changed while the question was open. Pick the finding again")
        plan = plan_for(entry.finding)
        if (caution := _caution(plan, entry.finding.object)) and not self.is_confirmed:
            raise SceneProofError(f"{caution} Pass is_confirmed=True to go ahead")
        # Edit Mode keeps its own copy of the mesh, and its own undo steps.
        focus.leave_mode(context)
        plan.apply()
        if plan.is_deferred:
            self._is_deferred = True
            return
        say("")
        validation_jobs.validate_again(
            context, [*entry.names, *users_of(plan.block)] if entry.names else None
        )


def _caution(plan: RepairPlan, name: str | None) -> str:
    others = [user for user in users_of(plan.block) if user != name]
    shared = f"'{plan.block.name}' is shared: {listed(others)} will change too." if others else ""
    return f"{shared} {plan.caution}".strip()


def _nearest(items: Dynamic, elements: Elements) -> set[int]:
    tree = kdtree.KDTree(len(items))
    for index, item in enumerate(items):
        corners = [item] if elements.domain == "VERT" else item.verts
        tree.insert((sum((corner.co for corner in corners), Vector()) / len(corners))[:], index)
    tree.balance()
    centres = elements.centres[np.isfinite(elements.centres).all(axis=1)]
    return {tree.find(centre)[1] for centre in centres.tolist()} - {None}
