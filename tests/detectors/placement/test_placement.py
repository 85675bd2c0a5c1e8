import bpy
import numpy as np
import pytest
from geometry_bench import BLUE, RED, add_camera, found, from_faces, joined, linked_copy
from workshop import add, add_texture, new_material, save, shader, validate

from sceneproof.core.geometry.intersection import shared_areas

pytestmark = pytest.mark.usefixtures("empty_file")


def blamed(check_id):
    return sorted((finding.object, *finding.related) for finding in found(check_id))


def floor():
    return add("plane", "Floor", RED, size=20)


def crate(name="Crate", x=0.0, y=0.0, lift=0.0, size=1.0):
    return add("cube", name, BLUE, size=size, location=(x, y, size / 2 + lift))


def test_shared_areas():
    triangle = np.array([(0, 0), (2, 0), (0, 2)], float)
    others = np.array([triangle, triangle + np.array([1, 0]), 2 - triangle, triangle / 2 + 0.1])
    areas, centres = shared_areas(np.array([triangle] * 4), others)
    assert areas == pytest.approx([2, 0.5, 0, 0.5], abs=1e-5)
    assert centres[1] == pytest.approx([4 / 3, 1 / 3], abs=1e-5)


@pytest.mark.capture
@pytest.mark.parametrize(("size", "distance"), [(0.001, 0), (2, 0), (2, 1000), (10_000, 0)])
def test_a_rug_in_the_floor_fights_at_any_size_and_slope(size, distance):
    place = {"rotation": (0.3, 0.5, 0.7), "location": (distance, 0, 0)}
    add("grid", "Floor", RED, size=size, **place)
    add("plane", "Rug", BLUE, size=size / 2, **place)
    (finding,) = found("scene.z_fighting")
    assert (finding.object, finding.related) == ("Rug", ("Floor",))
    assert finding.measures["area_m2"] == pytest.approx(size**2 / 4, rel=0.02)
    assert finding.elements.indices.tolist() == [0]


def test_walls_that_share_four_planes_are_one_finding():
    add("cube", color=RED)
    add("cube", "Wall", BLUE, location=(0.5, 0, 0))
    assert blamed("scene.z_fighting") == [("Wall", "Prop")]


def test_a_stack_of_copies_is_one_finding():
    obj = add("uv_sphere")
    linked_copy(obj, "Prop.001", (0, 0, 0))
    linked_copy(obj, "Prop.002", (0, 0, 0))
    (finding,) = found("scene.z_fighting")
    assert {finding.object, *finding.related} == {"Prop", "Prop.001", "Prop.002"}
    assert "duplicated" in finding.cause


def test_a_fight_within_a_shared_mesh_is_one_finding():
    obj = joined(add("cube", color=RED), add("plane", "Label", BLUE, size=0.5, location=(0, 0, 1)))
    linked_copy(obj, "Twin", (5, 0, 0))
    assert blamed("scene.z_fighting") == [("Prop", "Twin")]


def test_a_face_on_its_own_copy_fights_and_is_not_flipped():
    joined(add("plane"), add("plane", "Copy"))
    assert blamed("scene.z_fighting") == [("Prop",)]
    assert not found("mesh.flipped_faces")


def test_one_connected_surface_can_fight_with_itself():
    points = [(0, 0, 0), (2, 0, 0), (2, 1, 0), (0, 1, 0), (1, 0, 0), (1, 1, 0), (3, 0, 0), (3, 1, 0)]
    points += [(1.5, 0, -1), (1.5, 1, -1)]
    from_faces(points, [(0, 1, 2, 3), (1, 8, 9, 2), (8, 4, 5, 9), (4, 6, 7, 5)])
    assert blamed("scene.z_fighting") == [("Prop",)]


def test_a_mirrored_object_keeps_its_outside():
    floor()
    add("plane", "Rug", BLUE).scale.x = -1
    assert blamed("scene.z_fighting") == [("Rug", "Floor")]


@pytest.mark.parametrize("faces_inwards", [True, False])
def test_a_fight_is_seen_inside_a_closed_room(faces_inwards):
    walls = add("cube", "Room", size=6)
    if faces_inwards:
        walls.data.flip_normals()
    else:
        add_camera((0, -2, 1))
    add("plane", "Table", RED)
    add("plane", "Cloth", BLUE, size=1)
    assert blamed("scene.z_fighting") == [("Cloth", "Table")]


