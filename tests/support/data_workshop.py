"""Runs the data checks on the scene that is open, which saves writing and reading a file for each case."""

import bpy
import numpy as np
from workshop import plug, shader

from sceneproof.capture.scene.read_scene import read_scene
from sceneproof.core.findings import Severity
from sceneproof.detectors.registry import select


def findings(check_id, path=None, **settings):
    (check,) = select([check_id])
    bpy.context.view_layer.update()
    scene = read_scene(bpy.context.scene, check.reads, path)
    return list(check.run(scene, check.settings_type(**settings)))


def alarms(check_id, path=None, **settings):
    return [found for found in findings(check_id, path, **settings) if found.severity is not Severity.INFO]


def only_alarm(check_id, path=None, **settings):
    (found,) = alarms(check_id, path, **settings)
    assert found.message and found.cause and found.fix
    return found


def chequer(size=64, square=8):
    squares = np.add(*np.indices((size, size)) // square) % 2
    return np.array([(0.8, 0.2, 0.1), (0.1, 0.3, 0.8)])[squares]


def palette():
    """Four by four swatches, each a gradient from top to bottom."""
    colours = np.random.default_rng(0).uniform(0.3, 1, (4, 4, 3)).repeat(32, axis=0).repeat(32, axis=1)
    return colours * np.tile(np.linspace(0.4, 1, 32), 4)[:, None, None]


def packed_image(pixels, colorspace="sRGB"):
    """`pixels` is (rows, columns, 3 or 4) from 0 to 1, bottom row first."""
    rows, columns, channels = pixels.shape
    image = bpy.data.images.new("picture", columns, rows, alpha=channels == 4)
    image.pixels.foreach_set(np.dstack([pixels, np.ones((rows, columns))])[..., :4].astype("f").ravel())
    image.pack()
    image.colorspace_settings.name = colorspace
    return image


def paint(obj, pixels=None, socket="Base Color", colorspace="sRGB", into=None):
    node = plug(into or shader(obj), socket, "ShaderNodeTexImage")
    node.image = packed_image(chequer() if pixels is None else pixels, colorspace)
    return node


def set_uvs(obj, uv_of, layer=0):
    """`uv_of(face, position, uv)` gives each corner's new UV."""
    mesh = obj.data
    for face in mesh.polygons:
        for corner in face.loop_indices:
            entry = mesh.uv_layers[layer].data[corner]
            entry.uv = uv_of(face, mesh.vertices[mesh.loops[corner].vertex_index].co, entry.uv)


def copy_of(obj, name, location=(0, 0, 0)):
    """A linked duplicate."""
    copy = obj.copy()
    copy.name, copy.location = name, location
    bpy.context.scene.collection.objects.link(copy)
    return copy


def empty(name="Root"):
    obj = bpy.data.objects.new(name, None)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def collect(name, *objects, in_scene=True):
    collection = bpy.data.collections.new(name)
    if in_scene:
        bpy.context.scene.collection.children.link(collection)
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    return collection


def instance(collection, name="Instancer"):
    obj = empty(name)
    obj.instance_type, obj.instance_collection = "COLLECTION", collection
    return obj


def skin(obj, bones):
    """Bind `obj` to a new armature, and return an empty vertex group for each bone."""
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    for index in range(1, bones):
        rig.data.edit_bones.new(f"Bone{index}").tail = (index, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return [obj.vertex_groups.new(name=bone.name) for bone in rig.data.bones]
