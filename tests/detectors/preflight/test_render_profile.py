"""The preflight for a render farm."""

import bpy
import cv2
import numpy as np
import pytest
from small_shot import composite, strips
from workshop import add, add_camera, add_texture, blotches, named, raised, save, validate

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]


@pytest.fixture
def scene():
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 4, False
    scene.render.resolution_x, scene.render.resolution_y, scene.frame_end = 128, 72, 10
    add("monkey")
    add_camera((0, -8, 0))
    bpy.ops.object.light_add(type="SUN", rotation=(1, 0, 0))
    return scene


def preflight(tmp_path, *only):
    return validate(save(tmp_path / "shot.blend"), profile="render", only=only)


def test_a_sound_shot_gets_only_an_estimate(scene, tmp_path):
    scene.render.filepath = "//frames/"
    (cost,) = preflight(tmp_path).findings
    assert cost.check == "render.cost"
    assert cost.measures["total_s"] == pytest.approx(10 * cost.measures["frame_s"])
    assert cost.measures["peak_mb"] > 50
    assert [path.name for path in tmp_path.iterdir()] == ["shot.blend"]


def region(scene):
    scene.render.use_border, scene.render.border_max_x = True, 0.5


def clay(scene):
    scene.view_layers[0].material_override = named().active_material


def strip(scene):
    file = bpy.path.abspath("//animatic.png")
    cv2.imwrite(file, blotches())
    strips().new_image("Animatic", file, 1, 1)


def test_the_camera_is_not_blamed_for_an_edit_that_lacks_its_footage(scene, tmp_path):
    save(tmp_path / "shot.blend")
    strip(scene)
    (tmp_path / "animatic.png").unlink()
    bpy.data.objects.remove(named())
    (found,) = preflight(tmp_path, "render.blank").findings
    assert "camera" not in found.cause


def python_driver(scene):
    named().driver_add("location", 0).driver.expression = "bpy.context.scene.frame_current"


def falling(scene):
    bpy.context.view_layer.objects.active = named()
    bpy.ops.rigidbody.object_add()


def clay_beside_a_spare_layer(scene):
    clay(scene)
    scene.view_layers.new("Spare")


def cloth_that_comes_on(scene):
    cloth = named().modifiers.new("Cloth", "CLOTH")
    for frame in (5, 1):
        cloth.show_render = frame == 5
        cloth.keyframe_insert("show_render", frame=frame)


def cloth_that_stops(scene):
    named().modifiers.new("Cloth", "CLOTH").point_cache.frame_end = 2
    bpy.ops.ptcache.bake_all()


def falling_in_the_set(scene):
    falling(scene)
    bpy.context.window.scene = shot = bpy.data.scenes.new("Shot")
    shot.collection.objects.link(scene.camera)
    scene.collection.objects.unlink(scene.camera)
    shot.camera, shot.background_set, scene.camera = scene.camera, scene, None


