"""SceneProof tells an artist which object of a Blender scene looks wrong, where and why.

The names in `__all__` are the public API. Every submodule is private and may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import SceneProofError
    from .core.findings import CheckResult, FileReport, Finding, Report
    from .core.settings import setting
    from .detectors.studio_checks import SceneObject, check
    from .pipeline.api import approve, compare, export_check, validate

__version__ = "0.1.0"
__all__ = [
    "CheckResult",
    "FileReport",
    "Finding",
    "Report",
    "SceneObject",
    "SceneProofError",
    "approve",
    "check",
    "compare",
    "export_check",
    "setting",
    "validate",
]

_HOMES = (".core.errors", ".core.findings", ".core.settings", ".detectors.studio_checks", ".pipeline.api")


def __getattr__(name: str) -> Any:
    # Late, so that Blender can list the extension without loading any of it.
    if name in __all__:
        modules = (importlib.import_module(home, __name__) for home in _HOMES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))
    # Blender's glTF exporter looks for this on every enabled add-on. It exists only if the user opted in.
    if name == "glTF2_pre_export_callback" and (
        callback := importlib.import_module(".ui_state.gltf_guard", __name__).callback()
    ):
        return callback
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def register() -> None:
    """Blender's entry point; not for scripts."""
    importlib.import_module(".addon.registration", __name__).register()


def unregister() -> None:
    """Blender's entry point; not for scripts."""
    importlib.import_module(".addon.registration", __name__).unregister()
