"""Renders of today's object in other materials: the approved ones, or today's with approved texels."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import field

from ..geometry.arrays import Floats
from ..lazy_dataclass import dataclass
from ..scene.material_graph import Material, Texture
from .texels import Texels


@dataclass(frozen=True, eq=False)
class Outfit:
    """What stands in for one of today's materials."""

    material: Material
    graph: Material
    images: Mapping[str, Texels] = field(default_factory=dict)
    """By `texel_key`, those that are not taken from the open file. The first tile serves for all."""


@dataclass(frozen=True, eq=False)
class Aim:
    """A perspective view, in sweep space."""

    target: Floats
    direction: Floats
    """Towards the camera."""
    distance: float
    width: float
    """Of the view, at the target."""
    is_backlit: bool = False
    """The lamp is otherwise beside the camera."""


@dataclass(frozen=True)
class Exposure:
    size: int
    samples: int
    seed: int = 0
    needs_eevee: bool = False


@dataclass(frozen=True, eq=False)
class Photo:
    light: Floats
    """Linear RGB, top row first."""
    points: Floats
    """What each pixel shows, in sweep space. NaN beside the object."""


@dataclass(frozen=True, eq=False)
class Trials:
    approved_material: Callable[[str], Material | None]
    """By its digest."""
    approved_texels: Callable[[Texture], Texels | None]
    present_texels: Callable[[Texture], Texels | None]
    wearing: Callable[[Outfit], AbstractContextManager[object]]
    """Inside, every render shows the outfit."""
    photograph: Callable[[Outfit, Aim, Exposure], Photo]
    """With all the paths of light, in fixed surroundings."""
    scene_uses_eevee: bool
    pictured: set[object]
    """The causes that have their pictures. All objects share it."""
    keyed_states: Callable[[Material], Iterable[tuple[int, Material]]]
    """Other frames, and one of today's materials as it is then."""
