"""Folders and patterns, several workers, limits, and runs that resume."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import bpy
import cv2
import psutil
import pytest
from workshop import add, add_texture, approve, blotches, new_file, read_json, run_here, save

from sceneproof.cli.entry import main
from sceneproof.core.findings import FileReport
from sceneproof.pipeline.batch.batch_run import run_batch
from sceneproof.pipeline.batch.find_files import find_sources
from sceneproof.pipeline.batch.journal import FileOutcome, Journal
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Inputs, Source
from sceneproof.pipeline.verb_jobs import ValidateJob

QUICK = ("mesh.non_finite",)
SCENES = ["lib/a.blend", "lib/props [old]/B.BLEND", "lib/props [old]/c.GLB"]
BY_PRODUCTS = [
    "lib/a.blend1", "lib/a.blend@", "lib/a_7_autosave.blend", "lib/._a.blend", "lib/.git/d.blend",
    "lib/a.blend.sceneproof/e.blend", "lib/notes.txt",
]  # fmt: skip


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def cube_with_script(path, code=""):
    new_file()
    add("cube")
    script = bpy.data.texts.new("on_load.py")
    script.write(code)
    script.use_module = True
    path.parent.mkdir(exist_ok=True)
    return save(path)


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["lib"], SCENES),
        (["lib/*"], SCENES),
        (["lib/**", "lib/a.blend"], SCENES),
        (["**/*.blend"], SCENES[:2]),
        (["lib/props [old]/*.glb"], SCENES[2:]),
        (["lib/a.blend", "lib/a.blend1", "lib/a.blend.sceneproof"], SCENES[:1]),
        (["lib/*.fbx", "lib/a.blend"], ["lib/*.fbx", "lib/a.blend"]),
    ],
)
def test_what_names_stand_for(names, found):
    for path in map(Path, SCENES + BY_PRODUCTS):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    if sys.platform != "win32":
        Path("lib/props [old]/loop").symlink_to(".")
    assert [source.path.as_posix() for source in find_sources(map(Path, names))] == found


def test_a_name_that_stands_for_nothing_is_an_error(tmp_path):
    assert run_here(ValidateJob, tmp_path / "*.blend").error == "no scene file matches this pattern"
    assert "no scene file was found in it" in run_here(ValidateJob, tmp_path).error


def test_a_library_with_a_crash_and_a_glutton(tmp_path, capsys):
    scripts = {
        "crash": "import os; os.abort()",
        "glutton": "import time; hoard = b'x' * 2**30; time.sleep(600)",
        # Standard input is not the pipe that brings the worker's orders.
        "sound": "import os, stat; stat.S_ISFIFO(os.fstat(0).st_mode) and os.abort()",
    }
    for name, code in scripts.items():
        cube_with_script(tmp_path / "lib" / f"{name}.blend", code)
    limits = ("--jobs", "2", "--timeout", "5m", "--max-memory", "0.9GB", "--allow-scripts", "--only", *QUICK)
    assert main(["validate", "lib", *limits, "--json", "r.json", "--html", "site/"]) == 2
    crash, glutton, sound = read_json(tmp_path / "r.json")["files"]
    assert "Blender stopped with" in crash["error"] and "memory cap of 922 MB" in glutton["error"]
    printed = capsys.readouterr()
    assert sound["status"] == "passed" and len(printed.err.splitlines()) == 2
    assert printed.out.splitlines()[-3:] == [
        *(f"error   {file['path']}: not checked" for file in (crash, glutton)),
        "3 files: 1 passed, 2 not checked",
    ]
    index, pages = Path("site/index.html").read_text(encoding="utf-8"), list(Path("site/files").iterdir())
    assert len(pages) == 3 and all(f'href="files/{page.name}"' in index for page in pages)


def test_a_hang_is_one_error_with_its_step(tmp_path, capsys):
    """On its own, because a short timeout would also catch a sound file on a busy machine."""
    path = cube_with_script(tmp_path / "hang.blend", "import time; time.sleep(600)")
    assert main(["validate", str(path), "--timeout", "0.5", "--allow-scripts"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "'Opening hang.blend'" in line and "timeout of 0.5 s" in line


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal that a process can catch")
def test_terminating_the_command_ends_a_worker_that_hangs(tmp_path):
    # Like a hang inside Blender, this sleep lets no other thread of Python run.
    hang = "import ctypes, os; os.symlink(str(os.getpid()), 'hung'); ctypes.PyDLL(None).sleep(300)"
    path = cube_with_script(tmp_path / "hang.blend", hang)
    code = "import sys; from sceneproof.cli.entry import main; sys.exit(main())"
    with subprocess.Popen(
        [sys.executable, "-c", code, "validate", path, "--allow-scripts", "--timeout=200"]
    ) as command:
        while not Path("hung").is_symlink():
            assert command.poll() is None
            time.sleep(0.05)
        command.terminate()
    assert command.returncode == 143 and not psutil.pid_exists(int(Path("hung").readlink().name))


def test_a_pattern_after_a_report_flag_overwrites_no_scene(capsys):
    Path("a.GLB").write_text("scene")
    assert main(["validate", "--html", "a.GLB", "b.glb"]) == 2
    assert "would overwrite the scene" in capsys.readouterr().err and Path("a.GLB").read_text() == "scene"


@pytest.mark.parametrize("flag", ["--jobs=0", "--timeout=-1", "--timeout=nan", "--max-memory=lots"])
def test_limits_that_make_no_sense(flag, capsys):
    assert main(["validate", "a.blend", flag]) == 2
    assert flag.partition("=")[0] in capsys.readouterr().err


def test_interrupted_run_resumes(tmp_path):
    first = cube_with_script(tmp_path / "first.blend")
    job = ValidateJob((Source(first), Source(shutil.copy(first, tmp_path / "second.blend"))), only=QUICK)

    def interrupt(event):
        if isinstance(event, FileReport):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), ExitStack() as undo:
        run_batch(job, undo, on_event=interrupt)
    events = []
    with ExitStack() as undo:
        report = run_batch(job, undo, on_event=events.append)
    steps = [getattr(event, "step", "") for event in events]
    assert "Opening second.blend" in steps and "Opening first.blend" not in steps
    assert replace(report.files[0], path="") == replace(report.files[1], path="")
    assert not list((tmp_path / "cache").rglob("*.json"))


def linked_scene(folder):
    """It links an object, whose texture is a file, and has a baseline and a profile that extends another."""
    new_file()
    add_texture(add("cube"), folder / "wood.bmp")
    save(folder / "props.blend")
    new_file()
    with bpy.data.libraries.load(str(folder / "props.blend"), link=True) as (_, loaded):
        loaded.objects = ["Prop"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    (folder / "studio.toml").write_text("")
    (folder / "sceneproof.toml").write_text('extends = "studio.toml"')
    (folder / "level").mkdir()
    approve(save(folder / "level" / "level.blend"), only=("scene.moved",))
    return folder / "level" / "level.blend"


def journalled(job):
    (source,) = job.sources
    with tempfile.TemporaryDirectory() as scratch:
        *_, inputs, report = worker.work(replace(job, lists_inputs=True), source, Path(scratch))
    assert isinstance(inputs, Inputs)
    Journal(job).keep(source, FileOutcome(report, inputs))
    assert Journal(job).finished(source) == report
    return source


def assert_each_edit_is_noticed(job, source, paths):
    for path in paths:
        before = path.exists() and (path.read_bytes(), path.stat())
        path.write_bytes(before[0][:-1] + b"#" if before else b"")
        if before:
            os.utime(path, ns=(before[1].st_atime_ns, before[1].st_mtime_ns))
        assert Journal(job).finished(source) is None, path
        path.write_bytes(before[0]) if before else path.unlink()
    assert Journal(job).finished(source)


def test_no_result_is_reused_once_anything_behind_it_changed(tmp_path, monkeypatch):
    # As after `python -m venv .` in the project's folder.
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    scene = linked_scene(tmp_path)
    job = ValidateJob((Source(scene),), only=QUICK)
    source = journalled(job)
    beside = ["props.blend", "wood.bmp", "studio.toml", "level/sceneproof.toml"]
    manifest = Path(f"{scene}.sceneproof/manifest.json")
    assert_each_edit_is_noticed(job, source, [scene, manifest, *(tmp_path / name for name in beside)])
    assert Journal(replace(job, only=("mesh",))).finished(source) is None


@pytest.mark.parametrize("companion", ["prop.bin", "prop.mtl"])
def test_companions_of_an_imported_file_count_too(tmp_path, companion):
    new_file()
    add("cube")
    if companion.endswith(".bin"):
        path = tmp_path / "prop.gltf"
        bpy.ops.export_scene.gltf(filepath=str(path), export_format="GLTF_SEPARATE")
    else:
        bpy.ops.wm.obj_export(filepath=str(path := tmp_path / "prop.obj"))
    job = ValidateJob((Source(path),), only=QUICK)
    assert_each_edit_is_noticed(job, journalled(job), [tmp_path / companion])


def test_a_scene_saved_during_the_work_makes_no_record_whatever_the_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: 0)
    scene = Source(cube_with_script(tmp_path / "cube.blend"))
    job, events = ValidateJob((scene,), only=QUICK, lists_inputs=True), []
    with tempfile.TemporaryDirectory() as scratch:
        for event in worker.work(job, scene, Path(scratch)):
            events.append(event)
            os.utime(scene.path, (10**9, 10**9))
    assert events[-1].status == "passed" and not any(isinstance(event, Inputs) for event in events)


def test_a_texture_that_changes_during_the_work_makes_no_record(tmp_path):
    scene = Source(linked_scene(tmp_path))
    job, events = ValidateJob((scene,), only=QUICK, lists_inputs=True), []
    with tempfile.TemporaryDirectory() as scratch:
        for event in worker.work(job, scene, Path(scratch)):
            events.append(event)
            cv2.imwrite(str(tmp_path / "wood.bmp"), blotches(len(events)))
    assert events[-1].status == "passed" and not any(isinstance(event, Inputs) for event in events)
