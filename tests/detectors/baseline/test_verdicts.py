"""One approved scene, and what each kind of edit to one of its objects is judged to be."""

import math
from dataclasses import replace

import bpy
import bmesh
import cv2
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector
from workshop import (
    AGAINST_BASELINE,
    add,
    add_texture,
    approve,
    blotches,
    edit_mesh,
    named,
    new_file,
    new_material,
    open_file,
    plug,
    raised,
    save,
    shader,
    validate,
)  # fmt: skip

from sceneproof.capture.render.renderer import Renderer

SHAPE, COLOR, MOVED = ([(check, "Prop")] for check in ("shape.changed", "color.changed", "scene.moved"))


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verdicts")
    new_file()
    add("cube", "Neighbour", location=(3.4, 2, 1))
    prop = add("uv_sphere", location=(2, 2, 1), rotation=(0, 0, 0.4))
    prop.data.shade_smooth()
    add_texture(prop, folder / "wood.png")
    approve(save(folder / "approved.blend"), baseline=folder / "baseline", only=AGAINST_BASELINE)
    return folder


@pytest.fixture
def judge(approved, tmp_path):
    open_file(approved / "approved.blend")
    # The texture lies beside the approved file.
    fixed = {"baseline": approved / "baseline", "only": AGAINST_BASELINE, "allowed_folders": (approved,)}
    return lambda **options: validate(save(tmp_path / "edited.blend"), **fixed, **options)


def displace(offset_of):
    for vertex in named().data.vertices:
        vertex.co += Vector(offset_of(vertex.co))


def apply_transform():
    named().data.transform(named().matrix_world)
    named().matrix_world = Matrix()


def texture():
    return shader(named()).inputs["Base Color"].links[0].from_node


def repaint(path, pixels, *flags):
    cv2.imwrite(str(path), pixels, flags)
    texture().image = bpy.data.images.load(str(path))


def pull_top(reach):
    max(named().data.vertices, key=lambda vertex: vertex.co.z).co.z += reach


def test_a_change_that_triangles_tell_takes_no_render_and_reads_as_with_pictures(
    judge, tmp_path, monkeypatch
):
    pull_top(0.42)
    (pictured,) = judge(illustrate=True).findings
    monkeypatch.delattr(Renderer, "render_from")
    open_file(tmp_path / "edited.blend")
    (plain,) = judge().findings
    assert plain == replace(pictured, illustration=None)


def test_new_paint_is_found_beside_a_new_shape(judge):
    pull_top(0.42)
    for corner in named().data.uv_layers[0].data:
        corner.uv.x += 0.37
    assert raised(judge()) == COLOR + SHAPE


@pytest.mark.capture
def test_spike_is_placed_measured_and_explained(judge):
    pull_top(0.42)
    (finding,) = judge(illustrate=True).findings
    assert (finding.check, finding.object, finding.severity) == ("shape.changed", "Prop", "error")
    assert finding.message == "A spike sticks out 42 cm from its top."
    assert finding.cause == "1 of 482 vertices moved"
    assert finding.location == pytest.approx((2, 2, 2.42), abs=1e-4)
    assert finding.measures["distance_m"] == pytest.approx(0.42, abs=1e-4)
    shown = finding.illustration
    assert shown.points[shown.heat.argmax()] == pytest.approx((2, 2, 2.42), abs=1e-4)
    assert np.linalg.norm(shown.ghost - (2, 2, 1), axis=-1) == pytest.approx(1, abs=1e-4)
    assert len(set(shown.pictures.values())) == 3


def test_sizes_are_in_the_scenes_units(judge):
    bpy.context.scene.unit_settings.scale_length = 0.01
    pull_top(0.5)
    (finding,) = judge().findings
    assert "5 mm" in finding.message
    assert finding.measures["distance_m"] == pytest.approx(0.005, rel=1e-3)


def test_dent(judge):
    displace(lambda co: (0, 0, -0.12 * math.exp(-(((co - Vector((0, 0, 1))).length / 0.3) ** 2))))
    (finding,) = judge().findings
    assert finding.message.startswith("A dent 1") and finding.message.endswith("into its top.")


def test_hole(judge):
    edit_mesh(
        named(), lambda mesh: mesh.faces.remove(min(mesh.faces, key=lambda f: f.calc_center_median().y))
    )
    report = judge()
    assert raised(report) == SHAPE
    assert report.findings[0].cause == "1 of 512 faces was deleted"


def test_stretch_is_not_hidden_by_reframing(judge):
    apply_transform()
    displace(lambda co: (0, 0, (co.z - 1) * 0.08))
    (finding,) = judge().findings
    assert finding.message == "It is 8% longer along Z: 2.16 m instead of 2 m."


