"""What reflection cannot do, because each collection has its own way to add, remove and order its items."""

from collections.abc import Sequence
from contextlib import suppress

import bpy

from ...core.properties import scene_properties as keys
from ...core.properties.scene_properties import NAME, TYPE, Plain, Step, Struct
from .. import compat
from ..animation.key_arrays import Keys, key_arrays, packed, unpacked
from ..render.overrides import Overrides
from ..rna import Dynamic
from . import rna_versions
from .struct_reader import item_name


class CannotWrite(Exception):
    """The record does not hold the value, or Blender has no way to set it."""


def find_item(items: Dynamic, key: str | int | None) -> Dynamic:
    is_driver = isinstance(key, str) and isinstance(next(iter(items), None), bpy.types.FCurve)
    return {item_name(item): item for item in items}[str(key)] if is_driver else items[key]


def find_socket(sockets: Dynamic, identifier: str | int | None) -> Dynamic:
    return {socket.identifier: socket for socket in sockets}[identifier]


def child_of(owner: Dynamic, step: Step) -> Dynamic:
    child = getattr(owner, step.field)
    if step.key is not None:
        return find_item(child, step.key)
    if child is None and step.field == "node_tree":
        return compat.enable_nodes(owner)
    return getattr(owner, f"{step.field}_create")() if child is None else child


def new_block(key: str, record: Struct, data: Dynamic) -> Dynamic:
    kind, name = keys.kind_of_block(key), keys.names_of_block(key)[0]
    arguments = {"objects": (data,), "lights": (record.get("type"),), "textures": (record.get("type"),)}
    is_whole = kind in ("materials", "worlds", "cameras", "collections", "particles", *arguments)
    if not (is_whole or (kind == "actions" and "curves" in record[keys.CURVES])):
        raise CannotWrite
    return getattr(bpy.data, kind).new(name, *arguments.get(kind, ()))


def new_item(items: Dynamic, field: str, record: Struct) -> Dynamic:
    if field == "drivers":
        return items.new(record["data_path"], index=record["array_index"])
    if field == "strips" and record[TYPE] == "NlaStrip":
        return items.new(record[NAME], int(record["frame_start"]), record["action"])
    if field == "nodes":
        item = items.new(record[TYPE])
    elif field == "constraints" or record[TYPE].startswith("FModifier"):
        item = items.new(record["type"])
    elif field in ("modifiers", "shader_effects"):
        item = items.new(record[NAME], record["type"])
    elif field == "timeline_markers":
        item = items.new(record[NAME])
    elif field in ("nla_tracks", "variables", "targets", "vertex_groups"):
        item = items.new()
    else:
        raise CannotWrite
    if item is None:
        raise CannotWrite
    if record.get(NAME):
        item.name = record[NAME]
    return item


def resized(owner: Dynamic, field: str, records: list[Struct]) -> list[Dynamic]:
    """The items of a list, once it has one for each record."""
    items = getattr(owner, field)
    if isinstance(owner, bpy.types.ColorRamp | bpy.types.CurveMap):
        # Neither may be empty, and both sort their points.
        is_ramp = field == "elements"
        while len(items) > 2 - is_ramp:
            items.remove(items[1])
        if is_ramp:
            items[0].position = records[0]["position"]
        else:
            items[0].location, items[1].location = records[0]["location"], records[-1]["location"]
        for record in records[1:] if is_ramp else records[1:-1]:
            items.new(*([record["position"]] if is_ramp else record["location"]))
    elif [item.bl_rna.identifier for item in items] != [record[TYPE] for record in records]:
        for item in reversed(items[:]):
            items.remove(item)
        for record in records:
            new_item(items, field, record)
    return list(items)


def relink(undo: Overrides, socket: Dynamic, sources: Sequence[Sequence[Dynamic]]) -> None:
    """Each source is a node, the identifier of its output, and a mark if the link is muted."""
    links = socket.id_data.links

    def link(ends: list[tuple[Dynamic, bool]]) -> None:
        for old in socket.links:
            links.remove(old)
        for output, is_muted in ends:
            links.new(output, socket).is_muted = is_muted

    wanted = [(find_socket(node.outputs, output), bool(muted)) for node, output, *muted in sources]
    present = sorted(socket.links, key=lambda old: int(old.multi_input_sort_id))
    undo.callback(link, [(old.from_socket, old.is_muted) for old in present])
    link(wanted)


