"""Plain arrays as an .npz file, with no pickle and no timestamps."""

import io
import zipfile
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

_MOST_UNPACKED_BYTES = 2**31

T = TypeVar("T")
Arrays = Mapping[str, NDArray[Any]]


def pack(arrays: Arrays) -> bytes:
    """The same arrays always give the same bytes."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, array in arrays.items():
            member, content = zipfile.ZipInfo(f"{name}.npy"), io.BytesIO()
            member.create_system = 3
            np.save(content, np.asarray(array, order="C"), allow_pickle=False)
            archive.writestr(member, content.getvalue(), zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def unpack(content: bytes, build: Callable[[Arrays], T]) -> T:
    """What `build` makes of the arrays. Raises ValueError if they are damaged, or not what it expects."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > _MOST_UNPACKED_BYTES:
                raise ValueError("it would unpack to more than 2 GB")
            return build(arrays)
    except (zipfile.BadZipFile, KeyError, IndexError, TypeError, EOFError) as error:
        raise ValueError(str(error)) from error
