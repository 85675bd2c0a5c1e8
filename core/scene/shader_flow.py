"""Where the values in a material come from and where they end up."""

import enum
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from ..geometry.arrays import Floats
from ..lazy_dataclass import dataclass
from .material_graph import PRINCIPLED, Link, Material, Node

IMAGE = "ShaderNodeTexImage"
NORMAL_MAP = "ShaderNodeNormalMap"
SEPARATORS = ("ShaderNodeSeparateColor", "ShaderNodeSeparateRGB", "ShaderNodeSeparateXYZ")

_ENDS = (
    "Bsdf", "Emission", "Volume", "Output", "MixShader", "AddShader", "Subsurface", "Background",
    "EeveeSpecular", "NormalMap", "Bump", "Displacement", "NodeTex",
)  # fmt: skip
MIXES = {
    "ShaderNodeMixShader": ("Fac", "Shader", "Shader_001"),
    "ShaderNodeMixRGB": ("Fac", "Color1", "Color2"),
    "ShaderNodeMix": ("Factor_Float", "A_", "B_"),
}
# An input that counts for nothing while another is zero.
SWITCHED_BY = {
    PRINCIPLED: {
        "Emission Color": "Emission Strength",
        **dict.fromkeys(("Coat Roughness", "Coat Tint", "Coat Normal", "Coat IOR"), "Coat Weight"),
        **dict.fromkeys(("Sheen Roughness", "Sheen Tint"), "Sheen Weight"),
        **dict.fromkeys(("Subsurface Radius", "Subsurface Scale"), "Subsurface Weight"),
    },
    "ShaderNodeEmission": {"Color": "Strength"},
    "ShaderNodeBackground": {"Color": "Strength"},
    NORMAL_MAP: {"Color": "Strength"},
    "ShaderNodeBump": {"Height": "Strength"},
    "ShaderNodeDisplacement": {"Height": "Scale"},
}


class Route(enum.IntEnum):
    DIRECT = 0
    SCALED = 1
    """Split into channels, inverted or multiplied by a constant: the values keep their meaning."""
    REWORKED = 2


@dataclass(frozen=True)
class Connection:
    """One node's output, and the input of a shader, a normal map, a bump or a texture that it ends in."""

    source: Link
    end: int
    socket: str
    route: Route


@dataclass(frozen=True, eq=False)
class UvSource:
    name: str
    """Empty for the mesh's render UV map."""
    matrix: Floats | None
    """(2, 3), from the UV map to the texture; None where nodes distort it beyond knowing."""


def constant(material: Material, value: Any) -> Any:
    """An input's value, also if a Value or an RGB node gives it; None if it varies."""
    if not isinstance(value, Link):
        return value
    node = material.nodes[value.node]
    return node.settings["outputs"][0] if node.kind in ("ShaderNodeValue", "ShaderNodeRGB") else None


def live_links(material: Material, node: Node) -> Iterator[tuple[str, Link]]:
    """The linked inputs that have any effect."""
    dead: tuple[str, ...] = ()
    if node.kind in MIXES:
        factor, first, second = MIXES[node.kind]
        amount = constant(material, node.inputs.get(factor))
        replaces = amount == 1 and node.settings.get("blend_type", "MIX") == "MIX"
        unused = second if amount == 0 else first if replaces else None
        dead = tuple(name for name in node.inputs if unused in (name, name[:2]))
    switches = SWITCHED_BY.get(node.kind, {})
    for name, value in node.inputs.items():
        is_off = name in switches and constant(material, node.inputs.get(switches[name])) == 0
        if isinstance(value, Link) and name not in dead and not is_off:
            yield name, value


