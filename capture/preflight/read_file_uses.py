"""Tells for each stored path whether its files are there, and what in the scene shows them."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

import bpy

from ...core.io.scene_files import is_lfs_pointer
from ...core.preflight.file_use import IMAGE, IMAGE_STRIP, FileUse
from ...core.scene.inventory import FileSearch
from ..files.blender_paths import blender_path, is_file, is_relative
from ..files.nearby_files import NearbyFiles
from .bakes import bake_paths
from .stored_paths import stored_paths
from .usage import Usage


def read_file_uses(scene: bpy.types.Scene, opened: Path) -> Iterator[FileUse]:
    nearby, usage = NearbyFiles(opened), Usage(scene)
    for stored in (*stored_paths(usage), *bake_paths(usage, opened)):
        path = blender_path(stored.text, stored.block.library)
        files = stored.files or (path,)
        absent = {file for file in files if not is_file(file)}
        hollow = {file for file in files if file not in absent and _is_hollow(file, stored.kind)}
        # Windows and macOS open a path in any letter case, but the next machine may not.
        is_respelled = str(nearby.respelled(files[0]) or files[0]) != str(files[0])
        # Every sequence has a 0001.png, so a namesake says nothing.
        is_sought = is_respelled or (len(absent) == len(files) and not files[0].stem.isdigit())
        yield FileUse(
            stored.kind,
            stored.holder,
            nearby.relative(path) if is_relative(stored.text) else stored.text,
            files,
            tuple(file for file in files if file in absent or file in hollow),
            nearby.search(files[0]) if is_sought else FileSearch(),
            partial(usage.users_of, stored.block),
            partial(usage.reader_of, stored.block),
            partial(usage.is_keyed, stored.block),
            not is_relative(stored.text)
            and any(kind(stored.text).is_absolute() for kind in (PurePosixPath, PureWindowsPath)),
            is_hollow=bool(hollow) and not absent,
        )


def _is_hollow(file: Path, kind: str) -> bool:
    """A render that was stopped leaves empty frames."""
    return is_lfs_pointer(file) or (kind in (IMAGE, IMAGE_STRIP) and not file.stat().st_size)
