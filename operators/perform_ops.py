"""Start and Stop of the Perform panel, and the keys in between."""

import bpy
from bpy.types import Context, Event

from ..capture.rna import dynamic
from ..core.errors import SceneProofError
from ..ui_state import performing
from .base import Button, Outcome

_KEYS = {
    **dict.fromkeys(("UP_ARROW", "W"), "flap"),
    **dict.fromkeys(("LEFT_ARROW", "A"), "left"),
    **dict.fromkeys(("RIGHT_ARROW", "D"), "right"),
    "SPACE": "shout",
}


class Start(Button):
    """Open the camera and the microphone, and fly. Nothing is filmed or recorded but the flight"""

    bl_idname, bl_label = "sceneproof.perform_start", "Start"
    requires = {
        "A performance is running": lambda _: not performing.running,
        "Switch to Object Mode": lambda context: context.mode == "OBJECT",
        "Choose an object or a camera to fly": performing.flyer_name,
    }

    def execute(self, context: Context) -> Outcome:
        try:
            performing.start(context)
        except SceneProofError as error:
            performing.say(str(error), is_problem=True)
            self.report({"ERROR"}, performing.status.message)
            return {"CANCELLED"}
        if context.window and not bpy.app.background:
            if context.screen.is_animation_playing:
                bpy.ops.screen.animation_cancel(restore_frame=False)
            dynamic(bpy.ops).sceneproof.perform_keys("INVOKE_DEFAULT")
        return {"FINISHED"}


class Stop(Button):
    """Release the devices and put the flyer back. A recorded flight is kept"""

    bl_idname, bl_label = "sceneproof.perform_stop", "Stop"
    requires = {"No performance is running": lambda _: performing.running}

    def act(self, context: Context) -> None:
        performing.stop()


class Keys(bpy.types.Operator):
    """Reads the keys while a performance runs"""

    bl_idname, bl_label = "sceneproof.perform_keys", "Perform"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, event: Event) -> Outcome:
        self._live = performing.running
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Outcome:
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
