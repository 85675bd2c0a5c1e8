"""An export in a game engine, beside its source: the evidence for the engine checks."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property

from ..geometry.arrays import Bools, Bytes, Floats
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import RenderedObject, Scene
from .engine_choice import EngineChoice
from .loaded_export import LoadedExport, LoadedMesh
from .mismatch import DrawnAspect
from .node_owners import NodeOwners

BONE, CLIP, SHAPE_KEY, EMPTY = "bone", "clip", "shape key", "empty"


@dataclass(frozen=True, eq=False)
class SideBySide:
    blender: Bytes
    engine: Bytes
    differs: Bools


@dataclass(frozen=True, eq=False)
class EngineDifference:
    """The first way in which the engine draws an object otherwise than Blender."""

    object: str
    aspect: DrawnAspect
    share: float
    points: Floats
    material: str = ""
    clip: str = ""
    """The engine's clip that shows it. Empty if it shows as loaded."""
    frame: float | None = None
    is_on_backs: bool = False
    """Whether Blender shows the backs of faces there."""
    dimmed_image: str = ""
    """An image of the material that Blender darkens by its unused alpha."""
    boxes: tuple[Floats, Floats] | None = None
    """Around what each side shows of it, Blender's first."""
    is_reported: bool = False
    """Whether the round trip through Blender has found a loss of this kind in it."""
    is_in_export: bool = False
    """Whether Blender's own import shows it too. It is then kept only if the round trip was left out."""
    pictures: SideBySide | None = None


@dataclass(frozen=True)
class LostName:
    kind: str
    name: str
    owner: str | None


@dataclass(frozen=True, eq=False)
class EngineTrip:
    """It holds only what Blender's own import of the export does not show as well."""

    choice: EngineChoice
    format: str
    options: Mapping[str, object]
    loaded: LoadedExport
    scene: Scene
    owners: NodeOwners = field(default_factory=lambda: NodeOwners({}, {}, []))
    differences: tuple[EngineDifference, ...] = ()
    lost_names: tuple[LostName, ...] = ()
    clip_lengths: dict[str, tuple[float, float]] = field(default_factory=dict)
    """In seconds, Blender's and the engine's, where they differ."""
    drawn_hidden: tuple[str, ...] = ()
    shape_keys: dict[str, dict[str, float]] = field(default_factory=dict)
    """By object, the value of each in Blender."""
    occlusion_maps: dict[str, str] = field(default_factory=dict)
    """For each material with an occlusion texture, the UV map that it names."""

    @property
    def title(self) -> str:
        return self.choice.title

    @cached_property
    def objects(self) -> dict[str, RenderedObject]:
        return {obj.name: obj for obj in self.scene.objects}

    def meshes_of(self, name: str) -> list[LoadedMesh]:
        return [self.loaded.meshes[index] for index in self.owners.owned.get(name, ())]

    def is_missing(self, difference: EngineDifference) -> bool:
        is_unowned = difference.object not in self.owners.owned
        return difference.aspect is DrawnAspect.SHAPE and is_unowned and difference.share > 0.5

    def influences(self, name: str) -> tuple[int, int]:
        """The most bones that move one of its vertices: in Blender, and in the engine."""
        skin = self.scene.inventory.skins.get(name)
        held = max((mesh.influences for mesh in self.meshes_of(name)), default=0)
        return int(skin.influences.max(initial=0)) if skin else 0, held
