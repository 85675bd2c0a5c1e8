"""Each repair cures the finding that offers it, changes nothing else, and refuses what it must."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
import workshop
from workshop import add, add_texture, save

from sceneproof.core.errors import SceneProofError
from sceneproof.core.findings import Elements, Finding, Repair
from sceneproof.operators.repairs import plan_for, users_of

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]


def cure(path, check):
    """Makes the repair that `check` offers, and asserts that the check is then content."""
    (finding,) = workshop.validate(save(path), only=(check,)).findings
    workshop.open_file(path)
    plan_for(finding).apply()
    assert not workshop.validate(save(path), only=(check,)).findings
    workshop.open_file(path)
    return bpy.data.objects[finding.object]


def offering(kind, name="Prop", **arguments):
    return Finding(name, "", repair=Repair(kind, kind, arguments))


def flipping(indices, total):
    elements = Elements("Prop", "FACE", np.array(indices), total, np.zeros((len(indices), 3)))
    return replace(offering("flip_faces"), elements=elements)


def world_points(obj):
    bpy.context.view_layer.update()
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    return np.array([obj.matrix_world @ vertex.co for vertex in mesh.vertices])


def skinned(weights):
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    bpy.context.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for index in range(len(weights)):
        rig.data.edit_bones.new(f"Bone{index}").tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    obj = add("cube")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    for name, weight in (*zip(rig.data.bones.keys(), weights, strict=True), ("Cloth pin", 0.9)):
        obj.vertex_groups.new(name=name).add(range(8), weight, "REPLACE")
    return obj


def weights_of(obj):
    return {obj.vertex_groups[g.group].name: round(g.weight, 3) for g in obj.data.vertices[3].groups}


def test_flipped_faces_turn_outward_and_keep_their_uvs(tmp_path):
    mesh = add("uv_sphere").data

    def uvs(mesh):
        return {(loop.vertex_index, *mesh.uv_layers[0].data[loop.index].uv) for loop in mesh.loops}

    before = uvs(mesh)
    for face in mesh.polygons[100:130]:
        face.flip()
    mesh = cure(tmp_path / "a.blend", "mesh.flipped_faces").data
    assert all(face.normal.dot(face.center) > 0 for face in mesh.polygons)
    assert uvs(mesh) == before


def test_flipping_keeps_custom_normals():
    mesh = add("ico_sphere").data
    mesh.polygons[5].flip()
    mesh.normals_split_custom_set_from_vertices([vertex.co.normalized() for vertex in mesh.vertices])
    plan_for(flipping([5], len(mesh.polygons))).apply()
    assert (
        min(mesh.corner_normals[c.index].vector.dot(mesh.vertices[c.vertex_index].co) for c in mesh.loops)
        > 0.99
    )


def test_faces_from_modifiers_are_not_flipped():
    add("cube").modifiers.new("Subdivision", "SUBSURF")
    with pytest.raises(SceneProofError, match="come from modifiers"):
        plan_for(flipping([7], 96))


def test_a_colour_space_is_set(tmp_path):
    add_texture(add("cube"), tmp_path / "rough.png", workshop.blotches()[..., 0], socket="Roughness")
    cure(tmp_path / "a.blend", "texture.colorspace")
    assert bpy.data.images["rough.png"].colorspace_settings.is_data


def test_a_texture_is_relinked(tmp_path):
    add_texture(add("cube"), tmp_path / "textures" / "wood.png").image.filepath = "//old/wood.png"
    cure(tmp_path / "a.blend", "texture.missing")
    assert bpy.data.images["wood.png"].size[0] == 64


def test_a_path_is_made_relative_once_the_file_is_saved(tmp_path):
    image = add_texture(add("cube"), tmp_path / "textures" / "wood.png").image
    with pytest.raises(SceneProofError, match="Save the file"):
        plan_for(offering("make_path_relative", image=image.name))
    save(tmp_path / "a.blend")
    plan_for(offering("make_path_relative", image=image.name)).apply()
    assert image.filepath == "//textures/wood.png"


def test_unsaved_paint_is_never_discarded(tmp_path):
    image = add_texture(add("cube"), tmp_path / "wood.png").image
    image.pixels[0] = 1
    with pytest.raises(SceneProofError, match="unsaved paint"):
        plan_for(offering("set_colorspace", image=image.name, colorspace="Non-Color"))


def test_weights_are_normalized_and_other_groups_left():
    obj = skinned([0.1, 0.3])
    plan_for(offering("normalize_weights")).apply()
    assert weights_of(obj) == {"Bone0": 0.25, "Bone1": 0.75, "Cloth pin": 0.9}


def test_only_the_strongest_weights_are_kept():
    obj = skinned([0.1, 0.3, 0.05, 0.2])
    plan_for(offering("limit_weights", limit=2)).apply()
    assert weights_of(obj) == {"Bone1": 0.6, "Bone3": 0.4, "Cloth pin": 0.9}
    obj.vertex_groups["Bone1"].lock_weight = True
    with pytest.raises(SceneProofError, match="Bone1 are locked"):
        plan_for(offering("limit_weights", limit=1))


@pytest.mark.parametrize("scale", [(2, 0.5, 3), (-2, 1, 1), (-1, -1, 2)])
def test_applying_scale_moves_nothing_and_keeps_normals_outward(scale):
    child, obj = add("cube", "Child", location=(2, 1, 0), rotation=(0.3, 0.5, 0)), add("ico_sphere")
    obj.data.normals_split_custom_set_from_vertices([vertex.co.normalized() for vertex in obj.data.vertices])
    obj.shape_key_add()
    obj.shape_key_add().data[0].co.z -= 0.5
    obj.data.shape_keys.key_blocks[1].value = 1
    child.parent, obj.rotation_euler, obj.scale, obj.delta_scale = obj, (0.4, 0, 1), scale, (1, 2, 1)
    before = world_points(obj), world_points(child)
    plan_for(offering("apply_scale")).apply()
    assert tuple(obj.scale) == tuple(obj.delta_scale) == (1, 1, 1)
    np.testing.assert_allclose(world_points(obj), before[0], atol=1e-5)
    np.testing.assert_allclose(world_points(child), before[1], atol=1e-5)
    mesh = obj.data
    assert all(face.normal.dot(face.center) > 0 for face in mesh.polygons)
    gradients = (
        np.array([mesh.vertices[c.vertex_index].co for c in mesh.loops]) / np.multiply(scale, (1, 2, 1)) ** 2
    )
    gradients /= np.linalg.norm(gradients, axis=1, keepdims=True)
    np.testing.assert_allclose([normal.vector for normal in mesh.corner_normals], gradients, atol=0.02)


def test_a_negative_scale_is_cured(tmp_path):
    add("cube").scale.x = -1
    assert cure(tmp_path / "a.blend", "transform.negative_scale").matrix_world.determinant() > 0


def test_applying_scale_leaves_the_other_users_of_the_mesh():
    obj = add("cube")
    twin = obj.copy()
    bpy.context.collection.objects.link(twin)
    obj.scale, before = (3, 3, 3), world_points(twin)
    plan = plan_for(offering("apply_scale"))
    assert "own copy" in plan.caution
    plan.apply()
    np.testing.assert_array_equal(world_points(twin), before)


def test_an_animated_scale_is_not_applied():
    obj = add("cube")
    obj.scale.x = 2
    obj.keyframe_insert("scale")
    with pytest.raises(SceneProofError, match="animated"):
        plan_for(offering("apply_scale"))


def test_the_users_of_an_image_are_found_through_materials(tmp_path):
    first, second, _ = add("cube", "A"), add("cube", "B"), add("cube", "C")
    image = add_texture(first, tmp_path / "wood.png").image
    workshop.plug(workshop.shader(second), "Roughness", "ShaderNodeTexImage").image = image
    assert users_of(image) == ["A", "B"]


def test_linked_data_is_refused(tmp_path):
    add("cube")
    library = save(tmp_path / "library.blend")
    workshop.new_file()
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.meshes = ["Prop"]
    bpy.data.objects.new("Prop", wanted.meshes[0]).scale.x = 2
    for finding in (flipping([0], 6), offering("apply_scale"), offering("normalize_weights")):
        with pytest.raises(SceneProofError, match=r"linked\. Edit it in library\.blend"):
            plan_for(finding)


def test_a_repair_from_a_studio_check_that_makes_no_sense_is_refused():
    for finding in (offering("polish"), offering("apply_scale", speed=2)):
        with pytest.raises(SceneProofError, match="repair"):
            plan_for(finding)
