"""Bodies that pass through others, or sink deep into them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ..geometry.arrays import Floats, Ints, dot, lengths, normalized
from ..geometry.bvh import BoxTree
from ..lazy_dataclass import dataclass
from .bodies import CHARACTER, Body, Motion
from .separation import separation
from .solid import distance_to_box
from .velocity_changes import Trajectory, runs_of

_BLOCK = 32
"""Frames that share one search for neighbours."""
_SHALLOW = 0.05
"""Of a body's thickness. Less is not worth measuring."""


@dataclass(frozen=True, eq=False)
class Intrusion:
    body: Body
    """The thinner of the two, or the one that moves."""
    other: Body
    depths: Floats
    """For each frame, at least how deep it is in, as a share of its thickness."""
    through: int | None
    """The frame after which it enters, if it comes out on the far side."""
    point: Floats | None
    """Where it enters then."""

    def longest_run(self, depth: float) -> tuple[int, int]:
        """The first and last frame of its longest stay below that depth; the last is less if it has none."""
        return max(runs_of(self.depths > depth), key=lambda run: run[1] - run[0], default=(0, -1))


def find_intrusions(motion: Motion, paths: dict[Body, Trajectory]) -> Iterator[Intrusion]:
    for (first, second), blocks in sorted(_encounters(motion).items()):
        body, other = motion.bodies[first], motion.bodies[second]
        if body.is_related(other) or not all(b.is_shown and b.driven != CHARACTER for b in (body, other)):
            continue
        if other.moves and other.solid.probes[1][0] < body.solid.probes[1][0]:
            body, other = other, body
        frames = np.concatenate(blocks)
        is_whole = body.present & other.present & (body.squash + other.squash < 0.02)
        frames = frames[is_whole[frames] & is_whole[frames + 1]]
        depths = _depths(body, other, np.union1d(frames, frames + 1))
        through, point = _passage(body, other, frames, paths, depths)
        if (through is not None or depths.any()) and _starts_clear(body, other, depths):
            yield Intrusion(body, other, depths, through, point)


def _encounters(motion: Motion) -> dict[tuple[int, int], list[Ints]]:
    """For each pair of bodies, the frames from which to the next their boxes meet."""
    boxes, count = motion.moving_boxes, len(motion.movers)
    still = BoxTree(motion.still_boxes[:, 0], motion.still_boxes[:, 1])
    found: dict[tuple[int, int], list[Ints]] = defaultdict(list)
    for start in range(0, motion.frame_count - 1, _BLOCK):
        block = boxes[start : start + _BLOCK + 1]
        lows = np.minimum(block[:-1, :, 0], block[1:, :, 0])
        highs = np.maximum(block[:-1, :, 1], block[1:, :, 1])
        low, high = lows.min(axis=0), highs.max(axis=0)
        first, second = BoxTree(low, high).overlapping(low, high)
        first, second = first[first < second], second[first < second]
        mover, obstacle = still.overlapping(low, high)
        obstacles = motion.still_boxes[obstacle]
        meet_movers = (lows[:, first] <= highs[:, second]) & (highs[:, first] >= lows[:, second])
        meet_stills = (lows[:, mover] <= obstacles[:, 1]) & (highs[:, mover] >= obstacles[:, 0])
        meet = np.concatenate([meet_movers, meet_stills], axis=1).all(axis=2)
        pairs = np.column_stack([np.concatenate([first, mover]), np.concatenate([second, obstacle + count])])
        for index in np.flatnonzero(meet.any(axis=0)):
            found[int(pairs[index, 0]), int(pairs[index, 1])].append(start + np.flatnonzero(meet[:, index]))
    return found


def _seen_from(other: Body, body: Body, points: Floats, frames: Ints) -> Floats:
    """(frames, points, 3): points of one body in the space of the other."""
    world = (
        points @ body.turns[frames].transpose(0, 2, 1) + (body.places[frames] - other.places[frames])[:, None]
    )
    return np.asarray(world @ other.turns[frames])


