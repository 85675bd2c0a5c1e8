"""The script with which `sceneproof calibrate` plays its trials in a Blender window."""

import importlib
import importlib.util
import json
import sys
from pathlib import Path

if __name__ == "__main__":
    # Loaded by path, as the worker is.
    spec = importlib.util.spec_from_file_location(
        "sceneproof", Path(__file__).resolve().parents[1] / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules["sceneproof"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sceneproof"])
    importlib.import_module("sceneproof.operators.calibration_ops").play_alone(*json.loads(sys.argv[-1]))
