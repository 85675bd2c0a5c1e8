"""Runs every chosen check on one file; those against the baseline when there is one."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from ...core.baseline.acceptance import excuse_accepted
from ...core.baseline.baseline_folder import MANIFEST, Baseline, default_folder
from ...core.baseline.known_findings import KnownFindings
from ...core.baseline.layout import Layout, match
from ...core.baseline.manifest import ApprovedScene, Manifest
from ...core.baseline.versions import baseline_for
from ...core.errors import SceneProofError
from ...core.scene.rendered_scene import AGAINST_BASELINE, Need, Scene
from ...core.wording import Units, listed
from ..checking.blender_upgrade import allow_for_another_blender
from ..checking.check_runner import CheckRunner
from ..checking.comparison import aligned, narrowed
from ..checking.each_scene import as_one_file, each_scene, is_whole_file
from ..checking.rules import rules_for
from ..checking.scope import scope_of
from ..checking.withholding import why_unpictured
from ..process.job import Event, Job, Progress, Source
from ..process.opened_file import OpenedFile
from ..stages.appearance_stage import judge_looks
from ..stages.scene_stage import take_stock


def validate(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    likely = Baseline(job.baseline or baseline_for(source.path))
    if source.is_gone:
        yield from _gone(job, source.path, likely.read(), "file")
        return
    # Opening leaves a core idle. Blender crashes if a thread runs beside a context override, so this one ends
    # before the survey, and before any importer or script starts.
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(_verified_manifest, likely)
        if job.allow_scripts or source.path.suffix.lower() != ".blend":
            reader.shutdown()
        opened = OpenedFile(job, source, scratch)
    if job.baseline and not likely.exists:
        raise SceneProofError(f"there is no baseline in {likely.folder}")

    def read(opened: OpenedFile) -> tuple[Baseline, Manifest]:
        baseline = opened.baseline_of(opened.scene_name)
        is_likely = baseline.folder == likely.folder
        return (likely, ahead.result()) if is_likely else (baseline, _verified_manifest(baseline))

    scenes = each_scene(opened, lambda opened: _validate(opened, *read(opened), is_named=bool(job.scene)))
    if is_whole_file(job):
        manifest = read(opened)[1]
        for name in opened.deleted_scenes(manifest):
            scenes[name] = _gone(job, source.path, Manifest({name: manifest.scenes[name]}), "scene")
    yield from as_one_file(scenes)


def _verified_manifest(baseline: Baseline) -> Manifest:
    manifest = baseline.read() if baseline.exists else Manifest()
    baseline.verify(manifest)
    return manifest


def _gone(job: Job, path: Path, manifest: Manifest, gone: Literal["scene", "file"]) -> Iterator[Event]:
    runner = CheckRunner(rules_for(job, path), job.fail_on)
    runner.skip(~Need.LAYOUT, f"the {gone} is gone", is_moot=gone == "file")
    missing = {name: entry for scene in manifest.scenes.values() for name, entry in scene.objects.items()}
    if missing:
        nothing = Scene(next(iter(manifest.scenes)), Units("METRIC", 1), 1, ())
        yield from runner.run(Need.LAYOUT, Layout(nothing, (), missing, (), gone=gone))
    yield runner.report(path)


def _without_baseline(
    opened: OpenedFile, baseline: Baseline, manifest: Manifest, runner: CheckRunner, is_named: bool
) -> None:
    reason = "this scene was never approved" if manifest.scenes else "there is no baseline"
    saved = opened.saved_baseline(opened.scene_name)
    if saved and saved != baseline.folder and os.path.exists(saved / MANIFEST):  # noqa: PTH110
        reason = f"its Baseline Folder {saved} lies outside the project. To use it, pass it as --baseline"
        runner.fail(AGAINST_BASELINE, reason)
    elif not opened.job.require_baseline:
        runner.notes += [f"Nothing was compared: {reason}."] * bool(runner.needs & AGAINST_BASELINE)
        runner.skip(AGAINST_BASELINE, reason)
    elif is_named or not (manifest.scenes and runner.needs & AGAINST_BASELINE):
        raise SceneProofError(f"{reason} in {baseline.folder}")
    else:
        # The findings of the other scenes are still worth reading.
        runner.fail(AGAINST_BASELINE, f"the scene '{opened.scene_name}' was never approved")
    runner.drop(AGAINST_BASELINE)


def _validate(opened: OpenedFile, baseline: Baseline, manifest: Manifest, is_named: bool) -> Iterator[Event]:
    job, approved = opened.job, opened.approved_scene(manifest)
    unpictured = why_unpictured(job, opened.path, approved.provenance.outside) if approved else ""
    runner = CheckRunner(rules_for(job, opened.path), job.fail_on, job.illustrate and not unpictured)
    runner.notes += filter(None, [unpictured])
    if approved and not job.baseline and baseline.folder != default_folder(opened.path):
        runner.notes.append(f"The baseline {baseline.folder} served.")
    if approved is None:
        _without_baseline(opened, baseline, manifest, runner, is_named)
    elif opened.go_to_frame(approved.frame):
        runner.notes.append(f"It was judged at frame {approved.frame}, where it was approved.")
    if approved and runner.needs & AGAINST_BASELINE:
        allow_for_another_blender(opened, approved.provenance, runner)

    yield Progress("Reading the scene")
    if approved:
        opened.settle()
    # A known finding follows its object through a rename, and unchanged shadows are known by fingerprints.
    recalls = approved and (approved.known or runner.needs & Need.SHADOWS)
    needs = runner.needs | Need.LAYOUT if recalls else runner.needs
    scene = opened.survey(needs)
    scene = replace(
        scene, scope=scope_of(job.objects, scene, approved.names if approved else (), job.may_be_gone)
    )
    if not scene.objects and len(opened.scene_names) > 1:
        runner.notes.append(
            f"The scene '{scene.name}' shows nothing. The file has {listed(opened.scene_names)}."
        )
    if approved and needs & AGAINST_BASELINE:
        opened.shadow_verdict = approved.shadows
        if runner.needs & Need.LAYOUT and approved.lighting:
            scene = opened.with_sky(scene, approved.lighting if job.use_cache else None)
        scene = replace(scene, clearances=opened.clearances(approved))
        layout = match(approved.objects, scene, approved.lighting)
        known = KnownFindings(approved.known, layout.new_names, "Already there at approval.")
        yield from take_stock(opened, scene, runner, known if job.excuse_known else None)
        if runner.needs & AGAINST_BASELINE:
            yield from _compare(opened, baseline, approved, layout, runner)
    else:
        yield from take_stock(opened, scene, runner)
    yield runner.report(opened.path)


def _compare(
    opened: OpenedFile, baseline: Baseline, approved: ApprovedScene, layout: Layout, runner: CheckRunner
) -> Iterator[Event]:
    yield Progress("Matching objects")
    look = lru_cache(maxsize=4)(baseline.look)
    layout = replace(layout, approved_surface=lambda entry: look(entry.look).surface if entry.look else None)
    layout = aligned(narrowed(layout))
    yield from runner.run(Need.LAYOUT, layout)
    if layout.pairs and not any(pair.entry.look for pair in layout.pairs):
        runner.skip(Need.SWEEP, "the baseline was approved without shapes and colours")
    if runner.needs & Need.SWEEP:
        runner.excuse(Need.SWEEP, excuse_accepted(layout))
        yield from judge_looks(opened, baseline, approved, layout, look, runner)
