"""Drivers, constraints and channels that point at nothing."""

import bpy
import pytest
from workshop import add, save, validate

from sceneproof.capture.compat import curves_of

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]
ONLY = ("rig.broken_driver", "rig.broken_constraint", "rig.broken_channel")


def told(tmp_path):
    return sorted(
        (f.check, f.object, f.cause) for f in validate(save(tmp_path / "a.blend"), only=ONLY).findings
    )


def drive(obj, target, path, expression="x"):
    driver = obj.driver_add("location", 0).driver
    variable = driver.variables.new()
    variable.name, driver.expression = "x", expression
    variable.targets[0].id, variable.targets[0].data_path = target, path
    return variable.targets[0]


def test_drivers(tmp_path):
    control = add("cube", "Control")
    drive(add("cube", "Sound"), control, "location.z")
    drive(add("cube", "Renamed"), control, '["gone"]')
    drive(add("cube", "Orphan"), None, "")
    drive(add("cube", "Unread"), None, "", "frame")
    drive(add("cube", "Fallback"), control, '["gone"]').use_fallback_value = True
    drive(hidden := add("cube", "Hidden"), None, "")
    hidden.hide_render = True
    assert told(tmp_path) == [
        ("rig.broken_driver", "Orphan", "its variable 'x' has no target"),
        ("rig.broken_driver", "Renamed", "'Control' has no property [\"gone\"]"),
    ]


def test_constraints(tmp_path):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    rig.pose.bones[0].constraints.new("IK")
    add("cube", "Lost").constraints.new("TRACK_TO")
    add("cube", "Off").constraints.new("TRACK_TO").enabled = False
    add("cube", "Limited").constraints.new("LIMIT_LOCATION")
    for name, bone in (("Sound", "Bone"), ("Renamed", "Hand")):
        follow = add("cube", name).constraints.new("COPY_LOCATION")
        follow.target, follow.subtarget = rig, bone
    assert told(tmp_path) == [
        ("rig.broken_constraint", "Lost", "it has no target"),
        ("rig.broken_constraint", "Renamed", "'Armature' has no bone 'Hand'"),
    ]


def test_channels(tmp_path):
    for name, values in (("Lost", (0.0, 1.0)), ("Flat", (1.0, 1.0)), ("Sound", (0.0, 1.0))):
        obj = add("cube", name)
        for frame, obj["dial"] in enumerate(values):
            obj.keyframe_insert('["dial"]', frame=frame)
        if name != "Sound":
            del obj["dial"]
    assert told(tmp_path) == [("rig.broken_channel", "Lost", 'there is no ["dial"]')]


def test_leftovers_that_lose_no_motion_are_infos(tmp_path):
    for name in ("Bare", "Replaced"):
        obj = add("cube", name)
        bend = obj.modifiers.new("Bend", "SIMPLE_DEFORM")
        for frame, bend.angle in enumerate((0.0, 1.0)):
            bend.keyframe_insert("angle", frame=frame)
        obj.modifiers.clear()
    obj.modifiers.new("New bend", "SIMPLE_DEFORM")
    add("cube", "Blank").constraints.new("ACTION")
    add("cube", "Lost").constraints.new("ACTION").action = bpy.data.actions[0]
    found = validate(save(tmp_path / "a.blend"), only=ONLY).findings
    assert {f.object: f.severity for f in found} == {
        "Bare": "info",
        "Replaced": "warning",
        "Blank": "info",
        "Lost": "warning",
    }


@pytest.mark.parametrize(("name", "severity"), [("Bevel", "info"), ("Renamed", "warning")])
def test_keys_for_a_property_that_the_named_modifier_lacks_are_left_over(tmp_path, name, severity):
    obj = add("cube")
    obj.modifiers.new("Bevel", "BEVEL")
    shell = obj.modifiers.new("Shell", "SOLIDIFY")
    for frame, shell.thickness in enumerate((0.1, 0.2)):
        shell.keyframe_insert("thickness", frame=frame)
    curves_of(obj.animation_data.action)[0].data_path = f'modifiers["{name}"].thickness'
    assert [f.severity for f in validate(save(tmp_path / "a.blend"), only=ONLY).findings] == [severity]


def test_keys_for_a_renamed_constraint_of_a_bone_are_lost_motion(tmp_path):
    bpy.ops.object.armature_add()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.armature.bone_primitive_add()
    bpy.ops.object.mode_set(mode="OBJECT")
    rig = bpy.context.object
    keyed, _ = (bone.constraints.new("IK") for bone in rig.pose.bones)
    keyed.name = "Reach"
    for frame, keyed.influence in enumerate((0.0, 1.0)):
        keyed.keyframe_insert("influence", frame=frame)
    curves_of(rig.animation_data.action)[0].data_path = 'pose.bones["Bone"].constraints["IK"].influence'
    assert [f.severity for f in validate(save(tmp_path / "a.blend"), only=ONLY).findings] == ["warning"]


def test_a_constraint_whose_influence_is_keyed_up(tmp_path):
    constraint = add("cube").constraints.new("COPY_LOCATION")
    for frame in (9, 1):
        constraint.influence = frame > 1
        constraint.keyframe_insert("influence", frame=frame)
    assert told(tmp_path) == [("rig.broken_constraint", "Prop", "it has no target")]


def test_the_camera_of_a_marker_counts_though_it_is_disabled_in_renders(tmp_path):
    add("cube")
    bpy.ops.object.camera_add()
    camera = bpy.context.scene.timeline_markers.new("Cut", frame=5).camera = bpy.context.object
    camera.hide_render, bpy.context.scene.camera = True, None
    camera.constraints.new("TRACK_TO")
    assert told(tmp_path) == [("rig.broken_constraint", "Camera", "it has no target")]


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have no slots")
def test_an_action_without_a_slot_plays_nothing(tmp_path):
    cube = add("cube")
    for frame in (1, 9):
        cube.location.x = frame
        cube.keyframe_insert("location", frame=frame)
    cube.animation_data.action_slot = None
    assert told(tmp_path) == [("rig.broken_channel", "Prop", "there is no slot chosen for it")]
