"""`sceneproof perform`, and the files and devices that it reads."""

import struct
from itertools import count, islice
from types import SimpleNamespace

import bpy
import cv2
import numpy as np
import pytest
import workshop
from course_pilot import RATE, play
from performer_sounds import room_noise, with_shouts
from performers import Act, Person, Studio, Webcam, write_video
from scipy.io import wavfile

from sceneproof.authoring.perform.blender import drive_rows
from sceneproof.authoring.perform.blender.flight_scene import FlightOptions, FlightScene
from sceneproof.authoring.perform.devices import video
from sceneproof.authoring.perform.devices.senses import Devices, Senses
from sceneproof.authoring.perform.devices.sound import SoundFile
from sceneproof.authoring.perform.take import Signal
from sceneproof.authoring.tuning.blender.tunables import resolve
from sceneproof.capture.compat import own_curves
from sceneproof.cli import entry
from sceneproof.core.errors import SceneProofError
from sceneproof.core.views import walkthrough

WEBCAM = Webcam((240, 180), fps=15, shutter=0)
VOICE = with_shouts(room_noise(2, 0.02, "pink", RATE), [(1.0, 1.4)], 0.25, RATE)


@pytest.fixture(scope="module")
def pictures():
    return [
        picture for _, picture in Studio(Person(), WEBCAM).frames([Act("stand", 0.4), Act("flap", 2, 20)])
    ]


