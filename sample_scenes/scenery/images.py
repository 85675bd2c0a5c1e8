"""Pixel arrays and PNG files."""

import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float64]
"""Rows of sRGB or sRGB-and-alpha values from 0 to 1, bottom row first."""


def uv_grid(size_px: int) -> tuple[Pixels, Pixels]:
    """The U and the V of every pixel's centre."""
    centres = (np.arange(size_px, dtype=np.float64) + 0.5) / size_px
    u, v = np.meshgrid(centres, centres)
    return u, v


def write_png(path: Path, pixels: Pixels) -> None:
    """Written without Blender, so that the bytes are the same in every version of it."""
    height, width, channels = pixels.shape
    rows = np.round(np.clip(pixels[::-1], 0, 1) * 255).astype(np.uint8)
    color_type = {3: 2, 4: 6}[channels]
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + _chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, color_type, 0, 0, 0))
        + _chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 9))
        + _chunk(b"IEND", b"")
    )


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
