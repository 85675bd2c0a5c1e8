"""The properties of a scene and of all that it reaches, as plain JSON.

A struct is a dict of its type and of the properties that are not at that type's default.
"""

import enum
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from ..baseline.manifest import Record, Records
from ..lazy_dataclass import dataclass
from .collection_links import with_links, without_links

Plain: TypeAlias = Any
Struct: TypeAlias = dict[str, Plain]

TYPE, BLOCK, DIGEST, NAME = "@", "&", "#", "name"
"""Keys: of a struct's type, a pointer's data-block, the digest of bulk data, and an item's name."""
ANIMATED = "(animated)"
"""In place of a value that keys or a driver set."""
ROOT = "scene"
"""The key of the scene itself, whatever its name."""
INPUTS, OUTPUTS, LINKS, IS_OUTPUT = "inputs", "outputs", "links", "is_output"
CUSTOM, NODE_INPUTS, SLOTS, COLLECTIONS = "custom", "node_inputs", "material_slots", "users_collection"
CONTENT, GEOMETRY, WEIGHTS, CURVES, EXCLUDED = "content", "geometry", "weights", "fcurves", "excluded"
"""Fields that stand for what reflection cannot read, or reads slowly."""
SILENCED = "is_silenced"
"""Of a sound strip whose channel or meta strip is muted."""
CHILDREN = "children"
NAMES = "names"
"""Beside the digest of an action: the names in its paths, which stand in the digest as their index."""
QUOTED = re.compile(r'\["((?:[^"\\]|\\.)*)"\]')
_TYPES = "types."


class Holds(enum.Enum):
    VALUE = enum.auto()
    STRUCT = enum.auto()
    ITEMS = enum.auto()
    """A list of structs."""
    ENTRIES = enum.auto()
    """Values by key."""
    SOCKETS = enum.auto()
    """Values by key, where the keys follow from other properties."""


class RnaField(NamedTuple):
    label: str
    holds: Holds = Holds.VALUE
    default: Plain = None
    choices: tuple[str, ...] = ()
    """Of an enum whose items are fixed."""


class RnaType(NamedTuple):
    label: str
    fields: dict[str, RnaField]


@dataclass(frozen=True, eq=False)
class SceneProperties:
    blocks: dict[str, Struct]
    """By their path from `bpy.data`."""
    defaults: dict[str, Struct]
    """By type, every property that the Blender which read them had."""

    def records(self) -> Records:
        types = {_TYPES + name: defaults for name, defaults in self.defaults.items()}
        return {subject: Record(facts) for subject, facts in (without_links(self.blocks) | types).items()}

    @staticmethod
    def of(records: Records) -> "SceneProperties":
        return SceneProperties(
            with_links({key: record.facts for key, record in records.items() if not key.startswith(_TYPES)}),
            {key[len(_TYPES) :]: record.facts for key, record in records.items() if key.startswith(_TYPES)},
        )

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """Of each collection that has any. The scene stands for its own collection."""
        found: dict[str, list[str]] = {}
        for key, block in self.blocks.items():
            for child in pointers_in(children_of(block)):
                found.setdefault(child, []).append(key)
        return found

    def used_by(self, value: Plain) -> set[str]:
        """The blocks that it points at, however indirectly."""
        found = list(seen := set(pointers_in(value)))
        for key in found:
            found += (new := set(pointers_in(self.blocks.get(key))) - seen - {ROOT})
            seen |= new
        return seen

    def in_full(self, struct: Struct) -> Struct:
        return self.defaults[struct[TYPE]] | struct


@dataclass(frozen=True, eq=False)
class OpenProperties(SceneProperties):
    """Those of the open file, with what only its Blender can tell."""

    scene: str = ""
    types: dict[str, RnaType] = field(default_factory=dict)
    sockets: dict[tuple[str, str, str], dict[str, tuple[str, str]]] = field(default_factory=dict)
    """By block, item and field: each socket's label, and its path from the item."""
    in_file: frozenset[str] = frozenset()
    """Also the blocks that the scene does not reach."""


class Step(NamedTuple):
    """From a struct to one of its fields, and into that if there is a key."""

    field: str
    key: str | int | None = None


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def block_key(kind: str, *names: str) -> str:
    """`kind` is a collection of `bpy.data`. The second name is a library's, where the first is shared."""
    return f"{kind}[{', '.join(map(quoted, names))}]"


def kind_of_block(key: str) -> str:
    return key.partition("[")[0]


def names_of_block(key: str) -> list[str]:
    return list(json.loads(key[key.index("[") :]))


def is_object(key: str) -> bool:
    return key.startswith("objects[")


def is_pointer(value: Plain) -> bool:
    return isinstance(value, dict) and BLOCK in value and isinstance(value[BLOCK], str)


def children_of(block: Struct) -> list[Struct]:
    """Of a collection or a scene."""
    return list((block.get("collection", {}) if block[TYPE] == "Scene" else block).get(CHILDREN, ()))


def are_structs(value: Plain) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict) and TYPE in value[0]


def pointers_in(value: Plain) -> Iterator[str]:
    if is_pointer(value):
        yield value[BLOCK]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, dict | list):
                yield from pointers_in(item)


def repointed(value: Plain, keys: Mapping[str, str]) -> Plain:
    if is_pointer(value):
        return {BLOCK: keys.get(value[BLOCK], value[BLOCK])}
    if isinstance(value, dict):
        return {name: repointed(item, keys) for name, item in value.items()}
    return [repointed(item, keys) for item in value] if isinstance(value, list) else value


def users_in(*sides: SceneProperties) -> dict[str, set[str]]:
    """For each block, those that point at it. A collection counts as a user of its objects."""
    users: dict[str, set[str]] = {}
    for index, side in enumerate(sides):
        for key, block in side.blocks.items():
            if index and sides[0].blocks.get(key) == block:
                continue
            for name, value in block.items():
                for other in pointers_in(value) if isinstance(value, dict | list) else ():
                    used, user = (key, other) if name == COLLECTIONS else (other, key)
                    users.setdefault(used, set()).add(user)
    return users
