"""Takes changes into the baseline, as their findings showed them, and nothing else about their objects."""

import tempfile
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.animation.animation_change import AnimationChange
from ...core.baseline.baseline_folder import Baseline, Update
from ...core.baseline.known_findings import KnownFinding
from ...core.baseline.layout import Comparison, Layout
from ...core.baseline.manifest import ApprovedObject, Manifest
from ...core.baseline.revision import Revision
from ...core.errors import SceneProofError
from ...core.findings import CheckStatus, FileReport, FileStatus, Finding
from ...core.io.stamps import dates_of
from ...core.picture.picture_change import PictureChange
from ...core.review.change_ids import file_prefix, without_prefix
from ...core.review.kept_validation import KeptFolder, KeptValidation
from ...core.same_fault import echo_pairs
from ...core.scene.rendered_scene import Detail
from ...core.spans import are_same, spans_of
from ...core.wording import count, listed
from ...detectors.baseline.scene_changes import find_added, find_missing, find_moved
from ...detectors.baseline.shape import find_shape_changes
from ...detectors.registry import Kind, all_checks, id_of
from ..approval.accepted_entries import with_accepted
from ..approval.store_appearances import AppearanceStore
from ..checking.blender_upgrade import provenance_of, with_provenance
from ..checking.check_runner import CheckRunner
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.recorder import Recording, record, recorders
from ..checking.reference import BaselineReference
from ..checking.rules import rules_for
from ..process.job import Event, Progress, Source
from ..process.opened_file import OpenScene
from ..stages.poses_stage import approve_poses
from ..verb_jobs import AcceptJob, ValidateJob
from .approve import with_learning
from .validate import validate

Seen = tuple[KeptFolder, KeptValidation]
_ABSORBING = AnimationChange | Layout


def accept(job: AcceptJob, source: Source, scratch: Path) -> Iterator[Event]:
    jobs = (yield from _jobs_for_ids(job, source, scratch)) if job.changes else [job]
    # No scene is written until all are known to be as they were shown.
    seen = []
    for each in jobs:
        seen.append((yield from _as_shown(each, source, scratch)))
    for each, kept in zip(jobs, seen, strict=True):
        yield from _accept(each, kept, source, scratch)
    changes = [change for each in jobs for change in _of_kind(each.shown, Comparison)]
    what = "this change" if len(changes) == 1 else count(len(changes), "change")
    note = f"Accepted {what} of {listed(sorted(_names(changes))) or 'the scene'}"
    note = note if changes else "None of the changes is of this file"
    yield FileReport(str(source.path), FileStatus.PASSED, notes=(note,))


def _jobs_for_ids(
    job: AcceptJob, source: Source, scratch: Path
) -> Generator[Progress, None, list[AcceptJob]]:
    """One for each scene. A change of an object that several scenes share is accepted in all of them."""
    # One file may have been renamed since, or lie elsewhere in its project.
    own = (name for name in job.changes if not job.is_shared_out or name.startswith(file_prefix(source.path)))
    if not (wanted := {without_prefix(name): name for name in own}):
        return []
    jobs: list[AcceptJob] = []
    folder, unmatched = (yield from _validated(job.to(ValidateJob), source, scratch)), dict(wanted)
    for scene, kept in folder.validations().items():
        ids = [without_prefix(finding.change_id) for finding in kept.findings]
        chosen, echoes = (
            [index for index, name in enumerate(ids) if name in wanted],
            echo_pairs(kept.findings),
        )
        shown = tuple(kept.findings[i] for i in (*chosen, *(echoes[i] for i in chosen if i in echoes)))
        jobs += [replace(job, scene=scene, shown=shown, keep_in=folder.path)] * bool(shown)
        unmatched = {key: name for key, name in unmatched.items() if key not in ids}
    if unmatched:
        raise SceneProofError(
            f"nothing was accepted: it has no change {listed(list(unmatched.values()))}. That was accepted, "
            "put back or edited after the report was made, or the report had other options. Validate again"
        )
    return jobs


