"""Approves and compares deforming objects over time. Playing fills caches, so it comes after the sweeps."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import bpy
import numpy as np

from ..capture.deformers import Deformers, follows_simulation, frames_to_probe
from ..capture.naming import objects_by_name
from ..capture.simulations import simulate
from ..capture.survey import survey_frames
from ..core import poses
from ..core.arrays import diagonal
from ..core.baseline import Baseline, Update
from ..core.cameras import frame as framing
from ..core.evidence import Need, Subject
from ..core.facts import facts_of
from ..core.findings import Finding, Severity
from ..core.layout import Layout, Pair
from ..core.look import Look
from ..core.nearest import nearest_points
from ..core.poses import Pose
from ..core.revision import Revision
from ..core.surface import INSTANCES, Surface, surface_of
from ..core.sweep import blank_sweep
from ..detectors.baseline.causes import ACCEPT
from ..detectors.baseline.sources import SourceBlame
from .job import Progress
from .judging import Judge
from .opened import OpenedFile

_MOST_PROBES, _FEWEST_PROBES = 32, 8
_MOST_PROBED_TRIANGLES = 2_000_000
_SIMULATION_SLACK = 20.0
"""A simulation is chaotic: rounding alone moves it by this many tolerances."""


def approve_poses(
    opened: OpenedFile, subjects: Sequence[Subject], update: Update, notes: list[str]
) -> Generator[Progress, None, dict[str, str]]:
    """The address of each deforming object's poses."""
    deforming = _deforming(subjects)
    if not deforming:
        return {}
    yield Progress("Playing the animation")
    # A file of no poses says that it deforms, and must not be held to its one shape.
    played = _play(opened, _probes(opened, deforming))
    return {
        subject.name: update.store(poses.encode(poses.well_chosen(played[subject.name], surface_of(subject))))
        for subject in deforming
    }


def compare_poses(
    opened: OpenedFile, baseline: Baseline, layout: Layout, pairs: Sequence[Pair], judge: Judge
) -> Iterator[Progress | Finding]:
    """One finding for each object that strays at any approved frame, not yet weighed."""
    if not any(check.family == "shape" for check in judge.checks(Need.SWEEP)):
        return
    approved = {
        pair.subject.name: baseline.load(pair.entry.poses, poses.decode) for pair in pairs if pair.entry.poses
    }
    frames = {name: [pose.frame for pose in stored] for name, stored in approved.items()}
    # What stood still at approval is held to its one shape.
    if woken := _deforming([pair.subject for pair in pairs if not pair.entry.poses]):
        frames |= _probes(opened, woken, _FEWEST_PROBES)
    if not frames:
        return
    yield Progress("Playing the animation")
    played, objects, sources = _play(opened, frames), objects_by_name(), SourceBlame(layout.scene)
    for pair in (pair for pair in pairs if pair.subject.name in frames):
        name, look = pair.subject.name, baseline.look(str(pair.entry.look))
        yield Progress(f"Comparing the poses of {name}")
        stored = {pose.frame: pose for pose in approved.get(name, ())}
        slack = _SIMULATION_SLACK if follows_simulation(objects[name]) else 1.0
        strayed = []
        for pose in played[name]:
            old = stored.get(pose.frame) or Pose(pose.frame, look.facts, look.surface)
            new = replace(pose, surface=pose.surface.transformed(pair.frame))
            if gap := _gap(old.surface, new.surface):
                looks = (_as_look(look, old), _as_look(look, new))
                strayed.append(
                    (gap, Revision(pair, *looks, layout.scene.units, frame=pose.frame, slack=slack))
                )
        yield from _over_time(opened, strayed, judge, sources)
        shown = {pose.frame for pose in played[name]}
        if not strayed and (gone := sorted(stored.keys() - shown)):
            yield _vanished(name, gone)
    yield from sources.merged()


def _vanished(name: str, frames: list[int]) -> Finding:
    first, last = frames[0], frames[-1]
    when = f"At frame {first}" if first == last else f"From frame {first} to {last}"
    return Finding(
        name,
        f"{when}: it is gone.",
        "it is hidden, scaled to zero or has no faces there",
        f"Check its keyframes and modifiers. {ACCEPT}",
        check="shape.changed",
        frame=first,
        measures={"first_frame": first, "last_frame": last},
    )


