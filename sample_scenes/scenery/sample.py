"""What a sample scene is, and how it is written to disk."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import bpy

from .images import Pixels, write_png

PATH_BUFFER_BYTES = 1024


@dataclass(frozen=True)
class Sample:
    name: str
    textures: Mapping[str, Callable[[], Pixels]]
    build: Callable[[], None]
    damage: Callable[[], None] | None = None


def write_sample(sample: Sample, out_dir: Path) -> None:
    """Write the textures, NAME.blend and, if it has a damaged twin, NAME_damaged.blend."""
    (out_dir / "textures").mkdir(parents=True, exist_ok=True)
    for file_name, paint in sample.textures.items():
        write_png(out_dir / "textures" / file_name, paint())

    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.preferences.filepaths.save_version = 0
    bpy.context.preferences.filepaths.file_preview_type = "NONE"
    sample.build()
    _forget_local_paths()
    _save(out_dir / f"{sample.name}.blend")
    if sample.damage:
        sample.damage()
        _save(out_dir / f"{sample.name}_damaged.blend")


def _forget_local_paths() -> None:
    bpy.context.scene.render.filepath = "//renders/"
    for screen in bpy.data.screens:
        for area in screen.areas:
            for space in area.spaces:
                if space.type == "FILE_BROWSER" and space.params:
                    # Blender saves the whole buffer, so the tail of a longer path would survive.
                    space.params.directory = b"_" * PATH_BUFFER_BYTES
                    space.params.directory = b"//"


def _save(path: Path) -> None:
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=True, relative_remap=False, copy=True)
