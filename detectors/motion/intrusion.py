"""Collisions that do not happen: one body passes through another, or sinks into it."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding, Severity, as_vector
from ...core.geometry.arrays import lengths
from ...core.lazy_dataclass import dataclass
from ...core.motion.bodies import Body
from ...core.settings import setting
from ...core.wording import count, listed, percent
from ..registry import check
from .motion_analysis import MotionAnalysis
from .motion_pictures import as_seen, illustrated, path_around, worst_of

_SHEET = 0.002
"""Of the diameter."""
_LINGERS_S = 0.5

_MIN_DEBRIS = 20
"""Simulated bodies."""


@dataclass(frozen=True)
class PenetrationSettings:
    max_depth: float = setting(0.25, "How deep a body may sink in, as a share of its thickness")
    min_seconds: float = setting(
        0.1, "How long it must stay that deep. Twice the depth counts at once, if keyed"
    )


@check("motion.tunnelling", severity=Severity.WARNING)
def find_tunnelling(analysis: MotionAnalysis) -> Iterator[Finding]:
    """A body passes right through another, whether between two frames or slowly.

    Things that start inside or against each other, such as a drawer, are left alone. It is a warning where
    a simulation misses a contact, and for a keyed body that imitates physics: a ball, or one that collides
    elsewhere. Other keys are mostly meant, and an obstacle that Blender does not simulate is mostly set up
    for a game engine. Those are infos, and warnings in the `render` profile. So is debris that passes through
    other debris. All that a simulation misses in one way is one finding.
    """
    passages: dict[Body, list[tuple[int, Finding]]] = {}
    is_debris = sum(body.simulated.any() for body in analysis.paths) >= _MIN_DEBRIS
    for each in analysis.intrusions:
        if each.through is None or each.point is None:
            continue
        body, frame = each.body, each.through
        step = float(lengths(body.steps[frame] - each.other.steps[frame]))
        cause, fix = "Its keys lead through it.", "Key a bounce at the contact, or lead the path around."
        is_accident = _imitates_physics(analysis, body)
        if body.simulated[frame]:
            is_accident = bool(each.other.physics and each.other.physics.is_in_world)
            # Nobody can follow one shard through another.
            is_accident &= not (is_debris and each.other.simulated[frame])
            cause = f"It moves {analysis.motion.units.length(step)} in that frame, and the contact is missed."
            fix = (
                "Raise Substeps Per Frame, thicken the obstacle, or give both the same collision collection."
            )
            if not each.other.physics:
                cause, fix = f"'{each.other.name}' is no rigid body.", "Make it a passive rigid body."
            elif not each.other.physics.is_in_world:
                cause = f"'{each.other.name}' is a rigid body that Blender does not simulate."
                fix = "Add it to the collection of the Rigid Body World."
        finding = Finding(
            body.name,
            f"It passes through '{each.other.name}'.",
            cause,
            fix,
            related=(each.other.name,),
            severity=Severity.WARNING if is_accident else Severity.INFO,
            location=as_vector(each.point),
            frame=analysis.motion.frame_of(frame + 1),
            measures={"step_m": analysis.motion.units.metres(step)},
            topic=each.other.name,
            illustration=illustrated(
                analysis, (body, each.other), frame + 1, [path_around(analysis, body, frame)]
            ),
        )
        is_seen = analysis.motion.sees(each.point, body.reach, frame)
        passages.setdefault(body, []).append((frame, as_seen(analysis, finding, is_seen)))
    alike: dict[object, list[Finding]] = {}
    for body, found in passages.items():
        first = _first_of(found)
        alike.setdefault((first.severity, first.fix) if body.simulated.any() else body, []).append(first)
    yield from worst_of([_for_all(group) for group in alike.values()])


def _for_all(findings: list[Finding]) -> Finding:
    """One cure serves them all, because it is a setting of the simulation or of an obstacle."""
    first, *rest = findings
    if not rest:
        return first
    names = dict.fromkeys(name for finding in findings for name in finding.names)
    message = f"{first.message} The same happens to {count(len(rest), 'more object')}."
    return replace(first, message=message, related=tuple(names)[1:], amount=len(findings))


def _imitates_physics(analysis: MotionAnalysis, body: Body) -> bool:
    collides = (body in collision.expected for collision in analysis.collisions)
    return not body.driven and bool(body.solid.radius or any(collides))


def _first_of(passages: list[tuple[int, Finding]]) -> Finding:
    """What falls through one floor falls through all."""
    first, *rest = (found for _, found in sorted(passages, key=lambda p: (p[1].severity.rank, p[0])))
    others = [name for finding in rest for name in finding.related]
    if not others:
        return first
    message = f"{first.message} It also passes through {listed([repr(name) for name in others])}."
    return replace(first, message=message, related=(*first.related, *others))


@check("motion.penetration", severity=Severity.WARNING)
def find_penetration(analysis: MotionAnalysis, settings: PenetrationSettings) -> Iterator[Finding]:
    """A moving body sinks deep into another.

    Squash and stretch is not that, and nor are parts that are built into each other from the start. A sheet
    has no thickness to sink by. It is a warning for a keyed body that imitates physics, and where a
    simulation leaves a body sunk for half a second. The rest are infos, and warnings in the `render` profile.
    """
    findings = []
    tunnelling = {each.body for each in analysis.intrusions if each.through is not None}
    for each in analysis.intrusions:
        body, (first, last) = each.body, each.longest_run(settings.max_depth)
        thickness = 2 * float(body.solid.probes[1][0])
        if body in tunnelling or last < first or thickness < _SHEET * body.solid.diameter:
            continue
        worst = first + int(each.depths[first : last + 1].argmax())
        share, is_simulated = float(each.depths[worst]), body.simulated[worst] or each.other.simulated[worst]
        is_glaring = share > 1.95 * settings.max_depth and not is_simulated
        if last - first + 1 < settings.min_seconds * analysis.motion.fps and not is_glaring:
            continue
        depth, is_accident = share * thickness, _imitates_physics(analysis, body)
        cause = "Its keys lead into it."
        fix = "Move the contact keys back to the surface, and check their handles for overshoot."
        if is_simulated:
            is_accident = last - first + 1 >= _LINGERS_S * analysis.motion.fps
            cause = "The simulation does not hold their surfaces apart."
            fix = "Check both collision shapes, or raise Substeps Per Frame and Solver Iterations."
        finding = Finding(
            body.name,
            f"It sinks at least {analysis.motion.units.length(depth)} into '{each.other.name}', "
            f"{percent(min(share, 1))} of its thickness, for {count(last - first + 1, 'frame')}.",
            cause,
            fix,
            related=(each.other.name,),
            severity=Severity.WARNING if is_accident else Severity.INFO,
            location=as_vector(body.places[worst]),
            frame=analysis.motion.frame_of(worst),
            measures={
                "depth_m": analysis.motion.units.metres(depth),
                "first_frame": analysis.motion.frame_of(first),
                "last_frame": analysis.motion.frame_of(last),
            },
            topic=each.other.name,
            amount=share,
            illustration=illustrated(
                analysis, (body, each.other), worst, [path_around(analysis, body, worst)]
            ),
        )
        is_seen = analysis.motion.sees(body.places[worst], body.reach, worst)
        findings.append(as_seen(analysis, finding, is_seen))
    yield from worst_of(findings)
