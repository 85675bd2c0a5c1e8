"""Judges one file with another as its baseline, and stores nothing."""

import math
from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...capture.render.graphics import why_no_eevee
from ...core.baseline.appearance import CYCLES, decode, encode
from ...core.baseline.known_findings import KnownFinding, KnownFindings
from ...core.baseline.layout import Layout, Pair
from ...core.exchange.animation_setup import Moment, resting
from ...core.exchange.conversion import find_conversion
from ...core.exchange.grouping import group_objects
from ...core.exchange.pairing import Pairing
from ...core.exchange.round_trip import RoundTrip, SampledFile
from ...core.findings import FileReport, Finding, Severity
from ...core.scene.rendered_scene import Need
from ...core.views.closeups import Viewers
from ...core.wording import count, listed
from ...detectors.export.export_blame import attributed, folded
from ..checking.check_runner import CheckRunner
from ..checking.comparison import revision_of, suspects_in
from ..checking.posed_file import StagedFile
from ..checking.rules import rules_for
from ..checking.scope import scope_of
from ..process.job import Event, Job, Progress, Source
from ..stages.poses_stage import SIMULATION_SLACK, left_out

_UNPAINTED = ("stl", "ply")


def compare(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    assert job.reference
    rules = rules_for(job, source.path)
    runner, files = (
        CheckRunner(rules, job.fail_on, job.illustrate),
        FilePair(job, Source(job.reference), source, scratch),
    )
    reference = yield from files.open_reference().take(runner.needs)
    # The checks read the open file, so each runs before the next file is opened.
    known = [
        e
        for e in CheckRunner(rules).inspect(reference.scene)
        if isinstance(e, Finding) and e.severity is not Severity.INFO
    ]
    other = yield from files.open_other(reference).take(runner.needs)
    yield Progress("Matching objects")
    trip = files.round_trip(reference, other)
    scope = trip.reference.scene.scope
    if scope is not None:
        scope |= {name for g in trip.grouping.groups if scope & set(g.references) for name in g.others}
    yield from runner.inspect(replace(other.scene, scope=scope), _known_in(known, trip))
    notes = yield from files.judge(trip, runner)
    yield FileReport(str(source.path), runner.status, runner.results, notes=tuple(notes))


def _known_in(findings: list[Finding], trip: RoundTrip) -> KnownFindings:
    known, groups = [KnownFinding.of(finding) for finding in findings], trip.grouping.groups
    excuse = "Already there in the reference."
    if trip.reference.format == trip.other.format:
        names = {g.references[0]: g.others[0] for g in groups if len(g.references) == len(g.others) == 1}
        return KnownFindings(known, names, excuse)
    # Another format counts faces and names images in its own way, so only check and object carry over.
    pieces = {name: group.others for group in groups for name in group.references}
    loose = [item for item in known if not item.objects]
    loose += [
        replace(item, objects=(p,)) for item in known for name in item.objects for p in pieces.get(name, ())
    ]
    loose = [replace(item, topic=None, amount=math.inf) for item in loose]
    return KnownFindings(loose, {}, excuse)


class FilePair:
    """Blender holds one file at a time, so each is opened once to be read and once to be rendered."""

    def __init__(self, job: Job, reference: Source, other: Source, scratch: Path, role: str = "") -> None:
        self._job, self._reference, self._other, self._scratch = job, reference, other, scratch
        self._other_role = role

    def open_reference(self, engine: str | None = None) -> StagedFile:
        role = f"the reference {self._reference.path}" if self._job.reference else ""
        job = replace(self._job_for(self._reference), engine=engine or self._job.engine)
        return StagedFile(job, self._reference, self._scratch, role)

    def open_other(self, reference: SampledFile) -> StagedFile:
        job = self._job_for(self._other)
        return StagedFile(job, self._other, self._scratch, self._other_role, reference)

    def round_trip(
        self,
        reference: SampledFile,
        other: SampledFile,
        options: dict[str, Any] | None = None,
        destination: Path | None = None,
    ) -> RoundTrip:
        names_are_kept = reference.format == other.format == "blend"
        moment = resting(reference.setup, other.setup)
        conversion = find_conversion(reference.scene_at(moment), other.scene_at(moment), not names_are_kept)
        other = other.converted(conversion.matrix)
        scope = scope_of(self._job.objects, reference.scene, other.objects)
        reference = replace(reference, scene=replace(reference.scene, scope=scope))
        grouping = group_objects(reference.scene_at(moment), other.scene_at(moment), names_are_kept)
        return RoundTrip(reference, other, grouping, conversion, options, destination)

    def judge(self, trip: RoundTrip, runner: CheckRunner) -> Generator[Event, None, list[str]]:
        """Run the checks that need both files. Returns notes."""
        for take in (trip.reference, trip.other):
            if take.format in _UNPAINTED:
                runner.skip(Need.SWEEP, f"{take.format_name} carries no materials", family="color")
        runner.skip(Need.SHADOWS | Need.MOTION, "it is judged by validate, one file at a time")
        yield from runner.run(Need.ROUND_TRIP, trip)
        casting = Pairing(trip)
        first = casting.first_layout()
        layouts = {casting.first: first} | casting.later_layouts(first)
        findings = {moment: list(runner.findings(Need.LAYOUT, layout)) for moment, layout in layouts.items()}
        suspects = {m: suspects_in(layout, self._job.use_cache) for m, layout in layouts.items()}
        if runner.needs & Need.SWEEP and any(suspects.values()):
            yield from self._sweep(trip, casting, layouts, suspects, findings, runner)
        blamed = [
            attributed(finding, trip, m, casting.first) for m, found in findings.items() for finding in found
        ]
        yield from map(runner.weigh, folded(blamed))
        compared = count(sum(len(trip.group_of_other[p.obj.name].references) for p in first.pairs), "object")
        notes = [f"Compared {compared} of {trip.reference.path.name}."]
        notes += left_out(trip.other.frames, *trip.reference.setup.frame_range) * bool(trip.other.moving)
        if not trip.reference.scene.objects:
            notes.append(f"Its scene '{trip.reference.scene.name}' shows nothing; --scene chooses another.")
        return notes

    def _sweep(
        self,
        trip: RoundTrip,
        casting: Pairing,
        layouts: dict[Moment, Layout],
        suspects: dict[Moment, list[list[Pair]]],
        findings: dict[Moment, list[Finding]],
        runner: CheckRunner,
    ) -> Iterator[Progress]:
        cases = [(moment, group) for moment, groups in suspects.items() for group in groups]
        addresses = list(dict.fromkeys(str(group[0].entry.look) for _, group in cases))
        total = len(addresses) + len(cases)
        toon = [a for a in addresses if any(m.needs_eevee for m in casting.models[a][0].materials)]
        # Cycles draws their colour wrongly, and their shape well enough.
        blind = toon if toon and why_no_eevee() else []
        if blind:
            names = listed(sorted({casting.models[address][0].name for address in blind}))
            runner.fail(Need.SWEEP, f"{names} can only be compared with EEVEE: {why_no_eevee()}", "color")
        staged = self.open_reference(CYCLES if blind else None)
        for done, address in enumerate(addresses):
            obj, moment = casting.models[address]
            yield Progress(f"Sweeping {obj.name} in the reference", done, total)
            # Close-ups serve colour, which is judged at the first moment alone.
            audience = (
                Viewers(trip.reference.scene.units.metres_per_unit) if moment == casting.first else None
            )
            (self._scratch / address).write_bytes(encode(staged.studio_at(moment).capture(obj, audience)))
        staged = self.open_other(trip.reference)
        for done, (moment, group) in enumerate(cases, len(addresses)):
            yield Progress(f"Sweeping {group[0].obj.name}", done, total)
            look = decode((self._scratch / str(group[0].entry.look)).read_bytes())
            obj, is_posed = group[0].obj, moment != casting.first and not moment.shape_key
            studio = staged.studio_at(moment) if obj.triangle_count or not is_posed else None
            revision = revision_of(studio, look, group, layouts[moment].scene.units, runner.illustrates)
            if is_posed:
                setup = trip.other.setup.objects.get(obj.name)
                slack = SIMULATION_SLACK if setup and setup.is_simulated else 1.0
                revision = replace(revision, frame=round(moment.frame), slack=slack)
            family = "" if moment == casting.first and group[0].entry.look not in blind else "shape"
            findings[moment] += runner.findings(Need.SWEEP, revision, family)

    def _job_for(self, source: Source) -> Job:
        """Only a .blend has named scenes."""
        return self._job if source.path.suffix.lower() == ".blend" else replace(self._job, scene=None)
