"""Properties that a performer drives: what is shown, which keys are kept, and what stays as it was."""

import math
from dataclasses import replace

import bpy
import numpy as np
import pytest
import workshop
from mathutils import Euler

from sceneproof.authoring.perform.blender.take_keys import key_take
from sceneproof.authoring.perform.blender.take_scene import TakeScene
from sceneproof.authoring.perform.flight_controls import Controls
from sceneproof.authoring.perform.key_fitting import fit_keys
from sceneproof.authoring.perform.take import Drive, Signal, Take
from sceneproof.authoring.tuning.blender.tunables import resolve
from sceneproof.capture.compat import own_curves
from sceneproof.core.errors import SceneProofError

pytestmark = pytest.mark.capture

PAN = 'objects["Camera"].rotation_euler[2]'
WING = 'objects["Rig"].pose.bones["Bone"].rotation_quaternion[1]'
MOUTH = 'shape_keys["Key"].key_blocks["Open"].value'
LENS = 'cameras["Camera"].lens'
FRAMES = 97


@pytest.fixture
def scene(empty_file):
    bpy.ops.object.camera_add()
    bpy.ops.object.armature_add()
    bpy.context.object.name = "Rig"
    face = workshop.add("cube")
    for name in ("Basis", "Open"):
        face.shape_key_add(name=name).value = 0
    face.active_material.name = "Prop"
    face["count"], face["row"] = 3, [0.0, 0.5]
    return bpy.context.scene


def performer(time):
    voice = max(math.sin(7 * time), 0) * (time > 0.5)
    return Controls(time, True, 0.4, 20 * math.sin(1.5 * time), False, math.sin(math.tau * time), voice)


def drive(path, signal=Signal.FLAP, low=-40, high=50):
    return Drive(signal, path, low, high, signal.smoothing)


def perform(scene, *drives):
    shown = TakeScene(scene, drives)
    shown.take.is_recording = True
    for step in range(121):
        shown.take.advance(step / 30, performer(step / 30))
    shown.show()
    return shown


def played(scene, read, frames=range(1, FRAMES + 1)):
    values = []
    for frame in frames:
        scene.frame_set(int(frame), subframe=frame % 1)
        values.append(read())
    return np.array(values)


def keyed_lens(scene, interpolation="BEZIER", frames=(1, 20, 45, 80, 130, 175, 200, 240)):
    camera = bpy.data.cameras["Camera"]
    for number, frame in enumerate(frames):
        camera.lens = (20, 30, 55, 60, 35, 50, 80, 90)[number]
        camera.keyframe_insert("lens", frame=frame)
    (curve,) = own_curves(camera)
    for key in curve.keyframe_points:
        key.interpolation = interpolation
    return camera, curve


@pytest.mark.parametrize(
    ("wanted", "unit", "most_keys"),
    [
        (drive(PAN, Signal.LEAN, 30, -30), math.radians(1), 7),
        (drive(MOUTH, Signal.LOUDNESS, 0, 1), 1, 30),
        (drive(LENS, Signal.THRUST, 50, 24), 1, 5),
        (
            drive(
                'materials["Prop"].node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value',
                low=0,
                high=1,
            ),
            1,
            20,
        ),
        (drive('objects["Prop"]["row"][1]'), 1, 20),
        (drive('objects["Prop"]["count"]'), 1, 20),
    ],
)
def test_a_take_is_shown_live_and_plays_back_from_a_few_keys(scene, wanted, unit, most_keys):
    shown, target, span = perform(scene, wanted), resolve(wanted.path), wanted.high - wanted.low
    rounding = 0.5 * isinstance(target.value, int)
    assert target.value / unit == pytest.approx(wanted.low + span * shown.take.levels[0], abs=1e-4 + rounding)
    said, faults = key_take(shown, scene, 1)
    (curve,) = own_curves(target.owner.id_data)
    assert not faults and f"frames 1 to {FRAMES}: {len(curve.keyframe_points)} keys" in said
    assert len(curve.keyframe_points) <= most_keys
    missed = played(scene, lambda: target.value / unit) - wanted.low - span * shown.take.recorded(0)
    assert np.abs(missed).max() <= 0.02 * abs(span) + rounding


