"""Where a finding is, and which objects share it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import PureWindowsPath

import numpy as np

from ...core.findings import Elements, Finding, Illustration, Vector, as_vector
from ...core.geometry.arrays import Floats, Ints, lengths, transform
from ...core.geometry.bvh import area_vectors
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import Mesh, Part, RenderedObject, Scene
from ...core.scene.unique_meshes import UniqueMesh
from ..mesh.marking import rigid_size, slot_mask
from ..pictures import MAX_MARKS


@dataclass(frozen=True)
class Users:
    """The objects that share one fault. The first is blamed."""

    names: tuple[str, ...]
    location: Vector | None

    def finding(
        self, message: str, cause: str, fix: str, topic: str = "", kinds: Iterable[str] = ()
    ) -> Finding:
        blamed = self.names[0] if self.names else None
        return Finding(
            blamed, message, cause, fix, self.names[1:], self.location, topic=topic, kinds=tuple(kinds)
        )


def users(scene: Scene, names: Iterable[str]) -> Users:
    unique = tuple(dict.fromkeys(names))
    return Users(unique, location_of(scene, unique[0]) if unique else None)


def users_of_mesh(scene: Scene, unique: UniqueMesh) -> Users:
    return users(scene, (unique.owner.name, *unique.others))


@lru_cache(maxsize=1)
def objects_by_name(scene: Scene) -> dict[str, RenderedObject]:
    return {obj.name: obj for obj in scene.objects}


@lru_cache(maxsize=1)
def material_users(scene: Scene) -> dict[Material, list[str]]:
    found = defaultdict(list)
    for obj in scene.in_scope:
        for material in obj.materials:
            found[material].append(obj.name)
    return dict(found)


def placements_of(scene: Scene, unique: UniqueMesh) -> Iterator[tuple[str, Floats]]:
    """Each user of a mesh, and where in the world it first shows it."""
    yield unique.owner.name, unique.matrix
    for obj in map(objects_by_name(scene).__getitem__, unique.others):
        part = next(part for part in obj.parts if part.data_name == unique.part.data_name)
        yield obj.name, obj.matrix @ part.placements[0]


def file_name(path: str) -> str:
    """Of a path as Blender stores it, from any system."""
    return PureWindowsPath(path.removeprefix("//")).name


def in_scope(scene: Scene, *names: str | None) -> bool:
    return scene.scope is None or not scene.scope.isdisjoint(names)


def lacks_linked_data(scene: Scene, *names: str) -> bool:
    """What else seems wrong with such an object may only be what its library would have supplied."""
    return any(name in link.objects for link in scene.inventory.broken_links for name in names)


def is_put_away(scene: Scene, *names: str) -> bool:
    """Whether one is hidden in the viewport, as blockouts, spare versions and references are."""
    return any((facts := scene.inventory.objects.get(name)) and facts.visibility.viewport for name in names)


def location_of(scene: Scene, name: str) -> Vector | None:
    if obj := objects_by_name(scene).get(name):
        return as_vector(obj.world_box.mean(axis=0))
    facts = scene.inventory.objects.get(name)
    centre = transform(facts.matrix, facts.box.mean(axis=0)) if facts else None
    return as_vector(centre) if centre is not None and np.isfinite(centre).all() else None


def triangles_with(part: Part, material: Material | None) -> Ints:
    return np.flatnonzero(slot_mask(part, [material])[part.mesh.triangle_faces])


def corners_of(mesh: Mesh, triangles: Ints, matrix: Floats) -> Floats:
    """(n, 3, 3) in world space. A triangle with a corner that is not finite shrinks to a point."""
    vertices = mesh.triangles.take(triangles, axis=0)
    if np.isfinite(mesh.positions).all():
        return np.asarray(transform(matrix, mesh.positions).take(vertices, axis=0))
    corners = mesh.positions[vertices]
    return transform(matrix, np.where(np.isfinite(corners).all(axis=(1, 2), keepdims=True), corners, 0))


def areas_of(corners: Floats) -> Floats:
    return lengths(area_vectors(corners))


def sample_surface(corners: Floats, areas: Floats, count: int) -> tuple[Ints, Floats]:
    """Triangles picked in proportion to their area, and a point in each."""
    totals = np.cumsum(areas)
    picked = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
    weights = np.random.default_rng(0).dirichlet(np.ones(3), count)
    return picked, np.einsum("nc,nci->ni", weights, corners[picked])


def on_triangles(
    finding: Finding,
    unique: UniqueMesh,
    matrix: Floats,
    triangles: Ints,
    heat: Floats | None = None,
    label: str = "",
) -> Finding:
    """The finding, placed on the largest of these triangles, with their faces marked."""
    part, mesh = unique.part, unique.part.mesh
    corners = corners_of(mesh, triangles, matrix)
    areas = areas_of(corners)
    picked, points = sample_surface(corners, areas, min(MAX_MARKS, 100 * len(triangles)))
    heat = np.ones(len(picked)) if heat is None else heat[picked]
    faces = np.unique(mesh.triangle_faces[triangles])
    sums = np.add.reduceat(mesh.positions[mesh.corner_vertices], mesh.face_starts)
    centres = sums[faces] / mesh.face_sizes[faces, None]
    return replace(
        finding,
        location=as_vector(corners[areas.argmax()].mean(axis=0)),
        elements=Elements(part.source, "FACE", faces, len(sums), centres, rigid_size(unique.owner, mesh)),
        illustration=Illustration(points=points, heat=heat, heat_label=label),
    )
