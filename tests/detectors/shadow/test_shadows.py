"""Shadow maps. An EEVEE frame costs seconds without a GPU, so tools/benchmark_shadows.py has more."""

from dataclasses import replace

import bpy
import cv2
import numpy as np
import pytest
from shadow_bench import BLOCKY, SHADOW, refuse
from shadow_scenes import add_camera, add_light, props, room, saw, wall, yard
from workshop import (
    add,
    add_texture,
    approve,
    named,
    open_file,
    raised,
    save,
    shader,
    validate,
)

from sceneproof.capture.render.graphics import NO_GRAPHICS, why_no_eevee
from sceneproof.capture.scene.read_scene import read_scene
from sceneproof.capture.scene.viewpoints import viewpoints_of
from sceneproof.capture.shadows.shadow_renderer import ShadowRenderer, shadow_renderer
from sceneproof.capture.shadows.shadow_setup import read_shadow_setup
from sceneproof.core.errors import SceneProofError
from sceneproof.core.findings import Finding
from sceneproof.core.scene.rendered_scene import Detail
from sceneproof.core.shadows.render_planning import RayGrid, best_renders
from sceneproof.core.shadows.setting_changes import Change, as_repair
from sceneproof.core.shadows.shadow_renders import LitScene, Shadows
from sceneproof.detectors.registry import select
from sceneproof.operators.repairs import plan_for
from sceneproof.pipeline.stages import shadows_stage

pytestmark = pytest.mark.usefixtures("empty_file")

NOT_FOR_EEVEE = "the scene was not set up for EEVEE"


@pytest.fixture
def eevee():
    if reason := why_no_eevee():
        pytest.skip(reason)


def reasons(report):
    return {check.id: check.reason for check in report.checks}


def lit_scene():
    scene = bpy.context.scene
    bpy.context.view_layer.update()
    return LitScene(read_scene(scene, Detail.LOOKS | Detail.EDGES), read_shadow_setup(scene))


def camera_view(size=512):
    return viewpoints_of(bpy.context.scene, size=size)["Camera"][0]


def traced(folder, size=512):
    lit, viewpoint = lit_scene(), camera_view(size)
    with shadow_renderer(bpy.context.scene, folder, True) as renderer:
        return renderer.trace(lit, lit.setup.lamps[0], viewpoint)


def faults_of(exposure, mapped):
    evidence = Shadows(exposure.lit_scene, (replace(exposure, mapped=mapped.astype(np.float32)),))
    return {f.check: (f.object, *f.related) for check in select(SHADOW) for f in check.run(evidence)}


@pytest.mark.usefixtures("eevee")
def test_a_blocky_shadow_is_found_cured_and_remembered(path, monkeypatch):
    yard()
    add_light(**BLOCKY)
    approve(save(path), only=SHADOW)
    trace = ShadowRenderer.trace
    monkeypatch.setattr(ShadowRenderer, "trace", refuse)
    open_file(path)
    shader(named("Statue")).inputs["Base Color"].default_value = (1, 0, 0, 1)
    (finding,) = validate(save(path), only=SHADOW, excuse_known=False).findings
    assert (finding.check, finding.object) == ("shadow.aliasing", "Sun")
    assert "'Statue' on 'Floor'" in finding.message and "Resolution Limit of 0.15" in finding.cause
    assert not raised(validate(path, only=SHADOW, illustrate=True))
    open_file(path)
    named("Statue").location.x += 0.1
    assert validate(save(path), only=SHADOW, excuse_known=False).findings == (finding,)
    open_file(path)
    named("Statue").location.x += 50
    monkeypatch.setattr(ShadowRenderer, "trace", trace)
    assert not validate(save(path), only=SHADOW).findings
    open_file(path)
    named("Statue").location.x -= 50
    monkeypatch.setattr(ShadowRenderer, "trace", refuse)
    plan_for(finding).apply()
    assert named("Sun").data.shadow_maximum_resolution == pytest.approx(0.001)
    assert not validate(save(path), only=SHADOW).findings


@pytest.mark.usefixtures("eevee")
def test_a_sound_light_is_rendered_again_only_for_an_edit_that_reaches_its_view(path, monkeypatch):
    yard().location.x = 60
    add_light(**BLOCKY)
    approve(save(path), only=SHADOW)
    open_file(path)
    named("Statue").location.x = 70
    with monkeypatch.context() as patch:
        patch.setattr(ShadowRenderer, "trace", refuse)
        assert not validate(save(path), only=SHADOW).findings
    open_file(path)
    # High above the view, into which only its shadow falls.
    named("Statue").location = -12, 12, 20
    assert raised(validate(save(path), only=SHADOW)) == [("shadow.aliasing", "Sun")]


