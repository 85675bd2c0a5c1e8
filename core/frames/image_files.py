"""PNG, EXR and NumPy files as arrays. Each is measured from its header before it is unpacked."""

import io
import struct
import tokenize
import zlib
from pathlib import Path

import numpy as np

from ..geometry.arrays import Array, Bytes, Floats, Ints
from ..io.git import LFS_POINTER
from ..io.npz import read_header
from ..views.sweep import to_display
from . import exr_layers

MAX_PIXELS, MAX_CHANNELS, MAX_BYTES = 8192 * 4608, 4, 2**30
_PNG, _NPY = b"\x89PNG\r\n\x1a\n", b"\x93NUMPY"


def read_image(path: Path, role: str = "lit") -> Array:
    """(rows, columns, 1 or 3), without alpha. `role` chooses among layers. Raises ValueError or OSError."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("it is larger than 1 GB")
    content = path.read_bytes()
    if content.startswith(_PNG):
        image = _read_png(content)
    elif content.startswith(_NPY):
        image = _read_npy(content)
    elif content.startswith(exr_layers.MAGIC):
        image = exr_layers.read_exr(content, role, MAX_PIXELS, MAX_PIXELS * MAX_CHANNELS)
    elif content.startswith(LFS_POINTER):
        raise ValueError("it is a Git LFS pointer, not the data. Run 'git lfs pull'")
    else:
        raise ValueError("it is not a PNG, EXR or NumPy file" if content else "it is empty")
    image = np.atleast_3d(image)
    return np.asarray(image[..., : 3 if image.shape[2] > 2 else 1])


def as_colors(image: Array) -> Bytes:
    """Integers are sRGB, and floats are linear light."""
    rgb = np.broadcast_to(image, (*image.shape[:2], 3))
    if image.dtype.kind == "f":
        return to_display(_single(rgb))
    return np.asarray(np.round(np.clip(as_values(rgb), 0, 1) * 255), np.uint8)


def as_values(image: Array) -> Floats:
    """8-bit and 16-bit integers run from 0 to 1."""
    if image.dtype.kind == "u" and image.dtype.itemsize <= 2:
        return np.asarray(image / np.iinfo(image.dtype).max)
    return image.astype(np.float64)


def as_ids(image: Array) -> Ints:
    """An 8-bit colour is the number 0xRRGGBB."""
    if image.shape[2] == 3 and image.dtype == np.uint8:
        return np.asarray(image.astype(np.int64) @ (2**16, 2**8, 1))
    numbers = image[..., 0]
    is_float = image.dtype.kind == "f"
    if is_float and not ((np.abs(_single(numbers)) < 2**31) & (numbers == np.round(numbers))).all():
        raise ValueError("its IDs are not whole numbers. Render it without anti-aliasing")
    return numbers.astype(np.int64)


def as_png(image: Array) -> bytes:
    """From grey or RGB."""
    import cv2

    return bytes(cv2.imencode(".png", image[..., ::-1] if image.ndim == 3 else image)[1])


def _single(image: Array) -> Floats:
    with np.errstate(over="ignore"):
        return image.astype(np.float32)


def _check_size(rows: int, columns: int, channels: int = 1) -> None:
    if min(rows, columns, channels) < 1:
        raise ValueError("it has no pixels")
    if rows * columns > MAX_PIXELS:
        raise ValueError(f"it is {columns:,} x {rows:,}, which is more than {MAX_PIXELS:,} pixels")
    if channels > MAX_CHANNELS:
        raise ValueError(f"it has {channels:,} channels, and may have {MAX_CHANNELS}")


def _read_png(content: bytes) -> Array:
    import cv2

    if len(content) < 24 or content[12:16] != b"IHDR":
        raise ValueError("it is a damaged PNG file")
    columns, rows = struct.unpack_from(">II", content, 16)
    _check_size(rows, columns)
    image = (
        cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED) if _is_whole(content) else None
    )
    if image is None:
        raise ValueError("it is a damaged PNG file, or cut short")
    return np.asarray(image if image.ndim == 2 else image[..., 2::-1])


def _is_whole(png: bytes) -> bool:
    """OpenCV would print its own complaints, and it trusts the length of a chunk."""
    position = len(_PNG)
    while position + 12 <= len(png):
        end = position + 8 + int.from_bytes(png[position : position + 4])
        if png[end : end + 4] != zlib.crc32(png[position + 4 : end]).to_bytes(4):
            return False
        if png[position + 4 : position + 8] == b"IEND":
            return True
        position = end + 4
    return False


def _read_npy(content: bytes) -> Array:
    try:
        shape, kind = read_header(stream := io.BytesIO(content))
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
        raise ValueError("it is a damaged NumPy file") from error
    if len(shape) not in (2, 3) or kind.kind not in "uif" or kind.itemsize > 8:
        raise ValueError("it should hold numbers as (rows, columns) or (rows, columns, channels)")
    _check_size(*shape)
    if len(content) - stream.tell() < np.prod(shape) * kind.itemsize:
        raise ValueError("it is cut short")
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
