"""Whether objects touch, rest on something, or belong together."""

from collections.abc import Hashable, Iterator

import numpy as np

from ...core.geometry.arrays import Floats, Ints, lengths, normalized, spread_over, transform
from ...core.geometry.bvh import TriangleTree, area_vectors, distance_to_triangles, triangle_boxes
from ...core.geometry.intersection import crossings
from ...core.geometry.topology import grouped, topology_of
from ...core.scene.rendered_scene import Mesh, RenderedObject
from ...core.scene.scene_bvh import SceneBVH

DOWN = np.array([0.0, 0.0, -1.0])
MAX_ITEMS = 64


def is_prop(world: SceneBVH, obj: int) -> bool:
    """Whether it is one thing that was put in its place by hand: not a scatter, and not in motion."""
    items = world.object_items.get(obj, ())
    return 0 < len(items) <= MAX_ITEMS and not world.scene.objects[obj].is_moving


def common_parent(first: RenderedObject, second: RenderedObject) -> str | None:
    """The nearest, which may be one of the two."""
    family = (second.name, *second.parents)
    return next((name for name in (first.name, *first.parents) if name in family), None)


def sizes(world: SceneBVH) -> Floats:
    """The diagonal of each object's box; 0 for one without faces."""
    return lengths(np.maximum(world.object_boxes[:, 1] - world.object_boxes[:, 0], 0))


def feet(world: SceneBVH, objects: list[int], count: int) -> Floats:
    """The lowest vertex of these objects together, and others that are nearly as low."""
    items = np.concatenate([world.object_items[obj] for obj in objects])
    vertices = np.concatenate(
        [transform(world.item_matrices[i], _face_vertices(world.mesh(i))) for i in items]
    )
    heights = vertices[:, 2]
    low = np.flatnonzero(heights <= heights.min() + 0.25 * np.ptp(heights))
    return np.asarray(vertices[np.append(heights.argmin(), low[spread_over(len(low), count - 1)])])


def lowest_points(world: SceneBVH, objects: Ints) -> Floats:
    lowest = np.full((len(world.scene.objects), 3), np.inf)
    items = np.flatnonzero(np.isin(world.item_objects, objects))
    for number, rows in grouped(world.item_meshes[items]).items():
        vertices = _face_vertices(world.meshes[number])
        for item in items[rows]:
            matrix, obj = world.item_matrices[item], world.item_objects[item]
            point = transform(matrix, vertices[(vertices @ matrix[2, :3]).argmin()])
            if point[2] < lowest[obj, 2]:
                lowest[obj] = point
    return lowest[objects]


def drops(world: SceneBVH, objects: Ints, lowest: Floats, tolerances: Floats, ends: Floats) -> Floats:
    """How far each could fall from its lowest point: 0 within the tolerance, and inf beyond its end."""
    hits = world.cast(lowest - DOWN * tolerances[:, None], DOWN, ends + tolerances, skip=objects)
    return np.where(hits.distances <= 2 * tolerances, 0.0, hits.distances - tolerances)


def model_of(obj: RenderedObject) -> Hashable:
    """The same for linked and for plain copies."""
    return tuple((len(part.mesh.positions), len(part.mesh.face_starts)) for part in obj.parts)


def touching(world: SceneBVH, obj: int, tolerance: float) -> Iterator[int]:
    """The objects whose surfaces cross this one's, or come within the tolerance of it."""
    low, high = world.object_boxes[obj] + [[-tolerance], [tolerance]]
    near = np.sort(world.boxes.overlapping(low[None], high[None])[1])
    near = near[world.item_objects[near] != obj]
    # The lowest neighbour is the likeliest to be a wall or the ground, which ends the search.
    near = near[np.argsort(world.item_lows[near, 2], kind="stable")]
    found: list[int] = []
    tree = None
    for item in near[spread_over(len(near), 4 * MAX_ITEMS)]:
        if world.item_objects[item] in found:
            continue
        corners = world.corners_near(item, np.array([low, high]))
        if not len(corners):
            continue
        own = (world.vertices(i).take(world.mesh(i).triangles, axis=0) for i in world.object_items[obj])
        tree = tree or TriangleTree(np.concatenate(list(own)))
        lows, highs = triangle_boxes(corners)
        for theirs, ours in tree.overlapping_batches(lows - tolerance, highs + tolerance):
            if _any_touch(tree.corners[ours], corners[theirs], tolerance):
                found.append(int(world.item_objects[item]))
                yield found[-1]
                break


def _any_touch(first: Floats, second: Floats, tolerance: float) -> bool:
    for corners, other in ((first, second), (second, first)):
        for points in (*corners.transpose(1, 0, 2), corners.mean(axis=1)):
            if (distance_to_triangles(points, other) <= tolerance).any():
                return True
    # Two beams that lie across each other meet far from any vertex.
    lift = tolerance * normalized(area_vectors(second))[:, None]
    return any(len(crossings(first, second + side * lift, 0.0)[0]) for side in (0, 1, -1))


def _face_vertices(mesh: Mesh) -> Floats:
    is_used = np.zeros(len(mesh.positions), bool)
    is_used[mesh.corner_vertices] = True
    return topology_of(mesh).positions.compress(is_used, axis=0)
