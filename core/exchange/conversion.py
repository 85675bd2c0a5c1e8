"""Finds the change of units and axes between two files."""

import itertools

import numpy as np

from ..geometry.arrays import (
    Floats,
    affine,
    bounds,
    box_corners,
    diagonal,
    spread_over,
    transform,
    translation,
)
from ..geometry.nearest import kd_tree
from ..geometry.surface import surface_of
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import Scene
from ..wording import number

_UNIT_RATIOS = (100, 1000, 10, 1 / 0.0254, 1 / 0.3048, 2.54, 25.4)
_SAMPLES = 200


@dataclass(frozen=True, eq=False)
class Conversion:
    matrix: Floats
    """The other file's world to the reference's."""
    is_certain: bool = True

    @property
    def in_words(self) -> str:
        """Empty where the two worlds are the same."""
        scale = float(np.linalg.norm(self.matrix[:3, 0]))
        up = np.round(self.matrix[2, :3] / scale)
        parts = [f"{number(1 / scale)} times the size"] if abs(scale - 1) > 1e-6 else []
        if up[2] != 1:
            parts.append(f"{'-' * int(up.sum() < 0)}{'XYZ'[int(np.abs(up).argmax())]} up")
        elif not np.allclose(self.matrix[:3, :3], np.eye(3) * scale):
            parts.append("turned about the vertical")
        return " and ".join(parts)


def find_conversion(reference: Scene, other: Scene, any_convention: bool) -> Conversion:
    """Without `any_convention`, only the scenes' own unit settings can explain a difference."""
    target, points = _world_points(reference), _world_points(other)
    if not len(target) or not len(points):
        return Conversion(np.eye(4))
    tree = kd_tree(target)
    sample, box, target_box = points[spread_over(len(points), _SAMPLES)], bounds(points), bounds(target)

    def hits(matrix: Floats) -> float:
        """The share of the other file's vertices that land on one of the reference's."""
        placed = transform(matrix, sample)
        reach = 5e-4 * min(diagonal(placed), diagonal(target_box))
        return float(np.isfinite(tree.query(placed, distance_upper_bound=reach)[0]).mean())

    def overlap(matrix: Floats) -> float:
        return round(box_overlap(bounds(transform(matrix, box_corners(box))), target_box), 2)

    declared = other.units.metres_per_unit / reference.units.metres_per_unit
    scales = [1.0, declared]
    scales += [scale for ratio in _UNIT_RATIOS for scale in (1 / ratio, ratio)] * any_convention
    turns = _quarter_turns() if any_convention else [np.eye(3)]
    # The likeliest come first, and win a tie.
    candidates = [affine(turn * scale) for turn in turns for scale in dict.fromkeys(scales)]
    as_it_is = hits(candidates[0])
    if as_it_is < 0.5:
        best = max(candidates, key=lambda matrix: round(hits(matrix), 1))
        if hits(best) > max(0.6, 2 * as_it_is):
            return Conversion(best)
        # A remeshed model shares no vertex, but still fills the same box.
        best = max(candidates, key=overlap)
        if overlap(best) > 0.8 and overlap(candidates[0]) < 0.4 and as_it_is < 0.05:
            return Conversion(best, is_certain=False)
    return Conversion(np.eye(4))


def find_recentring(reference: Scene, other: Scene) -> Conversion:
    """For an exporter that was told to move everything to a centre of its own choosing."""
    arrived = {obj.name: obj for obj in other.objects}
    shifts = [
        obj.matrix[:3, 3] - arrived[obj.name].matrix[:3, 3]
        for obj in reference.objects
        if obj.name in arrived
    ]
    boxes = [bounds(points) for scene in (reference, other) if len(points := _world_points(scene))]
    if len(boxes) < 2:
        return Conversion(np.eye(4))
    # Instances come back under other names, and a skinned mesh with another origin.
    candidates = [*([np.median(shifts, axis=0)] if shifts else []), (boxes[0] - boxes[1]).mean(axis=0)]
    tree, points = kd_tree(_world_points(reference)), _world_points(other)
    sample, reach = points[spread_over(len(points), _SAMPLES)], 5e-4 * diagonal(boxes[0])
    hits = [np.isfinite(tree.query(sample + s, distance_upper_bound=reach)[0]).mean() for s in candidates]
    return Conversion(translation(candidates[int(np.argmax(np.round(hits, 1)))]))


def level_shift(by_origins: Floats, full_box: Floats, level_box: Floats) -> Floats:
    """Levels of detail are modelled on top of one another, or in a row by their origins or their centres."""
    shifts: list[Floats] = [by_origins, np.zeros(3), level_box.mean(axis=0) - full_box.mean(axis=0)]
    fits = [box_overlap(full_box + shift, level_box) for shift in shifts]
    best = int(np.argmax(fits[:2]))
    return shifts[best if fits[best] > 0.5 * fits[2] else 2]


def box_overlap(first: Floats, second: Floats) -> float:
    """Shared volume over joint volume. A little padding gives flat boxes a volume."""
    padding = 0.02 * min(diagonal(first), diagonal(second)) + 1e-12
    sides = np.minimum(first[1], second[1]) - np.maximum(first[0], second[0]) + padding
    shared = np.clip(sides, 0, None).prod()
    return float(shared / (sum((box[1] - box[0] + padding).prod() for box in (first, second)) - shared))


def _world_points(scene: Scene) -> Floats:
    clouds = (transform(obj.matrix, surface_of(obj).vertices) for obj in scene.objects)
    return np.concatenate([np.empty((0, 3)), *clouds])


def _quarter_turns() -> list[Floats]:
    """All 24, the smallest first, and of those the turns about X, which swap Y up and Z up."""
    signed = itertools.product(itertools.permutations(np.eye(3)), itertools.product((1, -1), repeat=3))
    turns = [np.array(rows) * signs for rows, signs in signed]
    return sorted((t for t in turns if np.linalg.det(t) > 0), key=lambda t: (-t.trace(), -t[0, 0], -t[2, 1]))
