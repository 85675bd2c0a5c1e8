"""Injects the defects of Nantes 2011 (section 4.6) into the worker's copy of a file, and adds clutter."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial

import bpy
import bmesh
import numpy as np

from ...core.geometry.arrays import Floats
from .. import compat
from ..rna import Dynamic
from ..scene.object_references import with_groups
from .node_building import add_node, add_nodes_modifier
from .overrides import Overrides

_NAME, _VECTOR_MATH = "SceneProof defect", "ShaderNodeVectorMath"
_COLOR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color", "EMISSION": "Color"}
_SPECULAR_INPUTS = {
    "BSDF_PRINCIPLED": ("Specular IOR Level", "Coat Weight"),
    "BSDF_GLOSSY": ("Color",),
    "BSDF_ANISOTROPIC": ("Color",),
}
DEFORMABLE = ("MESH", "CURVE", "FONT", "SURFACE")


class Displacer:
    """Moves each vertex along its normal by near-Gaussian white noise, after all other modifiers."""

    def __init__(self, obj: bpy.types.Object, undo: contextlib.ExitStack) -> None:
        undo.callback(obj.modifiers.remove, modifier := add_nodes_modifier(obj, _NAME))
        new = partial(add_node, modifier.node_group)
        noise = new("ShaderNodeTexWhiteNoise", {0: new("GeometryNodeInputPosition")}, noise_dimensions="4D")
        centred = new(_VECTOR_MATH, {0: noise.outputs["Color"], 1: (0.5, 0.5, 0.5)}, operation="SUBTRACT")
        summed = new(_VECTOR_MATH, {0: centred}, operation="DOT_PRODUCT")
        normal = new("GeometryNodeInputNormal")
        offset = new(_VECTOR_MATH, {0: normal, "Scale": summed.outputs["Value"]}, operation="SCALE")
        real = new("GeometryNodeRealizeInstances", {0: new("NodeGroupInput")})
        new("NodeGroupOutput", {0: new("GeometryNodeSetPosition", {"Geometry": real, "Offset": offset})})
        self._seed, self._weights = noise.inputs["W"], summed.inputs[1]
        self._scale = np.abs(np.array(obj.matrix_world.to_scale())).mean()
        self.set(0, 0)

    def set(self, deviation: float, seed: float) -> None:
        """`deviation` is the standard one, in world units."""
        # The sum of three uniform numbers has a standard deviation of one half.
        self._weights.default_value = (2 * deviation / self._scale,) * 3
        self._seed.default_value = seed


@contextlib.contextmanager
def swapped_texture(material: bpy.types.Material, random: np.random.Generator) -> Iterator[None]:
    """Blotches of two random colours take the place of the material's colour. Its alpha stays."""
    with Overrides() as undo:
        colors, scale = random.uniform(0, 1, (2, 3)) ** 2.2, random.uniform(4, 30)
        for node in _nodes_of(material):
            if node.type in _COLOR_INPUTS:
                tree, socket = node.id_data, _unlinked(node.inputs[_COLOR_INPUTS[node.type]], undo)
                noise = undo.add_node(tree, "ShaderNodeTexNoise", {"Scale": scale})
                ramp = undo.add_node(tree, "ShaderNodeValToRGB", {0: noise})
                for stop, position, color in zip(ramp.color_ramp.elements, (0.4, 0.6), colors, strict=True):
                    stop.position, stop.color = position, (*color, 1)
                tree.links.new(ramp.outputs[0], socket)
        yield


@contextlib.contextmanager
def lost_specular(materials: Sequence[bpy.types.Material]) -> Iterator[None]:
    with Overrides() as undo:
        for node in _nodes_of(*materials):
            for socket in (
                _unlinked(node.inputs[name], undo) for name in _SPECULAR_INPUTS.get(node.type, ())
            ):
                undo.override(socket, default_value=(0, 0, 0, 1) if socket.type == "RGBA" else 0)
        yield


class Clutter:
    """Coloured blocks and balls that hide parts of an object, stand behind it and cast shadows on it."""

    def __init__(self, scene: bpy.types.Scene, count: int, undo: contextlib.ExitStack) -> None:
        material = bpy.data.materials.new(_NAME)
        tree = compat.enable_nodes(material)
        shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
        tree.links.new(tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"], shader.inputs["Base Color"])
        self._props: list[Dynamic] = []
        for index in range(count):
            shape, mesh = bmesh.new(), bpy.data.meshes.new(_NAME)
            if index % 2:
                bmesh.ops.create_icosphere(shape, subdivisions=2, radius=0.5)
            else:
                bmesh.ops.create_cube(shape, size=1)
            shape.to_mesh(mesh)
            shape.free()
            mesh.materials.append(material)
            self._props.append(bpy.data.objects.new(_NAME, mesh))
            scene.collection.objects.link(self._props[-1])
            undo.callback(bpy.data.objects.remove, self._props[-1])

    def place(self, places: Floats, sizes: Floats, random: np.random.Generator) -> None:
        for prop, place, size in zip(self._props, places, sizes, strict=True):
            prop.location, prop.scale = place, size * random.uniform(0.4, 1.6, 3)
            prop.rotation_euler, prop.color = random.uniform(0, np.pi, 3), (*random.uniform(0, 1, 3) ** 2, 1)


def _nodes_of(*materials: bpy.types.Material) -> list[Dynamic]:
    return [node for tree in with_groups(*(m.node_tree for m in materials)) for node in tree.nodes]


def _unlinked(socket: Dynamic, undo: Overrides) -> Dynamic:
    for link in socket.links:
        undo.unlink(link)
    return socket
