"""Injects the defects of Nantes 2011 (section 4.6) into the worker's copy of a file, and adds clutter."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import bpy
import bmesh
import numpy as np

from ...core.geometry.arrays import Floats
from .. import compat

_NAME = "SceneProof defect"
_COLOR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color", "EMISSION": "Color"}
_SPECULAR_INPUTS = {
    "BSDF_PRINCIPLED": ("Specular IOR Level", "Coat Weight"),
    "BSDF_GLOSSY": ("Color",),
    "BSDF_ANISOTROPIC": ("Color",),
}
DEFORMABLE = ("MESH", "CURVE", "FONT", "SURFACE")


class Displacer:
    """Moves each vertex along its normal by near-Gaussian white noise, after all other modifiers."""

    def __init__(self, obj: Any, undo: contextlib.ExitStack) -> None:
        tree = bpy.data.node_groups.new(_NAME, "GeometryNodeTree")
        for side in ("INPUT", "OUTPUT"):
            tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
        new, link = tree.nodes.new, tree.links.new

        def vector_math(operation: str, first: Any) -> Any:
            node = new("ShaderNodeVectorMath")
            node.operation = operation
            link(first, node.inputs[0])
            return node

        noise = new("ShaderNodeTexWhiteNoise")
        noise.noise_dimensions = "4D"
        link(new("GeometryNodeInputPosition").outputs[0], noise.inputs["Vector"])
        centred = vector_math("SUBTRACT", noise.outputs["Color"])
        centred.inputs[1].default_value = (0.5, 0.5, 0.5)
        summed = vector_math("DOT_PRODUCT", centred.outputs[0])
        offset = vector_math("SCALE", new("GeometryNodeInputNormal").outputs[0])
        link(summed.outputs["Value"], offset.inputs["Scale"])
        real, moved = new("GeometryNodeRealizeInstances"), new("GeometryNodeSetPosition")
        link(new("NodeGroupInput").outputs[0], real.inputs[0])
        link(real.outputs[0], moved.inputs["Geometry"])
        link(offset.outputs[0], moved.inputs["Offset"])
        link(moved.outputs[0], new("NodeGroupOutput").inputs[0])
        self._seed, self._weights = noise.inputs["W"], summed.inputs[1]
        self._scale = np.abs(np.array(obj.matrix_world.to_scale())).mean()
        modifier = obj.modifiers.new(_NAME, "NODES")
        modifier.node_group = tree
        undo.callback(obj.modifiers.remove, modifier)
        self.set(0, 0)

    def set(self, deviation: float, seed: float) -> None:
        """`deviation` is the standard one, in world units."""
        # The sum of three uniform numbers has a standard deviation of one half.
        self._weights.default_value = (2 * deviation / self._scale,) * 3
        self._seed.default_value = seed


@contextlib.contextmanager
def swapped_texture(material: Any, random: np.random.Generator) -> Iterator[None]:
    """Blotches of two random colours take the place of the material's colour. Its alpha stays."""
    with contextlib.ExitStack() as undo:
        colors, scale = random.uniform(0, 1, (2, 3)) ** 2.2, random.uniform(4, 30)
        for tree, node in _shaders(material.node_tree):
            if node.type in _COLOR_INPUTS:
                socket = node.inputs[_COLOR_INPUTS[node.type]]
                _unlink(tree, socket, undo)
                noise, ramp = tree.nodes.new("ShaderNodeTexNoise"), tree.nodes.new("ShaderNodeValToRGB")
                undo.callback(tree.nodes.remove, noise)
                undo.callback(tree.nodes.remove, ramp)
                noise.inputs["Scale"].default_value = scale
                for stop, position, color in zip(ramp.color_ramp.elements, (0.4, 0.6), colors, strict=True):
                    stop.position, stop.color = position, (*color, 1)
                tree.links.new(noise.outputs[0], ramp.inputs[0])
                tree.links.new(ramp.outputs[0], socket)
        yield


@contextlib.contextmanager
def lost_specular(materials: Sequence[Any]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for tree, node in (pair for material in materials for pair in _shaders(material.node_tree)):
            for socket in (node.inputs[name] for name in _SPECULAR_INPUTS.get(node.type, ())):
                _unlink(tree, socket, undo)
                is_color = socket.type == "RGBA"
                before = tuple(socket.default_value) if is_color else socket.default_value
                undo.callback(setattr, socket, "default_value", before)
                socket.default_value = (0, 0, 0, 1) if is_color else 0
        yield


class Clutter:
    """Coloured blocks and balls that hide parts of an object, stand behind it and cast shadows on it."""

    def __init__(self, scene: Any, count: int, undo: contextlib.ExitStack) -> None:
        material = bpy.data.materials.new(_NAME)
        tree = compat.enable_nodes(material)
        shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
        tree.links.new(tree.nodes.new("ShaderNodeObjectInfo").outputs["Color"], shader.inputs["Base Color"])
        self._props = []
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


def _shaders(tree: Any) -> list[tuple[Any, Any]]:
    nested = (
        pair for node in tree.nodes if getattr(node, "node_tree", None) for pair in _shaders(node.node_tree)
    )
    return list(dict.fromkeys([*((tree, node) for node in tree.nodes), *nested]))


def _unlink(tree: Any, socket: Any, undo: contextlib.ExitStack) -> None:
    for link in list(socket.links):
        undo.callback(tree.links.new, link.from_socket, socket)
        tree.links.remove(link)