def _as_shown(job: AcceptJob, source: Source, scratch: Path) -> Generator[Progress, None, Seen]:
    """A validation of the file as it is, with all that differs in the looks that the changes touch."""
    changes = _of_kind(job.shown, Comparison)
    revised = _names(_of_kind(changes, Revision))
    for kept in KeptFolder(job.keep_in).validations().values() if job.keep_in else ():
        has_looks = kept.compared_looks and (kept.scope is None or revised <= set(kept.scope))
        is_current = kept.inputs and all(dates_of(Path(file)) == dates for file, dates in kept.inputs.items())
        is_usable = not revised or (has_looks and _looks_still_stand(kept, revised))
        if job.keep_in and job.scene in (None, kept.scene) and is_current and is_usable:
            return KeptFolder(job.keep_in), kept
    again, seen = job.to(ValidateJob, may_be_gone=True), None
    if pictures := _of_kind(changes, PictureChange):
        # It judges what the other comparisons leave, at the frames that they point out.
        skip = (*job.skip, *(check.id for check in all_checks() if not check.takes(Comparison)))
        seen = yield from _found_again(pictures, replace(again, skip=skip, objects=None), source, scratch)
    if others := [change for change in changes if change not in pictures]:
        # Also those that are switched off: a new look would take in what they never showed.
        siblings = (check.id for check in all_checks() if revised and check.takes(Revision))
        absorbed = (check for change in _of_kind(others, _ABSORBING) for check in change.kinds)
        objects = tuple(sorted(_names(others))) if all(change.names for change in others) else None
        again = replace(
            again, only=(*{c.check for c in others}, *siblings, *absorbed), skip=(), objects=objects
        )
        seen = yield from _found_again(others, again, source, scratch)
    if not seen:
        raise SceneProofError("nothing was accepted: none of the findings is a change from the baseline")
    return seen


def _looks_still_stand(kept: KeptValidation, names: frozenset[str]) -> bool:
    """After an undo or a pull, a new look would take in more than the validation found."""
    scene = Baseline(kept.baseline).read().scenes.get(kept.approved_scene)
    looks = {kept.new_names.get(name, name): e.look for name, e in scene.objects.items()} if scene else {}
    return all(looks.get(name) == kept.objects[name].look for name in names & kept.objects.keys())


def _found_again(
    changes: Sequence[Finding], job: ValidateJob, source: Source, scratch: Path
) -> Generator[Progress, None, Seen]:
    def is_same(found: Finding, change: Finding) -> bool:
        is_alike = (found.check, found.topic) == (change.check, change.topic)
        return (
            is_alike and set(found.names) >= set(change.names) and are_same(*map(spans_of, (found, change)))
        )

    folder = yield from _validated(job, source, scratch)
    for kept in folder.validations().values():
        if all(any(is_same(found, change) for found in kept.findings) for change in changes):
            return folder, kept
    raise SceneProofError("nothing was accepted: it changed after it was validated. Validate it again")


def _validated(job: ValidateJob, source: Source, scratch: Path) -> Generator[Progress, None, KeptFolder]:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for event in validate(replace(job, keep_in=folder, illustrate=False), source, scratch):
        if isinstance(event, Progress):
            yield event
        elif isinstance(event, FileReport) and event.status is FileStatus.ERROR:
            crashes = (result.reason for result in event.checks if result.status is CheckStatus.ERROR)
            raise SceneProofError(f"nothing was accepted: {event.error or next(crashes, 'a check failed')}")
    return KeptFolder(folder)


