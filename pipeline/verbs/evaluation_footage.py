"""Films one object of the open scene for `evaluate`: approved views, then test views with defects."""

from collections.abc import Generator

import bpy
import numpy as np

from ...capture.render.defects import Clutter, Displacer, lost_specular, swapped_texture
from ...capture.render.plain_lamp import PlainLamp, plain_lamp
from ...capture.scene.naming import objects_by_name
from ...core.geometry.arrays import Floats, diagonal, normalized
from ...core.geometry.surface import surface_of
from ...core.scene.rendered_scene import RenderedObject
from ...core.views.light_passes import LightPasses
from ...core.views.orbit import viewpoint_towards
from ...core.views.shots import Viewpoint
from ...detectors.evaluation.footage import DISPLACED, DISPLACEMENTS, NO_SPECULAR, SOUND, SWAPPED, Footage
from ...detectors.learned.model_building import MIN_VIEWS_TO_LEARN
from ..process.job import Progress
from ..process.opened_file import OpenedFile

_SIZE = (208, 156)
_TOWARDS_SUN = normalized(np.array([-0.35, -0.6, 0.72]))
_ELEVATIONS, _FILLS = np.radians((4, 55)), (0.8, 1.5)
_PROPS, MIN_PIXELS, MAX_TRIES = 4, 600, 12


def film(
    opened: OpenedFile, rendered: RenderedObject, approved_views: int, test_views: int, seed: int
) -> Generator[Progress, None, Footage | None]:
    """None if the object is hidden from nearly everywhere."""
    with plain_lamp(opened.blender_scene, opened.scratch, _TOWARDS_SUN) as lamp:
        renderer = _DefectRenderer(lamp, rendered)
        approved: list[LightPasses] = []
        tests: list[dict[str, LightPasses]] = []
        total = approved_views + test_views
        for view in range(total):
            yield Progress(f"Filming {rendered.name}", view, total)
            is_test = view >= approved_views
            random = np.random.default_rng((seed, is_test, view - is_test * approved_views))
            if (sound := renderer.find_view(random)) is None:
                if view < 3:
                    return None
            elif is_test:
                tests.append(renderer.with_defects(sound, random))
            else:
                approved.append(sound)
    if not tests or len(approved) < MIN_VIEWS_TO_LEARN:
        return None
    return Footage(rendered.name, rendered.matrix, tuple(approved), tuple(tests), seed)


class _DefectRenderer:
    def __init__(self, lamp: PlainLamp, rendered: RenderedObject) -> None:
        self._lamp, self._box = lamp, rendered.world_box
        obj = objects_by_name()[rendered.name]
        for other in bpy.data.objects:
            lamp.renderer.override(other, pass_index=int(other == obj))
        self._displacer = Displacer(obj, lamp.renderer)
        self._clutter = Clutter(lamp.renderer.scene, _PROPS, lamp.renderer)
        self._materials, self._odds = _materials_of(rendered)

    def find_view(self, random: np.random.Generator) -> LightPasses | None:
        for _ in range(MAX_TRIES):
            turn, rise = random.uniform(0, 2 * np.pi), random.uniform(*_ELEVATIONS)
            back = np.array([np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)])
            viewpoint = viewpoint_towards(self._box, back, random.uniform(*_FILLS), _SIZE, random)
            # Two props stand between the camera and the object, and the others beyond it.
            along, reach = random.uniform(0.3, 0.6, _PROPS) + np.arange(_PROPS) // 2, diagonal(self._box)
            places = viewpoint.position + along[:, None] * (self._box.mean(axis=0) - viewpoint.position)
            places += random.uniform(-0.35, 0.35, (_PROPS, 3)) * along[:, None] * reach
            self._clutter.place(places, 0.17 * along * reach, random)
            passes = self._shoot(viewpoint)
            if passes.marked.sum() >= MIN_PIXELS:
                return passes
        return None

    def with_defects(self, sound: LightPasses, random: np.random.Generator) -> dict[str, LightPasses]:
        renders = {SOUND: sound, SWAPPED: sound}
        self._displacer.set(random.uniform(*DISPLACEMENTS) * diagonal(self._box), random.uniform())
        renders[DISPLACED] = self._shoot(sound.viewpoint)
        self._displacer.set(0, 0)
        if self._materials:
            with swapped_texture(self._materials[random.choice(len(self._odds), p=self._odds)], random):
                renders[SWAPPED] = self._shoot(sound.viewpoint)
        with lost_specular(self._materials):
            renders[NO_SPECULAR] = self._shoot(sound.viewpoint)
        return renders

    def _shoot(self, viewpoint: Viewpoint) -> LightPasses:
        return self._lamp.shoot(viewpoint).with_precision(np.float16)


def _materials_of(rendered: RenderedObject) -> tuple[list[bpy.types.Material], Floats]:
    """Each with its chance to be swapped: by area, among the textured ones if there are any."""
    surface = surface_of(rendered)
    areas = np.bincount(surface.materials + 1, surface.areas, len(rendered.materials) + 1)[1:] + 1e-30
    textured = np.array([bool(material.textures) for material in rendered.materials], bool)
    odds = areas * textured if textured.any() else areas
    return [bpy.data.materials[material.name] for material in rendered.materials], odds / odds.sum()