def _depths(body: Body, other: Body, frames: Ints) -> Floats:
    """The balls that fit inside it reach no farther than it does, so their depth is never too much."""
    depths, (centres, radii) = np.zeros(len(body.places)), body.solid.probes
    if not radii[0]:
        return depths
    points = _seen_from(other, body, centres, frames)
    rows, probes = np.nonzero(radii - distance_to_box(points, other.box) > 2 * _SHALLOW * radii[0])
    if not len(rows):
        return depths
    points, solid = points[rows, probes], other.solid
    if solid.radius:
        distances = lengths(points - solid.mass.centre) - solid.radius
    else:
        near = solid.within(np.array([points.min(axis=0) - radii[0], points.max(axis=0) + radii[0]]))
        distances = near.nearest(points).distances if near else np.full(len(rows), np.inf)
    np.maximum.at(depths, frames[rows], (radii[probes] - distances) / (2 * radii[0]))
    return depths * (depths > _SHALLOW)


def _passage(
    body: Body, other: Body, frames: Ints, paths: dict[Body, Trajectory], depths: Floats
) -> tuple[int | None, Floats | None]:
    """Follows its core through the other's surface. The frames that it spends inside count as deep."""
    core = body.solid.probes[0][:1]
    starts, ends = (_seen_from(other, body, core, at)[:, 0] for at in (frames, frames + 1))
    low, high = np.minimum(starts, ends), np.maximum(starts, ends)
    meets = ((low <= other.box[1]) & (high >= other.box[0])).all(axis=1)
    if not meets.any():
        return None, None
    jumps = np.concatenate([paths[each].jumps for each in (body, other) if each.moves])
    meets &= ~np.isin(frames, jumps) & (starts != ends).any(axis=1)
    frames, starts, ends, solid = frames[meets], starts[meets], ends[meets], other.solid
    shares, faces = solid.tree.cast(starts, ends - starts, 0, np.ones(len(frames)))
    crossings = np.flatnonzero(faces >= 0)

    def entered_at(index: int) -> tuple[int, Floats]:
        point = starts[index] + shares[index] * (ends[index] - starts[index])
        return int(frames[index]), other.pose(frames[index] + shares[index]).to_world(point)

    entry: int | None = None
    for index in crossings:
        frame, way, normal = int(frames[index]), ends[index] - starts[index], solid.normals[faces[index]]
        if entry is not None:
            entered = solid.normals[faces[entry]]
            entered = entered * np.sign(entered @ (ends[entry] - starts[entry]))
            if solid.is_closed and normal @ entered * np.sign(normal @ way) > -0.5:
                return entered_at(entry)
            depths[frames[entry] + 1 : frame + 1] = np.maximum(depths[frames[entry] + 1 : frame + 1], 0.5)
            entry = None
        elif not _swerves(paths[body], frame):
            rest = solid.tree.cast(starts[index][None], way, shares[index] + 1e-6, np.ones(1))[1][0]
            if rest >= 0 or (solid.is_closed and solid.outside * normal @ way > 0):
                # In and out again by the next frame, or out of a room.
                return entered_at(index)
            entry = index
    if entry is None:
        return None, None
    inside = slice(frames[entry] + 1, None)
    if not solid.is_closed:
        onward = _seen_from(other, body, core, np.arange(len(depths))[inside])[:, 0] - starts[entry]
        if np.abs(onward @ solid.normals[faces[entry]]).max() > 2 * body.reach:
            return entered_at(entry)
    depths[inside] = np.maximum(depths[inside], 0.5) * body.present[inside]
    return None, None


def _swerves(path: Trajectory, frame: int) -> bool:
    """The straight line between two frames cuts the corner of a bounce, and may cut that of the obstacle."""
    if not (path.unsteady[frame] and path.unsteady[frame + 1]):
        return False
    before, after = normalized(path.before(frame).speed), normalized(path.after(frame + 1).speed)
    return bool(-0.2 < dot(before, after) < 0.8)


def _starts_clear(body: Body, other: Body, depths: Floats) -> bool:
    """A piston, a drawer and a wheel in its housing are built into what they move through."""
    first = int(np.argmax(body.present & other.present))
    if body.simulated[first]:
        return not depths[first]
    reach = 0.02 * body.solid.diameter
    contact = separation(body.solid, body.pose(first), other.solid, other.pose(first), reach)
    return contact is None or (contact.gap > -reach and not body.driven and not other.driven)
