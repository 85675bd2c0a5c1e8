"""A candidate as one GLB file, which the rating page plays."""

import contextlib
import json
import math
import struct
from collections.abc import Iterator
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene

from ....capture.compat import uses_nodes
from ....capture.files.loading import find_operator, last_line
from ....capture.rna import dynamic, read
from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats
from ...fcurves import write_keys

MAX_FRAMES, MAX_SHAPES, MAX_SHAPE_POINTS = 600, 60, 1_500_000
_OPTIONS = {
    "export_format": "GLB",
    "use_active_scene": True,
    "use_renderable": True,
    "export_apply": True,
    "export_gn_mesh": True,
    "export_animation_mode": "SCENE",
    "export_anim_scene_split_object": False,
    # With it, the exporter fails on instances of Geometry Nodes. The page finds the start by itself.
    "export_anim_slide_to_zero": False,
    "export_morph_normal": True,
}


def preview_of(scene: Scene, scratch: Path) -> bytes:
    """The scene is left as it was."""
    with contextlib.ExitStack() as undo:
        # The exporter's own extras would hand raters every custom property of the scene.
        extras = _extras(scene, undo)
        return _with_json(model_of(scene, scratch, export_cameras=True), extras=extras)


def surfaces_of(scene: Scene, scratch: Path) -> bytes:
    """Its meshes and materials, without the places of things: an empty may only carry a camera or a light."""
    return _with_json(model_of(scene, scratch, export_animations=False), nodes=None)


def model_of(scene: Scene, scratch: Path, **changes: bool) -> bytes:
    """Its shapes, materials and motion."""
    path, operator = scratch / "preview.glb", find_operator("export_scene.gltf", "exporter for glTF")
    known = operator.get_rna_type().properties
    options = _OPTIONS | {"export_animations": is_animated(scene), "export_cameras": False} | changes
    with contextlib.ExitStack() as undo:
        undo.callback(scene.frame_set, scene.frame_current)
        undo.callback(setattr, scene, "frame_end", scene.frame_end)
        scene.frame_end = min(scene.frame_end, scene.frame_start + MAX_FRAMES)
        for obj, frames, shapes in list(_deformations(scene)) if options["export_animations"] else ():
            _stand_in(scene, obj, frames, shapes, undo)
        try:
            operator(filepath=str(path), **{key: value for key, value in options.items() if key in known})
        except RuntimeError as error:
            raise SceneProofError(f"its preview cannot be exported: {last_line(error, path)}") from error
    return path.read_bytes()


def is_animated(scene: Scene) -> bool:
    drivers = (obj.animation_data and obj.animation_data.drivers for obj in scene.objects)
    is_moved = bpy.data.actions or scene.rigidbody_world or any(drivers)
    return bool(is_moved or any(map(_may_deform, scene.objects)))


