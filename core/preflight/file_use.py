"""The outside files that a scene reads."""

from collections.abc import Callable
from pathlib import Path

from ..lazy_dataclass import dataclass
from ..scene.inventory import FileSearch
from ..scene.rendered_scene import Scene

IMAGE, IMAGE_STRIP, LIBRARY, BAKE = "image", "image strip", "library", "bake"
"""The kinds that checks tell apart."""


@dataclass(frozen=True, eq=False)
class FileUse:
    """One path in the scene, with every file that it stands for."""

    kind: str
    """Such as "font"."""
    holder: str
    """What has the path, such as "the modifier 'Cache'"."""
    path: str
    """As the user's own file has it."""
    files: tuple[Path, ...]
    missing: tuple[Path, ...]
    whereabouts: FileSearch
    users: Callable[[], tuple[str, ...] | None]
    """The objects that show it. Empty if only the scene itself uses it, and None if nothing renders it."""
    reader: Callable[[], str]
    """Where no object uses it, the part of the scene that does, such as "the compositor"."""
    is_keyed: Callable[[], bool]
    """Whether nodes that read it change over time."""
    is_absolute: bool = False
    is_hollow: bool = False
    """Whether those that are missing are there by name, but empty or pointers of Git LFS."""

    @property
    def is_partial(self) -> bool:
        return 0 < len(self.missing) < len(self.files)


@dataclass(frozen=True)
class FileUses:
    scene: Scene
    uses: tuple[FileUse, ...]


@dataclass(frozen=True)
class Dependency:
    path: str
    kind: str
    is_missing: bool
    is_used: bool
    users: tuple[str, ...]


@dataclass(frozen=True)
class Dependencies:
    """What `sceneproof deps` lists."""

    files: tuple[Dependency, ...]
    is_complete: bool
    """False where nodes put a path together as they run."""
