import bpy
import numpy as np
import pytest
from geometry_bench import add_camera, found, from_faces, joined, linked_copy, split_apart, without_faces
from workshop import add, culled, open_file, plug, raised, save, shader, validate

pytestmark = pytest.mark.usefixtures("empty_file")


def flips(**settings):
    return found("mesh.flipped_faces", **settings)


def inside_out(primitive, name="Prop", **options):
    obj = add(primitive, name, **options)
    obj.data.flip_normals()
    return obj


def room(name="Room"):
    return inside_out("cube", name, location=(0, 0, 1.5), scale=(3, 2, 1.5))


@pytest.mark.capture
@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("size", [0.001, 2, 10_000])
def test_one_face_is_named_and_can_be_flipped_back(size, is_split):
    obj = add("cube", size=size)
    obj.data.polygons[5].flip()
    if is_split:
        split_apart(obj)
    (finding,) = flips()
    assert finding.elements.indices.tolist() == [5]
    assert finding.location == pytest.approx((0, 0, size / 2))
    assert "1 face on the top points" in finding.message
    assert finding.repair.kind == "flip_faces"
    assert np.allclose(finding.illustration.points[:, 2], size / 2)


@pytest.mark.parametrize("primitive", ["cube", "uv_sphere", "torus", "monkey", "cone"])
def test_a_solid_is_inside_out_only_when_flipped(primitive):
    obj = add(primitive)
    assert not flips()
    obj.data.flip_normals()
    (finding,) = flips()
    assert "inside out" in finding.message
    assert len(finding.elements.indices) == len(obj.data.polygons)


def test_the_majority_of_a_solid_can_be_the_wrong_part():
    inside_out("cube").data.polygons[0].flip()
    assert flips()[0].elements.indices.tolist() == [1, 2, 3, 4, 5]


def test_only_the_flipped_part_is_selected_with_its_buried_faces():
    joined(add("cube"), inside_out("uv_sphere", "Wheel", location=(1, 0, 0), radius=0.5))
    assert flips()[0].elements.indices.tolist() == list(range(6, 518))


def test_a_block_without_a_bottom_is_still_a_solid():
    without_faces(add("cube"), lambda face: face.normal.z < -0.5).data.flip_normals()
    assert len(flips()) == 1


def test_a_body_of_separate_panels_is_inside_out_as_a_whole():
    obj = split_apart(add("cube", size=1))
    for face in obj.data.polygons:
        for index in face.vertices:
            obj.data.vertices[index].co += 0.01 * face.normal.copy()
    assert not flips()
    obj.data.flip_normals()
    (finding,) = flips()
    assert (len(finding.elements.indices), finding.repair) == (6, None)


def test_a_large_block_among_other_objects_is_no_room():
    inside_out("cube", "House", location=(0, 0, 2), scale=(5, 4, 2))
    add("plane", "Street", size=40)
    assert [finding.object for finding in flips()] == ["House"]


def test_an_empty_room_with_the_camera_outside_is_a_block():
    inside_out("cube").scale = (3, 2, 1.25)
    assert not flips()
    add_camera((0, -12, 2))
    assert len(flips()) == 1


def test_a_print_has_no_rooms():
    room()
    assert len(flips(allow_interiors=False)) == 1


def test_a_patch_in_a_sheet_is_found():
    add("grid").data.polygons[44].flip()
    assert flips()[0].elements.indices.tolist() == [44]
    assert not flips(min_share=0.05)


def test_a_sheet_that_is_split_evenly_gets_no_repair():
    for face in add("grid").data.polygons[:50]:
        face.flip()
    (finding,) = flips()
    assert finding.repair is None


def test_a_shared_mesh_is_one_finding():
    linked_copy(inside_out("cube"), "Twin", (5, 0, 0))
    assert [(finding.object, finding.related) for finding in flips()] == [("Prop", ("Twin",))]


def test_copies_with_meshes_of_their_own_are_one_finding_and_one_fix(tmp_path):
    from sceneproof.operators.repairs import plan_for

    for index in range(3):
        culled(inside_out("cube", f"Stool{index}", size=0.5, location=(index, 0, 0), rotation=(0, 0, index)))
    culled(inside_out("cube", "Table", size=1, location=(0, 3, 0)))
    path = save(tmp_path / "bar.blend")
    stools, table = validate(path, only=("mesh",)).findings
    assert (stools.object, stools.related, table.related) == ("Stool0", ("Stool1", "Stool2"), ())
    (tmp_path / "sceneproof.toml").write_text(
        '[[waivers]]\ncheck = "mesh"\nobject = "Stool0"\nreason = "Old"'
    )
    assert [name for _, name in raised(validate(path, only=("mesh",)))] == ["Stool1", "Table"]
    open_file(path)
    plan_for(stools).apply()
    assert [finding.object for finding in flips()] == ["Table"]


