"""A level of detail that is hidden from renders ships, and is judged like an object that shows."""

import shutil

import bpy
import bmesh
import pytest
from characters import character, clip, swing
from workshop import add, approve, edit_mesh, named, new_file, open_file, raised, run_here, save, validate

from sceneproof.capture.render.node_building import add_node
from sceneproof.pipeline.verb_jobs import AcceptJob, Export, ExportCheckJob

pytestmark = pytest.mark.capture
ONLY = ("contract", "shape", "color", "scene", "animation")


def shader():
    return named("Rock_LOD1").active_material.node_tree.nodes["Principled BSDF"]


def rock():
    add("cube", "Rock_LOD0")
    add("ico_sphere", "Rock_LOD1", subdivisions=2).hide_render = True
    named("Rock_LOD1").active_material = named("Rock_LOD0").active_material.copy()


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    new_file()
    rock()
    bpy.context.scene.frame_end = 11
    clip(named("Rock_LOD1"), "Roll", named("Rock_LOD1"), "rotation_euler", 2, 1.2)
    bpy.context.scene.frame_set(1)
    add("cube", "UCX_Rock").hide_render = True
    edit_mesh(sheet := add("plane", "UCX_Sheet"), two_sided)
    sheet.hide_render = True
    approve(path := save(tmp_path_factory.mktemp("approved") / "rock.blend"), only=ONLY)
    return path


def two_sided(mesh):
    copies = bmesh.ops.duplicate(mesh, geom=mesh.faces[:])["geom"]
    bmesh.ops.reverse_faces(mesh, faces=[each for each in copies if isinstance(each, bmesh.types.BMFace)])


def sides_swapped():
    named("UCX_Sheet").data.flip_normals()


def recoloured():
    shader().inputs["Base Color"].default_value = (1, 0, 1, 1)


def unseen_input_changed():
    shader().inputs["Coat Roughness"].default_value = 0.5


def inside_out():
    named("Rock_LOD1").data.flip_normals()


def dented():
    named("Rock_LOD1").data.vertices[0].co *= 0.5


def collider_face_flipped():
    edit_mesh(named("UCX_Rock"), lambda mesh: bmesh.ops.reverse_faces(mesh, faces=mesh.faces[:1]))


def deleted():
    bpy.data.objects.remove(named("Rock_LOD1"))


def level_added():
    add("cube", "Rock_LOD2").hide_render = True


def finest_hidden():
    named("Rock_LOD0").hide_render = True


def shown():
    named("Rock_LOD1").hide_render = False


EDITS = {
    recoloured: [("color.changed", "Rock_LOD1")],
    inside_out: [("shape.changed", "Rock_LOD1")],
    dented: [("shape.changed", "Rock_LOD1")],
    collider_face_flipped: [("contract.colliders", "UCX_Rock")],
    deleted: [("contract.colliders", "Rock_LOD1")],
    finest_hidden: [("scene.missing", "Rock_LOD0")],
    shown: [("scene.added", "Rock_LOD1")],
    unseen_input_changed: [],
    sides_swapped: [],
    level_added: [],
}


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.__name__)
def test_edit_is_one_finding_that_can_be_accepted(approved, tmp_path, edit):
    shutil.copytree(approved.parent, tmp_path, dirs_exist_ok=True)
    open_file(path := tmp_path / approved.name)
    edit()
    report = validate(save(path), only=ONLY)
    assert raised(report) == EDITS[edit]
    if faults := tuple(finding for finding in report.findings if finding.severity != "info"):
        assert not run_here(AcceptJob, path, shown=faults, only=ONLY).error
        assert raised(validate(path, only=ONLY)) == []


def decimated():
    named("Rock_LOD1").modifiers.new("Decimate", "DECIMATE").ratio = 0.3


def procedural():
    tree = shader().id_data
    tree.links.new(add_node(tree, "ShaderNodeTexChecker").outputs[0], shader().inputs["Base Color"])


def skinned():
    bpy.context.scene.frame_end = 11
    swing(character(), "Nod", "Head", 0, 0.8, "playing")
    bpy.context.scene.collection.objects.link(level := named("Hero").copy())
    level.name, level.hide_render = "Hero_LOD1", True


@pytest.mark.parametrize(
    ("edit", "check"), [(decimated, "shape.changed"), (procedural, "color.changed"), (skinned, None)]
)
def test_export_is_held_against_the_hidden_level(empty_file, tmp_path, edit, check):
    rock()
    edit()
    report = run_here(ExportCheckJob, save(tmp_path / "rock.blend"), export=Export("glb"), only=ONLY)
    assert raised(report) == [(check, "Rock_LOD1")] * bool(check)
