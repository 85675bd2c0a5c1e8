"""Renders a few frames of a job, small, and what its camera would see without its clip range."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ...core.picture.camera_picture import STORED
from ...core.preflight.render_job import TrialFrame
from ...core.scene.rendered_scene import Scene
from ...core.views.shots import Viewpoint, orthographic, perspective
from ..picture.camera_renderer import CameraRenderer
from ..render.scene_sweep import scene_sweep
from ..scene.viewpoints import active_viewpoint
from .read_render_setup import covering_strips

SIZE = 192
_FAR_BEYOND = 1e4


def trial_frames(
    scene: bpy.types.Scene, rendered: Scene, frames: Sequence[int], scratch: Path, allow_scripts: bool
) -> Iterator[TrialFrame]:
    pictures, views, is_an_edit = [], [], bool(covering_strips(scene))
    with CameraRenderer(scene, scratch, allow_scripts) as camera:
        for frame in frames:
            pictures.append(camera.picture(frame, STORED))
            views.append(None if is_an_edit else active_viewpoint(scene, SIZE))
    with scene_sweep(scene, rendered.objects, scratch) as sweep:
        for picture, view in zip(pictures, views, strict=True):
            if view is None:
                yield TrialFrame(picture, (0, 0), None, None)
                continue
            near, far = view.clip_range
            beyond, before = _clipped(view, near, far * _FAR_BEYOND), _clipped(view, near / 100, far)
            yield TrialFrame(picture, (near, far), sweep.shoot(beyond), sweep.shoot(before))


def _clipped(view: Viewpoint, near: float, far: float) -> Viewpoint:
    projection = view.projection.copy()
    projection[2] = (orthographic if view.is_orthographic else perspective)(1, 1, near, far)[2]
    return replace(view, projection=projection)
