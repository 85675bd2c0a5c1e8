"""The functions that `import sceneproof` offers. docs/python-api.md is their contract."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..core.engines.engine_choice import engine_choice
from ..core.errors import SceneProofError
from ..core.findings import FileStatus, Report, Severity
from .batch.batch_run import run_batch
from .batch.find_files import find_sources
from .process.job import ENGINES, J, Job, Source
from .verb_jobs import AcceptJob, ApproveJob, CompareJob, Export, ExportCheckJob, ValidateJob, export_format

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
    message: str = "",
    changes: Names | None = None,
    jobs: int | None = None,
    timeout_s: float | None = None,
    max_memory_mb: float | None = None,
    scheduler: str | None = None,
) -> None:
    """Store each file's look as its baseline. Raises SceneProofError, after the others, if one cannot be."""
    sources = _found([file, *more_files], baseline, "approve")
    if changes is not None and not (changes := _names(changes)):
        return
    job = _job(AcceptJob if changes else ApproveJob, locals() | {"is_shared_out": len(sources) > 1}, sources)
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
    jobs: int | None = None,
    timeout_s: float | None = None,
    max_memory_mb: float | None = None,
    scheduler: str | None = None,
) -> Report:
    """Run the checks. A file that cannot be read is an entry with the status "error", not an exception."""
    return _run(_job(ValidateJob, locals(), _found(files, baseline, "validate")), jobs, scheduler)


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
    return _run(_job(CompareJob, locals(), (Source(Path(other)),)))


def export_check(
    file: AnyPath,
    *,
    format: str | None = None,
    output: AnyPath | None = None,
    options: Mapping[str, object] | None = None,
    each: str | None = None,
    in_engine: str | None = None,
    project: AnyPath | None = None,
    objects: Names | None = None,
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
    game = engine_choice(in_engine, None if project is None else Path(project))
    export = Export(export_format(format, target), plain, output=target, each=each, engine=game)
    return _run(_job(ExportCheckJob, locals(), (Source(Path(file)),)))


def _found(files: Iterable[AnyPath], baseline: AnyPath | None, verb: str) -> tuple[Source, ...]:
    if sources := find_sources(map(Path, files), None if baseline is None else Path(baseline)):
        return sources
    raise SceneProofError(f"name the FILE to {verb}")


def _job(kind: type[J], arguments: Mapping[str, Any], sources: tuple[Source, ...]) -> J:
    """An argument fills the field of its name."""
    values = {name: value for name, value in arguments.items() if value is not None}
    if (fail_on := arguments.get("fail_on", Severity.ERROR)) not in (Severity.ERROR, Severity.WARNING):
        raise SceneProofError(f"fail_on is 'error' or 'warning', not {fail_on!r}")
    if (engine := values.get("engine")) not in (None, *ENGINES):
        raise SceneProofError(f"engine is {' or '.join(map(repr, ENGINES))}, not {engine!r}")
    for name in ("timeout_s", "max_memory_mb"):
        if not 0 < values.get(name, 1) < math.inf:
            raise SceneProofError(f"{name} is a number above 0, not {values[name]!r}")
    if "max_memory_mb" in values:
        values["max_memory_bytes"] = math.ceil(values["max_memory_mb"] * 2**20)
    values |= {name: convert(values[name]) for name, convert in _CONVERTERS.items() if name in values}
    return kind.of(values | {"sources": sources})


def _run(job: Job, jobs: int | None = 1, scheduler: str | None = None) -> Report:
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise SceneProofError(f"jobs is a whole number from 1 up, not {jobs!r}")
    job.check()
    with ExitStack() as undo:
        return run_batch(job, undo, jobs, scheduler)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _paths(paths: AnyPath | Iterable[AnyPath]) -> tuple[Path, ...]:
    return (Path(paths),) if isinstance(paths, str | os.PathLike) else tuple(map(Path, paths))


_CONVERTERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("objects", "only", "skip"), _names),
    **dict.fromkeys(("check_folders", "walkthroughs"), _paths),
    **dict.fromkeys(("baseline", "reference"), Path),
    "profile": os.fspath,
    "fail_on": Severity,
}
