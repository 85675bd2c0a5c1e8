"""Pictures and outlines of shadows, and who casts and receives them."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from ...core.findings import Finding, Illustration, as_vector
from ...core.geometry.arrays import Bools, Bytes, Floats, Ints, dot, lengths, spread_over
from ...core.lazy_dataclass import dataclass
from ...core.shadows.shadow_renders import ShadowRender
from ...core.views.shots import Shot
from ..pictures import BACKDROP, as_png, middle_of
from .edges import distance_to, edges_of, shrunk

_OUTLINE = (255, 40, 200)
MAX_LINES, MAX_RAYS, MAX_NAMES = 4000, 120, 4
MIN_CROP = 192


@dataclass(frozen=True, eq=False)
class Place:
    """Where in an exposure a fault shows."""

    render: ShadowRender
    edge: Bools
    casters: tuple[str, ...]
    receivers: tuple[str, ...]

    @classmethod
    def of(cls, render: ShadowRender, edge: Bools, is_cast: bool = True) -> "Place":
        """`is_cast` is False for darkness that the receiver throws on itself."""
        receivers = _commonest(render.receivers(*sample_of(edge)))
        # The true shadow may lie some way from the mapped edge.
        gaps = np.where(render.judged & (render.traced < 0.5), distance_to(edge), np.inf)
        shaded = np.isfinite(gaps) & (gaps <= gaps.min() + 3)
        casters = _commonest(render.casters(*sample_of(shaded))[0]) if is_cast and shaded.any() else ()
        return cls(render, edge, casters if is_cast else receivers, receivers)

    @property
    def caster(self) -> str:
        return f"'{self.casters[0]}'" if self.casters else "an object"

    @property
    def receiver(self) -> str:
        if self.receivers and self.receivers[:1] == self.casters[:1]:
            return "itself"
        return f"'{self.receivers[0]}'" if self.receivers else "a surface"

    @property
    def light(self) -> str:
        return f"'{self.render.lamp.name}'"

    def length(self, pixels: float) -> str:
        size = float(np.median(self.render.pixel_sizes[self.edge]))
        return self.render.lit_scene.scene.units.length(float(f"{pixels * size:.2g}"))

    def finding(self, message: str, cause: str, fix: str, measures: dict[str, float]) -> Finding:
        render = self.render
        lamp, setup = render.lamp, render.lit_scene.setup
        shot = Shot(render.viewpoint, render.depth)
        images = {"now": clay(render, edges_of(render).calmed(render.mapped, 0.8))}
        images["traced"] = clay(render, render.traced)
        return Finding(
            lamp.name,
            message,
            cause,
            fix,
            related=tuple(dict.fromkeys((*self.casters[:1], *self.receivers, *self.casters))),
            location=as_vector(middle_of(shot.points(self.edge))),
            frame=render.viewpoint.frame,
            measures={name: round(float(value), 3) for name, value in measures.items()},
            # From the settings, so that a known finding only comes back when they get worse.
            amount=max(lamp.texel_limit, 1e-3) * (1 + lamp.filter_radius) / max(setup.resolution_scale, 1e-3),
            illustration=Illustration(pictures_of(images, self.edge), lines=lines_along(self.edge, shot)),
        )


def sample_of(mask: Bools) -> Ints:
    """Rows and columns of some of its pixels."""
    pixels = np.array(np.nonzero(mask))
    return pixels[:, spread_over(pixels.shape[1], MAX_RAYS)]


def border_of(patch: Bools) -> Bools:
    """Within the patch, so that it lies on the same surface."""
    solid = shrunk(distance_to(patch) <= 2, 2) | patch
    return solid & ~shrunk(solid, 1)


def clay(render: ShadowRender, shadow: Floats) -> Bytes:
    """The view in grey, under this shadow."""
    points = render.points.reshape(-1, 3)
    towards_lamp = render.lamp.rays_from(points)[0].reshape(render.points.shape)
    shadow = np.where(render.judged, shadow, np.where(np.isnan(render.mapped), render.traced, render.mapped))
    direct = np.sqrt(np.clip(dot(towards_lamp, render.normals), 0, 1)) * shadow * render.is_reached
    fill = np.abs(render.normals @ render.viewpoint.pose[:3, 2])
    return np.where(np.isnan(render.depth), BACKDROP, 35 + 50 * fill + 165 * direct).astype(np.uint8)


def pictures_of(images: Mapping[str, Bytes], edge: Bools) -> dict[str, bytes]:
    """Square cuts around the edge from grey images. The first is shown twice: bare, and outlined."""
    pixels, shape = np.array(np.nonzero(edge)), np.array(edge.shape)
    side = int(min(max(np.ptp(pixels, axis=1).max() + 48, MIN_CROP), shape.min()))
    middle = (pixels.min(axis=1) + pixels.max(axis=1)) // 2
    if np.ptp(pixels, axis=1).max() > side:
        middle = middle_of(pixels.T)
    top, left = np.clip(middle - side // 2, 0, shape - side)
    cut = np.s_[top : top + side, left : left + side]
    (name, first), *others = ((name, np.dstack([image[cut]] * 3)) for name, image in images.items())
    outlined = first.copy()
    outlined[distance_to(edge[cut]) <= side // 384] = _OUTLINE
    return {name: as_png(image) for name, image in ((name, first), ("fault", outlined), *others)}


def lines_along(edge: Bools, shot: Shot) -> Floats:
    """(n, 2, 3) in the world, between neighbouring pixels on one surface."""
    edge = edge & shot.covered
    index = np.full(np.array(edge.shape) + 2, -1)
    index[1:-1, 1:-1][edge] = np.arange(edge.sum())
    rows, columns = np.nonzero(edge)
    own = np.arange(len(rows))
    steps = ((0, 1), (1, -1), (1, 0), (1, 1))
    pairs = np.concatenate([np.column_stack([own, index[rows + 1 + d, columns + 1 + r]]) for d, r in steps])
    pairs = pairs[pairs[:, 1] >= 0]
    lines = shot.points(edge)[pairs]
    pixel_sizes = shot.viewpoint.pixel_size(shot.depth[edge][pairs[:, 0]])
    is_joined = lengths(lines[:, 0] - lines[:, 1]) < 20 * pixel_sizes
    return np.asarray(lines[is_joined][spread_over(int(is_joined.sum()), MAX_LINES)], np.float32)


def _commonest(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name, _ in Counter(filter(None, names)).most_common(MAX_NAMES))
