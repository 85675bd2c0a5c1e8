"""A mesh's UV maps, colour attributes, shape keys and weights: digests now, and arrays on demand."""

from collections.abc import Callable
from functools import cached_property, partial

import bpy
import numpy as np

from ...core.contract.contract_arrays import (
    BoneWeights,
    ContractArrays,
    KeyOffsets,
    LayerValues,
    PlainMesh,
    RestPoints,
)
from ...core.contract.shipped_objects import KeyEntry, LayerEntry, SkinEntry
from ...core.geometry.arrays import Floats, Ints
from ...core.io.digest import digest
from ...core.scene.inventory import Skin
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import RenderedObject
from .. import compat
from ..rna import Dynamic, dynamic, matrix_of, read, read_indices
from ..scene.object_references import with_groups
from ..scene.read_meshes import ATTRIBUTE_LAYOUTS, read_attribute
from ..scene.read_skins import weight_table

ArraySources = dict[str, Callable[[], ContractArrays]]
"""By digest."""
_NAMING = ("uv_map", "layer_name", "attribute_name")


class MeshContract:
    """Of a mesh before its modifiers. Objects that share the mesh share this.

    Its lists are tested by their length: `bool` would make Blender copy them for writing.
    """

    def __init__(self, mesh: Dynamic, sources: ArraySources) -> None:
        self._mesh, self._sources = mesh, sources
        self._layers: dict[tuple[str, tuple[Material, ...]], list[dict[str, LayerEntry]]] = {}

    def positions(self) -> Floats:
        if keys := self._mesh.shape_keys:
            return key_points(keys.reference_key)
        return (
            read_attribute(self._mesh.attributes["position"])
            if len(self._mesh.vertices)
            else np.empty((0, 3))
        )

    def rest_mesh(self) -> PlainMesh:
        return PlainMesh(self.positions(), read_indices(self._mesh.loop_triangles, "vertices", 3))

    def layers(self, rendered: RenderedObject | None, is_plain: bool) -> list[dict[str, LayerEntry]]:
        """Its UV maps, colours and custom attributes. `is_plain` says that it renders as it is stored."""
        known = rendered.fingerprint if rendered and is_plain else ""
        if (key := (known, rendered.materials if rendered else ())) not in self._layers:
            self._layers[key] = self._read_layers(*key)
        return self._layers[key]

    def _read_layers(self, known: str, materials: tuple[Material, ...]) -> list[dict[str, LayerEntry]]:
        mesh, drawn = self._mesh, _drawn_layers(self._mesh, materials)

        def entry(index: int, name: str) -> LayerEntry:
            key = digest(known, name) if known else digest(self.points, read_attribute(mesh.attributes[name]))
            self._sources[key] = partial(self._layer, name)
            return LayerEntry(
                key, index, name in drawn, is_default=name == mesh.attributes.default_color_name
            )

        kinds = _layer_names(mesh) if len(mesh.loops) else ([], [], [])
        return [{name: entry(index, name) for index, name in enumerate(names)} for names in kinds]

    @cached_property
    def points(self) -> str:
        faces = digest(self._corners())
        self._sources[key := digest(self.positions(), faces)] = lambda: RestPoints(self.positions(), faces)
        return key

    def shape_keys(self, obj: bpy.types.Object) -> dict[str, KeyEntry]:
        """A muted key is not exported."""
        if not self._mesh.shape_keys:
            return {}
        blocks = self._mesh.shape_keys.key_blocks
        own, found = {key.name: digest(key_points(key)) for key in blocks}, dict[str, KeyEntry]()
        masks = group_weights(obj, {key.vertex_group for key in blocks})
        for key in (key for key in blocks[1:] if not key.mute):
            mask = masks.get(key.vertex_group, 1.0)
            found[key.name] = data = KeyEntry(
                digest(own[key.name], own[key.relative_key.name], mask), self.points, len(found)
            )
            self._sources[data.digest] = partial(_offsets, key, mask)
        return found

    def skin(self, obj: bpy.types.Object, skin: Skin | None, rig_name: str, rig: Dynamic) -> SkinEntry | None:
        if skin is None or len(skin.positions) != len(self._mesh.vertices):
            return None

        def weights() -> BoneWeights:
            used, indices = np.unique(skin.groups, return_inverse=True)
            names = tuple(obj.vertex_groups[int(group)].name for group in used)
            # A second armature's bones are not this one's.
            is_own = np.array([name in rig.data.bones for name in names], bool)
            rests = matrix_of([rig.data.bones[name].matrix_local for name in names if name in rig.data.bones])
            kept, shares = is_own[indices], skin.weights / skin.totals[skin.vertices]
            own = tuple(name for name in names if name in rig.data.bones)
            columns = (np.cumsum(is_own) - 1)[indices[kept]]
            return BoneWeights(own, rests, skin.vertices[kept], columns, shares[kept])

        arrays = (array.astype(np.int32) for array in (skin.vertices, skin.groups))
        key = digest(*arrays, skin.weights.astype(np.float32), obj.vertex_groups.keys())
        self._sources[key] = weights
        deformers = [m for m in dynamic(obj).modifiers if m.type == "ARMATURE" and m.object == rig]
        return SkinEntry(key, self.points, rig_name, any(m.use_deform_preserve_volume for m in deformers))

    @cached_property
    def used_slots(self) -> list[int]:
        indices = self._mesh.attributes.get("material_index") if len(self._mesh.polygons) else None
        return np.unique(read_attribute(indices)).tolist() if indices else [0]

    def _corners(self) -> Ints:
        return (
            read_attribute(self._mesh.attributes[".corner_vert"])
            if len(self._mesh.loops)
            else np.empty(0, int)
        )

    def _layer(self, name: str) -> LayerValues:
        attribute, corners = self._mesh.attributes[name], self._corners()
        values = np.nan_to_num(read_attribute(attribute), posinf=0, neginf=0)
        values = values.reshape(len(values), -1).astype(np.float32, copy=False)
        values = values[corners] if attribute.domain == "POINT" else values
        return LayerValues(self.positions()[corners], values, len(corners))


