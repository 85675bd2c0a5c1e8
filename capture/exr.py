"""Reads the passes of a render back. Blender gives scripts no pixels, so they go through a file.

Not every build of Blender bundles OpenImageIO for Python, and OpenCV reads no layers. The studio writes
its EXR files uncompressed, so that their rows can simply be viewed as an array.
"""

import struct
from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from ..core.frames.exr import read_channel_list, read_header
from . import compat

_MAGIC, _MULTI_PART = 20000630, 0x1000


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
        header, position = read_header(content, position)
        headers.append(header)
    position += is_multi_part
    channels = {}
    for header in headers:
        left, top, right, bottom = struct.unpack("<4i", header["dataWindow"])
        rows, layout = bottom - top + 1, read_channel_list(header["channels"])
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