def _over_time(
    opened: OpenedFile, strayed: list[tuple[float, Revision]], judge: Judge, sources: SourceBlame
) -> Iterator[Finding]:
    """The worst frame speaks for all. Only it and the two ends of the range need measuring."""

    @cache
    def fault(revision: Revision) -> Finding | None:
        found = judge.findings(Need.SWEEP, revision, "shape")
        return next((finding for finding in found if finding.severity is not Severity.INFO), None)

    by_gap = (revision for _, revision in sorted(strayed, key=lambda item: -item[0]))
    if not (worst := next(filter(fault, by_gap), None)) or worst.frame is None:
        return
    first, last = (next(r.frame or 0 for _, r in order if fault(r)) for order in (strayed, strayed[::-1]))
    # Places are told in the world, where the object stands at that frame.
    moved: list[Subject] = []
    survey_frames(opened.blender_scene, {worst.name: [worst.frame]}, lambda _, subject: moved.append(subject))
    shown = replace(worst, pair=replace(worst.pair, subject=moved[0]), illustrates=judge.illustrates)
    finding = fault(_pictured(opened, shown) if judge.illustrates else shown) or fault(worst)
    assert finding
    when = f"At frame {first}" if first == last else f"From frame {first} to {last}, worst at {worst.frame}"
    finding = replace(
        finding,
        message=f"{when}: {finding.message[0].lower()}{finding.message[1:]}",
        frame=worst.frame,
        measures=finding.measures | {"first_frame": first, "last_frame": last},
    )
    if not sources.holds(finding, worst):
        yield finding


def _pictured(opened: OpenedFile, revision: Revision) -> Revision:
    """The approved pose is in no file to be rendered from, so both are pictured in plain paint."""
    looks = (revision.approved, revision.now)
    cameras = framing(np.concatenate([look.surface.vertices for look in looks]), revision.studio, 160)
    old, new = (replace(look, sweep=opened.studio.model_sweep(look, cameras)) for look in looks)
    return replace(revision, approved=old, now=new, render_model=opened.studio.model_sweep)


def _as_look(still: Look, pose: Pose) -> Look:
    return Look(pose.facts, pose.surface, blank_sweep(still.sweep.cameras), access=still.access)


def _gap(old: Surface, new: Surface) -> float:
    """From vertex to vertex: cheap, and enough to rank the frames. 0 if the two are the same."""
    if old.vertices.shape == new.vertices.shape and np.array_equal(old.triangles, new.triangles):
        gap = float(np.abs(old.vertices - new.vertices).max())
        return gap if gap > 2e-5 * diagonal(old.vertices) else 0.0
    sides = ((old.vertices, new.vertices), (new.vertices, old.vertices))
    return max(1e-30, *(float(nearest_points(a, b, slack=0.5)[0].max()) for a, b in sides))


def _deforming(subjects: Sequence[Subject]) -> list[Subject]:
    objects, deformers = objects_by_name(), Deformers()
    return [subject for subject in subjects if deformers.may_deform(objects[subject.name])]


def _probes(
    opened: OpenedFile, subjects: Sequence[Subject], most: int = _MOST_PROBES
) -> dict[str, list[int]]:
    triangles = sum(min(subject.triangle_count, 250_000) for subject in subjects)
    affordable = int(np.clip(_MOST_PROBED_TRIANGLES // max(triangles, 1), _FEWEST_PROBES, most))
    objects = objects_by_name()
    frames = {kind: frames_to_probe(opened.blender_scene, affordable, kind) for kind in (False, True)}
    return {subject.name: frames[follows_simulation(objects[subject.name])] for subject in subjects}


def _play(opened: OpenedFile, frames: Mapping[str, Sequence[int]]) -> dict[str, list[Pose]]:
    scene, objects = opened.blender_scene, objects_by_name()
    bpy.context.window.scene = scene
    if simulated := [wanted for name, wanted in frames.items() if follows_simulation(objects[name])]:
        simulate(scene, max([scene.frame_current, *(frame for wanted in simulated for frame in wanted)]))
    played: dict[str, list[Pose]] = defaultdict(list)

    def keep(frame: int, subject: Subject) -> None:
        surface = surface_of(subject)
        if INSTANCES not in surface.omitted and len(surface.triangles):
            # Hair and displacement are judged by pixels, which only the approved frame has.
            played[subject.name].append(Pose(frame, facts_of(subject), replace(surface, omitted=())))

    survey_frames(scene, frames, keep)
    return played
