"""Stores today's look of a scene, or of some of its objects, as the baseline."""

from collections.abc import Container, Generator, Iterator
from dataclasses import replace
from pathlib import Path

from ...capture.scene.viewpoints import viewpoints_of
from ...core.baseline.appearance import decode
from ...core.baseline.baseline_folder import Baseline, Update, default_folder
from ...core.baseline.known_findings import KnownFinding
from ...core.baseline.layout import Layout, Pair
from ...core.baseline.manifest import ApprovedObject, ApprovedScene, Manifest, rows_of
from ...core.baseline.revision import Revision
from ...core.baseline.versions import is_version_of
from ...core.contract.contract_evidence import Contract
from ...core.findings import CheckStatus, Finding
from ...core.geometry.topology import forget_topologies
from ...core.profiles import Profile
from ...core.profiles.learning_settings import LearningSettings
from ...core.scene.lighting import Lighting, pair_lamps
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.unique_meshes import unique_meshes
from ...core.views.thinning import digest_of
from ...core.wording import count, listed
from ...reports.details import leading_findings
from ..animation.track_records import taken_along
from ..approval.store_appearances import AppearanceStore
from ..checking.blender_upgrade import provenance_of, sealed, with_provenance
from ..checking.check_runner import CheckRunner
from ..checking.each_scene import as_one_file, each_scene, is_whole_file
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.recorder import Recording, record, recorders
from ..checking.reference import BaselineReference
from ..checking.rules import rules_for
from ..checking.stage import evidence_of, faults_in, stages_for
from ..process.job import Event, Progress, Source
from ..process.opened_file import OpenScene
from ..stages.poses_stage import approve_poses
from ..verb_jobs import ApproveJob

MAX_STANDING = 5


def approve(job: ApproveJob, source: Source, scratch: Path) -> Iterator[Event]:
    opened = FileWithBaseline(job, source, scratch)
    yield from as_one_file(each_scene(opened, lambda opened: _approve(job, opened)))


