"""An edit that came along with a change, but does not show, is not named as its cause."""

import bpy
import pytest
from data_workshop import skin
from geometry_bench import joined
from workshop import add, approve, edit_mesh, named, new_file, open_file, save, validate, verdict_after

pytestmark = pytest.mark.capture
CHECKS = ("shape", "scene.moved", "scene.delivery")


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    import bmesh
    from workshop import new_file

    new_file()
    add("cube", "Crate")
    skin(add("cube", "Hero", location=(9, 0, 0)), 1)[0].add(range(8), 1, "REPLACE")
    steps = [
        add("cube", location=(0, 20 - 2.25 - x / 2, 0.2 - x / 5), scale=(0.5, 0.25, 0.2)) for x in range(3)
    ]
    joined(add("cube", "House", size=4, location=(0, 20, 1.6)), *steps)
    approve(path := save(tmp_path_factory.mktemp("causes") / "scene.blend"), only=CHECKS)
    open_file(path)
    named("Crate").data.polygons[5].flip()
    named("Crate").modifiers.new("Split", "EDGE_SPLIT")
    named("Hero").data.vertices[0].co.x += 1e-6
    named("Hero").modifiers[0].object.pose.bones[0].location.y = 3

    def take_the_stairs_away(mesh):
        bmesh.ops.delete(mesh, geom=mesh.verts[16:], context="VERTS")
        for vertex in mesh.verts[8:16]:
            vertex.co.z += 0.05

    edit_mesh(named("House"), take_the_stairs_away)
    bpy.context.view_layer.update()
    return validate(save(path), only=CHECKS).findings


def about(findings, name):
    (finding,) = (found for found in findings if name in (found.object, *found.related))
    return finding


def test_a_modifier_that_changes_no_surface_is_not_blamed_for_a_flip(findings):
    assert about(findings, "Crate").cause == "their normals were flipped"


def test_a_pose_is_no_edit_of_the_mesh(findings):
    cause = about(findings, "Hero").cause
    assert "Location of the bone" in cause and "Edit Mode" not in cause


def test_removed_stairs_are_no_bulge(findings):
    assert "gone" in about(findings, "House").message


def test_a_face_that_is_gone_from_the_back_of_another_was_not_flipped(tmp_path):
    new_file()
    sheet = add("plane", size=4)
    add("cube", "Box", size=1, location=(0, 0, 0.5))
    sheet.select_set(True)
    bpy.context.view_layer.objects.active = sheet
    bpy.ops.object.join()

    def edit():
        edit_mesh(named(), lambda mesh: [mesh.verts.remove(vertex) for vertex in mesh.verts[4:]])

    (finding,) = verdict_after(tmp_path, edit).findings
    assert "gone" in finding.message and "inside out" not in finding.message
