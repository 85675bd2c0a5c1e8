"""What the course's parts share: round shapes, roles, and drivers that need no Python."""

from math import cos, pi, sin
from typing import Any

import bpy
from mathutils import Matrix

from ..materials import Paint, linear_rgba
from ..model import Model
from ..shapes import Triple, at

ROLE = "sceneproof_course"
FACING = at(turn_deg=(90, 0, 0))
"""Turns a lathe's axis towards the viewer."""

INK = Paint("Ink", "#2b2340", roughness=0.35)
WHITE = Paint("White", "#ffffff", glow=0.25)
BLUSH = Paint("Blush", "#ff8f9e")


def blob(model: Model, radii: Triple, paint: Paint, place: Matrix, rings: int = 8) -> None:
    profile = [(round(sin(pi * ring / rings), 6), -cos(pi * ring / rings)) for ring in range(rings + 1)]
    model.lathe(profile, paint, place @ Matrix.Diagonal((*radii, 1)), sides=2 * rings + 2, smooth=True)


def drop(model: Model, radius: float, paint: Paint, place: Matrix) -> None:
    """Round below and pointed above: rain, a flame or a feather."""
    profile = ((0, -1), (0.55, -0.85), (0.9, -0.45), (1, 0), (0.85, 0.55), (0.45, 1.2), (0, 2))
    model.lathe([(r * radius, z * radius) for r, z in profile], paint, place, sides=10, smooth=True)


def face(model: Model, size: float, place: Matrix) -> None:
    """Two eyes, rosy cheeks and a smile, towards -Y."""
    for side in (-1, 1):
        blob(
            model,
            (0.1 * size, 0.1 * size, 0.15 * size),
            INK,
            place @ at(0.36 * size * side, 0, 0.12 * size),
            5,
        )
        cheek = place @ at(0.62 * size * side, 0.04 * size, -0.14 * size)
        blob(model, (0.15 * size, 0.08 * size, 0.1 * size), BLUSH, cheek, 5)
    for step in range(-3, 4):
        lip = place @ at(0.19 * size * sin(step * 0.4), -0.02 * size, -size * (0.05 + 0.19 * cos(step * 0.4)))
        blob(model, (0.06 * size, 0.06 * size, 0.04 * size), INK, lip @ at(turn_deg=(0, -23 * step, 0)), 3)


def cast(obj: bpy.types.Object, role: str, **properties: float) -> bpy.types.Object:
    """The properties are those that the game sets, as they are before it starts."""
    obj[ROLE] = role
    for name, value in properties.items():
        obj[name] = float(value)
    return obj


def attach(model: Model, parent: bpy.types.Object, place: Matrix | None = None) -> bpy.types.Object:
    child = model.add_to_scene(place)
    child.parent = parent
    return child


def drive(owner: Any, path: str, index: int, expression: str, source: bpy.types.Object, **paths: str) -> None:
    """`paths` gives each variable's data path on `source`."""
    driver = owner.driver_add(path, index).driver
    for name, data_path in paths.items():
        variable = driver.variables.new()
        variable.name, variable.targets[0].id, variable.targets[0].data_path = name, source, data_path
    driver.expression = expression
    # Blender works simple expressions out by itself, even where a file may not run scripts.
    assert driver.is_simple_expression, expression


def drive_size(obj: bpy.types.Object, expression: str, source: bpy.types.Object, **paths: str) -> None:
    for axis in range(3):
        drive(obj, "scale", axis, f"max({expression}, 0.01)", source, **paths)


def drive_color(paint: Paint, expressions: list[str], source: bpy.types.Object, **paths: str) -> None:
    """Both the colour of the Solid viewport and that of a render."""
    material = paint.material()
    socket = material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
    for channel, expression in enumerate(expressions):
        drive(material, "diffuse_color", channel, expression, source, **paths)
        drive(socket, "default_value", channel, expression, source, **paths)


def blend(first: str, second: str, amount: str) -> list[str]:
    pairs = zip(linear_rgba(first)[:3], linear_rgba(second)[:3], strict=True)
    return [f"lerp({a:.3f}, {b:.3f}, clamp({amount}))" for a, b in pairs]
