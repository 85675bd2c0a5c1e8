"""Captures the evidence itself, for Render Sweep and Build Point Cloud."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ...capture.render.graphics import why_no_eevee
from ...capture.scene.viewpoints import viewpoints_of
from ...core.baseline.appearance import Appearance
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.geometry.point_cloud import cloud_of, segments_of
from ...core.views.closeups import viewers_of
from ...core.views.inspection_data import SegmentedCloud, SweepSheets, sheets_of
from ...core.views.sweep import Sweep
from ...core.wording import did_you_mean
from ..process.job import Event, Job, Progress, Source, Verb
from ..process.opened_file import OpenedFile

_NO_GRAPHICS = "EEVEE could not render. It needs a working OpenGL, Vulkan or Metal driver; Cycles needs none"


def render_sweeps(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    return _exhibit(job, source, scratch, _sheets)


def build_clouds(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    return _exhibit(job, source, scratch, lambda name, look: [_segmented(name, look.sweep)])


def _sheets(name: str, look: Appearance) -> Iterator[Event]:
    yield SweepSheets(name, look.engine, sheets_of(look.sweep))
    for number, closeup in enumerate(look.closeups, 1):
        yield SweepSheets(f"{name}, closer {number}", look.engine, sheets_of(closeup))


def _segmented(name: str, sweep: Sweep) -> SegmentedCloud:
    cloud = cloud_of(sweep)
    segments = segments_of(sweep).label(cloud.points).astype(np.int32)
    return SegmentedCloud(name, cloud.points.astype(np.float32), cloud.colors, segments)


def _exhibit(
    job: Job, source: Source, scratch: Path, show: Callable[[str, Appearance], Iterable[Event]]
) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    yield Progress("Reading the scene")
    scene = opened.read()
    shown = {obj.name: obj for obj in scene.objects}
    names = list(shown) if job.objects is None else job.objects
    for name in names:
        if name not in shown and name not in scene.unseen:
            raise SceneProofError(f"it has no object named '{name}'.{did_you_mean(name, shown)}")
    notes = [
        f"'{name}' cannot be swept, because {scene.unseen[name]}." for name in names if name not in shown
    ]
    objects = [shown[name] for name in names if name in shown]
    if not objects:
        raise SceneProofError(notes[0] if notes else "the scene shows nothing")
    if job.engine == "eevee" and why_no_eevee():
        raise SceneProofError(_NO_GRAPHICS)
    viewpoints = [view for seen in viewpoints_of(opened.blender_scene).values() for view in seen]
    for done, obj in enumerate(objects):
        yield Progress(f"Sweeping {obj.name}", done, len(objects))
        # A point cloud is of the turntable alone.
        viewers = (
            viewers_of([obj], viewpoints, scene.units.metres_per_unit) if job.verb is Verb.SWEEP else None
        )
        yield from show(obj.name, opened.renderer.capture(obj, viewers))
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))
