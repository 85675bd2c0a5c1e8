"""The distinct meshes of a scene. A fault in one is one finding, however many objects show it."""

from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property, lru_cache

from ..geometry.arrays import Floats, transform
from ..io.digest import digest
from ..lazy_dataclass import dataclass
from .rendered_scene import Part, RenderedObject, Scene


@dataclass(frozen=True, eq=False)
class UniqueMesh:
    owner: RenderedObject
    """The object to blame: one that has the mesh as its own, if there is one."""
    part: Part
    others: tuple[str, ...]
    """The other objects that show the same mesh with the same materials."""

    @cached_property
    def matrix(self) -> Floats:
        """From the mesh's space to the world, where the owner first shows it."""
        matrix: Floats = self.owner.matrix @ self.part.placements[0]
        return matrix

    @cached_property
    def key(self) -> str:
        """The same while the mesh and its materials are; empty where that cannot be known."""
        index = self.owner.parts.index(self.part)
        return self.owner.fingerprint and self.owner.fingerprint + f".{index}" * bool(index)

    def to_world(self, points: Floats) -> Floats:
        return transform(self.matrix, points)


@lru_cache(maxsize=1)
def unique_meshes(scene: Scene) -> tuple[UniqueMesh, ...]:
    """Only those with faces, and only those of the objects that are being judged."""
    by_data: dict[Hashable, list[tuple[RenderedObject, Part]]] = defaultdict(list)
    for obj in scene.in_scope:
        for part in obj.parts:
            if not part.unmeshed:
                by_data[part.data_name, len(part.mesh.positions), part.materials].append((obj, part))
    found = []
    for users in by_data.values():
        # Modifiers give each user of one data-block a mesh of its own, which may or may not be the same.
        meshes = {part.mesh for _, part in users}
        shapes = {m: digest(m.positions, m.corner_vertices) if len(meshes) > 1 else "" for m in meshes}
        for shape in dict.fromkeys(shapes[part.mesh] for _, part in users):
            alike = [(obj, part) for obj, part in users if shapes[part.mesh] == shape]
            owner, part = min(alike, key=lambda user: user[1].source != user[0].name)
            others = dict.fromkeys(obj.name for obj, _ in alike if obj is not owner)
            found.append(UniqueMesh(owner, part, tuple(others)))
    return tuple(found)
