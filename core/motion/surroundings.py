"""What else touches the bodies of an impact: the floor that they lie on, or a whole pile."""

from collections.abc import Iterator

from ..geometry.arrays import lengths
from .bodies import Body
from .impacts import TOUCHING, Impact, Impacts
from .response import Touch
from .separation import separation

_DOUBT, _SUPPORT_FRICTION = 0.2, 0.5
"""Facets, and turning within the frame, leave a normal in doubt, which acts as more friction would."""


class Surroundings:
    def __init__(self, impact: Impact, impacts: Impacts, free: list[int], is_simulated: bool) -> None:
        """`free` holds the indices of the parties that respond."""
        assert impact.parties[0].change
        self._impact, self._impacts, self._is_simulated = impact, impacts, is_simulated
        self._parties, self._change = impact.parties, impact.parties[0].change
        self._company = [(side, other) for side in free for other in self._near(side)]
        self.is_crowded = any(self._stirs(other) or self._rattles(side) for side, other in self._company)
        self.is_crowded |= len(free) == 2 and any(map(self._rattles, free))

    def touches(self, friction: float) -> list[Touch]:
        """The impact's own, and then what each free body lies on or against."""
        contact, time = self._impact.contact, self._impact.time
        touches = [Touch(0, 1, contact.points, contact.normals, friction + _DOUBT)]
        for side, other in self._company:
            party = self._parties[side]
            at, reach = party.before.pose(time), self._reach(side)
            if support := separation(party.body.solid, at, other.solid, other.pose(time), reach):
                points = support.points - side * contact.gap * contact.normal
                touches.append(Touch(side, None, points, support.normals, _SUPPORT_FRICTION))
        is_crisp = all(party.change is None or party.change.is_crisp for party in self._parties)
        if self._is_simulated or not is_crisp:
            touches += self._later_touches(friction + _DOUBT)
        return touches

    def _later_touches(self, friction: float) -> Iterator[Touch]:
        """A body that turns as it lands comes down on other corners before the velocity change is over."""
        first, second = (party.body for party in self._parties)
        start = self._parties[0].before.pose(self._impact.time).place
        for frame in range(self._change.first + 1, min(self._change.last, self._change.first + 4) + 1):
            at = first.pose(frame)
            if contact := separation(first.solid, at, second.solid, second.pose(frame), self._reach(0)):
                yield Touch(0, 1, contact.points - at.place + start, contact.normals, friction)

    def _near(self, side: int) -> list[Body]:
        party = self._parties[side]
        near = self._impacts.neighbours(party.body, party.change or self._change, self._reach(side))
        partner = None if self._impact.is_also_carried and not side else self._parties[1 - side].body
        return [other for _, other in near if other is not partner]

    def _reach(self, side: int) -> float:
        party = self._parties[side]
        travel = max(float(lengths(flight.speed)) for flight in (party.before, party.after))
        return TOUCHING * party.body.solid.diameter + travel + max(self._impact.contact.gap, 0)

    def _stirs(self, body: Body) -> bool:
        """Whether a third body changes velocity itself, or cannot be modelled."""
        start = int(self._impact.time)
        return body.moves and bool(body.driven or self._impacts.paths[body].unsteady[start : start + 3].any())

    def _rattles(self, side: int) -> bool:
        """Whether it is knocked about for several frames, by impacts that the frames do not tell apart."""
        party = self._parties[side]
        is_long = party.change and not party.change.is_crisp and not self._impact.is_held
        return bool(is_long and (self._is_simulated or not party.body.solid.radius))
