"""An object as it was approved and as it is now, seen by the same cameras."""

import math
from dataclasses import dataclass
from functools import cached_property

from .arrays import FLOAT32_STEP, Floats, bounds, diagonal, inverse, transform
from .layout import Pair, rounding_error
from .look import Look
from .surface import Surface
from .wording import Units


@dataclass(frozen=True, eq=False)
class Revision:
    """Both looks are in approved object space. Detectors measure in the studio and report in the world."""

    pair: Pair
    approved: Look
    now: Look
    units: Units
    lookalikes: tuple[str, ...] = ()
    """Other objects that changed in the very same way."""

    @property
    def name(self) -> str:
        return self.pair.subject.name

    @property
    def studio(self) -> Floats:
        return self.approved.sweep.cameras.studio

    @cached_property
    def approved_surface(self) -> Surface:
        return self.approved.surface.transformed(self.studio)

    @cached_property
    def present_surface(self) -> Surface:
        return self.now.surface.transformed(self.studio)

    @cached_property
    def size(self) -> float:
        """The approved diagonal, in the studio."""
        return diagonal(self.approved_surface.vertices)

    @cached_property
    def rounding(self) -> float:
        """The studio distance that single precision can explain, in either object space."""
        origins = transform(self.studio, self.pair.frame[None, :3, 3]), self.studio[:3, 3]
        offsets = (self.approved_surface.vertices - origin for origin in origins)
        return max(rounding_error(*offsets), FLOAT32_STEP * self.size)

    @cached_property
    def world_box(self) -> Floats:
        return bounds(self.to_world(self.approved_surface.vertices))

    def to_world(self, studio_points: Floats) -> Floats:
        return transform(self.pair.placement @ inverse(self.studio), studio_points)

    def world_length(self, studio_length: float) -> float:
        """Copies of one look may stand in the scene at other scales than the one in the studio."""
        stretch = (self.pair.placement @ inverse(self.studio))[:3, :3]
        return studio_length * math.sqrt((stretch**2).sum() / 3)
