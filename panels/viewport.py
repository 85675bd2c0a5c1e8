"""Draws the highlights into the 3D view. Nothing is added to the scene, and no render shows them."""

import bpy
import gpu
from bpy.types import Context
from mathutils import Matrix

from ..capture.rna import dynamic
from ..capture.scene.naming import objects_by_name
from ..core.findings import Severity
from ..core.palette import SEVERITY_COLORS
from ..ui_state import view_jobs
from ..ui_state.main_loop import view_space
from ..ui_state.store import state
from . import brushes, flip_view, highlights, legend, steered_path
from .highlights import Highlights

_TINT_ALPHAS = {Severity.ERROR: 0.6, Severity.WARNING: 0.55, Severity.INFO: 0.2}
_VEIL = (0.08, 0.08, 0.09)


def release() -> None:
    highlights.release()
    flip_view.release()
    legend.release()
    brushes.release()


def draw_scene() -> None:
    context = bpy.context
    steered_path.draw(context)
    if not (shown := _shown(context)):
        return
    if shown.side:
        flip_view.draw(shown.plain_models, shown.stand_ins)
        return
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_mask_set(False)
    try:
        with dynamic(gpu.matrix).push_pop_projection():
            projection = gpu.matrix.get_projection_matrix()
            _draw_surfaces(context, shown, projection)
            _draw_marks(context, shown, projection)
    finally:
        gpu.state.depth_test_set("NONE")
        gpu.state.blend_set("NONE")


def draw_labels() -> None:
    steered_path.draw_labels(bpy.context)
    if shown := _shown(bpy.context):
        legend.draw(bpy.context, shown)


def _shown(context: Context) -> Highlights | None:
    if not (state.results or state.cloud or view_jobs.unseen):
        highlights.release()
        return None
    is_on = view_space(context.area).overlay.show_overlays or state.review.side
    return highlights.for_view(context) if is_on else None


def _draw_surfaces(context: Context, shown: Highlights, projection: Matrix) -> None:
    _pull_forward(context, projection, 0.0005)
    gpu.state.depth_test_set("LESS_EQUAL")
    for severity, batch in shown.tints.items():
        brushes.tint(batch, SEVERITY_COLORS[severity], _TINT_ALPHAS[severity], between_stripes=0.35)
    if shown.cloud_veil:
        brushes.tint(shown.cloud_veil, _VEIL, 0.97, between_stripes=1)


def _draw_marks(context: Context, shown: Highlights, projection: Matrix) -> None:
    _pull_forward(context, projection, 0.004)
    # What lies behind a surface shows faintly.
    gpu.state.depth_test_set("GREATER")
    for batch in filter(None, (shown.ghosts, shown.near_ghost)):
        brushes.lines(batch, legend.GHOST, 0.04)
    if shown.active_heat:
        brushes.dots(shown.active_heat, 3, 0.3)
    if shown.active_lines:
        brushes.lines(shown.active_lines, legend.LINE, 0.3, 2)
    gpu.state.depth_test_set("LESS_EQUAL")
    for batch, alpha in ((shown.ghosts, 0.5), (shown.active_ghost, 0.04), (shown.near_ghost, 0.3)):
        if batch:
            brushes.lines(batch, legend.GHOST, alpha)
    if shown.lines:
        brushes.lines(shown.lines, legend.LINE, 0.8, 1.5)
    if shown.active_lines:
        brushes.lines(shown.active_lines, legend.LINE, 1, 3)
    for batch, pixels in ((shown.heat, 2), (shown.active_heat, 5)):
        if batch:
            brushes.dots(batch, pixels)
    if shown.cloud and state.cloud:
        gpu.state.depth_mask_set(True)
        _draw_dots_on(state.cloud.object, shown.cloud, 3)
        gpu.state.depth_mask_set(False)
    for name, dots in shown.unseen.items():
        # Most of it lies behind something, so it shows through.
        gpu.state.depth_test_set("GREATER")
        _draw_dots_on(name, dots, 5, 0.7)
        gpu.state.depth_test_set("LESS_EQUAL")
        _draw_dots_on(name, dots, 7)


def _draw_dots_on(name: str, batch: gpu.types.GPUBatch, pixels: float, alpha: float = 1.0) -> None:
    if obj := bpy.data.objects.get(name) or objects_by_name().get(name):
        with dynamic(gpu.matrix).push_pop():
            gpu.matrix.multiply_matrix(obj.matrix_world)
            brushes.dots(batch, pixels, alpha)


def _pull_forward(context: Context, projection: Matrix, share: float) -> None:
    """Nearer by a share of the distance, for the depth test only. Else it would fight its surface."""
    pulled, view = projection.copy(), context.region_data
    if view.is_perspective:
        pulled[2][3] *= 1 + share
    else:
        pulled[2][3] += pulled[2][2] * share * view.view_distance
    gpu.matrix.load_projection_matrix(pulled)
