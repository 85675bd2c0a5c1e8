"""What shows only between the stored frames, which are 20, 40 and 1, does not pass."""

import bpy
import cv2
import numpy as np
import pytest
from small_shot import key, scene, small_shot
from workshop import (
    add,
    add_camera,
    add_texture,
    approve,
    blotches,
    named,
    open_file,
    plug,
    run_here,
    save,
    shader,
)

from sceneproof.capture.picture import frame_choice
from sceneproof.pipeline.verb_jobs import ValidateJob

pytestmark = pytest.mark.capture
CHECKS = ("picture", "shape", "color", "scene.missing")


@pytest.fixture
def path(tmp_path):
    small_shot()
    return tmp_path / "shot.blend"


@pytest.fixture
def slow_shot(monkeypatch):
    """There is time for one thumbnail."""
    monkeypatch.setattr(frame_choice, "_SCAN_SECONDS", 0)


def store(path, only=CHECKS):
    approve(save(path), only=only)
    open_file(path)


def judged(path, only=CHECKS):
    report = run_here(ValidateJob, save(path), only=only)
    open_file(path)
    return report


def found(path, only=CHECKS):
    report = judged(path, only)
    assert report.status != "error", report.checks
    return [(finding.object, finding.frame) for finding in report.findings]


def add_screen():
    return add("plane", "Screen", (0, 0, 0), location=(2, 1, 1.5), rotation=(1.57, 0, 0))


def write(image, pixels, compression=3):
    image.write_bytes(cv2.imencode(".png", pixels, [cv2.IMWRITE_PNG_COMPRESSION, compression])[1])


def add_sequence(folder):
    for frame in range(1, 41):
        write(folder / f"show{frame:02}.png", blotches())
    node = add_texture(add_screen(), folder / "show01.png")
    node.image.source, node.image_user.frame_duration = "SEQUENCE", 40


def test_two_flashes_that_drivers_time_are_both_found(path):
    for name, frame in (("Vase", 7), ("Floor", 31)):
        strength = shader(named(name)).inputs["Emission Strength"]
        strength.driver_add("default_value").driver.expression = f"frame == {frame}"
    store(path, only=("picture",))
    scene().camera.data.clip_end = 500
    assert found(path, ("picture",)) == []
    for name, color in (("Vase", (1, 0, 0, 1)), ("Floor", (0, 0, 1, 1))):
        shader(named(name)).inputs["Emission Color"].default_value = color
    assert sorted(found(path, ("picture",))) == [("Floor", 31), ("Vase", 7)]


def test_a_deleted_caster_of_a_passing_shadow_is_found(path):
    flag = add("cube", "Flag", size=3)
    flag.visible_camera = False
    key(flag, "location", {6: (90, 0, 5), 7: (-2, -3, 5), 8: (90, 0, 5)})
    store(path, only=("picture",))
    bpy.data.objects.remove(named("Flag"))
    assert found(path, ("picture",)) == [("Flag", 7)]


def test_the_camera_of_a_cut_that_was_not_stored_is_looked_through(path, slow_shot):
    for index in range(12):
        camera = add_camera((index - 6, -8, 2))
        camera.name, scene().timeline_markers.new("Cut", frame=1 + 3 * index).camera = f"C{index}", camera
    assert 8 not in frame_choice.frames_to_store(scene())
    store(path, only=("picture",))
    named("C2").data.lens = 100
    assert found(path, ("picture",)) == [("C2", 8)]


def test_one_frame_of_a_sequence_is_found_and_other_bytes_are_no_change(path):
    add_sequence(path.parent)
    store(path)
    write(path.with_name("show07.png"), blotches(), compression=0)
    assert found(path) == []
    write(path.with_name("show07.png"), np.full_like(blotches(), 255))
    assert found(path) == [("Screen", 7)]


def test_frames_without_a_thumbnail_are_owned_up_to(path, slow_shot):
    add_sequence(path.parent)
    store(path, only=("picture",))
    scene().camera.data.clip_end = 500
    report = judged(path, ("picture",))
    assert report.status == "passed" and any("At 1 of 40 frames" in note for note in report.notes)
    write(path.with_name("show07.png"), blotches(1))
    assert judged(path, ("picture",)).status == "error"


def test_the_image_of_a_screen_that_the_scene_lights_is_judged(path):
    screen, scene()["glow"] = add_screen(), 0.0
    scene().driver_add('["glow"]').driver.expression = "frame > 30"
    add_texture(screen, path.with_name("show.png"), socket="Emission Color")
    node = plug(shader(screen), "Emission Strength", "ShaderNodeAttribute", output=2)
    node.attribute_type, node.attribute_name = "VIEW_LAYER", "glow"
    store(path)
    write(path.with_name("show.png"), blotches(1))
    assert found(path) == [("Screen", 40)]
