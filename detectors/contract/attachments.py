"""Sockets and other empties, hidden colliders and levels of detail, and pivots and parents."""

from collections.abc import Iterator

import numpy as np

from ...core.contract.contract_evidence import Claim, Contract, ContractPart, Matcher, data_path
from ...core.contract.shipped_objects import ClipUse, ObjectRole, ShippedObject
from ...core.findings import Difference, Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import lengths, normalized, rounding_error
from ...core.spans import from_zero
from ...core.wording import number
from ..registry import check
from . import contract_wording as words
from .hidden_objects import is_socket, lost_and_renamed, noun_for, parent_changed, readings, reshaped
from .rig_bones import MAX_TURN_DEGREES
from .told_elsewhere import any_of, consequences, dropped, in_motion

MAX_SHIFT_M = 0.0005


@check("contract.sockets", severity=Severity.ERROR)
def find_socket_changes(contract: Contract) -> Iterator[Finding]:
    """A socket or another empty is gone, or sits elsewhere on its parent.

    A renamed socket is a warning. Reference images, force fields, and empties that only serve a constraint,
    a modifier or a camera are not shipped, and do not count. Nor does moving along with a parent.
    """
    yield from lost_and_renamed(contract, ObjectRole.EMPTY)
    for name, old, new in contract.pairs:
        if (
            old.role is ObjectRole.EMPTY
            and _stands(contract, old, new)
            and not _reparented(contract, name, old, new)
        ):
            # What an empty's turn or scale does to the meshes under it is theirs to show.
            holds_meshes = not is_socket(contract, name)
            if change := _displacement(contract, name, old, new, origin_only=holds_meshes):
                cause = "the exporter wrote another transform" if contract.export else "its transform changed"
                told = any_of(parent_changed(contract, old), in_motion(contract.family(name)))
                yield _placed(
                    contract, name, f"The {noun_for(contract, name)} {change[0]}.", cause, change[1], told
                )


@check("contract.colliders", severity=Severity.ERROR)
def find_companion_changes(contract: Contract, settings: words.ReachSettings) -> Iterator[Finding]:
    """A hidden collider or level of detail is gone, is inside out, or has another shape or place.

    They are known by their names, such as UCX_Crate, Crate-colonly, Crate_collider or Crate_LOD1. Other
    hidden meshes, such as cutters, do not count. A renamed one is a warning.
    """
    yield from lost_and_renamed(contract, ObjectRole.COMPANION)
    for name, old, new in contract.pairs:
        is_same = old.surface == new.surface and np.array_equal(old.local, new.local)
        if (
            old.role is ObjectRole.COMPANION
            and new.surface
            and (contract.export or not is_same)
            and not _reparented(contract, name, old, new)
        ):
            yield from reshaped(contract, name, old, new, settings.share(contract))


@check("contract.pivots", severity=Severity.ERROR)
def find_pivot_changes(contract: Contract) -> Iterator[Finding]:
    """An origin or a parent changed, where something animates or attaches.

    The origin counts for an object that has clips or children, or hangs from a bone. The parent counts for
    a socket or a collider, and for anything that has clips or hangs from what has. A prop that stands by
    itself may have any origin and any parent.
    """
    for name, old, new in () if contract.export and contract.export.is_flat else contract.pairs:
        if old.skin or new.skin:
            continue
        if reparented := _reparented(contract, name, old, new):
            yield reparented
        elif old.role in (ObjectRole.SURFACE, ObjectRole.RIG) and _stands_on_its_pivot(contract, name, old):
            change = _displacement(contract, name, old, new, origin_only=True)
            if change and _kept_its_place(contract, name, old):
                cause = "its origin was set anew, or its location was applied, and its geometry stayed"
                message = f"Its pivot {change[0]}."
                yield _placed(contract, name, message, cause, change[1], None)


def _stands(contract: Contract, old: ShippedObject, new: ShippedObject) -> bool:
    """Whether its own transform tells where it is. An importer leaves it where some clip has put it."""
    uses = {clip.use for obj in (old, new) for clip in obj.clips.values() if clip.is_own}
    is_moved = bool(uses) if contract.export else ClipUse.PLAYING in uses
    return not (is_moved or old.placement.is_steered or new.placement.is_steered)


def _stands_on_its_pivot(contract: Contract, name: str, old: ShippedObject) -> bool:
    return bool(name in contract.followers or old.placement.bone or old.animates)


def _kept_its_place(contract: Contract, name: str, old: ShippedObject) -> bool:
    if contract.export and any(clip.is_placed for clip in old.clips.values()):
        return False
    return bool(contract.armature_space(name)[:3, 3].any()) if old.bones else contract.stands_still(name)


