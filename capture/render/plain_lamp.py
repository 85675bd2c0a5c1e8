"""Renders a scene under one sharp lamp in place of its own light. That needs no random numbers."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import bpy
from mathutils import Vector

from ...core.geometry.arrays import Floats
from ...core.views.light_passes import LightPasses
from ...core.views.shots import Viewpoint
from .. import compat
from ..rna import Dynamic
from .node_building import add_node
from .passes import COLOR_PASSES, depth_of, rgb
from .renderer import Renderer

_SUN_STRENGTH, _EYE_LAMP_WATTS = 2.6, 60.0
_WIDTHS_TO_INFINITY = 100


class PlainLamp:
    def __init__(self, renderer: Renderer, towards_sun: Floats | None) -> None:
        """With no sun, the lamp is at the eye and casts no shadow."""
        self.renderer = renderer
        renderer.use_direct_light_only()
        renderer.use_passes(*COLOR_PASSES, "diffuse_direct", "glossy_direct", "object_index")
        renderer.override(renderer.scene.cycles, film_exposure=1.0)
        for obj in bpy.data.objects:
            if obj.type == "LIGHT":
                renderer.hide(obj)
        for material in bpy.data.materials:
            renderer.override(material.cycles, emission_sampling="NONE")
        if towards_sun is None:
            self._lamp = renderer.add_lamp(
                "POINT", energy=_EYE_LAMP_WATTS, shadow_soft_size=0, use_shadow=False
            )
            _remove_falloff(self._lamp.data)
        else:
            self._lamp = renderer.add_lamp("SUN", energy=_SUN_STRENGTH, angle=0)
            self._lamp.rotation_euler = Vector(towards_sun.tolist()).to_track_quat("Z", "Y").to_euler()

    def shoot(self, viewpoint: Viewpoint) -> LightPasses:
        self.renderer.aim(viewpoint)
        if self._lamp.data.type == "POINT":
            behind = _WIDTHS_TO_INFINITY * 2 / viewpoint.projection[0, 0] if viewpoint.is_orthographic else 0
            self._lamp.location = (viewpoint.position + behind * viewpoint.pose[:3, 2]).tolist()
        passes = self.renderer.render()
        diffuse, glossy = rgb(passes, "DiffCol"), rgb(passes, "GlossCol")
        return LightPasses(
            viewpoint,
            depth=depth_of(passes),
            marked=passes["IndexOB.X"] == 1,
            albedo=diffuse + glossy + rgb(passes, "TransCol"),
            diffuse=diffuse,
            irradiance=rgb(passes, "DiffDir").max(axis=-1),
            highlights=rgb(passes, "GlossDir") * glossy,
            emission=rgb(passes, "Emit"),
            is_opaque=passes["Combined.A"] > 0.98,
        )


@contextlib.contextmanager
def plain_lamp(
    scene: bpy.types.Scene, scratch: Path, towards_sun: Floats | None = None
) -> Iterator[PlainLamp]:
    """A sun lights it as a game engine does: with hard shadows, and no bounces.

    Without one, an object's highlights depend on the view alone, whatever its lamps and neighbours do.
    """
    with Renderer(scene, scratch) as renderer:
        yield PlainLamp(renderer, towards_sun)


def _remove_falloff(light: Dynamic) -> None:
    tree = compat.enable_nodes(light)
    emission = next(node for node in tree.nodes if node.type == "EMISSION")
    falloff = add_node(tree, "ShaderNodeLightFalloff", {"Strength": 1})
    tree.links.new(falloff.outputs["Constant"], emission.inputs["Strength"])
