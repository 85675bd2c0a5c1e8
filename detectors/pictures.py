"""What all pictures of findings share."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..core.findings import Illustration
from ..core.geometry.arrays import Bytes, Floats, lengths, spread_over
from ..core.palette import heat_colors
from ..core.views.sweep_cameras import Cameras

BACKDROP = 58
_SIZE = 384
MAX_MARKS = 2000
T = TypeVar("T", bound=np.generic)


class ObjectPicture(bytes):
    """A PNG that shows only the objects of its finding, and nothing else of the scene."""


def view_appeal(cameras: Cameras) -> Floats:
    """People know a thing best from a little above, and worst from below."""
    heights = cameras.towards_viewer[:, 2]
    return np.interp(heights, (-1, 0, 0.55, 1), (0.3, 0.85, 1, 0.4))


def with_heat(image: Bytes, heat: Floats) -> Bytes:
    """The image in grey, under heat from 0 to 1."""
    grey = (0.45 * image.mean(axis=-1, keepdims=True) + 0.55 * BACKDROP).repeat(3, axis=-1)
    return np.asarray(np.where(heat[..., None] > 0, heat_colors(heat) * 255, grey), dtype=np.uint8)


def as_png(image: Bytes) -> bytes:
    """From a square RGB image."""
    import cv2

    enlarged = cv2.resize(image, (_SIZE, _SIZE), interpolation=cv2.INTER_LINEAR)
    return bytes(cv2.imencode(".png", enlarged[..., ::-1], [cv2.IMWRITE_PNG_COMPRESSION, 4])[1])


def middle_of(points: NDArray[T]) -> NDArray[T]:
    """The one nearest their mean."""
    return np.asarray(points[lengths(points - points.mean(axis=0)).argmin()])


def marks(points: Floats, label: str = "") -> Illustration:
    """Places that are all equally wrong."""
    shown = points[spread_over(len(points), MAX_MARKS)].astype(np.float32)
    return Illustration(points=shown, heat=np.ones(len(shown)), heat_label=label)
