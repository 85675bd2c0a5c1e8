"""The course for Perform: Tuft flies through eight clouds, whose rain makes the desert bloom."""

import bpy

from ..model import add_object
from ..sample import Sample
from ..shapes import at
from ..staging import add_camera, add_daylight, use_cycles
from .creatures import add_apple, add_fish, add_flyer
from .desert import add_desert, add_flowers, add_windmill, ground_height
from .rigging import ROLE, cast
from .sky import add_cloud, add_sun, add_timer

CLOUDS = {
    "Do": (-4.6, 5.4),
    "Re": (-12.2, 6.6),
    "Mi": (-9.0, 10.6),
    "Fa": (-5.8, 14.4),
    "So": (-1.0, 10.2),
    "La": (2.6, 14.2),
    "Ti": (5.6, 7.4),
    "High Do": (10.2, 11.8),
}


def build() -> None:
    scene = bpy.context.scene
    scene.name, scene[ROLE] = "Sky Course", 1
    add_desert()
    add_flyer(at(0, 0, ground_height(0) + 0.91))
    for note, (x, z) in CLOUDS.items():
        add_flowers(add_cloud(f"Cloud {note}", x, z))
    add_fish("Fish Finn", "#20b8b0", -14.4, 3.9)
    add_fish("Fish Gilly", "#9a6cf0", 14.4, 13.2)
    add_apple("Apple Blue", "#3f7dff", -9.8, ground_height(-9.8) + 0.42)
    add_apple("Apple Green", "#6fcf3f", 7.7, ground_height(7.7) + 0.42)
    add_apple("Apple Pink", "#ff6fb5", -1.0, 11.7)
    add_windmill(13.0, 4.6)
    add_sun(-13.9, 14.6)
    add_timer(14.9, 15.5, len(CLOUDS))
    field = cast(add_object("Field", None, at(0, 0, 7.9)), "field")
    field.empty_display_type, field.scale = "CUBE", (15.5, 1, 8)

    use_cycles()
    scene.render.resolution_x, scene.render.resolution_y, scene.render.fps = 1920, 1080, 30
    add_daylight("#b9d9ec", sun_turn_deg=(58, 0, -24))
    bpy.data.lights["Sun"].energy, bpy.data.lights["Sun"].angle = 1.9, 0.5
    add_camera(position=(0, -90, 10.5), target=(0, 0, 7.7), lens_mm=95)
    for area in bpy.data.screens["Layout"].areas:
        if area.type == "VIEW_3D":
            view = area.spaces.active
            view.region_3d.view_perspective, view.region_3d.view_camera_zoom = "CAMERA", 14
            # The sidebar must not cover the course.
            view.region_3d.view_camera_offset = (0.062, -0.06)
            view.show_gizmo = view.overlay.show_text = False
            view.shading.color_type, view.overlay.show_relationship_lines = "MATERIAL", False
    scene.camera.data.passepartout_alpha = 0.92
    scene.frame_set(1)


SAMPLE = Sample("sky_course", {}, build)
