"""Runs every chosen check on one file; those against the baseline when there is one."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

from ..core.baseline import Baseline, Manifest
from ..core.errors import SceneProofError, describe
from ..core.evidence import AGAINST_BASELINE, Need
from ..core.findings import FileReport
from ..core.known import KnownFindings
from ..core.wording import count, listed
from .comparison import Comparison
from .job import Event, Job, Progress, Source
from .judging import Judge
from .opened import OpenedFile
from .rules import rules_for
from .scope import scope_of


def validate(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    baseline = Baseline(job.baseline_folder(source))
    manifest = _read_manifest(job, baseline)
    opened.prefer_approved_scene(manifest)
    approved = opened.approved_scene(manifest)
    judge, notes = Judge(rules_for(job, source.path), job.fail_on), []
    if approved is None:
        reason = "this scene was never approved" if manifest.scenes else "there is no baseline"
        if job.require_baseline:
            raise SceneProofError(f"{reason} in {baseline.folder}")
        if judge.needs & AGAINST_BASELINE:
            notes.append(f"Nothing was compared: {reason}.")
        judge.skip(AGAINST_BASELINE, reason)

    yield Progress("Reading the scene")
    # A known finding follows its object through a rename, which takes the layout.
    needs = judge.needs | Need.LAYOUT if approved and approved.known else judge.needs
    scene = opened.survey(needs)
    scene = replace(scene, scope=scope_of(job.objects, scene, approved.objects if approved else ()))
    if not scene.subjects and opened.other_scenes:
        notes.append(
            f"The scene '{scene.name}' shows nothing. The file also has {listed(opened.other_scenes)}."
        )
    known = None
    if approved and needs & AGAINST_BASELINE:
        comparison = Comparison(baseline, approved, scene, job.use_cache)
        known = KnownFindings(approved.known, comparison.layout.new_names, "Already there at approval.")
    yield from judge.inspect(scene, known)
    if approved and judge.needs & AGAINST_BASELINE:
        comparison.narrow(scene.scope)
        notes += yield from _compare(opened, comparison, judge)
    yield FileReport(str(source.path), judge.status, judge.results, notes=tuple(notes))


def _read_manifest(job: Job, baseline: Baseline) -> Manifest:
    if not baseline.exists:
        if job.baseline:
            raise SceneProofError(f"there is no baseline in {baseline.folder}")
        return Manifest()
    manifest = baseline.read()
    baseline.verify(manifest)
    return manifest


def _compare(opened: OpenedFile, comparison: Comparison, judge: Judge) -> Generator[Event, None, list[str]]:
    yield Progress("Matching objects")
    comparison.align()
    yield from judge.run(Need.LAYOUT, comparison.layout)
    pairs = comparison.layout.pairs
    unswept = [pair.subject.name for pair in pairs if not pair.entry.look]
    if unswept and len(unswept) == len(pairs):
        judge.skip(Need.SWEEP, "the baseline was approved without shapes and colours")
    if not judge.needs & Need.SWEEP:
        return []
    suspects = comparison.suspects()
    for done, group in enumerate(suspects):
        name = group[0].subject.name
        yield Progress(f"Sweeping {name}", done, len(suspects))
        try:
            revision = comparison.revision(opened, group)
        except RuntimeError as error:
            judge.fail(Need.SWEEP, f"'{name}' could not be rendered: {describe(error)}")
        else:
            yield from judge.run(Need.SWEEP, revision)
    compared = count(len(pairs) - len(unswept), "object")
    notes = [f"Compared {compared} with the baseline, in {count(len(suspects), 'sweep')}."]
    if unswept:
        notes.append(f"No shape or colour was ever approved for {listed(unswept)}.")
    return notes
