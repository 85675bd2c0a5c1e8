"""Materials as plain graphs: only the nodes that reach the output, with groups and reroutes dissolved."""

from collections.abc import Iterator
from dataclasses import field
from functools import cached_property
from typing import Any, NamedTuple

from ..io.digest import digest, hashed_as
from ..lazy_dataclass import dataclass

PRINCIPLED = "ShaderNodeBsdfPrincipled"
CULLING = "use_backface_culling"
MATERIAL_SETTINGS: dict[str, tuple[str, object, bool]] = {
    "displacement_method": ("Displacement", "BUMP", False),
    CULLING: ("Backface Culling", False, False),
    "use_transparent_shadow": ("Transparent Shadows", True, False),
    "surface_render_method": ("Render Method", "DITHERED", True),
    "use_backface_culling_shadow": ("Shadow Backface Culling", False, True),
    "use_transparency_overlap": ("Transparency Overlap", True, True),
    "use_raytrace_refraction": ("Raytraced Transmission", False, True),
    "thickness_mode": ("Thickness", "SPHERE", True),
}
"""Those that can show: the label, the default, and whether it is for EEVEE alone."""

_WORLD_OUTPUTS = {
    "ShaderNodeNewGeometry": {"Position", "Normal", "Tangent", "True Normal", "Incoming"},
    "ShaderNodeTexCoord": {"Camera", "Window", "Reflection"},
    "ShaderNodeObjectInfo": {"Location"},
    "ShaderNodeCameraData": {"View Vector", "View Z Depth", "View Distance"},
    "ShaderNodeVectorTransform": {"Vector"},
    "ShaderNodeLightPath": {"Ray Length"},
}
_SAMPLED_NODES = {"ShaderNodeAmbientOcclusion", "ShaderNodeBevel", "ShaderNodeSubsurfaceScattering"}
_OBJECT_NODES = {"ShaderNodeObjectInfo", "ShaderNodeAttribute", "ShaderNodeTexCoord"}
_NO_PATTERN = {"ShaderNodeTexImage", "ShaderNodeTexCoord"}
_EEVEE_NODES = {"ShaderNodeShaderToRGB", "ShaderNodeEeveeSpecular"}
_COLORS = ("Base Color", "Color")
_GLASS_NODES = {"ShaderNodeBsdfGlass", "ShaderNodeBsdfRefraction"}
_MIRROR_NODES = {*_GLASS_NODES, "ShaderNodeBsdfAnisotropic", "ShaderNodeBsdfGlossy", "ShaderNodeBsdfMetallic"}
_POLISHED = 0.2


@hashed_as("Link", "node", "output")
class Link(NamedTuple):
    node: int
    """Index into the material's nodes."""
    output: str


@dataclass(frozen=True)
class Texture:
    name: str
    """The file's name, or the image's own where it has no file."""
    image: str
    """The name of the image in Blender."""
    path: str
    """As it is written in the .blend."""
    source: str
    colorspace: str
    alpha_mode: str
    packed: bool
    missing: bool
    content: str
    """A digest of the pixels' source; empty where it was not asked for or cannot be known."""
    library: str = ""
    """The path of the library that the image is linked from."""


@dataclass(frozen=True)
class Node:
    kind: str
    """Blender's `bl_idname`."""
    label: str
    """The kind as the Add menu names it."""
    name: str
    settings: dict[str, Any]
    inputs: dict[str, Any]
    """A Link or a constant, by socket identifier."""
    texture: Texture | None = None
    group: str = field(default="", compare=False)
    """The outermost node group that holds it."""

    def may_differ_from(self, socket: str, value: float) -> bool:
        return bool(self.inputs.get(socket, value) != value)


