"""One object as a game reads it, in plain facts. Each `digest` stands for arrays that are read on demand."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry.arrays import Floats
from ..lazy_dataclass import dataclass

Rows = tuple[float, ...]
"""The top three rows of a matrix, one after another. Empty for the identity."""


def as_rows(matrix: Floats) -> Rows:
    # As NumPy rounds, without its calls: this runs for each of thousands of objects.
    try:
        rows = tuple([round(value * 1e7) / 1e7 for value in matrix[:3].ravel().tolist()])
    except (OverflowError, ValueError):
        rows = tuple((np.nan_to_num(matrix[:3]).round(7) + 0.0).ravel().tolist())
    return () if rows == (1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0) else rows


def as_matrix(rows: Rows) -> Floats:
    return np.array([*rows, 0, 0, 0, 1], np.float64).reshape(4, 4) if rows else np.eye(4)


def _check_rows(*matrices: Rows) -> None:
    if any(len(rows) not in (0, 12) for rows in matrices):
        raise ValueError("a matrix should have 12 values")


class ObjectRole(enum.StrEnum):
    SURFACE = "surface"
    """It shows in renders."""
    RIG = "armature"
    EMPTY = "empty"
    COMPANION = "companion"
    """A hidden collider, level of detail or the like."""


class ClipUse(enum.StrEnum):
    PLAYING = "playing"
    STASHED = "stashed"
    KEPT = "kept"
    """By a fake user alone."""


REST_POSITION, ABSOLUTE_KEYS, PINNED_KEY = "pose_position", "use_relative", "show_only_shape_key"


@dataclass(frozen=True)
class Placement:
    """With every armature in its rest position."""

    world: Rows = ()
    local: Rows = ()
    """In its parent's space; under a bone, in that of the armature."""
    parents: tuple[str, ...] = ()
    """Nearest first."""
    bone: str = ""
    is_steered: bool = False
    """Whether constraints, drivers or vertices place it, so that the matrices do not tell where it is."""
    box: tuple[float, ...] = ()
    """The two corners of its surface in the world, as it is posed. Only where its pivot matters."""

    def __post_init__(self) -> None:
        _check_rows(self.world, self.local)

    @property
    def parent(self) -> str | None:
        return self.parents[0] if self.parents else None


@dataclass(frozen=True)
class RestBone:
    parent: str
    rest: Rows
    """In the armature's space."""
    length: float
    deforms: bool = True

    def __post_init__(self) -> None:
        _check_rows(self.rest)

    @cached_property
    def matrix(self) -> Floats:
        return as_matrix(self.rest)


@dataclass(frozen=True)
class ClipEntry:
    """One object's part in a clip."""

    digest: str
    """Of all that decides its motion."""
    curves: str
    """A digest of the clip's keys alone."""
    start: float
    end: float
    use: ClipUse
    is_own: bool = True
    """False where it only follows the clip's players, through constraints or drivers."""
    aliases: tuple[str, ...] = ()
    """The names of its NLA tracks and strips, which some exporters give it."""
    is_placed: bool = False
    """Whether it moves the object as a whole."""


@dataclass(frozen=True)
class VertexData:
    """Values for each vertex of the points that `points` stands for."""

    digest: str
    points: str


@dataclass(frozen=True)
class KeyEntry(VertexData):
    index: int
    """Among those that are exported."""


@dataclass(frozen=True)
class SkinEntry(VertexData):
    rig: str
    preserves_volume: bool = False
    stack: str = ""
    """A digest of its modifiers, where the weights alone do not say how it bends."""
    poses: str = ""
    """The digest of its evaluated poses, if it has a `stack`."""


@dataclass(frozen=True)
class LayerEntry:
    digest: str
    index: int
    is_drawn: bool = False
    """Whether a material reads it."""
    is_rewritten: bool = False
    """Whether a modifier puts other values in it."""
    is_default: bool = False
    """Whether it is the colour attribute that renders and exporters take unless one is named."""


@dataclass(frozen=True)
class CustomProperty:
    name: str
    value: Any
    path: str
    """From `bpy.data`."""
    is_private: bool = False
    """An add-on's, or a control that counts by what it moves. It may come and go."""


@dataclass(frozen=True)
class ShippedObject:
    role: ObjectRole
    placement: Placement = Placement()
    surface: str = ""
    """The digest of a companion's triangles."""
    is_modified: bool = False
    """Whether other modifiers than an armature make its mesh."""
    frozen_by: str = ""
    """The setting that keeps its bones, or the values of its shape keys, from moving anything."""
    skin: SkinEntry | None = None
    bones: dict[str, RestBone] = field(default_factory=dict)
    clips: dict[str, ClipEntry] = field(default_factory=dict)
    shape_keys: dict[str, KeyEntry] = field(default_factory=dict)
    uv_maps: dict[str, LayerEntry] = field(default_factory=dict)
    colors: dict[str, LayerEntry] = field(default_factory=dict)
    attributes: dict[str, LayerEntry] = field(default_factory=dict)
    """Those whose name starts with an underscore, which glTF carries."""
    materials: dict[str, int] = field(default_factory=dict)
    """The first slot of each that a face uses."""
    properties: dict[str, CustomProperty] = field(default_factory=dict)

    @property
    def world(self) -> Floats:
        return as_matrix(self.placement.world)

    @property
    def local(self) -> Floats:
        return as_matrix(self.placement.local) if self.placement.parents else self.world

    @property
    def animates(self) -> bool:
        """Whether a clip moves it or its bones. One on its shape keys takes nothing else along."""
        return any(clip.is_placed or self.bones for clip in self.clips.values())

    def digests(self) -> Iterator[str]:
        yield from filter(None, [self.surface, self.skin and self.skin.poses])
        for data in (*self.shape_keys.values(), *filter(None, [self.skin])):
            yield from (data.digest, data.points)
        yield from (
            entry.digest for kind in (self.uv_maps, self.colors, self.attributes) for entry in kind.values()
        )
        yield from (clip.digest for clip in self.clips.values())

    def renamed(self, names: Mapping[str, str]) -> "ShippedObject":
        """With these names for the objects that it refers to."""
        parents = tuple(names.get(name, name) for name in self.placement.parents)
        skin = self.skin and replace(self.skin, rig=names.get(self.skin.rig, self.skin.rig))
        return replace(self, placement=replace(self.placement, parents=parents), skin=skin)

    def with_part_of(self, other: "ShippedObject", aspect: str, name: str | None) -> "ShippedObject":
        """One field as the other has it, or one entry of that field."""
        value = getattr(other, aspect)
        if name is not None:
            kept = {key: item for key, item in getattr(self, aspect).items() if key != name}
            value = kept | ({name: value[name]} if name in value else {})
        return replace(self, **{aspect: value})


def with_bone_names(obj: ShippedObject, names: Mapping[str, str]) -> ShippedObject:
    bones = {names.get(n, n): replace(b, parent=names.get(b.parent, b.parent)) for n, b in obj.bones.items()}
    return replace(obj, bones=bones)


def bone_lineage(bones: Mapping[str, RestBone], name: str) -> Iterator[str]:
    """The bone and its ancestors, nearest first."""
    for _ in bones:
        if name not in bones:
            return
        yield name
        name = bones[name].parent