def _approve(job: ApproveJob, opened: FileWithBaseline) -> Iterator[Event]:
    provenance = provenance_of(opened)
    stages = stages_for(OpenScene, BaselineReference, job.sweeps_only)
    runner = CheckRunner(opened.job, rules_for(job, opened.path, evidence_of(stages)), may_illustrate=False)
    with opened.updating_baseline() as (baseline, update):
        manifest = stored = baseline.read(despite_conflict=True) if baseline.has_manifest else Manifest()
        if (conflict := baseline.conflict) and not conflict.is_settled_by(job.scene, job.objects):
            raise conflict
        yield Progress("Reading the scene")
        if is_whole_file(job):
            manifest = Manifest(
                {name: manifest.scenes[name] for name in opened.approved_names(manifest).values()}
            )
        before = opened.approved_scene(manifest) or ApprovedScene({})
        keeps_looks = not runner.checks(Revision) and any(entry.look for entry in before.objects.values())
        if keeps_looks or (opened.job.objects is not None and before.objects):
            opened.go_to_frame(before.frame)
        has_drawings = before.has_drawings or not before.objects or not (keeps_looks or opened.job.objects)
        scene = opened.read_against(
            replace(before, has_drawings=has_drawings), runner.details | Detail.LOOKS, approves=True
        )
        reference = BaselineReference(baseline, before, scene)
        if scene.scope is not None and (groups := reference.layouts[0].regrouped):
            # One part of a join or a separation cannot be approved without the others.
            scene = replace(scene, scope=scene.scope.union(*({*g.references, *g.others} for g in groups)))
            reference = BaselineReference(baseline, before, scene)
        scope = scene.scope
        side, layout = OpenScene(opened, scene), reference.whole
        recording = Recording(
            update, runner, before.records, layout.new_names, made=before.records, reference=reference
        )
        records = yield from record(recorders(late=False), side, recording)
        # What follows an approved object now stands where its new track has it.
        followers = set(taken_along(before.records, records)) - scope if scope else set()
        faults = yield from faults_in(stages, side, runner)
        known = _known_findings(faults, runner, before, layout)
        forget_topologies()
        views = viewpoints_of(opened.blender_scene, job.walkthroughs)
        if runner.checks(Revision):
            looks = AppearanceStore(opened, baseline, update, layout, job.swept_into)
            entries = yield from looks.entries(
                layout.scene, [view for group in views.values() for view in group], not job.sweeps_only
            )
            if not job.sweeps_only:
                if job.learn:
                    entries = yield from with_learning(opened, layout.scene, entries, update, runner.profile)
                poses = yield from approve_poses(opened, layout.scene.in_scope, update, runner.notes)
                entries = {name: replace(entry, poses=poses.get(name)) for name, entry in entries.items()}
        else:
            entries = {obj.name: ApprovedObject.of(obj) for obj in layout.scene.in_scope}
            entries |= {p.obj.name: without_new_look(p) for p in reference.layouts[0].pairs}
            for group in reference.layouts[0].regrouped:
                entries = {name: entry for name, entry in entries.items() if name not in group.others}
                entries |= {piece.approved_name: piece.approved for piece in group.pieces}
        records = yield from record(recorders(late=True), side, replace(recording, made=records))
        is_whole = (scope is None and not keeps_looks) or not before.objects
        approved = ApprovedScene(
            entries_outside(scope, layout, followers) | entries,
            scene.frame,
            known,
            {name: digest_of(group) for name, group in views.items()} if is_whole else before.views,
            lighting_within(replace(scene, scope=scope and scope | followers), before.lighting),
            opened.shadow_verdict,
            scene.search_cache.stored({unique.key for unique in unique_meshes(replace(scene, scope=None))}),
            scene.units.metres_per_unit,
            records=records,
            has_drawings=has_drawings,
        )
        approved = with_provenance(approved, before, provenance, scope is None and not keeps_looks)
        if (
            approved.provenance is provenance
            and runner.checks(Revision)
            and runner.checks(Contract)
            and not (job.only or job.skip or job.sweeps_only)
        ):
            approved = sealed(approved)
        others = {name: kept for name, kept in manifest.scenes.items() if kept is not before}
        revised = Manifest(others | {scene.name: approved})
        update.commit(revised)
    runner.coverage |= {name: e.coverage for name, e in sorted(entries.items()) if e.coverage is not None}
    runner.notes[:0] = _notes(opened, layout.scene, before, baseline, update.is_unchanged, known)
    if replaced := _replaced(opened, baseline, stored, revised, layout):
        runner.notes.append(replaced + " 'sceneproof approve --undo' takes that back." * update.can_be_undone)
    yield runner.approval_report(opened.path)


def with_learning(
    opened: FileWithBaseline,
    scene: Scene,
    entries: dict[str, ApprovedObject],
    update: Update,
    profile: Profile,
) -> Generator[Progress, None, dict[str, ApprovedObject]]:
    """Objects that share a look share what is learned about it."""
    from ..approval.learn import is_current, practice_views, trained

    settings, learned = LearningSettings(**profile.learning), {}
    models = {str(entries[obj.name].look): obj for obj in reversed(scene.in_scope)}
    for done, (look, obj) in enumerate(models.items()):
        yield Progress(f"Learning {obj.name}", done, len(models))
        kept = entries[obj.name].learned if opened.job.use_cache else None
        if not (kept and update.holds(kept) and is_current(update.content(kept), settings)):
            appearance = decode(update.content(look))
            content = trained(appearance, practice_views(opened, obj, appearance, settings), settings)
            kept = update.store(content) if content else None
        learned[look] = kept
    return {name: replace(entry, learned=learned[str(entry.look)]) for name, entry in entries.items()}


def _notes(
    opened: FileWithBaseline,
    scene: Scene,
    before: ApprovedScene,
    baseline: Baseline,
    is_unchanged: bool,
    known: tuple[KnownFinding, ...],
) -> Iterator[str]:
    approved = count(len(scene.in_scope), "object")
    yield f"Approved {approved} of the scene '{scene.name}' into {baseline.folder}."
    lamps = scene.lighting.lamps if scene.lighting else {}
    hidden = [n for n in opened.job.objects or () if n in scene.unseen and n not in before.names | set(lamps)]
    if hidden and not scene.in_scope:
        yield f"'{hidden[0]}' has no look to approve: {scene.unseen[hidden[0]]}."
    if is_unchanged:
        yield "Nothing had changed."
    if known:
        yield f"It has {count(len(known), 'known finding')}: validate shows such as info, unless worse."
    if not scene.objects and len(opened.scene_names) > 1 and not opened.is_edit:
        yield f"That scene shows nothing. The file has {listed(opened.scene_names)}."


