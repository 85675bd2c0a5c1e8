"""What its name tells a game engine: that an object is a collider, socket or level of detail, and whose.

docs/profiles.md cites the page of each engine's documentation that a rule comes from.
"""

import enum
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache

from ..lazy_dataclass import dataclass
from .lod_names import finest_levels, level_of
from .rendered_scene import Scene

UNREAL, GODOT, UNITY, VIEWER = "unreal", "godot", "unity", "gltf"
TARGETS = {UNREAL: "Unreal", GODOT: "Godot", UNITY: "Unity", VIEWER: "a glTF viewer"}
"""By the name of the built-in profile."""
BLENDER = "blender"
"""Its rigid bodies take a collider too, but by no name."""

_COPY = r"(?P<copy>\.\d+)?"
_UNREAL_NAME = re.compile(rf"(?P<mark>UCX|UBX|USP|UCP|SOCKET)_(?P<stem>.+?){_COPY}", re.IGNORECASE)
_GODOT_NAME = re.compile(
    rf"(?P<stem>.+?)[-_$](?P<mark>(?:conv)?col(?:only)?|occ(?:only)?|navmesh|noimp)[\d_ ]*{_COPY}",
    re.IGNORECASE,
)
_GODOT_SUFFIX = re.compile(
    rf"(?P<stem>.+?)[-_$](?:(?:conv)?col|occ|rigid|vehicle|wheel){_COPY}", re.IGNORECASE
)
"""Of a mesh that Godot draws under a name without it."""
_GODOT_DRAWS = ("col", "convcol", "occ")


class Purpose(enum.StrEnum):
    COLLIDER = "collider"
    SOCKET = "socket"
    LEVEL = "level of detail"
    OCCLUDER = "occluder"
    NAVIGATION = "navigation mesh"
    NOT_IMPORTED = "modelling aid"


_PURPOSES = {
    "socket": Purpose.SOCKET,
    "occ": Purpose.OCCLUDER,
    "occonly": Purpose.OCCLUDER,
    "navmesh": Purpose.NAVIGATION,
    "noimp": Purpose.NOT_IMPORTED,
}


@dataclass(frozen=True)
class Companion:
    """An object that ships with a mesh, by its name."""

    purpose: Purpose
    engine: str
    """The target whose convention the name follows."""
    mark: str
    """The prefix or suffix in lower case, without its separator."""
    stem: str
    copy: str = ""
    """The number that Blender gave a duplicate, such as ".001"."""

    @property
    def owner_names(self) -> tuple[str, ...]:
        """Those that its mesh may have, the likeliest first."""
        stems = [self.stem]
        if self.engine == GODOT:
            stems.append(re.sub(r"[_-]\d+$", "", self.stem))
        while self.engine == UNREAL and "_" in stems[-1]:
            stems.append(stems[-1].rpartition("_")[0])
        names = (stem + level + copy for copy in (self.copy, "") for stem in stems for level in ("", "_LOD0"))
        return tuple(dict.fromkeys(names))

    def is_drawn_by(self, target: str) -> bool:
        """As one more mesh. Without a target it is taken to reach the engine that it is named for."""
        if target not in TARGETS:
            return False
        if self.purpose is Purpose.LEVEL:
            # Unreal makes an asset of each mesh, so there a level is never drawn over another.
            return target not in (UNITY, UNREAL)
        return target != self.engine or self.mark in _GODOT_DRAWS

    def advice_for(self, target: str) -> str:
        """For one that the target would draw."""
        if self.purpose is Purpose.COLLIDER and target == UNREAL:
            return f"Rename it to UCX_{self.stem}."
        if self.purpose is Purpose.COLLIDER and target == GODOT:
            is_convex = self.engine == UNREAL or self.mark.startswith("conv")
            return f"Rename it to {self.stem}-{'conv' * is_convex}colonly."
        if self.purpose is Purpose.OCCLUDER and target == GODOT:
            return f"Rename it to {self.stem}-occonly."
        return "Leave it out of the export, or waive this if the game's own code hides it."


def companion_of(name: str) -> Companion | None:
    """In any engine's convention. The finest level of detail is the mesh itself, and no companion."""
    for engine, pattern in ((UNREAL, _UNREAL_NAME), (GODOT, _GODOT_NAME)):
        if found := pattern.fullmatch(name):
            mark = found["mark"].lower()
            purpose = _PURPOSES.get(mark, Purpose.COLLIDER)
            return Companion(purpose, engine, mark, found["stem"], found["copy"] or "")
    if (level := level_of(name)) and level.number:
        copy = re.search(r"\.\d+$", name)
        stem = level.family.removesuffix(copy[0]) if copy else level.family
        return Companion(Purpose.LEVEL, UNITY, "lod", stem, copy[0] if copy else "")
    return None


def spelling(name: str) -> str:
    """What is left of a name in any engine: three.js makes 'Door.L' 'DoorL', and Godot 'Door_L'."""
    found = _GODOT_SUFFIX.fullmatch(name)
    return re.sub(r"[\W_]", "", found["stem"] + (found["copy"] or "") if found else name).casefold() or name


def unnumbered(name: str) -> str:
    """The spelling without the number that an engine gives to names which clash."""
    return spelling(name).rstrip("0123456789")


def owners(parents: Mapping[str, str | None], holders: Collection[str] = ()) -> dict[str, str]:
    """For each companion that has one, the object that the artist means it for.

    `parents` holds every object. A parent outweighs a name, unless it is one of `holders`: the empties, which
    may only keep the Outliner tidy.
    """
    companions = {name: found for name in parents if (found := companion_of(name))}
    plain = {name.casefold(): name for name in parents if name not in companions}
    finest: dict[str, str] = {}
    for level, name in sorted((level, name) for name in parents if (level := level_of(name))):
        if name not in companions or companions[name].purpose is Purpose.LEVEL:
            finest.setdefault(level.family, name)

    def named(name: str) -> str | None:
        for wanted in companions[name].owner_names:
            if wanted in parents and wanted != name:
                return wanted
            if alike := plain.get(wanted.casefold()) or finest.get(wanted):
                return None if alike == name else alike
        return None

    def owner(name: str) -> str | None:
        parent = parents[name]
        return parent if parent and parent not in holders else named(name) or parent

    return {name: holder for name in companions if (holder := owner(name))}


@lru_cache(maxsize=1)
def drawn_together(scene: Scene) -> Scene:
    """Without coarser levels and colliders, which are meant to stand where their mesh does."""
    finest = finest_levels(scene)
    found = ((obj, companion_of(obj.name)) for obj in finest.objects)
    drawn = tuple(obj for obj, c in found if not c or c.purpose is Purpose.LEVEL or c.is_drawn_by(c.engine))
    return finest if len(drawn) == len(finest.objects) else replace(finest, objects=drawn)


def with_companions(names: Collection[str], owner_of: Mapping[str, str]) -> set[str]:
    """Also the companions of companions, such as the collider of a level of detail."""
    found = set(names)
    while more := {name for name, owner in owner_of.items() if owner in found} - found:
        found |= more
    return found
