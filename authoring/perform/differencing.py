"""What moved: reduction, temporal difference and threshold (Hämäläinen, 3.4.3, stages 1 to 3)."""

from collections import deque

import cv2
import numpy as np

from ...core.geometry.arrays import Bytes, Floats

WIDTH, HEIGHT = 120, 96

# Comparing across a span of time, not of frames, makes every frame rate see the same motion.
_SPAN_SECONDS = 0.06
MIN_THRESHOLD = 5
MAX_MOVING_SHARE = 0.5
MIN_BAND = 0.015
_DARK = np.full(1, 8, np.float32)
_TILE = 12
MAX_BUSY_TILES = 0.8
_BUMP_PIXELS = 0.25


def reduce(picture: Bytes) -> Bytes:
    """Keeps the colours, because a sleeve can be exactly as bright as the wall behind it."""
    # Averaging is only quick over whole blocks, so it starts from twice the size.
    double = cv2.resize(picture, (2 * WIDTH, 2 * HEIGHT), interpolation=cv2.INTER_LINEAR)
    small: Bytes = cv2.resize(double, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return small


def first_minimum(difference: Bytes) -> int:
    """Where the histogram stops falling after its peak, which is the camera's noise."""
    counts = np.convolve(cv2.calcHist([difference], [0], None, [64], [0, 64]).ravel(), (1, 2, 1))[1:]
    peak = int(counts.argmax())
    # Motion adds a tail that falls slowly and may never rise again, so nearly level counts as level.
    is_level = (counts[peak + 1 :] >= 0.8 * counts[peak:-1]) & (counts[peak:-1] < 0.1 * counts[peak])
    # A blurred arm is so faint that it fills the dip. Noise never reaches further than this.
    return min(peak + int(is_level.argmax()), 3 * peak + 6)


class Differencer:
    def __init__(self) -> None:
        self._past: deque[tuple[float, Bytes]] = deque()
        self._moved = 0

    def moving(self, time: float, now: Bytes) -> tuple[Bytes, float] | None:
        """1 where it moved, and in how many seconds. None if there is nothing sound to compare with."""
        past = self._past
        while len(past) > 1 and time - past[1][0] >= _SPAN_SECONDS:
            past.popleft()
        past.append((time, now))
        then, before = past[0]
        if time <= then:
            return None
        mask = _changed(before, now)
        moved = int(np.count_nonzero(mask))
        is_sudden = moved > 1.4 * self._moved + WIDTH / 4
        is_disturbed = moved > MAX_MOVING_SHARE * mask.size or (is_sudden and _is_bump(before, now, mask))
        # After a sudden move of the whole body, too, the earlier frames would show a pose that is over.
        if is_disturbed or (moved > 1.8 * self._moved > WIDTH and time - then >= _SPAN_SECONDS):
            past.clear()
            past.append((time, now))
        if is_disturbed:
            return None
        self._moved = moved
        return mask, time - then


def _changed(before: Bytes, now: Bytes) -> Bytes:
    change = cv2.absdiff(now, _relit(before, now))
    difference = cv2.transform(change, np.full((1, 3), 1 / 3))
    _, mask = cv2.threshold(difference, max(first_minimum(difference), MIN_THRESHOLD), 1, cv2.THRESH_BINARY)
    neighbours = cv2.boxFilter(mask, -1, (3, 3), normalize=False)
    kept: Bytes = mask & (neighbours >= 3)
    return kept


def _relit(before: Bytes, now: Bytes) -> Bytes:
    """The earlier frame under the present exposure, lamps and bands of flicker."""
    old, new = (frame[2::8, 2::8].astype(np.float32).ravel() for frame in (before, now))
    rough = percentile((new + 1) / (old + 1), 0.5)
    # A straight line through the samples that fit best, which are the still ones.
    misfit = np.abs(new - rough * old)
    fits = (misfit <= 3 * percentile(misfit, 0.5)).view(np.uint8)
    sums = np.array([fits, old * fits, new * fits])
    (count, x, y), (_, xx, xy), _ = (sums.astype(np.float64) @ sums.T).tolist()
    # A blank wall tells gain from offset badly, so the rough gain keeps a say.
    gain = (xy - x * y / count + 20 * count * rough) / (xx - x * x / count + 20 * count)
    offset = (y - gain * x) / count
    expected: Bytes = cv2.addWeighted(before, gain, before, 0, offset)
    # Lamps flicker in bands. An arm can fill a row too, but it changes it by more.
    ratios = (now[:, ::8, 1] + _DARK) / (expected[:, ::8, 1] + _DARK)
    ratios[np.abs(ratios - 1) > 0.12] = 1
    bands = cv2.medianBlur(np.sort(ratios)[:, ratios.shape[1] // 2, None].copy(), 5)
    if cv2.norm(bands - 1, cv2.NORM_INF) > MIN_BAND:
        expected = cv2.convertScaleAbs(expected.reshape(HEIGHT, -1) * bands).reshape(now.shape)
    return expected


def percentile(values: Floats, share: float) -> float:
    """np.percentile takes ten times as long on so few."""
    rank = int(share * (len(values) - 1))
    ordered = values.copy()
    ordered.partition(rank)
    return float(ordered[rank])


def _is_bump(before: Bytes, now: Bytes, mask: Bytes) -> bool:
    """Whether there is motion all over the picture, or shifting the whole picture explains most of it."""
    tiles = cv2.resize(mask * 255, (WIDTH // _TILE, HEIGHT // _TILE), interpolation=cv2.INTER_AREA)
    if np.count_nonzero(tiles > 8) > MAX_BUSY_TILES * tiles.size:
        return True
    old, new = (frame[..., 1].astype(np.float32) for frame in (before, now))
    shift, _ = cv2.phaseCorrelate(old, new)
    if np.hypot(*shift) < _BUMP_PIXELS:
        return False
    move = np.column_stack([np.eye(2), shift])
    aligned = cv2.warpAffine(old, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    left, unaligned = (cv2.norm(new, frame, cv2.NORM_L1, mask) for frame in (aligned, old))
    return bool(left < 0.4 * unaligned)
