"""PASSED covers every scene of a file, against the baseline that the artist would expect."""

import re
import shutil

import bpy
import pytest
from workshop import (
    AGAINST_BASELINE,
    add,
    add_camera,
    approve,
    culled,
    named,
    open_file,
    raised,
    read_json,
    run_here,
    save,
    sceneproof,
    validate,
)

from sceneproof.core.baseline.baseline_folder import Baseline, default_folder
from sceneproof.core.baseline.versions import baseline_for
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.verb_jobs import ApproveJob, CompareJob, ValidateJob

pytestmark = pytest.mark.usefixtures("empty_file")
ONLY = {"only": AGAINST_BASELINE}


def spike(name="Prop"):
    named(name).data.vertices[7].co.z += 1


def approved_objects(folder):
    return {name: list(scene.objects) for name, scene in Baseline(folder).read().scenes.items()}


@pytest.fixture
def game(tmp_path):
    shared = add("cone", "Shared", location=(5, 0, 0))
    add("cube")
    bpy.context.window.scene = bpy.data.scenes.new("Menu")
    add("ico_sphere", "Logo")
    bpy.context.scene.collection.objects.link(shared)
    bpy.context.window.scene = bpy.data.scenes.new("Scratch")
    approve(path := save(tmp_path / "game.blend"), **ONLY)
    open_file(path)
    return path


def test_every_scene_with_content_is_approved_and_validated(game):
    assert approved_objects(default_folder(game)) == {"Menu": ["Logo", "Shared"], "Scene": ["Prop", "Shared"]}
    for name in ("Logo", "Prop", "Shared"):
        spike(name)
    report = validate(save(game), **ONLY)
    assert sorted((f.object, f.scene) for f in report.findings) == [
        ("Logo", "Menu"),
        ("Prop", "Scene"),
        ("Shared", "Menu"),
    ]
    assert raised(validate(game, objects=("Prop",), **ONLY)) == [("shape.changed", "Prop")]
    assert len(validate(game, scene="Menu", **ONLY).findings) == 2
    assert "no object named 'Lgo'" in run_here(ValidateJob, game, objects=("Lgo",)).error
    approve(game, objects=("Shared", "Logo"), **ONLY)
    assert raised(validate(game, **ONLY)) == [("shape.changed", "Prop")]


def test_scenes_may_be_renamed_but_not_emptied_or_deleted(game):
    bpy.data.scenes["Menu"].name, bpy.data.scenes["Scene"].name = "Title", "Level"
    assert not validate(save(game), **ONLY).findings
    open_file(game)
    for name in ("Logo", "Shared"):
        bpy.data.scenes["Title"].collection.objects.unlink(named(name))
    assert {check for check, _ in raised(validate(save(game), **ONLY))} == {"scene.missing"}
    open_file(game)
    bpy.data.scenes.remove(bpy.data.scenes["Title"])
    report = validate(save(game), **ONLY)
    assert report.status == "failed" and "The scene 'Menu' is gone" in report.findings[0].message
    approve(game, **ONLY)
    assert list(approved_objects(default_folder(game))) == ["Level"]


def test_a_new_scene_gets_the_checks_that_need_no_baseline(game):
    add("cube", "Broken").data.vertices[0].co.x = float("nan")
    assert ("mesh.non_finite", "Broken") in raised(validate(save(game)))
    report = run_here(ValidateJob, game, require_baseline=True, **ONLY)
    assert report.status == "error" and "'Scratch' was never approved" in report.checks[0].reason


def test_a_later_version_follows_the_baseline_and_leaves_it_alone(tmp_path):
    add("cube"), add("cone", "Wall", location=(4, 0, 0))
    approve(first := save(tmp_path / "hall_v001.blend"), **ONLY)
    before = (default_folder(first) / "manifest.json").read_bytes()
    open_file(first)
    spike(), spike("Wall")
    report = validate(second := save(tmp_path / "hall_v002.blend"), **ONLY)
    assert len(raised(report)) == 2 and "hall_v001.blend.sceneproof served" in report.notes[0]
    approve(second, objects=("Wall",), **ONLY)
    assert raised(validate(second, **ONLY)) == [("shape.changed", "Prop")]
    assert (default_folder(first) / "manifest.json").read_bytes() == before


@pytest.mark.parametrize(
    ("approved", "file", "serves"),
    [
        (["hall_v9", "hall_v2", "hall_v11"], "hall_v10", "hall_v9"),
        (["hall"], "hall_v002", "hall"),
        (["hall.v1.2"], "Hall.V1.10", "hall.v1.2"),
        (["HallV1"], "HallV2", "HallV1"),
        (["sh010_v003_anim"], "sh010_v004_anim", "sh010_v003_anim"),
        (["sh010_v003_anim"], "sh020_v004_anim", None),
        (["hall_v002"], "hall_v001", None),
        (["rock_01"], "rock_02", None),
        (["suv1"], "suv2", None),
    ],
)
def test_which_names_are_versions(tmp_path, approved, file, serves):
    for name in approved:
        (folder := tmp_path / f"{name}.blend.sceneproof").mkdir()
        (folder / "manifest.json").touch()
    assert baseline_for(tmp_path / f"{file}.blend").name == f"{serves or file}.blend.sceneproof"


