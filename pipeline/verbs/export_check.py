"""Validates a file, exports it, imports the export and compares. With an output, it is a gate."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from ...capture.files.caveats import caveats
from ...capture.files.exporters import Exporter, files_in_use
from ...core.findings import FileReport, FileStatus, Finding
from ...core.scene.rendered_scene import Need
from ...core.verdict import merged, unless_unchecked
from ..checking.check_runner import CheckRunner
from ..checking.rules import Rules, rules_for
from ..process.job import Event, Export, Job, Progress, Source, Verb
from ..process.opened_file import OpenedFile
from .compare import FilePair
from .delivery import deliver
from .export_draft import Draft, discard_drafts
from .validate import validate


def export_check(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    assert job.export
    output = job.export.output or scratch / "export" / f"{source.path.stem}{job.export.suffix}"
    # Exporters work out relative paths by their text, which a link or a `..` on the way would falsify.
    output = output.parent.resolve() / output.name
    try:
        yield from _check(job, job.export, source, scratch, output)
    finally:
        discard_drafts(output, scratch)


def _check(job: Job, export: Export, source: Source, scratch: Path, output: Path) -> Iterator[Event]:
    yield Progress(f"Exporting {source.path.name}", if_fatal=f"the {export.format} exporter crashed")
    opened, rules = OpenedFile(job, source, scratch), rules_for(job, source.path)
    exporter = _exporter(job, export, rules)
    # Pinned, so that validation does not turn to another scene that the baseline prefers.
    scene = opened.scene_name if source.path.suffix.lower() == ".blend" else None
    job = replace(job, scene=scene, objects=job.objects or exporter.exported_names)
    draft = Draft(output, scratch, exporter.options)
    sources = files_in_use()
    exporter.write(draft.path)

    validation = yield from _validate(job, source, scratch)
    # The worker adds only the caveats of the file that is open last, which is the export.
    source_notes = [*(f"Before the export: {note}" for note in validation.notes), *caveats(job.allow_scripts)]
    runner = CheckRunner(rules, job.fail_on, job.illustrate)
    runner.skip(Need.SCENE, "")
    files = FilePair(job, source, Source(draft.path), scratch, "its export cannot be imported")
    reference = yield from files.open_reference().take(Need.LAYOUT)
    other = yield from files.open_other(reference).take(Need.IMAGES)
    yield Progress("Matching objects")
    trip = files.round_trip(reference, other, exporter.options, output.parent if export.output else None)
    notes = yield from _as_losses(files.judge(trip, runner))
    notes += source_notes

    report = unless_unchecked(merged([validation, runner.report(source.path)]))
    if export.output and report.status is FileStatus.PASSED:
        notes += [*deliver(draft, sources), f"Wrote {export.output}."]
    elif export.output:
        notes.append(f"{export.output} was {'left as it was' if output.exists() else 'not written'}.")
    yield replace(report, notes=tuple(notes))


def _exporter(job: Job, export: Export, rules: Rules) -> Exporter:
    exporter = Exporter(export.format)
    exporter.set(rules.profile.export_options.get(export.format, {}), "the profile")
    if export.collection:
        exporter.use_collection(export.collection)
    if export.preset:
        exporter.use_preset(export.preset)
    exporter.set(export.options, "--set")
    if job.objects is not None:
        exporter.use_objects(job.objects)
    return exporter


def _validate(job: Job, source: Source, scratch: Path) -> Generator[Event, None, FileReport]:
    """At full severity: a fault that was approved long ago would still ship today."""
    events = validate(replace(job, verb=Verb.VALIDATE, excuse_known=False), source, scratch)
    for event in events:
        if isinstance(event, FileReport):
            return event
        yield event
    raise AssertionError("validate ends with its report")


def _as_losses(events: Generator[Event, None, list[str]]) -> Generator[Event, None, list[str]]:
    while True:
        try:
            event = next(events)
        except StopIteration as end:
            return list(end.value)
        yield replace(event, is_export_loss=True) if isinstance(event, Finding) else event
