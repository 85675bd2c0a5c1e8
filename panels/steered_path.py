"""Shows in the 3D view what Steer Bounce would bake, and how noticeable each change of it is."""

from typing import TYPE_CHECKING

import blf
import gpu
import numpy as np
from bpy.types import Context
from bpy_extras.view3d_utils import location_3d_to_region_2d

from ..core.findings import Severity
from ..core.geometry.arrays import Floats
from ..core.motion.thresholds import NOTICED
from ..core.palette import SEVERITY_COLORS, Color
from ..ui_state.main_loop import view_space
from ..ui_state.motion_results import found
from . import brushes, legend

if TYPE_CHECKING:
    from ..authoring.motion.steering import Nudge, Steering

_SAFE = 0.75
"""Above this plausibility, few viewers would notice."""
# In pixels, before the interface's scale.
_HEIGHT, _PADDING, _STEM = 20, 6, 16
_BACKDROP = (0.09, 0.09, 0.09, 0.9)


def draw(context: Context) -> None:
    if not (steering := _shown(context)):
        return
    gpu.state.blend_set("ALPHA")
    try:
        brushes.lines(_line(steering.old_path), legend.GHOST, 0.45, 1.5)
        brushes.lines(_line(steering.path), legend.LINE, 1, 3)
        marks = [(_place(steering, nudge.frame), _color(nudge)) for nudge in _changes(steering)]
        # Scrubbing plays the new path.
        marks += [
            (steering.target, legend.GHOST),
            (_place(steering, context.scene.frame_current), legend.LINE),
        ]
        brushes.dots(brushes.dot_batch(*map(np.array, zip(*marks, strict=True))), 12)
    finally:
        gpu.state.blend_set("NONE")


def draw_labels(context: Context) -> None:
    if not (steering := _shown(context)):
        return
    scale = brushes.pixel_scale()
    blf.size(0, context.preferences.ui_styles[0].widget.points * scale)
    frame = context.scene.frame_current
    labels = [(_place(steering, n.frame), _in_words(n, frame), _color(n)) for n in _changes(steering)]
    boxes: list[tuple[float, float, float]] = []
    for point, text, color in [*labels, (steering.target, "Target", legend.GHOST)]:
        if not (place := location_3d_to_region_2d(context.region, context.region_data, point.tolist())):
            continue
        width, height = blf.dimensions(0, text)[0] + 2 * _PADDING * scale, _HEIGHT * scale
        x, top = place.x - width / 2, place.y - _STEM * scale
        # They hang below the bounces, where no path is, and each below those that it would cover.
        while any(x < end and start < x + width and abs(top - y) <= height for start, end, y in boxes):
            top -= height / 4
        boxes.append((x, x + width, top))
        brushes.rectangle(place.x - scale / 2, top, scale, place.y - top, (*color, 0.7))
        brushes.rectangle(x, top - height, width, height, _BACKDROP)
        brushes.text(text, x + _PADDING * scale, top - height + _PADDING * scale, color)
    gpu.state.blend_set("NONE")


def _shown(context: Context) -> "Steering | None":
    is_here = found.steering and found.scene_id == context.scene.session_uid
    return found.steering if is_here and view_space(context.area).overlay.show_overlays else None


def _changes(steering: "Steering") -> list["Nudge"]:
    return [n for n in steering.nudges if abs(n.angle_degrees) > 0.01 or abs(n.speed_ratio - 1) > 1e-4]


def _in_words(nudge: "Nudge", frame: int) -> str:
    """In full only at the playhead, or the labels would hide the path."""
    share = f"{1 - nudge.probability:.0%}"
    if abs(nudge.frame - frame) > 1:
        return share
    return f"{share} would notice: turned {abs(nudge.angle_degrees):.0f}°, speed {nudge.speed_ratio:.0%}"


def _color(nudge: "Nudge") -> Color:
    if nudge.probability < NOTICED:
        return SEVERITY_COLORS[Severity.ERROR]
    return SEVERITY_COLORS[Severity.INFO if nudge.probability >= _SAFE else Severity.WARNING]


def _place(steering: "Steering", frame: int) -> Floats:
    return np.asarray(steering.path[np.clip(frame - steering.first_frame, 0, len(steering.path) - 1)])


def _line(path: Floats) -> gpu.types.GPUBatch:
    return brushes.line_batch(np.stack([path[:-1], path[1:]], axis=1))
