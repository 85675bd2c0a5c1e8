"""Short hashes of arrays and plain values."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

LENGTH = 24

T = TypeVar("T")


def digest(*values: object) -> str:
    """Values other than arrays and bytes are hashed by their repr. A class of ours needs `hashed_as`."""
    hasher = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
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


def digest_file(path: Path) -> str:
    """Equal to the digest of the file's bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:LENGTH]
