"""The mesh checks that count elements, and those for printing."""

import bpy
import numpy as np
import pytest
from geometry_bench import found, from_faces, joined, millimetres, split_apart, without_faces
from workshop import SAMPLES, add, add_texture, edit_mesh, plug, raised, save, shader, validate

from sceneproof.detectors.registry import all_checks

pytestmark = pytest.mark.usefixtures("empty_file")

PLACEMENT = ("scene.z_fighting", "scene.clipping", "scene.floating")
GEOMETRY = [check.id for check in all_checks() if check.family == "mesh" or check.id in PLACEMENT]


@pytest.mark.capture
@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_a_vertex_without_a_position(value):
    positions = add("cube").data.attributes["position"].data
    assert not found("mesh.non_finite")
    points = np.empty(24, np.float32)
    positions.foreach_get("vector", points)
    points[21] = value
    positions.foreach_set("vector", points)
    (finding,) = found("mesh.non_finite")
    assert (finding.elements.indices.tolist(), finding.measures["faces"]) == ([7], 3)
    assert np.isfinite(finding.location).all()


def test_holes():
    without_faces(add("cube"), lambda face: abs(face.normal.z) > 0.5)
    assert "2 holes with 8 open edges" in found("mesh.non_manifold")[0].message
    assert not found("mesh.non_manifold", allow_holes=True)


@pytest.mark.parametrize(
    ("offset", "measure"), [((2, 2, 0), "forked_edges"), ((2, 2, 2), "pinched_vertices")]
)
def test_boxes_that_touch_are_manifold_until_they_are_merged(offset, measure):
    import bmesh

    obj = joined(add("cube"), add("cube", "Other", location=offset))
    assert not found("mesh.non_manifold")
    edit_mesh(obj, lambda mesh: bmesh.ops.remove_doubles(mesh, verts=mesh.verts, dist=1e-4))
    assert found("mesh.non_manifold")[0].measures[measure] == 1


def test_seams_are_no_holes():
    split_apart(add("uv_sphere"))
    assert not found("mesh.non_manifold")


def test_faces_without_area_but_not_slender_ones():
    points = [(0, 0, 0), (1, 1, 1), (0.3, 0.3, 0.3), (1, 1, 1.0001), (0, 0, 0)]
    from_faces(points, [(0, 1, 3), (0, 1, 2), (0, 4, 3)])
    assert found("mesh.degenerate")[0].elements.indices.tolist() == [1, 2]


def test_a_tiny_mesh_is_not_degenerate():
    add("uv_sphere", radius=1e-4)
    assert not found("mesh.degenerate")


def test_doubled_faces():
    joined(add("cube"), add("cube", "Copy"))
    assert found("mesh.doubled")[0].elements.indices.tolist() == list(range(6, 12))


def test_unmerged_vertices_count_in_a_blend_file_and_not_in_an_import(tmp_path):
    split_apart(add("cube"))
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "box.glb"))
    (finding,) = validate(save(tmp_path / "box.blend"), only=("mesh.doubled",)).findings
    assert finding.measures == {"vertices": 16}
    assert not validate(tmp_path / "box.glb", only=("mesh.doubled",)).findings


def test_a_two_sided_card_is_not_doubled(tmp_path):
    back = add("grid", "Back")
    back.data.flip_normals()
    joined(add("grid"), back)
    save(tmp_path / "card.blend")
    assert not found("mesh.doubled")


def test_loose_elements():
    points = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (5, 5, 5)]
    from_faces(points[:3], [(0, 1, 2)], "Lone face")
    from_faces(points, [(0, 1, 2)], edges=[(0, 3)])
    (finding,) = found("mesh.loose")
    assert (finding.object, finding.measures) == ("Prop", {"vertices": 1, "edges": 1})


def test_ngons_matter_once_there_is_a_normal_map(tmp_path):
    obj = add("cylinder")
    normal_map = plug(shader(obj), "Normal", "ShaderNodeNormalMap")
    assert not found("mesh.ngons")
    assert found("mesh.ngons", everywhere=True)
    picture = add_texture(obj, tmp_path / "bumps.png")
    normal_map.id_data.links.new(picture.outputs[0], normal_map.inputs["Color"])
    assert found("mesh.ngons")[0].measures == {"faces": 2, "most_sides": 32}
    obj.modifiers.new("Triangulate", "TRIANGULATE").min_vertices = 5
    assert not found("mesh.ngons")


