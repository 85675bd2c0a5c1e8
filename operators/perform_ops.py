"""Start and Stop of the Perform panel, and the keys in between."""

from typing import Any

import bpy

from ..core.errors import SceneProofError
from ..ui_state import performing
from .base import Button

_KEYS = {
    **dict.fromkeys(("UP_ARROW", "W"), "flap"),
    **dict.fromkeys(("LEFT_ARROW", "A"), "left"),
    **dict.fromkeys(("RIGHT_ARROW", "D"), "right"),
    "SPACE": "shout",
}


class Start(Button, bpy.types.Operator):
    """Open the camera and the microphone, and fly. Nothing is filmed or recorded but the flight"""

    bl_idname, bl_label = "sceneproof.perform_start", "Start"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if performing.running:
            return "A performance is running"
        if context.mode != "OBJECT":
            return "Switch to Object Mode"
        return "" if performing.flyer_name(context) else "Choose an object or a camera to fly"

    def execute(self, context: Any) -> set[str]:
        try:
            performing.start(context)
        except SceneProofError as error:
            performing.say(str(error), is_problem=True)
            self.report({"ERROR"}, performing.status.message)
            return {"CANCELLED"}
        if context.window and not bpy.app.background:
            if context.screen.is_animation_playing:
                bpy.ops.screen.animation_cancel(restore_frame=False)
            bpy.ops.sceneproof.perform_keys("INVOKE_DEFAULT")
        return {"FINISHED"}


class Stop(Button, bpy.types.Operator):
    """Release the devices and put the flyer back. A recorded take is kept"""

    bl_idname, bl_label = "sceneproof.perform_stop", "Stop"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if performing.running else "No performance is running"

    def act(self, context: Any) -> None:
        performing.stop()


class Keys(bpy.types.Operator):
    """Hears the keys while a performance runs"""

    bl_idname, bl_label = "sceneproof.perform_keys", "Perform"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Any, event: Any) -> set[str]:
        self._live = performing.running
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> set[str]:
        live = performing.running
        if live is None or live is not self._live:
            return {"FINISHED", "PASS_THROUGH"}
        if event.type == "WINDOW_DEACTIVATE":
            # Their release would go to another window.
            live.keys.clear()
        elif event.type == "ESC" and event.value == "PRESS":
            performing.stop()
            return {"FINISHED"}
        elif event.type in _KEYS and event.value == "RELEASE":
            live.keys.pop(event.type, None)
        elif event.type in _KEYS and not (event.ctrl or event.alt or event.oskey):
            if event.value == "PRESS":
                live.keys[event.type] = _KEYS[event.type]
            return {"RUNNING_MODAL"}
        return {"PASS_THROUGH"}


CLASSES = (Start, Stop, Keys)
