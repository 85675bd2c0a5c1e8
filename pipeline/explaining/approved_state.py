"""Gives the open scene its approved state again, for good, as far as some findings tell of it."""

from collections.abc import Iterable, Sequence
from dataclasses import field
from functools import cached_property, partial

import bpy
from mathutils import Matrix

from ...capture.properties.block_keys import keys_of_blocks
from ...capture.properties.put_back import put_back
from ...capture.properties.read_properties import read_properties
from ...capture.properties.rebuilding import CannotWrite
from ...capture.properties.removing_writer import RemovingWriter
from ...capture.properties.vertex_positions import (
    POSITIONS,
    move_vertices,
    positions_in_look,
    stored_positions,
)
from ...capture.rna import Dynamic, dynamic
from ...capture.scene.naming import objects_by_name
from ...core.baseline.baseline_folder import Baseline
from ...core.baseline.manifest import Records
from ...core.findings import Finding
from ...core.geometry.arrays import Floats, inverse, transform
from ...core.lazy_dataclass import dataclass
from ...core.properties.ledger import PropertyChange
from ...core.properties.scene_properties import GEOMETRY, pointers_in
from ...core.review.kept_validation import KeptValidation, matrix_from
from ...detectors.baseline.scene_changes import find_added, find_moved
from ...detectors.baseline.shape import find_shape_changes
from ...detectors.registry import id_of
from ..stages.properties_stage import PROPERTIES, ledger_between


@dataclass
class Restoration:
    reasons: list[list[str]]
    """For each finding, why parts of it could not be put back."""
    has_edited: bool = False
    reached: set[str] = field(default_factory=set)
    """The objects that the edits may show on."""
    respaced: set[str] = field(default_factory=set)
    """Those whose mesh was brought into its approved object space."""


