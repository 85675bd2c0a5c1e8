"""Draws the scene as it was approved, or in the same style as it is now, over what Blender has drawn.

Hiding the user's objects would edit their file, so the view is wiped and all of it is drawn again: what
changed from its looks, and the rest in clay.
"""

import functools
import time
from collections.abc import Callable, Iterator
from functools import partial

import gpu
import numpy as np
from gpu.types import GPUBatch, GPUShader, GPUTexture
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..capture.rna import dynamic
from ..core.baseline.appearance import Appearance
from ..core.baseline.baseline_folder import Baseline
from ..core.errors import SceneProofError
from ..core.geometry.arrays import Floats
from ..core.lazy_dataclass import dataclass
from ..core.review.kept_validation import Rows, matrix_from
from ..core.review.look_models import model_of
from ..detectors.baseline.scene_changes import find_added
from ..detectors.registry import id_of
from ..ui_state.main_loop import start_timer, stop_timer
from ..ui_state.review import ticks
from ..ui_state.review.review_state import APPROVED
from ..ui_state.store import redraw, say, state
from . import brushes
from .viewport_meshes import Shape

_BACKGROUND = (0.045, 0.045, 0.05, 1.0)
_CLAY, _NEW = (0.5, 0.5, 0.5), (0.93, 0.9, 0.8)
_LOAD_SECONDS = 0.15
_VERTEX = """void main() {
    vec4 seen = to_view * vec4(position, 1.0);
    place = seen.xyz;
    uv = texel;
    gl_Position = projection * seen;
}"""
_FRAGMENT = """void main() {
    vec3 normal = normalize(cross(dFdx(place), dFdy(place)));
    float light = 0.25 + 0.75 * abs(dot(normal, vec3(0.3, 0.5, 0.81)));
    result = vec4(texture(atlas, uv).rgb * light, 1.0);
}"""


@dataclass(frozen=True)
class GpuModel:
    batch: GPUBatch
    texture: GPUTexture


@dataclass(frozen=True)
class StandIn:
    """A look in a place."""

    key: tuple[object, ...]
    load: Callable[[], Appearance | None]
    rows: Rows


_models: dict[tuple[object, ...], GpuModel | None] = {}


def stand_ins() -> dict[str, StandIn | None]:
    """For each object of an open change, what is drawn in its place on the side that is on show."""
    found: dict[str, StandIn | None] = {}
    is_approved = state.review.side == APPROVED
    for entry in ticks.open_changes(state.results.entries if state.results else ()):
        if not (entry.run and (kept := entry.run.validation)):
            continue
        if is_approved and entry.finding.check == id_of(find_added):
            found |= dict.fromkeys(entry.names)
        for name in entry.names:
            if not ((obj := kept.objects.get(name)) and obj.look):
                continue
            approved = (obj.look,), partial(Baseline(kept.baseline).look, obj.look)
            today = (entry.run.folder, obj.sweep), partial(entry.run.folder.sweep, obj.sweep)
            rows = obj.approved_rows if is_approved else obj.placement_rows
            key, load = today if obj.sweep and not is_approved else approved
            found[name] = StandIn(key, load, rows) if rows else None
    return found


def added_objects() -> set[str]:
    entries = ticks.open_changes(state.results.entries if state.results else ())
    return {name for entry in entries if entry.finding.check == id_of(find_added) for name in entry.names}


def plain_model(shape: Shape, is_new: bool) -> GpuModel:
    color = np.array([[[*(_NEW if is_new else _CLAY), 1]]])
    return _model(shape.vertices, np.zeros((len(shape.vertices), 2)), color, dynamic(shape.triangles))


def draw(plain: list[GpuModel], looks: list[StandIn]) -> None:
    dynamic(gpu.state).active_framebuffer_get().clear(color=_BACKGROUND, depth=1.0)
    shader, view = _shader(), gpu.matrix.get_model_view_matrix()
    shader.bind()
    shader.uniform_float("projection", dynamic(gpu.matrix.get_projection_matrix()))
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(True)
    try:
        for model, matrix in (*((model, Matrix()) for model in plain), *_loaded(looks)):
            shader.bind()
            shader.uniform_float("to_view", dynamic(view @ matrix))
            shader.uniform_sampler("atlas", model.texture)
            model.batch.draw(shader)
    finally:
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")


def forget() -> None:
    _models.clear()
    stop_timer(_draw_again)


def release() -> None:
    forget()
    _shader.cache_clear()


def _loaded(looks: list[StandIn]) -> Iterator[tuple[GpuModel, Matrix]]:
    """Many looks arrive over several frames, so that Blender stays awake."""
    deadline = time.monotonic() + _LOAD_SECONDS
    for each in looks:
        if each.key not in _models and time.monotonic() > deadline:
            start_timer(_draw_again)
            continue
        if each.key not in _models:
            _models[each.key] = _load(each)
        if model := _models[each.key]:
            yield model, Matrix(matrix_from(each.rows).tolist())


def _load(each: StandIn) -> GpuModel | None:
    try:
        look = each.load()
    except SceneProofError as error:
        say(str(error), is_problem=True)
        return None
    if not (look and len(look.surface.triangles)):
        return None
    model = model_of(look)
    return _model(model.corners, model.texels, np.dstack([model.atlas / 255, np.ones(model.atlas.shape[:2])]))


def _model(corners: Floats, texels: Floats, rgba: Floats, indices: object = None) -> GpuModel:
    content = {"position": brushes.packed(corners), "texel": brushes.packed(texels)}
    return GpuModel(
        batch_for_shader(_shader(), "TRIS", content, indices=dynamic(indices)), brushes.texture(rgba)
    )


def _draw_again() -> None:
    redraw(viewport=True)


@functools.cache
def _shader() -> GPUShader:
    info = gpu.types.GPUShaderCreateInfo()
    between = dynamic(gpu.types).GPUStageInterfaceInfo("sceneproof_flip")
    between.smooth("VEC3", "place")
    between.smooth("VEC2", "uv")
    info.vertex_out(between)
    info.push_constant("MAT4", "to_view")
    info.push_constant("MAT4", "projection")
    info.sampler(0, "FLOAT_2D", "atlas")
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC2", "texel")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(_VERTEX)
    info.fragment_source(_FRAGMENT)
    return gpu.shader.create_from_info(info)
