"""What is measured of one object in one frame before any setting counts, and its maps (section 4.5.1)."""

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints
from ...core.lazy_dataclass import dataclass
from ...core.views.shots import Shot
from .model_frame import ModelFrame, model_frame
from .object_views import ObjectView
from .pixel_samples import PixelSamples, read
from .screen import Nodes, color_ranges, nodes_of
from .surfels import ApprovedCloud

_DENSE_GAP, _HALF_SURE_GAP = 1.5, 6.0


@dataclass(frozen=True, eq=False)
class Observation:
    reference: ApprovedCloud
    view: ObjectView
    ranges: dict[str, dict[int, Bytes]] = field(default_factory=dict)
    """The frame's quadtree for each channel, filled on demand. The objects of a frame may share it."""
    _nodes: dict[str, Nodes | None] = field(default_factory=dict)

    @cached_property
    def sampled(self) -> PixelSamples | None:
        return read(self.reference, self.view)

    @cached_property
    def frame(self) -> ModelFrame | None:
        return model_frame(self.reference, self.view)

    def nodes(self, channel: str) -> Nodes | None:
        if self.frame is not None and channel not in self._nodes:
            if channel not in self.ranges:
                self.ranges[channel] = color_ranges(self.view.pictures[channel])
            self._nodes[channel] = nodes_of(
                self.reference, self.view, self.frame, channel, self.ranges[channel]
            )
        return self._nodes.get(channel)


@dataclass(frozen=True, eq=False)
class Marks:
    """Points of a model frame."""

    pixels: Ints
    consistency: Floats
    reach: Floats
    """How many pixels around it each stands for."""


def marks_of(observation: Observation, channel: str, threshold: float) -> list[Marks]:
    """With no channel, the shown points only tell that the surface is there."""
    frame, view, cloud = observation.frame, observation.view, observation.reference.cloud
    if frame is None:
        return []

    def marks(points: Ints, pixels: Ints, consistency: Floats) -> Marks:
        sparseness = np.sqrt(len(cloud.points) / frame.tested)
        reach = cloud.reach[points] * sparseness / view.pixel_size(view.project(cloud.points[points])[:, 2])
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
