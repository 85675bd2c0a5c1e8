"""Builds small scenes with real bpy, and runs the product on them."""

import json
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import bpy
import cv2
import numpy as np

from sceneproof.capture.compat import enable_nodes
from sceneproof.core.findings import Finding, Severity
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.verb_jobs import ApproveJob, ValidateJob

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "sample_scenes"
AGAINST_BASELINE = ("shape", "color", "scene.missing", "scene.added", "scene.moved")


def new_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def open_file(path):
    bpy.ops.wm.open_mainfile(filepath=str(path))


def save(path):
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def add(primitive, name="Prop", color=(0.5, 0.3, 0.2), **options):
    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(**options)
    obj = bpy.context.object
    obj.name = obj.data.name = name
    obj.data.materials.append(new_material(f"{name} paint", color))
    return obj


def culled(obj):
    """Flipped faces are an error only where they leave holes."""
    obj.active_material.use_backface_culling = True
    return obj


def add_camera(location, target=(0, 0, 0)):
    from mathutils import Vector

    bpy.ops.object.camera_add(location=location)
    camera = bpy.context.scene.camera = bpy.context.object
    camera.rotation_euler = (camera.location - Vector(target)).to_track_quat("Z", "Y").to_euler()
    return camera


def new_material(name, color=(0.5, 0.3, 0.2)):
    material = bpy.data.materials.new(name)
    enable_nodes(material).nodes["Principled BSDF"].inputs["Base Color"].default_value = (*color, 1)
    return material


def shader(obj):
    return obj.active_material.node_tree.nodes["Principled BSDF"]


def plug(node, socket, kind, output=0):
    """A new node of this kind, with one of its outputs linked into `socket` of `node`."""
    source = node.id_data.nodes.new(kind)
    node.id_data.links.new(source.outputs[output], node.inputs[socket])
    return source


def blotches(seed=0, size=64):
    """A smooth, colourful 8-bit picture."""
    coarse = np.random.default_rng(seed).integers(30, 225, (6, 6, 3), dtype=np.uint8)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def add_texture(obj, path, pixels=None, socket="Base Color"):
    path.parent.mkdir(parents=True, exist_ok=True)
    # On Windows, imwrite garbles letters that are not Latin.
    path.write_bytes(cv2.imencode(path.suffix, blotches() if pixels is None else pixels)[1])
    node = plug(shader(obj), socket, "ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(path))
    return node


def run_here(verb, path, **options):
    """The worker's own code in this process, which saves starting a Blender. It replaces the open file."""
    source = Source(path)
    with tempfile.TemporaryDirectory() as scratch:
        *events, report = worker.work(verb((source,), **options), source, Path(scratch))
    return replace(report, findings=tuple(event for event in events if isinstance(event, Finding)))


def approve(path, kind=ApproveJob, **options):
    report = run_here(kind, path, **options)
    assert not report.error, report.error
    return report


def validate(path, **options):
    report = run_here(ValidateJob, path, **options)
    assert report.status != "error", (report.error, report.checks)
    return report


def raised(report):
    """(check, object) of each error and warning, sorted."""
    return sorted((f.check, f.object) for f in report.findings if f.severity is not Severity.INFO)


def sceneproof(*arguments, **options):
    """The real command line, in a process of its own."""
    command = [sys.executable, "-m", "sceneproof", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", timeout=600, **options)


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def verdict_after(folder, edit, **options):
    """Approve the open file, edit it, and report what the checks against the baseline make of that."""
    path = save(folder / "scene.blend")
    approve(path, only=AGAINST_BASELINE)
    open_file(path)
    edit()
    return validate(save(path), only=AGAINST_BASELINE, **options)


def edit_mesh(obj, change):
    import bmesh

    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    mesh.verts.ensure_lookup_table()
    mesh.faces.ensure_lookup_table()
    change(mesh)
    mesh.to_mesh(obj.data)
    mesh.free()


def named(name="Prop"):
    """Opening a file invalidates references, so edits look their objects up again."""
    return bpy.data.objects[name]


def scatter(obj, source):
    """Replace `obj` by instances of `source`, one on each vertex."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    new, link = tree.nodes.new, tree.links.new
    instancer, info = new("GeometryNodeInstanceOnPoints"), new("GeometryNodeObjectInfo")
    instancer.name, info.inputs["Object"].default_value = "Instancer", source
    link(new("NodeGroupInput").outputs[0], instancer.inputs["Points"])
    link(info.outputs["Geometry"], instancer.inputs["Instance"])
    link(instancer.outputs[0], new("NodeGroupOutput").inputs[0])
    obj.modifiers.new("Scatter", "NODES").node_group = tree
    source.hide_render = True
