"""Reads the EXR files that engines write. OpenCV's reader is off by default, as unsafe on hostile files."""

import struct
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAGIC = b"\x76\x2f\x31\x01"
_PIXEL_TYPES = ("<u4", "<f2", "<f4")
_ROWS_A_BLOCK = {0: 1, 2: 1, 3: 16}
"""For no compression, ZIPS and ZIP."""
_TILED_DEEP_OR_PARTS = 0x1A00


def read_exr(content: bytes, check_size: Callable[[int, int, int], None]) -> NDArray[Any]:
    """(rows, columns, channels): red, green and blue, or else its first channel. Raises ValueError."""
    try:
        return _read(content, check_size)
    except (struct.error, zlib.error, IndexError, KeyError, OverflowError) as error:
        raise ValueError("it is a damaged EXR file") from error


def read_header(content: bytes, position: int) -> tuple[dict[str, bytes], int]:
    """The attributes that start at `position`, and where they end."""
    attributes = {}
    while content[position]:
        name_end = content.index(0, position)
        value_start = content.index(0, name_end + 1) + 5
        (size,) = struct.unpack_from("<I", content, value_start - 4)
        attributes[content[position:name_end].decode()] = content[value_start : value_start + size]
        position = value_start + size
    return attributes, position + 1


def read_channel_list(content: bytes) -> list[tuple[str, str]]:
    """The name and the numpy type of each."""
    channels, position = [], 0
    while content[position]:
        name_end = content.index(0, position)
        channels.append((content[position:name_end].decode(), _PIXEL_TYPES[content[name_end + 1]]))
        position = name_end + 17
    return channels


def _read(content: bytes, check_size: Callable[[int, int, int], None]) -> NDArray[Any]:
    header, position = read_header(content, 8)
    step = _ROWS_A_BLOCK.get(header["compression"][0])
    if not step or struct.unpack_from("<I", content, 4)[0] & _TILED_DEEP_OR_PARTS:
        raise ValueError("an EXR file must be one part of scan lines, with ZIP, ZIPS or no compression")
    left, top, right, bottom = struct.unpack("<4i", header["dataWindow"])
    rows, columns, layout = bottom - top + 1, right - left + 1, read_channel_list(header["channels"])
    check_size(rows, columns, len(layout))
    row = np.dtype([(name, kind, (columns,)) for name, kind in layout])
    blocks = []
    for index, offset in enumerate(np.frombuffer(content, "<u8", -(-rows // step), position).tolist()):
        (size,) = struct.unpack_from("<I", content, offset + 4)
        wanted = min(step, rows - index * step) * row.itemsize
        block = content[offset + 8 : offset + 8 + min(size, wanted)]
        blocks.append(block if size >= wanted else _inflated(block, wanted))
        if len(blocks[-1]) != wanted:
            raise ValueError("it is cut short")
    image, names = np.frombuffer(b"".join(blocks), row), [name for name, _ in layout]
    chosen = (
        list("RGB") if set("RGB") <= set(names) else sorted(names, key=lambda name: name not in "RZYV")[:1]
    )
    return np.stack([image[name] for name in chosen], axis=-1)


def _inflated(block: bytes, size: int) -> bytes:
    """The bytes were split into even and odd ones, and stored as differences."""
    steps = np.frombuffer(zlib.decompressobj().decompress(block, size), np.uint8).copy()
    steps[1:] -= 128
    halves, whole = np.cumsum(steps, dtype=np.uint8), np.empty_like(steps)
    whole[::2], whole[1::2] = np.split(halves, [(len(steps) + 1) // 2])
    return whole.tobytes()
