"""Finds stair steps along shadow edges (Nantes 2011, Algorithm 6.1).

The thesis counts the corners on an edge, which letters and leaves have too. Here they must also turn left
and right by turns, between two directions, as the border of a grid of texels does.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Bytes, Floats, Ints, dot, lengths, normalized

_ZOOM = 2
"""Edges are traced on a finer grid, where the corners of 3-pixel steps stay apart."""
_SCALES = (0.75, 1.0, 1.6, 2.6, 4.3, 7.0)
"""Integration scales in pixels."""
_LOCAL_SCALE = 0.7
"""Of the integration scale. The thesis has 2, which wipes out steps under 6 pixels."""
_WORKING_SCALE = 1.5
"""Each scale is computed on a picture of the size at which it measures this many pixels."""
_TILE, _OVERLAP = 1024, 96
_HARRIS_K = 0.04
_LEAST_CONTRAST = 0.12
_LEAST_TURN, _MOST_DRIFT = np.radians(33), np.radians(15)
_LEAST_TEETH = (1.0, 1.5)
"""In pixels, between short and between long segments. The picture's own grid makes smaller ones."""
_LONGEST_TREAD = 14
"""In risers. An edge with longer ones reads as straight."""
_THIN = 10
"""In pixels: a shape that is not this thick may be a letter."""


@dataclass(frozen=True, eq=False)
class Staircases:
    edges: Bools
    """The Canny edges that are jagged."""
    corners: Floats
    """(n, 2) columns and rows."""
    steps: Floats
    """For each corner, the shorter of the two segments that meet there, in pixels."""


