"""Covers every scene of a file that has content or was approved, and makes one report of them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeVar

from ...capture.files import loading
from ...core.baseline.layout import Layout
from ...core.baseline.manifest import ApprovedObject
from ...core.findings import FileReport, Finding
from ...core.review.change_ids import timed_edit
from ...core.scene.rendered_scene import Scene
from ...core.verdict import merged
from ...core.wording import Units
from ..process.job import BaselineJob, CheckJob, Event
from .check_runner import CheckRunner
from .file_with_baseline import FileWithBaseline
from .rules import rules_for

J = TypeVar("J", bound=CheckJob)


def is_whole_file(job: CheckJob) -> bool:
    return job.scene is None and job.objects is None


def scene_jobs(opened: FileWithBaseline) -> list[BaselineJob]:
    """One for each scene to cover. The scene on screen comes first."""
    job = opened.job
    if job.scene is not None or len(opened.scene_names) == 1:
        return [replace(job, scene=opened.scene_name)]
    holds: dict[str, set[str]] = {}
    for name in dict.fromkeys([opened.scene_name, *opened.scene_names]):
        baseline = opened.baseline_of(name)
        manifest = baseline.read(despite_conflict=True) if baseline.has_manifest else None
        approved = manifest and opened.approved_scene(manifest, name)
        if approved or loading.has_content(name):
            holds[name] = loading.object_names(name) | (approved.names if approved else set())
    return jobs_for(job, holds or {opened.scene_name: set()})


def jobs_for(job: J, holds: dict[str, set[str]]) -> list[J]:
    """One for each scene that holds any of the job's objects."""
    if job.objects is None:
        return [replace(job, scene=name) for name in holds]
    # A name that no scene has stays in every job, which refuses it.
    unknown = set(job.objects).difference(*holds.values())
    jobs = (
        replace(job, scene=scene, objects=tuple(n for n in job.objects if n in names or n in unknown))
        for scene, names in holds.items()
    )
    return [job for job in jobs if job.objects] or [replace(job, scene=next(iter(holds)))]


def each_scene(
    opened: FileWithBaseline, work: Callable[[FileWithBaseline], Iterator[Event]]
) -> dict[str, Iterator[Event]]:
    """The events of `work` on each scene, to be read in order. Work spoils the file, so each reopens it."""

    def events(job: CheckJob, is_first: bool) -> Iterator[Event]:
        file = opened.for_job(job, is_fresh=is_first)
        for event in work(file):
            if isinstance(event, FileReport):
                event = replace(event, notes=(*event.notes, *file.baseline_notes(str(job.scene))))
            yield event

    return {str(job.scene): events(job, not index) for index, job in enumerate(scene_jobs(opened))}


def as_one_file(scenes: dict[str, Iterator[Event]]) -> Iterator[Event]:
    """A fault of an object that several scenes share is told once."""
    reports: list[FileReport] = []
    told: set[object] = set()
    for scene, events in scenes.items():
        earlier = frozenset(told)
        for event in events:
            if isinstance(event, FileReport):
                taken = {name for report in reports for name in report.measures}
                reports.append(_about(scene, event, taken) if len(scenes) > 1 else event)
            elif not isinstance(event, Finding) or len(scenes) == 1:
                yield event
            else:
                told.add(key := (_fault_of(event, scene), event.severity))
                if key not in earlier:
                    yield replace(event, scene=scene)
    yield merged(reports)


def _fault_of(finding: Finding, scene: str) -> tuple[object, ...]:
    if finding.topic and not finding.is_approvable:
        # Such as a lost file, which an edit and its shot each miss by another check.
        return finding.object, finding.topic, finding.cause
    return timed_edit(finding) or (finding.check, finding.object or scene, finding.message)


def all_gone(
    job: CheckJob, path: Path, scene: str, objects: dict[str, ApprovedObject], gone: Literal["scene", "file"]
) -> Iterator[Event]:
    runner = CheckRunner(job, rules_for(job, path, Layout))
    layout = Layout(Scene(scene, Units(), 1, ()), (), objects, (), gone=gone)
    yield from runner.exit.admit(runner.findings(layout) if objects else ())
    yield runner.report(path)


def _about(scene: str, report: FileReport, taken: Collection[str]) -> FileReport:
    return replace(
        report,
        notes=tuple(f"Scene '{scene}': {note}" for note in report.notes or ("It was checked.",)),
        measures={n.replace(".", f".{scene}.", n in taken): value for n, value in report.measures.items()},
        figures=tuple(replace(figure, title=f"{scene}: {figure.title}") for figure in report.figures),
    )
