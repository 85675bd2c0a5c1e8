"""Plain arrays as an .npz file, with no pickle and no timestamps."""

import io
import math
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Container, Mapping
from typing import IO, Any, TypeVar

import numpy as np

from ..geometry.arrays import Array

MAX_UNPACKED_BYTES = 2**31
MAX_ARRAYS = 10_000
_YEAR_1980 = 33
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError, EOFError, OSError, OverflowError,
    LookupError, TypeError, RuntimeError,
)  # fmt: skip

T = TypeVar("T")
Arrays = Mapping[str, Array]


def pack(arrays: Arrays, residuals: Container[str] = ()) -> bytes:
    """The same arrays always give the same bytes. `residuals` names the images that are mostly noise."""
    members, directory = bytearray(), bytearray()
    for name, array in arrays.items():
        np.save(stream := io.BytesIO(), np.asarray(array, order="C"), allow_pickle=False)
        # Seeking only runs is five times as fast in noise, and a sixth smaller. zipfile has no such option,
        # so the two headers of the zip format are written here.
        packer = zlib.compressobj(
            wbits=-15, strategy=zlib.Z_RLE if name in residuals else zlib.Z_DEFAULT_STRATEGY
        )
        plain, file = stream.getbuffer(), f"{name}.npy".encode("ascii")
        packed = packer.compress(plain) + packer.flush()
        sizes = zlib.crc32(plain), len(packed), len(plain), len(file)
        header = struct.pack("<5H3L2H", 20, 0, zipfile.ZIP_DEFLATED, 0, _YEAR_1980, *sizes, 0)
        directory += (
            b"PK\1\2\x14\3" + header + struct.pack("<3H2L", 0, 0, 0, 0o600 << 16, len(members)) + file
        )
        members += b"PK\3\4" + header + file + packed
    end = struct.pack("<4H2LH", 0, 0, len(arrays), len(arrays), len(directory), len(members), 0)
    return bytes(members + directory + b"PK\5\6" + end)


def unpack(content: bytes, build: Callable[[Arrays], T]) -> T:
    """What `build` makes of the arrays. Raises ValueError if they are damaged, or not what it expects."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_sizes(archive)
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            return build(arrays)
    except _SIGNS_OF_DAMAGE as error:
        raise ValueError(str(error)) from error


def read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[np.generic]]:
    """The shape and the type that an .npy file claims."""
    npy: Any = np.lib.format
    read = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, kind = read(stream)
    return shape, kind


def _check_sizes(archive: zipfile.ZipFile) -> None:
    """From the headers alone. numpy would set aside whatever memory a header asks for."""
    members = archive.infolist()
    if len(members) > MAX_ARRAYS:
        raise ValueError(f"it holds more than {MAX_ARRAYS:,} arrays")
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise ValueError("it would unpack to more than 2 GB")
    for member in members:
        with archive.open(member) as stream:
            shape, kind = read_header(stream)
        if math.prod(shape) * max(kind.itemsize, 1) > member.file_size:
            raise ValueError(f"its array {member.filename!r} claims to be larger than it is")
