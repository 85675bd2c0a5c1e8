"""Paragraphs in a panel. Blender's labels hold one line, and cut off what does not fit."""

import bisect
import functools
from typing import Any

import bpy
import blf

from ..ui_state.store import as_sentence

_MARGINS_PIXELS, _ICON_PIXELS = 64, 22
MAX_LINES = 12


def paragraph(
    layout: Any, context: Any, text: str, icon: str = "NONE", is_dim: bool = False, as_is: bool = False
) -> None:
    """Written as a sentence, unless `as_is`. Later lines are indented to clear the icon."""
    scale = context.preferences.system.ui_scale
    room = context.region.width - scale * (_MARGINS_PIXELS + _ICON_PIXELS * (icon != "NONE"))
    size = context.preferences.ui_styles[0].widget.points * scale
    column = layout.column(align=True)
    column.scale_y, column.active = 0.8, not is_dim
    for number, line in enumerate(_wrapped(text if as_is else as_sentence(text), max(room, 60), size)):
        shown = "BLANK1" if number and icon != "NONE" else icon
        column.label(text=line, translate=False, icon=shown)


def clipped(context: Any, text: str, less_pixels: float) -> str:
    """One line, cut at its end. Blender would cut out the middle, which leaves a sentence unreadable."""
    scale = context.preferences.system.ui_scale
    room = max(context.region.width - scale * (_MARGINS_PIXELS + less_pixels), 60)
    return _clipped(text[:300], room, context.preferences.ui_styles[0].widget.points * scale)


@functools.lru_cache(maxsize=256)
def _clipped(text: str, room: float, size: float) -> str:
    blf.size(0, size)
    if blf.dimensions(0, text)[0] <= room:
        return text
    length = bisect.bisect(range(len(text)), room, key=lambda end: blf.dimensions(0, f"{text[:end]}…")[0])
    return f"{text[: max(length - 1, 1)].rstrip()}…"


def width_in_units(context: Any) -> float:
    """Of a panel's contents, in the unit that Blender sizes buttons in."""
    return float((context.region.width / bpy.context.preferences.system.ui_scale - _MARGINS_PIXELS) / 20)


@functools.lru_cache(maxsize=256)
def _wrapped(text: str, room: float, size: float) -> list[str]:
    blf.size(0, size)

    def fits(line: str) -> bool:
        return bool(blf.dimensions(0, line)[0] <= room)

    lines = [""]
    for word in text.split():
        if fits(joined := f"{lines[-1]} {word}".lstrip()):
            lines[-1] = joined
        elif fits(word):
            lines.append(word)
        else:
            # A long path is broken anywhere.
            lines[-1] += " " * bool(lines[-1])
            for letter in word[:1000]:
                lines += [] if fits(lines[-1] + letter) else [""]
                lines[-1] += letter
    return lines if len(lines) <= MAX_LINES else [*lines[: MAX_LINES - 1], "…"]
