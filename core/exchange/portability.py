"""Which nodes of a material Blender's exporters leave behind.

None of them evaluates nodes. Each looks for a few patterns around a Principled BSDF, and ignores the rest.
"""

from collections.abc import Mapping

from ..lazy_dataclass import dataclass
from ..scene.material_graph import PRINCIPLED, Link, Material, Node
from ..scene.shader_flow import IMAGE, NORMAL_MAP, SEPARATORS, constant, live_links

FORMATS = {"gltf": "glTF", "fbx": "FBX", "usd": "USD", "obj": "OBJ"}
SELECTION_OPTIONS = ("use_selection", "selected_objects_only", "export_selected_objects")
"""What each exporter calls its switch for selected objects only."""

_BASICS = {"Base Color", "Roughness", "Metallic", "Alpha", "Normal", "Emission Color", "Specular IOR Level"}
_TEXTURED_INPUTS = {
    "gltf": {
        *_BASICS, "Specular Tint", "Transmission Weight", "Coat Weight", "Coat Roughness", "Coat Normal",
        "Sheen Tint", "Sheen Roughness",
    },
    "fbx": {*_BASICS, "Emission Strength"},
    # Only newer exporters write transmission.
    "usd": {*_BASICS, "IOR", "Coat Weight", "Coat Roughness", "Transmission Weight"} - {"Specular IOR Level"},
    "obj": {*_BASICS, "Sheen Weight"},
}  # fmt: skip
# The glTF exporter has elaborate patterns of its own for these, which its importer builds.
_GLTF_OWN_PATTERNS = ("Anisotropic", "Anisotropic Rotation", "Tangent", "Thin Film Thickness")
_UNLIT_SHADERS = (
    "ShaderNodeEmission",
    "ShaderNodeBackground",
    "ShaderNodeBsdfTransparent",
    "ShaderNodeLightPath",
)
_COLOR_SHADERS = {"gltf": _UNLIT_SHADERS, "usd": ("ShaderNodeBsdfDiffuse",)}
_CONSTANTS = ("ShaderNodeRGB", "ShaderNodeValue")
_VERTEX_COLOURS = ("ShaderNodeVertexColor", "ShaderNodeAttribute")
_ALPHA_CLIPS = ("ROUND", "GREATER_THAN", "LESS_THAN", "SUBTRACT")


@dataclass(frozen=True)
class LostNode:
    node: Node
    socket: str
    """The shader input that it feeds, such as "Base Color"; "Surface" for a shader."""
    is_walled_off: bool = False
    """Whether it is in a node group, which the exporter does not enter."""

    @property
    def label(self) -> str:
        """What of it is lost."""
        node = self.node
        if self.is_walled_off:
            return f"group '{node.group}'"
        if node.kind == IMAGE and (projection := node.settings.get("projection", "FLAT")) != "FLAT":
            return f"{projection.title()} projection of the {node.label}"
        is_tangent = node.kind == NORMAL_MAP and node.settings["space"] == "TANGENT"
        return f"Strength of the {node.label}" if is_tangent else node.label


def format_of(suffix: str) -> str:
    """The key in FORMATS for a file suffix or a format's name, such as ".glb" or "usdz"."""
    name = suffix.lower().removeprefix(".")
    return "gltf" if name == "glb" else "usd" if name.startswith("usd") else name


def is_recentred(options: Mapping[str, object]) -> bool:
    """Whether glTF's exporter moves a collection to the origin. Newer ones have a menu for the switch."""
    has_centre = options.get("collection_center_mode", "WORLD_ORIGIN") != "WORLD_ORIGIN"
    return bool(options.get("collection") and (has_centre or options.get("at_collection_center")))


def lost_nodes(material: Material, target: str) -> list[LostNode]:
    """The nodes that affect the surface but will not in the export, nearest to the output first."""
    walk = _Walk(material, format_of(target))
    for socket, link in live_links(material, material.nodes[0]) if material.nodes else ():
        walk.output(socket, link)
    lost = ((material.nodes[index], socket) for index, socket in walk.lost)
    return [LostNode(node, socket, walk.is_walled_off(node)) for node, socket in lost]


