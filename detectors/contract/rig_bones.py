"""contract.bones: an armature's bones by name, parent and rest pose."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.contract.contract_arrays import BoneWeights
from ...core.contract.contract_evidence import BONE_NAME, Claim, Contract, ContractPart, Matcher, data_path
from ...core.contract.shipped_objects import REST_POSITION, ObjectRole, RestBone, ShippedObject, bone_lineage
from ...core.exchange.animation_setup import plain_name
from ...core.findings import Difference, Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import Floats, diagonal, dot, lengths, normalized, rounding_error, transform
from ...core.spans import from_zero
from ...core.wording import count, number
from ..baseline.scene_changes import find_missing
from ..baseline.shape import find_shape_changes
from ..data.rig_faults import find_unweighted
from ..registry import check
from . import contract_wording as words
from .told_elsewhere import any_of, consequences, dropped, found_by

MAX_TURN_DEGREES = 0.2
_RENAMED, _DEFORM = "renamed bones", "deforming bones"


@check("contract.bones", severity=Severity.ERROR)
def find_bone_changes(contract: Contract, settings: words.ReachSettings) -> Iterator[Finding]:
    """A bone is gone, hangs from another parent or rests elsewhere.

    A renamed bone is a warning. Added bones, their order and their lengths do not count, nor does a
    transform that was applied to the armature. An export may leave out bones that deform and hold nothing,
    and may turn a bone about its head. Deform counts on a bone that has weights, and Rest Position on an
    armature that has clips.
    """
    if contract.export and contract.export.is_flat:
        return
    for name, old in contract.old.objects.items():
        if old.role is ObjectRole.RIG and name in contract.judged and name not in contract.partners:
            yield from _lost_rig(contract, name, old)
    for name, old, new in contract.pairs:
        if old.bones and (old.bones != new.bones or contract.export):
            yield from _BoneComparison(contract, name, old, new).findings(settings.share(contract))
        if old.bones and old.clips and new.frozen_by and not (old.frozen_by or contract.export):
            yield _resting(contract, name)


def broken_bones(contract: Contract, rig: str) -> Matcher:
    """The findings on this armature's bones, which explain what its clips and weights then do."""
    is_on_rig = found_by(contract.names_of(rig), find_bone_changes)
    return lambda finding: is_on_rig(finding) and finding.topic != _RENAMED


def _resting(contract: Contract, name: str) -> Finding:
    path = data_path("objects", contract.shown(name), "data", REST_POSITION)
    finding = Finding(
        contract.shown(name),
        "Its clips no longer move its bones.",
        "it was left in Rest Position",
        "Switch the armature to Pose Position.",
        location=words.origin_of(contract, name),
        topic="rest position",
        differences=(Difference(path, "Pose Position", "POSE", "REST"),),
    )
    family = contract.family(name)
    explains = any_of(consequences(family), found_by(family, find_shape_changes))
    return contract.claim(finding, Claim((ContractPart(name, "frozen_by"),), explains=explains))


def _lost_rig(contract: Contract, name: str, old: ShippedObject) -> Iterator[Finding]:
    family, export = contract.family(name), contract.export
    if export and {plain_name(b) for b in old.bones} <= {plain_name(o) for o in contract.new.objects}:
        # Bones that deform nothing may be written as plain nodes.
        return
    finding = Finding(
        name,
        f"The armature is {'not in the export' if export else 'gone'}, with {count(len(old.bones), 'bone')}.",
        "the exporter left it out" if export else "it was deleted, or unlinked from the scene",
        words.CHECK_OPTIONS if export else words.RESTORE,
        location=words.origin_of(contract, name),
        topic="lost armature",
        differences=(Difference(data_path("objects", name), "Armature", name, None),),
        remedies=contract.remedies("all objects", "skinning"),
    )
    told = any_of(dropped("skinning", family), found_by(family, find_missing))
    yield contract.claim(finding, Claim((ContractPart(name),), told))


