"""The game engines that an export can be seen in."""

from pathlib import Path
from typing import NamedTuple

from ..errors import SceneProofError
from ..lazy_dataclass import dataclass

GODOT, THREE = "godot", "three"


class EngineFacts(NamedTuple):
    title: str
    profile: str
    formats: tuple[str, ...]


GAME_ENGINES = {
    GODOT: EngineFacts("Godot", "godot", ("glb", "gltf", "fbx")),
    THREE: EngineFacts("three.js", "gltf", ("glb", "gltf")),
}


@dataclass(frozen=True)
class EngineChoice:
    name: str
    """A key of GAME_ENGINES."""
    project: Path | None = None
    """A game's folder. It is only read."""
    program: Path | None = None
    """Godot's editor or the browser, where a preference names it."""

    @property
    def title(self) -> str:
        return GAME_ENGINES[self.name].title

    def check(self, file_format: str) -> None:
        if self.name not in GAME_ENGINES:
            raise SceneProofError(f"the game engine is {' or '.join(GAME_ENGINES)}, not '{self.name}'")
        if file_format not in (formats := GAME_ENGINES[self.name].formats):
            raise SceneProofError(f"{self.title} is given {' or '.join(formats)}, not {file_format}")


def engine_choice(name: str | None, project: Path | None, program: Path | None = None) -> EngineChoice | None:
    if project and not name:
        raise SceneProofError("a game's project needs its engine: add --in godot or --in three")
    return EngineChoice(name, project and project.absolute(), program) if name else None
