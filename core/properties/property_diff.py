"""What differs between approved properties and today's, once both go by the same names."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ..lazy_dataclass import dataclass
from .renames import are_named
from .scene_properties import (
    ANIMATED,
    BLOCK,
    CHILDREN,
    COLLECTIONS,
    CUSTOM,
    DIGEST,
    INPUTS,
    IS_OUTPUT,
    LINKS,
    NAME,
    NAMES,
    ROOT,
    SLOTS,
    TYPE,
    WEIGHTS,
    Holds,
    OpenProperties,
    Plain,
    RnaField,
    SceneProperties,
    Step,
    Struct,
    is_object,
    is_pointer,
    kind_of_block,
    pointers_in,
    quoted,
)

_STACKS = {"modifiers", "constraints", "shader_effects", "nla_tracks", "layers", "linesets"}
"""Lists whose order counts."""
_IMPLIED = {CHILDREN, "node_tree"}
"""Structs that come and go with another property: layer collections, and the nodes of Use Nodes."""
_MAX_TWIN_DEPTH = 6


@dataclass(frozen=True, eq=False)
class Edit:
    """One place whose value differs. The values are as recorded, and None where a struct is absent."""

    block: str
    steps: tuple[Step, ...] = ()
    path: str = ""
    """From the block."""
    label: str = ""
    owners: tuple[Struct, ...] = ()
    """Today's structs along the way, from the block to the one that has the last step."""
    holds: Holds = Holds.STRUCT
    approved: Plain = None
    now: Plain = None
    position: int = 0
    """Of an item, in its approved list."""
    is_animated: bool = False
    """Only keys or a driver make the difference, which one of the two has."""

    def into(self, owner: Struct, step: Step, path: str, label: str, holds: Holds) -> "Edit":
        steps, owners = (*self.steps, step), (*self.owners, owner)
        return Edit(self.block, steps, self.path + path, label, owners, holds)