def test_growth_far_beyond_the_approved_views(judge):
    displace(lambda co: co * 9)
    assert raised(judge()) == SHAPE


def test_flipped_patch(judge):
    edit_mesh(named(), lambda mesh: [face.normal_flip() for face in mesh.faces if face.normal.z > 0.9])
    (finding,) = judge().findings
    assert finding.check == "shape.changed" and finding.message.endswith("on its top is turned inside out.")


def test_modifier_is_named_as_the_cause(judge):
    named().modifiers.new("Lighter", "DECIMATE").ratio = 0.1
    (finding,) = judge().findings
    assert (finding.check, finding.cause) == ("shape.changed", "the modifier 'Lighter' was added to 'Prop'")


def test_change_inside_a_closed_shape_is_only_an_info(judge):
    edit_mesh(named(), lambda mesh: bmesh.ops.create_cube(mesh, size=0.5))
    assert [(f.check, f.severity) for f in judge().findings] == [("shape.changed", "info")]


@pytest.mark.capture
def test_missing_texture_is_named(judge):
    texture().image.filepath = "//gone/wood.png"
    (finding,) = judge().findings
    assert (finding.check, finding.cause) == ("color.changed", "wood.png is missing")


def test_small_blot_is_placed(judge, tmp_path):
    pixels = blotches()
    pixels[30:34, 30:34] += 128
    repaint(tmp_path / "wood.png", pixels)
    (finding,) = judge().findings
    assert finding.message.startswith("A patch") and finding.cause == "the pixels of wood.png changed"
    assert finding.location[2] == pytest.approx(1, abs=0.15)


def test_same_colours_in_other_places(judge, tmp_path):
    repaint(tmp_path / "rolled.png", np.roll(blotches(), 20, axis=1))
    assert raised(judge()) == COLOR


def test_faint_tint_all_over(judge, tmp_path):
    repaint(tmp_path / "warm.png", cv2.add(blotches(), (0, 0, 12, 0)))
    assert raised(judge()) == COLOR


def test_colour_space(judge):
    texture().image.colorspace_settings.name = "Non-Color"
    (finding,) = judge().findings
    assert finding.cause == "Color Space of 'wood.png' went from sRGB to Non-Color"


@pytest.mark.parametrize(("socket", "value"), [("Roughness", 0.9), ("Metallic", 1), ("Alpha", 0.5)])
def test_shader_input(judge, socket, value):
    shader(named()).inputs[socket].default_value = value
    (finding,) = judge().findings
    assert finding.check == "color.changed" and finding.cause.startswith(
        f"{socket} of 'Prop paint' went from"
    )


def test_smooth_shading_lost(judge):
    named().data.shade_flat()
    (finding,) = judge().findings
    assert (finding.check, finding.cause) == ("color.changed", "the smooth shading changed")


@pytest.mark.parametrize("reshape", [lambda: pull_top(0.4), lambda: displace(lambda co: co * 0.05)])
def test_two_faults_are_two_findings(judge, reshape):
    reshape()
    texture().image.filepath = "//gone/wood.png"
    assert raised(judge()) == COLOR + SHAPE


def rename():
    named().active_material.name, named().data.name, named().name = "Other paint", "Other", "Tür 01"


def swap_names():
    prop, neighbour = named(), named("Neighbour")
    prop.name, neighbour.name, prop.name = "spare", "Prop", "Neighbour"


def set_origin():
    change = Matrix.Translation((0.5, -2, 7)) @ Matrix.Scale(2.5, 4)
    named().data.transform(change)
    named().matrix_world = named().matrix_world @ change.inverted()


def reorder():
    def shuffle(mesh):
        for elements in (mesh.verts, mesh.faces):
            order = np.random.default_rng(1).permutation(len(elements)).tolist()
            elements.sort(key=lambda element, order=order: order[element.index])

    edit_mesh(named(), shuffle)


def rewire():
    tree = shader(named()).id_data
    mix = plug(tree.nodes["Material Output"], "Surface", "ShaderNodeMixShader")
    for socket in mix.inputs[1:]:
        tree.links.new(shader(named()).outputs[0], socket)


def relight():
    bpy.ops.object.light_add(type="SUN")
    bpy.context.scene.world = bpy.data.worlds.new("Dusk")
    bpy.context.scene.view_settings.exposure = 2


def triangulate():
    named().modifiers.new("Triangulate", "TRIANGULATE").quad_method = "FIXED_ALTERNATE"


def round_off():
    displace(lambda co: np.round(np.array(co) / 7e-5) * 7e-5 - co)


def add_unused_material():
    named().data.materials.append(new_material("Unused", (1, 0, 1)))


