"""Edited copies of a user's file, in which nothing but the edit differs."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

import bpy

from ...core.errors import SceneProofError
from ...core.io.project import real_path
from .blender_paths import bake_folder
from .disk_caches import diverting_caches
from .exporters import files_in_use
from .loading import last_line, open_blend, open_file
from .remapping import save_remapped


@contextlib.contextmanager
def edited_copy(source: Path, output: Path, scratch: Path, allow_scripts: bool) -> Iterator[None]:
    """Opens `source` afresh, as its author left it, and saves it as `output` after the edit.

    Judge the file before, and not inside: capturing changes its settings, its mode and the scene on show.
    """
    with diverting_caches(scratch):
        if source.suffix.lower() == ".blend":
            # Without its UI, the copy would have the factory's workspaces.
            open_blend(source.absolute(), allow_scripts, load_ui=True)
        else:
            open_file(source.absolute())
    # Saving writes what Edit Mode holds over the data.
    if is_editing := bpy.context.mode.startswith("EDIT"):
        bpy.ops.object.mode_set(mode="OBJECT")
    yield
    if is_editing:
        bpy.ops.object.mode_set(mode="EDIT")
    save_copy(output)
    if bake_folder(source).is_dir():
        shutil.copytree(bake_folder(source), bake_folder(output), dirs_exist_ok=True)


def save_copy(path: Path) -> None:
    """In the worker. Blender writes beside the path first, so an old file there survives a failure."""
    if real_path(path) in files_in_use():
        raise SceneProofError(f"the output {path} would overwrite a file that the scene uses")
    preferences = bpy.context.preferences.filepaths
    preferences.file_preview_type, preferences.save_version = "NONE", 0
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_remapped(path.absolute())
    except (RuntimeError, OSError) as error:
        raise SceneProofError(f"{path} cannot be written: {last_line(error, path)}") from error