def test_a_quaternion_turns_by_degrees_and_its_four_curves_share_their_keys(scene):
    bone = workshop.named("Rig").pose.bones[0]
    bone.rotation_quaternion = -Euler((0, 0.3, 0)).to_quaternion()
    shown = perform(
        scene, drive(WING, low=-170, high=170), drive(WING.replace("[1]", "[3]"), Signal.LEAN, -90, 90)
    )
    key_take(shown, scene, 1)
    curves = own_curves(workshop.named("Rig"))
    assert len(curves) == 4 and len({tuple(key.co.x for key in c.keyframe_points) for c in curves}) == 1
    assert {curve.group.name for curve in curves} == {"Bone"}
    turns = played(scene, lambda: bone.rotation_quaternion.normalized()[:])
    angles = np.radians([340 * shown.take.recorded(0) - 170, 180 * shown.take.recorded(1) - 90]).T
    wanted = np.array([Euler((x, 0.3, z)).to_quaternion() for x, z in angles])
    assert np.degrees(2 * np.arccos(np.abs((turns * wanted).sum(axis=1)).clip(0, 1))).max() <= 0.02 * 180
    assert ((turns[1:] * turns[:-1]).sum(axis=1) > 0).all()


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "CONSTANT"])
@pytest.mark.parametrize("first", [2, 21, 50, 143, 260])
def test_what_plays_before_and_after_a_take_stays(scene, interpolation, first):
    camera, curve = keyed_lens(scene, interpolation)
    curve.modifiers.new("NOISE")
    outside = [f for f in np.arange(1, max(first, 240), 0.5) if not first - 1 < f < first + FRAMES]
    before = [curve.evaluate(frame) for frame in outside]
    shown = perform(scene, drive(LENS, low=20, high=120))
    key_take(shown, scene, first)
    assert [curve.evaluate(frame) for frame in outside] == pytest.approx(before, abs=0.01)
    curve.modifiers[0].mute = True
    within = played(scene, lambda: camera.lens, range(first, first + FRAMES))
    assert within == pytest.approx(20 + 100 * shown.take.recorded(0), abs=2)


@pytest.mark.parametrize(("interpolation", "first"), [("BOUNCE", 60), ("SINE", 21), ("BACK", 120)])
def test_an_easing_that_a_take_cuts_short_keeps_its_frames(scene, interpolation, first):
    _, curve = keyed_lens(scene, interpolation)
    outside = [frame for frame in range(1, 241) if not first <= frame < first + FRAMES]
    before = [curve.evaluate(frame) for frame in outside]
    key_take(perform(scene, drive(LENS, low=20, high=120)), scene, first)
    assert [curve.evaluate(frame) for frame in outside] == pytest.approx(before, abs=0.01)
    assert sum(first <= key.co.x < first + FRAMES for key in curve.keyframe_points) <= 20


def test_an_animated_property_shows_the_take_and_is_put_back(scene):
    camera, _ = keyed_lens(scene)
    scene.frame_set(20)
    shown = perform(scene, drive(LENS, Signal.THRUST, 100, 130))
    assert camera.evaluated_get(bpy.context.evaluated_depsgraph_get()).lens == pytest.approx(120)
    scene.frame_set(45)
    shown.show()
    shown.restore()
    assert camera.lens == 55 and not scene.keys()


def test_other_channels_and_other_users_of_the_action_get_no_keys(scene):
    camera, twin = workshop.named("Camera"), workshop.named()
    camera.keyframe_insert("rotation_euler", index=0, frame=30)
    camera.data.keyframe_insert("lens", frame=30)
    action = camera.animation_data.action
    key_take(perform(scene, drive(PAN)), scene, 1)
    assert camera.animation_data.action == action
    assert [(c.array_index, len(c.keyframe_points) == 1) for c in own_curves(camera)] == [
        (0, True),
        (2, False),
    ]
    twin.animation_data_create().action = action
    if hasattr(action, "slots"):
        twin.animation_data.action_slot = camera.animation_data.action_slot
    before = played(scene, lambda: twin.rotation_euler[:])
    key_take(perform(scene, drive(PAN, Signal.LEAN)), scene, 1)
    assert (played(scene, lambda: twin.rotation_euler[:]) == before).all()


