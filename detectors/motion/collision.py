"""Collisions whose response a viewer would not believe."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Severity, as_vector
from ...core.geometry.arrays import Floats
from ...core.motion.collisions import Collision
from ...core.motion.distortion import FACTORS
from ...core.motion.impacts import Party
from ...core.motion.thresholds import NOTICED
from ...core.wording import count, listed, number
from ..registry import check
from .motion_analysis import CollisionSettings, MotionAnalysis
from .motion_pictures import SHOWN_SECONDS, as_seen, illustrated, who_notices, worst_of

_WORTH_TELLING = 0.75
_FIXES = {
    "angle": "Move the keys after the impact towards the expected path.",
    "speed": "Retime the keys after the impact.",
    "spin": "Change the rotation keys after the impact.",
    "gap": "Move the contact keys until the surfaces touch.",
    "delay": "Start the response on the frame of contact.",
}
_SIMULATED_FIX = "Fit a closer collision shape with Make Collider, and check its margin and the origin."


@check("motion.collision", severity=Severity.WARNING)
def find_implausible_collisions(analysis: MotionAnalysis, settings: CollisionSettings) -> Iterator[Finding]:
    """Most viewers would notice that a collision is wrong: in angle, speed, spin, a gap or a delay.

    Each response is held against what physics gives from the state before it, after O'Sullivan et al. (2003).
    A bounce that some ordinary restitution and friction explain is not faulted. Each threshold below is
    the distortion that half of all viewers notice; Calibrate measures a studio's own.

    All the gaps of a simulation are one finding. Its other faults are the solver's, and one info.
    """
    repeats: dict[object, list[Collision]] = defaultdict(list)
    for collision in analysis.collisions:
        if collision.plausibility.overall < NOTICED:
            # One margin or one kind of shape spoils every bounce of a simulation in the same way.
            repeats[_has_gap(collision) if _is_simulated(collision) else collision].append(collision)
    yield from worst_of([_finding(analysis, group) for group in repeats.values()])


def _is_simulated(collision: Collision) -> bool:
    return bool(collision.struck.body.simulated[int(collision.impact.time)])


def _has_gap(collision: Collision) -> bool:
    return collision.plausibility.gap < _WORTH_TELLING


def _finding(analysis: MotionAnalysis, group: list[Collision]) -> Finding:
    collision = next((each for each in group if each.is_seen), group[0])
    impact, plausibility = collision.impact, collision.plausibility
    struck, striker = collision.struck.body, collision.striker.body
    ranked = sorted(FACTORS, key=lambda factor: getattr(plausibility, factor))
    told = [ranked[0], *(factor for factor in ranked[1:] if getattr(plausibility, factor) < _WORTH_TELLING)]
    meeting = f"'{striker.name}' hits it" if striker in collision.expected else f"it hits '{striker.name}'"
    faults = listed([_fault(analysis, collision, factor) for factor in told], limit=5)
    again = f" It happens {count(len(group) - 1, 'more time')}." if len(group) > 1 else ""
    frame = analysis.motion.frame_of(impact.time)
    parties = [party for party in (collision.struck, collision.striker) if party.body.moves]
    chances = {f"probability_{factor}": getattr(plausibility, factor) for factor in FACTORS}
    chances["probability"] = plausibility.overall
    others = (party.body.name for each in group for party in each.impact.parties if party.body.moves)
    finding = Finding(
        struck.name,
        f"When {meeting}, {faults}. {who_notices(plausibility.overall)}{again}",
        cause=_basis(collision),
        fix=_SIMULATED_FIX if _is_simulated(collision) else _FIXES[told[0]],
        related=tuple(dict.fromkeys(name for name in (striker.name, *others) if name != struck.name)),
        severity=Severity.INFO if _is_simulated(collision) and not _has_gap(collision) else Severity.WARNING,
        location=as_vector(impact.contact.point + impact.contact.normal * impact.contact.gap / 2),
        frame=frame,
        measures={name: round(value, 4) + 0.0 for name, value in (collision.measures | chances).items()},
        topic=f"{striker.name} at frame {frame}",
        amount=-math.log2(max(plausibility.overall, 1e-300)),
    )
    taken = [_taken(analysis, party, impact.time) for party in parties]
    expected = [
        _expected(analysis, collision, party) for party in parties if party.body in collision.expected
    ]
    shown = illustrated(analysis, (struck, striker), impact.time, taken, expected)
    return as_seen(analysis, replace(finding, illustration=shown), collision.is_seen)


def _fault(analysis: MotionAnalysis, collision: Collision, factor: str) -> str:
    measures = collision.measures
    if factor == "gap":
        gap = analysis.motion.units.length(measures["gap_diameters"] * collision.impact.diameter)
        return f"they stay {gap} apart"
    if factor == "delay":
        return f"the response comes {number(measures['delay_seconds'])} s late"
    if (
        factor == "speed"
        and analysis.settings.of_height(collision.height_ratio) <= collision.plausibility.speed
    ):
        return f"it bounces {collision.height_ratio:.2g} times as high as it fell"
    body = collision.culprits[FACTORS.index(factor)]
    who = "it" if body is collision.struck.body else f"'{body.name}'"
    observed, expected = collision.observed[body], collision.expected[body]
    if factor == "angle":
        degrees = float(observed.angle_degrees(expected.velocity))
        return f"{who} leaves {abs(degrees):.0f}° too {'wide' if degrees > 0 else 'narrow'}"
    ratio = (
        observed.speed_ratio(expected.velocity) if factor == "speed" else observed.spin_ratio(expected.spin)
    )
    verb = "moves off" if factor == "speed" else "spins"
    if factor == "spin" and 0.02 <= ratio <= 20 and observed.outcome.spin @ expected.spin < 0:
        return f"{who} spins the wrong way"
    if ratio < 0.02:
        return f"{who} {'stays put' if factor == 'speed' else 'does not spin'}"
    how = "for no reason" if ratio > 20 else f"{ratio:.2g} times as fast as it should"
    return f"{who} {verb} {how}"


def _basis(collision: Collision) -> str:
    bodies = [party.body for party in collision.impact.parties]
    if _is_simulated(collision) and _has_gap(collision):
        shapes = [f"the {body.collider.kind} of '{body.name}'" for body in bodies if body.collider]
        return f"The simulation collides {' with '.join(shapes)}, and not the surfaces that show."
    if collision.uses_settings:
        return "Measured against the masses, bounciness and friction of the rigid-body settings."
    return (
        "Measured against an elastic, frictionless collision of equal densities, for want of rigid-body "
        "settings. No ordinary bounciness or friction explains it."
    )


def _horizon(analysis: MotionAnalysis, party: Party) -> float:
    """Until its next velocity change, beyond which this collision says nothing."""
    later = (change.time for change in analysis.paths[party.body].changes if change.first > party.leaves)
    last = min(party.leaves + SHOWN_SECONDS * analysis.motion.fps, analysis.motion.frame_count - 1)
    return min(next(later, last), last)


def _taken(analysis: MotionAnalysis, party: Party, time: float) -> Floats:
    places, frame = party.body.places, int(time)
    start, end = max(int(time - SHOWN_SECONDS * analysis.motion.fps), 0), int(_horizon(analysis, party))
    return np.concatenate(
        [places[start : frame + 1], [party.before.pose(time).place], places[frame + 1 : end + 1]]
    )


def _expected(analysis: MotionAnalysis, collision: Collision, party: Party) -> Floats:
    impact = collision.impact
    start = party.before.pose(impact.time).place
    if party is impact.parties[0]:
        start = start + impact.contact.normal * max(impact.contact.gap, 0)
    times = np.linspace(0, max(_horizon(analysis, party) - party.leaves, 2), 16)[:, None]
    # Of the pulls on it afterwards, only gravity is sure to act on the other path too.
    pull = analysis.motion.down * max(float(party.after.pull @ analysis.motion.down), 0)
    return np.asarray(start + collision.expected[party.body].velocity * times + pull * times**2 / 2)
