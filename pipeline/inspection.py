"""Captures the evidence itself, for Render Sweep and Build Point Cloud."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from ..core.cloud import cloud_of, segments_of
from ..core.errors import SceneProofError
from ..core.evidence import Need
from ..core.exhibits import SegmentedCloud, SweepSheets, sheets_of
from ..core.findings import FileReport, FileStatus
from ..core.sweep import Sweep
from ..core.wording import did_you_mean
from .job import Event, Job, Progress, Source
from .opened import OpenedFile

_NO_GRAPHICS = "EEVEE could not render. It needs a working OpenGL, Vulkan or Metal driver; Cycles needs none"


def render_sweeps(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    return _exhibit(
        job, source, scratch, lambda name, sweep: SweepSheets(name, job.engine or "cycles", sheets_of(sweep))
    )


def build_clouds(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    return _exhibit(job, source, scratch, _segmented)


def _segmented(name: str, sweep: Sweep) -> SegmentedCloud:
    cloud = cloud_of(sweep)
    segments = segments_of(sweep).label(cloud.points).astype(np.int32)
    return SegmentedCloud(name, cloud.points.astype(np.float32), cloud.colors, segments)


def _exhibit(job: Job, source: Source, scratch: Path, show: Callable[[str, Sweep], Event]) -> Iterator[Event]:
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
    # Without a graphics driver Blender aborts, and there is no exception to catch.
    if_fatal = _NO_GRAPHICS if job.engine == "eevee" else ""
    for done, subject in enumerate(subjects):
        yield Progress(f"Sweeping {subject.name}", done, len(subjects), if_fatal)
        yield show(subject.name, opened.studio.capture(subject).sweep)
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))
