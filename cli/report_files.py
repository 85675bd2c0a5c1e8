"""The files that --json, --junit, --html and --markdown ask for."""

import argparse
import contextlib
import itertools
import os
from pathlib import Path

from ..core.baseline.folder_names import MANIFEST
from ..core.errors import SceneProofError
from ..core.findings import Report, Severity
from ..core.frames import CAPTURE_MANIFEST
from ..core.io.project import real_path
from ..core.io.safe_writes import write_atomically
from ..core.io.suffixes import SUFFIXES
from ..core.lazy_dataclass import dataclass
from ..pipeline.approval.repeated_flags import flags_of
from ..pipeline.process.job import Job, ProfileJob, RenderJob
from ..reports import json_report

_ASSET_SUFFIXES = (
    *(*SUFFIXES, ".blend1", ".bin", ".mtl", ".toml", ".py", ".npy", ".npz", ".wav", ".mp4", ".mov"),
    *(".png", ".jpg", ".jpeg", ".exr", ".hdr", ".tga", ".tif", ".tiff", ".bmp", ".webp", ".psd"),
)


@dataclass(frozen=True)
class ReportFiles:
    json: Path | None = None
    junit: Path | None = None
    html: str | None = None
    """As typed: a slash at its end asks for a folder."""
    markdown: Path | None = None
    flags: tuple[str, ...] = ()
    """For the page's command that approves what is ticked."""

    @classmethod
    def of(cls, options: argparse.Namespace) -> "ReportFiles":
        return cls(options.json, options.junit, options.html, options.markdown, flags_of(vars(options)))

    def check(self, job: Job, *others: Path | None) -> None:
        """Refuse paths that would lose something, before the work is done."""
        paths = [Path(path) for path in (self.json, self.junit, self.html, self.markdown) if path]
        scenes = [*(source.path for source in job.sources), *job.other_files, *others]
        inputs = [*job.walkthroughs] if isinstance(job, RenderJob) else []
        inputs += [Path(job.profile)] if isinstance(job, ProfileJob) and job.profile else []
        for path in paths:
            # `--html *.blend` makes the first scene the report's path, and no FILE of the job.
            if path.suffix.lower() in SUFFIXES or any(is_same_file(path, scene) for scene in scenes if scene):
                raise SceneProofError(f"the report {path} would overwrite the scene")
            if path.is_file() and any(is_same_file(path, other) for other in inputs):
                raise SceneProofError(f"the report {path} would overwrite an input")
            _check_replaceable(path)
        if self.html and Path(self.html).is_dir():
            _check_index(Path(self.html))
        for first, second in itertools.combinations(paths, 2):
            if is_same_file(first, second):
                raise SceneProofError(f"two reports cannot both be written to {first}")

    def write(self, report: Report, fail_on: Severity) -> None:
        """One that cannot be written does not cost the others."""
        failures = []
        paths = self.json, self.junit, self.markdown, self.html
        writers = _write_json, _write_junit, _write_markdown, self._write_html
        for path, write in zip(paths, writers, strict=True):
            try:
                if path:
                    write(str(path), report, fail_on)
            except SceneProofError as error:
                failures.append(str(error))
        if failures:
            raise SceneProofError("; ".join(failures))

    def _write_html(self, path: str, report: Report, fail_on: Severity) -> None:
        from ..reports import html_index, html_report

        if not (path.endswith(("/", os.sep)) or Path(path).is_dir()):
            write_report(Path(path), html_report.render(report, flags=self.flags))
            return
        written = set()
        for name, page in html_index.pages(report, self.flags):
            write_report(Path(path, name), page)
            written.add(Path(path, name))
        for stale in set(Path(path).glob(f"{html_index.PAGES}/*")) - written:
            if html_index.PAGE_NAME.fullmatch(stale.name):
                with contextlib.suppress(OSError):
                    stale.unlink()


def _write_json(path: str, report: Report, fail_on: Severity) -> None:
    write_report(Path(path), json_report.render(report))


def _write_junit(path: str, report: Report, fail_on: Severity) -> None:
    from ..reports import junit

    write_report(Path(path), junit.render(report, fail_on))


def _write_markdown(path: str, report: Report, fail_on: Severity) -> None:
    from ..reports import markdown

    write_report(Path(path), markdown.render(report))


def write_report(path: Path, text: str) -> None:
    _check_replaceable(path)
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


def _check_replaceable(path: Path) -> None:
    if path.is_file() and (
        path.name in (MANIFEST, CAPTURE_MANIFEST) or path.suffix.lower() in _ASSET_SUFFIXES
    ):
        raise SceneProofError(f"the report {path} would overwrite a file that is no report")


def _check_index(folder: Path) -> None:
    """The user named only the folder, and may not have thought of a page that is in it."""
    from ..reports.html_index import INDEX, PAGE_NAME, PAGES

    has_pages = any(PAGE_NAME.fullmatch(path.name) for path in folder.glob(f"{PAGES}/*"))
    if (folder / INDEX).exists() and not has_pages:
        raise SceneProofError(f"the report would overwrite {folder / INDEX}, which is no report")


def is_same_file(first: Path, second: Path) -> bool:
    try:
        return first.samefile(second)
    except OSError:
        return real_path(first) == real_path(second)