class _BoneComparison:
    def __init__(self, contract: Contract, name: str, old: ShippedObject, new: ShippedObject) -> None:
        self._contract, self._name, self._old, self._new = contract, name, old, new
        self._names = contract.bone_names(name)
        self._to_world = old.world @ contract.armature_space(name)

    def findings(self, share: float) -> Iterator[Finding]:
        contract, bones, export = self._contract, self._old.bones, self._contract.export
        held = {contract.old.objects[o].placement.bone for o in contract.followers.get(self._name, ())}
        lost = [b for b in bones if b not in self._names and (not export or bones[b].deforms or b in held)]
        if lost:
            edit = f"{'it was' if len(lost) == 1 else 'they were'} deleted, or both renamed and moved"
            cause = "the exporter left bones out" if export else edit
            changes = {bone: ("", "Bone", bone, None) for bone in lost}
            yield self._finding("lost bones", f"It lost {words.named('bone', lost)}.", cause, changes)
        respell = plain_name if export else str
        if renamed := {
            a: b for a, b in self._names.items() if respell(a).strip("_") != respell(b).strip("_")
        }:
            cause, fix = words.rename_advice(contract)
            found = self._finding(
                _RENAMED,
                words.renames("bone", renamed),
                cause,
                {old: ("name", "Name", old, new) for old, new in renamed.items()},
            )
            yield replace(found, fix=fix, severity=Severity.WARNING)
        yield from () if export else self._switched()
        yield from self._reparented()
        yield from self._displaced(share)

    def _switched(self) -> Iterator[Finding]:
        """Deform, where weights hang on it."""
        changes = {}
        for bone, now in self._names.items():
            was = self._old.bones[bone].deforms
            if was != self._new.bones[now].deforms and (bone if was else now) in self._weighted[not was]:
                changes[bone] = ("use_deform", "Deform", was, not was)
        if changes:
            message = f"Meshes follow {words.named('bone', list(changes))} otherwise."
            states = sorted({"on" if now else "off" for *_, now in changes.values()})
            yield self._finding(_DEFORM, message, f"Deform was switched {' or '.join(states)}", changes)

    @cached_property
    def _weighted(self) -> list[set[str]]:
        """The bones that meshes followed, and those that they follow."""
        contract, found = self._contract, []
        for side, rig in ((contract.old, self._name), (contract.new, contract.partners[self._name])):
            skins = (obj.skin for obj in side.objects.values() if obj.skin and obj.skin.rig == rig)
            found.append({bone for skin in skins for bone in side.read(skin.digest, BoneWeights).bones})
        return found

    def _reparented(self) -> Iterator[Finding]:
        """A bone that is gone, or new, does not count as a parent."""
        kept, changes = {new: old for old, new in self._names.items()}, {}
        for bone, now in self._names.items():
            before = next((b for b in [*bone_lineage(self._old.bones, bone)][1:] if b in self._names), None)
            after = next((b for b in [*bone_lineage(self._new.bones, now)][1:] if b in kept), None)
            if before != (after and kept[after]):
                changes[bone] = ("parent", "Parent", before, after)
        if changes:
            bone, (_, _, before, after) = next(iter(changes.items()))
            was, now = (f"'{name}'" if name else "nothing" for name in (before, after))
            others = f" {count(len(changes) - 1, 'other bone')} changed parents too." * (len(changes) > 1)
            message = f"The bone '{bone}' hangs from {now}, instead of {was}.{others}"
            cause = (
                "the exporter changed the hierarchy" if self._contract.export else "its parent was changed"
            )
            yield self._finding("parents of bones", message, cause, changes)

    def _displaced(self, share: float) -> Iterator[Finding]:
        if not self._names:
            return
        contract, names = self._contract, list(self._names)
        before = self._old.world @ np.array([self._old.bones[name].matrix for name in names])
        after = self._to_world @ np.array([self._new.bones[self._names[name]].matrix for name in names])
        size = diagonal(_lines(self._old.bones, list(self._old.bones), self._old.world).reshape(-1, 3))
        shifts = lengths(after[:, :3, 3] - before[:, :3, 3])
        axes = (normalized(matrices[:, :3, :3].transpose(0, 2, 1)) for matrices in (before, after))
        turns = np.degrees(np.arccos(np.clip(dot(*axes).min(axis=1), -1, 1))) * (not contract.export)
        is_shifted = shifts > share * size + rounding_error(before[:, :3, 3])
        if not len(moved := np.flatnonzero(is_shifted | (turns > MAX_TURN_DEGREES))):
            return
        moved = moved[np.argsort(-(shifts / max(size, 1e-30) + turns / 180)[moved], kind="stable")]
        worst, changes = moved[0], {}
        for index in moved:
            old, new = self._old.bones[names[index]], self._new.bones[self._names[names[index]]]
            column, label = (3, "Head") if is_shifted[index] else (2, "Roll")
            was, now = (bone.matrix[:3, column].round(4).tolist() for bone in (old, new))
            changes[names[index]] = ("head_local" if is_shifted[index] else "z_axis", label, was, now)
        how = f"moved {contract.units.length(shifts[worst])}" if is_shifted[worst] else ""
        others = f" {count(len(moved) - 1, 'other bone')} changed too." * (len(moved) > 1)
        message = f"At rest, the bone '{names[worst]}' {how or f'turned {number(turns[worst])}°'}.{others}"
        cause = "it was edited in Edit Mode, or a pose was applied as the rest pose"
        found = self._finding(
            "rest pose",
            message,
            "the exporter wrote another rest pose" if contract.export else cause,
            changes,
        )
        measures = {"distance_m": contract.units.metres(shifts.max()), "angle_degrees": float(turns.max())}
        yield replace(found, measures=measures, spans=found.spans | from_zero(**measures))

    def _finding(
        self, topic: str, message: str, cause: str, changes: Mapping[str, tuple[str, str, object, object]]
    ) -> Finding:
        """`changes` holds a property, its label and its two values for each of the reference's bones."""
        contract, name = self._contract, self._name
        present = [self._names[bone] for bone in changes if bone in self._names]
        ghost = _lines(self._old.bones, list(changes), self._old.world)
        finding = Finding(
            contract.shown(name),
            message,
            cause,
            words.CHECK_OPTIONS if contract.export else "Undo the edit, or restore the armature.",
            location=as_vector(ghost[0].mean(axis=0)),
            topic=topic,
            spans=words.each_of(changes),
            differences=tuple(
                Difference(
                    data_path("objects", contract.shown(name), "data", ("bones", b), *filter(None, [key])),
                    label,
                    was,
                    now,
                )
                for b, (key, label, was, now) in changes.items()
            ),
            illustration=Illustration(ghost=ghost, lines=_lines(self._new.bones, present, self._to_world)),
            remedies=contract.remedies("bones"),
        )
        involved = {*changes, *present} if topic != _RENAMED else set()
        parts = [ContractPart(name, "bones", bone) for bone in involved]
        parts += [ContractPart(name, BONE_NAME, bone) for bone in changes if topic == _RENAMED]
        skinned = contract.family(name) - contract.names_of(name)
        told = dropped("skinning", skinned) if contract.export else None
        if topic == _DEFORM:
            told = found_by(skinned, find_unweighted)
        explains = None if topic == _RENAMED else consequences(contract.family(name))
        return contract.claim(finding, Claim(tuple(parts), told, explains))


def _lines(bones: Mapping[str, RestBone], names: list[str], to_world: Floats) -> Floats:
    """From head to tail."""
    ends = [transform(bones[n].matrix, np.array([(0, 0, 0), (0, bones[n].length, 0)])) for n in names]
    return transform(to_world, np.array(ends).reshape(-1, 2, 3)).astype(np.float32)