def _may_deform(obj: Object) -> bool:
    """Whether its modifiers may move it in ways that glTF's bones and shape keys cannot."""
    if obj.type != "MESH" or obj.hide_render:
        return False
    kinds = {modifier.type for modifier in obj.modifiers if modifier.show_viewport}
    loses_shape_keys = kinds - {"ARMATURE"} and obj.data.shape_keys
    if kinds <= {"ARMATURE", "SUBSURF", "MIRROR", "BEVEL"} and not loses_shape_keys:
        return False
    timed = {"WAVE", "OCEAN", "CLOTH", "SOFT_BODY", "NODES", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
    return bool(kinds & timed or bpy.data.actions or (obj.animation_data and obj.animation_data.drivers))


def _deformations(scene: Scene) -> Iterator[tuple[Object, list[int], list[Floats]]]:
    """The shapes over time of each mesh that moves and keeps its vertices."""
    suspects: dict[Object, list[Floats]] = {obj: [] for obj in scene.objects if _may_deform(obj)}
    if not suspects:
        return
    every = range(scene.frame_start, scene.frame_end + 1)
    frames = list(every[:: math.ceil(len(every) / MAX_SHAPES)])
    is_simulated = any(
        m.type in ("CLOTH", "SOFT_BODY") or getattr(m, "bakes", ()) for o in suspects for m in o.modifiers
    )
    for frame in every if is_simulated else frames:
        scene.frame_set(frame)
        for obj, shapes in suspects.items() if frame in frames else ():
            vertices = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
            shapes.append(read(vertices, "co", np.float32, 3).ravel())
    scene.frame_set(scene.frame_start)
    for obj, shapes in suspects.items():
        if len({len(shape) for shape in shapes}) == 1 and np.ptp(shapes, axis=0).any():
            stride = math.ceil(len(shapes) * len(shapes[0]) / 3 / MAX_SHAPE_POINTS)
            yield obj, frames[::stride], shapes[::stride]


def _stand_in(
    scene: Scene, obj: Object, frames: list[int], shapes: list[Floats], undo: contextlib.ExitStack
) -> None:
    """A copy that plays the shapes as shape keys takes the object's place."""
    mesh = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
    undo.callback(bpy.data.meshes.remove, mesh)
    copy = obj.copy()
    copy.data = mesh
    copy.modifiers.clear()
    scene.collection.objects.link(copy)
    undo.callback(bpy.data.objects.remove, copy)
    obj.hide_render = True
    undo.callback(setattr, obj, "hide_render", False)
    keys = dynamic(copy.shape_key_add().id_data)
    for number, shape in enumerate(shapes):
        key = copy.shape_key_add(from_mix=False)
        key.data.foreach_set("co", shape)
        weights = np.eye(len(frames))[:, [number]]
        write_keys(keys, key.path_from_id("value"), np.array(frames), weights)
    undo.callback(bpy.data.actions.remove, keys.animation_data.action)


def _marker(scene: Scene, lamp: Object, undo: contextlib.ExitStack) -> str:
    """The name of an empty that goes wherever the lamp does."""
    empty = bpy.data.objects.new(f"{lamp.name} marker", None)
    undo.callback(bpy.data.objects.remove, empty)
    dynamic(empty.constraints.new("COPY_TRANSFORMS")).target = lamp
    scene.collection.objects.link(empty)
    return str(empty.name)


def _extras(scene: Scene, undo: contextlib.ExitStack) -> dict[str, object]:
    """What glTF lacks: the world, area lights, and the exposure."""
    world, color, strength = scene.world, None, 1.0
    if world:
        nodes = world.node_tree.nodes if uses_nodes(world) else ()
        background = next((dynamic(node) for node in nodes if node.type == "BACKGROUND"), None)
        if not background:
            color = list(world.color[:])
        elif not background.inputs[0].is_linked:
            color = list(background.inputs[0].default_value)[:3]
        strength = background.inputs[1].default_value if background else 1.0
    lights = [
        {
            "object": _marker(scene, obj, undo),
            "kind": obj.data.type,
            "color": obj.data.color[:],
            "energy": obj.data.energy * 2 ** getattr(obj.data, "exposure", 0),
            "cone": getattr(obj.data, "spot_size", math.pi),
            "blend": getattr(obj.data, "spot_blend", 1),
        }
        for obj in list(scene.objects)
        if obj.type == "LIGHT" and not obj.hide_render
    ]
    return {
        "world": color,
        "worldStrength": strength,
        "lights": lights,
        "camera": scene.camera and scene.camera.name,
        "exposure": 2**scene.view_settings.exposure,
        "view": scene.view_settings.view_transform,
    }


def _with_json(glb: bytes, **entries: object) -> bytes:
    (length,) = struct.unpack_from("<I", glb, 12)
    text = json.dumps(json.loads(glb[20 : 20 + length]) | entries).encode()
    text, rest = text + b" " * (-len(text) % 4), glb[20 + length :]
    return glb[:8] + struct.pack("<II", 20 + len(text) + len(rest), len(text)) + b"JSON" + text + rest
