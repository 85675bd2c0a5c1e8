"""The changes between a reference and a side, and which of them the findings so far account for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cache, cached_property

from ..findings import Difference, Finding
from ..io.digest import digest
from ..lazy_dataclass import dataclass
from ..spans import Spans
from .property_diff import Edit, PropertyDiff
from .property_words import cause_of, difference_of, fix_for, sentence_for, subject_of
from .scene_properties import (
    BLOCK,
    CHILDREN,
    COLLECTIONS,
    DIGEST,
    ROOT,
    SLOTS,
    TYPE,
    OpenProperties,
    SceneProperties,
    is_object,
    is_pointer,
    kind_of_block,
    names_of_block,
    pointers_in,
    users_in,
)

_TIMED = {"animation_data", "timeline_markers"}
_FOLLOWS = {"action_slot_handle": "action", "matrix_parent_inverse": "parent", "parent_type": "parent"}
"""Blender sets the one along with the other."""


@dataclass(frozen=True, eq=False)
class PropertyChange:
    difference: Difference
    edits: tuple[Edit, ...] = field(repr=False)
    """The first is the change. The others came with it, such as the values that lost keys used to set."""
    owners: tuple[str, ...]
    """The edited object, or those that use the edited block. Empty for the scene or its world."""
    reaches: frozenset[str]
    """The owners, and all that depend on one: by parent, constraint, modifier, driver or instance."""
    is_animation: bool
    """Of keys, an action, the NLA, a driver or a camera's marker."""
    sides: tuple[SceneProperties, OpenProperties] = field(repr=False)
    """Both under today's names."""

    @property
    def object(self) -> str | None:
        """The one to blame."""
        return self.owners[0] if self.owners else None

    @property
    def kind(self) -> str:
        """The edited block's collection in `bpy.data`, such as "materials"; "scene" for the judged scene."""
        return kind_of_block(self.edits[0].block)

    @property
    def fields(self) -> tuple[str, ...]:
        """From the block down, such as ("modifiers", "width"). Empty for an added or removed object."""
        return tuple(step.field for step in self.edits[0].steps)

    @property
    def struct_type(self) -> str:
        """The RNA type that has the property."""
        owners = self.edits[0].owners
        return str(owners[-1][TYPE]) if owners else "Object"

    @property
    def block(self) -> str:
        """The edited block's key, such as `materials["Glass"]`: see `keys_of_blocks`."""
        return self.edits[0].block

    @property
    def place(self) -> str:
        """In words, such as "the modifier 'Bevel' of 'Crate'". Empty for the scene's own settings."""
        return subject_of(self.edits[0], self.sides[1], self.owners) if self.fields else f"'{self.object}'"

    @property
    def is_bulk(self) -> bool:
        """Only a digest of it was recorded, so it cannot be put back."""
        value = self.edits[0].approved
        return isinstance(value, dict) and DIGEST in value and "keys" not in value

    @property
    def is_opaque(self) -> bool:
        """Its values do not tell what is different."""
        is_exchanged = bool(self.fields) and self.fields[-1] in ("data", "materials", "image", SLOTS)
        return is_exchanged or (self.is_bulk and not self.is_animation)

    @property
    def sentence(self) -> str:
        """For a cause: "Roughness of 'Paint' went from 0.5 to 0.1"."""
        return sentence_for(self.edits[0], self.difference, self.place)

    @property
    def fix(self) -> str:
        return fix_for(self.edits[0], self.difference)


class Ledger:
    """A finding explains the changes in its `differences`, as soon as its stage yields it."""

    def __init__(
        self,
        changes: Iterable[PropertyChange] | None = None,
        scope: frozenset[str] | None = None,
        new_keys: Mapping[str, str] | None = None,
    ) -> None:
        self.new_names = {object_name(a): object_name(b) for a, b in (new_keys or {}).items() if is_object(a)}
        """Today's name of each renamed object, also of cameras, lights and empties."""
        self.is_recorded = changes is not None
        """False for a baseline of format 1, and for two files unless both are .blend. It is then empty."""
        self.changes, self._scope = tuple(changes or ()), scope
        self._explained: set[str] = set()
        self._cleared: set[str] = set()
        self._frames: dict[str, tuple[int, ...]] = {}
        self.played: dict[PropertyChange, list[str]] = {}
        """For a change of animation that is left to a render: what plays otherwise, in words."""

    @property
    def unexplained(self) -> list[PropertyChange]:
        """Those in the scope that no finding carries and no stage has cleared."""
        settled = self._explained | self._cleared
        return [c for c in self.changes if c.difference.path not in settled and self._is_in_scope(c)]

    @property
    def explained(self) -> list[PropertyChange]:
        """Those that may show, and are not to be reported: findings carry them, or the scope omits them."""
        return [c for c in self.changes if c.difference.path in self._explained or not self._is_in_scope(c)]

    def reaching(self, name: str) -> list[PropertyChange]:
        """All that can affect this object, explained or not."""
        return self._by_object.get(name, [])

    def note(self, finding: Finding) -> None:
        if self.changes:
            self._explained.update(difference.path for difference in finding.differences)

    def explain(self, changes: Iterable[PropertyChange]) -> None:
        """For changes that a finding accounts for without listing them."""
        self._explained.update(change.difference.path for change in changes)

    def clear(self, changes: Iterable[PropertyChange]) -> None:
        """For changes that were judged in full, and are harmless."""
        self._cleared.update(change.difference.path for change in changes)

    def look_at(self, changes: Iterable[PropertyChange], frames: Iterable[int]) -> None:
        """For changes that only a render can judge: the frames where they show most, the worst first."""
        self._frames |= dict.fromkeys((change.difference.path for change in changes), tuple(frames))

    def frames_of(self, change: PropertyChange) -> tuple[int, ...]:
        return self._frames.get(change.difference.path, ())

    def _is_in_scope(self, change: PropertyChange) -> bool:
        return self._scope is None or not self._scope.isdisjoint(change.reaches)

    @cached_property
    def _by_object(self) -> dict[str, list[PropertyChange]]:
        found = defaultdict(list)
        for change in self.changes:
            for name in change.reaches:
                found[name].append(change)
        return found


