"""Walkthroughs, scene sweeps and Validate This View, through their buttons."""

import math

import bpy
import cv2
import numpy as np
import pytest
import workshop
from mathutils import Euler
from named_cameras import add_camera
from windowless import addon, finish, ops

from sceneproof.capture.scene.viewpoints import viewpoints_of
from sceneproof.core.views import walkthrough
from sceneproof.ui_state import walkthroughs
from sceneproof.ui_state.store import options, state

__all__ = ["addon"]


def viewport():
    return walkthroughs.viewport_of(bpy.context).spaces.active.region_3d


def look(location, degrees=0, distance=5):
    view = viewport()
    view.view_perspective, view.view_location, view.view_distance = "PERSP", location, distance
    view.view_rotation = Euler((math.pi / 2, 0, math.radians(degrees))).to_quaternion()


def stored():
    return {walk.name: walk for walk in walkthrough.stored_in(bpy.context.scene)}


def record(*moves):
    """Timers do not fire in the bpy module."""
    ops.record_walkthrough()
    for move in moves:
        move()
        for _ in range(4):
            walkthroughs.tick()
    ops.stop_recording()
    return list(stored().values())[-1]


def test_the_viewport_is_recorded_without_its_rests_and_replayed(monkeypatch):
    look((0, 0, 1))
    walk = record(lambda: None, lambda: look((4, 0, 1)), lambda: look((4, 0, 1), 90))
    places = [pose.position for pose in walk.poses]
    np.testing.assert_allclose(places, [(0, -5, 1), (4, -5, 1), (4, -5, 1), (9, 0, 1)], atol=1e-5)
    assert not walkthroughs.tick()

    poses = [
        walkthrough.CameraPose.of(seconds, pose.matrix, 40)
        for seconds, pose in zip((0, 2), walk.poses, strict=False)
    ]
    walkthrough.store(bpy.context.scene, "Slow", poses)
    look((7, 7, 7))
    before = walkthroughs.view_of(bpy.context, "Before").poses
    ops.replay_walkthrough(name="Slow")
    monkeypatch.setattr(walkthroughs.time, "monotonic", lambda: walkthroughs.replay.began + 0.5)
    walkthroughs.tick()
    (shown,) = walkthroughs.view_of(bpy.context, "Now").poses
    assert (*shown.position, shown.field_of_view) == pytest.approx((1, -5, 1, 40), abs=1e-3)
    ops.replay_walkthrough(name="Slow")
    assert walkthroughs.view_of(bpy.context, "After").poses == before


@pytest.mark.parametrize("kind", ["camera", "avatar"])
def test_an_object_is_recorded_through_its_lens_or_followed(kind):
    obj = add_camera(location=(0, 0, 0), target=(0, 1, 0)) if kind == "camera" else workshop.add("cube")
    bpy.context.view_layer.objects.active, options().recorded = obj, "OBJECT"
    bpy.context.view_layer.update()
    look((0, 0, 0))

    def drive():
        obj.location.x, obj.rotation_euler.z = 3, math.pi / 2
        bpy.context.view_layer.update()

    last = record(drive).poses[-1]
    assert last.position == pytest.approx((3 if kind == "camera" else 8, 0, 0), abs=1e-5)
    np.testing.assert_allclose(last.matrix[:3, 2], (1, 0, 0), atol=1e-5)
    if kind == "camera":
        assert last.field_of_view == pytest.approx(math.degrees(obj.data.angle_x))


def test_walkthroughs_are_renamed_saved_deleted_and_loaded(tmp_path):
    first, _ = record(lambda: look((1, 2, 3))), record()
    ops.rename_walkthrough(name="Walkthrough", new_name="Halle Süd")
    ops.save_walkthrough(name="Halle Süd", filepath=str(tmp_path / "hall"))
    for name in stored():
        ops.delete_walkthrough(name=name)
    assert walkthrough.SCENE_PROPERTY not in bpy.context.scene
    ops.load_walkthrough(filepath=str(tmp_path / "hall.json"))
    assert stored()["Halle Süd"].poses == first.poses
    with pytest.raises(RuntimeError, match=r"absent\.json cannot be read"):
        ops.load_walkthrough(filepath=str(tmp_path / "absent.json"))


def test_a_curve_is_used_and_dropped():
    bpy.ops.curve.primitive_nurbs_path_add()
    ops.use_curve()
    assert list(viewpoints_of(bpy.context.scene)) == ["NurbsPath"]
    ops.drop_curve(name="NurbsPath")
    assert not viewpoints_of(bpy.context.scene)


def test_a_scene_sweep_opens_with_its_shadow_pass():
    workshop.add("plane", "Ground", size=8)
    workshop.add("cube", location=(0, 0, 1))
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0, math.pi))
    add_camera()
    options().swept, options().automatic_views = "SCENE", False
    ops.render_sweep()
    finish()
    assert list(state.sweeps) == ["Camera"]
    shadow = cv2.imdecode(
        np.frombuffer(state.sweeps["Camera"].sheets["shadow"], np.uint8), cv2.IMREAD_UNCHANGED
    )
    assert 0.02 < (shadow[shadow[..., 3] > 0, 0] < 50).mean() < 0.5
    ops.open_pass(name="shadow")
    assert "Camera · Shadow · Cycles" in bpy.data.images


def test_this_view_is_judged_alone_and_shows_its_maps(tmp_path):
    workshop.add("cube", "Crate")
    workshop.add("cube", "Behind", location=(0, -20, 0))
    assert not ops.validate_view.poll()
    workshop.approve(path := workshop.save(tmp_path / "scene.blend"), only=("shape", "color"))
    workshop.open_file(path)
    for name in ("Crate", "Behind"):
        workshop.shader(workshop.named(name)).inputs["Base Color"].default_value = (0, 0.2, 0.9, 1)
    add_camera()
    look((0, 0, 0), 20, distance=8)
    ops.validate_view()
    assert finish() == [("color.changed", "Crate")]
    assert "from 'This View'" in state.entry.finding.message
    assert [figure.title for figure in state.results.figures] == [
        "Consistency: This View",
        "Confidence: This View",
    ]
