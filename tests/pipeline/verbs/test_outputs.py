"""What the tools write costs no input and no other work."""

import shutil
from functools import partial

import bpy
import pytest
from rna_state import differences
from workshop import SAMPLES, add, add_texture, run_here, save

from sceneproof.authoring.collider.collider_requests import ColliderJob
from sceneproof.authoring.motion.motion_requests import SteeringJob
from sceneproof.authoring.perform.bake_request import BakeJob
from sceneproof.authoring.perform.flight_controls import Controls
from sceneproof.cli.entry import main
from sceneproof.core.frames.capture_writer import CaptureWriter


@pytest.mark.parametrize(
    ("flag", "target", "kept"),
    [
        ("--html", "albedo.png", "albedo.png"),
        ("--json", "sceneproof.toml", "sceneproof.toml"),
        ("--json", "tour.json", "tour.json"),
        ("--json", "frames/capture.json", "frames/capture.json"),
        ("--html", "site", "site/index.html"),
    ],
)
def test_report_replaces_no_other_work(tmp_path, monkeypatch, capsys, flag, target, kept):
    monkeypatch.chdir(tmp_path)
    (tmp_path / kept).parent.mkdir(exist_ok=True)
    (tmp_path / kept).write_text("# mine")
    assert (
        main(["validate", str(SAMPLES / "billiards.blend"), "--walkthrough", "tour.json", flag, target]) == 2
    )
    assert "would overwrite" in capsys.readouterr().err and (tmp_path / kept).read_text() == "# mine"


def test_list_of_checks_replaces_no_scene(tmp_path):
    (scene := tmp_path / "scene.blend").write_text("mine")
    assert main(["checks", "--json", str(scene)]) == 2 and scene.read_text() == "mine"


def test_capture_that_is_stopped_leaves_the_earlier_one(tmp_path):
    CaptureWriter(tmp_path, {}, 1.0).finish()
    (old := tmp_path / "0001-lit.png").write_text("old")
    CaptureWriter(tmp_path, {}, 1.0)
    assert old.exists() and (tmp_path / "capture.json").exists()
    CaptureWriter(tmp_path, {}, 1.0).finish()
    assert [path.name for path in tmp_path.iterdir()] == ["capture.json"]


TOOLS = {
    "collider": partial(ColliderJob, bodies=("Ball",), collisions=4),
    "steering": partial(SteeringJob, body="Ball", target="Target"),
    "flight": partial(BakeJob, frames=(Controls(0), Controls(1)), flyer="Ball"),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_copy_differs_in_the_edit_alone(tmp_path, tool):
    source = shutil.copy(SAMPLES / "bouncing_ball.blend", tmp_path / "shot.blend")
    bpy.ops.wm.open_mainfile(filepath=str(source), load_ui=True)
    shot = bpy.context.scene.name
    add_texture(
        add("cube", "Sign", location=(0, 50, 9)), tmp_path / "maps" / "sign.png"
    ).image.filepath = "//maps/sign.png"
    bpy.context.scene.frame_set(9)
    bpy.data.workspaces[0].name = "Mine"
    bpy.context.window.scene = bpy.data.scenes.new("Sketches")
    save(source)
    (tmp_path / "out").mkdir()
    report = run_here(TOOLS[tool], source, scene=shot, output=(copy := tmp_path / "out" / "copy.blend"))
    assert report.status == "passed", (report.error, report.notes)
    changed = differences(source, copy)
    edited = ('objects["Ball', "actions[", 'collections["RigidBodyWorld')
    assert changed and sorted(path for path in changed if not path.startswith(edited)) == []


def test_copy_never_replaces_a_library_of_the_scene(empty_file, tmp_path):
    bpy.data.libraries.write(str(library := tmp_path / "props.blend"), {add("cone", "Cone")})
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Cone"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    add("cube", "Ball")
    before = library.read_bytes()
    report = run_here(TOOLS["flight"], save(tmp_path / "shot.blend"), output=library)
    assert "would overwrite" in report.error and library.read_bytes() == before


def test_copy_replaces_only_an_earlier_copy(empty_file, tmp_path):
    def fly(output, **options):
        return run_here(TOOLS["flight"], source, output=output, **options).error

    add("cone", "Cone")
    other = save(tmp_path / "other.blend")
    bpy.data.objects["Cone"].name = "Ball"
    source, before = save(tmp_path / "shot.blend"), other.read_bytes()
    assert "--overwrite" in fly(other) and other.read_bytes() == before
    assert not fly(copy := tmp_path / "copy.blend") and not fly(copy)
    # As one that another machine wrote.
    assert not fly(shutil.copy(copy, tmp_path / "fetched.blend"))
    add("cube", "Handiwork")
    assert "--overwrite" in fly(save(copy))
    assert not fly(other, overwrite=True) and other.read_bytes() != before
