"""Changes that have one cause, to be read and decided on as one."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from ..findings import Finding
from ..lazy_dataclass import dataclass
from ..wording import count, listed

MIN_ALIKE = 3
"""Fewer are quicker to read than to unfold."""


@dataclass(frozen=True)
class CauseGroup:
    key: Hashable
    """The same from one validation to the next."""
    label: str
    members: tuple[int, ...]
    """Indices of findings. The largest comes first, since an accident is seldom like the others."""
    objects: tuple[str, ...]


def by_cause(findings: Sequence[Finding]) -> list[CauseGroup]:
    """A group is one edit that shows on several objects, or the same kind of edit of many.

    An object with a second change is only grouped with those that have the same two, and so stands out.
    """
    causes = {index: _cause(found) for index, found in enumerate(findings) if found.change_id}
    of_object: dict[str | None, set[Hashable]] = defaultdict(set)
    for index, cause in causes.items():
        for name in findings[index].names if not findings[index].is_remark else ():
            of_object[name].add(cause)
    alike: dict[tuple[Hashable, frozenset[Hashable]], list[int]] = defaultdict(list)
    for index, cause in causes.items():
        others = frozenset(() if _is_shared(findings[index]) else of_object[findings[index].object] - {cause})
        alike[cause, others].append(index)
    groups = []
    for key, members in alike.items():
        members.sort(key=lambda index: -_size(findings[index]))
        if len(members) >= MIN_ALIKE:
            groups.append(_group(key, members, findings, has_others=bool(key[1])))
        else:
            groups += (
                _group((key, findings[i].object), [i], findings) for i in members if _is_shared(findings[i])
            )
    return groups


def _is_shared(finding: Finding) -> bool:
    return bool(finding.related) and not finding.kind_of_edit


def _cause(finding: Finding) -> Hashable:
    """Values that were set alike on several objects are one edit, as after Copy to Selected."""
    edit = finding.kind_of_edit or frozenset((each.label, repr(each.now)) for each in finding.differences)
    return finding.check, finding.severity, edit or finding.change_id


def _size(finding: Finding) -> float:
    return sum(high - low for name, (low, high) in finding.spans.items() if name.endswith("_m"))


def _group(
    key: Hashable, members: list[int], findings: Sequence[Finding], has_others: bool = False
) -> CauseGroup:
    first = findings[members[0]]
    objects = tuple(dict.fromkeys(name for index in members for name in findings[index].names))
    labels = listed(list(dict.fromkeys(each.label for each in first.differences)), 2)
    if first.kind_of_edit:
        label = f"{count(len(objects), 'object')} {first.kind_of_edit}"
    elif len(members) > 1:
        label = f"{labels} changed alike"
    else:
        label = first.cause[:1].upper() + first.cause[1:] or first.message
    return CauseGroup(key, label + ", with another change" * has_others, tuple(members), objects)
