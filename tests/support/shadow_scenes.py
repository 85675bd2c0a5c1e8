"""Small lit scenes. A new file renders with EEVEE."""

import bpy
from mathutils import Vector
from workshop import add


def pointing(obj, place, target=(0, 0, 0)):
    obj.location, obj.rotation_euler = (
        place,
        (Vector(place) - Vector(target)).to_track_quat("Z", "Y").to_euler(),
    )
    return obj


def add_camera(place=(6, -7, 5), target=(0, 0, 0), lens=50):
    bpy.ops.object.camera_add()
    camera = bpy.context.scene.camera = pointing(bpy.context.object, place, target)
    camera.data.lens = lens
    return camera


def add_light(kind="SUN", place=(-3, 3, 5), name=None, **settings):
    bpy.ops.object.light_add(type=kind)
    light = pointing(bpy.context.object, place)
    light.name = name or light.name
    for key, value in ({"energy": 3 if kind == "SUN" else 1000} | settings).items():
        setattr(light.data, key, value)
    return light


def yard():
    """Returns the caster."""
    add("plane", "Floor", size=16)
    add_camera()
    return add("monkey", "Statue", location=(-1, 0, 1.2))


def props():
    yard()
    add("cube", "Crate", size=1, location=(2, 1.5, 0.5))
    add("uv_sphere", "Ball", radius=0.7, location=(-1.5, -2.5, 0.7)).data.shade_smooth()
    add("cylinder", "Pole", radius=0.04, depth=2, location=(1.5, -1, 1))


def saw():
    """A caster that is a staircase itself."""
    add("plane", "Floor", size=16)
    add_camera((3, -4, 5))
    steps = [(-2.5 + 0.15 * ((n + 1) // 2), -0.5 + 0.15 * (n // 2), 1) for n in range(41)]
    corners = [*steps, (-2.5, 2.5, 1)]
    obj = add("plane", "Saw")
    obj.data.clear_geometry()
    obj.data.from_pydata(corners, [], [range(len(corners))])


def wall():
    add("plane", "Floor", size=16)
    add_camera((3, -3.5, 2.5))
    add("cube", "Wall", size=1, location=(0, 0, 0.75), rotation=(0, 0, 0.8)).scale = (3, 0.004, 1.5)


def room():
    add("cube", "Room", size=6).scale.z = 0.5
    add_camera((-2.5, 2.5, 0), (3, -3, 0), lens=20)
