"""Sweeps one object at a time, alone and under a fixed light, so that nothing else can be blamed on it."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix

from ...core.baseline.appearance import CYCLES, EEVEE, Appearance
from ...core.baseline.facts import sources_of
from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats, bounds, diagonal, inverse, lengths, transform, translation
from ...core.geometry.surface import Surface, surface_of
from ...core.scene.rendered_scene import RenderedObject
from ...core.views.appearance_draft import AppearanceDraft, draft_of
from ...core.views.closeups import Viewers
from ...core.views.sweep import Sweep
from ...core.views.sweep_cameras import DEEPEST_PIXELS, Cameras, frame
from ...core.views.sweep_passes import PROBE, Passes, SweepPasses, develop
from ...core.views.sweep_tiles import tiles_for, windows_around
from ..compat import VERSION
from ..scene.naming import objects_by_name
from ..shading.trial_scene import TrialScene
from .graphics import why_no_eevee
from .overrides import Overrides
from .shader_probes import add_probes, detach_projectors, switch_off_lights
from .stand_ins import holder_of, only_faces, painted_model, with_strokes
from .turntable import TurntableScene

_PLAIN_RESOLUTION, _DETAILED_RESOLUTION = 96, 192
_DETAILED_TRIANGLES, _DETAILED_TEXELS, _DETAILED_SIZE_M = 5000, 256, 8.0
MAX_TILED_INSTANCES = 500
MAX_RELIT_INSTANCES = 20_000
"""Beyond that, moving the lamp takes Cycles several times as long as a view."""


class IsolatedRenderer:
    """Changes the open file for good, so it belongs in the worker, after the scene is read."""

    def __init__(self, source: bpy.types.Scene, scratch: Path, engine: str | None = None) -> None:
        """With no `engine`, Cycles draws all that it can."""
        self._source, self._engine, self._scratch = source, engine, scratch
        self._objects = objects_by_name()
        self._turntables: dict[str, TurntableScene] = {}
        self._trial_scenes: dict[str, TrialScene] = {}
        self._stand_ins: dict[RenderedObject, bpy.types.Object] = {}
        _freeze_metaballs(self._objects)
        switch_off_lights()
        add_probes()
        self._projectors = detach_projectors()

    def turntable(self, engine: str = CYCLES) -> TurntableScene:
        if engine not in self._turntables:
            self._turntables[engine] = TurntableScene(self._source, engine, self._scratch)
        return self._turntables[engine]

    def trial_scene(self, rendered: RenderedObject, placement: Floats, engine: str) -> TrialScene:
        """It shows the object at that matrix."""
        if engine not in self._trial_scenes:
            self._trial_scenes[engine] = TrialScene(self._source, engine, self._scratch)
        self._trial_scenes[engine].show(self.placed(rendered, placement), placement[None])
        return self._trial_scenes[engine]

    def capture(self, rendered: RenderedObject, viewers: Viewers | None = None) -> Appearance:
        """Sweep with cameras that frame the object as it is. With no viewers, the turntable is all."""
        return self.finish(rendered, self.begin(rendered, viewers)()).look

    def begin(
        self, rendered: RenderedObject, viewers: Viewers | None, swept: Appearance | None = None
    ) -> Callable[[], AppearanceDraft]:
        """Renders the turntable, unless `swept`, of this very object, is as good a one.

        What it returns needs no Blender, and may run in another thread.
        """
        surface, engine = surface_of(rendered), engine_for(rendered, self._engine)
        # Hair and displacement reach beyond the vertices by an unknown length.
        slack = 0.25 if {"hair", "displacement"} & set(surface.omitted) else 0.0
        texels = _texels(rendered)
        resolution = _resolution(rendered, surface, texels, self._source.unit_settings.scale_length)
        cameras = frame(surface.vertices, _sweep_matrix(rendered, surface), resolution, slack)
        if engine == CYCLES and rendered.instance_count > MAX_RELIT_INSTANCES:
            cameras = replace(cameras, shares_lamps=True)
        elif engine == CYCLES and not surface.omitted:
            cameras = replace(cameras, windows=windows_around(cameras, surface.vertices, 0.5))
        how = VERSION, _is_grainy(rendered, surface), engine, viewers, _detail(rendered, surface, texels)
        # Where a material is mapped in the world, the place in sweep space is part of the look.
        may_differ = not any(material.is_world_mapped for material in rendered.materials)
        is_usable = swept and swept.engine == engine and not slack
        if swept and is_usable and swept.sweep.cameras.serve_for(cameras, surface.vertices, may_differ):
            return lambda: draft_of(rendered, surface, swept.sweep, *how)
        passes = self._render_passes(rendered, surface, cameras, np.eye(4), engine)
        return lambda: draft_of(rendered, surface, develop(passes), *how)

    def finish(self, rendered: RenderedObject, draft: AppearanceDraft) -> AppearanceDraft:
        appearance = draft.look
        closeups = (
            self.sweep(rendered, appearance.surface, c, np.eye(4), appearance.engine) for c in draft.closeups
        )
        return draft.finished(tuple(closeups))

    def sweep(
        self, rendered: RenderedObject, surface: Surface, cameras: Cameras, to_approved: Floats, engine: str
    ) -> Sweep:
        """`surface` is in approved object space."""
        return develop(self._render_passes(rendered, surface, cameras, to_approved, engine))

    def model_sweep(self, appearance: Appearance, cameras: Cameras) -> Sweep:
        """Of an appearance's triangles in plain paint, for pictures of what the file no longer holds."""
        obj = _model_of(appearance, cameras)
        return develop(
            self._render_views(
                self.turntable(), obj, appearance.surface, cameras, cameras.to_sweep, True, False
            )
        )

    def placed(self, rendered: RenderedObject, placement: Floats) -> bpy.types.Object:
        """The object to show, with its ids set and its projectors placed for that matrix."""
        for index, name in enumerate(sources_of(rendered)):
            if self._objects[name].get(PROBE) != index + 1:
                self._objects[name][PROBE] = float(index + 1)
                self._objects[name].update_tag()
        for stand_in, matrix in self._projectors:
            stand_in.matrix_parent_inverse = Matrix((placement @ inverse(rendered.matrix)).tolist()) @ matrix
        return self._shown(rendered)

    def _render_passes(
        self, rendered: RenderedObject, surface: Surface, cameras: Cameras, to_approved: Floats, engine: str
    ) -> SweepPasses:
        if engine == EEVEE and (reason := why_no_eevee()):
            raise SceneProofError(
                f"'{rendered.name}' cannot be rendered: {reason}. With --engine cycles it can, but materials "
                "that only EEVEE draws are then not judged"
            )
        placement = cameras.to_sweep @ to_approved
        may_tile = rendered.instance_count <= MAX_TILED_INSTANCES and not any(
            material.is_world_mapped for material in rendered.materials
        )
        grainy = _is_grainy(rendered, surface)
        obj = self.placed(rendered, placement)
        turntable = self.turntable(engine)
        with Overrides() as changes:
            if rendered.frame is not None:
                changes.override(turntable.scene, frame_current=rendered.frame)
            return self._render_views(turntable, obj, surface, cameras, placement, may_tile, grainy)

    def _render_views(
        self,
        turntable: TurntableScene,
        obj: bpy.types.Object,
        surface: Surface,
        cameras: Cameras,
        placement: Floats,
        may_tile: bool,
        grainy: bool,
    ) -> SweepPasses:
        views, size = len(cameras.poses), cameras.resolution
        if cameras.cuts:
            distance, may_tile = cameras.half_width, False
            near, far = distance, distance + DEEPEST_PIXELS * cameras.pixel_size
        else:
            across, deep = cameras.reach(transform(cameras.to_sweep, surface.vertices))
            distance = 2 * max(deep, cameras.half_width)
            near, far = distance / 100, 2 * distance
            may_tile &= across <= cameras.half_width and not surface.omitted and not cameras.shares_lamps
        if may_tile:
            # All views in one render: copies side by side, each turned as its camera would see it.
            tiles = tiles_for(cameras, surface.vertices)
            turntable.show(obj, np.array(list(map(translation, tiles.offsets))) @ cameras.views @ placement)
            (columns, rows), pixels = tiles.size, tiles.pixels
        else:
            turntable.show(obj, placement[None])
            columns, rows, pixels = size, size, np.arange(views * size * size).reshape(views, size, size)
        turntable.focus(distance, (near, far), cameras.pixel_size, columns, rows)
        # Cycles keeps or drops dim light by chance, so a look that was rendered that way is matched that way.
        turntable.scene.cycles.light_sampling_threshold = 0.01 if cameras.windows is None else 0

        def render(samples: int, seed: int) -> Passes:
            if may_tile:
                return turntable.render(np.eye(4)[None], np.eye(4), samples, seed)[0]
            images: dict[int, Passes] = {}
            for lamp_view, lit in cameras.lit_views.items():
                rendered_views = turntable.render(cameras.poses[lit], cameras.poses[lamp_view], samples, seed)
                images |= zip(lit, rendered_views, strict=True)
            return {name: np.stack([images[v][name] for v in range(views)]) for name in images[0]}

        # A second render with other random numbers shows where the first cannot be trusted.
        renders = [render(2, 0), render(2, 1)] if grainy else [render(1, 0)]
        return SweepPasses(cameras, VERSION, distance, far, renders, pixels)

    def _shown(self, rendered: RenderedObject) -> bpy.types.Object:
        """Stand-ins are made once, since a trial shows an object many times."""
        if rendered not in self._stand_ins:
            objects = [self._objects[name] for name in rendered.members or [rendered.name]]
            cuts = (rendered.kept_faces.get(name) for name in rendered.members or [rendered.name])
            objects = [
                o if faces is None else only_faces(o, faces) for o, faces in zip(objects, cuts, strict=True)
            ]
            obj = holder_of(objects) if rendered.members else objects[0]
            self._stand_ins[rendered] = with_strokes(rendered, obj) if rendered.has_strokes else obj
        return self._stand_ins[rendered]


