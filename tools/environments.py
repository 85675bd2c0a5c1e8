"""Finds a Python for which bpy exists, and installs the project into a virtual environment of it."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Target(NamedTuple):
    python: str
    bpy: str


LTS = Target("3.11", "bpy==4.5.*")
NEWEST = Target("3.13", "bpy")


def find_python(target: Target) -> str | None:
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    commands = [
        [sys.executable],
        [f"python{target.python}"],
        ["py", f"-{target.python}"],
        *([str(path)] for path in sorted(pyenv.glob(f"versions/{target.python}.*/bin/python"), reverse=True)),
    ]
    question = "import sys; print('%d.%d' % sys.version_info[:2], sys.executable)"
    for command in commands:
        if shutil.which(command[0]):
            answer = subprocess.run([*command, "-c", question], capture_output=True, text=True).stdout
            version, _, executable = answer.strip().partition(" ")
            if version == target.python:
                return executable
    return None


def first_available() -> Target:
    for target in (LTS, NEWEST):
        if find_python(target):
            return target
    sys.exit(
        f"bpy is only built for Python {LTS.python} and {NEWEST.python}, and this is "
        f"{sys.version_info[0]}.{sys.version_info[1]}. Install Python {LTS.python} (from python.org, or with "
        f"'pyenv install {LTS.python}' or 'uv python install {LTS.python}') and run this command again."
    )


def prepare(target: Target, extra: str = "") -> Path:
    """The environment's Python. Nothing is installed again until pyproject.toml changes."""
    folder = ROOT / f".venv{target.python}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = folder / f"installed-{extra or 'plain'}"
    wanted = hashlib.sha256(
        repr((target, ROOT)).encode() + (ROOT / "pyproject.toml").read_bytes()
    ).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return python
    print(f"Installing {target.bpy} and the project into {folder.name} (about 1 GB)...", flush=True)
    if not python.exists() and subprocess.call([find_python(target) or "", "-m", "venv", str(folder)]):
        shutil.rmtree(folder, ignore_errors=True)
        sys.exit(
            f"Python {target.python} cannot make a virtual environment. On Debian, install python3-venv."
        )
    project = f"{ROOT}[{extra}]" if extra else str(ROOT)
    _succeed(
        [python, "-m", "pip", "install", target.bpy, "-e", project], "pip could not install the project."
    )
    _succeed(
        [python, "-c", "import bpy, os; os._exit(0)"],
        "bpy does not load. It needs X11 and GL libraries even without a display. On Debian or Ubuntu:\n"
        "  apt-get install libgl1 libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1",
    )
    stamp.write_text(wanted)
    return python


def _succeed(command: list[str | Path], advice: str) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout[-3000:]}\n{advice}")
