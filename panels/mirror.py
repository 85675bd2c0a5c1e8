"""The small mirror in the 3D view's corner: where to stand, and what is seen and heard."""

import math
from typing import TYPE_CHECKING

import bpy
import blf
import gpu
import numpy as np
from numpy.typing import ArrayLike

from ..core.geometry.arrays import Floats
from ..core.palette import Color
from ..ui_state import performing
from ..ui_state.main_loop import covered_width
from . import brushes

if TYPE_CHECKING:
    from ..authoring.perform.devices.device_feed import MirrorPicture
    from ..ui_state.live_flight import LiveFlight

_WIDTH, _MARGIN, _LINE = 220, 14, 22
_WHITE, _GREEN, _AMBER, _FIRE = (1.0, 1.0, 1.0), (0.35, 0.95, 0.5), (1.0, 0.72, 0.2), (1.0, 0.36, 0.2)
_BACKDROP = (0.1, 0.1, 0.11, 0.88)
_CAPTIONS = {
    "still": "Stand in the outline and flap",
    "walking": "Motion, but no flapping",
    "flying": "Flying",
    "disturbed": "Light or camera changed",
}
# The right half of a figure with outstretched arms, across from the middle and down, in picture heights.
_HALF_FIGURE = ((0.03, 0.29), (0.1, 0.33), (0.46, 0.33), (0.48, 0.365), (0.46, 0.4), (0.11, 0.43), (0.1, 1.0))


def draw() -> None:
    live, context = performing.running, bpy.context
    if live is None or context.scene.session_uid != live.scene_id:
        return
    scale = brushes.pixel_scale()
    left, bottom = covered_width(context.area, "TOOLS") + _MARGIN * scale, _MARGIN * scale
    lines = _captions(live)
    width, below = _WIDTH * scale, (len(lines) + 0.9) * _LINE * scale
    aspect = live.picture.aspect if live.picture else 0
    height = min(width / aspect, width) if aspect else 0
    try:
        brushes.rectangle(left - 4 * scale, bottom, width + 8 * scale, below + height + 4 * scale, _BACKDROP)
        if live.picture:
            corner = np.array([left + (width - height * aspect) / 2, bottom + below + height])
            _draw_picture(live.picture, corner, height)
        _draw_thrust(live, left, bottom + below - 12 * scale, width, 7 * scale)
        blf.size(0, 12 * scale)
        for number, (text, color) in enumerate(reversed(lines)):
            brushes.text(text, left + 2 * scale, bottom + (number + 0.4) * _LINE * scale, color)
    finally:
        gpu.state.blend_set("NONE")


def _captions(live: "LiveFlight") -> list[tuple[str, Color]]:
    controls, course, recorder = live.controls, live.course, live.recorders[0]
    if live.is_opening:
        return [("Opening…", _WHITE)]
    idle = _CAPTIONS[live.picture.activity] if live.picture else "Hold Up to flap"
    idle = idle if live.uses_body else "Listening"
    lean = round(controls.any_lean_degrees)
    side = f", {abs(lean)}° {'right' if lean > 0 else 'left'}" if lean else ""
    if live.picture and not live.scene and live.picture.activity != "disturbed":
        idle = f"Leaning{side}" if lean else "Lean or flap"
    text, color = (
        (f"{'Flying' if live.scene else 'Flapping'}{side}", _GREEN) if controls.flying else (idle, _WHITE)
    )
    lines = [
        (f"{text} · Shout!" if controls.flying else "Shout!", _FIRE)
        if controls.shouting and live.scene
        else (text, color)
    ]
    if course:
        clouds = (
            "Finished!" if course.is_finished else f"{len(course.rained_at)} of {len(course.clouds)} clouds"
        )
        lines.append((f"{clouds} · {course.seconds:.1f} s", _AMBER if course.is_finished else _WHITE))
    if recorder.is_recording:
        lines.append((f"● Recording {len(recorder.frames) / recorder.fps:.1f} s", _FIRE))
    return lines


def _draw_picture(picture: "MirrorPicture", top_left: Floats, height: float) -> None:
    from ..authoring.perform.devices.device_feed import MOVING_BIT

    def on_screen(places: ArrayLike) -> Floats:
        points: Floats = top_left + np.multiply(places, (height, -height))
        return points

    rows, columns = picture.pixels.shape
    pixels = np.ones((rows, columns, 4), np.float32)
    pixels[..., :3] = (picture.pixels % MOVING_BIT / (1.25 * MOVING_BIT))[..., None]
    pixels[picture.pixels >= MOVING_BIT, :3] = _GREEN if picture.activity == "flying" else _AMBER
    brushes.image(brushes.texture(pixels), top_left[0], top_left[1], height * picture.aspect, -height)

    head = [(0.07 * math.sin(turn), 0.21 + 0.085 * math.cos(turn)) for turn in np.linspace(math.pi, 0.45, 9)]
    half = np.array([*head, *_HALF_FIGURE]) * (min(1.0, picture.aspect), 1)
    for side in (-1, 1):
        _stroke(on_screen(half * (side, 1) + (picture.aspect / 2, 0)), _WHITE, 0.75, 1.5)
    if picture.centres:
        left, right = np.array(picture.centres)
        middle, up = (left + right) / 2, (right - left)[::-1] * (0.25, -0.25)
        for line in (
            (left, right),
            (middle, middle + up),
            *((end - up / 3, end + up / 3) for end in (left, right)),
        ):
            _stroke(on_screen(line), _FIRE, 1, 2.5)


def _draw_thrust(live: "LiveFlight", left: float, bottom: float, width: float, height: float) -> None:
    """Or the loudness, if nothing follows the body. The mark is where thrust equals weight."""
    from ..authoring.perform.flight import HOVER_THRUST

    brushes.rectangle(left, bottom, width, height, (*_WHITE, 0.15))
    level = live.controls.thrust if live.uses_body else live.controls.loudness
    brushes.rectangle(left, bottom, width * level, height, (*_GREEN, 1))
    if live.scene:
        brushes.rectangle(left + width * HOVER_THRUST, bottom - 2, 2, height + 4, (*_WHITE, 1))


def _stroke(points: Floats, color: Color, alpha: float, pixels: float) -> None:
    flat = np.pad(points, ((0, 0), (0, 1)))
    brushes.lines(brushes.line_batch(np.stack([flat[:-1], flat[1:]], axis=1)), color, alpha, pixels)
