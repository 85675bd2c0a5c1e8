"""The functions that `import sceneproof` offers. docs/python-api.md is their contract."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from ..core.errors import SceneProofError
from ..core.findings import FileStatus, Report, Severity
from .batch.batch_run import run_batch
from .batch.find_files import find_sources
from .process.job import ENGINES, Export, Job, Source, Verb, export_format

AnyPath = str | os.PathLike[str]
Names = str | Iterable[str]


def approve(
    file: AnyPath,
    *more_files: AnyPath,
    baseline: AnyPath | None = None,
    objects: Names | None = None,
    scene: str | None = None,
    only: Names = (),
    skip: Names = (),
    profile: AnyPath | None = None,
    check_folders: Iterable[AnyPath] = (),
    use_cache: bool = True,
    allow_scripts: bool = False,
    engine: str | None = None,
    walkthroughs: Iterable[AnyPath] = (),
    learn: bool = False,
    jobs: int = 1,
    timeout_s: float | None = None,
    max_memory_mb: float | None = None,
    scheduler: str | None = None,
) -> None:
    """Store each file's look as its baseline. Raises SceneProofError, after the others, if one cannot be."""
    job = replace(
        _job(Verb.APPROVE, [file, *more_files], scene, only, skip, profile),
        learn=learn,
        baseline=None if baseline is None else Path(baseline),
        objects=None if objects is None else _names(objects),
        check_folders=tuple(map(Path, check_folders)),
        use_cache=use_cache,
        allow_scripts=allow_scripts,
    )
    job = _limited(_viewed(job, engine, walkthroughs), timeout_s, max_memory_mb)
    failures = []
    for result in _run(job, jobs, scheduler).files:
        if result.status is FileStatus.ERROR:
            crashes = "; ".join(f"{check.id} crashed with {check.reason}" for check in result.checks)
            failures.append(f"{result.path}: {result.error or crashes}")
    if failures:
        raise SceneProofError("; ".join(failures))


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
    engine: str | None = None,
    walkthroughs: Iterable[AnyPath] = (),
    jobs: int = 1,
    timeout_s: float | None = None,
    max_memory_mb: float | None = None,
    scheduler: str | None = None,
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
    return _run(_limited(_viewed(job, engine, walkthroughs), timeout_s, max_memory_mb), jobs, scheduler)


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


def _viewed(job: Job, engine: str | None, walkthroughs: Iterable[AnyPath]) -> Job:
    if engine not in (None, *ENGINES):
        raise SceneProofError(f"engine is {' or '.join(map(repr, ENGINES))}, not {engine!r}")
    paths = [walkthroughs] if isinstance(walkthroughs, str | os.PathLike) else walkthroughs
    return replace(job, engine=engine, walkthroughs=tuple(map(Path, paths)))


def _limited(job: Job, timeout_s: float | None, max_memory_mb: float | None) -> Job:
    for name, limit in (("timeout_s", timeout_s), ("max_memory_mb", max_memory_mb)):
        if limit is not None and not 0 < limit < math.inf:
            raise SceneProofError(f"{name} is a number above 0, not {limit!r}")
    cap = None if max_memory_mb is None else math.ceil(max_memory_mb * 2**20)
    return replace(job, timeout_s=timeout_s, max_memory_bytes=cap)


def _run(job: Job, jobs: int = 1, scheduler: str | None = None) -> Report:
    if not isinstance(jobs, int) or jobs < 1:
        raise SceneProofError(f"jobs is a whole number from 1 up, not {jobs!r}")
    if job.verb in (Verb.APPROVE, Verb.VALIDATE):
        job = replace(job, sources=find_sources((source.path for source in job.sources), job.baseline))
    job.check()
    with ExitStack() as undo:
        return run_batch(job, undo, jobs, scheduler)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
