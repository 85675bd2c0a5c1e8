"""The functions that `import sceneproof` offers. docs/python-api.md is their contract."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ..core.errors import SceneProofError
from ..core.findings import FileStatus, Report, Severity
from .job import Export, Job, Source, Verb, export_format
from .run import run_to_end

AnyPath = str | os.PathLike[str]
Names = str | Iterable[str]


def approve(
    file: AnyPath,
    *,
    baseline: AnyPath | None = None,
    objects: Names | None = None,
    scene: str | None = None,
    only: Names = (),
    skip: Names = (),
    profile: AnyPath | None = None,
    check_folders: Iterable[AnyPath] = (),
    use_cache: bool = True,
    allow_scripts: bool = False,
) -> None:
    """Store the file's look as its baseline. Raises SceneProofError if that cannot be done."""
    job = replace(
        _job(Verb.APPROVE, [file], scene, only, skip, profile),
        baseline=None if baseline is None else Path(baseline),
        objects=None if objects is None else _names(objects),
        check_folders=tuple(map(Path, check_folders)),
        use_cache=use_cache,
        allow_scripts=allow_scripts,
    )
    (result,) = _run(job).files
    if result.status is FileStatus.ERROR:
        crashes = "; ".join(f"{check.id} crashed with {check.reason}" for check in result.checks)
        raise SceneProofError(f"{result.path}: {result.error or crashes}")


def validate(
    *files: AnyPath,
    baseline: AnyPath | None = None,
    require_baseline: bool = False,
    objects: Names | None = None,
    scene: str | None = None,
    only: Names = (),
    skip: Names = (),
    profile: AnyPath | None = None,
    check_folders: Iterable[AnyPath] = (),
    fail_on: str = "error",
    use_cache: bool = True,
    allow_scripts: bool = False,
) -> Report:
    """Run the checks. A file that cannot be read is an entry with the status "error", not an exception."""
    job = replace(
        _job(Verb.VALIDATE, files, scene, only, skip, profile, fail_on),
        baseline=None if baseline is None else Path(baseline),
        require_baseline=require_baseline,
        objects=None if objects is None else _names(objects),
        check_folders=tuple(map(Path, check_folders)),
        use_cache=use_cache,
        allow_scripts=allow_scripts,
    )
    return _run(job)


def compare(
    reference: AnyPath,
    other: AnyPath,
    *,
    scene: str | None = None,
    only: Names = (),
    skip: Names = (),
    profile: AnyPath | None = None,
    fail_on: str = "error",
) -> Report:
    """Judge `other` with `reference` as its baseline, and store nothing."""
    job = _job(Verb.COMPARE, [other], scene, only, skip, profile, fail_on)
    return _run(replace(job, reference=Path(reference)))


def export_check(
    file: AnyPath,
    *,
    format: str | None = None,
    output: AnyPath | None = None,
    options: Mapping[str, object] | None = None,
    scene: str | None = None,
    only: Names = (),
    skip: Names = (),
    profile: AnyPath | None = None,
    fail_on: str = "error",
) -> Report:
    """Validate, export, import again and compare. `output` is written only if that passes."""
    target = None if output is None else Path(output)
    plain = {
        key: sorted(value) if isinstance(value, set) else value for key, value in (options or {}).items()
    }
    job = _job(Verb.EXPORT_CHECK, [file], scene, only, skip, profile, fail_on)
    return _run(replace(job, export=Export(export_format(format, target), plain, output=target)))


def _job(
    verb: Verb,
    files: Iterable[AnyPath],
    scene: str | None,
    only: Names,
    skip: Names,
    profile: AnyPath | None,
    fail_on: str = "error",
) -> Job:
    if fail_on not in (Severity.ERROR, Severity.WARNING):
        raise SceneProofError(f"fail_on is 'error' or 'warning', not {fail_on!r}")
    return Job(
        verb,
        tuple(Source(Path(file)) for file in files),
        scene=scene,
        only=_names(only),
        skip=_names(skip),
        profile=None if profile is None else os.fspath(profile),
        fail_on=Severity(fail_on),
    )


def _run(job: Job) -> Report:
    job.check()
    return run_to_end(job)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
