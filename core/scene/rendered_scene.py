"""A scene as a render sees it, in arrays and plain facts."""

import enum
import math
from dataclasses import field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..baseline.search_cache import SearchCache
from ..geometry.arrays import Bools, Floats, Ints, bounds, bounds_after, dot, finite, gather
from ..io.digest import digest
from ..lazy_dataclass import dataclass
from ..wording import Units
from .inventory import Inventory
from .lighting import Lighting
from .material_graph import Material


class Detail(enum.Flag):
    """What is read of a scene beyond its objects, meshes and materials. Only what some check asks for is."""

    NONE = 0
    LOOKS = enum.auto()
    """Fingerprints, the layers that a shader could read, and the lighting: what a comparison needs."""
    DRAWINGS = enum.auto()
    """Grease Pencil, which only a comparison judges."""
    EDGES = enum.auto()
    UVS = enum.auto()
    HIDDEN = enum.auto()
    """The geometry of all that does not render."""
    LEVELS = enum.auto()
    """Hidden levels of detail. The rest fill the inventory."""
    OBJECTS = enum.auto()
    SKIN = enum.auto()
    IMAGES = enum.auto()
    OUTLINER = enum.auto()
    RIGGING = enum.auto()


IN_PLACE: Floats = np.eye(4)[None]
"""The placements of an object's own geometry. Most parts share this very array, which saves them work."""
SHAPE_KEY, POSE, TEXT, FONT, COLLECTION = "shape key", "pose", "text", "font", "instanced collection"
PROJECTOR = "texture projector"
"""Kinds of control. Like the kinds of layer below, they are part of the keys that baselines store."""
UV_MAP, COLOR_ATTRIBUTE, MATERIAL_ASSIGNMENT = "UV map", "colour attribute", "material assignment"
CUSTOM_NORMALS = "layer of custom normals"
IN_HOLDOUT = "its collection is a holdout"
STROKES = "strokes"


def kind_of(key: str) -> str:
    """The key of a control or a layer is its kind, and then its name in quotes if it has one."""
    return key.partition(" '")[0]


@dataclass(frozen=True, eq=False)
class Mesh:
    """Evaluated geometry. Objects and instances that share it share this value."""

    positions: Floats
    corner_vertices: Ints
    face_starts: Ints
    face_materials: Ints
    tessellation: Ints | None
    """Blender's triangles, where some face has more than four corners."""
    layers: dict[str, str] = field(default_factory=dict)
    """A digest of each layer that a shader could read, under a name such as "UV map 'UVMap'"."""
    edges: Ints = field(default_factory=lambda: np.empty((0, 2), np.int32))
    corner_edges: Ints = field(default_factory=lambda: np.empty(0, np.int32))
    uvs: dict[str, Floats] = field(default_factory=dict)
    """(corners, 2) for each UV map, in the mesh's order."""
    render_uv: str = ""
    """The UV map that a texture uses when it names none."""
    attribute_names: frozenset[str] = frozenset()
    """Of every layer, captured with the UVs: a shader may take its coordinates from any of them."""

    flat_faces: Bools = field(default_factory=lambda: np.empty(0, bool))
    """Which faces are shaded flat; empty if none is, or where neither layers nor edges were read."""

    @cached_property
    def digest(self) -> str:
        return digest(self.positions, self.corner_vertices, self.face_starts, self.layers)

    @cached_property
    def triangle_corners(self) -> Ints:
        """(n, 3) indices of face corners. Quads are split as Blender does, but only when it is asked for."""
        if self.tessellation is not None:
            return self.tessellation
        if self.triangle_count == len(self.face_starts):
            return np.arange(len(self.corner_vertices), dtype=np.int32).reshape(-1, 3)
        starts = np.repeat(self.face_starts, self.face_sizes - 2)
        corners: NDArray[np.int32] = np.add(starts[:, None], np.arange(3), dtype=np.int32)
        seconds = np.flatnonzero(starts[1:] == starts[:-1]) + 1
        corners[seconds, 1:] += 1
        first, *others = (
            self.positions.take(self.corner_vertices.take(starts[seconds] + n), axis=0) for n in range(4)
        )
        with np.errstate(invalid="ignore", over="ignore"):
            before, across, after = (other - first for other in others)
            # The usual diagonal of a dented quad would lie outside it.
            dented = seconds[dot(np.cross(before, across), np.cross(after, across)) > 0]
        corners[dented - 1, 2] += 1
        corners[dented, 0] += 1
        return corners

    @property
    def triangle_count(self) -> int:
        return len(self.corner_vertices) - 2 * len(self.face_starts)

    @cached_property
    def triangles(self) -> Ints:
        if self.triangle_count == len(self.face_starts):
            return self.corner_vertices.reshape(-1, 3)
        return gather(self.corner_vertices, self.triangle_corners)

    @cached_property
    def face_sizes(self) -> Ints:
        return np.diff(self.face_starts, append=np.int32(len(self.corner_vertices)))

    @cached_property
    def triangle_faces(self) -> Ints:
        return np.repeat(np.arange(len(self.face_starts), dtype=np.int32), self.face_sizes - 2)

    @cached_property
    def used_slots(self) -> list[int]:
        if not np.count_nonzero(self.face_materials):
            return [0] * bool(len(self.face_materials))
        return list(np.flatnonzero(np.bincount(np.minimum(self.face_materials, 2**15))))

    @cached_property
    def is_finite(self) -> bool:
        return self._bounds is None or math.isfinite(sum(self._bounds.ravel().tolist()))

    @cached_property
    def box(self) -> Floats | None:
        """The bounds of its finite vertices."""
        if self.is_finite:
            return self._bounds
        return bounds(points) if len(points := finite(self.positions)) else None

    @cached_property
    def _bounds(self) -> Floats | None:
        """A NaN or an infinity among the vertices shows in them."""
        return bounds(self.positions) if len(self.positions) else None


