"""The borders between light and dark, and which of their corners are texels, not letters or leaves."""

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats, Ints, dot, lengths, normalized

ZOOM = 2
"""Edges are traced on a finer grid, where the corners of 3-pixel steps stay apart."""
MIN_TURN, MAX_DRIFT = np.radians(33), np.radians(15)
MIN_TEETH = (1.0, 1.5)
"""In pixels, between short and between long segments. The picture's own grid makes smaller ones."""
MAX_TREAD = 14
"""In risers, for those under `_CLEAR_RISER`. An edge with longer ones reads as straight."""
_CLEAR_RISER, _CLEAR_STEP = 2.2, 4.5
"""In pixels."""
_THIN, _THIN_WORD = 10, 22
"""In pixels: a shape that is not this thick may be a letter, or a word whose letters have run together."""
MAX_SKEW = np.radians(18)


class Outline:
    """Every border between light and dark, as closed loops of points in one array."""

    def __init__(self, lit: Bytes, judged: Bools) -> None:
        import cv2

        loops = [
            loop[:, 0]
            for loop in cv2.findContours(lit, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            if len(loop) >= 16 * ZOOM
        ]
        sizes = np.array([len(loop) for loop in loops], np.intp)
        self.lit = lit
        self.first, self.size = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
        self.points: Floats = (np.concatenate([np.empty((0, 2)), *loops]) + 0.5) / ZOOM - 0.5
        inner = np.pad(judged[1:-1, 1:-1], 1)
        self.is_open: Bools = at(inner, self.points)
        """False where the picture ends, or something other than a shadow makes the border."""

    def ahead(self, indices: Ints, steps: Ints | int) -> Ints:
        return np.asarray(self.first[indices] + (indices - self.first[indices] + steps) % self.size[indices])

    def between(self, starts: Ints, ends: Ints) -> Bools:
        """The points from each start up to its end."""
        spans = (ends - starts) % self.size[starts]
        offsets = np.arange(spans.sum()) - np.repeat(np.cumsum(spans) - spans, spans)
        chosen = np.zeros(len(self.points), bool)
        chosen[self.ahead(np.repeat(starts, spans), offsets)] = True
        return chosen

    def is_unbroken(self, starts: Ints, ends: Ints) -> Bools:
        gaps = np.concatenate([[0], np.cumsum(~self.is_open)])
        whole_loop = gaps[self.first[starts] + self.size[starts]] - gaps[self.first[starts]]
        return np.asarray(gaps[ends] - gaps[starts] + whole_loop * (ends <= starts) == 0)

    def is_lit(self, points: Floats) -> Bools:
        return np.asarray(at(self.lit, (points + 0.5) * ZOOM - 0.5) > 0)


def at(image: Bytes | Bools, points: Floats) -> Bools:
    column, row = np.clip(np.round(points), 0, np.array(image.shape[::-1]) - 1).astype(np.intp).T
    return np.asarray(image[row, column])


def turns_between(first: Floats, second: Floats) -> Floats:
    return np.arctan2(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0], dot(first, second))


