"""What a game reads of the reference and of the side, paired: the evidence for the contract's checks."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from ..baseline.layout import Comparison
from ..exchange.export_options import option_remedies
from ..exchange.portability import FORMATS
from ..exchange.remedies import enabling
from ..findings import Finding, Illustration, Remedy
from ..geometry.arrays import Floats
from ..lazy_dataclass import dataclass
from ..wording import Units
from .contract_arrays import BoneArrays, ClipFrame, ClipMotion, Deformation, PlainMesh, RestPoints, Stored
from .counterparts import armature_space, pair_bones
from .shipped_objects import ObjectRole, ShippedObject, VertexData
from .vertex_pairing import VertexPairing

Matcher = Callable[[Finding], bool]
Illustrator = Callable[[], Illustration | None]


OWN_NAME, BONE_NAME = "name", "bone name"
"""Aspects of an object beside its fields."""


class ClipRequest(NamedTuple):
    clip: str
    object: str
    frames: tuple[float, ...]


class ContractSide(Protocol):
    @property
    def objects(self) -> Mapping[str, ShippedObject]: ...

    def read(self, digest: str, kind: type[Stored]) -> Stored: ...


class OpenContractSide(ContractSide, Protocol):
    """The side that Blender has open."""

    def play(self, requests: Iterable[ClipRequest]) -> Iterator[tuple[ClipRequest, ClipMotion]]: ...

    def deformation(
        self, rig: str, meshes: Sequence[str], stances: Sequence[ClipFrame] | None = None
    ) -> Deformation:
        """In these poses, or in those that tell most. One that changes the number of vertices is left out."""

    def rest_mesh(self, name: str) -> PlainMesh:
        """In object space, with the vertices of its weights and shape keys. An empty has a small marker."""

    def mesh_name(self, name: str) -> str: ...

    def keys_in_use(self, name: str) -> set[str]:
        """The shape keys that have a value now, or that keys or drivers may give one."""


class ContractPart(NamedTuple):
    """An object by the reference's name, or one of its fields, or one entry of that."""

    object: str
    aspect: str = ""
    name: str | None = None


@dataclass(frozen=True)
class Claim:
    """What a finding is about, and how it stands to those of other checks."""

    parts: tuple[ContractPart, ...]
    is_told_by: Matcher | None = None
    """Such a finding reports the same edit, and this one is dropped."""
    explains: Matcher | None = None
    """Such a finding only follows from this one."""
    illustrate: Illustrator | None = None
    """Only a finding that is shown is worth its pictures."""
    is_cause_of: Matcher | None = None
    """Such a finding reports the same edit without knowing why, and takes this one's cause and fix."""


@dataclass(frozen=True)
class Crossing:
    """How the side came from the reference, where it went through an exporter."""

    format: str
    is_ours: bool
    frame_scale: float = 1.0
    """The side's frames to one of the reference's."""
    disabled: frozenset[str] = frozenset()
    """The reference's objects that no viewport evaluates."""
    resting_rigs: frozenset[str] = frozenset()
    """Its armatures that are set to Rest Position."""

    @property
    def format_name(self) -> str:
        return FORMATS.get(self.format, self.format.upper())

    @property
    def is_flat(self) -> bool:
        """Whether the format holds meshes alone, with no hierarchy, rig or animation."""
        return self.format in ("obj", "stl", "ply")


