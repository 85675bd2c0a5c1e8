"""In the worker: keeps files from outside the project out of a report's pictures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...capture.files.loading import after_opening
from ...capture.files.outside_files import ANY_OBJECT, dropped_outside_files, outside_files
from ...core.findings import FileReport, Finding
from ...core.io.project import ANYWHERE
from ...core.wording import count, listed
from ...detectors.pictures import ObjectPicture
from ..process.job import CheckJob, Event, Source


def withholding_pictures(events: Iterator[Event], job: CheckJob, source: Source) -> Iterator[Event]:
    if not job.illustrate or ANYWHERE in job.allowed_folders:
        yield from events
        return
    screen = _Screen(job, source)
    with after_opening(screen.read_open_file):
        for event in events:
            if isinstance(event, Finding):
                event = screen.finding(event)
            yield screen.report(event) if isinstance(event, FileReport) else event


def why_unpictured(job: CheckJob, path: Path, approved: Mapping[str, Sequence[str]]) -> str:
    """Approved looks still show a file after their objects have let go of it. Empty if none does."""
    if not approved or not job.illustrate or ANYWHERE in job.allowed_folders:
        return ""
    files = dropped_outside_files(path, job.allowed_folders, approved)
    return _note("all pictures of approved looks", files) if files else ""


class _Screen:
    def __init__(self, job: CheckJob, source: Source) -> None:
        self._job, self._withheld = job, 0
        # An export is left out: it holds what its source does.
        self._unread = {(source.snapshot or source.path).absolute(): source.path}
        self._unread |= {} if job.checks_an_export else {path.absolute(): path for path in job.other_files}
        self._files: set[str] = set()
        self._objects: set[str] = set()

    def read_open_file(self, path: Path) -> None:
        if path in self._unread:
            files = outside_files(self._unread.pop(path), self._job.allowed_folders)
            self._files.update(files)
            self._objects.update(*files.values())

    def finding(self, finding: Finding) -> Finding:
        shown = finding.illustration
        if not shown or not self._files:
            return finding
        # Between two files, a finding need not carry the names of the objects in its pictures.
        is_pair = self._job.other_files or self._job.checks_an_export
        is_reached = self._objects & {ANY_OBJECT, finding.object, *finding.related}
        is_clear = not (self._objects if is_pair else is_reached)
        kept = {name: p for name, p in shown.pictures.items() if is_clear and isinstance(p, ObjectPicture)}
        self._withheld += len(shown.pictures) - len(kept)
        return replace(finding, illustration=replace(shown, pictures=dict(kept)))

    def report(self, report: FileReport) -> FileReport:
        plots = tuple(figure for figure in report.figures if not (figure.png and self._files))
        if not (withheld := self._withheld + len(report.figures) - len(plots)):
            return report
        note = _note(count(withheld, "picture"), self._files)
        return replace(report, figures=plots, notes=(*report.notes, note))


def _note(pictures: str, files: set[str]) -> str:
    return (
        f"The report leaves out {pictures} that could show files from outside the project: "
        f"{listed(sorted(files))}. If you trust the scene, allow their folders with --allow-folder DIR, "
        "or mark the project's top folder with a sceneproof.toml."
    )
