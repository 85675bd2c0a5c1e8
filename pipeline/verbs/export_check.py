"""Validates a file, exports it, imports the export and compares. With an output, it is a gate."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from ...capture.files.caveats import caveats
from ...capture.files.exporters import Exporter, files_in_use
from ...core.findings import FileReport, FileStatus
from ...core.verdict import merged, unless_unchecked
from ..checking.posed_file import PosedFile
from ..checking.rules import Rules, rules_for
from ..delivery.deliver import deliver
from ..delivery.export_draft import Draft, discard_drafts
from ..process.job import Event, Progress, Source
from ..process.opened_file import OpenedFile
from ..verb_jobs import ExportCheckJob, ValidateJob
from .compare import compare_files
from .validate import validate


def export_check(job: ExportCheckJob, source: Source, scratch: Path) -> Iterator[Event]:
    output = job.export.output or scratch / "export" / f"{source.path.stem}{job.export.suffix}"
    # Exporters work out relative paths by their text, which a link or a `..` on the way would falsify.
    output = output.parent.resolve() / output.name
    try:
        yield from _check(job, source, scratch, output)
    finally:
        discard_drafts(output, scratch)


def _check(job: ExportCheckJob, source: Source, scratch: Path, output: Path) -> Iterator[Event]:
    export = job.export
    yield Progress(f"Exporting {source.path.name}", if_fatal=f"the {export.format} exporter crashed")
    opened, rules = OpenedFile(job, source, scratch), rules_for(job, source.path)
    exporter = _exporter(job, rules)
    # Pinned, so that validation does not turn to another scene that the baseline prefers.
    job = replace(job, scene=opened.scene_name, objects=job.objects or exporter.exported_names)
    draft = Draft(output, scratch, exporter.options)
    sources = files_in_use()
    exporter.write(draft.path)

    yield Progress(f"Opening {source.path.name}")
    # At full severity: a fault that was approved long ago would still ship today.
    validation = yield from _report_of(validate(job.to(ValidateJob, excuse_known=False), source, scratch))
    # The worker adds only the caveats of the file that is open last, which is the export.
    source_notes = [*(f"Before the export: {note}" for note in validation.notes), *caveats(job.allow_scripts)]
    reference, folder = PosedFile(job, source, scratch), output.parent if export.output else None
    losses = yield from _report_of(
        compare_files(job, reference, Source(draft.path), {}, exporter.options, folder)
    )
    report, notes = unless_unchecked(merged([validation, losses])), [*losses.notes, *source_notes]
    if export.output and report.status is FileStatus.PASSED:
        notes += [*deliver(draft, sources), f"Wrote {export.output}."]
    elif export.output:
        notes.append(f"{export.output} was {'left as it was' if output.exists() else 'not written'}.")
    yield replace(report, notes=tuple(notes))


def _exporter(job: ExportCheckJob, rules: Rules) -> Exporter:
    export, exporter = job.export, Exporter(job.export.format)
    exporter.set(rules.profile.export_options.get(export.format, {}), "the profile")
    if export.collection:
        exporter.use_collection(export.collection)
    if export.preset:
        exporter.use_preset(export.preset)
    exporter.set(export.options, "--set")
    if job.objects is not None:
        exporter.use_objects(job.objects)
    return exporter


def _report_of(events: Iterator[Event]) -> Generator[Event, None, FileReport]:
    for event in events:
        if isinstance(event, FileReport):
            return event
        yield event
    raise AssertionError("the events end with their report")