def _accept(job: AcceptJob, seen: Seen, source: Source, scratch: Path) -> Iterator[Progress]:
    changes, job = _of_kind(job.shown, Comparison), replace(job, scene=seen[1].scene)
    details = Detail.LOOKS
    for check in (check for check in all_checks() if any(change.check == check.id for change in changes)):
        details |= check.reads
    opened = FileWithBaseline(replace(job, objects=None), source, scratch)
    provenance = provenance_of(opened)
    with opened.updating_baseline() as (baseline, update):
        manifest = baseline.read()
        scene_name = opened.approved_names(manifest)[opened.scene_name]
        before = manifest.scenes[scene_name]
        opened.go_to_frame(before.frame)
        scene = replace(opened.read_against(before, details), scope=_names(changes))
        reference = BaselineReference(baseline, before, scene)
        runner, side = CheckRunner(opened.job, rules_for(job, opened.path)), OpenScene(opened, scene)
        recording = Recording(
            update, runner, before.records, reference.whole.new_names, changes, before.records, reference
        )
        records = yield from record(recorders(late=False), side, recording)
        new_looks = partial(_new_looks, job, seen, opened, baseline, update)
        approved = yield from with_accepted(changes, seen[1].unmerged, reference, new_looks)
        pairs = (pair for pair in reference.layouts[0].pairs if pair.approved_name in approved.objects)
        approved_names = {pair.obj.name: pair.approved_name for pair in pairs}
        echoes = (finding for finding in job.shown if finding not in changes and finding.is_approvable)
        known = {*approved.known, *(KnownFinding.of(echo).renamed(approved_names) for echo in echoes)}
        records = yield from record(recorders(late=True), side, replace(recording, made=records))
        approved = replace(approved, known=tuple(sorted(known)), records=records)
        approved = with_provenance(approved, before, provenance, is_whole=False)
        update.commit(Manifest(manifest.scenes | {scene_name: approved}))
    for change in changes:
        if _of_kind([change], _ABSORBING) or id_of(find_moved) in change.kinds:
            yield from _accept_absorbed(job, change, source, scratch)


def _accept_absorbed(job: AcceptJob, change: Finding, source: Source, scratch: Path) -> Iterator[Progress]:
    """What was told as part of it: what an animation does at the approved frame, or the lamps of a set."""
    kinds, names = set(change.kinds), None if "" in change.involves else change.involves
    # What no longer shows at the approved frame is approved anew where it does.
    later = {id_of(find_added)} if id_of(find_missing) in kinds else set()
    # A change at rest hides any in motion.
    later |= kinds & {id_of(find_shape_changes)}
    for checks in filter(None, (kinds, later)):
        again = job.to(ValidateJob, only=tuple(sorted(checks)), skip=(), objects=names, may_be_gone=True)
        folder = yield from _validated(again, source, scratch)
        found = (f for kept in folder.validations().values() for f in kept.findings if not f.is_remark)
        if told := tuple(f for f in found if _was_told_with(change, f)):
            part = replace(job, shown=told, keep_in=folder.path)
            yield from _accept(part, (yield from _as_shown(part, source, scratch)), source, scratch)


def _was_told_with(change: Finding, found: Finding) -> bool:
    """An object that only moved with the animation may have an edit of its own look, which was told apart."""
    of_place = found.check in (id_of(find_added), id_of(find_missing), id_of(find_moved))
    paths = {each.path for each in found.differences}
    is_own_edit = paths and not of_place and paths.isdisjoint(each.path for each in change.differences)
    return not is_own_edit and {found.object or "", *found.related} <= set(change.involves)


def _of_kind(findings: Sequence[Finding], evidence: Kind) -> tuple[Finding, ...]:
    checks = {check.id for check in all_checks() if check.takes(evidence)}
    return tuple(finding for finding in findings if finding.check in checks)


def _names(findings: Sequence[Finding]) -> frozenset[str]:
    return frozenset(name for finding in findings for name in finding.names)


def _new_looks(
    job: AcceptJob, seen: Seen, opened: FileWithBaseline, baseline: Baseline, update: Update, layout: Layout
) -> Generator[Progress, None, dict[str, ApprovedObject]]:
    (folder, kept), scene = seen, layout.scene
    # A sweep of an object whose transform was applied lies in another space than its new look.
    keys = {name: obj.sweep for name, obj in kept.objects.items() if not obj.to_approved_rows}
    looks = AppearanceStore(opened, baseline, update, layout, swept=lambda n: folder.sweep(keys.get(n, "")))
    entries = yield from looks.entries(scene, opened.viewpoints())
    if job.learn:
        profile = rules_for(job, opened.path).profile
        entries = yield from with_learning(opened, scene, entries, update, profile)
    poses = yield from approve_poses(opened, scene.in_scope, update, [])
    return {name: replace(entry, poses=poses.get(name)) for name, entry in entries.items()}
