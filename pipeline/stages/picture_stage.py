"""Renders the scene's own camera, but only for changes that no other finding explains."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from ...capture.files.outside_files import forbidden_files
from ...capture.picture.camera_renderer import NoRenderer, has_camera, why_unknown_engine
from ...capture.picture.frame_choice import is_still
from ...capture.picture.shown_scenes import scenes_shown_by
from ...core.baseline.manifest import Records
from ...core.baseline.revision import Revision
from ...core.io.project import ANYWHERE
from ...core.picture.compositor_nodes import composites_in_pixels
from ...core.picture.picture_change import PictureChange
from ...core.picture.suspects import is_footage, part_of_a_look, suspects_among
from ...core.properties.ledger import PropertyChange, object_name
from ...core.properties.scene_properties import ROOT, TYPE, is_object, pointers_in
from ...core.wording import listed
from ...detectors.baseline.delivery_settings import DeliveryChanges
from ...detectors.picture.picture_changes import PictureSettings
from ..checking.check_runner import CheckRunner
from ..checking.recorder import Recording, recorder
from ..checking.reference import BaselineReference, PairedReference
from ..checking.stage import stage
from ..checking.withholding import withheld_note
from ..picture.picture_judge import PictureJudge
from ..picture.picture_trials import PictureTrials
from ..picture.stored_pictures import PICTURE, read_pictures, store_pictures
from ..process.job import Event, Progress
from ..process.opened_file import OpenScene

_NO_CAMERA = "the scene has no camera"
_SOURCES = {
    "camera", "timeline_markers", "sequence_editor", "use_compositing", "use_nodes", "node_tree",
    "compositing_node_group",
}  # fmt: skip
_FOR_COMPOSITING = {"pass_index", "lightgroup", "aov_name"}


@recorder(PICTURE, PictureChange, late=True)
def record_pictures(side: OpenScene, recording: Recording) -> Generator[Progress, None, Records | None]:
    return None if side.scene.is_imported else (yield from store_pictures(side, recording))


@stage(PictureChange, last=True)
def compare_pictures(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    yield from _compare(side, reference, runner)
    # The settings of the delivery that were left to the picture, and did not show in it.
    yield from runner.findings(DeliveryChanges.among(reference.ledger.unexplained))


def _compare(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    checks, ledger = runner.checks(PictureChange), reference.ledger
    with side.file.as_saved():
        ledger.explain(_of_other_scenes(side, ledger.changes))
        is_one_frame = not ledger.changes or is_still(side.file.blender_scene)
    looks = part_of_a_look(ledger.changes, {obj.name for obj in side.scene.objects}, is_one_frame)
    # Switching the check of the delivery off must not turn its warnings into errors.
    delivery = DeliveryChanges.among(ledger.unexplained).without_what_may_show().by_topic.values()
    others = (looks if runner.checks(Revision) else set()).union(*delivery)
    suspects = suspects_among(change for change in ledger.unexplained if change not in others)
    if side.scene.is_imported or not (ledger.is_recorded or isinstance(reference, BaselineReference)):
        runner.skip(checks, "only a .blend file has a picture of its own", is_moot=True)
    elif not (side.file.has_picture or any(map(_may_end_the_picture, suspects))):
        timed = [change for change in suspects if _lights_other_frames(change) or is_footage(change)]
        reason = f"{_named(timed)} may show at other frames, and {_NO_CAMERA}" if timed else _NO_CAMERA
        runner.skip(checks, reason, is_moot=not timed)
    elif not ledger.is_recorded:
        runner.skip(checks, "it was approved before the picture was recorded: approve again")
    elif suspects:
        tolerance = min(getattr(c.settings, "tolerance", PictureSettings.tolerance) for c in checks)
        try:
            with PictureTrials(
                side.file, runner, tolerance, composites_in_pixels(*suspects[0].sides)
            ) as trials:
                yield from _judge(suspects, looks, trials, reference, runner)
        except NoRenderer as reason:
            runner.fail(checks, f"{_named(suspects)} could not be judged: {reason}")


def _of_other_scenes(side: OpenScene, changes: Sequence[PropertyChange]) -> list[PropertyChange]:
    """A scene that only edits or composites shots leaves their objects and worlds to their own checks."""
    scene, *shots = scenes_shown_by(side.file.blender_scene)
    if not (changes and shots) or scene.objects or any(s.library or not has_camera(s) for s in shots):
        return []
    # Such as a strip's own camera.
    direct = {key for each in changes[0].sides for key in pointers_in(each.blocks[ROOT])}
    chosen = {object_name(key) for key in direct if is_object(key)}
    return [
        change
        for change in changes
        if (change.owners or change.kind == "worlds")
        and chosen.isdisjoint(change.reaches)
        and _FOR_COMPOSITING.isdisjoint(change.fields)
    ]


def _may_end_the_picture(change: PropertyChange) -> bool:
    fields = {step.field for edit in change.edits if edit.block == ROOT for step in edit.steps}
    is_compositor = change.sides[1].blocks.get(change.block, {}).get(TYPE) == "CompositorNodeTree"
    return is_compositor or not _SOURCES.isdisjoint(fields)


def _lights_other_frames(change: PropertyChange) -> bool:
    """A keyed lamp or world may be dark at the one frame at which it is compared without a camera."""
    block = change.sides[1].blocks.get(change.block, {})
    is_keyed = any("animation_data" in struct for struct in (block, block.get("node_tree", {})))
    return change.kind in ("lights", "worlds") and is_keyed


def _judge(
    suspects: list[PropertyChange],
    looks: set[PropertyChange],
    trials: PictureTrials,
    reference: PairedReference,
    runner: CheckRunner,
) -> Iterator[Event]:
    checks, file = runner.checks(PictureChange), trials.file
    trials.enter(())
    if reason := why_unknown_engine(file.blender_scene):
        runner.skip(checks, f"{_named(suspects)} could not be judged: {reason}")
        return
    is_shot, stored = file.has_picture, (yield from read_pictures(reference))
    stuck = looks.union(trials.enter(reference.ledger.changes))
    if not (stored.by_frame or file.has_picture):
        runner.skip(checks, "the reference has no camera" if is_shot else _NO_CAMERA, is_moot=not is_shot)
        return
    trials.enter(())
    judge = PictureJudge(trials, reference.ledger, stored, stuck)
    found = yield from judge.judge(suspects)
    forbidden = _forbidden_files(trials, reference, runner) if found and runner.illustrates else set()
    if forbidden:
        runner.notes.append(withheld_note("the pictures of the shot", forbidden))
    for change in found:
        played = dict.fromkeys(what for c in change.changes for what in reference.ledger.played.get(c, ()))
        may_be_pictured = runner.illustrates and not forbidden
        yield from runner.findings(replace(change, played=tuple(played), may_be_pictured=may_be_pictured))
    if not found and 0 < judge.scanned < (length := len(file.frames)):
        runner.notes.append(f"At {judge.scanned} of {length} frames, {_named(suspects)} did not show.")
    if judge.unjudged:
        reason = f"{_named(judge.unjudged)} cannot be put back to judge it, and {judge.why_unjudged}"
        reason = f"{reason}. Look at the shot, then approve the whole scene"
        # A file that fails anyway is told for its findings.
        (runner.skip if runner.exit.has_failed else runner.fail)(checks, reason)
    elif trials.left_out and not found:
        runner.skip(
            checks, f"{_named(suspects)} could not be judged in full: {listed(sorted(trials.left_out))}"
        )


def _forbidden_files(trials: PictureTrials, reference: PairedReference, runner: CheckRunner) -> set[str]:
    """The stored picture shows what the scene did at its approval."""
    allowed = runner.job.allowed_folders
    approved = reference.approved.provenance.outside if isinstance(reference, BaselineReference) else {}
    if ANYWHERE in allowed:
        return set()
    return trials.outside_files | forbidden_files(trials.file.path, allowed, approved)


def _named(changes: list[PropertyChange]) -> str:
    return f"the change of {listed([change.difference.path for change in changes])}"
