"""Which hidden object, empty, armature or bone of today is which of the reference's."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..baseline.layout import one_to_one
from ..exchange.animation_setup import plain_name
from ..geometry.arrays import Floats, lengths
from .shipped_objects import ObjectRole, RestBone, ShippedObject

_SAME_PLACE = 1e-3


def same_names(old: Sequence[str], new: Sequence[str], may_be_respelled: bool) -> dict[str, str]:
    """An exporter may write another character for one that its format does not allow."""
    present = set(new)
    found = {name: name for name in old if name in present}
    if may_be_respelled and len(found) < len(old):
        free = {plain_name(name).lstrip("_"): name for name in new if name not in found}
        spellings = ((name, plain_name(name).lstrip("_")) for name in old if name not in found)
        found |= one_to_one((name, free[plain]) for name, plain in spellings if plain in free)
    return found


def pair_objects(
    old: Mapping[str, ShippedObject],
    new: Mapping[str, ShippedObject],
    rendered: Mapping[str, str],
    conversion: Floats,
    is_export: bool,
) -> dict[str, str]:
    """`rendered` pairs those that show. `conversion` takes today's world to the reference's."""
    pairs = {name: other for name, other in rendered.items() if name in old and other in new}
    for are_rigs in (True, False):
        taken = set(pairs.values())
        lost = [n for n, obj in old.items() if n not in pairs and (obj.role is ObjectRole.RIG) == are_rigs]
        free = [n for n, obj in new.items() if n not in taken and (obj.role is ObjectRole.RIG) == are_rigs]
        pairs |= same_names(lost, free, is_export)
        taken = set(pairs.values())
        likenesses = (
            (-_likeness(old[name], new[other], pairs, conversion), name, other)
            for name in lost
            if name not in pairs and old[name].role is not ObjectRole.SURFACE
            for other in free
            if other not in taken and new[other].role is old[name].role
        )
        pairs |= one_to_one((name, other) for score, name, other in sorted(likenesses) if score < 0)
    return pairs


def _likeness(old: ShippedObject, new: ShippedObject, pairs: Mapping[str, str], conversion: Floats) -> float:
    is_in_place = _are_close(old.world, conversion @ new.world)
    if old.role is ObjectRole.RIG:
        shared = len(same_names(list(old.bones), list(new.bones), True)) / max(len(old.bones), 1)
        return (
            shared + is_in_place if shared > 0.5 or (is_in_place and len(old.bones) == len(new.bones)) else 0
        )
    parent = old.placement.parent
    has_same_parent = parent is not None and pairs.get(parent) == new.placement.parent
    is_in_place |= has_same_parent and _are_close(old.local, new.local)
    return is_in_place * (1.0 + has_same_parent + (old.surface == new.surface))


def _are_close(first: Floats, second: Floats) -> bool:
    return bool(np.abs(first - second).max() <= 1e-4 * np.abs(first[:3]).max())


def armature_space(old: ShippedObject, new: ShippedObject, conversion: Floats, is_export: bool) -> Floats:
    """Today's to the reference's. They are the same after a move, and differ once a transform is applied."""
    through_world = np.linalg.pinv(old.world) @ conversion @ new.world
    names = same_names(list(old.bones), list(new.bones), is_export)
    if not names:
        return through_world
    # An applied scale goes into the lengths of the bones, and leaves their axes at 1.
    before, after = (
        np.array([bone.matrix * (*[bone.length] * 3, 1) for bone in map(rig.bones.__getitem__, own)])
        for rig, own in ((old, names), (new, names.values()))
    )
    columns = slice(3, 4) if is_export else slice(0, 4)

    def misfit(space: Floats) -> float:
        return round(float(np.median(np.abs(space @ after - before)[:, :3, columns].sum(axis=(1, 2)))), 4)

    return min((through_world, np.eye(4)) if is_export else (np.eye(4), through_world), key=misfit)


def pair_bones(
    names: Sequence[str], rests: Floats, bones: Mapping[str, RestBone], to_old: Floats, is_export: bool
) -> dict[str, str]:
    """Today's name of each old bone. A renamed one rests where it did, and points the same way."""
    pairs = same_names(names, list(bones), is_export)
    taken = set(pairs.values())
    # An exporter's leaf bone is no bone of the source, though it may lie where a dropped target did.
    leaves = {f"{name}_end" for name in bones} if is_export else set()
    free = [name for name in bones if name not in taken and name not in leaves]
    if len(pairs) == len(names) or not free:
        return pairs
    placed = to_old @ np.array([bones[name].matrix for name in free])
    reach = _SAME_PLACE * max(bone.length for bone in bones.values()) * float(lengths(to_old[:3, 0]))
    directions = placed[:, :3, 1] / np.maximum(lengths(placed[:, :3, 1]), 1e-30)[:, None]
    candidates = []
    for order, (name, rest) in enumerate(zip(names, rests, strict=True)):
        if name not in pairs:
            turns = lengths(directions - rest[:3, 1]).round(3)
            is_near = (lengths(placed[:, :3, 3] - rest[:3, 3]) <= reach) & (is_export | (turns < 0.01))
            # Bones that lie on top of one another are told apart by what their names still share.
            candidates += [
                (turns[i], -len(set(name) & set(free[i])), order, name, free[i])
                for i in np.flatnonzero(is_near)
            ]
    return pairs | dict(one_to_one((name, other) for *_, name, other in sorted(candidates)))
