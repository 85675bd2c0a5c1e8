"""A baseline that another version of Blender approved."""

import json
import shutil

import bpy
import pytest
from workshop import (
    AGAINST_BASELINE,
    ROOT,
    add,
    add_texture,
    approve,
    named,
    open_file,
    raised,
    save,
    validate,
)

pytestmark = pytest.mark.usefixtures("empty_file")
WITHOUT_NODES = ROOT / "tests" / "stored" / "without-nodes" / "scene.blend"


def as_seen_by(blender, scene, folder):
    """Gives the scene a baseline in which Prop is taller, as if that version had evaluated it so."""
    approve(scene, only=AGAINST_BASELINE)
    manifest = scene.with_name(f"{scene.name}.sceneproof") / "manifest.json"
    provenance = json.loads(manifest.read_text())["scenes"]["Scene"]["provenance"]
    open_file(scene)
    named().data.vertices[7].co.z += 0.5
    approve(save(folder / "other.blend"), baseline=manifest.parent, only=AGAINST_BASELINE)
    content = json.loads(manifest.read_text())
    content["scenes"]["Scene"]["provenance"] = provenance | ({"blender": blender} if blender else {})
    manifest.write_text(json.dumps(content))


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "here").mkdir()
    add_texture(add("cube"), tmp_path / "here" / "wood.png")
    add("cone", "Cone", location=(4, 0, 0))
    path = save(tmp_path / "here" / "scene.blend")
    bpy.ops.file.make_paths_relative()
    return save(path)


def test_only_the_approved_files_put_the_blame_on_blender(scene, tmp_path):
    as_seen_by("4.2", scene, scene.parent)
    moved = shutil.move(scene.parent, tmp_path / "there") / scene.name
    report = validate(moved, only=("shape",))
    (finding,) = report.findings
    assert not raised(report) and "Only Blender changed" in finding.message and "approve again" in finding.fix

    with moved.with_name("wood.png").open("ab") as texture:
        texture.write(b"\0")
    report = validate(moved, only=("shape",))
    assert raised(report) == [("shape.changed", "Prop")] and "approved with Blender 4.2" in report.notes[0]


def test_the_same_blender_takes_no_blame(scene):
    as_seen_by(None, scene, scene.parent)
    assert raised(validate(scene, only=("shape",))) == [("shape.changed", "Prop")]


def test_a_part_approved_from_another_file_ends_the_allowance(scene):
    as_seen_by("4.2", scene, scene.parent)
    open_file(scene)
    named("Cone").location.y += 3
    baseline = scene.with_name("scene.blend.sceneproof")
    approve(save(scene.with_name("new.blend")), baseline=baseline, objects=("Cone",), only=AGAINST_BASELINE)
    assert raised(validate(scene, only=("scene.moved",))) == [("scene.moved", "Cone")]


@pytest.mark.capture
def test_a_material_without_nodes_keeps_its_look_in_blender_5(tmp_path):
    """Blender 4.5 saved and approved the stored scene."""
    options = {"baseline": WITHOUT_NODES.with_name("baseline"), "only": ("color",), "use_cache": False}
    open_file(WITHOUT_NODES)
    assert not validate(save(tmp_path / "scene.blend"), **options).findings

    open_file(WITHOUT_NODES)
    material = bpy.data.materials["Paint"]
    if material.node_tree:
        material.node_tree.nodes["Principled BSDF"].inputs["Base Color"].default_value = (0, 0, 1, 1)
    else:
        material.diffuse_color = (0, 0, 1, 1)
    (finding,) = validate(save(tmp_path / "scene.blend"), **options).findings
    assert "red to blue" in finding.message
