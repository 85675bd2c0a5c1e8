"""The changes behind another shape or colour."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from ...capture.motion.playback import play
from ...capture.properties.put_back import put_back
from ...core.baseline.appearance import Appearance
from ...core.baseline.layout import Pair
from ...core.baseline.revision import Revision
from ...core.findings import Finding
from ...core.geometry.arrays import Floats, diagonal
from ...core.geometry.surface import vertices_of
from ...core.properties.ledger import Ledger, PropertyChange, blamed_on, carrying
from ...core.properties.scene_properties import GEOMETRY, SLOTS, TYPE
from ...core.scene.rendered_scene import Detail, RenderedObject
from ...detectors.baseline.change_causes import unverified
from ...detectors.baseline.shape import find_shape_changes
from ...detectors.registry import id_of
from ..checking.check_runner import CheckRunner
from ..checking.revisions import revision_of, slack_for
from ..process.opened_file import OpenedFile
from .layout_differences import one_for_each_edit

MAX_LOOKS, MAX_LOOKS_A_FILE = 8, 48
_SHAPING = (
    "data",
    "modifiers",
    "particle_systems",
    "instance_",
    "vertex_groups",
    "show_",
    "active_",
    "custom",
)
_PAINTING = (SLOTS, "color", "pass_index")
"""Of an object's own properties. Its place counts only where a modifier sets it against another object."""
_PAINT = ("materials", "images")
_WHOLE_SCENE = (
    "use_simplify",
    "simplify_subdivision_render",
    "simplify_child_particles_render",
    "gravity",
    "use_gravity",
    "custom",
)
_MIN_SHIFT = 1e-3
"""Of the diagonal."""

Shows = Callable[[Sequence[PropertyChange]], bool | None]
"""Whether putting these back makes a difference. None if one cannot be put back."""


