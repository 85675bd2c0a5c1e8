"""Views of a whole scene: where a camera stood, and what it saw."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Bools, Bytes, Floats, Ints, box_corners, inverse, transform
from ..lazy_dataclass import dataclass


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A camera with Blender's axes: it looks along its -Z, with +Y up."""

    pose: Floats
    """Camera to world, without scale."""
    projection: Floats
    """Camera to OpenGL's clip space; perspective or orthographic."""
    width: int
    height: int
    source: str = ""
    """The camera or walkthrough that it comes from; empty for one that was placed automatically."""
    frame: int | None = None
    """Of the scene's animation; None for whichever is current."""

    @property
    def position(self) -> Floats:
        return self.pose[:3, 3]

    @property
    def is_orthographic(self) -> bool:
        return bool(self.projection[3, 2] == 0)

    @property
    def clip_range(self) -> tuple[float, float]:
        """The nearest and the farthest depth that it sees."""
        (a, b), (c, d) = self.projection[2:, 2:]
        with np.errstate(divide="ignore"):
            far = (b - d) / (a - c)
        return float((b + d) / (a + c)), float(far) if 0 < far < np.inf else 1e9

    def resized(self, size: int) -> "Viewpoint":
        """The same view with `size` pixels along its longer side."""
        scale = size / max(self.width, self.height)
        width, height = (max(round(side * scale), 4) for side in (self.width, self.height))
        return replace(self, width=width, height=height)

    @cached_property
    def view(self) -> Floats:
        """World to camera."""
        return inverse(self.pose)

    def project(self, points: Floats) -> Floats:
        """World points as (column, row, depth). The top left pixel's centre is (0, 0); depth is planar."""
        local = transform(self.view, points)
        clip = local @ self.projection[:, :3].T + self.projection[:, 3]
        x, y = (clip[:, :2] / np.maximum(clip[:, 3:], 1e-12)).T
        return np.column_stack(
            [(x + 1) * self.width / 2 - 0.5, (1 - y) * self.height / 2 - 0.5, -local[:, 2]]
        )

    def unproject(self, screen: Floats) -> Floats:
        """The reverse of `project`."""
        lens, z = self.projection, -screen[:, 2]
        w = lens[3, 2] * z + lens[3, 3]
        x = (((screen[:, 0] + 0.5) * 2 / self.width - 1) * w - lens[0, 2] * z - lens[0, 3]) / lens[0, 0]
        y = ((1 - (screen[:, 1] + 0.5) * 2 / self.height) * w - lens[1, 2] * z - lens[1, 3]) / lens[1, 1]
        return transform(self.pose, np.column_stack([x, y, z]))

    def unproject_image(self, depth: Floats | float) -> Floats:
        """(pixels, 3), row by row: each pixel at its own depth, or all at one."""
        rows, columns = np.indices((self.height, self.width)).reshape(2, -1)
        return self.unproject(np.column_stack([columns, rows, np.broadcast_to(np.ravel(depth), rows.shape)]))

    def holds(self, screen: Floats) -> Bools:
        """Which projected points are in front of the camera and inside the picture."""
        middle = np.array([self.width - 1, self.height - 1]) / 2
        return np.asarray((np.abs(screen[:, :2] - middle) < middle + 0.5).all(axis=1) & (screen[:, 2] > 0))

    def may_see(self, box: Floats) -> bool:
        """False only if a world-space box lies wholly beyond one side of the view."""
        clip = transform(self.view, box_corners(box)) @ self.projection[:, :3].T + self.projection[:, 3]
        is_beyond = np.concatenate([clip[:, :3], -clip[:, :3]], axis=1) > clip[:, 3:]
        return not is_beyond.all(axis=0).any()

    def pixel_size(self, depth: Floats) -> Floats:
        """How wide a pixel is in the world, at each depth."""
        lens = self.projection
        sizes: Floats = 2 * (lens[3, 3] - lens[3, 2] * depth) / (lens[0, 0] * self.width)
        return sizes


def perspective(field_of_view: float, aspect: float, near: float, far: float) -> Floats:
    """`field_of_view` is horizontal, in radians; `aspect` is width over height."""
    focal = 1 / np.tan(field_of_view / 2)
    depth_row = [0, 0, (far + near) / (near - far), 2 * far * near / (near - far)]
    return np.array([[focal, 0, 0, 0], [0, focal * aspect, 0, 0], depth_row, [0, 0, -1, 0]])


def orthographic(width: float, aspect: float, near: float, far: float) -> Floats:
    depth_row = [0, 0, 2 / (near - far), (far + near) / (near - far)]
    return np.array([[2 / width, 0, 0, 0], [0, 2 * aspect / width, 0, 0], depth_row, [0, 0, 0, 1]])


@dataclass(frozen=True, eq=False)
class Shot:
    """What a viewpoint saw. Each pass is (rows, columns), top row first, and None where it was not made."""

    viewpoint: Viewpoint
    depth: Floats
    """Planar, in world units; NaN is background."""
    lit: Bytes | None = None
    """The picture under the scene's own lights, as 8-bit sRGB on a last axis."""
    color: Bytes | None = None
    """Surface colour without light, likewise."""
    ids: Ints | None = None
    """0 for background, else 1 + the index in `names`."""
    names: tuple[str, ...] = ()
    shadow: Floats | None = None
    """The share of direct light that arrives: 0 in full shadow, 1 where nothing is in the way."""

    @cached_property
    def covered(self) -> Bools:
        return np.asarray(~np.isnan(self.depth))

    @cached_property
    def shown(self) -> frozenset[str]:
        """The objects in the ID pass."""
        numbers = () if self.ids is None else np.flatnonzero(np.bincount(self.ids.ravel())[1:])
        return frozenset(self.names[number] for number in numbers)

    def points(self, pixels: Bools) -> Floats:
        """World positions, in the order of `array[pixels]`. The pixels must be covered."""
        rows, columns = np.nonzero(pixels)
        return self.viewpoint.unproject(np.column_stack([columns, rows, self.depth[rows, columns]]))
