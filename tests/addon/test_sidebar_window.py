"""The installed zip in a real Blender window, driven by clicks and keys and judged by its pixels."""

import shutil
from pathlib import Path

import gui
import numpy as np
import pytest
import workshop

from sceneproof.core.findings import Severity
from sceneproof.core.palette import HEAT_RAMP, SEVERITY_COLORS

# Across the sidebar, and pixels down from its top.
VALIDATE, CANCEL, HIGHLIGHTS_EYE = (0.4, 50), (0.78, 50), (0.69, 139)
FIRST_ROW, ROW_HEIGHT = 227, 21
CHANGES = {
    ("shape.changed", "Car", "error"),
    ("color.changed", "Palm", "error"),
    ("scene.missing", "Crate", "error"),
    ("scene.added", "Cone", "warning"),
    ("scene.moved", "Signpost", "warning"),
}
STUDIO_CHECK = """
from sceneproof import Finding, check

@check("name.house_rule")
def find_default_names(objects):
    return [Finding(s.name, "It has Blender's name.") for s in objects if s.name == "Cube"]
"""
OFFENDERS = {"Car", "Palm", "Windmill", "Crate", "Cone", "Signpost"}
FINDINGS = "[(e.finding.check, e.finding.object, e.finding.severity) for e in state.results.entries]"
STALE = "sorted({e.finding.object for e in state.results.entries if state.is_stale(e)})"


@pytest.fixture(scope="module")
def blender_window(blender, extension_zip, tmp_path_factory):
    if missing := [name for name in gui.PROGRAMS if not shutil.which(name)]:
        pytest.skip(f"the window tests need {missing}, from Debian's xvfb and imagemagick")
    window = gui.Window(blender, tmp_path_factory.mktemp("window"))
    try:
        window.install(extension_zip)
        window.start()
        yield window
        # Blender must be able to quit in the middle of a job, and take the worker along.
        window("ops.validate()")
        folder = Path(window("str(runner.running.folder)"))
        assert window.quit() == 0
        assert not folder.exists()
    finally:
        window.close()


@pytest.fixture
def window(blender_window):
    start = blender_window.log.stat().st_size
    yield blender_window
    # Blender prints an exception in a panel, a handler or a timer, and carries on.
    log = blender_window.log.read_bytes()[start:].decode(errors="replace")
    assert "Traceback" not in log, log


@pytest.fixture(scope="module")
def approved_sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    shutil.copytree(workshop.SAMPLES / "textures", folder / "textures")
    shutil.copy(workshop.SAMPLES / "roadside_damaged.blend", folder / "scene.blend")
    workshop.approve(workshop.SAMPLES / "roadside.blend", baseline=folder / "scene.blend.sceneproof")
    return folder


@pytest.fixture
def damaged(window, approved_sample, tmp_path):
    path = shutil.copytree(approved_sample, tmp_path / "sample") / "scene.blend"
    window.open(path)
    return path


@pytest.fixture
def untitled(window):
    """Blender's own start-up scene, never saved."""
    window("bpy.ops.wm.read_homefile()")
    window.show_tab()


def click(window, place):
    window.click(*window.in_sidebar(*place))


def findings(window):
    return set(map(tuple, window(FINDINGS)))


def pick(window, check, name):
    rows = "[(r.kind.name, r.entries[0].finding.check, r.entries[0].finding.object) for r in state.rows]"
    window(f"options().active_row = {window(rows).index(['FINDING', check, name])}")


def patch(window, picture, point, reach=7):
    """The pixels around a point of the scene."""
    x, y = window(f"""
        from bpy_extras.view3d_utils import location_3d_to_region_2d as project
        region = bpy.context.region
        x, y = project(region, bpy.context.region_data, {point})
        round(x + region.x), round(y + region.y)
    """)
    y = len(picture) - 1 - y
    return picture[y - reach : y + reach + 1, x - reach : x + reach + 1].reshape(-1, 3).astype(float)


def middle_of(name):
    return f"(o := bpy.data.objects['{name}']).matrix_world @ (sum(map(Vector, o.bound_box), Vector()) / 8)"


def gap(pixels, color):
    return np.linalg.norm(pixels - np.array(color) * 255, axis=-1)


