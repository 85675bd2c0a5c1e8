"""The motion tools' work on Blender's rigid bodies: setting and timing a collision shape, and baking keys."""

import time
from collections.abc import Sequence
from itertools import product

import bpy
import numpy as np
from bpy.types import Mesh, Object, Scene
from mathutils import Matrix

from ...capture.compat import curves_of
from ...capture.files.loading import close_file
from ...capture.rna import dynamic
from ...core.errors import SceneProofError
from ...core.motion.separation import RigidPose
from ...core.motion.solid import Solid
from ..fcurves import write_keys
from .steering import Steering

_MADE_HERE = "sceneproof_proxy"
_PLACING = ("location", "rotation_", "delta_location", "delta_rotation_")
_MESH_MARGIN = 0.002
"""Of its size. Blender's default of 4 cm would be a gap of its own."""
MIN_SECONDS, MAX_SUBSTEPS = 0.04, 16_384


def apply_proxy(scene: Scene, obj: Object, shape: str, spheres: Sequence[Sequence[float]] = ()) -> None:
    """It becomes a rigid body if it is none. The spheres of a compound are children that do not render."""
    _require_editable(obj)
    if not scene.rigidbody_world:
        with bpy.context.temp_override(scene=scene):
            bpy.ops.rigidbody.world_add()
    world = scene.rigidbody_world
    if not world.collection:
        world.collection = bpy.data.collections.new("RigidBodyWorld")
    if obj.name not in world.collection.objects:
        world.collection.objects.link(obj)
    for child in [child for child in obj.children if child.get(_MADE_HERE)]:
        mesh = dynamic(child.data)
        bpy.data.objects.remove(child)
        if not mesh.users:
            bpy.data.meshes.remove(mesh)
    body = dynamic(obj.rigid_body)
    body.collision_shape, body.mesh_source, body.use_margin = shape, "FINAL", shape == "MESH"
    if shape == "MESH":
        body.collision_margin = min(body.collision_margin, _MESH_MARGIN * max(obj.dimensions[:]))
    home = next((each for each in obj.users_collection if each != world.collection), scene.collection)
    for *centre, radius in spheres:
        child = bpy.data.objects.new(f"{obj.name} proxy", _sphere(f"{obj.name} proxy", radius))
        child.parent, child.location, child[_MADE_HERE] = obj, centre, True
        child.hide_render, child.hide_select, child.display_type = True, True, "WIRE"
        for collection in (home, world.collection):
            collection.objects.link(child)
        child.rigid_body.collision_shape = "SPHERE"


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


def _sphere(name: str, radius: float) -> Mesh:
    """Blender fits the sphere to a part's mesh, and draws it. An octahedron is enough to give the size."""
    mesh = bpy.data.meshes.new(name)
    tips = [[side * radius * (axis == index) for index in range(3)] for axis in range(3) for side in (1, -1)]
    faces = [(x, y, z) if (x + y + z) % 2 == 0 else (z, y, x) for x, y, z in product((0, 1), (2, 3), (4, 5))]
    mesh.from_pydata(tips, [], faces)
    return mesh


def cost_of(
    solid: Solid, shape: str, spheres: Sequence[Sequence[float]], pairs: Sequence[tuple[RigidPose, RigidPose]]
) -> float:
    """The processor seconds for which one touching pair holds up one substep. It replaces the open file."""
    close_file()
    scene, mesh = dynamic(bpy.context.scene), bpy.data.meshes.new("Body")
    vertices, faces = np.unique(solid.corners.reshape(-1, 3), axis=0, return_inverse=True)
    mesh.from_pydata(vertices.tolist(), [], faces.reshape(-1, 3).tolist())
    gap = 10 * float(np.abs(solid.box).max())
    for index, pair in enumerate(pairs):
        for pose in pair:
            obj = bpy.data.objects.new("Body", mesh)
            scene.collection.objects.link(obj)
            place = (pose.place + index * gap).tolist()
            obj.matrix_world = Matrix.LocRotScale(place, Matrix(pose.turn.tolist()), None)
            apply_proxy(scene, obj, shape, spheres)
            body = obj.rigid_body
            body.collision_margin, body.linear_damping, body.angular_damping = 1e-3 * solid.diameter, 1, 1
    # They hang where they touch, so every substep has the same work to do.
    scene.use_gravity, scene.rigidbody_world.use_split_impulse = False, True
    overhead, substeps = _seconds(scene, 1), 2
    while (seconds := _seconds(scene, substeps)) < overhead + MIN_SECONDS and substeps < MAX_SUBSTEPS:
        substeps = min(substeps * 4, MAX_SUBSTEPS)
    return max(seconds - overhead, 1e-6) / (substeps - 1) / len(pairs)


def _seconds(scene: Scene, substeps: int) -> float:
    scene.rigidbody_world.substeps_per_frame = substeps
    # The first step also builds the shapes.
    scene.frame_set(1)
    scene.frame_set(2)
    start = time.process_time()
    scene.frame_set(3)
    return time.process_time() - start
