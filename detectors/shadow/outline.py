"""The borders between light and dark in a two-tone picture."""

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats, Ints, dot

ZOOM = 2
"""Edges are traced on a finer grid, where the corners of 3-pixel steps stay apart."""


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
        return np.asarray(at(self.lit, (points + 0.5) * ZOOM - 0.5) > 0)


def at(image: Bytes | Bools, points: Floats) -> Bools:
    column, row = np.clip(np.round(points), 0, np.array(image.shape[::-1]) - 1).astype(np.intp).T
    return np.asarray(image[row, column])


def turns_between(first: Floats, second: Floats) -> Floats:
    angles: Floats = np.arctan2(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0], dot(first, second))
    return angles
