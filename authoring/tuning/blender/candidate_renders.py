"""A candidate as Blender renders it: a still, or a film whose frames lie one below the other."""

from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np
from mathutils import Matrix

from ....capture.picture.camera_renderer import CameraRenderer, why_unknown_engine
from ....capture.render.graphics import graphics_backend, why_no_eevee
from ....capture.render.overrides import NAME, Overrides
from ....capture.rna import Dynamic, dynamic
from ....core.errors import SceneProofError
from ....core.geometry.arrays import Bytes
from ....core.picture.camera_picture import Quality
from ....pipeline.process.opened_file import OpenedFile
from ..study import Display

SOLID, CYCLES = "BLENDER_WORKBENCH", "CYCLES"
_STILL, _FILM = Quality(800 * 450, 16), Quality(352 * 198, 8)
_LENS_MM, _SENSOR_HEIGHT_MM = 25, 24
_JPEG_QUALITY = 94


def jpeg_of(opened: OpenedFile, display: Display, engine: str | None = None) -> bytes:
    import cv2

    is_still = len(display.frames) == 1
    frames = render(opened, display, _STILL if is_still else _FILM, engine, is_final=is_still)
    pixels = cv2.cvtColor(np.vstack(frames), cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1])


def render(
    opened: OpenedFile, display: Display, quality: Quality, engine: str | None = None, is_final: bool = False
) -> list[Bytes]:
    """Each frame in RGB, composited and graded. With the scene's own engine, unless another is named."""
    scene = dynamic(opened.blender_scene)
    engine = engine or (CYCLES if why_unknown_engine(scene) else scene.render.engine)
    denoises = is_final and scene.cycles.use_denoising and bool(scene.cycles.denoiser)
    if engine != CYCLES and why_no_eevee():
        engine = CYCLES
    elif engine != CYCLES and is_final and "SOFTWARE" not in str(graphics_backend()):
        quality = replace(quality, samples=8 * quality.samples)
    with Overrides() as changes:
        changes.override(scene.render, engine=engine)
        if display.pose:
            _look_from(scene, display.pose, changes)
        if display.is_unlit:
            changes.callback(bpy.data.worlds.remove, world := bpy.data.worlds.new(NAME))
            world.color = (0.5, 0.5, 0.5)
            changes.override(scene, world=world)
        renderer = changes.enter_context(CameraRenderer(scene, opened.scratch, opened.job.allow_scripts))
        renderer.override(scene.cycles, use_denoising=denoises)
        if engine == SOLID:
            renderer.override(scene.display, render_aa="FXAA")
        pictures = [renderer.picture(frame, quality) for frame in display.frames]
    if refusal := next((picture.refusal for picture in pictures if picture.refusal), ""):
        raise SceneProofError(f"Blender cannot render the scene: {refusal}")
    return [picture.pixels[..., :3] for picture in pictures]


def _look_from(scene: Dynamic, pose: Sequence[float], changes: Overrides) -> None:
    camera = dynamic(changes.add_object(scene, bpy.data.cameras.new(NAME)))
    camera.matrix_world = Matrix(np.reshape(pose, (4, 4)).tolist())
    lens, reach = camera.data, camera.location.length or 1
    lens.sensor_fit, lens.sensor_height, lens.lens = "VERTICAL", _SENSOR_HEIGHT_MM, _LENS_MM
    lens.clip_start, lens.clip_end = min(reach / 100, 0.1), max(reach * 100, 1000)
    changes.override(scene, camera=camera)
    for marker in scene.timeline_markers:
        changes.override(marker, camera=None)
