"""OBJ, MTL, and STL and PLY as text. Blender skips a line that it cannot read, or takes it for zeros."""

import codecs
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path

_NUMBER_LINES = {
    ".obj": re.compile(rb"\s*(v[tn]?|f)\s[^#]*,"),
    ".mtl": re.compile(rb"\s*(K[adse]|N[si]|T[rf]|P[rms]|d)\s[^#]*,|.*\s-(bm|[so])(\s+[-\d.]+)*,\d"),
    ".stl": re.compile(rb"\s*vertex\s[-+\d.eE\s]*,"),
    ".ply": re.compile(rb"[-+\d.eE\s]*\d,"),
}
"""Those with a comma among their numbers."""
_TEXT_STARTS = {".stl": re.compile(rb"\W*solid[^\0]*\Z"), ".ply": re.compile(rb"ply\s+format ascii")}


def misreading(path: Path) -> str:
    """Why Blender would read other things than the file says. Empty if it would not."""
    suffix = path.suffix.lower()
    if suffix not in _NUMBER_LINES:
        return ""
    with path.open("rb") as stream:
        start = stream.read(512)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "it is UTF-16 text, which Blender cannot read. Save it as UTF-8, with no byte order mark."
    # Blender does without a comment, an STL's name, and the mention of the library that it tries anyway.
    harmless = (b"#", b"\r", b"\n", b"solid", b"mtllib " + os.fsencode(path.with_suffix(".mtl").name))
    if start.startswith(codecs.BOM_UTF8) and not start[3:].startswith(harmless):
        return (
            "it starts with a byte order mark, so Blender skips its first line. Save it as UTF-8 without one."
        )
    if suffix in _TEXT_STARTS and not _TEXT_STARTS[suffix].match(start):
        return ""
    if suffix != ".stl" and b"\r" in start[:-1] and b"\n" not in start:
        return "its lines end in a bare carriage return, which Blender cannot read. Save it with LF or CRLF."
    for line in filter(_NUMBER_LINES[suffix].match, _lines_with(path, b",")):
        shown = line.strip()[:60].decode(errors="replace")
        return f"it has decimal commas, as in '{shown}', which Blender misreads. Export it with points."
    return ""


def statements(path: Path, keyword: str) -> Iterator[str]:
    """What follows the keyword, on each line that starts with it."""
    for line in _lines_with(path, keyword.encode()):
        first, *rest = line.removeprefix(codecs.BOM_UTF8).split(maxsplit=1)
        if first == keyword.encode() and rest:
            yield rest[0].strip().decode(errors="surrogateescape")


def _lines_with(path: Path, text: bytes) -> Iterator[bytes]:
    """A scan has millions of other lines."""
    with path.open("rb") as stream:
        if not os.fstat(stream.fileno()).st_size:
            return
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            while (found := content.find(text)) >= 0:
                content.seek(content.rfind(b"\n", 0, found) + 1)
                yield content.readline()
