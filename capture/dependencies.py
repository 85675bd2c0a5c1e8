"""The other files that Blender reads for the open one."""

from pathlib import Path

import bpy

from ..core.companions import gltf_buffers, material_libraries
from .textures import files_of, sequence_files
from .usd_layers import usd_dependencies


def dependencies(opened: Path) -> set[Path] | None:
    """Also those that are missing. None where they cannot be known."""
    named = {Path(path.replace("\\", "/")) for path in bpy.utils.blend_paths(absolute=True) if path}
    named |= {file for image in bpy.data.images if image.filepath for file in files_of(image)}
    series = (*bpy.data.images, *bpy.data.volumes, *bpy.data.cache_files)
    for block in series:
        if getattr(block, "is_sequence", False) or getattr(block, "source", "") == "SEQUENCE":
            named |= set(sequence_files(Path(bpy.path.abspath(block.filepath, library=block.library))))
    # An empty path stands for the scene's own folder, which is no dependency.
    named = {path for path in named if not opened.resolve().is_relative_to(path.resolve())}
    suffix = opened.suffix.lower()
    if suffix == ".blend":
        return named | {opened.with_name(f"blendcache_{opened.stem}")}
    if suffix in (".gltf", ".glb"):
        return named | {path for path, _ in gltf_buffers(opened)}
    if suffix == ".obj":
        return named | set(material_libraries(opened))
    if suffix.startswith(".usd"):
        layers = usd_dependencies(opened)
        return None if layers is None else named | layers
    return named
