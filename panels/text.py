"""Paragraphs in a panel. Blender's labels hold one line, and cut off what does not fit."""

import bisect
import functools
from typing import TYPE_CHECKING

import bpy
import blf
from bpy.types import Context, UILayout

from ..ui_state.store import as_sentence

if TYPE_CHECKING:
    from bpy.stub_internal.rna_enums import IconItems as Icon

_MARGINS_PIXELS, _ICON_PIXELS = 64, 22
MAX_LINES = 12


def paragraph(
    layout: UILayout,
    context: Context,
    text: str,
    icon: "Icon" = "NONE",
    is_dim: bool = False,
    as_is: bool = False,
) -> None:
    """Written as a sentence, unless `as_is`. Later lines are indented to clear the icon."""
    room, size = _room_and_size(context, _ICON_PIXELS * (icon != "NONE"))
    column = layout.column(align=True)
    column.scale_y, column.active = 0.8, not is_dim
    for number, line in enumerate(_wrapped(text if as_is else as_sentence(text), room, size)):
        column.label(text=line, translate=False, icon="BLANK1" if number and icon != "NONE" else icon)


def message_box(
    layout: UILayout, context: Context, text: str, is_problem: bool, icon: "Icon" = "INFO"
) -> None:
    box = layout.box()
    box.alert = is_problem
    paragraph(box, context, text, "ERROR" if is_problem else icon)


def clipped(context: Context, text: str, less_pixels: float) -> str:
    """One line, cut at its end. Blender would cut out the middle, which leaves a sentence unreadable."""
    return _clipped(text[:300], *_room_and_size(context, less_pixels))


def _room_and_size(context: Context, less_pixels: float) -> tuple[float, float]:
    """The width of a line and the size of its font, in pixels."""
    scale = context.preferences.system.ui_scale
    room = max(context.region.width - scale * (_MARGINS_PIXELS + less_pixels), 60)
    return room, context.preferences.ui_styles[0].widget.points * scale


@functools.lru_cache(maxsize=256)
def _clipped(text: str, room: float, size: float) -> str:
    blf.size(0, size)
    if blf.dimensions(0, text)[0] <= room:
        return text
    length = bisect.bisect(range(len(text)), room, key=lambda end: blf.dimensions(0, f"{text[:end]}…")[0])
    return f"{text[: max(length - 1, 1)].rstrip()}…"


def width_in_units(context: Context) -> float:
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