def test_every_light_gets_a_view():
    props()
    for index in range(10):
        add_light("POINT", (index - 5, 3, 5), shadow_maximum_resolution=0.2)
    lit = lit_scene()
    planned = [RayGrid(lit, camera_view()).plan(lamp, False) for lamp in lit.setup.lamps]
    assert {render.lamp for render in best_renders(planned * 2, 6, 2)} == set(lit.setup.lamps)
    assert len(best_renders(planned * 2, 6, 2)) == 10 and len(best_renders(planned[:4] * 3, 6, 2)) == 6


@pytest.mark.usefixtures("eevee")
def test_a_jagged_caster_is_no_fault(path):
    saw()
    add_light(angle=0, shadow_filter_radius=0)
    (path.parent / "sceneproof.toml").write_text("[checks.shadow.aliasing]\nalways_render = true")
    report = validate(save(path), only=SHADOW)
    assert not report.findings
    assert "Compared the shadows of Sun with Cycles', in 1 view." in report.notes


@pytest.mark.usefixtures("eevee")
def test_a_wall_right_beside_a_strong_lamp_does_not_leak(path):
    add("plane", "Floor", size=4)
    add("plane", "Ceiling", size=8, location=(0, 0, 2.85))
    add_camera((0, -3, 2))
    add_light("POINT", (0, 0, 3), shadow_soft_size=0.13)
    report = validate(save(path), only=SHADOW)
    assert not report.findings
    assert "Compared the shadows of Point with Cycles', in 1 view." in report.notes


@pytest.mark.usefixtures("eevee")
def test_the_dark_beyond_a_weak_lamps_reach_is_no_shadow(path):
    yard()
    add_light("POINT", (-1, 0, 3), energy=20)
    (path.parent / "sceneproof.toml").write_text("[checks.shadow.aliasing]\nalways_render = true")
    report = validate(save(path), only=SHADOW)
    assert not report.findings
    assert "Compared the shadows of Point with Cycles', in 1 view." in report.notes


def test_a_blur_is_a_fault_only_where_it_hides_a_coarse_map(tmp_path):
    yard()
    add_light(shadow_maximum_resolution=0.2)
    coarse = traced(tmp_path)
    blurred = cv2.GaussianBlur(coarse.traced, (0, 0), 5)
    assert faults_of(coarse, coarse.traced) == {}
    assert faults_of(coarse, blurred)["shadow.blur"][:3] == ("Sun", "Statue", "Floor")
    fine = replace(coarse, lamp=replace(coarse.lamp, texel_limit=0.001, filter_radius=20))
    assert faults_of(fine, blurred) == {}


def severities_of(check, exposure, mapped):
    evidence = Shadows(exposure.lit_scene, (replace(exposure, mapped=mapped),))
    return [finding.severity for finding in select([check])[0].run(evidence)]


@pytest.mark.parametrize(("limit", "severity"), [(0.006, "info"), (0.008, "warning")])
def test_a_blur_under_the_limit_that_an_older_file_opens_with_is_only_noted(tmp_path, limit, severity):
    add("plane", "Floor")
    add("cube", "Die", size=0.1, location=(0, 0, 0.05))
    add_camera((0, -0.3, 0.4))
    add_light(shadow_maximum_resolution=limit)
    close_up = traced(tmp_path)
    assert severities_of("shadow.blur", close_up, cv2.GaussianBlur(close_up.traced, (0, 0), 5)) == [severity]


@pytest.mark.parametrize(("height", "expected"), [(9, ["warning"]), (12, [])])
def test_light_leaks_only_through_what_is_in_its_way(tmp_path, height, expected):
    add("plane", "Floor", size=2)
    shade = add("ico_sphere", "Shade", radius=0.25, location=(0, 0, height))
    shade.visible_shadow = False
    add_camera((0, -3, 4))
    add_light("POINT", (0, 0, 9), shadow_soft_size=0.02)
    lit = traced(tmp_path)
    named("Shade").visible_shadow = True
    dark = replace(lit, lit_scene=lit_scene(), traced=0 * lit.traced)
    assert severities_of("shadow.leak", dark, lit.traced) == expected


def test_acne_leaks_and_gaps_are_told_apart(tmp_path):
    wall()
    add_light()
    exposure = traced(tmp_path)
    shadow, on_floor = exposure.traced, np.abs(exposure.points[..., 2]) < 0.01
    from_wall = exposure.points @ (np.sin(0.8), -np.cos(0.8), 0)
    stripes = (np.indices(shadow.shape)[1] % 8 < 3) & on_floor & (from_wall > 1.4)
    assert faults_of(exposure, shadow * ~stripes) == {"shadow.acne": ("Sun", "Floor")}
    gap = on_floor & (from_wall < 0.15)
    assert faults_of(exposure, np.maximum(shadow, gap)) == {"shadow.detached": ("Sun", "Wall", "Floor")}
    spot = np.linalg.norm(exposure.points - (0.45, -0.45, 0), axis=-1) < 0.2
    assert faults_of(exposure, np.maximum(shadow, spot)) == {"shadow.leak": ("Sun", "Wall", "Floor")}