SLIPS = {
    clay_beside_a_spare_layer: ("render.leftovers", None),
    cloth_that_comes_on: ("render.unbaked", "Prop"),
    cloth_that_stops: ("render.leftovers", "Prop"),
    falling_in_the_set: ("render.unbaked", None),
    region: ("render.leftovers", None),
    clay: ("render.leftovers", None),
    strip: ("render.leftovers", None),
    python_driver: ("render.scripts", "Prop"),
    falling: ("render.unbaked", None),
    lambda scene: named().modifiers.new("Sparks", "PARTICLE_SYSTEM"): ("render.unbaked", "Prop"),
    lambda scene: bpy.data.objects.remove(scene.camera): ("render.camera", None),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_settings(scene, tmp_path, slip):
    save(tmp_path / "shot.blend")
    slip(scene)
    checks = (f"render.{name}" for name in ("camera", "unbaked", "scripts", "leftovers", "output"))
    assert raised(preflight(tmp_path, *checks)) == [SLIPS[slip]]


def test_a_layer_that_the_compositor_reads_must_render(scene, tmp_path):
    composite("CompositorNodeRLayers").layer = (layer := scene.view_layers.new("Front")).name
    layer.use = False
    (found,) = preflight(tmp_path, "render.leftovers").findings
    assert "nothing from the view layer 'Front'" in found.message


def test_a_spare_scene_with_a_muted_strip_is_no_job(scene, tmp_path):
    strips(bpy.data.scenes.new("Spare")).new_image("Old", "//old.png", 1, 1).mute = True
    assert raised(preflight(tmp_path, "render.camera")) == []


def test_a_cache_may_end_where_its_object_leaves(scene, tmp_path):
    cloth_that_stops(scene)
    for frame in (3, 1):
        named().hide_render = frame == 3
        named().keyframe_insert("hide_render", frame=frame)
    assert raised(preflight(tmp_path, "render.leftovers")) == []


def test_particles_that_start_after_the_shot_need_no_bake(scene, tmp_path):
    named().modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system.settings.frame_start = 11
    assert raised(preflight(tmp_path, "render.unbaked")) == []


def test_the_original_of_an_override_needs_no_bake(scene, tmp_path):
    named().modifiers.new("Cloth", "CLOTH").point_cache.use_disk_cache = True
    bpy.data.libraries.write(str(library := tmp_path / "flag.blend"), {named()})
    bpy.data.objects.remove(named())
    save(tmp_path / "shot.blend")
    with bpy.data.libraries.load(str(library), link=True) as (source, target):
        target.objects = source.objects
    scene.collection.objects.link(target.objects[0])
    target.objects[0].override_hierarchy_create(scene, bpy.context.view_layer)
    scene.collection.objects.unlink(target.objects[0])
    assert raised(preflight(tmp_path, "render.unbaked")) == [("render.unbaked", "Prop")]
    bpy.data.objects["Prop", None].modifiers[0].show_render = False
    assert raised(preflight(tmp_path, "render.unbaked")) == []


def test_hair_and_a_clay_pass_are_no_faults(scene, tmp_path):
    named().modifiers.new("Fur", "PARTICLE_SYSTEM").particle_system.settings.type = "HAIR"
    scene.view_layers.new("Clay").material_override = named().active_material
    assert raised(preflight(tmp_path, "render.unbaked", "render.leftovers")) == []


@pytest.mark.parametrize(("end", "value"), [("End", 7.8), ("Start", 7.6)])
def test_a_clip_range_that_cuts(scene, tmp_path, end, value):
    setattr(scene.camera.data, f"clip_{end.lower()}", value)
    (found,) = preflight(tmp_path, "render.clipped").findings
    assert (found.object, found.related) == ("Camera", ("Prop",))
    assert f"Clip {end}" in found.cause


@pytest.mark.parametrize(("dark", "severity"), [(5, "error"), (10, "info")])
def test_a_black_frame_and_a_fade(scene, tmp_path, dark, severity):
    sun = named("Sun").data
    for frame in range(1, 11):
        sun.energy = frame != dark
        sun.keyframe_insert("energy", frame=frame)
    (found,) = preflight(tmp_path, "render.blank").findings
    assert (found.message, found.severity) == (f"Frame {dark} is black.", severity)


def test_visibility_counts_only_in_the_frame(scene, tmp_path):
    for name, x in (("Seen", 2), ("Aside", 40)):
        add("cube", name, location=(x, 3, 0)).hide_render = True
    assert raised(preflight(tmp_path, "render.visibility")) == [("render.visibility", "Seen")]


@pytest.mark.parametrize(
    ("margin", "background", "middle", "is_raised"),
    [(0, 0, 0, True), (4, 0, 210, False), (0, 200, 210, False), (0, 90, 210, True), (0, 90, 90, False)],
)
def test_the_margin_of_a_baked_island(tmp_path, margin, background, middle, is_raised):
    plane, pixels = add("plane"), np.full((256, 256, 3), background, np.uint8)
    for corner in plane.data.uv_layers[0].data:
        corner.uv = [0.25 + part / 2 for part in corner.uv]
    pixels[64 - margin : 192 + margin, 64 - margin : 192 + margin] = 210
    pixels[80:176, 80:176] = middle
    add_texture(plane, tmp_path / "baked.png", pixels)
    report = validate(save(tmp_path / "prop.blend"), only=("texture.margin",))
    assert raised(report) == [("texture.margin", "Prop")] * is_raised


@pytest.mark.parametrize(("hook", "count"), [("", 0), ("bpy.app.driver_namespace['f'] = abs", 1)])
def test_a_registered_panel_needs_python_only_if_it_hooks_into_the_render(scene, tmp_path, hook, count):
    text = bpy.data.texts.new("rig_ui.py")
    text.from_string(f"import bpy\nclass RigUI(bpy.types.Panel): ...\n{hook}")
    text.use_module = True
    assert len(preflight(tmp_path, "render.scripts").findings) == count
