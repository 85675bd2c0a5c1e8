"""Tells which object each pixel of a scene sweep shows. An instance counts as its instancer."""

import struct
from collections import defaultdict
from collections.abc import Iterable

import bpy
import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints
from ...core.scene.rendered_scene import RenderedObject
from .. import compat
from ..rna import dynamic
from ..scene.naming import objects_by_name
from .renderer import Renderer
from .shader_probes import fill_empty_slots, shader_trees

_OWNER = "sceneproof_owner"
MAX_INDICES = 32767
_CODES = 1021
"""A prime, and small enough for the half floats in which EEVEE keeps an AOV."""


class ObjectIds:
    """The index pass or Cryptomatte names the geometry's source. Where several objects show one source,
    an AOV tells them apart.
    """

    def __init__(self, renderer: Renderer, rendered_objects: Iterable[RenderedObject]) -> None:
        objects = objects_by_name()
        self.names = tuple(objects)
        numbers = {name: number for number, name in enumerate(objects, 1)}
        owners: dict[int, set[int]] = defaultdict(set)
        for rendered in rendered_objects:
            for part in rendered.parts:
                # A mesh that a modifier makes may have no object of its own.
                owners[numbers.get(part.source, numbers[rendered.name])].add(numbers[rendered.name])
        self._sole_owner = np.arange(len(objects) + 1)
        self._sole_owner[list(owners)] = [min(group) for group in owners.values()]
        self._is_shared = np.zeros(len(objects) + 1, bool)
        self._is_shared[[source for source, group in owners.items() if len(group) > 1]] = True
        self._hashes: Ints | None = None
        if renderer.engine == "cycles" and len(objects) <= MAX_INDICES and not _is_index_in_use():
            renderer.layer.use_pass_object_index = True
            for name, obj in objects.items():
                renderer.override(obj, pass_index=numbers[name])
        else:
            renderer.layer.use_pass_cryptomatte_object, renderer.layer.pass_cryptomatte_depth = True, 2
            self._hashes = np.array([cryptomatte_hash(obj.name) for obj in objects.values()], np.int64)
        rivals = sorted({owner for group in owners.values() if len(group) > 1 for owner in group})
        self._rivals = np.array(rivals)
        if rivals:
            _add_owner_aov(renderer, {objects[self.names[owner - 1]]: _code(owner) for owner in rivals})

    def read(self, passes: dict[str, Floats], covered: Bools) -> Ints:
        """0 for background, else 1 + the index in `names`."""
        if self._hashes is None:
            sources: Ints = np.clip(np.round(passes["IndexOB.X"]), 0, len(self.names)).astype(np.intp)
        else:
            strongest = passes.get("CryptoObject00.r", passes.get("CryptoObject00.R"))
            assert strongest is not None
            sources = _positions(strongest.view(np.uint32), self._hashes)
        sources[~covered] = 0
        ids = self._sole_owner[sources]
        if (shared := self._is_shared[sources]).any():
            ids[shared] = self._owners(passes, shared, ids)[shared]
        return ids.astype(np.int32)

    def _owners(self, passes: dict[str, Floats], shared: Bools, fallback: Ints) -> Ints:
        from scipy.ndimage import distance_transform_edt

        # Cycles adds up the AOVs of all the see-through surfaces on a ray. Blue counts them.
        red, green, layers = (passes[f"{_OWNER}.{channel}"] for channel in "RGB")
        means = np.nan_to_num(np.stack([red, green]) / np.maximum(layers, 1e-6))
        high, low = np.round(means).astype(np.int64)
        codes = np.array([code[0] * _CODES + code[1] for code in map(_code, self._rivals.tolist())])
        found = _positions(high * _CODES + low, codes) * shared
        if not found.any():
            return fallback
        if (shared & (found == 0)).any():
            nearest = distance_transform_edt(found == 0, return_distances=False, return_indices=True)
            found = found[tuple(nearest)]
        return np.asarray(self._rivals[found - 1])


def cryptomatte_hash(name: str) -> int:
    """The bits of the float that stands for a name: its MurmurHash3, kept finite and normal."""

    def turned(value: int, bits: int) -> int:
        value &= 0xFFFFFFFF
        return (value << bits | value >> 32 - bits) & 0xFFFFFFFF

    text, state = name.encode(errors="surrogateescape"), 0
    for index, (word,) in enumerate(struct.iter_unpack("<I", text + bytes(-len(text) % 4))):
        state ^= turned(word * 0xCC9E2D51, 15) * 0x1B873593 & 0xFFFFFFFF
        if index < len(text) // 4:
            state = (turned(state, 13) * 5 + 0xE6546B64) & 0xFFFFFFFF
    state ^= len(text)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        state = (state ^ state >> shift) * factor & 0xFFFFFFFF
    return state ^ 1 << 23 if state >> 23 & 255 in (0, 255) else state


def _code(number: int) -> tuple[int, int]:
    """Scrambled, so that a blend of two is hardly ever a third."""
    return pow(number, 7, _CODES), (pow(number, 11, _CODES) + number // _CODES) % _CODES


def _positions(values: Ints, table: Ints) -> Ints:
    """1 + the place of each value in `table`, or 0."""
    order = np.argsort(table, kind="stable")
    places = order[np.minimum(np.searchsorted(table[order], values), len(table) - 1)]
    return np.where(table[places] == values, places + 1, 0)


def _is_index_in_use() -> bool:
    """Numbering the objects would then repaint them."""
    links = (link for tree in shader_trees() for link in tree.links)
    return any(link.from_socket.identifier == "Object Index" for link in links)


def _add_owner_aov(renderer: Renderer, codes: dict[bpy.types.Object, tuple[int, int]]) -> None:
    aov = renderer.layer.aovs.add()
    aov.name, aov.type = _OWNER, "COLOR"
    for obj, code in codes.items():
        obj[_OWNER] = (*map(float, code), 1.0)
        renderer.callback(obj.pop, _OWNER)
        obj.update_tag()
    fill_empty_slots(renderer, _OWNER)
    for tree in (
        dynamic(material).node_tree for material in bpy.data.materials if compat.uses_nodes(material)
    ):
        owner = renderer.add_node(
            tree, "ShaderNodeAttribute", attribute_type="INSTANCER", attribute_name=_OWNER
        )
        renderer.add_node(tree, "ShaderNodeOutputAOV", {"Color": owner.outputs["Color"]}, aov_name=_OWNER)
