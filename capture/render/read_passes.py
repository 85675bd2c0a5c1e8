"""Reads the passes of a render back. Blender gives scripts no pixels, so they go through a file.

Not every build of Blender bundles OpenImageIO for Python, and the OpenEXR wheel crashes inside Blender.
These EXR files are our own and uncompressed, so their rows can simply be viewed as an array.
"""

import struct
from pathlib import Path

import numpy as np

from ...core.geometry.arrays import Floats
from .. import compat

_MAGIC, _MULTI_PART = 20000630, 0x1000
_PIXEL_TYPES = ("<u4", "<f2", "<f4")


def read_passes(path: Path) -> dict[str, Floats]:
    """Each channel as a (rows, columns) image, under a name such as "DiffCol.R". Removes the file."""
    try:
        content = path.read_bytes()
        path.unlink()
        return _channels(content)
    except (OSError, ValueError, struct.error) as error:
        raise RuntimeError(f"the render left no readable image: {error}") from error


def _channels(content: bytes) -> dict[str, Floats]:
    magic, flags = struct.unpack_from("<ii", content)
    if magic != _MAGIC:
        raise ValueError("it is not an EXR file")
    is_multi_part, position = bool(flags & _MULTI_PART), 8
    headers: list[dict[str, bytes]] = []
    while not headers or (is_multi_part and content[position]):
        header, position = _read_header(content, position)
        headers.append(header)
    position += is_multi_part
    channels = {}
    for header in headers:
        left, top, right, bottom = struct.unpack("<4i", header["dataWindow"])
        rows, layout = bottom - top + 1, _read_channel_list(header["channels"])
        offsets = np.frombuffer(content, "<u8", rows, position)
        position += offsets.nbytes
        # Each row starts with its number and its size, and with its part's number where there are parts.
        row = np.dtype(
            [("", "<i4", 2 + is_multi_part), *((name, kind, right - left + 1) for name, kind in layout)]
        )
        if (np.diff(offsets) != row.itemsize).any():
            raise ValueError("its rows are compressed or out of order")
        image = np.frombuffer(content, row, rows, int(offsets[0]))
        for name, _ in layout:
            layer_pass, _, channel = name.rpartition(".")
            key = f"{compat.pass_name(layer_pass.rpartition('.')[2])}.{channel}"
            channels[key] = image[name].astype(np.float32, copy=False)
    return channels


def _read_header(content: bytes, position: int) -> tuple[dict[str, bytes], int]:
    """The attributes that start at `position`, and where they end."""
    attributes = {}
    while content[position]:
        name_end = content.index(0, position)
        value_start = content.index(0, name_end + 1) + 5
        (size,) = struct.unpack_from("<I", content, value_start - 4)
        attributes[content[position:name_end].decode()] = content[value_start : value_start + size]
        position = value_start + size
    return attributes, position + 1


def _read_channel_list(content: bytes) -> list[tuple[str, str]]:
    """The name and the numpy type of each."""
    channels, position = [], 0
    while content[position]:
        name_end = content.index(0, position)
        channels.append((content[position:name_end].decode(), _PIXEL_TYPES[content[name_end + 1]]))
        position = name_end + 17
    return channels
