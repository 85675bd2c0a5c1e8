"""Finds files that end early. Blender's importers crash on some, and take half of others for the whole."""

import json
import math
import mmap
import re
import struct
from pathlib import Path

_PLY_SIZES = {
    **dict.fromkeys((b"char", b"uchar", b"int8", b"uint8"), 1),
    **dict.fromkeys((b"short", b"ushort", b"int16", b"uint16"), 2),
    **dict.fromkeys((b"int", b"uint", b"int32", b"uint32", b"float", b"float32"), 4),
    **dict.fromkeys((b"double", b"float64"), 8),
}
MAX_HEADER_BYTES = 2**16
_MAGIC = {".glb": b"glTF", ".fbx": b"Kaydara FBX Binary", ".usdc": b"PXR-USDC", ".usdz": b"PK\3\4"}
MIN_OBJ_VALUES = {b"v": 3, b"vt": 1, b"vn": 3, b"f": 3}


def ends_early(path: Path) -> bool:
    """False also where the format cannot tell, or the file is something else."""
    suffix = path.suffix.lower()
    test = _TESTS.get(suffix)
    if not test:
        return False
    try:
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return _MAGIC.get(suffix, b"").startswith(content[:32]) or test(content)
    except (OSError, ValueError, LookupError, RecursionError, struct.error):
        return False


def _glb(content: mmap.mmap) -> bool:
    return content[:4] == b"glTF" and int.from_bytes(content[8:12], "little") > len(content)


def _gltf(content: mmap.mmap) -> bool:
    if not content[:64].lstrip().startswith(b"{"):
        return False
    try:
        json.loads(content[:].decode(errors="replace"))
    except json.JSONDecodeError as error:
        # What follows the error is at most the start of one value.
        return error.msg.startswith("Unterminated") or bool(
            re.fullmatch(r"[\w.+-]*\s*", error.doc[error.pos :])
        )
    return False


def _obj(content: mmap.mmap) -> bool:
    """It has no end mark, so only a cut within a line shows."""
    kind, *values = content[content.rfind(b"\n") + 1 :].split(b"#")[0].split() or [b""]
    if kind not in MIN_OBJ_VALUES or b"\r" in content[-MAX_HEADER_BYTES:].rpartition(b"\n")[2]:
        return False
    if len(values) < MIN_OBJ_VALUES[kind]:
        return True
    if kind == b"f":
        first, last = values[0], values[-1]
        return last.count(b"/") < first.count(b"/") or (last.endswith(b"/") and not first.endswith(b"/"))
    # Faces follow their vertices. A cloud of points has none, and no use for texture coordinates.
    return kind == b"vt" or content.rfind(b"\nf ") >= 0


def _usd(content: mmap.mmap) -> bool:
    if content[:4] == _MAGIC[".usdz"]:
        # The record that ends a zip, which only a comment may follow.
        end = content.rfind(b"PK\5\6", max(0, len(content) - 22 - 2**16))
        return end < 0 or end + 22 > len(content)
    if content[:8] != _MAGIC[".usdc"]:
        return False
    # The table of sections comes last.
    table = int.from_bytes(content[16:24], "little")
    sections = int.from_bytes(content[table : table + 8], "little")
    return len(content) < 24 or table + 8 + 32 * sections > len(content)


def _stl(content: mmap.mmap) -> bool:
    start = content[:512]
    if b"\0" not in start:
        return start.lstrip().startswith(b"solid") and b"endsolid" not in content[-1024:].lower()
    # Nothing marks the binary form, but its first triangle starts with a unit normal or with zeros.
    is_stl = len(start) < 96 or round(math.hypot(*struct.unpack_from("<3f", start, 84)), 1) in (0, 1)
    return is_stl and 84 + 50 * int.from_bytes(start[80:84], "little") > len(content)


def _fbx(content: mmap.mmap) -> bool:
    """Each record of the top level says where it ends, and one that says 0 closes the list."""
    if content[:18] != b"Kaydara FBX Binary":
        return False
    width, position = 8 if int.from_bytes(content[23:27], "little") >= 7500 else 4, 27
    while position + width <= len(content):
        end = int.from_bytes(content[position : position + width], "little")
        if end <= position:
            return False
        position = end
    return True


def _ply(content: mmap.mmap) -> bool:
    if content[:3] != b"ply":
        return False
    mark = content.find(b"end_header", 0, MAX_HEADER_BYTES)
    if mark < 0:
        return len(content) < MAX_HEADER_BYTES
    header, position = content[:mark], content.find(b"\n", mark) + 1
    elements: list[tuple[int, list[list[bytes]]]] = []
    for words in map(bytes.split, header.splitlines()):
        if words[:1] == [b"element"]:
            elements.append((int(words[2]), []))
        elif words[:1] == [b"property"]:
            elements[-1][1].append(words[1:-1])
    if b"format ascii" in header:
        blocks = range(position, len(content), 2**24)
        lines = sum(content[at : at + 2**24].count(b"\n") for at in blocks) + (content[-1:] != b"\n")
        return lines < sum(amount for amount, _ in elements)
    for amount, properties in elements:
        position = _after_ply_element(content, position, amount, properties, b"big_endian" in header)
    return position > len(content)


def _after_ply_element(
    content: mmap.mmap, position: int, amount: int, properties: list[list[bytes]], is_big_endian: bool
) -> int:
    # The size of a list's count, or 0 for a single value; and the size of each value.
    layout = [
        (_PLY_SIZES[kinds[1]] if kinds[0] == b"list" else 0, _PLY_SIZES[kinds[-1]]) for kinds in properties
    ]
    if not any(counter for counter, _ in layout):
        return position + amount * sum(size for _, size in layout)
    if layout[0][0] == 1 and len(layout) == 1:
        # A scan has millions of faces, and all are triangles.
        stride = 1 + 3 * layout[0][1]
        if content[position : position + amount * stride : stride].count(3) == amount:
            return position + amount * stride
    for _ in range(amount):
        if position > len(content):
            break
        for counter, size in layout:
            length = int.from_bytes(
                content[position : position + counter], "big" if is_big_endian else "little"
            )
            position += counter + length * size if counter else size
    return position


_TESTS = {
    **{".glb": _glb, ".gltf": _gltf, ".obj": _obj, ".stl": _stl, ".ply": _ply, ".fbx": _fbx},
    **dict.fromkeys((".usd", ".usdc", ".usdz"), _usd),
}
