"""Finds triangles that face the same way in one plane and overlap."""

import numpy as np

from ...core.geometry.arrays import Floats, Ints, dot, lengths, normalized
from ...core.geometry.bvh import BoxTree, area_vectors, spatial_order, triangle_boxes
from ...core.geometry.intersection import shared_areas
from ...core.geometry.topology import numbered
from ...core.lazy_dataclass import dataclass

# Not a round number, so that the normals of common slopes lie inside their cells.
_CELLS = 31.3
MAX_QUERIES = 10_000


@dataclass(frozen=True, eq=False)
class Overlaps:
    """A row for each pair of triangles."""

    first: Ints
    second: Ints
    areas: Floats
    """Among very many triangles only some are tried, and these stand for the others too."""
    centres: Floats


def find_overlaps(corners: Floats, groups: Ints, gaps: Floats, scopes: Ints) -> Overlaps:
    """Between different groups of one scope. Two are in one plane within the smaller of their `gaps`."""
    steps = np.round(normalized(area_vectors(corners)) * _CELLS)
    directions = ((steps + 32) @ (65.0**2, 65.0, 1.0)).astype(np.int64)
    cells = numbered(directions + scopes.astype(np.int64) * 65**3).astype(np.int64)
    lowest, highest = np.full(len(cells), np.iinfo(np.int64).max), np.full(len(cells), -1)
    np.minimum.at(lowest, cells, groups.astype(np.int64))
    np.maximum.at(highest, cells, groups.astype(np.int64))
    kept = np.flatnonzero((lowest[cells] < highest[cells]) & steps.any(axis=1))
    found = [(kept[:0], kept[:0], np.empty(0), np.empty((0, 3)))]
    if len(kept):
        # Triangles of one cell share a frame, in which they lie nearly flat.
        frames = _frames(normalized(steps[kept]))
        flat = corners[kept] @ frames.transpose(0, 2, 1)
        low, high = _boxes(flat, gaps[kept], numbered(cells[kept]))
        near = _near_other_groups(low, high, cells[kept], groups[kept])
        kept, flat, low, high = kept[near], flat[near], low[near], high[near]
        queries, weights = _queries(lengths(area_vectors(flat)), scopes[kept])
        for asked, second in _tree(low, high, cells[kept]).overlapping_batches(low[queries], high[queries]):
            first = queries[asked]
            apart = groups[kept[first]] < groups[kept[second]]
            asked, first, second = asked[apart], first[apart], second[apart]
            gap = np.minimum(gaps[kept[first]], gaps[kept[second]])
            pairs, areas, centres = _shared(flat[first], flat[second], gap)
            first, second = kept[first[pairs]], kept[second[pairs]]
            centres = dot(_frames(normalized(steps[first])).transpose(0, 2, 1), centres[:, None])
            found.append((first, second, areas * weights[asked[pairs]], centres))
    return Overlaps(*(np.concatenate(column) for column in zip(*found, strict=True)))


def _frames(normals: Floats) -> Floats:
    helpers = np.where(np.abs(normals[:, 2:]) > 0.7, (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    across = normalized(np.cross(helpers, normals))
    return np.stack([across, np.cross(normals, across), normals], axis=1)


def _boxes(flat: Floats, gaps: Floats, cells: Ints) -> tuple[Floats, Floats]:
    """Narrowed, so that tiles which only meet stay apart, and stacked, so that cells do."""
    low, high = triangle_boxes(flat)
    margins = np.minimum(gaps[:, None], (high - low) / 4)
    margins[:, 2] = -gaps
    low, high = low + margins, high - margins
    shifts = cells * 2 * (high[:, 2].max() - low[:, 2].min())
    low[:, 2] += shifts
    high[:, 2] += shifts
    return low, high


def _tree(low: Floats, high: Floats, cells: Ints) -> BoxTree:
    centres = (low + high) / 2
    floors = np.full(cells.max(initial=0) + 1, np.inf)
    np.minimum.at(floors, cells, centres[:, 2])
    centres[:, 2] -= floors[cells]
    order = spatial_order(centres)
    return BoxTree(low, high, order[np.argsort(cells[order], kind="stable")])


def _near_other_groups(low: Floats, high: Floats, cells: Ints, groups: Ints) -> Ints:
    """Judged a patch at a time, so that a floor of a million triangles costs one query."""
    order = np.argsort(cells << 32 | groups)
    starts = np.flatnonzero(np.diff((cells << 32 | groups)[order], prepend=-1))
    lows, highs = np.minimum.reduceat(low[order], starts), np.maximum.reduceat(high[order], starts)
    reach_low, reach_high = np.full(lows.shape, np.inf), np.full(lows.shape, -np.inf)
    for first, second in _tree(lows, highs, cells[order[starts]]).overlapping_batches(lows, highs):
        first, second = first[first != second], second[first != second]
        for axis in range(3):
            np.minimum.at(reach_low[:, axis], first, lows[second, axis])
            np.maximum.at(reach_high[:, axis], first, highs[second, axis])
    patches = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    is_near = ((low[order] <= reach_high[patches]) & (high[order] >= reach_low[patches])).all(axis=1)
    return np.sort(order[is_near])


def _queries(areas: Floats, scopes: Ints) -> tuple[Ints, Floats]:
    """Each scope's largest triangles and a regular sample of its others, with how many each stands for."""
    order = np.lexsort((-areas, scopes))
    scopes = scopes[order]
    ranks = np.arange(len(order)) - np.searchsorted(scopes, scopes)
    strides = np.where(ranks < MAX_QUERIES, 1, np.maximum(1, np.bincount(scopes)[scopes] // MAX_QUERIES))
    return order[ranks % strides == 0], strides[ranks % strides == 0].astype(np.float64)


def _shared(first: Floats, second: Floats, gaps: Floats) -> tuple[Ints, Floats, Floats]:
    ours, theirs = area_vectors(first), area_vectors(second)
    # The smaller one must lie in the plane of the larger, whose normal is the surer.
    swapped = (lengths(ours) > lengths(theirs))[:, None]
    small, large = np.where(swapped[..., None], second, first), np.where(swapped[..., None], first, second)
    normals = normalized(np.where(swapped, ours, theirs))
    heights = np.abs(dot(small - large[:, :1], normals[:, None]))
    pairs = np.flatnonzero(heights.max(axis=1, initial=0) <= gaps)
    small, large, normals = small[pairs], large[pairs], normals[pairs]
    areas, centres = shared_areas(small[..., :2], large[..., :2])
    depths = large[:, 0, 2] - dot(centres - large[:, 0, :2], normals[:, :2]) / normals[:, 2]
    low, high = triangle_boxes(small)
    # Two faces that meet along a slanted edge share a sliver as wide as the rounding.
    is_wide = areas > np.minimum(gaps[pairs] * lengths(high - low), 0.05 * lengths(area_vectors(small)))
    return pairs[is_wide], areas[is_wide], np.column_stack([centres, depths])[is_wide]
