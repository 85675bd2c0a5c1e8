"""Findings that were already there at approval. They drop to info, so that an old project can start today."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from ..findings import Finding, Repair, Severity, Vector

_WORSE = 1.02
"""Amounts that are measured by sampling wobble a little when a mesh is reordered or moved."""


@dataclass(frozen=True, order=True)
class KnownFinding:
    check: str
    objects: tuple[str, ...]
    topic: str | None
    """None stands for any topic, and any kind."""
    amount: float
    kinds: tuple[str, ...] = ()
    """Empty stands for any."""

    @classmethod
    def of(cls, finding: Finding) -> "KnownFinding":
        objects = tuple(sorted({name for name in (finding.object, *finding.related) if name}))
        amount, kinds = float(f"{finding.amount:.4g}"), tuple(sorted(set(finding.kinds)))
        return cls(finding.check, objects, finding.topic, amount, kinds)

    def renamed(self, names: Mapping[str, str]) -> "KnownFinding":
        objects = tuple(sorted({names.get(name, name) for name in self.objects}))
        return replace(self, objects=objects, topic=self.topic and names.get(self.topic, self.topic))


@dataclass(frozen=True)
class StoredFinding:
    """As much of a finding as the shadow checks fill in."""

    check: str
    severity: Severity
    object: str | None
    related: tuple[str, ...]
    message: str
    cause: str
    fix: str
    location: Vector | None
    frame: int | None
    measures: dict[str, float]
    topic: str
    amount: float
    repair: Repair | None


def stored_findings(findings: Sequence[Finding]) -> tuple[StoredFinding, ...] | None:
    """None if more than a picture would be lost, so that the shadows are checked anew."""
    names = [each.name for each in fields(StoredFinding)]
    stored = tuple(StoredFinding(*(getattr(finding, name) for name in names)) for finding in findings)
    # Each check states again whether its findings can be approved.
    bare = [vars(replace(finding, illustration=None, is_approvable=True)) for finding in findings]
    return stored if bare == list(map(vars, restored(stored))) else None


def restored(findings: Iterable[StoredFinding]) -> list[Finding]:
    return [Finding(**vars(stored)) for stored in findings]


@dataclass(frozen=True)
class LampVerdict:
    """What the renders of one light's shadow map found."""

    settings: str
    """A digest of the light, its cameras and the checks."""
    reach: str
    """A digest of the views, and of all that shows or casts a shadow in them. Empty if that is unknown."""
    promise: float
    views: int
    findings: tuple[StoredFinding, ...]


@dataclass(frozen=True)
class ShadowVerdict:
    """What the shadow checks found, which stands while nothing that they depend on changes."""

    fingerprint: str = ""
    findings: tuple[StoredFinding, ...] = ()
    notes: tuple[str, ...] = ()
    lamps: dict[str, LampVerdict] = field(default_factory=dict)
    """For when something has changed."""

    @classmethod
    def of(cls, fingerprint: str, findings: Sequence[Finding], notes: Sequence[str]) -> "ShadowVerdict":
        stored = stored_findings(findings)
        return cls(fingerprint, stored, tuple(notes)) if fingerprint and stored is not None else cls()

    def restored(self) -> list[Finding]:
        return restored(self.findings)


def carried_over(known: Iterable[KnownFinding], arrived: Mapping[str, Sequence[str]]) -> list[KnownFinding]:
    """Onto the objects that each has become. Those count faces anew, so only the check is kept."""
    return [
        replace(item, objects=(other,), topic=None, amount=math.inf)
        for item in known
        for name in item.objects
        for other in arrived.get(name, ())
    ]


class KnownFindings:
    def __init__(self, known: Iterable[KnownFinding], new_names: Mapping[str, str], excuse: str) -> None:
        self.excuse = excuse
        self._by_object: dict[tuple[str, str], list[KnownFinding]] = defaultdict(list)
        for item in known:
            item = item.renamed(new_names)
            for name in item.objects or ("",):
                self._by_object[item.check, name].append(item)

    def covers(self, finding: Finding) -> bool:
        """Whether the finding is excused."""
        return finding.is_approvable and self.includes(finding)

    def includes(self, finding: Finding) -> bool:
        """Whether the fault is known and has not grown. More or fewer copies of it are the same fault."""
        now = KnownFinding.of(finding)
        objects = set(now.objects)
        return any(
            # A fault between two objects names the other one as its topic, whichever comes first.
            (known.topic in (None, now.topic) or {known.topic, now.topic} <= objects)
            and (objects <= set(known.objects) or objects >= set(known.objects))
            and (known.topic is None or not known.kinds or set(now.kinds) <= set(known.kinds))
            and now.amount <= known.amount * _WORSE
            for name in now.objects or ("",)
            for known in self._by_object.get((now.check, name), ())
        )
