"""Compare Proxies, Steer Bounce and Calibrate in the sidebar."""

from contextlib import ExitStack
from typing import Any

import bpy

from ...operators import calibration_ops, motion_ops
from ...panels import motion_panel as panels
from ...ui_state import playhead
from ...ui_state.motion_results import forget
from ..classes import register_classes

_KINDS = (
    ("angle", "Angle", "Bodies that leave in the wrong direction. About 5 minutes"),
    ("speed", "Speed", "Bodies that leave too fast or too slowly. About 3 minutes"),
    ("spin", "Spin", "Bodies that spin too fast or too slowly. About 7 minutes"),
    ("gap", "Gap", "Bodies that do not touch, or that overlap. About 5 minutes"),
    ("delay", "Delay", "A wait between contact and response. About 2 minutes"),
)


class MotionOptions(bpy.types.PropertyGroup):
    at_once: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name="At Once",
        description="How many collisions a frame must afford before their cost shows as a delay",
        items=[(count, count, f"{count} collisions in one frame") for count in ("10", "50", "100")],
    )
    target: bpy.props.StringProperty(  # type: ignore[valid-type]
        name="Target", description="The object on which the body is to land"
    )
    kinds: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name="Distortions",
        description="Whose thresholds to measure. Shift-click to choose several",
        items=_KINDS,
        options={"ENUM_FLAG"},
        default={"angle"},
    )
    rounds: bpy.props.IntProperty(  # type: ignore[valid-type]
        name="Rounds",
        description="How often to repeat every staircase. The results are averaged",
        default=1,
        min=1,
        max=50,
    )


def register(undo: ExitStack) -> None:
    register_classes((MotionOptions, *motion_ops.CLASSES, *calibration_ops.CLASSES, *panels.CLASSES), undo)
    bpy.types.WindowManager.sceneproof_motion = bpy.props.PointerProperty(type=MotionOptions)
    undo.callback(delattr, bpy.types.WindowManager, "sceneproof_motion")
    bpy.app.handlers.load_pre.append(_forget)
    undo.callback(bpy.app.handlers.load_pre.remove, _forget)
    undo.callback(_forget)


@bpy.app.handlers.persistent
def _forget(*_: Any) -> None:
    calibration_ops.stop()
    playhead.stop()
    forget()
