"""A real git repository, in which branches edit and approve a scene."""

import os
import shutil
import subprocess

import pytest

IDENTITY = {
    f"GIT_{role}_{key}": "test@example.org" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
}
ISOLATED = IDENTITY | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, check=True):
    if not shutil.which("git"):
        pytest.skip("needs git")
    command = ["git", "-C", str(folder), *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | ISOLATED, capture_output=True, encoding="utf-8")
    assert not (check and done.returncode), done.stdout + done.stderr
    return done.stdout.strip()


def commit(folder):
    if not (folder / ".git").exists():
        git(folder, "init", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "Work")


def on_branch(folder, name, work):
    """It starts from main, and stays checked out."""
    git(folder, "checkout", "-b", name, "main")
    work()
    commit(folder)


def merge(folder, branch):
    """The files in conflict."""
    git(folder, "merge", "--no-edit", branch, check=False)
    return [name for name in git(folder, "diff", "--name-only", "-z", "--diff-filter=U").split("\0") if name]