def _displacement(
    contract: Contract, name: str, old: ShippedObject, new: ShippedObject, origin_only: bool
) -> tuple[str, dict[str, float]] | None:
    found = []
    for now in readings(contract, name, old, new):
        shift, axes = float(lengths(now[:3, 3] - old.world[:3, 3])), (old.world[:3, :3].T, now[:3, :3].T)
        cosine = 1 - (lengths(normalized(axes[0]) - normalized(axes[1])) ** 2).max() / 2
        turn = float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))
        growth = float(np.abs(lengths(axes[1]) / np.maximum(lengths(axes[0]), 1e-12) - 1).max())
        limit = MAX_SHIFT_M / contract.units.metres(1) + 16 * rounding_error(
            old.world[:3, 3], old.local[:3, 3]
        )
        parts = [f"moved {contract.units.length(shift)}"] * (shift > limit)
        parts += [f"turned {number(turn)}°"] * (turn > MAX_TURN_DEGREES and not origin_only)
        parts += ["has another scale"] * (growth > 0.002 and not origin_only and bool(axes[0].any()))
        if not parts:
            return None
        found.append(
            (" and ".join(parts), {"distance_m": contract.units.metres(shift), "angle_degrees": turn})
        )
    return found[-1]


def _placed(
    contract: Contract, name: str, message: str, cause: str, measures: dict[str, float], told: Matcher | None
) -> Finding:
    old, new = contract.old.objects[name], contract.new.objects[contract.partners[name]]
    ends = np.array([old.world[:3, 3], (contract.conversion @ new.world)[:3, 3]])
    places = ((obj.local[:3, 3].round(4) + 0.0).tolist() for obj in (old, new))
    moved = Difference(data_path("objects", contract.shown(name), "location"), "Location", *places)
    finding = Finding(
        contract.shown(name),
        message,
        cause,
        words.CHECK_OPTIONS if contract.export else "Put it back.",
        location=as_vector(ends[1]),
        measures=measures,
        topic="place",
        spans=from_zero(**measures),
        differences=(moved,) * (moved.approved != moved.now),
        illustration=Illustration(lines=ends[None].astype(np.float32)),
        remedies=contract.placing_remedies(name),
    )
    explains = None if told else consequences(contract.family(name))
    return contract.claim(finding, Claim((ContractPart(name, "placement"),), told, explains))


def _reparented(contract: Contract, name: str, old: ShippedObject, new: ShippedObject) -> Finding | None:
    parent, objects = old.placement.parent, contract.old.objects
    if parent not in contract.partners:
        return None
    line = [objects[each] for each in (name, *old.placement.parents) if each in objects]
    is_attached = old.role is ObjectRole.COMPANION or (
        old.role is ObjectRole.EMPTY and is_socket(contract, name)
    )
    if not (is_attached or any(obj.animates or obj.placement.bone for obj in line)):
        return None
    today = contract.partners[parent]
    wrapper = contract.new.objects[today].placement.parent
    if contract.export and wrapper and wrapper == new.placement.parent and wrapper not in contract.old_names:
        # USD makes an empty of a mesh that has children, and hangs the mesh beside them.
        return None
    # A parent that was put in between is only added.
    below = [contract.new.objects.get(each) for each in (contract.partners[name], *new.placement.parents)]
    bone = next((obj.placement.bone for obj in below if obj and obj.placement.parent == today), None)
    wanted = contract.bone_names(parent).get(old.placement.bone) if old.placement.bone else ""
    if bone == wanted or wanted is None:
        return None
    is_uncarried = bool(wanted and contract.export and contract.export.format == "usd")
    cause = "the exporter changed the hierarchy" if contract.export else "its parent was changed or cleared"
    fix = words.CHECK_OPTIONS if contract.export else "Parent it as it was."
    if is_uncarried:
        cause, fix = "USD cannot hang an object from a bone", words.OTHER_FORMAT
    was, now = (
        f"the bone '{p.bone}'" if p.bone else f"'{p.parent}'" if p.parent else "nothing"
        for p in (old.placement, new.placement)
    )
    key, label = ("parent", "Parent") if bone is None else ("parent_bone", "Parent Bone")
    values = (parent, new.placement.parent) if bone is None else (old.placement.bone, bone)
    finding = Finding(
        contract.shown(name),
        f"It hangs from {now}, instead of {was}.",
        cause,
        fix,
        severity=Severity.WARNING if is_uncarried else Severity.ERROR,
        location=words.origin_of(contract, name),
        topic="parent",
        spans=words.each_of([now]),
        differences=(Difference(data_path("objects", contract.shown(name), key), label, *values),),
    )
    told = dropped("skinning", contract.family(parent)) if contract.export else None
    return contract.claim(
        finding,
        Claim(
            (ContractPart(name, "placement"),),
            told,
            None if is_uncarried else consequences(contract.family(name)),
        ),
    )
