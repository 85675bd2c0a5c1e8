"""Times a collision shape in Blender's own simulation. It replaces the open file."""

import time
from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...capture.files.loading import close_file
from ...core.motion.separation import RigidPose
from ...core.motion.solid import Solid
from .rigid_body_edits import apply_proxy

_LONG_ENOUGH_SECONDS, MAX_SUBSTEPS = 0.04, 16_384


def cost_of(
    solid: Solid, shape: str, spheres: Sequence[Sequence[float]], pairs: Sequence[tuple[RigidPose, RigidPose]]
) -> float:
    """The processor seconds for which one touching pair holds up one substep."""
    close_file()
    scene, mesh = bpy.context.scene, bpy.data.meshes.new("Body")
    vertices, faces = np.unique(solid.corners.reshape(-1, 3), axis=0, return_inverse=True)
    mesh.from_pydata(vertices.tolist(), [], faces.reshape(-1, 3).tolist())
    apart = 10 * float(np.abs(solid.box).max())
    for index, pair in enumerate(pairs):
        for pose in pair:
            obj = bpy.data.objects.new("Body", mesh)
            scene.collection.objects.link(obj)
            obj.matrix_world = Matrix.LocRotScale(
                pose.place + index * apart, Matrix(pose.turn.tolist()), None
            )
            apply_proxy(scene, obj, shape, spheres)
            body = obj.rigid_body
            body.collision_margin, body.linear_damping, body.angular_damping = 1e-3 * solid.diameter, 1, 1
    # They hang where they touch, so every substep has the same work to do.
    scene.use_gravity, scene.rigidbody_world.use_split_impulse = False, True
    least, substeps = _seconds(scene, 1), 2
    while (seconds := _seconds(scene, substeps)) < least + _LONG_ENOUGH_SECONDS and substeps < MAX_SUBSTEPS:
        substeps = min(substeps * 4, MAX_SUBSTEPS)
    return max(seconds - least, 1e-6) / (substeps - 1) / len(pairs)


def _seconds(scene: Any, substeps: int) -> float:
    scene.rigidbody_world.substeps_per_frame = substeps
    # The first step also builds the shapes.
    scene.frame_set(1)
    scene.frame_set(2)
    start = time.process_time()
    scene.frame_set(3)
    return time.process_time() - start
