"""Follows the lean of someone who does not flap, by how far their body has turned about the hips."""

import cmath
import itertools
import math

import cv2
import numpy as np

from ...core.geometry.arrays import Bytes, Floats
from .flight_controls import eased

_ROWS = 144
MIN_CHANGE, MIN_POINTS = 7, 8
MIN_SHIFT, _STEP = 0.35, 1.5
"""In pixels. The earlier picture is kept until the body is a step from it, so that slow leans add up."""
MIN_RIGID_SHARE, MIN_SIZE = 0.6, 0.05 * _ROWS
_UPRIGHT_DEGREES, _COMPARABLE_DEGREES, MAX_DEGREES = 4.0, 8.0, 45.0
_CENTRING_SECONDS, _GAP = 0.5, 0.2 * _ROWS
_KEPT_BY_OTHER_MOTION = 0.93


class Sway:
    """The first pose counts as upright. Other motion, such as walking into place, brings it back there."""

    def __init__(self) -> None:
        self._before: Bytes | None = None
        self._upright: Bytes | None = None
        self._degrees = self._since = self._time = 0.0
        self._across = math.nan
        """Where in the picture the performer last leaned."""

    def resume_from(self, degrees: float) -> None:
        self._before, self._degrees, self._since = None, degrees, 0.0

    def see(self, time: float, picture: Bytes) -> float:
        """Degrees, positive when the head tilts to the picture's right."""
        now, elapsed, self._time = _detail(picture), time - self._time, time
        if self._before is None or self._before.shape != now.shape:
            self._before = now
        moved = _moved_points(self._before, now)
        start, end = self._performer(*moved)
        if not len(start):
            self._since = 0.0
            if len(moved[0]) < MIN_POINTS:
                self._degrees = eased(self._degrees, self._from_upright(now), elapsed / _CENTRING_SECONDS)
            elif _shift(*moved) > _STEP:
                self._before = now
            return self._degrees
        turn = _turn(start, end)
        if turn is not None:
            self._since, self._across = turn, float(np.median(end[:, 0]))
        if _shift(start, end) > _STEP:
            degrees = (self._degrees + self._since) * (_KEPT_BY_OTHER_MOTION if turn is None else 1)
            self.resume_from(min(max(degrees, -MAX_DEGREES), MAX_DEGREES))
            self._before = now
        return self._degrees + self._since

    def _performer(self, start: Floats, end: Floats) -> tuple[Floats, Floats]:
        """The points of the largest figure that leans, or else of the one who did. Others may move about."""
        order = np.argsort(start[:, 0])
        gaps = np.flatnonzero(np.diff(start[order, 0]) > _GAP) + 1
        figures = sorted((f for f in np.split(order, gaps) if len(f) >= MIN_POINTS), key=len, reverse=True)
        leaning = (f for f in figures if _turn(start[f], end[f]) is not None)
        known = (f for f in figures if start[f[0], 0] - _GAP < self._across < start[f[-1], 0] + _GAP)
        chosen = next(itertools.chain(leaning, known), order[:0])
        return start[chosen], end[chosen]

    def _from_upright(self, now: Bytes) -> float:
        """Steps add up their errors, so a held pose is compared with the upright one, if it can be."""
        if self._upright is not None and self._upright.shape == now.shape:
            start, end = _moved_points(self._upright, now)
            turn = 0.0 if len(start) < MIN_POINTS else _turn(start, end)
            if turn is not None and abs(turn) < _COMPARABLE_DEGREES:
                return turn
        if abs(self._degrees) > _UPRIGHT_DEGREES:
            return self._degrees
        self._upright = now
        return 0.0


def _detail(picture: Bytes) -> Bytes:
    """Grey, without the broad shading that exposure and flicker change."""
    columns = min(max(round(_ROWS * picture.shape[1] / picture.shape[0]), 16), 4 * _ROWS)
    grey = cv2.pyrDown(cv2.cvtColor(cv2.resize(picture, (2 * columns, 2 * _ROWS)), cv2.COLOR_BGR2GRAY))
    detail: Bytes = cv2.addWeighted(grey, 1, cv2.blur(grey, (11, 11)), -1, 128)
    return detail


def _moved_points(before: Bytes, now: Bytes) -> tuple[Floats, Floats]:
    changed = (cv2.absdiff(before, now) > MIN_CHANGE).view(np.uint8)
    changed = cv2.dilate(cv2.medianBlur(changed, 3), np.ones((5, 5), np.uint8))
    start = cv2.goodFeaturesToTrack(before, 80, 0.02, 3, mask=changed) if changed.any() else None
    if start is None:
        return np.empty((0, 2)), np.empty((0, 2))
    end, is_found, _ = cv2.calcOpticalFlowPyrLK(before, now, start, start.copy(), winSize=(9, 9), maxLevel=2)
    is_moved = (is_found > 0) & (np.linalg.norm(end - start, axis=2) > MIN_SHIFT)
    return start[is_moved], end[is_moved]


def _shift(start: Floats, end: Floats) -> float:
    return float(np.median(np.linalg.norm(end - start, axis=1)))


def _turn(start: Floats, end: Floats) -> float | None:
    """In degrees. None unless most points turn about a place below them, unlike arms or a walker."""
    fit, is_inlier = cv2.estimateAffinePartial2D(
        start, end, ransacReprojThreshold=0.3 + 0.25 * _shift(start, end)
    )
    if fit is None or is_inlier.mean() < MIN_RIGID_SHARE:
        return None
    body = start[is_inlier.ravel() > 0] @ np.array([1, 1j])
    change, size = complex(*fit[:, 0]) - 1, body.std()
    if size < MIN_SIZE or abs(change.real) >= abs(change.imag):
        return None
    to_hips = -complex(*fit[:, 2]) / change - body.mean()
    is_lean = abs(to_hips.real) < to_hips.imag < 14 * size
    return math.degrees(cmath.phase(1 + change)) if is_lean else None
