"""Adds cameras, of which the first becomes the active one."""

import bpy
from mathutils import Vector


def add_camera(name="Camera", location=(0, -9, 5), target=(0, 0, 0)):
    camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    bpy.context.scene.collection.objects.link(camera)
    camera.location = location
    camera.rotation_euler = (Vector(target) - camera.location).to_track_quat("-Z", "Y").to_euler()
    bpy.context.scene.camera = bpy.context.scene.camera or camera
    return camera
