"""Small scenes for the geometry checks, and one check run on the open file."""

import bpy
import numpy as np
from workshop import new_material

from sceneproof.capture.scene.read_scene import read_scene
from sceneproof.detectors.registry import all_checks

RED, BLUE = (0.8, 0.1, 0.1), (0.1, 0.1, 0.8)


def found(check_id, **settings):
    (check,) = (check for check in all_checks() if check.id == check_id)
    scene = read_scene(bpy.context.scene, check.reads)
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        return list(check.run(scene, check.settings_type(**settings)))


def from_faces(vertices, faces, name="Prop", edges=()):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([tuple(vertex) for vertex in vertices], edges, faces)
    mesh.materials.append(new_material(f"{name} paint"))
    obj = bpy.data.objects.new(name, mesh)
    bpy.context.collection.objects.link(obj)
    return obj


def joined(first, *others):
    bpy.context.view_layer.update()
    with bpy.context.temp_override(active_object=first, selected_editable_objects=[first, *others]):
        bpy.ops.object.join()
    return first


def linked_copy(obj, name, location):
    copy = obj.copy()
    copy.name, copy.location = name, location
    bpy.context.collection.objects.link(copy)
    return copy


def split_apart(obj):
    """Every face with vertices of its own, as a flat-shaded glTF file has them."""
    obj.modifiers.new("Split", "EDGE_SPLIT").split_angle = 0
    obj.data = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    obj.modifiers.clear()
    return obj


def without_faces(obj, is_unwanted):
    import bmesh

    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    bmesh.ops.delete(mesh, geom=[face for face in mesh.faces if is_unwanted(face)], context="FACES")
    mesh.to_mesh(obj.data)
    return obj


def add_camera(location):
    bpy.ops.object.camera_add(location=location)


def millimetres():
    bpy.context.scene.unit_settings.scale_length = 0.001
