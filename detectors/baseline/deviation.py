"""How far a surface is from its approved self: the Hausdorff distance, both ways (Nantes 2011, eq. 4.5).

Distances run from points to the other side's triangles, not to its points, so they are exact however
sparse the cloud is. The points are the vertices, because a thin spike falls between pixels, and samples
of the changed triangles. What has no triangles is measured by the sweep's cloud.
"""

from functools import lru_cache

import numpy as np

from ...core.baseline.appearance import Appearance
from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Bools, Floats, Ints, dot, in_batches, lengths, spread_over, transform
from ...core.geometry.bvh import TriangleTree
from ...core.geometry.nearest import nearest_points
from ...core.geometry.surface import INSTANCES, Surface
from ...core.lazy_dataclass import dataclass
from ...core.views.line_of_sight import points_on
from ...core.views.reachability import escapes, sightlines
from ...core.views.sweep_cameras import sight_directions
from .outliers import NO_OUTLIERS, Outliers, cloud_deviation
from .triangle_match import TriangleMatch

DEFAULT_TOLERANCE = 0.001
MAX_SAMPLES = 6000
MAX_RAY_ORIGINS = 1500
_RESPLIT_ALLOWANCE = 50
"""Either diagonal of a bent quad is that quad, up to this many tolerances apart."""


@dataclass(frozen=True, eq=False)
class Deviation:
    tolerance: float
    gained: Outliers
    """Today's surface, where none was."""
    lost: Outliers
    """The approved surface, where none is."""
    flipped: Outliers
    """Where the surface is in place but faces the other way."""
    hidden: Outliers
    """Changes that no viewer can get to see."""
    match: TriangleMatch | None

    @property
    def shows(self) -> bool:
        return bool(self.gained or self.lost or self.flipped)


@lru_cache(maxsize=1)
def deviation_of(revision: Revision, relative_tolerance: float = DEFAULT_TOLERANCE) -> Deviation:
    tolerance = revision.tolerance(relative_tolerance)
    old, new = revision.approved_surface, revision.present_surface
    gained = lost = flipped = hidden = NO_OUTLIERS
    match, resplit_limit = None, _RESPLIT_ALLOWANCE * max(relative_tolerance * revision.size, tolerance)
    if (INSTANCES in old.omitted) == (INSTANCES in new.omitted):
        match = TriangleMatch(old, new, tolerance / 2)
        sides = _Side(revision.approved, old, tolerance), _Side(revision.now, new, tolerance)
        if any(changed.any() for changed in match.changed):
            gained, lost, flipped, hidden = _compare_triangles(*sides, match, resplit_limit)
    if old.omitted or new.omitted:
        more, fewer = cloud_deviation(revision)
        gained, lost = gained + more, lost + fewer
    return Deviation(tolerance, gained, lost, flipped, hidden, match)


def reachable_samples(revision: Revision, deviation: Deviation, triangles: Ints) -> Floats:
    """Points in sweep space on these approved triangles that a viewer can get to see."""
    side = _Side(revision.approved, revision.approved_surface, deviation.tolerance)
    points = side.inner_samples(triangles)[0]
    points = points[spread_over(len(points), 300)]
    return points[side.in_sight(Outliers(points, np.zeros(len(points))))]


def flipped_from(
    approved: Surface, revision: Revision, tolerance: float, among: Bools | bool = True
) -> Outliers:
    """Where today's surface lies on this form of the approved one, but faces the other way.

    A face that has left may have touched some other that faces it, so only those that stayed count.
    """
    old = _Side(revision.approved, approved, tolerance)
    new = _Side(revision.now, revision.present_surface, tolerance)
    stayed = nearest_points(new.surface.vertices, approved.vertices, limit=tolerance)[0] <= tolerance
    flipped = _flipped(old, new, stayed[approved.triangles].all(axis=1) & among)
    return flipped[old.in_sight(flipped)]