def start_job(window):
    window("ops.validate(); job = runner.running; child = job.run._child")
    assert window("child._process.poll()") is None


def assert_nothing_is_left(window):
    assert window("runner.running") is None
    assert window("child._process.poll()") is not None
    assert not window("job.folder.exists() or child.folder.exists()")
    window.until("not bpy.app.timers.is_registered(runner.tick)")


def test_clicking_validate_lists_and_highlights_the_faults(window, damaged):
    content = damaged.read_bytes()
    plain = window.screenshot()
    click(window, VALIDATE)
    # Blender answers while the worker is at it, and findings show before it is done.
    window.until("bool(runner.running and state.rows)")
    window.until_idle()
    assert findings(window) >= CHANGES
    assert {name for _, name, severity in findings(window) if severity != "info"} == OFFENDERS
    assert window("sorted(e.finding.severity for e in state.shown)") == ["error"] * 4 + ["warning"] * 2
    assert not window("bpy.data.is_dirty")
    assert damaged.read_bytes() == content

    window("from mathutils import Vector")
    lit = window.screenshot()
    for name, severity in (("Car", Severity.ERROR), ("Windmill", Severity.ERROR)):
        point = f"{middle_of(name)} - Vector((0, 0, 0.3)) * o.dimensions.z * {name == 'Windmill'}"
        before, after = (gap(patch(window, p, point), SEVERITY_COLORS[severity]) for p in (plain, lit))
        assert np.mean(after < before - 10) > 0.6, name
    foot = "bpy.data.objects['Cone'].location + Vector((0, 0, 0.15))"
    before, after = (gap(patch(window, p, foot, 4), SEVERITY_COLORS[Severity.WARNING]) for p in (plain, lit))
    assert np.mean(after < before - 10) > 0.6
    assert np.array_equal(*(patch(window, p, middle_of("OilDrum")) for p in (plain, lit)))
    crate = "next(e.finding.location for e in state.results.entries if e.finding.object == 'Crate')"
    assert patch(window, lit, crate).min(axis=1).max() > 180 > patch(window, plain, crate).min(axis=1).max()

    # The first finding is the car's spike: a click selects it, and brings its hottest point near.
    distance = window("bpy.context.region_data.view_distance")
    click(window, (0.5, FIRST_ROW + ROW_HEIGHT))
    assert window("[o.name for o in bpy.context.selected_objects]") == ["Car"]
    assert window("bpy.context.region_data.view_distance") < distance / 2
    assert window("list(state.entry.finding.illustration.pictures)") == ["approved", "now", "difference"]
    tip = "state.entry.finding.location"
    assert gap(patch(window, window.screenshot(), tip), HEAT_RAMP[-1]).min() < 25

    click(window, HIGHLIGHTS_EYE)
    assert not window("options().show_highlights")
    assert gap(patch(window, window.screenshot(), tip), HEAT_RAMP[-1]).min() > 60
    review_with_the_keys(window, window(tip))


def review_with_the_keys(window, tip):
    """From the car's spike, which is picked."""
    cone, extent = "bpy.data.objects['Cone']", "sum(v.co.z for v in bpy.data.objects['Car'].data.vertices)"
    window(f"from {gui.PACKAGE}.panels import flip_view")
    spiked, row = window(extent), window("state.active_index")
    window(f"bpy.ops.ed.undo_push(); {cone}['note'] = 1; bpy.ops.ed.undo_push()")
    for key in ("DOWN_ARROW", "DOWN_ARROW", "UP_ARROW", "UP_ARROW"):
        window.press(key, alt=True)
    click(window, (0.5, FIRST_ROW + ROW_HEIGHT))
    window("bpy.ops.ed.undo()")
    assert window(f"state.active_index, 'note' in {cone}") == [row, False]

    sides = []
    for _ in ("approved", "now"):
        window.press("LEFT_ARROW", alt=True)
        window.until("not bpy.app.timers.is_registered(flip_view._draw_again)")
        sides.append(patch(window, window.screenshot(), tip, 30))
    window.press("ESC")
    assert np.abs(sides[0] - sides[1]).max() > 40 and window(extent) == spiked

    window.press("BACK_SPACE", ctrl=True)
    assert window(extent) != spiked and window("state.entry.finding.object") != "Car"
    window("bpy.ops.ed.undo()")
    assert window(extent) == spiked


