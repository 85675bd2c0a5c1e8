"""Exports each prop of a kit to a file of its own, and gates each on its own.

The kit is held against its baseline once. Every other check sees one prop at a time, alone in a small file,
so that nothing between neighbours on the shelf is a fault.
"""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import bpy

from ...capture.files.caveats import caveats
from ...capture.files.exporters import Exporter, find_collection
from ...capture.kits.find_props import Prop, Shelf
from ...capture.kits.prop_files import clear_shelf, save_prop, settled_shelf
from ...capture.scene.naming import objects_by_name
from ...capture.scene.read_outliner import read_outliner
from ...core.errors import SceneProofError
from ...core.exchange.kit_paths import output_paths
from ...core.exchange.round_trip import RoundTrip
from ...core.findings import CheckResult, CheckStatus, FileReport, FileStatus, Finding
from ...core.io.project import real_path
from ...core.io.suffixes import EXPORT_SUFFIXES
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import companion_of
from ...core.scene.inventory import OutlinerPlace
from ...core.wording import listed
from ..checking.check_runner import CheckRunner
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.reference import Reference
from ..checking.rules import rules_for
from ..checking.scope import check_names
from ..checking.stage import evidence_of, run_stages, stages_for
from ..delivery.export_draft import discard_drafts
from ..delivery.kit_report import GatedProp, kit_events, status_of
from ..engines.engine_check import holding_predictions
from ..process.job import Event, Progress, Source
from ..process.opened_file import OpenedFile, OpenScene
from ..verb_jobs import ExportCheckJob, check_output
from .export_attempt import ExportAttempts, configured_exporter, report_of
from .export_check import gate, validate_source


@dataclass(frozen=True)
class _SavedProp:
    prop: Prop
    job: ExportCheckJob
    source: Source
    fault: str
    """Why it could not be saved."""
    outliner: dict[str, OutlinerPlace]
    """Of the whole kit. Set apart, a prop has left the collections that a profile's rules go by."""


def export_kit(job: ExportCheckJob, source: Source, scratch: Path) -> Iterator[Event]:
    opened, rules = FileWithBaseline(job, source, scratch), rules_for(job, source.path)
    job = replace(job, scene=opened.scene_name)
    # A wrong option is told once, and not for each prop.
    configured_exporter(replace(job, objects=None), rules)
    baseline = opened.baseline_of(opened.scene_name)
    approved = opened.approved_scene(baseline.read()) if baseline.has_manifest else None
    shelf = settled_shelf()
    props, is_whole = _props(job, shelf), job.objects is None and not job.export.collection
    left_out = shelf.left_out(props, find_collection(job.export.collection)) if job.objects is None else []
    saved = yield from _save(job, source, scratch, shelf, props)

    yield Progress(f"Checking {source.path.name}")
    alone = tuple(check.id for check in rules.checks if not check.described().needs_baseline)
    changes: list[Finding] = []
    events = _with_report(validate_source(replace(job, objects=None, skip=job.skip + alone), source, scratch))
    compared = yield from report_of(events, changes)
    gone = {n: o.parents for n, o in approved.objects.items() if n not in shelf.objects} if approved else {}

    gated = []
    for done, each in enumerate(saved):
        title = each.prop.name
        yield Progress(f"Exporting {title}", done, len(saved), f"the export of {title} crashed")
        own = [finding for finding in changes if _concerns(finding, each.prop, gone)]
        findings: list[Finding] = []
        try:
            events = _with_report(_gate(each, scratch, status_of(compared, own, job.fail_on)))
            report = yield from _counted(report_of(events, findings), title, done, len(saved))
        except SceneProofError as error:
            unable = (check.id for check in rules.checks if check.takes(RoundTrip))
            checks = (CheckResult(name, CheckStatus.ERROR, f"{each.prop.name}: {error}") for name in unable)
            notes = (f"It was not exported: {error}.",)
            report = FileReport(str(source.path), FileStatus.ERROR, tuple(checks), notes=notes)
        prop = each.prop
        gated.append(
            GatedProp(prop.name, prop.members, prop.origin, each.job.export.output, findings, report)
        )
    if not is_whole:
        changes = [finding for finding in changes if any(_concerns(finding, prop, gone) for prop in props)]
    compared = replace(compared, status=status_of(compared, changes, job.fail_on))
    yield from kit_events(compared, changes, gated, left_out)


