"""The files from outside the project that a render of the open file could show."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import bpy

from ...core.io.project import asset_folders, is_inside, project_folder
from ..rna import dynamic
from ..scene.naming import objects_by_name
from .blender_paths import blender_path, files_of, is_file
from .dependencies import is_blend, parts_of, sequence_frames
from .linked_libraries import dependants_of

ANY_OBJECT = ""
_UNKNOWN = Path("/(any file: its path is put together as it renders)")


def outside_test(opened: Path, allowed: Sequence[Path]) -> Callable[[Path], bool]:
    """A file that is not there shows nothing."""
    blenders_own = map(Path, filter(None, [dynamic(bpy.utils).system_resource("DATAFILES")]))
    folders = [project_folder(opened), *asset_folders(opened), *blenders_own, *allowed]
    return lambda file: (file == _UNKNOWN or is_file(file)) and not any(is_inside(file, f) for f in folders)


def outside_files(opened: Path, allowed: Sequence[Path] = ()) -> dict[str, tuple[str, ...]]:
    """For each, the objects that show it. With none, as for a sky, it shows only in views of the scene."""
    is_outside = outside_test(opened, allowed)
    parts, is_complete = parts_of(opened)
    parts |= {_UNKNOWN} if is_blend(opened) and not is_complete else set()
    found = {str(file): {ANY_OBJECT} for file in parts if is_outside(file)}
    named = [(file, blocks) for file, blocks in _named_files(opened) if is_outside(file)]
    users, objects = (bpy.data.user_map(), objects_by_name()) if named else ({}, {})
    for file, blocks in named:
        reached = dependants_of(blocks, users, set())
        if not reached.isdisjoint(bpy.data.scenes):
            found.setdefault(str(file), set()).update(name for name, obj in objects.items() if obj in reached)
    return {file: tuple(sorted(found[file])) for file in sorted(found)}


def _named_files(opened: Path) -> Iterator[tuple[Path, Sequence[bpy.types.ID]]]:
    """Each with the data that is read from it."""
    for library in bpy.data.libraries:
        if not library.packed_file:
            yield blender_path(library.filepath), list(library.users_id)
    for image in bpy.data.images:
        # Importers pack what they read from the disk. Blender passes over what is packed for a sequence.
        is_packed = image.source in ("FILE", "TILED") and len(image.packed_files) == max(1, len(image.tiles))
        if image.use_multiview:
            yield _UNKNOWN, [image]
        elif image.source not in ("GENERATED", "VIEWER") and not (is_packed and is_blend(opened)):
            yield from ((file, [image]) for file in files_of(image))
    yield from ((file, [block]) for file, block in sequence_frames())
    for block in (*bpy.data.movieclips, *bpy.data.volumes, *bpy.data.cache_files):
        if not getattr(block, "packed_file", None):
            yield blender_path(block.filepath, block.library), [block]
