"""The studio's scene: one camera, one lamp, and a turntable that shows any object at any matrices."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ..core.arrays import Floats
from ..core.developing import PROBE, Passes
from . import compat
from .exr import read_passes
from .graphics import use_gpu

_NAME = "SceneProof studio"
_PASSES = ("z", "diffuse_color", "glossy_color", "transmission_color", "emit", "glossy_direct")
# Above the camera's left shoulder: shapes read well, and little that the camera sees is unlit.
_LAMP = Euler((-0.42, -0.36, 0.0)).to_matrix().to_4x4()
_LAMP_STRENGTH = 2.6


class Rig:
    def __init__(self, source: Any, engine: str, scratch: Path) -> None:
        self._image, self._step_back = scratch / "sweep.exr", Matrix()
        self.scene = scene = bare_scene(source, engine)
        if engine == "eevee":
            _set_up_eevee(scene)
        else:
            use_gpu(scene)
        self._camera = scene.camera = self._add(bpy.data.cameras.new(_NAME))
        self._camera.data.type, self._camera.data.sensor_fit = "ORTHO", "HORIZONTAL"
        # One sharp lamp without shadows or bounces needs no random numbers: a single sample is exact.
        self._lamp = self._add(bpy.data.lights.new(_NAME, "SUN"))
        self._lamp.data.energy, self._lamp.data.angle, self._lamp.data.use_shadow = _LAMP_STRENGTH, 0, False
        self._turntable = self._add(bpy.data.meshes.new(_NAME))
        self._shown = _add_instancer(self._turntable)
        for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
            setattr(self._turntable, f"visible_{ray}", False)
        self._helpers: list[Any] = []

    def show(self, obj: Any, matrices: Floats) -> None:
        """Show `obj`, with its modifiers and instances, once for each matrix from its object space."""
        # Every render call pays for the size of the window's scene.
        if bpy.context.window.scene != self.scene:
            bpy.context.window.scene = self.scene
        self._shown.default_value = obj
        # An instance takes its object colour from its instancer.
        self._turntable.color = obj.color
        for helper in self._helpers:
            self.scene.collection.objects.unlink(helper)
        # Instancing on vertices or faces finds the children only in the scene, and hides them there.
        self._helpers = list(obj.children) if obj.instance_type in ("VERTS", "FACES") else []
        for helper in self._helpers:
            self.scene.collection.objects.link(helper)
        points = self._turntable.data
        points.clear_geometry()
        points.vertices.add(len(matrices))
        columns = matrices.transpose(0, 2, 1).astype(np.float32)
        points.attributes.new("matrix", "FLOAT4X4", "POINT").data.foreach_set("value", columns.ravel())
        points.update()

    def focus(
        self, distance: float, clip: tuple[float, float], pixel_size: float, columns: int, rows: int
    ) -> None:
        """The camera stands `distance` behind each pose."""
        self._step_back = Matrix.Translation((0, 0, distance))
        lens = self._camera.data
        lens.ortho_scale, lens.clip_start, lens.clip_end = pixel_size * columns, *clip
        self.scene.render.resolution_x, self.scene.render.resolution_y = columns, rows

    def render(self, poses: Floats, lamp_pose: Floats, samples: int, seed: int) -> list[Passes]:
        """An image from each pose, with the lamp beside a camera at `lamp_pose`."""
        self._lamp.matrix_world = Matrix(lamp_pose.tolist()) @ _LAMP
        self.scene.cycles.samples, self.scene.cycles.seed = samples, seed
        self.scene.eevee.taa_render_samples = samples
        self.scene.render.filepath = str(self._image)
        with self._cameras_at([Matrix(pose.tolist()) @ self._step_back for pose in poses]) as suffixes:
            bpy.ops.render.render(write_still=True, scene=self.scene.name)
        return [read_passes(self._image.with_stem(self._image.stem + suffix)) for suffix in suffixes]

    @contextlib.contextmanager
    def _cameras_at(self, matrices: list[Any]) -> Iterator[list[str]]:
        """Gives what Blender appends to the name of each image.

        Cycles goes through every instance for each render, but only once for all the views of one.
        """
        if len(matrices) == 1:
            self._camera.matrix_world = matrices[0]
            yield [""]
            return
        render, suffixes = self.scene.render, [f"_{index:02}" for index in range(len(matrices))]
        render.use_multiview, render.views_format = True, "MULTIVIEW"
        for view in render.views:
            view.use = False
        views = [render.views.new(suffix) for suffix in suffixes]
        cameras = [self._add(self._camera.data) for _ in suffixes]
        for view, camera, suffix, matrix in zip(views, cameras, suffixes, matrices, strict=True):
            view.camera_suffix, camera.name, camera.matrix_world = suffix, self._camera.name + suffix, matrix
        self.scene.camera = cameras[0]
        try:
            yield suffixes
        finally:
            self.scene.camera, render.use_multiview = self._camera, False
            bpy.data.batch_remove(cameras)
            for view in views:
                render.views.remove(view)

    def _add(self, data: Any) -> Any:
        obj = bpy.data.objects.new(_NAME, data)
        self.scene.collection.objects.link(obj)
        return obj


def bare_scene(source: Any, engine: str) -> Any:
    """Empty, at the time of `source`, and set to write exact passes."""
    scene = bpy.data.scenes.new(_NAME)
    _copy_evaluation_settings(source, scene)
    _set_up_render(scene, engine)
    return scene


def _copy_evaluation_settings(source: Any, scene: Any) -> None:
    for name in ("frame_start", "frame_end", "frame_current", "frame_subframe", "gravity", "use_gravity"):
        setattr(scene, name, getattr(source, name))
    for name in (
        "fps",
        "fps_base",
        "use_simplify",
        "simplify_subdivision_render",
        "simplify_child_particles_render",
    ):
        setattr(scene.render, name, getattr(source.render, name))
    for name, value in source.items():
        if isinstance(value, int | float) or hasattr(value, "to_list"):
            scene[name] = value


def _set_up_render(scene: Any, engine: str) -> None:
    render, cycles, layer = scene.render, scene.cycles, scene.view_layers[0]
    render.engine = compat.engine_id(engine)
    render.resolution_percentage, render.filter_size = 100, 0
    render.film_transparent = render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = render.use_file_extension = False
    for name, value in compat.without_texture_cache(render).items():
        setattr(render, name, value)
    compat.use_multilayer_exr(render.image_settings)
    render.image_settings.exr_codec, render.image_settings.color_depth = "NONE", "32"
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = cycles.use_auto_tile = False
    cycles.max_bounces, cycles.transparent_max_bounces, cycles.filter_width = 0, 32, 0.01
    # Keeps see-through surfaces in the depth pass, but not what is cut away altogether.
    layer.pass_alpha_threshold = 0.02
    for name in _PASSES:
        setattr(layer, f"use_pass_{name}", True)
    probe = layer.aovs.add()
    probe.name, probe.type = PROBE, "COLOR"


def _set_up_eevee(scene: Any) -> None:
    scene.eevee.use_shadows = scene.eevee.use_raytracing = False
    # Subdivision on the GPU differs from one frame to the next.
    bpy.context.preferences.system.use_gpu_subdivision = False
    for material in bpy.data.materials:
        # A blended material writes to no pass but the lit image.
        material.surface_render_method = "DITHERED"


def _add_instancer(obj: Any) -> Any:
    """Geometry nodes, unlike objects, take any matrix: shear too. Returns the socket for the object."""
    tree = bpy.data.node_groups.new(_NAME, "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    new, link = tree.nodes.new, tree.links.new
    source, matrices = new("GeometryNodeObjectInfo"), new("GeometryNodeInputNamedAttribute")
    instances, placed = new("GeometryNodeInstanceOnPoints"), new("GeometryNodeSetInstanceTransform")
    source.inputs["As Instance"].default_value = True
    matrices.data_type, matrices.inputs["Name"].default_value = "FLOAT4X4", "matrix"
    link(new("NodeGroupInput").outputs[0], instances.inputs["Points"])
    link(source.outputs["Geometry"], instances.inputs["Instance"])
    link(instances.outputs[0], placed.inputs["Instances"])
    link(matrices.outputs["Attribute"], placed.inputs["Transform"])
    link(placed.outputs[0], new("NodeGroupOutput").inputs[0])
    obj.modifiers.new(_NAME, "NODES").node_group = tree
    return source.inputs["Object"]
