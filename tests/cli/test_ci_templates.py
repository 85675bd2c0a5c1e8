"""The GitHub Action, the GitLab job and the pre-commit hooks: linted, and their commands run."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import bpy
import cv2
import pytest
import yaml
from git_repository import ISOLATED, commit, git
from workshop import ROOT, add, add_texture, approve, blotches, named, new_file, open_file, save

from sceneproof.cli.entry import main
from sceneproof.pipeline.batch.reach import ChangedFiles, ReachJob, changed_files, reached_sources
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.verb_jobs import ValidateJob

TEMPLATES = ROOT / "cli" / "templates"
SCENES = ("level/hall é.blend", "props/crate.blend", "props/rock.blend")
HALL, CRATE, ROCK = SCENES
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the jobs are shell scripts")


def read_yaml(path):
    return yaml.safe_load(path.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The hall links the crate, which has a texture. The rock has a fault, and no baseline."""
    folder = tmp_path_factory.mktemp("project")
    for name in ("level", "props"):
        (folder / name).mkdir()
    new_file()
    add("cube", "Rock").data.vertices[0].co.x = float("nan")
    save(folder / ROCK)
    new_file()
    add_texture(add("plane", "Crate"), folder / "textures" / "wood.png")
    save(folder / CRATE), bpy.ops.file.make_paths_relative(), save(folder / CRATE)
    new_file()
    save(folder / HALL)
    with bpy.data.libraries.load(str(folder / CRATE), link=True, relative=True) as (_, linked):
        linked.objects = ["Crate"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    (folder / "level" / "sceneproof.toml").write_text('extends = "../studio.toml"\n')
    (folder / "studio.toml").write_text("")
    approve(save(folder / HALL))
    shutil.copy(TEMPLATES / "gitattributes", folder / ".gitattributes")
    commit(folder)
    return folder


@pytest.fixture
def project(original, tmp_path):
    git(tmp_path, "clone", original, "project")
    git(tmp_path / "project", "checkout", "-b", "work")
    return tmp_path / "project"


@pytest.fixture
def environment(tmp_path):
    (program := tmp_path / "bin" / "sceneproof").parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m sceneproof "$@"\n')
    program.chmod(0o755)
    path = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | ISOLATED | {"PATH": path, "PRE_COMMIT_HOME": str(tmp_path / "hooks")}


def repaint(project):
    cv2.imwrite(str(project / "textures" / "wood.png"), blotches(seed=7))


def run(command, project, environment):
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8")


def suites_in(report):
    return {suite.get("name"): int(suite.get("failures")) for suite in ElementTree.parse(report).getroot()}


def resave_crate(project):
    open_file(project / CRATE)
    named("Crate").location.x = 1
    save(project / CRATE)


@pytest.mark.parametrize(
    ("change", "reached"),
    [
        (repaint, [HALL, CRATE]),
        (lambda project: (project / "textures" / "wood.png").rename(project / "oak.png"), [HALL, CRATE]),
        (resave_crate, [HALL, CRATE]),
        (lambda project: (project / "studio.toml").write_text("# Stricter\n"), [HALL]),
        (lambda project: (project / "props" / "sceneproof.toml").write_text(""), [CRATE, ROCK]),
        (lambda project: next(project.glob("level/*/looks/*")).unlink(), [HALL]),
        (lambda project: (project / "textures" / "unused.png").write_text(""), []),
    ],
)
def test_what_a_change_reaches(project, tmp_path, change, reached):
    change(project)
    sources = [Source(project / name) for name in SCENES]
    job = ReachJob(changed=changed_files(sources, "origin/main"))
    (scratch := tmp_path / "scratch").mkdir()
    reports = [list(worker.work(job, source, scratch))[-1] for source in sources]
    assert [name for name, file in zip(SCENES, reports, strict=True) if file.status == "failed"] == reached


def test_a_change_to_the_judge_reaches_every_file(tmp_path):
    (copy := tmp_path / ".tools" / "sceneproof" / "pipeline" / "batch").mkdir(parents=True)
    (copy / "reach.py").touch()
    job = ValidateJob(tuple(Source(tmp_path / name) for name in SCENES))
    with_checks = replace(job, check_folders=(tmp_path / "checks",))
    for asked, path in (
        (job, ".tools/sceneproof"),
        (job, ".tools/sceneproof/a.py"),
        (with_checks, "lib/a.py"),
    ):
        assert reached_sources(asked, (tmp_path / path,), 1, None, print, None) == job.sources


def test_a_deleted_tile_reaches_its_image(tmp_path):
    changed = ChangedFiles([tmp_path / "skin.1002.png"])
    assert changed.reach([tmp_path / "skin.1001.png"]) and not changed.reach([tmp_path / "hair.1001.png"])


def test_no_change_passes_and_an_unknown_revision_does_not(project, tmp_path, capsys):
    reports = [
        word for kind in ("json", "junit", "html", "markdown") for word in (f"--{kind}", tmp_path / kind)
    ]
    assert main(["validate", str(project), "--changed-since", "main", *map(str, reports)]) == 0
    assert "can reach 0 of 3 files" in capsys.readouterr().out and all(map(Path.exists, reports[1::2]))
    for revision in ("mian", ""):
        assert main(["validate", str(project), "--changed-since", revision]) == 2
        assert f"no revision '{revision}'" in capsys.readouterr().err


def test_the_action_fails_a_level_whose_linked_texture_changed(project, environment, tmp_path):
    repaint(project), commit(project)
    action = read_yaml(ROOT / "action.yml")
    (step,) = (step for step in action["runs"]["steps"] if step.get("name") == "Validate")
    inputs = {f"${{{{ inputs.{name} }}}}": each["default"] for name, each in action["inputs"].items()}
    inputs |= {
        "${{ inputs.since }}": git(project, "rev-parse", "main"),
        "${{ inputs.arguments }}": "--jobs 1",
    }
    environment |= {name: inputs[value] for name, value in step["env"].items()}
    environment |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    done = run(["bash", "-e", "-o", "pipefail", "-c", step["run"]], project, environment)
    assert done.returncode == 1, done.stderr
    assert suites_in(tmp_path / "sceneproof" / "report.xml") == {HALL: 1, CRATE: 0}
    summary = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert "color.changed" in summary and "No baseline differs" in summary


def test_the_gitlab_job_shows_what_a_merge_request_approved(project, environment):
    job = read_yaml(TEMPLATES / "gitlab-ci.yml")["sceneproof"]
    open_file(project / HALL)
    add("cube", "Pillar", location=(5, 0, 0))
    environment |= job["variables"]
    (brought := project / environment["SCENEPROOF_CACHE"] / "reports" / "0" / "record").parent.mkdir(
        parents=True
    )
    brought.touch()
    approve(save(project / HALL), message="It holds the roof"), commit(project)
    environment |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": git(project, "rev-parse", "main")}
    done = run(["sh", "-e", "-c", *job["script"]], project, environment)
    assert done.returncode == 0, done.stderr
    assert not brought.exists() and any(brought.parents[1].glob("*/*"))
    assert not git(project, "ls-files", "--others", "--exclude-standard", environment["SCENEPROOF_CACHE"])
    assert suites_in(project / job["artifacts"]["reports"]["junit"]) == {HALL: 0}
    assert "It holds the roof" in (project / ".reports" / "approved.md").read_text(encoding="utf-8")


def test_the_hook_stops_a_commit_for_what_is_staged(project, environment):
    shutil.copy(TEMPLATES / "pre-commit-config.yaml", project / ".pre-commit-config.yaml")
    commit(project)
    assert run([sys.executable, "-m", "pre_commit", "install"], project, environment).returncode == 0
    git(project, "rm", "textures/wood.png")
    done = run(["git", "commit", "-m", "Tidy up"], project, environment)
    assert done.returncode and "can reach 2 of 3 files" in done.stderr and "texture.missing" in done.stderr
    (local,) = read_yaml(TEMPLATES / "pre-commit-config.yaml")["repos"][0]["hooks"]
    for hook in read_yaml(ROOT / ".pre-commit-hooks.yaml"):
        assert all(hook[key] == local[key] for key in ("entry", "args", "always_run", "pass_filenames"))


@pytest.mark.parametrize(
    "command",
    [
        ("check_jsonschema", "--builtin-schema", "github-actions", ROOT / "action.yml"),
        ("check_jsonschema", "--builtin-schema", "github-workflows", TEMPLATES / "github-workflow.yml"),
        ("check_jsonschema", "--builtin-schema", "gitlab-ci", TEMPLATES / "gitlab-ci.yml"),
        ("pre_commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml"),
        ("pre_commit", "validate-config", TEMPLATES / "pre-commit-config.yaml"),
    ],
    ids=lambda command: command[-1].name,
)
def test_each_fits_its_schema(command, environment):
    done = run([sys.executable, "-m", *command], ROOT, environment)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_accepts_the_workflows_and_the_action(tmp_path):
    for source, target in (
        (TEMPLATES / "github-workflow.yml", ".github/workflows/sceneproof.yml"),
        (ROOT / "action.yml", ".tools/sceneproof/action.yml"),
        (ROOT / ".github" / "workflows" / "ci.yml", ".github/workflows/ci.yml"),
    ):
        (tmp_path / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, tmp_path / target)
    commit(tmp_path)
    done = run(["actionlint"], tmp_path, None)
    assert done.returncode == 0, done.stdout
