"""The Perform panel: in this process with its real child, and in a real window with keys and pixels."""

import os
import shutil
import signal
import time

import bpy
import gui
import numpy as np
import pytest
import workshop
from performers import Act, Person, Studio, Webcam, write_video

import sceneproof
from sceneproof.authoring.perform.devices import device_feed
from sceneproof.capture.compat import own_curves
from sceneproof.core.views import walkthrough
from sceneproof.ui_state import chimes, performing


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    studio = Studio(Person(), Webcam((240, 180), fps=10, shutter=0))
    beat = [picture for _, picture in studio.frames([Act("flap", 2, 20)])]
    folder = tmp_path_factory.mktemp("recordings")
    return {
        name: write_video(folder / f"{name}.avi", beat * n, 10) for name, n in (("short", 1), ("long", 90))
    }


@pytest.fixture
def options(empty_file, recording):
    sceneproof.register()
    workshop.add("cube")
    options = performing.options()
    options.body, options.voice, options.video = "VIDEO", "NONE", str(recording["long"])
    yield options
    sceneproof.unregister()


def tick_until(condition):
    """Timers do not fire in the bpy module."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline and performing.running, performing.status
        time.sleep(0.01)
        performing.tick()


def fly():
    bpy.ops.sceneproof.perform_start()
    tick_until(lambda: workshop.named().location.z > 0.5)
    return performing.running.feed.process


@pytest.mark.capture
def test_undo_never_leaves_the_flyer_in_mid_air(options):
    bpy.ops.ed.undo_push(message="Start")
    fly()
    workshop.named().name = 'A "kite"'
    performing.tick()
    bpy.ops.ed.undo_push(message="An edit in mid-flight")
    bpy.ops.sceneproof.perform_stop()
    workshop.add("cone", "Later")
    bpy.ops.ed.undo_push(message="Add")
    bpy.ops.ed.undo()
    (flyer,) = bpy.data.objects
    assert (flyer.location.length, *flyer.rotation_euler, flyer["perform_thrust"]) == (0,) * 5


@pytest.mark.capture
def test_a_rehearsal_feeds_drivers_and_leaves_everything_where_it_was(options, tmp_path):
    flyer = workshop.named()
    child = fly()
    lamp = workshop.add("cone", "Lamp", location=(0, 0, -9))
    driver = lamp.driver_add("location", 0).driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = flyer, '["perform_thrust"]'
    first = flyer["perform_thrust"]
    bpy.context.view_layer.update()
    tick_until(lambda: flyer["perform_thrust"] != first)
    bpy.context.view_layer.update()
    assert lamp.matrix_world.translation.x == pytest.approx(flyer["perform_thrust"])
    workshop.save(tmp_path / "mid_air.blend")
    assert flyer.location.z == 0
    tick_until(lambda: flyer.location.z > 0.5)
    bpy.ops.sceneproof.perform_stop()
    assert child.poll() is not None
    assert (flyer.location.length, flyer["perform_thrust"], flyer.animation_data) == (0, 0, None)


def test_a_recording_ends_with_its_video(options, recording):
    options.video, options.record = str(recording["short"]), True
    fly()
    tick_until(lambda: not performing.running)
    assert performing.status == performing.PerformStatus("The flight of 'Prop' is on frames 1 to 46.")
    bpy.context.scene.frame_set(46)
    assert workshop.named().location.z > 2


@pytest.mark.parametrize(("fate", "cause"), [("SIGTERM", "stopped working"), ("SIGSTOP", "does not answer")])
def test_the_take_so_far_is_kept_when_the_reader_dies_or_hangs(options, monkeypatch, fate, cause):
    if not hasattr(signal, fate):
        pytest.skip(f"there is no {fate} here")
    options.record = True
    child = fly()
    monkeypatch.setattr(device_feed, "_SILENT_SECONDS", 0.5)
    tick_until(lambda: workshop.named().location.z > 1)
    os.kill(child.pid, getattr(signal, fate))
    monkeypatch.setattr(device_feed, "_SILENT_SECONDS", 0.5 if fate == "SIGSTOP" else 60)
    tick_until(lambda: not performing.running)
    assert performing.status.is_problem and cause in performing.status.message
    assert child.poll() is not None
    bpy.context.scene.frame_set(1000)
    assert workshop.named().location.z > 0.5


def record_with_keys(options):
    options.body, options.record = "KEYBOARD", True
    bpy.ops.sceneproof.perform_start()
    performing.running.keys["W"] = "flap"
    tick_until(lambda: len(performing.running.scene.performance.frames) > 3)


@pytest.mark.capture
@pytest.mark.parametrize("obstacle", ["locked", "no flyer"])
def test_a_take_that_cannot_become_keyframes_becomes_a_walkthrough(options, obstacle):
    flyer = workshop.named()
    flyer.keyframe_insert("rotation_euler", frame=2)
    curves = list(own_curves(flyer))
    curves[2].lock = obstacle == "locked"
    record_with_keys(options)
    if obstacle == "no flyer":
        bpy.data.objects.remove(flyer)
    performing.stop()
    assert performing.status.is_problem and obstacle in performing.status.message
    assert [kept.name for kept in walkthrough.stored_in(bpy.context.scene)] == ["Flight"]
    assert obstacle == "no flyer" or len(list(own_curves(flyer))) == 3
    assert [len(curve.keyframe_points) for curve in curves] == [1, 1, 1]


def test_a_take_on_a_muted_channel_says_why_it_does_not_play(options):
    workshop.named().keyframe_insert("location")
    next(iter(own_curves(workshop.named()))).mute = True
    record_with_keys(options)
    performing.stop()
    assert "a muted channel" in performing.status.message


def test_the_child_ends_with_its_parent_and_with_the_file(options):
    child = fly()
    child.stdin.close()
    assert child.wait(60) == 0
    performing.stop()
    bpy.ops.sceneproof.perform_start()
    child = performing.running.feed.process
    workshop.new_file()
    assert child.poll() is not None and not performing.running


def test_the_clouds_notes_climb_an_octave():
    pitches = [np.abs(np.fft.rfft(chimes.note(number))).argmax() for number in range(8)]
    assert pitches == pytest.approx([523, 587, 659, 698, 784, 880, 988, 1046], abs=1)


def test_the_course_is_played_with_keys_and_kept_as_one_undo_step(
    blender, extension_zip, recording, tmp_path
):
    if missing := [name for name in gui.PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"the window tests need {missing}, from Debian's xvfb and imagemagick")
    window = gui.Window(blender, tmp_path, (900, 640))
    try:
        window.install(extension_zip)
        window.start()
        window.open(workshop.SAMPLES / "sky_course.blend")
        window(f"""
            from {gui.PACKAGE}.ui_state import performing
            bpy.context.preferences.system.audio_device = 'None'
            chosen, tuft = performing.options(), lambda: bpy.data.objects['Tuft']
            chosen.body, chosen.voice, chosen.record = 'KEYBOARD', 'NONE', True
            bpy.ops.ed.undo_push()
            ops.perform_start()
        """)
        for key in ("UP_ARROW", "LEFT_ARROW"):
            window.send(key, "PRESS", 300, 300)
        window.until("tuft().location.x < -1 and tuft().location.z > 2")
        window.press("ESC")
        window.until("not performing.running and tuft().animation_data.action is not None")
        window("bpy.ops.ed.undo()")
        assert window("len(bpy.data.actions), tuft().location.x") == [0, 0]

        window(
            f"chosen = performing.options(); chosen.body, chosen.video = 'VIDEO', {str(recording['long'])!r}"
        )
        window("ops.perform_start()")
        window.until("performing.running.picture and performing.running.picture.activity == 'flying'")
        corner = window.screenshot()[320:, :320].astype(int)
        assert (np.abs(corner - (89, 242, 128)).max(axis=2) < 12).sum() > 300
        assert window.quit() == 0
        assert b"Traceback" not in window.log.read_bytes()
    finally:
        window.close()
