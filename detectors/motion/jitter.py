"""Motion that nothing causes: trembling at rest, and jumps from one place to another."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.findings import Finding, Severity, as_vector
from ...core.geometry.arrays import Floats, dot, lengths
from ...core.lazy_dataclass import dataclass
from ...core.motion.bodies import Body, Motion
from ...core.motion.propulsion import is_named
from ...core.motion.velocity_changes import runs_of
from ...core.settings import setting
from ...core.wording import count, number
from ..registry import check
from .motion_analysis import MotionAnalysis
from .motion_pictures import as_seen, illustrated, path_around, worst_of

MAX_DRIFT = 0.3
"""In diameters. A body that goes farther while it shakes is not at rest."""


@dataclass(frozen=True)
class JitterSettings:
    min_diameters: float = setting(0.004, "How far it must tremble from frame to frame")
    min_seconds: float = setting(1.0, "How long it must go on without dying down")
    min_reversals: float = setting(6.0, "How many times a second it must turn back")


@check("motion.jitter", severity=Severity.WARNING)
def find_jitter(analysis: MotionAnalysis, settings: JitterSettings) -> Iterator[Finding]:
    """A body that should lie still keeps trembling.

    A rattle that dies down, a slow sway, and a tremble too small for the camera's pixels are not that.
    """
    findings, motion = [], analysis.motion
    for body in analysis.paths:
        if not body.is_shown or (body.driven and not body.simulated.any()):
            continue
        if is_named(body, analysis.settings.self_driven) or not (found := _trembling(motion, body, settings)):
            continue
        first, last, size = found
        middle = (first + last) // 2
        if size < 0.5 * motion.pixel_size(body.places[middle], middle):
            continue
        is_simulated = body.simulated[middle]
        finding = Finding(
            body.name,
            f"It trembles by {motion.units.length(size)} "
            f"for {number((last - first) / motion.fps)} s, going nowhere.",
            cause="The simulation does not let it settle."
            if is_simulated
            else "Its keys or their modifiers shake it.",
            fix="Enable Deactivation, add damping, or raise Substeps Per Frame."
            if is_simulated
            else "Remove the noise from its keys while it rests.",
            location=as_vector(body.places[middle]),
            frame=motion.frame_of(first),
            measures={
                "amplitude_m": motion.units.metres(size),
                "first_frame": motion.frame_of(first),
                "last_frame": motion.frame_of(last),
            },
            amount=size / body.solid.diameter,
            illustration=illustrated(analysis, (body,), middle, [body.places[first : last + 1]]),
        )
        findings.append(as_seen(analysis, finding, motion.sees(body.places[middle], body.reach, middle)))
    yield from worst_of(findings)


def _trembling(motion: Motion, body: Body, settings: JitterSettings) -> tuple[int, int, float] | None:
    """The first and last frame of its longest bout, and the typical step in it."""
    span = max(round(settings.min_seconds * motion.fps), 6)
    if span >= len(body.steps) - 1:
        return None
    diameter = body.solid.diameter
    shows_turning = body.is_patterned or not body.solid.radius
    steps = np.concatenate([body.steps, body.spins * diameter / 2 * shows_turning], axis=1)
    sizes = lengths(steps[1:] - steps[:-1]) / 2
    turns_back = (dot(steps[1:], steps[:-1]) < 0) & (sizes > settings.min_diameters * diameter / 2)
    turns_back &= body.present[1:-1]
    if not turns_back.any():
        return None

    def windows(values: Floats) -> Floats:
        return sliding_window_view(values, span, axis=0)

    early, late = (half.mean(axis=1) for half in np.array_split(windows(sizes), 2, axis=1))
    drift = lengths(np.ptp(windows(np.cumsum(steps, axis=0)[1:]), axis=2))
    is_bout = (
        (windows(turns_back * motion.fps).mean(axis=1) >= settings.min_reversals)
        & (drift < MAX_DRIFT * diameter)
        & (np.minimum(early, late) > np.maximum(settings.min_diameters * diameter, 0.6 * early))
    )
    first, last = max(runs_of(is_bout), key=lambda run: run[1] - run[0], default=(0, -1))
    # One window alone may have caught the middle of a rattle.
    if last - first < span // 4:
        return None
    return first + 1, last + span, float(np.median(lengths(steps[first : last + span])))


@check("motion.teleport", severity=Severity.WARNING)
def find_teleports(analysis: MotionAnalysis) -> Iterator[Finding]:
    """A body jumps by more than its own size from one frame to the next.

    A jump on a camera cut or while it is hidden is not that, and nor is animation that moves only in steps.
    A keyed body that jumps into the picture or out of it, and stays there, makes an entrance or an exit.
    """
    motion, findings = analysis.motion, []
    jumps = {body.name: set(path.jumps.tolist()) for body, path in analysis.paths.items()}
    told: set[tuple[str, int]] = set()
    for body, path in sorted(analysis.paths.items(), key=lambda pair: len(pair[0].parents)):
        own = sorted(frame for frame in jumps[body.name] if (body.rig, frame) not in told)
        told |= {(body.rig, frame) for frame in own}
        frames = [frame for frame in own if not _is_cut(motion, frame, body)]
        if not frames or not body.is_shown or path.is_stepped:
            continue
        seen = [f for f in frames if _is_seen_jumping(motion, body, f, frames)]
        frame = (seen or frames)[0]
        distance = float(path.speeds[frame])
        again = f" It does so {count(len(frames) - 1, 'more time')}." if len(frames) > 1 else ""
        is_simulated = body.simulated[frame + 1]
        finding = Finding(
            body.name,
            f"It jumps {motion.units.length(distance)} from one frame to the next.{again}",
            cause="Its simulation's cache is stale, or a parent moves it as well."
            if is_simulated
            else "A stray or constant key, or a constraint that switches.",
            fix="Clear its parent, and bake again."
            if is_simulated
            else "Remove the key, or hide the jump on a cut.",
            location=as_vector(body.places[frame + 1]),
            frame=motion.frame_of(frame + 1),
            measures={"distance_m": motion.units.metres(distance)},
            amount=float(path.speeds[frames].sum()),
            illustration=illustrated(analysis, (body,), frame + 1, [path_around(analysis, body, frame)]),
        )
        findings.append(as_seen(analysis, finding, bool(seen)))
    yield from worst_of(findings)


def _is_seen_jumping(motion: Motion, body: Body, frame: int, jumps: list[int]) -> bool:
    ends = [motion.sees(body.places[at], body.reach, at) for at in (frame, frame + 1)]
    is_stray = body.simulated[frame + 1] or any(0 < abs(other - frame) <= 2 for other in jumps)
    return any(ends) if is_stray else all(ends)


def _is_cut(motion: Motion, frame: int, body: Body) -> bool:
    """Whether the camera changes, or jumps too."""
    if not motion.cameras:
        return False
    before, after = motion.cameras[frame : frame + 2]
    places = np.array([camera.position for camera in motion.cameras[max(frame - 1, 0) : frame + 3]])
    steps = np.sort(lengths(np.diff(places, axis=0)))
    has_jumped = lengths(after.position - before.position) > 3 * steps[:-1].max(initial=0) + body.reach
    return before.source != after.source or bool(has_jumped)