def test_the_severity_follows_what_shows():
    def severities():
        return [flips(culling=culling)[0].severity for culling in ("blender", "gltf", "always")]

    obj = inside_out("ico_sphere")
    assert severities() == ["warning", "info", "error"]
    add_camera((0, -9, 0))
    assert severities() == ["info", "info", "error"]
    obj.data.flip_normals()
    obj.data.polygons[3].flip()
    assert severities() == ["info", "info", "error"]
    obj.data.shade_smooth()
    assert severities() == ["warning", "warning", "error"]
    shader(obj).inputs["Transmission Weight"].default_value = 1
    assert severities() == ["error"] * 3
    shader(obj).inputs["Transmission Weight"].default_value = 0
    obj.active_material.use_backface_culling = True
    assert severities() == ["error"] * 3
    obj.data.materials.clear()
    assert severities() == ["warning", "error", "error"]
    obj.data.shade_flat()
    bpy.data.objects.remove(bpy.data.objects["Camera"])
    obj.data.flip_normals()
    assert severities() == ["info", "error", "error"]


@pytest.mark.parametrize(("primitive", "face"), [("uv_sphere", 100), ("cylinder", -1)])
def test_a_seam_around_a_speck_or_the_base_is_only_noted(primitive, face):
    add_camera((0, -9, 0))
    mesh = add(primitive).data
    mesh.shade_smooth()
    mesh.polygons[face].flip()
    assert [(finding.severity, "seam" in finding.message) for finding in flips()] == [("info", True)]


def test_an_unculled_prop_of_a_larger_set_is_only_noted():
    inside_out("ico_sphere")
    other = add("cube", "Other", size=0.5, location=(1.5, 0, 0))
    assert [finding.severity for finding in flips()] == ["warning"]
    other.location.x = 20
    assert [finding.severity for finding in flips()] == ["info"]


def test_a_house_without_a_bottom_is_no_tunnel():
    without_faces(inside_out("cube", size=6), lambda face: face.normal.z > 0.5)
    assert len(flips()) == 1


def test_a_flipped_wall_of_a_room_is_the_wall_and_not_the_room():
    room().data.polygons[0].flip()
    add_camera((0, 0, 1.5))
    assert flips()[0].elements.indices.tolist() == [0]


def test_a_prop_is_seen_inside_a_closed_room():
    room()
    inside_out("cube", size=0.5, location=(0, 0, 0.25))
    assert [finding.object for finding in flips()] == ["Prop"]


def test_other_faults_do_not_hide_a_flip():
    obj = inside_out("uv_sphere")
    obj.data.vertices[7].co.x = float("nan")
    obj.scale = (-1, 2, 1)
    assert len(flips()) == 1


def sheet_facing_down():
    inside_out("grid")


def bowl():
    without_faces(add("uv_sphere"), lambda face: face.normal.z > 0).data.flip_normals()


def mirrored():
    add("monkey").scale.x = -1


def flattened():
    add("cube").scale.z = 0


def empty_room():
    room()


def room_without_ceiling():
    without_faces(room(), lambda face: face.normal.z < -0.5)
    add("plane", "Garden", size=40, location=(0, 0, -0.1))


def tunnel():
    without_faces(
        inside_out("cube", scale=(20, 2, 2)), lambda face: face.normal.z > 0.5 or abs(face.normal.x) > 0.5
    )


def hall_with_a_spawn_point():
    without_faces(inside_out("cube", size=6), lambda face: face.normal.z > 0.5)
    bpy.ops.object.empty_add()


def collider():
    inside_out("cube", "WallCollision")


def cabin_with_a_camera():
    inside_out("cube", size=1)
    add_camera((0, 0, 0))


def cell_with_a_lamp():
    inside_out("cube")
    bpy.ops.object.light_add(type="POINT")


def sky():
    inside_out("uv_sphere", "Sky", radius=100)
    add("monkey")


def cavity():
    add("uv_sphere").modifiers.new("Wall", "SOLIDIFY").thickness = 0.1


def outline():
    hull = inside_out("uv_sphere", "Hull", radius=0.42)
    hull.active_material.use_backface_culling = True
    joined(add("uv_sphere", radius=0.4), hull)


def buried():
    add("cube")
    inside_out("uv_sphere", "Core", radius=0.5)


def underside_on_the_floor():
    add("cube", location=(0, 0, 1)).data.polygons[4].flip()
    add("plane", "Floor", size=10)


def two_sided_card():
    joined(add("grid"), inside_out("grid", "Back"))


