import os
import shutil

import pytest
from workshop import new_file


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
