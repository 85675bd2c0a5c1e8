"""Sets the pixels of one object in one frame against its approved cloud."""

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, dot, spread_over
from ...core.lazy_dataclass import dataclass
from .color_matching import Match, match_exactly, match_lit_frame
from .object_views import SURFACE, ObjectView
from .surfels import GLANCING, UNSTEADY, ApprovedCloud

MIN_CELLS = 20
"""Of a segment. With fewer it is occluded or too far away, and gives no verdict."""
_MAP_SIDES, _NEIGHBOURS = (56, 42), (12, 10)
"""Of the segment map (r in Algorithm 5.1), and of a pixel: in captured frames, and in noise-free renders."""
MAX_MINIFIED = 3
MIN_SAMPLES, MAX_THIN, MAX_MEASURED = 24, 600, 150


@dataclass(frozen=True, eq=False)
class PixelSamples:
    """Each array has a row for each sampled pixel."""

    view: ObjectView
    points: Floats
    snapped: Floats
    """The nearest place on the approved cloud."""
    deviations: Floats
    """The distance from the approved surface; 0 where it cannot be shown to be wrong."""
    is_on: Bools
    """Whether it lies on the approved cloud. What is neither on it nor an outlier was never seen."""
    is_mapped: Bools
    """Whether it is a cell of the segment map, and not an extra pixel of something thin."""
    facing: Floats
    """The cosine between the surface's normal and the way to the eye."""
    matches: dict[str, Match]
    """By channel."""


def read(reference: ApprovedCloud, view: ObjectView) -> PixelSamples | None:
    """None if too little of the object shows."""
    if view.mask is None or np.count_nonzero(view.mask[view.window]) < MIN_SAMPLES:
        return None
    rows, columns, is_mapped = _sampled(view, _MAP_SIDES[reference.is_eye_lit])
    cloud, points = reference.cloud, view.points(rows, columns)
    pixel = view.pixel_size(view.shot.depth[rows, columns] / view.scale)
    spans, near = cloud.tree.query(points, k=_NEIGHBOURS[reference.is_eye_lit], eps=0.5)
    normals, reach = cloud.normals.take(near, axis=0), cloud.reach[near]
    heights = dot(points[:, None].astype(np.float32) - cloud.points.take(near, axis=0), normals)
    beyond = np.maximum(np.sqrt(np.maximum(spans**2 - heights**2, 0)) - reach, 0)
    distances = np.where(cloud.folds[near] == view.fold, np.inf, np.hypot(heights, beyond))
    best = np.arange(len(points)), distances.argmin(axis=1)
    nearest = np.minimum(distances[best], spans[:, -1])
    is_close = distances < 0.3 * (reach + pixel[:, None]) + view.rounding
    facings = dot(normals, view.towards_eye(points)[:, None].astype(np.float32))
    deviations = _deviations(reference, view, points, nearest, 0.25 * pixel + view.rounding)
    snapped = points - heights[best][:, None] * normals[best]
    snapped += (cloud.points[near[best]] - snapped) * (beyond[best] / (beyond[best] + reach[best]))[:, None]
    # Close up, many pixels share one approved point. Together they are no more evidence than one.
    by_span = np.argsort(spans[:, 0], kind="stable")
    distinct = np.zeros(len(points), bool)
    distinct[by_span[np.unique(near[by_span, 0], return_index=True)[1]]] = True
    is_mapped &= distinct
    # The two sides of a leaf or a wall are lit, and may be painted, differently.
    usable = is_close & (facings > 0) & (is_mapped & (deviations == 0))[:, None]
    if reference.surface is None:
        # From much farther off than it was approved, an engine blends its colours into new ones.
        usable &= pixel[:, None] < MAX_MINIFIED * reach
    facing, matches = np.minimum(np.abs(facings[best]), 1), {}
    for channel in (channel for channel in view.pictures if channel in cloud.colors):
        seen, around = view.pictures[channel][rows, columns], cloud.colors[channel].take(near, axis=0)
        if reference.light_varies(channel):
            matches[channel] = match_lit_frame(seen, around, usable)
        else:
            # The rim of a leaf lets through whatever is behind it.
            plain = _is_inside(view, rows, columns) & (around[:, 0, 3] != UNSTEADY)
            plain &= (facing > GLANCING) | (channel == SURFACE)
            sheen = facing if channel == SURFACE else np.ones_like(facing)
            matches[channel] = match_exactly(seen, around, usable & plain[:, None], sheen)
    return PixelSamples(view, points, snapped, deviations, is_close.any(axis=1), is_mapped, facing, matches)


def _is_inside(view: ObjectView, rows: Ints, columns: Ints) -> Bools:
    import cv2

    assert view.mask is not None
    down, across = view.window
    mask = view.mask[down, across] & (view.steady is None or view.steady[down, across])
    inner = cv2.erode(mask.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    return np.asarray(inner[rows - down.start, columns - across.start] > 0)


def _sampled(view: ObjectView, side: int) -> tuple[Ints, Ints, Bools]:
    """A grid in normalised device coordinates, as fine at any resolution, and what would slip through it."""
    import cv2

    assert view.mask is not None
    mask = view.mask[view.window]
    step = max(np.sqrt(2 * np.count_nonzero(mask)) / side, 1)
    grid = np.zeros_like(mask)
    grid[np.ix_(*(np.arange(step / 2, size, step).astype(np.intp) for size in mask.shape))] = True
    chosen = mask & grid
    if step > 1.5:
        depth = np.where(mask, view.shot.depth[view.window], np.float32(1e30)).astype(np.float32)
        kernel = np.ones((int(step) // 2 * 2 + 3,) * 2, np.uint8)
        lead = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, kernel) - depth
        thin = np.flatnonzero(mask & (lead > 2 * step * view.shot.viewpoint.pixel_size(depth)))
        chosen.flat[thin[spread_over(len(thin), MAX_THIN)]] = True
    rows, columns = np.nonzero(chosen)
    return rows + view.window[0].start, columns + view.window[1].start, grid[rows, columns]


def _deviations(
    reference: ApprovedCloud, view: ObjectView, points: Floats, distances: Floats, slack: Floats
) -> Floats:
    deviations = np.zeros(len(points))
    suspects = np.flatnonzero(distances > slack)
    if reference.surface is None or reference.surface.omitted or reference.triangles is None:
        suspects = suspects[reference.free_space.saw_empty(points[suspects], view.fold)]
    deviations[suspects] = distances[suspects] - slack[suspects]
    if reference.triangles is not None and len(suspects):
        # The triangles also hold what no sweep saw.
        excused = reference.triangles.within(points[suspects], float(slack[suspects].min()))[0]
        deviations[suspects[excused]] = 0
        left = np.flatnonzero(deviations)
        left = left[np.argsort(-deviations[left], kind="stable")]
        measured = np.union1d(left[:MAX_MEASURED], left[spread_over(len(left), MAX_MEASURED)])
        exact = np.maximum(reference.triangles.nearest(points[measured])[0] - slack[measured], 0)
        deviations[measured] = np.minimum(deviations[measured], exact)
        np.minimum(deviations, deviations[measured].max(initial=0), out=deviations)
    return deviations
