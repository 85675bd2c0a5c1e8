"""Follows each driver, constraint and playing channel to what it names."""

import re
from collections import defaultdict
from collections.abc import Iterator

import bpy
import numpy as np

from ...core.preflight.dead_ends import NO_SLOT, DeadEnd, Wire
from .. import compat
from ..rna import Dynamic, data_blocks, read
from ..scene.switches import may_be_on
from .usage import Usage

_NEED_NO_TARGET = ("IK", "PIVOT")
_PICKS_BY_NAME = re.compile(r'(.*?)\[".*?"\]\.?(.*)')


def read_dead_ends(scene: bpy.types.Scene) -> Iterator[DeadEnd]:
    """Only in what reaches a render."""
    usage = Usage(scene)
    owners = [
        (block, owner)
        for block in data_blocks("animation_data")
        for owner in (block, getattr(block, "node_tree", None))
        if owner and owner.animation_data and block.users
    ]
    found = [(b, Wire.DRIVER, *each, False) for b, owner in owners for each in _drivers(owner)]
    found += [(obj, Wire.CONSTRAINT, *each) for obj in bpy.data.objects for each in _constraints(obj)]
    found += [(b, Wire.CHANNEL, *each, False) for b, owner in owners for each in _slotless(owner)]
    for block, wire, holder, lacks, is_leftover in (*found, *_channels(owners)):
        if lacks and (objects := usage.users_of(block)) is not None:
            yield DeadEnd(wire, objects, holder, tuple(dict.fromkeys(lacks)), is_leftover)


def _resolves(owner: Dynamic, path: str) -> bool:
    try:
        owner.path_resolve(path, False)
    except ValueError:
        return False
    return True


def _drivers(owner: Dynamic) -> Iterator[tuple[str, list[str]]]:
    for curve in owner.animation_data.drivers:
        # One that drives nothing changes nothing.
        if not curve.mute and _resolves(owner, curve.data_path):
            driver = curve.driver
            words = set(re.findall(r"\w+", driver.expression))
            read_ones = (v for v in driver.variables if driver.type != "SCRIPTED" or v.name in words)
            lacks = (_lack(variable, target) for variable in read_ones for target in variable.targets)
            yield f"the driver of {curve.data_path}", list(filter(None, lacks))


def _lack(variable: Dynamic, target: Dynamic) -> str:
    if variable.type == "CONTEXT_PROP" or (variable.type == "SINGLE_PROP" and target.use_fallback_value):
        return ""
    if not target.id:
        return f"its variable '{variable.name}' has no target"
    if variable.type != "SINGLE_PROP":
        return _lost_part(target.id, target.bone_target) if target.id.type == "ARMATURE" else ""
    if target.id.is_missing or (target.data_path and _resolves(target.id, target.data_path)):
        return ""
    return f"'{target.id.name}' has no property {target.data_path or 'chosen'}"


def _lost_part(target: Dynamic, name: str) -> str:
    """A missing library is told elsewhere."""
    if not name or target.is_missing or getattr(target.data, "is_missing", False):
        return ""
    if target.type == "ARMATURE" and name not in target.data.bones:
        return f"'{target.name}' has no bone '{name}'"
    is_lost_group = target.type in ("MESH", "LATTICE") and name not in target.vertex_groups
    return f"'{target.name}' has no vertex group '{name}'" * is_lost_group


def _constraints(obj: Dynamic) -> Iterator[tuple[str, list[str], bool]]:
    for owner in (obj, *(obj.pose.bones if obj.pose else ())):
        for constraint in (
            each for each in owner.constraints if may_be_on(each, "enabled") and may_be_on(each, "influence")
        ):
            lacks = []
            for end in getattr(constraint, "targets", [constraint] * hasattr(constraint, "target")):
                part: str = getattr(end, "subtarget", "")
                is_optional = constraint.type in _NEED_NO_TARGET or getattr(end, "use_eval_time", False)
                if end.target:
                    lacks.append(_lost_part(end.target, part))
                elif not is_optional or part:
                    lacks.append("it has no target")
            if pole := getattr(constraint, "pole_target", None):
                lacks.append(_lost_part(pole, constraint.pole_subtarget))
            whose = f" of the bone '{owner.name}'" * (owner != obj)
            yield (
                f"the constraint '{constraint.name}'{whose}",
                list(filter(None, lacks)),
                _is_blank(constraint),
            )


def _is_blank(constraint: Dynamic) -> bool:
    """With a target it would still do nothing, so it was added and never filled in."""
    return constraint.type == "ACTION" and not constraint.action


def _channels(owners: list[tuple[Dynamic, Dynamic]]) -> Iterator[tuple[Dynamic, Wire, str, list[str], bool]]:
    """An action may serve several owners, of which each has a part of its channels."""
    players = defaultdict(list)
    for block, owner in owners:
        if not getattr(getattr(block, "data", None), "is_missing", False):
            for action, curves in compat.playing_curves(owner):
                players[action].append((block, owner, curves))
    for action, playing in players.items():
        dead = {
            curve.data_path: block
            for block, owner, curves in playing
            for curve in curves
            if not (curve.mute or any(_resolves(other, curve.data_path) for _, other, _ in playing))
            if _moves(curve)
        }
        for block in dict.fromkeys(dead.values()):
            paths = [path for path in dead if dead[path] == block]
            is_leftover = not any(_may_be_renamed(owner, path) for _, owner, _ in playing for path in paths)
            yield block, Wire.CHANNEL, f"the action '{action.name}'", paths, is_leftover


def _slotless(owner: Dynamic) -> Iterator[tuple[str, list[str]]]:
    """Since 4.4 an action plays nothing until one of its slots is chosen."""
    animation = owner.animation_data
    if animation.action and getattr(animation, "action_suitable_slots", ()) and not animation.action_slot:
        curves = compat.curves_of(animation.action)
        if any(_resolves(owner, curve.data_path) and _moves(curve) for curve in curves):
            yield f"the action '{animation.action.name}'", [NO_SLOT]


def _may_be_renamed(owner: Dynamic, path: str) -> bool:
    """Whether another name would bring the path to life: that of a custom property, a bone or a modifier."""
    if not (picked := _PICKS_BY_NAME.fullmatch(path)):
        return False
    group, rest = picked.groups()
    if not (group and rest):
        return True
    members = owner.path_resolve(group) if _resolves(owner, group) else None
    if not isinstance(members, bpy.types.bpy_prop_collection):
        return False
    if rest.endswith('"]'):
        return bool(members)
    # What is there by its name lacks only the property, as when Blender converts an older file.
    is_there = '["' not in rest and _resolves(owner, path.removesuffix(rest).removesuffix("."))
    return not is_there and any(_resolves(member, rest) for member in members)


def _moves(curve: bpy.types.FCurve) -> bool:
    """Keying a whole rig leaves flat channels on every bone, and nobody misses those."""
    keys = read(curve.keyframe_points, "co", np.float32, 2)
    return bool(len(keys) and np.ptp(keys[:, 1]) > 1e-4)
