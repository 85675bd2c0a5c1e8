"""The list of findings: filtered, grouped by object, and with the many of one kind folded."""

import enum
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass

from ..core.findings import Severity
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
    kinds = Counter((entry.finding.check, entry.finding.severity) for entry in ordered)
    groups: dict[tuple[Kind, Hashable], list[ListedFinding]] = defaultdict(list)
    for entry in ordered:
        kind = entry.finding.check, entry.finding.severity
        is_common = kinds[kind] > FOLD_ABOVE
        groups[(Kind.FOLD, kind) if is_common else (Kind.OBJECT, entry.finding.object)].append(entry)
    rows = []
    seen: Counter[Hashable] = Counter()
    for key, members in groups.items():
        first, is_fold = members[0].finding, key[0] is Kind.FOLD
        label = title_of(first.check) if is_fold else first.object or "The whole scene"
        is_open = (key in toggled) == is_fold
        rows.append(Row(key[0], key, label, tuple(members), is_open))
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
