"""The shaders and batches that the highlights are drawn with. Colours come in as sRGB."""

import functools
from typing import Any

import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.geometry.arrays import Floats
from ..core.palette import Color
from .viewport_meshes import Shape

_TINT_VERTEX = "void main() { gl_Position = to_clip * vec4(position, 1.0); }"
# Stripes show on a surface of any colour, that of the tint included.
_TINT_FRAGMENT = """void main() {
    float stripe = step(0.5, fract((gl_FragCoord.x + gl_FragCoord.y) / stripes.x));
    result = vec4(color.rgb, color.a * mix(stripes.y, 1.0, stripe));
}"""
_DOT_VERTEX = """void main() {
    gl_Position = to_clip * vec4(position, 1.0);
    gl_PointSize = size;
    shade = vec4(color, alpha);
}"""
_DOT_FRAGMENT = """void main() {
    if (length(gl_PointCoord - vec2(0.5)) > 0.52) { discard; }
    result = shade;
}"""
_STRIPE_PIXELS = 10


def triangle_batch(shape: Shape) -> Any:
    return batch_for_shader(_tint_shader(), "TRIS", {"position": shape.vertices}, indices=shape.triangles)


def dot_batch(points: Floats, colors: Floats) -> Any:
    content = {"position": _packed(points), "color": _packed(linear(colors))}
    return batch_for_shader(_dot_shader(), "POINTS", content)


def line_batch(ends: Floats) -> Any:
    return batch_for_shader(_line_shader(), "LINES", {"pos": _packed(ends.reshape(-1, 3))})


def tint(batch: Any, color: Color, alpha: float, between_stripes: float) -> None:
    shader = _bound(_tint_shader())
    shader.uniform_float("color", (*linear(np.array(color)), alpha))
    shader.uniform_float("stripes", (_STRIPE_PIXELS * pixel_scale(), between_stripes))
    batch.draw(shader)


def dots(batch: Any, pixels: float, alpha: float = 1.0) -> None:
    shader = _bound(_dot_shader())
    shader.uniform_float("size", pixels * pixel_scale())
    shader.uniform_float("alpha", alpha)
    gpu.state.program_point_size_set(True)
    batch.draw(shader)
    gpu.state.program_point_size_set(False)


def lines(batch: Any, color: Color, alpha: float, pixels: float = 1.0) -> None:
    shader = _line_shader()
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", pixels * pixel_scale())
    shader.uniform_float("color", (*color, alpha))
    batch.draw(shader)


def pixel_scale() -> float:
    return float(bpy.context.preferences.system.ui_scale or 1.0)


def release() -> None:
    """A shader that outlives Blender's graphics context crashes it on the way out."""
    _tint_shader.cache_clear()
    _dot_shader.cache_clear()


def _bound(shader: Any) -> Any:
    shader.bind()
    shader.uniform_float("to_clip", gpu.matrix.get_projection_matrix() @ gpu.matrix.get_model_view_matrix())
    return shader


def _line_shader() -> Any:
    return gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")


@functools.cache
def _tint_shader() -> Any:
    info = _shader_info(_TINT_VERTEX, _TINT_FRAGMENT)
    info.push_constant("VEC4", "color")
    info.push_constant("VEC2", "stripes")
    return gpu.shader.create_from_info(info)


@functools.cache
def _dot_shader() -> Any:
    info, between = (
        _shader_info(_DOT_VERTEX, _DOT_FRAGMENT),
        gpu.types.GPUStageInterfaceInfo("sceneproof_dot"),
    )
    between.flat("VEC4", "shade")
    info.vertex_out(between)
    info.vertex_in(1, "VEC3", "color")
    info.push_constant("FLOAT", "size")
    info.push_constant("FLOAT", "alpha")
    return gpu.shader.create_from_info(info)


def _shader_info(vertex: str, fragment: str) -> Any:
    info = gpu.types.GPUShaderCreateInfo()
    info.push_constant("MAT4", "to_clip")
    info.vertex_in(0, "VEC3", "position")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source(vertex)
    info.fragment_source(fragment)
    return info


def linear(colors: Floats) -> Floats:
    """The viewport encodes what a shader of our own writes."""
    return np.where(colors < 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)


def _packed(values: Floats) -> Floats:
    return np.ascontiguousarray(values, np.float32)
