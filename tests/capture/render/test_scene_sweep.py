"""Shots of a whole scene."""

import math
import subprocess
import sys

import bpy
import numpy as np
import pytest
import workshop
from named_cameras import add_camera

from sceneproof.capture import compat
from sceneproof.capture.render import graphics
from sceneproof.capture.render.scene_sweep import scene_sweep
from sceneproof.capture.rna import settings_of
from sceneproof.capture.scene.read_scene import read_scene
from sceneproof.capture.scene.viewpoints import viewpoints_of
from sceneproof.core.scene.rendered_scene import Detail

pytestmark = pytest.mark.capture


@pytest.fixture
def yard(empty_file):
    """A ball on the ground, and two instances of a hidden collection with a crate that has no material."""
    workshop.add("plane", "Ground", size=12, color=(0.5, 0.5, 0.5))
    workshop.add("uv_sphere", "Bäll", color=(0.8, 0.05, 0.05), location=(0, 0, 1))
    crate = workshop.add("cube", "Crate", size=1, location=(0, 0, 0.5))
    crate.data.materials.clear()
    kit = bpy.data.collections.new("Kit")
    bpy.context.scene.collection.objects.unlink(crate)
    kit.objects.link(crate)
    for name, x in (("Left", -2.2), ("Right", 2.2)):
        bpy.ops.object.collection_instance_add(collection="Kit", location=(x, 0, 0))
        bpy.context.object.name = name
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0, math.pi))
    bpy.context.object.data.energy = 3
    add_camera()
    return bpy.context.scene


def shoot(scene, folder, **options):
    (viewpoint,) = viewpoints_of(scene, size=160)["Camera"]
    with scene_sweep(scene, read_scene(scene, Detail.NONE).objects, folder, **options) as sweep:
        return sweep.shoot(viewpoint)


def pixel_at(shot, point):
    column, row, _ = shot.viewpoint.project(np.array([point]))[0]
    return round(row), round(column)


def name_at(shot, point):
    return shot.names[shot.ids[pixel_at(shot, point)] - 1]


@pytest.mark.parametrize("how", ["index", "cryptomatte", "eevee"])
def test_a_shot_names_objects_and_instancers_and_has_every_pass(yard, tmp_path, how):
    if how == "eevee" and (reason := graphics.why_no_eevee()):
        pytest.skip(reason)
    if how == "cryptomatte":
        workshop.plug(
            workshop.shader(workshop.named("Bäll")), "Metallic", "ShaderNodeObjectInfo", "Object Index"
        )
    shot = shoot(yard, tmp_path, engine="eevee" if how == "eevee" else "cycles", shadows=True)
    places = {"Left": (-2.2, 0, 0.5), "Right": (2.2, 0, 0.5), "Bäll": (0, 0, 1), "Ground": (2, -2, 0)}
    assert {name: name_at(shot, place) for name, place in places.items()} == {name: name for name in places}
    assert np.array_equal(shot.ids > 0, shot.covered) and not shot.covered[0, 0]
    ball = shot.points(shot.ids == shot.names.index("Bäll") + 1)
    assert np.median(np.linalg.norm(ball - (0, 0, 1), axis=1)) == pytest.approx(1, abs=0.015)
    red, green, _ = shot.color[pixel_at(shot, (0, 0, 1))].astype(int)
    assert red > 2 * green
    shaded, sunlit = pixel_at(shot, (0, -1.3, 0)), pixel_at(shot, (2, -2, 0))
    assert shot.shadow[shaded] < 0.1 < 0.9 < shot.shadow[sunlit]
    assert shot.lit[shaded].sum() < shot.lit[sunlit].sum() / 2


