"""Renders what the scene's own camera sees, as the artist's F12 would, but small and repeatably."""

import math
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np

from ...core.errors import SceneProofError
from ...core.picture.camera_picture import Picture, Quality
from ...core.picture.compositor_nodes import DENOISE
from .. import compat
from ..files import loading
from ..motion.simulations import play_up_to
from ..render.graphics import graphics_backend, use_gpu, why_no_eevee
from ..render.renderer import RenderCore
from ..rna import Dynamic, data_blocks, dynamic
from .shown_scenes import scenes_shown_by

_SAMPLING = {
    "use_sample_subset": False, "sample_offset": 0, "use_layer_samples": "IGNORE", "use_guiding": False,
    "scrambling_distance": 1, "auto_scrambling_distance": False, "use_light_tree": True,
}  # fmt: skip
"""Cycles' settings that only trade noise for time."""
_PASSING_STAMPS = ("date", "render_time", "memory", "hostname", "filename")
_IMAGE = "picture"


class NoRenderer(SceneProofError):
    """This machine cannot render the scene."""


def has_camera(scene: bpy.types.Scene) -> bool:
    return bool(scene.camera or any(marker.camera for marker in scene.timeline_markers))


def why_unknown_engine(scene: bpy.types.Scene) -> str:
    engine = compat.saved_engine(scene)
    if engine == "CYCLES" or engine.startswith("BLENDER_"):
        return ""
    return f"its render engine {engine} belongs to an add-on, which SceneProof does not load"


