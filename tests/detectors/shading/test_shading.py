"""Edits of materials and images that no sweep shows, and their harmless look-alikes."""

import json

import bpy
import cv2
import numpy as np
import pytest
from animation_workshop import IN_TIME, key, verdict
from workshop import (
    AGAINST_BASELINE,
    add,
    add_texture,
    approve,
    blotches,
    named,
    new_file,
    open_file,
    plug,
    raised,
    read_json,
    run_here,
    save,
    shader,
    validate,
    verdict_after,
)

from sceneproof.core.baseline.baseline_folder import Baseline
from sceneproof.core.shading.texels import to_linear
from sceneproof.pipeline.verb_jobs import AcceptJob, CompareJob

CHANGED = [("color.changed", "Prop")]
GLASS = {"Base Color": (1, 1, 1, 1), "Transmission Weight": 1, "Roughness": 0}
SKIN = {"Base Color": (0.8, 0.6, 0.5, 1), "Subsurface Weight": 1, "Subsurface Scale": 0.3}
BULB = {"Emission Color": (1, 0.8, 0.5, 1), "Emission Strength": 40}


def set_inputs(values, name="Prop"):
    for socket, value in values.items():
        shader(named(name)).inputs[socket].default_value = value


def ball(values=(), name="Prop", **options):
    add("uv_sphere", name, segments=16, ring_count=8, **options).data.shade_smooth()
    set_inputs(dict(values), name)


def words(report):
    (finding,) = report.findings
    return f"{finding.message} {finding.cause}"


@pytest.fixture(autouse=True)
def _empty_file():
    new_file()


@pytest.mark.parametrize("start", [GLASS, {"Metallic": 1, "Roughness": 0}])
def test_a_mirror_that_lost_its_smooth_shading_is_found(tmp_path, start):
    add("uv_sphere").data.shade_smooth()
    set_inputs(start)
    report = verdict_after(tmp_path, lambda: named().data.shade_flat())
    assert raised(report) == CHANGED and "in facets" in words(report)


def light_later(screen, by):
    glow, flash = shader(screen), {1: 0.0, 10: 0.0, 15: 1.0, 20: 0.0}
    if by == "driver":
        glow.inputs["Emission Strength"].driver_add("default_value").driver.expression = "frame == 15"
    elif by == "group":
        group = plug(glow, "Emission Strength", "ShaderNodeValue").id_data.nodes.new("ShaderNodeGroup")
        tree = group.node_tree = bpy.data.node_groups.new("Switch", "ShaderNodeTree")
        tree.interface.new_socket("On", in_out="OUTPUT", socket_type="NodeSocketFloat")
        key(plug(tree.nodes.new("NodeGroupOutput"), 0, "ShaderNodeValue").outputs[0], "default_value", flash)
        glow.id_data.links.new(group.outputs[0], glow.inputs["Emission Strength"])
    elif by == "object":
        node = plug(glow, "Emission Strength", "ShaderNodeAttribute", 2)
        node.attribute_type, node.attribute_name = "OBJECT", "on"
        for frame, screen["on"] in flash.items():
            screen.keyframe_insert('["on"]', frame=frame)
    else:
        key(glow.inputs["Emission Strength"], "default_value", flash)
    bpy.context.scene.frame_set(1)


@pytest.mark.parametrize(
    ("by", "edit"),
    [
        ("keys", "unused"),
        ("keys", "helper"),
        ("driver", "dimmed"),
        ("driver", "image"),
        ("group", "colour"),
        ("object", "colour"),
    ],
)
def test_what_is_turned_up_later_is_judged_with_no_camera(tmp_path, by, edit):
    screen = add("plane", color=(0, 0, 0))
    if edit == "image":
        add_texture(screen, tmp_path / "show.png", socket="Emission Color")
    if edit == "helper":
        plug(shader(screen), "Emission Color", "ShaderNodeTexChecker").name = "Checker"
    light_later(screen, by)

    def rescale():
        shader(named()).id_data.nodes["Checker"].inputs["Scale"].default_value = 2

    edits = {
        "helper": rescale,
        "dimmed": lambda: set_inputs({"Emission Color": (0.01, 0.01, 0.01, 1)}),
        "colour": lambda: set_inputs({"Emission Color": (1, 0, 0, 1)}),
        "image": lambda: cv2.imwrite(str(tmp_path / "show.png"), blotches(1)),
        "unused": lambda: set_inputs({"Coat Roughness": 0.9}),
    }
    report = verdict(tmp_path, edits[edit], IN_TIME)
    assert raised(report) == CHANGED * (edit != "unused")
    assert edit == "unused" or "at frame 15" in words(report)


