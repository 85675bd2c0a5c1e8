"""Short hashes of arrays and plain values."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

LENGTH = 24
_BLOCK_BYTES = 2**18

T = TypeVar("T")


def digest(*values: object) -> str:
    """Values other than arrays and bytes are hashed by their repr. A class of ours needs `hashed_as`."""
    # A command that only reuses reports never loads NumPy, and has no arrays.
    hasher, np = hashlib.sha256(), sys.modules.get("numpy")
    for value in values:
        if np and isinstance(value, np.ndarray):
            hasher.update(f"{value.dtype.str}{value.shape}".encode())
            hasher.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(value if isinstance(value, bytes) else ascii(value).encode())
    return hasher.hexdigest()[:LENGTH]


def hashed_as(name: str, *keys: str) -> Callable[[type[T]], type[T]]:
    """Fixes the repr of a dataclass or a named tuple, so that renaming it changes no stored digest.

    `keys` stand for its fields, in order. Settings need none, because profiles fix the names of theirs.
    """

    def spell(record: T) -> str:
        fields = record._asdict() if hasattr(record, "_asdict") else vars(record)
        pairs = zip(keys or fields, fields.values(), strict=True)
        return f"{name}({', '.join(f'{key}={value!r}' for key, value in pairs)})"

    def decorate(kind: type[T]) -> type[T]:
        kind.__repr__ = spell  # type: ignore[method-assign]
        return kind

    return decorate


def digest_file(path: Path | str) -> str:
    """Equal to the digest of the file's bytes."""
    hasher = hashlib.sha256()
    # Most files are small, and for those Path and hashlib.file_digest take longer than the hash.
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123
        while block := stream.read(_BLOCK_BYTES):
            hasher.update(block)
    return hasher.hexdigest()[:LENGTH]
