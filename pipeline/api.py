"""The functions that `import sceneproof` offers. docs/python-api.md is their contract."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import SceneProofError
from ..core.findings import Report, Severity
from .job import Job, Source, Verb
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
    job = Job(
        Verb.APPROVE,
        (Source(Path(file)),),
        baseline=None if baseline is None else Path(baseline),
        scene=scene,
        objects=None if objects is None else _names(objects),
        only=_names(only),
        skip=_names(skip),
        profile=None if profile is None else os.fspath(profile),
        check_folders=tuple(map(Path, check_folders)),
        use_cache=use_cache,
        allow_scripts=allow_scripts,
    )
    (result,) = _run(job).files
    if result.error:
        raise SceneProofError(f"{result.path}: {result.error}")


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
    if fail_on not in (Severity.ERROR, Severity.WARNING):
        raise SceneProofError(f"fail_on is 'error' or 'warning', not {fail_on!r}")
    job = Job(
        Verb.VALIDATE,
        tuple(Source(Path(file)) for file in files),
        baseline=None if baseline is None else Path(baseline),
        require_baseline=require_baseline,
        scene=scene,
        objects=None if objects is None else _names(objects),
        only=_names(only),
        skip=_names(skip),
        profile=None if profile is None else os.fspath(profile),
        check_folders=tuple(map(Path, check_folders)),
        fail_on=Severity(fail_on),
        use_cache=use_cache,
        allow_scripts=allow_scripts,
    )
    return _run(job)


def _run(job: Job) -> Report:
    job.check()
    return run_to_end(job)


def _names(names: Names) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
