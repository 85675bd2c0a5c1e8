"""Follows a changed track back to the object that was edited."""

from collections.abc import Container, Iterator, Mapping

from ..lazy_dataclass import dataclass
from .track_storage import CLOCK, KEYS, PLACE, UNBAKED, VALUES, Subject
from .tracks import SCENE


@dataclass(frozen=True)
class SubjectGraph:
    """Both sides go by today's names."""

    approved: Mapping[str, Subject]
    now: Mapping[str, Subject]

    def leaders(self, name: str, of_values: bool | None = None) -> list[str]:
        """All that it depends on, on either side, nearest first: for its values, its place, or both."""
        found = list(dict.fromkeys(self._nearest(name, of_values)))
        seen = {name, *found}
        for leader in found:
            found += (
                new := [other for other in dict.fromkeys(self._nearest(leader, None)) if other not in seen]
            )
            seen.update(new)
        return found

    def edited_parts(self, name: str) -> set[str]:
        old, new = self.approved.get(name), self.now.get(name)
        if not (old and new):
            return set()
        parts = {part for part in old.own.keys() & new.own.keys() if old.own[part] != new.own[part]}
        return parts | ({PLACE} if old.follows != new.follows and name != SCENE else set())

    def has_new_keys(self, name: str, of_values: bool) -> bool:
        """Whether keys or drivers were edited anywhere in what it depends on."""
        own = {(VALUES if of_values else PLACE) + KEYS} & self.edited_parts(name)
        others = (part for leader in self.leaders(name, of_values) for part in self.edited_parts(leader))
        return bool(own) or any(part.endswith(KEYS) and part != VALUES + KEYS for part in others)

    def culprit(self, name: str, of_values: bool, moved: Container[str]) -> str | None:
        """None for a simulation that differs with nothing edited. `moved` are those on another path."""
        if CLOCK in self.edited_parts(SCENE):
            return SCENE
        leaders, old, new = self.leaders(name, of_values), self.approved.get(name), self.now.get(name)
        is_simulated = bool(old and new and old.simulation and new.simulation)
        if gone := [leader for leader in leaders if leader not in self.now]:
            return gone[0]
        own = {VALUES, VALUES + KEYS} if of_values else {PLACE, PLACE + KEYS}
        if not is_simulated and (
            own & self.edited_parts(name) or not (old or self._any_moves(leaders, moved))
        ):
            return name
        edited = [other for other in (*[name] * is_simulated, *leaders) if self._counts(other, moved)]
        if is_simulated and not edited and SCENE in self.approved:
            edited = sorted({*self.approved[SCENE].follows} ^ {*self.now[SCENE].follows})
        if edited or not (is_simulated and old and new):
            return next(iter(edited), name)
        return None if old.simulation == new.simulation == UNBAKED else SCENE

    def _any_moves(self, leaders: list[str], moved: Container[str]) -> bool:
        return any(self._counts(leader, moved) for leader in leaders)

    def _counts(self, name: str, moved: Container[str]) -> bool:
        """New keys that leave it on its path are no edit."""
        parts = self.edited_parts(name) - {VALUES, VALUES + KEYS}
        if name in moved:
            return bool(parts) or name not in self.approved
        has_physics = SCENE in self.now and name in self.now[SCENE].follows
        return bool(parts - {PLACE + KEYS, *([] if has_physics else [PLACE])})

    def _nearest(self, name: str, of_values: bool | None) -> Iterator[str]:
        for subject in filter(None, (self.now.get(name), self.approved.get(name))):
            yield from subject.follows if of_values is not True else ()
            yield from subject.reads if of_values is not False else ()
