import subprocess
import sys

import pytest

_CODE = """
import sys
from sceneproof.pipeline.process.preloading import preload
preload()
print("bpy" in sys.modules, "sceneproof.detectors.mesh.spike" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux preloads")
def test_the_checks_are_loaded_and_bpy_is_left_to_the_main_thread():
    done = subprocess.run([sys.executable, "-c", _CODE], capture_output=True, text=True, check=True)
    assert (done.stdout.split(), done.stderr) == (["False", "True"], "")
