"""The command line and the Python API, each with its real worker process."""

import os
import shutil
import sys

import bpy
import pytest
from workshop import SAMPLES, add, new_file, read_json, save, sceneproof

import sceneproof as api
from sceneproof.cli import progress_bar
from sceneproof.cli.entry import main
from sceneproof.detectors.registry import all_checks, families_of

ROADSIDE_DAMAGE = {
    ("shape.changed", "Car", "error"),
    ("color.changed", "Palm", "error"),
    ("color.changed", "Windmill", "error"),
    ("scene.missing", "Crate", "error"),
    ("scene.added", "Cone", "warning"),
    ("scene.moved", "Signpost", "warning"),
}


@pytest.fixture
def cube(tmp_path):
    new_file()
    add("cube")
    return save(tmp_path / "cube.blend")


@pytest.mark.capture
def test_sample_scene_end_to_end(tmp_path):
    folder = shutil.copytree(SAMPLES, tmp_path / "Straße 道")
    clean, damaged = folder / "roadside.blend", folder / "roadside_damaged.blend"
    contents = [clean.read_bytes(), damaged.read_bytes()]
    approval = sceneproof("approve", clean)
    assert (approval.returncode, approval.stderr) == (0, "")
    baseline = folder / "roadside.blend.sceneproof"
    done = sceneproof("validate", clean, damaged, "--baseline", baseline, "--json", tmp_path / "report.json")
    assert (done.returncode, done.stderr) == (1, "")
    assert "Car: A spike sticks out 50 cm from its top." in done.stdout and "Fra:" not in done.stdout
    # People see the spike and the lost texture once each, though two checks found them.
    assert "mesh.spike finds it too" in done.stdout and "FAILED: 4 errors, 2 warnings" in done.stdout
    good, bad = read_json(tmp_path / "report.json")["files"]
    assert (good["status"], good["findings"], bad["status"]) == ("passed", [], "failed")
    assert {(f["check"], f["object"], f["severity"]) for f in bad["findings"]} == ROADSIDE_DAMAGE | {
        ("mesh.spike", "Car", "error"),
        ("texture.missing", "Windmill", "error"),
    }
    assert [clean.read_bytes(), damaged.read_bytes()] == contents


def test_each_bad_file_gets_one_line_and_never_stops_the_others(cube, tmp_path):
    bad = {
        "absent.blend": (None, "no such file"),
        "empty.blend": (b"", "the file is empty"),
        "noise.blend": (bytes(range(256)), "Blender cannot read it"),
        "cut.blend": (cube.read_bytes()[:3000], "truncated"),
        "pointer.blend": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        "notes.txt": (b"hello", "not supported"),
        **{
            f"noise.{suffix}": (bytes(range(256)), "Blender")
            for suffix in ("glb", "fbx", "obj", "stl", "ply", "usd")
        },
    }
    for name, (content, _) in bad.items():
        if content is not None:
            (tmp_path / name).write_bytes(content)
    done = sceneproof("validate", *bad, cube.name, "--json", "report.json", cwd=tmp_path)
    assert done.returncode == 2
    for line, (name, (_, cause)) in zip(done.stderr.splitlines(), bad.items(), strict=True):
        assert line.startswith(f"sceneproof: {name}: ") and cause in line
    *failed, last = read_json(tmp_path / "report.json")["files"]
    assert {entry["status"] for entry in failed} == {"error"} and last["status"] == "passed"
    assert {"id": "shape.changed", "status": "skipped", "reason": "there is no baseline"} in last["checks"]
    assert "Nothing was compared" in done.stdout


@pytest.mark.parametrize("flags", [("--require-baseline",), ("--baseline", "nowhere")])
def test_baseline_that_was_asked_for_must_exist(cube, flags, capsys):
    assert main(["validate", str(cube), *flags]) == 2
    assert "there is no baseline in" in capsys.readouterr().err


def test_warnings_fail_only_when_asked(cube):
    api.approve(cube)
    bpy.context.object.location.z = 1
    report = api.validate(save(cube))
    assert report.passed and [(f.check, f.severity) for f in report.findings] == [("scene.moved", "warning")]
    assert main(["validate", str(cube), "--fail-on", "warning"]) == 1


def test_api_raises_only_when_it_cannot_approve(tmp_path):
    with pytest.raises(api.SceneProofError, match=r"gone\.blend: no such file"):
        api.approve(tmp_path / "gone.blend")
    report = api.validate(tmp_path / "gone.blend")
    assert (report.exit_code, report.files[0].status, report.files[0].error) == (2, "error", "no such file")


def test_scripts_in_the_file_run_only_when_asked(cube, tmp_path):
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    script.use_module = True
    api.validate(save(cube))
    assert not (tmp_path / "ran").exists()
    api.validate(cube, allow_scripts=True)
    assert (tmp_path / "ran").exists()


def test_crashed_worker_costs_only_its_file(cube, tmp_path):
    script = bpy.data.texts.new("crash.py")
    script.write("import os; os._exit(9)")
    script.use_module = True
    first, second = api.validate(save(tmp_path / "crash.blend"), cube, allow_scripts=True).files
    assert first.error.startswith("Blender stopped with exit code 9") and second.status == "passed"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["validate"], "name the FILE"),
        (["validate", "a.blend", "--only", "shap"], "Did you mean 'shape'?"),
        (["validate", "a.blend", "--fail-on", "info"], "invalid choice"),
        (["approve", "a.blend", "b.blend", "--baseline", "both"], "name one FILE"),
        (["checks", "colour.changed"], "Did you mean 'color.changed'?"),
        (["frobnicate"], "invalid choice"),
    ],
)
def test_bad_arguments(arguments, cause, capsys):
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_only_and_skip_take_every_family(cube, tmp_path):
    only = ",".join(families_of(all_checks()))
    skip = ",".join(family for family in families_of(all_checks()) if family != "shape")
    assert main(["approve", str(cube), "--only", "shape"]) == 0
    assert (
        main(["validate", str(cube), "--only", only, "--skip", skip, "--json", str(tmp_path / "r.json")]) == 0
    )
    assert [check["id"] for check in read_json(tmp_path / "r.json")["files"][0]["checks"]] == [
        "shape.changed"
    ]


def test_checks_lists_and_explains(capsys):
    assert main(["checks"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == [c.id for c in all_checks()]
    assert main(["checks", "color.changed"]) == 0
    assert 'distance = "bhattacharyya"' in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_bar_on_a_terminal(cube, monkeypatch):
    reader, writer = os.openpty()
    with os.fdopen(writer, "w") as terminal:
        monkeypatch.setattr(sys, "stderr", terminal)
        assert main(["approve", str(cube), "--only", "shape"]) == 0
        shown = os.read(reader, 4096).decode()
    os.close(reader)
    assert "% Sweeping Prop" in shown and "\n" not in shown


def test_a_log_gets_a_sign_of_life_after_a_long_silence(cube, monkeypatch, capsys):
    monkeypatch.setattr(progress_bar, "_SILENT_SECONDS", 0)
    assert main(["approve", str(cube), "--only", "shape"]) == 0
    log = capsys.readouterr().err
    assert "0% Sweeping Prop\n" in log and log.endswith(f"100% Finished {cube}\n") and "\r" not in log
