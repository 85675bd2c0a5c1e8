"""Collision shapes that are too far from what shows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Illustration, Repair, Severity, as_vector
from ...core.geometry.arrays import Floats, is_mirror, lengths, spread_over
from ...core.motion.bodies import CHARACTER, Body
from ...core.motion.colliders import Collider, hull_of
from ...core.motion.solid import distance_to_box
from ...core.motion.thresholds import NOTICED
from ...core.scene.engine_names import BLENDER, UNREAL
from ...core.wording import count
from ..registry import NotApplicable, check
from .motion_analysis import MotionAnalysis
from .motion_pictures import who_notices, worst_of

NO_PROXIES = "nothing has a collision shape"
MAX_VISITS = 300
_LOWER_MARGIN = "Lower the margin."
_SYMMETRIC = ("box", "sphere", "capsule", "cylinder")


@check("motion.proxy", severity=Severity.WARNING)
def find_loose_proxies(analysis: MotionAnalysis) -> Iterator[Finding]:
    """A rigid body's collision shape, or a UCX_ mesh, leaves a gap or an overlap that would show.

    The gap counts in diameters of the body itself, or of the bodies that come to an obstacle in the shot.
    It uses the thresholds of motion.collision.
    """
    shown = (body for body in analysis.motion.bodies if body.is_shown and body.driven != CHARACTER)
    found = [_proxy_finding(analysis, body, body.collider, ()) for body in shown if body.collider]
    found += [_proxy_finding(analysis, each.body, each.collider, each.names) for each in analysis.stand_ins]
    if not found:
        raise NotApplicable(NO_PROXIES)
    copies = defaultdict(list)
    for finding in filter(None, found):
        # One margin is one fault, however many sizes of body have it.
        copies[finding.cause if finding.fix == _LOWER_MARGIN else finding.message].append(finding)
    yield from worst_of([_for_all(*same) for same in copies.values()])


def _for_all(first: Finding, *rest: Finding) -> Finding:
    if not rest:
        return first
    related = (*first.related, *(str(other.object) for other in rest))
    message = f"{first.message} The same goes for {count(len(rest), 'other')}."
    repairs = [each.repair for each in (first, *rest) if each.repair]
    shared = {
        "objects": [name for each in repairs for name in each.arguments["objects"]],
        "against_m": min((each.arguments["against_m"] for each in repairs), default=0),
    }
    repair = replace(repairs[0], arguments=repairs[0].arguments | shared) if repairs else None
    return replace(first, message=message, related=related, repair=repair)


def _proxy_finding(
    analysis: MotionAnalysis, body: Body, collider: Collider, names: tuple[str, ...]
) -> Finding | None:
    solid, units = body.solid, analysis.motion.units
    trials = [(collider.against_walls(solid), solid.diameter)]
    if names:
        trials.append((collider.over_surface(solid)[1], solid.diameter))
    elif not body.moves and (visits := _visits(analysis, body, collider)):
        # What falls through the mesh never comes to a shape that is upside down.
        trials = [*trials, visits] if _is_inverted(body, collider) else [visits]
    scores = [float(analysis.settings.of_gap(gaps / diameter).mean()) for gaps, diameter in trials]
    if min(scores) >= NOTICED:
        return None
    gaps, diameter = trials[int(np.argmin(scores))]
    gap, overlap = float(np.maximum(gaps, 0).mean()), float(np.maximum(-gaps, 0).mean())
    shape = f"collision mesh '{names[0]}'" if names else f"{collider.kind} collision shape"
    effect = (
        f"stop {units.length(gap)} short of it" if gap > overlap else f"sink {units.length(overlap)} into it"
    )
    cause, fix = _advice(analysis, body, collider, bool(names))
    arguments = {
        "objects": [body.name],
        "target": UNREAL if names else BLENDER,
        "against_m": units.metres(diameter),
    }
    return Finding(
        body.name,
        f"With its {shape}, things {effect} on average. {who_notices(min(scores))}",
        cause,
        fix,
        related=names,
        location=as_vector(body.pose(0).to_world(solid.box.mean(axis=0))),
        frame=analysis.motion.first_frame if body.moves else None,
        measures={
            "gap_diameters": gap / diameter,
            "overlap_diameters": overlap / diameter,
            "probability": min(scores),
        },
        topic="collision mesh" if names else "",
        amount=(gap + overlap) / diameter,
        illustration=_outline(body, collider) if analysis.illustrates and collider.shapes else None,
        repair=Repair("make_collider", "Make Collider", arguments)
        if names or not is_mirror(body.placement)
        else None,
    )


def _is_inverted(body: Body, collider: Collider) -> bool:
    return bool(is_mirror(body.placement)) and collider.kind not in _SYMMETRIC


def _visits(analysis: MotionAnalysis, obstacle: Body, collider: Collider) -> tuple[Floats, float] | None:
    """The gaps where simulated bodies come to an obstacle's shape, and their usual diameter."""
    pose, points = obstacle.pose(0), np.concatenate([obstacle.box, *collider.shapes])
    box = np.array([points.min(axis=0), points.max(axis=0)])
    places, reaches, diameters = [], [], []
    for body in (body for body in analysis.motion.movers if body.simulated.any() and body.is_shown):
        local = pose.to_local(body.places[body.simulated])
        near = local[distance_to_box(local, box) < 1.2 * body.reach + collider.margin]
        places += list(near[spread_over(len(near), 30)])
        reaches += [body.reach] * min(len(near), 30)
        diameters += [body.solid.diameter] * bool(len(near))
    if not places:
        return None
    chosen = spread_over(len(places), MAX_VISITS)
    centres, limits = np.array(places)[chosen], 1.2 * np.array(reaches)[chosen] + collider.margin
    touched = collider.nearest_points(obstacle.solid, centres)
    touched = touched[lengths(touched - centres) < limits]
    if not len(touched):
        return None
    solid = obstacle.solid
    gaps = solid.nearest(touched, solid.outside * solid.is_closed).distances + collider.margin
    return gaps, float(np.median(diameters))


def _advice(analysis: MotionAnalysis, body: Body, collider: Collider, is_mesh: bool) -> tuple[str, str]:
    if is_mesh:
        fix = "Fit it closer, or split it into more pieces."
        return "The collision mesh does not follow the surface.", fix
    if _is_inverted(body, collider):
        return "Blender's simulation does not mirror a collision shape.", "Apply the scale."
    gaps = collider.against_walls(body.solid)
    if collider.margin and collider.margin > 0.6 * np.abs(gaps).mean():
        margin = analysis.motion.units.length(collider.margin)
        return f"Its collision margin is {margin}.", _LOWER_MARGIN
    # A thin floor is off by less than its size, but by as much as the gap.
    offset = lengths(body.solid.box.mean(axis=0) - body.placement[:3, 3])
    is_off_centre = offset > min(0.1 * body.solid.diameter, 0.6 * np.abs(gaps).max())
    if is_off_centre and collider.kind not in ("convex hull", "mesh", "compound"):
        fix = "Set the origin to the bounds' centre."
        return "The shape is centred on the origin, and the mesh is not.", fix
    return f"A {collider.kind} does not fit this mesh.", "Fit a closer shape with Make Collider."


def _outline(body: Body, collider: Collider) -> Illustration:
    corners = np.concatenate([hull_of(shape[spread_over(len(shape), 120)])[0] for shape in collider.shapes])
    edges = np.stack([corners, np.roll(corners, 1, axis=1)], axis=2).reshape(-1, 2, 3)
    return Illustration(lines=body.pose(0).to_world(edges))