def rename_apply_and_reorder():
    apply_transform(), reorder(), rename()


@pytest.mark.parametrize(
    "edit",
    [
        rename,
        swap_names,
        apply_transform,
        set_origin,
        reorder,
        rewire,
        relight,
        round_off,
        add_unused_material,
        rename_apply_and_reorder,
    ],
)
def test_harmless_edit(judge, edit):
    edit()
    assert judge().findings == ()


def test_texture_saved_as_jpeg(judge, tmp_path):
    repaint(tmp_path / "wood.jpg", blotches(), cv2.IMWRITE_JPEG_QUALITY, 95)
    assert judge().findings == ()


@pytest.mark.capture
def test_without_the_cache_everything_is_swept_and_nothing_found(judge):
    report = judge(use_cache=False)
    assert report.findings == () and "; 2 had to be examined" in report.notes[0]


def test_unchanged_objects_are_not_swept(judge):
    named().location.x += 1
    assert "; none had to be rendered" in judge().notes[0]


@pytest.mark.parametrize("then", [lambda: None, apply_transform], ids=["only", "applied"])
def test_move_is_only_a_move(judge, then):
    prop = named()
    prop.matrix_world = Matrix.Translation((2, 2, 4)) @ Euler((0, 0, 0.4 + math.pi / 2)).to_matrix().to_4x4()
    then()
    name = prop.name
    (finding,) = judge().findings
    assert (finding.check, finding.object, finding.severity) == ("scene.moved", name, "warning")
    assert finding.message == "It moved 3 m up and turned 90°."


def test_fault_in_a_moved_object_is_found_where_it_now_stands(judge):
    pull_top(0.3)
    named().location.x -= 10
    report = judge()
    assert raised(report) == [("scene.moved", "Prop"), ("shape.changed", "Prop")]
    assert report.findings[-1].location == pytest.approx((-8, 2, 2.3), abs=1e-4)


@pytest.mark.parametrize("shares_mesh", [False, True])
def test_another_name_and_another_place_is_another_object(judge, shares_mesh):
    named().data = named().data if shares_mesh else named().data.copy()
    named().location.x += 20
    named().name = "Decor"
    report = judge()
    assert raised(report) == [("scene.added", "Decor"), ("scene.missing", "Prop")]
    assert report.status == "failed"


def test_renamed_and_scaled_on_its_spot_is_still_itself(judge):
    named().scale *= 3
    rename()
    assert raised(judge()) == [("scene.moved", "Tür 01")]


def test_deleted_and_added(judge):
    bpy.data.objects.remove(named())
    add("cone", "Cone", location=(-4, 0, 0))
    report = judge()
    assert raised(report) == [("scene.added", "Cone"), ("scene.missing", "Prop")]
    assert report.status == "failed"


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("hide_render", True, "it is disabled in renders"),
        ("visible_camera", False, "its ray visibility for the camera is off"),
        ("scale", (0, 0, 0), "its scale is zero"),
    ],
)
def test_hidden_object_says_why(judge, setting, value, cause):
    setattr(named(), setting, value)
    assert [(f.check, f.cause) for f in judge().findings] == [("scene.missing", cause)]


def test_scope_leaves_other_objects_alone(judge):
    pull_top(0.3)
    named("Neighbour").location.z += 1
    assert raised(judge(objects=("Prop",))) == SHAPE


def drawn(finding, name):
    """Which pixels of one of its pictures are not backdrop."""
    pixels = cv2.imdecode(np.frombuffer(finding.illustration.pictures[name], np.uint8), cv2.IMREAD_COLOR)
    return (pixels != pixels[0, 0]).any(axis=-1)


def test_layout_findings_show_before_and_after(judge):
    bpy.data.objects.remove(named("Neighbour"))
    named().location.z += 3
    found = {finding.check: finding for finding in judge(illustrate=True).findings}
    assert (
        drawn(found["scene.missing"], "approved").mean() > 0.3
        and not drawn(found["scene.missing"], "now").any()
    )
    before, after = (np.nonzero(drawn(found["scene.moved"], name))[0] for name in ("approved", "now"))
    assert after.max() < before.min()


def test_fault_without_a_baseline_is_marked_in_its_picture(empty_file, tmp_path):
    add("cube").data.polygons[5].flip()
    (finding,) = validate(save(tmp_path / "cube.blend"), illustrate=True).findings
    pixels = cv2.imdecode(np.frombuffer(finding.illustration.pictures["fault"], np.uint8), cv2.IMREAD_COLOR)
    marked_rows = np.nonzero(np.ptp(pixels, axis=-1) > 100)[0]
    assert len(marked_rows) > 100 and marked_rows.max() < 0.6 * len(pixels)
