"""Where one surface leaves another, also for what has no stored triangles: hair, points, vast scatters."""

import numpy as np

from ...core.baseline.appearance import Appearance
from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Bools, Floats, Ints, bounds, lengths, transform
from ...core.geometry.nearest import nearest_points
from ...core.geometry.surface import INSTANCES
from ...core.lazy_dataclass import dataclass
from .regions import thick

_LIMIT_PIXELS = 1.5


@dataclass(frozen=True, eq=False)
class Outliers:
    """Points in sweep space of one side that lie beyond the tolerance from the other."""

    points: Floats
    distances: Floats

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Bools | Ints) -> "Outliers":
        return Outliers(self.points[chosen], self.distances[chosen])

    def __add__(self, other: "Outliers") -> "Outliers":
        return Outliers(
            np.concatenate([self.points, other.points]), np.concatenate([self.distances, other.distances])
        )

    @property
    def reach(self) -> float:
        return float(self.distances.max(initial=0))

    @property
    def farthest(self) -> Floats:
        return np.asarray(self.points[self.distances.argmax()])


NO_OUTLIERS = Outliers(np.empty((0, 3)), np.empty(0))


def cloud_deviation(revision: Revision) -> tuple[Outliers, Outliers]:
    """What is gained, and what is lost."""
    old, new = revision.approved, revision.now
    gained, lost = _cloud_outliers(new, old), _cloud_outliers(old, new)
    # The outermost instances are known only along the object's own axes.
    has_same_axes = np.allclose(revision.pair.to_approved[:3, :3], np.eye(3), atol=1e-6)
    if gained or lost or not has_same_axes or not old.surface.omitted == new.surface.omitted == (INSTANCES,):
        return gained, lost
    return _outliers(new, old), _outliers(old, new)


def _cloud_outliers(appearance: Appearance, other: Appearance) -> Outliers:
    sweep, to_sweep = appearance.sweep, appearance.sweep.cameras.to_sweep
    limit = _LIMIT_PIXELS * sweep.cameras.pixel_size
    moved = sweep.covered & ~(np.abs(sweep.depth - other.sweep.depth) <= limit)
    targets = transform(to_sweep, other.sweep.points(other.sweep.covered))
    points = transform(to_sweep, sweep.points(moved))
    if not len(points):
        return NO_OUTLIERS
    distances = nearest_points(targets, points)[0] if len(targets) else np.full(len(points), 2 * limit)
    beyond = np.zeros_like(moved)
    beyond[moved] = distances > limit
    # Rounding makes single strands and leaves blink.
    if not thick(beyond).any() and beyond.sum() < 20 + 0.002 * sweep.covered.sum():
        return NO_OUTLIERS
    return Outliers(points, distances)[distances > limit]


def _outliers(appearance: Appearance, other: Appearance) -> Outliers:
    """Instances that lie wholly outside the other scatter's bounds. They may be too small for any pixel."""
    cameras, boxes = appearance.sweep.cameras, appearance.surface.landmark_boxes
    low, high = bounds(other.surface.vertices)
    gaps = np.maximum(boxes.min(axis=1) - high, 0) - np.maximum(low - boxes.max(axis=1), 0)
    distances = lengths(gaps @ cameras.to_sweep[:3, :3].T)
    outliers = Outliers(transform(cameras.to_sweep, boxes.mean(axis=1)), distances)
    return outliers[distances > _LIMIT_PIXELS * cameras.pixel_size]
