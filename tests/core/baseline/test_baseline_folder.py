"""The baseline folder suits git, survives a kill, and says when it is damaged."""

import json
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import bpy
import cv2
import numpy as np
import pytest
from workshop import (
    AGAINST_BASELINE,
    add,
    add_texture,
    approve,
    blotches,
    named,
    new_file,
    open_file,
    raised,
    read_json,
    run_here,
    save,
    shader,
    validate,
)  # fmt: skip

from sceneproof.core.baseline.appearance import decode, encode
from sceneproof.core.baseline.baseline_folder import Baseline
from sceneproof.pipeline.process.job import Progress, Source
from sceneproof.pipeline.process.supervisor import Run, run_to_end
from sceneproof.pipeline.verb_jobs import ApproveJob, ValidateJob


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    new_file()
    # A bitmap keeps its size whatever its pixels.
    add_texture(add("cube"), folder / "wood.bmp")
    named().modifiers.new("Bevel", "BEVEL").segments = 3
    add("cone", "Cone", location=(4, 0, 0))
    save(folder / "scene.blend")
    bpy.ops.file.make_paths_relative()
    approve(save(folder / "scene.blend"))
    return folder


@pytest.fixture
def scene(original, tmp_path):
    shutil.copytree(original, tmp_path / "copy")
    open_file(tmp_path / "copy" / "scene.blend")
    return tmp_path / "copy" / "scene.blend"


def folder_of(scene):
    return scene.with_name("scene.blend.sceneproof")


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns) for path in files
    }


def spike(name):
    named(name).data.vertices[0].co *= 2


@pytest.mark.parametrize("use_cache", [True, False])
def test_approving_an_unchanged_scene_rewrites_nothing(scene, use_cache):
    before = files_in(scene.parent)
    approve(scene, use_cache=use_cache)
    validate(scene, use_cache=use_cache)
    assert files_in(scene.parent) == before


def test_same_scene_gives_the_same_bytes_anywhere(scene, tmp_path):
    # Bevel's UVs differ in their last bit from one load to the next.
    named().modifiers.clear()
    save(scene)
    elsewhere = shutil.copytree(scene.parent, tmp_path / "elsewhere") / scene.name
    for path in (scene, elsewhere):
        approve(path, baseline=path.with_name("fresh"))
    here, there = (files_in(path.with_name("fresh")) for path in (scene, elsewhere))
    assert here.keys() == there.keys() and all(here[name][0] == there[name][0] for name in here)
    assert read_json(scene.with_name("fresh") / "manifest.json")["format"] == 2


def test_approving_one_object_touches_only_its_files(scene):
    before, old = files_in(folder_of(scene)), Baseline(folder_of(scene)).read().scenes["Scene"]
    spike("Prop"), spike("Cone")
    approve(save(scene), objects=("Cone",))
    after, new = files_in(folder_of(scene)), Baseline(folder_of(scene)).read().scenes["Scene"]
    touched = {name for name in before | after if before.get(name) != after.get(name)}
    own = [
        a for s in (old, new) for a in (s.objects["Cone"].look, *s.records["contract"]["Cone"].files.values())
    ]
    # The baseline is no longer that of one file.
    assert {name for name in touched if not name.startswith("whole/")} == {
        "manifest.json",
        *(f"looks/{address}.npz" for address in own),
    }
    assert new.objects["Prop"] == old.objects["Prop"]
    assert raised(validate(scene, only=AGAINST_BASELINE)) == [("shape.changed", "Prop")]


def test_approving_by_name_accepts_a_deletion_and_a_rename(scene):
    bpy.data.objects.remove(named("Cone"))
    named().name = "Crate"
    approve(save(scene), objects=("Cone", "Crate"))
    assert list(Baseline(folder_of(scene)).read().scenes["Scene"].objects) == ["Crate"]


@pytest.mark.parametrize("verb", [ApproveJob, ValidateJob])
def test_unknown_object_gets_the_nearest_name(scene, verb):
    assert (
        run_here(verb, scene, objects=("Cine",)).error
        == "it has no object named 'Cine'. Did you mean 'Cone'?"
    )


