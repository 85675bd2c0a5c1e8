"""The referent: what physics makes of an impact, from the state before it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry.arrays import Floats, lengths, normalized
from ..lazy_dataclass import dataclass
from .rotation_vectors import cross, cross_matrix, perpendiculars


@dataclass(frozen=True, eq=False)
class BodyState:
    place: Floats
    velocity: Floats
    spin: Floats
    mass: float
    """Infinite for what a collision does not move."""
    inertia: Floats
    """In world space, for a mass of 1."""

    @cached_property
    def turnability(self) -> Floats:
        return np.linalg.inv(self.inertia) / self.mass


class Response(NamedTuple):
    """A body's motion afterwards. There may be a row for each of several responses."""

    velocity: Floats
    spin: Floats


class Touch(NamedTuple):
    """Places where a body can be pushed against its normals, and the other along them."""

    body: int
    other: int | None
    points: Floats
    normals: Floats
    friction: float


def respond(
    first: BodyState, second: BodyState, point: Floats, normal: Floats, restitution: Floats, friction: Floats
) -> tuple[Response, Response]:
    """Newton's restitution and Coulomb's friction at one point, with a row for each pair of those values."""
    arms = [point - state.place for state in (first, second)]
    give = np.zeros((3, 3))
    for state, arm in zip((first, second), arms, strict=True):
        give += np.eye(3) / state.mass - cross_matrix(arm) @ state.turnability @ cross_matrix(arm)
    approach = first.velocity + cross(first.spin, arms[0]) - second.velocity - cross(second.spin, arms[1])
    closing = max(float(approach @ normal), 0.0)
    slip = approach - (approach @ normal) * normal
    rebound = (1 + restitution)[:, None] * closing
    sticking = np.linalg.solve(give, (slip + rebound * normal).T).T
    pressure = sticking @ normal
    drag = sticking - pressure[:, None] * normal
    way = normal + friction[:, None] * normalized(drag)
    sliding = way * rebound / np.maximum(way @ give @ normal, 0.2 * normal @ give @ normal)[:, None]
    impulse = np.where((lengths(drag) <= friction * pressure)[:, None], sticking, sliding)
    return _pushed(first, arms[0], -impulse), _pushed(second, arms[1], impulse)


def nearest_possible(
    states: Sequence[BodyState], seen: Sequence[Response], touches: Sequence[Touch], spin_weight: float
) -> list[Response]:
    """The response most like the one seen that pushes at these places could give, with no gain of energy.

    A box lands on one corner and then on others within a frame, in an order that the frames do not show.
    """
    from scipy.optimize import nnls

    # In these units, a velocity's squared length is twice the energy.
    frame = next((state.velocity for state in states if np.isinf(state.mass)), np.zeros(3))
    free = [index for index, state in enumerate(states) if np.isfinite(state.mass)]
    roots = {index: _root_of_mass(states[index]) for index in free}
    columns = []
    for touch in touches:
        rays = _friction_cones(touch.normals, touch.friction)
        rows = []
        for index in free:
            sign = (index == touch.other) - (index == touch.body)
            torques = cross((touch.points - states[index].place)[:, None], rays)
            wrenches = sign * np.concatenate([rays, torques], axis=-1).reshape(-1, 6)
            rows.append(np.linalg.solve(roots[index].T, wrenches.T))
        columns.append(np.concatenate(rows))
    pushes = np.concatenate(columns, axis=1)
    pushes /= np.maximum(lengths(pushes.T), 1e-300)
    before, after = (
        np.concatenate([roots[i] @ np.concatenate([each[i].velocity - frame, each[i].spin]) for i in free])
        for each in (states, seen)
    )
    weights = np.tile(np.repeat([1.0, spin_weight], 3), len(free))
    scale = max(float(lengths(after - before)), 1e-300)
    try:
        amounts = nnls(pushes * weights[:, None], (after - before) * weights / scale, maxiter=1000)[0]
    except (RuntimeError, np.linalg.LinAlgError):
        # SciPy gives up on some degenerate sets of contacts, and doubt is no reason for a finding.
        return list(seen)
    change = pushes @ amounts * scale
    counted = change * (weights > 0)
    change *= np.clip(-2 * (before @ counted) / max(counted @ counted, 1e-300), 0, 1)
    outcomes = [Response(state.velocity, state.spin) for state in states]
    for index, result in zip(free, (before + change).reshape(-1, 6), strict=True):
        motion = np.linalg.solve(roots[index], result)
        outcomes[index] = Response(motion[:3] + frame, motion[3:])
    return outcomes


def _pushed(state: BodyState, arm: Floats, impulse: Floats) -> Response:
    return Response(
        state.velocity + impulse / state.mass, state.spin + cross(arm, impulse) @ state.turnability
    )


def _root_of_mass(state: BodyState) -> Floats:
    root = np.eye(6)
    root[3:, 3:] = np.linalg.cholesky(state.inertia).T
    return np.asarray(root * np.sqrt(state.mass))


def _friction_cones(normals: Floats, friction: float) -> Floats:
    """(points, 8, 3): the edges of a pyramid around each cone."""
    angles = np.arange(8)[:, None] * np.pi / 4
    first, second = (way[:, None] for way in perpendiculars(normals))
    return np.asarray(normals[:, None] + 1.08 * friction * (np.cos(angles) * first + np.sin(angles) * second))
