"""What differs between two graphs of a material, in the words of Blender's interface."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..lazy_dataclass import dataclass
from ..scene.material_graph import MATERIAL_SETTINGS, Link, Material, Node
from ..scene.shader_flow import IMAGE, feeds_of
from ..wording import number
from .texels import texel_key


@dataclass(frozen=True, eq=False)
class MaterialEdit:
    label: str
    how: str
    """Such as "went from 1.5 to 1.1"."""
    alone: Material | None = None
    """The approved graph with only this edit, where it is one value."""
    is_for_eevee: bool = False
    """Whether Cycles ignores it."""


def edits_between(old: Material, new: Material) -> list[MaterialEdit]:
    """Not the texels of images, nor the sockets and settings that only one version of Blender has."""
    edits = []
    for name, (label, default, is_for_eevee) in MATERIAL_SETTINGS.items():
        before, now = (material.settings.get(name, default) for material in (old, new))
        if before != now:
            alone = replace(old, settings=old.settings | {name: now})
            edits.append(MaterialEdit(label, _went(before, now), alone, is_for_eevee))
    if not (old.nodes and new.nodes):
        return edits + [MaterialEdit("The output", "changed")] * (len(old.nodes) != len(new.nodes))
    paired = [(0, 0)]
    for first, second in paired:
        edits += _node_edits(old, new, first, second, paired)
    return edits


def following(old: Material, new: Material, later: Material) -> Material:
    """`old`, with the values that it shares with `new` as they are in `later`, a state of that."""
    paired = [(0, 0)] if old.nodes and new.nodes else []
    for first, second in paired:
        list(_node_edits(old, new, first, second, paired))
        node, now, then = old.nodes[first], new.nodes[second], later.nodes[second]
        inputs, settings = (
            own
            | {n: value for n, value in last.items() if today[n] != value and _is_alike(own.get(n), today[n])}
            for own, today, last in (
                (node.inputs, now.inputs, then.inputs),
                (node.settings, now.settings, then.settings),
            )
        )
        old = with_node(old, first, replace(node, inputs=inputs, settings=settings))
    return old


def _is_alike(before: Any, now: Any) -> bool:
    """Nodes are numbered anew in each graph."""
    return bool(before == now) or (isinstance(before, Link) and isinstance(now, Link))


def image_pairs(old: Material, new: Material) -> list[tuple[int, int]]:
    """The image nodes that feed the same inputs, and hold other texels."""
    pairs: list[tuple[int, int]] = []
    before = _images_by_role(old)
    for role, now in _images_by_role(new).items():
        had = before.get(role, {})
        gone = [index for index, key in had.items() if key not in now.values()]
        pairs += zip(gone, (index for index, key in now.items() if key not in had.values()), strict=False)
    return pairs


def with_node(material: Material, index: int, node: Node) -> Material:
    return replace(material, nodes=(*material.nodes[:index], node, *material.nodes[index + 1 :]))


def is_read_alike(old: Node, new: Node) -> bool:
    """Whether other texels are all that can differ between their images."""
    if not (old.texture and new.texture):
        return old.texture is new.texture
    return old.texture.content != new.texture.content or texel_key(old.texture) == texel_key(new.texture)


def _node_edits(
    old: Material, new: Material, first: int, second: int, paired: list[tuple[int, int]]
) -> Iterator[MaterialEdit]:
    """It adds the nodes that feed both to `paired`."""
    before, now = old.nodes[first], new.nodes[second]
    for name, value in now.settings.items():
        if (had := before.settings.get(name, value)) != value and name not in ("object", "image_user"):
            is_all = name == "outputs" or isinstance(value, dict)
            label = now.label if is_all else f"{name.replace('_', ' ').title()} in {now.label}"
            label += _purpose(new, second)
            alone = with_node(old, first, replace(before, settings=before.settings | {name: value}))
            how = _went(had[0], value[0]) if name == "outputs" and len(value) == 1 else _went(had, value)
            yield MaterialEdit(label, how, alone)
    if not is_read_alike(before, now):
        yield MaterialEdit(f"The image in {now.label}", "is read in another way")
    for name, value in now.inputs.items():
        had, label = before.inputs.get(name, value), _label(new, second, name)
        if name not in before.inputs:
            continue
        if isinstance(had, Link) and isinstance(value, Link):
            if (old.nodes[had.node].kind, had.output) == (new.nodes[value.node].kind, value.output):
                paired += [(had.node, value.node)] * ((had.node, value.node) not in paired)
                continue
        elif not isinstance(had, Link) and not isinstance(value, Link):
            if had != value:
                alone = with_node(old, first, replace(before, inputs=before.inputs | {name: value}))
                yield MaterialEdit(label, _went(had, value), alone)
            continue
        yield MaterialEdit(label, f"went from {_source(old, had)} to {_source(new, value)}")


def _label(material: Material, index: int, socket: str) -> str:
    node, name = material.nodes[index], socket.split("_")[0]
    if not index or "Bsdf" in node.kind:
        return name
    return f"{name} in {node.label}{_purpose(material, index)}"


def _purpose(material: Material, index: int) -> str:
    """The input of a shader that a helper node ends in."""
    ends = sorted({feed.socket for feed in feeds_of(material) if feed.source.node == index and feed.end})
    return f", for {ends[0].split('_')[0]}," if ends else ""


def _images_by_role(material: Material) -> dict[frozenset[tuple[str, str]], dict[int, str]]:
    roles = defaultdict(set)
    for feed in feeds_of(material):
        roles[feed.source.node].add((material.nodes[feed.end].kind, feed.socket))
    found: dict[frozenset[tuple[str, str]], dict[int, str]] = defaultdict(dict)
    for index, role in sorted(roles.items()):
        if (node := material.nodes[index]).texture and node.kind in (IMAGE, "ShaderNodeTexEnvironment"):
            found[frozenset(role)][index] = texel_key(node.texture)
    return found


def _source(material: Material, value: Any) -> str:
    return f"a {material.nodes[value.node].label} node" if isinstance(value, Link) else _in_words(value)


def _went(before: Any, now: Any) -> str:
    return "changed" if isinstance(now, dict) else f"went from {_in_words(before)} to {_in_words(now)}"


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return f"({', '.join(map(_in_words, value[:3]))})"
    if isinstance(value, float):
        return number(round(value, 4))
    return "nothing" if value is None else str(value).replace("_", " ").title()
