"""Simulations write nothing into the user's folders, and their bakes are still read."""

import shutil
import tempfile
from pathlib import Path

import bpy
import pytest
from workshop import add, approve, named, new_file, open_file, raised, save, validate

from sceneproof.capture.files.snapshot import take_snapshot
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.process.opened_file import OpenedFile
from sceneproof.pipeline.verb_jobs import ValidateJob

pytestmark = pytest.mark.capture
UNRENDERED = ("scene.moved", "motion")


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def cloth_on_disk(path):
    new_file()
    bpy.context.scene.frame_end = 6
    cloth = add("grid", x_subdivisions=2, y_subdivisions=2)
    cloth.vertex_groups.new(name="Pin").add([0], 1, "REPLACE")
    modifier = cloth.modifiers.new("Cloth", "CLOTH")
    modifier.settings.vertex_group_mass, modifier.point_cache.frame_end = "Pin", 6
    save(path)
    modifier.point_cache.use_disk_cache = True
    return modifier.point_cache


def cache_that_was_not_copied(path):
    cloth_on_disk(path)
    bpy.context.scene.frame_set(2)
    save(path)
    shutil.rmtree(path.with_name("blendcache_scene"))


def external_cache(path):
    cache = cloth_on_disk(path)
    cache.filepath, cache.use_external = str(path.with_name("elsewhere")), True
    for frame in (1, 2, 3):
        bpy.context.scene.frame_set(frame)
    save(path)


def fluid(path):
    new_file()
    modifier = add("cube").modifiers.new("Fluid", "FLUID")
    modifier.fluid_type = "DOMAIN"
    modifier.domain_settings.cache_directory, modifier.domain_settings.cache_type = "//smoke", "REPLAY"
    # Saving in the usual way would evaluate it.
    bpy.data.libraries.write(str(path), {bpy.context.scene})
    path.with_name("smoke").joinpath("config").mkdir(parents=True)
    path.with_name("smoke").joinpath("config", "config_0009.uni").touch()


@pytest.mark.parametrize("build", [cache_that_was_not_copied, external_cache, fluid])
def test_nothing_is_written_from_the_moment_that_the_file_opens(tmp_path, tmp_path_factory, build):
    build(path := tmp_path / "scene.blend")
    before, baseline = files(tmp_path), tmp_path_factory.mktemp("baseline")
    approve(path, baseline=baseline, only=UNRENDERED)
    report = validate(path, baseline=baseline, only=UNRENDERED)
    assert files(tmp_path) == before and raised(report) == []
    assert any("fluid of 'Prop' was not judged" in note for note in report.notes) == (build is fluid)


@pytest.mark.parametrize("build", [cache_that_was_not_copied, fluid])
def test_a_copy_that_a_tool_saves_has_the_authors_settings(tmp_path, build):
    build(path := tmp_path / "scene.blend")
    source = Source(path)
    OpenedFile(ValidateJob((source,)), source, tmp_path / "scratch")
    bpy.ops.wm.save_as_mainfile(filepath=str(copy := tmp_path / "copy.blend"), copy=True)
    assert {entry.name for entry in tmp_path.iterdir()} <= {"scene.blend", "copy.blend", "scratch", "smoke"}
    new_file()
    with bpy.data.libraries.load(str(copy)) as (_, wanted):
        wanted.objects = ["Prop"]
    (modifier,) = named().modifiers
    assert modifier.show_render and not named().hide_render
    if build is fluid:
        assert "smoke" in modifier.domain_settings.cache_directory
    else:
        assert not modifier.point_cache.use_external and not modifier.point_cache.filepath
    new_file()


def test_a_snapshot_finds_the_bake_on_disk(tmp_path):
    cloth_on_disk(path := tmp_path / "scene.blend")
    bpy.ops.ptcache.bake_all()
    bpy.context.scene.frame_set(6)
    approve(save(path), only=("shape",))
    open_file(path)
    before = files(tmp_path)
    with tempfile.TemporaryDirectory() as folder:
        source = Source(path, take_snapshot(Path(folder)))
        *_, report = worker.work(ValidateJob((source,), only=("shape",)), source, Path(folder))
    assert report.status == "passed" and files(tmp_path) == before
