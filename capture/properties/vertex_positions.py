"""Stores the vertex positions that no look holds, and gives a mesh its approved ones again."""

from collections.abc import Container

import bpy
import numpy as np

from ...core.baseline.appearance import byte_planes, joined
from ...core.geometry.arrays import Floats, Ints, diagonal
from ...core.geometry.surface import Surface
from ...core.io.digest import digest
from ...core.io.npz import pack, unpack
from ...core.properties.scene_properties import block_key
from ..rna import dynamic, read, read_indices
from .block_keys import keys_of_blocks
from .rebuilding import CannotWrite

POSITIONS = "positions"
"""Among the files of a mesh's record."""
_OTHER_TOPOLOGY = "its vertices or faces are no longer the same ones"


def meshes_without_look(scene: bpy.types.Scene, shown: Container[str]) -> dict[str, bpy.types.Mesh]:
    """By key, the local meshes that some object deforms, builds on or does not show by itself."""
    keys, found = keys_of_blocks(scene), {}
    for obj in bpy.data.objects:
        if isinstance(mesh := obj.data, bpy.types.Mesh) and not mesh.library:
            is_deformed = obj.modifiers or mesh.shape_keys or obj.parent_type in ("ARMATURE", "LATTICE")
            if is_deformed or obj.is_instancer or obj.name not in shown:
                found[keys.get(mesh, block_key("meshes", mesh.name))] = mesh
    return found


def encode_positions(mesh: bpy.types.Mesh) -> bytes:
    topology = np.frombuffer(_topology(mesh).encode(), np.uint8)
    return pack({"topology": topology, POSITIONS: byte_planes(_positions(mesh).T.astype("<f4"))})


def stored_positions(mesh: bpy.types.Mesh, content: bytes) -> Floats:
    topology, positions = unpack(content, lambda a: (a["topology"].tobytes(), joined(a[POSITIONS], "<f4").T))
    if topology != _topology(mesh).encode():
        raise CannotWrite(_OTHER_TOPOLOGY)
    return np.asarray(positions)


def positions_in_look(mesh: bpy.types.Mesh, surface: Surface) -> Floats:
    """A look lacks the loose vertices, and may have cut a face into other triangles."""
    corners, sizes = _corners(mesh)
    used, faces, amount = np.unique(corners), np.arange(len(sizes), dtype=np.int64), len(mesh.vertices)
    if (len(used), (sizes - 2).sum()) != (len(surface.vertices), len(surface.triangles)):
        raise CannotWrite(_OTHER_TOPOLOGY)
    approved = np.repeat(faces, sizes - 2)[:, None] * amount + used[surface.triangles]
    if not np.isin(approved, np.repeat(faces, sizes) * amount + corners).all():
        raise CannotWrite(_OTHER_TOPOLOGY)
    positions = _positions(mesh)
    positions[used] = surface.vertices
    return positions


def move_vertices(mesh: bpy.types.Mesh, positions: Floats) -> None:
    """Shape keys go along, as they do when the basis is edited."""
    shift = positions - _positions(mesh)
    if np.abs(shift).max(initial=0) <= 1e-6 * diagonal(positions):
        raise CannotWrite("its vertices are where they were, and the baseline holds no more of the mesh")
    for key in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        dynamic(key.data).foreach_set("co", (read(key.data, "co", np.float32, 3) + shift).ravel())
    dynamic(mesh.attributes["position"]).data.foreach_set("vector", positions.astype(np.float32).ravel())
    mesh.update()


def _positions(mesh: bpy.types.Mesh) -> Floats:
    if not len(mesh.vertices):
        return np.empty((0, 3), np.float32)
    return read(dynamic(mesh.attributes["position"]).data, "vector", np.float32, 3)


def _corners(mesh: bpy.types.Mesh) -> tuple[Ints, Ints]:
    """The vertex of each corner, and how many corners each face has."""
    if not len(mesh.polygons):
        return np.empty(0, np.int32), np.empty(0, np.int32)
    corners = read(dynamic(mesh.attributes[".corner_vert"]).data, "value", np.int32)
    return corners, np.diff(read_indices(mesh.polygons, "loop_start"), append=len(corners)).astype(np.int32)


def _topology(mesh: bpy.types.Mesh) -> str:
    return digest(len(mesh.vertices), *_corners(mesh))
