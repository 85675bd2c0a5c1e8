"""Finds the two beating arms and their mass centres (Hämäläinen, 3.4.3, stage 4).

The thesis takes the whole picture for one performer. Here places are measured from the performer's chest and
in their own reach, so that they may stand anywhere, at any distance, with others about.
"""

import functools
import math
from dataclasses import replace

import cv2
import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats
from ...core.lazy_dataclass import dataclass
from .differencing import HEIGHT, WIDTH, percentile

_TRAIL_SECONDS = 0.25
MIN_REACH = 7.0
MAX_LEAN = math.radians(52)
MAX_POINTS = 300
_SHOULDER = 0.2
"""From the body's axis, in reaches."""
Place = complex
"""Across plus i times down, both in rows of the reduced picture, so that angles are true."""


@dataclass(frozen=True)
class Wings:
    left: Place
    right: Place
    """The two mass centres."""
    reach: float
    """From the body's axis to the hands."""
    sweep: float
    """The angle that the arms passed through, in radians."""
    likeness: float
    """From 0 to 1: how well the two sides mirror each other, and so how far the lean can be trusted."""
    is_clear: bool
    """Whether it has the shape of two outstretched arms. Less is enough to keep a flight going."""
    is_certain: bool
    """Whether it is two level arms with a still body between them, which needs no second look."""
    droop: float
    """How far the arms point downwards on their way out, in radians."""
    inner_share: float
    """Of the motion, how much is in front of the chest."""
    hips: Place
    legs: float = 0.0
    """The area in which the quieter leg moved, in square reaches."""

    @property
    def shoulders(self) -> Place:
        """The direction from left to right."""
        return (self.right - self.left) / abs(self.right - self.left)

    @property
    def lean(self) -> float:
        return math.atan2(self.shoulders.imag, self.shoulders.real)

    @property
    def middle(self) -> Place:
        return (self.left + self.right) / 2


class WingFinder:
    def __init__(self) -> None:
        self._trail = np.zeros((HEIGHT, WIDTH), np.float32)
        self._time, self._chest, self._sweep = 0.0, 0j, 0.0

    def find(self, time: float, mask: Bytes, pixel_width: float, known_reach: float) -> Wings | None:
        """`known_reach` is that of the performer who is flying, or 0."""
        # A fast arm leaves a fan that is taller than the arm is long.
        arms = without_bodies(mask, pixel_width, self._chest, known_reach * max(1, 0.8 + 0.6 * self._sweep))
        self._trail *= math.exp((self._time - time) / _TRAIL_SECONDS)
        self._trail += arms
        self._time, self._sweep = time, self._sweep * bool(known_reach)
        if np.count_nonzero(arms) < 12:
            return None
        self._chest, reach = self._locate(pixel_width)
        points = _joined_to(arms, self._chest, max(reach, known_reach), pixel_width)
        every = 1 + len(points) // MAX_POINTS
        wings = _measure(points[::every], self._chest, pixel_width * every, known_reach)
        if wings and not known_reach and len(points) < 0.45 * _moved_around(wings, mask, pixel_width):
            # These are the leavings of a body that was taken out.
            return None
        if wings and wings.is_clear and wings.likeness > 0.9:
            self._sweep = min(max(wings.sweep, 0.8 * self._sweep), 1.0)
        return replace(wings, legs=_leg_motion(wings, mask, pixel_width)) if wings else None

    def _locate(self, pixel_width: float) -> tuple[Place, float]:
        """The place about which recent motion is most symmetric, and how far that symmetry reaches."""
        across = np.sqrt(self._trail.sum(axis=0))
        # A curve convolved with itself peaks at twice the place about which it is symmetric.
        twice = int(np.convolve(across, across).argmax())
        columns = np.arange(max(0, twice - WIDTH + 1), min(WIDTH, twice + 1))
        paired = across[columns] * across[twice - columns]
        reach = 1.5 * math.sqrt(paired @ (columns - twice / 2) ** 2 / paired.sum()) * pixel_width
        down = self._trail[:, columns] @ paired
        return complex(twice / 2 * pixel_width, down @ np.arange(HEIGHT) / down.sum()), reach


def _joined_to(arms: Bytes, chest: Place, reach: float, pixel_width: float) -> Floats:
    """The points of each patch that comes near the chest, and is more than a speck of noise."""
    count, labels = cv2.connectedComponents(cv2.dilate(arms, np.ones((3, 3), np.uint8)), ltype=cv2.CV_16U)
    pixels = np.flatnonzero(arms.view(bool))
    points = pixels % WIDTH * pixel_width + pixels // WIDTH * 1j
    patches, distances = labels.ravel()[pixels], np.abs(points - chest)
    is_near = np.bincount(patches[distances < 0.9 * reach], minlength=count) > 0
    is_near &= np.bincount(patches, minlength=count) > max(4, 0.008 * reach**2)
    joined: Floats = points[is_near[patches] & (distances < 1.8 * reach)]
    return joined