def test_flat_shading_of_a_flat_mirror_is_no_change(tmp_path):
    add("cube").data.shade_smooth()
    named().data.set_sharp_from_angle(angle=0.5)
    set_inputs({"Metallic": 1, "Roughness": 0})
    assert not raised(verdict_after(tmp_path, lambda: named().data.shade_flat()))


@pytest.mark.parametrize(
    ("start", "socket", "value"),
    [
        pytest.param(GLASS, "IOR", 1.3, marks=pytest.mark.capture),
        (BULB, "Emission Strength", 60),
        (SKIN, "Subsurface Radius", (0.1, 0.2, 1)),
        ({"Roughness": 1}, "Coat Weight", 1),
        ({"Sheen Weight": 1}, "Sheen Roughness", 0.9),
        (GLASS, "Thin Film Thickness", 400),
        ({"Metallic": 1, "Roughness": 0.3, "Anisotropic": 0.9}, "Anisotropic Rotation", 0.25),
    ],
)
def test_an_input_that_shows_is_named(tmp_path, start, socket, value):
    ball(start)
    report = verdict_after(tmp_path, lambda: set_inputs({socket: value}))
    assert raised(report) == CHANGED
    assert f"{socket} of 'Prop paint' went from" in words(report)


@pytest.mark.parametrize(
    ("start", "socket", "value"),
    [
        ({"Base Color": (0, 0, 0, 1), "Roughness": 1}, "IOR", 1.45),
        ({}, "Subsurface Radius", (0.1, 0.2, 1)),
        (GLASS, "IOR", 1.501),
        (BULB, "Emission Strength", 41),
    ],
)
def test_an_input_that_cannot_show_is_quiet(tmp_path, start, socket, value):
    ball(start)
    assert not raised(verdict_after(tmp_path, lambda: set_inputs({socket: value})))


def test_of_two_edits_the_one_that_shows_is_named(tmp_path):
    ball(BULB)
    report = verdict_after(
        tmp_path, lambda: set_inputs({"Emission Strength": 400, "Coat IOR": 2}), illustrate=True
    )
    assert report.findings[0].cause == "Emission Strength of 'Prop paint' went from 40 to 400"
    pictures = report.findings[0].illustration.pictures
    approved, now = (
        cv2.imdecode(np.frombuffer(pictures[n], np.uint8), 0)[192, 192] for n in ("approved", "now")
    )
    assert now > 1.5 * approved


def test_rewired_glass_is_quiet(tmp_path):
    ball(GLASS | {"Roughness": 0.3})

    def rewire():
        tree, bsdf = named().active_material.node_tree, shader(named())
        mix = plug(tree.nodes["Material Output"], "Surface", "ShaderNodeMixShader")
        tree.links.new(bsdf.outputs[0], mix.inputs[1])
        tree.links.new(bsdf.outputs[0], mix.inputs[2])

    assert not raised(verdict_after(tmp_path, rewire))


@pytest.mark.capture
def test_absorption_inside_glass_is_found(tmp_path):
    ball(GLASS)
    tree = named().active_material.node_tree
    volume = plug(tree.nodes["Material Output"], "Volume", "ShaderNodeVolumeAbsorption")
    volume.name, volume.inputs["Color"].default_value = "Tea", (0.8, 0.4, 0.1, 1)

    def thicken():
        named().active_material.node_tree.nodes["Tea"].inputs["Density"].default_value = 3

    said = words(verdict_after(tmp_path, thicken))
    assert "Density" in said and "from 1 to 3" in said


@pytest.mark.capture
def test_a_ramp_is_built_again_as_it_was_approved(tmp_path):
    ball(BULB)
    scale = plug(shader(named()), "Emission Strength", "ShaderNodeMapRange")
    scale.inputs["To Min"].default_value, scale.inputs["To Max"].default_value = 50, 500
    ramp = plug(scale, "Value", "ShaderNodeValToRGB")
    ramp.name, ramp.inputs[0].default_value = "Ramp", 0.4
    ramp.color_ramp.elements.new(0.4).color = (0.1, 0.1, 0.1, 1)

    def brighten():
        named().active_material.node_tree.nodes["Ramp"].color_ramp.elements[1].color = (0.9, 0.9, 0.9, 1)

    said = words(verdict_after(tmp_path, brighten))
    assert "is brighter" in said and "Ramp" in said


