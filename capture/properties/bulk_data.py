"""Digests of what is too large to record value by value: geometry, keyframes and the content of files."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import bpy
import numpy as np

from ...core.io.digest import digest, digest_file
from ...core.properties.scene_properties import DIGEST, NAME, NAMES, QUOTED, Struct
from ...core.wording import count
from .. import compat
from ..animation.key_arrays import COUNTS, SAMPLES, key_arrays, packed
from ..files.blender_paths import blender_path, is_file, sequence_files
from ..rna import Dynamic, plain, read
from ..scene.read_skins import weight_table
from . import rna_versions
from .left_out import BULK_NOISE

MAX_STORED_KEYS = 200
"""Of one action. Up to here its keys are stored, so that they can be put back."""
_NUMBERS: dict[str, type[np.generic]] = {"FLOAT": np.float32, "INT": np.int32, "BOOLEAN": np.bool_}
_MAX_DEPTH = 4


def collection_digest(items: Dynamic) -> Struct | None:
    return {DIGEST: digest(*_columns(items, 0))} if len(items) else None


def _columns(items: Dynamic, depth: int) -> Iterator[object]:
    if len(items) and isinstance(items[0], bpy.types.Attribute):
        for attribute in sorted(items, key=lambda attribute: str(attribute.name)):
            if not attribute.name.startswith("."):
                yield from (attribute.name, *_columns(attribute.data, depth + 1))
        return
    for prop in items[0].bl_rna.properties if len(items) and depth <= _MAX_DEPTH else ():
        name = prop.identifier
        if BULK_NOISE.fullmatch(name) or name == "color_attributes":
            continue
        if prop.type == "COLLECTION":
            yield from (column for item in items for column in _columns(getattr(item, name), depth + 1))
        elif prop.type == "POINTER":
            if name == "drawing":
                # Blender lists an offset for a blank drawing, and cannot read it.
                drawings = (item.drawing for item in items if item.drawing and len(item.drawing.strokes))
                lists = (each for drawing in drawings for each in (drawing.curve_offsets, drawing.attributes))
                yield from (column for each in lists for column in _columns(each, depth + 1))
        elif prop.is_readonly and name not in ("frame_number", "value"):
            continue
        elif prop.type in _NUMBERS:
            yield read(items, name, _NUMBERS[prop.type], prop.array_length or 1)
        else:
            yield [plain(getattr(item, name)) for item in items]


def weights_of(mesh: bpy.types.Mesh) -> Struct:
    return {DIGEST: digest(weight_table(mesh).astype(np.float32))}


def curve_keys(curve: Dynamic) -> Struct | None:
    amount = len(curve.keyframe_points)
    if not (amount or len(curve.sampled_points)):
        return None
    keys = key_arrays([curve])
    stored = {"keys": packed([curve], keys)} if 0 < amount <= MAX_STORED_KEYS else {}
    return {DIGEST: digest(*keys.values()), NAME: count(amount, "key"), **stored}


def action_curves(action: bpy.types.Action) -> Struct:
    """The names in its paths are listed apart, so that renaming a bone or a node leaves the digest alone."""
    curves: list[Dynamic] = compat.curves_of(action)
    names: dict[str, int] = {}
    numbered = cache(partial(QUOTED.sub, lambda name: f'["{names.setdefault(name[1], len(names))}"]'))
    channels = [
        [numbered(c.data_path), c.array_index, c.extrapolation, c.mute or bool(c.group and c.group.mute)]
        for c in curves
    ]
    modifiers = {i: list(map(_modifier_values, c.modifiers)) for i, c in enumerate(curves) if c.modifiers}
    keys = key_arrays(curves)
    amount = int(keys[COUNTS].sum())
    found = {
        DIGEST: digest(channels, modifiers, *keys.values()),
        NAME: count(amount, "key"),
        NAMES: list(names),
    }
    if amount > MAX_STORED_KEYS or modifiers or SAMPLES in keys or len(getattr(action, "slots", ())) > 1:
        return found
    return found | {
        "curves": channels,
        "keys": packed(curves, keys),
        "id_type": rna_versions.id_type_of(action),
    }


def _modifier_values(modifier: Dynamic) -> list[object]:
    return [modifier.type] + [
        collection_digest(value) if prop.type == "COLLECTION" else plain(value)
        for prop in modifier.bl_rna.properties
        if prop.identifier not in ("rna_type", "active", "show_expanded", "name", "is_valid")
        for value in [getattr(modifier, prop.identifier)]
    ]


def file_content(owner: Dynamic, text: str) -> Struct | None:
    """Where the file lies makes no difference."""
    if packed := getattr(owner, "packed_file", None):
        return {DIGEST: digest(packed.data), NAME: bpy.path.basename(text)}
    if not bpy.path.basename(text):
        return None
    path = blender_path(text, owner.id_data.library)
    is_sequence = getattr(owner, "is_sequence", False) or getattr(owner, "source", "") == "SEQUENCE"
    return {DIGEST: files_digest(sequence_files(path) if is_sequence else [path]), NAME: path.name}


def files_digest(paths: list[Path]) -> str:
    try:
        digests = [digest_file(path) if is_file(path) else "missing" for path in paths]
    except OSError:
        return "unreadable"
    return digests[0] if len(digests) == 1 else digest(digests)
