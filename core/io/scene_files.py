"""What can be told about a scene's file before Blender opens it."""

import glob
import gzip
import os
import re
import stat
import zlib
from contextlib import suppress
from pathlib import Path

from ..errors import SceneProofError
from ..wording import listed
from .file_search import is_pattern
from .git import LFS_POINTER
from .sidecar_files import gltf_buffers, material_libraries
from .suffixes import SUFFIXES
from .text_formats import misreading, statements
from .truncation import ends_early

TRUNCATED = "it is truncated, as by an unfinished copy"
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_BLEND_HEADER = re.compile(rb"BLENDER(?:[_-][vV](\d{3})|\d\d-\d\d[vV](\d{4}))")
_MAX_POINTER_BYTES = 1024
_TAIL_BYTES = 64
_NO_MATERIAL = {"none", "(null)", "null", "default", "off"}
"""What exporters write after usemtl for faces that have no material."""


def is_lfs_pointer(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_size < _MAX_POINTER_BYTES and path.read_bytes().startswith(LFS_POINTER)
    return False


def check_readable(path: Path) -> None:
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            next(path.iterdir(), None)
            raise SceneProofError("it is a folder, and no scene file was found in it")
        if not stat.S_ISREG(mode):
            raise SceneProofError("it is a pipe or a device, not a file")
        path.open("rb").close()
    except OSError as error:
        if re.search(r"[*?]", str(path)) and is_pattern(path):
            raise SceneProofError("no scene file matches this pattern") from None
        if isinstance(error, FileNotFoundError):
            raise SceneProofError("no such file") from None
        raise SceneProofError(f"it cannot be read: {error.strerror}") from error
    if path.suffix.lower() not in SUFFIXES:
        raise SceneProofError(f"its type is not supported. Use {', '.join(SUFFIXES)}.")
    if fault := fault_of(path):
        raise SceneProofError(fault)
    _check_companions(path)


def fault_of(path: Path) -> str:
    """What is wrong with a plain file, as far as that shows without Blender. Empty if nothing."""
    try:
        with path.open("rb") as stream:
            start = stream.read(64)
    except OSError as error:
        return f"it cannot be read: {error.strerror}"
    if not start:
        return "the file is empty"
    if start.startswith(LFS_POINTER):
        return "it is a Git LFS pointer, not the data. Run 'git lfs pull'."
    return misreading(path) or (TRUNCATED if ends_early(path) else "")


def too_new(saved: tuple[int, ...], ours: tuple[int, ...]) -> str:
    return (
        f"it was saved by a newer Blender, {saved[0]}.{saved[1]}, and this is {ours[0]}.{ours[1]}. "
        "Use that version."
    )


def why_unopened(path: Path, ours: tuple[int, ...]) -> str:
    """For a .blend that Blender has failed to open. Empty if the file does not tell."""
    if fault := fault_of(path):
        return fault
    if _is_cut_short(path):
        return TRUNCATED
    saved = blend_version(path)
    return too_new(saved, ours) if saved and saved > ours[:2] else ""


def blend_version(path: Path) -> tuple[int, int] | None:
    """Of the Blender that saved it. None if its header cannot be read."""
    found = _BLEND_HEADER.match(_unpacked_start(path))
    return divmod(int(found[1] or found[2]), 100) if found else None


def _check_companions(path: Path) -> None:
    suffix = path.suffix.lower()
    for file, size in gltf_buffers(path) if suffix in (".gltf", ".glb") else ():
        if not os.path.isfile(file):  # noqa: PTH113  Path's raises for a name that no file can have.
            raise SceneProofError(f"its buffer {file.name} is missing")
        if file.stat().st_size < size or "Git LFS" in fault_of(file):
            raise SceneProofError(f"its buffer {file.name} cannot be used: {fault_of(file) or TRUNCATED}")
    if suffix == ".obj":
        _check_materials(path)


def _check_materials(path: Path) -> None:
    """Blender makes a plain material of each that it does not find, and says nothing."""
    *named, _ = libraries = material_libraries(path)
    present = [file for file in libraries if os.path.isfile(file)]  # noqa: PTH113
    lost = {name for name in statements(path, "usemtl") if name.lower() not in _NO_MATERIAL}
    for file in present:
        if file.stat().st_size and (fault := fault_of(file)):
            raise SceneProofError(f"its material library {file.name} cannot be used: {fault}")
        lost -= set(statements(file, "newmtl"))
    # With no library at all, the names are only slots for an engine to fill.
    if not lost or not (named or present):
        return
    for file in (file for file in named if file not in present):
        if re.search(r"\.mtl\"?\s", str(file).removeprefix(str(path.parent)), re.IGNORECASE):
            raise SceneProofError(
                "an mtllib line names several libraries, which Blender takes for one. Give each its own line."
            )
        raise SceneProofError(
            f"its material library {file.name} is missing{_in_other_case(file, path.parent)}"
        )
    names = listed([f"'{name}'" for name in sorted(lost)])
    raise SceneProofError(
        f"its material library {present[0].name} does not define {names}, which its faces use"
    )


def _in_other_case(file: Path, folder: Path) -> str:
    wanted = os.path.relpath(file, folder) if file.is_relative_to(folder) else ""
    pattern = re.sub(
        r"[^\W\d_]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", glob.escape(wanted)
    )
    found = glob.glob(pattern, root_dir=folder)  # noqa: PTH207  Path's refuses an empty pattern.
    return f": {found[0]} differs from that in letter case. Rename it." if found else ""


def _is_cut_short(path: Path) -> bool:
    """Whether it lacks the mark that Blender ends a .blend with."""
    with path.open("rb") as stream:
        start = stream.read(7)
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL_BYTES))
        tail = stream.read()
    if _ZSTD.startswith(start[:4]):
        # The table of frames that Blender appends.
        return not tail.endswith(b"\xb1\xea\x92\x8f")
    return start.startswith(_GZIP) or (b"BLENDER".startswith(start) and b"ENDB" not in tail)


def _unpacked_start(path: Path) -> bytes:
    """As it is stored, where it cannot be unpacked."""
    with path.open("rb") as stream:
        start = stream.read(32)
        stream.seek(0)
        if start.startswith(_GZIP):
            with suppress(OSError, EOFError, zlib.error):
                return gzip.GzipFile(fileobj=stream).read(32)
        if start.startswith(_ZSTD):
            # Blender brings it along, but not in every Linux distribution.
            with suppress(ImportError):
                import zstandard

                with suppress(zstandard.ZstdError):
                    return bytes(zstandard.ZstdDecompressor().stream_reader(stream).read(32))
    return start
