"""Starts the jobs that capture evidence to look at, and shows a sweep in the image editor."""

import bpy
from bpy.types import Area, Context, Image, Window

from ..capture.rna import dynamic
from ..core.findings import FileReport
from ..core.views.inspection_data import SegmentedCloud, SweepSheets
from ..pipeline.process.job import Event
from ..pipeline.verb_jobs import ObjectSweepJob, PointCloudJob, SceneSweepJob
from . import runner
from .main_loop import main_region
from .store import options, redraw, say, state

ENGINES = {"cycles": "Cycles", "eevee": "EEVEE"}
_MARK = "sceneproof_sweep"


def render_sweeps(context: Context, names: tuple[str, ...] | None) -> None:
    """Without `names`, the scene is swept."""
    scene_id, sweeps = context.scene.session_uid, {}

    def hear(events: list[Event]) -> None:
        sweeps.update({event.object: event for event in events if isinstance(event, SweepSheets)})
        if isinstance(report := events[-1], FileReport) and not report.error:
            state.sweeps = sweeps
            options().swept_object = "0"
            say(" ".join(report.notes))
            runner.afterwards(scene_id, lambda context: open_pass(context, "lit"))

    job = ObjectSweepJob(objects=names, engine=options().engine)
    scene_job = job.to(SceneSweepJob, automatic_views=options().automatic_views)
    runner.start(context, "The sweep", scene_job if names is None else job, hear)


def build_cloud(context: Context, name: str) -> None:
    def hear(events: list[Event]) -> None:
        for cloud in (event for event in events if isinstance(event, SegmentedCloud)):
            state.cloud = cloud
            state.retouched.add(cloud.object)
            redraw(viewport=True)

    runner.start(context, "The point cloud", PointCloudJob(objects=(name,)), hear)


def chosen_sweep() -> SweepSheets | None:
    sweeps = list(state.sweeps.values())
    return sweeps[min(int(options().swept_object or 0), len(sweeps) - 1)] if sweeps else None


def is_sweep(image: Image | None) -> bool:
    return bool(image and image.get(_MARK) and not image.library)


def open_pass(context: Context, name: str) -> None:
    """One image serves every pass, so that looking through them does not fill the user's file."""
    sweep = chosen_sweep()
    if sweep is None:
        return
    name = name if name in sweep.sheets else "lit"
    image = next((image for image in bpy.data.images if is_sweep(image)), None)
    if image is None:
        image = bpy.data.images.new("SceneProof sweep", 1, 1, alpha=True)
        image[_MARK] = True
    image.name = f"{sweep.object} · {sweep.labels[name][0]} · {ENGINES[sweep.engine]}"
    image.pack(data=sweep.sheets[name], data_len=len(sweep.sheets[name]))
    image.source = "FILE"
    image.reload()
    state.open_pass = name
    redraw()
    if editor := _image_editor(context):
        (window, area), space = editor, dynamic(editor[1].spaces.active)
        is_new, space.image = space.image != image, image
        area.tag_redraw()
        if is_new:
            with context.temp_override(window=window, area=area, region=main_region(area)):
                bpy.ops.image.view_all(fit_view=True)


def _image_editor(context: Context) -> tuple[Window, Area] | None:
    """One that is on screen, or else a new window, as for a render."""
    windows = list(context.window_manager.windows)
    editors = [(w, area) for w in windows for area in w.screen.areas if area.ui_type == "IMAGE_EDITOR"]
    if editors or bpy.app.background:
        return next(iter(editors), None)
    bpy.ops.wm.window_new()
    window = next(window for window in context.window_manager.windows if window not in windows)
    window.screen.areas[0].ui_type = "IMAGE_EDITOR"
    return window, window.screen.areas[0]