def rearrange(undo: Overrides, owner: Dynamic, field: str, wanted: list[Dynamic]) -> None:
    """A list of data-blocks, or the order of a stack by its names."""
    if field == keys.COLLECTIONS:
        homes: set[Dynamic] = {getattr(home, "collection", home) for home in wanted}
        for home in homes ^ set(owner.users_collection):
            if home not in homes:
                # It comes back at the end of the list, and as included.
                state = home.collection_objects[home.objects[:].index(owner)].light_linking.link_state
                undo.callback(_set_last_link_state, home, state)
            _set_member(undo, home.objects, owner, home in homes)
    elif field == keys.EXCLUDED:
        links = (*owner.collection_objects, *owner.collection_children)
        for member, link in zip((*owner.objects, *owner.children), links, strict=True):
            undo.override(link.light_linking, link_state="EXCLUDE" if member in wanted else "INCLUDE")
    elif field == "children":
        for child in set(wanted) ^ set(owner.children):
            _set_member(undo, owner.children, child, child in wanted)
    elif field == "materials":
        materials = owner.materials
        while len(materials) < len(wanted):
            materials.append(None)
            undo.callback(materials.pop)
        # Taking a slot away would renumber the faces.
        for index in range(len(materials)):
            undo.callback(materials.__setitem__, index, materials[index])
            materials[index] = wanted[min(index, len(wanted) - 1)] if wanted else None
    elif hasattr(items := getattr(owner, field), "move"):
        undo.callback(_order, items, items.keys())
        _order(items, wanted)
    else:
        raise CannotWrite


def _set_last_link_state(collection: Dynamic, state: str) -> None:
    collection.collection_objects[-1].light_linking.link_state = state


def move_to(undo: Overrides, items: Dynamic, name: str, position: int) -> None:
    """Blender keeps some modifiers at the top, whatever is asked."""
    if hasattr(items, "move"):
        undo.callback(_order, items, items.keys())
        with suppress(RuntimeError):
            items.move(items.find(name), min(position, len(items) - 1))


def _order(items: Dynamic, names: list[str]) -> None:
    for place, name in zip(sorted(map(items.find, names)), names, strict=True):
        with suppress(RuntimeError):
            items.move(items.find(name), place)


def _set_member(undo: Overrides, members: Dynamic, block: Dynamic, is_member: bool) -> None:
    do, take_back = (members.link, members.unlink) if is_member else (members.unlink, members.link)
    do(block)
    undo.callback(take_back, block)


def set_custom(owner: Dynamic, name: str, value: Plain) -> None:
    if value is None and not isinstance(owner, bpy.types.Modifier):
        owner.pop(name, None)
    elif isinstance(value, list) and len(owner.get(name, ())) == len(value):
        # A new array would have another precision, which a node input refuses.
        owner[name][:] = value
    else:
        owner[name] = value


def rekey(undo: Overrides, owner: Dynamic, record: Struct | None) -> None:
    """Of an action or of one F-curve."""
    if isinstance(owner, bpy.types.FCurve):
        _set_keys(undo, owner, next(unpacked(record["keys"])) if record else {})
        return
    present = {(curve.data_path, curve.array_index): curve for curve in compat.curves_of(owner)}
    action = record or {}
    channels = zip(action["curves"], unpacked(action["keys"]), strict=True)
    for (pattern, index, extrapolation, is_muted), points in channels:
        path = keys.QUOTED.sub(lambda name: f'["{action[keys.NAMES][int(name[1])]}"]', pattern)
        if (curve := present.pop((path, index), None)) is None:
            curves = rna_versions.curve_list(owner, action["id_type"])
            undo.callback(curves.remove, curve := curves.new(path, index=index))
        undo.override(curve, extrapolation=extrapolation, mute=is_muted)
        for struct in (*curve.modifiers, *([curve.group] if curve.group and not is_muted else ())):
            undo.override(struct, mute=struct != curve.group)
        _set_keys(undo, curve, points)
    for curve in present.values():
        undo.override(curve, mute=True)


def _set_keys(undo: Overrides, curve: Dynamic, points: Keys) -> None:
    def write(arrays: Keys) -> None:
        curve.keyframe_points.clear()
        curve.keyframe_points.add(len(arrays.get("interpolation", ())))
        for name, values in arrays.items():
            curve.keyframe_points.foreach_set(name, values.tolist())

    undo.callback(write, *unpacked(packed([curve], key_arrays([curve]))))
    write(points)
