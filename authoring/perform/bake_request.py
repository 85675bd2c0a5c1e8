"""What `sceneproof perform` asks of the worker."""

from dataclasses import dataclass
from pathlib import Path

from .flight import Mode
from .flight_controls import Controls


@dataclass(frozen=True)
class BakeRequest:
    frames: tuple[Controls, ...]
    output: Path
    flyer: str | None = None
    mode: Mode = Mode.FREE
    speed: float = 1.0
    clearance: float = 0.0
    as_walkthrough: bool = False
