"""Short hashes of arrays and plain values."""

import hashlib
from pathlib import Path

import numpy as np

LENGTH = 24


def digest(*values: object) -> str:
    """Values other than arrays and bytes are hashed by their repr, so it must be stable."""
    hasher = hashlib.sha256()
    for value in values:
        if isinstance(value, np.ndarray):
            hasher.update(f"{value.dtype.str}{value.shape}".encode())
            hasher.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(value if isinstance(value, bytes) else ascii(value).encode())
    return hasher.hexdigest()[:LENGTH]


def digest_file(path: Path) -> str:
    """Equal to the digest of the file's bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:LENGTH]
