"""Runs every chosen check on one file; those against the baseline when there is one."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from ...core.baseline.baseline_folder import MANIFEST, Baseline, default_folder
from ...core.baseline.known_findings import KnownFindings
from ...core.baseline.layout import Comparison, Layout, match
from ...core.baseline.manifest import MOTION, Manifest
from ...core.baseline.versions import baseline_for, nearest_baseline
from ...core.errors import SceneProofError
from ...core.io.project import is_inside, project_folder
from ...core.properties.ledger import Ledger
from ...core.review.change_ids import file_prefix
from ...core.scene.rendered_scene import Detail, Scene
from ...core.wording import listed
from ...detectors.registry import all_checks
from ..animation.motion_recall import verdict_records
from ..approval.validation_keeper import keeping
from ..checking.blender_upgrade import allow_for_another_blender, is_approved_file, provenance_of
from ..checking.check_runner import CheckRunner
from ..checking.each_scene import all_gone, as_one_file, each_scene, is_whole_file
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.reference import BaselineReference, Reference
from ..checking.rules import rules_for
from ..checking.scope import scope_of
from ..checking.stage import evidence_of, run_stages, stages_for
from ..checking.withholding import why_unpictured
from ..process.job import Event, Progress, Source
from ..process.opened_file import OpenScene
from ..stages.properties_stage import PROPERTIES, ledger_for
from ..verb_jobs import ValidateJob


def validate(job: ValidateJob, source: Source, scratch: Path) -> Iterator[Event]:
    likely = Baseline(job.baseline or baseline_for(source.path), source.path)
    if source.is_gone:
        objects = {
            name: obj for scene in likely.read().scenes.values() for name, obj in scene.objects.items()
        }
        yield from all_gone(job, source.path, "", objects, "file")
        return
    # Opening leaves a core idle. Blender crashes if a thread runs beside a context override, so this one ends
    # before the scene is read, and before any importer or script starts.
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(_verified_manifest, likely)
        reader.submit(all_checks)
        if job.allow_scripts or source.path.suffix.lower() != ".blend":
            reader.shutdown()
        opened = FileWithBaseline(job, source, scratch)
    if job.baseline and not likely.exists:
        raise SceneProofError(f"there is no baseline in {likely.folder}")

    def read(opened: FileWithBaseline) -> tuple[Baseline, Manifest]:
        baseline = opened.baseline_of(opened.scene_name)
        is_likely = baseline.folder == likely.folder
        return (likely, ahead.result()) if is_likely else (baseline, _verified_manifest(baseline))

    scenes = each_scene(opened, lambda opened: _validate(job, opened, *read(opened)))
    if is_whole_file(job):
        manifest = read(opened)[1]
        for name in sorted(manifest.scenes.keys() - opened.approved_names(manifest).values()):
            scenes[name] = all_gone(job, source.path, name, manifest.scenes[name].objects, "scene")
    yield from as_one_file(scenes)


def _verified_manifest(baseline: Baseline) -> Manifest:
    manifest = baseline.read() if baseline.exists else Manifest()
    baseline.verify(manifest)
    return manifest


def _without_baseline(
    job: ValidateJob, opened: FileWithBaseline, baseline: Baseline, manifest: Manifest, runner: CheckRunner
) -> None:
    reason = "this scene was never approved" if manifest.scenes else "there is no baseline"
    saved = None if job.baseline else opened.saved_baseline(opened.scene_name)
    checks = runner.checks(Comparison)
    runner.skip(checks, reason)
    near = None if manifest.scenes else nearest_baseline(opened.path)
    hint = f". If {near} is this file's, pass it as --baseline" if near else ""
    is_outside = saved and not is_inside(saved, project_folder(opened.path))
    if saved and is_outside and os.path.exists(saved / MANIFEST):  # noqa: PTH110
        runner.fail(
            checks, f"its Baseline Folder {saved} lies outside the project. To use it, pass it as --baseline"
        )
    elif not job.scene and _was_passed_over(opened, manifest):
        runner.skip(runner.checks(object), reason)
        runner.notes.append(
            "Its approval left this scene out, and it has not changed since. Approve it again."
        )
    elif not job.require_baseline:
        runner.notes += [f"Nothing was compared: {reason}{hint}."] * bool(checks)
    elif job.scene or not (manifest.scenes and checks):
        raise SceneProofError(f"{reason} in {baseline.folder}{hint}")
    else:
        # The findings of the other scenes are still worth reading.
        runner.fail(checks, f"the scene '{opened.scene_name}' was never approved")


def _was_passed_over(opened: FileWithBaseline, manifest: Manifest) -> bool:
    """Whether this very glTF file was approved, when only its default scene could be."""
    approved = {scene.provenance.files for scene in manifest.scenes.values()} - {""}
    return (
        bool(approved) and opened.path.suffix.lower() != ".blend" and provenance_of(opened).files in approved
    )


def _remember(opened: FileWithBaseline, name: str, scene: Scene, reference: BaselineReference) -> None:
    """What only the approving computer has cached, so that a clone is as quick the second time."""
    approved, ledger = reference.approved, reference.ledger
    searches, records = scene.search_cache.with_approved(), approved.records
    if MOTION not in records and ledger.is_recorded and not (ledger.changes or ledger.new_names):
        verdict = verdict_records(opened.motion_verdict, records, approved.frame)
        records = records | ({MOTION: verdict} if verdict else {})
    if (searches, records.keys()) != (approved.clean_searches, approved.records.keys()):
        reference.baseline.remember(name, replace(approved, clean_searches=searches, records=records))


def _validate(
    job: ValidateJob, opened: FileWithBaseline, baseline: Baseline, manifest: Manifest
) -> Iterator[Event]:
    approved = opened.approved_scene(manifest)
    stages = stages_for(OpenScene, BaselineReference, job.sweeps_only)
    unpictured = why_unpictured(job, opened.path, approved.provenance.outside) if approved else ""
    runner = CheckRunner(opened.job, rules_for(job, opened.path, evidence_of(stages)), not unpictured)
    runner.notes += filter(None, [unpictured])
    yield Progress("Reading the scene")
    known = opened.known_elsewhere(manifest, approved)
    if approved is None:
        _without_baseline(job, opened, baseline, manifest, runner)
        scene, reference = opened.read(runner.details | (Detail.LOOKS if known else Detail.NONE)), Reference()
        if known and job.excuse_known:
            objects = {name: obj for other in manifest.scenes.values() for name, obj in other.objects.items()}
            runner.exit.known = KnownFindings(
                known, match(objects, scene).new_names, "Already there at approval."
            )
        scene = replace(scene, scope=scope_of(opened.job.objects, scene, (), job.may_be_gone))
    else:
        if not job.baseline and baseline.folder != default_folder(opened.path):
            runner.notes.append(f"The baseline {baseline.folder} served.")
        is_same_file = bool(
            job.use_cache and runner.checks(Comparison) and is_approved_file(opened, approved)
        )
        if opened.go_to_frame(approved.frame):
            runner.notes.append(f"It was judged at frame {approved.frame}, where it was approved.")
        if runner.checks(Comparison):
            allow_for_another_blender(opened, approved.provenance, runner)
        # Fingerprints also follow a known finding through a rename, and tell that shadows are unchanged.
        with_sky = bool(approved.lighting and runner.checks(Layout))
        scene = opened.read_against(approved, runner.details | Detail.LOOKS, with_sky)
        approved = replace(approved, known=(*approved.known, *known))
        reference = BaselineReference(baseline, approved, scene, job.excuse_known)
        reference.swept_elsewhere, reference.file_prefix = job.swept_elsewhere, file_prefix(opened.path)
        if runner.checks(Comparison):
            records = approved.records.get(PROPERTIES)
            reference.is_same_file = is_same_file
            reference.ledger = (
                Ledger((), scene.scope)
                if is_same_file
                else ledger_for(OpenScene(opened, scene), records, reference.whole.new_names)
            )
    if not scene.objects and len(opened.scene_names) > 1 and not opened.is_edit:
        runner.notes.append(
            f"The scene '{scene.name}' shows nothing. The file has {listed(opened.scene_names)}."
        )
    events = run_stages(stages, OpenScene(opened, scene), reference, runner)
    if job.keep_in and isinstance(reference, BaselineReference):
        approved_as = opened.approved_names(manifest)[opened.scene_name]
        events = keeping(events, job.keep_in, opened, reference, approved_as, runner)
    yield from events
    if job.use_cache and isinstance(reference, BaselineReference) and scene.scope is None:
        _remember(opened, opened.approved_names(manifest)[opened.scene_name], scene, reference)
    yield replace(runner.report(opened.path), baseline=str(baseline.folder) if approved else "")
