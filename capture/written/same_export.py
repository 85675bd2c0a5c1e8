"""Whether two exports hold the same.

Their bytes need not tell. Exporters stamp a file with the time, and a Bevel's UVs differ by a rounding error
from one load to the next, which also changes what vertices an exporter can merge.
"""

import json
import shutil
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from ..files.usd_layers import load_pxr
from ..rna import Dynamic
from .gltf_document import GltfDocument

ROUNDING = 5e-6
_TANGENT_GAIN = 200
"""Tangents come from differences of UVs, which magnify their errors."""
_GLTF_LAYOUT = ("accessors", "bufferViews", "buffers")
_FBX_WITH_IDS = (b"C", b"Node", b"Document", b"PoseNode")
_FBX_INDEXED = {b"UV": (b"UVIndex", 2), b"Normals": (b"NormalsIndex", 3), b"Colors": (b"ColorIndex", 4)}
_FBX_TANGENTS = (b"Tangents", b"Binormals")


def is_same_export(old: Path, new: Path) -> bool:
    if not old.is_file():
        return False
    read = _READERS.get(old.suffix.lower())
    return old.read_bytes() == new.read_bytes() or bool(read and _read_alike(old, new, read))


def keep_old_buffer(old: Path, new: Path) -> None:
    """Gives a new .gltf the old one's numbers, if they are the same. Its textures are not looked at."""
    if old.suffix.lower() != ".gltf" or not old.is_file() or not _read_alike(old, new, _gltf_content):
        return
    was, now = (json.loads(path.read_bytes()) for path in (old, new))
    for before, after in zip(was.get("buffers", ()), now.get("buffers", ()), strict=True):
        if not after["uri"].startswith("data:"):
            shutil.copyfile(old.parent / unquote(before["uri"]), new.parent / unquote(after["uri"]))
            before["uri"] = after["uri"]
    now |= {key: was[key] for key in (*_GLTF_LAYOUT, "nodes") if key in was}
    new.write_text(json.dumps(now), encoding="ascii")


def _read_alike(old: Path, new: Path, read: Callable[[Path], object]) -> bool:
    try:
        return _are_alike(read(old), read(new))
    except Exception:
        # The old file may be anyone's, or damaged, and these readers raise whatever they run into.
        return False


def _are_alike(old: Dynamic, new: Dynamic) -> bool:
    if isinstance(new, dict):
        return old.keys() == new.keys() and all(_are_alike(old[key], new[key]) for key in new)
    if isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_are_alike, old, new))
    if not isinstance(new, np.ndarray | float):
        return bool(old == new)
    if np.asarray(new).dtype.kind != "f":
        return np.array_equal(old, new)
    return np.shape(old) == np.shape(new) and np.allclose(old, new, rtol=1e-7, atol=ROUNDING)


def _gltf_content(path: Path) -> object:
    """With each vertex attribute by corner, and without the way that numbers are packed."""
    document = GltfDocument(path)
    content = document.data.to_dict()
    accessors, views, buffers = (content.pop(key) or [] for key in _GLTF_LAYOUT)
    stored = [document.values(index) for index in range(len(accessors))]
    values: list[Dynamic] = list(stored)
    for primitive in (primitive for mesh in content["meshes"] or () for primitive in mesh["primitives"]):
        if primitive["indices"] is None or (corners := stored[primitive["indices"]]) is None:
            continue
        for attributes in (primitive["attributes"], *(primitive["targets"] or ())):
            for name, index in attributes.items():
                if (by_vertex := stored[index]) is not None:
                    values[index] = by_vertex[corners.ravel()] / (_TANGENT_GAIN if name == "TANGENT" else 1)
        values[primitive["indices"]] = len(corners)
    numeric = {accessor["bufferView"] for accessor in accessors}
    numeric |= {
        a["sparse"][part]["bufferView"] for a in accessors if a["sparse"] for part in ("indices", "values")
    }
    others = [document.view_bytes(index) for index in range(len(views)) if index not in numeric]
    for image in content["images"] or ():
        # A delivery may give a texture another name.
        image["uri"] = image["uri"] if str(image["uri"]).startswith("data:") else None
    embedded = [str(buffer["uri"]).startswith("data:") for buffer in buffers]
    added = [(item["extras"], item["extensions"]) for item in (*accessors, *views, *buffers)]
    return content, values, others, embedded, added


