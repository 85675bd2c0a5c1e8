"""Digests of all that decides how an object moves in a clip. While they hold, nothing need be played."""

import functools
from collections.abc import Iterator, Sequence

import bpy
import numpy as np

from ...core.io.digest import digest
from .. import compat
from ..animation.key_arrays import key_arrays
from ..rna import Dynamic, dynamic, matrix_of, plain, read
from ..scene.object_references import reachable
from .find_clips import shape_keys_of

_BONE_SETTINGS = ("bbone_", "use_", "inherit_", "ik_", "lock_ik", "rotation_mode", "matrix_local", "length")
_UNSEEN = ("rna_type", "name", "active", "show_expanded", "is_override_data")


def curves_digest(curves: Sequence[bpy.types.FCurve]) -> str:
    channels = [
        (
            c.data_path,
            c.array_index,
            c.extrapolation,
            c.mute or ((group := c.group) is not None and group.mute),
        )
        for c in curves
    ]
    modifiers = {index: list(map(_settings, c.modifiers)) for index, c in enumerate(curves) if c.modifiers}
    return digest(channels, modifiers, *key_arrays(curves).values())


def steering_of(obj: bpy.types.Object) -> list[bpy.types.Object]:
    """The other objects that its constraints and drivers read."""
    found: list[object] = []
    for constraint in _constraints(obj):
        found += (getattr(constraint, name, None) for name in ("target", "pole_target", "space_object"))
        found += (entry.target for entry in getattr(constraint, "targets", ()))
    found += (
        t.id for curve in _drivers(obj) for variable in curve.driver.variables for t in variable.targets
    )
    return [other for other in dict.fromkeys(found) if isinstance(other, bpy.types.Object) and other != obj]


class MechanismReader:
    """Bones, constraints and drivers: what turns a clip's keys into motion."""

    def __init__(self) -> None:
        self.digest_of = functools.cache(self._whole)
        self._own, self._state = functools.cache(_own_mechanism), functools.cache(_state)

    def inputs_of(self, obj: bpy.types.Object) -> list[bpy.types.Object]:
        found = reachable(steering_of(obj), lambda other: (*steering_of(other), other.parent))
        return [other for other in found if other != obj]

    def _whole(self, obj: bpy.types.Object) -> str:
        inputs = [(self._own(other), self._state(other)) for other in self.inputs_of(obj)]
        return digest(self._own(obj), inputs, _rounded(obj.matrix_world) if inputs else None)


def _own_mechanism(obj: bpy.types.Object) -> str:
    facts: list[object] = [obj.rotation_mode, [_settings(c) for c in _constraints(obj)]]
    drivers = list(_drivers(obj))
    for driver in (curve.driver for curve in drivers):
        variables = [(v.name, v.type, list(map(_settings, v.targets))) for v in driver.variables]
        facts.append((driver.type, driver.expression, variables))
    if drivers:
        holders = (obj, obj.data, *(obj.pose.bones if obj.pose else ()))
        facts += [
            curves_digest(drivers),
            [plain(value) for h in holders if h for value in dynamic(h).values()],
        ]
    if obj.pose:
        facts.append([(b.name, b.parent and b.parent.name, len(b.constraints)) for b in obj.pose.bones])
        facts += [*_bone_arrays(obj.data.bones), *_bone_arrays(obj.pose.bones)]
        bendy = (bone for bone in obj.data.bones if bone.bbone_segments > 1)
        handles = (end for b in bendy for end in (b.bbone_custom_handle_start, b.bbone_custom_handle_end))
        facts.append([handle and handle.name for handle in handles])
    if keys := shape_keys_of(obj):
        facts.append([(key.name, key.mute, key.slider_min, key.slider_max) for key in keys.key_blocks])
    return digest(*facts)


def _state(obj: bpy.types.Object) -> str:
    """Of an object that steers another, and goes on as it is while a clip plays."""
    data, keys = obj.animation_data, ""
    if data and data.action:
        keys = curves_digest(compat.own_curves(obj))
    corners = np.array(obj.bound_box).round(5) + 0.0 if obj.type in ("CURVE", "MESH") else None
    return digest(keys, _rounded(obj.matrix_basis), _rounded(obj.matrix_parent_inverse), corners)


def _rounded(matrix: Dynamic) -> object:
    return matrix_of(matrix).round(5) + 0.0


def _constraints(obj: bpy.types.Object) -> list[Dynamic]:
    return [*obj.constraints, *(c for bone in (obj.pose.bones if obj.pose else ()) for c in bone.constraints)]


def _drivers(obj: bpy.types.Object) -> Iterator[bpy.types.FCurve]:
    for owner in (obj, obj.data if obj.pose else None, shape_keys_of(obj)):
        if owner and owner.animation_data:
            yield from owner.animation_data.drivers


def _bone_arrays(bones: Dynamic) -> Iterator[object]:
    for prop in bones[0].bl_rna.properties if bones else ():
        if prop.identifier.startswith(_BONE_SETTINGS) and prop.type in ("BOOLEAN", "INT", "FLOAT", "ENUM"):
            kind = {"BOOLEAN": np.bool_, "FLOAT": np.float32}.get(prop.type, np.int32)
            values = read(bones, prop.identifier, kind, max(getattr(prop, "array_length", 1), 1))
            yield values.round(5) + 0.0 if prop.type == "FLOAT" else values


def _settings(struct: Dynamic) -> list[object]:
    return [plain(getattr(struct, name)) for name in _writable(dynamic(type(struct)))]


@functools.cache
def _writable(kind: Dynamic) -> tuple[str, ...]:
    wanted = (p for p in kind.bl_rna.properties if not p.is_readonly or p.type == "COLLECTION")
    return ("type",) * ("type" in kind.bl_rna.properties) + tuple(
        prop.identifier for prop in wanted if prop.identifier not in _UNSEEN
    )
