"""Evaluated geometry as arrays."""

from collections.abc import Callable, Hashable

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, batches
from ...core.io.digest import digest
from ...core.scene.rendered_scene import (
    COLOR_ATTRIBUTE,
    CUSTOM_NORMALS,
    MATERIAL_ASSIGNMENT,
    UV_MAP,
    Detail,
    Mesh,
)
from ..rna import Dynamic, Values, dynamic, plain, read, read_indices

ATTRIBUTE_LAYOUTS: dict[str, tuple[str, type[np.generic], int]] = {
    "FLOAT": ("value", np.float32, 1),
    "INT": ("value", np.int32, 1),
    "INT8": ("value", np.int32, 1),
    "BOOLEAN": ("value", np.bool_, 1),
    "FLOAT2": ("vector", np.float32, 2),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT_COLOR": ("color", np.float32, 4),
    "BYTE_COLOR": ("color", np.float32, 4),
    "INT16_2D": ("value", np.int32, 2),
    "INT32_2D": ("value", np.int32, 2),
    "QUATERNION": ("value", np.float32, 4),
}
_SHADING = {"sharp_face", "sharp_edge"}
_UV_STEPS = 4096


class ArrayPool:
    """Meshes that were made from one another repeat their faces and UVs, which then take memory once."""

    def __init__(self) -> None:
        self._by_sample: dict[Hashable, Values] = {}

    def shared(self, values: Values) -> Values:
        sample = values[:: len(values) // 64 + 1].tobytes()
        earlier = self._by_sample.setdefault((values.dtype, values.shape, sample), values)
        is_same = earlier is values or all(
            earlier[b].tobytes() == values[b].tobytes() for b in batches(len(values))
        )
        return earlier if is_same else values


def read_mesh(mesh: Dynamic, details: Detail, pool: ArrayPool | None = None) -> Mesh:
    shared = (pool or ArrayPool()).shared
    attributes = {attribute.name: attribute for attribute in mesh.attributes}
    faces, corners = len(mesh.polygons), len(mesh.loops)
    arrays: dict[str, Values] = {}

    def values(name: str) -> Values:
        if name not in arrays:
            arrays[name] = read_attribute(attributes[name])
        return arrays[name]

    def layer(name: str, count: int, width: int = 1) -> Values:
        # Attributes read 10 to 50 times as fast as vertices and loops, but are absent when empty.
        if count and name in attributes:
            return values(name) if name == "position" else shared(values(name))
        return np.zeros((count, width), np.float32) if width > 1 else np.zeros(count, np.int32)

    # Reading faces and triangles is the slow part, and most can be worked out.
    starts, tessellation = np.arange(0, corners, 3, dtype=np.int32), None
    if corners != 3 * faces:
        starts = read_indices(mesh.polygons, "loop_start")
        if corners - starts[-1] > 4 or (starts[1:] - starts[:-1] > 4).any():
            tessellation = shared(read_indices(mesh.loop_triangles, "loops", 3))
    with_layers, with_edges, with_uvs = (bool(details & n) for n in (Detail.LOOKS, Detail.EDGES, Detail.UVS))
    uv_maps = {uv.name: bool(uv.active_render) for uv in mesh.uv_layers}
    with_flats = (with_layers or with_edges) and "sharp_face" in attributes
    slots = layer("material_index", faces)
    return Mesh(
        positions=layer("position", len(mesh.vertices), 3),
        corner_vertices=layer(".corner_vert", corners),
        face_starts=shared(starts),
        face_materials=slots if slots.min(initial=0) >= 0 else np.maximum(slots, 0),
        tessellation=tessellation,
        layers=_mesh_layers(mesh, attributes, values, uv_maps) if with_layers else {},
        edges=layer(".edge_verts", len(mesh.edges) * with_edges, 2).astype(np.int32, copy=False),
        corner_edges=layer(".corner_edge", corners * with_edges),
        uvs={name: layer(name, corners, 2) for name in uv_maps if with_uvs},
        flat_faces=layer("sharp_face", faces * with_flats).astype(bool),
        render_uv=next((name for name, renders in uv_maps.items() if renders), ""),
        attribute_names=frozenset(attributes if with_uvs else ()),
    )


def read_attribute(attribute: bpy.types.Attribute) -> Values:
    return read(dynamic(attribute).data, *ATTRIBUTE_LAYOUTS[attribute.data_type])


def read_points(data: Dynamic) -> Mesh:
    """Hair curves or a point cloud, as the corners of a box around each point."""
    attributes = data.attributes
    points = read_attribute(attributes["position"]) if "position" in attributes else np.empty((0, 3))
    radius = read_attribute(attributes["radius"]).max(initial=0) if "radius" in attributes else 0.01
    layers = {
        f"attribute '{a.name}'": digest(read_attribute(a))
        for a in attributes
        if a.data_type in ATTRIBUTE_LAYOUTS
    }
    return extent_only(np.concatenate([points - radius, points + radius]), layers)


def read_particle_hair(obj: bpy.types.Object) -> Mesh | None:
    """The guide strands of the particle systems that render as paths."""
    if not obj.particle_systems:
        return None
    modifiers = {m.particle_system: m for m in dynamic(obj).modifiers if m.type == "PARTICLE_SYSTEM"}
    # A key's `co` searches all particles for its own, which takes minutes for a coat of fur.
    points = [
        key.co_object(obj, modifiers[system], particle)[:]
        for system in obj.particle_systems
        if system.settings.type == "HAIR" and system.settings.render_type == "PATH" and system in modifiers
        for particle in system.particles
        for key in particle.hair_keys
    ]
    return extent_only(np.array(points, np.float32)) if points else None


def extent_only(points: Floats, layers: dict[str, str] | None = None) -> Mesh:
    none = np.empty(0, np.int32)
    return Mesh(points, none, none, none, None, layers or {})


def _mesh_layers(
    mesh: bpy.types.Mesh,
    attributes: dict[str, bpy.types.Attribute],
    values_of: Callable[[str], Values],
    uv_maps: dict[str, bool],
) -> dict[str, str]:
    layers, shading = {}, []
    for name, attribute in attributes.items():
        if name.startswith(".") or name == "position" or attribute.data_type not in ATTRIBUTE_LAYOUTS:
            continue
        values = values_of(name)
        if name in _SHADING:
            shading.append((name, digest(values)))
        elif name == "custom_normal":
            layers[CUSTOM_NORMALS] = digest(values)
        elif name == "material_index":
            layers[MATERIAL_ASSIGNMENT] = digest(values)
        elif name in uv_maps:
            # Bevel's UVs differ in their last bit from one load to the next.
            steps = np.rint(values * _UV_STEPS) + 0.0
            layers[f"{UV_MAP} '{name}'"] = digest(steps, uv_maps[name])
        elif name in mesh.color_attributes:
            layers[f"{COLOR_ATTRIBUTE} '{name}'"] = digest(values, name == mesh.attributes.default_color_name)
        else:
            layers[f"attribute '{name}'"] = digest(values)
    if mesh.has_custom_normals and "custom_normal" not in attributes:
        layers[CUSTOM_NORMALS] = digest(read(mesh.corner_normals, "vector", np.float32, 3))
    layers["smooth shading"] = digest(sorted(shading))
    if not mesh.use_auto_texspace:
        layers["texture space"] = digest(plain(mesh.texspace_location), plain(mesh.texspace_size))
    return layers