def test_a_small_overlap_shows_only_where_the_looks_differ(tmp_path):
    obj = add("plane")
    linked_copy(obj, "Tile", (1.95, 0, 0))
    assert not found("scene.z_fighting")
    add_texture(obj, tmp_path / "tiles.png")
    assert blamed("scene.z_fighting") == [("Tile", "Prop")]


def test_judging_one_object_still_sees_its_neighbours(tmp_path):
    floor()
    add("plane", "Rug", BLUE)
    add("plane", "Mat", BLUE, location=(5, 0, 0))
    report = validate(save(tmp_path / "rugs.blend"), only=("scene.z_fighting",), objects=("Rug",))
    assert [finding.object for finding in report.findings] == ["Rug"]


def crate_on_the_floor():
    floor()
    crate()


def stacked_crates():
    crate()
    crate("Upper", lift=1)


def tiles():
    for index in range(4):
        location = 2 * index * np.array([np.cos(0.5), np.sin(0.5), 0])
        add("plane", color=(index / 4, 0, 0), rotation=(0, 0, 0.5), location=location)


def lifted_decal():
    floor()
    add("plane", "Decal", BLUE, location=(0, 0, 0.001))


def back_to_back():
    floor()
    add("plane", "Ceiling", BLUE).data.flip_normals()


def buried_fight():
    add("cube", size=6)
    add("plane", "Table", RED)
    add("plane", "Cloth", BLUE, size=1)


def covered_fight():
    floor()
    add("plane", "Rug", BLUE, size=0.8)
    crate()


def shared_undersides():
    add("cube", "Plinth", RED, location=(0, 0, 0.25), scale=(1, 1, 0.25))
    crate()


@pytest.mark.parametrize(
    "build",
    [
        crate_on_the_floor, stacked_crates, tiles, lifted_decal, back_to_back, buried_fight, covered_fight,
        shared_undersides,
    ],
)  # fmt: skip
def test_these_do_not_fight(build):
    build()
    assert not found("scene.z_fighting")


@pytest.mark.parametrize("size", [0.001, 1, 1000])
def test_two_crates_sunk_into_each_other(size):
    crate(size=size)
    crate("Other", x=0.6 * size, y=0.1 * size, size=size)
    (finding,) = found("scene.clipping")
    assert {finding.object, *finding.related} == {"Crate", "Other"}
    assert finding.measures["share"] == pytest.approx(0.36, abs=0.03)
    assert finding.measures["depth_m"] == pytest.approx(0.4 * size, rel=0.05)


def test_props_that_stand_on_the_floor_clip_into_a_wall():
    floor()
    add("cube", "Wall", location=(0, 0, 1.5), scale=(5, 0.15, 1.5))
    crate(x=2, y=0.3)
    add("uv_sphere", "Ball", radius=0.5, location=(-2, 0.4, 0.5))
    assert blamed("scene.clipping") == [("Ball", "Wall"), ("Crate", "Wall")]


def test_a_parent_of_the_whole_level_does_not_excuse_its_props():
    bpy.ops.object.empty_add()
    root = bpy.context.object
    for obj in (floor(), crate(), crate("Other", x=0.5)):
        obj.parent = root
    assert blamed("scene.clipping") == [("Other", "Crate")]


def parented():
    crate("Other", x=0.5).parent = crate()


def rooted_tree():
    add("cube", "Ground", location=(0, 0, -1), scale=(10, 10, 1))
    add("cylinder", "Trunk", radius=0.2, depth=4, location=(3, 0, 1))
    add("ico_sphere", "Crown", location=(3, 0, 3))


def wheels_in_their_arches():
    floor()
    add("cube", "Body", location=(0, 0, 0.8), scale=(2, 0.9, 0.5))
    for x, y in np.ndindex(2, 2):
        place = {"location": (2.4 * x - 1.2, 1.6 * y - 0.8, 0.4), "rotation": (np.pi / 2, 0, 0)}
        add("cylinder", "Wheel", radius=0.4, depth=0.3, **place)


def knob():
    crate()
    add("uv_sphere", "Knob", radius=0.05, location=(0.5, 0, 0.5))


