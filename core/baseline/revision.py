"""An object as it was approved and as it is now, seen by the same cameras."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from ..geometry.arrays import FLOAT32_STEP, Floats, bounds, diagonal, inverse, rounding_error, transform
from ..geometry.surface import Surface
from ..lazy_dataclass import dataclass
from ..shading.trials import Trials
from ..spans import Spans, region_of
from ..views.line_of_sight import size_in_sight
from ..views.sweep import Sweep
from ..views.sweep_cameras import Cameras
from ..wording import Units
from .appearance import Appearance
from .layout import Comparison, Pair


@dataclass(frozen=True, eq=False)
class Revision(Comparison):
    """Both looks are in approved object space. Detectors measure in sweep space and report in the world."""

    pair: Pair
    approved: Appearance
    now: Appearance
    units: Units
    lookalikes: tuple[str, ...] = ()
    """Other objects that changed in the very same way."""
    illustrates: bool = False
    render: Callable[[Cameras], Sweep] | None = None
    """Sweeps today's object with further cameras."""
    render_model: Callable[[Appearance, Cameras], Sweep] | None = None
    """Sweeps either look's triangles, in plain paint."""
    frame: int | None = None
    """Set for a pose at another frame than the approved one."""
    slack: float = 1.0
    """Multiplies the tolerance."""
    trials: Trials | None = None
    """Where the reference has kept its materials and images."""
    is_traced: bool = False
    """Whether the reference has recorded its properties, so that trials can tell which edit shows."""

    def closeups(self) -> Iterator["Revision"]:
        """The two looks in each set of approved close-ups, which is rendered only when it is reached."""
        for sweep in self.approved.closeups:
            if self.render:
                now = replace(self.now, sweep=self.render(sweep.cameras))
                yield replace(self, approved=replace(self.approved, sweep=sweep), now=now)

    def tolerance(self, share: float) -> float:
        """In sweep space."""
        seen = size_in_sight(self.size, self.units.metres_per_unit)
        return max(share * seen * self.slack, self.rounding)

    @property
    def name(self) -> str:
        return self.pair.obj.name

    @property
    def to_sweep(self) -> Floats:
        return self.approved.sweep.cameras.to_sweep

    @cached_property
    def approved_surface(self) -> Surface:
        return self.approved.surface.transformed(self.to_sweep)

    @cached_property
    def present_surface(self) -> Surface:
        return self.now.surface.transformed(self.to_sweep)

    @cached_property
    def size(self) -> float:
        """The approved diagonal, in sweep space. Today's, if the approved mesh was collapsed to a point."""
        return diagonal(self.approved_surface.vertices) or diagonal(self.present_surface.vertices)

    @cached_property
    def rounding(self) -> float:
        """The sweep-space distance that single precision can explain, in either object space."""
        origins = transform(self.to_sweep, self.pair.to_approved[None, :3, 3]), self.to_sweep[:3, 3]
        offsets = (self.approved_surface.vertices - origin for origin in origins)
        return max(rounding_error(*offsets), FLOAT32_STEP * self.size)

    @cached_property
    def world_box(self) -> Floats:
        return bounds(self.to_world(self.approved_surface.vertices))

    def to_world(self, sweep_points: Floats) -> Floats:
        return transform(self.pair.placement @ inverse(self.to_sweep), sweep_points)

    def region(self, sweep_points: Floats) -> Spans:
        """Where on the object the points lie, in diagonals from its middle, and in how many patches."""
        points, box = transform(inverse(self.to_sweep), sweep_points), bounds(self.approved.surface.vertices)
        return region_of((points - box.mean(axis=0)) / (diagonal(box) or 1.0), 1.0)

    def world_length(self, sweep_length: float) -> float:
        """Copies of one look may stand in the scene at other scales than the one in sweep space."""
        stretch = (self.pair.placement @ inverse(self.to_sweep))[:3, :3]
        return sweep_length * math.sqrt((stretch**2).sum() / 3)