class ApprovedState:
    def __init__(self, scene: bpy.types.Scene, found: Sequence[tuple[Finding, KeptValidation]]) -> None:
        """Each change comes with the validation that found it."""
        self._scene, self._found, newest = scene, found, found[-1][1]
        self._baseline = Baseline(newest.baseline)
        approved = self._baseline.read().scenes.get(newest.approved_scene)
        self._records: Records = approved.records.get(PROPERTIES, {}) if approved else {}
        self._blocks: dict[str, Dynamic] = {key: block for block, key in keys_of_blocks(scene).items()}
        ledger = (
            ledger_between(self._records, read_properties(scene), newest.new_names) if self._records else None
        )
        self._changes = {change.difference.path: change for change in ledger.changes} if ledger else {}
        self._objects, self._done = objects_by_name(), Restoration([[] for _ in found])
        self._restored: set[object] = set()

    def restore(self) -> Restoration:
        ordered = sorted(enumerate(self._found), key=lambda item: self._turn(item[1][0]))
        properties: dict[PropertyChange, list[int]] = {}
        for index, (finding, kept) in ordered:
            own = [self._changes[each.path] for each in finding.differences if each.path in self._changes]
            refusals = {change: reason for change in own if (reason := self._why_untouchable(change))}
            plain = [change for change in own if not (change.is_bulk or change in refusals)]
            self._done.reasons[index] += refusals.values()
            self._done.reasons[index] += self._restore_bulk(finding, kept, own, bool(plain))
            for change in plain:
                properties.setdefault(change, []).append(index)
        with put_back(properties, for_good=True, kind=RemovingWriter) as failed:
            for change, indices in properties.items():
                if change in failed:
                    for index in indices:
                        self._done.reasons[index].append(_why_not(change))
                else:
                    self._note(change.reaches)
        dynamic(bpy.context).view_layer.update()
        return self._done

    def _turn(self, finding: Finding) -> tuple[bool, int]:
        """A mesh gets its approved space before its vertices, and a parent its place before its children."""
        obj, depth = self._objects.get(finding.object or ""), 0
        while obj and (obj := obj.parent):
            depth += 1
        return finding.check != id_of(find_moved), depth

    def _why_untouchable(self, change: PropertyChange) -> str:
        block, was = self._blocks.get(change.block), change.edits[0].approved
        linked = f"{change.place} is linked. Edit it in its library"
        if change.fields:
            return linked * self._is_linked(change)
        if was is not None:
            # Its collection would be made again, but empty.
            is_lost = any(key not in self._blocks for key in pointers_in(was.get("instance_collection")))
            return _why_not(change) * is_lost
        if home := self._borrowed.get(block):
            return f"{change.place} came with the collection '{home}', which is used elsewhere. Unlink that"
        return linked * any(each.library for each in getattr(block, "users_collection", ()))

    @cached_property
    def _borrowed(self) -> dict[Dynamic, str]:
        """The objects of collections that are new to this scene, and that others would lose them from."""
        approved = set(map(self._blocks.get, next(iter(self._changes.values())).sides[0].blocks))
        homes = (home for home in self._scene.collection.children_recursive if home not in approved)
        return {
            obj: home.name for home in homes if home.library or home.users > 1 for obj in home.all_objects
        }

    def _is_linked(self, change: PropertyChange) -> bool:
        """Blender would take the edit, and lose it on the next load."""
        return bool(getattr(self._blocks.get(change.block), "library", None))

    def _restore_bulk(
        self, finding: Finding, kept: KeptValidation, own: list[PropertyChange], has_plain: bool
    ) -> list[str]:
        """What the recorded properties do not hold. It gives the reasons for what stays."""
        bulk = [change for change in own if change.is_bulk and not self._is_linked(change)]
        meshes = [change for change in bulk if change.fields == (GEOMETRY,)]
        reasons = [_why_not(change) for change in bulk if change not in meshes]
        if not finding.differences:
            return self._without_differences(finding, kept)
        for change in meshes:
            mesh, names = self._blocks[change.block], [n for n in change.owners if n in kept.objects]
            try:
                if finding.check == id_of(find_moved) and names:
                    self._respace(mesh, kept, names[0])
                elif finding.check == id_of(find_shape_changes):
                    self._reshape(mesh, kept, names[0] if names else "", change)
                    # Its shape keys went along.
                    reasons = [_why_not(c) for c in bulk if c not in meshes and c.kind != "shape_keys"]
                elif not has_plain:
                    # Otherwise it is only a suspect, and its shape may be meant.
                    raise CannotWrite("of a mesh, only vertex positions can be put back")
            except CannotWrite as reason:
                reasons.append(f"the mesh of '{change.object}' stays, as {reason}")
        return reasons

    def _without_differences(self, finding: Finding, kept: KeptValidation) -> list[str]:
        """A baseline of format 1 has only the places and the looks."""
        name, reasons = finding.object or "", list[str]()
        obj, entry = self._objects.get(name), kept.objects.get(name)
        is_free = obj and not (obj.library or obj.constraints or obj.animation_data or self._records)
        try:
            if obj and is_free and entry and finding.check == id_of(find_moved):
                to_approved = matrix_from(entry.to_approved_rows or _SAME_SPACE)
                obj.matrix_world = Matrix((matrix_from(entry.approved_rows) @ to_approved).tolist())
                dynamic(bpy.context).view_layer.update()
                self._note(finding.names)
            elif obj and is_free and finding.check == id_of(find_added):
                obj.hide_render = True
                self._note(finding.names)
                reasons.append(f"'{name}' is only hidden from renders, as it may have been there at approval")
            elif obj and is_free and obj.type == "MESH" and finding.check == id_of(find_shape_changes):
                if others := sorted(self._users(obj.data) - set(finding.names)):
                    raise CannotWrite(f"its mesh is also that of '{others[0]}'")
                self._reshape(obj.data, kept, name, None)
            else:
                raise CannotWrite("the baseline does not hold what was edited")
        except CannotWrite as reason:
            reasons.append(f"'{name or kept.scene}' stays, as {reason}")
        return reasons

    def _respace(self, mesh: Dynamic, kept: KeptValidation, name: str) -> None:
        """Takes back a move in Edit Mode or an applied transform, and leaves any other edit of the mesh."""
        if (rows := kept.objects[name].to_approved_rows) and not self._done.respaced & self._users(mesh):
            mesh.transform(Matrix(matrix_from(rows).tolist()), shape_keys=True)
            mesh.update()
            self._done.respaced |= self._users(mesh)
            self._note(self._users(mesh))

    def _reshape(self, mesh: Dynamic, kept: KeptValidation, name: str, change: PropertyChange | None) -> None:
        if mesh in self._restored:
            return
        if mesh.library:
            raise CannotWrite("it is linked. Edit it in its library")
        positions, entry = self._approved_positions(mesh, kept, name, change), kept.objects.get(name)
        if entry and entry.to_approved_rows and name not in self._done.respaced:
            positions = transform(inverse(matrix_from(entry.to_approved_rows)), positions)
        move_vertices(mesh, positions)
        self._restored.add(mesh)
        self._note(change.reaches if change else self._users(mesh))

    def _approved_positions(
        self, mesh: Dynamic, kept: KeptValidation, name: str, change: PropertyChange | None
    ) -> Floats:
        # By its geometry, since the mesh may have been renamed.
        geometry = change.edits[0].approved if change else None
        for record in self._records.values():
            if POSITIONS in record.files and record.facts.get(GEOMETRY) == geometry:
                return self._baseline.load(record.files[POSITIONS], partial(stored_positions, mesh))
        address = kept.objects[name].look if name in kept.objects else None
        look = self._baseline.look(address, with_images=False) if address else None
        if not look or look.facts.modifiers or look.facts.instances or mesh.shape_keys:
            raise CannotWrite("the baseline holds only what was built from it")
        return positions_in_look(mesh, look.surface)

    def _users(self, mesh: Dynamic) -> set[str]:
        return {name for name, obj in objects_by_name().items() if obj.data == mesh}

    def _note(self, names: Iterable[str]) -> None:
        self._done.has_edited = True
        self._done.reached.update(names)


_SAME_SPACE = (1.0, 0.0, 0.0, 0.0), (0.0, 1.0, 0.0, 0.0), (0.0, 0.0, 1.0, 0.0)


def _why_not(change: PropertyChange) -> str:
    if not change.fields:
        return f"the data of {change.place} is no longer in the file. Append it from the approved revision"
    what = " of ".join(filter(None, (change.difference.label, change.place)))
    return f"the baseline holds no copy of {what}" if change.is_bulk else f"{what} cannot be set again"
