"""Rooms, large objects and closely watched ones are seen as their audience sees them."""

import bpy
import cv2
import numpy as np
import pytest
from workshop import (
    AGAINST_BASELINE,
    add,
    add_camera,
    add_texture,
    approve,
    blotches,
    edit_mesh,
    named,
    new_material,
    plug,
    raised,
    save,
    shader,
    verdict_after,
)

from sceneproof.capture.scene.read_scene import read_scene
from sceneproof.core.baseline.baseline_folder import Baseline, default_folder
from sceneproof.core.scene.rendered_scene import Detail
from sceneproof.core.views.inspection_data import SegmentedCloud
from sceneproof.core.views.room_viewpoints import automatic_viewpoints
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.verb_jobs import UnseenSurfaceJob

pytestmark = pytest.mark.usefixtures("empty_file")
COLOR, SHAPE = [("color.changed", "Prop")], [("shape.changed", "Prop")]


def joined(*objects):
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]
    bpy.ops.object.join()
    return objects[0]


def room(folder, size=4.0):
    """A closed box with a papered lining, 2% of its size further in."""
    lining = add("cube", "Lining", size=size * 0.96)
    lining.data.flip_normals()
    add_texture(lining, folder / "paper.png")
    return joined(add("cube", size=size), lining)


def repaper(folder):
    paper = blotches()
    paper[20:28, 26:36] = (255, 0, 255)
    cv2.imwrite(str(folder / "paper.png"), paper)


def look_of(path, name="Prop"):
    baseline = Baseline(default_folder(path))
    return baseline.look(baseline.read().scenes["Scene"].objects[name].look)


@pytest.mark.capture
def test_stain_on_one_inner_wall(tmp_path):
    room(tmp_path)
    report = verdict_after(tmp_path, lambda: repaper(tmp_path))
    assert raised(report) == COLOR
    (finding,) = report.findings
    assert "inside it" in finding.message
    assert np.abs(finding.location).max() == pytest.approx(1.92, abs=0.01)
    assert report.coverage["Prop"] > 0.97


def test_hollow_too_small_to_stand_in_counts_only_with_a_camera_in_it(tmp_path):
    room(tmp_path, size=0.5)
    assert raised(verdict_after(tmp_path, lambda: repaper(tmp_path))) == []
    cv2.imwrite(str(tmp_path / "paper.png"), blotches())
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    add_camera((0.05, 0, 0), (0, 1, 0))
    assert raised(verdict_after(tmp_path, lambda: repaper(tmp_path))) == COLOR


def test_dent_in_an_inner_wall_is_an_error_with_a_picture_of_it(tmp_path):
    room(tmp_path)

    def dent():
        named().data.vertices[12].co *= 0.9

    report = verdict_after(tmp_path, dent, illustrate=True)
    assert raised(report) == SHAPE
    pictures = report.findings[0].illustration.pictures
    assert pictures["approved"] != pictures["now"]


def test_reordered_and_moved_room_raises_nothing(tmp_path):
    room(tmp_path)

    def shuffle():
        edit_mesh(named(), lambda mesh: mesh.faces.sort(key=lambda face: -face.index))
        named().location.x += 30

    assert raised(verdict_after(tmp_path, shuffle)) == [("scene.moved", "Prop")]


def test_simple_props_cost_no_extra_views(tmp_path):
    add_texture(add("uv_sphere"), tmp_path / "skin.png")
    add("plane", "Floor", size=60, location=(0, 0, -1))
    add_camera((9, -9, 4))
    report = approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    assert not look_of(path).closeups
    assert not look_of(path, "Floor").closeups
    assert min(report.coverage.values()) > 0.99
    assert automatic_viewpoints(read_scene(bpy.context.scene, Detail.EDGES)) == []