def folded_leaves():
    points = [(0, 0, 0), (0, 0, 1), (1, 0, 0), (1, 0, 1), (-1, 1, 0), (-1, 1, 1)]
    shader(from_faces(points, [(0, 1, 3, 2), (0, 1, 5, 4)])).inputs["Alpha"].default_value = 0.5


@pytest.mark.parametrize(
    "build",
    [
        sheet_facing_down, bowl, mirrored, flattened, empty_room, room_without_ceiling, cabin_with_a_camera,
        cell_with_a_lamp, sky, cavity, outline, buried, underside_on_the_floor, two_sided_card, folded_leaves,
        tunnel, hall_with_a_spawn_point, collider,
    ],
)  # fmt: skip
def test_look_alikes_are_fine(build):
    build()
    assert not flips()


@pytest.mark.parametrize("has_rim", [False, True])
@pytest.mark.parametrize("primitive", ["monkey", "plane"])
def test_solidify_outlines_an_open_mesh_in_ink_and_turns_it_inside_out_in_paint(primitive, has_rim):
    obj, second = culled(add(primitive)), culled(add("cube", "Inkpot", location=(9, 0, 0)))
    obj.data.materials.append(second.active_material)
    hull = obj.modifiers.new("Outline", "SOLIDIFY")
    hull.thickness, hull.use_flip_normals, hull.material_offset, hull.use_rim = -0.02, True, 1, has_rim
    shader(second).inputs["Base Color"].default_value = (0.01, 0.01, 0.02, 1)
    assert not flips()
    if has_rim:
        shader(second).inputs["Base Color"].default_value = (0.6, 0.3, 0.1, 1)
        assert [finding.severity for finding in flips()] == ["error"]


def test_a_solidified_outline_may_have_any_ink_if_its_nodes_hide_its_back():
    obj, ink = add("monkey"), add("cube", "Inkpot", location=(9, 0, 0))
    plug(shader(ink), "Base Color", "ShaderNodeTexNoise")
    plug(shader(ink), "Alpha", "ShaderNodeNewGeometry", "Backfacing")
    obj.data.materials.append(ink.active_material)
    hull = obj.modifiers.new("Outline", "SOLIDIFY")
    hull.thickness, hull.use_flip_normals, hull.material_offset = -0.02, True, 1
    assert not flips()


def test_a_black_case_that_is_inside_out_is_no_outline_of_its_screen():
    phone, screen = (
        culled(inside_out("cube", scale=(1, 0.5, 0.05))),
        culled(add("cube", "Other", location=(9, 0, 0))),
    )
    shader(phone).inputs["Base Color"].default_value = (0.01, 0.01, 0.01, 1)
    phone.data.materials.append(screen.active_material)
    phone.data.polygons[5].material_index = 1
    assert [finding.severity for finding in flips()] == ["error"]


@pytest.mark.parametrize(("size", "severity"), [(0.1, "info"), (2, "error")])
def test_glass_that_is_inside_out_fails_a_file_where_it_stands_out(size, severity):
    for x in (-3, 3):
        add("cube", "Shelf", location=(x, 0, 0))
    lens = add("cube", "Lens", size=size)
    shader(lens).inputs["Transmission Weight"].default_value = 1
    lens.data.flip_normals()
    assert [finding.severity for finding in found("mesh.flipped_faces")] == [severity]
    assert [finding.severity for finding in found("mesh.flipped_faces", min_prominence=0)] == ["error"]


def test_faces_that_a_screw_modifier_makes_are_cured_in_the_modifier():
    vase = add("cube")
    vase.data.clear_geometry()
    profile = [(0, 0, 0), (1, 0, 0), (1.2, 0, 1), (1, 0, 2), (0.5, 0, 3), (0, 0, 3)]
    vase.data.from_pydata(profile, [(0, 1), (1, 2), (3, 2), (3, 4), (4, 5)], [])
    screw = vase.modifiers.new("Lathe", "SCREW")
    screw.use_merge_vertices = True
    (finding,) = found("mesh.flipped_faces")
    assert "Calculate Order" in finding.fix and not finding.repair
    screw.use_normal_calculate = True
    screw.use_normal_flip = bool(found("mesh.flipped_faces"))
    assert not found("mesh.flipped_faces")


def test_a_speck_of_glass_does_not_excuse_a_mesh_that_is_inside_out():
    ball, window = add("uv_sphere"), add("cube", "Window")
    shader(window).inputs["Transmission Weight"].default_value = 1
    ball.data.materials.append(window.active_material)
    bpy.data.objects.remove(window)
    ball.data.polygons[100].material_index = 1
    ball.data.flip_normals()
    assert [finding.severity for finding in found("mesh.flipped_faces")] == ["warning"]