def ball_in_a_ring():
    add("torus")
    add("uv_sphere", "Ball", radius=0.6, location=(0.1, 0, 0))


def wholly_inside():
    crate(size=2)
    crate("Contents", x=0.3, lift=0.5)


def rockery():
    floor()
    for index in range(6):
        add("ico_sphere", "Rock", location=(index, 0, 1))


def grazing():
    crate()
    crate("Other", x=0.97)


@pytest.mark.parametrize(
    "build",
    [
        crate_on_the_floor, stacked_crates, parented, rooted_tree, wheels_in_their_arches, knob,
        ball_in_a_ring, wholly_inside, rockery, grazing,
    ],
)  # fmt: skip
def test_these_do_not_clip(build):
    build()
    assert not found("scene.clipping")


@pytest.mark.parametrize("lift", [0.03, 0.3, 2])
def test_a_crate_above_the_floor(lift):
    floor()
    crate(lift=lift)
    crate("Grounded", x=3)
    (finding,) = found("scene.floating")
    assert (finding.object, finding.severity) == ("Crate", "info")
    assert finding.measures["gap_m"] == pytest.approx(lift, rel=1e-4)


def test_what_rides_on_a_floating_prop_is_the_same_finding():
    floor()
    crate("Table", lift=0.2)
    crate("Cup", lift=1.2, size=0.1)
    assert blamed("scene.floating") == [("Table", "Cup")]


def test_a_cup_above_a_table():
    floor()
    crate("Table")
    crate("Cup", lift=1.05, size=0.1)
    assert "5 cm above 'Table'" in found("scene.floating")[0].message


def test_a_floor_that_lies_too_low_is_one_finding():
    floor()
    for x, primitive in enumerate(("cube", "cone", "uv_sphere", "cylinder")):
        add(primitive, f"Raised{x}", location=(2 * x - 4, 0, 0.27)).scale = (0.25,) * 3
    for x in range(3):
        add("cube", "Post", location=(2 * x - 4, 3, 0.5), scale=(0.1, 0.1, 1))
    add("monkey", "Odd", size=0.5, location=(4, -3, 0.6))
    low, odd = found("scene.floating")
    assert (low.object, sorted(low.related)) == ("Floor", [f"Raised{x}" for x in range(4)])
    assert "2 cm too low" in low.message and odd.object == "Odd"


@pytest.mark.parametrize(
    ("name", "is_art"), [("Crate_collider", False), ("CrateHitbox", False), ("col.1", True)]
)
def test_a_collider_is_not_judged_as_art(name, is_art):
    floor()
    crate()
    crate(name, x=0.3)
    crate(name, x=4, lift=0.3)
    checks = ("scene.z_fighting", "scene.clipping", "scene.floating")
    assert [bool(found(check)) for check in checks] == [is_art] * 3


def test_an_overlap_warns_only_where_it_shows():
    def severities():
        return [
            finding.severity for check in ("scene.z_fighting", "scene.clipping") for finding in found(check)
        ]

    first, second = crate(), crate("Other", x=0.3)
    assert severities() == ["info", "info"]
    floor()
    second.active_material = new_material("Red", RED)
    assert severities() == ["warning", "info"]
    first.hide_set(True)
    assert severities() == ["info", "info"]
    first.hide_set(False)
    add_camera((0, 0, -9))
    bpy.context.scene.camera = camera = bpy.data.objects["Camera"]
    assert severities() == ["info", "info"]
    camera.location = (0, -5, 5)
    assert severities() == ["warning", "info"]


@pytest.mark.parametrize(
    ("engine", "color", "severity"),
    [("", RED, "info"), ("BLENDER_WORKBENCH", RED, "warning"), ("BLENDER_WORKBENCH", None, "info"),
     ("CYCLES", None, "warning")],
)  # fmt: skip
def test_a_duplicate_warns_only_in_a_shot_that_shows_it(engine, color, severity):
    first, second = crate(), crate("Other")
    second.active_material = new_material("Red", color) if color else first.active_material
    if engine:
        add_camera((0, -5, 5))
        bpy.context.scene.camera, bpy.context.scene.render.engine = bpy.data.objects["Camera"], engine
    assert [finding.severity for finding in found("scene.z_fighting")] == [severity]


