"""Whether objects touch, rest on something, or belong together."""

import numpy as np

from ...core.arrays import Bools, Floats, Ints, lengths, normalized, spread_over
from ...core.bvh import TriangleTree, area_vectors, distance_to_triangles, triangle_boxes
from ...core.evidence import Subject
from ...core.intersection import crossings
from ...core.world import World

DOWN = np.array([0.0, 0.0, -1.0])
_MOST_ITEMS = 64


def is_prop(world: World, subject: int) -> bool:
    """Whether it is one thing that was put in its place by hand: not a scatter, and not in motion."""
    items = world.subject_items.get(subject, ())
    return 0 < len(items) <= _MOST_ITEMS and not world.scene.subjects[subject].is_moving


def are_kin(first: Subject, second: Subject) -> bool:
    return bool({first.name, *first.parents} & {second.name, *second.parents})


def sizes(world: World) -> Floats:
    """The diagonal of each subject's box; 0 for one without faces."""
    return lengths(np.maximum(world.subject_boxes[:, 1] - world.subject_boxes[:, 0], 0))


def feet(world: World, subjects: list[int], count: int) -> Floats:
    """The lowest vertex of these subjects together, and others that are nearly as low."""
    vertices = np.concatenate([_face_vertices(world, i) for s in subjects for i in world.subject_items[s]])
    heights = vertices[:, 2]
    if count == 1:
        return vertices[heights.argmin(), None]
    low = np.flatnonzero(heights <= heights.min() + 0.25 * np.ptp(heights))
    points: Floats = vertices[np.append(heights.argmin(), low[spread_over(len(low), count - 1)])]
    return points


def lowest_points(world: World, subjects: Ints) -> Floats:
    return np.array([feet(world, [subject], 1)[0] for subject in subjects]).reshape(-1, 3)


def rests(world: World, subjects: Ints, tolerances: Floats) -> Bools:
    """A quick look under the lowest vertex of each. It may miss a contact, but never makes one up."""
    starts = lowest_points(world, subjects) - DOWN * tolerances[:, None]
    return world.cast(starts, DOWN, 2 * tolerances, skip=subjects).items >= 0


def is_rooted(world: World, subjects: Ints) -> Bools:
    """Whether the lowest vertex of each lies under a surface that faces up, within its own height."""
    heights = np.ptp(world.subject_boxes[subjects, :, 2], axis=1)
    return world.cast(lowest_points(world, subjects), -DOWN, heights, skip=subjects).normals[:, 2] > 0


def touching(world: World, subject: int, tolerance: float) -> list[int]:
    """The subjects whose surfaces cross this one's, or come within the tolerance of it."""
    low, high = world.subject_boxes[subject] + [[-tolerance], [tolerance]]
    near = np.sort(world.boxes.overlapping(low[None], high[None])[1])
    near = near[world.item_subjects[near] != subject]
    found: list[int] = []
    tree = None
    for item in near[spread_over(len(near), 4 * _MOST_ITEMS)]:
        if world.item_subjects[item] in found:
            continue
        corners = world.corners_near(item, np.array([low, high]))
        if not len(corners):
            continue
        tree = tree or TriangleTree(
            np.concatenate([_corners(world, i) for i in world.subject_items[subject]])
        )
        lows, highs = triangle_boxes(corners)
        for theirs, ours in tree.overlapping_batches(lows - tolerance, highs + tolerance):
            if _any_touch(tree.corners[ours], corners[theirs], tolerance):
                found.append(int(world.item_subjects[item]))
                break
    return found


def _any_touch(first: Floats, second: Floats, tolerance: float) -> bool:
    for corners, other in ((first, second), (second, first)):
        for points in (*corners.transpose(1, 0, 2), corners.mean(axis=1)):
            if (distance_to_triangles(points, other) <= tolerance).any():
                return True
    # Two beams that lie across each other meet far from any vertex.
    lift = tolerance * normalized(area_vectors(second))[:, None]
    return any(len(crossings(first, second + side * lift, 0.0)[0]) for side in (0, 1, -1))


def _corners(world: World, item: int) -> Floats:
    return world.vertices(item).take(world.mesh(item).triangles, axis=0)


def _face_vertices(world: World, item: int) -> Floats:
    mesh = world.mesh(item)
    return world.vertices(item)[np.bincount(mesh.corner_vertices, minlength=len(mesh.positions)) > 0]
