"""Reads any struct by its layout, and notes the data-blocks that it points at."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import bpy

from ...core.properties import scene_properties as keys
from ...core.properties.scene_properties import (
    ANIMATED,
    BLOCK,
    DIGEST,
    NAME,
    ROOT,
    TYPE,
    Holds,
    Plain,
    RnaField,
    Struct,
)
from .. import compat
from ..rna import Dynamic
from . import bulk_data, rna_versions
from .block_keys import animated_in, keys_of_blocks
from .struct_layouts import StructLayout, plain_value

_IDLE_WITHOUT = {"timeline_markers": "camera", "channels": "mute"}
_UNSEEN = ("NodeFrame", "CompositorNodeViewer", "GeometryNodeViewer")
_WITH_CUSTOM_PROPERTIES = {"ID", "PoseBone", "Bone", "ViewLayer"}
_Filler = Callable[[Dynamic, Dynamic, Struct], None]
_Method = TypeVar("_Method", bound=_Filler)


def item_name(item: Dynamic) -> str:
    return f"{item.data_path}[{item.array_index}]" if isinstance(item, bpy.types.FCurve) else str(item.name)


class Extras(dict[str, tuple[dict[str, RnaField], _Filler]]):
    """By RNA type, the fields that reflection does not give, and the reader's method that fills them in."""

    def of(self, kind: str, fields: dict[str, RnaField] | None = None) -> Callable[[_Method], _Method]:
        def declare(method: _Method) -> _Method:
            self[kind] = fields or {}, method
            return method

        return declare


class StructReader:
    def __init__(self, blender_scene: bpy.types.Scene, extras: Extras) -> None:
        self._extras = extras
        self._scene, self._keys = blender_scene, keys_of_blocks(blender_scene)
        self._pending: list[Dynamic] = [blender_scene]
        self._pointers: dict[object, Struct] = {blender_scene: {BLOCK: ROOT}}
        self._layouts: dict[str, StructLayout] = {}
        self._by_class: dict[type, tuple[StructLayout, list[_Filler]]] = {}
        self._animated: dict[object, dict[str, set[int]]] = {}
        self._visited: set[object] = set()
        self._block = ROOT

    def _layout(self, rna: Dynamic) -> StructLayout:
        if (name := rna_versions.type_name(rna.identifier)) not in self._layouts:
            layout = self._layouts[name] = StructLayout(rna)
            for kind in layout.lineage:
                if kind in _WITH_CUSTOM_PROPERTIES:
                    layout.type.fields[keys.CUSTOM] = RnaField("Custom Property", Holds.ENTRIES)
                if kind in self._extras:
                    layout.type.fields.update(self._extras[kind][0])
            layout.items = [name for name in layout.items if layout.type.fields[name].holds is Holds.ITEMS]
            for _, child in layout.children:
                if child:
                    self._layout(child)
        return self._layouts[name]

    def _pointer(self, block: Dynamic) -> Struct | None:
        if (pointer := self._pointers.get(block)) is None and block in self._keys:
            pointer = self._pointers[block] = {BLOCK: self._keys[block]}
            self._pending.append(block)
        return pointer

    def _struct(self, struct: Dynamic) -> Struct:
        if (known := self._by_class.get(type(struct))) is None:
            layout = self._layout(struct.bl_rna)
            methods = [self._extras[kind][1] for kind in layout.lineage if kind in self._extras]
            methods += [StructReader._add_custom] * (keys.CUSTOM in layout.type.fields)
            known = self._by_class[type(struct)] = layout, methods
        layout, methods = known
        self._visited.add(struct)
        if "animation_data" in layout.type.fields and struct.animation_data:
            self._animated |= animated_in(struct)
        found = layout.values(struct)
        for name in layout.blocks:
            if (block := getattr(struct, name)) and (pointer := self._pointer(block)):
                found[name] = pointer
        if layout.has_parts:
            self._add_parts(struct, layout, found)
        for method in methods:
            method(self, struct, found)
        for name, indices in self._animated.get(struct, {}).items() if self._animated else ():
            if field := layout.type.fields.get(name):
                found[name] = _masked(found.get(name, field.default), indices)
        return found

    def _add_parts(self, struct: Dynamic, layout: StructLayout, found: Struct) -> None:
        fields = layout.type.fields
        for name, _ in layout.children:
            child = getattr(struct, name)
            is_new = child is not None and child not in self._visited and _is_in_use(struct, name, child)
            if is_new and (value := self._struct(child)) != fields[name].default:
                found[name] = value
        for name in layout.items:
            if (items := getattr(struct, name)) and (values := self._items(name, items)):
                found[name] = values
        for name in layout.block_lists:
            if blocks := getattr(struct, name):
                found[name] = [block and self._pointer(block) for block in blocks]
        for name in layout.siblings:
            if (sibling := getattr(struct, name)) is not None:
                found[name] = {DIGEST: (label := getattr(sibling, NAME, "set")), NAME: label}
        for name in layout.bulk:
            found[name] = bulk_data.collection_digest(getattr(struct, name))
        for name in layout.files:
            found[name] = bulk_data.file_content(struct, getattr(struct, name))

    def _items(self, field: str, items: Iterable[Dynamic]) -> list[Struct]:
        found = []
        for item in items:
            is_idle = item is None or (field in _IDLE_WITHOUT and not getattr(item, _IDLE_WITHOUT[field]))
            if not (is_idle or item in self._visited or item.bl_rna.identifier in _UNSEEN):
                found.append(value := self._struct(item))
                if self._by_class[type(item)][0].is_named or value[TYPE] == "FCurve":
                    value[NAME] = item_name(item)
        return sorted(found, key=lambda node: str(node[NAME])) if field == "nodes" else found

    def _entry(self, owner: object, name: str, value: Dynamic) -> Plain:
        if value is None or isinstance(value, bpy.types.bpy_struct):
            return value and self._pointer(value)
        indices = self._animated.get(owner, {}).get(name) if self._animated else None
        return _masked(plain_value(value), indices) if indices else plain_value(value)

    def _add_custom(self, struct: Dynamic, found: Struct) -> None:
        """Shaders and drivers can only read numbers."""
        for name in struct.keys():  # noqa: SIM118
            value = struct[name]
            is_numbers = isinstance(value, int | float) or (hasattr(value, "typecode") and len(value) <= 16)
            if is_numbers and name not in struct.bl_rna.properties and not name.startswith("sceneproof"):
                found.setdefault(keys.CUSTOM, {})[name] = self._entry(struct, f"[{name}]", value)


def _is_in_use(owner: Dynamic, name: str, child: Dynamic) -> bool:
    if name == "node_tree":
        return compat.uses_nodes(owner)
    return name != "field" or child.type != "NONE"


def _masked(value: Plain, indices: set[int]) -> Plain:
    if isinstance(value, list) and not any(isinstance(item, str | list) for item in value):
        return [ANIMATED if index in indices else item for index, item in enumerate(value)]
    return ANIMATED
