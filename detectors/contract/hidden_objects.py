"""What ships with an asset and shows in no render: its empties, colliders and levels of detail."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...core.contract.contract_arrays import PlainMesh
from ...core.contract.contract_evidence import OWN_NAME, Claim, Contract, ContractPart, Matcher, data_path
from ...core.contract.shipped_objects import ObjectRole, ShippedObject
from ...core.exchange.animation_setup import plain_name
from ...core.findings import Difference, Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import Floats, diagonal, dot, rounding_error, spread_over
from ...core.geometry.surface import Surface
from ...core.scene.engine_names import companion_of
from ...core.scene.lod_names import level_of
from ...core.spans import from_zero
from ..baseline.illustrations import ghost_of
from ..baseline.scene_changes import find_missing, find_moved
from ..baseline.shape import find_shape_changes
from . import contract_wording as words
from .rig_bones import broken_bones
from .told_elsewhere import any_of, dropped, found_by

MAX_SAMPLES = 4000
MIN_FLIPPED_SHARE = 0.002
"""Of the area."""


def noun_for(contract: Contract, name: str) -> str:
    if contract.old.objects[name].role is ObjectRole.EMPTY:
        return "socket" if is_socket(contract, name) else "empty"
    companion = companion_of(name)
    return str(companion.purpose) if companion else "level of detail" if level_of(name) else "collider"


def is_socket(contract: Contract, name: str) -> bool:
    objects = contract.old.objects
    holds_meshes = any(
        objects[other].role is not ObjectRole.EMPTY for other in contract.followers.get(name, ())
    )
    return bool(companion_of(name) or objects[name].placement.bone or not holds_meshes)


def parent_changed(contract: Contract, old: ShippedObject) -> Matcher:
    parents = contract.names_of(*old.placement.parents)
    rigs = (broken_bones(contract, parent) for parent in old.placement.parents)
    return any_of(
        found_by(parents, find_missing, find_moved),
        dropped("skinning", contract.family(*old.placement.parents)),
        *rigs,
    )


def readings(contract: Contract, name: str, old: ShippedObject, new: ShippedObject) -> list[Floats]:
    """Today's object in the reference's world: where it is, and where it would be had its parent stayed.

    The mesh that it is named after counts as a parent, as when a prop is moved on a kit's shelf.
    """
    parent = old.placement.parent
    is_kept = parent is not None and contract.partners.get(parent, parent) == new.placement.parent
    found = [contract.conversion @ new.world, *[old.world @ np.linalg.pinv(old.local) @ new.local] * is_kept]
    companion = None if contract.export else companion_of(name)
    for owner in [n for n in (companion.owner_names if companion else ()) if n in contract.partners][:1]:
        before, now = contract.old.objects.get(owner), contract.new.objects.get(contract.partners[owner])
        if before and now and owner != name:
            found.append(before.world @ np.linalg.pinv(now.world) @ new.world)
    return found


def lost_and_renamed(contract: Contract, role: ObjectRole) -> Iterator[Finding]:
    objects, export = contract.old.objects, contract.export
    names = [name for name, obj in objects.items() if obj.role is role and name in contract.judged]
    if export and export.is_flat:
        # Its meshes keep their places without the empties that group them.
        names = [name for name in names if role is not ObjectRole.EMPTY or is_socket(contract, name)]
    lost, groups = {name for name in names if name not in contract.partners}, defaultdict(list)
    for name in sorted(lost, key=lambda name: (len(objects[name].placement.parents), name)):
        leader = [each for each in (name, *objects[name].placement.parents) if each in lost][-1]
        groups["" if export else leader].append(name)
    yield from (_lost(contract, group) for group in groups.values())
    for name in (name for name in names if name not in lost):
        now, parent = contract.partners[name], objects[name].placement.parent
        is_respelled = export and plain_name(name).strip("_") == plain_name(now).strip("_")
        # A collider is renamed along with its mesh, and a group's name is the artist's own.
        follows = role is ObjectRole.COMPANION and contract.partners.get(parent or "", parent) != parent
        is_group = role is ObjectRole.EMPTY and not is_socket(contract, name)
        if name != now and not (is_respelled or follows or is_group):
            finding = Finding(
                contract.shown(name),
                words.renames(noun_for(contract, name), {name: now}),
                *words.rename_advice(contract),
                location=words.origin_of(contract, name),
                severity=Severity.WARNING,
                topic="name",
                spans=words.each_of([now]),
                differences=(Difference(data_path("objects", now, "name"), "Name", name, now),),
            )
            yield contract.claim(finding, Claim((ContractPart(name, OWN_NAME),)))


def _lost(contract: Contract, names: list[str]) -> Finding:
    name, export, old = names[0], contract.export, contract.old.objects[names[0]]
    noun, others = noun_for(contract, name), f", and so are {len(names) - 1:,} more" * (len(names) > 1)
    is_uncarried = bool(export and export.is_flat and old.role is ObjectRole.EMPTY)
    cause, fix = "it was deleted, or unlinked from the scene", words.RESTORE
    if export:
        cause = f"{export.format_name} cannot carry empties" if is_uncarried else "the exporter left it out"
        fix = words.OTHER_FORMAT if is_uncarried else words.CHECK_OPTIONS
    ghost = ghost_of(contract.old.read(old.surface, PlainMesh).surface, old.world) if old.surface else None
    finding = Finding(
        name,
        f"The {noun} '{name}' is {'missing from the export' if export else 'gone'}{others}.",
        cause,
        fix,
        related=tuple(names[1:]),
        location=words.origin_of(contract, name),
        severity=Severity.WARNING if is_uncarried else Severity.ERROR,
        topic=f"lost {old.role}",
        differences=tuple(Difference(data_path("objects", each), "Object", each, None) for each in names),
        illustration=None if ghost is None else Illustration(ghost=ghost),
        remedies=() if is_uncarried else contract.remedies("all objects"),
    )
    # It went with the mesh that it belongs to, or with those that it holds.
    companion = companion_of(name)
    kin = contract.family(*names) | contract.names_of(
        *old.placement.parents, *(companion.owner_names if companion else ())
    )
    is_orphan = old.placement.bone and old.placement.parent not in contract.partners
    told = any_of(found_by(kin, find_missing), parent_changed(contract, old) if is_orphan else None)
    return contract.claim(finding, Claim(tuple(map(ContractPart, names)), told))


def reshaped(
    contract: Contract, name: str, old: ShippedObject, new: ShippedObject, share: float
) -> Iterator[Finding]:
    before = contract.old.read(old.surface, PlainMesh).surface.transformed(old.world)
    mesh = contract.new.read(new.surface, PlainMesh).surface
    if not len(before.triangles):
        return
    placed = (mesh.transformed(matrix) for matrix in readings(contract, name, old, new))
    distance, place, now = min(((*_farthest(before, each), each) for each in placed), key=lambda gap: gap[0])
    size = diagonal(before.vertices)
    if distance <= share * size + 16 * rounding_error(before.vertices):
        if (flipped := _flipped_place(before, now)) is not None:
            yield _inside_out(contract, name, flipped)
        return
    distance = min(distance, size) if not len(mesh.triangles) else distance
    is_moved = old.surface == new.surface
    cause = "its transform changed" if is_moved else "its mesh or its modifiers were edited"
    if contract.export:
        cause = "it arrived without its modifiers" if old.is_modified else "it changed on its way out"
    finding = Finding(
        contract.shown(name),
        f"The {noun_for(contract, name)} {'moved' if is_moved else 'changed shape'}, "
        f"by up to {contract.units.length(distance)}.",
        cause,
        words.CHECK_OPTIONS if contract.export else words.RESTORE,
        location=as_vector(place),
        measures={"distance_m": contract.units.metres(distance), "share_of_size": distance / size},
        topic="shape",
        spans=from_zero(distance_m=contract.units.metres(distance)),
        illustration=Illustration(ghost=ghost_of(before, np.eye(4))),
        remedies=(*contract.placing_remedies(name), *contract.remedies("modifiers") * old.is_modified),
    )
    parts = (ContractPart(name, "surface"), ContractPart(name, "placement"))
    told = parent_changed(contract, old) if is_moved else _seen_in_its_look(contract, name)
    yield contract.claim(finding, Claim(parts, told))


def _seen_in_its_look(contract: Contract, name: str) -> Matcher:
    """A hidden level of detail is swept too."""
    return found_by(contract.names_of(name), find_shape_changes)


def _inside_out(contract: Contract, name: str, place: Floats) -> Finding:
    finding = Finding(
        contract.shown(name),
        f"Faces of the {noun_for(contract, name)} are turned inside out.",
        "it changed on its way out" if contract.export else "their normals were flipped",
        words.CHECK_OPTIONS if contract.export else "In Edit Mode, use Mesh > Normals > Recalculate Outside.",
        location=as_vector(place),
        topic="facing",
    )
    return contract.claim(finding, Claim((ContractPart(name, "surface"),), _seen_in_its_look(contract, name)))


def _flipped_place(before: Surface, now: Surface) -> Floats | None:
    """The middle of the largest triangle that faces the other way, on two surfaces that coincide."""
    some = spread_over(len(before.triangles), MAX_SAMPLES)
    middles, normals = before.corners[some].mean(axis=1), before.normals(some)
    opposed = before.areas[some] * (dot(normals, now.normals(now.tree.nearest(middles)[1])) < -0.9)
    # The nearest triangle of a two-sided sheet is either side. In these sums its sides cancel.
    centre, size = before.vertices.mean(axis=0), diagonal(before.vertices)
    old, new = (
        (each.normals(np.arange(len(each.triangles))).T * each.areas)
        @ np.insert((each.vertices[each.triangles].mean(axis=1) - centre) / size, 3, 1, axis=1)
        for each in (before, now)
    )
    is_flipped = opposed.any() and np.abs(new - old).max() > MIN_FLIPPED_SHARE * before.areas.sum()
    return np.asarray(middles[opposed.argmax()]) if is_flipped else None


def _farthest(first: Surface, second: Surface) -> tuple[float, Floats]:
    """From the corners and the middles of either's triangles to the other."""
    found = []
    for one, other in ((first, second), (second, first)):
        used = one.vertices[np.unique(one.triangles)]
        middles = one.vertices[one.triangles[spread_over(len(one.triangles), MAX_SAMPLES)]].mean(axis=1)
        if len(points := np.concatenate([used, middles])):
            distances = other.tree.nearest(points)[0]
            found.append((float(distances.max()), points[distances.argmax()]))
    return max(found, key=lambda gap: gap[0])
