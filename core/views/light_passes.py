"""A render under one sharp white lamp, kept apart so that it can be put together in several ways."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..geometry.arrays import Bools, Bytes, Floats
from ..lazy_dataclass import dataclass
from .shots import Viewpoint
from .sweep import to_display

_FAINTEST = 0.002


@dataclass(frozen=True, eq=False)
class LightPasses:
    """Each is (rows, columns), and colours are linear on a last axis."""

    viewpoint: Viewpoint
    depth: Floats
    marked: Bools
    """The pixels of objects whose pass index is 1."""
    albedo: Floats
    """Diffuse, glossy and transmission colour together."""
    diffuse: Floats
    irradiance: Floats
    """What the lamp brings to the diffuse colour."""
    highlights: Floats
    emission: Floats
    is_opaque: Bools | None = None

    def with_precision(self, kind: type[np.floating[Any]]) -> "LightPasses":
        """Hundreds are kept at a time, which half precision makes bearable. Depth stays as it is."""
        names = ("albedo", "diffuse", "irradiance", "highlights", "emission")
        return replace(self, **{name: np.minimum(getattr(self, name), 6e4).astype(kind) for name in names})

    @property
    def color(self) -> Bytes:
        covered, picture = ~np.isnan(self.depth), np.zeros(self.albedo.shape, np.uint8)
        picture[covered] = to_display(self.albedo[covered] + self.emission[covered])
        return picture

    @property
    def lit(self) -> Bytes:
        """The highlights alone, on a logarithmic scale: their faint skirts tell as much as their peaks."""
        levels = np.log1p(np.clip(self.highlights, 0, 1) / _FAINTEST) * float(255 / np.log1p(1 / _FAINTEST))
        return np.asarray(np.round(levels), np.uint8)
