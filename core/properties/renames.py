"""Gives approved data-blocks, nodes, modifiers and other items the names that they have today."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import zip_longest

from .scene_properties import (
    BLOCK,
    LINKS,
    NAME,
    NAMES,
    QUOTED,
    TYPE,
    OpenProperties,
    Plain,
    SceneProperties,
    Struct,
    block_key,
    is_object,
    is_pointer,
    kind_of_block,
    names_of_block,
    pointers_in,
    repointed,
)

_CRYPTOMATTE = "CompositorNodeCryptomatteV2"
_READ_BY_NAME = ("AOV", "Lightgroup")
"""Under another name, it is another pass."""


def under_new_names(
    approved: SceneProperties, now: OpenProperties, objects: Mapping[str, str]
) -> tuple[SceneProperties, dict[str, str]]:
    """Also gives the new key of each renamed block. `objects` were recognised by their look."""
    keys = _new_keys(approved.blocks, now, objects)
    blocks, renames = {}, set[tuple[str, str]]()
    for key, block in approved.blocks.items():
        today = now.blocks.get(key := keys.get(key, key))
        if keys and not keys.keys().isdisjoint(pointers_in(block)):
            block = repointed(block, keys)
        block = _with_new_mattes(block, keys) if keys else block
        blocks[key] = _with_new_item_names(block, today, renames)
    if renames:
        # Blender also writes a new name into each text that refers to the item.
        blocks = {key: _with_new_item_names(b, now.blocks.get(key), renames) for key, b in blocks.items()}
    return SceneProperties(blocks, approved.defaults), keys


def _with_new_mattes(block: Struct, keys: Mapping[str, str]) -> Struct:
    """Cryptomatte selects by name, and Blender does not carry a new one over. So the old one is a change."""

    def renamed(node: Struct) -> Struct:
        if node[TYPE] != _CRYPTOMATTE or node.get("source") == "IMAGE" or not node.get("matte_id"):
            return node
        kind = "materials" if "CryptoMaterial" in node.get("layer_name", "") else "objects"
        selected = (block_key(kind, name.strip()) for name in node["matte_id"].split(","))
        names = [names_of_block(keys.get(key, key))[0] for key in selected]
        return node | {"matte_id": ",".join(names)}

    if "node_tree" in block and block[TYPE] == "Scene":
        return block | {"node_tree": _with_new_mattes(block["node_tree"], keys)}
    return block | {"nodes": list(map(renamed, block["nodes"]))} if "nodes" in block else block


def likeness_of(value: Plain) -> str:
    """Equal for structs that differ only in names: their own, their items', and those that they point at."""
    return json.dumps(_anonymous(value), sort_keys=True)


def _anonymous(value: Plain) -> Plain:
    if isinstance(value, dict):
        return {name: _anonymous(item) for name, item in value.items() if name not in (NAME, NAMES, BLOCK)}
    return [_anonymous(item) for item in value] if isinstance(value, list) else value


def _new_keys(old: dict[str, Struct], now: OpenProperties, objects: Mapping[str, str]) -> dict[str, str]:
    new = now.blocks
    loose = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    keys: dict[str, str] = {}
    taken: set[str] = set()

    def pair(before: str, today: str) -> None:
        is_free = before not in keys and today not in taken and before != today
        if is_free and {before, today} <= loose and before in old and today in new:
            keys[before] = today
            taken.add(today)
            follow(before, today)

    def follow(owner: str, today: str) -> None:
        """What stands in the place of a block that is gone is that block."""
        for before, after in _facing_pointers(old[owner], new[today]):
            if is_object(before) or before not in old or after not in new:
                continue
            is_gone = before not in now.in_file and after not in old
            if is_gone or likeness_of(old[before]) == likeness_of(new[after]) != likeness_of(
                new.get(before, old[before])
            ):
                pair(before, after)

    def pair_by(trait: Callable[[Struct], Hashable]) -> None:
        waiting = defaultdict(list)
        for key in sorted(loose - new.keys() - keys.keys() - now.in_file):
            waiting[kind_of_block(key), trait(old[key])].append(key)
        for key in sorted(loose - old.keys() - taken) if waiting else ():
            if (mark := trait(new[key])) and (found := waiting.get((kind_of_block(key), mark))):
                pair(found.pop(0), key)

    for before, today in objects.items():
        if before != today:
            pair(block_key("objects", before), block_key("objects", today))
    for key in sorted((loose & old.keys() & new.keys()) - keys.keys() - taken):
        follow(key, key)
    pair_by(likeness_of)
    # Of meshes, the layout knows best which is which.
    pair_by(lambda block: block.get("type") != "MESH" and block.get("data", {}).get(BLOCK))
    for key in sorted((loose & old.keys() & new.keys()) - keys.keys() - taken):
        for before, today in _facing_pointers(old[key], new[key]):
            is_gone = before in old and before not in now.in_file and today in new and today not in old
            if is_gone and old[before].get("type") == new[today].get("type") != "MESH":
                pair(before, today)
    # One whose name another has taken needs a key of its own.
    for key in (taken & old.keys()) - keys.keys():
        keys[key] = block_key(kind_of_block(key), f"{names_of_block(key)[0]} (approved)")
    return keys