def _props(job: ExportCheckJob, shelf: Shelf) -> list[Prop]:
    chosen = [name for name in job.objects or () if name in shelf.objects or not job.may_be_gone]
    check_names(chosen, shelf.objects)
    within = find_collection(job.export.collection)
    if job.export.each == "collection":
        props = shelf.collection_props(within)
    elif job.objects is not None:
        props = shelf.named_props(chosen)
    else:
        props = shelf.object_props()
    inside = set(within.all_objects)
    props = [
        prop
        for prop in props
        if any(shelf.objects[name] in inside for name in prop.members)
        and (job.objects is None or set(chosen) & set(prop.members))
    ]
    if not props:
        where = listed([f"'{name}'" for name in chosen]) or f"'{job.export.collection or job.scene}'"
        raise SceneProofError(f"there is no prop to export: no {job.export.each} of {where} shows in renders")
    return props


def _save(
    job: ExportCheckJob, source: Source, scratch: Path, shelf: Shelf, props: list[Prop]
) -> Generator[Progress, None, list[_SavedProp]]:
    export, exporter, saved = job.export, Exporter(job.export.format), []
    outputs = output_paths(export.output, source.path, [prop.name for prop in props]) if export.output else {}
    assert bpy.context.scene
    outliner = read_outliner(bpy.context.scene)
    clear_shelf()
    for done, prop in enumerate(props):
        yield Progress(f"Setting {prop.name} apart", done, len(props))
        # The MTL of an OBJ quotes this name.
        path = real_path(scratch) / "props" / str(done) / f"{source.path.stem}.blend"
        fault = ""
        try:
            save_prop(shelf, prop, path)
        except SceneProofError as error:
            fault = str(error)
        holder = None if export.preset else prop.collection or export.collection
        stored = exporter.stored_in(find_collection(holder)) if holder else {}
        options = stored | export.options | exporter.for_any_collection()
        own = replace(export, options=options, collection=None, output=outputs.get(prop.name), each=None)
        saved.append(
            _SavedProp(
                prop, replace(job, objects=None, export=own), Source(source.path, path), fault, outliner
            )
        )
    return saved


def _gate(saved: _SavedProp, scratch: Path, so_far: FileStatus) -> Generator[Event, None, FileReport]:
    job, source, output = saved.job, saved.source, saved.job.export.output
    if saved.fault:
        raise SceneProofError(saved.fault)
    if output:
        check_output(output, EXPORT_SUFFIXES[job.export.format], source.path)
    stages, opened = stages_for(OpenScene, Reference), OpenedFile(job, source, scratch)
    # Unless they are named, glTF's exporter also takes children that are in no scene, such as a cutter.
    names = tuple(objects_by_name(opened.blender_scene))
    runner = CheckRunner(job, rules_for(job, source.path, evidence_of(stages)))
    scene = replace(opened.read(runner.details), is_imported=source.path.suffix.lower() != ".blend")
    outliner = scene.inventory.outliner | saved.outliner
    scene = replace(scene, inventory=replace(scene.inventory, outliner=outliner))

    def validate() -> Generator[Event, None, FileReport]:
        yield from run_stages(stages, OpenScene(opened, scene), Reference(), runner)
        return runner.report(source.path)

    validation = yield from holding_predictions(job, validate())
    status = max(validation.status, so_far, key=list(FileStatus).index)
    validation = replace(validation, status=status, notes=(*validation.notes, *caveats(job.allow_scripts)))
    try:
        return (yield from gate(ExportAttempts(replace(job, objects=names), source, scratch), validation))
    finally:
        if output:
            discard_drafts(real_path(output.parent) / output.name, scratch)


def _concerns(finding: Finding, prop: Prop, gone: dict[str, tuple[str, ...]]) -> bool:
    """What was deleted belonged to the prop that it hung from, was named after, or stood in."""
    names = {name for name in (finding.object, *finding.related) if name}
    for name in names - set(prop.members):
        companion = companion_of(name)
        names |= {*gone.get(name, ()), *(companion.owner_names if companion else ())}
    if prop.collection and finding.object in gone and finding.location:
        margin = 0.25 * (prop.box[1] - prop.box[0]).max()
        if (prop.box[0] - margin <= finding.location).all() and (
            prop.box[1] + margin >= finding.location
        ).all():
            return True
    return not names.isdisjoint(prop.members)


def _with_report(events: Generator[Event, None, FileReport]) -> Iterator[Event]:
    yield (yield from events)


def _counted(
    events: Generator[Event, None, FileReport], title: str, done: int, total: int
) -> Generator[Event, None, FileReport]:
    """The bar counts props, and not the steps of one."""
    while True:
        try:
            event = next(events)
        except StopIteration as end:
            report: FileReport = end.value
            return report
        if isinstance(event, Progress):
            event = replace(event, step=f"{title}: {event.step}", done=done, total=total)
        yield event