def layers_written_by(obj: Dynamic) -> set[str]:
    """The UV maps, colour attributes and other attributes that its modifiers may fill."""
    uv_maps, names = obj.data.uv_layers, set()
    for modifier in (modifier for modifier in obj.modifiers if modifier.show_render):
        if modifier.type in ("UV_PROJECT", "UV_WARP") and len(uv_maps):
            names.add(modifier.uv_layer or uv_maps.active.name)
        elif modifier.type == "DATA_TRANSFER":
            kinds = " ".join((*modifier.data_types_loops, *modifier.data_types_verts))
            names.update(
                uv_maps.keys() * ("UV" in kinds), obj.data.color_attributes.keys() * ("COL" in kinds)
            )
        elif modifier.type == "NODES":
            nodes = (node for tree in with_groups(modifier.node_group) for node in tree.nodes)
            stores: list[Dynamic] = [
                n.inputs["Name"] for n in nodes if n.type == "STORE_NAMED_ATTRIBUTE" and not n.mute
            ]
            names.update(socket.default_value for socket in stores if not socket.is_linked)
            if any(socket.is_linked for socket in stores):
                names.update(v for v in compat.node_modifier_inputs(modifier).values() if isinstance(v, str))
    return names


def key_points(key: bpy.types.ShapeKey) -> Floats:
    return read(key.points, "co", np.float32, 3)


def group_weights(obj: bpy.types.Object, names: set[str]) -> dict[str, Floats]:
    """(vertices, 1) for each of these vertex groups that it has."""
    groups = {group.index: group.name for group in obj.vertex_groups if group.name in names}
    masks = {name: np.zeros((len(obj.data.vertices), 1), np.float32) for name in groups.values()}
    table = weight_table(obj.data) if groups else np.empty((0, 3))
    for index, name in groups.items():
        rows = table[table[:, 1] == index]
        masks[name][rows[:, 0].astype(np.intp)] = rows[:, 2:]
    return dict(masks)


def _offsets(key: bpy.types.ShapeKey, mask: Floats | float) -> KeyOffsets:
    return KeyOffsets(np.nan_to_num((key_points(key) - key_points(key.relative_key)) * mask))


def _layer_names(mesh: Dynamic) -> tuple[list[str], list[str], list[str]]:
    uv_maps, colors = mesh.uv_layers.keys(), mesh.color_attributes.keys()
    custom = [
        name
        for name, each in mesh.attributes.items()
        if name.startswith("_") and name not in (*uv_maps, *colors)
        if each.domain in ("POINT", "CORNER") and each.data_type in ATTRIBUTE_LAYOUTS
    ]
    return uv_maps, colors, sorted(custom)


def _drawn_layers(mesh: Dynamic, materials: tuple[Material, ...]) -> set[str]:
    nodes = [node for material in materials for node in material.nodes]
    drawn = {node.settings[key] for node in nodes for key in _NAMING if key in node.settings}
    if any(node.texture or node.kind in ("ShaderNodeTexCoord", "ShaderNodeUVMap") for node in nodes):
        drawn |= {layer.name for layer in mesh.uv_layers if layer.active_render}
    if any(node.kind == "ShaderNodeVertexColor" and not node.settings.get("layer_name") for node in nodes):
        drawn.add(mesh.attributes.default_color_name)
    return drawn
