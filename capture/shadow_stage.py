"""Renders the shadows of one lamp at a time, traced by Cycles and mapped by EEVEE."""

import contextlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.arrays import Floats, normalized
from ..core.shadows.changes import Change
from ..core.shadows.evidence import Exposure, LitScene
from ..core.shadows.lamps import PlacedLamp
from ..core.shots import Viewpoint
from . import compat
from .naming import objects_by_name
from .plain_materials import make_materials_plain
from .scene_stage import SceneStage
from .shadow_pass import direct_light, share_of
from .shadow_setup import block_of

_NAME = "SceneProof lamp"
_SOFT_SAMPLES, _JITTER_SAMPLES = 4, 6
_BACKGROUND_DEPTH = 1e9


class ShadowStage:
    """Works within a SceneStage, which undoes all of it."""

    def __init__(self, stage: SceneStage, is_eevee: bool) -> None:
        self._stage, self._objects, scene = stage, objects_by_name(), stage.scene
        self._is_eevee = is_eevee
        make_materials_plain(stage.undo, "EEVEE" if is_eevee else "CYCLES")
        stage.override(scene, world=None)
        stage.override(scene.cycles, max_bounces=0, transparent_max_bounces=32, use_light_tree=False)
        stage.override(scene.cycles, sample_clamp_direct=0, light_sampling_threshold=0, use_fast_gi=False)
        # The pool is cleared for each frame, and one lamp in a small picture needs little of it.
        stage.override(scene.eevee, shadow_pool_size="256", shadow_ray_count=4, use_raytracing=False)
        stage.override(scene.eevee, light_threshold=1e-5, clamp_surface_direct=0, use_overscan=False)
        stage.override(bpy.context.preferences.system, use_gpu_subdivision=False)
        stage.layer.use_pass_shadow = True
        for obj in self._objects.values():
            if obj.type in ("LIGHT", "LIGHT_PROBE", "VOLUME", "GPENCIL", "GREASEPENCIL"):
                self._hide(obj)

    def trace(
        self, lit_scene: LitScene, lamp: PlacedLamp, viewpoint: Viewpoint, changes: Sequence[Change] = ()
    ) -> Exposure:
        """With Cycles' shadows in the place of EEVEE's too."""
        samples = _SOFT_SAMPLES if lamp.size > (0.02 if lamp.kind == "SUN" else 0) else 1
        with self._lit_by(lamp, viewpoint, changes, "cycles") as light:
            passes = self._stage.render(samples)
            light.use_shadow = False
            unshadowed = direct_light(self._stage.render(samples))
        traced = share_of(direct_light(passes), unshadowed)
        normals = normalized(np.stack([passes[f"Normal.{axis}"] for axis in "XYZ"], axis=-1))
        return Exposure(
            lit_scene, lamp, viewpoint, _depth(passes), normals, traced, unshadowed > 1e-9, traced
        )

    def map(self, exposure: Exposure, changes: Sequence[Change] = ()) -> Exposure:
        """The same exposure with EEVEE's shadows."""
        # Each sample of a jittered lamp is a hard shadow from another place, so one alone would mislead.
        is_jittered = any(change.setting == "use_shadow_jitter" for change in changes)
        with self._lit_by(exposure.lamp, exposure.viewpoint, changes, "eevee") as light:
            light.use_shadow_jitter = is_jittered
            passes = self._stage.render(_JITTER_SAMPLES if is_jittered else 1)
        is_same = np.abs(_depth(passes) - exposure.depth) < 4 * exposure.pixel_sizes
        return replace(exposure, mapped=np.where(is_same, np.clip(passes["Shadow.R"], 0, 1), np.nan))

    @contextlib.contextmanager
    def _lit_by(
        self, lamp: PlacedLamp, viewpoint: Viewpoint, changes: Sequence[Change], engine: str
    ) -> Iterator[Any]:
        """By a copy of the lamp, which keys cannot change and which stands alone if it is an instance."""
        stage, source = self._stage, self._objects[lamp.source]
        stage.aim(viewpoint)
        stage.scene.render.engine = compat.engine_id(engine)
        stage.layer.use_pass_normal = stage.layer.use_pass_diffuse_direct = engine == "cycles"
        with ExitStack() as undo:
            for change in changes:
                struct = block_of(change, stage.scene)[1]
                undo.callback(setattr, struct, change.setting, getattr(struct, change.setting))
                setattr(struct, change.setting, change.value)
            light = source.data.copy()
            undo.callback(bpy.data.lights.remove, light)
            light.animation_data_clear()
            light.color, light.diffuse_factor = (1, 1, 1), 1
            light.use_shadow &= stage.scene.eevee.use_shadows or not self._is_eevee
            copy = bpy.data.objects.new(_NAME, light)
            copy.matrix_world = Matrix(lamp.matrix.tolist())
            if lamp.unblocked_by:
                copy.light_linking.blocker_collection = source.light_linking.blocker_collection
            if lamp.linked_to is not None:
                copy.light_linking.receiver_collection = source.light_linking.receiver_collection
            stage.scene.collection.objects.link(copy)
            yield light

    def _hide(self, obj: Any) -> None:
        if keys := obj.animation_data:
            actions = filter(
                None, (keys.action, *(s.action for track in keys.nla_tracks for s in track.strips))
            )
            for curve in (*keys.drivers, *(c for action in actions for c in compat.curves_of(action))):
                if curve.data_path == "hide_render":
                    self._stage.override(curve, mute=True)
        self._stage.override(obj, hide_render=True)


@contextlib.contextmanager
def shadow_stage(scene: Any, scratch: Path, is_eevee: bool) -> Iterator[ShadowStage]:
    with SceneStage(scene, scratch) as stage:
        stage.undo.callback(setattr, scene.render, "engine", scene.render.engine)
        yield ShadowStage(stage, is_eevee)


def _depth(passes: dict[str, Floats]) -> Floats:
    depth = passes["Depth.Z"]
    return np.where((depth > 0) & (depth < _BACKGROUND_DEPTH), depth, np.nan)