@lru_cache(maxsize=4096)
def feeds_of(material: Material) -> tuple[Connection, ...]:
    """Only what has an effect on the surface."""
    feeds: dict[Connection, None] = {}
    output = material.nodes[:1]
    pending = [
        Connection(link, 0, name, Route.DIRECT) for n in output for name, link in live_links(material, n)
    ]
    while pending:
        feed = pending.pop()
        if feed in feeds:
            continue
        feeds[feed] = None
        node = material.nodes[feed.source.node]
        for name, link in live_links(material, node):
            if any(word in node.kind for word in _ENDS):
                pending.append(Connection(link, feed.source.node, name, Route.DIRECT))
            else:
                route = Route.SCALED if _only_scales(material, node, name) else Route.REWORKED
                pending.append(Connection(link, feed.end, feed.socket, max(route, feed.route)))
    return tuple(feeds)


@lru_cache(maxsize=4096)
def live_nodes(material: Material) -> tuple[Node, ...]:
    return tuple(material.nodes[i] for i in sorted({feed.source.node for feed in feeds_of(material)}))


def uv_source(material: Material, node: Node) -> UvSource | None:
    """The UV map that places a texture node; None if something else does."""
    vector = node.inputs.get("Vector")
    if not isinstance(vector, Link):
        return UvSource("", np.eye(2, 3)) if node.kind == IMAGE else None
    matrix = np.eye(4)
    while (name := _uv_name(material, vector, any_attribute=node.kind == IMAGE)) is None:
        mapping = material.nodes[vector.node]
        step = _mapping_matrix(material, mapping) if mapping.kind == "ShaderNodeMapping" else None
        if step is None or not isinstance(mapping.inputs["Vector"], Link):
            names = _upstream_uv_names(material, vector)
            return UvSource(names[0], None) if names else None
        matrix, vector = matrix @ step, mapping.inputs["Vector"]
    is_flat = node.settings.get("projection", "FLAT") == "FLAT"
    return UvSource(name, matrix[:2, [0, 1, 3]] if is_flat else None)


def _only_scales(material: Material, node: Node, socket: str) -> bool:
    if node.kind in (*SEPARATORS, "ShaderNodeInvert"):
        return socket != "Fac"
    varying = [name for name, value in node.inputs.items() if constant(material, value) is None]
    operation = node.settings.get("operation") or node.settings.get("blend_type")
    return operation == "MULTIPLY" and varying == [socket] and not socket.startswith("Fac")


def _uv_name(material: Material, link: Link, any_attribute: bool = False) -> str | None:
    node = material.nodes[link.node]
    if node.kind == "ShaderNodeUVMap":
        return str(node.settings["uv_map"])
    if node.kind == "ShaderNodeAttribute" and node.settings["attribute_type"] == "GEOMETRY":
        name = str(node.settings["attribute_name"])
        return name if "uv" in name.lower() or (name and any_attribute) else None
    return "" if (node.kind, link.output) == ("ShaderNodeTexCoord", "UV") else None


def _upstream_uv_names(material: Material, start: Link) -> list[str]:
    """Empty if other coordinates are mixed in, since those still place the texture."""
    names, reached = [], [start]
    for link in reached:
        node = material.nodes[link.node]
        if (name := _uv_name(material, link)) is not None:
            names.append(name)
        elif node.kind in ("ShaderNodeTexCoord", "ShaderNodeNewGeometry"):
            return []
        reached += [source for _, source in live_links(material, node) if source not in reached]
    return names


def _mapping_matrix(material: Material, node: Node) -> Floats | None:
    values = [constant(material, node.inputs.get(name, 0.0)) for name in ("Location", "Rotation", "Scale")]
    if any(value is None for value in values):
        return None
    location, angles, scale = (np.resize(np.array(value, float), 3) for value in values)
    matrix = np.diag([*scale, 1.0])
    for axis, angle in enumerate(angles):
        turn, (a, b) = np.eye(4), ((axis + 1) % 3, (axis + 2) % 3)
        turn[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
        matrix = turn @ matrix
    matrix[:3, 3] = location
    if not np.isfinite(matrix).all():
        return None
    return np.linalg.pinv(matrix) if node.settings["vector_type"] == "TEXTURE" else matrix
