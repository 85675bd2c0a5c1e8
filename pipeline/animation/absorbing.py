"""One edit of the animation also shows at the approved frame, or in a pose. That stays one finding."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from ...core.animation.track_comparison import Aspect
from ...core.animation.tracks import DRAWING, Holder
from ...core.findings import Finding, Illustration, Severity
from ...core.lazy_dataclass import dataclass
from ...core.properties.ledger import Ledger, PropertyChange
from ...core.wording import listed
from ...detectors.animation.track_changes import find_animation_changes
from ...detectors.baseline.scene_changes import find_added, find_missing, find_moved
from ...detectors.registry import id_of
from .edit_search import AnimationEdit, moves_object


@dataclass
class _Held:
    finding: Finding
    edit: AnimationEdit
    is_lost: bool
    """Whether the edited object is gone or never shows, which is the missing object's finding to tell."""
    is_told: bool = False

    def names_with(self, *aspects: Aspect) -> set[str]:
        return {deviation.name for deviation in self.edit.change.deviations if deviation.aspect in aspects}


class Absorber:
    """Holds the findings on animation until the other checks against the reference have had their say."""

    def __init__(self, ledger: Ledger, raised: Mapping[str, set[str | None]]) -> None:
        self._ledger, self._raised = ledger, raised
        self._held: list[_Held] = []
        self._moves: list[Finding] = []
        self.harmless: set[PropertyChange] = set()
        self.posing: Collection[PropertyChange] = ()
        """Edits of the clips of rigs and shape keys."""
        self.deforming: set[str] = set()
        """Objects that an edit may both move and deform."""
        self.keys_of_new: Mapping[str, list[PropertyChange]] = {}
        """By the path of a new modifier, the animation that came with it."""

    def hold(self, finding: Finding, edit: AnimationEdit, is_lost: bool) -> None:
        self._held.append(_Held(finding, edit, is_lost))

    def take(self, finding: Finding) -> Finding | None:
        if finding.severity is Severity.INFO:
            return finding
        for held in self._held:
            if (
                held.is_lost
                and finding.check == id_of(find_missing)
                and finding.object == held.finding.object
            ):
                held.is_told, followers = True, [f"'{name}'" for name in held.finding.related]
                followed = f" That changes how {listed(followers)} plays." if followers else ""
                differences = tuple(
                    {d.path: d for d in (*finding.differences, *held.finding.differences)}.values()
                )
                return replace(finding, message=finding.message + followed, differences=differences)
            if self._is_part_of(finding, held):
                held.finding = _with(held.finding, finding)
                return None
        return None if self._joins_a_move(finding) else self._with_its_keys(finding)

    def rest(self) -> Iterator[Finding]:
        yield from (held.finding for held in self._held if not held.is_told)
        yield from self._moves

    def _joins_a_move(self, finding: Finding) -> bool:
        """A move is a change of animation if a clip makes it, or if the object then deforms otherwise."""
        paths = _paths(finding)
        if finding.check == id_of(find_moved) and paths:
            clip = next((change for change in self.posing if change.difference.path in paths), None)
            if not clip and self.deforming.isdisjoint(finding.names):
                return False
            self._moves.append(_as_animation(finding, clip.object) if clip else finding)
            self._raised[finding.check].update(finding.names)
            return True
        for index, move in enumerate(self._moves if _is_pose(finding) else ()):
            # Poses are measured from where the clip has carried it, so one that is as approved differs too.
            is_carried = move.check != id_of(find_moved) and finding.object in move.names
            if paths <= _paths(move) and (paths or is_carried):
                placing = {change.difference.path for change in self._ledger.changes if moves_object(change)}
                if move.check == id_of(find_moved) and placing.isdisjoint(_paths(move)):
                    # What deforms it has carried it off: the move is the first frame of the same fault.
                    self._moves[index] = replace(_with(finding, move), differences=move.differences)
                    return True
                move = _with(_as_animation(move, move.object), finding)
                self._moves[index] = replace(
                    move, frame=finding.frame, measures=finding.measures | move.measures
                )
                return True
        return False

    def _with_its_keys(self, finding: Finding) -> Finding:
        keys = [change for path in sorted(_paths(finding)) for change in self.keys_of_new.get(path, ())]
        self._ledger.explain(keys)
        differences = {d.path: d for d in (*finding.differences, *(change.difference for change in keys))}
        return replace(finding, differences=tuple(differences.values()))

    def _is_part_of(self, finding: Finding, held: _Held) -> bool:
        change, names = held.edit.change, {name for name in (finding.object, *finding.related) if name}
        if finding.check in (id_of(find_missing), id_of(find_added)):
            return bool(names) and names <= held.names_with(Aspect.VISIBILITY) | _redrawn(held)
        moved = held.names_with(Aspect.PLACE)
        if finding.check == id_of(find_moved) and moved and names <= {change.edited, *moved}:
            return True
        paths = {difference.path for difference in change.differences}
        if finding.differences and paths.isdisjoint(_paths(finding)):
            return False
        if not names:
            worlds = [each for each in self._ledger.changes if each.kind == "worlds"]
            return change.topic == Holder.WORLD and not self._has_other_edit(worlds)
        reached = {*change.names, *(name for each in held.edit.properties for name in each.reaches)}
        # Time Stretching retimes every pose too.
        is_retimed = any(each.fields and "frame_map" in each.fields[-1] for each in held.edit.properties)
        reached |= names if is_retimed else set()
        reaching = [each for name in names for each in self._ledger.reaching(name)]
        return self._ledger.is_recorded and names <= reached and not self._has_other_edit(reaching)

    def _has_other_edit(self, changes: list[PropertyChange]) -> bool:
        ours = {change for each in self._held for change in each.edit.properties}
        return any(change not in ours and change not in self.harmless for change in changes)