def changes_between(approved: SceneProperties, now: OpenProperties) -> list[PropertyChange]:
    """Both must go by today's names."""
    edits = PropertyDiff(approved, now).edits()
    users = users_in(now, approved) if edits else {}
    by_path = {(edit.block, edit.path): edit for edit in edits if not edit.is_animated}
    animated, followers = defaultdict(list), defaultdict(list)
    for edit in edits:
        stem, _, name = edit.path.rpartition(".")
        if edit.is_animated:
            animated[edit.block].append(edit)
        elif name in _FOLLOWS and (leader := by_path.get((edit.block, f"{stem}.{_FOLLOWS[name]}"))):
            followers[leader].append(by_path.pop((edit.block, edit.path)))
    for edit in list(by_path.values()):
        if leader := _leader_of(edit, by_path, approved, now):
            followers[leader] += (by_path.pop((edit.block, edit.path)), *followers[edit])

    @cache
    def objects_over(block: str, passes_objects: bool) -> tuple[str, ...]:
        found, seen = [block], {block, ROOT}
        for key in found:
            if key != ROOT and (passes_objects or not is_object(key)):
                found += (new := users.get(key, set()) - seen)
                seen |= new
        return tuple(sorted(object_name(key) for key in found if is_object(key)))

    changes = []
    for edit in by_path.values():
        is_action = kind_of_block(edit.block) == "actions"
        is_animation = is_action or any(step.field in _TIMED for step in edit.steps)
        set_by_it = [edit.block, *sorted(users.get(edit.block, ()) if is_action else ())] * is_animation
        along = (*followers[edit], *(other for block in set_by_it for other in animated[block]))
        owners = objects_over(edit.block, False)
        reaches = frozenset(
            name for each in (edit, *followers[edit]) for name in objects_over(each.block, True)
        )
        difference = difference_of(edit, now)
        changes.append(
            PropertyChange(difference, (edit, *along), owners, reaches, is_animation, (approved, now))
        )
    return changes


def _leader_of(
    edit: Edit, edits: Mapping[tuple[str, str], Edit], approved: SceneProperties, now: OpenProperties
) -> Edit | None:
    """Deleting an object clears each pointer to it, and unlinking a collection takes its objects along.

    So does a background set, as it comes or goes.
    """
    if not edit.steps and (leader := edits.get((ROOT, ".background_set"))):
        side, block = (now, edit.now) if edit.now else (approved, edit.approved)
        homes = list(pointers_in(block.get(COLLECTIONS)))
        for home in homes:
            homes += side.parents.get(home, [])
        if ROOT not in homes and any(kind_of_block(home) == "scenes" for home in homes):
            return leader
    if not edit.steps and edit.now is None and edit.block in now.in_file:
        homes = list(pointers_in(edit.approved.get(COLLECTIONS)))
        for home in (home for home in homes if home not in now.blocks):
            homes += (parents := approved.parents.get(home, []))
            for parent in parents:
                if leader := edits.get((parent, f".{CHILDREN}")) or edits.get(
                    (parent, f".collection.{CHILDREN}")
                ):
                    return leader
    is_cleared = is_pointer(edit.approved) and edit.now is None and edit.approved[BLOCK] not in now.in_file
    return edits.get((edit.approved[BLOCK], "")) if is_cleared else None


def object_name(key: str) -> str:
    """As findings name it: a linked object goes by its full name where the short one is shared."""
    name, *library = names_of_block(key)
    return f"{name} [{library[0]}]" if library else name


def blamed_on(finding: Finding, changes: Sequence[PropertyChange], spans: Spans | None = None) -> Finding:
    """With these changes as its differences, its cause and its fix.

    Of a mesh, an image or a material that was exchanged or edited in bulk, a finding's own cause says more.
    """
    finding = replace(carrying(finding, changes), spans=spans or finding.spans)
    named = [change for change in changes if not (finding.cause and change.is_opaque)]
    if not named:
        return finding
    sentences = [change.sentence for change in (*named, *(c for c in changes if c not in named))]
    return replace(finding, cause=cause_of(sentences), fix=named[0].fix)


def carrying(finding: Finding, changes: Iterable[PropertyChange]) -> Finding:
    return replace(finding, differences=tuple(change.difference for change in changes))


def spans_for(changes: Iterable[PropertyChange]) -> Spans:
    """Binds a waiver or an Accept to these very values."""
    mark = float(int(digest(sorted((c.difference.label, repr(c.difference.now)) for c in changes))[:6], 16))
    return {"values": (mark, mark)}