def are_close(old: Plain, new: Plain) -> bool:
    """Up to the last digit of single precision. What is animated is close to anything."""
    if old == new or ANIMATED in (old, new):
        return True
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(are_close, old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        return DIGEST in old and (old[DIGEST], old.get(NAMES)) == (new.get(DIGEST), new.get(NAMES))
    is_number = isinstance(old, int | float) and isinstance(new, int | float)
    return (
        is_number and float in (type(old), type(new)) and math.isclose(old, new, rel_tol=1e-6, abs_tol=1e-9)
    )


def live_nodes_of(nodes: list[Struct]) -> set[str]:
    """Those that lead to an output."""
    by_name = {node[NAME]: node for node in nodes}
    found = [node[NAME] for node in nodes if node.get(IS_OUTPUT)]
    live = set(found)
    for name in found:
        sources = {link[0] for links in by_name[name].get(LINKS, {}).values() for link in links}
        found += (sources & by_name.keys()) - live
        live |= sources
    return live


class PropertyDiff:
    def __init__(self, approved: SceneProperties, now: OpenProperties) -> None:
        self._approved, self._now = approved, now
        self._is_same_blender = all(approved.defaults.get(t, d) == d for t, d in now.defaults.items())
        self._twin_depth = 0

    def edits(self) -> list[Edit]:
        old, new = self._approved.blocks, self._now.blocks
        found: list[Edit] = []
        for key in old.keys() | new.keys():
            if key in old and key in new:
                if not (self._is_same_blender and old[key] == new[key]):
                    found += self._struct(old[key], new[key], Edit(key))
            # Any other block matters only through the pointer to it.
            elif is_object(key) and (old.get(key) or new[key]).get(COLLECTIONS, True):
                found.append(Edit(key, label="Object", approved=old.get(key), now=new.get(key)))
        return sorted(found, key=lambda edit: edit.block)

    def _struct(self, old: Struct, new: Struct, at: Edit) -> Iterator[Edit]:
        known = self._approved.defaults[old[TYPE]]
        for name, field in self._now.types[new[TYPE]].fields.items():
            # What a newer Blender sets in an older file is often not the default, so it cannot be assumed.
            if name not in known:
                continue
            before, today = old.get(name, known[name]), new.get(name, field.default)
            if before == today and (self._is_same_blender or field.holds is Holds.VALUE):
                continue
            here = at.into(new, Step(name), f".{name}", field.label, field.holds)
            if field.holds is Holds.VALUE:
                if not self._is_moot(name, field, before, today):
                    yield from self._value(before, today, here)
            elif field.holds is Holds.STRUCT:
                yield from self._child(before, today, here)
            elif field.holds is Holds.ITEMS:
                yield from self._items(before or [], today or [], new, at, here)
            else:
                yield from self._entries(before or {}, today or {}, old, new, at, here)

    def _is_moot(self, name: str, field: RnaField, before: Plain, today: Plain) -> bool:
        is_retired = not self._is_same_blender and field.choices and before not in (*field.choices, ANIMATED)
        if name == COLLECTIONS:
            # A new collection outside the scene's own is a change where it is used.
            counted = (self._approved.blocks, self._now.parents)
            return bool(before == [home for home in today if any(home[BLOCK] in keys for keys in counted)])
        if name == CHILDREN:
            # One that was made or deleted is a change of its objects.
            kept = {key for key in pointers_in(before) if key in self._now.in_file}
            return kept == {key for key in pointers_in(today) if key in self._approved.blocks}
        return bool(is_retired) or (name == WEIGHTS and None in (before, today))

    def _value(self, old: Plain, new: Plain, at: Edit) -> Iterator[Edit]:
        if not (are_close(old, new) or self._are_twins(old, new)):
            yield replace(at, approved=old, now=new)
        elif old != new and any(ANIMATED in (v if isinstance(v, list) else [v]) for v in (old, new)):
            yield replace(at, approved=old, now=new, is_animated=True)

    def _are_twins(self, old: Plain, new: Plain) -> bool:
        """A copy of a mesh or of a material serves as the original did."""
        if isinstance(old, list) and isinstance(new, list):
            return len(old) == len(new) and all(
                a == b or self._are_twins(a, b) for a, b in zip(old, new, strict=True)
            )
        if not (is_pointer(old) and is_pointer(new)) or self._twin_depth >= _MAX_TWIN_DEPTH:
            return False
        before, today = self._approved.blocks.get(old[BLOCK]), self._now.blocks.get(new[BLOCK])
        if not (before and today) or kind_of_block(new[BLOCK]) in ("objects", "collections", "scenes", ROOT):
            return False
        self._twin_depth += 1
        is_twin = before[TYPE] == today[TYPE] and not any(self._struct(before, today, Edit(new[BLOCK])))
        self._twin_depth -= 1
        return is_twin

    def _child(self, old: Struct | None, new: Struct | None, at: Edit) -> Iterator[Edit]:
        if old and new:
            if old != new or not self._is_same_blender:
                yield from self._struct(old, new, at)
        elif (old or new) and at.steps[-1].field not in _IMPLIED:
            yield replace(at, approved=old, now=new)

    def _items(
        self, old: list[Struct], new: list[Struct], owner: Struct, at: Edit, whole: Edit
    ) -> Iterator[Edit]:
        field = whole.steps[-1].field

        def item(key: str | int, struct: Struct, index: int) -> Edit:
            is_keyed = isinstance(key, str) and struct[TYPE] != "FCurve"
            path = f".{field}[{quoted(str(key)) if is_keyed else index}]"
            label = kind.label if (kind := self._now.types.get(struct[TYPE])) else whole.label
            return at.into(owner, Step(field, key), path, label, Holds.STRUCT)

        if not (are_named(old) and are_named(new)):
            if [struct[TYPE] for struct in old] != [struct[TYPE] for struct in new]:
                yield replace(whole, approved=old, now=new)
                return
            for index, (first, second) in enumerate(zip(old, new, strict=True)):
                yield from self._child(first, second, item(index, second, index))
            return
        before, today = ({struct[NAME]: struct for struct in items} for items in (old, new))
        positions = {struct[NAME]: index for items in (new, old) for index, struct in enumerate(items)}
        live = live_nodes_of(old) | live_nodes_of(new) if field == "nodes" else None
        for name, struct in (before | today).items():
            is_shared = name in before and name in today
            # Any other node matters only through the link from it.
            if live is None or (name in live and (is_shared or struct.get(IS_OUTPUT))):
                here = replace(item(name, struct, positions[name]), position=positions[name])
                yield from self._child(before.get(name), today.get(name), here)
        orders = [name for name in before if name in today], [name for name in today if name in before]
        if field in _STACKS and orders[0] != orders[1]:
            yield replace(
                whole, label=f"Order of {whole.label}", holds=Holds.VALUE, approved=orders[0], now=orders[1]
            )

    def _entries(
        self, old: Struct, new: Struct, before: Struct, owner: Struct, at: Edit, whole: Edit
    ) -> Iterator[Edit]:
        field = whole.steps[-1].field
        sockets = self._now.sockets.get(
            (at.block, owner.get(NAME, ""), INPUTS if field == LINKS else field), {}
        )
        for key in sorted(
            old.keys() & new.keys() if whole.holds is Holds.SOCKETS else old.keys() | new.keys()
        ):
            if old.get(key) == new.get(key) or (field == CUSTOM and not self._is_read(key)):
                continue
            is_new_socket = key in owner.get(INPUTS, ()) and key not in before.get(INPUTS, ())
            if field == LINKS and is_new_socket and not self._is_same_blender:
                continue
            if field == INPUTS and all(_is_fed(node, key) for node in (before, owner)):
                continue
            label, path = sockets.get(key, (key, f".{INPUTS}[{quoted(key)}]"))
            if field == CUSTOM:
                path = f"[{quoted(key)}]"
            elif field == SLOTS:
                label, path = whole.label, f".{field}[{key}].material"
            elif (at.block, owner.get(NAME), INPUTS) in self._now.sockets or field == "outputs":
                path += ".links" if field == LINKS else ".default_value"
            here = at.into(owner, Step(field, key), path, label, Holds.VALUE)
            yield from self._value(old.get(key), new.get(key), here)

    def _is_read(self, custom_property: str) -> bool:
        return any(custom_property in text for text in self._lookups)

    @cached_property
    def _lookups(self) -> set[str]:
        """What Attribute nodes and drivers look up. A driver that uses `self` may look up any name in it."""
        found: set[str] = set()
        pending: list[Plain] = [*self._approved.blocks.values(), *self._now.blocks.values()]
        for value in pending:
            if isinstance(value, dict) and value.get(TYPE) != "FCurve":
                texts = (value.get(name) for name in ("attribute_name", "data_path", "expression"))
                found.update(text for text in texts if isinstance(text, str))
            items = value.values() if isinstance(value, dict) else value
            pending += (item for item in items if isinstance(item, dict | list))
        return found


def _is_fed(node: Struct, socket: str) -> bool:
    return any(len(link) == 2 for link in node.get(LINKS, {}).get(socket, ()))
