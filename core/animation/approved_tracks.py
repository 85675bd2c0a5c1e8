"""The tracks of a reference, under the names that their subjects have today."""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Mapping
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from ..baseline.layout import SAME_SPACE, Layout
from ..baseline.manifest import ApprovedObject, Records, damaged
from ..geometry.arrays import Floats
from ..lazy_dataclass import dataclass
from .track_storage import PLACE, TRACK, Subject
from .tracks import SCENE, UNIT_BOX, SubjectRole, Track


@dataclass(frozen=True, eq=False)
class ApprovedTracks:
    records: Records
    load: Callable[[str], Track]
    layout: Layout
    entries: Mapping[str, ApprovedObject]
    """By approved name."""
    new_names: Mapping[str, str]
    regrouped: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each object that was joined or separated, the approved ones that it stands for."""
    posed: Container[str] = ()
    """The approved objects whose poses are compared in the world, and so tell of their paths too."""

    @cached_property
    def stored(self) -> dict[str, Subject]:
        """By approved name."""
        try:
            return {name: Subject.of(record) for name, record in self.records.items()}
        except ValueError as error:
            raise damaged(f"its record of the animation cannot be read ({error})") from error

    @cached_property
    def old_names(self) -> dict[str, str]:
        """Of the subjects. One whose name another has taken is gone."""
        taken = {new: old for old, new in self.new_names.items()}
        # Accept stores a renamed object's track under today's name, while its entry keeps the old one.
        accepted = {
            name
            for name in taken.keys() & self.stored.keys() - self.entries.keys()
            if taken[name] not in self.stored and self.stored[name].role is SubjectRole.SURFACE
        }
        kept = (n for n in self.stored if n in self.new_names or n not in taken or n in accepted)
        return {self.new_names.get(n, n): n for n in kept}

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        return {new: self.stored[old].renamed(self.new_names) for new, old in self.old_names.items()}

    @property
    def expected_names(self) -> list[str]:
        return [*self.old_names, *self.regrouped]

    @property
    def is_whole(self) -> bool:
        """Whether the whole scene was approved, so that a light with no record is new."""
        return SCENE in self.records

    @cached_property
    def placed(self) -> set[str]:
        """The objects and lights whose place at the approved frame the layout holds."""
        lamps = self.layout.approved_lighting.lamps if self.layout.approved_lighting else {}
        return {self.new_names.get(name, name) for name in (*self.entries, *lamps)}

    @cached_property
    def spaces(self) -> dict[str, Floats]:
        """From today's object space to the approved one, where they differ."""
        pairs = (pair for pair in self.layout.pairs if pair.to_approved is not SAME_SPACE)
        return {
            pair.obj.name: pair.to_approved for pair in pairs if not np.allclose(pair.to_approved, SAME_SPACE)
        }

    @property
    def matrices(self) -> dict[str, Floats]:
        return {name: self.entries[name].matrix for names in self.regrouped.values() for name in names}

    def under_names_of(self, now: Mapping[str, Subject]) -> "ApprovedTracks":
        """A renamed camera, empty or light that the layout does not know is known by what moves it."""
        known = {*self.placed, *self.old_names, *(obj.name for obj in self.layout.added)}
        gone = {
            old: self.stored[old]
            for new, old in self.old_names.items()
            if new not in now and new not in self.placed
        }
        new, names = (
            {name: subject for name, subject in now.items() if name not in known},
            dict(self.new_names),
        )
        traits: tuple[Callable[[Subject], Hashable], ...] = (
            lambda subject: tuple(sorted(subject.own.items())),
            lambda subject: tuple(subject.keys.items()) or None,
            lambda subject: subject.own.get(PLACE) if not subject.keys else None,
            lambda subject: (subject.role is SubjectRole.CAMERA and len(gone) == len(new) == 1) or None,
        )
        for trait in traits if gone and new else ():
            waiting = defaultdict(list)
            for name, subject in gone.items():
                waiting[subject.role, trait(subject)].append(name)
            for name, subject in list(new.items()):
                if trait(subject) and (candidates := waiting[subject.role, trait(subject)]):
                    names[old := candidates.pop(0)] = name
                    del gone[old], new[name]
        return self if names == self.new_names else replace(self, new_names=names)

    def track(self, name: str) -> Track | None:
        """By today's name. None for what the reference does not have."""
        if name in self.regrouped:
            return None
        return self.stored_track(self.old_name(name))

    def old_name(self, name: str) -> str | None:
        return self.old_names.get(name, self._paired.get(name))

    def pieces(self, name: str) -> dict[str, Track]:
        """What deforms, such as an instancer of moving objects, is compared by its poses."""
        found = {old: self.stored_track(old) for old in self.regrouped[name] if not self.entries[old].poses}
        return {old: track for old, track in found.items() if track}

    @cached_property
    def _paired(self) -> dict[str, str]:
        hidden = {name: name for name in self.entries if name in self.layout.scene.unseen}
        return hidden | {self.new_names[name]: name for name in self.entries if name in self.new_names}

    def stored_track(self, old: str | None) -> Track | None:
        """By approved name."""
        if old is None:
            return None
        subject, entry = self.stored.get(old), self.entries.get(old)
        if subject and subject.frames:
            return self.load(self.records[old].files[TRACK])
        matrix = (
            entry.matrix
            if entry
            else np.array([*subject.rows, (0, 0, 0, 1)])
            if subject and subject.rows
            else np.eye(4)
        )
        return Track(
            None,
            matrix[None],
            np.array([not subject or subject.is_enabled]),
            entry.box if entry else UNIT_BOX,
        )