class _Walk:
    def __init__(self, material: Material, target: str) -> None:
        self._material, self._target = material, target
        self._seen: set[tuple[Link, str]] = set()
        self.lost: dict[tuple[int, str], None] = {}

    def is_walled_off(self, node: Node) -> bool:
        return bool(node.group) and self._target != "gltf"

    def output(self, socket: str, link: Link) -> None:
        kind = self._material.nodes[link.node].kind
        if socket == "Surface":
            self._shader(link)
        elif (self._target, kind) == ("usd", "ShaderNodeDisplacement"):
            self._inputs(link, socket)
        elif (self._target, kind) != ("gltf", "ShaderNodeVolumeAbsorption") and socket != "Thickness":
            self.lost[link.node, socket] = None

    def _shader(self, link: Link) -> None:
        node, is_gltf = self._material.nodes[link.node], self._target == "gltf"
        links = dict(live_links(self._material, node))
        if self.is_walled_off(node):
            self.lost[link.node, "Surface"] = None
        elif node.kind == PRINCIPLED:
            for socket, source in links.items():
                if is_gltf and socket in _GLTF_OWN_PATTERNS:
                    continue
                is_constant = self._material.nodes[source.node].kind in _CONSTANTS
                if socket in _TEXTURED_INPUTS[self._target] or is_constant:
                    self._value(source, socket)
                else:
                    self.lost[source.node, socket] = None
        elif node.kind in _COLOR_SHADERS.get(self._target, ()):
            self._inputs(link, "Color")
        elif is_gltf and self._is_gltf_blend(node, links):
            for socket, source in links.items():
                if socket != "Fac":
                    self._shader(source)
                elif self._material.nodes[source.node].kind != "ShaderNodeLightPath":
                    self._value(source, "Alpha")
        elif is_gltf and node.kind in (IMAGE, *_CONSTANTS, *_VERTEX_COLOURS):
            self._value(link, "Base Color")
        else:
            self.lost[link.node, "Surface"] = None

    def _is_gltf_blend(self, node: Node, links: dict[str, Link]) -> bool:
        """An Emission added to a Principled BSDF, or the mixes that make a material unlit."""
        kinds = [self._material.nodes[link.node].kind for name, link in links.items() if name != "Fac"]
        if node.kind == "ShaderNodeAddShader":
            return sorted(kinds) == [PRINCIPLED, "ShaderNodeEmission"]
        is_lit = any("Bsdf" in kind and kind not in _UNLIT_SHADERS for kind in kinds)
        is_unlit = not is_lit and "ShaderNodeBsdfTransparent" in kinds
        return node.kind == "ShaderNodeMixShader" and is_unlit

    def _inputs(self, link: Link, socket: str) -> None:
        for _, source in live_links(self._material, self._material.nodes[link.node]):
            self._value(source, socket)

    def _value(self, link: Link, socket: str) -> None:
        if (link, socket) in self._seen:
            return
        self._seen.add((link, socket))
        node = self._material.nodes[link.node]
        if self.is_walled_off(node) or not self._carries(node, socket):
            self.lost[link.node, socket] = None
        if node.kind == IMAGE:
            self._coordinates(node.inputs.get("Vector"), socket)
        elif not node.kind.startswith("ShaderNodeTex"):
            self._inputs(link, socket)

    def _carries(self, node: Node, socket: str) -> bool:
        if node.kind == IMAGE:
            return bool(node.settings.get("projection", "FLAT") == "FLAT")
        if node.kind == NORMAL_MAP:
            is_scaled = self._target == "usd" and constant(self._material, node.inputs["Strength"]) != 1
            return node.settings["space"] == "TANGENT" and not is_scaled
        if self._target in ("fbx", "obj"):
            return False
        if node.kind in SEPARATORS:
            return bool(node.settings.get("mode", "RGB") == "RGB")
        operation = node.settings.get("operation") or node.settings.get("blend_type")
        clips_alpha = socket == "Alpha" and operation in _ALPHA_CLIPS
        if self._target == "usd":
            is_scaled = node.kind == "ShaderNodeVectorMath" and operation == "MULTIPLY_ADD"
            return is_scaled or node.kind == "ShaderNodeAttribute" or clips_alpha
        if node.kind in _VERTEX_COLOURS:
            return socket in ("Base Color", "Color", "Alpha")
        if node.kind == "ShaderNodeMath":
            return operation == "MULTIPLY" or clips_alpha
        if node.kind == "ShaderNodeMix" and operation == "MULTIPLY":
            return constant(self._material, node.inputs["Factor_Float"]) == 1 and self._images_under(node) < 2
        return node.kind in _CONSTANTS

    def _images_under(self, node: Node) -> int:
        links = (link for _, link in live_links(self._material, node))
        return sum(self._material.nodes[link.node].kind == IMAGE for link in links)

    def _coordinates(self, vector: object, socket: str) -> None:
        if not isinstance(vector, Link):
            return
        node = self._material.nodes[vector.node]
        if node.kind == "ShaderNodeMapping":
            self._coordinates(node.inputs["Vector"], socket)
        elif node.kind not in ("ShaderNodeUVMap", "ShaderNodeAttribute") and vector.output != "UV":
            self.lost[vector.node, socket] = None
