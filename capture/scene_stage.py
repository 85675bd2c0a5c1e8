"""Renders the user's own scene from any viewpoint, and puts back every setting that this takes."""

from contextlib import ExitStack
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import bpy
from mathutils import Matrix

from ..core.arrays import Floats
from ..core.errors import SceneProofError
from ..core.shots import Viewpoint
from . import compat
from .exr import read_passes
from .graphics import use_gpu, why_no_eevee

_NAME = "SceneProof view"
_SENSOR_MM = 36
_OUTPUT_PATHS = ("render.", "cycles.", "view_layers[")


class SceneStage:
    """A context manager. Inside it, nothing is written but one scratch image.

    The scene itself is rendered, because a copy would lose its baked physics. `layer` is a view layer of
    the stage's own, which shows all that any of the scene's layers render.
    """

    def __init__(self, scene: Any, scratch: Path, engine: str = "cycles") -> None:
        if engine == "eevee" and (reason := why_no_eevee()):
            raise SceneProofError(reason)
        self.scene, self.engine, self._image = scene, engine, scratch / "view.exr"
        self.undo = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._set_up()
        except BaseException:
            self.undo.close()
            raise
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.undo.close()

    def override(self, struct: Any, **values: Any) -> None:
        """Set properties until the stage closes."""
        for name, value in values.items():
            if (before := getattr(struct, name)) != value:
                self.undo.callback(setattr, struct, name, before)
                setattr(struct, name, value)

    def aim(self, viewpoint: Viewpoint) -> None:
        """Also goes to the viewpoint's frame, or to the one at which the stage was opened."""
        self.go_to_frame(viewpoint.frame)
        aim(self._camera, self.scene.render, viewpoint)

    def go_to_frame(self, frame: int | None) -> None:
        wanted = self._frame if frame is None else (frame, 0.0)
        if wanted != (self.scene.frame_current, self.scene.frame_subframe):
            self.scene.frame_set(wanted[0], subframe=wanted[1])

    def render(self, samples: int = 1, seed: int = 0) -> dict[str, Floats]:
        """The channels of the passes that are switched on in `layer`, as `exr.read_passes` names them."""
        self.scene.cycles.samples, self.scene.cycles.seed = samples, seed
        self.scene.eevee.taa_render_samples = samples
        bpy.ops.render.render(write_still=True, scene=self.scene.name)
        return read_passes(self._image)

    def _set_up(self) -> None:
        scene, render, cycles = self.scene, self.scene.render, self.scene.cycles
        self._frame = scene.frame_current, scene.frame_subframe
        self.undo.callback(self.go_to_frame, None)
        self._silence_animated_settings()
        for struct, names in (
            (render, ("resolution_x", "resolution_y", "pixel_aspect_x", "pixel_aspect_y")),
            (cycles, ("samples", "seed", "device")),
            (scene.eevee, ("taa_render_samples",)),
        ):
            for name in names:
                self.undo.callback(setattr, struct, name, getattr(struct, name))
        self._add_layer()
        self._add_camera()
        self._redirect_output()
        self.override(render, engine=compat.engine_id(self.engine), resolution_percentage=100, filter_size=0)
        self.override(render, film_transparent=True, use_motion_blur=False, use_border=False)
        # Switching it off frees what was kept, so that the next stage starts afresh.
        self.undo.callback(setattr, render, "use_persistent_data", render.use_persistent_data)
        self.undo.callback(setattr, render, "use_persistent_data", False)
        render.use_persistent_data = True
        self.override(cycles, use_denoising=False, use_adaptive_sampling=False, use_auto_tile=False)
        self.override(cycles, pixel_filter_type="BLACKMAN_HARRIS", filter_width=0.01, time_limit=0)
        self.override(cycles, use_animated_seed=False, film_transparent_glass=False)
        # An OSL shader is a stranger's code, and the sweeps that these views are held against run none.
        self.override(cycles, shading_system=False)
        if self.engine == "cycles":
            use_gpu(scene)
        else:
            # Subdivision on the GPU differs from one frame to the next.
            self.override(bpy.context.preferences.system, use_gpu_subdivision=False)

    def _silence_animated_settings(self) -> None:
        """A key or a driver on an output setting would take it back at the start of each render."""
        if not (animation := self.scene.animation_data):
            return
        strips = (strip for track in animation.nla_tracks for strip in track.strips)
        actions = filter(None, (animation.action, *(strip.action for strip in strips)))
        for curve in (*animation.drivers, *(c for action in actions for c in compat.curves_of(action))):
            if curve.data_path.startswith(_OUTPUT_PATHS):
                self.override(curve, mute=True)

    def _add_layer(self) -> None:
        layers = self.scene.view_layers
        rendered = [layer for layer in layers if layer.use] or [layers[0]]
        self.layer = layers.new(_NAME)
        self.undo.callback(layers.remove, self.layer)
        _show_what_any_shows(self.layer.layer_collection, [layer.layer_collection for layer in rendered])
        for layer in rendered:
            self.override(layer, use=False)
        # Keeps see-through surfaces in the depth pass, but not what is cut away altogether.
        self.layer.use_pass_z, self.layer.pass_alpha_threshold = True, 0.02

    def _add_camera(self) -> None:
        lens = bpy.data.cameras.new(_NAME)
        self.undo.callback(bpy.data.cameras.remove, lens)
        self._camera = bpy.data.objects.new(_NAME, lens)
        self.scene.collection.objects.link(self._camera)
        self.override(self.scene, camera=self._camera)
        for marker in self.scene.timeline_markers:
            self.override(marker, camera=None)

    def _redirect_output(self) -> None:
        render, image = self.scene.render, self.scene.render.image_settings
        for name in ("compositing", "sequencer", "freestyle", "stamp", "multiview", "single_layer"):
            self.override(render, **{f"use_{name}": False})
        self.override(render, filepath=str(self._image), use_file_extension=False)
        self.override(render, **compat.without_texture_cache(render))
        # In the reverse of the order in which they must come back.
        for name in ("color_depth", "color_mode", "file_format", "media_type"):
            if hasattr(image, name):
                self.undo.callback(_restore, image, name, getattr(image, name))
        compat.use_multilayer_exr(image)
        image.color_depth = "32"
        self.override(image, exr_codec="NONE", use_preview=False)