def save_with_baseline_folder(path, folder):
    if is_undefined := not hasattr(bpy.types.Scene, "sceneproof_baseline"):
        bpy.types.Scene.sceneproof_baseline = bpy.props.StringProperty()
    bpy.context.scene.sceneproof_baseline = folder
    if is_undefined:
        del bpy.types.Scene.sceneproof_baseline
    path.parent.mkdir(parents=True, exist_ok=True)
    return save(path)


@pytest.mark.capture
def test_the_saved_baseline_folder_serves_within_the_project_only(tmp_path):
    add("cube")
    path = save_with_baseline_folder(tmp_path / "project" / "hall.blend", "//approved\\hall\\")
    approve(path, **ONLY)
    assert approved_objects(path.parent / "approved" / "hall") and not default_folder(path).exists()
    open_file(path)
    spike()
    assert raised(validate(save(path), **ONLY)) == [("shape.changed", "Prop")]

    elsewhere = shutil.move(path.parent / "approved" / "hall", tmp_path / "elsewhere")
    before = (elsewhere / "manifest.json").read_bytes()
    open_file(path)
    report = run_here(ValidateJob, save_with_baseline_folder(path, "//../elsewhere"), **ONLY)
    assert report.status == "error" and "outside the project" in report.checks[0].reason
    approve(path, **ONLY)
    assert (elsewhere / "manifest.json").read_bytes() == before and default_folder(path).exists()


@pytest.mark.parametrize("names", ["", "*.blend"])
def test_a_baseline_whose_file_is_gone_is_a_warning(tmp_path, names):
    add("cube")
    approve(kept := save(tmp_path / "hall_v2.blend"), only=("scene.missing",))
    for name in ("crate.blend", "hall_v1.blend"):
        shutil.copytree(default_folder(kept), default_folder(tmp_path / name))
    report = tmp_path / "report.json"
    done = sceneproof(
        "validate", tmp_path / names, "--only", "scene", "--fail-on", "warning", "--json", report
    )
    found = {file["path"]: [f["severity"] for f in file["findings"]] for file in read_json(report)["files"]}
    assert (done.returncode, found) == (1, {str(kept): [], str(tmp_path / "crate.blend"): ["warning"]})
    assert sceneproof("approve", tmp_path / names, "--only", "scene.missing").returncode == 0


def test_nothing_checked_is_not_passed(tmp_path):
    add("cube")
    path = save(tmp_path / "scene.blend")
    for only, reason in (
        (("shape", "color"), "no baseline"),
        (("shape", "shadow", "motion"), "no baseline"),
        (("budget",), "off in"),
        (("export",), "serves"),
    ):
        report = run_here(ValidateJob, path, only=only)
        assert report.status == "error" and reason in report.error
    done = sceneproof("validate", path, "--only", "shape", "--skip", "shape")
    assert done.returncode == 2 and "no check is left" in done.stderr
    # These looked, and a still scene without lights holds nothing that could be wrong for them.
    assert validate(path, only=("motion", "shadow", "budget")).status == "passed"


