"""Builds the extension's zips, with their wheels, and has Blender validate each.

Blender's own builder comes with the bpy module. `python3 tools/dev.py package` sets that up.
"""

import argparse
import hashlib
import importlib.util
import json
import platform
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = "blender_manifest.toml"
MAX_ZIP_BYTES = 200_000_000
"""What Blender's extension platform takes."""
THREE = runpy.run_path(str(ROOT / "capture" / "engines" / "three_js.py"))

# Blender's name for each platform, and the newest wheels that may be taken for it.
PLATFORMS = {
    "linux-x64": ("manylinux_2_28_x86_64", "manylinux2014_x86_64"),
    "windows-x64": ("win_amd64",),
    "macos-arm64": ("macosx_13_0_arm64",),
}
_FOR_EVERY_PYTHON = (
    "opencv-python-headless==4.11.0.86",
    "colorama==0.4.6",
    "embreex==4.4.0.post1",
    "filelock==4.7.0",
    "OpenEXR==3.5.5",
    "platformdirs==4.16.0",
    "tomlkit==0.15.3",
    "vhacdx==0.1.1",
    # What scikit-learn imports.
    "cloudpickle==3.1.3",
    "joblib==1.6.0",
    "narwhals==2.31.0",
    "threadpoolctl==3.8.0",
    # For --max-memory.
    "psutil==7.2.2",
    # Microphone capture, and what it imports.
    "miniaudio==1.71",
    "cffi==2.1.1",
    "pycparser==3.12",
    # The server of `tune serve`, and what it imports. Blender has idna.
    "starlette==1.11.2",
    "uvicorn==0.58.0",
    "anyio==4.16.0",
    "click==8.5.1",
    "h11==0.16.0",
    "typing-extensions==4.16.0",
)
# numpy is Blender's own, so these must accept its versions: from 1.24 under 3.11, up to 2.5 under 3.13.
WHEELS = {
    "3.11": (*_FOR_EVERY_PYTHON, "scipy==1.15.3", "scikit-learn==1.9.1"),
    "3.13": (*_FOR_EVERY_PYTHON, "scipy==1.18.1", "scikit-learn==1.10.0"),
}


class BuildError(Exception):
    pass


def this_platform() -> str:
    system = {"darwin": "macos"}.get(name := platform.system().lower(), name)
    machine = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64"}.get(
        name := platform.machine().lower(), name
    )
    return f"{system}-{machine}"


def shipped_files(root: Path = ROOT) -> list[Path]:
    """What runs, relative to the root: every package with its data files. setup.py has the same rule."""
    in_packages = (
        path.relative_to(root)
        for marker in root.glob("*/__init__.py")
        for path in marker.parent.rglob("*")
        if path.is_file()
    )
    return [
        *map(Path, ("__init__.py", "batch.py", "LICENSE", MANIFEST)),
        *sorted(path for path in in_packages if not any(map(_is_litter, path.parts))),
    ]


def build_zip(target: str, output: Path, only_python: str | None = None) -> Path:
    """One platform's zip, under Blender's name for it. It reaches `output` only once it is valid."""
    if target not in PLATFORMS:
        raise BuildError(f"there is no zip for {target}, only for {', '.join(PLATFORMS)}")
    pythons = [only_python] if only_python else WHEELS
    wheels = {wheel.name: wheel for python in pythons for wheel in downloaded_wheels(target, python)}
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output, prefix=".") as scratch:
        source = Path(scratch) / "source"
        copies = {name: ROOT / name for name in shipped_files()}
        copies |= {THREE["BUNDLED"] / name: three_js() / name for name in THREE["FILES"]}
        copies |= {Path("wheels", name): wheel for name, wheel in wheels.items()}
        for name, original in copies.items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, source / name)
        # The committed manifest lists no wheels, because it is only valid while each one listed exists.
        listing = {"platforms": [target], "wheels": [f"./wheels/{name}" for name in sorted(wheels)]}
        lines = "".join(f"{key} = {json.dumps(value, indent=2)}\n" for key, value in listing.items())
        (source / MANIFEST).write_bytes(lines.encode() + (ROOT / MANIFEST).read_bytes())
        extension_command("build", "--split-platforms", "--source-dir", source, "--output-dir", scratch)
        (built,) = Path(scratch).glob("*.zip")
        extension_command("validate", built)
        if (size := built.stat().st_size) > MAX_ZIP_BYTES:
            raise BuildError(f"{built.name} has {size / 1e6:.0f} MB, more than the extension platform takes")
        zip_name = f"{built.stem}-python{only_python}.zip" if only_python else built.name
        return built.replace(output / zip_name)


def three_js() -> Path:
    return npm_files(THREE["PACKAGE"], THREE["FILES"])


def npm_files(package: str, files: Sequence[str]) -> Path:
    """Kept beside the wheels."""
    return Path(THREE["fetch"](ROOT / "wheels" / package, package, files))


def extension_command(*arguments: str | Path) -> None:
    """The program behind `blender --command extension`."""
    bpy = importlib.util.find_spec("bpy")
    if not bpy or not bpy.origin:
        raise BuildError("this Python has no bpy; run 'python3 tools/dev.py package'")
    program = next(Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    _run([program, *arguments], f"Blender's 'extension {arguments[0]}' failed")


def downloaded_wheels(target: str, python: str) -> list[Path]:
    """Kept in wheels/, in a folder that is complete if it exists and is named after what was asked for."""
    request = [
        "--python-version",
        python,
        *(f"--platform={tag}" for tag in PLATFORMS[target]),
        *WHEELS[python],
    ]
    folder = ROOT / "wheels" / f"{target}-{python}-{hashlib.sha256(repr(request).encode()).hexdigest()[:8]}"
    if not folder.exists():
        print(f"Downloading the wheels for {target} and Python {python}...", file=sys.stderr)
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            draft = Path(scratch) / "wheels"
            _run(
                ["-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--dest", draft, *request],
                f"pip could not download the wheels for {target} and Python {python}",
            )
            try:
                draft.rename(folder)
            except OSError:
                # Fine if another build got there first.
                if not folder.exists():
                    raise
    return sorted(folder.glob("*.whl"))


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name.endswith(("__pycache__", "node_modules", "~", ".orig", ".blend1"))


def _run(arguments: Sequence[str | Path], failure: str) -> None:
    done = subprocess.run(
        [sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    if done.returncode:
        raise BuildError(f"{failure}:\n{done.stdout[-3000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 tools/dev.py package", description="Build the extension.")
    parser.add_argument(
        "--platform",
        action="append",
        choices=[*PLATFORMS, "this"],
        help="build only this one; may be repeated",
    )
    parser.add_argument(
        "--python",
        choices=WHEELS,
        help="a smaller zip, for this Python alone: 3.11 up to Blender 5.0, and then 3.13",
    )
    parser.add_argument("--output", type=Path, default=ROOT / "dist", metavar="DIR", help="default: dist/")
    options = parser.parse_args()
    try:
        for target in options.platform or PLATFORMS:
            built = build_zip(this_platform() if target == "this" else target, options.output, options.python)
            print(f"{built}: {built.stat().st_size / 1e6:.0f} MB, valid", flush=True)
    except (BuildError, OSError) as error:
        sys.exit(f"package: {error}")


if __name__ == "__main__":
    main()