def _replaced(
    opened: FileWithBaseline, baseline: Baseline, stored: Manifest, revised: Manifest, layout: Layout
) -> str:
    """What nobody named, and the baseline no longer holds."""
    kept, own = {name for scene in revised.scenes.values() for name in scene.objects}, opened.path
    gone = {name for scene in stored.scenes.values() for name in scene.objects} - kept
    gone -= {*layout.new_names, *(opened.job.objects or ())}
    looks = f"the looks of {listed([repr(name) for name in sorted(gone)])}"
    files = {
        scene.provenance.name for name, scene in stored.scenes.items() if scene != revised.scenes.get(name)
    }
    others = sorted(name for name in files if name and not is_version_of(own, own.parent / name))
    if others and baseline.folder != default_folder(own):
        return f"It replaced what was approved from {listed(others)}" + (
            f", and removed {looks}." if gone else "."
        )
    return f"It removed {looks}, which this file does not show." if gone else ""


def _known_findings(
    faults: list[Finding], runner: CheckRunner, before: ApprovedScene, layout: Layout
) -> tuple[KnownFinding, ...]:
    """Today's findings, and the known ones of the checks and objects that this approval leaves out."""
    scene, known = layout.scene, {KnownFinding.of(fault) for fault in faults if fault.is_approvable}
    standing = [fault for fault in faults if not fault.is_approvable]
    for fault in leading_findings(standing, MAX_STANDING):
        headline = f"{fault.object or 'Scene'}: {fault.message}"
        runner.notes.append(f"{headline} Approval does not excuse that. {fault.fix}".strip())
    if len(standing) > MAX_STANDING:
        runner.notes.append(
            f"Nor does it excuse {len(standing) - MAX_STANDING:,} more, which validate lists."
        )
    ran = {result.id for result in runner.results.values() if result.status is CheckStatus.RAN}
    # Entries outside the scope keep their approved names, and so do their findings.
    names = {old: new for old, new in layout.new_names.items() if scene.scope is None or new in scene.scope}
    for item in (item.renamed(names) for item in before.known):
        if item.check not in ran or (scene.scope is not None and not scene.scope.issuperset(item.objects)):
            known.add(item)
    return tuple(sorted(known))


def entries_outside(
    scope: frozenset[str] | None, layout: Layout, moved: Container[str] = ()
) -> dict[str, ApprovedObject]:
    """The entries that this approval leaves as they are, but for the places of those in `moved`."""
    if scope is None:
        return {}
    kept = {name: entry for name, entry in layout.missing.items() if name not in scope}
    others = [pair for pair in layout.pairs if pair.obj.name not in scope]
    # An entry keeps its approved name, unless one of the objects being approved has taken that name.
    is_clash = any(pair.approved_name in scope for pair in others)
    return kept | {
        pair.obj.name if is_clash else pair.approved_name: (
            without_new_look(pair) if pair.obj.name in moved and pair.is_untouched else pair.approved
        )
        for pair in others
    }


def lighting_within(scene: Scene, before: Lighting | None) -> Lighting | None:
    """With a scope, only the lamps in it are approved."""
    if scene.scope is None or before is None or scene.lighting is None:
        return scene.lighting
    lamps = scene.lighting.lamps
    names = pair_lamps(before.lamps, lamps)
    kept = {name: lamp for name, lamp in before.lamps.items() if names.get(name, name) not in scene.scope}
    return replace(before, lamps=kept | {name: lamp for name, lamp in lamps.items() if name in scene.scope})


def without_new_look(pair: Pair) -> ApprovedObject:
    """The place is approved; the look that was approved earlier still stands."""
    entry, old = ApprovedObject.of(pair.obj), pair.approved
    if old.look:
        # That look is in the approved object space, which an applied transform has left.
        entry = replace(entry, rows=rows_of(pair.placement), bounds=old.bounds, accepted=old.accepted)
        return replace(entry.with_look_of(old), fingerprint=old.fingerprint, poses=old.poses)
    return entry