def test_one_painted_vertex_of_a_large_terrain(tmp_path):
    terrain = add("grid", size=100, x_subdivisions=150, y_subdivisions=150)
    paint = terrain.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    paint.data.foreach_set("color", np.tile((0.1, 0.4, 0.1, 1), len(paint.data)))
    plug(shader(terrain), "Base Color", "ShaderNodeVertexColor").layer_name = "Paint"

    def stain():
        named().data.color_attributes["Paint"].data[7000].color = (0.6, 0.3, 0.1, 1)

    report = verdict_after(tmp_path, stain)
    assert raised(report) == COLOR
    assert report.findings[0].measures["extent_m"] < 2


def test_fleck_that_only_a_near_camera_resolves(tmp_path):
    paper = blotches(size=1024)
    add_texture(add("plane", size=4), tmp_path / "paper.png", paper)
    add_camera((1, 0.95, 0.7), (1, 1, 0))
    paper[254:259, 766:771] = (255, 0, 255)
    report = verdict_after(tmp_path, lambda: cv2.imwrite(str(tmp_path / "paper.png"), paper))
    assert raised(report) == COLOR
    assert report.findings[0].location == pytest.approx((1, 1, 0), abs=0.03)


@pytest.mark.parametrize("edit", ["hole", "repaint"])
def test_one_face_far_smaller_than_a_pixel(tmp_path, edit):
    terrain = add("grid", size=60, x_subdivisions=6, y_subdivisions=6)
    terrain.data.materials.clear()

    def inset(mesh):
        import bmesh

        bmesh.ops.inset_individual(mesh, faces=[mesh.faces[8]], thickness=4.95, use_even_offset=True)

    edit_mesh(terrain, inset)
    face = min(terrain.data.polygons, key=lambda face: face.area)
    index, centre = face.index, face.center.copy()

    def spoil():
        if edit == "hole":
            return edit_mesh(named(), lambda mesh: mesh.faces.remove(mesh.faces[index]))
        named().data.materials.append(None)
        named().data.materials.append(new_material("Red", (0.8, 0.05, 0.05)))
        named().data.polygons[index].material_index = 1
        return None

    report = verdict_after(tmp_path, spoil, illustrate=True)
    assert raised(report) == (SHAPE if edit == "hole" else COLOR)
    (finding,) = report.findings
    assert finding.location == pytest.approx(centre, abs=0.08)
    approved, now = (
        cv2.imdecode(np.frombuffer(finding.illustration.pictures[name], np.uint8), 1).astype(int)
        for name in ("approved", "now")
    )
    assert 0.01 < (np.abs(approved - now).max(axis=2) > 30).mean() < 0.3


def test_unseen_surface_is_reported_and_can_be_shown(tmp_path):
    # A plain sheet has nothing to hide, and a tower has more storeys than the budget has views.
    storeys = [add("cube", "Storey", size=2.0, location=(0, 0, 3 * level)) for level in range(70)]
    for storey in storeys:
        storey.data.flip_normals()
    tower = joined(add("cube", location=(0, 0, 104), scale=(1.5, 1.5, 106)), *storeys)
    tower.data.transform(tower.matrix_world)
    tower.location = 0, 0, 0
    add("plane", "Sheet")
    source = Source(save(tmp_path / "scene.blend"))
    job = UnseenSurfaceJob((source,))
    *events, report = worker.work(job, source, tmp_path)
    assert report.coverage["Sheet"] == 1
    assert 0.6 < report.coverage["Prop"] < 1
    (cloud,) = (event for event in events if isinstance(event, SegmentedCloud))
    assert np.abs(cloud.points[:, :2]).max() <= 1.001


def test_viewpoints_are_placed_in_a_room_until_it_is_seen(tmp_path):
    room(tmp_path, size=6)
    scene = read_scene(bpy.context.scene, Detail.EDGES)
    viewpoints = automatic_viewpoints(scene)
    assert 2 <= len(viewpoints) <= 12
    assert all(np.abs(viewpoint.position).max() < 2.8 for viewpoint in viewpoints)
    for wall in np.vstack([np.eye(3), -np.eye(3)]) * 2.88:
        assert any(view.holds(view.project(wall[None]))[0] for view in viewpoints)
    assert automatic_viewpoints(scene, viewpoints) == []
