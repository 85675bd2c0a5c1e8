"""One object in one shot, seen from model space: its own space, with true proportions and a diagonal of 1."""

from functools import cached_property

import numpy as np

from ...core.geometry.arrays import (
    FLOAT32_STEP,
    Bools,
    Bytes,
    Floats,
    Ints,
    box_corners,
    inverse,
    normalized,
    transform,
)
from ...core.lazy_dataclass import dataclass
from ...core.views.shots import Shot, Viewpoint, orthographic
from ...core.views.sweep import Sweep

SURFACE, LIT = "color", "lit"
"""The two channels of colour: without light, and with it."""
NO_FOLD = 255
_OPAQUE, _CALM = 250, 2


@dataclass(frozen=True, eq=False)
class ObjectView:
    shot: Shot
    to_world: Floats
    mask: Bools | None
    """The object's pixels; None without an ID pass."""
    fold: int = NO_FOLD
    """Of an approved view. It is judged as if its fold had never been approved."""
    steady: Bools | None = None
    """Where the colour depends on neither chance nor what is behind; None for everywhere."""
    is_cut_away: bool = False
    """Whether some of the object was clipped off, so that the space in front may not be empty."""

    @cached_property
    def scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self.to_world[:3, :3]))))

    @cached_property
    def rounding(self) -> float:
        """How far single precision may have moved a point."""
        farthest = max(np.abs(self.to_world[:3, 3]).max(), np.abs(self.shot.viewpoint.position).max())
        return float(8 * FLOAT32_STEP * farthest / self.scale)

    @cached_property
    def to_screen(self) -> Floats:
        """To (column * w, row * w, depth, w), with the depth in model units."""
        viewpoint = self.shot.viewpoint
        (x, y, _, w), across, down = viewpoint.projection, viewpoint.width / 2, viewpoint.height / 2
        rows = [across * x + (across - 0.5) * w, (down - 0.5) * w - down * y, (0, 0, -1 / self.scale, 0), w]
        return np.asarray(np.array(rows) @ viewpoint.view @ self.to_world)

    @cached_property
    def camera(self) -> Floats:
        """Camera to model space."""
        return self._from_world @ self.shot.viewpoint.pose

    @cached_property
    def _from_world(self) -> Floats:
        return inverse(self.to_world)

    @cached_property
    def pictures(self) -> dict[str, Bytes]:
        both = {SURFACE: self.shot.color, LIT: self.shot.lit}
        return {channel: picture for channel, picture in both.items() if picture is not None}

    @cached_property
    def window(self) -> tuple[slice, slice]:
        """The rows and columns that hold the mask, with a border."""
        assert self.mask is not None
        rows, columns = (np.flatnonzero(self.mask.any(axis=axis)) for axis in (1, 0))
        if not len(rows):
            return slice(0, 1), slice(0, 1)
        return slice(max(rows[0] - 2, 0), rows[-1] + 3), slice(max(columns[0] - 2, 0), columns[-1] + 3)

    def project(self, points: Floats) -> Floats:
        """As (column, row, depth)."""
        screen: Floats = points @ self.to_screen[:, :3].T + self.to_screen[:, 3]
        screen[:, :2] /= np.maximum(screen[:, 3:], 1e-12)
        return screen[:, :3]

    def points(self, rows: Ints, columns: Ints) -> Floats:
        screen = np.column_stack([columns, rows, self.shot.depth[rows, columns]])
        return transform(self._from_world, self.shot.viewpoint.unproject(screen))

    def pixel_size(self, depth: Floats) -> Floats:
        return self.shot.viewpoint.pixel_size(depth * self.scale) / self.scale

    def towards_eye(self, points: Floats) -> Floats:
        if self.shot.viewpoint.is_orthographic:
            return np.broadcast_to(normalized(self.camera[:3, 2]), points.shape)
        return normalized(self.camera[:3, 3] - points)

    def frame_of(self, box: Floats) -> Floats:
        """The lowest and highest (column, row) that a box may cover within the picture."""
        screen, viewpoint = self.project(box_corners(box)), self.shot.viewpoint
        whole: Floats = np.array([[0.0, 0.0], [viewpoint.width, viewpoint.height]])
        if screen[:, 2].min() <= 0:
            return whole if screen[:, 2].max() > 0 else np.zeros((2, 2))
        return np.array(np.clip([screen[:, :2].min(axis=0), screen[:, :2].max(axis=0) + 1], *whole))


def mask_of(shot: Shot, name: str) -> Bools | None:
    if shot.ids is None:
        return None
    if name not in shot.names:
        return np.zeros(shot.ids.shape, bool)
    return np.asarray((shot.ids == shot.names.index(name) + 1) & shot.covered)


def views_of_sweep(sweep: Sweep, to_model: Floats, first_fold: int, is_cut_away: bool) -> list[ObjectView]:
    import cv2

    cameras, views = sweep.cameras, []
    size, to_sweep = cameras.resolution, cameras.to_sweep @ inverse(to_model)
    distance = 2 * max(cameras.half_width, float(np.abs(sweep.depth[sweep.covered]).max(initial=0)))
    lens = orthographic(2 * cameras.half_width, 1, distance / 100, 2 * distance)
    unsteady = sweep.covered & ((sweep.opacity < _OPAQUE) | (sweep.grain > _CALM))
    for index, middle in enumerate(cameras.poses):
        pose = middle.copy()
        pose[:3, 3] += distance * middle[:3, 2]
        shot = Shot(
            Viewpoint(pose, lens, size, size), sweep.depth[index] + distance, color=sweep.color[index]
        )
        # Chance lets some pixels of a see-through surface look solid, but not with all their neighbours.
        steady = cv2.dilate(unsteady[index].view(np.uint8), np.ones((3, 3), np.uint8)) == 0
        fold = first_fold + index % 14
        views.append(ObjectView(shot, to_sweep, sweep.covered[index], fold, steady, is_cut_away))
    return views
