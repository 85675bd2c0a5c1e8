"""Cameras, walkthroughs and paths as viewpoints."""

import json
import math
from dataclasses import replace

import bpy
import numpy as np
import pytest
import workshop
from mathutils import Euler, Matrix
from named_cameras import add_camera

from sceneproof.capture.scene.viewpoints import MAX_VIEWPOINTS, viewpoints_of
from sceneproof.core.errors import SceneProofError
from sceneproof.core.views import walkthrough
from sceneproof.core.views.thinning import digest_of
from sceneproof.core.views.walkthrough import CameraPose, Walkthrough

STORED = workshop.ROOT / "tests" / "stored" / "walkthrough-1.json"


@pytest.fixture
def scene(empty_file):
    return bpy.context.scene


def turned(degrees):
    return Euler((math.pi / 2, 0, math.radians(degrees))).to_matrix().to_4x4()


def test_a_pose_keeps_any_rotation_and_drops_scale():
    for angles in np.random.default_rng(0).uniform(-math.pi, math.pi, (50, 3)):
        matrix = Matrix.LocRotScale((1, 2, 3), Euler(angles), None)
        scaled = matrix @ Matrix.Diagonal((-2, 3, 4, 1))
        np.testing.assert_allclose(CameraPose.of(0, scaled).matrix, matrix, atol=1e-5)


def test_replay_blends_place_lens_and_rotation_by_the_short_arc():
    walk = Walkthrough(
        "A",
        (
            CameraPose.of(10, turned(170), 40),
            CameraPose.of(12, Matrix.Translation((4, 0, 0)) @ turned(-170), 80),
        ),
    )
    pose = walk.at(0.5)
    np.testing.assert_allclose(pose.matrix, Matrix.Translation((1, 0, 0)) @ turned(175), atol=1e-6)
    assert pose.field_of_view == 50
    assert (walk.at(-1), walk.at(9)) == walk.poses


def test_the_stored_format_still_reads_and_writes_the_same():
    walk = walkthrough.read_file(STORED)
    assert (walk.name, walk.seconds, walk.poses[1].position) == ("Hall", 2.5, (1, 4, 1.6))
    assert walkthrough.encode(walk) == STORED.read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_needs_no_name_or_lens(tmp_path, encoding):
    text = '{"format": 1.0, "name": null,\r\n'
    text += '"poses": [{"seconds": 0, "position": [0, 0, 1], "rotation": [2, 0, 0, 0]}]}'
    (tmp_path / "Weg.json").write_text(text, encoding=encoding)
    assert walkthrough.read_file(tmp_path / "Weg.json").name == "Weg"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p.update(format=2), "has format 2"),
        (lambda p: p.pop("format"), 'lacks "format": 1'),
        (lambda p: p["poses"][0].update(fieldofview=9), "Did you mean 'field_of_view'"),
        (lambda p: p.update(poses=[]), "has 0 poses"),
        (lambda p: p.update(near=0), "'near'"),
        (lambda p: p["poses"][1].update(seconds=-1), "pose 2 is earlier"),
        (lambda p: p["poses"][1].update(position=[1, 2]), "'position' .* 3 values"),
        (lambda p: p["poses"][0].update(rotation=[0, 0, 0, 0]), "pose 1 has a 'rotation' of zero"),
        (lambda p: p["poses"][0].update(field_of_view=math.nan), "pose 1 holds a number that is not finite"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, change, cause):
    plain = json.loads(STORED.read_bytes())
    change(plain)
    (tmp_path / "bad.json").write_text(json.dumps(plain))
    with pytest.raises(SceneProofError, match=f"bad.json cannot be read: .*{cause}"):
        walkthrough.read_file(tmp_path / "bad.json")


def test_walkthroughs_are_saved_with_the_scene_and_keep_names_apart(scene, tmp_path):
    add_camera("Hall")
    poses = walkthrough.read_file(STORED).poses
    assert [walkthrough.store(scene, "Tour", poses).name for _ in range(2)] == ["Tour", "Tour.001"]
    workshop.open_file(workshop.save(tmp_path / "tour.blend"))
    seen = viewpoints_of(bpy.context.scene, [STORED])
    assert list(seen) == ["Hall", "Tour", "Tour.001", "Hall.001"]
    assert len(seen["Tour"]) > 2 and digest_of(seen["Tour"]) == digest_of(seen["Hall.001"])


@pytest.mark.capture
def test_markers_and_animation_give_each_camera_its_own_frames(scene):
    still, flying, spare = add_camera("Still"), add_camera("Flying"), add_camera("Spare")
    bpy.ops.object.empty_add()
    flying.parent = rig = bpy.context.object
    for frame in (1, 250):
        rig.location.x = frame / 5
        rig.keyframe_insert("location", frame=frame)
    for frame, camera in ((1, spare), (100, flying), (200, still)):
        scene.timeline_markers.new("Cut", frame=frame).camera = camera
    scene.frame_set(7)
    place = rig.location.copy()
    seen = viewpoints_of(scene)
    assert ([v.frame for v in seen["Spare"]], [v.frame for v in seen["Still"]]) == ([None], [200])
    frames = [viewpoint.frame for viewpoint in seen["Flying"]]
    assert 4 < len(frames) <= MAX_VIEWPOINTS and (frames[0], frames[-1]) == (100, 199)
    assert (scene.frame_current, rig.location, len(bpy.data.scenes)) == (7, place, 1)
    scene.frame_set(frames[2])
    np.testing.assert_allclose(seen["Flying"][2].pose, flying.matrix_world, atol=1e-5)


def test_a_camera_that_only_trembles_is_one_viewpoint(scene):
    camera = add_camera()
    for frame in range(1, 30):
        camera.location.x = 0.02 * math.sin(frame)
        camera.keyframe_insert("location", frame=frame)
    assert len(viewpoints_of(scene)["Camera"]) == 1


@pytest.mark.capture
@pytest.mark.parametrize("how", ["marked", "followed"])
def test_a_curve_is_walked_looking_ahead(scene, how):
    bpy.ops.curve.primitive_bezier_circle_add(radius=5, location=(0, 0, 2))
    curve = bpy.context.object
    curve.name, curve.data.bevel_depth = "Ring", 0.5
    assert not viewpoints_of(scene)
    if how == "marked":
        curve[walkthrough.PATH_PROPERTY] = True
    else:
        add_camera().constraints.new("FOLLOW_PATH").target = curve
    poses = np.array([viewpoint.pose for viewpoint in viewpoints_of(scene)["Ring"]])
    outwards = poses[:, :3, 3] - (0, 0, 2)
    assert len(poses) == MAX_VIEWPOINTS and np.abs(outwards.mean(axis=0)).max() < 1
    np.testing.assert_allclose(np.linalg.norm(outwards, axis=1), 5, atol=0.05)
    assert np.abs((outwards * poses[:, :3, 2]).sum(axis=1)).max() < 0.8 and poses[:, 2, 1].min() > 0.99


def test_a_digest_ignores_rounding_names_and_size_but_not_a_move_or_a_zoom(scene):
    camera = add_camera()
    (first,) = viewpoints_of(scene)["Camera"]
    same = replace(first.resized(100), pose=first.pose + 1e-6, source="Renamed")
    camera.data.lens += 1
    zoomed = viewpoints_of(scene)["Camera"]
    camera.location.x += 0.01
    assert digest_of([first]) == digest_of([same])
    assert len({digest_of([first]), digest_of(zoomed), digest_of(viewpoints_of(scene)["Camera"])}) == 3
