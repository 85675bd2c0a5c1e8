"""What is known about each image. Its header and its pixels are read only when a check asks."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import bpy
import numpy as np

from ...core.geometry.arrays import Bytes
from ...core.scene.inventory import FileSearch, ImageFacts, ImageHeader
from ...core.scene.material_graph import Material, Texture
from ...core.scene.shader_flow import live_nodes
from .. import compat
from ..files.blender_paths import files_of, is_file, is_relative, sequence_files
from ..files.nearby_files import NearbyFiles
from ..rna import Dynamic
from .read_materials import MaterialReader

MAX_COPY_SIZE = 1024
_END_MARKS = {"png": b"IEND", "jpeg": b"\xff\xd9"}
_SEEKABLE = ("openexr", "tiff", "targa", "bmp")
"""Formats whose first and last rows can be read without the rest."""
_LINEAR_SPACES = ("linear", "lin_", "acescg", "aces2065", "raw", "non-color")
_GroupImages = dict[bpy.types.NodeTree, list[object]]


def image_facts(texture: Texture, nearby: NearbyFiles) -> ImageFacts | None:
    """None for the stand-in of an image that a library no longer provides."""
    image: bpy.types.Image | None = bpy.data.images.get((texture.image, texture.library or None))
    if image is None or image.is_missing:
        return None
    tiles = tuple(tile.number for tile in image.tiles) if image.source == "TILED" else ()
    on_disk = not texture.packed and image.source not in ("GENERATED", "VIEWER")
    files = files_of(image) if on_disk else []
    lost = [path for path in files if not is_file(path)]
    if lost and image.source == "SEQUENCE" and sequence_files(lost[0]):
        lost = []
    pattern = files[0].with_name(texture.name) if files and image.filepath and tiles else None
    path = pattern or (files[0] if files and image.filepath else None)
    whereabouts = FileSearch()
    # Windows and macOS open a path in any letter case, but the next machine may not.
    if path and (len(lost) == len(files) or str(nearby.respelled(files[0]) or files[0]) != str(files[0])):
        whereabouts = nearby.search(files[0], texture.name if tiles else "")
    return ImageFacts(
        file=str(path or ""),
        shown_path=nearby.relative(path) if path and is_relative(image.filepath) else image.filepath,
        is_linked=bool(image.library),
        is_linear=is_linear(image),
        tiles=tiles,
        missing_tiles=tuple(tile for tile, file in zip(tiles, files, strict=False) if file in lost),
        is_missing=bool(lost),
        whereabouts=whereabouts,
        read_header=partial(_header, image),
        read_pixels=partial(_pixels, image),
    )


def is_linear(image: bpy.types.Image) -> bool:
    """Whether its colour space leaves the stored values as they are."""
    space = image.colorspace_settings
    return space.is_data or any(word in space.name.lower() for word in _LINEAR_SPACES)


def other_textures(
    blender_scene: bpy.types.Scene,
    objects: Mapping[str, bpy.types.Object],
    shown: Mapping[str, bpy.types.Object],
) -> tuple[tuple[Texture, str | None], ...]:
    """The images that the world, the lights and the modifiers read."""
    reader, found = MaterialReader(with_content=False), []
    lights = {obj for obj in blender_scene.objects if obj.type == "LIGHT" and not obj.hide_render}
    owners: list[tuple[str | None, Dynamic]] = [
        (None, blender_scene.world),
        *((name, o.data) for name, o in objects.items() if o in lights),
    ]
    for name, owner in owners:
        if owner and compat.uses_nodes(owner):
            nodes = live_nodes(Material(owner.name, reader.graph(owner)))
            found += [(node.texture, name) for node in nodes if node.texture]
    in_groups: _GroupImages = {}
    for name, obj in shown.items():
        for modifier in obj.modifiers:
            images = _modifier_images(modifier, in_groups) if modifier.show_render else []
            found += [(reader.texture(image), name) for image in images if isinstance(image, bpy.types.Image)]
    return tuple(dict.fromkeys(found))


def _modifier_images(modifier: Dynamic, in_groups: _GroupImages) -> list[object]:
    if modifier.type == "NODES":
        inputs = compat.node_modifier_inputs(modifier).values()
        return [*inputs, *_group_images(modifier.node_group, in_groups)]
    texture = getattr(modifier, "texture", None)
    return [texture.image] if texture and texture.type == "IMAGE" else []


def _group_images(group: Dynamic, known: _GroupImages) -> list[object]:
    if group not in known:
        known[group] = []
        for node in group.nodes if group else ():
            if not node.mute and any(output.is_linked for output in node.outputs):
                sockets = (s for s in node.inputs if s.type == "IMAGE" and not s.is_linked)
                known[group] += [socket.default_value for socket in sockets]
                known[group] += _group_images(getattr(node, "node_tree", None), known)
    return known[group]


def _present_files(image: bpy.types.Image) -> Iterator[Path]:
    """A sequence may be named after a frame that is gone, and that nothing shows."""
    files = files_of(image)
    yield from filter(is_file, files)
    yield from sequence_files(files[0]) if image.source == "SEQUENCE" else ()


def _header(image: bpy.types.Image) -> ImageHeader | None:
    if image.source == "GENERATED":
        return ImageHeader(image.generated_width, image.generated_height, image.use_generated_float)
    with opened_image(image) as stream:
        if stream:
            if _is_cut_short(image, stream):
                return None
            spec = stream.spec()
            return ImageHeader(spec.width, spec.height, str(spec.format) in ("half", "float"))
    # Blender has the last word, and reads a few more formats, but only by loading every pixel.
    width, height = image.size
    header = ImageHeader(width, height, image.is_float) if width else None
    image.buffers_free()
    return header


def _is_cut_short(image: bpy.types.Image, stream: Dynamic) -> bool:
    """Only a suspect is decoded. A missing end mark proves nothing: some programs append their own data."""
    kind, spec = stream.format_name(), stream.spec()
    if image.packed_files or spec.tile_width:
        return False
    with next(_present_files(image)).open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 64))
        is_suspect = kind in _END_MARKS and _END_MARKS[kind] not in file.read()
    if kind in _SEEKABLE:
        rows = (spec.y, spec.y + spec.height - 1)
        is_suspect = any(stream.read_scanline(row, 0, "uint8") is None for row in rows)
    return is_suspect and (stream.read_image("uint8") is None or bool(stream.has_error))


def _pixels(image: Dynamic) -> Bytes | None:
    with opened_image(image) as stream:
        pixels = stream.read_image(0, 0, 0, min(stream.spec().nchannels, 4), "uint8") if stream else None
    if pixels is not None:
        pixels = pixels.reshape(*pixels.shape[:2], -1)[::-1]
    elif image.size[0]:
        values = np.empty(len(image.pixels), np.float32)
        image.pixels.foreach_get(values)
        pixels = (np.nan_to_num(values).clip(0, 1) * 255).round().reshape(image.size[1], image.size[0], -1)
    else:
        return None
    rows, columns, channels = pixels.shape
    if max(rows, columns) > MAX_COPY_SIZE:
        import cv2

        size = min(columns, MAX_COPY_SIZE), min(rows, MAX_COPY_SIZE)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).reshape(size[1], size[0], -1)
    rgba = np.full((*pixels.shape[:2], 4), 255, np.uint8)
    rgba[..., :3] = pixels[..., : 3 if channels > 2 else 1]
    if channels in (2, 4):
        rgba[..., 3] = pixels[..., -1]
    return rgba


@contextmanager
def opened_image(image: bpy.types.Image) -> Iterator[Dynamic]:
    """An OpenImageIO reader of its first file, or None."""
    try:
        image_io = compat.image_io() if image.source in ("FILE", "TILED", "SEQUENCE") else None
    except ImportError:
        # The bpy 4.2 module does not expose it, so Blender loads the image instead.
        image_io = None
    with ExitStack() as cleanup:
        path = stream = None
        if image_io and image.packed_files:
            # OpenImageIO's Python binding cannot read from memory.
            path = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "packed.png")
            path.write_bytes(image.packed_files[0].packed_file.data)
        if image_io and (path := path or next(_present_files(image), None)):
            options = image_io.ImageSpec()
            options.attribute("oiio:UnassociatedAlpha", 1)
            # An error that nobody fetched is printed at exit.
            cleanup.callback(image_io.geterror)
            if stream := image_io.ImageInput.open(str(path), options):
                cleanup.callback(stream.close)
                cleanup.callback(stream.geterror)
        yield stream
