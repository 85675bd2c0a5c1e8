"""Approves and compares deforming objects over time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import numpy as np

from ...capture.contract.pose_inputs import pose_inputs
from ...capture.motion.deformers import Deformers
from ...capture.motion.playback import frames_to_play, play
from ...capture.scene.naming import objects_by_name
from ...core.animation.approved_tracks import ApprovedTracks
from ...core.animation.track_storage import KIND, decode
from ...core.animation.tracks import Track
from ...core.baseline import poses
from ...core.baseline.appearance import Appearance
from ...core.baseline.baseline_folder import Update
from ...core.baseline.facts import facts_of
from ...core.baseline.layout import Pair
from ...core.baseline.poses import Animation, Pose
from ...core.baseline.revision import Revision
from ...core.exchange.regrouping import Piece
from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Floats, diagonal, inverse, is_invertible, spread_over, transform
from ...core.geometry.gaps import GapMeter
from ...core.geometry.surface import is_vast_scatter, surface_of, vertices_of
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import RenderedObject
from ...core.views.sweep import blank_sweep
from ...core.views.sweep_cameras import frame as framing
from ...core.wording import Units, listed
from ...detectors.baseline.instance_blame import InstanceBlame
from ..checking.check_runner import CheckRunner
from ..checking.reference import BaselineReference
from ..checking.revisions import slack_for
from ..checking.stage import State, stage
from ..explaining.look_differences import LookBlame
from ..process.job import Event, Progress
from ..process.opened_file import OpenedFile, OpenScene

MAX_MEASURED_FRAMES = 16
_SAME_POSE = 2e-5
"""Of the diagonal."""


def approve_poses(
    opened: OpenedFile, objects: Sequence[RenderedObject], update: Update, notes: list[str]
) -> Generator[Progress, None, dict[str, str]]:
    """The address of each deforming object's poses."""
    if not (deforming := _deforming(objects)):
        return {}
    yield Progress("Playing the animation")
    scene = opened.blender_scene
    played: dict[str, dict[int, RenderedObject]] = defaultdict(dict)

    def keep(frame: int, obj: RenderedObject) -> None:
        if obj.triangle_count and not is_vast_scatter(obj):
            played[obj.name][frame] = obj

    frames = frames_to_play(scene, deforming)
    notes += left_out(frames, scene.frame_start, scene.frame_end)
    inputs = pose_inputs(scene, deforming, {})
    play(scene, deforming, frames, keep)
    # A file of no poses says that it deforms, and must not be held to its one shape.
    return {
        obj.name: update.store(poses.encode(poses.record(played.pop(obj.name, {})), inputs.get(obj.name, "")))
        for obj in deforming
    }


def left_out(frames: Sequence[int], first: int, last: int) -> list[str]:
    """A note, unless `frames` is the whole range."""
    note = (
        f"The animation is too heavy to play whole: {len(frames):,} of its {last - first + 1:,} frames count."
    )
    return [note] * (len(frames) <= last - first)


@dataclass(frozen=True, eq=False)
class _PoseRevision(Revision):
    uncertainty: float = 0.0
    """Of the approved pose, in its object space."""

    def tolerance(self, share: float) -> float:
        return super().tolerance(share) + self.uncertainty * float(np.linalg.norm(self.to_sweep[:3, :3], 2))


class _Track:
    """One object while it plays: the frames at which it may be out of its approved shape."""

    def __init__(
        self, pair: Pair, look: Callable[[], Appearance], approved: Animation | None, path: Track | None
    ) -> None:
        """With the approved `path`, it is compared in the world: a pose may have become a path, or back."""
        self.path = path
        self.pair, self._look, self._approved, self._meter = pair, cache(look), approved, GapMeter()
        self.gaps: dict[int, float] = {}
        self._posed: dict[int, Pair] = {}

    def measure(self, frame: int, obj: RenderedObject) -> None:
        if (self._approved and frame not in self._approved.frames) or is_vast_scatter(obj):
            return
        if (to_approved := self._to_approved(frame, obj)) is None:
            return
        today = transform(to_approved, vertices_of(obj))
        old, error = self._approved_at(frame, today)
        floor = _SAME_POSE * diagonal(self.pair.approved.box) + 2 * error
        gap = self._meter.gap(old.surface.vertices, today, floor)
        # Faces can go without their vertices.
        if gap or obj.triangle_count != len(old.surface.triangles):
            self.gaps[frame] = max(gap - floor, 0)
            self._posed[frame] = replace(self.pair, obj=obj, to_approved=to_approved)

    def revision(self, frame: int, units: Units) -> Revision:
        """Places are told in the world, where the object stands at that frame."""
        pair, obj = self._posed[frame], self._posed[frame].obj
        new = Pose(frame, facts_of(obj), surface_of(obj).transformed(pair.to_approved))
        old, error = self._approved_at(frame, new.surface.vertices)
        looks = _as_look(self._look(), old), _as_look(self._look(), new)
        return _PoseRevision(pair, *looks, units, frame=frame, slack=slack_for(obj), uncertainty=2 * error)

    def _to_approved(self, frame: int, obj: RenderedObject) -> Floats | None:
        """None where the approved object did not show, or was not followed."""
        if not self.path:
            return self.pair.to_approved
        if self.path.frames and frame not in self.path.frames:
            return None
        then = self.path.over(range(frame, frame + 1))
        if not (then.enabled[0] and is_invertible(then.matrices[0])):
            return None
        # A move of the whole is the layout's to tell.
        unmoved = self.pair.approved.matrix @ inverse(self.pair.placement)
        return np.asarray(inverse(then.matrices[0]) @ unmoved @ obj.matrix)

    @cached_property
    def _keeps_order(self) -> bool:
        return self.pair.is_untouched or np.array_equal(
            surface_of(self.pair.obj).triangles, self._look().surface.triangles
        )

    def _approved_at(self, frame: int, today: Floats) -> tuple[Pose, float]:
        if self._approved:
            return self._approved.at(frame, today if self._keeps_order else None)
        # What stood still at approval is held to its one shape.
        return Pose(frame, self._look().facts, self._look().surface), 0.0


