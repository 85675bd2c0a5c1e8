"""Ways in which an object renders otherwise than an exporter reads it."""

from collections.abc import Iterator
from itertools import pairwise

import bpy

from ...core.geometry.arrays import skew_cosines
from .. import compat
from ..rna import Dynamic, matrix_of
from ..scene.object_references import lineage

_RENDER_TWINS = {
    "levels": "render_levels",
    "steps": "render_steps",
    "resolution": "render_resolution",
    "resolution_u": "render_resolution_u",
    "resolution_v": "render_resolution_v",
}
"""The settings of modifiers, curves and metaballs that a render has its own value for."""


def split_settings(obj: Dynamic) -> Iterator[tuple[Dynamic, str, float]]:
    """Each setting that has another value in renders: its owner, its name and that value."""
    for owner in (obj.data, *(modifier for modifier in obj.modifiers if modifier.show_render)):
        for name, twin in _RENDER_TWINS.items() if not isinstance(owner, bpy.types.Mesh) else ():
            rendered = getattr(owner, twin, None)
            # A curve's 0 means the same as in the viewport.
            if rendered not in (None, getattr(owner, name, rendered)) and (rendered or owner != obj.data):
                yield owner, name, rendered


def viewport_gaps(obj: bpy.types.Object) -> tuple[str, ...]:
    """In sentences."""
    gaps = [
        f"the modifier '{m.name}' is {'off' if m.show_render else 'on only'} in the viewport"
        for m in obj.modifiers
        if m.show_viewport != m.show_render
    ]
    for owner, name, rendered in split_settings(obj):
        label, shown = name.partition("_")[0], getattr(owner, name)
        if getattr(owner, "show_viewport", True):
            gaps.append(
                f"'{owner.name}' has viewport {label} at {shown:g} and render {label} at {rendered:g}"
            )
    return tuple(gaps)


def zero_scale_keys(obj: bpy.types.Object) -> list[bpy.types.Keyframe]:
    """Its own and its parents'. No exporter can work out the place of what hangs from such a scale."""
    owners = (owner for owner in lineage(obj) if owner.animation_data)
    curves = (curve for owner in owners for curve in compat.own_curves(owner) if curve.data_path == "scale")
    return [point for curve in curves for point in curve.keyframe_points if not point.co.y]


def hangs_askew(obj: bpy.types.Object) -> bool:
    """Whether it, or a parent, is sheared in its own parent's space."""
    places = (
        each.matrix_local
        if each.parent_type == "BONE"
        else parent.matrix_world.inverted_safe() @ each.matrix_world
        for each, parent in pairwise(lineage(obj))
    )
    return any(abs(skew_cosines(matrix_of(place))).max() > 1e-3 for place in places)