@dataclass(frozen=True, eq=False)
class Part:
    """One piece of geometry of an object, and every place where the object shows it."""

    source: str
    """The object that the geometry comes from: the owner itself, or one that it instances."""
    mesh: Mesh
    materials: tuple[Material | None, ...]
    placements: Floats
    """(n, 4, 4), into the owner's object space."""
    is_instanced: bool = False
    data_name: str = ""
    """Of the source's data-block."""
    unmeshed: str = ""
    """ "hair", "points" or "volume": the mesh then has no faces, and its vertices only mark the extent.

    For STROKES the mesh and its materials only stand in for Grease Pencil.
    """
    origin: str = ""
    """The object that an instance copies, even through Geometry Nodes; empty for any other part."""

    @cached_property
    def used_materials(self) -> tuple[Material, ...]:
        slots = (min(slot, len(self.materials) - 1) for slot in self.mesh.used_slots)
        used = self.materials if self.unmeshed else [self.materials[slot] for slot in slots if slot >= 0]
        return tuple(material for material in used if material)

    def placed(self, points: Floats) -> Floats:
        """(placements, points, 3) in the owner's object space."""
        moved: Floats = points @ self.placements[:, :3, :3].transpose(0, 2, 1)
        return moved + self.placements[:, None, :3, 3]

    def placed_boxes(self, box: Floats, matrix: Floats | None = None) -> tuple[Floats, Floats]:
        """The lows and highs around `box` at each placement, in the owner's object space or beyond."""
        placements = self.placements[:, :3] if matrix is None else matrix[:3] @ self.placements
        centres = dot(placements, np.append(box.mean(axis=0), 1))
        halves = dot(np.abs(placements[..., :3]), (box[1] - box[0]) / 2)
        return centres - halves, centres + halves


