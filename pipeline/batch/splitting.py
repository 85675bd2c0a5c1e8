"""In the worker: deals a large scene's sweeps into parts that give, together, what one worker would."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path

import bpy

from ...capture.files.loading import after_opening
from ...core.baseline.layout import Pair, narrowed
from ...core.baseline.manifest import ApprovedScene, Manifest, likeness
from ...core.baseline.revision import Revision
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.scene.rendered_scene import Detail
from ..checking.each_scene import scene_jobs
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.reference import BaselineReference
from ..checking.rules import rules_for
from ..checking.stage import stages_for
from ..process.job import BaselineJob, Event, Source
from ..process.opened_file import OpenScene
from ..stages.properties_stage import PROPERTIES, ledger_for
from .cluster_tasks import TOO_LARGE, ScenePart, SplitJob

Group = dict[str, str | None]
"""Copies, which share one sweep and one finding: the name of each, and the address of its approved look."""


def unless_large(events: Iterator[Event], max_objects: int) -> Iterator[Event]:
    """Most files are too small to split, and are spared being opened twice."""
    counts = []

    def count_objects(path: Path) -> None:
        counts.append(len(bpy.data.objects))
        if counts[0] > max_objects:
            raise SceneProofError(TOO_LARGE)

    with after_opening(count_objects):
        yield from events


def split(job: SplitJob, source: Source, scratch: Path) -> Iterator[Event]:
    """Yields the parts, or none for a scene that is not worth splitting."""
    yield from _parts(job, source, scratch)
    yield FileReport(str(source.path), FileStatus.PASSED)


def _parts(request: SplitJob, source: Source, scratch: Path) -> Iterator[ScenePart]:
    is_approval, enough = request.is_approval, 2 * request.min_sweeps
    opened = FileWithBaseline(request, source, scratch)
    job, *other_scenes = scene_jobs(opened)
    if other_scenes or not rules_for(job, source.path, Revision).checks:
        return
    baseline = opened.for_job(job, is_fresh=True).baseline_of(opened.scene_name)
    manifest = baseline.read(despite_conflict=is_approval) if baseline.has_manifest else Manifest()
    if not is_approval and len(manifest.addresses) < enough:
        return
    keeps_to_approved = not is_approval or job.objects is not None
    approved = opened.approved_scene(manifest) or ApprovedScene({})
    if keeps_to_approved and approved.objects:
        opened.go_to_frame(approved.frame)
    scene = opened.read_against(approved, Detail.LOOKS, with_sky=False)
    reference = BaselineReference(baseline, approved, scene)
    side = OpenScene(opened, scene)
    if not is_approval:
        reference.ledger = ledger_for(side, approved.records.get(PROPERTIES), reference.whole.new_names)
    groups = _to_approve(job, reference) if is_approval else _to_validate(job, side, reference)
    amount = min(request.max_parts, len(groups) // request.min_sweeps)
    for index in range(amount if amount > 1 else 0):
        members = {name: look for group in groups[index::amount] for name, look in group.items()}
        yield ScenePart(
            scene.name,
            baseline.folder,
            scene.frame,
            tuple(members),
            tuple(sorted(set(filter(None, members.values())))),
        )


def _to_approve(job: BaselineJob, reference: BaselineReference) -> list[Group]:
    scene, approved = reference.whole.scene, reference.approved
    looks = {pair.obj.name: pair.approved.look for pair in reference.whole.pairs}
    stored = {likeness(entry) for entry in approved.objects.values() if entry.look and job.use_cache}
    groups: dict[Hashable, Group] = defaultdict(dict)
    for rendered in scene.in_scope:
        key = likeness(rendered) if rendered.fingerprint else rendered.name
        if key not in stored:
            groups[key][rendered.name] = looks.get(rendered.name)
    return list(groups.values())


def _to_validate(job: BaselineJob, side: OpenScene, reference: BaselineReference) -> list[Group]:
    """Only what is judged on its own. The rest stays with the job that judges the scene as a whole."""
    stages = stages_for(OpenScene, BaselineReference)
    joined = {name for stage in stages if stage.joins for name in stage.joins(side, reference)}
    copies: dict[str | None, list[Pair]] = defaultdict(list)
    for pair in narrowed(reference.whole).pairs:
        copies[pair.approved.look].append(pair)
    return [
        {pair.obj.name: look for pair in pairs}
        for look, pairs in copies.items()
        if look
        and not (job.use_cache and all(pair.is_untouched for pair in pairs))
        and joined.isdisjoint(pair.obj.name for pair in pairs)
    ]
