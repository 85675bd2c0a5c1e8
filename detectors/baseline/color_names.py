"""Colours in an artist's words. They come as 8-bit sRGB values."""

import colorsys

import numpy as np

from ...core.geometry.arrays import Floats

_HUES = (
    (15, "red"), (42, "orange"), (68, "yellow"), (165, "green"), (195, "cyan"),
    (255, "blue"), (285, "purple"), (325, "magenta"), (345, "pink"), (361, "red"),
)  # fmt: skip


def color_change_in_words(before: Floats, after: Floats) -> str:
    if _name(before) != _name(after):
        return f"turned from {_name(before)} to {_name(after)}"
    if np.ptp(after - before) > abs((after - before).mean()):
        return f"is another shade of {_name(after)}"
    return "is lighter" if after.mean() > before.mean() else "is darker"


def _name(color: Floats) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(color / 255))
    if value < 0.14:
        return "black"
    if saturation < 0.14:
        return "white" if value > 0.85 else "grey"
    name = next(name for limit, name in _HUES if hue * 360 < limit)
    if name == "orange" and (value < 0.72 or saturation < 0.4):
        return "brown" if value < 0.72 else "beige"
    return name