def engine_for(rendered: RenderedObject, chosen: str | None) -> str:
    needs_eevee = any(material.needs_eevee for material in rendered.materials)
    return chosen or (EEVEE if needs_eevee else CYCLES)


def _is_grainy(rendered: RenderedObject, surface: Surface) -> bool:
    return "volume" in surface.omitted or any(material.is_grainy for material in rendered.materials)


def _sweep_matrix(rendered: RenderedObject, surface: Surface) -> Floats:
    """As in the world, but at the origin, where single precision is finest."""
    world = transform(rendered.matrix, surface.vertices)
    centre = bounds(world).mean(axis=0)
    stays = any(material.is_world_mapped for material in rendered.materials)
    if stays and lengths(centre) < 200 * diagonal(world):
        return rendered.matrix
    return translation(-centre) @ rendered.matrix


def _texels(rendered: RenderedObject) -> list[tuple[int, int]]:
    names = {texture.image for material in rendered.materials for texture in material.textures}
    return [(image.size[0], image.size[1]) for image in map(bpy.data.images.__getitem__, names)]


def _resolution(
    rendered: RenderedObject, surface: Surface, texels: list[tuple[int, int]], unit: float
) -> int:
    detailed = (
        len(surface.triangles) > _DETAILED_TRIANGLES
        or bool(surface.omitted)
        or rendered.has_strokes
        or any(max(size) > _DETAILED_TEXELS for size in texels)
        or diagonal(rendered.world_box) * unit > _DETAILED_SIZE_M
    )
    return _DETAILED_RESOLUTION if detailed else _PLAIN_RESOLUTION