class CameraRenderer(RenderCore):
    """Every scene is made safe, because a compositor or a sequencer may render any of them."""

    def __init__(
        self, scene: bpy.types.Scene, scratch: Path, allow_scripts: bool, in_full: bool = False
    ) -> None:
        """`in_full` renders at the scene's own size, with fewer samples, and shrinks the result."""
        self._in_full = in_full
        self._others = [other for other in bpy.data.scenes if other != scene]
        self._needs_graphics = any(map(_needs_graphics, scenes_shown_by(scene)))
        if self._needs_graphics and (reason := why_no_eevee()):
            raise NoRenderer(reason)
        super().__init__(scene)
        self._scratch, self._allow_scripts, self._played = scratch, allow_scripts, -np.inf
        self.left_out: set[str] = set()
        """The scripts that were not run, and so the parts of the picture that nobody has judged."""
        try:
            # Subdivision on the GPU differs from one frame to the next.
            self.override(bpy.context.preferences.system, use_gpu_subdivision=False)
            for each in bpy.data.scenes:
                self._calm(each)
                self._disarm(each)
            self._disarm_data()
            self._refresh_footage()
            self._redirect_output()
        except BaseException:
            self.close()
            raise

    @property
    def device(self) -> str:
        device = graphics_backend() if self._needs_graphics else self.scene.cycles.device
        return f"{device}{', at full size' * self._in_full}"

    def fitted(self, quality: Quality) -> Quality:
        """The other engines have no seed, and less noise. On a software driver each sample takes a second."""
        if dynamic(self.scene).render.engine == "CYCLES":
            return quality
        return Quality(quality.pixels, max(quality.samples // 8, 2))

    def picture(self, frame: int, quality: Quality) -> Picture:
        if frame > self._played:
            play_up_to(self.scene, frame)
            self._played = frame
        self.go_to_frame(frame)
        quality, shrinking = self.fitted(quality), 1.0
        for render in (scene.render for scene in (*self._others, self.scene)):
            percentage = quality.percentage(render.resolution_x, render.resolution_y)
            if self._in_full:
                shrinking = min(percentage / render.resolution_percentage, 1)
            else:
                render.resolution_percentage = percentage
        try:
            self._write(math.ceil(quality.samples * shrinking**2), quality.seed, self._others)
        except RuntimeError as error:
            # A scene without a camera, or a compositor without an output: the artist's F12 fails as well.
            return Picture.refused(frame, loading.last_line(error, self._scratch))
        return self._read(frame, shrinking)

    def _read(self, frame: int, shrinking: float) -> Picture:
        import cv2

        views = []
        for path in sorted(self._scratch.glob(f"{_IMAGE}*.png")):
            image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
            views.append(cv2.cvtColor(image, cv2.COLOR_GRAY2RGBA if image.ndim == 2 else cv2.COLOR_BGRA2RGBA))
            path.unlink()
        if not views:
            return Picture.refused(frame, "It writes no image")
        pixels = np.hstack(views)
        # Light with no alpha, such as a glow over a transparent film, is kept as it is.
        alpha = np.where(pixels[..., 3:] > 0, pixels[..., 3:] / 255, 1)
        pixels[..., :3] = np.round(pixels[..., :3] * alpha)
        size = [max(round(side * shrinking), 1) for side in pixels.shape[1::-1]]
        return Picture(frame, np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8))

    def _pin(self, struct: Dynamic, **values: object) -> None:
        """Against keys and drivers too. A property that this Blender lacks is passed over."""
        values = {name: value for name, value in values.items() if hasattr(struct, name)}
        # What Blender has no path to cannot be animated.
        with suppress(ValueError):
            self.mute(struct.id_data, *map(struct.path_from_id, values))
        self.override(struct, **values)

    def _calm(self, scene: Dynamic) -> None:
        render = scene.render
        self.mute(scene, "cycles.samples", "cycles.seed", "cycles.use_denoising", "cycles.time_limit")
        self.mute(scene, "cycles.shading_system", "eevee.taa_render_samples", "render.resolution_percentage")
        if scene.cycles.shading_system and scene.render.engine == "CYCLES":
            self.left_out.add("OSL shaders are never run")
        self._make_repeatable(scene)
        self.keep(scene, "camera")
        self.keep(render, "resolution_percentage")
        self._pin(scene.cycles, **_SAMPLING)
        self._pin(scene.eevee, shadow_ray_count=1)
        self._pin(scene.display, render_aa="8")
        self._pin(render, dither_intensity=0, compositor_device="CPU", use_render_cache=False)
        for layer in scene.view_layers:
            self._pin(layer, samples=0)
        if render.engine == "CYCLES":
            use_gpu(scene)
        # These would differ in every render. A note stands for them, so that switching one on still shows.
        if passing := [name for name in _PASSING_STAMPS if getattr(render, f"use_stamp_{name}")]:
            note = " ".join([render.stamp_note_text * render.use_stamp_note, *passing])
            self._pin(render, **{f"use_stamp_{name}": False for name in passing})
            self._pin(render, use_stamp_note=True, stamp_note_text=note)

    def _disarm(self, scene: Dynamic) -> None:
        for layer in () if self._allow_scripts else scene.view_layers:
            freestyle = layer.freestyle_settings
            if freestyle.mode == "SCRIPT" and scene.render.use_freestyle and layer.use_freestyle:
                self.left_out.add("its Freestyle scripts only run with --allow-scripts")
            for module in freestyle.modules:
                # Keys cannot give it back, as they could the module's switch.
                self.override(module, script=None)

    def _disarm_data(self) -> None:
        for tree in compat.compositor_trees():
            for node in tree.nodes:
                # Shrinking takes the noise out in a fraction of the time.
                if node.type == "OUTPUT_FILE" or (self._in_full and node.bl_idname == DENOISE):
                    self._pin(node, mute=True)
        for lens in bpy.data.cameras:
            if getattr(lens, "custom_bytecode", "") or getattr(lens, "custom_filepath", ""):
                self._pin(lens, custom_shader=None, custom_filepath="")
                self._pin(lens, custom_bytecode="", custom_bytecode_hash="")
                if lens.type == "CUSTOM":
                    self.left_out.add("OSL shaders are never run")

    def _refresh_footage(self) -> None:
        """Or Cycles, which keeps its data between our renders, would keep a movie's first frame too."""
        trees = (*bpy.data.node_groups, *(block.node_tree for block in data_blocks("node_tree")))
        for node in (dynamic(node) for tree in filter(None, trees) for node in tree.nodes):
            if hasattr(node, "image_user") and node.image and node.image.source in ("SEQUENCE", "MOVIE"):
                self.override(node.image_user, use_auto_refresh=True)

    def _redirect_output(self) -> None:
        render, image = self.scene.render, self.scene.render.image_settings
        channels = image.color_mode
        self._redirect(self._scratch / f"{_IMAGE}.png")
        compat.use_png(image)
        self.override(image, color_mode=channels, color_depth="8", compression=0, views_format="INDIVIDUAL")
        for index, view in enumerate(render.views):
            # It becomes part of the file's name.
            self.override(view, file_suffix=f"_{index:02}")


def _needs_graphics(scene: bpy.types.Scene) -> bool:
    """Grease Pencil is drawn on the GPU whatever the engine."""
    drawn = (obj.type in ("GPENCIL", "GREASEPENCIL") and not obj.hide_render for obj in scene.objects)
    return dynamic(scene).render.engine != "CYCLES" or any(drawn)
