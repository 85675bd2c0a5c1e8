"""Renders the shadows of one lamp at a time, traced by Cycles and mapped by EEVEE."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...core.baseline.appearance import CYCLES, EEVEE
from ...core.geometry.arrays import normalized
from ...core.shadows.lamps import PlacedLamp
from ...core.shadows.setting_changes import Change
from ...core.shadows.shadow_renders import LitScene, ShadowRender
from ...core.views.shots import Viewpoint
from ..render.overrides import NAME, Overrides
from ..render.passes import depth_of, direct_light, share_of
from ..render.renderer import Renderer
from ..rna import Dynamic
from ..scene.naming import objects_by_name
from .plain_materials import make_materials_plain
from .shadow_setup import block_of

_SOFT_SAMPLES, _JITTER_SAMPLES = 4, 6


class ShadowRenderer:
    def __init__(self, renderer: Renderer, is_eevee: bool) -> None:
        self._renderer, self._objects, scene = renderer, objects_by_name(), renderer.scene
        self._is_eevee = is_eevee
        renderer.prepare_eevee()
        renderer.use_direct_light_only()
        renderer.use_passes("shadow")
        make_materials_plain(renderer, "EEVEE" if is_eevee else "CYCLES")
        renderer.override(scene.cycles, light_sampling_threshold=0, use_fast_gi=False)
        # The pool is cleared for each frame, and one lamp in a small picture needs little of it.
        renderer.override(scene.eevee, shadow_pool_size="256", shadow_ray_count=4, use_raytracing=False)
        renderer.override(scene.eevee, clamp_surface_direct=0, use_overscan=False)
        # With no world, EEVEE filters a default one at full size, which is half the cost of a frame.
        renderer.callback(bpy.data.worlds.remove, world := bpy.data.worlds.new(NAME))
        world.probe_resolution, world.sun_threshold, self._world = "128", 0, world
        for obj in self._objects.values():
            if obj.type in ("LIGHT", "LIGHT_PROBE", "VOLUME", "GPENCIL", "GREASEPENCIL"):
                renderer.hide(obj)

    def trace(
        self, lit_scene: LitScene, lamp: PlacedLamp, viewpoint: Viewpoint, changes: Sequence[Change] = ()
    ) -> ShadowRender:
        """With Cycles' shadows in the place of EEVEE's too."""
        samples = _SOFT_SAMPLES if lamp.size > (0.02 if lamp.kind == "SUN" else 0) else 1
        with self._lit_by(lamp, viewpoint, changes, CYCLES) as light:
            passes = self._renderer.render(samples)
            light.use_shadow = False
            unshadowed = direct_light(self._renderer.render(samples))
        traced = share_of(direct_light(passes), unshadowed)
        normals = normalized(np.stack([passes[f"Normal.{axis}"] for axis in "XYZ"], axis=-1))
        return ShadowRender(
            lit_scene, lamp, viewpoint, depth_of(passes), normals, traced, unshadowed > 1e-9, traced
        )

    def map(self, traced_render: ShadowRender, changes: Sequence[Change] = ()) -> ShadowRender:
        """The same render with EEVEE's shadows."""
        # Each sample of a jittered lamp is a hard shadow from another place, so one alone would mislead.
        is_jittered = any(change.setting == "use_shadow_jitter" for change in changes)
        with self._lit_by(traced_render.lamp, traced_render.viewpoint, changes, EEVEE) as light:
            light.use_shadow_jitter = is_jittered
            passes = self._renderer.render(_JITTER_SAMPLES if is_jittered else 1)
        is_same = np.abs(depth_of(passes) - traced_render.depth) < 4 * traced_render.pixel_sizes
        return replace(traced_render, mapped=np.where(is_same, np.clip(passes["Shadow.R"], 0, 1), np.nan))

    @contextlib.contextmanager
    def _lit_by(
        self, lamp: PlacedLamp, viewpoint: Viewpoint, changes: Sequence[Change], engine: str
    ) -> Iterator[Dynamic]:
        """By a copy of the lamp, which keys cannot change and which stands alone if it is an instance."""
        renderer, source = self._renderer, self._objects[lamp.source]
        renderer.aim(viewpoint)
        renderer.use_engine(engine)
        renderer.use_passes("normal", "diffuse_direct", on=engine == CYCLES)
        with Overrides() as trial:
            trial.override(renderer.scene, world=self._world if engine == EEVEE else None)
            for change in changes:
                trial.override(block_of(change, renderer.scene)[1], **{change.setting: change.value})
            copy = trial.add_object(renderer.scene, light := source.data.copy())
            light.animation_data_clear()
            light.color, light.diffuse_factor = (1, 1, 1), 1
            if np.isfinite(lamp.reach):
                # A shadow map starts at 1/4000 of the reach: a longer one would miss a wall by the lamp.
                light.use_custom_distance, light.cutoff_distance = True, lamp.reach
            light.use_shadow &= renderer.scene.eevee.use_shadows or not self._is_eevee
            copy.matrix_world = Matrix(lamp.matrix.tolist())
            if lamp.unblocked_by:
                copy.light_linking.blocker_collection = source.light_linking.blocker_collection
            if lamp.linked_to is not None:
                copy.light_linking.receiver_collection = source.light_linking.receiver_collection
            yield light


@contextlib.contextmanager
def shadow_renderer(scene: bpy.types.Scene, scratch: Path, is_eevee: bool) -> Iterator[ShadowRenderer]:
    with Renderer(scene, scratch) as renderer:
        yield ShadowRenderer(renderer, is_eevee)
