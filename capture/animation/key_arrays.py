"""The keys of many F-curves at once. A character has tens of thousands of curves."""

import base64
from collections.abc import Collection, Iterator, Mapping, Sequence

import bpy
import numpy as np

from ..rna import Values, dynamic, read

Keys = dict[str, Values]
"""A flat array for each property of a key, with the keys of all curves in a row."""

COUNTS, SAMPLES = "counts", "samples"
_POINTS = ("co", "handle_left", "handle_right")
_HANDLE_TYPES = ("handle_left_type", "handle_right_type")
_EASING = ("easing", "back", "amplitude", "period")
_CHOICES = ("interpolation", "easing", *_HANDLE_TYPES)
_BEZIER = 2
"""The last of the interpolations that need no easing."""


def key_arrays(curves: Sequence[bpy.types.FCurve]) -> Keys:
    """All that the keys of these curves say about their values."""
    lists = [dynamic(curve).keyframe_points for curve in curves]
    keys = _columns(lists, (*_POINTS, "interpolation"))
    if keys["interpolation"].max(initial=0) > _BEZIER:
        keys |= _columns(lists, _EASING)
    if baked := [curve.sampled_points for curve, points in zip(curves, lists, strict=True) if not points]:
        keys[SAMPLES] = np.concatenate([read(points, "co", np.float32, 2) for points in baked])
    return keys


def packed(curves: Sequence[bpy.types.FCurve], keys: Keys) -> dict[str, str]:
    """Their `key_arrays` as text, with what else it takes to put them back."""
    keys = keys | _columns([dynamic(curve).keyframe_points for curve in curves], _HANDLE_TYPES)
    return {
        n: base64.b64encode(v.astype(_stored_type(n)).data).decode() for n, v in keys.items() if n != SAMPLES
    }


def unpacked(texts: Mapping[str, str]) -> Iterator[Keys]:
    """The keys of each curve."""
    keys = {name: np.frombuffer(base64.b64decode(text), _stored_type(name)) for name, text in texts.items()}
    start = 0
    for end in np.cumsum(keys.pop(COUNTS)).tolist():
        yield {name: values[start * _width(name) : end * _width(name)] for name, values in keys.items()}
        start = end


def _columns(lists: Sequence[bpy.types.FCurveKeyframePoints], names: Collection[str]) -> Keys:
    ends = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    keys: Keys = {COUNTS: np.diff(ends)}
    for name in names:
        values = keys[name] = np.empty(ends[-1] * _width(name), np.int32 if name in _CHOICES else np.float32)
        bounds = (ends * _width(name)).tolist()
        for points, start, end in zip(lists, bounds, bounds[1:], strict=False):
            dynamic(points).foreach_get(name, values[start:end])
    return keys


def _width(name: str) -> int:
    return 2 if name in _POINTS else 1


def _stored_type(name: str) -> str:
    return "<i4" if name == COUNTS else "u1" if name in _CHOICES else "<f4"
