"""Captures the evidence itself, for Render Sweep and Build Point Cloud."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ..capture.graphics import why_no_eevee
from ..capture.viewpoints import viewpoints_of
from ..core.closeups import audience_of
from ..core.cloud import cloud_of, segments_of
from ..core.errors import SceneProofError
from ..core.evidence import Need
from ..core.exhibits import SegmentedCloud, SweepSheets, sheets_of
from ..core.findings import FileReport, FileStatus
from ..core.look import Look
from ..core.sweep import Sweep
from ..core.wording import did_you_mean
from .job import Event, Job, Progress, Source, Verb
from .opened import OpenedFile

_NO_GRAPHICS = "EEVEE could not render. It needs a working OpenGL, Vulkan or Metal driver; Cycles needs none"


def render_sweeps(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    return _exhibit(job, source, scratch, _sheets)


def build_clouds(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    return _exhibit(job, source, scratch, lambda name, look: [_segmented(name, look.sweep)])


def _sheets(name: str, look: Look) -> Iterator[Event]:
    yield SweepSheets(name, look.engine, sheets_of(look.sweep))
    for number, closeup in enumerate(look.closeups, 1):
        yield SweepSheets(f"{name}, closer {number}", look.engine, sheets_of(closeup))


def _segmented(name: str, sweep: Sweep) -> SegmentedCloud:
    cloud = cloud_of(sweep)
    segments = segments_of(sweep).label(cloud.points).astype(np.int32)
    return SegmentedCloud(name, cloud.points.astype(np.float32), cloud.colors, segments)


def _exhibit(
    job: Job, source: Source, scratch: Path, show: Callable[[str, Look], Iterable[Event]]
) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    yield Progress("Reading the scene")
    scene = opened.survey(Need.SCENE)
    shown = {subject.name: subject for subject in scene.subjects}
    names = list(shown) if job.objects is None else job.objects
    for name in names:
        if name not in shown and name not in scene.unseen:
            raise SceneProofError(f"it has no object named '{name}'.{did_you_mean(name, shown)}")
    notes = [
        f"'{name}' cannot be swept, because {scene.unseen[name]}." for name in names if name not in shown
    ]
    subjects = [shown[name] for name in names if name in shown]
    if not subjects:
        raise SceneProofError(notes[0] if notes else "the scene shows nothing")
    if job.engine == "eevee" and why_no_eevee():
        raise SceneProofError(_NO_GRAPHICS)
    viewpoints = [view for seen in viewpoints_of(opened.blender_scene).values() for view in seen]
    for done, subject in enumerate(subjects):
        yield Progress(f"Sweeping {subject.name}", done, len(subjects))
        # A point cloud is of the turntable alone.
        audience = (
            audience_of([subject], viewpoints, scene.units.metres_per_unit)
            if job.verb is Verb.SWEEP
            else None
        )
        yield from show(subject.name, opened.studio.capture(subject, audience))
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))