@dataclass(eq=False)
class Contract(Comparison):
    old: ContractSide
    new: OpenContractSide
    partners: dict[str, str]
    """Today's name of each of the reference's objects that is still there."""
    judged: Collection[str]
    """The reference's objects that lie in the scope."""
    units: Units
    frames_a_second: float
    conversion: Floats = field(default_factory=lambda: np.eye(4))
    """Today's world to the reference's."""
    export: Crossing | None = None
    poses_keys: bool = False
    """Whether other checks see each shape key at full strength, as between two files."""
    holders: Mapping[str, str] = field(default_factory=dict)
    """The instance that each of the reference's objects now shows through, if it is inside one."""
    playbacks_left: int = 0
    """How many more findings get pictures."""
    claims: dict[tuple[str | None, str], Claim] = field(default_factory=dict)
    """By each finding's object and topic."""
    key_names: dict[str, dict[str, str]] = field(default_factory=dict)
    """By the reference's object, today's name of each shape key, as far as that was worked out."""
    _pairings: dict[tuple[str, str, str], VertexPairing] = field(default_factory=dict)
    _spaces: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def pairs(self) -> list[tuple[str, ShippedObject, ShippedObject]]:
        """Each object in the scope that is still there and differs, under the reference's name."""
        both = (
            (name, old, self.partner(name)) for name, old in self.old.objects.items() if name in self.judged
        )
        return [(name, old, new) for name, old, new in both if new and (self.export or new != old)]

    def partner(self, name: str) -> ShippedObject | None:
        return self.new.objects[self.partners[name]] if name in self.partners else None

    def shown(self, name: str) -> str:
        """Our own export is gone once it is checked, so its faults go by the source's names."""
        return name if self.export and self.export.is_ours else self.partners.get(name, name)

    @cached_property
    def old_names(self) -> dict[str, str]:
        return {new: old for old, new in self.partners.items()}

    @cached_property
    def followers(self) -> dict[str, list[str]]:
        return followers_in(self.old.objects)

    @cached_property
    def todays_followers(self) -> dict[str, list[str]]:
        return followers_in(self.new.objects)

    def names_of(self, *names: str) -> frozenset[str]:
        """All that another check may call these objects of the reference."""
        return frozenset(
            known.get(name, name) for name in names for known in ({}, self.partners, self.holders)
        )

    def family(self, *names: str) -> frozenset[str]:
        """Likewise, with all that hangs from them or is skinned to them."""
        return self.names_of(*names, *(other for name in names for other in self.followers.get(name, ())))

    def stands_still(self, name: str) -> bool:
        """Whether its surface fills the box that it did, wherever its origin is."""
        old, new = self.old.objects[name].placement.box, self.new.objects[self.partners[name]].placement.box
        return len(old) == len(new) == 6 and np.allclose(
            old, new, rtol=1e-5, atol=1e-4 * math.dist(old[:3], old[3:])
        )

    def claim(self, finding: Finding, claim: Claim) -> Finding:
        self.claims[finding.object, finding.topic] = claim
        return replace(finding, if_meant="If the change is meant, approve this object.")

    def remedies(self, *topics: str, cause: str = "") -> tuple[Remedy, ...]:
        return option_remedies(self.export.format, *topics, cause=cause) if self.export else ()

    def placing_remedies(self, name: str) -> tuple[Remedy, ...]:
        return enabling(name, self.export.disabled if self.export else ())

    def spaces(self, name: str) -> list[Floats]:
        """Today's object space may be the reference's, or differ from it by an applied transform."""
        old, new = self.old.objects[name], self.new.objects[self.partners[name]]
        return [np.eye(4), np.linalg.pinv(old.world) @ self.conversion @ new.world]

    def vertex_pairing(self, name: str, old: VertexData, new: VertexData) -> VertexPairing:
        if (key := (name, old.points, new.points)) not in self._pairings:
            before, after = self.old.read(old.points, RestPoints), self.new.read(new.points, RestPoints)
            self._pairings[key] = VertexPairing(
                before.positions, after.positions, self.spaces(name), before.faces == after.faces
            )
        return self._pairings[key]

    def armature_space(self, rig: str) -> Floats:
        if rig not in self._spaces:
            sides = self.old.objects[rig], self.new.objects[self.partners[rig]]
            self._spaces[rig] = armature_space(*sides, self.conversion, bool(self.export))
        return self._spaces[rig]

    def bone_names(self, rig: str, stored: BoneArrays | None = None) -> dict[str, str]:
        """Today's name of each bone of the reference's armature, or of one of its files."""
        old, new = self.old.objects[rig].bones, self.new.objects[self.partners[rig]].bones
        stored = stored or BoneArrays(tuple(old), np.array([bone.matrix for bone in old.values()]))
        return pair_bones(stored.bones, stored.rests, new, self.armature_space(rig), bool(self.export))


def followers_in(objects: Mapping[str, ShippedObject]) -> dict[str, list[str]]:
    """For each object, those that hang from it at any depth, or are skinned to it."""
    followers = defaultdict(list)
    for name, obj in objects.items():
        for leader in dict.fromkeys([*obj.placement.parents, *([obj.skin.rig] if obj.skin else [])]):
            followers[leader].append(name)
    return dict(followers)


def within_scope(objects: Mapping[str, ShippedObject], scope: Collection[str] | None) -> set[str]:
    """An object brings along its armature, and the sockets and colliders that hang from it."""
    if scope is None:
        return set(objects)
    found = {name for name in objects if name in scope}
    leaders = {obj.skin.rig if obj.skin else obj.placement.parent for obj in map(objects.__getitem__, found)}
    hung = {
        name
        for name, obj in objects.items()
        if obj.role in (ObjectRole.EMPTY, ObjectRole.COMPANION) and obj.placement.parent in found
    }
    rigs = {name for name, obj in objects.items() if obj.role is ObjectRole.RIG and name in leaders}
    return found | hung | rigs


def data_path(collection: str, name: str, *rest: str | Sequence[str]) -> str:
    """Such as `objects["Hero"].data.uv_layers["UVMap"]`. A pair in `rest` is a collection and a name."""
    steps = ((collection, name), *rest)
    return ".".join(
        s if isinstance(s, str) else f"{s[0]}[{json.dumps(s[1], ensure_ascii=False)}]" for s in steps
    )
