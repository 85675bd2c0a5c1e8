"""Makes one report of the gates that the props of a kit went through."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.findings import FileReport, FileStatus, Finding, Severity, Shipment, ShipmentStatus, as_vector
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.verdict import merged
from ...core.wording import count, listed
from ..process.job import Event


@dataclass(frozen=True, eq=False)
class GatedProp:
    name: str
    objects: tuple[str, ...]
    origin: Floats
    """Where it stands in the kit. Its findings are placed from there."""
    output: Path | None
    findings: Sequence[Finding]
    report: FileReport

    @property
    def shipment(self) -> Shipment:
        undelivered = (
            ShipmentStatus.PASSED if self.report.status is FileStatus.PASSED else ShipmentStatus.FAILED
        )
        status = next((delivered.status for delivered in self.report.exports), undelivered)
        return Shipment(status, str(self.output or ""), self.name, self.objects)


def status_of(report: FileReport, findings: Iterable[Finding], fail_on: Severity) -> FileStatus:
    """The report's, had it found only these."""
    has_failed = any(finding.severity.rank <= fail_on.rank for finding in findings)
    return report.status if report.status is FileStatus.ERROR or has_failed else FileStatus.PASSED


def kit_events(
    compared: FileReport, changes: Iterable[Finding], props: Sequence[GatedProp], left_out: Sequence[str]
) -> Iterator[Event]:
    """`compared` and `changes` come from the kit's baseline."""
    yield from changes
    yield from _each_once(_on_shelf(finding, prop.origin) for prop in props for finding in prop.findings)
    saying = defaultdict(list)
    for prop in props:
        # The summary counts props, where each gate counts its own objects.
        for note in (note for note in prop.report.notes if not note.startswith("Compared ")):
            saying[note].append(prop.name)
    notes = [*compared.notes]
    for note, names in sorted(saying.items(), key=lambda item: len(item[1]) == 1):
        notes.append(note if len(names) == len(props) > 1 else f"{listed(names)}: {note}")
    if left_out:
        notes.append(f"Hidden, or part of no prop, and so not exported: {listed(left_out, 6)}.")
    shipments = tuple(prop.shipment for prop in props)
    report = merged([compared, *(prop.report for prop in props)])
    yield replace(report, notes=(*dict.fromkeys(notes), summary(shipments)), exports=shipments)


def summary(shipments: Sequence[Shipment]) -> str:
    tally = Counter(shipment.status for shipment in shipments)
    failed = [shipment.name for shipment in shipments if shipment.status is ShipmentStatus.FAILED]
    parts = [f"{tally[status]:,} {status}" for status in ShipmentStatus if tally[status]]
    return f"{count(len(shipments), 'prop')}: {', '.join(parts)}{f' ({listed(failed)})' * bool(failed)}."


def _on_shelf(finding: Finding, origin: Floats) -> Finding:
    if finding.location:
        finding = replace(finding, location=as_vector(origin + finding.location))
    if shown := finding.illustration:
        points, ghost, lines = (
            None if array is None else (array + origin).astype(np.float32)
            for array in (shown.points, shown.ghost, shown.lines)
        )
        finding = replace(finding, illustration=replace(shown, points=points, ghost=ghost, lines=lines))
    return finding


def _each_once(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A fault of the scene, of the exporter, or of a material that props share, is one fault."""
    alike: dict[object, list[Finding]] = defaultdict(list)
    for found in findings:
        is_shared = found.topic and not found.elements and not found.is_export_loss
        if found.is_export_loss and found.involves:
            alike[found.check, found.severity, found.cause, found.fix].append(found)
        else:
            whose = None if is_shared else found.object
            alike[found.check, found.severity, found.cause, found.message, found.topic, whose].append(found)
    for first, *rest in alike.values():
        names = (name for found in (first, *rest) for name in (found.object, *found.related))
        related = tuple(name for name in dict.fromkeys(names) if name and name != first.object)
        more = len(related) - len(first.related)
        others = f" It also concerns {count(more, 'object')} of other props." * (
            first.is_export_loss and more > 0
        )
        yield replace(first, message=first.message + others, related=related)