def test_results_go_stale_on_an_edit_and_come_back_with_undo(window, damaged):
    window("bpy.ops.ed.undo_push(); ops.validate()")
    window.until_idle()
    before = findings(window)
    pick(window, "shape.changed", "Car")
    for harmless in ("object.editmode_toggle", "mesh.select_all", "object.editmode_toggle"):
        window(f"bpy.ops.{harmless}('EXEC_DEFAULT', True)")
        window.redraw()
        window.until("not state.watcher.unsure")
        assert window("state.changed") == []

    window("bpy.ops.transform.translate('EXEC_DEFAULT', True, value=(0, 0, 1))")
    window.until(f"{STALE} == ['Car']")
    with pytest.raises(RuntimeError, match="changed after it was validated"):
        window("ops.accept()")
    window("bpy.ops.ed.undo()")
    window.until(f"{STALE} == [] and not state.changed")
    assert findings(window) == before

    window("bpy.data.images['wood.png'].filepath = '//textures/wood.png'")
    window.until(f"{STALE} == ['Windmill']")
    window("bpy.data.objects.remove(bpy.data.objects['Cone'])")
    window.until("state.changed == {'Windmill', 'Cone'}")
    window("ops.validate_changed()")
    window.until_idle()
    assert findings(window) == {found for found in before if found[1] not in ("Windmill", "Cone")}

    pick(window, "scene.missing", "Crate")
    window("ops.accept()")
    window.until_idle()
    assert {name for _, name, _ in findings(window)} == {"Car", "Palm", "Signpost"}

    pick(window, "scene.moved", "Signpost")
    window("ops.waive(reason='The road was widened')")
    window.until_idle()
    assert ("scene.moved", "Signpost", "info") in findings(window)
    assert "The road was widened" in damaged.with_name("sceneproof.toml").read_text()
    pick(window, "shape.changed", "Car")
    window("ops.waive(reason='It is an aerial')")
    window.until_idle()
    assert {("shape.changed", "Car", "info"), ("mesh.spike", "Car", "info")} <= findings(window)
    assert window("state.changed") == []

    window("import webbrowser; opened = []; webbrowser.open = opened.append; ops.open_report()")
    window.until("opened")
    page = window("from urllib.request import urlopen; urlopen(opened[0]).read().decode()")
    assert "The road was widened" in page and "data:image" in page


def test_a_file_never_saved_is_judged_in_edit_mode_and_fixed_in_one_undo_step(window, untitled):
    window("""
        import bmesh
        bpy.context.object.active_material.use_backface_culling = True
        bpy.ops.object.editmode_toggle('EXEC_DEFAULT', True)
        mesh = bmesh.from_edit_mesh(bpy.context.object.data)
        mesh.faces.ensure_lookup_table()
        mesh.faces[2].normal_flip()
        bmesh.update_edit_mesh(bpy.context.object.data)
        bpy.ops.ed.undo_push()
    """)
    click(window, VALIDATE)
    window.until("bool(state.results)")
    window.until_idle()
    assert ("mesh.flipped_faces", "Cube", "error") in findings(window)
    assert window("bpy.context.mode, bpy.data.filepath, bpy.data.is_dirty") == ["EDIT_MESH", "", True]
    assert "there is no baseline" in window("[check.reason for check in state.results.not_checked]")
    with pytest.raises(RuntimeError, match="Save the file, or choose a folder"):
        window("ops.approve()")

    pick(window, "mesh.flipped_faces", "Cube")
    window("ops.select_elements('INVOKE_DEFAULT', True)")
    assert window("[f.index for f in bmesh.from_edit_mesh(bpy.context.object.data).faces if f.select]") == [2]

    inward = """
        bpy.context.object.update_from_editmode()
        [face.index for face in bpy.context.object.data.polygons if face.normal.dot(face.center) < 0]
    """
    window("ops.fix('INVOKE_DEFAULT', True)")
    window.until_idle()
    assert window(inward) == []
    assert not any(check == "mesh.flipped_faces" for check, _, _ in findings(window))
    window("bpy.ops.ed.undo()")
    assert window(inward) == [2]
    window.until("state.changed == {'Cube'}")