class _Side:
    def __init__(self, appearance: Appearance, surface: Surface, tolerance: float) -> None:
        self.appearance, self.surface, self.tolerance = appearance, surface, tolerance

    def samples(self, triangles: Bools, other: Surface) -> tuple[Floats, Ints]:
        """Points on the chosen triangles, and the triangle of each."""
        indices = np.flatnonzero(triangles & (self.surface.areas > 0))
        if not len(indices):
            return np.empty((0, 3)), indices
        vertices, first_use = np.unique(self.surface.triangles[indices], return_index=True)
        chosen = np.arange(len(vertices))
        if len(vertices) > MAX_SAMPLES and len(other.vertices):
            # Those that are far from every vertex are the ones that can be far from the surface.
            gaps = nearest_points(other.vertices, self.surface.vertices[vertices], slack=0.5)[0]
            chosen = np.union1d(np.argsort(-gaps)[:MAX_SAMPLES], spread_over(len(vertices), MAX_SAMPLES // 2))
        inner, inner_triangles = self.inner_samples(indices)
        points = np.concatenate([self.surface.vertices[vertices[chosen]], inner])
        return points, np.concatenate([indices[first_use[chosen] // 3], inner_triangles])

    def inner_samples(self, indices: Ints) -> tuple[Floats, Ints]:
        """Centres, and points spread by area, so that a hole in one large face is met too."""
        centred = indices[spread_over(len(indices), MAX_SAMPLES)]
        points, among = points_on(
            self.surface.corners.of(indices), self.surface.areas[indices], MAX_SAMPLES // 4
        )
        centres = self.surface.corners[centred].mean(axis=1)
        return np.concatenate([centres, points]), np.concatenate([centred, indices[among]])

    def material_flags(self, flag: str) -> Bools:
        """For each triangle, a fact about its material."""
        flags = [getattr(material, flag) for material in self.appearance.facts.materials]
        return np.array([*flags, False])[self.surface.materials]

    def in_sight(self, outliers: Outliers) -> Bools:
        """Which points can be seen from outside or from a room. Beyond a limit, the rest count as hidden."""
        seen = np.zeros(len(outliers), bool)
        if not len(outliers):
            return seen
        clear = self.material_flags("is_see_through")
        tree = TriangleTree(self.surface.corners.of(~clear)) if clear.any() else self.surface.tree
        half = MAX_RAY_ORIGINS // 2
        tried = np.union1d(np.argsort(-outliers.distances)[:half], spread_over(len(outliers), half))
        directions, gap = sight_directions(self.appearance.sweep.cameras), self.tolerance / 2
        seen[tried] = escapes(tree, outliers.points[tried], directions, gap)
        if not seen.any():
            seen[tried] = sightlines(
                tree, outliers.points[tried], None, directions, gap, self.appearance.access
            ).is_reachable
        return seen


def _compare_triangles(
    old: _Side, new: _Side, match: TriangleMatch, resplit_limit: float
) -> tuple[Outliers, Outliers, Outliers, Outliers]:
    found, hidden = [], NO_OUTLIERS
    resplit = match.resplit()
    pictures_differ = _pictures_differ(old.appearance, new.appearance)
    for side, other, index in ((new, old, 1), (old, new, 0)):
        points, triangles = side.samples(match.changed[index], other.surface)
        distances = distances_to(other.surface, points)
        beyond = distances > np.where(resplit[index][triangles], resplit_limit, side.tolerance)
        if not pictures_differ:
            # Trimming a leaf card where it is cut away anyway changes nothing that shows.
            beyond &= ~side.material_flags("has_alpha")[triangles]
        outliers = Outliers(points, distances)[beyond]
        seen = side.in_sight(outliers)
        if seen.any():
            found.append(outliers[seen])
        else:
            found.append(NO_OUTLIERS)
            hidden += outliers
    flipped = _flipped(old, new, match.changed[0] & ~resplit[0])
    seen = old.in_sight(flipped)
    return found[0], found[1], flipped[seen], hidden + flipped[~seen]


def distances_to(surface: Surface, points: Floats) -> Floats:
    if len(surface.triangles):
        return surface.tree.nearest(points)[0]
    return lengths(points - surface.vertices.mean(axis=0))


def moved_pixels(revision: Revision, deviation: Deviation) -> Outliers:
    """Measured exactly. They fill in a picture between the vertices."""
    old = _Side(revision.approved, revision.approved_surface, deviation.tolerance)
    new = _Side(revision.now, revision.present_surface, deviation.tolerance)
    gained = _cloud_samples(new, old) if deviation.gained else NO_OUTLIERS
    return gained + (_cloud_samples(old, new) if deviation.lost else NO_OUTLIERS)


def _cloud_samples(side: _Side, other: _Side) -> Outliers:
    sweep = side.appearance.sweep
    if side.surface.omitted:
        return NO_OUTLIERS
    moved = sweep.covered & ~(np.abs(sweep.depth - other.appearance.sweep.depth) <= side.tolerance)
    points = transform(sweep.cameras.to_sweep, sweep.points(moved))
    points = points[spread_over(len(points), MAX_SAMPLES // 2)]
    distances = distances_to(other.surface, points)
    return Outliers(points, distances)[distances > side.tolerance + sweep.cameras.pixel_size / 16]


def _flipped(old: _Side, new: _Side, changed: Bools) -> Outliers:
    """Approved points whose surface is still there, but with no face turned their way."""
    surface, tolerance = old.surface, old.tolerance
    indices = np.flatnonzero(changed & (surface.areas > 0))
    longest = in_batches(
        lambda c: lengths(c - np.roll(c, 1, axis=1)).max(axis=1), surface.corners.of(indices)
    )
    # Rounding can turn a sliver over.
    indices = indices[surface.areas[indices] > longest * tolerance / 20]
    if not len(indices):
        return NO_OUTLIERS
    points, triangles = old.inner_samples(indices)
    queries, near = new.surface.tree.within(points, tolerance)
    agreement = np.full(len(points), -np.inf)
    np.maximum.at(agreement, queries, dot(surface.normals(triangles[queries]), new.surface.normals(near)))
    turned = np.isfinite(agreement) & (agreement < -0.2)
    # Where surfaces cross, a stray point can lie nearer to the other one. A flip takes whole triangles.
    whole = np.bincount(triangles, turned) > 0.7 * np.bincount(triangles)
    turned &= whole[triangles]
    if surface.areas[np.flatnonzero(whole)].sum() < (3 * tolerance) ** 2:
        return NO_OUTLIERS
    return Outliers(points[turned], np.full(int(turned.sum()), tolerance))


def _pictures_differ(old: Appearance, new: Appearance) -> bool:
    steps = np.abs(np.nan_to_num(old.sweep.depth - new.sweep.depth)) > old.sweep.cameras.pixel_size / 2
    # NumPy takes ten times as long to reduce along so short an axis.
    red, green, blue = np.moveaxis(np.abs(old.sweep.color.astype(np.int16) - new.sweep.color), -1, 0)
    shades = np.maximum(np.maximum(red, green), blue) > 24 + old.sweep.grain
    differs = steps | shades | (old.sweep.covered != new.sweep.covered)
    return bool(differs.sum() > 12 + 0.001 * old.sweep.covered.sum())
