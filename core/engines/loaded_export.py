"""What an engine says that an export holds."""

from dataclasses import field

from ..lazy_dataclass import dataclass


@dataclass(frozen=True)
class LoadedMesh:
    lineage: tuple[str, ...]
    """The name of its node as the export has it, then those of its parents."""
    box: tuple[tuple[float, ...], ...]
    """The low and the high corner, in the engine's world."""
    morphs: dict[str, float]
    """The weight of each morph target, as it was loaded."""
    influences: int
    """How many bones can move one vertex."""


@dataclass(frozen=True)
class LogLine:
    text: str
    is_error: bool


@dataclass(frozen=True)
class LoadedExport:
    version: str = ""
    is_refused: bool = False
    log: tuple[LogLine, ...] = ()
    meshes: tuple[LoadedMesh, ...] = ()
    """Those that it draws."""
    nodes: tuple[str, ...] = ()
    bones: tuple[str, ...] = ()
    clips: dict[str, float] = field(default_factory=dict)
    """The length of each, in seconds."""
    unborrowed: tuple[str, ...] = ()
    """The game's import settings that were left out, because they name its own files."""
