"""Facts about a scene's objects and data that do not show in their geometry."""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property
from pathlib import Path

import numpy as np

from ..geometry.arrays import Bools, Bytes, Floats, Ints
from ..lazy_dataclass import dataclass
from ..views.shots import Viewpoint
from .material_graph import Texture


@dataclass(frozen=True)
class Hiding:
    """The switch that hides an object."""

    switch: str
    """ "eye", "monitor" or "camera", after its icon in the Outliner."""
    collection: str = ""
    """The collection that it is on; empty if it is the object's own."""


@dataclass(frozen=True)
class Visibility:
    viewport: Hiding | None = None
    render: Hiding | None = None
    is_excluded: bool = False
    """It is in no view layer that renders."""
    is_animated: bool = False
    role: str = ""
    """What it is for if not to be seen, such as "a Boolean cutter"."""
    view_layers: frozenset[str] = frozenset()
    """Those that render it."""


@dataclass(frozen=True)
class ModifierFacts:
    name: str
    kind: str
    """Blender's modifier type, such as "SUBSURF"."""
    in_viewport: bool
    in_render: bool


@dataclass(frozen=True, eq=False)
class ObjectFacts:
    kind: str
    """Blender's object type, such as "MESH"."""
    is_linked: bool
    in_scene: bool
    """False for an object that only shows through an instancer."""
    parent: str | None
    matrix: Floats
    """Object space to world space."""
    box: Floats
    """Bounds in object space."""
    scale: tuple[float, ...]
    """Its own, with the delta scale."""
    is_scale_animated: bool
    has_own_motion: bool
    """Whether keys, drivers or constraints of its own may move it, whatever its parent does."""
    has_children: bool
    has_surface: bool
    """Whether it would draw anything solid."""
    data_name: str
    shares_data: bool
    slots: int
    shape_keys: tuple[str, ...]
    """Without the basis."""
    modifiers: tuple[ModifierFacts, ...]
    visibility: Visibility


@dataclass(frozen=True)
class OutlinerPlace:
    collections: tuple[str, ...]
    """Those of the scene that hold it, at any depth."""
    holders: tuple[str, ...]
    """The empties and armatures that it hangs from."""
    instanced: tuple[str, ...]
    """The objects of the collection that it instances, hidden ones too."""


@dataclass(frozen=True)
class Rigging:
    rigs: tuple[str, ...]
    """The armatures that deform or hold it. An armature's is itself."""
    bones: tuple[str, ...]
    clips: tuple[str, ...]
    """Those that it plays itself."""


@dataclass(frozen=True, eq=False)
class Skin:
    """The weights that tie a mesh to its deforming bones, one entry for each vertex and bone."""

    armatures: tuple[str, ...]
    bones: tuple[str, ...]
    """Every deforming bone of those armatures."""
    has_trunk: bool
    """Whether most of those hang from one bone, as in a skeleton. The propellers of a machine do not."""
    tears: bool
    """Whether an edge joins a vertex that has weights to one that lacks them."""
    pivots: Floats
    """In the mesh's space, the heads of the root bones that no clip shifts. Only read if it tears."""
    idle_groups: tuple[str, ...]
    """Vertex groups that hold weights of otherwise unweighted vertices, but match no deforming bone."""
    positions: Floats
    """At rest, in the mesh's space."""
    in_faces: Bools
    needs_weight: Bools
    """False where a mask, an envelope or a parent bone decides instead."""
    vertices: Ints
    groups: Ints
    """The index of each entry's vertex group."""
    weights: Floats
    is_editable: bool
    """False if the mesh is linked or modifiers make the weights."""

    @cached_property
    def totals(self) -> Floats:
        return np.bincount(self.vertices, self.weights, len(self.positions)).astype(np.float64)

    @cached_property
    def influences(self) -> Ints:
        return np.bincount(self.vertices, minlength=len(self.positions))


@dataclass(frozen=True)
class FileSearch:
    """What is known of a file that is not at its path, or not in that spelling."""

    matches: tuple[str, ...] = ()
    """Paths, as Blender would store them, of the files that could be it."""
    differs_in_case: bool = False
    """The only match is the same path in other letter case."""
    bundled: str = ""
    """Where this Blender has it, if the path leads into the data files of another installation."""

    def advice_if_bundled(self, path: str) -> tuple[str, str] | None:
        """A cause and a fix. A path to this installation would break in the same way."""
        if self.matches or not self.bundled:
            return None
        return (
            f"it comes with Blender, and the Blender at {path} is not installed here",
            f"Open it from {self.bundled}, then use File > External Data > Pack Resources.",
        )


@dataclass(frozen=True)
class ImageHeader:
    width: int
    height: int
    is_float: bool


@dataclass(frozen=True, eq=False)
class ImageFacts:
    file: str
    """The same for every image that reads one file; empty for packed and generated ones."""
    shown_path: str
    """As the user's own file has it."""
    is_linked: bool
    is_linear: bool
    """Whether its colour space leaves the stored values as they are."""
    tiles: tuple[int, ...]
    """Empty unless it is a UDIM image."""
    missing_tiles: tuple[int, ...]
    is_missing: bool
    whereabouts: FileSearch
    read_header: Callable[[], ImageHeader | None]
    read_pixels: Callable[[], Bytes | None]

    @cached_property
    def header(self) -> ImageHeader | None:
        """None if it cannot be read."""
        return self.read_header()

    @cached_property
    def pixels(self) -> Bytes | None:
        """A reduced RGBA copy of the stored values, bottom row first. Slow: ask only about suspects."""
        return self.read_pixels()


@dataclass(frozen=True)
class BrokenLink:
    """A library that is gone, or that no longer holds what is linked from it."""

    shown_path: str
    is_file_missing: bool
    blocks: tuple[str, ...]
    """What cannot be loaded, such as "collection 'Pins'"."""
    objects: tuple[str, ...]
    """The scene's objects that depend on those."""
    is_used: bool
    """Whether this scene depends on it at all."""
    whereabouts: FileSearch
    fault: str = ""
    """Why its file, which is there, cannot be read."""


@dataclass(frozen=True, eq=False)
class Inventory:
    path: Path | None = None
    """The file as the user knows it."""
    objects: dict[str, ObjectFacts] = field(default_factory=dict)
    """Every object of the scene, whether it shows or not, and those that it instances."""
    broken_links: tuple[BrokenLink, ...] = ()
    skins: dict[str, Skin] = field(default_factory=dict)
    """By object. Objects with the same mesh and the same rig share one."""
    images: dict[Texture, ImageFacts] = field(default_factory=dict)
    other_textures: tuple[tuple[Texture, str | None], ...] = ()
    """Images that no material reads, with the light or modified object that does; None for the world."""
    outliner: dict[str, OutlinerPlace] = field(default_factory=dict)
    """For every object of the scene."""
    rigging: dict[str, Rigging] = field(default_factory=dict)
    """Likewise, and for those that it instances."""
    shot_engine: str = ""
    """What renders the scene. Empty if it is no shot: it has no active camera, or only previews assets."""
    shot_camera: Viewpoint | None = None
    """At the present frame, with few pixels."""
    predates_eevee: bool = False
    """Whether it was saved before Blender 2.80, when materials were mostly for an engine that is gone."""

    @property
    def imported_from(self) -> str:
        """The suffix of a file that came through an importer, such as ".fbx"."""
        suffix = self.path.suffix.lower() if self.path else ""
        return "" if suffix == ".blend" else suffix
