"""In the worker: deals a large scene's sweeps into parts that give, together, what one worker would."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

import bpy

from ...capture.motion.deformers import Deformers
from ...capture.scene.naming import objects_by_name
from ...capture.scene.viewpoints import viewpoints_of
from ...core.baseline.appearance import CYCLES
from ...core.baseline.baseline_folder import Baseline
from ...core.baseline.layout import Pair, match
from ...core.baseline.manifest import ApprovedScene, Manifest, likeness
from ...core.findings import FileReport, FileStatus
from ...core.scene.rendered_scene import Need, Scene
from ...core.views.thinning import digest_of
from ..checking.check_runner import CheckRunner
from ..checking.each_scene import scene_jobs
from ..checking.rules import rules_for
from ..checking.scope import scope_of
from ..process.job import Event, Job, ScenePart, Source, Split, Verb
from ..process.opened_file import OpenedFile
from ..process.tasks import Answer

Group = dict[str, str | None]
"""Copies, which share one sweep and one finding: the name of each, and the address of its approved look."""


def plan(job: Job, source: Source, scratch: Path, request: Split) -> Iterator[Event]:
    """Answers with the parts, or with none for a scene that is not worth splitting."""
    yield from map(Answer.of, _parts(job, source, scratch, request))
    yield FileReport(str(source.path), FileStatus.PASSED)


def _parts(job: Job, source: Source, scratch: Path, split: Split) -> Iterator[ScenePart]:
    is_approval, enough = job.verb is Verb.APPROVE, 2 * split.fewest_sweeps
    if source.is_gone:
        return
    opened = OpenedFile(job, source, scratch)
    job, *other_scenes = scene_jobs(opened)
    if (
        other_scenes
        or len(bpy.data.objects) < enough
        or not CheckRunner(rules_for(job, source.path)).needs & Need.SWEEP
    ):
        return
    baseline = opened.for_job(job, is_fresh=True).baseline_of(opened.scene_name)
    manifest = baseline.read() if baseline.has_manifest else Manifest()
    if not is_approval and len(manifest.addresses) < enough:
        return
    keeps_to_approved = not is_approval or job.objects is not None
    approved = opened.approved_scene(manifest) or ApprovedScene({})
    if keeps_to_approved and approved.objects:
        opened.go_to_frame(approved.frame)
    opened.settle()
    scene = opened.survey(Need.LAYOUT | Need.SWEEP)
    scene = replace(scene, scope=scope_of(job.objects, scene, approved.names, job.may_be_gone))
    groups = (
        _to_approve(job, scene, approved) if is_approval else _to_judge(opened, scene, approved, baseline)
    )
    amount = min(split.most_parts, len(groups) // split.fewest_sweeps)
    for index in range(amount if amount > 1 else 0):
        members = {name: look for group in groups[index::amount] for name, look in group.items()}
        yield ScenePart(
            scene.name,
            baseline.folder,
            scene.frame,
            tuple(members),
            tuple(sorted(set(filter(None, members.values())))),
        )


def _to_approve(job: Job, scene: Scene, approved: ApprovedScene) -> list[Group]:
    looks = {pair.obj.name: pair.entry.look for pair in match(approved.objects, scene).pairs}
    stored = {likeness(entry) for entry in approved.objects.values() if entry.look and job.use_cache}
    groups: dict[Hashable, Group] = defaultdict(dict)
    for rendered in scene.judged:
        key = likeness(rendered) if rendered.fingerprint else rendered.name
        if key not in stored:
            groups[key][rendered.name] = looks.get(rendered.name)
    return list(groups.values())


def _to_judge(opened: OpenedFile, scene: Scene, approved: ApprovedScene, baseline: Baseline) -> list[Group]:
    """Only what is judged on its own. The rest stays with the job that judges the scene as a whole."""
    job, objects, deformers = opened.job, objects_by_name(), Deformers()
    views = viewpoints_of(opened.blender_scene, job.walkthroughs).values()
    # What a new view shows is merged into each sweep's finding, and another engine is noted once.
    if {digest_of(seen) for seen in views} - set(approved.views.values()) or job.engine not in (None, CYCLES):
        return []
    # An instanced object and all its instancers share one finding.
    origins = {(s.name, part.origin) for s in scene.objects for part in s.parts}
    instancing = {name for owner, origin in origins if origin not in ("", owner) for name in (owner, origin)}

    def stands_alone(pair: Pair) -> bool:
        name = pair.obj.name
        return not (name in instancing or pair.entry.poses or deformers.may_deform(objects[name]))

    copies: dict[str, list[Pair]] = defaultdict(list)
    for pair in match(approved.objects, scene).pairs:
        if pair.entry.look and (scene.scope is None or pair.obj.name in scene.scope):
            copies[pair.entry.look].append(pair)
    return [
        {pair.obj.name: look for pair in pairs}
        for look, pairs in copies.items()
        if not (job.use_cache and all(pair.is_untouched for pair in pairs))
        and all(map(stands_alone, pairs))
        and (not pairs[0].entry.staging or baseline.look(look).engine == CYCLES)
    ]
