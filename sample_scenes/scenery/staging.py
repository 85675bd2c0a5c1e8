"""Light, camera, render settings and the view a file opens with."""

from math import radians

import bpy
from mathutils import Vector

from .materials import linear_rgba
from .model import add_object
from .shapes import Triple, at


def use_cycles() -> None:
    scene = bpy.context.scene
    scene.unit_settings.system = "METRIC"
    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = 1600, 1100
    scene.cycles.samples = 64
    scene.cycles.preview_samples = 16
    # Some builds of Blender have no denoiser, and refuse to render a scene that asks for one.
    scene.cycles.use_denoising = False
    # Flat, saturated colours wash out under the default view transform.
    scene.view_settings.view_transform = "Standard"


def add_daylight(sky_color: str, sun_turn_deg: Triple) -> None:
    world = bpy.data.worlds.new("Sky")
    world.use_nodes = True
    world.color = linear_rgba(sky_color)[:3]
    world.node_tree.nodes["Background"].inputs["Color"].default_value = linear_rgba(sky_color)
    bpy.context.scene.world = world

    sun = bpy.data.lights.new("Sun", "SUN")
    sun.color = linear_rgba("#ffe4bd")[:3]
    sun.energy = 3.4
    sun.angle = radians(3)
    add_object("Sun", sun, at(0, 0, 14, sun_turn_deg))


def add_camera(position: Triple, target: Triple, lens_mm: float) -> None:
    """Add the scene's camera, and give the opening 3D view the same framing."""
    offset = Vector(position) - Vector(target)
    rotation = offset.to_track_quat("Z", "Y")
    camera = bpy.data.cameras.new("Camera")
    camera.lens = lens_mm
    bpy.context.scene.camera = add_object("Camera", camera, at(*position) @ rotation.to_matrix().to_4x4())

    areas = bpy.data.screens["Layout"].areas
    for view in (area.spaces.active for area in areas if area.type == "VIEW_3D"):
        # A viewport's sensor is twice as wide as a camera's; a little less leaves a margin.
        view.lens = 1.6 * lens_mm
        view.region_3d.view_perspective = "PERSP"
        view.region_3d.view_location = target
        view.region_3d.view_rotation = rotation
        view.region_3d.view_distance = offset.length
        view.clip_start = 0.1
        view.shading.color_type = "TEXTURE"
        view.shading.show_cavity = True
        view.shading.studio_light = "paint.sl"
        view.shading.background_type = "WORLD"
        overlay = view.overlay
        overlay.show_extras = False
        overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = overlay.show_cursor = False
