import atexit
import os
import shutil
import sys

import bundle
import pytest
from workshop import new_file

from sceneproof.core.io.launcher import use_utf8_file_names
from sceneproof.core.io.safe_writes import exclusive

# Most tests run the worker's code in this process.
use_utf8_file_names()


def pytest_sessionfinish(exitstatus):
    def leave():
        # bpy 4.5 can hang in its own clean-up.
        sys.stdout.flush()
        os._exit(int(exitstatus))

    atexit.register(leave)


@pytest.fixture(autouse=True, scope="session")
def no_reports_of_earlier_runs(tmp_path_factory):
    os.environ["SCENEPROOF_CACHE"] = str(tmp_path_factory.mktemp("reports"))


@pytest.fixture(autouse=True)
def no_reports_of_other_tests(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("SCENEPROOF_CACHE", str(tmp_path_factory.getbasetemp() / "kept" / os.urandom(8).hex()))


@pytest.fixture
def empty_file():
    new_file()


@pytest.fixture(scope="session")
def blender():
    """A real Blender executable, from the BLENDER variable or PATH."""
    path = os.environ.get("BLENDER") or shutil.which("blender")
    if not path:
        pytest.skip("no Blender executable: set BLENDER, or put blender on PATH")
    return path


@pytest.fixture(scope="session")
def extension_zip(tmp_path_factory):
    """This platform's zip, built once for all of pytest-xdist's workers."""
    if bundle.this_platform() not in bundle.PLATFORMS:
        pytest.skip(f"there is no zip for {bundle.this_platform()}")
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "dist"
    with exclusive(folder):
        return next(folder.glob("*.zip"), None) or bundle.build_zip(bundle.this_platform(), folder)
