"""Registers the Perform panel, with its settings and its mirror."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from ...operators.perform_ops import CLASSES
from ...panels import mirror
from ...panels.perform_panel import Perform
from ...ui_state import performing
from ..classes import register_classes

_BODIES = (
    ("CAMERA", "Camera", "Flap and lean before a webcam"),
    ("VIDEO", "Video File", "Play a recorded performance"),
    ("KEYBOARD", "Keyboard", "Fly with the arrow keys, or with W, A and D"),
)
_VOICES = (
    ("MICROPHONE", "Microphone", "Shout into a microphone"),
    ("FILE", "Sound File", "Play a recorded voice, or the sound of a video"),
    ("NONE", "Space Bar Only", "Open no microphone"),
)
_MODES = (
    ("3D", "3D", "Flapping lifts and drives forward, and leaning turns"),
    ("2D", "2D", "Stay in one upright plane, and lean to go sideways"),
)
_KEEPS = (
    ("KEYFRAMES", "Keyframes", "Animate the flyer from the current frame on, replacing its keys there"),
    ("WALKTHROUGH", "Walkthrough", "Keep what the flyer saw as a walkthrough, which validation replays"),
)


class PerformOptions(bpy.types.PropertyGroup):
    if not TYPE_CHECKING:
        flyer: StringProperty(
            name="Flyer", description="What flies. If empty: the course's flyer, or the active object"
        )
        mode: EnumProperty(name="Flight", items=_MODES)
        speed: FloatProperty(
            name="Speed",
            description="Scales the flight to the scene",
            default=1,
            min=0.001,
            soft_max=10,
            max=1000,
        )
        clearance: FloatProperty(
            name="Clearance",
            description="How far the flyer's middle stays from surfaces. Zero takes it from the flyer's size",
            subtype="DISTANCE",
            min=0,
        )
        body: EnumProperty(name="Body", items=_BODIES)
        camera: IntProperty(name="Number", description="Which camera. The first is 0", min=0, max=63)
        video: StringProperty(name="Video", subtype="FILE_PATH")
        mirror: BoolProperty(name="Mirror", description="Swap left and right, as is done for a camera")
        voice: EnumProperty(name="Voice", items=_VOICES)
        microphone: StringProperty(name="Name", description="Any part of the microphone's name")
        audio: StringProperty(name="Sound", subtype="FILE_PATH")
        record: BoolProperty(
            name="Record", description="Keep the flight when it stops. Switch it on before or after Start"
        )
        keep: EnumProperty(name="Keep As", items=_KEEPS)


def register(undo: ExitStack) -> None:
    register_classes((PerformOptions, *CLASSES, Perform), undo)
    bpy.types.WindowManager.sceneproof_perform = PointerProperty(type=PerformOptions)
    undo.callback(delattr, bpy.types.WindowManager, "sceneproof_perform")
    handlers = bpy.app.handlers
    for hook, function in (
        (handlers.load_pre, performing.abandon),
        (handlers.save_pre, performing.put_back),
        (handlers.undo_pre, performing.put_back),
        (handlers.redo_pre, performing.put_back),
    ):
        hook.append(function)
        undo.callback(hook.remove, function)
    view = bpy.types.SpaceView3D
    undo.callback(
        view.draw_handler_remove, view.draw_handler_add(mirror.draw, (), "WINDOW", "POST_PIXEL"), "WINDOW"
    )
    undo.callback(performing.abandon)