@dataclass(frozen=True)
class Modifier:
    name: str
    kind: str
    """As the Add Modifier menu names it."""
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class RenderedObject:
    """An object that shows in a render, with everything that it instances."""

    name: str
    matrix: Floats
    """Object space to world space. Always invertible: a zero scale is folded into the placements."""
    parts: tuple[Part, ...]
    parents: tuple[str, ...] = ()
    """Nearest first."""
    data_name: str = ""
    modifiers: tuple[Modifier, ...] = ()
    controls: dict[str, str] = field(default_factory=dict)
    """Other values that shape or colour it, under names such as "shape key 'Smile'"."""
    fingerprint: str = ""
    """Equal for objects that look alike in object space. Empty where that cannot be known."""
    members: tuple[str, ...] = ()
    """The objects that it stands for, where it is several merged into one."""
    kept_faces: dict[str, Bools] = field(default_factory=dict)
    """For itself or a member, the faces that count, where it is one piece of a join."""
    has_lost_font: bool = False
    is_moving: bool = False
    """Whether keys, constraints or physics place it or a parent, so that this frame is one of many."""
    frame: int | None = None
    """Where it was read, if it does not show at the scene's frame."""
    is_hidden: bool = False
    """Whether it shows at no frame, and was read as if it did."""

    @cached_property
    def materials(self) -> tuple[Material, ...]:
        return tuple(dict.fromkeys(material for part in self.parts for material in part.used_materials))

    @cached_property
    def node_materials(self) -> tuple[Material, ...]:
        """Without the paints that stand in for Grease Pencil."""
        return tuple(material for material in self.materials if material.full_name)

    @property
    def is_instancer(self) -> bool:
        return any(part.is_instanced for part in self.parts)

    @property
    def has_strokes(self) -> bool:
        return any(part.unmeshed == STROKES for part in self.parts)

    @cached_property
    def box(self) -> Floats:
        """Bounds in object space."""
        if (mesh := self._plain_mesh) and mesh.box is not None:
            return mesh.box
        boxes = (part.placed_boxes(part.mesh.box) for part in self.parts if part.mesh.box is not None)
        return bounds(np.concatenate([bounds(ends) for box in boxes for ends in box] or [np.zeros((1, 3))]))

    @cached_property
    def world_box(self) -> Floats:
        """Tight around its own vertices, and around the boxes of its repeated instances."""
        if mesh := self._plain_mesh:
            return bounds_after(self.matrix, mesh.positions)
        extremes = [np.empty((0, 3))]
        for part in self.parts:
            if part.mesh.box is None:
                continue
            if len(part.placements) > 1 or not part.mesh.is_finite:
                extremes += map(bounds, part.placed_boxes(part.mesh.box, self.matrix))
            else:
                extremes.append(bounds_after(self.matrix @ part.placements[0], part.mesh.positions))
        return bounds(np.concatenate(extremes))

    def placement_digest(self, part: Part) -> str:
        if part.placements is IN_PLACE:
            return ""
        # Instances are placed in world space, so moving their owner disturbs the last digits.
        step = 1e-5 * max(float(np.ptp(self.box, axis=0).max()), 1e-30)
        steps = np.array([1e-5, 1e-5, 1e-5, 2.0 ** np.round(np.log2(step))])
        return digest(np.round(part.placements[:, :3] / steps) + 0.0)

    @property
    def _plain_mesh(self) -> Mesh | None:
        first = self.parts[0] if len(self.parts) == 1 else None
        return first.mesh if first and first.placements is IN_PLACE and first.mesh.is_finite else None

    @property
    def instance_count(self) -> int:
        return sum(len(part.placements) for part in self.parts)

    @property
    def triangle_count(self) -> int:
        return sum(len(part.placements) * part.mesh.triangle_count for part in self.parts)


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    units: Units
    frame: int
    objects: tuple[RenderedObject, ...]
    unseen: dict[str, str] = field(default_factory=dict)
    """Why each other object of the file does not show, such as "it is disabled in renders"."""
    unloaded: dict[str, str] = field(default_factory=dict)
    """For those of them that cannot be loaded, the name of the library."""
    missing_libraries: tuple[str, ...] = ()
    inventory: Inventory = field(default_factory=Inventory)
    hidden_levels: tuple[RenderedObject, ...] = ()
    """Levels of detail that do not show in renders."""
    hidden: tuple[RenderedObject, ...] = ()
    """Every object with a surface that does not, as it would if it did."""
    switch_distances: dict[str, float] = field(default_factory=dict)
    """In metres, for the levels that state one."""
    scope: frozenset[str] | None = None
    """The names of the objects to judge; None for all. The others are still their neighbours."""
    camera_positions: Floats = field(default_factory=lambda: np.empty((0, 3)))
    lamp_positions: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Without suns, which shine the same from anywhere."""
    is_imported: bool = False
    """Whether it comes from an exchange format, most of which split vertices along seams."""
    lighting: Lighting | None = None
    """Only read for the checks against a baseline."""
    search_cache: SearchCache = field(default_factory=SearchCache)
    latecomers: tuple[RenderedObject, ...] = ()
    """Those among the unseen that show at another frame, or only in a game. Only read to be compared."""

    @cached_property
    def over_time(self) -> "Scene":
        """With the latecomers among its objects, although they may never stand there together."""
        if not self.latecomers:
            return self
        objects = {obj.name: obj for obj in (*self.objects, *self.latecomers)}
        unseen = {name: reason for name, reason in self.unseen.items() if name not in objects}
        return replace(
            self, objects=tuple(map(objects.__getitem__, sorted(objects))), unseen=unseen, latecomers=()
        )

    @cached_property
    def without_drawings(self) -> "Scene":
        """As the checks that need no reference see it."""
        if not (drawn := {obj.name: obj for obj in self.objects if obj.has_strokes}):
            return self
        rest = (replace(o, parts=tuple(p for p in o.parts if p.unmeshed != STROKES)) for o in drawn.values())
        solid = {obj.name: obj for obj in rest if obj.parts}
        objects = tuple(solid.get(o.name, o) for o in self.objects if o.name in solid or o.name not in drawn)
        unseen = self.unseen | dict.fromkeys(drawn.keys() - solid.keys(), "it has no faces")
        return replace(self, objects=objects, unseen=unseen)

    @cached_property
    def in_scope(self) -> tuple[RenderedObject, ...]:
        return tuple(obj for obj in self.objects if self.scope is None or obj.name in self.scope)
