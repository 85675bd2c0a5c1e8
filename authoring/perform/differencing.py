"""What moved: reduction, temporal difference and threshold (Hämäläinen, 3.4.3, stages 1 to 3)."""

from collections import deque

import numpy as np

from ...core.arrays import Bytes, Floats

WIDTH, HEIGHT = 120, 96

# Comparing across a span of time, not of frames, makes every frame rate see the same motion.
_SPAN_SECONDS = 0.06
_LEAST_THRESHOLD = 5
_MOST_MOVING_SHARE = 0.5
_TILE = 12
_MOST_BUSY_TILES = 0.8
_BUMP_PIXELS = 0.25


def reduce(picture: Bytes) -> Bytes:
    """Keeps the colours, because a sleeve can be exactly as bright as the wall behind it."""
    import cv2

    if picture.shape[1] != WIDTH:
        # Averaging is only quick over whole blocks.
        block = 4 if picture.shape[1] > 3 * WIDTH else 2
        picture = cv2.resize(picture, (WIDTH * block, HEIGHT * block), interpolation=cv2.INTER_LINEAR)
    while picture.shape[:2] == (4 * HEIGHT, 4 * WIDTH):
        picture = cv2.resize(picture, (2 * WIDTH, 2 * HEIGHT), interpolation=cv2.INTER_AREA)
    small: Bytes = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return small


def first_minimum(difference: Bytes) -> int:
    """Where the histogram stops falling after its peak, which is the camera's noise."""
    counts = np.convolve(np.bincount(difference.ravel(), minlength=256), (1, 2, 1), "same")
    peak = int(counts.argmax())
    # Motion adds a tail that falls slowly and may never rise again, so nearly level counts as level.
    is_level = (counts[peak + 1 :] >= 0.8 * counts[peak:-1]) & (counts[peak:-1] < 0.1 * counts[peak])
    # A blurred arm is so faint that it fills the dip. Noise never reaches further than this.
    return min(peak + int(is_level.argmax()), 3 * peak + 6)


class Differencer:
    def __init__(self) -> None:
        self._past: deque[tuple[float, Floats]] = deque()
        self._moved = 0

    def moving(self, time: float, small: Bytes) -> tuple[Bytes, float] | None:
        """1 where it moved, and in how many seconds. None if there is nothing sound to compare with."""
        now, past = small.astype(np.float32), self._past
        while len(past) > 1 and time - past[1][0] >= _SPAN_SECONDS:
            past.popleft()
        past.append((time, now))
        then, before = past[0]
        if time <= then:
            return None
        mask = _changed(before, now)
        moved = int(np.count_nonzero(mask))
        is_sudden = moved > 1.4 * self._moved + WIDTH / 4
        if _is_everywhere(mask) or (is_sudden and _is_bump(before, now, mask)):
            past.clear()
            past.append((time, now))
            return None
        self._moved = moved
        return mask, time - then


def _changed(before: Floats, now: Floats) -> Bytes:
    import cv2

    change = _without_lighting(before, now)
    squares = cv2.transform(change * change, np.full((1, 3), 1 / 3))
    difference = cv2.convertScaleAbs(cv2.sqrt(squares))
    mask = (difference > max(first_minimum(difference), _LEAST_THRESHOLD)).view(np.uint8)
    neighbours = cv2.boxFilter(mask, -1, (3, 3), normalize=False)
    kept: Bytes = mask & (neighbours >= 3)
    return kept


def _without_lighting(before: Floats, now: Floats) -> Floats:
    """The change that neither exposure, a lamp nor a band of flicker explains."""
    import cv2

    old, new = (frame[2::7, 2::7].ravel() for frame in (before, now))
    gain, offset = percentile((new + 1) / (old + 1), 0.5), 0.0
    for _ in range(2):
        # A straight line through the samples that fit best, which are the still ones.
        misfit = np.abs(new - gain * old - offset)
        fits = misfit <= 2.5 * percentile(misfit, 0.5)
        x, y = old[fits], new[fits]
        spread = x - x.sum() / len(x)
        # A blank wall tells gain from offset badly, so the last gain keeps a say.
        gain = float((spread @ y + 20 * len(x) * gain) / (spread @ spread + 20 * len(x)))
        offset = float(y.sum() - gain * x.sum()) / len(x)
    expected = np.minimum(before * gain + offset, 255)
    # Lamps flicker in bands. An arm can fill a row too, but it changes it by more.
    ratios = (now[:, ::5, 1] + 8) / np.maximum(expected[:, ::5, 1] + 8, 1)
    ratios[np.abs(ratios - 1) > 0.12] = 1
    bands = cv2.medianBlur(np.sort(ratios)[:, ratios.shape[1] // 2, None].copy(), 5)
    change: Floats = now - (expected.reshape(HEIGHT, -1) * bands).reshape(now.shape)
    return change


def percentile(values: Floats, share: float) -> float:
    """np.percentile takes ten times as long on so few."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def _is_everywhere(mask: Bytes) -> bool:
    import cv2

    tiles = cv2.resize(mask * 255, (WIDTH // _TILE, HEIGHT // _TILE), interpolation=cv2.INTER_AREA)
    return bool(tiles.mean() > 255 * _MOST_MOVING_SHARE or (tiles > 8).mean() > _MOST_BUSY_TILES)


def _is_bump(before: Floats, now: Floats, mask: Bytes) -> bool:
    """Whether shifting the whole picture explains most of the motion."""
    import cv2

    old, new = (cv2.extractChannel(frame, 1) for frame in (before, now))
    shift, _ = cv2.phaseCorrelate(old, new)
    if np.hypot(*shift) < _BUMP_PIXELS:
        return False
    move = np.column_stack([np.eye(2), shift])
    aligned = cv2.warpAffine(before, move, (WIDTH, HEIGHT), borderMode=cv2.BORDER_REPLICATE)
    left, unaligned = (np.abs(now[..., 1] - frame[..., 1])[mask > 0].sum() for frame in (aligned, before))
    return bool(left < 0.4 * unaligned)
