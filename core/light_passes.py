"""A render under one sharp white lamp, kept apart so that it can be put together in several ways."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Bools, Bytes, Floats
from .shots import Viewpoint
from .sweep import to_display

_EYE_LIT_SURFACE = 0.5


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
        return to_display(self.albedo + self.emission)

    @property
    def lit(self) -> Bytes:
        """Highlights on the bare surface colour. With no shading, they are all that a new view changes."""
        return to_display((self.albedo + self.emission) * np.float32(_EYE_LIT_SURFACE) + self.highlights)
