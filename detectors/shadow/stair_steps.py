"""Finds stair steps along shadow edges (Nantes 2011, Algorithm 6.1).

The thesis counts the corners on an edge, which letters and leaves have too. Here they must also turn left
and right by turns, between two directions, as the border of a grid of texels does.
"""

import itertools

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats, Ints
from ...core.lazy_dataclass import dataclass
from .outline import MIN_TURN, ZOOM, Outline, at, runs_of, turns_between

_SCALES = (0.75, 1.0, 1.6, 2.6, 4.3, 7.0)
"""Integration scales in pixels."""
_LOCAL_SCALE = 0.7
"""Of the integration scale. The thesis has 2, which wipes out steps under 6 pixels."""
_WORKING_SCALE = 1.5
"""Each scale is computed on a picture of the size at which it measures this many pixels."""
_TILE, _OVERLAP = 1024, 96
_HARRIS_K = 0.04
MIN_CONTRAST = 0.12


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
    outline = Outline(lit, judged)
    jagged = np.zeros(shadow.shape, np.uint8)
    steps = np.zeros(len(outline.points))
    if not len(steps):
        return Staircases(jagged > 0, np.empty((0, 2)), steps)
    canny = _canny(lit)
    outline.is_open &= at(cv2.dilate(canny, np.ones((3, 3), np.uint8)), outline.points) > 0
    for scale in _SCALES:
        corners = _corners(outline, _harris(lit, scale, outline.points), scale, threshold)
        starts, ends, sizes = runs_of(outline, corners, min_corners)
        is_new = outline.between(starts, ends) & (at(jagged, outline.points) == 0)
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
    is_edge = high - low > max(MIN_CONTRAST, 0.25 * float(np.ptp(calm)))
    level = np.where(is_edge, (low + high) / 2, (calm.min() + calm.max()) / 2 - 1e-3)
    above = cv2.resize(grey - level, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_LINEAR)
    return np.asarray((above > 0).view(np.uint8) * np.uint8(255))


def _canny(lit: Bytes) -> Bytes:
    import cv2

    plain = cv2.resize(lit, None, fx=1 / ZOOM, fy=1 / ZOOM, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.Canny(cv2.GaussianBlur(plain, (0, 0), min(_SCALES)), 60, 150, L2gradient=True))


def _harris(lit: Bytes, scale: float, points: Floats) -> Floats:
    """The response of eq. 6.2 at each point; about 1 at a right angle, whatever the scale."""
    import cv2

    shape = np.array(lit.shape[::-1])
    size = np.maximum(np.round(shape * _WORKING_SCALE / (scale * ZOOM)), 1).astype(int)
    image = cv2.resize(lit, tuple(size.tolist()), interpolation=cv2.INTER_AREA).astype(np.float32)
    image = cv2.GaussianBlur(image, (0, 0), _LOCAL_SCALE * _WORKING_SCALE)
    across, down = (cv2.Sobel(image, -1, *order, ksize=1, scale=1 / 62) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (
        cv2.GaussianBlur(product, (0, 0), _WORKING_SCALE)
        for product in (across * across, across * down, down * down)
    )
    # remap takes fewer than 32,768 columns.
    places = np.resize((points + 0.5) * ZOOM * size / shape - 0.5, (len(points) // 1024 + 1, 1024, 2))
    xx, xy, yy = (
        cv2.remap(moment, places.astype(np.float32), None, cv2.INTER_LINEAR).ravel()[: len(points)]
        for moment in (xx, xy, yy)
    )
    return np.asarray(xx * yy - xy**2 - _HARRIS_K * (xx + yy) ** 2)


def _corners(outline: Outline, response: Floats, scale: float, threshold: float) -> Ints:
    """In each corner region, the points at which the edge bends most."""
    inside = np.flatnonzero((response > threshold) & outline.is_open)
    reach = round(1.7 * scale * ZOOM)
    before, after = (outline.points[outline.ahead(inside, steps)] for steps in (-reach, reach))
    turns = np.zeros(len(response))
    turns[inside] = turns_between(outline.points[inside] - before, after - outline.points[inside])
    peaks = inside[np.abs(turns[inside]) > MIN_TURN]
    # The pixel grid can split one corner in two.
    for steps in range(1, round(1.7 * reach) + 1):
        side, strength = np.sign(turns[peaks]), np.abs(turns[peaks])
        earlier, later = (side * turns[outline.ahead(peaks, way * steps)] for way in (-1, 1))
        peaks = peaks[(strength > earlier) & (strength >= later)]
    return np.asarray(peaks)
