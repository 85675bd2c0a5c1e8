"""Choosing what a performer drives, Start and Stop, and the keys in between."""

# mypy: disable-error-code="valid-type"

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Context, Event

from ..authoring.perform.blender.drive_rows import ENDS, SIGNALS, rows_of, set_drive
from ..authoring.perform.blender.drive_targets import check_keyable, is_angle, suggested_range
from ..authoring.perform.take import Signal
from ..authoring.tuning.blender.tunables import Tunable, resolve
from ..capture.rna import dynamic
from ..core.errors import SceneProofError
from ..ui_state import performing
from ..ui_state.store import as_sentence
from .base import Button, Outcome, Requirements

_KEYS = {
    **dict.fromkeys(("UP_ARROW", "W"), "flap"),
    **dict.fromkeys(("LEFT_ARROW", "A"), "left"),
    **dict.fromkeys(("RIGHT_ARROW", "D"), "right"),
    "SPACE": "shout",
}
_IDLE: Requirements = {"A performance is running": lambda _: not performing.running}
_RUNNING: Requirements = {"No performance is running": lambda _: performing.running}


class AddDrive(Button):
    """Let leaning, flapping or your voice drive this property, and record it as keys"""

    bl_idname, bl_label = "sceneproof.add_drive", "Drive by Performing"
    bl_options = {"UNDO", "INTERNAL"}
    requires = _IDLE

    path: StringProperty(name="Path", description="Its full data path", options={"SKIP_SAVE"})
    signal: EnumProperty(name="Signal", items=dynamic(SIGNALS))
    low: FloatProperty(description="The value at the signal's low end", precision=3, options={"SKIP_SAVE"})
    high: FloatProperty(description="The value at the signal's high end", precision=3, options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Outcome:
        try:
            channels = self._channels()
        except SceneProofError as error:
            self.report({"ERROR"}, as_sentence(str(error)))
            return {"CANCELLED"}
        self._suggested = (0.0, 0.0)
        self.check(context)
        title = channels[0].label if len(channels) == 1 else channels[0].label.rpartition(" ")[0]
        return context.window_manager.invoke_props_dialog(self, title=title, confirm_text="Drive", width=340)

    def check(self, context: Context) -> bool:
        """The range follows the signal until it is edited. Each channel of a colour gets its own."""
        channels = resolve(self.path).channels()
        if len(channels) == 1 and (self.low, self.high) == self._suggested:
            self.low, self.high = suggested_range(channels[0], Signal(self.signal))
            self._suggested = self.low, self.high
        return True

    def draw(self, context: Context) -> None:
        self.layout.row().prop(self, "signal", expand=True)
        if len(channels := resolve(self.path).channels()) == 1:
            column = self.layout.column(align=True)
            for name, end in zip(("low", "high"), ENDS[Signal(self.signal)], strict=True):
                column.prop(self, name, text=end + " (°)" * is_angle(channels[0]))

    def act(self, context: Context) -> None:
        signal = Signal(self.signal)
        for channel in self._channels():
            low, high = (
                getattr(self, name) if self.properties.is_property_set(name) else suggested
                for name, suggested in zip(("low", "high"), suggested_range(channel, signal), strict=True)
            )
            if low != high:
                performing.options().row = set_drive(context.scene, channel, signal, low, high)
            elif not channel.is_color:
                raise SceneProofError(f"'{channel.label}' would not move between {low:g} and {high:g}")
        performing.say("")
        self.report({"INFO"}, "Press Start under Perform, in the sidebar's SceneProof tab")

    def _channels(self) -> list[Tunable]:
        channels = resolve(self.path).channels()
        for channel in channels:
            check_keyable(channel)
        return channels


class RemoveDrive(Button):
    """Stop driving this property. Its keys stay"""

    bl_idname, bl_label = "sceneproof.remove_drive", "Remove"
    bl_options = {"UNDO", "INTERNAL"}
    requires = {
        **_IDLE,
        "Pick a property in the list": lambda context: performing.options().row < len(rows_of(context.scene)),
    }

    def act(self, context: Context) -> None:
        options = performing.options()
        rows_of(context.scene).remove(options.row)
        options.row = max(options.row - 1, 0)


class Start(Button):
    """Open the camera or the microphone, and perform. No picture or sound is kept"""

    bl_idname, bl_label = "sceneproof.perform_start", "Start"
    requires = {
        **_IDLE,
        "Switch to Object Mode or Pose Mode": lambda context: context.mode in ("OBJECT", "POSE"),
        "Choose an object or a camera to fly": lambda context: (
            not performing.is_flown(context) or performing.flyer_name(context)
        ),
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
    """Release the devices and put everything back. A recording is kept"""

    bl_idname, bl_label = "sceneproof.perform_stop", "Stop"
    requires = _RUNNING

    def act(self, context: Context) -> None:
        performing.stop()


class Discard(Button):
    """Stop, and keep nothing of this performance"""

    bl_idname, bl_label = "sceneproof.perform_cancel", "Cancel"
    requires = _RUNNING

    def act(self, context: Context) -> None:
        performing.cancel()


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
