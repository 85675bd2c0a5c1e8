"""Tells upright people from outstretched arms in what moved, so that walkers and bystanders do not count."""

import functools

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats
from .differencing import percentile

Place = complex
"""Across plus i times down, both in rows of the reduced picture, so that angles are true."""


def without_bodies(mask: Bytes, pixel_width: float, chest: Place, reach: float) -> Bytes:
    """`chest` and `reach` are those of the performer who is flying; without one, `reach` is 0."""
    import cv2

    x, y, width, height = cv2.boundingRect(mask)
    box, arms = np.s_[max(y - 3, 0) : y + height + 3, max(x - 1, 0) : x + width + 1], np.zeros_like(mask)
    corner = complex(box[1].start * pixel_width, box[0].start)
    arms[box] = _arms(mask[box].copy(), pixel_width, chest - corner, reach)
    return arms


def _arms(mask: Bytes, pixel_width: float, chest: Place, reach: float) -> Bytes:
    import cv2

    rest = mask & ~_walkers(mask, pixel_width, chest, reach)
    trunks, height = _trunks(rest, pixel_width, reach)
    arms: Bytes = rest & ~trunks
    # An arm that passes in front of someone is still an arm.
    hidden = mask & ~arms if reach else rest & trunks
    for stroke in (
        _arm_strokes(int(0.32 * (reach or height)), pixel_width) if cv2.countNonZero(hidden) else ()
    ):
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
    import cv2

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
    import cv2

    solid = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((9, 5), np.uint8))
    heights = cv2.reduce(solid, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32F)[0]
    heights = heights[heights > 0]
    usual = percentile(heights, 0.3) if len(heights) else 0
    least = max(reach or 0.45 * len(heights) * pixel_width, 1.8 * usual, 9)
    if not len(heights) or heights.max() < least:
        return np.zeros(mask.shape, bool), least
    tall = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((int(least) | 1, 1), np.uint8), borderValue=0)
    # Their hands, feet and head are near.
    around = np.ones((int(0.6 * least) | 1, int(0.22 * least / pixel_width) | 1), np.uint8)
    return cv2.dilate(tall, around) > 0, least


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