def test_the_outline_lies_on_the_receiver(tmp_path):
    saw()
    add_light(**BLOCKY)
    exposure = traced(tmp_path)
    blocks = cv2.resize(exposure.traced[::9, ::9], None, fx=9, fy=9, interpolation=cv2.INTER_NEAREST)
    evidence = Shadows(exposure.lit_scene, (replace(exposure, mapped=blocks[:288, :512]),))
    (finding,) = select(["shadow.aliasing"])[0].run(evidence)
    assert list(finding.illustration.pictures) == ["now", "fault", "traced"]
    assert len(finding.illustration.lines) > 50 and np.abs(finding.illustration.lines[..., 2]).max() < 0.01


@pytest.mark.parametrize("kind", ["SUN", "POINT", "SPOT", "AREA"])
def test_only_a_map_that_could_show_is_rendered(kind):
    props()
    add_light(kind)
    lit = lit_scene()
    glance, (lamp,) = RayGrid(lit, camera_view()), lit.setup.lamps
    assert glance.plan(lamp, False) is None
    coarse, slightly = (glance.plan(replace(lamp, texel_limit=limit), False) for limit in (0.5, 0.02))
    # Small steps are looked at through a window of the full-size picture.
    assert slightly.viewpoint.projection[0, 0] > 1.5 * coarse.viewpoint.projection[0, 0]
    assert RayGrid(replace(lit, setup=replace(lit.setup, resolution_scale=0.1)), camera_view()).plan(
        lamp, False
    )


def test_a_large_light_outside_a_closed_room_is_rendered():
    room()
    add_light(angle=0.5)
    lit = lit_scene()
    assert RayGrid(lit, camera_view()).plan(lit.setup.lamps[0], False)


@pytest.mark.capture
def test_the_stage_keeps_cut_outs_and_leaves_the_file_as_it_was(tmp_path):
    add("plane", "Floor", size=16)
    add_camera((0, -0.1, 9))
    leaf = add("plane", "Leaf", location=(-2, 2, 2))
    half = np.full((8, 8, 4), 255, np.uint8)
    half[:, :4, 3] = 0
    texture = add_texture(leaf, tmp_path / "leaf.png", half)
    texture.id_data.links.new(texture.outputs["Alpha"], shader(leaf).inputs["Alpha"])
    shader(named("Floor")).inputs["Metallic"].default_value = 1
    add_light(place=(-1, 1, 1)).keyframe_insert("hide_render")
    add_light("POINT", name="Torch")

    def state():
        blocks = [block.name for kind in (bpy.data.objects, bpy.data.lights) for block in kind]
        looks = [rendered.fingerprint for rendered in lit_scene().scene.objects]
        return blocks, looks, repr(lit_scene().setup), bpy.context.scene.render.engine

    before, exposure = state(), traced(tmp_path, 128)
    assert ((exposure.traced < 0.5) * exposure.pixel_sizes**2).sum() == pytest.approx(2, rel=0.15)
    assert state() == before


def test_checks_that_cannot_run_say_why(path, monkeypatch):
    yard().visible_shadow = False
    assert set(reasons(validate(save(path), only=SHADOW)).values()) == {"the scene has no light"}
    open_file(path)
    add_light(**BLOCKY)
    monkeypatch.setattr(shadows_stage, "why_no_eevee", lambda: NO_GRAPHICS)
    report = validate(save(path), only=SHADOW)
    assert reasons(report)["shadow.aliasing"] == reasons(report)["shadow.leak"] == NO_GRAPHICS
    assert raised(report) == [("shadow.missing", "Statue")]
    open_file(path)
    bpy.context.scene.render.engine, named("Statue").visible_shadow = "CYCLES", True
    assert reasons(validate(save(path), only=SHADOW))["shadow.blur"] == NOT_FOR_EEVEE


def test_shadow_maps_are_not_judged_for_an_engine_that_blender_lacks(path):
    yard()
    add_light(**BLOCKY)
    engine = type("Engine", (bpy.types.RenderEngine,), {"bl_idname": "STUDIO", "bl_label": "Studio"})
    bpy.utils.register_class(engine)
    bpy.context.scene.render.engine = "STUDIO"
    save(path)
    bpy.utils.unregister_class(engine)
    report = validate(path, only=SHADOW)
    assert (raised(report), reasons(report)["shadow.aliasing"]) == ([], NOT_FOR_EEVEE)


def test_fix_refuses_what_it_cannot_do():
    add_light().data.keyframe_insert("shadow_filter_radius")
    for change, cause in (
        (Change("light", "Sun", "shadow_filter_radius", 1.0), "is animated"),
        (Change("light", "Moon", "use_shadow", True), "no light named 'Moon'"),
    ):
        with pytest.raises(SceneProofError, match=cause):
            plan_for(Finding("Sun", "", repair=as_repair([change])))