@pytest.mark.parametrize("on_screen", ["Shot", "Scratch"])
def test_a_shot_with_a_linked_background_set_is_covered(tmp_path, on_screen):
    add("cube")
    bpy.context.scene.name = "Set"
    library = save(tmp_path / "set.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.scenes = ["Set"]
    bpy.context.scene.name, bpy.context.scene.background_set = "Shot", linked.scenes[0]
    bpy.context.window.scene = sky = bpy.data.scenes.new("Sky")
    sky.world = bpy.data.worlds.new("Dusk")
    add_camera((5, 5, 5))
    bpy.context.window.scene = bpy.data.scenes.new("Scratch")
    bpy.ops.object.armature_add()
    bpy.context.window.scene = bpy.data.scenes[on_screen]
    approve(shot := save(tmp_path / "shot.blend"), **ONLY)
    assert approved_objects(default_folder(shot)) == {on_screen: [], "Sky": []} | {"Shot": ["Prop"]}
    open_file(library)
    spike()
    save(library)
    assert raised(validate(shot, objects=("Prop",), **ONLY)) == [("shape.changed", "Prop")]


def flipped(name, **options):
    for face in (obj := culled(add("uv_sphere", name, **options))).data.polygons[:60]:
        face.flip()
    return obj


def test_what_is_known_of_an_object_is_known_in_every_scene(tmp_path):
    only = {"only": ("mesh.flipped_faces", "scene.missing")}
    flipped("Rock"), add("cube", location=(9, 0, 0))
    bpy.data.scenes.new("Dawn").collection.objects.link(named())
    approve(path := save(tmp_path / "a.blend"), **only)
    open_file(path)
    for scene in (bpy.data.scenes["Dawn"], night := bpy.data.scenes.new("Night")):
        scene.collection.objects.link(named("Rock"))
    bpy.context.window.scene = night
    flipped("New", segments=24).location.y = 9
    assert [name for _, name in raised(validate(save(path), **only))] == ["New"]


def test_every_scene_of_a_gltf_is_covered(tmp_path):
    add("cube")
    bpy.context.window.scene = bpy.data.scenes.new("Two")
    flipped("Rock")
    bpy.context.window.scene = bpy.data.scenes["Scene"]
    bpy.ops.export_scene.gltf(filepath=str(path := tmp_path / "a.glb"))
    spike("Rock")
    bpy.ops.export_scene.gltf(filepath=str(spiked := tmp_path / "b.glb"))
    approve(path, scene="Scene", **ONLY)
    assert validate(path, require_baseline=True, only=("mesh", "scene.added")).status == "passed"
    approve(path, **ONLY)
    assert approved_objects(default_folder(path)) == {"Scene": ["Prop"], "Two": ["Rock"]}
    assert raised(validate(spiked, baseline=default_folder(path), **ONLY)) == [("shape.changed", "Rock")]
    assert raised(run_here(CompareJob, spiked, reference=path, **ONLY)) == [("shape.changed", "Rock")]


LAYOUT = {"only": ("scene.missing", "scene.added")}


@pytest.fixture
def hall(tmp_path):
    add("cube", "Hall")
    approve(path := save_with_baseline_folder(tmp_path / "hall_v1.blend", "//approved"), **LAYOUT)
    open_file(path)
    return path


def test_a_saved_baseline_folder_stays_with_its_file_through_save_as(hall, tmp_path):
    manifest = tmp_path / "approved" / "manifest.json"
    before = manifest.read_bytes()
    add("cone", "Tent", location=(9, 0, 0))
    later, tent = save(tmp_path / "hall_v2.blend"), save(tmp_path / "tent.blend")
    assert "is that of hall_v1.blend" in approve(tent, **LAYOUT).notes[-1]
    assert not validate(tent, require_baseline=True, **LAYOUT).findings
    source = Source(tent, snapshot=shutil.copy(tent, tmp_path / "snapshot.blend"))
    *_, sidebar = worker.work(ApproveJob((source,), baseline=manifest.parent, **LAYOUT), source, tmp_path)
    assert "baseline of hall_v1.blend" in sidebar.error and manifest.read_bytes() == before
    assert "owner" not in read_json(default_folder(tent) / "manifest.json")
    approve(later, **LAYOUT)
    assert read_json(manifest)["owner"] == "../hall_v2.blend"


def test_a_saved_baseline_folder_of_unknown_owner_is_not_replaced_by_other_objects(hall, tmp_path):
    manifest = tmp_path / "approved" / "manifest.json"
    manifest.write_text(re.sub(r'"owner":\n.*', "", manifest.read_text()))
    before = manifest.read_bytes()
    named("Hall").name = "Tent"
    tent = save(tmp_path / "tent.blend")
    assert "--baseline" in run_here(ApproveJob, tent, **LAYOUT).error and manifest.read_bytes() == before
    approve(tent, baseline=manifest.parent, **LAYOUT)
    assert approved_objects(manifest.parent) == {"Scene": ["Tent"]}


@pytest.mark.parametrize(
    ("approved", "file", "named"),
    [
        (["h_v001", "h_v009"], "h_v002_jd", "h_v001"),
        (["h"], "h1", "h"),
        (["h_001", "hall"], "h_002", "h_001"),
        (["sh010_v003"], "sh020_v004", None),
    ],
)
def test_a_near_neighbours_baseline_is_named(tmp_path, approved, file, named):
    for name in approved:
        (folder := tmp_path / f"{name}.blend.sceneproof").mkdir()
        (folder / "manifest.json").touch()
    add("cube")
    (note,) = validate(save(tmp_path / f"{file}.blend"), only=("shape", "mesh.non_finite")).notes
    assert (
        f"{named}.blend.sceneproof is this file's, pass it as --baseline" in note
        if named
        else "--" not in note
    )


def test_two_files_that_are_first_approved_together_do_not_share_their_saved_folder(tmp_path):
    prop = add("cube", "Hall")
    save_with_baseline_folder(tmp_path / "hall.blend", "//approved")
    prop.name = "Tent"
    save(tmp_path / "tent.blend")
    assert sceneproof("approve", tmp_path, "--only", "scene.missing", "--jobs", "2").returncode == 0
    approved = [approved_objects(path.parent)["Scene"] for path in tmp_path.glob("*/manifest.json")]
    assert sorted(approved) == [["Hall"], ["Tent"]]
