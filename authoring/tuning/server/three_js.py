"""The page's 3D library. It comes from its npm package, and builds copy the files that the page loads.

setup.py and tools/bundle.py run this file by its path, so it imports nothing but the standard library.
"""

import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

PACKAGE = "three@0.188.0"
FILES = (
    "LICENSE",
    "build/three.core.js",
    "build/three.module.js",
    "examples/jsm/controls/OrbitControls.js",
    "examples/jsm/environments/RoomEnvironment.js",
    "examples/jsm/loaders/GLTFLoader.js",
    "examples/jsm/utils/BufferGeometryUtils.js",
    "examples/jsm/utils/SkeletonUtils.js",
)
BUNDLED = Path("authoring", "tuning", "server", "page", "node_modules", "three")
"""From the package's root."""


def find(study_folder: Path) -> Path | None:
    places = (Path(__file__).parents[3] / BUNDLED, study_folder / "node_modules" / "three")
    return next((place for place in places if _is_complete(place, FILES)), None)


def advice(study_folder: Path | str) -> str:
    command = f'npm install --prefix "{study_folder}" {PACKAGE}'
    return f"the page needs three.js, which this install lacks. Get it with: {command}"


def fetch(folder: Path, package: str = PACKAGE, files: Sequence[str] = FILES) -> Path:
    """Puts the package's files into `folder`, unless they are there. Any failure is an OSError."""
    if _is_complete(folder, files):
        return folder
    if not (npm := shutil.which("npm")):
        raise OSError(f"npm, which comes with Node.js, is needed to fetch {package}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        command = [npm, "pack", "--ignore-scripts", "--prefer-offline", "--loglevel=error", package]
        done = subprocess.run(command, cwd=scratch, capture_output=True, errors="replace")
        if done.returncode:
            raise OSError(f"npm could not fetch {package}: {' '.join(done.stderr.split())[:400]}")
        with tarfile.open(next(Path(scratch).glob("*.tgz"))) as archive:
            for name in files:
                if not (member := archive.extractfile(f"package/{name}")):
                    raise OSError(f"{name} of {package} is not a file")
                draft = Path(scratch, "draft")
                draft.write_bytes(member.read())
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                draft.replace(folder / name)
    return folder


def _is_complete(folder: Path, files: Sequence[str]) -> bool:
    return all((folder / name).is_file() for name in files)
