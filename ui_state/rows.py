"""The list of findings: filtered, grouped by cause or by object, with the many of one kind folded."""

import enum
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable

from ..core.findings import Severity
from ..core.lazy_dataclass import dataclass
from ..core.review.cause_groups import by_cause
from .results import ListedFinding

FOLD_ABOVE = 12
_FAMILY_LABELS = {"uv": "UV", "color": "Colour"}


class Kind(enum.Enum):
    OBJECT = enum.auto()
    FOLD = enum.auto()
    FINDING = enum.auto()


@dataclass(frozen=True)
class Filter:
    severities: frozenset[Severity] = frozenset(Severity)
    family: str = ""
    search: str = ""

    def admits(self, entry: ListedFinding) -> bool:
        return entry.finding.severity in self.severities and any(map(self._matches, entry.parts))

    def _matches(self, entry: ListedFinding) -> bool:
        found = entry.finding
        if self.family not in ("", found.check.partition(".")[0]):
            return False
        text = " ".join((*entry.names, found.check, title_of(found.check), found.message, found.cause))
        return all(word in text.casefold() for word in self.search.casefold().split())


@dataclass(frozen=True, eq=False)
class Row:
    kind: Kind
    key: Hashable
    """The same from one listing to the next."""
    label: str
    entries: tuple[ListedFinding, ...]
    """The most severe first."""
    is_open: bool = False
    objects: tuple[str, ...] = ()
    """Of a row that stands for one cause."""

    @property
    def severity(self) -> Severity:
        return self.entries[0].finding.severity


def family_label(family: str) -> str:
    return _FAMILY_LABELS.get(family, family.replace("_", " ").capitalize())


def title_of(check: str) -> str:
    """ "Mesh: flipped faces" for mesh.flipped_faces."""
    family, _, rest = check.partition(".")
    return f"{family_label(family)}: {rest.replace('_', ' ')}"


def list_rows(entries: Iterable[ListedFinding], toggled: Collection[Hashable] = ()) -> list[Row]:
    """Objects start open and folds closed. `toggled` holds the keys of the rows that are the other way."""
    ordered = sorted(entries, key=_order)
    causes = {i: group for group in by_cause([entry.finding for entry in ordered]) for i in group.members}
    changes = Counter(name for entry in ordered if entry.finding.change_id for name in entry.names)
    # An object with a second change must not be lost in a fold.
    foldable = {
        entry: (entry.finding.check, entry.finding.severity)
        for index, entry in enumerate(ordered)
        if index not in causes and not (entry.finding.change_id and changes[entry.finding.object or ""] > 1)
    }
    kinds = Counter(foldable.values())
    groups: dict[tuple[Kind, Hashable], list[ListedFinding]] = defaultdict(list)
    by_key = {}
    for index, entry in enumerate(ordered):
        if (cause := causes.get(index)) and index == cause.members[0]:
            by_key[key := (Kind.FOLD, cause.key)] = cause
            groups[key] = [ordered[member] for member in cause.members]
        elif not cause and entry in foldable and kinds[foldable[entry]] > FOLD_ABOVE:
            groups[Kind.FOLD, foldable[entry]].append(entry)
        elif not cause:
            groups[Kind.OBJECT, entry.finding.object].append(entry)
    rows = []
    seen: Counter[Hashable] = Counter()
    for key, members in groups.items():
        first, is_fold = members[0].finding, key[0] is Kind.FOLD
        label = title_of(first.check) if is_fold else first.object or "The whole scene"
        label, objects = (by_key[key].label, by_key[key].objects) if key in by_key else (label, ())
        # One finding for several objects has nothing to unfold.
        kind = Kind.FINDING if objects and len(members) == 1 else key[0]
        is_open = kind is not Kind.FINDING and (key in toggled) == is_fold
        rows.append(Row(kind, key, label, tuple(members), is_open, objects))
        for entry in members if is_open else ():
            found = entry.finding
            label = f"{found.object}: {found.message}" if is_fold and found.object else found.message
            seen[entry.identity] += 1
            rows.append(Row(Kind.FINDING, (entry.identity, seen[entry.identity]), label, (entry,)))
    return rows


def _order(entry: ListedFinding) -> tuple[int, str, int]:
    """An object's first finding is the one on show, so the one with most pictures leads."""
    found = entry.finding
    pictures = len(found.illustration.pictures) if found.illustration else 0
    return found.severity.rank, (found.object or "").casefold(), -pictures
