"""Coloured point clouds and their segments (Nantes 2011, sections 4.2 and 4.4)."""

from collections.abc import Iterable

import numpy as np

from ..lazy_dataclass import dataclass
from ..views.sweep import Sweep
from .arrays import Bytes, Floats, Ints, diagonal, lengths, spread_over, transform
from .nearest import kd_tree

DEFAULT_RADIUS = 0.1
"""Of a segment, as a share of the object's diagonal."""
_POINTS_A_VIEW = 1000


@dataclass(frozen=True, eq=False)
class PointCloud:
    points: Floats
    """In object space."""
    colors: Bytes


@dataclass(frozen=True, eq=False)
class Segments:
    to_sweep: Floats
    """Distances are measured in sweep space, where a scaled object has its true proportions."""
    centres: Floats

    def label(self, points: Floats) -> Ints:
        """The segment of each object-space point (Algorithm 4.4)."""
        return np.asarray(kd_tree(self.centres).query(transform(self.to_sweep, points))[1])


def cloud_of(sweep: Sweep) -> PointCloud:
    return PointCloud(sweep.points(sweep.covered), sweep.color[sweep.covered])


def segments_of(sweep: Sweep, relative_radius: float = DEFAULT_RADIUS) -> Segments:
    to_sweep = sweep.cameras.to_sweep
    points = transform(to_sweep, sweep.points(sweep.covered))
    if not len(points):
        return Segments(to_sweep, np.zeros((1, 3)))
    views = np.split(points, np.cumsum(sweep.covered.sum(axis=(1, 2)))[:-1])
    thinned = (view[spread_over(len(view), _POINTS_A_VIEW)] for view in views if len(view))
    return Segments(to_sweep, adaptive_centres(thinned, relative_radius * diagonal(points)))


def adaptive_centres(frames: Iterable[Floats], radius: float) -> Floats:
    """Cluster frame by frame, splitting each cluster that gains a point beyond `radius` (Algorithm 4.3)."""
    import sklearn.cluster  # noqa: F401 (loads the thread pool that is limited below)
    from threadpoolctl import threadpool_limits

    centres = np.empty((0, 3))
    # On fits this small, threads only wait for one another: 20 times as long on a busy machine.
    with threadpool_limits(1):
        for points in frames:
            centres = _grown(centres, points, radius)
    return centres


def _grown(centres: Floats, points: Floats, radius: float) -> Floats:
    if not len(centres):
        return _split(points, radius)
    distances, labels = kd_tree(centres).query(points)
    # The thesis splits an overgrown cluster and drops its centre, which strands earlier frames' points.
    # Keeping it, and clustering only the points beyond its reach, holds the radius for all of them.
    outer = distances > radius
    added = [_split(points[outer & (labels == label)], radius) for label in np.unique(labels[outer])]
    return np.concatenate([centres, *added])


def _split(points: Floats, radius: float) -> Floats:
    from sklearn.cluster import KMeans

    centre = points.mean(axis=0)
    distances = lengths(points - centre)
    if distances.max() <= radius:
        return np.array([centre])
    # Seeding with two far ends needs no random numbers, so the segments are the same on every run.
    end = points[distances.argmax()]
    seeds = np.array([end, points[lengths(points - end).argmax()]])
    halves = KMeans(2, init=seeds, n_init=1, max_iter=10).fit_predict(points)
    return np.concatenate([_split(points[halves == half], radius) for half in (0, 1)])
