"""A copy of the file that is open in the user's Blender, for the worker to read."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import SceneProofError
from ...core.io.project import real_path
from ..render.overrides import Overrides
from ..rna import Values, dynamic
from .blender_paths import bake_folder, blender_path, made_absolute
from .remapping import save_remapped

_PAINT, _RELATIVE = "paint.json", "relative.json"
_TILE_SUFFIXES = {"JPEG": "jpg", "OPEN_EXR": "exr", "TARGA": "tga", "TIFF": "tif"}


def take_snapshot(folder: Path) -> Path:
    """Unsaved changes and paint are included. The open file keeps its path, mode and unsaved state."""
    # Relative paths climb out of this folder, and exporters follow links as they climb.
    path = real_path(folder) / "snapshot.blend"
    try:
        with Overrides() as changes:
            changes.keep(bpy.context.preferences, "is_dirty")
            # Either would reach beyond the copy: one packs the user's images, the other renders a thumbnail.
            changes.override(bpy.data, use_autopack=False)
            changes.override(bpy.context.preferences.filepaths, file_preview_type="NONE")
            save_remapped(path, compress=False)
        paint = {each.name_full: _save_paint(each, folder / f"paint{n}") for n, each in enumerate(_painted())}
        (folder / _PAINT).write_text(json.dumps(paint), encoding="ascii")
        named = (blender_path(text) for text in bpy.utils.blend_paths() if text.startswith("//"))
        elsewhere = [str(file) for file in named if file.drive.casefold() != path.drive.casefold()]
        (folder / _RELATIVE).write_text(json.dumps(elsewhere), encoding="ascii")
    except (RuntimeError, OSError) as error:
        reason = " ".join(str(error).removeprefix("Error: ").split())
        raise SceneProofError(f"a copy of the file cannot be written to {folder}: {reason}") from error
    return path


def paint_left_out() -> list[str]:
    """The images of which a snapshot only carries the first tile's unsaved paint."""
    return [image.name for image in _painted() if len(image.tiles) > 1 and not _has_tile_files(image)]


def restore_snapshot(snapshot: Path | None) -> None:
    """In the worker, once a file is open: what the copy could not hold, if it is one."""
    made_absolute.clear()
    if snapshot:
        listing = snapshot.with_name(_RELATIVE)
        made_absolute.update(map(Path, json.loads(listing.read_bytes()) if listing.exists() else ()))
        restore_paint(snapshot)


def restore_paint(snapshot: Path) -> None:
    listing = snapshot.with_name(_PAINT)
    paint = json.loads(listing.read_bytes()) if listing.exists() else {}
    for image in bpy.data.images:
        if image.name_full not in paint:
            continue
        path = snapshot.with_name(paint[image.name_full])
        if path.suffix == ".npy":
            _set_pixels(image, np.load(path, allow_pickle=False))
        else:
            _set_tiles(image, path)


def lend_bakes(snapshot: Path, original: Path) -> None:
    """In the worker, before the snapshot is open."""
    theirs, ours = bake_folder(original.absolute()), bake_folder(snapshot)
    if theirs.is_dir() and not ours.exists():
        with suppress(OSError):
            ours.symlink_to(theirs, target_is_directory=True)
        # Windows keeps links for administrators.
        if not ours.exists():
            shutil.copytree(theirs, ours, dirs_exist_ok=True)


def _painted() -> list[bpy.types.Image]:
    kinds = ("FILE", "GENERATED", "TILED")
    return [image for image in bpy.data.images if image.is_dirty and image.users and image.source in kinds]


def _has_tile_files(image: bpy.types.Image) -> bool:
    return not any(tile.is_generated_tile for tile in image.tiles)


def _save_paint(image: bpy.types.Image, stem: Path) -> str:
    """Returns the name of the file. `Image.save` would mark the user's paint as saved."""
    if len(image.tiles) > 1 and _has_tile_files(image):
        # Scripts can read only the first tile. Save a Copy writes them all, but it repoints the image,
        # and it would turn a generated tile into one that expects a file.
        suffix = _TILE_SUFFIXES.get(image.file_format, image.file_format.lower())
        path = stem.with_name(f"{stem.name}.<UDIM>.{suffix}")
        with Overrides() as changes, bpy.context.temp_override(edit_image=image):
            changes.keep(image, "filepath_raw")
            bpy.ops.image.save_as(filepath=str(path), copy=True, relative_path=False)
        written = next(stem.parent.glob(f"{stem.name}.*"), path)
        return path.with_suffix(written.suffix).name
    pixels = np.empty((image.size[1], image.size[0], image.channels), np.float32)
    dynamic(image).pixels.foreach_get(pixels.ravel())
    np.save(stem.with_suffix(".npy"), pixels if image.is_float else (pixels * 255 + 0.5).astype(np.uint8))
    return stem.with_suffix(".npy").name


def _set_pixels(image: bpy.types.Image, pixels: Values) -> None:
    height, width, channels = pixels.shape
    is_float = pixels.dtype != np.uint8
    if not image.size[0] or image.is_float != is_float or image.channels != channels:
        # Its file has gone or changed since it was loaded, so there is nothing to paint over.
        colorspace = image.colorspace_settings.name
        image.source, image.use_generated_float = "GENERATED", is_float
        image.colorspace_settings.name = colorspace
        if channels < 4:
            pixels = np.dstack([np.broadcast_to(pixels, (height, width, 3)), np.ones((height, width))])
    if tuple(image.size) != (width, height):
        image.scale(width, height)
    dynamic(image).pixels.foreach_set((pixels / (1 if is_float else 255)).astype(np.float32).ravel())
    # Packed, the paint is what both a render and a fingerprint read.
    image.pack()


def _set_tiles(image: bpy.types.Image, pattern: Path) -> None:
    before = image.filepath_raw
    if image.packed_files:
        image.unpack(method="REMOVE")
    image.filepath = str(pattern)
    image.pack()
    image.filepath_raw = before
