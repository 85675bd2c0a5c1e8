"""Runs every chosen check on one file; those against the baseline when there is one."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..core.baseline import Baseline, Manifest
from ..core.errors import SceneProofError, describe
from ..core.evidence import AGAINST_BASELINE, Need
from ..core.known import KnownFindings
from ..core.layout import Layout, match
from ..core.look import Look
from ..core.wording import count, listed
from .comparison import aligned, narrowed, revision_of, suspects_in
from .job import Event, Job, Progress, Source
from .judging import Judge
from .opened import OpenedFile
from .rules import rules_for
from .scope import scope_of
from .stock import take_stock


def validate(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    baseline = Baseline(job.baseline_folder(source))
    manifest = _read_manifest(job, baseline)
    opened.prefer_approved_scene(manifest)
    approved = opened.approved_scene(manifest)
    judge = Judge(rules_for(job, source.path), job.fail_on, job.illustrate)
    notes = judge.notes
    if approved is None:
        reason = "this scene was never approved" if manifest.scenes else "there is no baseline"
        if job.require_baseline:
            raise SceneProofError(f"{reason} in {baseline.folder}")
        if judge.needs & AGAINST_BASELINE:
            notes.append(f"Nothing was compared: {reason}.")
        judge.skip(AGAINST_BASELINE, reason)
    elif opened.go_to_frame(approved.frame):
        notes.append(f"It was judged at frame {approved.frame}, where it was approved.")

    yield Progress("Reading the scene")
    # A known finding follows its object through a rename, which takes the layout.
    needs = judge.needs | Need.LAYOUT if approved and approved.known else judge.needs
    scene = opened.survey(needs)
    scene = replace(
        scene, scope=scope_of(job.objects, scene, approved.objects if approved else (), job.may_be_gone)
    )
    if not scene.subjects and opened.other_scenes:
        others = listed(opened.other_scenes)
        notes.append(f"The scene '{scene.name}' shows nothing. The file also has {others}.")
    if approved and needs & AGAINST_BASELINE:
        layout = match(approved.objects, scene)
        known = KnownFindings(approved.known, layout.new_names, "Already there at approval.")
        yield from take_stock(opened, scene, judge, known if job.excuse_known else None)
        notes += yield from _compare(
            opened, layout, lru_cache(maxsize=4)(baseline.look), judge, job.use_cache
        )
    else:
        yield from take_stock(opened, scene, judge)
    yield judge.report(source.path)


def _read_manifest(job: Job, baseline: Baseline) -> Manifest:
    if not baseline.exists:
        if job.baseline:
            raise SceneProofError(f"there is no baseline in {baseline.folder}")
        return Manifest()
    manifest = baseline.read()
    baseline.verify(manifest)
    return manifest


def _compare(
    opened: OpenedFile, layout: Layout, look: Callable[[str], Look], judge: Judge, use_cache: bool
) -> Generator[Event, None, list[str]]:
    if not judge.needs & AGAINST_BASELINE:
        return []
    yield Progress("Matching objects")
    layout = replace(layout, approved_surface=lambda entry: look(entry.look).surface if entry.look else None)
    layout = aligned(narrowed(layout))
    yield from judge.run(Need.LAYOUT, layout)
    unswept = [pair.subject.name for pair in layout.pairs if not pair.entry.look]
    if unswept and len(unswept) == len(layout.pairs):
        judge.skip(Need.SWEEP, "the baseline was approved without shapes and colours")
    if not judge.needs & Need.SWEEP:
        return []
    suspects = suspects_in(layout, use_cache)
    for done, group in enumerate(suspects):
        name = group[0].subject.name
        yield Progress(f"Sweeping {name}", done, len(suspects))
        try:
            revision = revision_of(opened.studio, look(str(group[0].entry.look)), group, layout.scene.units)
        except RuntimeError as error:
            judge.fail(Need.SWEEP, f"'{name}' could not be rendered: {describe(error)}")
        else:
            yield from judge.run(Need.SWEEP, revision)
    compared = count(len(layout.pairs) - len(unswept), "object")
    notes = [f"Compared {compared} with the baseline, in {count(len(suspects), 'sweep')}."]
    if unswept:
        notes.append(f"No shape or colour was ever approved for {listed(unswept)}.")
    return notes
