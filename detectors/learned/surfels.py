"""The approved cloud: coloured points that know which way they face, and how solid the surface is there."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints, bounds, dot, lengths, normalized, transform
from ...core.geometry.bvh import Corners, TriangleTree
from ...core.geometry.surface import Surface
from ...core.lazy_dataclass import dataclass
from .free_space import FreeSpace
from .object_views import LIT, ObjectView

KNOWN, UNSTEADY = 1, 2
"""Of a colour. An unsteady one depends on chance, or on what is behind the surface."""
GLANCING = 0.42
"""A surface that faces the eye by less shows sheen."""
_VOXELS = 80
_CANDIDATES_A_POINT = 4


@dataclass(frozen=True, eq=False)
class Surfels:
    """In model space, and ordered so that any leading part is spread over the whole object."""

    points: Floats
    normals: Floats
    """Towards the side that was seen."""
    reach: Floats
    """The radius of the disc that each stands for."""
    girth: Floats
    """How far the surface is known to go on in every direction; 0 at edges, and on leaves and wires."""
    folds: Bytes
    colors: dict[str, Bytes]
    """For each channel: red, green, blue, and KNOWN, UNSTEADY or 0."""

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self.points, balanced_tree=False)

    @cached_property
    def box(self) -> Floats:
        return bounds(self.points)


def surfels_of(views: Sequence[ObjectView], max_count: int, seed: int, is_eye_lit: bool) -> Surfels:
    random = np.random.default_rng(seed)
    pixels = [_some_pixels(view, _CANDIDATES_A_POINT * max_count // len(views) + 1, random) for view in views]
    points = np.concatenate([view.points(*chosen) for view, chosen in zip(views, pixels, strict=True)])
    kept = _evenly(points, random)[:max_count]
    ends = np.cumsum([len(rows) for rows, _ in pixels])
    ranked = np.argsort(kept)
    channels = sorted({channel for view in views for channel in view.pictures})
    kept_by_view = np.split(kept[ranked], np.searchsorted(kept[ranked], ends[:-1]))
    parts = [
        _described(view, rows[own - end], columns[own - end], channels, is_eye_lit)
        for view, (rows, columns), end, own in zip(views, pixels, ends, kept_by_view, strict=True)
    ]
    back = np.argsort(ranked)
    normals, sizes, girth, folds, *colors = (np.concatenate(part)[back] for part in zip(*parts, strict=True))
    cloud = Surfels(points[kept].astype(np.float32), normals, sizes, girth, folds, {})
    gaps = cloud.tree.query(cloud.points[:300], k=[min(5, len(kept))])[0]
    reach = np.maximum(sizes, np.median(gaps)).astype(np.float16).astype(np.float32)
    return Surfels(cloud.points, normals, reach, girth, folds, dict(zip(channels, colors, strict=True)))


def _some_pixels(view: ObjectView, max_count: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    assert view.mask is not None
    pixels = np.flatnonzero(view.mask)
    chosen = random.choice(pixels, min(max_count, len(pixels)), replace=False)
    return np.divmod(chosen, view.mask.shape[1])


def _evenly(points: Floats, random: np.random.Generator) -> Ints:
    """One point of each voxel, then a second of each, and so on."""
    shuffled = random.permutation(len(points))
    cells = np.floor(points[shuffled] * _VOXELS).astype(np.int64) @ np.array([1, 2**20, 2**40])
    by_cell = np.argsort(cells, kind="stable")
    ranks = np.empty(len(points), np.intp)
    ranks[by_cell] = np.arange(len(points)) - np.searchsorted(cells[by_cell], cells[by_cell])
    return shuffled[np.argsort(ranks, kind="stable")]


def _described(
    view: ObjectView, rows: Ints, columns: Ints, channels: Sequence[str], is_eye_lit: bool
) -> list[Floats | Bytes]:
    points, depth = view.points(rows, columns), view.shot.depth[rows, columns] / view.scale
    sizes, towards_eye = view.pixel_size(depth), view.towards_eye(points)
    across, down = (_tangent(view, rows, columns, step, points, sizes) for step in ((0, 1), (1, 0)))
    normals = normalized(np.nan_to_num(np.cross(across, down)))
    facing = dot(normals, towards_eye)[:, None]
    normals = np.where(facing == 0, towards_eye, normals * np.sign(facing))
    steady = np.ones(len(rows), bool) if view.steady is None else view.steady[rows, columns]
    colors = []
    for channel in channels:
        colors.append(np.zeros((len(rows), 4), np.uint8))
        if channel in view.pictures:
            # Sheen is part of a lit frame, but it would spoil the surface's own colour.
            is_known = (np.abs(facing[:, 0]) > GLANCING) | (channel == LIT and not is_eye_lit)
            colors[-1][:, :3] = view.pictures[channel][rows, columns]
            colors[-1][:, 3] = np.where(steady, is_known * KNOWN, UNSTEADY)
    girth = _girth_in_pixels(view, rows, columns) * sizes * steady * (facing[:, 0] != 0)
    # Rounded as they are stored, so that a model judges alike before and after.
    rounded = [values.astype(np.float16).astype(np.float32) for values in (normals, sizes, girth)]
    return [*rounded, np.full(len(rows), view.fold, np.uint8), *colors]


def _tangent(
    view: ObjectView, rows: Ints, columns: Ints, step: tuple[int, int], points: Floats, sizes: Floats
) -> Floats:
    """To the nearer of the two neighbours; NaN if both lie on other surfaces."""
    assert view.mask is not None
    edges = []
    for sign in (1, -1):
        beside = tuple(
            np.clip(index + sign * offset, 0, size - 1)
            for index, offset, size in zip((rows, columns), step, view.mask.shape, strict=True)
        )
        edge = view.points(*beside) - points
        spans = lengths(edge)
        edges.append((edge, np.where(view.mask[beside] & (spans > 0), spans, np.inf)))
    (ahead, span_ahead), (behind, span_behind) = edges
    nearer = np.where((span_ahead < span_behind)[:, None], ahead, behind)
    return np.where((np.minimum(span_ahead, span_behind) < 6 * sizes)[:, None], nearer, np.nan)


def _girth_in_pixels(view: ObjectView, rows: Ints, columns: Ints) -> Floats:
    import cv2

    assert view.mask is not None
    window = view.window
    inside = np.where(view.mask[window], view.shot.depth[window] / view.scale, np.nan)
    depth = np.pad(inside, 1, constant_values=np.nan)
    bend = np.maximum(np.abs(np.diff(depth, 2, axis=0))[:, 1:-1], np.abs(np.diff(depth, 2, axis=1))[1:-1])
    smooth = (bend < 0.6 * view.pixel_size(inside)).view(np.uint8)
    girth = cv2.distanceTransform(smooth, cv2.DIST_L2, 3)
    return np.asarray(girth[rows - window[0].start, columns - window[1].start])


@dataclass(frozen=True, eq=False)
class ApprovedCloud:
    """What is known of an approved object before anything is calibrated or learned."""

    to_model: Floats
    """From object space."""
    cloud: Surfels
    free_space: FreeSpace
    is_eye_lit: bool
    """Whether its lit colours come from the eye lamp, and not from the light of captured frames."""
    surface: Surface | None = None
    """The approved triangles, where a baseline holds them."""

    @cached_property
    def triangles(self) -> TriangleTree | None:
        if self.surface is None or not len(self.surface.triangles):
            return None
        return TriangleTree(Corners(transform(self.to_model, self.surface.vertices), self.surface.triangles))

    def light_varies(self, channel: str) -> bool:
        """Whether exposure and shadows may differ from one sound frame to the next."""
        return channel == LIT and not self.is_eye_lit
