"""An export as it is written, before an importer has repaired it."""

import enum
from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from typing import NamedTuple

from ..baseline.layout import Comparison
from ..lazy_dataclass import dataclass
from .animation_setup import PLACE, VISIBILITY, plain_name
from .round_trip import RoundTrip

_ASPECTS = {
    (PLACE,): "translation rotation scale matrix Lcl_Translation Lcl_Rotation Lcl_Scaling xformOp",
    (VISIBILITY,): "visible visibility Visibility",
    ("lens",): "yfov xmag ymag FocalLength FieldOfView focalLength horizontalAperture",
    ("shift",): "horizontalApertureOffset verticalApertureOffset",
    ("clip",): "znear zfar clippingRange",
    ("focus",): "FocusDistance focusDistance",
    ("aperture",): "fStop",
    ("power",): "intensity Intensity exposure",
    ("color",): "color Color colorTemperature",
    ("cone",): "innerConeAngle outerConeAngle softness",
    ("size",): "radius width height",
    ("size", "cone"): "angle",
    ("range",): "range",
    ("mapping",): "KHR_texture_transform",
    ("Base Color", "Color", "Alpha"): "baseColorFactor",
    ("Base Color", "Color"): "DiffuseColor diffuseColor",
    ("Alpha",): "alphaCutoff TransparencyFactor opacity",
    ("Metallic",): "metallicFactor ReflectionFactor metallic",
    ("Roughness",): "roughnessFactor Shininess roughness",
    ("Emission Color", "Emission Strength", "Color", "Strength"): (
        "emissiveFactor emissiveStrength EmissiveColor EmissiveFactor emissiveColor"
    ),
    ("Normal",): "normalTexture",
    ("IOR",): "ior",
    ("Transmission Weight",): "transmissionFactor",
    ("Specular IOR Level", "Specular Tint"): "specularFactor specularColorFactor",
    ("Coat Weight",): "clearcoatFactor",
    ("Coat Roughness",): "clearcoatRoughnessFactor",
    ("Coat Normal",): "clearcoatNormalTexture",
    ("Sheen Weight", "Sheen Tint"): "sheenColorFactor",
    ("Sheen Roughness",): "sheenRoughnessFactor",
    ("Anisotropic",): "anisotropyStrength",
    ("Anisotropic Rotation",): "anisotropyRotation",
    ("Color", "Density"): "attenuationColor attenuationDistance",
}
"""What glTF, FBX and USD call the channels that carry each aspect of an animated property."""
_BY_CHANNEL = {name: aspects for aspects, names in _ASPECTS.items() for name in names.split()}


class Channel(NamedTuple):
    is_material: bool
    owner: str
    """The plain name of the material, or of the object that holds a lamp or a camera."""
    aspect: str


def channels_of(is_material: bool, owner: str | None, *path: str) -> list[Channel]:
    """The first word of the `path` that names an aspect decides."""
    aspects = next(filter(None, (_BY_CHANNEL.get(word.strip().replace(" ", "_")) for word in path)), ())
    return [Channel(is_material, plain_name(owner or ""), aspect) for aspect in aspects]


@dataclass(frozen=True)
class WrittenClip:
    name: str
    start_seconds: float
    end_seconds: float
    nodes: tuple[str, ...]
    moves_joints: bool


class Blending(enum.Enum):
    NEEDED, NEEDLESS = enum.auto(), enum.auto()


@dataclass(frozen=True)
class WrittenMesh:
    nodes: tuple[str, ...]
    has_tangents: bool = False
    untangented: tuple[str, ...] = ()
    """Its materials with a normal map, on faces that have no tangents."""
    painted_set: int = 0
    """Where COLOR_0 is plain white, the first set that is not."""


@dataclass(frozen=True)
class WrittenFile:
    channels: dict[Channel, float] = field(default_factory=dict)
    """Those whose value changes, and how many seconds they last. Bones and meshes' places are left out."""
    clips: tuple[WrittenClip, ...] = ()
    """Where the format plays them from time zero."""
    blended: dict[str, Blending] = field(default_factory=dict)
    """The materials that are drawn with alpha blending."""
    meshes: tuple[WrittenMesh, ...] = ()
    rig_scales: dict[str, float] = field(default_factory=dict)
    """Of the node above each skeleton."""
    centimetres_per_unit: float = 100.0


@dataclass(frozen=True)
class ValidatorError:
    code: str
    message: str
    pointer: str
    node: str = ""
    """One that it concerns."""


@dataclass(frozen=True, eq=False)
class WrittenExport(Comparison):
    """The file is read only if a check asks."""

    needs_baseline = False

    trip: RoundTrip
    read: Callable[[], WrittenFile | None]
    validate: Callable[[], list[ValidatorError] | None]
    """None if the Khronos validator is not installed."""

    @cached_property
    def file(self) -> WrittenFile | None:
        """None if this Blender has nothing to read the format with."""
        return self.read()
