"""EXR files as Blender and other renderers write them."""

import json

import bpy
import numpy as np
import OpenEXR
import pytest
from workshop import add, add_camera, new_file, sceneproof, shader

from sceneproof.capture import compat
from sceneproof.core.frames import image_files
from sceneproof.core.frames.image_files import read_image

pytestmark = pytest.mark.capture
GREEN, MAGENTA, SIZE = (0.1, 0.8, 0.1), (0.8, 0.1, 0.8), 64
ROLES = ("lit", "color", "depth", "ids")


def stage(*passes):
    """A cube with the ID 7, whose front is 5 m from the camera."""
    new_file()
    add("cube", color=GREEN).pass_index = 7
    scene = bpy.context.scene
    scene.camera = add_camera((0, -6, 0))
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
    scene.render.resolution_x = scene.render.resolution_y = SIZE
    bpy.ops.object.light_add(type="SUN", rotation=(1.2, 0, 0))
    bpy.context.view_layer.use_pass_z = False
    for name in passes:
        setattr(bpy.context.view_layer, f"use_pass_{name}", True)
    compat.use_multilayer_exr(scene.render.image_settings)
    return scene


def render(path):
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return path


def written(path, *parts):
    """Each part is its header and the value of each channel."""
    OpenEXR.File(
        [
            OpenEXR.Part(header, {name: np.full((5, 9), value, "f") for name, value in channels.items()})
            for header, channels in parts
        ]
    ).write(str(path))
    return path


def pixel(path, role):
    image = read_image(path, role)
    return image[len(image) // 2, image.shape[1] // 2].tolist()


@pytest.mark.parametrize("codec", ["NONE", "ZIP", "ZIPS", "PIZ", "RLE", "PXR24", "DWAA", "DWAB"])
def test_every_codec_is_read(empty_file, tmp_path, codec):
    pixels = np.ones((37, 50, 4), np.float32)
    pixels[..., 0], pixels[..., 1] = np.arange(50) / 64, np.arange(37)[:, None] / 64
    image = bpy.data.images.new("Ramp", 50, 37, float_buffer=True, is_data=True)
    image.pixels = pixels[::-1].ravel()
    output = bpy.context.scene.render.image_settings
    output.file_format, output.exr_codec = "OPEN_EXR", codec
    output.color_depth = "16" if codec == "ZIPS" else "32"
    image.save_render(str(tmp_path / "ä 画.exr"))
    loss = 0.05 if "DWA" in codec else 0
    np.testing.assert_allclose(read_image(tmp_path / "ä 画.exr"), pixels[..., :3], atol=loss)


def test_each_role_gets_its_own_layer(tmp_path):
    stage("z", "mist", "position", "diffuse_color", "glossy_color", "object_index", "material_index")
    path = render(tmp_path / "all.exr")
    assert pixel(path, "color") == pytest.approx(GREEN, abs=0.05)
    assert pixel(path, "depth") == pytest.approx([5], abs=0.01)
    assert pixel(path, "ids") == [7]
    red, green, blue = pixel(path, "lit")
    assert 0.5 > green > 2 * max(red, blue)
    with pytest.raises(ValueError, match=r"none .* the 'shadow' pass: .*'ViewLayer\.Mist'"):
        read_image(path, "shadow")


def test_green_to_magenta_fails(tmp_path):
    scene = stage("z", "diffuse_color", "object_index")
    bpy.context.view_layer.update()
    projection = scene.camera.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), x=SIZE, y=SIZE)
    matrices = {"view": scene.camera.matrix_world.inverted(), "projection": projection}
    frame = {name: np.array(matrix).tolist() for name, matrix in matrices.items()}
    manifest = {
        "format": 1,
        "conventions": {"up": "z", "handedness": "right", "camera_forward": "-z", "depth": "linear"},
        "objects": [{"name": "Prop", "id": 7}],
        "frames": [frame | dict.fromkeys(ROLES, "all.exr")] * 3,
    }
    (tmp_path / "capture.json").write_text(json.dumps(manifest))
    frames = ("--frames", tmp_path, "--baseline", tmp_path / "base")
    render(tmp_path / "all.exr")
    assert sceneproof("approve", *frames).returncode == 0
    assert sceneproof("validate", *frames).returncode == 0
    shader(bpy.data.objects["Prop"]).inputs["Base Color"].default_value = (*MAGENTA, 1)
    render(tmp_path / "all.exr")
    done = sceneproof("validate", *frames)
    assert done.returncode == 1 and "[color.changed]" in done.stdout, done.stdout + done.stderr


def test_a_render_with_no_passes_is_a_picture_and_no_depth(tmp_path):
    stage()
    path = render(tmp_path / "plain.exr")
    assert np.argmax(pixel(path, "color")) == 1
    with pytest.raises(ValueError, match=r"none .* the 'depth' pass: 'ViewLayer\.Combined'"):
        read_image(path, "depth")


def test_two_view_layers_are_named(tmp_path):
    stage().view_layers.new("Back")
    with pytest.raises(ValueError, match=r"several .* 'lit' pass: (?=.*'Back\.Combined').*'ViewLayer\.Comb"):
        read_image(render(tmp_path / "two.exr"), "lit")


def test_the_layouts_of_other_renderers(tmp_path):
    rgb = {"R": 1, "G": 2, "B": 3}
    tiles = {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()}
    loose = written(tmp_path / "loose.exr", (tiles, rgb | {"A": 0, "Z": 9, "ID": 4}))
    assert [pixel(loose, role) for role in ROLES] == [[1, 2, 3], [1, 2, 3], [9], [4]]
    parts = written(
        tmp_path / "parts.exr",
        ({"name": "P"}, {"X": 5, "Y": 5, "Z": 5}),
        ({"name": "beauty"}, rgb),
        ({"name": "albedo"}, {"red": 6, "green": 7, "blue": 8}),
        ({"name": "depth"}, {"Z": 9}),
        ({"name": "object_id"}, {"Y": 4, "A": 1}),
    )
    assert [pixel(parts, role) for role in ROLES] == [[1, 2, 3], [6, 7, 8], [9], [4]]
    with pytest.raises(ValueError, match="neither RGB nor grey"):
        read_image(written(tmp_path / "chroma.exr", ({}, {"Y": 1, "RY": 0, "BY": 0})), "lit")


def test_a_shadow_catchers_shadow_is_in_its_alpha(tmp_path):
    for grey, lit in ((0, [0.25]), (1, [1, 1, 1])):
        path = written(tmp_path / "caught.exr", ({}, dict.fromkeys("RGB", grey) | {"A": 0.75}))
        assert pixel(path, "shadow") == lit


def test_limits_come_from_the_header_and_a_cut_file_is_refused_quietly(tmp_path, monkeypatch, capfd):
    path = written(tmp_path / "cut.exr", *(({"name": name}, dict.fromkeys("RGB", 1)) for name in ROLES))
    path.write_bytes(path.read_bytes()[:-9])
    for limit, cause in (
        (44, "9 x 5, which is more than 44"),
        (45, "more than 180 values"),
        (999, "cut short"),
    ):
        monkeypatch.setattr(image_files, "MAX_PIXELS", limit)
        with pytest.raises(ValueError, match=cause):
            read_image(path, "color")
    assert capfd.readouterr() == ("", "")