def runs_of(outline: Outline, corners: Ints, min_corners: int) -> tuple[Ints, Ints, Floats]:
    """The start, end and step of each segment of a run of at least `min_corners`."""
    loop, own = outline.first[corners], np.arange(len(corners))
    first, last = np.searchsorted(loop, loop), np.searchsorted(loop, loop, "right") - 1
    after, before = np.where(own == last, first, own + 1), np.where(own == first, last, own - 1)
    places = outline.points[corners]
    segments = places[after] - places
    size = lengths(segments)
    turns = turns_between(segments[before], segments)
    step = np.minimum(size, size[before])
    teeth = size * size[before] * np.abs(np.sin(turns)) / np.maximum(lengths(segments + segments[before]), 1)
    teeth = np.minimum((teeth[before] + teeth + teeth[after]) / 3, 1.5 * teeth)
    is_corner = (np.abs(turns) > MIN_TURN) & (teeth > np.interp(size + size[before], (6, 14), MIN_TEETH))
    riser = np.maximum(size[before], size[after])
    is_segment = (
        outline.is_unbroken(corners, corners[after])
        & ((size < MAX_TREAD * riser) | (riser > _CLEAR_RISER))
        & _is_straight(outline, corners, corners[after], step)
    )
    # The smallest teeth have no inside to probe.
    is_filled = _is_filled(outline, places, segments, -segments[before]) | (size + size[before] < 5.6)
    is_corner &= is_segment & is_segment[before] & is_filled
    zigzags = is_corner & is_corner[after] & (turns * turns[after] < 0)
    # A short segment's direction is only known to a pixel.
    drift = MAX_DRIFT + 1.7 / np.maximum(np.minimum(size[before], size[after]), 1)
    zigzags &= (np.abs(turns + turns[after]) < drift) & (last - first + 1 >= min_corners)
    # Along a texel grid, either the treads or the risers are all one texel long.
    is_even = np.abs(size[before] - size[after]) < 1.2 + 0.2 * size[before]
    even = zigzags & (is_even | (is_even[before] & is_even[after]))
    # Letters that touch can zigzag too, but in small or slanting teeth, and not for long.
    is_square = (np.abs(np.abs(turns) - np.pi / 2) < MAX_SKEW) & (step > _CLEAR_STEP)
    depth = np.maximum(step, np.where(is_square, _THIN, _THIN_WORD / np.maximum(np.abs(np.sin(turns)), 0.5)))
    reach = normalized(segments[before]) * depth[:, None]
    is_deep = _parts_light_from_dark(outline, places + segments / 2, reach)
    is_sharp = (np.abs(turns) > np.pi / 3) | (teeth > _CLEAR_RISER)
    chosen = _in_runs(even & is_deep, after, min_corners - 1)
    chosen |= _in_runs(even & is_sharp, after, 2 * min_corners)
    squares = is_square & is_square[after] & is_deep
    # Few large steps fit in a picture, and the corners at the ends of their run count too.
    chosen |= _in_runs(even & squares & (size + size[before] > _THIN_WORD), after, max(min_corners - 3, 2))
    # Around a small blocky shadow the flights are short and uneven, with a flat side between each two.
    flights = _in_runs(zigzags & squares, after, 3)
    chosen |= _in_runs(flights | (flights[before] & flights[after]), after, 2 * min_corners)
    chosen |= chosen[after] | chosen[before]
    return corners[chosen], corners[after][chosen], step[chosen]


def _in_runs(holds: Bools, after: Ints, length: int) -> Bools:
    starts = ends = np.arange(len(holds))
    for _ in range(length):
        starts, ends = starts[holds[ends]], after[ends[holds[ends]]]
    chosen = np.zeros(len(holds), bool)
    for _ in range(length):
        chosen[starts], starts = True, after[starts]
    return chosen


def _is_straight(outline: Outline, starts: Ints, ends: Ints, steps: Floats) -> Bools:
    across = normalized((outline.points[ends] - outline.points[starts])[:, ::-1] * (1, -1))
    halfway = outline.points[outline.ahead(starts, (ends - starts) % outline.size[starts] // 2)]
    return np.abs(dot(halfway - outline.points[starts], across)) < 0.9 + 0.08 * steps


def _is_filled(outline: Outline, corners: Floats, one: Floats, other: Floats) -> Bools:
    """A texel fills the parallelogram at its corner. The strokes of a V leave that hollow."""
    shares = ((0.4, 0.4), (0.4, 0.85), (0.85, 0.4), (0.85, 0.85))
    probes = np.array([outline.is_lit(corners + a * one + b * other) for a, b in shares])
    return np.asarray((probes == probes[0]).all(axis=0))


def _parts_light_from_dark(outline: Outline, middles: Floats, reach: Floats) -> Bools:
    side, shares = outline.is_lit(middles + 0.3 * reach), (-0.9, -0.7, -0.5, -0.3, 0.5, 0.7, 0.9)
    probes = [outline.is_lit(middles + share * reach) == (side ^ (share < 0)) for share in shares]
    return np.asarray(np.all(probes, axis=0))