def _facing_pointers(old: Plain, new: Plain) -> Iterator[tuple[str, str]]:
    if old == new:
        return
    if is_pointer(old) and is_pointer(new):
        yield old[BLOCK], new[BLOCK]
        return
    pairs: Iterable[tuple[Plain, Plain]] = ()
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = ((old[name], new[name]) for name in old if name in new)
    elif are_named(old) and are_named(new):
        pairs = ((old[before], new[today]) for before, today in _item_pairs(old, new).items())
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = zip(old, new, strict=True)
    for pair in pairs:
        yield from _facing_pointers(*pair)


def are_named(items: Plain) -> bool:
    """Whether it is a list of structs that each have a name of their own."""
    return isinstance(items, list) and len(items) == len(
        {item[NAME] for item in items if isinstance(item, dict) and TYPE in item and NAME in item}
    )


def _item_pairs(old: list[Struct], new: list[Struct]) -> dict[int, int]:
    pairs: dict[int, int] = {}
    traits: tuple[Callable[[Struct], Hashable], ...] = (
        lambda item: (item[TYPE], item[NAME]),
        lambda item: json.dumps(item | {NAME: "", LINKS: None}, sort_keys=True),
        # A driver is known by what it drives.
        lambda item: (item[TYPE], QUOTED.sub("", item[NAME]) if item[TYPE] == "FCurve" else ""),
    )
    for trait in traits:
        waiting, taken = defaultdict(list), set(pairs.values())
        for index in (index for index in range(len(new)) if index not in taken):
            if trait is traits[0] or new[index][TYPE] not in _READ_BY_NAME:
                waiting[trait(new[index])].append(index)
        for index in [index for index in range(len(old)) if index not in pairs]:
            if found := waiting.get(trait(old[index])):
                pairs[index] = found.pop(0)
    return pairs


def _with_new_item_names(old: Plain, new: Plain, renames: set[tuple[str, str]]) -> Plain:
    """Adds to `renames`."""
    if old == new:
        return old
    if isinstance(old, str) and isinstance(new, str):
        parts = zip_longest(QUOTED.split(old), QUOTED.split(new))
        return new if all(pair[0] == pair[1] or pair in renames for pair in parts) else old
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: _with_new_item_names(value, new.get(name), renames) for name, value in old.items()}
    if not (are_named(old) and are_named(new)):
        if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            return [_with_new_item_names(*pair, renames) for pair in zip(old, new, strict=True)]
        return old
    pairs = _item_pairs(old, new)
    taken = {item[NAME] for item in new}
    names = {item[NAME]: f"{item[NAME]} (approved)" for item in old if item[NAME] in taken}
    names |= {old[before][NAME]: new[today][NAME] for before, today in pairs.items()}
    renames.update(pair for pair in names.items() if pair[0] != pair[1])
    items = []
    for index, item in enumerate(old):
        item = item | {NAME: names.get(item[NAME], item[NAME])}
        if LINKS in item:
            item[LINKS] = {
                socket: [[names.get(node, node), *rest] for node, *rest in links]
                for socket, links in item[LINKS].items()
            }
        items.append(_with_new_item_names(item, new[pairs[index]], renames) if index in pairs else item)
    return items
