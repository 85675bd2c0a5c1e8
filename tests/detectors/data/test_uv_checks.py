import bpy
import cv2
import numpy as np
import pytest
from data_workshop import alarms, chequer, copy_of, findings, only_alarm, paint, palette, set_uvs
from workshop import add, plug, shader

from sceneproof.detectors.registry import NotApplicable

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]


def from_above(face, position, uv):
    return position.xy / 2


def test_a_textured_mesh_without_uvs_is_one_finding_for_all_its_copies():
    cube = add("cube", calc_uvs=False)
    paint(cube)
    copy_of(cube, "Twin")
    found = only_alarm("uv.missing")
    assert (found.object, found.related, len(found.elements.indices)) == ("Prop", ("Twin",), 6)


def test_no_uvs_are_needed_by_plain_paint_other_coordinates_or_one_colour():
    add("cube", "Plain", calc_uvs=False)
    plug(paint(add("cube", "Projected", calc_uvs=False)), "Vector", "ShaderNodeTexCoord", "Object")
    paint(add("cube", "Swatch", calc_uvs=False), np.full((4, 4, 3), 0.5))
    plug(shader(add("cube", "Noisy", calc_uvs=False)), "Base Color", "ShaderNodeTexNoise")
    paint(add("cube", "Unlit", calc_uvs=False), socket="Emission Color")
    assert not findings("uv.missing")


def test_a_renamed_uv_map_is_named_with_its_likely_successor():
    plug(paint(add("cube")), "Vector", "ShaderNodeUVMap").uv_map = "UVMap2"
    assert "Did you mean 'UVMap'?" in only_alarm("uv.missing").fix


def test_a_procedural_texture_on_uvs_needs_them():
    checker = plug(shader(add("cube", calc_uvs=False)), "Base Color", "ShaderNodeTexChecker")
    plug(plug(checker, "Vector", "ShaderNodeMapping"), "Vector", "ShaderNodeTexCoord", "UV")
    found = only_alarm("uv.missing")
    assert "Checker" in found.message and found.severity == "warning"


def test_coordinates_may_come_from_any_attribute():
    cube = add("cube", calc_uvs=False)
    plug(paint(cube), "Vector", "ShaderNodeAttribute", "Vector").attribute_name = "unwrapped"
    assert alarms("uv.missing")
    cube.data.attributes.new("unwrapped", "FLOAT_VECTOR", "CORNER")
    assert not alarms("uv.missing")


def test_an_empty_uv_map_is_missing_and_not_also_stretched():
    paint(cube := add("cube"))
    set_uvs(cube, lambda *_: (0, 0))
    found = only_alarm("uv.missing")
    assert "empty" in found.message and found.severity == "error"
    assert not findings("uv.stretch")


def test_a_mesh_with_an_empty_map_may_take_one_colour_of_a_shared_image():
    paint(cube := add("cube"))
    add("cube", "Unwrapped", location=(3, 0, 0)).active_material = cube.active_material
    set_uvs(cube, lambda *_: (0, 0))
    assert only_alarm("uv.missing").severity == "warning"
    cube.data.uv_layers.remove(cube.data.uv_layers[0])
    assert only_alarm("uv.missing").severity == "error"


@pytest.mark.parametrize("cuts", [0, 4])
def test_a_projection_from_above_smears_the_sides(cuts):
    paint(cube := add("cube"))
    set_uvs(cube, from_above)
    subdivision = cube.modifiers.new("Dense", "SUBSURF")
    subdivision.subdivision_type, subdivision.render_levels = "SIMPLE", cuts
    found = only_alarm("uv.stretch")
    assert found.measures["share"] == pytest.approx(2 / 3, abs=0.05)
    assert found.measures["faces"] == 4 * 4**cuts
    assert np.abs(found.illustration.points[:, :2]).max(axis=1) == pytest.approx(1)


@pytest.mark.parametrize(
    "primitive", ["cube", "uv_sphere", "ico_sphere", "cylinder", "cone", "torus", "monkey"]
)
def test_blenders_own_unwraps_are_not_stretched(primitive):
    paint(add(primitive))
    assert not findings("uv.stretch")


def test_flat_colours_that_change_at_the_edges_of_faces_are_no_streaks():
    bands = np.zeros((256, 256, 3), np.uint8)
    for band, colour in enumerate([(220, 0, 0), (0, 0, 220)] * 2):
        bands[64 * band : 64 * band + 64, 96:160] = colour
    paint(figure := add("cube"), bands)
    figure.scale = 0.2, 0.5, 1
    set_uvs(figure, lambda _, co, __: (0.5 + co[0] / 10, 0.5 + co[2] / 2))
    subdivision = figure.modifiers.new("Limbs", "SUBSURF")
    subdivision.subdivision_type, subdivision.render_levels = "SIMPLE", 2
    assert not alarms("uv.stretch")


def test_only_the_unevenly_scaled_copy_is_stretched():
    paint(cube := add("cube"))
    copy_of(cube, "Wall").scale = (12, 1, 1)
    found = only_alarm("uv.stretch")
    assert (found.object, found.related) == ("Wall", ())
    assert found.measures["stretch"] == pytest.approx(12) and "scaled unevenly" in found.cause


@pytest.mark.parametrize(("length", "expected"), [(3, 0), (4, 1), (5, 1)])
def test_a_milder_stretch_counts_when_it_is_all_over(length, expected):
    paint(cube := add("cube"))
    cube.scale.x = length
    assert len(alarms("uv.stretch")) == expected


