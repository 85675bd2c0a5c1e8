"""What keys and drivers make of a material at other frames, such as a screen that lights up later."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

import bpy
import numpy as np

from ...core.animation.tracks import Holder, Quantity, Track
from ...core.geometry.arrays import Floats, lengths
from ...core.scene.material_graph import Link, Material, Node
from ...core.scene.rendered_scene import RenderedObject
from .. import compat
from ..animation.channels import Binding, ChannelFinder
from ..animation.played_curves import PlayedCurves
from ..render.overrides import Overrides
from ..rna import Dynamic
from ..scene.naming import objects_by_name
from ..scene.object_references import with_groups
from ..scene.read_materials import MaterialReader

MAX_STATES = 5
MIN_STEP = 0.3
"""Between two states, as a share of the range of a value."""


def is_animated(material: Material) -> bool:
    original = _original(material)
    has_nodes = original and compat.uses_nodes(original)
    return bool(has_nodes) and any(tree.animation_data for tree in with_groups(original.node_tree))


def keyed_states(
    obj: RenderedObject, material: Material, track: Track, present: int
) -> Iterator[tuple[int, Material]]:
    """Its graph at the frames of the object's track that are least like the present one, and each other."""
    original, owner = _original(material), objects_by_name().get(obj.name)
    if not (original and compat.uses_nodes(original) and owner and track.frames):
        return
    finder, trees = ChannelFinder(cache(PlayedCurves)), with_groups(original.node_tree)
    blocks, taken = finder.blocks(owner, obj, still_too=True), {channel.block for channel in track.values}
    bound = [
        (binding, rows)
        for channel, rows in track.values.items()
        if channel.quantity is not Quantity.CHOICE and (binding := finder.locate(channel, blocks, taken))
        if binding.block.data in trees or (channel.holder is Holder.OBJECT and material.object_links)
    ]
    for index in _unlike_rows([rows for _, rows in bound], present - track.frames.start) if bound else ():
        yield track.frames[index], _state(material, [(binding, rows[index]) for binding, rows in bound])


def _original(material: Material) -> Dynamic:
    return next((each for each in bpy.data.materials if each.name_full == material.full_name), None)


def _unlike_rows(values: list[Floats], present: int) -> Iterator[int]:
    rows = np.hstack(values)
    rows = rows / np.maximum(np.ptp(rows, axis=0), 1e-6)
    gaps = lengths(rows - rows[present]) if 0 <= present < len(rows) else np.ones(len(rows))
    for _ in range(MAX_STATES):
        if gaps[index := int(gaps.argmax())] < MIN_STEP:
            return
        yield index
        gaps = np.minimum(gaps, lengths(rows - rows[index]))


def _state(material: Material, values: list[tuple[Binding, Floats]]) -> Material:
    original, of_object = _original(material), {}
    with Overrides() as changes:
        for binding, row in values:
            value = tuple(row.tolist()) if len(row) > 1 else float(row[0])
            if binding.channel.holder is Holder.OBJECT:
                of_object[binding.path] = value
            else:
                path, _, name = binding.path.rpartition(".")
                struct = binding.block.data.path_resolve(path)
                is_whole = isinstance(getattr(struct, name), int)
                changes.override(struct, **{name: round(row[0]) if is_whole else value})
        read = MaterialReader(with_content=False).material(original)
    if not read or len(read.nodes) != len(material.nodes):
        return material

    def source(value: object) -> object:
        given = isinstance(value, Link) and _given_by_object(material.nodes[value.node], value, of_object)
        return given[0] if given else value

    nodes = (
        replace(now, settings=then.settings, inputs={name: source(v) for name, v in then.inputs.items()})
        for now, then in zip(material.nodes, read.nodes, strict=True)
    )
    return replace(material, nodes=tuple(nodes))


def _given_by_object(node: Node, link: Link, values: Mapping[str, Dynamic]) -> tuple[object, ...]:
    """The value on this link, if it is one of the object's that is animated."""
    if node.kind == "ShaderNodeAttribute" and node.settings["attribute_type"] in ("OBJECT", "INSTANCER"):
        name = node.settings["attribute_name"]
        value = values.get(f'["{bpy.utils.escape_identifier(name)}"]', values.get(name))
    else:
        is_color = node.kind == "ShaderNodeObjectInfo" and link.output in ("Color", "Alpha")
        value = values.get("color") if is_color else None
    if link.output == "Alpha":
        return value[3:] if isinstance(value, tuple) else ()
    return () if value is None else (value[:3] if isinstance(value, tuple) else value,)
