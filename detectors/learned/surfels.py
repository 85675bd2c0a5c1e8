"""The approved cloud: coloured points that know which way they face, and how solid the surface is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints, bounds, dot, lengths, normalized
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


def surfels_of(sights: Sequence[ObjectView], most: int, seed: int, is_eye_lit: bool) -> Surfels:
    random = np.random.default_rng(seed)
    pixels = [_some_pixels(sight, _CANDIDATES_A_POINT * most // len(sights) + 1, random) for sight in sights]
    points = np.concatenate([sight.points(*chosen) for sight, chosen in zip(sights, pixels, strict=True)])
    kept = _evenly(points, random)[:most]
    ends = np.cumsum([len(rows) for rows, _ in pixels])
    ranked = np.argsort(kept)
    channels = sorted({channel for sight in sights for channel in sight.pictures})
    parts = []
    for sight, (rows, columns), end, own in zip(
        sights, pixels, ends, np.split(kept[ranked], np.searchsorted(kept[ranked], ends[:-1])), strict=True
    ):
        parts.append(_described(sight, rows[own - end], columns[own - end], channels, is_eye_lit))
    back = np.argsort(ranked)
    normals, sizes, girth, folds, *colors = (np.concatenate(part)[back] for part in zip(*parts, strict=True))
    cloud = Surfels(points[kept].astype(np.float32), normals, sizes, girth, folds, {})
    gaps = cloud.tree.query(cloud.points[:300], k=[min(5, len(kept))])[0]
    reach = np.maximum(sizes, np.median(gaps)).astype(np.float16).astype(np.float32)
    return Surfels(cloud.points, normals, reach, girth, folds, dict(zip(channels, colors, strict=True)))


def _some_pixels(sight: ObjectView, most: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    assert sight.mask is not None
    pixels = np.flatnonzero(sight.mask)
    rows, columns = np.divmod(
        random.choice(pixels, min(most, len(pixels)), replace=False), sight.mask.shape[1]
    )
    return rows, columns


def _evenly(points: Floats, random: np.random.Generator) -> Ints:
    """One point of each voxel, then a second of each, and so on."""
    shuffled = random.permutation(len(points))
    cells = np.floor(points[shuffled] * _VOXELS).astype(np.int64) @ np.array([1, 2**20, 2**40])
    by_cell = np.argsort(cells, kind="stable")
    ranks = np.empty(len(points), np.intp)
    ranks[by_cell] = np.arange(len(points)) - np.searchsorted(cells[by_cell], cells[by_cell])
    order: Ints = shuffled[np.argsort(ranks, kind="stable")]
    return order


def _described(
    sight: ObjectView, rows: Ints, columns: Ints, channels: Sequence[str], is_eye_lit: bool
) -> list[Any]:
    points, depth = sight.points(rows, columns), sight.shot.depth[rows, columns] / sight.scale
    sizes, towards_eye = sight.pixel_size(depth), sight.towards_eye(points)
    across, down = (_tangent(sight, rows, columns, step, points, sizes) for step in ((0, 1), (1, 0)))
    normals = normalized(np.nan_to_num(np.cross(across, down)))
    facing = dot(normals, towards_eye)[:, None]
    normals = np.where(facing == 0, towards_eye, normals * np.sign(facing))
    steady = np.ones(len(rows), bool) if sight.steady is None else sight.steady[rows, columns]
    colors = []
    for channel in channels:
        colors.append(np.zeros((len(rows), 4), np.uint8))
        if channel in sight.pictures:
            # Sheen is part of a lit frame, but it would spoil the surface's own colour.
            is_known = (np.abs(facing[:, 0]) > GLANCING) | (channel == LIT and not is_eye_lit)
            colors[-1][:, :3] = sight.pictures[channel][rows, columns]
            colors[-1][:, 3] = np.where(steady, is_known * KNOWN, UNSTEADY)
    girth = _girth_in_pixels(sight, rows, columns) * sizes * steady * (facing[:, 0] != 0)
    # Rounded as they are stored, so that a model judges alike before and after.
    rounded = [values.astype(np.float16).astype(np.float32) for values in (normals, sizes, girth)]
    return [*rounded, np.full(len(rows), sight.fold, np.uint8), *colors]


def _tangent(
    sight: ObjectView, rows: Ints, columns: Ints, step: tuple[int, int], points: Floats, sizes: Floats
) -> Floats:
    """To the nearer of the two neighbours; NaN if both lie on other surfaces."""
    assert sight.mask is not None
    edges = []
    for sign in (1, -1):
        beside = tuple(
            np.clip(index + sign * offset, 0, size - 1)
            for index, offset, size in zip((rows, columns), step, sight.mask.shape, strict=True)
        )
        edge = sight.points(*beside) - points
        spans = lengths(edge)
        edges.append((edge, np.where(sight.mask[beside] & (spans > 0), spans, np.inf)))
    (ahead, span_ahead), (behind, span_behind) = edges
    nearer = np.where((span_ahead < span_behind)[:, None], ahead, behind)
    return np.where((np.minimum(span_ahead, span_behind) < 6 * sizes)[:, None], nearer, np.nan)


def _girth_in_pixels(sight: ObjectView, rows: Ints, columns: Ints) -> Floats:
    import cv2

    assert sight.mask is not None
    window = sight.window
    inside = np.where(sight.mask[window], sight.shot.depth[window] / sight.scale, np.nan)
    depth = np.pad(inside, 1, constant_values=np.nan)
    bend = np.maximum(np.abs(np.diff(depth, 2, axis=0))[:, 1:-1], np.abs(np.diff(depth, 2, axis=1))[1:-1])
    smooth = (bend < 0.6 * sight.pixel_size(inside)).view(np.uint8)
    girth: Floats = cv2.distanceTransform(smooth, cv2.DIST_L2, 3)[
        rows - window[0].start, columns - window[1].start
    ]
    return girth
