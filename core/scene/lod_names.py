"""Levels of detail: objects named like Rock_LOD0 and Rock_LOD1."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from .rendered_scene import Scene

SWITCH_PROPERTY = "lod_distance"
"""The custom property that says from how many metres away a level is used."""
_NAME = re.compile(r"(.+?)[_. -]LOD_?(\d+)(\.\d+)?", re.IGNORECASE)


class Level(NamedTuple):
    family: str
    number: int


def level_of(name: str) -> Level | None:
    """A duplicate's number belongs to the family: Rock_LOD1.001 goes with Rock_LOD0.001."""
    match = _NAME.fullmatch(name)
    return Level(match[1] + (match[3] or ""), int(match[2])) if match else None


@lru_cache(maxsize=1)
def finest_levels(scene: Scene) -> Scene:
    """The scene without the coarser levels, which stand in the same place but never show with it."""
    levels = {obj.name: level for obj in scene.objects if (level := level_of(obj.name))}
    finest = {level.family: level.number for level in sorted(levels.values(), reverse=True)}
    coarser = {name for name, level in levels.items() if level.number > finest[level.family]}
    return (
        replace(scene, objects=tuple(s for s in scene.objects if s.name not in coarser)) if coarser else scene
    )
