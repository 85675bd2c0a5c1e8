"""One attempt at an export: options in, a draft and what it loses out. Nothing is delivered."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from ...capture.files import gltf_addons, loading
from ...capture.files.exporters import Exporter, anchor_linked_images, files_in_use
from ...capture.files.trial_edits import make_edit
from ...core.exchange.gltf_addon import GltfAddon
from ...core.exchange.portability import format_of
from ...core.exchange.remedies import Treatment
from ...core.findings import FileReport, Finding
from ...core.io.project import real_path
from ...core.lazy_dataclass import dataclass
from ..checking.posed_file import PosedFile
from ..checking.rules import Rules, rules_for
from ..delivery.export_draft import Draft
from ..process.job import Event, Source
from ..process.opened_file import OpenedFile
from ..verb_jobs import ExportCheckJob
from .compare import ReadReference, compare_files, read_reference


@dataclass(frozen=True)
class WrittenDraft:
    draft: Draft
    options: Mapping[str, object]
    """All that the exporter was given."""
    sources: set[Path]
    """The files that the scene reads."""


@dataclass(frozen=True)
class JudgedExport:
    written: WrittenDraft
    findings: tuple[Finding, ...]
    """They have been through the exit, and are yet to be shown."""
    report: FileReport


class ExportAttempts:
    """Exports one scene, or the job's objects, as often as is asked. The source is read only once.

    It opens the source. An edit that the export and its reference both need goes in `loading.after_opening`.
    """

    def __init__(self, job: ExportCheckJob, source: Source, scratch: Path) -> None:
        output = job.export.output or scratch / "export" / f"{source.path.stem}{job.export.suffix}"
        # Exporters work out relative paths by their text, which a link or a `..` on the way would falsify.
        self.output = real_path(output.parent) / output.name
        self._asked, self.source, self.scratch = job, source, scratch
        opened, self.rules = OpenedFile(job, source, scratch), rules_for(job, source.path)
        exporter = self._exporter = configured_exporter(job, self.rules)
        # Pinned, so that validation does not turn to another scene that the baseline prefers.
        objects = (*job.objects, *exporter.companions) if job.objects else exporter.exported_names
        self.job = replace(job, scene=opened.scene_name, objects=objects)
        self._reference: ReadReference | None = None
        self.first = self._write(exporter)
        """With the options as they were asked for."""

    @property
    def selects(self) -> bool:
        """Whether the job's objects are exported by selecting them."""
        return self._asked.objects is not None

    @property
    def object_count(self) -> int:
        scene = self._reference.sampled.scene if self._reference else None
        return len(self.job.objects or (scene.objects if scene else ()))

    def changes(self, options: Mapping[str, str], written: WrittenDraft) -> dict[str, str] | None:
        """Those that this draft did not have. None if this Blender lacks one."""
        return self._exporter.changes(options, written.options)

    def write(self, changes: Mapping[str, object]) -> WrittenDraft:
        """Another draft, with `changes` over the options."""
        OpenedFile(self.job, self.source, self.scratch)
        exporter = configured_exporter(self._asked, self.rules)
        exporter.set(changes, "a trial")
        return self._write(exporter)

    def attempt(self, treatment: Treatment) -> Generator[Event, None, JudgedExport]:
        """An edit changes the source, as it would if the artist made it, so that is read again."""
        if not treatment.edits:
            return (yield from self.judge(self.write(treatment.options)))
        path = (self.source.snapshot or self.source.path).absolute()

        def edit(opened: Path) -> None:
            for each in treatment.edits if opened == path else ():
                loading.show_scene(str(self.job.scene))
                make_edit(each)

        export = replace(self._asked.export, options={**self._asked.export.options, **treatment.options})
        with loading.after_opening(edit):
            edited = ExportAttempts(
                replace(self._asked, export=export, illustrate=False), self.source, self.scratch
            )
            return (yield from edited.judge(edited.first))

    def judge(self, written: WrittenDraft) -> Generator[Event, None, JudgedExport]:
        """Yields only progress."""
        if self._reference is None:
            opened = PosedFile(self.job, self.source, self.scratch)
            self._reference = yield from read_reference(self.job, opened, opened.path, is_ours=True)
        folder = self.output.parent if self.job.export.output else None
        findings: list[Finding] = []
        events = compare_files(self._reference, Source(written.draft.path), {}, written.options, folder)
        report = yield from report_of(events, findings)
        ran = (f"The glTF add-on '{addon.name}' ran." for addon in _addons(self.job))
        return JudgedExport(written, tuple(findings), replace(report, notes=(*report.notes, *ran)))

    def _write(self, exporter: Exporter) -> WrittenDraft:
        draft, sources = Draft(self.output, self.scratch, exporter.options), files_in_use()
        # Without an output, the check tells what the artist's own export would lose.
        if self.job.export.output:
            anchor_linked_images()
        with gltf_addons.running(_addons(self.job)):
            exporter.write(draft.path)
        return WrittenDraft(draft, exporter.options, sources)


def _addons(job: ExportCheckJob) -> tuple[GltfAddon, ...]:
    if format_of(job.export.format) != "gltf":
        return ()
    return gltf_addons.saved_addons() if job.export.addons is None else job.export.addons


def configured_exporter(job: ExportCheckJob, rules: Rules) -> Exporter:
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


def report_of(events: Iterator[Event], findings: list[Finding]) -> Generator[Event, None, FileReport]:
    """Holds the findings back in `findings`, and passes on the rest."""
    for event in events:
        if isinstance(event, FileReport):
            return event
        if isinstance(event, Finding):
            findings.append(event)
        else:
            yield event
    raise AssertionError("the events end with their report")