def _moved_around(wings: Wings, mask: Bytes, pixel_width: float) -> int:
    corner = wings.reach * (0.8 + 1.2j)
    low, high = wings.middle - corner, wings.middle + corner
    columns = slice(max(0, int(low.real / pixel_width)), int(high.real / pixel_width) + 1)
    return int(np.count_nonzero(mask[max(0, int(low.imag)) : int(high.imag) + 1, columns]))


def _leg_motion(wings: Wings, mask: Bytes, pixel_width: float) -> float:
    """Someone who passes behind is mostly on one side."""
    top, bottom = (max(0, round(wings.hips.imag + down * wings.reach)) for down in (0.4, 1.5))
    left, middle, right = (
        max(0, round((wings.hips.real + across * wings.reach) / pixel_width)) for across in (-0.7, 0, 0.7)
    )
    moved = min(
        np.count_nonzero(mask[top:bottom, side]) for side in (np.s_[left:middle], np.s_[middle:right])
    )
    return float(moved * pixel_width / wings.reach**2)


def _measure(points: Floats, chest: Place, point_area: float, known_reach: float) -> Wings | None:
    middle, shoulders = chest, 1 + 0j
    for power in (0, 1, 2):
        # Even weights find the two sides. Then, as in the thesis, they grow with the square of the distance.
        along = ((points - middle) / shoulders).real
        is_right, weights = along > 0, np.abs(along) ** power + 1e-6
        if not 4 <= np.count_nonzero(is_right) <= len(points) - 4:
            return None
        by_side = np.array([~is_right, is_right]) * weights
        left, right = (by_side @ points / by_side.sum(axis=1)).tolist()
        middle, shoulders = (left + right) / 2, (right - left) / abs(right - left)
    body = (points - middle) / shoulders
    out = np.abs(body.real)
    reach = percentile(out, 0.96)
    if reach < MIN_REACH or shoulders.real < math.cos(MAX_LEAN):
        return None
    is_arm = out > 0.3 * reach
    sides = [body[is_arm & is_side] for is_side in (~is_right, is_right)]
    if min(map(len, sides)) < 4:
        return None
    likeness = _likeness(body[is_arm] / reach)
    # Two people side by side mirror each other too, but they are tall, and nothing reaches inwards.
    tallness = _spread(body.imag[out > 0.5 * reach]) / reach
    lengths = (_spread(side.real) for side in sides)
    is_clear = likeness > 0.7 and tallness < 1 and min(lengths) > 0.3 * reach
    is_certain = is_clear and likeness > 0.92 and tallness < 0.6 and percentile(out, 0.03) > 0.1 * reach
    # Whatever else moves nearby can only add to a side.
    sweep = min(_sweep(side, point_area, max(reach, known_reach)) for side in sides)
    lines = [_line(side / reach) for side in sides]
    droop = sum(math.atan(slope) for slope, _ in lines) / 2
    hips = middle + 1j * shoulders * reach * (sum(shoulder for _, shoulder in lines) / 2 + 0.6)
    inner_share = np.count_nonzero(out < _SHOULDER * reach) / len(out)
    return Wings(left, right, reach, sweep, likeness, is_clear, is_certain, droop, inner_share, hips)


def _line(arm: Floats) -> tuple[float, float]:
    """The slope of the line that fits it best, going outwards, and how far down that meets the shoulder."""
    out, down = np.abs(arm.real), arm.imag
    out_mean, down_mean = out.sum() / len(arm), down.sum() / len(arm)
    out -= out_mean
    slope = float(out @ down / (out @ out + 1e-9))
    return slope, float(down_mean + slope * (_SHOULDER - out_mean))


def _spread(values: Floats) -> float:
    """The range of all but the outer tenths."""
    ordered = np.sort(values)
    return float(ordered[int(0.9 * (len(values) - 1))] - ordered[int(0.1 * (len(values) - 1))])


def _likeness(body: Floats) -> float:
    """The share of points with motion at about the same place on the other side. They are in reaches."""
    columns = np.minimum(np.abs(body.real) * 14, 20).astype(np.intp)
    rows = np.minimum(np.maximum(body.imag * 14 + 20, 0), 40).astype(np.intp)
    side = (body.real > 0).view(np.uint8)
    cells = np.zeros((41, 21, 2), np.uint8)
    cells[rows, columns, side] = 1
    return np.count_nonzero(cv2.dilate(cells, np.ones((3, 3), np.uint8))[rows, columns, 1 - side]) / len(body)


