"""Sweeps each object that may have changed with the reference's cameras, for its shape and colour."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...capture.render.graphics import why_no_eevee
from ...capture.shading.source_speculars import use_source_speculars
from ...core.animation.track_storage import KIND
from ...core.baseline.appearance import CYCLES, EEVEE
from ...core.baseline.layout import Layout, Pair
from ...core.baseline.revision import Revision
from ...core.errors import describe
from ...core.wording import listed
from ...detectors.baseline.color_change import took_its_paint_along
from ...detectors.baseline.instance_blame import InstanceBlame, instancing
from ...detectors.shading.shared_blame import SharedBlame
from ..checking.check_runner import CheckRunner
from ..checking.file_reference import FileReference
from ..checking.reference import BaselineReference, PairedReference
from ..checking.revisions import revision_of, slack_for, suspects_in
from ..checking.shading_files import TrialMaker
from ..checking.stage import State, stage
from ..explaining.look_differences import LookBlame
from ..process.job import Event, Progress
from ..process.opened_file import OpenScene


def _joined(side: OpenScene, reference: BaselineReference) -> Iterator[str]:
    """An instanced object and its instancers share one finding, and another engine is noted once.

    So do the parts of a join, and the objects that wear one edited material.
    """
    yield from (name for group in reference.layouts[0].regrouped for name in group.others)
    shared = (c for c in reference.ledger.changes if c.kind in ("node_groups", "images") and c.owners[1:])
    yield from (name for change in shared for name in change.owners)
    wearers = defaultdict(list)
    for pair in (pair for pair in reference.whole.pairs if pair.approved.shading is not None):
        for material in pair.obj.node_materials:
            if material.digest not in (pair.approved.shading or ()):
                wearers[material.digest].append(pair.obj.name)
    yield from (name for names in wearers.values() if len(names) > 1 for name in names)
    yield from (name for pair in instancing(side.scene) for name in pair)
    for pair in reference.whole.pairs:
        look = pair.approved.look if pair.approved.view_digest else None
        engine = reference.appearance(look, with_images=False).engine if look else CYCLES
        if {engine, side.file.engine or CYCLES} != {CYCLES}:
            yield pair.obj.name


@stage(Revision, needs=State.CACHES, spoils=State.ALL & ~State.CACHES, divisible=True, joins=_joined)
def compare_appearances(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    job, pairs = runner.job, reference.layouts[0].pairs_and_pieces
    if pairs and not any(pair.approved.look for pair in pairs):
        runner.skip(runner.checks(Revision), "the baseline was approved without shapes and colours")
        return
    suspects = [
        (layout, group) for layout in reference.layouts for group in suspects_in(layout, job.use_cache)
    ]
    if mine := [
        (layout, group) for layout, group in suspects if group[0].obj.name not in reference.swept_elsewhere
    ]:
        yield from reference.prepare(list(dict.fromkeys(str(group[0].approved.look) for _, group in mine)))
        if isinstance(reference, FileReference) and reference.is_export:
            use_source_speculars(reference.trip.reference.scene.objects, reference.trip.other.scene.objects)
        yield from _sweep(side, reference, mine, runner)
    runner.notes += reference.summary(len(suspects))
    runner.coverage |= {
        pair.obj.name: pair.approved.coverage
        for pair in reference.layouts[0].pairs
        if pair.approved.coverage is not None
    }


def _sweep(
    side: OpenScene,
    reference: PairedReference,
    suspects: list[tuple[Layout, list[Pair]]],
    runner: CheckRunner,
) -> Iterator[Event]:
    blame, engine, unrendered, overruled = InstanceBlame(side.scene), runner.job.engine, [], set()
    shared, tracks = SharedBlame(), (yield from reference.records(KIND)) or {}
    trials = TrialMaker(reference, side.file.blender_scene.render.engine, tracks, side.scene.frame)
    edits, harmless = LookBlame(reference.ledger, side.file, runner), list[Pair]()
    # An exporter rebuilds instances in its own way.
    if not reference.is_export:
        runner.exit.merge(Revision, shared)
        runner.exit.merge(Revision, edits)
        runner.exit.merge(Revision, blame)
    for done, (layout, group) in enumerate(suspects):
        obj, look = group[0].obj, str(group[0].approved.look)
        approved = reference.appearance(look, with_images=False)
        yield Progress(f"Sweeping {obj.name}", done, len(suspects))
        overruled |= {approved.engine} - {engine or approved.engine}
        is_blind = approved.engine == EEVEE and bool(why_no_eevee())
        unrendered += [obj.name] * is_blind
        moment = None if layout.is_first else layout.moment
        frame = moment.frame if moment and not moment.shape_key else None
        posed = {} if frame is None else {"frame": round(frame), "slack": slack_for(obj)}
        known = partial(replace, is_traced=reference.ledger.is_recorded, **posed)
        revision = known(revision_of(None, approved, group, layout.scene.units, False))
        # Triangles tell a change of shape without any render.
        can_render = not is_blind and (obj.triangle_count or frame is None)
        if can_render and (runner.illustrates or not took_its_paint_along(revision)):
            approved = reference.appearance(look)
            try:
                renderer = side.file.renderer_at(layout.moment)
                revision = known(
                    revision_of(renderer, approved, group, layout.scene.units, runner.illustrates)
                )
            except RuntimeError as error:
                runner.fail(runner.checks(Revision), f"'{obj.name}' could not be rendered: {describe(error)}")
                continue
            if layout.is_first:
                revision = replace(revision, trials=trials.trials_for(revision, renderer))
        blame.watch(revision)
        findings = list(runner.findings(revision, "" if layout.is_first and not is_blind else "shape"))
        yield from (edits.explained(reference.explain(f, layout), revision) for f in findings)
        if findings and layout.is_first and revision.render:
            reference.witness(revision)
        harmless += group if layout.is_first and not (findings or is_blind) else ()
        is_misdrawn = approved.engine != EEVEE and not engine and any(m.needs_eevee for m in obj.materials)
        if is_misdrawn and not (findings or group[0].is_untouched):
            reason = f"'{obj.name}' was edited, and was approved with Cycles, which cannot draw its material"
            runner.fail(
                runner.checks(Revision, "color"), f"{reason}. Approve it with EEVEE, or pass --engine cycles"
            )
    yield from runner.exit.release(blame)
    yield from runner.exit.release(edits)
    yield from runner.exit.release(shared)
    if runner.checks(Revision, "shape") and runner.checks(Revision, "color"):
        edits.clear_geometry(harmless)
    if unrendered:
        reason = (
            f"{listed(list(dict.fromkeys(unrendered)))} can only be compared with EEVEE: {why_no_eevee()}"
        )
        runner.fail(runner.checks(Revision, "color"), reason)
    runner.notes += (
        f"Objects that were approved with {name} were swept with it again." for name in sorted(overruled)
    )