def test_a_mapping_node_can_cause_or_cure_stretch():
    plane = add("plane")
    mapping = plug(paint(plane), "Vector", "ShaderNodeMapping")
    plug(mapping, "Vector", "ShaderNodeTexCoord", "UV")
    mapping.inputs["Scale"].default_value = (10, 1, 1)
    assert "Mapping" in only_alarm("uv.stretch").cause
    plane.scale.x = 10
    assert not findings("uv.stretch")


def test_a_long_image_suits_a_long_face():
    paint(plane := add("plane"), np.tile(chequer(32), (1, 10, 1)))
    plane.scale.x = 10
    assert not findings("uv.stretch")


@pytest.mark.parametrize(
    "uv_of",
    [
        lambda face, position, uv: (0.125 + face.index % 4 / 4, 0.375),
        lambda face, position, uv: (0.125, 0.375 + position.z / 10),
        lambda face, position, uv: (0.125 + position.x / 300, 0.375 + position.z / 10),
    ],
    ids=["points", "lines", "slivers"],
)
def test_palettes_are_not_stretched(uv_of):
    paint(monkey := add("monkey"), palette())
    set_uvs(monkey, uv_of)
    assert not findings("uv.stretch") and not findings("uv.missing")


def test_stripes_along_the_stretch_and_the_rim_of_a_slab_do_not_show():
    paint(road := add("plane", "Road"), chequer()[:1].repeat(64, axis=0))
    road.scale.y = 20
    paint(slab := add("cube", "Slab"))
    set_uvs(slab, from_above)
    slab.scale.z = 0.03
    assert not findings("uv.stretch")


def test_wood_may_be_unwrapped_along_its_grain_but_not_across_it():
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (256, 256)), (0, 0), 1, sigmaY=5)
    paint(plank := add("plane"), np.dstack([0.5 + grain] * 3).clip(0, 1))
    set_uvs(plank, lambda face, position, uv: (position.x / 2, position.y / 20))
    assert findings("uv.stretch") and not alarms("uv.stretch")
    set_uvs(plank, lambda face, position, uv: (position.x / 20, position.y / 2))
    assert alarms("uv.stretch")


def test_one_face_squashed_to_a_line_is_found():
    paint(cube := add("cube"))
    set_uvs(cube, lambda face, position, uv: (0.4, uv.y) if face.index == 2 else uv)
    (found,) = findings("uv.stretch")
    assert (found.elements.indices.tolist(), found.severity) == ([2], "info")


def test_a_face_that_was_never_unwrapped_is_found():
    paint(cube := add("cube"))
    set_uvs(cube, lambda face, position, uv: (0, 0) if face.index == 2 else uv)
    (found,) = findings("uv.stretch")
    assert (found.elements.indices.tolist(), found.severity) == ([2], "info")


def test_a_stretched_roughness_map_is_only_noted():
    paint(cube := add("cube"), socket="Roughness")
    set_uvs(cube, from_above)
    assert findings("uv.stretch") and not alarms("uv.stretch")


@pytest.mark.filterwarnings("error::RuntimeWarning:sceneproof.detectors")
@pytest.mark.parametrize(
    "check", ["uv.stretch", "uv.texel_density", "uv.lightmap_overlap", "uv.lightmap_range"]
)
def test_broken_coordinates_crash_nothing(check):
    paint(sphere := add("uv_sphere"))
    sphere.data.uv_layers.new(name="Lightmap")
    sphere.data.vertices[5].co.x = float("nan")
    for layer in sphere.data.uv_layers:
        layer.data[900].uv.x = float("nan")
    assert all(np.isfinite(found.location).all() for found in findings(check))


def test_only_the_lightmap_must_not_overlap_or_tile():
    cube = add("cube")
    cube.data.uv_layers.new(name="Second")
    set_uvs(cube, lambda face, position, uv: position.xy * 3)
    assert not findings("uv.lightmap_overlap") and not findings("uv.lightmap_range")
    set_uvs(cube, lambda face, position, uv: (uv.x, uv.y - 0.25 * (face.index == 1)), layer=1)
    assert only_alarm("uv.lightmap_overlap").elements.indices.tolist() == [0, 1]
    set_uvs(cube, lambda face, position, uv: (uv.x + (face.index == 3), uv.y), layer=1)
    assert only_alarm("uv.lightmap_range").elements.indices.tolist() == [3]


def test_a_second_map_that_places_a_texture_is_no_lightmap():
    cube = add("cube")
    cube.data.uv_layers.new(name="Decals")
    set_uvs(cube, from_above, layer=1)
    plug(paint(cube), "Vector", "ShaderNodeUVMap").uv_map = "Decals"
    with pytest.raises(NotApplicable):
        findings("uv.lightmap_overlap")
    assert alarms("uv.lightmap_overlap", uv_map="Decals")


def test_an_enlarged_copy_is_blurrier_than_the_rest():
    for name in "ABC":
        paint(add("cube", name))
    paint(swatches := add("cube", "Palette", size=50), palette())
    set_uvs(swatches, lambda face, position, uv: (0.125 + position.x / 300, 0.375 + position.z / 300))
    assert not findings("uv.texel_density")
    copy_of(bpy.data.objects["A"], "Giant").scale = (10, 10, 10)
    found = only_alarm("uv.texel_density")
    assert (found.object, found.measures["px_per_m"]) == ("Giant", pytest.approx(0.8))
    assert len(alarms("uv.texel_density", target_px_per_m=1.0)) == 3


def test_a_shrunken_island_is_blurrier_than_its_own_object():
    paint(cube := add("cube"), chequer(256, 2))
    set_uvs(cube, lambda face, position, uv: uv / 8 if face.index == 4 else uv)
    assert only_alarm("uv.texel_density").elements.indices.tolist() == [4]
