"""Steer Bounce: lands a body on a target with changes at its impacts that viewers do not notice (4.2)."""

from collections.abc import Callable, Generator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats, bounds, lengths
from ...core.lazy_dataclass import dataclass
from ...core.motion.bodies import CHARACTER, Body, Motion
from ...core.motion.impacts import TOUCHING, Impact
from ...core.motion.intrusions import find_intrusions
from ...core.motion.rotation_vectors import rotation
from ...core.motion.separation import separation
from ...core.motion.solid import Solid
from ...core.motion.velocity_changes import Trajectory
from ...core.wording import count, did_you_mean
from ...detectors.motion.motion_analysis import MotionAnalysis
from .aiming import Attempt, Flier, Target, aim
from .flights import Ball, BallFlight, Tumble

T = TypeVar("T")

_DEEP = 0.2
"""Of its thickness."""


@dataclass(frozen=True)
class Nudge:
    frame: int
    angle_degrees: float
    speed_ratio: float
    probability: float


@dataclass(frozen=True, eq=False)
class Steering:
    object: str
    is_plausible: bool
    verdict: str
    miss_m: float
    landing_frame: int
    nudges: tuple[Nudge, ...]
    scores: dict[str, float]
    """The product, mean and minimum over the nudges."""
    first_frame: int
    matrices: Floats
    """Of the object in the world, at every frame."""
    simulated_until: int | None
    """The frame until which it must stay in the simulation, because it hits other bodies."""
    path: Floats
    """Of its centre, at every frame."""
    old_path: Floats
    target: Floats


