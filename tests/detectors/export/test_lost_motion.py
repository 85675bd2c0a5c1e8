"""Motion that an export loses stops the gate, whatever drives it."""

import bpy
import pytest
from export_bench import cause_of, gate, keyed_cube, rigged
from workshop import add, named, raised

pytestmark = pytest.mark.usefixtures("empty_file")


def dropped(report):
    return {f.topic: f.severity for f in report.findings if f.check == "export.dropped"}


@pytest.mark.parametrize(
    ("name", "options", "severity"),
    [
        ("a.usd", {"export_animation": False}, "error"),
        ("a.glb", {"export_animations": False}, "error"),
        ("a.obj", {}, "warning"),
    ],
)
def test_gate_stops_lost_animation_where_the_format_could_carry_it(tmp_path, name, options, severity):
    keyed_cube()
    report = gate(tmp_path, name, **options)
    assert dropped(report) == {"animation": severity} and (report.status == "failed") == (severity == "error")


def moving(kind):
    add("cube")
    bpy.context.scene.frame_end = 20
    if kind == "rigid body":
        bpy.ops.rigidbody.object_add()
        bpy.context.scene.rigidbody_world.point_cache.frame_end = 20
        bpy.ops.ptcache.bake_all()
        return
    getattr(bpy.ops.object, {"rig": "armature_add", "camera": "camera_add"}.get(kind, "light_add"))()
    obj = bpy.context.object
    owner = obj.pose.bones[0] if obj.pose else obj.data if kind == "dimmer" else obj
    for frame in (1, 20):
        path, value = ("energy", frame) if kind == "dimmer" else ("location", (frame, 0, 0))
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)


@pytest.mark.parametrize("kind", ["camera", "light", "dimmer", "rig", "rigid body"])
def test_motion_that_no_keyed_mesh_shows_is_not_lost_unseen(export, tmp_path, kind):
    moving(kind)
    assert dropped(export("usd")) == {"animation": "error"}
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert raised(export("usd", export_animation=True)) == []


@pytest.mark.parametrize("kind", ["camera", "dimmer", "rig"])
@pytest.mark.parametrize(
    ("name", "options"), [("glb", {"export_cameras": True, "export_lights": True}), ("fbx", {})]
)
def test_helpers_that_keep_their_motion_raise_nothing(export, kind, name, options):
    moving(kind)
    assert "animation" not in dropped(export(name, **options))


def test_a_camera_that_only_could_move_loses_nothing(export):
    prop = add("cube")
    bpy.ops.object.camera_add(location=(5, 5, 5))
    bpy.context.object.constraints.new("TRACK_TO").target = prop
    bpy.context.object.keyframe_insert("location")
    assert raised(export("usd")) == []


def test_gate_stops_one_statue_among_sound_rigs(tmp_path):
    rigged().name = "Statue"
    named("Armature").hide_set(True)
    rigged().parent.location.y = 5
    report = gate(tmp_path, "a.glb", use_visible=True)
    (finding,) = (f for f in report.findings if f.topic == "skinning")
    assert (finding.severity, finding.related, report.status) == ("error", ("Statue",), "failed")


def test_motion_of_a_plain_driver_is_lost_until_it_is_baked(export):
    add("cube").driver_add("location", 0).driver.expression = "frame / 10"
    bpy.context.scene.frame_end = 20
    bpy.context.scene.frame_set(0)
    assert "Bake" in cause_of(export(), [("export.dropped", None)])


def test_animation_of_modifiers_is_a_warning_where_the_format_has_none(export):
    add("grid").modifiers.new("Wave", "WAVE").time_offset = 10
    bpy.context.scene.frame_end = 20
    assert dropped(export(export_apply=True)) == {"animation of modifiers": "warning"}


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_strip_that_plays_in_the_nla_is_not_lost(export, kind):
    keyed_cube()
    data = named().animation_data
    data.nla_tracks.new().strips.new("Rise", 1, data.action)
    data.action = None
    assert dropped(export(kind)) == {}


def drive_by_python(owner):
    owner.driver_add("location", 0).driver.expression = "__import__('math').sin(frame / 5)"
    bpy.context.scene.frame_end = 20


@pytest.mark.parametrize("driven", ["Prop", "Handle"])
def test_gate_stops_motion_that_a_refused_driver_would_give(tmp_path, driven):
    bpy.ops.object.empty_add()
    bpy.context.object.name = "Handle"
    add("cube").constraints.new("COPY_LOCATION").target = named("Handle")
    drive_by_python(named(driven))
    report = gate(tmp_path, "a.glb")
    (finding,) = report.findings
    assert (finding.check, finding.related, report.status) == ("export.dropped", ("Prop",), "failed")
    assert f"location of '{driven}'" in finding.cause and "--allow-scripts" in finding.fix


def test_allowed_driver_is_exported(export):
    drive_by_python(add("cube"))
    assert raised(export("usd", allow_scripts=True, export_animation=True)) == []


def test_refused_driver_that_moves_nothing_in_the_export_stops_nothing(export):
    add("cube")
    bpy.ops.object.camera_add()
    drive_by_python(bpy.context.object)
    report = export()
    assert raised(report) == []
    bpy.ops.wm.open_mainfile(filepath=report.path)
    assert dropped(export("usd", export_animation=True)) == {"drivers": "error"}
