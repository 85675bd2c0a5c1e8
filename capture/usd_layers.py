"""The other files that a USD scene is composed of. Blender leaves out one that it cannot read, silently."""

from pathlib import Path
from typing import Any

import bpy

from ..core.errors import SceneProofError
from ..core.scene_files import fault_of
from .textures import is_file


def usd_dependencies(path: Path) -> set[Path] | None:
    """Layers and textures. None where they cannot be known."""
    if not (pxr := _pxr()):
        return None
    layers, assets, unresolved = pxr.UsdUtils.ComputeAllDependencies(str(path))
    files = map(Path, [*(layer.realPath for layer in layers), *assets])
    return None if unresolved else set(filter(is_file, files))


def check_layers(path: Path) -> None:
    if not (pxr := _pxr()):
        return
    found = [path]
    for file in found:
        try:
            layer = pxr.Sdf.Layer.OpenAsAnonymous(str(file))
        except (pxr.Tf.ErrorException, UnicodeEncodeError):
            layer = None
        if file != path and (fault := fault_of(file) or (not layer and "it is truncated or corrupt")):
            raise SceneProofError(f"its layer {file.name} cannot be used: {fault}")
        for name in layer.GetCompositionAssetDependencies() if layer else ():
            other = (file.parent / name).resolve()
            if other.suffix.lower().startswith(".usd") and is_file(other) and other not in found:
                found.append(other)


def _pxr() -> Any:
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    try:
        import pxr.Sdf
        import pxr.Tf
        import pxr.UsdUtils
    except ImportError:
        return None
    return pxr