def find_staircases(
    shadow: Floats, min_corners: int = 6, threshold: float = 0.04, judged: Bools | None = None
) -> Staircases:
    """`shadow` is 0 in the dark and 1 in the light. `threshold` is a share of a right angle's response."""
    judged = np.ones(shadow.shape, bool) if judged is None else judged
    edges, corners, steps = np.zeros(shadow.shape, bool), [], []
    # A large picture goes in overlapping tiles, which bounds the memory.
    for top, left in itertools.product(*(range(0, side, _TILE) for side in shadow.shape)):
        origin = np.maximum((left - _OVERLAP, top - _OVERLAP), 0)
        tile = np.s_[origin[1] : top + _TILE + _OVERLAP, origin[0] : left + _TILE + _OVERLAP]
        found = _find(shadow[tile], judged[tile], min_corners, threshold)
        edges[tile] |= found.edges
        is_own = ((found.corners + origin + 0.5) // _TILE * _TILE == (left, top)).all(axis=1)
        corners.append(found.corners[is_own] + origin)
        steps.append(found.steps[is_own])
    return Staircases(edges, np.concatenate(corners), np.concatenate(steps))


def _find(shadow: Floats, judged: Bools, min_corners: int, threshold: float) -> Staircases:
    import cv2

    lit = black_and_white(shadow)
    outline = _Outline(lit, judged)
    jagged = np.zeros(shadow.shape, np.uint8)
    steps = np.zeros(len(outline.points))
    if not len(steps):
        return Staircases(jagged > 0, np.empty((0, 2)), steps)
    canny = _canny(lit)
    outline.is_open &= _at(cv2.dilate(canny, np.ones((3, 3), np.uint8)), outline.points) > 0
    for scale in _SCALES:
        corners = _corners(outline, _harris(lit, scale, outline.points), scale, threshold)
        starts, ends, sizes = _runs(outline, corners, min_corners)
        is_new = outline.between(starts, ends) & (_at(jagged, outline.points) == 0)
        steps[starts[is_new[starts]]] = sizes[is_new[starts]]
        column, row = np.round(outline.points[is_new]).astype(np.intp).T
        jagged[row, column] = 1
    edges = (cv2.dilate(jagged, np.ones((3, 3), np.uint8)) > 0) & (canny > 0)
    return Staircases(edges, outline.points[steps > 0], steps[steps > 0])


def black_and_white(shadow: Floats) -> Bytes:
    """255 in the light, on the finer grid. The threshold adapts, because few engines' shadows are black."""
    import cv2

    grey = np.asarray(shadow, np.float32)
    calm, window = cv2.blur(grey, (3, 3)), np.ones((15, 15), np.uint8)
    low, high = cv2.erode(calm, window), cv2.dilate(calm, window)
    is_edge = high - low > max(_LEAST_CONTRAST, 0.25 * float(np.ptp(calm)))
    level = np.where(is_edge, (low + high) / 2, (calm.min() + calm.max()) / 2 - 1e-3)
    above = cv2.resize(grey - level, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_LINEAR)
    return np.asarray((above > 0).view(np.uint8) * np.uint8(255))


class _Outline:
    """Every border between light and dark, as closed loops of points in one array."""

    def __init__(self, lit: Bytes, judged: Bools) -> None:
        import cv2

        loops = [
            loop[:, 0]
            for loop in cv2.findContours(lit, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
            if len(loop) >= 16 * _ZOOM
        ]
        sizes = np.array([len(loop) for loop in loops], np.intp)
        self.lit = lit
        self.first, self.size = np.repeat(np.cumsum(sizes) - sizes, sizes), np.repeat(sizes, sizes)
        self.points: Floats = (np.concatenate([np.empty((0, 2)), *loops]) + 0.5) / _ZOOM - 0.5
        inner = np.pad(judged[1:-1, 1:-1], 1)
        self.is_open: Bools = _at(inner, self.points)
        """False where the picture ends, or something other than a shadow makes the border."""

    def ahead(self, indices: Ints, steps: Ints | int) -> Ints:
        moved: Ints = self.first[indices] + (indices - self.first[indices] + steps) % self.size[indices]
        return moved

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
        unbroken: Bools = gaps[ends] - gaps[starts] + whole_loop * (ends <= starts) == 0
        return unbroken

    def is_lit(self, points: Floats) -> Bools:
        return np.asarray(_at(self.lit, (points + 0.5) * _ZOOM - 0.5) > 0)


def _at(image: Bytes | Bools, points: Floats) -> Bools:
    column, row = np.clip(np.round(points), 0, np.array(image.shape[::-1]) - 1).astype(np.intp).T
    return np.asarray(image[row, column])


def _canny(lit: Bytes) -> Bytes:
    import cv2

    plain = cv2.resize(lit, None, fx=1 / _ZOOM, fy=1 / _ZOOM, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.Canny(cv2.GaussianBlur(plain, (0, 0), min(_SCALES)), 60, 150, L2gradient=True))


def _harris(lit: Bytes, scale: float, points: Floats) -> Floats:
    """The response of eq. 6.2 at each point; about 1 at a right angle, whatever the scale."""
    import cv2

    shape = np.array(lit.shape[::-1])
    size = np.maximum(np.round(shape * _WORKING_SCALE / (scale * _ZOOM)), 1).astype(int)
    image = cv2.resize(lit, tuple(size.tolist()), interpolation=cv2.INTER_AREA).astype(np.float32)
    image = cv2.GaussianBlur(image, (0, 0), _LOCAL_SCALE * _WORKING_SCALE)
    across, down = (cv2.Sobel(image, -1, *order, ksize=1, scale=1 / 62) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (
        cv2.GaussianBlur(product, (0, 0), _WORKING_SCALE)
        for product in (across * across, across * down, down * down)
    )
    # remap takes fewer than 32,768 columns.
    places = np.resize((points + 0.5) * _ZOOM * size / shape - 0.5, (len(points) // 1024 + 1, 1024, 2))
    xx, xy, yy = (
        cv2.remap(moment, places.astype(np.float32), None, cv2.INTER_LINEAR).ravel()[: len(points)]
        for moment in (xx, xy, yy)
    )
    response: Floats = xx * yy - xy**2 - _HARRIS_K * (xx + yy) ** 2
    return response


def _corners(outline: _Outline, response: Floats, scale: float, threshold: float) -> Ints:
    """In each corner region, the points at which the edge bends most."""
    inside = np.flatnonzero((response > threshold) & outline.is_open)
    reach = round(1.7 * scale * _ZOOM)
    before, after = (outline.points[outline.ahead(inside, steps)] for steps in (-reach, reach))
    turns = np.zeros(len(response))
    turns[inside] = _turns(outline.points[inside] - before, after - outline.points[inside])
    peaks = inside[np.abs(turns[inside]) > _LEAST_TURN]
    # The pixel grid can split one corner in two.
    for steps in range(1, round(1.7 * reach) + 1):
        side, strength = np.sign(turns[peaks]), np.abs(turns[peaks])
        earlier, later = (side * turns[outline.ahead(peaks, way * steps)] for way in (-1, 1))
        peaks = peaks[(strength > earlier) & (strength >= later)]
    return np.asarray(peaks)


def _runs(outline: _Outline, corners: Ints, min_corners: int) -> tuple[Ints, Ints, Floats]:
    """The start, end and step of each segment of a run of at least `min_corners`."""
    loop, own = outline.first[corners], np.arange(len(corners))
    first, last = np.searchsorted(loop, loop), np.searchsorted(loop, loop, "right") - 1
    after, before = np.where(own == last, first, own + 1), np.where(own == first, last, own - 1)
    places = outline.points[corners]
    segments = places[after] - places
    size = lengths(segments)
    turns = _turns(segments[before], segments)
    step = np.minimum(size, size[before])
    teeth = size * size[before] * np.abs(np.sin(turns)) / np.maximum(lengths(segments + segments[before]), 1)
    teeth = np.minimum((teeth[before] + teeth + teeth[after]) / 3, 1.5 * teeth)
    is_corner = (np.abs(turns) > _LEAST_TURN) & (
        teeth > np.interp(size + size[before], (6, 14), _LEAST_TEETH)
    )
    is_segment = (
        outline.is_unbroken(corners, corners[after])
        & (size < _LONGEST_TREAD * np.maximum(size[before], size[after]))
        & _is_straight(outline, corners, corners[after], step)
    )
    # The smallest teeth have no inside to probe.
    is_filled = _is_filled(outline, places, segments, -segments[before]) | (size + size[before] < 5.6)
    is_corner &= is_segment & is_segment[before] & is_filled
    zigzags = is_corner & is_corner[after] & (turns * turns[after] < 0)
    # A short segment's direction is only known to a pixel.
    drift = _MOST_DRIFT + 1.7 / np.maximum(np.minimum(size[before], size[after]), 1)
    zigzags &= (np.abs(turns + turns[after]) < drift) & (last - first + 1 >= min_corners)
    # Along a texel grid, either the treads or the risers are all one texel long.
    is_even = np.abs(size[before] - size[after]) < 1.2 + 0.2 * size[before]
    zigzags &= is_even | (is_even[before] & is_even[after])
    reach = normalized(segments[before]) * np.maximum(step, _THIN)[:, None]
    is_deep = _parts_light_from_dark(outline, places + segments / 2, reach)
    # Letters that touch can zigzag too, but not for long.
    chosen = _in_runs(zigzags & is_deep, after, min_corners - 1) | _in_runs(zigzags, after, 2 * min_corners)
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


def _is_straight(outline: _Outline, starts: Ints, ends: Ints, steps: Floats) -> Bools:
    across = normalized((outline.points[ends] - outline.points[starts])[:, ::-1] * (1, -1))
    halfway = outline.points[outline.ahead(starts, (ends - starts) % outline.size[starts] // 2)]
    straight: Bools = np.abs(dot(halfway - outline.points[starts], across)) < 0.9 + 0.08 * steps
    return straight


def _is_filled(outline: _Outline, corners: Floats, one: Floats, other: Floats) -> Bools:
    """A texel fills the parallelogram at its corner. The strokes of a V leave that hollow."""
    shares = ((0.4, 0.4), (0.4, 0.85), (0.85, 0.4), (0.85, 0.85))
    probes = np.array([outline.is_lit(corners + a * one + b * other) for a, b in shares])
    filled: Bools = (probes == probes[0]).all(axis=0)
    return filled


def _parts_light_from_dark(outline: _Outline, middles: Floats, reach: Floats) -> Bools:
    side, shares = outline.is_lit(middles + 0.3 * reach), (-0.9, -0.7, -0.5, -0.3, 0.5, 0.7, 0.9)
    probes = [outline.is_lit(middles + share * reach) == (side ^ (share < 0)) for share in shares]
    return np.asarray(np.all(probes, axis=0))


def _turns(first: Floats, second: Floats) -> Floats:
    angles: Floats = np.arctan2(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0], dot(first, second))
    return angles
