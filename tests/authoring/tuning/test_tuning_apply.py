"""`tune apply` changes the tuned values and nothing else, wherever the study and the scene have gone."""

import json
import shutil

import bpy
import pytest
from crowd_server import Server, new_study, small_cycles, tune
from rna_state import differences
from workshop import add, add_texture, named, new_file, open_file, save

from sceneproof.authoring.swimmer.swimmer_rig import catch_up
from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.study import StudyFolder

pytestmark = pytest.mark.usefixtures("empty_file")
TUNED = {'lights["Key"].energy', 'lights["Key"].diffuse_factor'}


def rate_one(study):
    folder = StudyFolder(study)
    with Crowd(folder.read(), folder.database) as crowd:
        crowd.rate("desktop", crowd.serve("desktop"), 5)


def new_preview(study):
    shutil.rmtree(study / "previews")
    with Server(study) as server:
        return server.ask(f"/api/previews/{server.candidate()['id']}")[1]


def is_whole(preview):
    return b'"baseColorTexture"' in preview and b'"Linked"' in preview


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    """A rated study, beside a scene with a texture, a library and every setting that capturing changes."""
    new_file()
    (folder := tmp_path_factory.mktemp("apply") / "project").mkdir()
    (folder / "blendcache_hall").mkdir()
    (folder / "blendcache_hall" / "bake.bphys").touch()
    add("cube", "Linked", location=(4, 0, 0))
    save(folder / "library.blend")
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    save(folder / "hall.blend")
    scene = bpy.context.scene
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True, relative=True) as (_, linked):
        linked.objects = ["Linked"]
    scene.collection.objects.link(linked.objects[0])
    add_texture(add("cube"), folder / "albedo.png")
    scene.collection.objects.link(bpy.data.objects.new("Key", bpy.data.lights.new("Key", "POINT")))
    named("Key").location = (2, -3, 3)
    small_cycles()
    for name in ("compositing", "sequencer", "freestyle", "stamp", "border", "multiview", "single_layer"):
        setattr(scene.render, f"use_{name}", True)
    scene.frame_set(3, subframe=0.5)
    bpy.data.workspaces[0].name = "Mine"
    bpy.ops.file.make_paths_relative()
    bpy.ops.object.mode_set(mode="EDIT")
    save(folder / "hall.blend")
    names = "energy=200:900:100", "diffuse_factor=0:1", "specular_factor=0:1"
    options = (f'--parameter=lights["Key"].{name}' for name in names)
    locks = "--lock=Key: Diffuse Factor=0.5", "--lock=Key: Specular Factor"
    rate_one(new_study(folder / "study", "--scene", folder / "hall.blend", *options, *locks))
    return folder.rename(folder.with_name("pristine"))


@pytest.fixture
def project(pristine):
    """Back in the place where the study was made."""
    yield (folder := shutil.copytree(pristine, pristine.with_name("project"), symlinks=True))
    shutil.rmtree(folder, ignore_errors=True)


def test_only_tuned_values_differ_and_no_work_is_replaced(project, capsys):
    study, scene, best = project / "study", project / "hall.blend", project / "study" / "best.blend"
    assert tune("apply", study) == 0
    assert differences(scene, best) == TUNED and (study / "blendcache_best" / "bake.bphys").exists()

    open_file(scene)
    bpy.ops.object.mode_set(mode="OBJECT")
    add("cone", "Later", location=(0, 5, 0))
    bpy.data.lights["Key"].specular_factor = 0.25
    bpy.context.window.scene = bpy.data.scenes.new("On show")
    save(scene)
    assert tune("apply", study) == 0 and "those edits are kept" in capsys.readouterr().out
    assert differences(scene, best) == TUNED

    add("cone", "Polish")
    polished = save(best).read_bytes()
    assert tune("apply", study) == 2 and "--overwrite" in capsys.readouterr().err
    assert best.read_bytes() == polished
    assert tune("apply", study, "--overwrite") == 0 and best.read_bytes() != polished
    assert tune("apply", study, "--overwrite", "--output", project / "library.blend") == 2
    assert not list(project.rglob("*.blend1"))

    open_file(scene)
    bpy.data.lights["Key"].keyframe_insert("energy")
    save(scene)
    assert tune("apply", study) == 2 and "animated or driven" in capsys.readouterr().err


def test_files_are_found_after_the_project_or_the_study_has_moved(project, tmp_path, capsys):
    moved = shutil.move(project, tmp_path / "moved")
    assert tune("apply", moved / "study") == 0
    assert differences(moved / "hall.blend", moved / "study" / "best.blend") == TUNED
    assert is_whole(new_preview(moved / "study"))

    (moved / "hall.blend").rename(moved / "hall_2.blend")
    assert tune("apply", moved / "study") == 0 and "older copy is used" in capsys.readouterr().out
    (moved / "hall_2.blend").rename(moved / "hall.blend")

    shutil.move(moved, project)
    study = shutil.move(project / "study", tmp_path / "far" / "away" / "study")
    # As the first release wrote it.
    plain = json.loads((study / "study.json").read_text())
    del plain["id"], plain["scene"]["relative_path"]
    (study / "study.json").write_text(json.dumps(plain))
    assert tune("apply", study) == 0
    assert differences(project / "hall.blend", study / "best.blend") == TUNED
    assert is_whole(new_preview(study))

    (project / "hall.blend").unlink()
    assert tune("apply", study) == 2 and "albedo.png" in capsys.readouterr().err


def test_a_swimmer_study_changes_only_the_swimmers_of_a_scene(tmp_path):
    study, pod = new_study(tmp_path / "study", "--swimmer", "--optimiser=genetic"), tmp_path / "pod.blend"
    rate_one(study)
    assert tune("apply", study, "--output", pod) == 0
    open_file(pod)
    named("Swimmer")["default_speed"], bpy.context.scene.frame_end = 4.999, 5
    catch_up(bpy.context.scene)
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH"] + list(bpy.data.meshes))
    bpy.context.view_layer.objects.active = named("Swimmer")
    bpy.ops.object.mode_set(mode="POSE")
    save(pod)
    assert tune("apply", study, "--scene", pod) == 0
    changed = differences(pod, study / "best.blend")
    assert 'objects["Swimmer"]["default_speed"]' in changed
    assert {path.partition("[")[0] for path in changed} <= {"objects", "actions"}


def test_a_report_replaces_only_a_report(tmp_path, capsys):
    study, page = new_study(tmp_path / "study"), tmp_path / "index.html"
    page.write_text("Ours")
    assert tune("report", study, "--output", tmp_path) == 2 and page.read_text() == "Ours"
    assert "index.html" in capsys.readouterr().err
    page.unlink()
    assert [tune("report", study, "--output", tmp_path) for _ in range(2)] == [0, 0]
