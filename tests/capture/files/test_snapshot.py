"""The worker sees what the artist sees, and the artist's file does not notice."""

import bpy
import cv2
import numpy as np
import pytest
import workshop
from workshop import add, add_texture, save

from sceneproof.capture.files.snapshot import paint_left_out, restore_paint, take_snapshot
from sceneproof.core.errors import SceneProofError
from sceneproof.core.findings import Finding
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.verb_jobs import ValidateJob

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]


def paint(image, color=(1, 0, 0, 1)):
    image.pixels.foreach_set(np.tile(np.float32(color), len(image.pixels) // 4))


def first_pixel_in(snapshot, name):
    workshop.open_file(snapshot)
    restore_paint(snapshot)
    return bpy.data.images[name].pixels[:4]


def test_unsaved_paint_is_judged_and_stays_unsaved(tmp_path):
    add_texture(add("cube"), tmp_path / "wood.png")
    path = save(tmp_path / "a.blend")
    workshop.approve(path, only=workshop.AGAINST_BASELINE)
    workshop.open_file(path)
    image, on_disk = bpy.data.images["wood.png"], (tmp_path / "wood.png").read_bytes()
    paint(image)
    (tmp_path / "copy").mkdir()
    source = Source(path, take_snapshot(tmp_path / "copy"))
    assert image.is_dirty and not image.packed_file and (tmp_path / "wood.png").read_bytes() == on_disk
    events = worker.work(ValidateJob((source,), only=workshop.AGAINST_BASELINE), source, tmp_path)
    assert [event.check for event in events if isinstance(event, Finding)] == ["color.changed"]


@pytest.mark.parametrize("is_float", [False, True])
def test_paint_on_a_new_image_is_carried(tmp_path, is_float):
    image = bpy.data.images.new("New", 8, 4, float_buffer=is_float)
    image.use_fake_user, color = True, (3.5 if is_float else 1, 0.2, 0, 1)
    paint(image, color)
    assert first_pixel_in(take_snapshot(tmp_path), "New") == pytest.approx(color, abs=0.003)


def test_paint_is_carried_when_the_file_under_it_has_gone(tmp_path):
    paint(add_texture(add("cube"), tmp_path / "wood.png").image)
    (tmp_path / "wood.png").unlink()
    assert first_pixel_in(take_snapshot(tmp_path), "wood.png") == (1, 0, 0, 1)


def test_paint_on_udim_tiles_is_carried(tmp_path):
    cv2.imwrite(str(tmp_path / "skin.1002.png"), workshop.blotches())
    image = add_texture(add("cube"), tmp_path / "skin.1001.png").image
    image.source = "TILED"
    if len(image.tiles) == 1:
        image.tiles.new(1002)
    paint(image)
    before = image.filepath
    snapshot = take_snapshot(tmp_path)
    assert (image.filepath, image.is_dirty, paint_left_out()) == (before, True, [])
    assert first_pixel_in(snapshot, "skin.1001.png") == (1, 0, 0, 1)
    assert len(bpy.data.images["skin.1001.png"].packed_files) == 2


def test_the_open_file_keeps_its_path_mode_frame_and_unpacked_images(tmp_path):
    image = add_texture(add("cube"), tmp_path / "wood.png").image
    path = save(tmp_path / "a.blend")
    image.filepath, bpy.data.use_autopack = "//wood.png", True
    bpy.context.scene.frame_set(17)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    (tmp_path / "copy").mkdir()
    snapshot = take_snapshot(tmp_path / "copy")
    assert (bpy.data.filepath, bpy.context.mode, bpy.context.scene.frame_current) == (
        str(path),
        "EDIT_MESH",
        17,
    )
    assert (image.filepath, image.packed_file, bpy.data.use_autopack) == ("//wood.png", None, True)
    workshop.open_file(snapshot)
    assert len(bpy.data.meshes["Prop"].polygons) == 24


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(SceneProofError, match=r"cannot be written to .*absent"):
        take_snapshot(tmp_path / "absent")
