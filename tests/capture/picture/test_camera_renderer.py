"""A shot is rendered as F12 would, writes nothing, and runs no stranger's code."""

import bpy
import numpy as np
import pytest
from small_shot import compositor, invert_in_compositor, key, scene, small_shot
from workshop import add, add_camera, named, open_file, save

from sceneproof.capture.compat import sequencer_strips
from sceneproof.capture.files import loading
from sceneproof.capture.picture.camera_renderer import CameraRenderer, why_unknown_engine
from sceneproof.capture.picture.frame_choice import frames_showing, frames_to_store, peak_frames
from sceneproof.core.picture.camera_picture import STORED, decode_pictures, encode_pictures

pytestmark = pytest.mark.capture


@pytest.fixture(autouse=True)
def shot():
    small_shot()


def render(folder, frame=1):
    with CameraRenderer(scene(), folder, allow_scripts=False) as renderer:
        return renderer.picture(frame, STORED)


def file_output(tree, source, folder):
    node = tree.nodes.new("CompositorNodeOutputFile")
    if bpy.app.version >= (5, 0):
        node.directory = str(folder)
        node.file_output_items.new("RGBA", "Image")
    else:
        node.base_path = str(folder)
    tree.links.new(source, node.inputs[0])
    return node


def test_the_compositor_runs_and_writes_no_file(tmp_path):
    plain = render(tmp_path)
    invert_in_compositor()
    tree = scene().compositing_node_group if bpy.app.version >= (5, 0) else scene().node_tree
    image = next(node for node in tree.nodes if node.type == "R_LAYERS").outputs[0]
    direct = file_output(tree, image, tmp_path / "direct")
    group = bpy.data.node_groups.new("Saver", "CompositorNodeTree")
    group.interface.new_socket("Image", in_out="INPUT", socket_type="NodeSocketColor")
    file_output(group, group.nodes.new("NodeGroupInput").outputs[0], tmp_path / "grouped")
    (holder := tree.nodes.new("CompositorNodeGroup")).node_tree = group
    tree.links.new(image, holder.inputs[0])
    scene().render.filepath = str(tmp_path / "frames" / "shot")
    assert np.abs(render(tmp_path, 2).pixels.astype(int) - plain.pixels).mean() > 10
    assert list(tmp_path.iterdir()) == [] and not direct.mute


def test_another_scene_in_the_sequencer_is_rendered_small_and_writes_no_file(tmp_path):
    tree, layers, _ = compositor()
    file_output(tree, layers.outputs[0], tmp_path / "out")
    plain, source = render(tmp_path), scene()
    source.cycles.samples, edit = 100_000, bpy.data.scenes.new("Edit")
    edit.render.engine, edit.render.resolution_x, edit.render.resolution_y = "CYCLES", 96, 54
    editor = edit.sequence_editor_create()
    (editor.strips if bpy.app.version >= (4, 4) else editor.sequences).new_scene("Shot", source, 1, 1)
    bpy.context.window.scene = edit
    assert sequencer_strips(edit) and np.abs(render(tmp_path).pixels.astype(int) - plain.pixels).mean() < 3
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("allow_scripts", [False, True])
def test_a_freestyle_script_runs_only_if_scripts_are_allowed(tmp_path, allow_scripts):
    script = bpy.data.texts.new("style.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    scene().render.use_freestyle, freestyle = True, bpy.context.view_layer.freestyle_settings
    freestyle.mode, freestyle.modules.new().script = "SCRIPT", script
    # Not every Blender asks its own switch.
    loading.open_file(path := save(tmp_path / "shot.blend"), allow_scripts=True)
    with CameraRenderer(scene(), tmp_path, allow_scripts) as renderer:
        renderer.picture(1, STORED)
    loading.open_file(path, allow_scripts=False)
    assert (tmp_path / "ran").exists() == allow_scripts != bool(renderer.left_out)


def test_sampling_output_and_the_clock_make_no_difference(tmp_path):
    scene().render.use_stamp = True
    plain = render(tmp_path)
    cycles, settings = scene().cycles, scene().render.image_settings
    cycles.samples, cycles.use_animated_seed, bpy.context.view_layer.samples = 999, True, 3
    settings.file_format, settings.color_depth = "OPEN_EXR", "32"
    key(cycles, "seed", {1: 7})
    assert np.array_equal(decode_pictures(encode_pictures([render(tmp_path)]))[0].pixels, plain.pixels)
    assert (cycles.samples, settings.file_format, settings.color_depth) == (999, "OPEN_EXR", "32")


def test_rigid_bodies_have_fallen(tmp_path):
    add("cube", "Brick", (0.9, 0.1, 0.1), size=1, location=(1, -2, 2))
    bpy.ops.rigidbody.object_add()
    fallen = render(tmp_path, 40)
    named("Brick").hide_render = True
    assert np.abs(render(tmp_path, 40).pixels.astype(int) - fallen.pixels).mean() < 0.5


def test_an_engine_that_blender_lacks_is_known_for_that(tmp_path):
    engine = type("Engine", (bpy.types.RenderEngine,), {"bl_idname": "STUDIO", "bl_label": "Studio"})
    assert not why_unknown_engine(scene())
    bpy.utils.register_class(engine)
    scene().render.engine = "STUDIO"
    save(tmp_path / "shot.blend")
    bpy.utils.unregister_class(engine)
    open_file(tmp_path / "shot.blend")
    assert "STUDIO" in why_unknown_engine(scene())


def test_a_still_has_one_frame_and_every_cut_has_its_own():
    assert frames_to_store(scene()) == [20]
    for frame, camera in ((1, scene().camera), (31, add_camera((8, 0, 2))), (34, scene().camera)):
        scene().timeline_markers.new("Cut", frame=frame).camera = camera
    assert frames_to_store(scene()) == [20, 32, 37, 40, 1]


def test_frames_are_found_at_which_an_object_or_a_lamp_counts():
    key(named("Vase"), "location", {1: (50, 0, 0), 7: (50, 0, 0), 8: (1, -1, 0), 9: (50, 0, 0)})
    key(named("Sun").data, "energy", {30: 0, 33: 5, 36: 0})
    assert frames_showing(scene(), [named("Vase"), named("Ball")], [20, 40]) == [8]
    assert peak_frames([named("Sun").data]) == [33]