class LookBlame:
    """Gives findings their differences, and holds them back until those of one edit can become one."""

    def __init__(self, ledger: Ledger, file: OpenedFile, runner: CheckRunner) -> None:
        self._ledger, self._file, self._runner = ledger, file, runner
        self._looks_left = MAX_LOOKS_A_FILE
        self._known: dict[object, tuple[list[PropertyChange], list[PropertyChange]]] = {}
        self._held: list[Finding] = []
        self._of_scene = [c for c in ledger.changes if c.kind == "scene" and c.fields[-1] in _WHOLE_SCENE]

    def explained(self, finding: Finding, revision: Revision) -> Finding:
        """The file must be in the state in which `revision` was swept."""
        obj, is_shape = revision.pair.obj, finding.check == id_of(find_shape_changes)
        candidates = self._candidates(finding, revision, is_shape)
        touching: set[PropertyChange] = set()

        def differs(look: Appearance, changes: Sequence[PropertyChange]) -> bool | None:
            with put_back(changes) as failed:
                if failed:
                    return None
                scene = self._file.read(Detail.LOOKS | Detail.LEVELS, only={obj.name})
                if not (found := scene.hidden_levels if obj.is_hidden else scene.objects):
                    return True
                if look is revision.now and found[0].fingerprint and found[0].fingerprint == obj.fingerprint:
                    return False
                touching.update(changes)
                renderer = self._file.renderer if revision.render else None
                trial = revision_of(
                    renderer, look, [replace(revision.pair, obj=found[0])], revision.units, False
                )
                trial = replace(trial, trials=revision.trials)
                return any(self._runner.findings(trial, finding.check.partition(".")[0]))

        # A modifier may read what no record holds, so there even a lone candidate must prove itself.
        can_look = not (obj.members or revision.pair.is_regrouped) and slack_for(obj) == 1
        if can_look and (len(candidates) > 1 or obj.modifiers):
            key = finding.check, *candidates
            if key not in self._known:
                proved, open_ = self._search(candidates, lambda some: differs(revision.now, some))
                is_cured = proved and open_ and differs(revision.approved, proved) is False
                # What only a close-up shows is lost on these looks.
                suspects = ([] if is_cured else open_) or [
                    c for c in candidates if c in touching and not proved
                ]
                self._known[key] = proved, suspects
                if not all(change.is_bulk for change in candidates):
                    self._file.settle()
            return _blamed(finding, *self._known[key])
        return _blamed(finding, [], candidates)

    def explained_at(self, finding: Finding, revision: Revision) -> Finding:
        """For a pose."""
        obj, frame = revision.pair.obj, revision.frame or 0
        candidates, today = self._candidates(finding, revision, True), vertices_of(obj)

        def moves(changes: Sequence[PropertyChange]) -> bool | None:
            posed: list[Floats] = []
            with put_back(changes) as failed:
                if failed:
                    return None
                play(
                    self._file.blender_scene,
                    [obj],
                    [frame],
                    lambda _, other: posed.append(vertices_of(other)),
                )
            limit = _MIN_SHIFT * diagonal(revision.pair.approved.box)
            return any(v.shape != today.shape or np.abs(v - today).max(initial=0) > limit for v in posed)

        if slack_for(obj) == 1:
            proved, open_ = self._search(candidates, moves)
            return _blamed(finding, proved, [] if proved else open_)
        return _blamed(finding, [], candidates)

    def clear_geometry(self, harmless: Iterable[Pair]) -> None:
        """Of meshes whose every user has the approved shape and colour."""
        names = {pair.obj.name for pair in harmless}
        edits = (change for change in self._ledger.changes if change.fields == (GEOMETRY,))
        self._ledger.clear(change for change in edits if change.owners and names >= set(change.owners))

    def take(self, finding: Finding) -> Finding | None:
        if not finding.differences:
            return finding
        self._held.append(finding)
        return None

    def rest(self) -> list[Finding]:
        return one_for_each_edit(self._held)

    def _candidates(self, finding: Finding, revision: Revision, is_shape: bool) -> list[PropertyChange]:
        obj = revision.pair.obj
        names = dict.fromkeys((obj.name, *obj.members, *finding.related))
        reaching = dict.fromkeys(change for name in names for change in self._ledger.reaching(name))
        is_displaced = any(look.surface.omitted for look in (revision.approved, revision.now))
        is_built = bool(revision.approved.facts.modifiers or obj.modifiers or _reads_others(obj))

        def may_show(change: PropertyChange) -> bool:
            if change.kind in ("lights", "cameras", "worlds"):
                return False
            if is_shape and not is_displaced and _is_paint(change):
                return change.kind == "images" and is_built
            if not names.keys() & set(change.owners):
                return is_built or (change.kind != "objects" and not obj.parents)
            if change.kind != "objects" or change.is_animation:
                return change.kind != "objects" or is_built
            own = _SHAPING + _PAINTING + ("location", "rotation_", "scale", "parent") * is_built
            return bool(change.fields) and change.fields[0].startswith(own)

        return [*filter(may_show, reaching), *(self._of_scene if is_built or not is_shape else ())]

    def _search(
        self, candidates: list[PropertyChange], shows: Shows
    ) -> tuple[list[PropertyChange], list[PropertyChange]]:
        """By halves: those that show, and those of which it cannot be told."""
        proved: list[PropertyChange] = []
        unknown = [change for change in candidates if change.is_bulk]
        pending, looks = [[change for change in candidates if not change.is_bulk]], 0
        for group in filter(None, pending):
            halves = [group[: len(group) // 2], group[len(group) // 2 :]]
            if len(group) == 2 and group is pending[0]:
                pending += halves
            elif looks == MAX_LOOKS or not self._looks_left:
                unknown += group
            else:
                looks, self._looks_left = looks + 1, self._looks_left - 1
                verdict = shows(group)
                if verdict is not False and len(group) > 1:
                    pending += halves
                elif verdict is not False:
                    (proved if verdict else unknown).extend(group)
        return proved, unknown


def _blamed(finding: Finding, proved: list[PropertyChange], suspects: list[PropertyChange]) -> Finding:
    """A lone suspect is proved by there being no other. Several are all listed, but none is the cause."""
    changes = proved + suspects
    if proved or len(suspects) < 2:
        named = proved + [change for change in suspects if change.is_opaque or not proved]
        return carrying(blamed_on(finding, named), changes)
    # An edit of the mesh itself is a likelier cause than any setting that could not be tried.
    if finding.cause and any(change.fields == (GEOMETRY,) for change in suspects):
        return replace(carrying(finding, changes), cause=unverified(finding.cause))
    blamed = blamed_on(finding, changes)
    return blamed if blamed.cause == finding.cause else replace(blamed, cause=unverified(blamed.cause))


def _reads_others(obj: RenderedObject) -> bool:
    return (
        bool(obj.controls)
        or any(p.is_instanced or p.source != obj.name for p in obj.parts)
        or not obj.fingerprint
    )


def _is_paint(change: PropertyChange) -> bool:
    is_shader = change.sides[1].blocks.get(change.block, {}).get(TYPE) == "ShaderNodeTree"
    return change.kind in _PAINT or is_shader or not {"materials", *_PAINTING}.isdisjoint(change.fields[:1])
