"""Captures the evidence itself: each object's sweeps, its point cloud, or the surface that no sweep sees."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ...capture.render.graphics import why_no_eevee
from ...core.baseline.appearance import Appearance
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.geometry.arrays import inverse, transform
from ...core.geometry.point_cloud import cloud_of, segments_of
from ...core.views.closeups import viewers_of
from ...core.views.inspection_data import SegmentedCloud, SweepSheets, sheets_of
from ...core.views.sweep import Sweep
from ..checking.scope import check_names, scope_of
from ..process.job import Event, Progress, RenderJob, Source
from ..process.opened_file import OpenedFile

_UNSEEN_COLOR = (213, 94, 0)
_NO_GRAPHICS = "EEVEE could not render. It needs a working OpenGL, Vulkan or Metal driver; Cycles needs none"


def render_sweeps(job: RenderJob, source: Source, scratch: Path) -> Iterator[Event]:
    return _capture(job, source, scratch, _sheets, with_closeups=True)


def build_clouds(job: RenderJob, source: Source, scratch: Path) -> Iterator[Event]:
    return _capture(job, source, scratch, lambda name, look: [_segmented(name, look.sweep)])


def _sheets(name: str, look: Appearance) -> Iterator[Event]:
    yield SweepSheets(name, look.engine, sheets_of(look.sweep))
    for number, closeup in enumerate(look.closeups, 1):
        yield SweepSheets(f"{name}, closer {number}", look.engine, sheets_of(closeup))


def _segmented(name: str, sweep: Sweep) -> SegmentedCloud:
    cloud = cloud_of(sweep)
    segments = segments_of(sweep).label(cloud.points).astype(np.int32)
    return SegmentedCloud(name, cloud.points.astype(np.float32), cloud.colors, segments)


def _capture(
    job: RenderJob,
    source: Source,
    scratch: Path,
    show: Callable[[str, Appearance], Iterable[Event]],
    with_closeups: bool = False,
) -> Iterator[Event]:
    opened = OpenedFile(job, source, scratch)
    yield Progress("Reading the scene")
    scene = opened.read()
    shown = {obj.name: obj for obj in scene.objects}
    names = list(shown) if job.objects is None else job.objects
    check_names(names, [*shown, *scene.unseen])
    notes = [
        f"'{name}' cannot be swept, because {scene.unseen[name]}." for name in names if name not in shown
    ]
    objects = [shown[name] for name in names if name in shown]
    if not objects:
        raise SceneProofError(notes[0] if notes else "the scene shows nothing")
    if job.engine == "eevee" and why_no_eevee():
        raise SceneProofError(_NO_GRAPHICS)
    viewpoints = opened.viewpoints()
    for done, obj in enumerate(objects):
        yield Progress(f"Sweeping {obj.name}", done, len(objects))
        viewers = viewers_of([obj], viewpoints, scene.units.metres_per_unit) if with_closeups else None
        yield from show(obj.name, opened.renderer.capture(obj, viewers))
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))


def find_unseen(job: RenderJob, source: Source, scratch: Path) -> Iterator[Event]:
    """A SegmentedCloud for each object that has any, and every object's coverage in the report."""
    opened = OpenedFile(job, source, scratch)
    scene = opened.read()
    scope, shares = scope_of(job.objects, scene, ()), {}
    objects = [obj for obj in scene.objects if scope is None or obj.name in scope]
    viewpoints = opened.viewpoints()
    for done, obj in enumerate(objects):
        yield Progress(f"Sweeping {obj.name}", done, len(objects))
        viewers = viewers_of([obj], viewpoints, scene.units.metres_per_unit)
        draft = opened.renderer.finish(obj, opened.renderer.begin(obj, viewers)())
        if draft.coverage is None:
            continue
        shares[obj.name] = draft.coverage.share
        if count := len(draft.coverage.unseen):
            points = transform(inverse(draft.look.sweep.cameras.to_sweep), draft.coverage.unseen)
            colors = np.full((count, 3), _UNSEEN_COLOR, np.uint8)
            yield SegmentedCloud(obj.name, points.astype(np.float32), colors, np.zeros(count, np.int32))
    yield FileReport(str(source.path), FileStatus.PASSED, coverage=shares)
