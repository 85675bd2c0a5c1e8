"""Renders a scene under one sharp lamp in place of its own light. That needs no random numbers."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ..core.arrays import Floats
from ..core.light_passes import LightPasses
from ..core.shots import Viewpoint
from . import compat
from .scene_stage import SceneStage

_NAME = "SceneProof lamp"
_PASSES = (
    "diffuse_color", "glossy_color", "transmission_color", "emit",
    "diffuse_direct", "glossy_direct", "object_index",
)  # fmt: skip
_SUN_STRENGTH, _EYE_LAMP_WATTS = 2.6, 60.0
_BACKGROUND_DEPTH = 1e9
_WIDTHS_TO_INFINITY = 100


class PlainStage:
    def __init__(self, stage: SceneStage, towards_sun: Floats | None) -> None:
        """With no sun, the lamp is at the eye and casts no shadow."""
        self.stage = stage
        # Shaders kept from an earlier render would write their AOV into one of these passes.
        stage.scene.render.use_persistent_data = False
        stage.scene.render.use_persistent_data = True
        _darken(stage)
        for name in _PASSES:
            setattr(stage.layer, f"use_pass_{name}", True)
        light = bpy.data.lights.new(_NAME, "POINT" if towards_sun is None else "SUN")
        stage.undo.callback(bpy.data.lights.remove, light)
        self._lamp = bpy.data.objects.new(_NAME, light)
        stage.scene.collection.objects.link(self._lamp)
        if towards_sun is None:
            light.energy, light.shadow_soft_size, light.use_shadow = _EYE_LAMP_WATTS, 0, False
            _remove_falloff(light)
        else:
            light.energy, light.angle = _SUN_STRENGTH, 0
            self._lamp.rotation_euler = Vector(towards_sun.tolist()).to_track_quat("Z", "Y").to_euler()

    def shoot(self, viewpoint: Viewpoint) -> LightPasses:
        self.stage.aim(viewpoint)
        if self._lamp.data.type == "POINT":
            behind = _WIDTHS_TO_INFINITY * 2 / viewpoint.projection[0, 0] if viewpoint.is_orthographic else 0
            self._lamp.location = viewpoint.position + behind * viewpoint.pose[:3, 2]
        passes = self.stage.render()

        def rgb(*names: str) -> Floats:
            name = next(name for name in names if f"{name}.R" in passes)
            return np.nan_to_num(np.stack([passes[f"{name}.{channel}"] for channel in "RGB"], axis=-1))

        depth, diffuse, glossy = passes["Depth.Z"], rgb("DiffCol"), rgb("GlossCol")
        return LightPasses(
            viewpoint,
            depth=np.where((depth > 0) & (depth < _BACKGROUND_DEPTH), depth, np.float32(np.nan)),
            marked=passes["IndexOB.X" if "IndexOB.X" in passes else "Object Index.X"] == 1,
            albedo=diffuse + glossy + rgb("TransCol"),
            diffuse=diffuse,
            irradiance=rgb("DiffDir", "Diffuse Direct").max(axis=-1),
            highlights=rgb("GlossDir") * glossy,
            emission=rgb("Emit"),
            is_opaque=passes["Combined.A"] > 0.98,
        )


@contextlib.contextmanager
def eye_lit_scene(scene: Any, scratch: Path) -> Iterator[PlainStage]:
    """An object's highlights then depend on the view alone, whatever its lamps and neighbours do."""
    with SceneStage(scene, scratch) as stage:
        yield PlainStage(stage, None)


@contextlib.contextmanager
def sunlit_scene(scene: Any, scratch: Path, towards_sun: Floats) -> Iterator[PlainStage]:
    """As a game engine lights it: one sun with hard shadows, and no bounces."""
    with SceneStage(scene, scratch) as stage:
        yield PlainStage(stage, towards_sun)


def _darken(stage: SceneStage) -> None:
    stage.override(stage.scene, world=None)
    stage.override(stage.scene.cycles, max_bounces=0, transparent_max_bounces=32, use_light_tree=False)
    stage.override(stage.scene.cycles, film_exposure=1.0, sample_clamp_direct=0.0)
    # A light's power may be animated, but this switch hardly ever is. It also reaches into instances.
    for obj in bpy.data.objects:
        if obj.type == "LIGHT":
            stage.override(obj, hide_render=True)
    for material in bpy.data.materials:
        stage.override(material.cycles, emission_sampling="NONE")


def _remove_falloff(light: Any) -> None:
    tree = compat.enable_nodes(light)
    emission = next(node for node in tree.nodes if node.type == "EMISSION")
    falloff = tree.nodes.new("ShaderNodeLightFalloff")
    falloff.inputs["Strength"].default_value = 1
    tree.links.new(falloff.outputs["Constant"], emission.inputs["Strength"])
