"""Holds each impact against its referent, and says how likely a viewer is to accept it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..geometry.arrays import Floats, lengths
from ..lazy_dataclass import dataclass
from .bodies import Body, Motion
from .camera_view import distractors, height_ratio, openness
from .distortion import ObservedResponse, Plausibility
from .impacts import Impact, Impacts, Party
from .response import BodyState, Response, nearest_possible, respond
from .rotation_vectors import cross
from .surroundings import Surroundings
from .thresholds import Thresholds

_ORDINARY_FRICTION = 0.9
_BAKED_MASS_RATIOS = (0.1, 0.3, 1.0, 3.0, 10.0)
"""Baking to keys removes the rigid bodies, and with them the masses."""
_FASTEST_SPIN = 2.0
"""In radians a frame. Frames cannot tell a spin near half a turn from a slower one."""


@dataclass(frozen=True, eq=False)
class Collision:
    impact: Impact
    struck: Party
    """The slower of two free bodies, or the one that hits an obstacle."""
    striker: Party
    expected: dict[Body, Response]
    """The referent, for each free body."""
    uses_settings: bool
    """Whether the referent comes from rigid-body settings, and not from the paper."""
    is_crowded: bool
    """Whether more bodies or knocks take part, so that only the gap and the delay can be judged."""
    is_seen: bool
    measures: dict[str, float]
    height_ratio: float
    """How high it bounces over how far it fell; 0 where that does not apply."""
    plausibility: Plausibility
    culprits: tuple[Body, ...]
    """The body whose angle, whose speed and whose spin is the least plausible."""
    observed: dict[Body, ObservedResponse]


def appraise(
    impacts: Impacts, is_free: Callable[[Body], bool], thresholds: Thresholds
) -> Iterator[Collision]:
    for impact in impacts.found:
        if any(is_free(party.body) and party.body.is_shown for party in impact.parties):
            yield _Appraisal(impact, impacts, is_free, thresholds).collision()


class _Appraisal:
    def __init__(
        self, impact: Impact, impacts: Impacts, is_free: Callable[[Body], bool], thresholds: Thresholds
    ) -> None:
        self._impact, self._impacts, self._thresholds = impact, impacts, thresholds
        self._motion: Motion = impacts.motion
        self._parties, self._bodies = impact.parties, [party.body for party in impact.parties]
        self._is_simulated = any(body.simulated[int(impact.time)] for body in self._bodies)
        self._is_solved = self._is_simulated or any(body.is_baked for body in self._bodies)
        # To a simulation, whatever it does not move is a wall.
        self._free = [
            side
            for side, body in enumerate(self._bodies)
            if is_free(body) and body.simulated[int(impact.time)] == self._is_simulated
        ] or [0]
        speeds = [float(lengths(party.before.velocity(impact.time))) for party in self._parties]
        self._struck = min(self._free, key=speeds.__getitem__)
        self._is_launch = len(self._free) == 1 or speeds[self._struck] < 0.1 * max(speeds)
        self._settings = [body.physics for body in self._bodies if body.physics]
        self._is_stated = len(self._settings) == 2
        self._distractors = distractors(self._motion, self._bodies, impact.time)
        self._observed = {side: self._observe(side) for side in self._free}

    def collision(self) -> Collision:
        impact, struck, motion = self._impact, self._struck, self._motion
        restitution, friction = self._surfaces() if self._is_stated else (1.0, 0.0)
        states = self._states(self._masses()[0])
        referent = [
            Response(o.velocity[0], o.spin[0]) for o in self._respond(states, [restitution], [friction])
        ]
        around = Surroundings(impact, self._impacts, self._free, self._is_solved)
        scores = np.ones((1, 3)) if around.is_crowded else self._best_scores(around)
        gap, delay = self._gap(), 0.0 if impact.blur > 0.1 * impact.diameter else impact.delay / motion.fps
        angle, speed, spin = scores.min(axis=0).tolist()
        # The eye compares the tops of two arcs more keenly than it does two speeds.
        climb = 0.0 if self._is_simulated or around.is_crowded else height_ratio(impact, motion.down)
        speed = min(speed, float(self._thresholds.of_height(climb)))
        plausibility = Plausibility(
            angle, speed, spin, self._plausibility_of_gap(gap), float(self._thresholds.of_delay(delay))
        )
        seen, expected = self._observed[struck], referent[struck]
        party = self._parties[struck]
        is_rolling = party.body.solid.radius and party.after.spin.any() and self._rolls(party)
        measures = {
            "angle_degrees": float(seen.angle_degrees(expected.velocity)),
            "speed_ratio": seen.speed_ratio(expected.velocity),
            "spin_ratio": seen.spin_ratio(self._rolling_spin(party) if is_rolling else expected.spin),
            "gap_diameters": gap / impact.diameter,
            "delay_seconds": delay,
        }
        return Collision(
            impact,
            self._parties[struck],
            self._parties[1 - struck],
            expected={self._bodies[side]: referent[side] for side in self._free},
            uses_settings=self._is_stated,
            is_crowded=around.is_crowded,
            is_seen=motion.sees(impact.contact.point, impact.diameter, impact.time),
            measures=measures,
            height_ratio=climb,
            plausibility=plausibility,
            culprits=tuple(self._bodies[self._free[row]] for row in scores.argmin(axis=0)),
            observed={self._bodies[side]: seen for side, seen in self._observed.items()},
        )

    def _best_scores(self, around: Surroundings) -> Floats:
        """(free bodies, 3) against whichever admissible response is most like the one seen."""
        restitution, friction = self._surfaces()
        # Blender's default of no bounce at all says nothing about what an animator meant.
        is_known = self._is_stated and restitution > 0 and not self._is_solved
        bounces = (
            np.clip(restitution + np.linspace(-0.1, 0.1, 3), 0, None) if is_known else np.linspace(0, 1, 21)
        )
        grid = [values.ravel() for values in np.meshgrid(bounces, friction * np.linspace(0, 1, 7) ** 2)]
        choices = [self._states(masses) for masses in self._masses()]
        if self._is_solved:
            choices += [self._states(masses, as_simulated=True) for masses in self._masses()]
        candidates = [self._scores(self._respond(states, *grid)) for states in choices]
        if _best(candidates).min(axis=0).prod() < 0.9:
            touches = around.touches(friction)
            leans = any(abs(touch.normals @ self._impact.contact.normal).max() > 0.1 for touch in touches[1:])
            is_round = all(self._bodies[side].solid.radius for side in self._free)
            is_aliased = any(map(self._is_aliased, self._free))
            if self._is_solved or leans or is_aliased or not is_round:
                seen = [
                    Response(party.after.velocity(party.leaves), party.after.spin) for party in self._parties
                ]
                shows_spin = any(seen.complexity is not None for seen in self._observed.values())
                for states in choices:
                    nearest = nearest_possible(states, seen, touches, 0.7 * shows_spin)
                    candidates.append(self._scores(nearest)[None])
        return _best(candidates)

    def _scores(self, outcomes: tuple[Response, Response] | list[Response]) -> Floats:
        scores = [self._observed[s].plausibilities(outcomes[s], self._thresholds) for s in self._free]
        return np.stack(scores, axis=-2)

    def _surfaces(self) -> tuple[float, float]:
        """Restitution and friction, which Blender's simulation multiplies."""
        if not self._is_stated:
            return 1.0, _ORDINARY_FRICTION
        first, second = self._settings
        return first.restitution * second.restitution, min(first.friction * second.friction, 10)

    def _masses(self) -> list[list[float]]:
        """The referent's, and then any others that a viewer may as well assume."""
        sizes = [body.solid.mass.volume if body.moves else np.inf for body in self._bodies]
        stated = [physics.mass for physics in self._settings] if self._is_stated else sizes
        choices = [[mass if side in self._free else np.inf for side, mass in enumerate(stated)]]
        if not self._is_simulated:
            if len(self._free) == 1 or stated[0] == stated[1] == 1:
                choices.append(sizes)
            # A crate that stays put may be heavy, or held by friction.
            if not self._parties[1].change and not self._bodies[1].solid.radius and 0 in self._free:
                choices.append([sizes[0], np.inf])
            if self._is_solved and len(self._free) == 2 and not self._is_stated:
                choices += [[1.0, ratio] for ratio in _BAKED_MASS_RATIOS]
        return choices

    def _states(self, masses: list[float], as_simulated: bool = False) -> list[BodyState]:
        """With the second body moved along the least separation until they touch."""
        impact, states = self._impact, []
        for side, (party, mass) in enumerate(zip(self._parties, masses, strict=True)):
            place, turn = party.before.pose(impact.time)
            inertia = np.eye(3)
            if party.body.moves:
                own = party.body.simulated_inertia if as_simulated else party.body.solid.mass.inertia
                inertia = turn @ own @ turn.T
            place = place - side * impact.contact.gap * impact.contact.normal
            states.append(
                BodyState(place, party.before.velocity(impact.time), party.before.spin, mass, inertia)
            )
        return states

    def _respond(
        self, states: list[BodyState], restitution: Floats | list[float], friction: Floats | list[float]
    ) -> tuple[Response, Response]:
        contact = self._impact.contact
        return respond(
            states[0], states[1], contact.point, contact.normal, np.array(restitution), np.array(friction)
        )

    def _observe(self, side: int) -> ObservedResponse:
        party, time = self._parties[side], self._impact.time
        body, change = party.body, party.change
        velocities = [each.before.velocity(time) for each in self._parties]
        striker = 1 - self._struck if len(self._free) == 2 else self._struck
        watched = float(side == self._struck) if self._is_launch else 0.5
        watched /= 1 + self._distractors / (1 if self._is_launch else 2)
        pulls = [party.before.pull, party.after.pull, self._motion.gravity * self._is_solved]
        frames = change.last - change.first if change else 1
        doubt = 1.5 if self._is_solved or not body.solid.radius else 0.5
        slack = float(lengths(np.array(pulls)).max()) * frames * doubt
        slack += self._impact.closing * float(body.squash[int(time) : int(max(party.leaves, time)) + 2].max())
        is_plain = body.solid.radius and (not (body.is_patterned and body.spins.any()) or self._rolls(party))
        turn = party.after.start.turn
        return ObservedResponse(
            Response(party.after.velocity(party.leaves), party.after.spin),
            course=velocities[striker] - velocities[1 - striker],
            watched=watched,
            radius=body.solid.diameter / 2,
            complexity=None if is_plain or self._is_aliased(side) else body.solid.complexity,
            slack=slack + 0.3 * self._impact.closing * (self._is_solved and self._is_aliased(side)),
            inertia=turn @ body.solid.mass.inertia @ turn.T,
        )

    def _rolls(self, party: Party) -> bool:
        """On cloth a ball skids too briefly to see, so a rolling one's spin follows from its speed."""
        rolling = self._rolling_spin(party)
        return bool(lengths(party.after.spin - rolling) <= 0.35 * lengths(rolling) + 1e-6)

    def _rolling_spin(self, party: Party) -> Floats:
        return cross(party.after.speed, self._motion.down) / party.body.solid.radius

    def _is_aliased(self, side: int) -> bool:
        """Whether it turns, and the speeds about are enough to turn it too fast for the frames."""
        party = self._parties[side]
        speed = max(float(lengths(each.before.speed)) for each in self._parties)
        turns = party.before.spin.any() or party.after.spin.any()
        return bool(turns and speed > _FASTEST_SPIN * party.body.solid.diameter / 2)

    def _gap(self) -> float:
        gap = self._impact.contact.gap
        if not all(body.is_shown for body in self._bodies):
            return 0.0
        if self._is_simulated and gap > 0.01 * self._impact.diameter:
            # A simulation leaves no gap but that of its collision shapes.
            return min(gap, sum(_max_excess(body, gap) for body in self._bodies))
        if baked := [body for body in self._bodies if body.is_baked]:
            # Its collision shape is gone, but a loose one has left a gap at most of its impacts.
            usual = (np.median([each.contact.gap for each in self._impacts.by_body[body]]) for body in baked)
            gap = min(gap, float(max(usual)))
        return max(gap, 0.0)

    def _plausibility_of_gap(self, gap: float) -> float:
        impact = self._impact
        stays = max(impact.parting, 0) / impact.closing if self._is_solved else 1.0
        # A gap that is gone within the frame is in as much doubt for the viewer as for us.
        gap -= impact.blur * min(stays, 1) + self._motion.pixel_size(impact.contact.point, impact.time)
        if gap < 0.01 * impact.diameter:
            return 1.0
        open_share = openness(self._motion, replace(impact.contact, gap=gap), self._bodies, impact.time)
        return float(self._thresholds.of_gap(gap / impact.diameter, open_share))


def _max_excess(body: Body, unknown: float) -> float:
    if body.collider is None:
        return unknown
    walls = body.collider.against_walls(body.solid).max()
    return max(float(walls), float(body.collider.over_surface(body.solid)[1].max()), 0.0)


def _best(candidates: list[Floats]) -> Floats:
    scores = np.concatenate(candidates)
    return np.asarray(scores[scores.min(axis=1).prod(axis=1).argmax()])
