"""The other files that a USD scene is composed of. Blender leaves out one that it cannot read, silently."""

from pathlib import Path

import bpy

from ...core.errors import SceneProofError
from ...core.io.scene_files import fault_of
from ...core.io.toml_file import absolute
from ..rna import Dynamic
from .blender_paths import is_file


def usd_files(path: Path) -> tuple[set[Path], bool]:
    """Layers and textures, and whether that is all of them."""
    if not (pxr := load_pxr()):
        return set(), False
    layers, assets, unresolved = pxr.UsdUtils.ComputeAllDependencies(str(path))
    names = [*(layer.realPath for layer in layers), *assets]
    files = (Path(pxr.Ar.SplitPackageRelativePathOuter(name)[0]) for name in names)
    return set(filter(is_file, files)), not unresolved


def check_layers(path: Path) -> None:
    if not (pxr := load_pxr()):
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
            other = absolute(file.parent / name)
            if name and not is_file(other) and "[" not in name and not pxr.Ar.GetResolver().Resolve(name):
                raise SceneProofError(f"its layer {name} is missing")
            if other.suffix.lower().startswith(".usd") and is_file(other) and other not in found:
                found.append(other)


def load_pxr() -> Dynamic:
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    try:
        import pxr.Ar
        import pxr.Sdf
        import pxr.Tf
        import pxr.UsdUtils
    except ImportError:
        return None
    return pxr
