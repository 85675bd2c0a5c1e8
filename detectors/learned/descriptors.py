"""What each segment of an object looks like in a view (Nantes 2011, section 5.2 and Figure 5.11).

Each descriptor is taken of the frame and of the model frame, over the same cells of the segment map, and
the difference is kept. Occlusion and framing cancel in it, and what the view itself does remains.
"""

import numpy as np

from ...core.geometry.arrays import Floats, Ints, normalized
from ...core.lazy_dataclass import dataclass
from .color_histograms import Histograms
from .model_frame import ModelFrame
from .pixel_samples import MIN_CELLS, PixelSamples
from .surfels import Surfels

_SHAPE_PARTS = ((0,), (1, 2), (3,), (4, 5, 6))
"""Area; centroid; depth; the ellipse's axes and angle."""
_GLINTS = np.array([2, 20, 200])
"""The exponents of highlights, from broad to sharp."""
SHAPE_DESCRIPTORS = {
    number: tuple(column for bit, part in enumerate(_SHAPE_PARTS) if number >> bit & 1 for column in part)
    for number in range(1, 16)
}


@dataclass(frozen=True, eq=False)
class Description:
    """A row for each segment."""

    views: Floats
    values: Floats
    cells: Floats
    """How much of the segment shows; 0 where it is too little to judge."""
    bounded: int = 0
    """How many of the view's last columns a network cannot be trusted to extrapolate."""


def segment_labels(centres: Floats, points: Floats) -> Ints:
    return np.asarray(((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1))


def view_vectors(sampled: PixelSamples, centres: Floats) -> Floats:
    """The view matrix as each segment meets it: the way to the eye, the scale and the camera's right."""
    view = sampled.view
    depth = np.maximum(view.project(centres)[:, 2], 1e-3)
    scale = np.tanh(np.log2(view.pixel_size(depth) * 128) / 2)
    right = np.broadcast_to(normalized(view.camera[:3, 0]), centres.shape)
    return np.column_stack([view.towards_eye(centres), scale, right])


def describe_shape(
    sampled: PixelSamples,
    labels: Ints,
    centres: Floats,
    cloud: Surfels,
    frame: ModelFrame | None,
    number: int,
) -> Description:
    view, count = sampled.view, len(centres)
    known = sampled.is_mapped & (sampled.is_on | (sampled.deviations > 0))
    labels = labels[known]
    cells = np.bincount(labels, minlength=count).astype(float)
    seen, approved = (view.project(points[known]) for points in (sampled.points, sampled.snapped))
    # In model units, so that neither the resolution nor the lens counts.
    pixel = _means(view.pixel_size(seen[:, 2:]), labels, count)
    (centre, ellipse), (usual_centre, usual_ellipse) = (
        _moments(screen * np.column_stack([pixel, pixel, np.ones(count)])[labels], labels, count)
        for screen in (seen, approved)
    )
    turn = (ellipse[:, 2] - usual_ellipse[:, 2] + np.pi / 2) % np.pi - np.pi / 2
    area = _means((sampled.deviations[known] > 0)[:, None].astype(float), labels, count)[:, 0]
    if frame is not None:
        gone, solid = (
            np.bincount(segment_labels(centres, cloud.points[points]), minlength=count)
            for points in (frame.gone, frame.solid[::4])
        )
        area -= gone / (gone + 4 * solid + MIN_CELLS)
    values = np.column_stack(
        [
            area / 20,
            centre - usual_centre,
            (ellipse - usual_ellipse)[:, :2],
            # A round segment has no angle to speak of.
            turn * (usual_ellipse[:, 0] - usual_ellipse[:, 1]),
        ]
    )
    columns = list(SHAPE_DESCRIPTORS[number])
    return Description(view_vectors(sampled, centres), values[:, columns], cells * (cells >= MIN_CELLS))


def describe_color(
    sampled: PixelSamples, centres: Floats, histograms: Histograms, labels: Ints | None
) -> Description:
    """Against the usual colours a lost highlight shows, and against the closest ones a colour never seen.

    With the samples' `labels`, the lamp is at the eye, and the view also tells how much faces it.
    """
    seen, usual, closest = map(np.sqrt, (histograms.seen, histograms.usual, histograms.closest))
    # A highlight does not turn with the camera's roll.
    views = view_vectors(sampled, centres)[:, :4]
    if labels is not None:
        mapped = sampled.is_mapped
        glints = _means(sampled.facing[mapped, None] ** _GLINTS, labels[mapped], len(centres))
        views = np.hstack([views, 2 * np.sqrt(glints)])
    values = np.hstack([seen - usual, seen - closest])
    return Description(views, values, histograms.cells, bounded=views.shape[1] - 4)


def _means(values: Floats, labels: Ints, count: int) -> Floats:
    sums = np.column_stack([np.bincount(labels, column, count) for column in values.T])
    return np.asarray(sums / np.maximum(np.bincount(labels, minlength=count), 1)[:, None])


def _moments(screen: Floats, labels: Ints, count: int) -> tuple[Floats, Floats]:
    """The centroid with the depth, and the half axes and the angle of the ellipse of equal second moments."""
    centre = _means(screen, labels, count)
    x, y, _ = (screen - centre[labels]).T
    xx, yy, xy = _means(np.column_stack([x * x, y * y, x * y]), labels, count).T
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    axes = 2 * np.sqrt(np.maximum([middle + spread, middle - spread], 0))
    return centre, np.column_stack([*axes, np.arctan2(2 * xy, xx - yy) / 2])
