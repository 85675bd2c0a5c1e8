"""In the worker: whether a report would also hold for a copy of its inputs in another place.

It does if the folder that holds them all can be moved, which it can unless one of them spells its name.
"""

import mmap
import os
import re
from pathlib import Path
from typing import Self

import bpy

from ...capture.files import loading
from ...capture.files.blender_paths import blender_path
from ...capture.files.dependencies import import_sockets
from ...core.lazy_dataclass import dataclass
from .input_facts import ABSENT, Question

Facts = dict[tuple[Question, str], str]
"""The answer to each question about an absolute path."""

_ANCHOR = re.compile(r"([A-Za-z]:)?[\\/]")
_NAMING = (".toml", ".py", ".json", ".yaml", ".yml", ".txt", ".gltf", ".glb", ".obj", ".mtl", ".fbx", ".usda")
_UNREADABLE = (".usd", ".usdc", ".usdz", ".bphys")
"""Files that name others, or that are named, in ways that cannot be searched."""


@dataclass(frozen=True)
class StoredNames:
    texts: frozenset[str]
    """The paths in a .blend and its libraries, as they are stored. An importer makes all absolute."""
    absolute: frozenset[str]
    """The files that it names only by absolute paths."""
    reads_working_folder: bool = False

    @classmethod
    def of_open_file(cls) -> Self:
        if not bpy.data.filepath:
            return cls(frozenset(), frozenset())
        read = {*bpy.utils.blend_paths(), *(socket.default_value for socket in import_sockets())}
        texts = {*read, *(image.filepath for image in bpy.data.images)}
        texts.update(map(loading.saved_baseline_folder, loading.scene_names()))
        beside = {_parts(text)[-1] for text in texts if text.startswith("//")}
        fixed = (text for text in texts if _ANCHOR.match(text) and _parts(text)[-1] not in beside)
        return cls(
            frozenset(filter(None, texts)),
            frozenset(str(blender_path(text)) for text in fixed),
            not all(map(_ANCHOR.match, read - {"", "<builtin>"})),
        )


def placed(
    facts: Facts, scene: str, names: StoredNames, may_move: bool
) -> tuple[tuple[tuple[str, str, str], ...], str]:
    """The facts and the place of `Inputs`."""
    # Most packed images still name a file on their author's computer.
    lost = {path for path in names.absolute if facts.get((Question.KIND, path)) == ABSENT}
    folder, paths = os.path.dirname(scene), {path for _, path in facts} - lost
    if not (may_move and (root := _movable_root(scene, paths, names))):
        return tuple((question, path, answer) for (question, path), answer in facts.items()), scene
    return tuple(
        (question, path if path in lost else os.path.relpath(path, folder), answer)
        for (question, path), answer in facts.items()
    ), os.path.relpath(scene, root)


def _movable_root(scene: str, paths: set[str], names: StoredNames) -> str:
    try:
        root = os.path.commonpath([os.path.dirname(scene), *paths])
    except ValueError:
        # They lie on several drives.
        return ""
    name = os.path.basename(root).casefold()
    if not name or any(name in _parts(text) or text[0] == "~" for text in names.texts):
        return ""
    others = [path for path in paths if os.path.exists(path) and not path.startswith(scene)]
    # Blender does not list every folder that holds a bake.
    has_bakes = any(os.path.basename(path) in ("meta", "blobs") for path in others)
    if has_bakes or (others and any(path.lower().endswith(_UNREADABLE) for path in paths)):
        return ""
    return "" if any(_spells(path, name) for path in paths if path.lower().endswith(_NAMING)) else root


def _parts(text: str) -> list[str]:
    return re.split(r"[\\/]", text.casefold())


def _spells(path: str, name: str) -> bool:
    """Whether the file may have a folder of this name in a path, however it escapes other letters."""
    if not (os.path.isfile(path) and os.path.getsize(path)):
        return False
    plain = max(re.findall(r"[a-z0-9_-]+", name), key=len, default="").encode()
    pattern = rb"[\\/]" + plain + rb"(?![\w-])" if len(plain) == len(name) else plain
    with Path(path).open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return bool(re.search(pattern, content, re.IGNORECASE))