def steer(
    analysis: MotionAnalysis, name: str, target_box: Floats, report: Callable[[int], T]
) -> Generator[T, None, Steering]:
    """It yields a report of each round of the search."""
    motion, body = analysis.motion, _body(analysis, name)
    impacts = analysis.impacts.by_body[body]
    # What it does to other moving bodies is to stay as it is, so steering begins with the last of those.
    shared = [index for index, impact in enumerate(impacts) if all(p.body.moves for p in impact.parties)]
    impacts = impacts[shared[-1] if shared else 0 :]
    fly = _flier(analysis, body, impacts, target_box)
    half_height = float(np.ptp(target_box, axis=0) @ np.abs(motion.down)) / 2
    target = Target(target_box.mean(axis=0), half_height, motion.down, body.solid.diameter / 2, body.reach)
    for done, best in enumerate(aim(fly, target, analysis.settings)):  # noqa: B007
        yield report(done)
    steered = _steered(body, best)
    start = motion.frame_count - best.flights.places.shape[1]
    obstacle = _obstruction(analysis, body, steered, start) if best.is_plausible else ""
    scores = np.array([score.overall for score in best.scores])
    times, natural = best.flights.times[best.row], best.flights.natural[best.row]
    nudges = [
        Nudge(motion.frame_of(time), float(seen.angle_degrees(velocity)), seen.speed_ratio(velocity), score)
        for time, velocity, seen, score in zip(times, natural, best.observed, scores.tolist(), strict=False)
    ]
    landing = motion.frame_of(motion.frame_count - 1 if best.bounce is None else times[best.bounce])
    matrices = np.tile(np.eye(4), (motion.frame_count, 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = steered.turns, steered.places
    return Steering(
        name,
        best.is_plausible and not obstacle,
        _verdict(motion, name, best, landing, obstacle),
        motion.units.metres(best.miss),
        landing,
        tuple(nudges),
        {"product": float(scores.prod()), "mean": float(scores.mean()), "minimum": float(scores.min())},
        motion.first_frame,
        matrices @ body.placement,
        motion.frame_of(start) if shared and body.simulated.any() else None,
        steered.places,
        body.places,
        target_box.mean(axis=0),
    )


def _body(analysis: MotionAnalysis, name: str) -> Body:
    movers = {body.name: body for body in analysis.motion.movers}
    if name not in movers:
        raise SceneProofError(f"'{name}' is not a mesh that moves in this shot.{did_you_mean(name, movers)}")
    body = movers[name]
    if body.driven or body.rig != name:
        raise SceneProofError(f"'{name}' is not a free body: {body.driven or f'{body.rig!r} carries it'}")
    if not analysis.impacts.by_body[body]:
        raise SceneProofError(f"'{name}' hits nothing in this shot, so it has no bounce to steer")
    return body


def _flier(analysis: MotionAnalysis, body: Body, impacts: list[Impact], target_box: Floats) -> Flier:
    motion, path, first = analysis.motion, analysis.paths[body], impacts[0]
    if not body.solid.radius:
        on_ground = [i for i in impacts if not i.parties[1].body.moves and _is_level(i, motion)]
        if not on_ground:
            raise SceneProofError(
                f"'{body.name}' is not a ball, so it can only be steered where it lands on level ground"
            )
        return Tumble(path, on_ground, motion.down, analysis.settings)
    side = int(first.parties[1].body is body)
    places = np.concatenate([body.places[int(first.time) :], target_box])
    region = bounds(places) + np.array([[-1], [1]]) * (np.ptp(places, axis=0).max() + body.reach)
    corners = []
    for other, box in zip(motion.bodies[len(motion.movers) :], motion.still_boxes, strict=True):
        is_near = (box[0] <= region[1]).all() and (box[1] >= region[0]).all()
        is_solid = other.physics or not body.simulated.any()
        if is_near and is_solid and other.driven != CHARACTER and not analysis.is_passable(other):
            world = other.pose(0).to_world(other.solid.corners)
            is_inside = (world.min(axis=1) <= region[1]) & (world.max(axis=1) >= region[0])
            corners.append(world[is_inside.all(axis=1)])
    obstacles = Solid(np.concatenate(corners)) if sum(map(len, corners)) else None
    ball, normal = Ball.fitted(motion, path, impacts), first.contact.normal * (1 if side else -1)
    return BallFlight(
        ball, obstacles, first.parties[side], normal, motion.down, motion.frame_count, analysis.settings
    )


def _is_level(impact: Impact, motion: Motion) -> bool:
    return bool(impact.contact.normal @ motion.down > 0.98)


def _steered(body: Body, attempt: Attempt) -> Body:
    flights = attempt.flights
    start = len(body.places) - flights.places.shape[1]
    turns = body.turns.copy()
    if flights.spins is not None and body.spins.any():
        for frame, turn in enumerate(rotation(flights.spins[attempt.row]), start):
            turns[frame] = turn @ turns[frame - 1]
    places = np.concatenate([body.places[:start], flights.places[attempt.row]])
    return replace(body, places=places, turns=turns)


def _obstruction(analysis: MotionAnalysis, body: Body, steered: Body, start: int) -> str:
    """The search knows nothing of other moving bodies, nor of where a tumbling one's ground ends."""
    motion = replace(
        analysis.motion, bodies=tuple(steered if b is body else b for b in analysis.motion.bodies)
    )
    for each in find_intrusions(motion, {**analysis.paths, steered: Trajectory(steered)}):
        other = each.other if each.body is steered else each.body
        is_deep = (each.through is not None and each.through >= start) or each.depths[start:].max() > _DEEP
        if steered in (each.body, each.other) and is_deep and not analysis.is_passable(other):
            return f"'{other.name}' is in the way"
    for impact in () if body.solid.radius else analysis.impacts.by_body[body]:
        ground, frame = impact.parties[1].body, min(int(impact.time) + 1, motion.frame_count - 1)
        for at in (frame, motion.frame_count - 1) if frame >= start and not ground.moves else ():
            old, new = (
                separation(b.solid, b.pose(at), ground.solid, ground.pose(0), np.inf) for b in (body, steered)
            )
            is_on_it = old and old.gap < body.reach and _is_level(impact, motion)
            if old and is_on_it and (new is None or abs(new.gap - old.gap) > 2 * TOUCHING * impact.diameter):
                return f"it would leave the level part of '{ground.name}'"
    return ""


def _verdict(motion: Motion, name: str, best: Attempt, landing: int, obstacle: str) -> str:
    worst, miss = min(score.overall for score in best.scores), motion.units.length(best.miss)
    if best.is_plausible and not obstacle:
        how = "ends the shot" if best.bounce is None else f"comes down at frame {landing}"
        changes = lengths(best.flights.outgoing - best.flights.natural)[best.row]
        changed = sum(changes > 1e-3 * best.observed[0].radius / motion.fps)
        return (
            f"'{name}' {how} {miss} from the target, after changes to {count(int(changed), 'bounce')}. "
            f"About {worst:.0%} of viewers would accept the boldest."
        )
    if obstacle:
        return f"No plausible path was found for '{name}': {obstacle}."
    if best.lands:
        return (
            f"No plausible path exists for '{name}': it can reach the target, "
            f"but only {worst:.0%} of viewers would accept the boldest bounce."
        )
    return f"No plausible path exists for '{name}': the nearest that was found misses the target by {miss}."
