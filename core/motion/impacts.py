"""Finds what caused each velocity change, which the viewer takes for a collision, touching or not."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from ..geometry.arrays import Floats, Ints, dot, lengths, normalized
from ..lazy_dataclass import dataclass
from .bodies import CHARACTER, Body, Motion
from .rotation_vectors import cross
from .separation import Contact, separation
from .velocity_changes import FreeFlight, Trajectory, VelocityChange, standing

TOUCHING = 0.05
"""In diameters."""
MAX_GAP, MAX_GAP_WITH_DELAY = 2.0, 0.75
_SLOWEST_DIAMETERS_A_SECOND = 0.25
MAX_HOLD_SECONDS, MAX_DELAY_SECONDS = 0.6, 1.2
MAX_NEIGHBOURS = 6


@dataclass(eq=False)
class Party:
    """One of the two bodies of an impact."""

    body: Body
    before: FreeFlight
    after: FreeFlight
    change: VelocityChange | None
    leaves: float
    """When its response begins."""


@dataclass(eq=False)
class Impact:
    parties: tuple[Party, Party]
    time: float
    contact: Contact
    closing: float
    """The speed at which the surfaces approach."""
    diameter: float
    """Of the smaller body that moves."""
    blur: float
    """How far the sampled frames leave the gap in doubt."""
    delay: float = 0.0
    is_held: bool = False
    """Whether the first body stops and leaves again within one velocity change."""
    is_also_carried: bool = False
    """Whether the first body lies on another part of the second."""

    @property
    def touches(self) -> bool:
        return self.contact.gap <= TOUCHING * self.diameter + self.blur

    @property
    def parting(self) -> float:
        """The speed at which their centres move apart afterwards."""
        first, second = (party.after.velocity(party.leaves) for party in self.parties)
        return float((second - first) @ self.contact.normal)


class Impacts:
    def __init__(self, motion: Motion, paths: dict[Body, Trajectory]) -> None:
        self.motion, self.paths = motion, paths
        self.found: list[Impact] = []
        self.unexplained: dict[Body, list[VelocityChange]] = defaultdict(list)
        """Velocity changes with nothing there to cause them."""
        self._claimed: set[VelocityChange] = set()
        self._latest: dict[Body, Impact] = {}
        free = (path for body, path in self.paths.items() if not body.driven and not path.is_stepped)
        for change in sorted(
            (change for path in free for change in path.changes), key=lambda change: change.time
        ):
            if change not in self._claimed:
                self._explain(change)
        doubtful = [impact for impact in self.found if not self._reads_as_collision(impact)]
        for party in (party for impact in doubtful for party in impact.parties):
            self.unexplained[party.body] += [party.change] if party.change else []
        self.found = [impact for impact in self.found if impact not in doubtful]

    def party(self, body: Body, first: int, last: int, time: float) -> Party:
        """Its state around these frames, or around its own velocity change in them."""
        if not body.moves:
            return Party(body, standing(body), standing(body), None, time)
        path = self.paths[body]
        if change := next(
            (change for change in path.changes if change.first <= last and change.last >= first), None
        ):
            return Party(body, change.before, change.after, change, time)
        return Party(body, path.before(first), path.after(last), None, time)

    def neighbours(self, body: Body, change: VelocityChange, reach: float) -> list[tuple[float, Body]]:
        """Those that may be within reach during a change, with lower bounds of their gaps, nearest first."""
        others = self.motion.near(body, change.first, change.last, reach)
        if not others:
            return []
        frames = np.array([change.first, min(change.first + 1, change.last), change.last])
        gaps = _min_gaps(body, others, frames)
        ranked = sorted(zip(gaps.tolist(), others, strict=True), key=lambda pair: pair[0])
        return [pair for pair in ranked if pair[0] <= reach]

    def _explain(self, change: VelocityChange) -> None:
        body, size = change.body, float(lengths(change.delta))
        if size < self._slowest(change):
            return
        travel = float(self.paths[body].speeds[change.first - 1 : change.last + 1].max())
        reach = MAX_GAP * body.solid.diameter + travel
        best: Impact | None = None
        pushers: list[Body] = []
        for min_gap, other in self.neighbours(body, change, reach)[:MAX_NEIGHBOURS]:
            if (best and (best.touches or min_gap > best.contact.gap + travel)) or (
                pushers and min_gap > travel
            ):
                break
            if other.driven == CHARACTER:
                pushers.append(other)
            elif impact := self._meeting(change, other, reach):
                push = -float(change.delta @ impact.contact.normal) / size
                is_jostling = min_gap < TOUCHING * impact.diameter and impact.parties[1].change
                pushers += [other] if (impact.touches and push > 0.4) or is_jostling else []
                # Across a gap, only a push that leads away from the other body reads as coming from it.
                is_hit = self._is_hit(impact, change) and (impact.touches or push > 0.3)
                if is_hit and (best is None or impact.contact.gap < best.contact.gap):
                    best = impact
        if best and best.touches:
            self._record(best)
        elif self._is_late_response(change, pushers):
            return
        elif best and pushers in ([], [best.parties[1].body]):
            self._record(best)
        elif not pushers:
            self.unexplained[body].append(change)

    def _slowest(self, change: VelocityChange) -> float:
        """Below this it is settling: a frame or two of gravity are as much."""
        pull = self.motion.gravity if change.body.simulated[change.first] else change.before.pull
        crawl = _SLOWEST_DIAMETERS_A_SECOND * change.body.solid.diameter / self.motion.fps
        return max(crawl / 2, 1.5 * float(lengths(pull)))

    def _is_hit(self, impact: Impact, change: VelocityChange) -> bool:
        """Rolling and sliding have speed, but hardly any of it is towards the surface."""
        first, second = (party.before.velocity(impact.time) for party in impact.parties)
        crawl = _SLOWEST_DIAMETERS_A_SECOND * impact.diameter / self.motion.fps
        return impact.closing > max(self._slowest(change), crawl, 0.12 * float(lengths(first - second)))

    def _meeting(self, change: VelocityChange, other: Body, reach: float) -> Impact | None:
        """A table may be one mesh, of which the cloth is nearest while the cushion is what is hit."""
        nearest = self._contact(change, other, reach)
        if nearest and not self._is_hit(nearest, change) and not other.solid.is_plainly_convex:
            facing = self._contact(change, other, reach, normalized(change.delta))
            if facing and self._is_hit(facing, change):
                facing.is_also_carried = True
                return facing
        return nearest

    def _contact(
        self, change: VelocityChange, other: Body, reach: float, push: Floats | None = None
    ) -> Impact | None:
        own = Party(change.body, change.before, change.after, change, change.time)
        parties = own, self.party(other, change.first, change.last, change.time)
        time, leaves = change.stay
        # A long change may be a rattle, in which the flight before holds only until the first knock.
        is_held = leaves > time
        time = time if is_held else min(time, change.first + 1.0)
        poses = [party.before.pose(time) for party in parties]
        contact = separation(change.body.solid, poses[0], other.solid, poses[1], reach, push)
        if contact is None:
            return None
        first, second = (
            party.before.velocity(time) + cross(party.before.spin, contact.points - at.place)
            for party, at in zip(parties, poses, strict=True)
        )
        closing = float(dot(first - second, contact.normals).max())
        diameter = min(party.body.solid.diameter for party in parties if party.body.moves)
        window = slice(change.first, change.last + 1)
        blur = sum(
            float(p.body.squash[window].max()) * p.body.solid.diameter for p in parties if p.body.moves
        )
        if not is_held and (long := [p.change for p in parties if p.change and not p.change.is_crisp]):
            blur += max(closing, 0) * max(each.last - each.first - 1 for each in long)
        elif change.body.simulated[change.first] or change.body.is_baked or not change.body.solid.radius:
            blur += 0.25 * max(closing, 0)
        if not other.moves and not change.body.simulated[change.first]:
            # A continued flight may fall short of where the frames show it.
            blur = max(blur, float(((change.body.places[window] - poses[0].place) @ contact.normal).max()))
        impact = Impact(parties, time, contact, closing, diameter, blur)
        if is_held:
            own.leaves, impact.delay, impact.is_held = leaves, leaves - time, True
        return impact

    def _record(self, impact: Impact) -> None:
        self.found.append(impact)
        for party in impact.parties:
            self._latest[party.body] = impact
            if party.change:
                self._claimed.add(party.change)
                party.leaves = party.change.stay[1]
        # The struck body may set off within a frame of the contact, and still be late.
        first, second = impact.parties
        is_timed = first.change and first.change.is_crisp and not first.body.simulated[first.change.first]
        if is_timed and second.change and second.change.is_crisp:
            impact.delay = max(impact.delay, second.change.time - impact.time)

    def _is_late_response(self, change: VelocityChange, pushers: list[Body]) -> bool:
        """If it is, it becomes part of the impact that it answers."""
        impact = self._latest.get(change.body)
        if impact is None or change.body.simulated[change.first]:
            return False
        side = int(impact.parties[1].body is change.body)
        party, other = impact.parties[side], impact.parties[1 - side]
        away = impact.contact.normal * (1 if side else -1)
        waited = change.time - impact.time
        drift = abs(
            float((change.before.pose(change.time).place - party.before.pose(impact.time).place) @ away)
        )
        has_stayed = drift < 0.1 * impact.closing * waited + impact.blur
        longest = MAX_DELAY_SECONDS if other.body.moves else MAX_HOLD_SECONDS
        size = float(lengths(change.delta))
        # Between two movers, the one that is left behind may glance off in any direction.
        is_away = change.delta @ away > (-0.5 if other.body.moves else 0.3) * size
        is_prompt = (
            waited <= longest * self.motion.fps and size > (0.15 if party.change else 0.05) * impact.closing
        )
        has_left = party.leaves > impact.time + 1 and not impact.is_held
        hop = (
            change.body.places[int(impact.time) : change.first + 1] - change.body.places[change.first]
        ) @ away
        has_left |= not other.body.moves and hop[1:].max(initial=0) > 2 * TOUCHING * impact.diameter
        # A box that lands on a corner topples, which is its response, and then lands again.
        is_toppling = (
            not party.body.solid.radius and lengths(change.before.spin - party.before.spin) * waited > 0.02
        )
        if has_left or is_toppling or any(pusher is not other.body for pusher in pushers):
            return False
        if not (is_prompt and is_away and (has_stayed or not party.change)):
            return False
        if has_stayed and change.delta @ away > 0.3 * size:
            impact.delay = max(impact.delay, waited)
        party.after, party.leaves, party.change = change.after, change.time, party.change or change
        return True

    def _reads_as_collision(self, impact: Impact) -> bool:
        """Something that merely stops or turns short of an obstacle has not hit it."""
        if impact.touches:
            return True
        own, other = impact.parties
        if impact.delay > 1 and impact.contact.gap > MAX_GAP_WITH_DELAY * impact.diameter:
            return False
        frame = int(impact.time)
        # What bobs to and fro by less than the gap is hovering, and was never on its way there.
        came = np.ptp((own.body.places - other.body.places)[: frame + 2] @ impact.contact.normal)
        if came < impact.contact.gap and not own.body.simulated[frame]:
            return False
        if other.change and other.after.velocity(other.leaves) @ impact.contact.normal > 0:
            return True
        descents = own.body.steps[max(frame - round(self.motion.fps / 3), 0) : frame] @ self.motion.down
        was_falling = impact.contact.normal @ self.motion.down > 0.7 and descents[-1:] > 1.2 * descents[:1]
        is_unwilled = was_falling or own.body.simulated[frame]
        is_rebound = impact.parting > 0.1 * impact.closing and impact.delay <= 1
        return is_rebound or bool(is_unwilled and impact.parting > -0.3 * impact.closing)

    @cached_property
    def by_body(self) -> dict[Body, list[Impact]]:
        grouped = defaultdict(list)
        for impact in self.found:
            for party in impact.parties:
                grouped[party.body].append(impact)
        return grouped


def _min_gaps(body: Body, others: list[Body], frames: Ints) -> Floats:
    """Along the axes of the two boxes, and between the balls around them, at the nearest of some frames."""
    boxes, turns = np.array([o.box for o in others]), np.array([o.turns[frames] for o in others])
    places = np.array([other.places[frames] for other in others]) - body.places[frames]
    own_turns, own_half, halves = body.turns[frames], np.ptp(body.box, axis=0) / 2, np.ptp(boxes, axis=1) / 2
    between = (
        places + np.einsum("nfij,nj->nfi", turns, boxes.mean(axis=1)) - own_turns @ body.box.mean(axis=0)
    )
    slants = np.abs(own_turns.transpose(0, 2, 1) @ turns)
    ours = np.abs(np.einsum("nfi,fij->nfj", between, own_turns)) - np.einsum("nfij,nj->nfi", slants, halves)
    theirs = np.abs(np.einsum("nfi,nfij->nfj", between, turns)) - own_half @ slants - halves[:, None]
    balls = lengths(places) - body.reach - np.array([[other.reach] for other in others])
    return np.asarray(np.max([(ours - own_half).max(axis=2), theirs.max(axis=2), balls], axis=0).min(axis=1))
