"""What benchmark_level.py does inside Blender: python tools/level_scenes.py FUNCTION FOLDER COUNT"""

import json
import math
import os
import sys
import time
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from sceneproof.capture.compat import enable_nodes

EDITED = "Prop7"
MATERIALS, SPACING_M, LOOP_SAMPLE = 20, 3.0, 16
_VIEWS = [(*way, 1) for way in ((1, 1), (1, -1), (-1, 1), (-1, -1))] + [(1, 0, 0), (0, 1, 0), (0, 0, 1)]


def _material(index: int, folder: Path | None = None) -> Any:
    """Every second one has a texture: packed, or else a file in `folder`."""
    random, material = np.random.default_rng(index), bpy.data.materials.new(f"Paint{index}")
    tree = enable_nodes(material)
    color = tree.nodes["Principled BSDF"].inputs["Base Color"]
    color.default_value = (*random.uniform(0.1, 0.9, 3), 1)
    if index % 2 == 0:
        image: Any = bpy.data.images.new(f"Tiles{index}", 256, 256)
        tiles = np.dstack([random.uniform(0.1, 0.9, (8, 8, 3)), np.ones((8, 8))])
        image.pixels.foreach_set(tiles.repeat(32, 0).repeat(32, 1).astype(np.float32).ravel())
        if folder:
            image.filepath_raw = str(folder / f"tiles{index}.png")
            image.save()
        else:
            image.pack()
        (node := tree.nodes.new("ShaderNodeTexImage")).image = image
        tree.links.new(node.outputs["Color"], color)
    return material


def _empty_scene() -> Any:
    """Gives a sphere of 2,208 triangles, of which the props are made."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.context.scene.render.engine = "CYCLES"
    bpy.ops.mesh.primitive_uv_sphere_add(segments=48, ring_count=24)
    sphere = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    return sphere


def _boulder(sphere: Any, index: int, material: Any) -> Any:
    mesh, random = sphere.copy(), np.random.default_rng(index)
    points = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("co", points.ravel())
    bulges = np.cos(points @ random.normal(0, 2, (3, 4)) + random.uniform(0, 2 * np.pi, 4)).sum(1)
    points *= (1 + 0.04 * bulges[:, None]) * random.uniform(0.6, 1, 3)
    mesh.vertices.foreach_set("co", points.ravel())
    mesh.materials.append(material)
    return mesh


def _place(name: str, data: Any, location: tuple[float, float, float]) -> Any:
    obj = bpy.data.objects.new(name, data)
    obj.location = location
    bpy.context.scene.collection.objects.link(obj)
    return obj


def _save(path: Path) -> None:
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)


def level(folder: Path, count: int) -> None:
    """Distinct props and as many linked copies, and the same with a spike in one."""
    sphere, side = _empty_scene(), math.ceil(math.sqrt(2 * count))
    materials = [_material(index) for index in range(MATERIALS)]
    for index in range(count):
        mesh = _boulder(sphere, index, materials[index % MATERIALS])
        for offset, name in enumerate(("Prop", "Copy")):
            row, column = divmod(2 * index + offset, side)
            _place(f"{name}{index}", mesh, (column * SPACING_M, row * SPACING_M, 1))
    _place("Sun", bpy.data.lights.new("Sun", "SUN"), (0, 0, 20)).rotation_euler = 0.6, 0.2, 0
    camera = bpy.context.scene.camera = _place("Camera", bpy.data.cameras.new("Camera"), (-10, -10, 15))
    camera.rotation_euler = math.radians(68), 0, math.radians(-45)
    _save(folder / "approved.blend")
    prop: Any = bpy.data.objects[EDITED]
    prop.data = prop.data.copy()
    prop.data.vertices[400].co *= 1.6
    _save(folder / "edited.blend")


def library(folder: Path, count: int) -> None:
    """A file for each prop."""
    (folder / "textures").mkdir(parents=True)
    for index in range(count):
        _place("Prop", _boulder(_empty_scene(), index, _material(index, folder / "textures")), (0, 0, 1))
        _save(path := folder / f"prop{index:03}.blend")
        bpy.ops.file.make_paths_relative()
        _save(path)


def screenshot_loop(folder: Path, count: int) -> None:
    """A good script that analyses nothing: each object alone, 14 views of 128 pixels with one sample."""
    from mathutils import Vector

    bpy.ops.wm.open_mainfile(filepath=str(folder / "approved.blend"))
    full: Any = bpy.context.scene
    scene: Any = bpy.data.scenes.new("Alone")
    scene.render.engine, scene.render.filepath = "CYCLES", str(folder / "view.png")
    scene.render.resolution_x, scene.render.resolution_y, scene.render.use_persistent_data = 128, 128, True
    scene.cycles.samples, scene.cycles.use_denoising, scene.camera = 1, False, full.camera
    for name in ("Sun", "Camera"):
        scene.collection.objects.link(bpy.data.objects[name])
    # Each render pays for the size of the scene that is on screen.
    bpy.data.scenes.remove(full)
    start = np.array([time.perf_counter(), time.process_time()])
    for prop in (bpy.data.objects[f"Prop{index % count}"] for index in range(LOOP_SAMPLE)):
        scene.collection.objects.link(prop)
        for way in (sign * Vector(view).normalized() for view in _VIEWS for sign in (1, -1)):
            scene.camera.location = prop.location + 3.5 * way
            scene.camera.rotation_euler = way.to_track_quat("Z", "Y").to_euler()
            bpy.ops.render.render(write_still=True, scene=scene.name)
        scene.collection.objects.unlink(prop)
    each = (np.array([time.perf_counter(), time.process_time()]) - start) / LOOP_SAMPLE
    (folder / "loop.json").write_text(json.dumps((2 * count * each).tolist()))


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]), int(sys.argv[3]))
    # bpy can hang in its own clean-up.
    os._exit(0)
