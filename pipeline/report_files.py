"""The files that --json, --junit and --html ask for."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import SceneProofError
from ..core.files import write_atomically
from ..core.findings import Report, Severity
from ..reports import html_report, json_report, junit
from .job import Job


@dataclass(frozen=True)
class ReportFiles:
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None

    def check(self, job: Job) -> None:
        """Refuse paths that would lose something, before the work is done."""
        paths = [path for path in (self.json, self.junit, self.html) if path]
        scenes = [*(source.path for source in job.sources), job.reference, job.export and job.export.output]
        for path in paths:
            # `--html *.blend` makes the first scene the report's path, and no FILE of the job.
            if path.suffix.lower() == ".blend" or any(_is_same(path, scene) for scene in scenes if scene):
                raise SceneProofError(f"the report {path} would overwrite the scene")
        for first, second in itertools.combinations(paths, 2):
            if _is_same(first, second):
                raise SceneProofError(f"two reports cannot both be written to {first}")

    def write(self, report: Report, fail_on: Severity) -> None:
        """One that cannot be written does not cost the others."""
        formats: list[tuple[Path | None, Callable[[Report], str]]] = [
            (self.json, json_report.render),
            (self.junit, lambda report: junit.render(report, fail_on)),
            (self.html, html_report.render),
        ]
        failures = []
        for path, render in formats:
            try:
                if path:
                    write_report(path, render(report))
            except SceneProofError as error:
                failures.append(str(error))
        if failures:
            raise SceneProofError("; ".join(failures))


def write_report(path: Path, text: str) -> None:
    content = text.encode(errors="backslashreplace")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() and (path.is_symlink() or not path.is_file()):
            # Such as /dev/stdout, which must be written to and not replaced.
            path.write_bytes(content)
        else:
            write_atomically(path, content)
    except OSError as error:
        raise SceneProofError(f"the report {path} cannot be written: {error.strerror}") from error


def _is_same(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return first.absolute() == second.absolute()
