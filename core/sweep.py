"""The images of one object from every camera of a sweep."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .arrays import Bools, Bytes, Floats, Ints
from .cameras import Cameras

PASSES = ("depth", "ids", "backfacing", "color", "lit", "shine", "opacity", "grain")


@dataclass(frozen=True, eq=False)
class Sweep:
    """Each pass is (views, rows, columns), top row first. Colours are 8-bit sRGB on a last axis."""

    cameras: Cameras
    depth: Floats
    """In studio units behind the camera's plane; negative is in front, NaN is background."""
    ids: Ints
    """0 for background, else 1 + the index of the source object in the look's facts."""
    backfacing: Bools
    color: Bytes
    """Diffuse, glossy, transmission and emission colour together."""
    lit: Bytes
    shine: Bytes
    """The brightness of the highlights alone."""
    opacity: Bytes
    grain: Bytes
    """How far two renders with different random numbers disagree. 0 for most materials."""

    @cached_property
    def covered(self) -> Bools:
        covered: Bools = ~np.isnan(self.depth)
        return covered

    def points(self, pixels: Bools) -> Floats:
        """Object-space positions, in the order of `array[pixels]`. The pixels must be covered."""
        return self.cameras.unproject(self.depth, pixels)

    def widened_to(self, cameras: Cameras) -> "Sweep":
        border = (cameras.resolution - self.cameras.resolution) // 2
        if not border:
            return self
        widths = ((0, 0), (border, border), (border, border), (0, 0))
        passes = {}
        for name in PASSES:
            image = getattr(self, name)
            passes[name] = np.pad(
                image, widths[: image.ndim], constant_values=np.nan if name == "depth" else 0
            )
        return replace(self, cameras=cameras, **passes)


def to_display(linear: Floats) -> Bytes:
    """Linear (..., channels) light to 8-bit sRGB. Bright light is eased in, and keeps its hue."""
    knee = 0.8
    linear = np.clip(np.nan_to_num(linear), 0, 1e6)
    peak = np.maximum(np.maximum.reduce(np.moveaxis(linear, -1, 0).copy()), knee)[..., None]
    eased = linear * ((knee + (1 - knee) * (1 - knee / peak)) / peak)
    encoded = np.where(eased < 0.0031308, eased * 12.92, 1.055 * eased ** (1 / 2.4) - 0.055)
    return np.asarray(np.round(encoded * 255), dtype=np.uint8)