def test_a_take_over_an_nla_strip_hides_it_only_while_it_lasts(scene):
    camera, _ = keyed_lens(scene)
    animation = camera.animation_data
    animation.nla_tracks.new().strips.new("Zoom", 1, animation.action)
    animation.action = None
    camera.keyframe_insert("shift_x")
    active, outside = animation.action, (1, 30, 49, 147, 200)
    before = played(scene, lambda: camera.lens, outside)
    shown = perform(scene, drive(LENS, low=20, high=120))
    key_take(shown, scene, 50)
    assert animation.action == active and [curve.data_path for curve in own_curves(camera)] == ["shift_x"]
    assert played(scene, lambda: camera.lens, outside) == pytest.approx(before)
    within = played(scene, lambda: camera.lens, range(50, 50 + FRAMES))
    assert within == pytest.approx(20 + 100 * shown.take.recorded(0), abs=2)


def test_renamed_targets_get_their_keys_and_deleted_or_unmoved_ones_are_named(scene):
    shown = perform(scene, drive(WING), drive(MOUTH, low=0, high=1), drive(PAN), drive(LENS, low=20))
    rig = workshop.named("Rig")
    rig.name, rig.data.bones[0].name, bpy.data.shape_keys[0].key_blocks[1].name = "Bird", 'Wing "L"', "Ah"
    bpy.data.objects.remove(workshop.named("Camera"))
    shown.take.frames = [np.array([*levels[:3], 0.5]) for levels in shown.take.frames]
    _, faults = key_take(shown, scene, 1)
    assert faults == [
        "'Camera: Euler Rotation Z' was deleted",
        "'Camera: Focal Length' never moved, so it got no keys",
    ]
    assert own_curves(rig)[0].data_path == rig.pose.bones[0].path_from_id("rotation_quaternion")
    assert own_curves(bpy.data.shape_keys[0])[0].data_path == 'key_blocks["Ah"].value'


@pytest.mark.parametrize(
    ("wanted", "spoil", "cause"),
    [
        (drive(PAN), lambda: workshop.named("Camera").driver_add("rotation_euler", 2), "has a driver"),
        (
            drive(PAN),
            lambda: setattr(workshop.named("Camera"), "rotation_mode", "QUATERNION"),
            "rotation mode",
        ),
        (drive(WING.replace("[1]", "[0]")), list, "choose X, Y or Z"),
        (drive('scenes["Scene"].frame_end'), list, "cannot be animated"),
        (drive(MOUTH, low=1, high=1), list, "would not move"),
        (drive(LENS), lambda: setattr(keyed_lens(None)[1], "lock", True), "locked"),
        (drive(LENS), lambda: setattr(keyed_lens(None)[1], "mute", True), "muted"),
        (drive(LENS), lambda: keyed_lens(None)[1].modifiers.new("CYCLES"), "Cycles modifier"),
    ],
)
def test_what_would_not_play_back_is_refused_before_the_take(scene, wanted, spoil, cause):
    spoil()
    with pytest.raises(SceneProofError, match=cause):
        TakeScene(scene, [wanted])


def test_a_linked_rig_is_refused_and_its_override_takes_keys(scene, tmp_path):
    workshop.named("Rig").keyframe_insert("location")
    library = workshop.save(tmp_path / "rig.blend")
    workshop.new_file()
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Rig"]
    scene = bpy.context.scene
    scene.collection.objects.link(linked.objects[0])
    with pytest.raises(SceneProofError, match="linked from another file"):
        TakeScene(scene, [drive(WING)])
    linked.objects[0].override_create(remap_local_usages=True)
    bpy.context.view_layer.update()
    key_take(perform(scene, drive(WING)), scene, 1)
    workshop.open_file(workshop.save(tmp_path / "shot.blend"))
    bone = bpy.context.scene.objects["Rig"].pose.bones[0]
    assert np.ptp(played(bpy.context.scene, lambda: bone.rotation_quaternion.x)) > 0.6


def test_the_take_is_the_same_at_any_rate_of_ticks_and_keeps_time():
    def recorded(rate):
        take = Take([replace(drive(""), smoothing=0.25)], 24)
        take.is_recording = True
        for step in range(2 * rate + 1):
            take.advance(step / rate, Controls(hands=1 if step > rate else -1))
        return take.recorded(0)

    assert recorded(10) == pytest.approx(recorded(60))
    assert np.abs(recorded(10) - 0.5)[12:].argmin() + 12 == pytest.approx(24, abs=1)


@pytest.mark.parametrize(
    ("values", "keys"), [([1], [0]), ([1] * 9, [0, 8]), ([0] * 9 + [1] * 9, [0, 8, 9, 17])]
)
def test_a_hold_needs_keys_only_at_its_ends(values, keys):
    assert fit_keys(np.array(values, float)[:, None], 0.01)[0].tolist() == keys