def _sweep(arm: Floats, point_area: float, reach: float) -> float:
    """The amount of motion over the square of the arm's length, in which the distance cancels out."""
    hull = cv2.convexHull(arm.astype(np.complex64).view(np.float32).reshape(-1, 2))
    length = min(2 * cv2.minEnclosingCircle(hull)[1] + 1, 0.75 * reach)
    # A fast arm leaves two traces, and swept all that lies between them. A slow one leaves slivers.
    between = cv2.contourArea(hull) - length * (0.13 * length + 0.8)
    return float(1.6 * max(between, 0.13 * len(arm) * point_area) / length**2)


def without_bodies(mask: Bytes, pixel_width: float, chest: Place, reach: float) -> Bytes:
    """Takes out upright people. `chest` and `reach` are those of whoever is flying, or `reach` is 0."""
    x, y, width, height = cv2.boundingRect(mask)
    box, arms = np.s_[max(y - 3, 0) : y + height + 3, max(x - 1, 0) : x + width + 1], np.zeros_like(mask)
    corner = complex(box[1].start * pixel_width, box[0].start)
    arms[box] = _arms(mask[box].copy(), pixel_width, chest - corner, reach)
    return arms


def _arms(mask: Bytes, pixel_width: float, chest: Place, reach: float) -> Bytes:
    rest = mask & ~_walkers(mask, pixel_width, chest, reach)
    trunks, height = _trunks(rest, pixel_width, reach)
    arms: Bytes = rest & ~trunks
    # An arm that passes in front of someone is still an arm.
    hidden = mask & ~arms if reach else rest & trunks
    if not cv2.countNonZero(hidden):
        return arms
    for stroke in _arm_strokes(int(0.32 * (reach or height)), pixel_width):
        arms |= hidden & cv2.morphologyEx(mask, cv2.MORPH_OPEN, stroke, borderValue=0)
    return arms


def is_peaked(tops: Floats) -> bool:
    """Fits a parabola to the topmost pixels, which are given downwards and in half widths of the figure."""
    across = (np.arange(len(tops)) * 2 + 1) / len(tops) - 1
    squares = across**2 - across @ across / len(tops)
    curvature, slope = tops @ squares / (squares @ squares), tops @ across / (across @ across)
    return bool(curvature > 0.6 and abs(slope / (2 * curvature)) < 0.5)


def _walkers(mask: Bytes, pixel_width: float, chest: Place, reach: float) -> Bools:
    """Each upright figure whose outline peaks in the middle, as a walker's does at the head."""
    figures = cv2.dilate(mask, np.ones((7, 3), np.uint8))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(figures, ltype=cv2.CV_16U)
    found = np.zeros(mask.shape, bool)
    for label, (x, y, columns, rows, _) in enumerate(boxes.tolist()):
        width, height = (columns - 2) * pixel_width, rows - 6
        centre = complex((x + columns / 2) * pixel_width, y + rows / 2)
        is_steep_arm = height < 1.05 * reach and abs(centre - chest) < 0.9 * reach
        if label and height > max(1.1 * width, 8) and not is_steep_arm:
            figure = labels[y : y + rows, x : x + columns] == label
            if height > 2.2 * width or is_peaked(figure.argmax(axis=0) / (width / 2)):
                found[y : y + rows, x : x + columns] |= figure
    return found


def _trunks(mask: Bytes, pixel_width: float, reach: float) -> tuple[Bools, float]:
    """Long upright stretches that touch an arm, and the height from which a stretch is one."""
    solid = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
    heights = cv2.reduce(solid, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[0]
    heights = heights[heights > 0]
    usual = percentile(heights, 0.3) if len(heights) else 0
    min_height = max(reach or 0.45 * len(heights) * pixel_width, 1.8 * usual, 9)
    if not len(heights) or heights.max() < min_height:
        return np.zeros(mask.shape, bool), min_height
    tall = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((int(min_height) | 1, 1), np.uint8), borderValue=0)
    # Their hands, feet and head are near.
    around = np.ones((int(0.6 * min_height) | 1, int(0.22 * min_height / pixel_width) | 1), np.uint8)
    return cv2.dilate(tall, around) > 0, min_height


@functools.lru_cache(maxsize=128)
def _arm_strokes(half_length: int, pixel_width: float) -> list[Bytes]:
    """Lines that fit into an outstretched arm, and are too long to fit across a body."""
    strokes = []
    for angle in np.radians(np.arange(-44, 45, 22)):
        steps = np.linspace(-half_length, half_length, 9)
        rows, columns = np.round([steps * np.sin(angle), steps * np.cos(angle) / pixel_width]).astype(int)
        stroke = np.zeros((2 * rows.max() + 1, 2 * columns.max() + 1), np.uint8)
        stroke[rows + rows.max(), columns + columns.max()] = 1
        strokes.append(stroke)
    return strokes