def test_a_surface_folded_through_itself():
    obj = add("uv_sphere")
    assert not found("mesh.self_intersection")
    obj.data.vertices[100].co *= -1.5
    assert "folds" in found("mesh.self_intersection")[0].cause


def test_parts_that_overlap_but_not_parts_that_touch():
    obj = joined(add("cube"), split_apart(add("cube", "Beside", location=(2, 0.5, 0))))
    assert not found("mesh.self_intersection")
    joined(obj, add("cube", "Across", location=(-1, 0.5, 0.5)))
    assert len(found("mesh.self_intersection")) == 1
    assert not found("mesh.self_intersection", between_parts=False)


@pytest.mark.parametrize("unit", [1, 0.001])
@pytest.mark.parametrize(("wall_mm", "is_thin"), [(0.3, True), (0.8, False), (2, False)])
def test_wall_thickness_in_metres_and_in_unitless_millimetres(unit, wall_mm, is_thin):
    add("uv_sphere", radius=20 * unit).modifiers.new("Wall", "SOLIDIFY").thickness = wall_mm * unit
    thickness = [finding.measures["thickness_m"] for finding in found("mesh.thin_walls")]
    assert thickness == pytest.approx([wall_mm / 1000] * is_thin, rel=0.05)


def test_sharp_edges_and_a_shallow_relief_are_not_thin_walls():
    millimetres()
    add("cone", "Tip", radius1=10, depth=20, location=(50, 0, 0))
    joined(add("cube", size=20), add("cube", "Relief", location=(0, 0, 10), scale=(5, 5, 0.2)))
    assert not found("mesh.thin_walls")


def post(x=0):
    return add("cube", "Post", location=(x, 0, 10), scale=(2, 10, 10))


def beam(half_length):
    return add("cube", location=(0, 0, 21), scale=(half_length, 10, 1))


def test_a_table_top_hangs_over():
    millimetres()
    obj = joined(beam(20), post())
    (finding,) = found("mesh.overhang")
    assert finding.measures["angle_degrees"] == pytest.approx(90)
    assert finding.location[2] == pytest.approx(20)
    obj.rotation_euler.x = np.pi
    assert not found("mesh.overhang")


@pytest.mark.parametrize(("span", "needs_support"), [(6, False), (30, True)])
def test_bridges(span, needs_support):
    millimetres()
    joined(beam(span / 2 + 4), post(span / 2 + 2), post(-span / 2 - 2))
    assert bool(found("mesh.overhang")) is needs_support


@pytest.mark.parametrize(("top_radius", "needs_support"), [(20, False), (50, True)])
def test_leaning_walls(top_radius, needs_support):
    millimetres()
    add("cone", radius1=5, radius2=top_radius, depth=20)
    assert bool(found("mesh.overhang")) is needs_support


@pytest.mark.parametrize("check_id", GEOMETRY)
def test_every_check_survives_wrecked_meshes_and_an_empty_scene(check_id):
    assert not found(check_id)
    add("plane", "Floor", size=10)
    add("cube", "Flat").scale.z = 0
    from_faces([(1, 1, 1)] * 3, [(0, 1, 2)], "Point")
    from_faces([(np.nan, 0, 0), (0, np.nan, 0), (0, 0, 1)], [(0, 1, 2)], "Lost")
    add("monkey", "Torn").data.vertices[0].co.x = float("nan")
    add("monkey", "Flung").data.vertices[0].co.x = 3e38
    first = found(check_id)
    assert first == found(check_id)
    assert all(np.isfinite([*finding.location, *finding.measures.values()]).all() for finding in first)


def test_the_sample_scene_is_clean():
    assert not raised(validate(SAMPLES / "roadside.blend", only=("mesh", *PLACEMENT)))


def test_the_print_profile_switches_its_checks_on(tmp_path):
    without_faces(add("cube", size=0.02), lambda face: face.normal.z > 0.5)
    path = save(tmp_path / "box.blend")
    assert not raised(validate(path, only=("mesh",)))
    assert raised(validate(path, only=("mesh",), profile="print")) == [("mesh.non_manifold", "Prop")]
