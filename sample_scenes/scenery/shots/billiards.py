"""A cannon on a carom table, keyed on every frame: off the red, off a cushion, on to the yellow."""

from itertools import combinations
from math import radians

import bpy
from mathutils import Matrix, Quaternion, Vector

from ..materials import Paint
from ..model import Model
from ..sample import Sample
from ..shapes import at
from ..staging import add_camera, add_daylight, use_cycles
from .props import add_ball, add_block

RADIUS_M, BED_M, HALF_TABLE_M = 0.031, 0.78, (1.0, 0.5)
FPS, FRAMES, SUBSTEPS = 30, 120, 200
BALL_BOUNCE, CUSHION_BOUNCE, BRAKING = 0.95, 0.8, 0.16
STARTS = {"Cue Ball": (-0.75, -0.2), "Red": (-0.1, -0.09), "Yellow": (0.56, -0.17)}
STROKE = (1.3, 0.14)

CLOTH, WOOD = Paint("Cloth", "#1f7a5a"), Paint("Wood", "#6b3f22", roughness=0.4)
COLORS = {"Cue Ball": "#ece8dc", "Red": "#c22a22", "Yellow": "#e8b81e"}


def build() -> None:
    scene = bpy.context.scene
    scene.render.fps, scene.frame_end = FPS, FRAMES
    _add_table()
    spot = Paint("Stripe", "#f2efe6", roughness=0.2)
    for name, color in COLORS.items():
        add_ball(name, RADIUS_M, Paint(name, color, roughness=0.2), spot, (*STARTS[name], BED_M + RADIUS_M))
    _key_balls(is_damaged=False)
    use_cycles()
    add_daylight("#5c6670", sun_turn_deg=(25, 0, -30))
    add_camera(position=(0.0, -1.75, 2.75), target=(0.0, -0.03, BED_M), lens_mm=38)


def damage() -> None:
    """The red leaves far too wide, and the yellow waits before it moves."""
    _key_balls(is_damaged=True)


def _add_table() -> None:
    x, y = HALF_TABLE_M
    add_block("Floor", (8, 8, 0.1), Paint("Floor", "#8a8378"), (0, 0, -0.05))
    table = Model("Table")
    table.box((2 * x + 0.1, 2 * y + 0.1, 0.1), CLOTH, at(0, 0, BED_M - 0.05))
    for side in (-1, 1):
        table.box((2 * x + 0.24, 0.12, 0.16), WOOD, at(0, side * (y + 0.06), BED_M - 0.035))
        table.box((0.118, 2 * y + 0.004, 0.156), WOOD, at(side * (x + 0.059), 0, BED_M - 0.035))
        for end in (-1, 1):
            table.box(
                (0.1, 0.1, BED_M - 0.06), WOOD, at(side * (x - 0.1), end * (y - 0.1), BED_M / 2 - 0.034)
            )
    table.add_to_scene()


def _key_balls(is_damaged: bool) -> None:
    places = {name: Vector(start) for name, start in STARTS.items()}
    speeds = {name: Vector(STROKE if name == "Cue Ball" else (0, 0)) for name in STARTS}
    turns = {name: Quaternion((1, 0, 0), radians(35)) for name in STARTS}
    waits = dict.fromkeys(STARTS, 0.0)
    step, unspoilt = 1 / FPS / SUBSTEPS, {"Red", "Yellow"} if is_damaged else set()
    for frame in range(1, FRAMES + 1):
        for name, place in places.items():
            ball = bpy.data.objects[name]
            ball.rotation_mode, ball.rotation_quaternion = "QUATERNION", turns[name]
            ball.location.xy = place
            for path in ("location", "rotation_quaternion"):
                ball.keyframe_insert(path, frame=frame)
        for _ in range(SUBSTEPS):
            for name, speed in speeds.items():
                waits[name] -= step
                if waits[name] < 0 and speed.length:
                    _roll(places[name], speed, turns[name], step)
            for first, second in combinations(STARTS, 2):
                normal = (places[second] - places[first]).normalized()
                closing = (speeds[first] - speeds[second]).dot(normal)
                if closing > 0 and (places[second] - places[first]).length < 2 * RADIUS_M:
                    speeds[first] -= normal * closing * (1 + BALL_BOUNCE) / 2
                    speeds[second] += normal * closing * (1 + BALL_BOUNCE) / 2
                    if second == "Red" and second in unspoilt:
                        speeds[second].rotate(Matrix.Rotation(radians(50), 2))
                    waits[second] = 0.3 * (second == "Yellow" and second in unspoilt)
                    unspoilt.discard(second)
    bpy.context.scene.frame_set(1)


def _roll(place: Vector, speed: Vector, turn: Quaternion, step: float) -> None:
    place += speed * step
    turn[:] = Quaternion(Vector((-speed.y, speed.x, 0)) * step / RADIUS_M) @ turn
    speed *= max(1 - BRAKING * step / speed.length, 0)
    for axis, half in enumerate(HALF_TABLE_M):
        if abs(place[axis]) > half - RADIUS_M and place[axis] * speed[axis] > 0:
            speed[axis] *= -CUSHION_BOUNCE


SAMPLE = Sample("billiards", {}, build, damage)
