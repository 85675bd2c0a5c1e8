"""Every mesh of a scene in its place, for questions about neighbours. Instances are never copied."""

from functools import cached_property, lru_cache

import numpy as np

from ..geometry.arrays import Floats, Ints, bounds, box_corners, dot, normalized, transform
from ..geometry.bvh import BoxTree, Corners, TriangleTree, area_vectors
from ..geometry.topology import grouped, topology_of
from ..lazy_dataclass import dataclass
from .rendered_scene import Mesh, Part, Scene


@dataclass(frozen=True, eq=False)
class Hits:
    """For each ray."""

    distances: Floats
    """inf for a miss."""
    items: Ints
    """-1 for a miss."""
    faces: Ints
    normals: Floats


@lru_cache(maxsize=1)
def world_of(scene: Scene) -> "SceneBVH":
    return SceneBVH(scene)


class SceneBVH:
    """An item is one placement of one part. Arrays named `item_...` have a row for each."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        owned = [
            (index, part)
            for index, obj in enumerate(scene.objects)
            for part in obj.parts
            if not part.unmeshed and part.mesh.box is not None
        ]
        self.parts: list[Part] = [part for _, part in owned]
        numbers = {mesh: n for n, mesh in enumerate(dict.fromkeys(part.mesh for part in self.parts))}
        self.meshes: list[Mesh] = list(numbers)
        self.item_parts = np.repeat(np.arange(len(owned)), [len(part.placements) for part in self.parts])
        self.item_objects = np.array([index for index, _ in owned], np.intp)[self.item_parts]
        self.item_meshes = np.array([numbers[part.mesh] for part in self.parts], np.intp)[self.item_parts]
        placed = [scene.objects[index].matrix @ part.placements for index, part in owned]
        self.item_matrices: Floats = np.concatenate([np.empty((0, 4, 4)), *placed])
        boxes = np.array([mesh.box for mesh in self.meshes]).reshape(-1, 2, 3)[self.item_meshes]
        linear = self.item_matrices[:, :3, :3]
        centres = dot(linear, boxes.mean(axis=1)[:, None]) + self.item_matrices[:, :3, 3]
        halves = dot(np.abs(linear), np.diff(boxes, axis=1) / 2)
        self.item_lows: Floats = centres - halves
        self.item_highs: Floats = centres + halves
        self._trees: dict[int, tuple[TriangleTree, Ints]] = {}

    @cached_property
    def boxes(self) -> BoxTree:
        return BoxTree(self.item_lows, self.item_highs)

    @cached_property
    def object_numbers(self) -> dict[str, int]:
        return {obj.name: number for number, obj in enumerate(self.scene.objects)}

    @cached_property
    def object_items(self) -> dict[int, Ints]:
        return grouped(self.item_objects)

    @cached_property
    def object_boxes(self) -> Floats:
        """(objects, 2, 3). Inside out and infinite for one that has no faces."""
        low, high = (np.full((len(self.scene.objects), 3), far) for far in (np.inf, -np.inf))
        np.minimum.at(low, self.item_objects, self.item_lows)
        np.maximum.at(high, self.item_objects, self.item_highs)
        return np.stack([low, high], axis=1)

    def name(self, item: int) -> str:
        return self.scene.objects[int(self.item_objects[item])].name

    def mesh(self, item: int) -> Mesh:
        return self.meshes[int(self.item_meshes[item])]

    def vertices(self, item: int) -> Floats:
        """In the world. Vertices that are not finite are put among the others."""
        return transform(self.item_matrices[item], topology_of(self.mesh(item)).positions)

    def corners_near(self, item: int, box: Floats) -> Floats:
        """The item's triangles, in the world, that may reach into this box."""
        matrix, tree = self.item_matrices[item], self._tree(int(self.item_meshes[item]))[0]
        low, high = bounds((box_corners(box) - matrix[:3, 3]) @ self._inverses[item].T)
        return transform(matrix, tree.corners[tree.overlapping(low[None], high[None])[1]])

    def cast(
        self,
        origins: Floats,
        directions: Floats,
        ends: Floats | float = np.inf,
        *,
        skip: Ints | None = None,
        only: Ints | None = None,
        fronts_only: bool = False,
    ) -> Hits:
        """The first surface on each ray. `skip` or `only` gives each ray an object to ignore or keep to."""
        directions, reach = np.broadcast_to(directions, origins.shape), np.full(len(origins), ends)
        rays, items = self.boxes.crossed(origins, directions, reach)
        if skip is not None or only is not None:
            kept = self.item_objects[items] == only[rays] if only is not None else np.ones(len(rays), bool)
            kept &= skip is None or self.item_objects[items] != skip[rays]
            rays, items = rays[kept], items[kept]
        count = len(origins)
        hits = Hits(np.full(count, np.inf), np.full(count, -1), np.full(count, -1), np.zeros((count, 3)))
        for number, pairs in grouped(self.item_meshes[items]).items():
            ray, item = rays[pairs], items[pairs]
            (tree, faces), to_mesh = self._tree(number), self._inverses[item]
            starts = dot(to_mesh, (origins[ray] - self.item_matrices[item, :3, 3])[:, None])
            steps = dot(to_mesh, directions[ray, None])
            distances, triangles = tree.cast(starts, steps, ends=reach[ray], fronts_only=fronts_only)
            np.minimum.at(reach, ray, distances)
            won = (distances == reach[ray]) & (triangles >= 0)
            ray, normals = ray[won], area_vectors(tree.corners[triangles[won]].astype(np.float64))
            hits.distances[ray], hits.items[ray] = distances[won], item[won]
            hits.faces[ray] = faces[triangles[won]]
            hits.normals[ray] = normalized(dot(to_mesh[won].transpose(0, 2, 1), normals[:, None]))
        return hits

    def _tree(self, number: int) -> tuple[TriangleTree, Ints]:
        if number not in self._trees:
            mesh = self.meshes[number]
            triangles, faces, is_sound = mesh.triangles, mesh.triangle_faces, topology_of(mesh).is_sound
            if not is_sound.all():
                triangles, faces = triangles[is_sound[faces]], faces[is_sound[faces]]
            self._trees[number] = TriangleTree(Corners(mesh.positions, triangles)), faces
        return self._trees[number]

    @cached_property
    def _inverses(self) -> Floats:
        return safe_inverse(self.item_matrices[:, :3, :3])


def safe_inverse(linear: Floats) -> Floats:
    """Of 3 x 3 matrices. One that flattens an axis is given back a sliver of thickness."""
    left, scales, right = np.linalg.svd(linear)
    scales = np.maximum(scales, 1e-7 * scales[..., :1])
    return np.asarray(np.swapaxes(right / scales[..., None], -1, -2) @ np.swapaxes(left, -1, -2))


def world_normals(matrix: Floats, normals: Floats) -> Floats:
    """Renderers keep the outside of a mirrored object outside, and so does this."""
    return normalized(normals @ safe_inverse(matrix[:3, :3]))
