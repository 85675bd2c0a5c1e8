"""Runs export-check on the open scene, with only the checks on what an export loses."""

import bpy
import pytest
from workshop import add, raised, run_here, save

from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob

ROUND_TRIP = ("shape", "color", "scene.missing", "scene.added", "scene.moved", "export")
SHAPE, COLOR = [("shape.changed", "Prop")], [("color.changed", "Prop")]
EACH_FORMAT = pytest.mark.parametrize("kind", ["glb", "fbx", "usd"])
WITH_ANIMATION = {"glb": {}, "fbx": {}, "usd": {"export_animation": True}}


def check(folder, kind="glb", *, only=ROUND_TRIP, profile=None, gated=False, **options):
    """The scene is open again afterwards."""
    path = save(folder / "scene.blend")
    export = Export(kind, options, output=folder / "game" / f"asset.{kind}" if gated else None)
    report = run_here(ExportCheckJob, path, export=export, only=only, profile=profile)
    assert report.status != "error", (report.error, [c for c in report.checks if c.status == "error"])
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return report


def faults(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def only_fault(report, check_id):
    assert [finding.check for finding in faults(report)] == [check_id], faults(report)
    return faults(report)[0]


def key(owner, path, values, index=-1):
    for frame, value in values.items():
        if index < 0:
            setattr(owner, path, value)
        else:
            getattr(owner, path)[index] = value
        owner.keyframe_insert(path, index=index, frame=frame)


def character(frames=(1, 12)):
    """A cube on a rig of one bone, which plays Walk. Returns the rig."""
    body = add("cube")
    bpy.ops.object.armature_add()
    rig = body.parent = body.modifiers.new("Armature", "ARMATURE").object = bpy.context.object
    rig.name = "Rig"
    body.vertex_groups.new(name="Bone").add(range(8), 1, "REPLACE")
    key(rig.pose.bones[0], "location", dict(zip(frames, (0, 1), strict=True)), 0)
    rig.animation_data.action.name = "Walk"
    bpy.context.scene.frame_end = frames[-1]
    return rig


def cause_of(report, expected):
    assert raised(report) == expected
    finding = next(finding for finding in report.findings if finding.severity != "info")
    return f"{finding.cause}. {finding.fix}"


def rigged(bone_count=2, keyed=True):
    """A cylinder whose top follows all bones but the first. Each of those moves its own way."""
    prop = add("cylinder", vertices=12)
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    for index in range(1, bone_count):
        rig.data.edit_bones.new(f"Bone{index}").tail = (0, index, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    prop.parent = prop.modifiers.new("Armature", "ARMATURE").object = rig
    for index, bone in enumerate(rig.pose.bones):
        vertices = [vertex.index for vertex in prop.data.vertices if (vertex.co.z > 0) == (index > 0)]
        prop.vertex_groups.new(name=bone.name).add(vertices, 1 / (bone_count - 1) if index else 1, "REPLACE")
        for frame, reach in ((5, 0), (25, 0.3 * index**2)):
            bone.location.x = reach
            if keyed:
                bone.keyframe_insert("location", frame=frame)
    return prop


def gate(tmp_path, name, **options):
    output = tmp_path / "game" / name
    export = Export(output.suffix[1:], options, output=output)
    report = run_here(ExportCheckJob, save(tmp_path / "scene.blend"), export=export, only=ROUND_TRIP)
    assert output.exists() == (report.status == "passed")
    return report


def keyed_cube():
    prop = add("cube")
    for frame in (1, 30):
        prop.location.z = frame / 10
        prop.keyframe_insert("location", frame=frame)
