"""Judges one file with another as its reference, and stores nothing."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...capture.files import loading
from ...core.baseline.layout import Comparison, Layout, counterparts
from ...core.baseline.manifest import ApprovedObject
from ...core.baseline.revision import Revision
from ...core.exchange.animation_setup import Setup
from ...core.exchange.portability import format_of
from ...core.exchange.round_trip import RoundTrip, SampledFile, round_trip
from ...core.findings import Finding
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail
from ...core.wording import listed
from ...detectors.baseline.shape import find_shape_changes
from ..checking.check_runner import CheckRunner
from ..checking.each_scene import all_gone, as_one_file, is_whole_file, jobs_for
from ..checking.file_reference import FileReference, sweep_ahead
from ..checking.posed_file import PosedFile
from ..checking.recorder import Recording, ScratchStore, record, recorders
from ..checking.reference import Reference
from ..checking.rules import rules_for
from ..checking.scope import scope_of
from ..checking.stage import evidence_of, faults_in, run_stages, stages_for
from ..process.job import CheckJob, Event, Progress, Source
from ..process.opened_file import OpenScene
from ..stages.poses_stage import left_out
from ..stages.properties_stage import PROPERTIES, ledger_for
from ..verb_jobs import CompareJob

_UNPAINTED = ("stl", "ply")


def compare(job: CompareJob, source: Source, scratch: Path) -> Iterator[Event]:
    keeps_scenes = format_of(source.path.suffix) in ("blend", format_of(job.reference.suffix))
    other = PosedFile(job, source, scratch, may_be_empty=True) if keeps_scenes else None
    present, ranges = (
        _scenes_of(other) if other and is_whole_file(job) else {},
        other.ranges() if other else {},
    )
    first = PosedFile(job, Source(job.reference), scratch, f"the reference {job.reference}")
    scenes = _scenes_of(first) if keeps_scenes and job.scene is None else {}
    scenes = scenes or {first.scene_name: loading.object_names(first.scene_name)}

    def each(own: CompareJob, is_fresh: bool) -> Iterator[Event]:
        opened = first if is_fresh and own.scene == first.scene_name else first.again(own)
        opened.compare_with(source, [ranges[own.scene]] if own.scene in ranges else ranges.values())
        read = yield from read_reference(replace(own, scene=job.scene), opened, source.path, is_ours=False)
        yield from compare_files(read, source, scenes)

    work = {str(own.scene): each(own, not index) for index, own in enumerate(jobs_for(job, scenes))}
    paired = counterparts(scenes, present)
    compared = set().union(*(present[name] for name in paired))
    # Where no scene is known again, the one on screen stands in for the reference's only one.
    for name in list(present)[not paired and len(scenes) == 1 :]:
        if name not in paired and (new := present[name] - compared):
            work[name] = _new_scene(replace(job, scene=name), source, scratch, frozenset(new))
    yield from as_one_file(work)


def _scenes_of(opened: PosedFile) -> dict[str, set[str]]:
    """The objects of each scene that has content. The one on screen comes first."""
    names = dict.fromkeys([opened.scene_name, *opened.scene_names])
    return {name: loading.object_names(name) for name in names if loading.has_content(name)}


def _new_scene(job: CompareJob, source: Source, scratch: Path, names: frozenset[str]) -> Iterator[Event]:
    """One that the reference lacks. `names` are its objects that no other scene has."""
    stages, opened = stages_for(OpenScene, Reference), PosedFile(job, source, scratch)
    runner = CheckRunner(job, rules_for(job, source.path, (evidence_of(stages), Layout)))
    scene = replace(opened.read(runner.details), scope=names)
    yield from runner.exit.admit(runner.findings(Layout(scene, (), {}, scene.in_scope)))
    yield from run_stages(stages, OpenScene(opened, scene), Reference(), runner)
    yield runner.report(source.path)


@dataclass(frozen=True)
class ReadReference:
    """What was taken from the reference while it was open. Any number of files can be compared with it."""

    opened: PosedFile
    path: Path
    """The file that the report is about."""
    scene: str
    sampled: SampledFile
    recording: Recording
    faults: list[Finding]
    """Those that it has by itself."""
    swept: Mapping[str, str]


def read_reference(
    job: CheckJob, opened: PosedFile, path: Path, is_ours: bool
) -> Generator[Progress, None, ReadReference]:
    """`is_ours` if it is compared with our own exports of it. Then only what those lose is judged."""
    stages, name = stages_for(OpenScene, FileReference), opened.scene_name
    rules = rules_for(job, path, Comparison if is_ours else evidence_of(stages))
    runner = CheckRunner(job, rules)
    before = yield from opened.sample(Detail.NONE if is_ours else runner.details)
    recording = Recording(ScratchStore(opened.scratch), runner)
    made = yield from record(recorders(late=False), OpenScene(opened, before.scene), recording)
    own = CheckRunner(job, rules, may_illustrate=False)
    faults = yield from faults_in(stages, OpenScene(opened, before.scene), own)
    is_swept = is_ours and runner.checks(Revision)
    swept = (yield from sweep_ahead(opened, before, recording.store)) if is_swept else {}
    return ReadReference(opened, path, name, before, replace(recording, made=made), faults, swept)


def compare_files(
    reference: ReadReference,
    source: Source,
    scenes: Mapping[str, set[str]],
    options: Mapping[str, object] | None = None,
    destination: Path | None = None,
) -> Iterator[Event]:
    """`scenes` holds the objects of each of the reference's scenes that is compared.

    With the exporter's `options`, `source` is our own export of it.
    """
    opened, path, name, before = reference.opened, reference.path, reference.scene, reference.sampled
    runner, is_ours = reference.recording.runner.fork(), options is not None
    job = runner.job

    role = _why_unimported(before.setup) if is_ours else ""
    other = PosedFile(job, source, opened.scratch, role, before, scenes, may_be_empty=True)
    if len(scenes) > 1 and name not in other.counterparts(scenes).values():
        yield from all_gone(
            job, path, name, {o.name: ApprovedObject.of(o) for o in before.scene.objects}, "scene"
        )
        return
    other.shadow_verdict = opened.shadow_verdict
    after = yield from other.sample(runner.details)
    yield Progress("Matching objects")
    scope = scope_of(job.objects, before.scene, after.objects)
    trip = round_trip(replace(before, scene=replace(before.scene, scope=scope)), after, options, destination)
    recording = replace(reference.recording, runner=runner)
    yield from _check_round_trip(trip, reference, other, recording)
    yield runner.report(path)


def _check_round_trip(
    trip: RoundTrip, read: ReadReference, other: PosedFile, recording: Recording
) -> Iterator[Event]:
    runner = recording.runner
    job, before, after, scope = runner.job, trip.reference, trip.other, trip.reference.scene.scope
    if scope is not None:
        scope |= {name for g in trip.grouping.groups if scope & set(g.references) for name in g.others}

    def open_again(engine: str | None) -> PosedFile:
        return read.opened.again(replace(job, scene=read.scene, engine=engine or job.engine))

    for file in (file for file in (before, after) if file.format in _UNPAINTED):
        runner.skip(runner.checks(Revision, "color"), f"{file.format_name} carries no materials")
    shapes = (c.settings.tolerance for c in runner.checks(Revision) if c.detector is find_shape_changes)
    reference = FileReference(trip, other, open_again, read.faults, next(shapes, 0.0), recording, read.swept)
    stages = stages_for(OpenScene, FileReference)
    side = OpenScene(other, replace(after.scene, scope=scope))
    if before.format == after.format == "blend":
        reference.ledger = ledger_for(side, recording.made.get(PROPERTIES), reference.layouts[0].new_names)
    yield from run_stages(stages, side, reference, runner)
    counted = (
        before.setup.frames_in_clips
        if trip.options is not None
        else range(before.setup.frame_range[0], before.setup.frame_range[1] + 1)
    )
    is_thinned = after.moving and not set(after.frames).issuperset(counted)
    runner.notes[:0] = reference.notes + left_out(after.frames, *before.setup.frame_range) * bool(is_thinned)


def _why_unimported(setup: Setup) -> str:
    keyed = listed([f"'{rig}'" for rig in setup.vanishing_rigs])
    suspicion = f", probably since {keyed} is keyed to a scale of 0, where 0.001 would do" if keyed else ""
    return f"its export cannot be imported{suspicion}"
