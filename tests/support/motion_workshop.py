"""Builds shots with real bpy: keyed from formulas, or simulated by Blender."""

import math

import bpy
import numpy as np
from workshop import add, new_file, save, validate

from sceneproof.capture.compat import curves_of
from sceneproof.core.findings import Severity


def new_shot(seconds=3, fps=24, gravity=True):
    new_file()
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end, scene.use_gravity = fps, round(seconds * fps), gravity
    return scene


def ball(name="Ball", radius=0.25, at=(0, 0, 0)):
    return add("uv_sphere", name, radius=radius, location=at, segments=24, ring_count=12)


def block(name, size, at=(0, 0, 0), turn=(0, 0, 0)):
    obj = add("cube", name, size=1, location=at, rotation=turn)
    obj.scale = size
    return obj


def floor():
    return block("Floor", (40, 40, 1), (0, 0, -0.5))


def key(obj, value_at, path="location"):
    """A key on every frame, from a function of seconds."""
    scene = bpy.context.scene
    for frame in range(scene.frame_start, scene.frame_end + 1):
        setattr(obj, path, value_at((frame - scene.frame_start) / scene.render.fps))
        obj.keyframe_insert(path, frame=frame)
    return obj


def pose(obj, keys, interpolation="BEZIER", path="location"):
    """A few keys by frame, as an animator sets them."""
    for frame, value in keys.items():
        setattr(obj, path, value)
        obj.keyframe_insert(path, frame=frame)
    for curve in curves_of(obj.animation_data.action):
        for point in curve.keyframe_points if curve.data_path == path else ():
            point.interpolation = interpolation
    return obj


def rigid(obj, shape, kind="ACTIVE", **settings):
    bpy.context.view_layer.objects.active = obj
    bpy.ops.rigidbody.object_add(type=kind)
    for name, value in {"collision_shape": shape, **settings}.items():
        setattr(obj.rigid_body, name, value)
    return obj


def heading(degrees):
    return np.array([math.cos(math.radians(degrees)), math.sin(math.radians(degrees)), 0.0])


def two_balls(angle=0.0, speed=1.0, gap=0.0, delay=0.0, restitution=1.0, radius=0.25, when=1.23, height=0.0):
    """One ball strikes another at 30 degrees, and the struck one's response is distorted."""
    pace, normal, lift = 8 * radius, heading(30), np.array([0, 0, height])
    touch = -normal * 2 * radius * (1 + gap)
    passed_on = pace * normal[0] * (1 + restitution) / 2
    after = (pace * heading(0) - passed_on * normal) * speed

    def since(time):
        return max(time - when - delay, 0)

    key(
        ball("Striker", radius),
        lambda t: lift + touch + pace * heading(0) * min(t - when, 0) + after * since(t),
    )
    key(ball("Struck", radius), lambda t: lift + heading(30 + angle) * passed_on * speed * since(t))


def bouncing(restitutions=(0.7,) * 12, rest=0.25, drop=2.0, drift=1.0, hold=0.0):
    """The place of a ball that falls from `drop` above `rest`, as a function of seconds."""

    def place(time):
        left, speed = time + math.sqrt(2 * drop / 9.81), math.sqrt(2 * 9.81 * drop)
        for index, restitution in enumerate(restitutions):
            if left < 2 * speed / 9.81:
                return drift * time, 0, rest + max(speed * left - 9.81 * left**2 / 2, 0)
            left, speed = left - 2 * speed / 9.81 - hold * (index == 0), speed * restitution
        return drift * time, 0, rest

    return place


def look_from(place, at=(0, 0, 0)):
    from mathutils import Vector

    bpy.ops.object.camera_add(
        location=place, rotation=(Vector(place) - Vector(at)).to_track_quat("Z", "Y").to_euler()
    )
    bpy.context.scene.camera = bpy.context.object
    return bpy.context.object


def judged(folder, **options):
    return validate(save(folder / "shot.blend"), only=("motion",), **options)


def warnings(folder, **options):
    return [found for found in judged(folder, **options).findings if found.severity is not Severity.INFO]