def test_texture_edited_on_disk_with_its_size_and_date_kept(scene):
    texture = scene.with_name("wood.bmp")
    stat = texture.stat()
    cv2.imwrite(str(texture), blotches(seed=5))
    os.utime(texture, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert texture.stat().st_size == stat.st_size
    (finding,) = validate(scene, only=AGAINST_BASELINE).findings
    assert (finding.check, finding.cause) == ("color.changed", "the pixels of wood.bmp changed")


def test_killed_approval_leaves_the_old_baseline_whole(scene):
    before = files_in(folder_of(scene))
    for index in range(12):
        add("uv_sphere", f"Ball{index}", radius=1 + index / 10, location=(0, 4 + 5 * index, 0))
    with Run(ApproveJob((Source(save(scene)),), only=AGAINST_BASELINE)) as run:
        while not any(
            isinstance(e, Progress) and e.step.startswith("Sweeping") and e.done > 1 for e in run.poll()
        ):
            assert not run.is_done
            time.sleep(0.01)
    after = files_in(folder_of(scene))
    assert len(after) > len(before) and all(after[name] == file for name, file in before.items())
    assert {check for check, _ in raised(validate(scene, only=AGAINST_BASELINE))} == {"scene.added"}
    approve(scene, objects=("Cone",))
    assert {
        name for name in files_in(folder_of(scene)).keys() ^ before.keys() if "whole/" not in name
    } == set()


def test_scenes_are_approved_apart_and_found_again(scene):
    first = bpy.context.scene
    bpy.context.window.scene = bpy.data.scenes.new("Menu")
    add("monkey", "Logo")
    first.name = "Level"
    save(scene)
    assert "Compared 2 objects" in validate(scene, scene="Level").notes[-1]
    approve(scene, scene="Level"), approve(scene, scene="Menu")
    assert {name: list(s.objects) for name, s in Baseline(folder_of(scene)).read().scenes.items()} == {
        "Level": ["Cone", "Prop"],
        "Menu": ["Logo"],
    }


def test_another_scene_on_screen_does_not_change_what_is_validated(scene):
    spike("Cone")
    bpy.context.window.scene = bpy.data.scenes.new("Scratch")
    assert raised(validate(save(scene), only=AGAINST_BASELINE)) == [("shape.changed", "Cone")]


def first_look(folder):
    return folder / "looks" / f"{min(entry.look for entry in Baseline(folder).read().entries)}.npz"


def edit_manifest(folder, change):
    manifest = read_json(folder / "manifest.json")
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def cone(manifest):
    return manifest["scenes"]["Scene"]["objects"]["Cone"]


DAMAGE = {
    "manifest.json cannot be read": lambda folder: (folder / "manifest.json").write_text("{"),
    "merge conflict in manifest.json": lambda folder: (folder / "manifest.json").write_text("<<<<<<< HEAD"),
    "not a SceneProof manifest": lambda folder: (folder / "manifest.json").write_text("[]"),
    "manifest.json is missing": lambda folder: (folder / "manifest.json").unlink(),
    ".npz is missing": lambda folder: first_look(folder).unlink(),
    ".npz is corrupt": lambda folder: (look := first_look(folder)).write_bytes(look.read_bytes()[:-9]),
    "Git LFS pointer": lambda folder: first_look(folder).write_text(
        "version https://git-lfs.github.com/spec/v1"
    ),
    "has format 3": lambda folder: edit_manifest(folder, lambda manifest: manifest.update(format=3)),
    "'Cone' lacks 'rows'": lambda folder: edit_manifest(folder, lambda manifest: cone(manifest).pop("rows")),
    "other than its address": lambda folder: edit_manifest(
        folder, lambda m: cone(m).update(look="../../scene")
    ),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named(scene, cause):
    DAMAGE[cause](folder_of(scene))
    report = run_here(ValidateJob, scene)
    assert report.status == "error" and cause in report.error
    assert str(folder_of(scene)) in report.error and "\n" not in report.error and "delete" not in report.error


def test_approving_again_mends_a_lost_look(scene):
    first_look(folder_of(scene)).write_bytes(b"")
    approve(scene)
    assert validate(scene, only=AGAINST_BASELINE, use_cache=False).findings == ()


def test_approval_never_overwrites_a_newer_format(scene):
    DAMAGE["has format 3"](folder_of(scene))
    before = files_in(folder_of(scene))
    assert "Update SceneProof" in run_here(ApproveJob, scene).error
    assert files_in(folder_of(scene)) == before


def test_approval_without_sweeps_keeps_the_approved_look(scene):
    shader(named("Cone")).inputs["Base Color"].default_value = (0, 0, 1, 1)
    named("Cone").location.z = 3
    approve(save(scene), skip=("shape", "color"))
    assert raised(validate(scene, only=AGAINST_BASELINE)) == [("color.changed", "Cone")]


def test_stored_look_survives_the_round_trip(scene):
    content = first_look(folder_of(scene)).read_bytes()
    look = decode(content)
    assert np.array_equal(decode(encode(look, error=0)).sweep.lit, look.sweep.lit)
    assert np.abs(look.sweep.points(look.sweep.covered)).max() == pytest.approx(1, abs=0.005)


@pytest.mark.parametrize("approved_frame", [5, -5])
def test_saving_at_another_frame_changes_nothing(scene, approved_frame):
    bpy.context.preferences.edit.use_negative_frames = False
    for frame, height in ((-10, 0), (20, 5)):
        named().location.z = height
        named().keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(approved_frame)
    approve(save(scene), only=AGAINST_BASELINE)
    open_file(scene)
    bpy.context.scene.frame_set(15)
    report = validate(save(scene), only=AGAINST_BASELINE)
    assert report.findings == () and f"at frame {approved_frame}," in report.notes[0]


def test_no_thread_runs_beside_the_survey(scene):
    """Blender would crash now and then."""
    before, beside = set(threading.enumerate()), []

    @bpy.app.handlers.persistent
    def count_threads(*_):
        beside.append(set(threading.enumerate()) - before)

    bpy.app.handlers.render_pre.append(count_threads)
    try:
        validate(scene, only=AGAINST_BASELINE)
    finally:
        bpy.app.handlers.render_pre.remove(count_threads)
    assert beside and not any(beside)


def test_two_approvals_at_once_leave_one_of_them_whole(scene):
    spike("Cone")
    other = save(scene.with_name("other.blend"))
    spike("Prop")
    save(scene)
    options = {"baseline": folder_of(scene), "only": ("shape",)}
    first, second = (ApproveJob((Source(path),), **options) for path in (scene, other))
    with ThreadPoolExecutor() as pool:
        assert all(report.passed for report in pool.map(run_to_end, (first, second)))
    assert sorted(len(raised(validate(path, **options))) for path in (scene, other)) == [0, 1]
    looks = {path.stem for path in folder_of(scene).rglob("*") if path.is_file() and path.suffix != ".json"}
    assert looks == Baseline(folder_of(scene)).read().addresses