@pytest.fixture
def take(pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wavfile.write("take.wav", RATE, VOICE.astype(np.float32))
    return write_video(tmp_path / "take.avi", pictures, WEBCAM.fps)


def perform(*arguments):
    return entry.main(["perform", *map(str, arguments)])


def test_a_recording_becomes_json_without_blender(take, tmp_path, monkeypatch):
    (tmp_path / "bpy.py").write_text("raise SystemExit('Blender was imported')")
    done = workshop.sceneproof("perform", "--video", take, "--audio", "take.wav", "--json", "out.json")
    assert (done.returncode, done.stderr) == (0, "")
    frames = workshop.read_json(tmp_path / "out.json")["frames"]
    assert frames[0] == {"time": 0, "flying": False, "thrust": 0, "lean_degrees": 0, "shouting": False}
    assert [frame["time"] for frame in frames] == pytest.approx(np.arange(36) / 15, abs=1e-3)
    assert all(
        frame["flying"] and frame["thrust"] > 0.3 and frame["lean_degrees"] > 12 for frame in frames[10:]
    )
    assert [index for index, frame in enumerate(frames) if frame["shouting"]] == list(range(16, 22))


@pytest.mark.parametrize(("name", "codec"), [("a 100%d ö.MP4", "mp4v"), ("b.mkv", "FFV1"), ("c.mov", "MJPG")])
def test_other_containers_give_the_same_flight_and_a_mirror_the_opposite(pictures, tmp_path, name, codec):
    path = write_video(tmp_path / f"x{name[name.index('.') :].lower()}", pictures, 15, codec).rename(
        tmp_path / name
    )
    last = list(Senses(Devices(video=path, mirror=True)).follow())[-1]
    assert (last.time, last.lean_degrees) == (pytest.approx(35 / 15, abs=0.002), pytest.approx(-20, abs=4))


def wav(tag, bits, content, channels=1, length=None):
    form = struct.pack(
        "<HHIIHH", tag, channels, RATE, RATE * channels * bits // 8, channels * bits // 8, bits
    )
    if tag == 0xFFFE:
        form += struct.pack("<HHI", 22, bits, 3) + bytes.fromhex("0100000000001000800000aa00389b71")
    body = b"WAVEfmt " + struct.pack("<I", len(form)) + form + b"data"
    body += struct.pack("<I", length or len(content)) + content
    return b"RIFF" + struct.pack("<I", length or len(body)) + body


def mu_law(samples):
    biased = np.abs(samples) * 32635 + 132
    exponent = np.log2(biased).astype(int) - 7
    code = (samples < 0) * 128 + exponent * 16 + (biased.astype(int) >> (exponent + 3) & 15)
    return (255 - code).astype(np.uint8).tobytes()


WHOLE = (VOICE * (2**31 - 1)).astype("<i4")
SHORT = (WHOLE >> 16).astype("<i2")
WAVS = {
    "8 bit": wav(1, 8, ((WHOLE >> 24) + 128).astype(np.uint8).tobytes()),
    "24 bit": wav(1, 24, WHOLE.view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()),
    "32 bit": wav(1, 32, WHOLE.tobytes()),
    "64 bit float": wav(3, 64, VOICE.tobytes()),
    "extensible, on the right only": wav(0xFFFE, 16, np.column_stack([0 * SHORT, SHORT]).tobytes(), 2),
    "streamed": wav(1, 16, SHORT.tobytes(), length=0xFFFFFFFF),
    "mu-law": wav(7, 8, mu_law(VOICE)),
}


@pytest.mark.parametrize("kind", WAVS)
def test_every_kind_of_wav_gives_the_same_samples(tmp_path, kind):
    (tmp_path / "voice.wav").write_bytes(WAVS[kind])
    assert np.abs(SoundFile(tmp_path / "voice.wav").until(2) - VOICE).max() < 0.03


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--video absent.mp4", "No such file"),
        ("--video take.wav", "is no video"),
        ("--video take.avi --audio take.avi", "holds no sound"),
        ("--video take.avi --json take.avi", "would overwrite"),
        ("--video take.avi --object Cube", "name the FILE"),
        ("--video take.avi --speed nan", "not a number"),
        ("scene.blend --video take.avi --object Prop --output scene.blend", "would overwrite the scene"),
        ("scene.blend --video take.avi --object Porp", "Did you mean 'Prop'"),
        ("scene.blend", "--video, --audio or both"),
        ("scene.blend --audio take.wav --object Prop", "needs --video"),
        ("scene.blend --audio take.wav --drive lean objects['Prop'].scale 1 2", "need --video"),
        ("scene.blend --audio take.wav --drive volume objects['Prop'].scale 1 2", "not 'volume'"),
        ("scene.blend --audio take.wav --drive loudness objects['Prop'].scale 1 nan", "two numbers"),
    ],
)
def test_bad_input_is_one_line(take, empty_file, capsys, arguments, cause):
    workshop.add("cube")
    workshop.save(take.with_name("scene.blend"))
    assert perform(*arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_video_that_breaks_off_is_read_as_far_as_it_goes(take, capsys):
    take.write_bytes(take.read_bytes()[: take.stat().st_size // 2])
    assert perform("--video", take) == 0
    assert "breaks off" in capsys.readouterr().err


def test_text_is_no_video(tmp_path, capsys):
    (tmp_path / "notes.txt").write_text("flap and lean\n" * 900)
    assert perform("--video", tmp_path / "notes.txt") == 2
    assert "notes.txt is" in capsys.readouterr().err


def test_a_sound_that_ends_early_gets_a_warning(take, capsys):
    wavfile.write("take.wav", RATE, SHORT[: RATE // 2])
    assert perform("--video", take, "--audio", "take.wav") == 0
    assert "take.wav ends after 0.5 s" in capsys.readouterr().err


@pytest.mark.parametrize("lead", [0.045, 0.06, 0.14])
def test_noise_after_a_recorders_first_silence_is_no_shout(take, lead):
    voice = with_shouts(room_noise(2, 0.05, "white", RATE), [(1.0, 1.4)], 0.3, RATE)
    voice[: round(lead * RATE)] = 0
    wavfile.write("take.wav", RATE, voice)
    heard = [
        now.time
        for now in islice(Senses(Devices(audio=take.with_name("take.wav"))).follow(), 80)
        if now.shouting
    ]
    assert (heard[0], heard[-1]) == pytest.approx((1.05, 1.42), abs=0.06)


def test_a_frozen_blender_is_not_taken_for_an_unplugged_camera(pictures, monkeypatch):
    camera = SimpleNamespace(isOpened=lambda: True, set=max, read=lambda: (True, pictures[0]), release=list)
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: camera)
    monkeypatch.setattr(video, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    frames = video.camera_frames(0)
    next(frames)
    clock.now += 30
    assert next(frames)[0] == 30


@pytest.mark.parametrize(("frames", "cause"), [(None, "camera 63"), (0, "other program"), (12, "unplugged")])
def test_a_missing_busy_or_unplugged_camera_says_so_and_is_released(pictures, monkeypatch, frames, cause):
    class Camera:
        is_released, left = False, pictures[: frames or 0]

        def __init__(self, *_):
            self.isOpened, self.set = lambda: frames is not None, lambda *_: True

        def read(self):
            return (True, self.left.pop(0)) if self.left else (False, None)

        def release(self):
            Camera.is_released = True

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    monkeypatch.setattr(
        video, "time", SimpleNamespace(perf_counter=count(0, 0.03).__next__, sleep=lambda _: None)
    )
    seen = []
    with pytest.raises(SceneProofError, match=cause):
        seen.extend(Senses(Devices(camera=63)).follow())
    assert len(seen) == (frames or 0) and Camera.is_released


def test_a_flight_is_kept_as_a_walkthrough_in_a_copy(take, empty_file):
    workshop.add("cube", location=(0, -9, 0))
    bpy.ops.object.camera_add(rotation=(np.pi / 2, 0, 0))
    scene = workshop.save(take.with_name("scene.blend"))
    before = scene.read_bytes()
    assert perform(scene, "--video", take, "--object", "Camera", "--keep", "walkthrough") == 0
    assert scene.read_bytes() == before
    workshop.open_file(take.with_name("scene_flight.blend"))
    (kept,) = walkthrough.stored_in(bpy.context.scene)
    assert min(kept.poses[-1].position) > 0.5


def test_properties_are_keyed_in_a_copy_by_flags_or_by_the_scenes_own_list(take, empty_file):
    detach = drive_rows.attach()
    workshop.add("cube")
    drive_rows.set_drive(bpy.context.scene, resolve('objects["Prop"].scale[2]'), Signal.LOUDNESS, 1, 3)
    scene = workshop.save(take.with_name("scene.blend"))
    detach()
    assert perform(scene, "--audio", "take.wav", "--output", "voice.blend") == 0
    assert (
        perform(scene, "--video", take, "--drive", "lean", 'objects["Prop"].rotation_euler[2]', -50, 50) == 0
    )
    workshop.open_file(take.with_name("voice.blend"))
    (curve,) = own_curves(workshop.named())
    assert [curve.evaluate(frame) for frame in (20, 31, 45)] == pytest.approx([1, 3, 1], abs=0.1)
    workshop.open_file(take.with_name("scene_flight.blend"))
    (curve,) = own_curves(workshop.named())
    assert np.degrees([curve.evaluate(frame) for frame in (1, 50)]) == pytest.approx([0, 40], abs=8)


def test_a_scripted_performance_finishes_the_course(tmp_path, capsys):
    path = workshop.SAMPLES / "sky_course.blend"
    workshop.open_file(path)
    flight_scene = FlightScene(
        bpy.context.scene, bpy.context.evaluated_depsgraph_get(), FlightOptions("Tuft")
    )
    studio = Studio(Person(0.8), Webcam((160, 120), fps=10, shutter=0, bystander="stand"))
    pictures, sound = zip(*play(flight_scene.performance, studio), strict=True)
    assert flight_scene.performance.course.is_finished

    # Lossless, because any other recording is another performance, which no longer reacts to the flight.
    recording = write_video(tmp_path / "take.avi", [*pictures, *pictures[-1:] * 3], 10, "FFV1")
    wavfile.write(tmp_path / "take.wav", RATE, np.concatenate(sound))
    copy = tmp_path / "flown.blend"
    assert perform(path, "--video", recording, "--audio", tmp_path / "take.wav", "--output", copy) == 0
    assert flight_scene.performance.course.score in capsys.readouterr().out
    workshop.open_file(copy)
    bpy.context.scene.frame_set(3000)
    assert workshop.named("Timer")["clouds"] == 8