def test_a_numbered_copy_that_was_left_on_its_original_warns_in_any_scene():
    first = crate()
    crate(f"{first.name}.001").active_material = first.active_material
    assert [(f.object, f.severity) for f in found("scene.z_fighting")] == [(f"{first.name}.001", "warning")]


def test_copies_that_only_start_from_one_place_are_noted():
    first, copy = crate("Crate"), crate("Crate.001")
    copy.active_material = first.active_material
    for frame, copy.location.x in ((9, 5), (1, 0)):
        copy.keyframe_insert("location", frame=frame)
    assert [finding.severity for finding in found("scene.z_fighting")] == ["info"]


def test_all_that_was_duplicated_in_place_is_one_finding_and_a_speck_only_a_note():
    for name, x in (("Crate", 0), ("Chest", 2), ("Trunk", 4)):
        crate(f"{name}.001", x=x).active_material = crate(name, x=x).active_material
    assert [(len(f.names), f.severity) for f in found("scene.z_fighting")] == [(6, "warning")]
    for x in (-30, 30):
        add("cube", f"House{x}", size=20, location=(x, 0, 10))
    assert [(len(f.names), f.severity) for f in found("scene.z_fighting")] == [(6, "info")]


@pytest.mark.parametrize(("overlap", "severity"), [(0.02, "info"), (0.5, "warning")])
def test_a_flickering_seam_is_only_noted(overlap, severity):
    add("plane", "Left", RED)
    add("plane", "Right", BLUE, location=(2 - overlap, 0, 0))
    assert [finding.severity for finding in found("scene.z_fighting")] == [severity]


def test_an_underside_flickers_only_over_something_to_stand_on():
    add("cube", "Slab", RED, location=(0, 0, 3.1), scale=(3, 3, 0.1))
    crate("Pillar", lift=3)
    crate("Far below", x=9)
    assert not found("scene.z_fighting")
    floor()
    assert [finding.object for finding in found("scene.z_fighting")] == ["Pillar"]


def lone_model():
    crate(lift=1)


def lamp_on_a_wall():
    floor()
    add("plane", "Wall", size=6, rotation=(0, np.pi / 2, 0), location=(-0.5, 0, 3))
    crate("Lamp", lift=1)


def lamp_on_a_cord():
    floor()
    add("plane", "Ceiling", size=20, location=(0, 0, 3))
    add("cylinder", "Cord", radius=0.02, depth=1.1, location=(0, 0, 2.45))
    crate("Lamp", lift=1)


def plank_across_two_trestles():
    floor()
    for x in (-1, 1):
        add("cube", "Trestle", location=(x, 0, 0.5), scale=(0.05, 1, 0.5))
    add("cube", "Plank", location=(0.3, 0.2, 1.05), scale=(2, 0.1, 0.05))


def half_sunk():
    floor()
    crate(lift=-0.4)


def bird():
    floor()
    crate(lift=8)


def animated():
    floor()
    crate(lift=0.5).keyframe_insert("location")


def about_to_fall():
    floor()
    crate(lift=0.5)
    bpy.ops.rigidbody.object_add()


def coins():
    floor()
    for x in range(3):
        crate(x=2 * x, lift=0.5)


def line_up():
    floor()
    for x, primitive in enumerate(("cube", "cone", "monkey", "uv_sphere")):
        add(primitive, location=(4 * x - 6, 0, 1.5))


def glowing_orb():
    floor()
    shader(crate(lift=0.5)).inputs["Emission Strength"].default_value = 5


@pytest.mark.parametrize(
    "build",
    [
        lone_model, crate_on_the_floor, lifted_decal, lamp_on_a_wall, lamp_on_a_cord, half_sunk, bird,
        plank_across_two_trestles, animated, about_to_fall, coins, line_up, glowing_orb,
    ],
)  # fmt: skip
def test_these_do_not_float(build):
    build()
    assert not found("scene.floating")


def test_road_bedded_into_the_ground_is_no_clipping():
    add("cube", "Ground", location=(0, 0, -1), scale=(10, 6, 1))
    add("cube", "Road", location=(0, -2, 0.025), scale=(9.9, 2, 0.03))
    assert not found("scene.clipping")
