"""A scene as a job for a render farm: its settings, a few trial frames, and what it will cost."""

from ..lazy_dataclass import dataclass
from ..picture.camera_picture import Picture
from ..scene.rendered_scene import Scene
from ..views.shots import Shot


@dataclass(frozen=True)
class Culprit:
    objects: tuple[str, ...]
    """Empty for the scene's own."""
    holder: str
    """Such as "the modifier 'Cloth'"."""


@dataclass(frozen=True)
class RenderSetup:
    scene: Scene
    frames: range
    lacks_camera: bool
    unbaked: tuple[Culprit, ...]
    ending_early: tuple[Culprit, ...]
    """Simulations that stop before the last frame."""
    needs_python: tuple[Culprit, ...]
    region: float | None
    """The share of the frame that is rendered, where a region is on."""
    overrides: tuple[str, ...]
    """Such as "the view layer 'Main' has the Material Override 'Clay'"."""
    idle_layers: tuple[str, ...]
    """The view layers that the compositor reads, and that are switched off."""
    covering_strips: tuple[str, ...]
    """The strips that are rendered in place of the scene."""
    percentage: int
    is_movie: bool
    outputs: tuple[str, ...]
    """The paths that the render and its compositor write to."""


@dataclass(frozen=True, eq=False)
class TrialFrame:
    picture: Picture
    """As the job would render it, but small."""
    clip_range: tuple[float, float]
    beyond: Shot | None
    """With no far clip. None for a frame with no camera, with a panorama, or made of strips."""
    before: Shot | None
    """With no near clip."""


@dataclass(frozen=True)
class TrialFrames:
    scene: Scene
    frames: range
    trials: tuple[TrialFrame, ...]


@dataclass(frozen=True)
class RenderCost:
    """On this machine."""

    frames: range
    seconds_a_frame: float
    peak_bytes: int
    device: str
