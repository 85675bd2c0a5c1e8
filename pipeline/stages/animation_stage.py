"""Records how a shot plays, and compares that with its reference at every frame."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from ...capture.motion.stepping import MAX_FRAMES
from ...core.animation.animation_change import AnimationChange
from ...core.animation.approved_tracks import ApprovedTracks
from ...core.animation.track_comparison import Aspect, TrackDeviation, TrackTolerances
from ...core.animation.track_storage import KIND, decode
from ...core.animation.tracks import Certainty, Quantity
from ...core.baseline.layout import Comparison, Layout
from ...core.baseline.manifest import PLAYED, ApprovedObject, Record, Records
from ...core.baseline.revision import Revision
from ...core.findings import Finding, Illustration
from ...core.geometry.arrays import Floats
from ...core.wording import listed
from ...detectors.animation.track_changes import path_of, what_differs
from ...detectors.baseline.shape import find_shape_changes
from ...detectors.pictures import ObjectPicture
from ...detectors.registry import id_of
from ..animation.absorbing import Absorber
from ..animation.edit_search import EditSearch, still_value
from ..animation.ledger_entries import (
    edited_deformers,
    hand_over,
    harmless_changes,
    keys_of_new_modifiers,
    posing_changes,
)
from ..animation.replay import ShotReplay
from ..animation.track_records import partial_records, whole_records
from ..animation.unchanged_shot import WHOLE, basis_of, standing_record
from ..checking.check_runner import CheckRunner
from ..checking.file_reference import FileReference
from ..checking.posed_file import PosedFile
from ..checking.recorder import Recording, recorder
from ..checking.reference import BaselineReference, PairedReference
from ..checking.stage import State, stage
from ..process.job import Event, Progress
from ..process.opened_file import OpenScene
from .poses_stage import posed_in_the_world

MAX_PLOTS = 30


@recorder(KIND, AnimationChange)
def record_animation(side: OpenScene, recording: Recording) -> Generator[Progress, None, Records | None]:
    reference, before = recording.reference, recording.before.get(KIND)
    if isinstance(side.file, PosedFile) and not side.file.is_tracked:
        return None
    scope, accepted = side.scene.scope, recording.accepted
    # To approve a part would say of all the rest that it stands still.
    if before is None and scope is not None and (accepted or recording.new_names):
        return None
    yield Progress("Playing the animation")
    approved = _approved_tracks(reference, before or {}, side)
    if reference and (reshaped := {c.object for c in accepted if c.check == id_of(find_shape_changes)}):
        # New poses go with the new path.
        pairs = [pair for pair in reference.layouts[0].pairs if pair.obj.name in reshaped]
        approved = replace(approved, posed=posed_in_the_world(pairs))
    with _replay(side, approved, recording.runner) as replay:
        if scope is None:
            return whole_records(replay, recording)
        ours = {check.id for check in recording.runner.checks(AnimationChange)}
        return partial_records(replay, recording, scope, ours)


@recorder(PLAYED, AnimationChange, late=True)
def record_basis(side: OpenScene, recording: Recording) -> Generator[Progress, None, Records | None]:
    """Says that the tracks were played from the properties that are stored with them."""
    yield from ()
    is_whole = side.scene.scope is None
    return {WHOLE: Record({"basis": basis_of(recording.made, side.scene.frame)})} if is_whole else None


def _joined(side: OpenScene, reference: BaselineReference) -> list[str]:
    """What an edit of their animation does to their looks is part of its finding."""
    if (records := reference.approved.records.get(KIND)) is None:
        return []
    return ShotReplay(side, _approved_tracks(reference, records, side), TrackTolerances(0, 0, 1)).stale


@stage(
    AnimationChange,
    needs=State.ALL & ~State.DATA_BLOCKS,
    spoils=State.DATA_BLOCKS,
    joins=_joined,
    before=Layout | Revision,
)
def compare_animation(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    checks = runner.checks(AnimationChange)
    if (records := (yield from reference.records(KIND))) is None:
        if isinstance(reference, BaselineReference):
            runner.skip(checks, "approved before its animation was recorded: approve again")
        else:
            runner.skip(
                checks, "in other formats than .blend, motion is judged by shape and place", is_moot=True
            )
        return
    if standing_record(reference, PLAYED, runner) and len(side.file.frames) < MAX_FRAMES:
        return
    ledger, scope, absorber = (
        reference.ledger,
        side.scene.scope,
        Absorber(reference.ledger, runner.exit.raised),
    )
    approved = _approved_tracks(reference, records, side)
    if isinstance(reference, BaselineReference) and runner.checks(Revision, "shape"):
        approved = replace(approved, posed=posed_in_the_world(reference.layouts[0].pairs))
    with _replay(side, approved, runner) as replay:
        if replay.stale:
            yield Progress("Playing the animation")
        replay.compare(scope, partial(still_value, ledger))
        runner.notes += _caveats(replay, side)
        # Where a render can be had, it decides on what may or may not show.
        may_render = bool(
            runner.checks(Comparison, "picture") and replay.timeline.cuts and ledger.is_recorded
        )
        counted = (Certainty.SURE,) if may_render else (Certainty.SURE, Certainty.LIKELY)
        deviations = [deviation for outcome in replay.outcomes.values() for deviation in outcome.deviations]
        doubts = [deviation for deviation in deviations if deviation.effect not in counted]
        edits = EditSearch(side, replay, ledger).edits([d for d in deviations if d.effect in counted])
        for index, edit in enumerate(
            e for e in edits if scope is None or not scope.isdisjoint(e.change.names)
        ):
            ledger.explain(edit.properties)
            for finding in runner.findings(edit.change):
                runner.exit.raised[finding.check] |= {finding.object, *finding.related}
                is_plotted = runner.illustrates and index < MAX_PLOTS
                absorber.hold(
                    _plotted(finding, edit.change) if is_plotted else finding,
                    edit,
                    replay.is_lost(edit.change.edited),
                )
        absorber.posing, absorber.deforming = posing_changes(replay, ledger), edited_deformers(replay, ledger)
        absorber.keys_of_new = keys_of_new_modifiers(ledger, doubts)
        absorber.harmless.update(
            harmless_changes(replay, ledger, doubts, bool(runner.checks(Revision, "shape")))
        )
        ledger.clear(absorber.harmless)
        hand_over(replay, ledger, doubts, side.scene.frame)
    runner.exit.merge(Layout | Revision, absorber)


@contextmanager
def _replay(side: OpenScene, approved: ApprovedTracks, runner: CheckRunner) -> Iterator[ShotReplay]:
    """It leaves the file as it was."""
    settings = runner.checks(AnimationChange)[0].settings
    tolerances = TrackTolerances(
        settings.tolerance, settings.value_tolerance, 1 / side.scene.units.metres_per_unit
    )
    with side.file.as_saved():
        yield (replay := ShotReplay(side, approved, tolerances))
    if replay.player.has_spoilt:
        side.file.reopen()


def _approved_tracks(reference: PairedReference | None, records: Records, side: OpenScene) -> ApprovedTracks:
    if reference is None:
        return ApprovedTracks(records, lambda address: decode(b""), Layout(side.scene, (), {}, ()), {}, {})
    layout = reference.layouts[0]
    whole = reference.whole if isinstance(reference, BaselineReference) else layout
    entries = whole.missing | {
        pair.approved_name: pair.approved for pair in whole.pairs if not pair.obj.is_hidden
    }
    groups = [(group.references, group.others) for group in layout.regrouped]
    if isinstance(reference, FileReference):
        source = reference.trip.reference
        groups = [
            (g.references, g.others)
            for g in reference.trip.grouping.groups
            if len(g.references + g.others) > 2
        ]
        groups = [(old, new) for old, new in groups if source.moving.isdisjoint(old)]
        entries |= {name: ApprovedObject.of(source.objects[name]) for old, _ in groups for name in old}
    names = reference.ledger.new_names | whole.new_names
    regrouped = {name: old for old, new in groups if 1 in (len(old), len(new)) for name in new}
    return ApprovedTracks(
        records, lambda address: reference.load(address, decode), layout, entries, names, regrouped
    )


def _caveats(replay: ShotReplay, side: OpenScene) -> Iterator[str]:
    if frozen := [f"'{name or side.scene.name}'" for name in replay.now if replay.is_frozen(name)]:
        yield f"The animation of {listed(frozen)} was not compared: its Python drivers did not run."
    if len(replay.frames) == MAX_FRAMES:
        yield f"The animation was not compared after frame {replay.frames[-1]}."
    if patchy := [name for name, outcome in replay.outcomes.items() if outcome.now.frames != replay.frames]:
        names = listed([f"'{name or side.scene.name}'" for name in patchy])
        yield f"Frames outside the approved range were not compared, for the animation of {names}."


def _plotted(finding: Finding, change: AnimationChange) -> Finding:
    from ...reports.track_plots import track_plot

    main = change.deviations[0]
    title, approved, now = _curves(main, change.units.metres_per_unit)
    is_stepped = main.aspect in (Aspect.VISIBILITY, Aspect.CUT) or bool(
        main.channel and main.channel.quantity is Quantity.CHOICE
    )
    plot = ObjectPicture(track_plot(title, main.frames, approved, now, main.runs, is_stepped))
    return replace(
        finding, illustration=replace(finding.illustration or Illustration(), pictures={"plot": plot})
    )


def _curves(deviation: TrackDeviation, metres_per_unit: float) -> tuple[str, Floats, Floats]:
    """The one component that differs most."""
    old, new = deviation.approved, deviation.now
    if deviation.aspect is Aspect.PLACE:
        old, new = (path_of(deviation, matrices) * metres_per_unit for matrices in (old, new))
    axis = int(np.nan_to_num(np.abs(new - old)[deviation.worst]).argmax())
    old, new = old[:, axis], new[:, axis]
    if deviation.aspect is Aspect.PLACE:
        return f"World {'XYZ'[axis]} (m)", old, new
    if not (channel := deviation.channel):
        return (
            "Shows in renders"
            if deviation.aspect is Aspect.VISIBILITY
            else what_differs(deviation).capitalize(),
            old,
            new,
        )
    if channel.quantity is Quantity.CHOICE and np.nanmax([old, new]) > 1:
        old, new = np.unique([old, new], return_inverse=True)[1].reshape(2, -1).astype(float)
    letters = "RGBA" if channel.quantity is Quantity.LEVEL else "XYZW"
    return channel.label + (f" ({letters[axis % 4]})" if deviation.approved.shape[1] > 1 else ""), old, new
