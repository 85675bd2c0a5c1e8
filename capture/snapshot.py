"""A copy of the file that is open in the user's Blender, for the worker to read."""

from pathlib import Path

import bpy


def take_snapshot(folder: Path) -> Path:
    """Unsaved changes are included. The open file keeps its path and its unsaved state."""
    path = folder / "snapshot.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False, relative_remap=True)
    return path
