"""Keeps a data path pointing at the same property while the things along it are renamed."""

import contextlib
import re

import bpy
from bpy.types import ID

_KEY = re.compile(r'\["((?:[^"\\]|\\.)*)"\]')


class FollowedPath:
    """Modifiers, nodes, bones and shape keys have no lasting id, only a name and an address in memory.

    Undo changes every address, so call `within` before it too.
    """

    def __init__(self, block: ID, path: str) -> None:
        parts = _KEY.split(path)
        self._between = parts[::2]
        self._steps = [_Step(bpy.utils.unescape_identifier(name)) for name in parts[1::2]]
        self.within(block)

    def within(self, block: ID) -> str:
        """The path as it is spelled now."""
        path = self._between[0]
        for step, rest in zip(self._steps, self._between[1:], strict=True):
            with contextlib.suppress(ValueError):
                if path and isinstance(holder := block.path_resolve(path), bpy.types.bpy_prop_collection):
                    step.follow({name: (item.as_pointer(), type(item)) for name, item in holder.items()})
            path += f'["{bpy.utils.escape_identifier(step.name)}"]{rest}'
        return path


class _Step:
    def __init__(self, name: str) -> None:
        self.name, self._earlier_names = name, [name]
        self._seen: dict[str, tuple[int, type]] = {}

    def follow(self, addresses: dict[str, tuple[int, type]]) -> None:
        # Addresses are reused, so one only counts for the same type, and under a name that no neighbour had.
        fresh = [name for name in addresses if name not in self._seen]
        renamed = [name for name in fresh if addresses[name] == self._seen.get(self.name)]
        undone = [] if self.name in addresses else [name for name in self._earlier_names if name in fresh]
        if found := renamed or undone:
            self.name = found[0]
            self._earlier_names.insert(0, self.name)
        self._seen = addresses