@pytest.mark.parametrize("how", ["escape", "button"])
def test_cancelling_leaves_nothing_running(window, untitled, how):
    start_job(window)
    window.redraw()
    window.press("ESC") if how == "escape" else click(window, CANCEL)
    assert_nothing_is_left(window)
    assert window("state.message, state.results.is_complete") == ["Validation was cancelled.", False]


def test_a_stray_escape_leaves_a_validation_on_save_alone(window, untitled, tmp_path):
    window(f"from {gui.PACKAGE}.ui_state import choices, on_save")
    window("choices.preferences().validate_on_save = True")
    try:
        window(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'saved.blend')!r})")
        window.until("bool(runner.running or state.results)")
        window.press("ESC")
        window.until_idle()
        assert window("on_save.status.text") == "passed"
    finally:
        window("choices.preferences().validate_on_save = False")


def test_closing_the_file_ends_the_job(window, untitled):
    start_job(window)
    window("bpy.ops.wm.read_homefile()")
    assert_nothing_is_left(window)
    assert window("state.results") is None


def test_a_killed_worker_is_reported_and_the_next_job_runs_the_studios_checks(window, untitled, tmp_path):
    start_job(window)
    window("child._process.kill()")
    window.until_idle()
    assert_nothing_is_left(window)
    assert window("state.is_problem") and window("state.message").startswith("Blender stopped with")

    (tmp_path / "house_rules.py").write_text(STUDIO_CHECK)
    preferences = f"bpy.context.preferences.addons['{gui.PACKAGE}'].preferences"
    window(
        f"{preferences}.checks_folder = {str(tmp_path)!r}; ops.validate(); {preferences}.checks_folder = ''"
    )
    window.until_idle()
    assert findings(window) == {("name.house_rule", "Cube", "warning")}


def test_disabling_ends_the_job_and_enabling_again_is_clean(window, untitled):
    hooks = "[len(h) for h in bpy.app.handlers if isinstance(h, list)]"
    enabled = window(hooks)
    start_job(window)
    window(f"bpy.ops.preferences.addon_disable(module='{gui.PACKAGE}')")
    assert_nothing_is_left(window)
    assert not window("[name for name in dir(bpy.types) if name.startswith('SCENEPROOF')]")
    window(f"bpy.ops.preferences.addon_enable(module='{gui.PACKAGE}')")
    window.import_state()
    window.show_tab()
    assert window(hooks) == enabled
    click(window, VALIDATE)
    assert window("bool(runner.running)")
    window("ops.cancel()")
    assert window("[name for name in ('cv2', 'scipy', 'sklearn') if name in sys.modules]") == []


def test_inspect_shows_the_cloud_and_opens_the_passes(window, untitled, tmp_path):
    plain = window.screenshot()
    window("ops.build_cloud(); options().cloud_colors = 'SEGMENT'")
    window.until_idle()
    grey, colourful = (np.ptp(patch(window, p, (0, 0, 0), 30), axis=1) for p in (plain, window.screenshot()))
    assert np.mean(grey > 40) < 0.2 and np.mean(colourful > 40) > 0.5
    window(f"ops.export_cloud(filepath={str(tmp_path / 'cube')!r})")
    assert (tmp_path / "cube.ply").read_bytes().startswith(b"ply\n")

    window("ops.render_sweep()")
    window.until_idle()
    shown = "bpy.context.window_manager.windows[-1].screen.areas[0].spaces.active.image"
    assert window(f"{shown}.name, {shown}.size[:]") == ["Cube · Lit · Cycles", [480, 288]]
    window("ops.open_pass(name='backfacing')")
    assert window(f"{shown}.name") == "Cube · Facing · Cycles"
    front = window(
        f"start = 4 * (480 * 240 + 48); [round(v * 255) for v in {shown}.pixels[start : start + 4]]"
    )
    assert front == [0, 114, 178, 255]
    window(f"ops.save_passes(directory={str(tmp_path)!r})")
    assert len(list(tmp_path.glob("Cube-cycles-*.png"))) == 8