@pytest.mark.parametrize(("primitive", "expected"), [("plane", CHANGED), ("cube", [])])
def test_backface_culling_shows_only_on_an_open_surface(tmp_path, primitive, expected):
    add(primitive)
    report = verdict_after(tmp_path, lambda: setattr(named().active_material, "use_backface_culling", True))
    assert raised(report) == expected
    assert all("Backface Culling" in finding.cause for finding in report.findings)


def test_a_shared_material_is_one_finding_and_one_accept(tmp_path):
    ball(BULB)
    add("cube", "Twin", location=(4, 0, 0)).data.materials[0] = named().active_material
    (finding,) = verdict_after(tmp_path, lambda: set_inputs({"Emission Strength": 400})).findings
    assert (finding.object, finding.related) == ("Prop", ("Twin",))
    approve(tmp_path / "scene.blend", AcceptJob, shown=(finding,))
    assert not validate(tmp_path / "scene.blend", only=AGAINST_BASELINE).findings


def poster(size=1024):
    pixels = np.full((size, size, 3), (190, 225, 235), np.uint8)
    cv2.circle(pixels, (size // 2, size * 5 // 8), size // 4, (20, 20, 230), -1)
    cv2.putText(
        pixels,
        "OPEN",
        (size // 20, size // 5),
        cv2.FONT_HERSHEY_DUPLEX,
        size / 280,
        (200, 30, 0),
        size // 100,
    )
    return pixels


def dotted(at=(150, 800), size=1024, color=(0, 0, 0)):
    return cv2.circle(poster(size), at, 7, color, -1)


def hang(folder, socket="Base Color", size=1024):
    node = add_texture(add("plane"), folder / "poster.png", poster(size), socket)
    node.name = "Poster"
    return node


def swap(path, pixels, *options):
    """For another image, of another name."""
    cv2.imwrite(str(path), pixels, options)
    node = named().active_material.node_tree.nodes["Poster"]
    space, node.image = node.image.colorspace_settings.name, bpy.data.images.load(str(path))
    if path.suffix != ".hdr":
        node.image.colorspace_settings.name = space
    return node.image


@pytest.mark.capture
def test_a_dot_is_found_placed_and_pictured(tmp_path):
    hang(tmp_path).image.pack()
    report = verdict_after(tmp_path, lambda: swap(tmp_path / "new.png", dotted()).pack(), illustrate=True)
    (finding,) = report.findings
    assert finding.location == pytest.approx((150 / 512 - 1, 1 - 800 / 512, 0), abs=0.02)
    approved, now = (
        cv2.imdecode(np.frombuffer(finding.illustration.pictures[name], np.uint8), 0)
        for name in ("approved", "now")
    )
    assert np.count_nonzero(now < approved / 2) > 2000


def test_one_approval_judges_many_saves_of_an_image(tmp_path):
    hang(tmp_path)
    approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    jpeg = cv2.IMWRITE_JPEG_QUALITY
    for name, pixels, options, expected in [
        ("a.jpg", poster(), (jpeg, 75), []),
        ("b.png", poster().astype(np.uint16) * 257, (), []),
        ("c.hdr", to_linear(poster() / np.float32(255)), (), []),
        ("d.jpg", dotted(), (jpeg, 75), CHANGED),
        ("e.png", dotted((512, 640), color=(20, 120, 20)), (), CHANGED),
    ]:
        open_file(path)
        swap(tmp_path / name, pixels, *options)
        report = validate(
            save(tmp_path / "next.blend"), only=AGAINST_BASELINE, baseline=tmp_path / "scene.blend.sceneproof"
        )
        assert raised(report) == expected, name


def test_the_fringes_of_a_small_jpeg_are_quiet(tmp_path):
    hang(tmp_path, size=128)
    assert not raised(
        verdict_after(tmp_path, lambda: swap(tmp_path / "a.jpg", poster(128), cv2.IMWRITE_JPEG_QUALITY, 75))
    )


@pytest.mark.parametrize(("at", "expected"), [((150, 800), []), ((850, 800), CHANGED)])
def test_only_texels_that_a_mapping_reaches_count(tmp_path, at, expected):
    mapping = plug(hang(tmp_path), "Vector", "ShaderNodeMapping")
    plug(mapping, "Vector", "ShaderNodeTexCoord", "UV")
    mapping.inputs["Location"].default_value, mapping.inputs["Scale"].default_value = (3.5, 0, 0), (0.5, 2, 1)
    assert raised(verdict_after(tmp_path, lambda: swap(tmp_path / "poster2.png", dotted(at)))) == expected


def test_a_dot_is_found_with_no_uvs(tmp_path):
    plug(hang(tmp_path), "Vector", "ShaderNodeTexCoord", "Generated")
    named().data.uv_layers.remove(named().data.uv_layers[0])
    (finding,) = verdict_after(tmp_path, lambda: swap(tmp_path / "new.png", dotted())).findings
    assert finding.location == pytest.approx((150 / 512 - 1, 1 - 800 / 512, 0), abs=0.05)


@pytest.mark.parametrize("socket", ["Roughness", "Alpha"])
def test_a_dot_in_a_map_of_data_is_found(tmp_path, socket):
    hang(tmp_path, socket).image.colorspace_settings.name = "Non-Color"
    assert raised(verdict_after(tmp_path, lambda: swap(tmp_path / "new.png", dotted()))) == CHANGED


@pytest.mark.capture
def test_a_dot_is_found_in_the_second_tile_of_a_udim_image(tmp_path):
    for number in (1001, 1002):
        cv2.imwrite(str(tmp_path / f"skin.{number}.png"), poster())
    image = hang(tmp_path).image
    image.source, image.filepath = "TILED", str(tmp_path / "skin.<UDIM>.png")
    if len(image.tiles) < 2:
        image.tiles.new(1002)
    for corner in named().data.uv_layers[0].data:
        corner.uv.x *= 2
    (finding,) = verdict_after(
        tmp_path, lambda: cv2.imwrite(str(tmp_path / "skin.1002.png"), dotted())
    ).findings
    assert finding.location == pytest.approx((150 / 1024, 1 - 800 / 512, 0), abs=0.02)


def test_an_image_that_was_moved_with_its_uvs_is_quiet(tmp_path):
    hang(tmp_path)

    def mirror():
        swap(tmp_path / "mirrored.png", poster()[:, ::-1])
        for corner in named().data.uv_layers[0].data:
            corner.uv.x = 1 - corner.uv.x

    assert not raised(verdict_after(tmp_path, mirror))


def test_a_shared_image_is_stored_once_and_a_large_one_reduced(tmp_path):
    noise = cv2.resize(np.random.default_rng(0).integers(0, 255, (256, 256, 3), np.uint8), (4096, 4096))
    node = add_texture(add("plane"), tmp_path / "wall.jpg", noise)
    plug(
        shader(add("plane", "Twin", location=(3, 0, 0))), "Base Color", "ShaderNodeTexImage"
    ).image = node.image
    set_inputs({"Roughness": 1}, "Twin")
    approve(save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    objects = Baseline(tmp_path / "scene.blend.sceneproof").read().scenes["Scene"].objects
    (shared,) = set(objects["Prop"].shading.values()) & set(objects["Twin"].shading.values())
    assert (tmp_path / f"scene.blend.sceneproof/looks/{shared}.npz").stat().st_size < 1e6


def test_a_look_without_materials_raises_nothing_until_it_is_approved_again(tmp_path):
    ball(BULB)
    approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    baseline = tmp_path / "scene.blend.sceneproof"
    manifest = read_json(baseline / "manifest.json")
    del manifest["scenes"]["Scene"]["objects"]["Prop"]["shading"]
    (baseline / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")
    open_file(path)
    set_inputs({"Emission Strength": 400})
    report = validate(brighter := save(tmp_path / "brighter.blend"), only=AGAINST_BASELINE, baseline=baseline)
    assert not raised(report)
    assert any("approve again" in note for note in report.notes)
    approve(path, only=AGAINST_BASELINE)
    assert raised(validate(brighter, only=AGAINST_BASELINE, baseline=baseline)) == CHANGED


def test_compare_finds_both(tmp_path):
    hang(tmp_path)
    ball(GLASS, "Marble", location=(4, 0, 0))
    before = save(tmp_path / "before.blend")
    swap(tmp_path / "new.png", dotted())
    set_inputs({"IOR": 1.1}, "Marble")
    report = run_here(CompareJob, save(tmp_path / "after.blend"), reference=before, only=AGAINST_BASELINE)
    assert raised(report) == [("color.changed", "Marble"), *CHANGED]
