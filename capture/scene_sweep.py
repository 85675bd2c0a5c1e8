"""Shoots the whole scene under its own lights: object ID, depth, colour, the lit picture and the shadows."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats
from ..core.evidence import Subject
from ..core.shots import Shot, Viewpoint
from ..core.sweep import to_display
from .scene_ids import ObjectIds
from .scene_stage import SceneStage
from .shadow_pass import ask_for_shadows, shadow_only

_COLOR_PASSES = {
    "diffuse_color": "DiffCol",
    "glossy_color": "GlossCol",
    "transmission_color": "TransCol",
    "emit": "Emit",
}
_BACKGROUND_DEPTH = 1e9


@contextlib.contextmanager
def scene_sweep(
    scene: Any, subjects: Iterable[Subject], scratch: Path, engine: str = "cycles", shadows: bool = False
) -> Iterator["SceneSweep"]:
    """`subjects` is the scene's survey, which knows who instances what. Afterwards the scene is as it was."""
    with SceneStage(scene, scratch, engine) as stage:
        yield SceneSweep(stage, subjects, shadows)


class SceneSweep:
    def __init__(self, stage: SceneStage, subjects: Iterable[Subject], shadows: bool) -> None:
        self.stage, self._with_shadows = stage, shadows
        self._ids = ObjectIds(stage, subjects)
        for name in _COLOR_PASSES:
            setattr(stage.layer, f"use_pass_{name}", True)
        if stage.engine == "eevee":
            # A blended material writes to no pass but the lit image.
            for material in bpy.data.materials:
                stage.override(material, surface_render_method="DITHERED")
        if shadows:
            ask_for_shadows(stage.scene, stage.layer)

    def shoot(self, viewpoint: Viewpoint, samples: int = 1) -> Shot:
        """Only the lit picture and soft shadows gain from more samples."""
        self.stage.aim(viewpoint)
        passes = self.stage.render(samples)
        depth, far = passes["Depth.Z"], viewpoint.clip_range[1]
        covered = (depth > 0) & (depth < min(_BACKGROUND_DEPTH, 0.9995 * far))
        color = np.sum([_rgb(passes, name) for name in _COLOR_PASSES.values()], axis=0)
        return Shot(
            viewpoint,
            depth=np.where(covered, depth, np.float32(np.nan)),
            lit=to_display(_rgb(passes, "Combined") * 2**self.stage.scene.view_settings.exposure),
            color=to_display(color * covered[..., None]),
            ids=self._ids.read(passes, covered),
            names=self._ids.names,
            shadow=shadow_only(passes, lambda: self.stage.render(samples)) if self._with_shadows else None,
        )


def _rgb(passes: dict[str, Floats], name: str) -> Floats:
    """EEVEE has no transmission pass."""
    black = np.zeros_like(passes["Depth.Z"])
    return np.stack([passes.get(f"{name}.{channel}", black) for channel in "RGB"], axis=-1)
