"""Measures a mapped shadow against the traced one."""

from functools import cached_property, lru_cache

import numpy as np

from ...core.geometry.arrays import Bools, Floats, dot
from ...core.lazy_dataclass import dataclass
from ...core.shadows.shadow_renders import ShadowRender

_CALM = 1.3
"""In pixels: the blur that takes the grain out of one sample."""
_WINDOW = 41


@dataclass(frozen=True, eq=False)
class Edges:
    """Widths are in pixels, averaged along the stretch of edge around each pixel."""

    raw: Floats
    reference: Floats
    judged: Bools

    @cached_property
    def mapped(self) -> Floats:
        return self.calmed(self.raw)

    @cached_property
    def traced(self) -> Floats:
        return self.calmed(self.reference)

    @cached_property
    def slope(self) -> Floats:
        """Of the traced shadow. Across one edge it adds up to 1."""
        return np.asarray(np.hypot(*np.gradient(self.traced)) * shrunk(self.judged, 1))

    @cached_property
    def error(self) -> Floats:
        """How far the mapped edge strays from the traced one."""
        return self._per_length(np.abs(self.mapped - self.traced))

    @cached_property
    def traced_width(self) -> Floats:
        return self._per_length(4 * self.traced * (1 - self.traced))

    @cached_property
    def grain(self) -> Floats:
        """The width of the band in which one sample is noise. A filter makes one, and a hard edge none."""
        import cv2

        raw = np.where(self.judged, self.raw, self.mapped).astype(np.float32)
        return self._per_length(3 * np.abs(raw - cv2.medianBlur(raw, 3)))

    def calmed(self, image: Floats, blur: float = _CALM) -> Floats:
        """What is not judged takes no part."""
        import cv2

        total, weight = (
            cv2.GaussianBlur(np.where(self.judged, values, 0).astype(np.float32), (0, 0), blur)
            for values in (image, 1)
        )
        return np.asarray(np.where(weight > 1e-3, total / np.maximum(weight, 1e-3), 1))

    def _per_length(self, values: Floats) -> Floats:
        import cv2

        area, length = (
            cv2.boxFilter((image * self.judged).astype(np.float32), -1, (_WINDOW, _WINDOW), normalize=False)
            for image in (values, self.slope)
        )
        return np.asarray(area / np.maximum(length, _WINDOW / 2))


@lru_cache(maxsize=32)
def edges_of(render: ShadowRender) -> Edges:
    return Edges(render.mapped, render.traced, render.judged)


def distance_to(mask: Bools) -> Floats:
    import cv2

    if not mask.any():
        return np.full(mask.shape, np.inf)
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 3))


def shrunk(mask: Bools, pixels: float) -> Bools:
    return distance_to(~mask) > pixels


def patches(mask: Bools, min_pixels: int) -> list[Bools]:
    """The largest connected parts, largest first. Specks that lie close together count as one."""
    import cv2

    labels = cv2.connectedComponents((distance_to(mask) <= 3).astype(np.uint8))[1] * mask
    sizes = np.bincount(labels[mask], minlength=1)
    largest = np.argsort(-sizes, kind="stable")[:12]
    return [labels == label for label in largest if sizes[label] >= max(min_pixels, 1)]


def spill(render: ShadowRender) -> Floats:
    """How many pixels the map's texels and filter may carry light or dark past a true edge."""
    towards = render.lamp.rays_from(render.points.reshape(-1, 3))[0].reshape(render.points.shape)
    stretch = 1 / np.clip(dot(towards, render.normals), 0.25, 1)
    return np.asarray(3 + render.texel_pixels * (1 + render.lamp.filter_radius) * stretch)


def distance_to_unseen(render: ShadowRender) -> Floats:
    """To the nearest silhouette or border of the picture, behind which anything may lie."""
    depth = np.pad(render.depth, 1, constant_values=np.nan)
    neighbours = depth[:-2, 1:-1] + depth[2:, 1:-1] + depth[1:-1, :-2] + depth[1:-1, 2:]
    return distance_to(~(np.abs(neighbours - 4 * render.depth) < 8 * render.pixel_sizes))
