"""What can be told about a scene's file before Blender opens it."""

import gzip
import os
import re
import stat
import zlib
from pathlib import Path

from .errors import SceneProofError
from .truncation import ends_early

TRUNCATED = "Blender cannot read it: it is truncated, as by an unfinished copy"
SUFFIXES = (".blend", ".glb", ".gltf", ".fbx", ".obj", ".stl", ".ply", ".usd", ".usda", ".usdc", ".usdz")
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BLEND_HEADER = re.compile(rb"BLENDER(?:[_-][vV](\d{3})|\d\d-\d\d[vV](\d{4}))")
_TAIL_BYTES = 64


def is_pattern(path: Path) -> bool:
    return bool(re.search(r"[*?\[]", str(path))) and not os.path.lexists(path)


def check_readable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            next(path.iterdir(), None)
            raise SceneProofError("it is a folder, and no scene file was found in it")
        if not stat.S_ISREG(mode):
            raise SceneProofError("it is a pipe or a device, not a file")
        with path.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        if re.search(r"[*?]", str(path)) and is_pattern(path):
            raise SceneProofError("no scene file matches this pattern") from None
        if isinstance(error, FileNotFoundError):
            raise SceneProofError("no such file") from None
        raise SceneProofError(f"it cannot be read: {error.strerror}") from error
    if path.suffix.lower() not in SUFFIXES:
        raise SceneProofError(f"its type is not supported. Use {', '.join(SUFFIXES)}.")
    if not start:
        raise SceneProofError("the file is empty")
    if start.startswith(b"version https://git-lfs"):
        raise SceneProofError("it is a Git LFS pointer, not the scene. Run 'git lfs pull'.")
    if ends_early(path):
        raise SceneProofError(TRUNCATED)


def blend_version(path: Path) -> tuple[int, int] | None:
    """Of the Blender that saved it. None if its header cannot be read."""
    found = _BLEND_HEADER.match(_unpacked_start(path))
    return divmod(int(found[1] or found[2]), 100) if found else None


def is_cut_short(path: Path) -> bool:
    """For a .blend that has failed to open: whether it lacks the mark that Blender ends it with."""
    with path.open("rb") as stream:
        start = stream.read(7)
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = stream.read()
    if start.startswith(_ZSTD):
        # The table of frames that Blender appends.
        return not tail.endswith(b"\xb1\xea\x92\x8f")
    return start.startswith(_GZIP) or (b"BLENDER".startswith(start) and b"ENDB" not in tail)


def _unpacked_start(path: Path) -> bytes:
    with path.open("rb") as stream:
        start = stream.read(32)
        stream.seek(0)
        if start.startswith(_GZIP):
            try:
                return gzip.GzipFile(fileobj=stream).read(32)
            except (OSError, EOFError, zlib.error):
                return b""
        if start.startswith(_ZSTD):
            try:
                # Blender brings it along, but not in every Linux distribution.
                import zstandard
            except ImportError:
                return b""
            try:
                return bytes(zstandard.ZstdDecompressor().stream_reader(stream).read(32))
            except zstandard.ZstdError:
                return b""
    return start
