"""Whether a viewer could tell two renders apart, whatever their noise.

The difference is blurred at three scales, and held against its own noise. Noise is what alternates from one
pixel to the next: a block of 2x2 pixels has as much of it in its checker pattern as in its mean. Two renders
with one seed share their noise wherever nothing changed, so there it hides nothing.
"""

from collections.abc import Callable, Mapping

import numpy as np

from ..geometry.arrays import Bools, Floats
from ..lazy_dataclass import dataclass
from .camera_picture import CAREFUL, RESEEDED, STORED, Picture, Quality

_SCALES = ((0.8, 3.0), (2.0, 1.0), (5.0, 0.6))
"""The blur in pixels, and how many tolerances a change must reach in it."""
_SIGMAS, _MIN_NOISE_BLUR, _MAX_BIAS = 5.0, 3.0, 2.5
_MIN_PIXELS, _PATCH_SHARE, _WIDE_SHARE, _GROSS, _FAINT = 5, 0.003, 0.01, 3.0, 0.25


@dataclass(frozen=True, eq=False)
class PictureDifference:
    size: Floats
    """For each pixel, noise and all, in tolerances: a viewer sees what is above 1."""
    changed: Bools
    """Where that is no chance."""
    solid: Bools
    """Where it also exceeds a pixel's own noise. A view transform makes a noisier picture darker."""
    sharp: Floats
    """The change at the finest scale alone, from 0 to 1, to show people."""

    @property
    def is_gross(self) -> bool:
        """No noise or denoiser accounts for it."""
        return bool((self.solid & (self.size > _GROSS)).mean() > _WIDE_SHARE)

    @property
    def is_nothing(self) -> bool:
        return self.changed.sum() < _MIN_PIXELS and bool((self.size > 1).mean() < _WIDE_SHARE)


def difference_of(before: Picture, now: Picture, tolerance: float) -> PictureDifference:
    """`tolerance` is a share of the range from black to white."""
    shape = now.pixels.shape[:2]
    if before.pixels.shape != now.pixels.shape or before.refusal != now.refusal:
        everywhere = np.ones(shape, bool)
        return PictureDifference(np.full(shape, np.inf), everywhere, everywhere, np.ones(shape))
    change = (now.pixels.astype(np.float32) - before.pixels) / 255
    padded = np.pad(change, ((0, 1), (0, 1), (0, 0)), mode="edge")
    variance = (np.diff(np.diff(padded, axis=0), axis=1) / 2) ** 2
    sizes, changed, solid = np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, bool)
    for blur, level in _SCALES:
        size, noise = np.abs(_blurred(change, blur)), np.sqrt(_blurred(variance, max(blur, _MIN_NOISE_BLUR)))
        # A Gaussian averages over 4 pi sigma² pixels.
        shows = size > np.maximum(level * tolerance, _SIGMAS * noise / (2 * np.sqrt(np.pi) * blur))
        sizes = np.maximum(sizes, size.max(axis=-1) / (level * tolerance))
        changed |= shows.any(axis=-1)
        solid |= (shows & (size > _MAX_BIAS * noise)).any(axis=-1)
    return PictureDifference(sizes, changed, solid, np.abs(_blurred(change, _SCALES[0][0])).max(axis=-1))


def shows(difference_at: Callable[[Quality], PictureDifference]) -> bool:
    """A change must be gross, or come again with other random numbers. Else more samples decide."""
    first = difference_at(STORED)
    if first.is_gross or first.is_nothing:
        return first.is_gross
    if (
        first.solid.sum() >= _MIN_PIXELS
        and _both(first.solid, difference_at(RESEEDED).solid).sum() >= _MIN_PIXELS
    ):
        return True
    careful = difference_at(CAREFUL)
    is_wide = _both(first.size > 1, careful.changed).mean() > _PATCH_SHARE
    return bool(is_wide or _both(first.changed, careful.solid).sum() >= _MIN_PIXELS)


def most_different(before: Mapping[int, Picture], now: Mapping[int, Picture], tolerance: float) -> list[int]:
    """The frames that may differ, the likeliest first. What fills a few pixels is fainter in a thumbnail."""
    differences = ((frame, difference_of(before[frame], now[frame], tolerance)) for frame in before)
    ranks = {frame: (d.solid.sum(), d.changed.sum(), d.size.max()) for frame, d in differences}
    return sorted((f for f in ranks if ranks[f][-1] > _FAINT), key=ranks.__getitem__, reverse=True)


def _both(first: Bools, second: Bools) -> Bools:
    import cv2

    scaled = cv2.resize(second.astype(np.uint8), first.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.asarray(first & (scaled > 0))


def _blurred(image: Floats, blur: float) -> Floats:
    import cv2

    return np.asarray(cv2.GaussianBlur(image, (0, 0), blur, borderType=cv2.BORDER_REFLECT))
