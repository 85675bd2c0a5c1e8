"""A simulated ball is tossed down two steps, and misses a mark on the ground. Steer Bounce lands it there."""

import bpy

from ..materials import Paint
from ..model import CONTACT_DEPTH_M, Model
from ..sample import Sample
from ..shapes import at
from ..staging import add_camera, add_daylight, use_cycles
from .props import add_ball, add_block

RADIUS_M, FRAMES = 0.2, 110


def build() -> None:
    scene = bpy.context.scene
    scene.frame_end = FRAMES
    stone = Paint("Stone", "#b9b2a6")
    for obstacle in (
        add_block("Ground", (30, 30, 1), Paint("Paving", "#7d8a86"), (0, 0, -0.5)),
        add_block("Top Step", (1.4, 3.0, 0.8), stone, (-2.7, 0, 0.4 - CONTACT_DEPTH_M)),
        add_block("Low Step", (1.4, 2.9, 0.4), stone, (-1.31, 0, 0.2 - 2 * CONTACT_DEPTH_M)),
    ):
        _make_rigid(obstacle, "PASSIVE", "BOX", restitution=0.9)
    mark = Model("Target")
    mark.lathe([(0.3, -0.004), (0.3, 0.003)], Paint("Mark", "#e8b81e"), at(), sides=32)
    mark.add_to_scene(at(2.4, 1.3, 0))

    paints = Paint("Rubber", "#c8372d", roughness=0.4), Paint("Stripe", "#f2efe6", roughness=0.4)
    ball = add_ball("Ball", RADIUS_M, *paints, (-3.3, 0, 2.2))
    _make_rigid(ball, "ACTIVE", "SPHERE", restitution=0.75)
    ball.rigid_body.linear_damping, ball.rigid_body.angular_damping = 0.04, 0.3
    # It is carried for a few frames, and keeps that speed when the simulation takes over.
    for frame in range(1, 6):
        ball.location.x, ball.rigid_body.kinematic = -3.3 + 0.085 * (frame - 1), frame < 4
        ball.keyframe_insert("location", frame=frame)
        ball.rigid_body.keyframe_insert("kinematic", frame=frame)
    scene.rigidbody_world.point_cache.frame_end = FRAMES
    scene.frame_set(1)

    use_cycles()
    add_daylight("#a9d3ea", sun_turn_deg=(40, 0, -30))
    add_camera(position=(1.0, -10.5, 2.6), target=(0.0, 0.0, 0.9), lens_mm=42)


def damage() -> None:
    """The ball's collision shape is far larger than the ball."""
    body = bpy.data.objects["Ball"].rigid_body
    body.collision_shape, body.use_margin, body.collision_margin = "CONVEX_HULL", True, 0.16


def _make_rigid(obj: bpy.types.Object, kind: str, shape: str, restitution: float) -> None:
    bpy.context.view_layer.objects.active = obj
    bpy.ops.rigidbody.object_add(type=kind)
    obj.rigid_body.collision_shape, obj.rigid_body.restitution = shape, restitution


SAMPLE = Sample("bouncing_ball", {}, build, damage)
