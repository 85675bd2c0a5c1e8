"""Runs every chosen check on one file; those against the baseline when there is one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ..core.baseline import Baseline
from ..core.errors import SceneProofError
from ..core.evidence import AGAINST_BASELINE, Need
from ..core.known import KnownFindings
from ..core.layout import Layout, match
from ..core.manifest import ApprovedScene, Manifest
from ..core.wording import listed
from .comparison import aligned, narrowed
from .job import Event, Job, Progress, Source
from .judging import Judge
from .opened import OpenedFile
from .provenance import allow_for_another_blender
from .rules import rules_for
from .scope import scope_of
from .stock import take_stock
from .sweeping import judge_looks


def validate(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    baseline = Baseline(job.baseline_folder(source))
    # Opening leaves a core idle. Blender crashes if a thread runs beside a context override, so this one ends
    # before the survey, and before any importer or script starts.
    with ThreadPoolExecutor(1) as reader:
        manifest = reader.submit(_verified_manifest, baseline)
        if job.allow_scripts or source.path.suffix.lower() != ".blend":
            reader.shutdown()
        opened = OpenedFile(job, source, scratch)
    if job.baseline and not baseline.exists:
        raise SceneProofError(f"there is no baseline in {baseline.folder}")
    yield from _validate(opened, baseline, manifest.result())


def _verified_manifest(baseline: Baseline) -> Manifest:
    manifest = baseline.read() if baseline.exists else Manifest()
    baseline.verify(manifest)
    return manifest


def _validate(opened: OpenedFile, baseline: Baseline, manifest: Manifest) -> Iterator[Event]:
    job = opened.job
    opened.prefer_approved_scene(manifest)
    approved = opened.approved_scene(manifest)
    judge = Judge(rules_for(job, opened.path), job.fail_on, job.illustrate)
    if approved is None:
        reason = "this scene was never approved" if manifest.scenes else "there is no baseline"
        if job.require_baseline:
            raise SceneProofError(f"{reason} in {baseline.folder}")
        if judge.needs & AGAINST_BASELINE:
            judge.notes.append(f"Nothing was compared: {reason}.")
        judge.skip(AGAINST_BASELINE, reason)
    elif opened.go_to_frame(approved.frame):
        judge.notes.append(f"It was judged at frame {approved.frame}, where it was approved.")
    if approved and judge.needs & AGAINST_BASELINE:
        allow_for_another_blender(opened, approved.provenance, judge)

    yield Progress("Reading the scene")
    if approved:
        opened.settle()
    # A known finding follows its object through a rename, and unchanged shadows are known by fingerprints.
    recalls = approved and (approved.known or judge.needs & Need.SHADOWS)
    needs = judge.needs | Need.LAYOUT if recalls else judge.needs
    scene = opened.survey(needs)
    scene = replace(
        scene, scope=scope_of(job.objects, scene, approved.names if approved else (), job.may_be_gone)
    )
    if not scene.subjects and opened.other_scenes:
        others = listed(opened.other_scenes)
        judge.notes.append(f"The scene '{scene.name}' shows nothing. The file also has {others}.")
    if approved and needs & AGAINST_BASELINE:
        opened.shadow_verdict = approved.shadows
        if judge.needs & Need.LAYOUT and approved.lighting:
            scene = opened.with_sky(scene, approved.lighting if job.use_cache else None)
        scene = replace(scene, clearances=opened.clearances(approved))
        layout = match(approved.objects, scene, approved.lighting)
        known = KnownFindings(approved.known, layout.new_names, "Already there at approval.")
        yield from take_stock(opened, scene, judge, known if job.excuse_known else None)
        if judge.needs & AGAINST_BASELINE:
            yield from _compare(opened, baseline, approved, layout, judge)
    else:
        yield from take_stock(opened, scene, judge)
    yield judge.report(opened.path)


def _compare(
    opened: OpenedFile, baseline: Baseline, approved: ApprovedScene, layout: Layout, judge: Judge
) -> Iterator[Event]:
    yield Progress("Matching objects")
    look = lru_cache(maxsize=4)(baseline.look)
    layout = replace(layout, approved_surface=lambda entry: look(entry.look).surface if entry.look else None)
    layout = aligned(narrowed(layout))
    yield from judge.run(Need.LAYOUT, layout)
    if layout.pairs and not any(pair.entry.look for pair in layout.pairs):
        judge.skip(Need.SWEEP, "the baseline was approved without shapes and colours")
    if judge.needs & Need.SWEEP:
        yield from judge_looks(opened, baseline, approved, layout, look, judge)
