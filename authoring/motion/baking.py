"""Keys a steered path."""

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...capture.compat import curves_of
from ...capture.rna import dynamic
from ...core.errors import SceneProofError
from ..fcurves import write_keys
from .steering import Steering

_PLACING = ("location", "rotation_", "delta_location", "delta_rotation_")


def bake(obj: Object, steering: Steering) -> None:
    """Keys its place and rotation over the whole shot, in a copy of its action."""
    _require_editable(obj)
    animation = obj.animation_data or obj.animation_data_create()
    if any(driver.data_path.startswith(_PLACING) for driver in animation.drivers):
        raise SceneProofError(f"drivers move '{obj.name}', and they would override its keys")
    if animation.action:
        animation.action = animation.action.copy()
        stale = _PLACING if steering.simulated_until else (*_PLACING, "rigid_body.kinematic")
        for curve in (curve for curve in curves_of(animation.action) if curve.data_path.startswith(stale)):
            curve.keyframe_points.clear()
            for modifier in list(curve.modifiers):
                curve.modifiers.remove(modifier)
    # Euler angles would flip between frames as it tumbles, which motion blur shows.
    obj.rotation_mode = "QUATERNION"
    obj.delta_location, obj.delta_rotation_quaternion = (0, 0, 0), (1, 0, 0, 0)
    carrier = obj.parent.matrix_world @ obj.matrix_parent_inverse if obj.parent else Matrix()
    unscaled = Matrix.Diagonal([-1 if side < 0 else 1 for side in (*obj.scale[:], 1)])
    places, turns = [], [obj.rotation_quaternion]
    for matrix in steering.matrices:
        place, turn, _ = (carrier.inverted_safe() @ Matrix(matrix.tolist()) @ unscaled).decompose()
        places.append(place)
        turns.append(turn if turn.dot(turns[-1]) >= 0 else -dynamic(turn))
    frames = steering.first_frame + np.arange(len(places))
    for path, values in (("location", places), ("rotation_quaternion", turns[1:])):
        write_keys(obj, path, frames, np.array(values), "Object Transforms")
    if obj.rigid_body and steering.simulated_until is None:
        obj.rigid_body.kinematic = True
    elif obj.rigid_body and steering.simulated_until is not None:
        for frame in (steering.simulated_until, steering.simulated_until + 1):
            obj.rigid_body.kinematic = frame > steering.simulated_until
            obj.rigid_body.keyframe_insert("kinematic", frame=frame)


def _require_editable(obj: Object) -> None:
    if obj.library:
        raise SceneProofError(f"'{obj.name}' is linked from another file; change it there")
    if obj.type != "MESH":
        raise SceneProofError(f"'{obj.name}' is not a mesh")