def posed_in_the_world(pairs: Sequence[Pair]) -> set[str]:
    """The approved names of those whose motion may have gone into an instance, or come out of one."""
    return {
        pair.approved_name
        for pair in pairs
        if pair.is_reinstanced and pair.approved.look and not is_vast_scatter(pair.obj)
        if pair.approved.poses or _deforming([pair.obj])
    }


def _approved_paths(reference: BaselineReference, pairs: Sequence[Pair]) -> dict[str, Track | None]:
    """By approved name, of those that are compared in the world."""
    if (records := reference.approved.records.get(KIND)) is None:
        return {}
    names = posed_in_the_world(pairs) | {pair.approved_name for pair in pairs if pair.is_regrouped}
    load = partial(reference.load, read=decode)
    approved = ApprovedTracks(records, load, reference.layouts[0], reference.approved.objects, {})
    return {name: approved.stored_track(name) for name in names}


def _joined(side: OpenScene, reference: BaselineReference) -> set[str]:
    """Whether it is out of shape at rest decides whether it is played."""
    posed = {pair.obj.name for pair in reference.whole.pairs if pair.approved.poses}
    return posed | {obj.name for obj in _deforming(side.scene.objects)}


@stage(Revision, spoils=State.ALL & ~State.DATA_BLOCKS, joins=_joined)
def compare_poses(side: OpenScene, reference: BaselineReference, runner: CheckRunner) -> Iterator[Event]:
    """One finding for each object that is out of shape at any frame."""
    if not (checks := runner.checks(Revision, "shape")):
        return
    opened, baseline, (layout,) = side.file, reference.baseline, reference.layouts
    # What is out of shape at rest is so in motion too, and one finding is enough.
    settled = {
        *reference.swept_elsewhere,
        *(name for check in checks for name in runner.exit.raised[check.id]),
    }
    pairs = [p for p in layout.pairs_and_pieces if p.approved.look and settled.isdisjoint(_sources(p))]
    contents = {p: baseline.load(p.approved.poses, poses.contents_of) for p in pairs if p.approved.poses}
    whole = range(opened.blender_scene.frame_start, opened.blender_scene.frame_end + 1)
    if patchy := [pair.obj.name for pair, (_, kept) in contents.items() if not kept.issuperset(whole)]:
        runner.notes.append(f"Frames with no approved pose were not compared, for {listed(patchy)}.")
    if reference.is_same_file:
        return
    known = {pair: inputs for pair, (inputs, _) in contents.items() if inputs and pair.is_untouched}
    skins = side.scene.inventory.skins
    today = pose_inputs(opened.blender_scene, [p.obj for p in known], skins) if runner.job.use_cache else {}
    pairs = [pair for pair in pairs if pair not in known or known[pair] != today.get(pair.obj.name)]
    approved = {p: baseline.load(p.approved.poses, poses.decode) for p in pairs if p.approved.poses}
    frames = {frame for animation in approved.values() for frame in animation.frames}
    if woken := _deforming([s for pair in pairs if not pair.approved.poses for s in _sources(pair).values()]):
        frames.update(frames_to_play(opened.blender_scene, woken))
    if not frames:
        return
    yield Progress("Playing the animation")
    names, paths = {obj.name for obj in woken}, _approved_paths(reference, pairs)
    tracks = [
        _Track(p, partial(baseline.look, str(p.approved.look)), approved.get(p), paths.get(p.approved_name))
        for p in pairs
        if p in approved or not names.isdisjoint(_sources(p))
    ]
    _play(opened, tracks, sorted(frames))
    runner.exit.merge(Revision, edits := LookBlame(reference.ledger, opened, runner))
    runner.exit.merge(Revision, blame := InstanceBlame(layout.scene))
    for track in tracks:
        yield Progress(f"Comparing the poses of {track.pair.obj.name}")
        for finding, worst in _over_time(
            opened, track, layout.scene.units, runner, reference.ledger.is_recorded
        ):
            blame.watch(worst)
            yield edits.explained_at(finding, worst)
    yield from runner.exit.release(blame)
    yield from runner.exit.release(edits)


