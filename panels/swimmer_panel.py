"""The Swimmer sub-panel, and its entry in the Add menu."""

from bpy.types import Context, Menu, Object, UILayout

from ..authoring.swimmer import swimmer_rig
from ..authoring.swimmer.parameters import FACTS
from ..capture.rna import dynamic
from ..ui_state import rating_session
from .main_panel import SubPanel
from .text import paragraph

_GROUPS = ("Speed", "Steering", "Waves", "Tail", "Barrel Rolls", "Chatter", "Viewer")


class Swimmer(SubPanel):
    bl_idname, bl_label = "SCENEPROOF_PT_swimmer", "Swimmer"
    bl_order, bl_options = 61, set()

    @classmethod
    def poll(cls, context: Context) -> bool:
        # Raters never see numbers.
        return bool(swimmer_rig.active_rig(context)) and not rating_session.current

    def draw(self, context: Context) -> None:
        layout, rig = self.layout, swimmer_rig.active_rig(context)
        if not swimmer_rig.is_swimmer(rig) or context.mode == "POSE":
            layout.operator("sceneproof.swim_with_bones", icon="BONE_DATA")
        if not swimmer_rig.is_swimmer(rig):
            return
        if not swimmer_rig.is_live(rig):
            paragraph(
                layout, context, "It plays an action of its own, which the settings leave alone", is_dim=True
            )
            layout.operator("sceneproof.swim_live", icon="PLAY")
            return
        layout.operator("sceneproof.bake_swim", icon="ACTION")
        row = layout.row()
        _setting(row, rig, swimmer_rig.SEED, "Seed")
        _setting(row, rig, swimmer_rig.IN_PLACE, "In Place")
        for group in _GROUPS:
            header, body = layout.panel(f"sceneproof_swimmer_{group}", default_closed=group != _GROUPS[0])
            header.label(text=group)
            if not body:
                continue
            column = body.column(align=True)
            for name in (name for name, facts in FACTS.items() if facts["group"] == group):
                _setting(column, rig, name, _label(name))
            if group == "Viewer":
                _setting(body.column(align=True), rig, swimmer_rig.VIEWER, "Viewer")
                body.operator("sceneproof.viewer_from_camera", icon="CAMERA_DATA")


def draw_add_entry(menu: Menu, context: Context) -> None:
    menu.layout.operator("sceneproof.add_swimmer", icon="MOD_OCEAN")


def _setting(layout: UILayout, rig: Object, name: str, label: str) -> None:
    if name in dynamic(rig):
        layout.prop(rig, f'["{name}"]', text=label)


def _label(name: str) -> str:
    """Without what the group's heading says, to fit the sidebar."""
    for said in ("barrel_roll_", "near_player_", "swim_", "tail_", "range_", "default_rotate_to_"):
        name = name.replace(said, "")
    return name.replace("_", " ").title()
