"""The script that a child Blender runs. Its last arguments are a module of `pipeline`, and a folder."""

import gc
import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    # Imports leave no garbage worth the search.
    gc.disable()
    # Loaded by path: the folder of a checkout or an extension need not be named like the package.
    root = Path(__file__).resolve().parents[2]
    spec = importlib.util.spec_from_file_location("sceneproof", root / "__init__.py")
    assert spec and spec.loader
    sys.modules["sceneproof"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sceneproof"])
    importlib.import_module("sceneproof.pipeline.process.wheels").provide_libraries()
    module = importlib.import_module(f"sceneproof.{sys.argv[-2]}")
    gc.freeze()
    gc.enable()
    module.main(Path(sys.argv[-1]))