def _sources(pair: Pair) -> dict[str, RenderedObject]:
    """The objects of the scene that make it up."""
    return (
        {obj.name: obj for obj, _ in pair.sources} if isinstance(pair, Piece) else {pair.obj.name: pair.obj}
    )


def _play(opened: OpenedFile, tracks: list[_Track], frames: list[int]) -> None:
    """A piece is measured once all its sources have come."""
    followers = defaultdict(list)
    objects = {name: obj for track in tracks for name, obj in _sources(track.pair).items()}
    arrived: dict[tuple[_Track, int], dict[str, RenderedObject]] = defaultdict(dict)
    for track in tracks:
        for name in _sources(track.pair):
            followers[name].append(track)

    def receive(frame: int, obj: RenderedObject) -> None:
        for track in followers[obj.name]:
            if not isinstance(piece := track.pair, Piece):
                track.measure(frame, obj)
                continue
            # With no approved path to hold it against, a piece is measured where it stands at rest.
            place = obj.matrix if track.path else objects[obj.name].matrix
            arrived[track, frame][obj.name] = replace(obj, matrix=place)
            if len(arrived[track, frame]) == len(piece.sources):
                track.measure(frame, piece.posed(arrived.pop((track, frame))))

    play(opened.blender_scene, list(objects.values()), frames, receive)


def _over_time(
    opened: OpenedFile, track: _Track, units: Units, runner: CheckRunner, is_traced: bool
) -> Iterator[tuple[Finding, Revision]]:
    """The worst frame speaks for all, and a few more measurements find the range."""
    muted = {check.id for check in runner.checks(Revision) if check.severity is Severity.INFO}

    def fault(revision: Revision) -> Finding | None:
        found = runner.findings(replace(revision, is_traced=is_traced), "shape")
        return next((f for f in found if f.severity is not Severity.INFO or f.check in muted), None)

    @cache
    def fault_at(frame: int) -> Finding | None:
        return fault(track.revision(frame, units))

    by_gap = sorted(track.gaps, key=lambda frame: (-track.gaps[frame], frame))
    # The widest gaps may be harmless, as between other vertices on the same surface.
    tried = [by_gap[index] for index in spread_over(len(by_gap), MAX_MEASURED_FRAMES)]
    if (frame := next((frame for frame in tried if fault_at(frame)), None)) is None:
        return
    start = by_gap.index(frame)
    faulty = by_gap[start : bisect_left(by_gap, True, start + 1, key=lambda frame: not fault_at(frame))]
    first, last, worst = min(faulty), max(faulty), track.revision(frame, units)
    is_pictured = runner.illustrates and len(worst.now.surface.triangles)
    finding = (is_pictured and fault(_pictured(opened, replace(worst, illustrates=True)))) or fault_at(frame)
    assert finding
    when = f"At frame {first}" if first == last else f"From frame {first} to {last}, worst at {frame}"
    finding = replace(
        finding,
        message=f"{when}: {finding.message[0].lower()}{finding.message[1:]}",
        frame=frame,
        measures=finding.measures | {"first_frame": first, "last_frame": last},
    )
    yield finding, worst


def _pictured(opened: OpenedFile, revision: Revision) -> Revision:
    """The approved pose is in no file to be rendered from, so both are pictured in plain paint."""
    looks = (revision.approved, revision.now)
    cameras = framing(np.concatenate([look.surface.vertices for look in looks]), revision.to_sweep, 160)
    old, new = (replace(look, sweep=opened.renderer.model_sweep(look, cameras)) for look in looks)
    return replace(revision, approved=old, now=new, render_model=opened.renderer.model_sweep)


def _as_look(still: Appearance, pose: Pose) -> Appearance:
    """Hair and displacement are judged by pixels, which only the approved frame has."""
    return Appearance(
        pose.facts, replace(pose.surface, omitted=()), blank_sweep(still.sweep.cameras), access=still.access
    )


def _deforming(rendered_objects: Sequence[RenderedObject]) -> list[RenderedObject]:
    objects, deformers = objects_by_name(), Deformers()
    return [obj for obj in rendered_objects if not obj.is_hidden and deformers.may_deform(objects[obj.name])]
