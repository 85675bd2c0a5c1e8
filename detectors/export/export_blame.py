"""Turns the findings on matched groups into findings on the objects that a person knows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.exchange.animation_setup import Moment, plain_name
from ...core.exchange.grouping import Group, nearest
from ...core.exchange.round_trip import RoundTrip
from ...core.findings import Finding, Severity
from ...core.wording import count
from ..baseline.change_causes import ACCEPT, ACCEPT_SCENE, Cause
from . import export_causes

_MEANT_TO_SHIP = re.compile(r"^U[BC][XP]_|^USP_|-(conv)?col(only)?$|_LOD\d+$", re.IGNORECASE)
"""Colliders and levels of detail are hidden from renders and exported on purpose."""


@dataclass(frozen=True)
class Blamed:
    finding: Finding
    is_systematic: bool = False
    """Its cause lies in the exporter, and is one fault for every object that it hits."""


class ExportBlame:
    """One finding for an object's shape or place, at whichever moment, and one for an exporter's fault."""

    def __init__(self, trip: RoundTrip) -> None:
        self._trip = trip
        self._systematic: set[str] = set()
        self._held: list[Finding] = []

    def explain(self, finding: Finding, moment: Moment, first: Moment) -> Finding:
        blamed = _attributed(finding, self._trip, moment, first)
        self._systematic |= {blamed.finding.cause} if blamed.is_systematic else set()
        return blamed.finding

    def take(self, finding: Finding) -> None:
        # Nothing can be approved in a comparison.
        self._held.append(
            replace(finding, fix=finding.fix.removesuffix(ACCEPT).removesuffix(ACCEPT_SCENE).strip())
        )

    def rest(self) -> Iterator[Finding]:
        return _folded(Blamed(finding, finding.cause in self._systematic) for finding in self._held)


def _attributed(finding: Finding, trip: RoundTrip, moment: Moment, first: Moment) -> Blamed:
    if finding.check == "scene.added":
        return _added(finding, trip)
    if finding.check == "scene.lighting":
        return Blamed(finding)
    if finding.check == "scene.missing":
        if not trip.is_export:
            return Blamed(finding)
        source = trip.reference.objects[str(finding.object)]
        return _explained(
            replace(finding, message="It is not in the export."), export_causes.missing_causes(trip, source)
        )
    groups = [
        trip.group_of_other[name]
        for name in (finding.object, *finding.related)
        if name in trip.group_of_other
    ]
    group, place = groups[0], np.array(finding.location)
    source = nearest((trip.reference.object_at([name], moment) for name in group.references), place)
    arrived = [trip.other.object_at([name], moment) for name in group.others]
    finding = _named(finding, trip, groups, source.name, nearest(arrived, place).name)
    if moment != first:
        finding = _dated(finding, moment)
    if not trip.is_export:
        return Blamed(finding)
    if finding.check == "color.changed":
        return _explained(finding, export_causes.color_causes(trip, source, arrived))
    if moment == first:
        return _explained(finding, export_causes.shape_causes(trip, source, arrived))
    if export_causes.is_unkeyed_pose(trip, source) and not moment.shape_key:
        finding = replace(finding, severity=max(finding.severity, Severity.WARNING, key=lambda s: s.rank))
    return _explained(finding, export_causes.pose_causes(trip, source, arrived, moment))


def _folded(blamed: Iterable[Blamed]) -> Iterator[Finding]:
    seen: set[tuple[str, str | None]] = set()
    by_cause: dict[tuple[str, str, Severity], list[Finding]] = {}
    for finding, is_systematic in ((item.finding, item.is_systematic) for item in blamed):
        if (finding.check, finding.object) in seen:
            continue
        if finding.severity is not Severity.INFO:
            seen.add((finding.check, finding.object))
        if is_systematic:
            by_cause.setdefault((finding.check, finding.cause, finding.severity), []).append(finding)
        else:
            yield finding
    for findings in by_cause.values():
        worst = max(
            findings, key=lambda f: f.measures.get("share_of_size", f.measures.get("share_of_surface", 0))
        )
        names = dict.fromkeys(
            name for f in findings for name in (f.object, *f.related) if name and name != worst.object
        )
        others = f" The same cause affects {count(len(findings) - 1, 'other object')}." * (len(findings) > 1)
        yield replace(worst, message=worst.message + others, related=tuple(names))


def _explained(finding: Finding, likely: Iterator[Cause]) -> Blamed:
    cause = next(likely, None)
    if cause is None:
        # Every round trip rebuilds nodes and renames layers, so what differs in the data explains nothing.
        unknown = "it changed on its way through the exporter, for none of the usual reasons"
        return Blamed(
            replace(
                finding, cause=unknown, fix="Check the exporter's options, and what the format can carry."
            )
        )
    return Blamed(replace(finding, cause=cause.text, fix=cause.fix), is_systematic=True)


def _added(finding: Finding, trip: RoundTrip) -> Blamed:
    finding = replace(finding, message=finding.message.replace("baseline", "reference"))
    if not trip.is_export:
        return Blamed(finding)
    hidden = {plain_name(name): name for name in trip.reference.scene.unseen}
    name = hidden.get(plain_name(str(finding.object)), str(finding.object))
    finding = replace(finding, message="It is in the export, but does not show in the source.")
    if trip.options is not None:
        finding = replace(finding, object=name)
    if _MEANT_TO_SHIP.search(name):
        finding = replace(finding, severity=Severity.INFO, is_remark=True)
    return _explained(finding, export_causes.added_causes(trip, name))


def _named(finding: Finding, trip: RoundTrip, groups: list[Group], source: str, arrived: str) -> Finding:
    """In a split or a join, the piece nearest to the fault takes the blame."""
    if finding.object not in trip.group_of_other:
        # A parent that moved its children has no surface, and so no group.
        return replace(finding, related=tuple(name for group in groups for name in trip.shown_names(group)))
    name = arrived if trip.options is None else source
    related = [trip.shown_names(group)[0] for group in groups[1:]]
    if trip.options is None and len(groups[0].references) + len(groups[0].others) > 2 and source != name:
        related.insert(0, source)
    return replace(finding, object=name, related=tuple(related))


def _dated(finding: Finding, moment: Moment) -> Finding:
    when = f"With the shape key '{moment.shape_key}'" if moment.shape_key else f"At frame {moment.frame:g}"
    message = f"{when}, {finding.message[0].lower()}{finding.message[1:]}"
    return replace(finding, message=message, frame=None if moment.shape_key else round(moment.frame))