def aim(camera: Any, render: Any, viewpoint: Viewpoint) -> None:
    """Make a camera object and a scene's render settings show a viewpoint, off-centre ones too."""
    lens, matrix = camera.data, viewpoint.projection
    lens.sensor_fit = "HORIZONTAL"
    camera.matrix_world = Matrix(viewpoint.pose.tolist())
    lens.clip_start, lens.clip_end = viewpoint.clip_range
    if viewpoint.is_orthographic:
        lens.type, lens.ortho_scale, shift = "ORTHO", 2 / matrix[0, 0], -matrix[:2, 3] / 2
    else:
        lens.type, lens.lens, shift = "PERSP", max(_SENSOR_MM * matrix[0, 0] / 2, 1), matrix[:2, 2] / 2
        lens.sensor_width = 2 * lens.lens / matrix[0, 0]
    lens.shift_x, lens.shift_y = shift[0], shift[1] * matrix[0, 0] / matrix[1, 1]
    render.resolution_x, render.resolution_y = viewpoint.width, viewpoint.height
    tallness = matrix[0, 0] * viewpoint.width / (matrix[1, 1] * viewpoint.height)
    render.pixel_aspect_x, render.pixel_aspect_y = max(1 / tallness, 1), max(tallness, 1)


def _restore(struct: Any, name: str, value: Any) -> None:
    """A format that has no such setting reads as empty, and this build of Blender may lack the file's."""
    try:
        setattr(struct, name, value)
    except TypeError:
        return


def _show_what_any_shows(ours: Any, theirs: list[Any]) -> None:
    for index, child in enumerate(ours.children):
        twins = [other.children[index] for other in theirs]
        included = [twin for twin in twins if not twin.exclude]
        if child.exclude == bool(included):
            child.exclude = not included
        if included and all(twin.holdout or twin.indirect_only for twin in included):
            child.holdout, child.indirect_only = included[0].holdout, included[0].indirect_only
        _show_what_any_shows(child, twins)
