"""Writes many linear keyframes at once."""

import numpy as np
from bpy.types import ID, FCurve

from ..capture.compat import own_curves
from ..capture.rna import read
from ..core.errors import SceneProofError
from ..core.geometry.arrays import Floats, Ints

_LINEAR = 1


def write_keys(owner: ID, path: str, frames: Ints, values: Floats, group: str = "") -> None:
    """`values` has a row for each frame. Keys within these frames are replaced, and all others stay."""
    if not owner.keyframe_insert(path, frame=int(frames[0]), group=group):
        raise SceneProofError(f"Blender refuses keyframes on {path} of '{owner.name}'. Unlock its channels")
    for curve in own_curves(owner):
        if curve.data_path == path:
            replace_keys(curve, frames, values[:, curve.array_index])


def replace_keys(curve: FCurve, frames: Ints, values: Floats) -> None:
    keys = curve.keyframe_points
    old = read(keys, "co", np.float32, 2)[:, 0]
    for index in np.flatnonzero((old >= frames[0]) & (old <= frames[-1]))[::-1].tolist():
        keys.remove(keys[index], fast=True)
    # A value that stays needs keys only where it starts and ends.
    is_needed = np.ones(len(values), bool)
    is_needed[1:-1] = (values[1:-1] != values[:-2]) | (values[1:-1] != values[2:])
    new, kept = np.column_stack([frames, values])[is_needed], len(keys)
    keys.add(len(new))
    for name, kind, width, added in (("co", np.float32, 2, new), ("interpolation", np.int32, 1, _LINEAR)):
        merged = read(keys, name, kind, width)
        merged[kept:] = added
        keys.foreach_set(name, merged.ravel())
    curve.update()