def _glb_content(path: Path) -> object:
    return _gltf_content(path), [image.uri for image in GltfDocument(path).data.images or ()]


def _fbx_content(path: Path) -> object:
    """Without the header, and with ids in order of appearance: they are hashes, salted by each process."""
    from io_scene_fbx import parse_fbx  # type: ignore[import-not-found]

    ids: dict[int, int] = {}

    def content(element: Dynamic, has_ids: bool) -> object:
        has_ids |= element.id in _FBX_WITH_IDS
        values = [
            ids.setdefault(value, len(ids)) if has_ids and kind == ord("L") else value
            for kind, value in zip(element.props_type, element.props, strict=True)
        ]
        values = [np.asarray(value) if hasattr(value, "typecode") else value for value in values]
        if element.id in _FBX_TANGENTS:
            values[0] = values[0] / _TANGENT_GAIN
        children = [(child.id, content(child, element.id == b"Objects")) for child in element.elems]
        found: dict[bytes, Dynamic] = dict(children)
        for name, (index_name, width) in _FBX_INDEXED.items():
            if name in found and index_name in found:
                rows, indices = found[name][0], found[index_name][0]
                rows[0], indices[0] = rows[0].reshape(-1, width)[indices[0]], None
        return values, children

    parts = (part for part in parse_fbx.parse(str(path))[0].elems if part.id != b"FBXHeaderExtension")
    return [(part.id, content(part, False)) for part in parts]


def _obj_content(path: Path) -> object:
    rows: dict[bytes, list[list[bytes]]] = defaultdict(list)
    corners: dict[bytes, list[int]] = defaultdict(list)
    lines = []
    for keyword, *words in filter(None, map(bytes.split, path.read_bytes().splitlines())):
        if keyword in (b"v", b"vt", b"vn"):
            rows[keyword].append(words)
            continue
        for corner in words if keyword == b"f" else ():
            for kind, index in zip((b"vt", b"vn"), corner.split(b"/")[1:], strict=False):
                corners[kind] += [int(index) - 1] if index else []
        lines.append(b" ".join([keyword, *(w.partition(b"/")[0] if keyword == b"f" else w for w in words)]))
    numbers = {kind: np.array(table).astype(float) for kind, table in rows.items()}
    return b"\n".join(lines), {k: table[corners[k]] if corners[k] else table for k, table in numbers.items()}


def _usd_content(path: Path) -> object:
    def plain(value: Dynamic) -> object:
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        # A copy: USD's arrays map the file, which Windows then cannot remove.
        array = np.array(value) if type(value).__module__.endswith((".Vt", ".Gf")) else None
        return array if array is not None and array.dtype.kind in "fiu" else str(value)

    layer, places = load_pxr().Sdf.Layer.OpenAsAnonymous(str(path)), list[Dynamic]()
    layer.Traverse("/", places.append)
    specs = filter(None, map(layer.GetObjectAtPath, places))
    return {str(spec.path): {key: plain(spec.GetInfo(key)) for key in spec.ListInfoKeys()} for spec in specs}


def _package_content(path: Path) -> object:
    with zipfile.ZipFile(path) as package, tempfile.TemporaryDirectory() as folder:
        layer, *others = package.namelist()
        return _usd_content(Path(package.extract(layer, folder))), {
            name: package.read(name) for name in others
        }


_READERS: dict[str, Callable[[Path], object]] = {
    ".glb": _glb_content,
    ".fbx": _fbx_content,
    ".obj": _obj_content,
    ".usdz": _package_content,
    **dict.fromkeys((".usd", ".usda", ".usdc"), _usd_content),
}
