"""The flat part of the highlights: a pin on each fault, and the legend in the viewport's corner."""

import functools
from typing import Any

import blf
import gpu
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader

from ..core.findings import Severity
from ..core.palette import HEAT_RAMP, Color
from ..core.wording import count
from ..ui_state.results import ListedFinding
from ..ui_state.store import state
from . import brushes
from .highlights import UNSEEN, Highlights
from .icons import BADGE_PIXELS, badge

GHOST: Color = (0.9, 0.97, 1.0)
LINE: Color = (1.0, 0.25, 0.85)
_LINE_COLORS = {"ghost": GHOST, "line": LINE, "unseen": UNSEEN}

# In pixels, before the interface's scale.
_LINE, _PADDING, _BADGE, _SWATCH, _STEM = 21, 10, 16, 34, 24
_BACKDROP = (0.09, 0.09, 0.09, 0.97)
_QUAD = ((0, 0), (1, 0), (0, 1), (1, 1))


def draw(context: Any, shown: Highlights) -> None:
    blf.size(0, context.preferences.ui_styles[0].widget.points * brushes.pixel_scale())
    try:
        _draw_pins(context, shown)
        _draw_legend(context, shown)
    finally:
        gpu.state.blend_set("NONE")


def release() -> None:
    _texture.cache_clear()
    _badge_batch.cache_clear()


def _draw_pins(context: Any, shown: Highlights) -> None:
    scale = brushes.pixel_scale()
    pins: list[tuple[ListedFinding, Any]] = []
    for entry in reversed(shown.pins):
        place = location_3d_to_region_2d(context.region, context.region_data, entry.finding.location)
        is_in_view = place and 0 <= place.x < context.region.width and 0 <= place.y < context.region.height
        if is_in_view and all((place - other).length > _BADGE * scale for _, other in pins):
            pins.append((entry, place))
    for entry, place in reversed(pins):
        found = entry.finding
        # The badge stands off, so that it does not cover the fault.
        x, foot = round(place.x), round(place.y + 4 * scale)
        y, half = foot + _STEM * scale, (_BADGE / 2 + 3) * scale
        has_name = entry is state.entry and found.object
        extra = blf.dimensions(0, found.object)[0] + 8 * scale if has_name else 0
        _rectangle(x - scale, foot, 2 * scale, _STEM * scale, _BACKDROP)
        _rectangle(x - half, y, 2 * half + extra, 2 * half, _BACKDROP)
        _badge(found.severity, x - _BADGE / 2 * scale, y + 3 * scale)
        if has_name:
            _text(found.object or "", x + half + 2 * scale, y + 7 * scale)


def _draw_legend(context: Any, shown: Highlights) -> None:
    rows: list[tuple[Severity | str, str]] = [
        (severity, count(shown.counts[severity], severity.value))
        for severity in Severity
        if shown.counts[severity]
    ]
    if shown.heat:
        is_measure = shown.heat_label[:1].isdigit()
        rows.append(("heat", f"Deviation, up to {shown.heat_label}" if is_measure else "Deviation"))
    rows += [("line", label) for label in sorted(shown.line_labels)]
    rows += [("ghost", label) for label in sorted(shown.ghost_labels)]
    if shown.unseen:
        rows.append(("unseen", "Surface that no sweep sees"))
    if shown.stale:
        rows.append(("", f"{shown.stale:,} out of date, not shown"))
    if not rows:
        return
    scale = brushes.pixel_scale()
    overlaps = context.preferences.system.use_region_overlap
    tools = sum(region.width for region in context.area.regions if region.type == "TOOLS" and overlaps)
    left, bottom = tools + _PADDING * scale, 4 * _PADDING * scale
    width = max(blf.dimensions(0, text)[0] for _, text in rows) + (_SWATCH + 3 * _PADDING) * scale
    _rectangle(left, bottom, width, (len(rows) * _LINE + _PADDING) * scale, _BACKDROP)
    x = left + _PADDING * scale
    for number, (mark, text) in enumerate(reversed(rows)):
        y = bottom + (_PADDING / 2 + number * _LINE + 2) * scale
        if isinstance(mark, Severity):
            _badge(mark, x + (_SWATCH - _BADGE) / 2 * scale, y)
        elif mark == "heat":
            _ramp(x, y + 4 * scale, _SWATCH * scale, 8 * scale)
        elif mark in _LINE_COLORS:
            _rectangle(x, y + 7 * scale, _SWATCH * scale, 2 * scale, (*_LINE_COLORS[mark], 1))
        _text(text, x + (_SWATCH + _PADDING) * scale, y + 4 * scale)


def _text(text: str, x: float, y: float) -> None:
    blf.color(0, 0.93, 0.93, 0.93, 1)
    blf.position(0, round(x), round(y), 0)
    blf.draw(0, text)


def _rectangle(x: float, y: float, width: float, height: float, color: tuple[float, ...]) -> None:
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    shader.uniform_float("color", color)
    # Drawing text switches blending off.
    gpu.state.blend_set("ALPHA")
    corners = [(x + u * width, y + v * height) for u, v in _QUAD]
    batch_for_shader(shader, "TRI_STRIP", {"pos": corners}).draw(shader)


def _ramp(x: float, y: float, width: float, height: float) -> None:
    shader = gpu.shader.from_builtin("SMOOTH_COLOR")
    corners = [(across, up) for across in np.linspace(x, x + width, len(HEAT_RAMP)) for up in (y, y + height)]
    colors = [(*color, 1) for color in HEAT_RAMP for _ in range(2)]
    batch_for_shader(shader, "TRI_STRIP", {"pos": corners, "color": colors}).draw(shader)


def _badge(severity: Severity, x: float, y: float) -> None:
    shader = gpu.shader.from_builtin("IMAGE")
    shader.uniform_sampler("image", _texture(severity))
    gpu.state.blend_set("ALPHA")
    with gpu.matrix.push_pop():
        gpu.matrix.translate((round(x), round(y)))
        gpu.matrix.scale_uniform(_BADGE * brushes.pixel_scale())
        _badge_batch().draw(shader)


@functools.cache
def _badge_batch() -> Any:
    return batch_for_shader(gpu.shader.from_builtin("IMAGE"), "TRI_STRIP", {"pos": _QUAD, "texCoord": _QUAD})


@functools.cache
def _texture(severity: Severity) -> Any:
    colors, alpha = np.split(badge(severity), [3], axis=-1)
    pixels = np.concatenate([brushes.linear(colors), alpha], axis=-1, dtype=np.float32).ravel()
    buffer = gpu.types.Buffer("FLOAT", len(pixels), pixels)
    return gpu.types.GPUTexture((BADGE_PIXELS, BADGE_PIXELS), format="RGBA16F", data=buffer)
