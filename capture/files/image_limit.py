"""Refuses an image that would fill the memory, by its header and before anything unpacks it."""

import io
import struct
from typing import BinaryIO

import bpy

from ...core.errors import SceneProofError
from .blender_paths import files_of, is_file

MAX_PIXELS = 32_768**2
_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def check_image_sizes() -> None:
    for image in bpy.data.images:
        if image.users > image.use_fake_user:
            for width, height in _sizes(image):
                if width * height > MAX_PIXELS:
                    raise SceneProofError(
                        f"the image '{image.name}' has {width:,} x {height:,} pixels, "
                        "which is past the limit of 32,768 x 32,768"
                    )


def _sizes(image: bpy.types.Image) -> list[tuple[int, int]]:
    if image.source == "GENERATED":
        return [(image.generated_width, image.generated_height)]
    if image.source not in ("FILE", "TILED", "SEQUENCE"):
        return []
    try:
        sizes = [_common_size(io.BytesIO(entry.packed_file.data)) for entry in image.packed_files]
        for path in () if sizes else filter(is_file, files_of(image)):
            with path.open("rb") as stream:
                sizes.append(_common_size(stream))
    except (OSError, struct.error):
        # The texture checks say what is wrong with it.
        return []
    known = [size for size in sizes if size]
    if len(known) < len(sizes):
        from ..scene.read_images import opened_image

        with opened_image(image) as reader:
            known += [(reader.spec().width, reader.spec().height)] if reader else []
    return known


def _common_size(stream: BinaryIO) -> tuple[int, int] | None:
    """Of a PNG or a JPEG. Most scenes have no others, and OpenImageIO is slow to load."""
    start = stream.read(24)
    if start.startswith(b"\x89PNG"):
        width, height = struct.unpack(">II", start[16:])
        return width, height
    if not start.startswith(b"\xff\xd8"):
        return None
    stream.seek(2)
    while True:
        lead, marker, length = struct.unpack(">BBH", stream.read(4))
        if lead != 0xFF or length < 2:
            return None
        if marker in _JPEG_FRAMES:
            height, width = struct.unpack(">xHH", stream.read(5))
            return width, height
        stream.seek(length - 2, io.SEEK_CUR)
