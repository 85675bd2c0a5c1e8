"""The custom properties that an exporter would write, apart from those that add-ons keep for themselves."""

import functools
import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

import bpy

from ...core.contract.contract_evidence import data_path
from ...core.contract.shipped_objects import CustomProperty
from .. import compat
from ..rna import Dynamic, data_blocks

_PRIVATE_PREFIXES = ("_", "sceneproof", "cycles", "gltf", "rigify", "rig_id", "rig_ui")
_IMPORTERS_OWN = {"name", "targetNames", "currentUVSet", "MaxHandle", "lockInfluenceWeights", "filmboxTypeID"}
_CUSTOM_END = re.compile(r'(.*)\["((?:[^"\\]|\\.)*)"\](?:\[\d+\])?')
_UNLIMITED = 2**31 - 1


class CustomPropertyReader:
    def of(self, obj: bpy.types.Object, read_by_shaders: Collection[str]) -> dict[str, CustomProperty]:
        """Those of the object, its data, its bones and its materials, each under its path from the object."""
        holders: list[tuple[Dynamic, str]] = [(obj, ""), (obj.data, "data")]
        holders += [(s.material, f"material_slots[{i}].material") for i, s in enumerate(obj.material_slots)]
        if obj.pose:
            holders += [(bone, bone.path_from_id()) for bone in obj.pose.bones if bone.keys()]
            holders += [(bone, f"data.{bone.path_from_id()}") for bone in obj.data.bones if bone.keys()]
        found = {}
        for holder, route in holders:
            for name, value in _plain_items(holder) if holder else ():
                key = f"{route}[{json.dumps(name, ensure_ascii=False)}]"
                path = data_path("objects", obj.name) + "." * bool(route) + key
                is_private = name in read_by_shaders or self._is_private(holder, name)
                found[key] = CustomProperty(name, value, path, is_private)
        return found

    def _is_private(self, holder: Dynamic, name: str) -> bool:
        if name.lower().startswith(_PRIVATE_PREFIXES) or name in _IMPORTERS_OWN:
            return True
        if (holder, name) in self._controls:
            return True
        is_registered = name in holder.bl_rna.properties and holder.bl_rna.properties[name].is_runtime
        # An add-on's list has the place of its active item beside it.
        is_bookkeeping = _is_bookkeeping(name) or (
            name.endswith("_index") and isinstance(holder.get(name.removesuffix("_index")), list)
        )
        return is_registered or is_bookkeeping or (self._is_littered and not _was_set_up(holder, name))

    @functools.cached_property
    def _is_littered(self) -> bool:
        """Whether an add-on that is not loaded writes loose values here, which look like an artist's."""
        blocks = (*bpy.data.objects, *bpy.data.meshes, *bpy.data.materials)
        return any(_is_bookkeeping(name) for block in blocks for name in block.keys())  # noqa: SIM118

    @functools.cached_property
    def _controls(self) -> set[tuple[Dynamic, str]]:
        """Those that keys or drivers set, or that drivers read, by holder. They count by what they move."""
        paths = set()
        for block in data_blocks("animation_data"):
            for owner in filter(None, (block, getattr(block, "node_tree", None))):
                if data := owner.animation_data:
                    targets = (t for c in data.drivers for v in c.driver.variables for t in v.targets)
                    paths |= {(owner, path) for path in compat.animated_paths(owner)}
                    paths |= {(target.id, target.data_path) for target in targets if target.id}
        return set(_custom_ends(paths))


def _custom_ends(paths: Iterable[tuple[Dynamic, str]]) -> Iterator[tuple[Dynamic, str]]:
    for owner, path in paths:
        if found := _CUSTOM_END.fullmatch(path):
            with suppress(ValueError):
                holder = owner.path_resolve(found[1]) if found[1] else owner
                if isinstance(holder, bpy.types.bpy_struct):
                    yield holder, bpy.utils.unescape_identifier(found[2])


def _is_bookkeeping(name: str) -> bool:
    return "_cached" in name.lower()


def _was_set_up(holder: Dynamic, name: str) -> bool:
    """In the Custom Properties panel, which gives it a default, a range or a description."""
    settings = holder.id_properties_ui(name).as_dict()
    is_bounded = abs(settings.get("max", _UNLIMITED)) < _UNLIMITED
    default = settings.get("default")
    return bool(is_bounded or settings.get("description") or (default and not isinstance(default, list)))


def _plain_items(holder: Dynamic) -> Iterator[tuple[str, object]]:
    """A group or a list of groups is an add-on's: the interface makes none."""
    for name, value in holder.items():
        value = value.to_list() if hasattr(value, "to_list") else value
        if isinstance(value, bpy.types.ID):
            yield name, value.name
        elif isinstance(value, list) and value and all(isinstance(item, int | float | str) for item in value):
            yield name, list(map(_as_json, value))
        elif isinstance(value, int | float | str):
            yield name, _as_json(value)


def _as_json(value: float | str) -> float | str:
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
