"""The consistency map and the confidence map of a frame (Nantes 2011, section 4.5.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Floats, Ints
from ...core.views.shots import Shot
from .observation import Observation

_DENSE_GAP, _HALF_SURE_GAP = 1.5, 6.0


@dataclass(frozen=True, eq=False)
class Marks:
    """Points of a model frame."""

    pixels: Ints
    consistency: Floats
    reach: Floats
    """How many pixels around it each stands for."""


def marks_of(observation: Observation, channel: str, threshold: float) -> list[Marks]:
    """With no channel, the shown points only tell that the surface is there."""
    frame, sight, cloud = observation.frame, observation.sight, observation.reference.cloud
    if frame is None:
        return []

    def marks(points: Ints, pixels: Ints, consistency: Floats) -> Marks:
        sparseness = np.sqrt(len(cloud.points) / frame.tested)
        reach = cloud.reach[points] * sparseness / sight.pixel_size(sight.project(cloud.points[points])[:, 2])
        return Marks(pixels, consistency, 2 * reach + 1)

    found = [marks(frame.gone, frame.gone_pixels, np.zeros(len(frame.gone)))]
    if channel and (nodes := observation.nodes(channel)):
        consistency = 1 / (1 + (nodes.surprise / threshold) ** 2)
        return [marks(nodes.points, nodes.pixels, consistency[nodes.labels]), *found]
    return [marks(frame.shown, frame.pixels, np.ones(len(frame.shown))), *found]


def painted(shot: Shot, marks: Sequence[Marks]) -> tuple[Floats, Floats]:
    """Each pixel takes after the nearest mark, and is the less sure the farther that is."""
    import cv2

    values = np.full((*shot.depth.shape, 2), np.nan, np.float32)
    for each in marks:
        values[*each.pixels.T] = np.column_stack([each.consistency, each.reach])
    is_empty = np.isnan(values[..., 0])
    if is_empty.all():
        return values[..., 0], np.zeros(is_empty.shape, np.float32)
    gaps, nearest = cv2.distanceTransformWithLabels(
        is_empty.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    consistency, reach = np.moveaxis(values[~is_empty][nearest - 1], -1, 0)
    # The sky beside an object is no part of it, but that behind a part which is gone is.
    shows = (gaps <= reach) & (shot.covered | (consistency == 0))
    confidence = 1 / (1 + np.maximum(gaps - _DENSE_GAP, 0) / _HALF_SURE_GAP)
    return np.where(shows, consistency, np.float32(np.nan)), (confidence * shows).astype(np.float32)
