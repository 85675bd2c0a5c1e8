"""Tells free bodies from things that drive themselves, to which a collision's physics does not apply."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from ..geometry.arrays import Floats, dot, lengths, normalized
from .bodies import Body
from .impacts import Impacts
from .velocity_changes import VelocityChange

MAX_GAIN = 0.35
"""Of its top speed. Spin can give a ball nearly as much."""
MAX_STEERING = np.radians(45)
_MACHINE = re.compile(
    "car|truck|van|bus|train|tram|forklift|vehicle|boat|ship|aircraft|helicopter|drone|robot|elevator"
)


def why_driven(body: Body, impacts: Impacts, patterns: Sequence[str] = ()) -> str:
    """Empty for a free body."""
    path, down = impacts.paths[body], impacts.motion.down
    if body.driven:
        return body.driven
    if is_named(body, patterns):
        return "the profile says so"
    if body.simulated.any() or body.is_baked:
        return ""
    if not body.solid.radius and any(map(_names_a_machine, (body.name, *body.parents))):
        return "it is named as a vehicle"
    if not body.solid.radius and _is_hoisted(body, impacts):
        return "it rises and sinks steadily, as a lift does"
    if path.is_stepped:
        return "it is animated in steps"
    # Whatever first sets it going need not be in the shot.
    launch = int(np.argmax(path.speeds > path.noise)) + 2
    if any(change.first >= launch and _is_willed(change, down) for change in impacts.unexplained[body]):
        return "it darts or turns with nothing to push it"
    hits = impacts.by_body[body]
    start = int(hits[0].time) if hits and body.solid.radius else 0
    steps, speeds = body.steps[start:], path.speeds[start:]
    smooth = ~path.unsteady[start + 1 : -1] & body.present[start + 1 : -1]
    # Going downhill can speed it up, and a slope can turn it.
    falling = steps @ down > 0.01 * speeds
    gains = np.maximum(np.diff(speeds), 0)[smooth & ~falling[:-1] & ~falling[1:]]
    top = np.delete(path.speeds, path.jumps).max(initial=0)
    if gains.sum() > MAX_GAIN * top:
        return "it gathers speed with nothing to push it"
    level = (np.abs(steps @ down) < 0.01 * speeds) & (speeds > max(0.2 * top, 10 * path.noise))
    turns = lengths(np.diff(normalized(steps), axis=0))[smooth & level[:-1] & level[1:]]
    return "it steers" if turns.sum() > MAX_STEERING else ""


def is_named(body: Body, patterns: Sequence[str]) -> bool:
    names = (body.name, *body.parents)
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)


def _names_a_machine(name: str) -> bool:
    """By its last word, so "PoliceCar.001" does and "Car Tyre" does not."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]{2,}(?![a-z])", name)
    return bool(words and _MACHINE.fullmatch(words[-1].lower()))


def _is_hoisted(body: Body, impacts: Impacts) -> bool:
    """Whether it only goes straight up and down, and gravity never changes its speed."""
    path, motion = impacts.paths[body], impacts.motion
    meets_movers = any(all(p.body.moves for p in impact.parties) for impact in impacts.by_body[body])
    if meets_movers or not motion.gravity.any() or body.spins.any():
        return False
    is_upright = (path.speeds - np.abs(body.steps @ motion.down) < path.noise).all()
    changes = np.abs(np.diff(path.speeds))[path.speeds[1:] > path.noise]
    return bool(is_upright and len(changes) and np.median(changes) < 0.01 * lengths(motion.gravity))


def _is_willed(change: VelocityChange, down: Floats) -> bool:
    """Linear keys make corners of gravity and of friction, and the floor may not be in the file."""
    way, velocity = normalized(change.delta), change.before.velocity(change.time)
    is_braking = dot(way, normalized(velocity)) < -0.95 and lengths(change.delta) < 1.05 * lengths(velocity)
    return bool(abs(way @ down) < 0.8 and not is_braking and lengths(change.delta) > 0.25 * lengths(velocity))
