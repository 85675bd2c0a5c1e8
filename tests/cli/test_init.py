"""`sceneproof init`."""

import re

import pytest
from git_repository import git

from sceneproof.cli.entry import main
from sceneproof.pipeline.checking.rules import rules_for
from sceneproof.pipeline.verb_jobs import ValidateJob

WORKFLOW = ".github/workflows/sceneproof.yml"


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_new_project_works_as_it_is_and_with_its_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git(tmp_path, "init")
    assert main(["init", "--profile", "Unreal"]) == 0
    assert set(files_in(tmp_path)) == {"sceneproof.toml", ".gitattributes", WORKFLOW}
    assert "eol: lf" in git(tmp_path, "check-attr", "eol", "art/a.blend.sceneproof/manifest.json")
    profile = rules_for(ValidateJob(()), tmp_path / "a.blend").profile
    assert (profile.name, profile.rules) == ("unreal", {})

    path = tmp_path / "sceneproof.toml"
    path.write_text(re.sub(r"^# (?=\[|[\w.]+ = )", "", path.read_text(), flags=re.M))
    profile = rules_for(ValidateJob(()), tmp_path / "a.blend").profile
    assert [rule.name for rule in profile.rules] == ["Props", "Static meshes", "Characters"]
    before = files_in(tmp_path)
    assert main(["init", "--profile", "godot"]) == 0
    assert files_in(tmp_path) == before


def test_what_a_project_has_is_kept(tmp_path, capsys):
    git(tmp_path, "init")
    (tmp_path / "art").mkdir()
    own = {".gitlab-ci.yml": b"build:\n  script: make\n", "art/.gitattributes": b"*.c text\r\n*.blend binary"}
    for name, content in own.items():
        (tmp_path / name).write_bytes(content)
    assert main(["init", str(tmp_path / "art"), "--pre-commit"]) == 0
    now = files_in(tmp_path)
    assert set(now) == {*own, "art/sceneproof.toml", ".gitlab/sceneproof.yml", ".pre-commit-config.yaml"}
    assert now[".gitlab-ci.yml"] == own[".gitlab-ci.yml"] and "include" in capsys.readouterr().out
    assert now["art/.gitattributes"].startswith(own["art/.gitattributes"] + b"\r\n# SceneProof")
    assert b"\n" not in now["art/.gitattributes"].replace(b"\r\n", b"")


@pytest.mark.parametrize(("ci", "expected"), [("gitlab", {".gitlab-ci.yml"}), ("none", set())])
def test_the_host_can_be_chosen(tmp_path, ci, expected):
    assert main(["init", str(tmp_path / "new game"), "--ci", ci]) == 0
    assert set(files_in(tmp_path / "new game")) == {"sceneproof.toml", ".gitattributes", *expected}


def test_a_scene_is_no_folder(tmp_path, capsys):
    (tmp_path / "a.blend").write_bytes(b"kept")
    assert main(["init", str(tmp_path / "a.blend")]) == 2
    assert "is a file" in capsys.readouterr().err and files_in(tmp_path) == {"a.blend": b"kept"}
