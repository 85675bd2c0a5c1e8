"""SceneProof for the file that Blender has open:  blender -b FILE --python batch.py -- VERB ..."""

import importlib.util
import sys
import traceback
from pathlib import Path


def run() -> int:
    # Loaded by path: the folder of a checkout or an extension need not be named like the package.
    spec = importlib.util.spec_from_file_location(
        "sceneproof", Path(__file__).resolve().with_name("__init__.py")
    )
    assert spec and spec.loader
    if spec.name not in sys.modules:
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[spec.name])
    arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    from sceneproof.cli.entry import main_in_blender

    return main_in_blender(arguments)


if __name__ == "__main__":
    # After an exception Blender would exit with 0, and a pipeline would take that for a pass.
    try:
        exit_code = run()
    except Exception:
        traceback.print_exc()
        exit_code = 2
    sys.exit(exit_code)