@dataclass(frozen=True, eq=False)
class Material:
    name: str
    nodes: tuple[Node, ...]
    """The output comes first."""
    settings: dict[str, Any] = field(default_factory=dict)
    has_eevee_output: bool = False
    """Whether a surface is connected for EEVEE alone. The nodes are those that Cycles uses."""
    eevee_nodes: tuple[Node, ...] = ()
    """Those of that surface."""
    full_name: str = ""
    """With its library. Empty for one that is in no open file."""

    @cached_property
    def digest(self) -> str:
        """Blind to names, to node positions and to where the textures are stored."""
        nodes = [
            (node.kind, node.settings, node.inputs, _appearance(node.texture))
            for node in (*self.nodes, *self.eevee_nodes)
        ]
        return digest(nodes, self.settings)

    @cached_property
    def textures(self) -> list[Texture]:
        return [node.texture for node in self.nodes if node.texture]

    def nodes_of(self, *kinds: str) -> list[Node]:
        return [node for node in self.nodes if node.kind in kinds]

    def links(self) -> Iterator[Link]:
        for node in self.nodes:
            yield from (value for value in node.inputs.values() if isinstance(value, Link))

    @cached_property
    def object_links(self) -> tuple[Link, ...]:
        """Those that may bring in values of the object."""
        return tuple(link for link in self.links() if self.nodes[link.node].kind in _OBJECT_NODES)

    def feeds(self, socket: str) -> bool:
        """Whether anything is plugged into this socket of the output."""
        return bool(self.nodes) and isinstance(self.nodes[0].inputs.get(socket), Link)

    @cached_property
    def has_alpha(self) -> bool:
        return (
            bool(self.nodes_of("ShaderNodeBsdfTransparent"))
            or any(node.may_differ_from("Alpha", 1.0) for node in self.nodes_of(PRINCIPLED))
            or self.feeds("Volume")
        )

    @cached_property
    def is_see_through(self) -> bool:
        glassy = any(node.may_differ_from("Transmission Weight", 0.0) for node in self.nodes_of(PRINCIPLED))
        return self.has_alpha or glassy or bool(self.nodes_of(*_GLASS_NODES))

    @property
    def is_polished(self) -> bool:
        """Whether it shows a sharp image of its surroundings, and next to nothing of a small lamp."""
        clear = [
            node
            for node in self.nodes_of(PRINCIPLED)
            if node.may_differ_from("Metallic", 0.0) or node.may_differ_from("Transmission Weight", 0.0)
        ]
        roughness = (node.inputs.get("Roughness") for node in (*clear, *self.nodes_of(*_MIRROR_NODES)))
        return any(isinstance(value, float) and value < _POLISHED for value in roughness)

    @cached_property
    def is_grainy(self) -> bool:
        """Whether Cycles draws it with random numbers, even under one sharp light."""
        scatters = any(node.may_differ_from("Subsurface Weight", 0.0) for node in self.nodes_of(PRINCIPLED))
        return self.has_alpha or scatters or bool(self.nodes_of(*_SAMPLED_NODES))

    @cached_property
    def is_world_mapped(self) -> bool:
        """Whether its look depends on where in the world the object or the camera stands."""
        return any(
            link.output in _WORLD_OUTPUTS.get(self.nodes[link.node].kind, ()) for link in self.links()
        ) or any(
            "WORLD" in node.settings.get("space", "") or "object" in node.settings for node in self.nodes
        )

    @property
    def is_procedural(self) -> bool:
        return any(
            node.kind.startswith("ShaderNodeTex") and node.kind not in _NO_PATTERN for node in self.nodes
        )

    @property
    def needs_eevee(self) -> bool:
        is_for_eevee_alone = self.has_eevee_output and not self.feeds("Surface")
        return is_for_eevee_alone or any(
            node.kind in _EEVEE_NODES for node in (*self.nodes, *self.eevee_nodes)
        )

    @property
    def paint(self) -> tuple[float, float, float] | None:
        """Its linear colour, if it is one shader with nothing plugged in."""
        color = len(self.nodes) == 2 and next(filter(None, map(self.nodes[1].inputs.get, _COLORS)), None)
        return (color[0], color[1], color[2]) if color and not self.eevee_nodes else None

    @property
    def glow(self) -> tuple[float, float, float] | None:
        """The colour that such a shader emits beside its paint."""
        if not self.paint or not self.nodes[1].inputs.get("Emission Strength"):
            return None
        red, green, blue, *_ = self.nodes[1].inputs["Emission Color"]
        return (red, green, blue) if red or green or blue else None

    @property
    def displaces(self) -> bool:
        return self.feeds("Displacement") and self.settings.get("displacement_method", "BUMP") != "BUMP"


def _appearance(texture: Texture | None) -> tuple[object, ...] | None:
    return (texture.content, texture.missing, texture.colorspace, texture.alpha_mode) if texture else None
