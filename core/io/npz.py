"""Plain arrays as an .npz file, with no pickle and no timestamps."""

import io
import math
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Container, Mapping
from typing import IO, Any, TypeVar

import numpy as np

from ..geometry.arrays import Array

MAX_UNPACKED_BYTES = 2**31
MAX_ARRAYS = 10_000
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile, zlib.error, tokenize.TokenError, SyntaxError, EOFError, OSError, OverflowError,
    LookupError, TypeError, RuntimeError,
)  # fmt: skip

T = TypeVar("T")
Arrays = Mapping[str, Array]


def pack(arrays: Arrays, residuals: Container[str] = ()) -> bytes:
    """The same arrays always give the same bytes. `residuals` names the images that are mostly noise."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            member.create_system, member.compress_type = 3, zipfile.ZIP_DEFLATED
            stream = io.BytesIO()
            np.save(stream, np.asarray(array, order="C"), allow_pickle=False)
            # A long search for repeats finds little in noise, and takes three times as long.
            archive.writestr(member, stream.getbuffer(), compresslevel=1 if name in residuals else None)
    return packed.getvalue()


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
