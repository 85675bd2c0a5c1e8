"""The Perform panel: in this process with its real child, and in a real window with keys and pixels."""

import os
import shutil
import signal
import time

import bpy
import gui
import numpy as np
import pytest
import rna_state
import workshop
from performer_sounds import room_noise, with_shouts
from performers import Act, Person, Studio, Webcam, write_video
from scipy.io import wavfile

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


def drive_with_keys(options, frames=12):
    options.body, options.record = "KEYBOARD", True
    bpy.ops.sceneproof.perform_start()
    performing.running.keys |= {"W": "flap", "D": "right", "SPACE": "shout"}
    tick_until(lambda: len(performing.running.driven.take.frames) > frames)


@pytest.mark.capture
def test_a_take_of_a_renamed_bone_is_one_undo_step(options):
    bpy.ops.object.armature_add()
    bpy.ops.object.mode_set(mode="POSE")
    path = 'objects["Armature"].pose.bones["Bone"].rotation_quaternion[1]'
    bpy.ops.sceneproof.add_drive(path=path, signal="flap")
    bpy.context.object.data.bones[0].name = "Wing"
    bpy.context.view_layer.update()
    (row,) = bpy.context.scene.sceneproof_drives
    assert (row.path, row.low, row.high) == ('pose.bones["Wing"].rotation_quaternion[1]', -30, 30)
    bpy.ops.ed.undo_push(message="Rename")
    drive_with_keys(options)
    bpy.ops.sceneproof.perform_stop()
    assert "The take of 'Armature: Wing Quaternion Rotation X'" in performing.status.message
    assert len(own_curves(bpy.context.object)) == 4 and not bpy.context.object.keys()
    bpy.ops.ed.undo()
    assert not bpy.data.actions and bpy.context.object.pose.bones[0].rotation_quaternion[:] == (1, 0, 0, 0)


@pytest.mark.capture
def test_cancelling_leaves_the_file_as_it_was(options, tmp_path):
    workshop.named().active_material.name = "Prop"
    color = 'materials["Prop"].node_tree.nodes["Principled BSDF"].inputs[0].default_value'
    bpy.ops.sceneproof.add_drive(path=color, signal="loudness")
    bpy.ops.sceneproof.add_drive(path='objects["Prop"].location[0]', signal="lean", low=-3, high=3)
    options.fly = True
    before = workshop.save(tmp_path / "before.blend")
    drive_with_keys(options)
    assert workshop.named().location.x > 1 and workshop.named().location.z > 0
    bpy.ops.sceneproof.perform_cancel()
    assert not rna_state.differences(before, workshop.save(tmp_path / "after.blend"))


@pytest.mark.capture
@pytest.mark.parametrize("is_kept", [True, False])
def test_the_scene_plays_during_a_take_and_the_playhead_goes_back(options, tmp_path, is_kept):
    scene, prop = bpy.context.scene, workshop.named()
    for frame in (1, 5000):
        prop.location = (-9, frame, 0)
        prop.keyframe_insert("location", frame=frame)
    scene.frame_set(40)
    start = prop.location[:]
    bpy.ops.sceneproof.add_drive(path='objects["Prop"].location[0]', signal="lean", low=-3, high=3)
    drive_with_keys(options)
    workshop.save(tmp_path / "mid_take.blend")
    assert (scene.frame_current, prop.location[:]) == (40, start)
    performing.tick()
    last = 39 + len(performing.running.driven.take.frames)
    bpy.context.view_layer.update()
    x, y, _ = prop.matrix_world.translation
    assert scene.frame_current == last and x > 1 and y == pytest.approx(own_curves(prop)[1].evaluate(last))
    (performing.stop if is_kept else performing.cancel)()
    assert (scene.frame_current, prop.location[1:]) == (40, start[1:])
    assert (prop.location.x != start[0]) == is_kept
    assert (f"frames 40 to {last}" in performing.status.message) == is_kept


def test_a_voice_alone_opens_no_camera_and_ends_with_its_file(options, tmp_path):
    wavfile.write(
        tmp_path / "a.wav", 8000, with_shouts(room_noise(1, 0.001, "pink", 8000), [(0.3, 0.7)], 0.3, 8000)
    )
    bpy.ops.sceneproof.add_drive(path='objects["Prop"].scale[2]', signal="loudness", high=2)
    options.body, options.voice, options.audio, options.record = (
        "CAMERA",
        "FILE",
        str(tmp_path / "a.wav"),
        True,
    )
    bpy.ops.sceneproof.perform_start()
    tick_until(lambda: not performing.running)
    assert not performing.status.is_problem and "frames 1 to 25" in performing.status.message
    (curve,) = own_curves(workshop.named())
    assert [curve.evaluate(frame) for frame in (5, 14, 24)] == pytest.approx([1, 2, 1], abs=0.05)


def test_a_deleted_target_is_named_at_start(options):
    bpy.ops.sceneproof.add_drive(path='objects["Prop"].scale[2]')
    bpy.ops.object.delete()
    with pytest.raises(RuntimeError, match="'Prop: Scale Z' is gone"):
        bpy.ops.sceneproof.perform_start()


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