@pytest.mark.parametrize("kind", ["PERSP", "ORTHO"])
def test_depth_unprojects_through_a_shifted_lens_in_a_tall_picture(yard, tmp_path, kind):
    lens = yard.camera.data
    lens.type, lens.shift_x, lens.shift_y, lens.ortho_scale = kind, 0.1, -0.15, 9
    yard.render.resolution_x, yard.render.resolution_y = 600, 900
    shot = shoot(yard, tmp_path)
    assert shot.depth.shape == (160, 107)
    assert np.abs(shot.points(shot.ids == shot.names.index("Ground") + 1)[:, 2]).max() < 2e-3
    assert name_at(shot, (0, 0, 1.9)) == "Bäll"


def test_a_sweep_writes_nothing_and_leaves_the_scene_as_it_was(yard, tmp_path):
    scratch, out = tmp_path / "scratch", tmp_path / "out"
    scratch.mkdir()
    (viewpoint,) = viewpoints_of(yard, size=32)["Camera"]
    rendered_objects = read_scene(yard, Detail.LOOKS).objects
    yard.render.filepath, yard.render.use_compositing = str(out / "frame"), True
    yard.render.image_settings.file_format = "JPEG"
    yard.keyframe_insert("cycles.samples")
    yard.timeline_markers.new("Cut").camera = add_camera("Other", target=(0, -20, 5))
    if bpy.app.version < (5, 0):
        tree = compat.enable_nodes(yard)
        writer = tree.nodes.new("CompositorNodeOutputFile")
        writer.base_path = str(out)
        tree.links.new(tree.nodes["Render Layers"].outputs[0], writer.inputs[0])

    def state():
        blocks = [
            block.name for kind in (bpy.data.objects, bpy.data.materials, yard.view_layers) for block in kind
        ]
        settings = [settings_of(struct) for struct in (yard.render, yard.cycles, yard.eevee)]
        return blocks, settings, yard.camera, yard.timeline_markers[0].camera

    before = state()
    with scene_sweep(yard, rendered_objects, scratch, shadows=True) as sweep:
        assert name_at(sweep.shoot(viewpoint), (0, 0, 1)) == "Bäll"
    assert state() == before
    assert [path.name for path in tmp_path.rglob("*")] == ["scratch"]
    assert [s.fingerprint for s in read_scene(yard, Detail.LOOKS).objects] == [
        s.fingerprint for s in rendered_objects
    ]


def test_what_any_view_layer_renders_shows(yard, tmp_path):
    for name in ("Bäll", "Ground"):
        obj, collection = workshop.named(name), bpy.data.collections.new(name)
        yard.collection.children.link(collection)
        yard.collection.objects.unlink(obj)
        collection.objects.link(obj)
    second = yard.view_layers.new("Second")
    second.layer_collection.children["Ground"].exclude = True
    for child in yard.view_layers[0].layer_collection.children:
        child.exclude = True
    shot = shoot(yard, tmp_path)
    assert {shot.names[number - 1] for number in np.unique(shot.ids)[1:]} == {"Bäll", "Left", "Right"}


def test_the_gpu_of_the_saved_preferences_is_asked_for_once(empty_file, tmp_path, monkeypatch):
    """No test machine need have a GPU: one that is named but absent leaves the CPU."""
    for name in ("BLENDER_USER_RESOURCES", "XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path))
    kind = "METAL" if sys.platform == "darwin" else "CUDA"
    choose = f"""
import bpy, os
cycles = bpy.context.preferences.addons["cycles"].preferences
cycles.compute_device_type, card = "{kind}", cycles.devices.add()
card.id, card.type, card.use = "absent card", "{kind}", True
bpy.ops.wm.save_userpref()
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", choose], check=True, capture_output=True, timeout=300)
    for _ in range(2):
        graphics._users_devices.cache_clear()
        assert graphics._users_devices() == (kind, ["absent card"])
        monkeypatch.setattr(graphics, "_ask", None)
    graphics.use_gpu(bpy.context.scene)
    graphics._users_devices.cache_clear()
    assert bpy.context.scene.cycles.device == "CPU"
