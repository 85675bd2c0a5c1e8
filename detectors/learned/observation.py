"""All that is measured of one object in one frame before any setting counts."""

from dataclasses import dataclass, field
from functools import cached_property

from ...core.geometry.arrays import Bytes
from .approved_cloud import ApprovedCloud
from .model_frame import ModelFrame, model_frame
from .object_views import ObjectView
from .pixel_samples import PixelSamples, read
from .screen import Nodes, color_ranges, nodes_of


@dataclass(frozen=True, eq=False)
class Observation:
    reference: ApprovedCloud
    sight: ObjectView
    ranges: dict[str, dict[int, Bytes]] = field(default_factory=dict)
    """The frame's quadtree for each channel, filled on demand. The objects of a frame may share it."""
    _nodes: dict[str, Nodes | None] = field(default_factory=dict)

    @cached_property
    def reading(self) -> PixelSamples | None:
        return read(self.reference, self.sight)

    @cached_property
    def frame(self) -> ModelFrame | None:
        return model_frame(self.reference, self.sight)

    def nodes(self, channel: str) -> Nodes | None:
        if self.frame is not None and channel not in self._nodes:
            if channel not in self.ranges:
                self.ranges[channel] = color_ranges(self.sight.pictures[channel])
            self._nodes[channel] = nodes_of(
                self.reference, self.sight, self.frame, channel, self.ranges[channel]
            )
        return self._nodes.get(channel)