def _detail(rendered: RenderedObject, surface: Surface, texels: list[tuple[int, int]]) -> float:
    """How many separate colours its materials can show: none that vary, for plain paint."""
    if any(material.is_procedural for material in rendered.materials):
        return math.inf
    painted = any(m.nodes_of("ShaderNodeVertexColor", "ShaderNodeAttribute") for m in rendered.materials)
    # A painted vertex needs a few pixels each way to count as a patch.
    return sum(width * height for width, height in texels) + 9 * len(surface.vertices) * painted


def _freeze_metaballs(objects: dict[str, bpy.types.Object]) -> None:
    """A metaball is built from its whole family in the scene, so it cannot leave that scene."""
    balls = {name: obj for name, obj in objects.items() if obj.type == "META" and obj.users_scene}
    for ball in balls.values():
        ball.data.resolution, ball.hide_viewport = ball.data.render_resolution, ball.hide_render
    for name, ball in balls.items():
        mesh = bpy.data.meshes.new_from_object(ball.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        objects[name] = bpy.data.objects.new(PROBE, mesh)


def _model_of(appearance: Appearance, cameras: Cameras) -> bpy.types.Object:
    """Only what these cameras may see. Materials keep their colour if they have just one."""
    surface, is_kept = appearance.surface, np.zeros(len(appearance.surface.triangles), bool)
    for matrix in cameras.to_screen:
        screen = transform(matrix, surface.vertices)[:, :2].astype(np.float32)[surface.triangles]
        is_kept |= ((screen.max(axis=1) > -1) & (screen.min(axis=1) < cameras.resolution)).all(axis=1)
    used, corners = np.unique(surface.triangles[is_kept], return_inverse=True)
    paints = [None, *(material.paint for material in appearance.facts.materials)]
    return painted_model(
        surface.vertices[used], corners.reshape(-1, 3), paints, surface.materials[is_kept] + 1
    )
