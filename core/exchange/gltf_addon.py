"""An add-on that extends Blender's glTF exporter, as a worker is told of it."""

from typing import Any

from ..lazy_dataclass import dataclass


@dataclass(frozen=True)
class GltfAddon:
    """Only ever made from the user's preferences. No scene, profile or preset can name one."""

    module: str
    file: str
    search_paths: tuple[str, ...]
    """Where it finds the modules that it imports."""
    preferences: dict[str, Any]
    session: dict[str, Any]
    """What add-ons keep on the window manager, which no file saves."""

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2]