def _paths(finding: Finding) -> set[str]:
    return {difference.path for difference in finding.differences}


def _is_pose(finding: Finding) -> bool:
    return finding.frame is not None and "first_frame" in finding.measures


def _as_animation(move: Finding, edited: str | None) -> Finding:
    if move.check != id_of(find_moved):
        return move
    message = move.message
    if edited != move.object:
        message = f"'{move.object}' plays otherwise: {message[0].lower()}{message[1:]}"
    return replace(
        move,
        check=id_of(find_animation_changes),
        severity=Severity.ERROR,
        object=edited,
        message=message,
        related=tuple(name for name in move.names if name != edited),
        kinds=(move.check, *move.kinds),
        involves=(*move.names, *move.involves),
    )


def _redrawn(held: _Held) -> set[str]:
    """A blank drawing shows nothing, and neither does a holdout."""
    deviations = held.edit.change.deviations
    return {
        d.name
        for d in deviations
        if d.channel and (d.channel == DRAWING or d.channel.holder is Holder.OBJECT)
    }


def _with(finding: Finding, absorbed: Finding) -> Finding:
    """Its kinds tell Accept what else to take in."""
    shown, pictures = (
        finding.illustration or Illustration(),
        absorbed.illustration and absorbed.illustration.pictures,
    )
    is_pose = _is_pose(absorbed) and absorbed.check not in finding.kinds
    return replace(
        finding,
        message=finding.message + f" The shape of '{absorbed.object}' changes with it." * is_pose,
        related=tuple(
            n
            for n in dict.fromkeys((*finding.related, absorbed.object, *absorbed.related))
            if n and n != finding.object
        ),
        kinds=tuple(dict.fromkeys((*finding.kinds, absorbed.check, *absorbed.kinds))),
        involves=tuple(dict.fromkeys((*finding.involves, absorbed.object or "", *absorbed.related))),
        illustration=replace(shown, pictures=pictures | shown.pictures)
        if pictures and len(shown.pictures) == 1
        else finding.illustration,
    )
