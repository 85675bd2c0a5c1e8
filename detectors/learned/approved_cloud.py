"""What is known of an approved object before anything is calibrated or learned."""

from dataclasses import dataclass
from functools import cached_property

from ...core.geometry.arrays import Floats, transform
from ...core.geometry.bvh import Corners, TriangleTree
from ...core.geometry.surface import Surface
from .free_space import FreeSpace
from .object_views import LIT
from .surfels import Surfels


@dataclass(frozen=True, eq=False)
class ApprovedCloud:
    to_model: Floats
    """From object space."""
    cloud: Surfels
    witnesses: FreeSpace
    is_eye_lit: bool
    """Whether its lit colours come from the eye lamp, and not from the light of captured frames."""
    surface: Surface | None = None
    """The approved triangles, where a baseline holds them."""

    @cached_property
    def triangles(self) -> TriangleTree | None:
        if self.surface is None or not len(self.surface.triangles):
            return None
        return TriangleTree(Corners(transform(self.to_model, self.surface.vertices), self.surface.triangles))

    def light_varies(self, channel: str) -> bool:
        """Whether exposure and shadows may differ from one sound frame to the next."""
        return channel == LIT and not self.is_eye_lit