def test_a_native_exporters_own_button_is_taken_back(window, tmp_path):
    workshop.new_file()
    workshop.culled(workshop.add("cube", "Broken")).data.flip_normals()
    window.open(workshop.save(tmp_path / "kit.blend"))
    (output := tmp_path / "Kit.obj").write_text("old")
    window(f"""
        from {gui.PACKAGE}.ui_state import choices
        from {gui.PACKAGE}.ui_state.guard.collection_exports import _EXPORT as press_button
        choices.preferences().guard_gltf = True
        kit = bpy.data.collections.new("Kit")
        bpy.context.scene.collection.children.link(kit)
        kit.objects.link(bpy.data.objects["Broken"])
        with bpy.context.temp_override(collection=kit):
            bpy.ops.collection.exporter_add(name="IO_FH_obj")
            press_button(index=0)
    """)
    message = window.until("state.message")
    window.press("ESC")
    window("choices.preferences().guard_gltf = False")
    assert message == "Nothing was written. Validation found 1 error, which stopped Kit.obj."
    assert output.read_text() == "old" and not output.with_suffix(".mtl").exists()


def test_a_click_on_a_change_of_animation_goes_to_its_worst_frame_and_both_paths(window, untitled, tmp_path):
    window(f"""
        scene, cube = bpy.context.scene, bpy.data.objects['Cube']
        scene.frame_end, scene.render.engine, cube.scale = 20, 'CYCLES', (0.3, 0.3, 0.3)
        for frame in (1, 10, 20):
            cube.location.x = frame / 4
            cube.keyframe_insert('location', frame=frame)
        scene.frame_set(1)
        bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / "shot.blend")!r})
        ops.approve()
    """)
    window.until_idle()
    window("""
        cube.location = (2.5, 0, 3)
        cube.keyframe_insert('location', frame=10)
        scene.frame_set(1)
        scene.camera.data.lens = 30
        ops.validate()
    """)
    window.until_idle()
    pick(window, "picture.changed", "Camera")
    assert window("list(state.entry.finding.illustration.pictures)") == ["approved", "now", "difference"]
    window("scene.frame_set(1)")
    pick(window, "animation.changed", "Cube")
    assert window("scene.frame_current") == 10
    assert window("list(state.entry.finding.illustration.pictures)") == ["approved", "now", "plot"]
    window("from mathutils import Vector")
    drawn = window.screenshot()
    window("options().show_highlights = False")
    plain = window.screenshot()
    for path in ("ghost", "lines"):
        point = f"Vector(state.entry.finding.illustration.{path}[13, 0])"
        assert np.abs(patch(window, drawn, point, 3) - patch(window, plain, point, 3)).max() > 40, path


def test_a_steered_bounce_is_drawn_until_it_is_discarded(window, tmp_path):
    window.open(shutil.copy(workshop.SAMPLES / "bouncing_ball.blend", tmp_path))
    window(f"""
        from {gui.PACKAGE}.ui_state.motion_results import chosen, found
        bpy.context.view_layer.objects.active, chosen().target = bpy.data.objects['Ball'], 'Target'
        ops.steer_bounce()
    """)
    window.until_idle()
    window("""
        steering, seen = found.steering, bpy.context.region_data
        nudge = min(steering.nudges, key=lambda nudge: nudge.probability)
        bounce = steering.path[nudge.frame - steering.first_frame].tolist()
        seen.view_perspective, seen.view_location, seen.view_distance = 'PERSP', bounce, 6
    """)
    drawn = window.screenshot()
    color = SEVERITY_COLORS[Severity.INFO if window("nudge.probability") >= 0.75 else Severity.WARNING]
    window("ops.discard_steering()")
    plain = window.screenshot()
    flight = "steering.path[nudge.frame - steering.first_frame - 3].tolist()"
    for point, expected in (("bounce", color), (flight, (1, 0.25, 0.85))):
        shown, gone = (gap(patch(window, p, point), expected).min() for p in (drawn, plain))
        assert shown < 25 < gone, point
    # Its label hangs below it.
    below = [patch(window, p, "bounce", 32)[-65 * 12 :] for p in (drawn, plain)]
    assert gap(below[0], color).min() < 60 < gap(below[1], color).min()
