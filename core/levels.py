"""Levels of detail: objects named like Rock_LOD0 and Rock_LOD1."""

import re
from typing import NamedTuple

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
