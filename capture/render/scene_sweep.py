"""Shoots the whole scene under its own lights: object ID, depth, colour, the lit picture and the shadows."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import bpy
import numpy as np

from ...core.baseline.appearance import CYCLES
from ...core.geometry.arrays import Floats
from ...core.scene.rendered_scene import RenderedObject
from ...core.views.shots import Shot, Viewpoint
from ...core.views.sweep import to_display
from ...core.views.sweep_passes import Passes
from .object_ids import ObjectIds
from .overrides import Overrides
from .passes import COLOR_PASSES, depth_of, direct_light, rgb, share_of
from .renderer import Renderer


@contextlib.contextmanager
def scene_sweep(
    scene: bpy.types.Scene,
    rendered_objects: Iterable[RenderedObject],
    scratch: Path,
    engine: str = CYCLES,
    shadows: bool = False,
) -> Iterator["SceneSweep"]:
    """`rendered_objects` tell who instances what. Afterwards the scene is as it was."""
    with Renderer(scene, scratch, engine) as renderer:
        yield SceneSweep(renderer, rendered_objects, shadows)


class SceneSweep:
    def __init__(self, renderer: Renderer, rendered_objects: Iterable[RenderedObject], shadows: bool) -> None:
        self.renderer, self._with_shadows = renderer, shadows
        self._ids = ObjectIds(renderer, rendered_objects)
        renderer.use_passes(*COLOR_PASSES)
        renderer.use_passes("diffuse_direct" if renderer.engine == CYCLES else "shadow", on=shadows)

    def shoot(self, viewpoint: Viewpoint, samples: int = 1) -> Shot:
        """Only the lit picture and soft shadows gain from more samples."""
        self.renderer.aim(viewpoint)
        passes = self.renderer.render(samples)
        covered = ~np.isnan(depth := depth_of(passes, far=viewpoint.clip_range[1]))
        color = np.sum([rgb(passes, name) for name in ("DiffCol", "GlossCol", "TransCol", "Emit")], axis=0)
        return Shot(
            viewpoint,
            depth=depth,
            lit=to_display(rgb(passes, "Combined") * 2**self.renderer.scene.view_settings.exposure),
            color=to_display(color * covered[..., None]),
            ids=self._ids.read(passes, covered),
            names=self._ids.names,
            shadow=self._shadow(passes, samples) if self._with_shadows else None,
        )

    def _shadow(self, passes: Passes, samples: int) -> Floats:
        """It is 1 where no light would arrive anyway. Cycles has no such pass, and renders a second time."""
        if self.renderer.engine != CYCLES:
            return np.clip(np.nan_to_num(passes["Shadow.R"], nan=1), 0, 1)
        with Overrides() as changes:
            for light in bpy.data.lights:
                changes.override(light, use_shadow=False)
            return share_of(direct_light(passes), direct_light(self.renderer.render(samples)))
