"""What the shadow checks are given."""

from collections.abc import Container
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Bools, Floats, Ints, dot, normalized, rounding_gap
from ..geometry.bvh import BoxTree
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import Scene
from ..scene.scene_bvh import SceneBVH, world_of
from ..views.shots import Shot, Viewpoint
from .lamps import PlacedLamp, ShadowSetup


@dataclass(frozen=True, eq=False)
class LitScene:
    """A scene at one frame, with its lights."""

    scene: Scene
    setup: ShadowSetup

    @cached_property
    def world(self) -> SceneBVH:
        return world_of(self.scene)

    @cached_property
    def blockers(self) -> SceneBVH:
        casting = tuple(s for s in self.scene.objects if s.name not in self.setup.shadowless)
        all_cast = len(casting) == len(self.scene.objects)
        return self.world if all_cast else SceneBVH(replace(self.scene, objects=casting))

    def culled_materials(self, names: Container[str]) -> list[str]:
        """Those of these objects whose back faces cast nothing."""
        objects = (obj for obj in self.scene.objects if obj.name in names)
        return sorted({material.name for obj in objects for material in obj.materials} & self.setup.culled)

    def casters(self, lamp: PlacedLamp, points: Floats, gaps: Floats) -> tuple[list[str], Floats]:
        """What stands between each point and the lamp, and how far away. Empty and inf where nothing does."""
        directions, ends = lamp.rays_from(points)
        hits = self.blockers.cast(points + directions * gaps[:, None], directions, ends - gaps)
        names = [self.blockers.name(item) if item >= 0 else "" for item in hits.items]
        if hidden := self.setup.hidden_casters:
            low, high = np.array(list(hidden.values())).transpose(1, 0, 2)
            for ray, box in zip(*BoxTree(low, high).crossed(points, directions, ends), strict=True):
                names[ray] = names[ray] or list(hidden)[box]
        return names, hits.distances + gaps


@dataclass(frozen=True, eq=False)
class ShadowRender:
    """One lamp's shadows from one viewpoint. Images are (rows, columns), from 0 in the dark to 1."""

    lit_scene: LitScene
    lamp: PlacedLamp
    viewpoint: Viewpoint
    depth: Floats
    """Planar; NaN is background."""
    normals: Floats
    traced: Floats
    """By Cycles."""
    is_reached: Bools
    """Where the lamp's light would arrive with nothing in the way."""
    mapped: Floats
    """By EEVEE, from one sample. NaN where it drew another surface than Cycles did."""

    @cached_property
    def points(self) -> Floats:
        return self.viewpoint.unproject_image(np.nan_to_num(self.depth)).reshape(*self.depth.shape, 3)

    @cached_property
    def pixel_sizes(self) -> Floats:
        return np.maximum(self.viewpoint.pixel_size(np.nan_to_num(self.depth)), 1e-12)

    @cached_property
    def texel_pixels(self) -> Floats:
        """How many pixels wide a texel of the shadow map is."""
        sizes = self.pixel_sizes.ravel()
        texels = self.lit_scene.setup.texel_size(self.lamp, self.points.reshape(-1, 3), sizes)
        return (texels / sizes).reshape(self.depth.shape)

    @cached_property
    def judged(self) -> Bools:
        """Where both engines show one surface that faces the lamp, away from silhouettes."""
        points, normals = self.points.reshape(-1, 3), self.normals.reshape(-1, 3)
        down, across = (normalized(steps).reshape(-1, 3) for steps in np.gradient(self.points, axis=(0, 1)))
        # Smooth shading bends normals, and the engines differ where light grazes such a face.
        bend = np.hypot(dot(down, normals), dot(across, normals))
        is_facing = dot(self.lamp.rays_from(points)[0], normals) > 0.06 + 2 * bend
        is_noticed = self.lit_scene.setup.share_of(self.lamp, points, normals) > 0
        usable = (is_facing & is_noticed).reshape(self.depth.shape)
        return np.asarray(usable & self.is_reached & ~np.isnan(self.depth + self.mapped))

    def receivers(self, rows: Ints, columns: Ints) -> list[str]:
        points, normals = self.points[rows, columns], self.normals[rows, columns]
        gaps = 2 * self.pixel_sizes[rows, columns] + rounding_gap(points)
        world = self.lit_scene.world
        items = world.cast(points + normals * gaps[:, None], -normals, 4 * gaps).items
        return [world.name(item) if item >= 0 else "" for item in items]

    def casters(self, rows: Ints, columns: Ints) -> tuple[list[str], Floats]:
        points, sizes = self.points[rows, columns], self.pixel_sizes[rows, columns]
        gaps = 0.05 * sizes + rounding_gap(points)
        return self.lit_scene.casters(self.lamp, points + self.normals[rows, columns] * gaps[:, None], gaps)


@dataclass(frozen=True, eq=False)
class Shadows:
    lit_scene: LitScene
    exposures: tuple[ShadowRender, ...] = ()


@dataclass(frozen=True, eq=False)
class ShadowImage:
    """A shadow-only picture from any engine, from 0 in the dark to 1."""

    name: str
    image: Floats
    shot: Shot | None = None
    """What is known of the view: it places a finding in the world."""
    reference: Floats | None = None
    """The same view with shadows that are right. Steps that it has too are the caster's own."""
